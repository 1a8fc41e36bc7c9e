"""Builds pure instructions from the core's operations, to give just what `sim.operations` does.

Any instruction that is not here, or has types that are not, is left to numpy. That costs some
microseconds for each work-group that runs it.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import cast

import numpy as np

from lanescope.sim.core.conversions import CONVERSIONS
from lanescope.sim.core.emitter import Emitter, Value
from lanescope.sim.core.numbers import Dtype, Numbers
from lanescope.sim.interpreter.program import Formula

Recipe = Callable[..., Value]


def _not(n: Numbers, value: Value) -> Value:
    return n.emit("differ_u32", value, 1)


def _plain(name: str) -> Recipe:
    return lambda n, *operands: n(name, *operands)


def _wrapping(name: str) -> Recipe:
    return lambda n, *operands: n.wrapped(n(name, *operands))


def _on_signed(recipe: Recipe) -> Recipe:
    return lambda n, *operands: n.wrapped(recipe(n, *map(n.signed, operands)))


def _signed_test(name: str) -> Recipe:
    return lambda n, a, b: n(name, n.signed(a), n.signed(b))


def _swapped(recipe: Recipe) -> Recipe:
    return lambda n, a, b: recipe(n, b, a)


def _negated(recipe: Recipe) -> Recipe:
    return lambda n, *operands: _not(n, recipe(n, *operands))


def _computed(name: str) -> Recipe:
    return lambda n, *operands: n.computed(name, *operands)


def _compared(name: str) -> Recipe:
    return lambda n, a, b: n.compared(name, a, b)


def _orders(prefix: str, less: Recipe, at_most: Recipe) -> dict[str, Recipe]:
    return {
        f"{prefix}LessThan": less,
        f"{prefix}LessThanEqual": at_most,
        f"{prefix}GreaterThan": _swapped(less),
        f"{prefix}GreaterThanEqual": _swapped(at_most),
    }


def _signed_quotient(n: Numbers, a: Value, b: Value) -> Value:
    return n("with_sign_of", n("divide", n("magnitude", a), n("magnitude", b)), n("differ", a, b))


def _signed_remainder(n: Numbers, a: Value, b: Value) -> Value:
    return n("with_sign_of", n("remainder", n("magnitude", a), n("magnitude", b)), a)


def _count(n: Numbers, count: Value) -> Value:
    return n("both", count, n.bits - 1) if n.bits < 32 else count


def _rotate(n: Numbers, a: Value, count: Value) -> Value:
    back = _count(n, n("subtract", 0, count))
    return n.wrapped(n("either", n("shift_left", a, _count(n, count)), n("shift_right", a, back)))


def _bit_select(n: Numbers, a: Value, b: Value, mask: Value) -> Value:
    return n("differ", a, n("both", n("differ", a, b), mask))


def _distance(suffix: str) -> Recipe:
    return lambda n, a, b: n("subtract", n(f"max{suffix}", a, b), n(f"min{suffix}", a, b))


def _multiply_high(n: Numbers, a: Value, b: Value, *, signed: bool) -> Value | None:
    if n.bits == 64:
        return None
    long = Numbers(n.emit, np.dtype(np.uint64))
    product = long("multiply", *(long.converted(each, n, signed=signed) for each in (a, b)))
    return n.converted(long("shift_right", product, n.bits), long)


def _clamp_unsigned(n: Numbers, a: Value, least: Value, most: Value) -> Value:
    return n("min", n("max", a, least), most)


def _multiply_add(n: Numbers, a: Value, b: Value, c: Value) -> Value:
    return n.wrapped(n("add", n("multiply", a, b), c))


_LOGIC: dict[str, Recipe] = {
    **dict.fromkeys(("OpBitwiseAnd", "OpLogicalAnd"), _plain("both")),
    **dict.fromkeys(("OpBitwiseOr", "OpLogicalOr"), _plain("either")),
    **dict.fromkeys(("OpIEqual", "OpLogicalEqual"), _plain("equal")),
    **dict.fromkeys(("OpINotEqual", "OpLogicalNotEqual"), _plain("unequal")),
    "OpBitwiseXor": _plain("differ"),
}
_ON_BOOLS = {**_LOGIC, "OpLogicalNot": _not, "OpNot": _not}
_ON_INTEGERS: dict[str, Recipe] = {
    **_LOGIC,
    "OpIAdd": _wrapping("add"),
    "OpISub": _wrapping("subtract"),
    **dict.fromkeys(("OpIMul", "s_mul24", "u_mul24"), _wrapping("multiply")),
    **dict.fromkeys(("s_mad24", "u_mad24"), _multiply_add),
    "OpSNegate": lambda n, a: n.wrapped(n("subtract", 0, a)),
    "OpNot": lambda n, a: n("differ", a, n.ones),
    "OpUDiv": _plain("divide"),
    "OpUMod": _plain("remainder"),
    "OpSDiv": _on_signed(_signed_quotient),
    "OpSRem": _on_signed(_signed_remainder),
    "OpShiftLeftLogical": lambda n, a, by: n.wrapped(n("shift_left", a, _count(n, by))),
    "OpShiftRightLogical": lambda n, a, by: n("shift_right", a, _count(n, by)),
    "OpShiftRightArithmetic": _on_signed(lambda n, a, by: n("shift_signed", a, _count(n, by))),
    **_orders("OpU", _plain("less"), _plain("at_most")),
    **_orders("OpS", _signed_test("less_signed"), _signed_test("at_most_signed")),
    **dict.fromkeys(("u_min", "UMin"), _plain("min")),
    **dict.fromkeys(("u_max", "UMax"), _plain("max")),
    **dict.fromkeys(("u_clamp", "UClamp"), _clamp_unsigned),
    **dict.fromkeys(("s_min", "SMin"), _on_signed(_plain("min_signed"))),
    **dict.fromkeys(("s_max", "SMax"), _on_signed(_plain("max_signed"))),
    **dict.fromkeys(("s_clamp", "SClamp"), _on_signed(Numbers.clamped)),
    **dict.fromkeys(("s_abs", "SAbs"), _on_signed(_plain("magnitude"))),
    "u_abs": lambda _, a: a,
    "u_abs_diff": _distance(""),
    "s_abs_diff": _on_signed(_distance("_signed")),
    "u_add_sat": lambda n, a, b: n("add", a, n("min", b, n("differ", a, n.ones))),
    "u_sub_sat": lambda n, a, b: n("subtract", a, n("min", a, b)),
    **dict.fromkeys(("popcount", "OpBitCount"), _plain("count_ones")),
    "clz": lambda n, a: n("subtract", n.bits, n("bit_length", a)),
    "rotate": _rotate,
    "bitselect": _bit_select,
}


def _magnitude(n: Numbers, a: Value) -> Value:
    return n("both", a, n.sign - 1)


def _less_or_greater(n: Numbers, a: Value, b: Value) -> Value:
    return n.emit("either_u32", n.compared("less", a, b), n.compared("less", b, a))


def _ordered(n: Numbers, a: Value, b: Value) -> Value:
    return n.emit("both_u32", n.compared("equal", a, a), n.compared("equal", b, b))


def _against_infinity(name: str) -> Recipe:
    return lambda n, a: n(name, n.number(np.inf), _magnitude(n, a))


def _clamp_float(n: Numbers, a: Value, least: Value, most: Value) -> Value:
    return n.computed("min", n.computed("max", a, least), most)


def _rough(name: str) -> tuple[str, ...]:
    return f"half_{name}", f"native_{name}"


_ON_FLOATS: dict[str, Recipe] = {
    "OpFAdd": _computed("add"),
    "OpFSub": _computed("subtract"),
    **dict.fromkeys(("OpFMul", "OpVectorTimesScalar"), _computed("multiply")),
    **dict.fromkeys(("OpFDiv", *_rough("divide")), _computed("divide")),
    **dict.fromkeys(_rough("recip"), lambda n, a: n.computed("divide", n.number(1), a)),
    **dict.fromkeys(("sqrt", "Sqrt", *_rough("sqrt")), _computed("sqrt")),
    **{name: _computed(name.lower()) for name in ("floor", "Floor", "ceil", "Ceil")},
    **{name: _computed(name.lower()) for name in ("trunc", "Trunc", "rint")},
    **dict.fromkeys(("fmin", "fmin_common", "FMin", "NMin"), _computed("min")),
    **dict.fromkeys(("fmax", "fmax_common", "FMax", "NMax"), _computed("max")),
    **dict.fromkeys(("fclamp", "FClamp", "NClamp"), _clamp_float),
    **dict.fromkeys(("fabs", "FAbs"), _magnitude),
    "OpFNegate": lambda n, a: n("differ", a, n.sign),
    "copysign": lambda n, a, b: n("either", _magnitude(n, a), n("both", b, n.sign)),
    "bitselect": _bit_select,
    **_orders("OpFOrd", _compared("less"), _compared("at_most")),
    **_orders(
        "OpFUnord", _negated(_swapped(_compared("at_most"))), _negated(_swapped(_compared("less")))
    ),
    "OpFOrdEqual": _compared("equal"),
    "OpFUnordNotEqual": _negated(_compared("equal")),
    **dict.fromkeys(("OpFOrdNotEqual", "OpLessOrGreater"), _less_or_greater),
    "OpFUnordEqual": _negated(_less_or_greater),
    "OpOrdered": _ordered,
    "OpUnordered": _negated(_ordered),
    "OpIsNan": _against_infinity("less"),
    "OpIsInf": _against_infinity("equal"),
    "OpIsFinite": _negated(_against_infinity("at_most")),
}


def _mix(n: Numbers, x: Value, y: Value, share: Value) -> Value:
    return n.computed("fma", n.computed("subtract", y, x), share, x)


def _reciprocal_root(n: Numbers, a: Value) -> Value:
    if n.bits == 32:
        return n.emit("rsqrt_f32", a)
    return n.computed("divide", n.number(1), n.computed("sqrt", a))


_ON_WIDE_FLOATS: dict[str, Recipe] = {
    **_ON_FLOATS,
    **dict.fromkeys(("fma", "mad", "Fma"), _computed("fma")),
    **dict.fromkeys(("rsqrt", "InverseSqrt", *_rough("rsqrt")), cast(Recipe, _reciprocal_root)),
    "mix": _mix,
}


# Instructions on whole vectors

_MOST_CHOICES = 16


def picked(n: Numbers, index: Value, of: Numbers, choices: Sequence[Value]) -> Value | None:
    """An index past the end gives the last."""
    if index.literal is not None:
        return choices[min(index.literal, len(choices) - 1)]
    if len(choices) > _MOST_CHOICES:
        return None
    result = choices[-1]
    for place, choice in enumerate(choices[:-1]):
        result = n("select", choice, result, of("equal", index, place))
    return result


def _bitcast(to: Numbers, n: Numbers, parts: Sequence[Value]) -> list[Value]:
    """The first component is the least significant."""
    if to.bits <= n.bits:
        starts = range(0, n.bits, to.bits)
        return [to.converted(n("shift_right", x, s) if s else x, n) for x in parts for s in starts]
    each = to.bits // n.bits
    placed = [
        to("shift_left", to.converted(x, n), at % each * n.bits) for at, x in enumerate(parts)
    ]
    return [
        reduce(partial(to, "either"), placed[at : at + each]) for at in range(0, len(parts), each)
    ]


def _on_vectors(
    name: str, to: Numbers, types: list[Numbers], operands: Sequence[Value], formula: Formula
) -> list[Value] | None:
    n, half = types[0], len(operands) // 2
    if name == "OpBitcast" and "b" not in (n.dtype.kind, to.dtype.kind):
        return _bitcast(to, n, operands)
    if name in ("OpAny", "OpAll") and n.dtype.kind == "b":
        return [reduce(partial(n, "either" if name == "OpAny" else "both"), operands)]
    if name == "OpDot" and n.dtype.kind == "f" and formula.operands[0].components == half:
        products = map(partial(n.computed, "multiply"), operands[:half], operands[half:])
        return [reduce(partial(n.computed, "add"), products)]
    if name == "OpVectorExtractDynamic":
        choice = picked(to, operands[-1], types[-1], operands[:-1])
        return [choice] if choice else None
    return None


def _choice(
    name: str, to: Numbers, types: list[Numbers], operands: Sequence[Value], formula: Formula
) -> Value | None:
    kinds = [each.dtype for each in types]
    if name == "OpSelect" and kinds == [np.dtype(np.bool_), to.dtype, to.dtype]:
        return to("select", operands[1], operands[2], operands[0])
    if name == "select" and kinds[2].kind == "u":
        bits = types[2].sign if formula.result.kind == "vector" else types[2].ones
        is_clear = types[2]("equal", types[2]("both", operands[2], bits), 0)
        return to("select", operands[0], operands[1], is_clear)
    return None


def computed(
    emit: Emitter,
    formula: Formula,
    operands: Sequence[Value],
    dtypes: Sequence[Dtype],
    results: Sequence[Dtype],
) -> list[Value] | None:
    """From the operands' components to the result's. None if there is no recipe."""
    if not operands or any(each.scalar.is_odd for each in (formula.result, *formula.operands)):
        return None
    name = formula.name.rpartition(".")[2]
    to, types = Numbers(emit, results[0]), [Numbers(emit, each) for each in dtypes]
    if whole := _on_vectors(name, to, types, operands, formula):
        return whole
    n, kind = types[0], dtypes[0].kind
    floats = _ON_FLOATS if n.bits == 16 else _ON_WIDE_FLOATS
    recipe: Recipe | None = {"b": _ON_BOOLS, "u": _ON_INTEGERS, "f": floats}[kind].get(name)
    if name in CONVERSIONS and len(operands) == 1:
        value = CONVERSIONS[name](to, n, formula, operands[0])
    elif name in ("s_mul_hi", "u_mul_hi"):
        value = _multiply_high(n, *operands, signed=name == "s_mul_hi")
    elif recipe and name.startswith("OpShift") and to.dtype == n.dtype:
        value = recipe(n, operands[0], n.converted(operands[1], types[1]))
    elif recipe and len(set(dtypes)) == 1 and (to.dtype == n.dtype or to.dtype.kind == "b"):
        value = recipe(n, *operands)
    else:
        value = _choice(name, to, types, operands, formula)
    return [value] if value else None
