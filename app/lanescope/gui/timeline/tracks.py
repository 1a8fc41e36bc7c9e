"""What the timeline draws, and what lies under each pixel. No Qt.

Every query is a few binary searches for each pixel, however many intervals are in sight.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.gui.timeline.stacking import Times, group_order, stack
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search, spans

Ids = NDArray[np.integer]
_BLOCK = 64


class Holds(Enum):
    CALLS = auto()
    COMMANDS = auto()
    WAITING = auto()  # commands, from when they were queued until they started
    MODELLED = auto()  # commands, where a fix would put them


class Sample(NamedTuple):
    """A row, pixel by pixel."""

    shown: NDArray[np.int64]  # the index of an interval; NONE where there is none
    covered: NDArray[np.float64]  # the share of the pixel that intervals cover


@dataclass(eq=False)
class Row:
    """Intervals that do not overlap, so that both their starts and their ends rise."""

    ids: Ids
    start: Times
    end: Times

    def between(self, from_ns: int, to_ns: int) -> range:
        return range(search(self.end, from_ns, after=True), search(self.start, to_ns))

    def sample(self, edges: Times) -> Sample:
        """Of the first and last intervals in a pixel, it shows the one that covers more of it."""
        ended = self.end.searchsorted(edges, "right")
        begun = ended + ((ended < len(self.ids)) & (self.start.take(ended, mode="clip") < edges))
        first, last = ended[:-1], begun[1:] - 1
        present = first <= last
        first = np.minimum(first, len(self.ids) - 1)
        left, right = edges[:-1], edges[1:]
        in_first = np.minimum(self.end[first], right) - np.maximum(self.start[first], left)
        in_last = np.minimum(self.end[last], right) - np.maximum(self.start[last], left)
        index = np.where(in_last > in_first, last, first)
        unfinished = np.where(begun > ended, self.end[begun - 1] - edges, 0)
        covered = np.diff(self._busy_before[begun] - unfinished) / np.maximum(np.diff(edges), 1)
        return Sample(np.where(present, index, NONE), covered)

    def nearest(self, time_ns: int, within_ns: int) -> int:
        """The index of the interval at a time, or else the closest within reach, or NONE."""
        after = search(self.end, time_ns, after=True)
        gaps = {
            index: max(int(self.start[index]) - time_ns, time_ns + 1 - int(self.end[index]), 0)
            for index in (after, after - 1)
            if 0 <= index < len(self.ids)
        }
        best = min(gaps, key=gaps.__getitem__, default=NONE)
        return best if best != NONE and gaps[best] <= within_ns else NONE

    @cached_property
    def _busy_before(self) -> Times:
        busy = np.zeros(len(self.ids) + 1, np.int64)
        np.cumsum(self.end - self.start, out=busy[1:])
        return busy


class Level:
    """How many intervals hold each moment."""

    def __init__(self, start: Times, end: Times) -> None:
        # They are nearly in order, which the stable sort turns to account.
        self.start, self.end = np.sort(start, kind="stable"), np.sort(end, kind="stable")
        after_start = np.arange(1, len(start) + 1) - self.end.searchsorted(self.start, "right")
        self._peaks = [after_start.astype(np.int32)]  # then those of ever larger blocks
        while len(self._peaks[-1]) > _BLOCK:
            finer = self._peaks[-1]
            self._peaks.append(np.maximum.reduceat(finer, np.arange(0, len(finer), _BLOCK)))
        self.peak = int(self._peaks[-1].max(initial=0))

    def at(self, time_ns: int) -> int:
        return search(self.start, time_ns, after=True) - search(self.end, time_ns, after=True)

    def sample(self, edges: Times) -> NDArray[np.int64]:
        """The highest level in each pixel. Among thousands, a peak may show in the pixel before."""
        begun = self.start.searchsorted(edges)
        level = begun[:-1] - self.end.searchsorted(edges[:-1], "right")
        counts = np.diff(begun)
        for depth, peaks in enumerate(self._peaks):
            block = _BLOCK**depth
            least, most = (4 * block if depth else 1), 4 * block * _BLOCK
            pixels = np.flatnonzero((counts >= least) & (counts < most))
            if len(pixels):
                first, last = begun[pixels] // block, (begun[pixels + 1] - 1) // block
                sizes = last - first + 1
                picked, offsets = peaks[spans(first, sizes)], np.cumsum(sizes) - sizes
                level[pixels] = np.maximum(level[pixels], np.maximum.reduceat(picked, offsets))
        return level


@dataclass(eq=False)
class Track:
    """A titled set of rows, or with none, a strip that shows `level`."""

    title: str
    note: str = ""
    holds: Holds = Holds.COMMANDS
    rows: list[Row] = field(default_factory=list)
    level: Level | None = None  # for a strip, or for a track too deep to draw while folded
    folded: bool = False


@dataclass(eq=False)
class Group:
    """The host's tracks or one device's, under a header."""

    key: str
    title: str
    note: str
    tracks: list[Track]
    folded: bool | None = None  # None if it cannot be


@dataclass(eq=False)
class Chart:
    trace: Trace
    groups: list[Group]
    extent: tuple[int, int]  # of all that has stamps that can be trusted
    first_zoom: tuple[int, int]
    activity: Level  # of the devices, for the minimap
    has_doubtful: bool  # some command is drawn hatched


def stacked_rows(ids: Ids, start: Times, end: Times) -> list[Row]:
    """`start` is sorted, and each end is later than its start."""
    return split_rows(ids, start, end, stack(start, end))


def split_rows(ids: Ids, start: Times, end: Times, rows: Ids) -> list[Row]:
    if not rows.any():
        return [Row(ids, start, end)] if len(ids) else []
    return [Row(ids[part], start[part], end[part]) for _, part in partition(rows)]


def partition(keys: Ids) -> list[tuple[int, NDArray[np.int64]]]:
    """Each key, rising, with the places that hold it."""
    if not len(keys):
        return []
    order = group_order(keys)
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [(int(keys[part[0]]), part) for part in parts]
