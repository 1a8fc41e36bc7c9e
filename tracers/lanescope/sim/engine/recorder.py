"""Keeps what cannot be recomputed, as cheaply as it can, and makes the tables at the end."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanescope.sim.engine.program import Segment
from lanescope.sim.engine.residents import LaneSet, Now
from lanescope.trace.lanes import (
    Accesses,
    AccessKind,
    Barriers,
    Batches,
    Code,
    LaneSets,
    Masks,
    Runs,
)
from lanescope.trace.table import NONE, Table

_KEY_BITS = 24  # a batch is logged as one integer: its step, then the key of what it did


def _row_bytes(table: type[Table]) -> int:
    return sum(column.dtype.itemsize for column in table.schema.values())


def _extend(log: "array[int]", values: ArrayLike) -> None:
    log.frombytes(np.ascontiguousarray(values, log.typecode).view(np.uint8).data)


def _column(log: "array[int]") -> NDArray[Any]:
    return np.frombuffer(log, log.typecode)


class StepLog:
    """Which segments ran, and for which lanes."""

    def __init__(self, units: int) -> None:
        self._units = units
        self.segments = array("i")  # the executor appends to this
        self._changes = array("q")  # pairs: how many runs came before, and the new set's row
        self._counts = array("i")
        self._busiest = array("i")  # the most subgroups that a set has on one unit
        self._subgroups = array("I")
        self._masks = array("Q")

    @property
    def size_bytes(self) -> int:
        return len(self.segments) * _row_bytes(Runs) + len(self._masks) * _row_bytes(Masks)

    def use(self, lanes: LaneSet) -> None:
        """The segments that follow are run by these lanes."""
        if lanes.row == NONE:
            geometry = lanes.residents.geometry
            resident, masks = _masks_by_subgroup(lanes)
            lanes.row = len(self._counts)
            self._counts.append(len(masks))
            units = resident // geometry.subgroups_per_group % self._units
            self._busiest.append(int(np.bincount(units).max()))
            first_lanes = lanes.residents.lane_at[resident * geometry.width]
            _extend(self._subgroups, first_lanes // geometry.width)
            _extend(self._masks, masks)
        self._changes.extend((len(self.segments), lanes.row))

    def tables(self) -> tuple[LaneSets, Masks]:
        counts = _column(self._counts)
        sets = LaneSets(first=np.cumsum(counts, dtype=np.int64) - counts, count=counts)
        return sets, Masks(subgroup=_column(self._subgroups), mask=_column(self._masks))

    def runs(self, segments: Sequence[Segment], last_step: int) -> Runs:
        """Without their ticks. The last is cut short if the run stopped within it."""
        ran = _column(self.segments)
        length = np.array([segment.length for segment in segments], np.int32)[ran]
        steps_before = np.cumsum(length, dtype=np.int64)
        steps_before -= length
        if len(ran):
            length[-1] = last_step - steps_before[-1]
        starts, rows = _column(self._changes).reshape(-1, 2).T
        return Runs(
            steps_before=steps_before,
            code=np.array([segment.code for segment in segments], np.int32)[ran],
            length=length,
            lane_set=np.repeat(rows.astype(np.int32), np.diff(starts, append=len(ran))),
        )

    def for_each_run(self, by_segment: Sequence[int]) -> NDArray[np.int64]:
        found: NDArray[np.int64] = np.array(by_segment, np.int64)[_column(self.segments)]
        return found

    def busiest(self) -> NDArray[np.int32]:
        return _column(self._busiest)


def _masks_by_subgroup(lanes: LaneSet) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The resident subgroups that have any of these lanes, and their masks."""
    residents = lanes.residents
    width = residents.geometry.width
    if width in (8, 16, 32, 64) and residents.in_order and lanes.count * 64 > residents.size:
        active = np.zeros(residents.size, np.bool_)
        active[lanes.picker] = True
        masks = np.packbits(active, bitorder="little").view(f"<u{width // 8}")
        subgroups = np.flatnonzero(masks)
        return subgroups, masks[subgroups]
    subgroups = lanes.places // width
    bits = np.uint64(1) << (lanes.places - subgroups * width).view(np.uint64)
    starts = np.flatnonzero(run_starts(subgroups))
    return subgroups[starts], np.bitwise_or.reduceat(bits, starts)


def run_starts(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which elements differ from the one before."""
    starts = np.empty(len(values), np.bool_)
    starts[0] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


class AccessLog:
    """Accesses to all but private memory."""

    def __init__(self, now: Now) -> None:
        self._now = now
        self._keys: dict[tuple[int, int, int, int], int] = {}
        self._batches = array("q")
        self._wide = array("q")  # pairs: a batch that has several accesses, and how many
        self._lanes = array("I")
        self._offsets = array("I")
        self._values = bytearray()

    @property
    def size_bytes(self) -> int:
        batches = len(self._batches) * _row_bytes(Batches)
        return batches + len(self._lanes) * _row_bytes(Accesses) + len(self._values)

    def add(
        self,
        code: int,
        allocation: int,
        kind: AccessKind,
        lanes: NDArray[np.uint32],
        offsets: NDArray[np.intp],
        *values: NDArray[Any],
    ) -> None:
        self._wide.extend((len(self._batches), len(lanes)))
        tag = self._tag(code, allocation, kind, values[0].itemsize)
        self._batches.append((self._now.base << _KEY_BITS) + tag)
        _extend(self._lanes, lanes)
        _extend(self._offsets, offsets)
        for each in values:
            self._values += np.ascontiguousarray(each).view(np.uint8).data

    def adder(
        self, code: int, allocation: int, kind: AccessKind, size: int
    ) -> Callable[[int, int, memoryview], None]:
        """`add` for one lane, at a tenth of the cost: it takes a lane, an offset and bytes."""
        now, tag = self._now, self._tag(code, allocation, kind, size)
        add_batch, add_lane = self._batches.append, self._lanes.append
        add_offset, add_value = self._offsets.append, self._values.extend

        def add(lane: int, offset: int, value: memoryview) -> None:
            add_batch((now.base << _KEY_BITS) + tag)
            add_lane(lane)
            add_offset(offset)
            add_value(value)

        return add

    def _tag(self, code: int, allocation: int, kind: AccessKind, size: int) -> int:
        key = self._keys.setdefault((code, allocation, int(kind), size), len(self._keys))
        return (code << _KEY_BITS) + key

    def tables(self) -> tuple[Batches, Accesses, NDArray[np.uint8]]:
        logged = _column(self._batches)
        key = logged & ((1 << _KEY_BITS) - 1)
        code, allocation, kind, size = np.array([*self._keys], np.int32).reshape(-1, 4).T
        count = np.ones(len(logged), np.int32)
        wide, counts = _column(self._wide).reshape(-1, 2).T
        count[wide] = counts
        stored = (size.astype(np.int64) << (kind == AccessKind.ATOMIC_UPDATE))[key]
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
        accesses = Accesses(lane=_column(self._lanes), offset=_column(self._offsets))
        return batches, accesses, np.frombuffer(self._values, np.uint8)


def _starts(lengths: NDArray[Any]) -> NDArray[np.int64]:
    starts = np.zeros(len(lengths), np.int64)
    np.cumsum(lengths[:-1], out=starts[1:])
    return starts


class BarrierLog:
    def __init__(self) -> None:
        self._releases = array("q")  # step, code, fence, memory scope and how many rows
        self._groups = array("I")
        self._subgroups = array("q")

    @property
    def size_bytes(self) -> int:
        return len(self._groups) * _row_bytes(Barriers)

    def add(
        self,
        step: int,
        code: int,
        ordering: tuple[int, int],
        groups: NDArray[Any],
        subgroups: NDArray[Any] | None = None,
    ) -> None:
        """`ordering` is the fence and its memory scope."""
        self._releases.extend((step, code, *ordering, len(groups)))
        _extend(self._groups, groups)
        _extend(self._subgroups, np.full(len(groups), NONE) if subgroups is None else subgroups)

    def table(self) -> Barriers:
        releases = _column(self._releases).reshape(-1, 5)
        step, code, fence, scope = (np.repeat(part, releases[:, 4]) for part in releases.T[:4])
        return Barriers(
            step=step,
            code=code,
            fence=fence,
            memory_scope=scope,
            group=_column(self._groups),
            subgroup=_column(self._subgroups),
        )


def line_of(code: Code, row: int) -> str:
    """Where a row of code stands, for a message."""
    line = int(code.line[row])
    return f"line {line}" if line else f"line {code.listing_line[row]} of the SPIR-V"
