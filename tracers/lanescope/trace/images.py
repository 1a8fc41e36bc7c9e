"""What an image and a sampler are, and where each texel lies. `texels` has their values."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from lanescope.trace.errors import InputError

MAX_SIDE = (1 << 31) - 1


class ImageKind(StrEnum):
    ONE_D = "1d"
    ONE_D_ARRAY = "1d-array"
    ONE_D_BUFFER = "1d-buffer"  # also Vulkan's texel buffer
    TWO_D = "2d"
    TWO_D_ARRAY = "2d-array"  # also a cube's faces
    THREE_D = "3d"

    @property
    def dimensions(self) -> int:
        """Without the layer."""
        return int(self.value[0])

    @property
    def is_array(self) -> bool:
        return self.value.endswith("array")


class ChannelOrder(StrEnum):
    """OpenCL's names, in the order of its numbers.

    An x is not stored, as in Khronos's tests and Oclgrind: it only makes the border transparent.
    """

    R = "R"
    A = "A"
    RG = "RG"
    RA = "RA"
    RGB = "RGB"
    RGBA = "RGBA"
    BGRA = "BGRA"
    ARGB = "ARGB"
    INTENSITY = "INTENSITY"
    LUMINANCE = "LUMINANCE"
    RX = "Rx"
    RGX = "RGx"
    RGBX = "RGBx"
    DEPTH = "DEPTH"
    DEPTH_STENCIL = "DEPTH_STENCIL"
    SRGB = "sRGB"
    SRGBX = "sRGBx"
    SRGBA = "sRGBA"
    SBGRA = "sBGRA"
    ABGR = "ABGR"


class ChannelType(StrEnum):
    """OpenCL's names, in the order of its numbers, and then some of Vulkan's formats."""

    SNORM_INT8 = "SNORM_INT8"
    SNORM_INT16 = "SNORM_INT16"
    UNORM_INT8 = "UNORM_INT8"
    UNORM_INT16 = "UNORM_INT16"
    UNORM_SHORT_565 = "UNORM_SHORT_565"
    UNORM_SHORT_555 = "UNORM_SHORT_555"
    UNORM_INT_101010 = "UNORM_INT_101010"
    SIGNED_INT8 = "SIGNED_INT8"
    SIGNED_INT16 = "SIGNED_INT16"
    SIGNED_INT32 = "SIGNED_INT32"
    UNSIGNED_INT8 = "UNSIGNED_INT8"
    UNSIGNED_INT16 = "UNSIGNED_INT16"
    UNSIGNED_INT32 = "UNSIGNED_INT32"
    HALF_FLOAT = "HALF_FLOAT"
    FLOAT = "FLOAT"
    UNORM_INT24 = "UNORM_INT24"
    UNORM_INT_101010_2 = "UNORM_INT_101010_2"
    UNORM_INT_2_101010 = "UNORM_INT_2_101010"  # GLSL's rgb10_a2
    UNSIGNED_INT_2_101010 = "UNSIGNED_INT_2_101010"  # rgb10_a2ui
    UFLOAT_10_11_11 = "UFLOAT_10_11_11"  # r11f_g11f_b10f


CL_FIRST_ORDER, CL_FIRST_TYPE = 0x10B0, 0x10D0
CL_ORDERS = dict(enumerate(ChannelOrder, CL_FIRST_ORDER))
CL_TYPES = dict(enumerate(list(ChannelType)[:17], CL_FIRST_TYPE)) | {
    0x10E5: ChannelType.UNORM_INT_2_101010
}
CL_KINDS = {
    0x10F1: ImageKind.TWO_D,
    0x10F2: ImageKind.THREE_D,
    0x10F3: ImageKind.TWO_D_ARRAY,
    0x10F4: ImageKind.ONE_D,
    0x10F5: ImageKind.ONE_D_ARRAY,
    0x10F6: ImageKind.ONE_D_BUFFER,
}
"""These three are by OpenCL's numbers."""


class Encoding(StrEnum):
    """What a channel's bits stand for."""

    UNORM = "unorm"  # 0 to 1
    SNORM = "snorm"  # -1 to 1
    SRGB = "srgb"  # 0 to 1, on sRGB's curve
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOAT = "float"
    UFLOAT = "ufloat"  # a half, less its sign and its last bits


class Channel(NamedTuple):
    """Some bits of one of the numbers that a texel is stored as."""

    name: str  # r, g, b, a, intensity, luminance or depth
    number: int
    shift: int
    bits: int
    encoding: Encoding


class TexelFormat(NamedTuple):
    dtype: np.dtype[Any]  # of the numbers that a texel is stored as
    numbers: int  # how many; 1 if its channels are packed
    channels: tuple[Channel, ...]

    @property
    def size_bytes(self) -> int:
        return self.numbers * self.dtype.itemsize

    @property
    def is_packed(self) -> bool:
        return self.channels[0].bits < 8 * self.dtype.itemsize

    @property
    def names(self) -> list[str]:
        """Of its stored numbers. The one of a packed format has all its channels'."""
        return [
            "".join(each.name for each in self.channels if each.number == number)
            for number in range(self.numbers)
        ]

    @property
    def value_dtype(self) -> np.dtype[Any]:
        """Of what a kernel reads and writes."""
        integers = {Encoding.SIGNED: "i4", Encoding.UNSIGNED: "u4"}
        return np.dtype(integers.get(self.channels[0].encoding, "f4"))

    @property
    def sources(self) -> list[Channel | None]:
        """Where a read takes r, g, b and a from. Without a channel it gives 0, and 1 for a."""
        return [
            next((each for each in self.channels if part in _READ_AS[each.name]), None)
            for part in "rgba"
        ]


_READ_AS = {
    **{each: each for each in "rgba"},
    "intensity": "rgba",
    "luminance": "rgb",
    "depth": "r",
}
_PLAIN = {
    ChannelType.SNORM_INT8: ("i1", Encoding.SNORM),
    ChannelType.SNORM_INT16: ("i2", Encoding.SNORM),
    ChannelType.UNORM_INT8: ("u1", Encoding.UNORM),
    ChannelType.UNORM_INT16: ("u2", Encoding.UNORM),
    ChannelType.SIGNED_INT8: ("i1", Encoding.SIGNED),
    ChannelType.SIGNED_INT16: ("i2", Encoding.SIGNED),
    ChannelType.SIGNED_INT32: ("i4", Encoding.SIGNED),
    ChannelType.UNSIGNED_INT8: ("u1", Encoding.UNSIGNED),
    ChannelType.UNSIGNED_INT16: ("u2", Encoding.UNSIGNED),
    ChannelType.UNSIGNED_INT32: ("u4", Encoding.UNSIGNED),
    ChannelType.HALF_FLOAT: ("f2", Encoding.FLOAT),
    ChannelType.FLOAT: ("f4", Encoding.FLOAT),
}
_RED_LOWEST = {"r": (0, 10), "g": (10, 10), "b": (20, 10), "a": (30, 2)}
_PACKED = {  # each channel's shift and bits
    ChannelType.UNORM_SHORT_565: ("u2", {"r": (11, 5), "g": (5, 6), "b": (0, 5)}),
    ChannelType.UNORM_SHORT_555: ("u2", {"r": (10, 5), "g": (5, 5), "b": (0, 5)}),
    ChannelType.UNORM_INT_101010: ("u4", {"r": (20, 10), "g": (10, 10), "b": (0, 10)}),
    ChannelType.UNORM_INT24: ("u4", {"depth": (0, 24)}),
    ChannelType.UNORM_INT_101010_2: (
        "u4",
        {"r": (22, 10), "g": (12, 10), "b": (2, 10), "a": (0, 2)},
    ),
    ChannelType.UNORM_INT_2_101010: ("u4", _RED_LOWEST),
    ChannelType.UNSIGNED_INT_2_101010: ("u4", _RED_LOWEST),
    ChannelType.UFLOAT_10_11_11: ("u4", {"r": (0, 11), "g": (11, 11), "b": (22, 10)}),
}


@cache
def texel_format(order: ChannelOrder, kind: ChannelType) -> TexelFormat:
    """Raises InputError if the two do not go together."""
    is_srgb, spelt = order.startswith("s"), order.strip("sx").lower()
    names = [spelt] if spelt in _READ_AS else list(spelt)
    if order is ChannelOrder.DEPTH_STENCIL:
        raise InputError("images with a stencil are not supported")
    unfit = InputError(f"the channel order {order} does not go with the type {kind}")
    if is_srgb and kind is not ChannelType.UNORM_INT8:
        raise unfit
    if kind in _PACKED:
        dtype, fields = _PACKED[kind]
        if names != list(fields):
            raise unfit
        encoding = Encoding(kind.partition("_")[0].lower())
        packed = (Channel(name, 0, *field, encoding) for name, field in fields.items())
        return TexelFormat(np.dtype(dtype), 1, tuple(packed))
    dtype, encoding = _PLAIN[kind]
    bits = 8 * np.dtype(dtype).itemsize
    channels = (
        Channel(name, number, 0, bits, Encoding.SRGB if is_srgb and name != "a" else encoding)
        for number, name in enumerate(names)
    )
    return TexelFormat(np.dtype(dtype), len(names), tuple(channels))


class Texel(NamedTuple):
    """`coordinates` are as a kernel gives them: x, then y and z or the layer, if it has them."""

    coordinates: tuple[int, ...]
    level: int = 0

    def __str__(self) -> str:
        """What follows its image's name: (3, 5), or (3, 5, level 1)."""
        parts = [*map(str, self.coordinates), *[f"level {self.level}"] * bool(self.level)]
        return f"({', '.join(parts)})"


@dataclass(frozen=True)
class Image:
    """How some bytes are seen as texels. Making one that cannot be raises InputError.

    A pitch of 0 is replaced by the least possible. Each mip level follows the one before, packed.
    """

    kind: ImageKind
    order: ChannelOrder
    type: ChannelType
    width: int
    height: int = 1
    depth: int = 1
    layers: int = 1
    row_pitch_bytes: int = 0
    slice_pitch_bytes: int = 0  # from one z, or one layer, to the next
    levels: int = 1

    def __post_init__(self) -> None:
        sides = {"width": self.width, "height": self.height, "depth": self.depth}
        used = [*list(sides)[: self.kind.dimensions], *["layers"] * self.kind.is_array]
        for name, count in (sides | {"layers": self.layers}).items():
            if not 1 <= count <= (MAX_SIDE if name in used else 1):
                raise InputError(f"a {self.kind} image's {name} cannot be {count:,}")
        if not 1 <= self.levels <= max(sides.values()).bit_length():
            raise InputError(f"an image of {self.size_text} cannot have {self.levels} mip levels")
        self._fill_pitch("row", self.width * self.texel_bytes)
        self._fill_pitch("slice", self.height * self.row_pitch_bytes)

    def _fill_pitch(self, name: str, least: int) -> None:
        pitch = getattr(self, f"{name}_pitch_bytes") or least
        if pitch < least or pitch % self.format.dtype.itemsize:
            raise InputError(
                f"a {name} pitch of {pitch:,} bytes does not fit an image whose {name}s take "
                f"{least:,}, in numbers of {self.format.dtype.itemsize}"
            )
        object.__setattr__(self, f"{name}_pitch_bytes", pitch)

    def __str__(self) -> str:
        return f"{self.size_text}, {self.order} {self.type}"

    @property
    def format(self) -> TexelFormat:
        return texel_format(self.order, self.type)

    @property
    def texel_bytes(self) -> int:
        return self.format.size_bytes

    @property
    def slices(self) -> int:
        """Its depth or its layers."""
        return self.depth * self.layers

    @property
    def extent(self) -> tuple[int, ...]:
        """The number of texels along each of a `Texel`'s coordinates."""
        sides = (self.width, self.height, self.depth)[: self.kind.dimensions]
        return (*sides, self.layers) if self.kind.is_array else sides

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one texel to the next, along each of them."""
        pitches = (self.texel_bytes, self.row_pitch_bytes, self.slice_pitch_bytes)
        steps = pitches[: self.kind.dimensions]
        return (*steps, self.slice_pitch_bytes) if self.kind.is_array else steps

    @property
    def size_text(self) -> str:
        return " × ".join(map(str, self.extent))

    @property
    def size_bytes(self) -> int:
        """Up to the end of its last texel: the last row needs no padding."""
        start, last = self.level(self.levels - 1)
        spans = zip(last.extent, last.strides, strict=True)
        return start + sum((count - 1) * stride for count, stride in spans) + self.texel_bytes

    def packed(self) -> Self:
        """The same, with no padding."""
        return replace(self, row_pitch_bytes=0, slice_pitch_bytes=0)

    def level(self, level: int) -> "tuple[int, Image]":
        """Where a mip level starts, and that level as an image of its own."""
        start, image = 0, self if self.levels == 1 else replace(self, levels=1)
        for _ in range(level):
            start += image.slices * image.slice_pitch_bytes
            x, y, z = (max(side // 2, 1) for side in (image.width, image.height, image.depth))
            image = Image(self.kind, self.order, self.type, x, y, z, self.layers)
        return start, image

    def offset_of(self, texel: Texel) -> int | None:
        """None if the image has no such texel."""
        if not 0 <= texel.level < self.levels or len(texel.coordinates) != len(self.extent):
            return None
        start, image = self.level(texel.level)
        axes = list(zip(texel.coordinates, image.extent, image.strides, strict=True))
        if not all(0 <= at < count for at, count, _ in axes):
            return None
        return start + sum(at * stride for at, _, stride in axes)

    def texel_at(self, offset_bytes: int) -> Texel | None:
        """The one that holds a byte. None for padding, and outside the image."""
        for level in reversed(range(self.levels)):
            start, image = self.level(level)
            if offset_bytes >= start:
                rest, coordinates = offset_bytes - start, list[int]()
                for stride in reversed(image.strides):
                    at, rest = divmod(rest, stride)
                    coordinates.insert(0, at)
                texel = Texel(tuple(coordinates), level)
                return None if self.offset_of(texel) is None else texel
        return None


class Addressing(StrEnum):
    """What a sampler makes of a coordinate outside the image; in the order of OpenCL's numbers."""

    NONE = "none"  # the kernel promises that there is none
    CLAMP_TO_EDGE = "clamp-to-edge"
    CLAMP = "clamp"  # it gives the border colour
    REPEAT = "repeat"
    MIRRORED_REPEAT = "mirrored-repeat"
    MIRRORED_CLAMP_TO_EDGE = "mirrored-clamp-to-edge"  # Vulkan's only


class Filter(StrEnum):
    NEAREST = "nearest"
    LINEAR = "linear"


class Border(StrEnum):
    """OpenCL has only the first. An image that has no alpha reads 1 for it all the same."""

    TRANSPARENT_BLACK = "transparent-black"
    OPAQUE_BLACK = "opaque-black"
    OPAQUE_WHITE = "opaque-white"


class Comparison(StrEnum):
    """What a shader's shadow sampler asks of a reference, against each texel."""

    LESS = "less"
    LESS_OR_EQUAL = "less-or-equal"
    EQUAL = "equal"
    NOT_EQUAL = "not-equal"
    GREATER_OR_EQUAL = "greater-or-equal"
    GREATER = "greater"


CL_ADDRESSING = dict(enumerate(list(Addressing)[:5], 0x1130))
CL_FILTERS = dict(enumerate(Filter, 0x1140))


@dataclass(frozen=True)
class Sampler:
    normalised: bool = False  # its coordinates run from 0 to 1, and not in texels
    addressing: Addressing = Addressing.CLAMP_TO_EDGE
    filter: Filter = Filter.NEAREST
    mip_filter: Filter = Filter.NEAREST  # between levels
    border: Border = Border.TRANSPARENT_BLACK
    compare: Comparison = Comparison.LESS_OR_EQUAL  # only for a shadow lookup

    def __str__(self) -> str:
        return f"{'' if self.normalised else 'un'}normalised, {self.addressing}, {self.filter}"
