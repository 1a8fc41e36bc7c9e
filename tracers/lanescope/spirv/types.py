"""SPIR-V types and how they lie in memory."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lanescope.spirv.instruction import CannotRun

Decorations = dict[str, list[Any]]
"""A decoration's name to its operands."""

POINTER_BYTES = 8
_MAX_BYTES = 1 << 62
_MAX_DEPTH = 64  # Types are walked by recursion.
INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}
FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}


@dataclass(eq=False, repr=False)
class Type:
    kind: str
    """void, bool, int, float, vector, matrix, array, runtime_array, struct, pointer, function, or
    the lower-case name of an opaque type: event, image, sampler..."""
    id: int = 0
    bits: int = 0
    signed: bool = False
    """As declared. Kernel modules declare every integer unsigned."""
    element: "Type | None" = None
    """A vector's component, a matrix's column, an array's element, a function's result."""
    count: int = 0
    stride: int = 0
    """Bytes from one element to the next; for a pointer, its ArrayStride or 0."""
    members: "list[Type]" = field(default_factory=list)
    """A member with a MatrixStride is a copy of its type that has those strides."""
    offsets: list[int] = field(default_factory=list)
    pointee: "Type | None" = None
    storage: str = ""
    """A pointer's storage class, such as "CrossWorkgroup"."""
    size: int = 0
    alignment: int = 1

    @cached_property
    def scalar(self) -> "Type":
        """The component type of a vector, matrix or array; any other type itself."""
        return self.element.scalar if self.element and self.kind != "function" else self

    @property
    def is_numbers(self) -> bool:
        """A scalar, vector or matrix. A pointer or an opaque value is held as one number."""
        return self.kind not in ("void", "function", "struct", "array", "runtime_array")

    @cached_property
    def depth(self) -> int:
        """How many levels of types lie inside it, without following pointers."""
        parts = [self.element] if self.element else self.members
        return 1 + max((part.depth for part in parts), default=-1)

    @property
    def is_image(self) -> bool:
        """An image or a sampler, or an array of them."""
        return self.scalar.kind in ("image", "sampler", "sampledimage")

    @property
    def is_odd(self) -> bool:
        """An integer that does not fill its size, such as the 33 bits of an optimised sum."""
        return self.kind == "int" and self.bits != 8 * self.size

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Of one component. Integers are unsigned; pointers and opaque values are uint64."""
        scalar = self.scalar
        if scalar.kind == "bool":
            return np.dtype(np.bool_)
        if scalar.kind == "float":
            return np.dtype(f"f{scalar.size}")
        return np.dtype(f"u{scalar.size}" if scalar.kind == "int" else np.uint64)

    @cached_property
    def components(self) -> int:
        """How many scalars a value has."""
        if self.kind in ("void", "function"):
            return 0
        if self.kind == "struct":
            return sum(member.components for member in self.members)
        return self.count * self.element.components if self.element else 1

    @cached_property
    def leaves(self) -> "list[tuple[int, Type]]":
        """The byte offset and type of each scalar, in order."""
        if not self.components:
            return []
        if self.kind == "struct":
            parts = list(zip(self.offsets, self.members, strict=True))
        elif self.element:
            parts = [(index * self.stride, self.element) for index in range(self.count)]
        else:
            return [(0, self)]
        return [(start + at, leaf) for start, part in parts for at, leaf in part.leaves]

    def __repr__(self) -> str:
        """As OpenCL C would write it."""
        if self.kind == "int":
            name = INTEGER_NAMES.get(self.bits, f"int{self.bits}_t")
            return name if self.signed else f"u{name}"
        if self.kind == "float":
            return FLOAT_NAMES[self.bits]
        formats = {
            "vector": "{0.element}{0.count}",
            "matrix": "{0.element}x{0.count}",
            "array": "{0.element}[{0.count}]",
            "runtime_array": "{0.element}[]",
            "pointer": "{0.pointee}*",
        }
        return formats.get(self.kind, self.kind).format(self)


def checked(made: Type) -> Type:
    """Refuses a type that its parts cannot make."""
    part = made.element
    if made.kind == "vector" and part and (part.element or not part.is_numbers):
        raise CannotRun(f"a vector's components must be scalars, not {part}")
    if made.kind == "matrix" and part and part.kind != "vector":
        raise CannotRun(f"a matrix's columns must be vectors, not {part}")
    if made.kind.endswith("array") and part and part.kind in ("void", "function"):
        raise CannotRun(f"there can be no array of {part}")
    if made.size > _MAX_BYTES:
        raise CannotRun(f"a type of {made.size:,} bytes is too large")
    if made.depth > _MAX_DEPTH:
        raise CannotRun(f"types are nested over {_MAX_DEPTH} deep")
    return made


def point_at(pointer: Type, pointee: Type) -> None:
    """A pointer that was declared ahead may lead back to itself, but only through a struct."""
    pointer.pointee = inner = pointee
    for _ in range(_MAX_DEPTH):
        if (following := inner.pointee or inner.element) is None:
            return
        inner = following
    raise CannotRun(f"this type points to itself, or is nested over {_MAX_DEPTH} deep")


def scalar_type(kind: str, bits: int = 8, signed: bool = False) -> Type:
    """A bool, int or float. An integer of an odd width takes the next larger size."""
    if bits not in (FLOAT_NAMES if kind == "float" else range(1, 65)):
        raise CannotRun(f"a type of {bits} bits is not supported")
    size = max(8, 1 << (bits - 1).bit_length()) // 8
    return Type(kind, bits=bits, signed=signed, size=size, alignment=size)


def vector_type(element: Type, count: int, padded: bool = True) -> Type:
    """OpenCL pads three components to four, and aligns a vector to its size."""
    size = element.size * (1 << (count - 1).bit_length() if padded else count)
    alignment = size if padded else element.alignment
    return Type(
        "vector", element=element, count=count, stride=element.size, size=size, alignment=alignment
    )


def array_type(kind: str, element: Type, count: int, stride: int = 0) -> Type:
    """An array, runtime array or matrix."""
    stride = stride or element.size
    return Type(
        kind,
        element=element,
        count=count,
        stride=stride,
        size=stride * count,
        alignment=element.alignment,
    )


def struct_type(members: list[Type], decorations: list[Decorations], packed: bool) -> Type:
    """Members lie at their Offset decorations, or else as in C."""
    made = Type("struct")
    end = 0
    for member, marks in zip(members, decorations, strict=True):
        if "MatrixStride" in marks:
            member = _with_matrix_stride(member, marks["MatrixStride"][0], "RowMajor" in marks)
        alignment = 1 if packed else member.alignment
        offset = marks["Offset"][0] if "Offset" in marks else -(-end // alignment) * alignment
        end = max(end, offset + member.size)
        made.members.append(member)
        made.offsets.append(offset)
        made.alignment = max(made.alignment, alignment)
    made.size = -(-end // made.alignment) * made.alignment
    return made


def _with_matrix_stride(member: Type, stride: int, row_major: bool) -> Type:
    inner = member.element
    if inner is None:
        return member
    if member.kind != "matrix":
        return replace(member, element=_with_matrix_stride(inner, stride, row_major))
    if row_major:
        column = replace(inner, stride=stride)
        return replace(member, element=column, stride=inner.stride, size=stride * inner.count)
    return replace(member, stride=stride, size=stride * member.count)
