"""What is kept of a dispatch that ran `by-group`: it follows the buffers, and not the work.

Work-groups ran one after another, each in lockstep. So a step is still one number: the steps of the
earlier work-groups, plus the step in this one. The simulator makes any work-group's full tables
again from the inputs and its patches.
"""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.chunks import PackedBytes
from lanescope.trace.table import NONE, Column, Table, search

MAX_PATCHES = 1 << 21


class Counters(Table):
    """A row for each row of `Dispatch.code`."""

    runs = Column(np.int64)  # times that a work-group ran it
    issued = Column(np.int64)  # times that a subgroup did
    lanes = Column(np.int64)  # times that a lane did
    idle = Column(np.int64)  # times that a work-item was masked off while its subgroup did
    first_step = Column(np.int64)  # 0 if it never ran


class Groups(Table):
    """The work-groups that started, by rising number. If the run stopped, it was in the last."""

    group = Column(np.uint32)
    steps = Column(np.int64)
    issued = Column(np.int64)  # these two as in `Counters`
    lanes = Column(np.int64)
    accesses = Column(np.int64)  # its rows of `Accesses`
    diverged = Column(np.uint32)  # its subgroups that ever ran with a work-item masked off
    has_fault = Column(np.bool_)
    has_race = Column(np.bool_)  # one of its accesses is counted by a witness that `may_race`


class Sites(Table):
    """One kind of access by one instruction to one allocation, ordered by those three columns.

    A request is one subgroup's part in one access. `devices.traffic` defines what it costs.
    """

    code = Column(np.int32)
    allocation = Column(np.int16)
    kind = Column(np.uint8)  # an `AccessKind`
    requests = Column(np.int64)
    accesses = Column(np.int64)
    size_bytes = Column(np.int64)  # of all its accesses
    sectors = Column(np.int64)  # these three are 0 for local memory
    fewest_sectors = Column(np.int64)
    scattered_sectors = Column(np.int64)
    conflicts = Column(np.int64)  # among the banks of local memory; 0 for an async copy
    first_step = Column(np.int64)
    wasteful_step = Column(np.int64)  # the first with scattered sectors or conflicts; 0 if none
    unread_bytes = Column(np.int64)
    """For `WRITE`: stored, and then overwritten by the same work-group with no read between, or
    never read before its local memory died."""
    unread_group = Column(np.int64, NONE)  # the first with any


class Relation(IntEnum):
    """What lies between two work-items' accesses to one byte."""

    NOTHING = 0  # they are of one work-group, and no barrier, or wait for a copy, orders them
    GROUPS = 1  # they are of different work-groups
    BARRIER = 2  # a barrier orders them. This is noted for global memory only.


class Witnesses(Table):
    """Where two work-items used one byte, with a write among them, and not both with atomics.

    An engine only screens: it ignores locks, and compares an access with just one earlier access
    of each kind. It may name too much, but wherever there is such a pair it must name one, for
    that byte and `Relation`; only `BARRIER` may be left out of a byte that has `NOTHING`. The
    rules then judge the work-groups that are named, from their detail. A row stands for all the
    accesses that agree in its first four columns, and describes the first of them. Rows are ordered
    by those columns.
    """

    site = Column(np.int32)  # a row of `Sites`: the later access
    other_site = Column(np.int32)
    relation = Column(np.uint8)
    same_value = Column(np.bool_)  # both are `WRITE`, and the later left the byte as it was
    count = Column(np.int64)  # accesses
    step = Column(np.int64)
    other_group = Column(np.uint32)
    offset_bytes = Column(np.uint32)

    @property
    def may_race(self) -> Bools:
        found: Bools = (self.relation != Relation.BARRIER) & ~self.same_value
        return found


class Writers(Table):
    """Who last wrote global memory, in ranges of bytes: by allocation, then by offset."""

    allocation = Column(np.int16)
    offset_bytes = Column(np.uint32)
    size_bytes = Column(np.uint32)
    group = Column(np.uint32)
    site = Column(np.int32)  # a row of `Sites`: the first byte's, and the rest stored alike
    several = Column(np.bool_)  # an earlier work-group wrote there too

    @classmethod
    def from_cells(
        cls,
        allocation: int,
        cell_bytes: int,
        group: NDArray[np.uint32],
        site: NDArray[np.int32],
        several: Bools,
    ) -> "Writers":
        """From a value for each cell of an allocation. `site` is NONE where nobody wrote."""
        edges = np.append(np.flatnonzero(changes(group, site, several)), len(site))
        written = site[edges[:-1]] != NONE
        starts = edges[:-1][written]
        return cls(
            allocation=np.full(len(starts), allocation),
            offset_bytes=starts * cell_bytes,
            size_bytes=np.diff(edges)[written] * cell_bytes,
            group=group[starts],
            site=site[starts],
            several=several[starts],
        )

    def joined(self, keys: NDArray[np.uint32] | None = None) -> "Writers":
        """With neighbours of one work-group as one range, if they have the same key."""
        if not len(self):
            return self
        starts, ends = self.offset_bytes, self.offset_bytes + self.size_bytes
        is_first = changes(self.allocation, self.group, self.several)
        is_first[1:] |= starts[1:] != ends[:-1]
        first = np.flatnonzero(is_first if keys is None else is_first | changes(keys))
        return self.take(first).replace(size_bytes=ends[np.roll(first, -1) - 1] - starts[first])

    def of(self, allocation: int, start: int = 0, end: int = 1 << 32) -> "Writers":
        """The ranges that hold any of some bytes."""
        column = self.allocation
        own = self.take(slice(search(column, allocation), search(column, allocation, after=True)))
        first = search(own.offset_bytes, start, after=True) - 1
        if first < 0 or int(own.offset_bytes[first]) + int(own.size_bytes[first]) <= start:
            first += 1
        return own.take(slice(first, search(own.offset_bytes, end)))

    def spread(self, values: NDArray[np.int32], size_bytes: int) -> NDArray[np.int32]:
        """From a value for each range of one allocation to one for each byte; NONE if unwritten."""
        filled = np.full(2 * len(self) + 1, NONE, np.int32)
        filled[1::2] = values
        return filled.repeat(self._lengths(size_bytes))

    def covered(self, size_bytes: int) -> Bools:
        """Which bytes of one allocation are in its ranges."""
        found: Bools = (np.arange(2 * len(self) + 1) % 2 == 1).repeat(self._lengths(size_bytes))
        return found

    def _lengths(self, size_bytes: int) -> Ints:
        """Of the gaps and the ranges in turn."""
        starts = self.offset_bytes.astype(np.int64)
        edges = np.stack([starts, starts + self.size_bytes], 1)
        return np.diff(edges.reshape(-1), prepend=0, append=size_bytes)


class Patches(Table):
    """Bytes that a work-group read, atomically too, as an earlier one had left them. By group."""

    group = Column(np.uint32)
    allocation = Column(np.int16)
    offset_bytes = Column(np.uint32)
    size_bytes = Column(np.uint8)  # 1, 2, 4 or 8
    value = Column(np.uint64)
    writer = Column(np.uint32)  # the work-group that had last written them


@dataclass(eq=False)
class Summary:
    counters: Counters
    groups: Groups
    sites: Sites = field(default_factory=Sites)
    witnesses: Witnesses = field(default_factory=Witnesses)
    writers: Writers = field(default_factory=Writers)
    patches: Patches = field(default_factory=Patches)
    unpatched_from: int = NONE
    """The work-group whose patches would have passed `MAX_PATCHES`. It and those after it have
    none, and can be run again only after all the earlier ones."""
    read: dict[int, NDArray[np.uint8]] = field(default_factory=dict)
    """By allocation of global or constant memory: which bytes were read before the dispatch had
    written them, eight to a byte, lowest bit first. One with no such byte is left out."""
    final: dict[int, PackedBytes] = field(default_factory=dict)
    """By allocation of global memory that was written: its contents at the end. They may be
    packed: index them, or use `np.asarray`."""
    global_barriers: list[int] = field(default_factory=list)
    """The rows of code that ran, and are barriers that fence global memory."""
    unscreened_groups: int = 0
    """How many work-groups were too long for the engine to find every witness, and every unread
    byte, within them."""

    @cached_property
    def steps_before(self) -> Ints:
        """For each row of `groups`. There is one more at the end: the count of all the steps."""
        return np.append(0, np.cumsum(self.groups.steps))

    def row_of(self, group: int) -> int:
        """Of `groups`; NONE for a work-group that did not run."""
        row = search(self.groups.group, group)
        return row if row < len(self.groups) and self.groups.group[row] == group else NONE

    def group_at(self, step: int) -> int:
        """The work-group that ran a step. Step 0 belongs to the first."""
        row = min(search(self.steps_before, step), len(self.groups)) - 1
        return int(self.groups.group[max(row, 0)])

    def steps_of(self, group: int) -> range:
        """Empty for a work-group that did not run."""
        if (row := self.row_of(group)) == NONE:
            return range(0)
        return range(int(self.steps_before[row]) + 1, int(self.steps_before[row + 1]) + 1)

    def bytes_read(self, allocation: int, size_bytes: int) -> Bools:
        """`read`, with a boolean for each byte."""
        if allocation not in self.read:
            return np.zeros(size_bytes, np.bool_)
        bits = np.unpackbits(self.read[allocation], count=size_bytes, bitorder="little")
        return bits.view(np.bool_)
