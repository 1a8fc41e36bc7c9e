"""Formulas on scalars, for the operations that no instruction spells out."""

from functools import cache
from typing import Any

import numpy as np

from lanescope.sim.interpreter.program import Formula
from lanescope.spirv.types import Type, scalar_type


@cache
def scalar_formula(name: str, result: np.dtype[Any], *operands: np.dtype[Any]) -> Formula:
    """`name` is an instruction's, or that of a function of OpenCL C."""
    name = name if name.startswith("Op") else f"OpenCL.std.{name}"
    return Formula(name, type_of_dtype(result), tuple(map(type_of_dtype, operands)), {})


@cache
def type_of_dtype(dtype: np.dtype[Any]) -> Type:
    kind = "float" if dtype.kind == "f" else "int"
    return scalar_type("bool") if dtype.kind == "b" else scalar_type(kind, 8 * dtype.itemsize)
