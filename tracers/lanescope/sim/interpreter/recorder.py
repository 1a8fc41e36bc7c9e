"""Keeps what cannot be recomputed, as cheaply as it can, and makes the tables at the end."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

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


def record_bytes(dispatch: Dispatch, *, inputs: bool = True) -> int:
    """How much of a run's size budget a finished dispatch has used."""
    parts: list[Any] = [part for part in vars(dispatch).values() if isinstance(part, Table)]
    if inputs:
        parts += [each.initial for each in dispatch.allocations if each.initial is not None]
    values = 0 if dispatch.summary else dispatch.values.nbytes
    return values + sum(each.nbytes for each in parts)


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


class Batch(NamedTuple):
    allocation: int
    kind: AccessKind
    size_bytes: int
    lanes: NDArray[np.uint32]  # dispatch-wide
    offsets: NDArray[np.intp]


class AccessLog:
    """Accesses to all but private memory."""

    def __init__(self, now: Now) -> None:
        self._now = now
        self.listener: Callable[[Batch], None] | None = None
        self._batches = ColumnLog(np.int64)  # step, code, allocation, kind, size and count
        self._lanes = ColumnLog(np.uint32)
        self._offsets = ColumnLog(np.uint32)
        self._values = ColumnLog(np.uint8)

    def clear(self) -> None:
        for log in (self._batches, self._lanes, self._offsets, self._values):
            log.clear()

    def flush(self) -> int:
        """Gives the bytes that its tables will take."""
        self._batches.flush()
        batches = len(self._batches) // 6 * Batches.row_bytes()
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
        step = self._now.base + code
        self._batches.pending += (step, code, allocation, kind, values[0].itemsize, len(lanes))
        if self.listener and len(lanes):
            self.listener(Batch(allocation, kind, values[0].itemsize, lanes, offsets))
        self._lanes.extend(lanes)
        self._offsets.extend(offsets)
        for each in values:
            self._values.extend(np.ascontiguousarray(each).view(np.uint8))

    def places(self) -> bytes:
        """Equal for two logs that differ only in their values."""
        return b"".join(log.column().data for log in (self._batches, self._lanes, self._offsets))

    def values(self) -> NDArray[np.uint8]:
        return self._values.column()

    def tables(self) -> tuple[Batches, Accesses, NDArray[np.uint8]]:
        step, code, allocation, kind, size, count = self._batches.column().reshape(-1, 6).T
        batches = Batches(
            step=step.copy(),
            code=code,
            allocation=allocation,
            kind=kind,
            size_bytes=size,
            count=count,
        )
        accesses = Accesses(lane=self._lanes.column(), offset=self._offsets.column())
        return with_starts(batches), accesses, self._values.column()


def with_starts(batches: Batches) -> Batches:
    """With `first` and `first_value`, which follow from the other columns."""
    stored = batches.size_bytes.astype(np.int64) * batches.count
    stored <<= batches.kind == AccessKind.ATOMIC_UPDATE
    return batches.replace(first=_starts(batches.count), first_value=_starts(stored))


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
        self._lanes = ColumnLog(np.int64)

    def clear(self) -> None:
        for log in (self._releases, self._groups, self._subgroups, self._lanes):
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
        lanes: NDArray[Any] | None = None,
    ) -> None:
        """`ordering` is the fence and its memory scope."""
        self._releases.pending += (step, code, *ordering, len(groups))
        self._groups.extend(groups)
        self._subgroups.extend(np.full(len(groups), NONE) if subgroups is None else subgroups)
        self._lanes.extend(np.full(len(groups), NONE) if lanes is None else lanes)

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
            lanes=self._lanes.column(),
        )
