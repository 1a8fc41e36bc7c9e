"""Recipes for conversions between numbers. None means that numpy must do it."""

from collections.abc import Callable
from functools import partial

from lanescope.sim.core.emitter import Value
from lanescope.sim.core.numbers import Numbers
from lanescope.sim.interpreter.program import Formula
from lanescope.sim.operations.rounding import DOWNWARD, TO_EVEN, TO_ZERO, UPWARD


def _resize(
    from_signed: bool, to_signed: bool, to: Numbers, n: Numbers, formula: Formula, a: Value
) -> Value:
    if "SaturatedConversion" not in formula.decorations and from_signed == to_signed:
        return to.converted(a, n, signed=from_signed)
    most = min(to.ones >> to_signed, n.ones >> from_signed)
    if not from_signed:
        return to.converted(n("min", a, most), n)
    least = -min(to.sign, n.sign) % (1 << max(n.bits, 32)) if to_signed else 0
    inside = n.wrapped(n.clamped(n.signed(a), least, most))
    return to.converted(inside, n, signed=True)


_TO_WHOLE = {TO_EVEN: "rint", UPWARD: "ceil", DOWNWARD: "floor"}


def _rounding(formula: Formula, default: int) -> int:
    return int(formula.decorations.get("FPRoundingMode", [default])[0])


def _to_integer(signed: bool, to: Numbers, n: Numbers, formula: Formula, a: Value) -> Value:
    a, letter = n.widened(a), "i" if signed else "u"
    if (mode := _rounding(formula, TO_ZERO)) in _TO_WHOLE:
        a = n.emit(f"{_TO_WHOLE[mode]}_{n.float}", a)
    if to.bits == 64:
        return n.emit(f"{letter}64_from_f64", a if n.bits == 64 else n.emit("f64_from_f32", a))
    whole = n.emit(f"{letter}32_from_{n.float}", a)
    if to.bits == 32:
        return whole
    if signed:
        return to.wrapped(to.clamped(whole, -to.sign % (1 << 32), to.sign - 1))
    return to("min", whole, to.ones)


def _to_float(signed: bool, to: Numbers, n: Numbers, formula: Formula, a: Value) -> Value | None:
    # An integer that a float rounds is too large for a half anyway.
    if _rounding(formula, TO_EVEN) != TO_EVEN:
        return None
    source = f"{'i' if signed else 'u'}{max(n.bits, 32)}"
    return to.narrowed(n.emit(f"{to.float}_from_{source}", n.signed(a) if signed else a))


def float_converted(to: Numbers, n: Numbers, a: Value, mode: int = TO_EVEN) -> Value | None:
    if to.bits == n.bits:
        return a
    if to.bits < n.bits and (mode != TO_EVEN or n.bits == 4 * to.bits):
        return None
    a = n.widened(a)
    return to.narrowed(a if to.float == n.float else n.emit(f"{to.float}_from_{n.float}", a))


# Each takes the result's numbers, the operand's, the formula and the operand.
CONVERSIONS: dict[str, Callable[[Numbers, Numbers, Formula, Value], Value | None]] = {
    "OpUConvert": partial(_resize, False, False),
    "OpSConvert": partial(_resize, True, True),
    "OpSatConvertSToU": partial(_resize, True, False),
    "OpSatConvertUToS": partial(_resize, False, True),
    "OpConvertFToS": partial(_to_integer, True),
    "OpConvertFToU": partial(_to_integer, False),
    "OpConvertSToF": partial(_to_float, True),
    "OpConvertUToF": partial(_to_float, False),
    "OpFConvert": lambda to, n, formula, a: float_converted(to, n, a, _rounding(formula, TO_EVEN)),
}
