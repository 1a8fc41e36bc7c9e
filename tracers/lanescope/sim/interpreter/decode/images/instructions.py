"""Reads, writes and queries of images, and the instructions that hand them about."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from lanescope.evidence.kernel_faults import UnboundImage
from lanescope.sim.interpreter.decode.builder import BOOL, POINTER, Builder, Handler
from lanescope.sim.interpreter.decode.built_ins import built_in_registers
from lanescope.sim.interpreter.decode.images.access import Level, TexelAccess
from lanescope.sim.interpreter.decode.images.channels import encoded, held_as
from lanescope.sim.interpreter.decode.images.handles import (
    IMAGE_BITS,
    possible_handles,
    sampler_handle,
)
from lanescope.sim.interpreter.decode.images.sampling import Sampling
from lanescope.sim.interpreter.decode.images.terms import WORD, Term, literal, terms_of
from lanescope.sim.interpreter.memory import REPORTED
from lanescope.sim.interpreter.program import Opcode, TexelCheck
from lanescope.spirv import grammar
from lanescope.spirv.image_types import FACES, constant_sampler, declared_image
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import Type, scalar_type
from lanescope.trace.images import (
    CL_FIRST_ORDER,
    CL_FIRST_TYPE,
    CL_ORDERS,
    CL_TYPES,
    Addressing,
    Filter,
    ImageKind,
)
from lanescope.trace.lanes import CodeKind, FaultKind, Space
from lanescope.trace.table import NONE

_REPEATING = (Addressing.REPEAT, Addressing.MIRRORED_REPEAT)
_NUMBERS = {"f": "floats", "i": "signed integers", "u": "unsigned integers"}


class _Use:
    """An instruction on an image, whose first `fixed` operands come before its image operands."""

    def __init__(self, builder: Builder, instruction: Instruction, fixed: int) -> None:
        self.builder, self.instruction = builder, instruction
        of = builder.operand(instruction.operands[0]).type
        self.declared = declared_image(builder.module, of.pointee or of)
        self.options: dict[str, list[int]] = {}
        mask, *rest = instruction.operands[fixed:] or [0]
        for bit in (1 << n for n in range(mask.bit_length()) if mask >> n & 1):
            count = len(grammar.parameters_of("ImageOperands", bit))
            self.options[grammar.name_of("ImageOperands", bit)], rest = rest[:count], rest[count:]

    def accesses(self, *, samples: bool = False) -> Iterator[TexelAccess]:
        """One for each image, with each sampler, that it may be given."""
        builder, given = self.builder, self.instruction.operands[0]
        kept = (1 << 64) - 1 if samples else IMAGE_BITS
        handles = sorted({each & kept for each in possible_handles(builder, given)})
        bound = [each for each in handles if all(self._named(each, samples))]
        if not bound:
            has_image = any(each & IMAGE_BITS for each in handles)
            raise CannotRun(f"it was given no {'sampler' if has_image else 'image'}")
        has_any = literal(builder, False, BOOL)
        for handle in bound:
            active = literal(builder, True, BOOL)
            if len(handles) > 1:
                active = (Term(builder, builder.scalar(given)) & kept).equals(handle)
            image, sampler = builder.symbols.held_by(handle)
            assert image is not None
            yield TexelAccess(builder, image, self.declared.kind, sampler, active)
            has_any |= active
        if len(bound) < len(handles):
            check = TexelCheck(FaultKind.OUT_OF_BOUNDS, NONE, UnboundImage(), ())
            inputs = [has_any.register, literal(builder, 0).register]
            builder.act(Opcode.CHECK_TEXEL, inputs, detail=check)

    def _named(self, handle: int, samples: bool) -> tuple[object, ...]:
        return self.builder.symbols.held_by(handle)[: 1 + samples]

    def terms(self, value: int, count: int, kinds: str, what: str) -> list[Term]:
        """An operand's first components."""
        found = terms_of(self.builder, value)[:count]
        if len(found) < count or any(each.dtype.kind not in kinds for each in found):
            raise CannotRun(f"its {what} cannot be a {self.builder.operand(value).type}")
        return found

    def option(self, names: str, count: int = 1, kinds: str = "u") -> list[Term]:
        """Whichever of some image operands it has; empty if none."""
        name = next((each for each in names.split() if each in self.options), None)
        return self.terms(self.options[name][0], count, kinds, name) if name else []

    def place(self, access: TexelAccess) -> tuple[list[Term], Level, Term]:
        """Its integer coordinates and its level, and whether the image has that texel."""
        operands, at = self.instruction.operands, list[Term]()
        if self.declared.is_multisampled:
            is_pointer = self.instruction.op == "OpImageTexelPointer"
            at = self.terms(operands[2], 1, "u", "sample") if is_pointer else self.option("Sample")
        at[:0] = self.terms(operands[1], len(access.image.extent) - len(at), "u", "coordinate")
        for axis, offset in enumerate(self.offsets(access)):
            at[axis] += offset
        lod = self.option("Lod", kinds="uf")
        level = access.level(*(n.to_integer() if n.dtype.kind == "f" else n for n in lod))
        return at, level, access.contains(at, level)

    def offsets(self, access: TexelAccess) -> list[Term]:
        return self.option("ConstOffset Offset", access.image.kind.dimensions)

    def check_format(self, access: TexelAccess, texel: Type, results: list[Term]) -> None:
        """Kernel SPIR-V before 1.4 does not tell `read_imagei` from `read_imageui`."""
        used, held = texel.scalar, access.form.value_dtype.kind
        kinds = "f" if used.kind == "float" else "iu"
        if kinds != "f" and (
            access.is_shader or self.options.keys() & {"SignExtend", "ZeroExtend"}
        ):
            is_signed = "SignExtend" in self.options or used.signed
            kinds = "i" if is_signed and "ZeroExtend" not in self.options else "u"
        declared = self.declared.format
        if access.given_kind is not self.declared.kind:
            access.report_misuse("wrong-kind", self.declared.kind.value, results)
        elif held not in kinds:
            access.report_misuse("wrong-numbers", _NUMBERS.get(kinds, "integers"), results)
        elif declared and declared != (access.image.order, access.image.type):
            access.report_misuse("wrong-format", " ".join(declared), results)

    def results(self, values: list[Term]) -> list[Term]:
        """Registers of its own, of the instruction's type."""
        builder = self.builder
        dtype = builder.result_dtype(self.instruction, "uf")
        count = builder.result_type(self.instruction).components
        return [_as(each, dtype).copy() for each in values[:count]]

    def define(
        self, make: Callable[[TexelAccess], list[Term]], *, samples: bool = False, none: int = 0
    ) -> None:
        """Its result is what `make` gives for the image that a lane was given, or else `none`."""
        found: list[Term] = []
        for access in self.accesses(samples=samples):
            made = make(access)
            others = found or [each.like(none) for each in made]
            found = [access.active.select(*pair) for pair in zip(made, others, strict=True)]
        self.builder.define(self.instruction, [each.register for each in found])

    def define_read(self, read: Callable[[TexelAccess], list[Term]], *, samples: bool) -> None:
        def checked(access: TexelAccess) -> list[Term]:
            results = read(access)
            self.check_format(access, self.builder.result_type(self.instruction), results)
            return results

        self.builder.mark(CodeKind.LOAD, "VolatileTexel" in self.options)
        self.builder.loads[self.builder.code] = Space.GLOBAL
        self.define(checked, samples=samples)


def _as(value: Term, dtype: np.dtype[Any]) -> Term:
    """Where floats are taken for integers, or the reverse, devices commonly keep the bits."""
    if value.dtype.kind != dtype.kind:
        value = value.apply("OpBitcast", to=np.dtype(f"{dtype.kind}4"))
    return value.cast(dtype)


def _read(builder: Builder, instruction: Instruction) -> None:
    use = _Use(builder, instruction, 2)

    def read(access: TexelAccess) -> list[Term]:
        at, level, inside = use.place(access)
        results = use.results(access.load(at, level, inside))
        access.check_inside(inside, "read", at, level, results)
        return results

    use.define_read(read, samples=False)


def _write(builder: Builder, instruction: Instruction) -> None:
    use, texel = _Use(builder, instruction, 3), instruction.operands[2]
    builder.mark(CodeKind.STORE, "VolatileTexel" in use.options)
    given = use.terms(texel, min(len(builder.registers(texel)), 4) or 1, "uf", "texel")
    for access in use.accesses():
        at, level, inside = use.place(access)
        values = [_as(each, held_as(access.form.value_dtype)) for each in given]
        values += [values[0].like(0)] * (4 - len(values))
        numbers = encoded(access.form, values, is_shader=access.is_shader)
        use.check_format(access, builder.operand(texel).type, numbers)
        access.store(at, level, inside, numbers)
        access.check_inside(inside, "write", at, level)


def _sample(builder: Builder, instruction: Instruction) -> None:
    gathers, compares = "Gather" in instruction.op, "Dref" in instruction.op
    use = _Use(builder, instruction, 2 + (gathers or compares))

    def sample(access: TexelAccess) -> list[Term]:
        sampler, is_cube, projects = access.sampler, use.declared.is_cube, "Proj" in instruction.op
        assert sampler is not None
        count = 3 + use.declared.is_arrayed if is_cube else len(access.image.extent) + projects
        kinds = "f" if access.is_shader or gathers or projects or is_cube else "uf"
        at = use.terms(instruction.operands[1], count, kinds, "coordinate")
        reference = use.terms(instruction.operands[2], 1, "f", "reference")[0] if compares else None
        if projects:
            at, reference = [each / at[-1] for each in at[:-1]], reference and reference / at[-1]
        sampling = Sampling(access, sampler, at, reference, is_cube=is_cube)
        if gathers:
            results = use.results(_gathered(use, access, sampling))
        else:
            results = use.results(sampling.colour(_lod(use, access), use.offsets(access)))

        is_linear = sampler.filter is Filter.LINEAR and not gathers
        repeats = sampler.addressing in _REPEATING
        if at[0].dtype.kind != "f" and (sampler.normalised or is_linear or repeats):
            access.report_misuse("integer-coordinates", str(sampler), results)
        elif is_linear and access.form.value_dtype.kind != "f":
            access.report_misuse("filtered-integers", str(sampler), results)
        elif repeats and not sampler.normalised:
            access.report_misuse("unnormalised-repeat", str(sampler), results)
        if sampler.addressing is Addressing.NONE and not is_cube:
            sampling.check_promise(results)
        return results

    use.define_read(sample, samples=True)


def _gathered(use: _Use, access: TexelAccess, sampling: Sampling) -> list[Term]:
    part = 0 if "Dref" in use.instruction.op else use.builder.literal(use.instruction.operands[2])
    if part > 3 or access.image.kind.dimensions != 2:
        raise CannotRun("it gathers one of four channels, of an image with two dimensions")
    four = use.option("ConstOffsets Offsets", 8)
    offsets = [four[at : at + 2] for at in range(0, len(four), 2)] or [use.offsets(access)]
    return sampling.gathered(part, offsets)


def _lod(use: _Use, access: TexelAccess) -> Term | None:
    """The mip level that it asks for, as a float."""
    if access.image.levels == 1:
        return None
    lod = next(iter(use.option("Lod", kinds="f")), None)
    if gradients := use.options.get("Grad"):
        if use.declared.is_cube:
            raise CannotRun("gradients on a cube with mip levels are not supported")
        sides, squares = access.image.extent[: access.image.kind.dimensions], []
        for gradient in gradients:
            steps = zip(use.terms(gradient, len(sides), "f", "gradient"), sides, strict=True)
            first, *others = (step * side * (step * side) for step, side in steps)
            squares.append(sum(others, first))
        lod = squares[0].at_least(squares[1]).apply("log2") * 0.5
    least = use.option("MinLod", kinds="f")
    return reduce(lambda a, b: a.at_least(b), least, lod) if lod else None


def _block(builder: Builder, instruction: Instruction) -> None:
    """Intel's: the lanes of a subgroup lie along a row, and each component is of the next row."""
    use, stored = _Use(builder, instruction, len(instruction.operands)), instruction.operands[2:]
    kind = builder.operand(stored[0]).type if stored else builder.result_type(instruction)
    if use.declared.kind is not ImageKind.TWO_D or kind.scalar.kind != "int":
        raise CannotRun("it moves integers, of a 2d image")
    (lane,) = built_in_registers(builder, "SubgroupLocalInvocationId", scalar_type("int", 32))
    x, y = use.terms(instruction.operands[1], 2, "u", "coordinate")
    x += Term(builder, lane) * kind.dtype.itemsize

    def read(access: TexelAccess) -> list[Term]:
        rows = range(kind.components)
        return [Term(builder, access.load_bytes(x, y + row, kind.dtype)) for row in rows]

    builder.mark(CodeKind.STORE if stored else CodeKind.LOAD)
    if not stored:
        builder.loads[builder.code] = Space.GLOBAL
        use.define(read)
    for access in use.accesses() if stored else ():
        for row, value in enumerate(builder.registers(stored[0])):
            access.store_bytes(x, y + row, value)


def _texel_pointer(builder: Builder, instruction: Instruction) -> None:
    """For an atomic. Outside the image, that does nothing."""
    use, pointee = _Use(builder, instruction, 3), builder.result_type(instruction).pointee

    def pointer(access: TexelAccess) -> list[Term]:
        form = access.form
        if not pointee or (form.size_bytes, held_as(form.dtype)) != (pointee.size, pointee.dtype):
            held = f"{access.image.order} {access.image.type}"
            raise CannotRun(f"an atomic on a {pointee} cannot be given an image of {held}")
        return [access.pointer(*use.place(access))]

    use.define(pointer, none=int(REPORTED))


def _size(builder: Builder, instruction: Instruction) -> None:
    use = _Use(builder, instruction, len(instruction.operands))
    lod = [use.terms(each, 1, "u", "level")[0] for each in instruction.operands[1:]]

    def size(access: TexelAccess) -> list[Term]:
        extent = access.level(*lod).extent
        if use.declared.is_cube:
            extent[2] = extent[2].like(access.image.layers // FACES)
        return use.results(extent)

    use.define(size)


def _query(builder: Builder, instruction: Instruction) -> None:
    use = _Use(builder, instruction, 1)

    def answer(access: TexelAccess) -> list[Term]:
        image = access.image
        orders = {each: number - CL_FIRST_ORDER for number, each in CL_ORDERS.items()}
        types = {each: number - CL_FIRST_TYPE for number, each in CL_TYPES.items()}
        number = {
            "OpImageQueryOrder": orders[image.order],
            "OpImageQueryFormat": types.get(image.type, -1),
            "OpImageQueryLevels": image.levels,
            "OpImageQuerySamples": image.layers,
        }[instruction.op]
        return use.results([literal(builder, number, WORD)])

    use.define(answer)


def _constant_sampler(builder: Builder, instruction: Instruction) -> None:
    handle = sampler_handle(builder, constant_sampler(instruction))
    builder.define(instruction, [builder.constant(POINTER.type(handle))])


def _combine(builder: Builder, instruction: Instruction) -> None:
    """An image and a sampler, or with one operand, the image of such a pair."""
    if not all(builder.operand(each).type.is_image for each in instruction.operands):
        raise CannotRun("it needs an image and a sampler")
    image, *sampler = (Term(builder, builder.scalar(each)) for each in instruction.operands)
    combined = reduce(Term.__or__, sampler, image & IMAGE_BITS)
    builder.define(instruction, [combined.register])


_SAMPLES = [
    f"OpImageSample{form}{how}Lod"
    for form in ("", "Proj", "Dref", "ProjDref")
    for how in ("Implicit", "Explicit")
] + ["OpImageGather", "OpImageDrefGather"]

ACCESSES = (*_SAMPLES, "OpImageRead", "OpImageFetch", "OpImageWrite")
"""Their first operands are the image and the coordinates."""

HANDLERS: dict[str, Handler] = {
    "OpConstantSampler": _constant_sampler,
    "OpSampledImage": _combine,
    "OpImage": _combine,
    "OpImageRead": _read,
    "OpImageFetch": _read,
    "OpImageWrite": _write,
    "OpSubgroupImageBlockReadINTEL": _block,
    "OpSubgroupImageBlockWriteINTEL": _block,
    "OpImageTexelPointer": _texel_pointer,
    **dict.fromkeys(_SAMPLES, _sample),
    **dict.fromkeys(("OpImageQuerySize", "OpImageQuerySizeLod"), _size),
    **dict.fromkeys(
        [f"OpImageQuery{each}" for each in ("Order", "Format", "Levels", "Samples")], _query
    ),
}
