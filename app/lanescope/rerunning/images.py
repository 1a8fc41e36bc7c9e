"""Images and samplers in the numbers that the APIs' calls take."""

from collections.abc import Mapping
from typing import Any

from lanescope.trace.errors import InputError
from lanescope.trace.images import (
    CL_ADDRESSING,
    CL_FILTERS,
    CL_KINDS,
    CL_ORDERS,
    CL_TYPES,
    Image,
    ImageKind,
    Sampler,
)


def cl_image(image: Image) -> tuple[int, int, int]:
    """Its kind, channel order and channel type. Raises InputError if OpenCL lacks one."""
    kind, order = _number(CL_KINDS, image.kind), _number(CL_ORDERS, image.order)
    return kind, order, _number(CL_TYPES, image.type)


def cl_sampler(sampler: Sampler) -> tuple[int, int, int]:
    """As clCreateSampler takes it."""
    addressing = _number(CL_ADDRESSING, sampler.addressing)
    return int(sampler.normalised), addressing, _number(CL_FILTERS, sampler.filter)


def _number(table: Mapping[int, Any], name: str) -> int:
    for number, each in table.items():
        if each == name:
            return number
    raise InputError(f"OpenCL's images and samplers have no {name}")


def whole_region(image: Image) -> tuple[int, int, int]:
    """In both APIs, the layers of a 1D array are the rows of a region."""
    width, rows, slices = (*image.extent, 1, 1)[:3]
    return width, rows, slices


def host_pitches(image: Image) -> tuple[int, int]:
    """For a copy of all of it. An image with no slices must be given no pitch for them."""
    has_slices = image.kind.is_array or image.kind is ImageKind.THREE_D
    return image.row_pitch_bytes, image.slice_pitch_bytes * has_slices
