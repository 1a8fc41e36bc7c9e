"""OpenCL C's functions on images and samplers."""

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.llvm.ir import INT, Type
from lanescope.spirv.opencl.calls import Call, Functions
from lanescope.trace.images import CL_FIRST_ORDER, CL_FIRST_TYPE

_LOD, _GRADIENTS, _SIGNED, _UNSIGNED = (
    grammar.number_of("ImageOperands", each) for each in ("Lod", "Grad", "SignExtend", "ZeroExtend")
)
_EXTENDS = {"i": _SIGNED, "ui": _UNSIGNED}
_AXES = {"width": 0, "height": 1, "depth": 2, "array_size": -1}
_SIDES = {grammar.number_of("Dim", f"{count}D"): count for count in (1, 2, 3)}


def _image(call: Call) -> Type:
    if (image := call.arguments[0].type).kind != "opaque":
        raise CannotRun("images, in a kernel that this release of llvm-spirv fails on")
    return image


def _read(call: Call, numbers: str) -> None:
    mask, combined = _EXTENDS.get(numbers, 0), Type("opaque", 0, (_image(call),), "SampledImage")
    if call.arguments[1].type.kind != "opaque":
        call.give("OpImageRead", *call.ids[:2], mask)
        return
    image, sampler, at, *detail = call.ids
    mask |= _GRADIENTS if len(detail) == 2 else _LOD
    detail = detail or [call.number(0, Type("float", 32))]
    sampled = call.make("OpSampledImage", combined, image, sampler)
    call.give("OpImageSampleExplicitLod", sampled, at, mask, *detail)


def _write(call: Call, numbers: str) -> None:
    _image(call)
    image, at, *level, texel = call.ids
    call.do("OpImageWrite", image, at, texel, _EXTENDS.get(numbers, 0) | _LOD * len(level), *level)


def _size(call: Call, name: str) -> None:
    shape, _, is_array = map(int, _image(call).name.split()[1:4])
    count, scalar = _SIDES.get(shape, 1) + is_array, call.result.scalar
    if count == 1:
        call.give("OpImageQuerySize", *call.ids)
        return
    of = Type("vector", count, (scalar,))
    size = call.make("OpImageQuerySize", of, *call.ids)
    if name == "dim":
        call.give("OpVectorShuffle", size, call.number(0, of), *range(call.result.length))
    else:
        call.give("OpCompositeExtract", size, _AXES[name] % count)


def _channels(call: Call, name: str) -> None:
    op, first = ("Order", CL_FIRST_ORDER) if name == "order" else ("Format", CL_FIRST_TYPE)
    call.give("OpIAdd", call.make(f"OpImageQuery{op}", INT, *call.ids), call.number(first))


def _constant_sampler(call: Call) -> None:
    bits = call.arguments[0].bits
    addressing, normalised, is_linear = bits >> 1 & 7, bits & 1, bits >> 5 & 1
    writer = call.code.writer
    call.give(
        "OpCopyObject",
        writer.constant("OpConstantSampler", call.result, addressing, normalised, is_linear),
    )


FUNCTIONS: Functions = {
    "read_image(f|h|i|ui)": _read,
    "write_image(f|h|i|ui)": _write,
    "get_image_(width|height|depth|array_size|dim)": _size,
    "get_image_channel_(order|data_type)": _channels,
    "get_image_num_mip_levels": lambda call: call.give("OpImageQueryLevels", *call.ids),
    "__translate_sampler_initializer": _constant_sampler,
}
