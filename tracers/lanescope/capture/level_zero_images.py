"""Level Zero's image formats and samplers in OpenCL's terms, which a trace uses, and back."""

from typing import NamedTuple

from lanescope.trace.errors import InputError
from lanescope.trace.images import (
    Addressing,
    ChannelOrder,
    ChannelType,
    Filter,
    Image,
    ImageKind,
    Sampler,
)

KINDS = tuple(map(ImageKind, ("1d", "1d-array", "2d", "2d-array", "3d", "1d-buffer")))
"""By ze_image_type_t."""
_ADDRESSING = tuple(
    map(Addressing, ("none", "repeat", "clamp-to-edge", "clamp", "mirrored-repeat"))
)

# The components of each layout, and their bits.
_LAYOUTS = ((1, 8), (1, 16), (1, 32), (2, 8), (4, 8), (2, 16), (4, 16), (2, 32), (4, 32))
_TYPES = (
    {8: "UNSIGNED_INT8", 16: "UNSIGNED_INT16", 32: "UNSIGNED_INT32"},
    {8: "SIGNED_INT8", 16: "SIGNED_INT16", 32: "SIGNED_INT32"},
    {8: "UNORM_INT8", 16: "UNORM_INT16"},
    {8: "SNORM_INT8", 16: "SNORM_INT16"},
    {16: "HALF_FLOAT", 32: "FLOAT"},
)
_FORMATS = {
    (layout, number): (components, ChannelType(names[bits]))
    for layout, (components, bits) in enumerate(_LAYOUTS)
    for number, names in enumerate(_TYPES)
    if bits in names
} | {  # These two have their first component in their lowest bits.
    (9, 0): (4, ChannelType.UNSIGNED_INT_2_101010),
    (9, 2): (4, ChannelType.UNORM_INT_2_101010),
}
_SWIZZLES = "RGBA01X"  # A letter is a component by its place in memory. X is any.
_ORDERS = {
    1: {"R001": "R", "000R": "A", "RRRR": "INTENSITY", "RRR1": "LUMINANCE"},
    2: {"RG01": "RG", "R00G": "RA"},
    4: {"RGBA": "RGBA", "BGRA": "BGRA", "GBAR": "ARGB", "ABGR": "ABGR"},
}


class Format(NamedTuple):
    """A ze_image_format_t."""

    layout: int
    type: int
    x: int
    y: int
    z: int
    w: int


def order_and_type(given: Format, is_srgb: bool) -> tuple[ChannelOrder, ChannelType] | None:
    """None for a media format, or a swizzle that is no channel order."""
    if (given.layout, given.type) not in _FORMATS or max(given[2:]) >= len(_SWIZZLES):
        return None
    components, kind = _FORMATS[given.layout, given.type]
    held = "RGBA"[:components] + "0001"[components:] + "01X"  # One that is missing reads so.
    for swizzle, order in _ORDERS[components].items():
        if all(held[each] in (part, "X") for each, part in zip(given[2:], swizzle, strict=True)):
            name = "s" * is_srgb + order
            return (ChannelOrder(name), kind) if name in list(ChannelOrder) else None
    return None


def format_of(image: Image) -> Format:
    """Raises InputError if Level Zero has none."""
    for (layout, number), (components, kind) in _FORMATS.items():
        for swizzle, order in _ORDERS[components].items():
            if (order, kind) == (image.order, image.type):
                return Format(layout, number, *map(_SWIZZLES.index, swizzle))
    raise InputError(f"Level Zero has no image format for {image.order} of {image.type}")


def width_of(image: Image) -> int:
    """That of a buffer image counts bytes."""
    return image.width * (image.texel_bytes if image.kind is ImageKind.ONE_D_BUFFER else 1)


def sampler_fields(sampler: Sampler) -> tuple[int, int, int]:
    """Those of a ze_sampler_desc_t."""
    if sampler.addressing not in _ADDRESSING:
        raise InputError(f"Level Zero has no {sampler.addressing} sampler")
    addressing = _ADDRESSING.index(sampler.addressing)
    return addressing, int(sampler.filter is Filter.LINEAR), int(sampler.normalised)
