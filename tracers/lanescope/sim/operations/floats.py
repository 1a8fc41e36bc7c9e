"""Floating-point functions that numpy lacks, or defines otherwise than C. Most take doubles."""

import math
from collections.abc import Callable

import numpy as np

from lanescope.sim.operations.operation import Function, Value, cast, signed

_INT_MAX = 2**31 - 1
_LEAST_SAFE = 2.0**-900  # below this, what a product of doubles loses may itself be lost


def _two_sum(a: Value, b: Value) -> tuple[Value, Value]:
    """The rounded sum, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _sum_rounded_to_odd(a: Value, b: Value) -> Value:
    """A sum that can be rounded again without the error of rounding twice."""
    total, lost = _two_sum(a, b)
    move = (abs(lost) > 0) & (signed(total) & 1 == 0)
    return np.where(move, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _split(a: Value) -> tuple[Value, Value]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def fused_multiply_add(a: Value, b: Value, c: Value) -> Value:
    """Rounds once, as a GPU's `fma` and `mad` do."""
    if a.itemsize == 8:
        return _fused_doubles(a, b, c)
    product = np.float64(a) * b  # which is exact
    total = product + c
    # Rounding that sum again can go wrong only if it lies halfway, or the result is subnormal.
    half = 1 << 51 - np.finfo(a.dtype).nmant
    result = total.astype(a.dtype)
    is_tiny = abs(result) <= np.finfo(a.dtype).tiny
    if (signed(total) & 2 * half - 1 == half).any() or (is_tiny & (total != 0)).any():
        return cast(_sum_rounded_to_odd(product, np.float64(c)), a.dtype)
    return result


def _fused_doubles(a: Value, b: Value, c: Value) -> Value:
    """By Boldo and Melquiond's method, and with fractions where that would over- or underflow."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _split(a), _split(b)
    lost = a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)
    high, low = _two_sum(c, product)
    fused = high + _sum_rounded_to_odd(low, lost)
    finite = np.isfinite(a) & np.isfinite(b)
    plain = np.where(np.isinf(c) & finite, c, high)
    result = np.where(np.isfinite(fused) & (fused != 0), fused, plain)
    extreme = ~np.isfinite(fused) | (abs(product) < _LEAST_SAFE)
    extreme &= finite & np.isfinite(c) & (a != 0) & (b != 0)
    if extreme.any():
        operands = (np.broadcast_to(each, result.shape)[extreme].tolist() for each in (a, b, c))
        result[extreme] = list(map(_fused_exactly, *operands))
    return result[()]


def _fused_exactly(a: float, b: float, c: float) -> float:
    from fractions import Fraction

    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def least(x: Value, y: Value) -> Value:
    """numpy's `fmin` takes either of two zeros, as its instructions happen to. This takes `x`."""
    return cast(np.where((x <= y) | (y != y), x, y), np.result_type(x, y))


def greatest(x: Value, y: Value) -> Value:
    return cast(np.where((x >= y) | (y != y), x, y), np.result_type(x, y))


def _each(function: Callable[[float], float], on_error: Callable[[float], float]) -> Function:
    def guarded(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return on_error(x)

    return np.vectorize(guarded, otypes=[np.float64])


erf = _each(math.erf, float)
erfc = _each(math.erfc, float)
log_gamma = _each(math.lgamma, lambda _: math.inf)
gamma = _each(math.gamma, lambda x: math.nan if x <= -1 else math.copysign(math.inf, x))


def log_gamma_and_sign(x: Value) -> tuple[Value, Value]:
    """OpenCL C gives the sign 0 at the poles, where C gives 1 or -1."""
    sign = np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1)
    return log_gamma(x), np.where((x <= 0) & (np.floor(x) == x), 0, sign)


def round_away(x: Value) -> Value:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def sin_pi(x: Value) -> Value:
    whole = np.rint(x)
    value = np.sin(np.pi * (x - whole)) * (1 - 2 * (whole % 2))
    return np.where(value == 0, np.copysign(0, x), value)


def cos_pi(x: Value) -> Value:
    whole = np.rint(x)
    return np.sin(np.pi * (0.5 - abs(x - whole))) * (1 - 2 * (whole % 2)) + 0.0


def power_of_positive(x: Value, y: Value) -> Value:
    undefined = (y == 0) & ((x == 0) | np.isinf(x)) | (x == 1) & np.isinf(y)
    return np.where((x < 0) | undefined | np.isnan(x) | np.isnan(y), np.nan, np.power(abs(x), y))


def root(x: Value, n: Value) -> Value:
    odd = n & 1 == 1
    value = np.power(abs(x), 1 / n)
    # 1 / n is rounded, and a large x magnifies that: one step of Newton's method mends it.
    refined = value + value * (abs(x) / np.power(value, n) - 1) / n
    value = np.where(np.isfinite(refined), refined, value)
    return np.where((n == 0) | (x < 0) & ~odd, np.nan, np.where(odd, np.copysign(value, x), value))


def remainder_and_quotient(x: Value, y: Value) -> tuple[Value, Value]:
    """IEEE's remainder, and the low seven bits of the quotient with its sign."""
    size = abs(y)
    reduced = np.fmod(abs(x), 128 * size)
    rest = np.fmod(reduced, size)
    quotient = np.nan_to_num(np.rint((reduced - rest) / size)).astype(np.int64)
    up = (rest > size - rest) | (rest == size - rest) & (quotient & 1 == 1)
    rest, quotient = np.where(up, rest - size, rest), (quotient + up) & 127
    negative = np.signbit(x) != np.signbit(y)
    return np.where(np.signbit(x), -rest, rest), np.where(negative, -quotient, quotient)


def fraction_and_floor(x: Value) -> tuple[Value, Value]:
    """In the value's own type, whose largest number below 1 is the limit."""
    floor = np.floor(x)
    fraction = np.minimum(x - floor, 1 - np.finfo(x.dtype).epsneg)
    return cast(np.where(np.isinf(x) | (x == 0), np.copysign(0, x), fraction), x.dtype), floor


def exponent(x: Value) -> Value:
    ordinary = np.frexp(x)[1] - 1
    return np.where(x == 0, -np.inf, np.where(np.isfinite(x), ordinary, abs(x)))


def integer_exponent(x: Value) -> Value:
    return np.where(x == 0, -_INT_MAX - 1, np.where(np.isfinite(x), np.frexp(x)[1] - 1, _INT_MAX))


def scale(x: Value, power: Value) -> Value:
    return np.ldexp(x, np.clip(np.int64(power), -5000, 5000).astype(np.int32))


def by_magnitude(choose: Function) -> Function:
    def run(x: Value, y: Value) -> Value:
        size = choose(abs(x), abs(y))
        return np.where(abs(x) == abs(y), choose(x, y), np.where(size == abs(x), x, y))

    return run


def clamp(x: Value, low: Value, high: Value) -> Value:
    return least(greatest(x, low), high)


def step(edge: Value, x: Value) -> Value:
    return ~(x < edge)


def smooth_step(low: Value, high: Value, x: Value) -> Value:
    t = clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def sign(x: Value) -> Value:
    return np.where(np.isnan(x), 0, np.where(x == 0, x, np.sign(x)))


def reciprocal_root(x: Value) -> Value:
    return 1 / np.sqrt(x)
