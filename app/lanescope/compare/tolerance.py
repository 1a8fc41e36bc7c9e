"""Which differing bytes are more than rounding."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.compare.model import Options
from lanescope.replay.arrays import Bools, Bytes
from lanescope.sim.captured.byte_kinds import Kind
from lanescope.sim.captured.floats import (
    TYPICAL_SAMPLE,
    USUAL_ULPS,
    typical_size,
    ulps_apart,
    within_rounding,
    within_ulps,
)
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
    most_ulps: int = 0  # of the floats that are near for their own size
    most_cancelled: float = 0  # the largest error of those that only the buffer's median excuses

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
        places = unequal[:, None] + np.arange(size)
        x, y = (data[places].view(f"f{size:d}").ravel() for data in (a, b))
        if options.has_tolerance:
            near = passed = _within(x, y, options)
        else:
            written = floats[counted[floats]]
            typical = typical_size(
                a[written[:TYPICAL_SAMPLE, None] + np.arange(size)].view(x.dtype)
            )
            near = within_rounding(x, y, layout.ulps, 0, len(written))
            passed = within_rounding(x, y, layout.ulps, typical, len(written))
        differs[places[passed]] = False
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
