"""How far from the exact result a device's functions may be, by OpenCL's full profile."""

from typing import NamedTuple

USUAL_ULPS = 16  # the most that any function is allowed
ROUGH_ULPS = 8192  # the half_ functions, and relaxed mathematics; taken for the native_ ones too
ROUGH_PREFIXES = ("native_", "half_", "fast_")

_BY_ULPS = {
    2: "cbrt rsqrt log1p degrees radians",
    3: "OpFDiv divide recip sqrt exp exp2 exp10 expm1 log log2 log10",
    4: "sin cos sincos sinpi cospi asin acos sinh cosh asinh acosh hypot",
    5: "tan tanh atan atanh asinpi acospi atanpi",
    6: "tanpi atan2 atan2pi",
    USUAL_ULPS: "pow pown powr rootn erf erfc tgamma lgamma lgamma_r length distance normalize "
    "smoothstep",
}
_ULPS = {name: ulps for ulps, names in _BY_ULPS.items() for name in names.split()}
_STRICT_WHEN_RELAXED = ("OpFDiv", "sqrt", "rsqrt")

# Near a zero of these, the error is an absolute one.
_ABSOLUTE = {"smoothstep": 1e-5, "lgamma": 2.0**-19, "lgamma_r": 2.0**-19}
_ROUGH_ABSOLUTE = {
    **dict.fromkeys(("sin", "cos", "sincos", "tan", "sinpi", "cospi", "tanh"), 2.0**-11),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "expm1"), 2.0**-21),
}


class Accuracy(NamedTuple):
    ulps: int  # 0: correctly rounded
    absolute: float


def is_relaxed(build_options: str) -> bool:
    return "-cl-fast-relaxed-math" in build_options or "-cl-unsafe-math" in build_options


def accuracy_of(name: str, *, relaxed: bool) -> Accuracy:
    """`name` is an instruction's, without its set."""
    rough = name.startswith(ROUGH_PREFIXES)
    name = name.partition("_")[2] if rough else name
    if name in _ULPS and (rough or (relaxed and name not in _STRICT_WHEN_RELAXED)):
        return Accuracy(ROUGH_ULPS, _ROUGH_ABSOLUTE.get(name, _ABSOLUTE.get(name, 0.0)))
    return Accuracy(_ULPS.get(name, 0), _ABSOLUTE.get(name, 0.0))
