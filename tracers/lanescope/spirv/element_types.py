"""How to show memory that a kernel points to: its numpy type, and its members as the source
names them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from lanescope.spirv.module import Module, Parameter
from lanescope.spirv.types import Type
from lanescope.trace.derived import derived
from lanescope.trace.structs import MAX_MEMBERS, Member, Struct

_SIGNED_NAME = re.compile(r"(signed |atomic_)?(char|short|int|long|ptrdiff_t|intptr_t)\d*\b")


@lru_cache(256)
def element_dtype(held: Type, signed: bool | None = None) -> np.dtype[Any]:
    """How to show the elements of memory that holds this type. Mixed structs show as bytes."""
    dtypes = _scalar_dtypes(held, signed)
    return dtypes.pop() if len(dtypes) == 1 else np.dtype(np.uint8)


def _scalar_dtypes(held: Type, signed: bool | None) -> set[np.dtype[Any]]:
    scalar = held.scalar
    if scalar.kind == "struct":
        return set().union(*(_scalar_dtypes(member, signed) for member in scalar.members))
    if scalar.kind == "int" and (scalar.signed or signed):
        return {np.dtype(f"i{scalar.size}")}
    return {np.dtype(np.uint8) if scalar.kind in ("bool", "void") else scalar.dtype}


def is_signed(module: Module, parameter: Parameter) -> bool | None:
    """Whether a parameter holds or points to signed integers; None if the module does not say.

    Kernel SPIR-V has no signed types, but debug information has, and sees through typedefs.
    """
    return _is_signed(module, parameter.name, parameter.type_name)


@derived()
def _is_signed(module: Module, name: str, type_name: str) -> bool | None:
    for variable in (*module.source_variables.values(), *module.source_values.values()):
        if (variable.name, variable.type_name) == (name, type_name) and variable.signed is not None:
            return variable.signed
    return True if _SIGNED_NAME.match(type_name) else None


@derived()
def struct_of(module: Module, held: Type, signed: bool | None = None) -> Struct | None:
    """What repeats through memory of this type. None for plain numbers and nameless structs."""
    size_bytes = held.size
    while held.kind.endswith("array") or _is_block_around_array(held):
        if held.element:
            size_bytes, held = held.stride, held.element
        else:
            held = held.members[0]
    is_named = held.kind == "vector" or (held.id, 0) in module.member_names
    if not is_named or not 0 < held.components <= MAX_MEMBERS or _is_open_ended(held):
        return None
    return Struct(size_bytes, tuple(_members(module, held, "", 0, signed)), held.kind == "vector")


def component_name(module: Module, kind: Type, component: int) -> str:
    """What follows a variable's name to pick one of its scalars: `.y`, `[3]` or `.mass`."""
    if kind.element:
        index, component = divmod(component, kind.element.components)
        return _element_name(kind, index) + component_name(module, kind.element, component)
    for index, member in enumerate(kind.members):
        if component < member.components:
            name = member_name(module, kind, index) or index
            return f".{name}" + component_name(module, member, component)
        component -= member.components
    return ""


def member_name(module: Module, struct: Type, index: int) -> str:
    """Its number if the module has no name for it, and empty if it is padding."""
    return module.member_names.get((struct.id, index), str(index))


def unpadded(module: Module, kind: Type) -> list[int]:
    """The numbers of those of a value's scalars that are not padding."""
    offsets = {member.offset_bytes for member in _members(module, kind, "", 0, None)}
    return [index for index, (offset, _) in enumerate(kind.leaves) if offset in offsets]


def _members(
    module: Module, kind: Type, name: str, offset: int, signed: bool | None
) -> Iterator[Member]:
    if kind.kind == "struct":
        for index, (member, start) in enumerate(zip(kind.members, kind.offsets, strict=True)):
            if own_name := member_name(module, kind, index):
                sign = module.member_signs.get((kind.id, index))
                yield from _members(module, member, f"{name}.{own_name}", offset + start, sign)
    elif kind.element:
        for index in range(kind.count):
            part, start = name + _element_name(kind, index), offset + index * kind.stride
            yield from _members(module, kind.element, part, start, signed)
    elif kind.kind == "int" and (signed or kind.signed):
        yield Member(name, offset, f"int{8 * kind.size}")
    else:
        yield Member(name, offset, "uint8" if kind.kind == "bool" else kind.dtype.name)


def _element_name(kind: Type, index: int) -> str:
    if kind.kind != "vector":
        return f"[{index}]"
    return f".{'xyzw'[index]}" if kind.count <= 4 else f".s{index:x}"


def _is_block_around_array(kind: Type) -> bool:
    """A shader's buffer, such as `buffer B { Particle all[]; }`."""
    return len(kind.members) == 1 and _is_open_ended(kind)


def _is_open_ended(kind: Type) -> bool:
    return any(member.kind == "runtime_array" for member in kind.members)
