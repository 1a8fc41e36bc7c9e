"""Conversions that round in a chosen direction, or saturate."""

from typing import Any

import numpy as np

from lanescope.sim.operations.operation import Value, cast

# SPIR-V's FPRoundingMode.
TO_EVEN, TO_ZERO, UPWARD, DOWNWARD = range(4)

_TO_WHOLE = {TO_EVEN: np.rint, TO_ZERO: np.trunc, UPWARD: np.ceil, DOWNWARD: np.floor}


def to_half(value: Value, mode: int = TO_EVEN) -> Value:
    return to_float(value, np.dtype(np.float16), mode)


def to_float(value: Value, dtype: np.dtype[Any], mode: int) -> Value:
    """From a float or an integer: the nearest, moved one place if that is on the wrong side."""
    nearest = value.astype(dtype)
    if mode == TO_EVEN:
        return nearest
    if value.dtype.kind == "f":
        above, below = nearest > value, nearest < value
    else:  # Compare as integers: no float holds every 64-bit one.
        back = to_integer(nearest, value.dtype)
        above = (back > value) | (np.float64(nearest) >= float(np.iinfo(value.dtype).max + 1))
        below = (back < value) | (nearest == -np.inf)
    down = above & ((mode == DOWNWARD) | (mode == TO_ZERO) & (value > 0))
    up = below & ((mode == UPWARD) | (mode == TO_ZERO) & (value < 0))
    toward = cast(np.where(down, -np.inf, np.inf), dtype)
    return cast(np.where(down | up, np.nextafter(nearest, toward), nearest), dtype)


def to_integer(value: Value, dtype: np.dtype[Any], mode: int = TO_ZERO) -> Value:
    """Always saturates, and NaN gives 0: what else happens is not defined, and GPUs do this."""
    limits = np.iinfo(dtype)
    least, beyond = np.float64(limits.min), np.float64(limits.max + 1)
    if mode != TO_ZERO:
        value = _TO_WHOLE[mode](value)
    low, high = (value.min(initial=0), value.max(initial=0)) if value.ndim else (value, value)
    if least <= low and high < beyond:
        return value.astype(dtype)
    inside = np.where((value >= least) & (value < beyond), value, 0).astype(dtype)
    return cast(
        np.where(value >= beyond, limits.max, np.where(value < least, limits.min, inside)), dtype
    )


def saturate(value: Value, dtype: np.dtype[Any]) -> Value:
    """From one integer type to another."""
    have, want = np.iinfo(value.dtype), np.iinfo(dtype)
    least, most = max(have.min, want.min), min(have.max, want.max)
    return cast(np.minimum(np.maximum(value, least), most), dtype)
