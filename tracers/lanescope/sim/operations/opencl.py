"""OpenCL.std, but for printf and the functions that load and store."""

import operator

import numpy as np

from lanescope.sim.operations import floats, integers, linear
from lanescope.sim.operations.core import select
from lanescope.sim.operations.operation import (
    Components,
    Function,
    Operation,
    Signature,
    Table,
    Value,
    converted,
    direct,
    in_double,
    on_signed,
    signed,
    storing,
    whole,
    wide,
)

_IN_DOUBLE: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "cbrt")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "atan2", "hypot", "pow")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "degrees", "radians")},
    "acospi": lambda x: np.acos(x) / np.pi,
    "asinpi": lambda x: np.asin(x) / np.pi,
    "atanpi": lambda x: np.atan(x) / np.pi,
    "atan2pi": lambda y, x: np.atan2(y, x) / np.pi,
    "sinpi": floats.sin_pi,
    "cospi": floats.cos_pi,
    "tanpi": lambda x: floats.sin_pi(x) / floats.cos_pi(x),
    "exp10": lambda x: np.power(10.0, x),
    "erf": floats.erf,
    "erfc": floats.erfc,
    "lgamma": floats.log_gamma,
    "tgamma": floats.gamma,
    "logb": floats.exponent,
    "ilogb": floats.integer_exponent,
    "ldexp": floats.scale,
    "pown": np.power,
    "powr": floats.power_of_positive,
    "rootn": floats.root,
    "rsqrt": floats.reciprocal_root,
    "remainder": lambda x, y: floats.remainder_and_quotient(x, y)[0],
}


# Each has an s_ and a u_ form.
_INTEGER: dict[str, Function] = {
    "abs": abs,
    "abs_diff": lambda a, b: np.maximum(a, b) - np.minimum(a, b),
    "add_sat": integers.add_saturating,
    "sub_sat": integers.subtract_saturating,
    "hadd": lambda a, b: (a >> 1) + (b >> 1) + (a & b & 1),
    "rhadd": lambda a, b: (a >> 1) + (b >> 1) + ((a | b) & 1),
    "clamp": integers.clamp,
    "max": np.maximum,
    "min": np.minimum,
    "mul_hi": integers.multiply_high,
    "mad_hi": lambda a, b, c: integers.multiply_high(a, b) + c,
    "mad_sat": integers.multiply_add_saturating,
}


def _upsample(high: Value, low: Value) -> Value:
    return np.uint64(high) << integers.width(low) | low


def _nan(signature: Signature) -> Operation:
    dtype = signature.result.dtype
    bits = np.array(np.nan, dtype).view(f"u{dtype.itemsize}")[()]
    payload = (1 << np.finfo(dtype).nmant) - 1
    return Operation(lambda code: (code.astype(bits.dtype) & payload | bits).view(dtype))


def _bit_select(a: Value, b: Value, mask: Value) -> Value:
    x, y, bits = signed(a), signed(b), signed(mask)
    return (x & ~bits | y & bits).view(a.dtype)


def _select(signature: Signature) -> Operation:
    if signature.result.kind == "vector":
        return Operation(lambda a, b, condition: select(signed(condition) < 0, b, a))
    return Operation(lambda a, b, condition: select(condition != 0, b, a))


def _shuffle(parts: Components, mask: Components) -> Components:
    return tuple(linear.pick(parts, index % len(parts)) for index in mask)


TABLE: Table = {
    **{name: in_double(function) for name, function in _IN_DOUBLE.items()},
    "sqrt": direct(np.sqrt, 1),
    "fabs": direct(abs),
    "ceil": direct(np.ceil, 1),
    "floor": direct(np.floor, 1),
    "trunc": direct(np.trunc, 1),
    "rint": direct(np.rint, 1),
    "round": converted(floats.round_away, 1),
    "copysign": direct(np.copysign),
    "nextafter": direct(np.nextafter, 1),
    "fmod": direct(np.fmod, 1),
    "fdim": converted(lambda x, y: np.where(x <= y, 0, x - y), 1),
    "fma": direct(floats.fused_multiply_add, 2),
    "mad": direct(floats.fused_multiply_add, 2),
    "fmax": direct(floats.greatest, 1),
    "fmin": direct(floats.least, 1),
    "fmax_common": direct(floats.greatest, 1),
    "fmin_common": direct(floats.least, 1),
    "maxmag": converted(floats.by_magnitude(np.fmax), 1),
    "minmag": converted(floats.by_magnitude(np.fmin), 1),
    "fclamp": direct(floats.clamp, 2),
    "mix": direct(lambda x, y, share: floats.fused_multiply_add(y - x, share, x), 3),
    "step": converted(floats.step, 1),
    "smoothstep": in_double(floats.smooth_step, 9),
    "sign": converted(floats.sign),
    "nan": _nan,
    "fract": lambda _: Operation(floats.fraction_and_floor, flops=1, stores=True),
    "frexp": storing(np.frexp),
    "modf": storing(np.modf),
    "sincos": storing(lambda x: (np.sin(x), np.cos(x))),
    "remquo": storing(floats.remainder_and_quotient),
    "lgamma_r": storing(floats.log_gamma_and_sign),
    **{f"s_{name}": on_signed(function) for name, function in _INTEGER.items()},
    **{f"u_{name}": converted(function) for name, function in _INTEGER.items()},
    # Operands of more than 24 bits give what the device likes; most multiply all 32.
    **{f"{sign}_mul24": direct(operator.mul) for sign in "su"},
    **{f"{sign}_mad24": direct(lambda a, b, c: a * b + c) for sign in "su"},
    **{f"{sign}_upsample": converted(_upsample) for sign in "su"},
    "clz": converted(lambda a: integers.width(a) - integers.bit_length(a)),
    "ctz": converted(integers.trailing_zeros),
    "popcount": converted(np.bitwise_count),
    "rotate": direct(integers.rotate),
    "bitselect": direct(_bit_select),
    "select": _select,
    "shuffle": whole(_shuffle),
    "shuffle2": whole(lambda a, b, mask: _shuffle((*a, *b), mask)),
    "cross": whole(linear.cross, 3, wide),
    "length": whole(lambda a: [linear.length(a)], 2, wide),
    "distance": whole(lambda a, b: [linear.distance(a, b)], 3, wide),
    "normalize": whole(linear.normalise, 3, wide),
}
TABLE |= {f"fast_{name}": TABLE[name] for name in ("length", "distance", "normalize")}

# A device may compute these roughly. We compute them as well as their exact twins.
_ROUGH = (
    *("sin", "cos", "tan", "sqrt", "rsqrt", "powr"),
    *("exp", "exp2", "exp10", "log", "log2", "log10"),
)
for _prefix in ("half", "native"):
    TABLE |= {f"{_prefix}_{name}": TABLE[name] for name in _ROUGH}
    TABLE[f"{_prefix}_divide"] = direct(operator.truediv, 1)
    TABLE[f"{_prefix}_recip"] = direct(np.reciprocal, 1)
