"""Which differing bytes are more than rounding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.compare.model import Options
from lanescope.replay.arrays import Bools, Bytes
from lanescope.sim.captured.byte_kinds import Kind
from lanescope.sim.captured.verdicts import USUAL_ULPS, ulps_apart

_TYPICAL_SAMPLE = 100_000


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
        with np.errstate(all="ignore"):
            allowed = options.absolute + options.relative * np.maximum(abs(x), abs(y), dtype=float)
            if options.ulps is None:
                # A sum that cancels keeps the error of its terms, which are like its neighbours.
                sample = every[counted[every]][:_TYPICAL_SAMPLE, None] + np.arange(size)
                allowed += (
                    layout.ulps * float(np.finfo(x.dtype).eps) * _typical(a[sample].view(x.dtype))
                )
            close = np.isfinite(x) & np.isfinite(y) & (abs(x.astype(float) - y) <= allowed)
        near = apart <= (layout.ulps if options.ulps is None else options.ulps)
        near = close | (near & (np.isnan(x) == np.isnan(y)))
        differs[places[near]] = False
        passed = max(passed, int(apart[near].max(initial=0)))
    return differs, passed


def _typical(values: np.ndarray[Any, Any]) -> float:
    sizes = abs(values[np.isfinite(values)].astype(float))
    return float(np.median(sizes)) if len(sizes) else 0.0
