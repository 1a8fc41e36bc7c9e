"""Keeps what cannot be recomputed, as cheaply as it can, and makes the tables at the end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.column_log import ColumnLog
from lanescope.sim.interpreter.program import Segment
from lanescope.sim.interpreter.residents import LaneSet, Now
from lanescope.trace.lanes import (
    Accesses,
    AccessKind,
    Barriers,
    Batches,
    Dispatch,
    LaneSets,
    Masks,
    Runs,
)
from lanescope.trace.table import NONE, Table

_KEY_BITS = 24
KEYS = 1 << _KEY_BITS


def record_bytes(dispatch: Dispatch, *, inputs: bool = True) -> int:
    """How much of a run's size budget a finished dispatch has used."""
    tables = [part for part in vars(dispatch).values() if isinstance(part, Table)]
    arrays = [column for table in tables for column in table.given.values()]
    if inputs:
        arrays += [each.initial for each in dispatch.allocations if each.initial is not None]
    values = 0 if dispatch.summary else dispatch.values.nbytes
    return values + sum(each.nbytes for each in arrays)


class StepLog:
    """Which segments ran, and for which lanes."""

    def __init__(self) -> None:
        self._segments = ColumnLog(np.int32)
        self.note = self._segments.pending.append
        """Takes the index of a segment that is about to run."""
        self._changes = ColumnLog(np.int64)  # pairs: how many runs came before, and the new set
        self._counts = ColumnLog(np.int32)
        self._subgroups = ColumnLog(np.uint32)
        self._masks = ColumnLog(np.uint64)
        self._forgotten = 0  # lane sets

    def clear(self) -> None:
        """Call `use` before the next segment runs."""
        self._forgotten += len(self._counts)
        for log in (self._segments, self._changes, self._counts, self._subgroups, self._masks):
            log.clear()

    def flush(self) -> int:
        """Gives the bytes that its tables will take."""
        for log in (self._segments, self._changes, self._counts):
            log.flush()
        return len(self._segments) * Runs.row_bytes() + len(self._masks) * Masks.row_bytes()

    def use(self, lanes: LaneSet) -> None:
        """The segments that follow are run by these lanes."""
        if lanes.row < self._forgotten:
            (resident, masks), width = lanes.masks, lanes.residents.geometry.width
            lanes.row = self._forgotten + len(self._counts)
            self._counts.pending.append(len(masks))
            self._subgroups.extend(lanes.residents.lane_at[::width][resident] // width)
            self._masks.extend(masks)
        self._changes.pending += (len(self._segments), lanes.row - self._forgotten)

    def tables(self) -> tuple[LaneSets, Masks]:
        counts = self._counts.column()
        sets = LaneSets(first=_starts(counts), count=counts)
        return sets, Masks(subgroup=self._subgroups.column(), mask=self._masks.column())

    def runs(self, segments: Sequence[Segment], before: int, last_step: int) -> Runs:
        """Without their ticks. The last is cut short if the run stopped within it."""
        ran = self._segments.column()
        length = np.array([segment.length for segment in segments], np.int32)[ran]
        steps_before = np.cumsum(length, dtype=np.int64)
        steps_before += before - length.astype(np.int64)
        if len(ran):
            length[-1] = last_step - steps_before[-1]
        starts, rows = self._changes.column().reshape(-1, 2).T
        return Runs(
            steps_before=steps_before,
            code=np.array([segment.code for segment in segments], np.int32)[ran],
            length=length,
            lane_set=np.repeat(rows.astype(np.int32), np.diff(starts, append=len(ran))),
        )

    def for_each_run(self, by_segment: Sequence[int]) -> NDArray[np.int64]:
        """From a figure for each segment, that of each run."""
        found: NDArray[np.int64] = np.array(by_segment, np.int64)[self._segments.column()]
        return found


class AccessLog:
    """Accesses to all but private memory.

    A lone lane makes a batch for each access, so a batch is logged as one integer: its step above
    `_KEY_BITS`, and below them a key that stands for its code, allocation, kind and size.

    A lone lane's accesses skip `add`, and go to the list `lone` as three items each: that integer,
    `lane << 32 | offset`, and the value.
    """

    def __init__(self, now: Now) -> None:
        self._now = now
        self._keys: dict[tuple[int, int, int, int], int] = {}
        self._batches = ColumnLog(np.int64)
        self._wide = ColumnLog(np.int64)  # pairs: a batch with several accesses, and how many
        self._lanes = ColumnLog(np.uint32)
        self._offsets = ColumnLog(np.uint32)
        self._values = ColumnLog(np.uint8)
        self.lone: list[Any] = []

    def clear(self) -> None:
        for log in (self._batches, self._wide, self._lanes, self._offsets, self._values):
            log.clear()

    def flush(self) -> int:
        """Gives the bytes that its tables will take."""
        self._flush_lone()
        self._batches.flush()
        self._wide.flush()
        batches = len(self._batches) * Batches.row_bytes()
        return batches + len(self._lanes) * Accesses.row_bytes() + len(self._values)

    def add(
        self,
        code: int,
        allocation: int,
        kind: AccessKind,
        lanes: NDArray[np.uint32],
        offsets: NDArray[np.intp],
        *values: NDArray[Any],
    ) -> None:
        """`values` are those read or written, and then any that an atomic update returned."""
        self._flush_lone()
        self._wide.pending += (len(self._batches), len(lanes))
        tag = self.tag(code, allocation, kind, values[0].itemsize)
        self._batches.pending.append(self._now.base * KEYS + tag)
        self._lanes.extend(lanes)
        self._offsets.extend(offsets)
        for each in values:
            self._values.extend(np.ascontiguousarray(each).view(np.uint8))

    def tag(self, code: int, allocation: int, kind: AccessKind, size: int) -> int:
        """What to add to `Now.base * KEYS` for a batch's integer."""
        key = self._keys.setdefault((code, allocation, int(kind), size), len(self._keys))
        return code * KEYS + key

    def _flush_lone(self) -> None:
        if lone := self.lone:
            self._batches.pending += lone[::3]
            packed = np.fromiter(lone[1::3], np.uint64, len(lone) // 3)
            self._lanes.extend(packed >> np.uint64(32))
            self._offsets.extend(packed)
            self._values.extend(np.frombuffer(b"".join(lone[2::3]), np.uint8))
            lone.clear()

    def tables(self) -> tuple[Batches, Accesses, NDArray[np.uint8]]:
        self.flush()
        logged = self._batches.column()
        key = logged & (KEYS - 1)
        code, allocation, kind, size = np.array([*self._keys], np.int32).reshape(-1, 4).T
        count = np.ones(len(logged), np.int32)
        wide, counts = self._wide.column().reshape(-1, 2).T
        count[wide] = counts
        stored = (size.astype(np.int64) * np.where(kind == AccessKind.ATOMIC_UPDATE, 2, 1))[key]
        stored *= count
        batches = Batches(
            step=logged >> _KEY_BITS,
            code=code[key],
            allocation=allocation.astype(np.int16)[key],
            kind=kind.astype(np.uint8)[key],
            size_bytes=size[key],
            first=_starts(count),
            count=count,
            first_value=_starts(stored),
        )
        accesses = Accesses(lane=self._lanes.column(), offset=self._offsets.column())
        return batches, accesses, self._values.column()


def _starts(lengths: NDArray[Any]) -> NDArray[np.int64]:
    starts = np.zeros(len(lengths), np.int64)
    np.cumsum(lengths[:-1], out=starts[1:])
    return starts


class BarrierLog:
    """Which work-groups or subgroups were released from barriers, and when."""

    def __init__(self) -> None:
        self._releases = ColumnLog(np.int64)  # step, code, fence, memory scope and how many rows
        self._groups = ColumnLog(np.uint32)
        self._subgroups = ColumnLog(np.int64)

    def clear(self) -> None:
        for log in (self._releases, self._groups, self._subgroups):
            log.clear()

    def flush(self) -> int:
        """Gives the bytes that its table will take."""
        self._releases.flush()
        return len(self._groups) * Barriers.row_bytes()

    def add(
        self,
        step: int,
        code: int,
        ordering: tuple[int, int],
        groups: NDArray[Any],
        subgroups: NDArray[Any] | None = None,
    ) -> None:
        """`ordering` is the fence and its memory scope."""
        self._releases.pending += (step, code, *ordering, len(groups))
        self._groups.extend(groups)
        self._subgroups.extend(np.full(len(groups), NONE) if subgroups is None else subgroups)

    def table(self) -> Barriers:
        releases = self._releases.column().reshape(-1, 5)
        step, code, fence, scope = (np.repeat(part, releases[:, 4]) for part in releases.T[:4])
        return Barriers(
            step=step,
            code=code,
            fence=fence,
            memory_scope=scope,
            group=self._groups.column(),
            subgroup=self._subgroups.column(),
        )
