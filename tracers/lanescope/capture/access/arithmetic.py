"""Integer operations on forms. What is not linear gives a new symbol, between its bounds."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from lanescope.capture.access.forms import (
    EXACT,
    Form,
    Mask,
    Numbers,
    Scope,
    between,
    chosen,
    every,
    least,
    most,
    no,
    some,
    where,
)

_BITWISE: dict[str, Callable[[Numbers, Numbers], Numbers]] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def anything(bits: int, is_signed: bool = True) -> Form:
    low = -(2.0 ** (bits - 1)) if is_signed and bits > 1 else 0.0
    return between(low, low + 2.0**bits - 1)


def or_anything(mask: Mask, form: Form, bits: int, is_signed: bool = True) -> Form:
    return form if every(mask) else chosen(mask, form, anything(bits, is_signed))


def held_exactly(scope: Scope, form: Form, bits: int) -> Form:
    return or_anything(form.magnitude(scope.box) < EXACT, form, bits)


def unwrapped(scope: Scope, form: Form, bits: int, is_signed: bool) -> tuple[Form, Mask]:
    """The form moved into the range of its type, and where all its values then lie in it."""
    period = 2.0**bits
    start = -period / 2 if is_signed else 0.0
    low, high = form.lowest(scope.box), form.highest(scope.box)
    if some((low < start) | (high >= start + period)):
        low, high = scope.bounds(form)
    if period > EXACT:
        return form, (low >= start) & (high <= start + period)
    turns = (low - start) // period
    fits = (high - turns * period < start + period) & (high - low < period) & (abs(low) < EXACT)
    return form.shifted(-turns * period), fits


def product(scope: Scope, a: Form, b: Form) -> Form:
    if every(b.is_constant) or every(a.is_constant):
        return a.times(b.constant) if every(b.is_constant) else b.times(a.constant)
    corners = [x * y for x in scope.bounds(a) for y in scope.bounds(b)]
    rough = between(reduce(least, corners), reduce(most, corners))
    return chosen(
        b.is_constant, a.times(b.constant), chosen(a.is_constant, b.times(a.constant), rough)
    )


def floor_division(scope: Scope, a: Form, by: Numbers) -> tuple[Form, Form]:
    """The quotient and the remainder, for a positive divisor."""
    whole = Form.of({s: where(f % by == 0, f // by, 0.0) for s, f in a.factors.items()})
    rest = a.plus(whole, -by)
    low, high = scope.bounds(rest)
    is_exact = a.magnitude(scope.box) < EXACT
    linear = (low // by == high // by) & is_exact
    quotient, remainder = whole.shifted(low // by), rest.shifted(-(low // by) * by)
    if every(linear):
        return quotient, remainder
    low, high = scope.bounds(a)
    slack = where(is_exact, 0.0, 2.0**13 // by + 1)  # for the rounding of a bound near 2 ** 64
    rough = between(low // by - where(low == 0, 0.0, slack), high // by + slack)
    return chosen(linear, quotient, rough), chosen(linear, remainder, between(0.0, by - 1))


def shifted_right(scope: Scope, a: Form, power: Form) -> Form:
    quotient, _ = floor_division(scope, a, most(power.constant, 1.0))
    if every(power.is_constant):
        return quotient
    low, high = scope.bounds(a)
    return chosen(power.is_constant, quotient, between(least(low, 0.0), most(high, 0.0)))


def division(scope: Scope, a: Form, b: Form, bits: int) -> tuple[Form, Form]:
    """As in C: the quotient is cut towards zero."""
    (low, high), (smallest, largest) = scope.bounds(a), scope.bounds(b)
    by = most(smallest, 1.0)
    plain = b.is_constant & (low >= 0)
    quotient, remainder = floor_division(scope, a, by) if some(plain) else (Form(), Form())
    if not every(plain):
        fewest = where(low < 0, -(-low // by), low // most(largest, 1.0))
        rough = between(fewest, where(high < 0, -(-high // most(largest, 1.0)), high // by))
        quotient = chosen(plain, quotient, rough)
        rough = between(most(least(low, 0.0), 1 - largest), least(most(high, 0.0), largest - 1))
        remainder = chosen(plain, remainder, rough)
    known = (smallest > 0) & (largest < EXACT)
    exact = plain | (most(-low, high) < EXACT)
    return or_anything(known & exact, quotient, bits), or_anything(known, remainder, bits)


def bitwise(scope: Scope, op: str, a: Form, b: Form, bits: int) -> Form:
    """Of signed numbers."""
    constant = a.is_constant & b.is_constant
    numbers = (np.asarray(each.constant).astype(np.int64) for each in (a, b))
    folded = Form(_BITWISE[op](*numbers) * 1.0)
    if every(constant):
        return folded
    if every(a.is_constant):
        a, b = b, a
    (a_low, a_high), (b_low, b_high) = scope.bounds(a), scope.bounds(b)
    if op == "and":
        top = least(where(a_low < 0, EXACT, a_high), where(b_low < 0, EXACT, b_high))
        found = or_anything(top < EXACT, between(0.0, top), bits)
        # A mask of the low bits gives a remainder, and one of the high bits takes it away.
        size = where(b.constant < 0, -b.constant, b.constant + 1)
        if some(is_mask := b.is_constant & (size == _power_above(size - 1))):
            quotient, remainder = floor_division(scope, a, size)
            found = chosen(is_mask, chosen(b.constant < 0, quotient.times(size), remainder), found)
        return chosen(constant, folded, found)
    top = _power_above(most(a_high, b_high))
    found = or_anything((a_low >= 0) & (b_low >= 0) & (top < EXACT), between(0.0, top - 1), bits)
    apart = _lies_below(b_low, b_high, a) | _lies_below(a_low, a_high, b)
    found = chosen(apart, a.plus(b), found)
    if op == "xor":
        found = chosen(b.is_constant & (b.constant == -1), b.plus(a, -1.0), found)
    return chosen(constant, folded, found)


def power_of_two(scope: Scope, exponent: Form, bits: int) -> Form:
    low, high = scope.bounds(exponent)
    valid = (low >= 0) & (high < min(bits, 52))
    low, high = where(valid, low, 0.0), where(valid, high, 0.0)
    return chosen(no(valid), anything(bits), between(2.0**low, 2.0**high))


def _power_above(number: Numbers) -> Numbers:
    return 2.0 ** np.frexp(most(number, 0.0))[1]


def _lies_below(low: Numbers, high: Numbers, other: Form) -> Mask:
    """Whether a number's bits are all below the lowest that the other can have."""
    step = _power_above(high)
    mask = (low >= 0) & (other.constant % step == 0)
    for factor in other.factors.values():
        mask = mask & (factor % step == 0)
    return mask
