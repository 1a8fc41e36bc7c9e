"""When two floats differ by no more than rounding. Replays and diffs share this rule."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.spirv.module import Module

TYPICAL_SAMPLE = 100_000  # values that are enough for `typical_size`
USUAL_ULPS = 16  # the most that OpenCL allows any function of the full profile
ROUGH_ULPS = 8192  # what it allows the half_ functions, and relaxed mathematics
_HALF_ULPS = 4  # replaces both for half precision, in which 16 ULPs are over 1% of a value
_NOISE_ULPS = 4  # the error that a few roundings leave where the exact result is 0
_MOST_LOST = 0.05  # the share of a buffer's values that may lose every digit to cancellation


@lru_cache(256)
def usual_ulps(module: Module, build_options: str, kernel: str) -> int:
    """How far a kernel's floats may be from exact, by the functions that it can reach."""
    code = module.code_of(module.entry_point(kernel))
    rough = ("OpenCL.std.native_", "OpenCL.std.half_", "OpenCL.std.fast_")
    relaxed = "-cl-fast-relaxed-math" in build_options or "-cl-unsafe-math" in build_options
    if relaxed or any(each.op.startswith(rough) for each in code):
        return ROUGH_ULPS
    return USUAL_ULPS


def ulps_apart(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.uint64]:
    """How many floats lie from one to the other. Zeros are all equal, and so are NaNs."""
    sign = np.uint64(1 << 8 * a.itemsize - 1)
    bits = (each.view(f"u{a.itemsize}").astype(np.uint64) for each in (a, b))
    x, y = (np.where(each & sign, sign - (each ^ sign), sign + each) for each in bits)
    return np.where(np.isnan(a) & np.isnan(b), np.uint64(0), np.maximum(x, y) - np.minimum(x, y))


def within_ulps(a: NDArray[Any], b: NDArray[Any], ulps: int) -> NDArray[np.bool_]:
    """No number is near an infinity or a NaN."""
    alike = (np.isnan(a) == np.isnan(b)) & (np.isinf(a) == np.isinf(b))
    near: NDArray[np.bool_] = alike & (ulps_apart(a, b) <= ulps)
    return near


def within_rounding(
    a: NDArray[Any], b: NDArray[Any], ulps: int, typical: float, written: int
) -> NDArray[np.bool_]:
    """Within `ulps` of each other, or of a value of the `typical` size: a sum that cancels keeps
    the absolute error of its terms, which are like its neighbours.

    Few sums cancel wholly. If many of the `written` values have lost every digit, and by more than
    a typical value's last bits, they are more likely a small quantity that is wrong.
    """
    if a.dtype == np.float16 and ulps in (USUAL_ULPS, ROUGH_ULPS):
        ulps = _HALF_ULPS
    typical_ulp = float(np.finfo(a.dtype).eps) * typical
    with np.errstate(all="ignore"):
        error = abs(a.astype(np.float64) - b)
        cancelled = error <= ulps * typical_ulp
        lost = error > np.maximum(np.maximum(abs(a), abs(b)) / 2, _NOISE_ULPS * typical_ulp)
    if (cancelled & lost).sum() > max(1, _MOST_LOST * written):
        cancelled &= ~lost
    near: NDArray[np.bool_] = cancelled | within_ulps(a, b, ulps)
    return near


def allowed_errors(expected: NDArray[Any], ulps: int, typical: float) -> NDArray[Any]:
    """How far `within_rounding` lets a value be from each of these, in their own type."""
    if expected.dtype == np.float16 and ulps in (USUAL_ULPS, ROUGH_ULPS):
        ulps = _HALF_ULPS
    limits = np.finfo(expected.dtype)
    with np.errstate(all="ignore"):
        ulp = np.maximum(np.spacing(abs(expected)).astype(np.float64), float(limits.eps) * typical)
        errors = np.where(np.isfinite(ulp), np.minimum(ulps * ulp, limits.max), 0)
    return errors.astype(expected.dtype)


def typical_size(values: NDArray[Any]) -> float:
    sizes = abs(values[np.isfinite(values)].astype(np.float64))
    return float(np.median(sizes)) if len(sizes) else 0.0
