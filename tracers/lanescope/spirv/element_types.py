"""The numpy type in which to show memory that a kernel points to."""

import re
from typing import Any

import numpy as np

from lanescope.spirv.module import Module, Parameter
from lanescope.spirv.types import Type

_SIGNED_NAME = re.compile(r"(signed |atomic_)?(char|short|int|long|ptrdiff_t|intptr_t)\d*\b")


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
    for variable in (*module.source_variables.values(), *module.source_values.values()):
        same = (variable.name, variable.type_name) == (parameter.name, parameter.type_name)
        if same and variable.signed is not None:
            return variable.signed
    return True if _SIGNED_NAME.match(parameter.type_name) else None
