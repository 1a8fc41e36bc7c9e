"""The bytes of one allocation. Nothing here checks an address: `memory` has done that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.recorder import AccessLog
from lanescope.sim.interpreter.residents import Indexes, LaneSet, Now
from lanescope.sim.operations.operation import Function
from lanescope.trace.lanes import AccessKind, Allocation, Space

NUMBER_SHIFT = 48
"""A pointer holds its allocation's number above this bit, and a biased offset below."""
OFFSET_BIAS = 1 << NUMBER_SHIFT - 1
"""So that an offset just below 0 still names the same allocation."""

_COPY_ALIGNMENT = 8
_NUMBER_SIZES = (1, 2, 4, 8)


def address_of(number: int, offset: int = 0) -> np.uint64:
    return np.uint64((number << NUMBER_SHIFT) + OFFSET_BIAS + offset)


@dataclass(frozen=True, eq=False)
class Site:
    """One instruction's access to consecutive bytes."""

    code: int
    dtype: np.dtype[Any]  # of a number, or void for anything larger
    alignment: int = 1
    needed: NDArray[np.bool_] | None = None  # which bytes of a load anything uses; None: all
    change: str = ""  # the instruction of an atomic update

    @cached_property
    def size(self) -> int:
        return self.dtype.itemsize


class Reach(NamedTuple):
    """The lanes of an access that are within one region."""

    lanes: LaneSet
    rows: Indexes | slice  # which of the access's lanes they are
    offsets: Indexes
    aligned: bool  # whether every offset is a multiple of the size


class Region:
    """Local memory has a copy for each slot, and private memory one for each physical lane.

    `row` is its allocation's, and `number` what pointers into it hold. Accesses go to `log`.
    """

    def __init__(
        self, row: int, number: int, allocation: Allocation, now: Now, log: AccessLog | None
    ) -> None:
        self.row = row
        self.allocation = allocation
        self.base = int(address_of(number))
        self.size = allocation.size_bytes
        self.stores = 0  # grows whenever the bytes may have changed
        self.data = np.empty(0, np.uint8)
        self.defined: NDArray[np.bool_] | None = None  # which bytes were ever written
        self._now = now
        self._log = log
        self._stride = 0  # from one copy to the next; 0 if there is only one
        self._complete = True  # every byte is defined
        self._checked_at = -1  # `stores`, when `_complete` was last worked out

    @property
    def is_replicated(self) -> bool:
        return bool(self._stride)

    def hold(self, data: NDArray[np.uint8], defined: NDArray[np.bool_] | None) -> None:
        """Gives global or constant memory its bytes, which are then changed in place."""
        self.data, self.defined = data, defined
        self._complete = defined is None

    def replicate(self, copies: int) -> None:
        """Gives local or private memory its bytes."""
        self._stride = copy_bytes(self.size)
        self.data = np.zeros(copies * self._stride, np.uint8)
        self.defined = np.ones(copies * self._stride, np.bool_)

    def reset(self, slots: Indexes, slot_count: int) -> None:
        """Clears the copies of work-groups that are starting."""
        if self.defined is None or not self._stride:
            return
        shape = (slot_count, -1, self._stride)
        initial = self.allocation.initial
        self.data.reshape(shape)[slots, :, : self.size] = 0 if initial is None else initial
        self.defined.reshape(shape)[slots, :, : self.size] = initial is not None
        self._complete &= initial is not None

    def contents(self) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """A copy of replicated memory, and of which of its bytes are defined."""
        assert self.defined is not None
        return self.data.copy(), self.defined.copy()

    def restore(self, data: NDArray[np.uint8], defined: NDArray[np.bool_]) -> None:
        assert self.defined is not None
        self.data[:], self.defined[:] = data, defined
        self._complete = False

    def read(self, site: Site, reach: Reach, kind: AccessKind) -> NDArray[Any]:
        cells, index = self._cells(self.data, site.dtype, reach)
        values: NDArray[Any] = cells.take(index) if cells.flags.contiguous else cells[index]
        self._record(site, reach, kind, values)
        return values

    def undefined(self, site: Site, reach: Reach) -> NDArray[np.bool_] | None:
        """For each lane, which bytes were never written. None if it is plain that none are."""
        if self.defined is None or self._complete:
            return None
        # Looking at every byte pays only for an access that is not much smaller than the region.
        if self._checked_at != self.stores and reach.lanes.count * 256 > len(self.defined):
            self._checked_at = self.stores
            self._complete = bool(self.defined.all())
            if self._complete:
                return None
        cells, index = self._cells(self.defined, cell_dtype(site.size), reach)
        defined = cells[index].view(np.bool_)
        return None if defined.all() else ~defined.reshape(-1, site.size)

    def write(
        self,
        site: Site,
        reach: Reach,
        kind: AccessKind,
        values: NDArray[Any],
        undefined: NDArray[np.bool_] | None = None,
    ) -> None:
        """A copy carries with it which of its bytes are `undefined`."""
        cells, index = self._cells(self.data, site.dtype, reach)
        cells[index] = values
        self.stores += 1
        self._define(site, reach, undefined)
        self._record(site, reach, kind, values)

    def update(
        self, site: Site, reach: Reach, change: Function, operands: Sequence[NDArray[Any]]
    ) -> NDArray[Any]:
        """Lane by lane, stores `change(old, *operands)` unless that is None. Gives the old."""
        cells, index = self._cells(self.data, site.dtype, reach)
        before, after = np.empty(len(index), site.dtype), np.empty(len(index), site.dtype)
        stored = np.ones(len(index), np.bool_)
        for row, (cell, *given) in enumerate(zip(index.tolist(), *operands, strict=True)):
            before[row] = old = cells[cell]
            new = change(old, *given)
            if new is None:
                stored[row] = False
            else:
                after[row] = cells[cell] = new
        self.stores += before[stored].tobytes() != after[stored].tobytes()
        self._define(site, reach, None)
        if len(rows := np.flatnonzero(stored)):
            part = _narrowed(reach, rows)
            self._record(site, part, AccessKind.ATOMIC_UPDATE, after[rows], before[rows])
        if len(rows := np.flatnonzero(~stored)):
            self._record(site, _narrowed(reach, rows), AccessKind.ATOMIC_READ, before[rows])
        return before

    def positions(self, lanes: LaneSet, offsets: Indexes) -> Indexes:
        """Where offsets lie in `data`, each in its own lane's copy."""
        if not self._stride:
            return offsets
        local = self.allocation.space is Space.LOCAL
        positions = (lanes.slots if local else lanes.physical) * self._stride
        positions += offsets
        return positions

    def _cells(
        self, storage: NDArray[Any], dtype: np.dtype[Any], reach: Reach
    ) -> tuple[NDArray[Any], Indexes]:
        """The storage as an array of what is accessed, and each lane's index into that."""
        positions, size = self.positions(reach.lanes, reach.offsets), dtype.itemsize
        if reach.aligned and size in _NUMBER_SIZES:
            return _whole_cells(storage, dtype), positions >> size.bit_length() - 1
        overlapping = np.ndarray((len(storage) - size + 1,), dtype, storage.data, strides=(1,))
        return overlapping, positions  # It has a cell that starts at every byte.

    def _define(self, site: Site, reach: Reach, undefined: NDArray[np.bool_] | None) -> None:
        if undefined is None and self._complete:
            return
        if self.defined is None:
            self.defined = np.ones(len(self.data), np.bool_)
        self._complete = False
        defined = np.ones(site.size, np.bool_) if undefined is None else ~undefined.reshape(-1)
        cells, index = self._cells(self.defined, cell_dtype(site.size), reach)
        cells[index] = defined.view(cells.dtype)

    def _record(self, site: Site, reach: Reach, kind: AccessKind, *values: NDArray[Any]) -> None:
        if self._log:
            self._log.add(site.code, self.row, kind, reach.lanes.numbers, reach.offsets, *values)


def _narrowed(reach: Reach, rows: Indexes) -> Reach:
    """Some of a reach's lanes, for recording."""
    return Reach(reach.lanes.part(rows), rows, reach.offsets[rows], reach.aligned)


def copy_bytes(size: int) -> int:
    """The room that one copy of local or private memory takes."""
    return max(-(-size // _COPY_ALIGNMENT), 1) * _COPY_ALIGNMENT


def cell_dtype(size: int) -> np.dtype[Any]:
    """A type for moving this many bytes."""
    return np.dtype(f"u{size}" if size in _NUMBER_SIZES else f"V{size}")


def _whole_cells(storage: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return storage[: len(storage) - len(storage) % dtype.itemsize].view(dtype)
