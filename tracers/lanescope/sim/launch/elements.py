"""Element types as launch files name them, and numbers packed into them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.launch.model import Data, Number
from lanescope.spirv.element_types import element_dtype, struct_of
from lanescope.spirv.module import Module
from lanescope.spirv.types import Type
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.scalars import SCALARS
from lanescope.trace.structs import Struct
from lanescope.wording.units import counted

SCALAR_NAMES = {numpy_name: name for name, numpy_name in SCALARS.items()}
_TYPE_NAME = re.compile(rf"({'|'.join(SCALARS)})(2|3|4|8|16)?")


class Element(NamedTuple):
    dtype: np.dtype[Any]
    scalars: int = 1  # with the padding of a vector of three
    mixed: Struct | None = None  # a struct with members of several types, whose `dtype` is bytes

    @property
    def size_bytes(self) -> int:
        return self.dtype.itemsize * self.scalars


def named_element(name: str) -> Element:
    """By OpenCL C's name, or numpy's. `int8` and `float16` are vectors to one and not the other."""
    if name in ("int8", "uint8", "int16", "uint16", "float16"):
        vector = re.sub("([0-9]+)", r"x\1", name)
        raise InputError(
            f"the type {name!r} could be numpy's or OpenCL's: write {SCALAR_NAMES[name]!r} for one "
            f"number, or {vector!r} for a vector"
        )
    if name in SCALAR_NAMES:
        return Element(np.dtype(name))
    found = _TYPE_NAME.fullmatch(re.sub(r"x(?=[0-9])", "", name))
    if not found:
        raise InputError(f"{name!r} is not a type{did_you_mean(name, list(SCALARS))}")
    width = int(found[2] or 1)
    return Element(np.dtype(SCALARS[found[1]]), 4 if width == 3 else width)


def element_of(module: Module, of: Type, signed: bool | None) -> Element:
    """What a pointer to this type points at."""
    size = of.size
    while (of.kind == "struct" and len(of.members) == 1) or of.kind.endswith("array"):
        if of.element:
            size, of = of.stride, of.element
        else:
            of = of.members[0]
    if of.kind == "struct" and of.members and of.members[-1].kind == "runtime_array":
        return Element(element_of(module, of.members[-1], signed).dtype)
    dtype = element_dtype(of, signed)
    struct = struct_of(module, of, signed)
    is_mixed = struct and any(member.dtype != dtype for member in struct.members)
    return Element(dtype, max(1, size // dtype.itemsize), struct if is_mixed else None)


def to_array(values: Sequence[Number], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An integer may be given signed or unsigned, since SPIR-V does not tell which it is."""
    if dtype.kind == "f":
        try:
            with np.errstate(over="raise"):
                return np.array(values, np.float64).astype(dtype)
        except (FloatingPointError, OverflowError):
            largest = max(values, key=abs)
            raise InputError(f"{largest} does not fit in a {SCALAR_NAMES[dtype.name]}") from None
    bits = 8 * dtype.itemsize
    for value in values:
        if value % 1 or not -(1 << bits - 1) <= value < 1 << bits:
            raise InputError(f"{value} is not a whole number that fits in {bits} bits")
    return np.array([int(value) % (1 << bits) for value in values], f"u{bits // 8}").view(dtype)


def pack(data: Data, of: Type) -> bytes:
    """The bytes of a value of this type."""
    if isinstance(data, bytes):
        if len(data) != of.size:
            raise InputError(f"it takes {of.size} bytes, not {len(data)}")
        return data
    values = data if isinstance(data, tuple) else (data,)
    if len(values) != of.components:
        raise InputError(f"it takes {counted(of.components, 'number')}, not {len(values)}")
    packed = bytearray(of.size)
    for value, (offset, leaf) in zip(values, of.leaves, strict=True):
        dtype = np.dtype(np.uint8) if leaf.kind == "bool" else leaf.dtype
        packed[offset : offset + leaf.size] = to_array([value], dtype).tobytes()
    return bytes(packed)
