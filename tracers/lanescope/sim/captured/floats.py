"""When two floats differ by no more than rounding. Replays and diffs share this rule."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.spirv.module import Module

TYPICAL_SAMPLE = 100_000  # values that are enough for `typical_size`
USUAL_ULPS = 16  # the most that OpenCL allows any function of the full profile
ROUGH_ULPS = 8192  # what it allows the half_ functions, and relaxed mathematics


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


def within_rounding(
    a: NDArray[Any], b: NDArray[Any], ulps: int, typical: float
) -> NDArray[np.bool_]:
    """Within `ulps` of each other, or of a value of the `typical` size: a sum that cancels keeps
    the absolute error of its terms, which are like its neighbours."""
    if a.dtype == np.float16 and ulps == ROUGH_ULPS:  # That many would pass almost any half.
        ulps = USUAL_ULPS
    with np.errstate(all="ignore"):
        close = abs(a.astype(np.float64) - b) <= ulps * float(np.finfo(a.dtype).eps) * typical
    near: NDArray[np.bool_] = (close | (ulps_apart(a, b) <= ulps)) & (np.isnan(a) == np.isnan(b))
    return near


def typical_size(values: NDArray[Any]) -> float:
    sizes = abs(values[np.isfinite(values)].astype(np.float64))
    return float(np.median(sizes)) if len(sizes) else 0.0
