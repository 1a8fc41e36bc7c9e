"""Fits the offset between two clocks to brackets, which limit it from both sides."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TOLERANCE_NS = 100_000  # a stamp further than this outside its bracket is impossible
LARGEST_DRIFT = 1e-3
_CRYSTAL_DRIFT = 1e-4  # allowed for in the stated error, where the run could not show the drift
_NOISE_NS = 2_000  # brackets that disagree by less do not show drift
_WILD_NS = 1e12  # a larger miss would drown the rest in rounding
_DRIFT_COST_NS = 1e6  # so that of equally good drifts, the least is taken
_MOST_BRACKETS = 20_000  # that the search for the drift looks at
# A run is split where its line misses more than a share of the brackets, and the halves allow.
_MISSED_SHARE = 0.1
_MOST_SPLITS = 6
_SHORTEST_PIECE_NS = 1e9
_FEWEST_IN_PIECE = 8


@dataclass
class Offset:
    """Host time less device time: straight lines between `values_ns` at the times `knots_ns`."""

    knots_ns: Floats
    values_ns: Floats
    error_ns: float  # how far it may be wrong

    def at(self, times_ns: Floats) -> Floats:
        values: Floats = np.interp(times_ns, self.knots_ns, self.values_ns)
        return values


@dataclass
class Brackets:
    """The offset is at least `low` at the time `low_at`, and at most `high` at `high_at`."""

    low_at: Floats
    low: Floats
    high_at: Floats
    high: Floats

    def __add__(self, other: "Brackets") -> "Brackets":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Brackets(*(np.concatenate(pair) for pair in pairs))

    def take(self, rows: NDArray[Any] | slice) -> "Brackets":
        return Brackets(self.low_at[rows], self.low[rows], self.high_at[rows], self.high[rows])

    def middle(self, drift: float) -> tuple[float, float]:
        """The range of offsets at time 0 that misses the brackets by least, in sum.

        That is the median of all their ends, so a few wild ones do not move it. Where the
        brackets agree, it is their intersection.
        """
        ends = np.concatenate([self.low - drift * self.low_at, self.high - drift * self.high_at])
        half = len(self.low)
        ends.partition([half - 1, half])
        return float(ends[half - 1]), float(ends[half])

    def misses(self, at_low: Floats, at_high: Floats) -> Floats:
        """How far outside each bracket an offset is, given its values at the bracket's times."""
        missed: Floats = np.maximum(self.low - at_low, 0) + np.maximum(at_high - self.high, 0)
        return missed

    def misses_line(self, drift: float) -> Floats:
        """The same for the best line with this drift."""
        offset = sum(self.middle(drift)) / 2
        return self.misses(offset + drift * self.low_at, offset + drift * self.high_at)


def fit_offset(brackets: Brackets, same_clock: int) -> Offset:
    """`same_clock` is the offset if the device reads the host's clock. It is taken if it fits."""
    # A command that outlasts its own bracket says nothing about the offset.
    width = (brackets.high_at - brackets.low_at) * LARGEST_DRIFT + TOLERANCE_NS
    possible = brackets.low <= brackets.high + width
    brackets = brackets.take(possible) if possible.any() else brackets
    if brackets.low.max() <= same_clock <= brackets.high.min():
        low, high = brackets.middle(0)
        return Offset(np.zeros(1), np.array([float(same_clock)]), high - low)
    return _fit_pieces(brackets, _MOST_SPLITS)


def _fit_pieces(brackets: Brackets, splits: int) -> Offset:
    """A constant if that will do, else a line, else the same for each half."""
    first, last = float(brackets.low_at.min()), float(brackets.high_at.max())
    drift = _find_drift(brackets) if brackets.misses_line(0).max() > _NOISE_NS else 0.0
    missed = brackets.misses_line(drift)
    fits_badly = (missed > _NOISE_NS).mean() > _MISSED_SHARE
    if fits_badly and splits and last - first > 2 * _SHORTEST_PIECE_NS:
        middle = (first + last) / 2
        early = brackets.low_at < middle
        if min(early.sum(), (~early).sum()) >= _FEWEST_IN_PIECE:
            before, after = (_fit_pieces(brackets.take(h), splits - 1) for h in (early, ~early))
            return _spliced(before, after, middle)
    plausible = missed <= TOLERANCE_NS
    if plausible.any() and not plausible.all():
        return _fit_pieces(brackets.take(plausible), 0)

    knots = np.array([first, last])
    low, high = brackets.middle(drift)
    values = (low + high) / 2 + drift * knots
    error = (high - low) / 2 + min(float(missed.max()), TOLERANCE_NS)
    for other in _extreme_drifts(brackets, drift):
        for offset in brackets.middle(other):
            error = max(error, float(np.abs(offset + other * knots - values).max()))
    return Offset(knots, values, error)


def _spliced(before: Offset, after: Offset, at_ns: float) -> Offset:
    knots = np.minimum(before.knots_ns, at_ns)
    return Offset(
        np.concatenate([knots, after.knots_ns]),
        np.concatenate([before.at(knots), after.values_ns]),
        max(before.error_ns, after.error_ns),
    )


def _extreme_drifts(brackets: Brackets, drift: float) -> list[float]:
    """The least and the greatest drift that fit the brackets as well as `drift` does, and that a
    crystal oscillator could have.

    Calls early in a long run say little about its end, and the stated error must allow for that.
    """

    def conflict(rate: float) -> float:
        low = (brackets.low - rate * brackets.low_at).max()
        return float(low - (brackets.high - rate * brackets.high_at).min())

    allowed, extremes = max(conflict(drift), 0), []
    for step in (-_CRYSTAL_DRIFT, _CRYSTAL_DRIFT):
        fits, too_far = drift, drift + step
        for _ in range(16):
            half = (fits + too_far) / 2
            fits, too_far = (half, too_far) if conflict(half) <= allowed else (fits, half)
        extremes.append(too_far)
    return extremes


def _find_drift(brackets: Brackets) -> float:
    """By ternary search: the summed miss is convex in the drift."""
    some = brackets.take(slice(None, None, len(brackets.low) // _MOST_BRACKETS + 1))
    sane = some.misses_line(0) < _WILD_NS
    some = some.take(sane) if sane.any() else some

    def cost(drift: float) -> float:
        return float(some.misses_line(drift).sum()) + abs(drift) * _DRIFT_COST_NS

    low, high = -LARGEST_DRIFT, LARGEST_DRIFT
    for _ in range(40):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        low, high = (low, right) if cost(left) < cost(right) else (left, high)
    return (low + high) / 2
