"""The work-groups that are on the device now, and sets of their lanes.

The device has a fixed number of slots for work-groups. A *physical lane* is a lane of a slot,
`slot * lanes_per_group + n`, and indexes registers and private memory.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.operations.operation import Value
from lanescope.trace.geometry import Geometry
from lanescope.trace.table import NONE

Indexes = NDArray[np.intp]

_MAX_ANCESTORS = 8  # each keeps its parent's arrays alive, and a loop splits without end


class LaneSet:
    """Some resident lanes, by rising lane number. A value has one element for each.

    An async copy makes a set in which a lane comes once for each element that it moves. Such a set
    is for memory accesses only: `picker` and `masks` take every lane to come once.
    """

    def __init__(self, residents: "Residents", physical: Indexes, parent: "LaneSet | None" = None):
        self.residents = residents
        self.physical = physical
        self.count = len(physical)
        self.lone = self.count == 1
        self.parent = parent if parent and parent.depth < _MAX_ANCESTORS else None
        self.depth: int = self.parent.depth + 1 if self.parent else 0
        self.row = NONE  # of the record's `LaneSets`, once it has run

    @cached_property
    def picker(self) -> int | slice | Indexes:
        """The cheapest index that picks these lanes. For a lone lane it gives scalars."""
        first, last = int(self.physical[0]), int(self.physical[-1])
        if self.lone:
            return first
        if last - first + 1 == self.count and self.residents.in_order:
            return slice(first, last + 1)
        return self.physical

    @cached_property
    def numbers(self) -> NDArray[np.uint32]:
        """Their lane numbers in the dispatch."""
        return self.residents.lane_at.take(self.physical)

    @cached_property
    def slots(self) -> Indexes:
        return self.physical // self.residents.geometry.lanes_per_group

    @cached_property
    def masks(self) -> tuple[Indexes, NDArray[Any]]:
        """The subgroups, as `physical // width`, that have any of these lanes, and their masks."""
        residents = self.residents
        width = residents.geometry.width
        if width in (8, 16, 32, 64) and residents.in_order and self.count * 64 > residents.size:
            active = np.zeros(residents.size, np.bool_)
            active[self.picker] = True
            masks = np.packbits(active, bitorder="little").view(f"<u{width // 8}")
            (subgroups,) = (masks != 0).nonzero()
            return subgroups, masks[subgroups]
        subgroups = self.physical // width
        bits = np.uint64(1) << (self.physical - subgroups * width).view(np.uint64)
        (starts,) = run_starts(subgroups).nonzero()
        return subgroups[starts], np.bitwise_or.reduceat(bits, starts)

    def pick(self, by_physical: NDArray[Any]) -> Value:
        """A copy of these lanes' elements."""
        picker = self.picker
        if isinstance(picker, np.ndarray):
            return by_physical.take(picker)
        return by_physical[picker] if self.lone else by_physical[picker].copy()

    def array(self, value: Value) -> NDArray[Any]:
        """A value with one element for each lane, even if they all agree."""
        return value if isinstance(value, np.ndarray) else np.full(self.count, value)

    def value(self, array: NDArray[Any]) -> Value:
        """The reverse of `array`, where that is sure to be possible."""
        return array[0] if self.lone else array

    def where(self, chosen: NDArray[np.bool_]) -> "LaneSet | None":
        (rows,) = chosen.nonzero()
        return self.part(rows) if len(rows) else None

    def part(self, rows: Indexes) -> "LaneSet":
        if len(rows) == self.count:
            return self
        return LaneSet(self.residents, self.physical.take(rows), self)


class Residents:
    """Arrays that end in `_in` are by slot; the others are by physical lane."""

    def __init__(self, geometry: Geometry, slots: int, lanes_off: Sequence[int]) -> None:
        self.geometry = geometry
        self.size = slots * geometry.lanes_per_group
        self.group_in = np.full(slots, NONE, np.int64)
        self.started_in = np.zeros(slots, np.int64)  # how many lanes each work-group began with
        self.running_in = np.zeros(slots, np.int64)
        self.running = 0  # lanes that have not finished, waiting ones too
        self.admissions = 0  # a lane set is good only until its slots get other work-groups
        self.in_order = True  # whether lane numbers rise with physical lanes
        self.lane_at = np.zeros(self.size, np.uint32)
        self.present = np.zeros(self.size, np.bool_)  # neither unused nor switched off
        self.unfinished = np.zeros(self.size, np.bool_)
        self._lanes_off = np.array(lanes_off, np.int64)

    def admit(self, slots: Indexes, groups: NDArray[np.int64]) -> LaneSet | None:
        """Puts work-groups into free slots, and gives their lanes."""
        width = self.geometry.lanes_per_group
        within = np.arange(width, dtype=np.uint32)
        numbers = (groups * width).astype(np.uint32)[:, None] + within
        present = within < self.geometry.items_in_group(groups).astype(np.uint32)[:, None]
        if len(self._lanes_off):
            present &= ~np.isin(numbers, self._lanes_off)
        self.lane_at.reshape(-1, width)[slots] = numbers
        self.present.reshape(-1, width)[slots] = present
        self.unfinished.reshape(-1, width)[slots] = present
        self.group_in[slots] = groups
        self.admissions += 1
        self.started_in[slots] = self.running_in[slots] = np.count_nonzero(present, axis=1)
        self.running = int(self.running_in.sum())
        self.in_order = bool((np.diff(self.group_in[self.group_in != NONE]) > 0).all())
        physical = ((slots * width)[:, None] + np.arange(width)).reshape(-1)
        if not present.all():
            physical = physical[present.reshape(-1)]
        return LaneSet(self, physical) if len(physical) else None

    def finish(self, lanes: LaneSet) -> None:
        if lanes.count == self.running:
            self.running_in[:] = 0
        else:
            self.running_in -= self.count_by_slot(lanes)
        self.running -= lanes.count
        self.unfinished[lanes.picker] = False

    def count_by_slot(self, lanes: LaneSet) -> NDArray[np.intp]:
        return np.bincount(lanes.slots, minlength=len(self.group_in))

    def lane_set(self, physical: Indexes) -> LaneSet:
        """From rising physical lanes."""
        if not self.in_order:
            physical = physical[np.argsort(self.lane_at[physical], kind="stable")]
        return LaneSet(self, physical)

    def merge(self, parts: Sequence[LaneSet]) -> LaneSet:
        """Joins sets that share no lane. Those that were split from one set give that again."""
        if len(parts) == 1:
            return parts[0]
        count = sum(part.count for part in parts)
        whole: LaneSet | None = parts[0]
        while whole and whole.count < count:
            whole = whole.parent
        if whole and whole.count == count and all(_descends(part, whole) for part in parts):
            return whole
        return self.lane_set(np.sort(np.concatenate([p.physical for p in parts]), kind="stable"))


def run_starts(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which elements differ from the one before."""
    starts = np.empty(len(values), np.bool_)
    starts[0] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _descends(lanes: LaneSet | None, ancestor: LaneSet) -> bool:
    while lanes and lanes is not ancestor:
        lanes = lanes.parent
    return lanes is ancestor


class Now:
    """Which lanes are running, and when: row `n` of the code is running as step `base + n`."""

    __slots__ = ("base", "lanes")

    def __init__(self, residents: Residents) -> None:
        self.lanes = LaneSet(residents, np.empty(0, np.intp))
        self.base = 0
