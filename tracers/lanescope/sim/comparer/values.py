"""Compares two results value by value, knowing only which bytes are floats."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.comparer.byte_kinds import FLOAT_KINDS, Kind
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.operations.accuracy import ROUGH_PREFIXES, ROUGH_ULPS, USUAL_ULPS, is_relaxed
from lanescope.spirv.module import Module
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.derived import derived

FEW_ULPS = 4  # Floats that are no further apart need no look at their computation.
_MOST_HALF_ULPS = 4  # In half precision, 16 are over 1% of a value.
MOST_ULPS = (1 << 63) - 1  # the largest number that a trace can hold


class Compared(NamedTuple):
    """Masks of bytes. A float that is in one is there whole."""

    differs: Bools
    close: Bools  # not the same bits, but allowed


@derived()
def usual_ulps(module: Module, build_options: str, kernel: str) -> int:
    """What one of a kernel's functions may be off by: the limit where it cannot be simulated."""
    code = module.code_of(module.entry_point(kernel))
    rough = any(each.op.rpartition(".")[2].startswith(ROUGH_PREFIXES) for each in code)
    return ROUGH_ULPS if rough or is_relaxed(build_options) else USUAL_ULPS


def compare_values(
    a: Bytes, b: Bytes, counted: Bools, kinds: Bytes, tolerance: Tolerance, ulps: int = FEW_ULPS
) -> Compared:
    """Of the `counted` bytes. `ulps` is the limit if the tolerance gives none."""
    differs = counted & (a != b) & (kinds != Kind.PADDING)
    close = np.zeros_like(differs)
    for size, starts in floats_in(differs, kinds):
        x, y = (values_at(each, starts, f"f{size}") for each in (a, b))
        most = min(ulps, _MOST_HALF_ULPS) if size == Kind.HALF else ulps
        near = _within(x, y, tolerance if tolerance.is_given else Tolerance(most))
        mark(close, starts, size, near)
        mark(differs, starts, size, ~near)
    return Compared(differs, close)


def _within(x: NDArray[Any], y: NDArray[Any], tolerance: Tolerance) -> Bools:
    """No number is near an infinity or a NaN."""
    if tolerance.exact:
        return np.zeros(len(x), np.bool_)
    alike = (np.isnan(x) == np.isnan(y)) & (np.isinf(x) == np.isinf(y))
    near: Bools = alike & (ulps_apart(x, y) <= (tolerance.ulps or 0))
    with np.errstate(all="ignore"):
        allowed = tolerance.atol + tolerance.rtol * np.maximum(abs(x), abs(y), dtype=float)
        near |= np.isfinite(x) & np.isfinite(y) & (abs(x.astype(float) - y) <= allowed)
    return near


def allowed_errors(values: NDArray[Any], tolerance: Tolerance) -> NDArray[np.float64]:
    """The tolerance as a distance from each of some floats."""
    sizes = np.where(np.isfinite(values), abs(values), 0)
    ulps = (tolerance.ulps or 0) if tolerance.is_given else FEW_ULPS
    given = tolerance.atol + tolerance.rtol * sizes.astype(float)
    errors: NDArray[np.float64] = np.maximum(float(ulps) * np.spacing(sizes).astype(float), given)
    return errors


def ulps_apart(a: NDArray[Any], b: NDArray[Any]) -> NDArray[np.uint64]:
    """How many floats lie from one to the other. Zeros are all equal, and so are NaNs."""
    sign = np.uint64(1 << 8 * a.itemsize - 1)
    bits = (each.view(f"u{a.itemsize}").astype(np.uint64) for each in (a, b))
    x, y = (np.where(each & sign, sign - (each ^ sign), sign + each) for each in bits)
    return np.where(np.isnan(a) & np.isnan(b), np.uint64(0), np.maximum(x, y) - np.minimum(x, y))


def most_ulps(a: Bytes, b: Bytes, chosen: Bools, kinds: Bytes) -> int:
    apart = (
        ulps_apart(*(values_at(each, starts, f"f{size}") for each in (a, b)))
        for size, starts in floats_in(chosen, kinds)
    )
    return min(max((int(each.max()) for each in apart), default=0), MOST_ULPS)


def floats_in(chosen: Bools, kinds: Bytes) -> Iterator[tuple[int, Ints]]:
    """For each size that there is, the first bytes of the floats with any byte that is chosen."""
    for size in map(int, FLOAT_KINDS if chosen.any() else ()):
        starts = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)
        if len(starts := starts[np.any([chosen[starts + at] for at in range(size)], axis=0)]):
            yield size, starts


def values_at(data: Bytes, starts: Ints, dtype: str) -> NDArray[Any]:
    return np.ravel(data[starts[:, None] + np.arange(np.dtype(dtype).itemsize)].view(dtype))


def value_text(value: Any, with_bits: bool) -> str:
    """Only their bits tell two NaNs apart."""
    return f"{value} ({value.view(f'u{value.itemsize}'):#x})" if with_bits else str(value)


def mark(mask: Bools, starts: Ints, size: int, values: Bools | bool) -> None:
    for at in range(size):
        mask[starts + at] = values
