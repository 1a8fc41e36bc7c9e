"""Which differing bytes are more than rounding."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.compare.model import Options
from lanescope.sim.captured.byte_kinds import Kind
from lanescope.sim.captured.floats import (
    TYPICAL_SAMPLE,
    USUAL_ULPS,
    typical_size,
    ulps_apart,
    within_rounding,
    within_ulps,
)
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.structs import Struct

FLOAT_KINDS = (Kind.HALF, Kind.FLOAT, Kind.DOUBLE)  # each is its size in bytes


@dataclass(eq=False)
class Layout:
    """How to read one argument's memory."""

    name: str
    dtype: np.dtype[Any]
    ulps: int = USUAL_ULPS  # that its kernel's functions are allowed
    kinds: Bytes | None = None  # by byte, where a replay has shown what is stored
    struct: Struct | None = None

    @property
    def is_typed(self) -> bool:
        """Whether anything is known of it but its bytes."""
        return self.dtype.itemsize > 1 or self.kinds is not None or self.struct is not None

    def in_members(self, size: int) -> Bools:
        """Which bytes are not a struct's padding."""
        if self.struct is None:
            return np.ones(size, np.bool_)
        pattern = np.zeros(self.struct.size_bytes, np.bool_)
        for member in self.struct.members:
            pattern[member.offset_bytes :][: np.dtype(member.dtype).itemsize] = True
        return np.resize(pattern, size)

    def kinds_of(self, size: int) -> Bytes:
        if self.kinds is not None and len(self.kinds) >= size:
            return self.kinds[:size]
        kinds = np.full(size, Kind.EXACT, np.uint8)
        if self.dtype.kind == "f":
            kinds[:: self.dtype.itemsize] = self.dtype.itemsize
        return kinds


class Judged(NamedTuple):
    differs: Bools  # by byte: more than the tolerance allows
    most_ulps: int = 0  # among the floats that are within the tolerance of their own value
    most_cancelled: float = 0  # the largest error that passes only beside the buffer's median

    @property
    def is_inexact(self) -> bool:
        return bool(self.most_ulps or self.most_cancelled)


def beyond_tolerance(
    a: Bytes, b: Bytes, counted: Bools, layout: Layout, options: Options
) -> Judged:
    """Compares the `counted` bytes: floats by the tolerance, and the rest exactly."""
    differs = counted & (a != b)
    if not differs.any():
        return Judged(differs)
    kinds, most_ulps, most_cancelled = layout.kinds_of(len(a)), 0, 0.0
    differs &= kinds != Kind.PADDING
    for size in FLOAT_KINDS:
        floats = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)  # their first bytes
        unequal = floats[np.any([differs[floats + at] for at in range(size)], axis=0)]
        if not len(unequal):
            continue
        positions = unequal[:, None] + np.arange(size)
        x, y = (data[positions].view(f"f{size:d}").ravel() for data in (a, b))
        if options.has_tolerance:
            near = passed = _within(x, y, options)
        else:
            written = floats[counted[floats]]
            typical = typical_size(
                a[written[:TYPICAL_SAMPLE, None] + np.arange(size)].view(x.dtype)
            )
            near = within_rounding(x, y, layout.ulps, 0, len(written))
            passed = within_rounding(x, y, layout.ulps, typical, len(written))
        differs[positions[passed]] = False
        most_ulps = max(most_ulps, int(ulps_apart(x[near], y[near]).max(initial=0)))
        errors = abs(x[passed & ~near].astype(np.float64) - y[passed & ~near])
        most_cancelled = max(most_cancelled, float(errors.max(initial=0)))
    return Judged(differs, most_ulps, most_cancelled)


def _within(x: NDArray[Any], y: NDArray[Any], options: Options) -> Bools:
    near = within_ulps(x, y, options.ulps or 0)
    with np.errstate(all="ignore"):
        allowed = options.absolute + options.relative * np.maximum(abs(x), abs(y), dtype=float)
        near |= np.isfinite(x) & np.isfinite(y) & (abs(x.astype(float) - y) <= allowed)
    return near


def beyond_tolerance_in_any_order(
    a: Bytes, b: Bytes, counted: Bools, layout: Layout, options: Options
) -> Judged:
    """For a list whose order is the device's choice, as where atomics append to it.

    It compares the `counted` records, each a whole struct or vector, with both sides sorted.
    What differs is marked where it lies in B.
    """
    size = layout.struct.size_bytes if layout.struct else layout.dtype.itemsize
    size = size if size <= len(a) else 1
    rows = np.flatnonzero(_records(counted, size).any(axis=1))
    kinds = layout.kinds_of(len(a))[:size]
    x, y = (_records(side, size)[rows] * layout.in_members(size) for side in (a, b))
    order_a, order_b = _order(x, kinds), _order(y, kinds)
    x, y = x[order_a], y[order_b]
    sorted_layout = replace(layout, kinds=np.tile(kinds, len(rows)))
    judged = beyond_tolerance(x.ravel(), y.ravel(), np.ones(x.size, bool), sorted_layout, options)

    # One wrong record shifts all that sort after it. Mark only those that A lacks altogether.
    unlike = _records(judged.differs, size)
    strays = unlike & ~np.isin(y.view(f"V{size}"), x.view(f"V{size}"))
    differs = np.zeros(len(a), bool)
    _records(differs, size)[rows[order_b]] = strays if strays.any() else unlike
    return judged._replace(differs=differs)


def _records(data: NDArray[Any], size: int) -> NDArray[Any]:
    return data[: len(data) - len(data) % size].reshape(-1, size)


def _order(records: Bytes, kinds: Bytes) -> Ints:
    """By the exact bytes, and only then by the floats, whose rounding could change the order."""
    exact, floats = np.ones(len(kinds), bool), []
    for start in np.flatnonzero(np.isin(kinds, FLOAT_KINDS)):
        part = slice(start, start + int(kinds[start]))
        exact[part] = False
        floats.append(records[:, part].copy().view(f"f{kinds[start]:d}").ravel())
    return np.lexsort([*reversed(floats), *records[:, exact].T])
