"""What a module declares of an image, and the sampler that a constant stands for."""

import re
from typing import NamedTuple

from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun, Instruction
from lanescope.spirv.module import Module
from lanescope.spirv.types import Type
from lanescope.trace.images import (
    Addressing,
    ChannelOrder,
    ChannelType,
    Filter,
    ImageKind,
    Sampler,
)

Format = tuple[ChannelOrder, ChannelType]

FACES = 6  # of a cube

_KINDS = {
    ("1D", False): ImageKind.ONE_D,
    ("1D", True): ImageKind.ONE_D_ARRAY,
    ("Buffer", False): ImageKind.ONE_D_BUFFER,
    ("2D", False): ImageKind.TWO_D,
    ("Rect", False): ImageKind.TWO_D,
    ("2D", True): ImageKind.TWO_D_ARRAY,
    ("Cube", False): ImageKind.TWO_D_ARRAY,
    ("Cube", True): ImageKind.TWO_D_ARRAY,
    ("3D", False): ImageKind.THREE_D,
}
_TYPES = {"": "UNORM_INT", "snorm": "SNORM_INT", "i": "SIGNED_INT", "ui": "UNSIGNED_INT"}
_FLOATS = {"16": ChannelType.HALF_FLOAT, "32": ChannelType.FLOAT}
_PACKED = {
    "r11fg11fb10f": (ChannelOrder.RGB, ChannelType.UFLOAT_10_11_11),
    "rgb10a2": (ChannelOrder.RGBA, ChannelType.UNORM_INT_2_101010),
    "rgb10a2ui": (ChannelOrder.RGBA, ChannelType.UNSIGNED_INT_2_101010),
}


class DeclaredImage(NamedTuple):
    kind: ImageKind
    is_cube: bool  # its faces are layers
    is_multisampled: bool  # its samples are layers
    is_arrayed: bool  # as declared: one cube is not
    format: Format | None  # a shader's layout qualifier


def declared_image(module: Module, of: Type) -> DeclaredImage:
    """Of an image, one combined with a sampler, or an array of either."""
    if of.scalar.kind not in ("image", "sampledimage"):
        raise CannotRun(f"it needs an image, not a {of}")
    declaration = module.definitions[of.scalar.id]
    if declaration.op == "OpTypeSampledImage":
        declaration = module.definitions.get(declaration.operands[0], declaration)
    if declaration.op != "OpTypeImage":
        raise CannotRun("a sampled image must be made of an image")
    _, dim, _, arrayed, multisampled, _, layout = declaration.operands[:7]
    shape = grammar.name_of("Dim", dim)
    if multisampled and arrayed:
        raise CannotRun("arrays of multisampled images are not supported")
    if (kind := _KINDS.get((shape, bool(arrayed or multisampled)))) is None:
        raise CannotRun(f"{shape} images are not supported")
    name = grammar.name_of("ImageFormat", layout)
    if layout and not glsl_format(name):
        raise CannotRun(f"the image format {name.lower()} is not supported")
    return DeclaredImage(
        kind, shape == "Cube", bool(multisampled), bool(arrayed), glsl_format(name)
    )


def glsl_format(name: str) -> Format | None:
    """By GLSL's name or SPIR-V's, such as rgba8, r32ui or Rg16Snorm."""
    name = name.lower().replace("_", "")
    if not (found := re.fullmatch("(r|rg|rgba)(8|16|32)(|snorm|i|ui|f)", name)):
        return _PACKED.get(name)
    order, bits, suffix = found.groups()
    of = _FLOATS.get(bits) if suffix == "f" else ChannelType.__members__.get(_TYPES[suffix] + bits)
    return (ChannelOrder(order.upper()), of) if of else None


def constant_sampler(constant: Instruction) -> Sampler:
    addressing, normalised, smoothing = constant.operands
    if addressing > 4:
        raise CannotRun("there is no such addressing mode")
    # Source that names no filter gets the number -1 from llvm-spirv, and nearest from drivers.
    chosen = Filter.LINEAR if smoothing == 1 else Filter.NEAREST
    return Sampler(bool(normalised), list(Addressing)[addressing], chosen)
