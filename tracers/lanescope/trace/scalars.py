"""The number at an offset in memory, named as the source would: `out[7]`, `particles[3].mass`."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from lanescope.trace.images import Image
from lanescope.trace.lanes import Allocation
from lanescope.trace.structs import Struct
from lanescope.trace.table import NONE

Shape = tuple[int, ...]
SCALARS = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
"""numpy's name for each of OpenCL C's numbers."""


class Scalar(NamedTuple):
    name: str
    offset_bytes: int  # where it starts
    dtype: np.dtype[Any]


def type_of(memory: Allocation) -> tuple[np.dtype[Any], Shape]:
    """An allocation's element type, and its shape if that accounts for every byte."""
    dtype = np.dtype("uint8" if memory.dtype == "bool" else memory.dtype)
    fits = prod(memory.shape) * dtype.itemsize == memory.size_bytes
    return dtype, tuple(memory.shape) if fits else ()


def scalar_at(
    name: str, dtype: np.dtype[Any], shape: Shape, struct: Struct | None, offset_bytes: int
) -> Scalar:
    """The element or member that holds a byte. Padding is named as a byte of its struct."""
    if struct is None:
        index = offset_bytes // dtype.itemsize
        return Scalar(indexed(name, index, shape), index * dtype.itemsize, dtype)
    index = offset_bytes // struct.size_bytes
    whole = indexed(name, index, shape_in_structs(shape, dtype, struct))
    return _member_at(whole, index * struct.size_bytes, struct, offset_bytes)


def channel_at(name: str, image: Image, offset_bytes: int) -> Scalar:
    """The stored number that holds a byte of an image, such as `frame(3, 5).g`."""
    texel, form = image.texel_at(offset_bytes), image.format
    if texel is None:
        return Scalar(f"byte {offset_bytes} of {name}", offset_bytes, np.dtype(np.uint8))
    number = (offset_bytes - (image.offset_of(texel) or 0)) // form.dtype.itemsize
    start = offset_bytes - offset_bytes % form.dtype.itemsize
    return Scalar(f"{name}{texel}.{form.names[number]}", start, form.dtype)


def scalar_in(memory: Allocation, offset_bytes: int) -> Scalar:
    """As `scalar_at`. A kernel's variable that is not an array has no index."""
    if memory.image:
        return channel_at(memory.name, memory.image, offset_bytes)
    dtype, shape = type_of(memory)
    struct = memory.struct
    is_variable = memory.buffer == NONE and 0 <= offset_bytes < memory.size_bytes
    if is_variable and memory.size_bytes == (struct.size_bytes if struct else dtype.itemsize):
        if struct:
            return _member_at(memory.name, 0, struct, offset_bytes)
        return Scalar(memory.name, 0, dtype)
    return scalar_at(memory.name, dtype, shape, struct, offset_bytes)


def indexed(name: str, index: int, shape: Shape) -> str:
    """Such as `out[7]`, or where it has rows, `tile[1][7]`."""
    indexes = np.unravel_index(index, shape) if shape and 0 <= index < prod(shape) else [index]
    return name + "".join(f"[{each}]" for each in indexes)


def shape_in_structs(shape: Shape, dtype: np.dtype[Any], struct: Struct) -> Shape:
    """From a shape in elements. It is empty unless each row holds a whole number of structs."""
    if not shape or shape[-1] * dtype.itemsize % struct.size_bytes:
        return ()
    in_a_row = shape[-1] * dtype.itemsize // struct.size_bytes
    return shape[:-1] if in_a_row == 1 else (*shape[:-1], in_a_row)


def _member_at(whole: str, start: int, struct: Struct, offset_bytes: int) -> Scalar:
    for member in struct.members:
        first, dtype = start + member.offset_bytes, np.dtype(member.dtype)
        if first <= offset_bytes < first + dtype.itemsize:
            return Scalar(whole + member.name, first, dtype)
    return Scalar(f"byte {offset_bytes - start} of {whole}", offset_bytes, np.dtype(np.uint8))
