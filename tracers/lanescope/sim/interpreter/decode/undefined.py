"""Checks for the operands that leave an operation's result undefined.

Such a result is like an unassigned variable: the engines report it, and `sim.unwritten` finds out
whether it matters.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lanescope.evidence.kernel_faults import UndefinedValue
from lanescope.sim.interpreter.decode.builder import BOOL, Builder
from lanescope.sim.interpreter.decode.formulas import type_of_dtype
from lanescope.sim.interpreter.program import Formula, Guard, Opcode
from lanescope.sim.operations.rounding import DOWNWARD, TO_EVEN, TO_ZERO, UPWARD
from lanescope.trace.scalars import SCALARS

_NAMES = {dtype: name for name, dtype in SCALARS.items()}
_CONVERSIONS = {"OpConvertFToS": "i", "OpConvertFToU": "u"}
_SIGNED_DIVISIONS = ("OpSDiv", "OpSRem", "OpSMod")
_DIVISIONS = ("OpUDiv", "OpUMod", *_SIGNED_DIVISIONS)
_TO_WHOLE: dict[int, Callable[[float], int]] = {
    TO_EVEN: round,
    TO_ZERO: math.trunc,
    UPWARD: math.ceil,
    DOWNWARD: math.floor,
}


def check_operands(builder: Builder, formula: Formula, inputs: list[int], result: int) -> None:
    """For one component of a result that has just been computed."""
    if builder.frame is None:
        return
    if formula.name in _DIVISIONS:
        is_defined, cause = (
            _divides(builder, formula, *inputs),
            UndefinedValue(operation="division"),
        )
    elif formula.name in _CONVERSIONS and "SaturatedConversion" not in formula.decorations:
        target = np.dtype(f"{_CONVERSIONS[formula.name]}{builder.dtypes[result].itemsize}")
        is_defined = _fits(builder, formula, inputs[0], target)
        cause = UndefinedValue(operation="conversion", target=_NAMES[target.name])
    else:
        return
    if is_defined is not None:
        builder.act(Opcode.CHECK_ASSIGNED, [is_defined], detail=Guard(result, cause))


def _divides(builder: Builder, formula: Formula, dividend: int, divisor: int) -> int | None:
    """None where the divisor is a constant that is always safe."""
    dtype = builder.dtypes[divisor]
    minus_one = int(np.iinfo(dtype).max)
    is_constant = divisor in builder.constants and divisor not in builder.inputs.numbers
    if is_constant and 0 < builder.constants[divisor] < minus_one:
        return None

    def differs(register: int, value: int) -> int:
        return _test(builder, "OpINotEqual", register, builder.constant(dtype.type(value)))

    if formula.name not in _SIGNED_DIVISIONS:
        return differs(divisor, 0)
    least = minus_one // 2 + 1
    fits = _test(builder, "OpLogicalOr", differs(dividend, least), differs(divisor, minus_one))
    return _test(builder, "OpLogicalAnd", differs(divisor, 0), fits)


def _fits(builder: Builder, formula: Formula, value: int, target: np.dtype[Any]) -> int:
    to_whole = _TO_WHOLE[int(formula.decorations.get("FPRoundingMode", [TO_ZERO])[0])]
    low, high = map(builder.constant, _range(builder.dtypes[value], target, to_whole))
    above = _test(builder, "OpFOrdGreaterThanEqual", value, low)
    return _test(builder, "OpLogicalAnd", above, _test(builder, "OpFOrdLessThanEqual", value, high))


def _range(
    source: np.dtype[Any], target: np.dtype[Any], to_whole: Callable[[float], int]
) -> tuple[Any, Any]:
    """The least and the greatest float that round to a number of the target type."""
    limits, most = np.iinfo(target), float(np.finfo(source).max)
    turns = np.add.outer([float(limits.min), float(limits.max)], [-1, -0.5, 0, 0.5, 1])
    near = turns.ravel().clip(-most, most).astype(source)
    near = np.append(near, np.nextafter(near, source.type(0)))
    fitting = [each for each in near if limits.min <= to_whole(float(each)) <= limits.max]
    return min(fitting), max(fitting)


def _test(builder: Builder, name: str, a: int, b: int) -> int:
    operand = type_of_dtype(builder.dtypes[a])
    formula = builder.formula(name, type_of_dtype(BOOL), [operand, operand])
    return builder.compute(Opcode.COMPUTE, [a, b], BOOL, formula)
