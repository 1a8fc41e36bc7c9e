"""Look-ups in time, for many questions at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE


class IntervalSet:
    """The union of some intervals."""

    def __init__(self, start_ns: Ints, end_ns: Ints) -> None:
        lasting = end_ns > start_ns
        starts, ends = np.sort(start_ns[lasting]), np.sort(end_ns[lasting])
        opens = np.ones(len(starts), np.bool_)
        opens[1:] = starts[1:] > ends[:-1]
        self.start_ns, self.end_ns = starts[opens], ends[np.roll(opens, -1)]
        self._before = np.append(0, np.cumsum(self.end_ns - self.start_ns))
        self.total_ns = int(self._before[-1])

    def until(self, time_ns: Ints) -> Ints:
        """How much of it lies before each time."""
        if not self.total_ns:
            return np.zeros(len(time_ns), np.int64)
        begun = self.start_ns.searchsorted(time_ns, "right")
        unfinished = np.where(begun > 0, np.maximum(self.end_ns[begun - 1] - time_ns, 0), 0)
        covered: Ints = self._before[begun] - unfinished
        return covered

    def within(self, from_ns: Ints, to_ns: Ints) -> Ints:
        return (self.until(to_ns) - self.until(from_ns)).clip(min=0)

    def without(self, other: "IntervalSet") -> "IntervalSet":
        cuts = np.sort(np.concatenate([self.start_ns, self.end_ns, other.start_ns, other.end_ns]))
        from_ns, to_ns = cuts[:-1], cuts[1:]
        kept = self.within(from_ns, to_ns) > other.within(from_ns, to_ns)
        return IntervalSet(from_ns[kept], to_ns[kept])


class Moments:
    """Things that each happened at one time, in one group: a queue, a thread or a device."""

    def __init__(self, ids: Ints, group: NDArray[Any], time_ns: Ints) -> None:
        by_time = np.argsort(time_ns, kind="stable")
        self._times = time_ns[by_time]
        self._stride = len(ids) + 1
        self._keys = np.sort(group[by_time].astype(np.int64) * self._stride + np.arange(len(ids)))
        self._ids = ids[by_time][self._keys % self._stride]

    def first_from(self, group: NDArray[Any], time_ns: Ints) -> Ints:
        """The first of each group at or after each time, or NONE."""
        return self._find(group, self._times.searchsorted(time_ns), 0)

    def last_until(self, group: NDArray[Any], time_ns: Ints) -> Ints:
        """The last of each group at or before each time, or NONE."""
        return self._find(group, self._times.searchsorted(time_ns, "right"), -1)

    def _find(self, group: NDArray[Any], rank: Ints, step: int) -> Ints:
        row = self._keys.searchsorted(group.astype(np.int64) * self._stride + rank) + step
        row[row == len(self._keys)] = NONE
        row[follow(row, self._keys) // self._stride != group] = NONE
        return follow(row, self._ids)
