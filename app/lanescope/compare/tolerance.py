"""Which differing bytes are more than rounding."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanescope.compare.model import Options
from lanescope.replay.arrays import Bools, Bytes
from lanescope.sim.captured.byte_kinds import Kind
from lanescope.sim.captured.floats import (
    TYPICAL_SAMPLE,
    USUAL_ULPS,
    typical_size,
    ulps_apart,
    within_rounding,
)


@dataclass(eq=False)
class Layout:
    """How to read one argument's memory."""

    name: str
    dtype: np.dtype[Any]
    ulps: int = USUAL_ULPS  # that its kernel's functions are allowed
    kinds: Bytes | None = None  # by byte, where a replay has shown what is stored

    def kinds_of(self, size: int) -> Bytes:
        if self.kinds is not None and len(self.kinds) >= size:
            return self.kinds[:size]
        kinds = np.full(size, Kind.EXACT, np.uint8)
        if self.dtype.kind == "f":
            kinds[:: self.dtype.itemsize] = self.dtype.itemsize
        return kinds


def beyond_tolerance(
    a: Bytes, b: Bytes, counted: Bools, layout: Layout, options: Options
) -> tuple[Bools, int]:
    """Of the `counted` bytes, those that differ too much; and the most ULPs that were let pass."""
    differs = counted & (a != b)
    if not differs.any():
        return differs, 0
    kinds, passed = layout.kinds_of(len(a)), 0
    differs &= kinds != Kind.PADDING
    for size in (Kind.HALF, Kind.FLOAT, Kind.DOUBLE):
        every = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)
        places = every[np.any([differs[every + at] for at in range(size)], axis=0)]
        if not len(places):
            continue
        places = places[:, None] + np.arange(size)
        x, y = (data[places].view(f"f{size:d}").ravel() for data in (a, b))
        apart = ulps_apart(x, y)
        if options.ulps is None:
            sample = every[counted[every]][:TYPICAL_SAMPLE, None] + np.arange(size)
            near = within_rounding(x, y, layout.ulps, typical_size(a[sample].view(x.dtype)))
        else:
            near = (apart <= options.ulps) & (np.isnan(x) == np.isnan(y))
        with np.errstate(all="ignore"):
            allowed = options.absolute + options.relative * np.maximum(abs(x), abs(y), dtype=float)
            near |= np.isfinite(x) & np.isfinite(y) & (abs(x.astype(float) - y) <= allowed)
        differs[places[near]] = False
        passed = max(passed, int(apart[near].max(initial=0)))
    return differs, passed


def same_in_any_order(a: Bytes, b: Bytes, written: Bools, layout: Layout, options: Options) -> bool:
    """Whether the written elements agree once each side's are sorted."""
    size = layout.dtype.itemsize
    whole = len(a) - len(a) % size
    chosen = written[:whole].reshape(-1, size).any(axis=1)
    x, y = (np.sort(side[:whole].view(layout.dtype)[chosen]).view(np.uint8) for side in (a, b))
    differs, _ = beyond_tolerance(x, y, np.ones(len(x), bool), replace(layout, kinds=None), options)
    return not differs.any()
