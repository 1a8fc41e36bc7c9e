"""Accesses to one allocation, cut into cells that each access covers whole."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace import record
from lanescope.trace.arrays import Bools, Ints, divided
from lanescope.trace.lanes import Dispatch
from lanescope.trace.record import Requests
from lanescope.trace.table import spans


@dataclass(frozen=True, eq=False)
class CellAccesses:
    """A row for each cell of each access, in the order executed."""

    dispatch: Dispatch
    cell_bytes: int
    access: Ints
    batch: Ints
    cell: Ints  # for local memory, within the work-group's own copy
    lane: Ints

    def __len__(self) -> int:
        return len(self.access)

    def take(self, rows: Ints | Bools) -> "CellAccesses":
        columns = (self.access, self.batch, self.cell, self.lane)
        return CellAccesses(self.dispatch, self.cell_bytes, *(column[rows] for column in columns))

    def split(self, cell_bytes: int) -> "CellAccesses":
        """Into cells of this size, which is no larger."""
        if (parts := self.cell_bytes // cell_bytes) == 1:
            return self
        access, batch, lane = (each.repeat(parts) for each in (self.access, self.batch, self.lane))
        cell = spans(self.cell * parts, np.full(len(self), parts))
        return CellAccesses(self.dispatch, cell_bytes, access, batch, cell, lane)

    @cached_property
    def kind(self) -> NDArray[np.uint8]:
        return self.dispatch.batches.kind[self.batch]

    @cached_property
    def step(self) -> Ints:
        return self.dispatch.batches.step[self.batch]

    @cached_property
    def code(self) -> NDArray[np.int32]:
        return self.dispatch.batches.code[self.batch]

    @cached_property
    def group(self) -> Ints:
        return divided(self.lane, self.dispatch.geometry.lanes_per_group)

    @cached_property
    def writes(self) -> Bools:
        return record.is_write(self.kind)

    @cached_property
    def atomic(self) -> Bools:
        return record.among(self.kind, record.ATOMICS)

    @cached_property
    def is_async(self) -> Bools:
        return record.among(self.kind, record.ASYNC)

    @cached_property
    def value(self) -> NDArray[Any]:
        """What was read from or written to the cell, as an unsigned integer."""
        dispatch = self.dispatch
        positions = record.value_positions(dispatch, self.access, self.batch)
        positions += self.cell * self.cell_bytes - dispatch.accesses.offset[self.access]
        return record.words_at(dispatch.values, positions, self.cell_bytes)


class Sweep:
    """Only the cells and lanes of some stretches of accesses: cheap, and enough to clear most."""

    def __init__(self, dispatch: Dispatch, stretches: Requests) -> None:
        self._dispatch, self._stretches = dispatch, stretches
        self.kinds = dispatch.batches.kind[stretches.batch]  # of each stretch
        sizes = dispatch.batches.size_bytes[stretches.batch]
        offsets = record.stretches(stretches.first, stretches.count, dispatch.accesses.offset)[0]
        self.cell_bytes = record.common_size(sizes, offsets)
        self.cell: NDArray[Any] = divided(offsets, self.cell_bytes)
        self._counts = stretches.count  # the cells of each stretch
        self._reach = None  # the cells of each access, unless each has one
        if (sizes != self.cell_bytes).any():
            self._counts = stretches.count * (sizes // self.cell_bytes)
            self._reach = np.repeat(sizes // self.cell_bytes, stretches.count)
            self.cell = spans(self.cell, self._reach)

    @cached_property
    def lane(self) -> NDArray[np.uint32]:
        first, count = self._stretches.first, self._stretches.count
        return self._for_cells(record.stretches(first, count, self._dispatch.accesses.lane)[0])

    def cells_rise(self) -> bool:
        """The usual case, and a quick proof that no cell is accessed twice."""
        return bool((self.cell[1:] > self.cell[:-1]).all())

    def accesses_each_cell_once(self) -> bool:
        if self.cells_rise():
            return True
        cells = np.sort(self.cell)
        return bool((cells[1:] != cells[:-1]).all())

    def spread(self, per_stretch: NDArray[Any]) -> NDArray[Any]:
        """From a value for each stretch to one for each cell."""
        return np.repeat(per_stretch, self._counts)

    def cell_accesses(self, rows: Ints | None = None) -> CellAccesses:
        access = self._for_cells(spans(self._stretches.first, self._stretches.count))
        columns = (access, self.spread(self._stretches.batch), self.cell, self.lane)
        picked = (np.asarray(each if rows is None else each[rows], np.int64) for each in columns)
        return CellAccesses(self._dispatch, self.cell_bytes, *picked)

    def _for_cells(self, per_access: NDArray[Any]) -> NDArray[Any]:
        return per_access if self._reach is None else np.repeat(per_access, self._reach)


def whole_batches(dispatch: Dispatch, wanted: Bools) -> Requests:
    """Some batches, as stretches of accesses."""
    batch = np.flatnonzero(wanted)
    count = dispatch.batches.count[batch].astype(np.int64)
    return Requests(batch, dispatch.batches.first[batch], count)
