"""GLSL.std.450, but for the interpolation functions, which only fragment shaders have."""

import numpy as np

from lanescope.sim.operations import floats, integers, linear, opencl
from lanescope.sim.operations.conversions import reinterpret
from lanescope.sim.operations.linear import Vector
from lanescope.sim.operations.operation import (
    Row,
    Table,
    Value,
    cast,
    converted,
    direct,
    on_signed,
    paired,
    whole,
    wide,
)

_AS_IN_OPENCL = {
    **{name: name.lower() for name in ("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Atan2")},
    **{name: name.lower() for name in ("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh")},
    **{name: name.lower() for name in ("Pow", "Exp", "Log", "Exp2", "Log2", "Sqrt", "Ldexp")},
    **{name: name.lower() for name in ("Round", "Trunc", "Floor", "Ceil", "Radians", "Degrees")},
    **{name: name.lower() for name in ("FAbs", "FMin", "FMax", "FClamp", "Step", "SmoothStep")},
    **{name: name.lower() for name in ("Fma", "Modf", "Frexp")},
    **{name: name.lower() for name in ("Length", "Distance", "Cross", "Normalize")},
    **{f"{s}{name}": f"{s}_{name}".lower() for s in "SU" for name in ("Min", "Max", "Clamp")},
    "SAbs": "s_abs",
    "RoundEven": "rint",
    "FSign": "sign",
    "InverseSqrt": "rsqrt",
    "NMin": "fmin",
    "NMax": "fmax",
    "NClamp": "fclamp",
}


def _pack(part: str) -> Row:
    """Normalised floats, as integers of this numpy type, in one word."""
    dtype, limits = np.dtype(part), np.iinfo(part)

    def run(values: Vector) -> Vector:
        least = -1 if limits.min else 0
        parts = (cast(np.rint(floats.clamp(x, least, 1) * limits.max), dtype) for x in values)
        return reinterpret(tuple(parts), np.dtype(np.uint32))

    return whole(run, 1)


def _unpack(part: str) -> Row:
    dtype, most = np.dtype(part), np.iinfo(part).max
    return whole(lambda word: [np.maximum(x / most, -1) for x in reinterpret(word, dtype)], 1)


def _pack_halves(values: Vector) -> Vector:
    return reinterpret(tuple(x.astype(np.float16) for x in values), np.dtype(np.uint32))


def _face_forward(normal: Vector, incident: Vector, reference: Vector) -> Vector:
    facing = linear.dot(reference, incident) < 0
    return [np.where(facing, x, -x) for x in normal]


def _reflect(incident: Vector, normal: Vector) -> Vector:
    along = 2 * linear.dot(normal, incident)
    return [i - along * n for i, n in zip(incident, normal, strict=True)]


def _refract(incident: Vector, normal: Vector, ratio: Vector) -> Vector:
    eta, along = ratio[0], linear.dot(normal, incident)
    k = 1 - eta * eta * (1 - along * along)
    bend = eta * along + np.sqrt(k)
    return [np.where(k < 0, 0, eta * i - bend * n) for i, n in zip(incident, normal, strict=True)]


def _lowest_bit(a: Value) -> Value:
    return np.where(a == 0, -1, integers.trailing_zeros(a))


TABLE: Table = {
    **{name: opencl.TABLE[twin] for name, twin in _AS_IN_OPENCL.items()},
    "SSign": on_signed(np.sign),
    "Fract": direct(lambda x: x - np.floor(x), 1),
    "FMix": direct(lambda x, y, share: x * (1 - share) + y * share, 4),
    "ModfStruct": paired(np.modf, flops=1),
    "FrexpStruct": paired(np.frexp, flops=1),
    "Determinant": whole(lambda matrix: [linear.determinant(matrix)], 2, wide),
    "MatrixInverse": whole(linear.inverse, 6, wide),
    "FaceForward": whole(_face_forward, 2),
    "Reflect": whole(_reflect, 4, wide),
    "Refract": whole(_refract, 7, wide),
    "FindILsb": converted(_lowest_bit),
    "FindUMsb": converted(lambda a: integers.bit_length(a) - 1),
    "FindSMsb": on_signed(lambda a: integers.bit_length(a ^ a >> integers.width(a) - 1) - 1),
    "PackSnorm4x8": _pack("int8"),
    "PackUnorm4x8": _pack("uint8"),
    "PackSnorm2x16": _pack("int16"),
    "PackUnorm2x16": _pack("uint16"),
    "PackHalf2x16": whole(_pack_halves),
    "PackDouble2x32": whole(lambda words: reinterpret(words, np.dtype(np.float64))),
    "UnpackSnorm4x8": _unpack("int8"),
    "UnpackUnorm4x8": _unpack("uint8"),
    "UnpackSnorm2x16": _unpack("int16"),
    "UnpackUnorm2x16": _unpack("uint16"),
    "UnpackHalf2x16": whole(lambda word: reinterpret(word, np.dtype(np.float16))),
    "UnpackDouble2x32": whole(lambda value: reinterpret(value, np.dtype(np.uint32))),
}
