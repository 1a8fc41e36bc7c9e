"""For each address of a region, the accesses that one dispatch made to it, oldest first.

With this, memory at any step is a look-up, and going back costs what going forward does.
"""

from functools import cached_property
from math import gcd
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Region
from lanescope.replay.indexes.cuts import Cuts
from lanescope.trace import record
from lanescope.trace.arrays import Bools, Bytes, Ints, bisect_each, changes, distinct, divided
from lanescope.trace.derived import derived
from lanescope.trace.lanes import WRITES, Dispatch
from lanescope.trace.table import NONE, search, spans

_FEW = 4096  # values are read from the record for so many entries, and from a table for more
_RECENT = 8  # answers that `_seek` keeps
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class AddressIndex:
    """The region is cut into cells, and an access has an entry in each cell that it touches.

    Without `cell_bytes`, cells are so small that every access covers its cells whole. Costs one
    sort, and 4 bytes for each entry and for each cell.
    """

    def __init__(
        self, dispatch: Dispatch, region: Region, writes: bool, cell_bytes: int | None = None
    ) -> None:
        self._dispatch = dispatch
        self._recent: dict[tuple[int, int], tuple[Ints, Cuts]] = {}
        self._starts_in_region = starts_in_region(dispatch)
        cells, accesses, self.cell_bytes = _entries(dispatch, region, writes, cell_bytes)
        self._lowest = int(cells.min()) if len(cells) else 0
        cells -= self._lowest

        # Sorts by cell and then by access, in place: `keys` and `cells` are the same memory.
        keys = cells.view(np.uint64)
        keys <<= 32
        keys |= accesses.view(np.uint64)
        del accesses
        keys.sort()
        self.accesses: NDArray[np.uint32] = keys.astype(np.uint32)
        keys >>= 32

        # A cell's entries are found in a table of starts, unless most cells have none.
        self._cell_count = int(cells[-1]) + 1 if len(cells) else 0
        self._sparse = cells if self._cell_count > 4 * len(cells) + (1 << 20) else None
        if self._sparse is None:
            self._starts = np.zeros(self._cell_count + 1, np.uint32)
            np.cumsum(np.bincount(cells), out=self._starts[1:])

    def touching(self, offset: int, size_bytes: int, before: int) -> NDArray[np.uint32]:
        """The accesses before row `before` that touch any of these bytes, oldest first."""
        offsets = np.arange(offset - offset % self.cell_bytes, offset + size_bytes, self.cell_bytes)
        found = self._seek(offsets, 0, before)
        if len(offsets) == 1:
            return self.accesses[found.first[0] : found.cut[0]]
        return distinct(self.accesses[spans(found.first, found.cut - found.first)])

    def touched(self, before: int) -> Ints:
        """Each byte's offset, of the cells that any access before row `before` touched."""
        cells, first_access = self._first_accesses
        starts = (cells[first_access < before] + self._lowest) * self.cell_bytes
        return (starts[:, None] + np.arange(self.cell_bytes)).ravel()

    def counts(self, offsets: Ints, before: int) -> Ints:
        """How many accesses before row `before` touched the cell at each offset."""
        found = self._seek(offsets, 0, before)
        return found.cut - found.first

    def last(self, offsets: Ints, before: int) -> Ints:
        """The last access before row `before` to the cell at each offset, or NONE."""
        return self._seek(offsets, 0, before).behind

    def overlay(self, data: Bytes, offsets: Ints, before: int) -> Bools:
        """Puts into each row of `data` what had been written at its offset. Says which bytes had.

        Only for an index of writes with whole cells.
        """
        unit = gcd(self.cell_bytes, data.shape[1], int(np.bitwise_or.reduce(offsets)))
        words = data.view(f"u{unit}")
        written = np.zeros(words.shape, np.bool_)
        for part in range(words.shape[1] if len(self.accesses) and before else 0):
            found, at = self._seek(offsets, part * unit, before), offsets + part * unit
            written[:, part] = hit = found.behind != NONE
            if len(offsets) > _FEW:
                values = self._values.take(found.cut - 1, mode="clip")
            else:
                values = np.zeros(len(at), f"u{self.cell_bytes}")
                values[hit] = self._read(found.behind[hit], divided(at[hit], self.cell_bytes))
            if unit < self.cell_bytes:
                values = values >> ((at & (self.cell_bytes - 1)) << 3).astype(values.dtype)
            np.copyto(words[:, part], values, casting="unsafe", where=hit)
        # Multiplying by 0x0101... repeats a word's flag in each of its bytes.
        each_byte: Bools = (written.astype(words.dtype) * (256**unit // 255)).view(np.bool_)
        return each_byte

    def _seek(self, offsets: Ints, shift: int, before: int) -> Cuts:
        """A view asks about the same offsets at step after step, so start from its last answer."""
        key = id(offsets), shift
        _, known = self._recent.get(key, (None, None))
        if known is None:
            cells = divided(offsets + shift, self.cell_bytes) - self._lowest
            if self._sparse is None:
                first = self._starts.take(cells, mode="clip").astype(np.int64)
                end = self._starts.take(cells + 1, mode="clip").astype(np.int64)
            else:
                first, end = (self._sparse.searchsorted(cells, side) for side in _SIDES)
            at_end = before >= len(self._dispatch.accesses)
            cut = end if at_end else bisect_each(self.accesses, first, end, before)
            found = Cuts.at(self.accesses, first, end, cut)
        else:
            found = known.moved(self.accesses, before)
        if len(offsets) > _FEW:
            others = [each for each in self._recent.items() if each[0] != key][-_RECENT:]
            self._recent = dict([*others, (key, (offsets, found))])  # which keeps that id in use
        return found

    @cached_property
    def _first_accesses(self) -> tuple[Ints, NDArray[np.uint32]]:
        """The cells that have any, and the first of each."""
        if self._sparse is None:
            cells = np.flatnonzero(np.diff(self._starts))
            return cells, self.accesses[self._starts[cells]]
        is_first = changes(self._sparse)
        return self._sparse[is_first], self.accesses[is_first]

    @cached_property
    def _values(self) -> NDArray[Any]:
        """What each entry's access left in its cell."""
        cells = self._sparse
        if cells is None:
            cells = np.repeat(np.arange(self._cell_count, dtype=np.uint32), np.diff(self._starts))
        values = np.empty(len(cells), f"u{self.cell_bytes}")
        for start in range(0, len(cells), 1 << 18):
            part = slice(start, start + (1 << 18))
            values[part] = self._read(self.accesses[part], cells[part] + np.int64(self._lowest))
        return values

    def _read(self, accesses: NDArray[Any], cells: Ints) -> NDArray[Any]:
        dispatch = self._dispatch
        batch = record.batch_of(dispatch, accesses)
        start = self._starts_in_region[dispatch.batches.allocation[batch]]
        skipped = cells * self.cell_bytes - start - dispatch.accesses.offset[accesses]
        positions = record.value_positions(dispatch, accesses, batch) + skipped
        return record.words_at(dispatch.values, positions, self.cell_bytes)


def index_of(
    dispatch: Dispatch, region: Region, *, writes: bool, element_bytes: int | None = None
) -> AddressIndex:
    """The index of writes or of reads; with `element_bytes`, one with whole elements in a cell."""
    build = _shared_index if region.group == NONE else _local_index
    index = build(dispatch, region, writes, None)
    if element_bytes and index.cell_bytes % element_bytes:
        return build(dispatch, region, writes, element_bytes)
    return index


def allocations_in(dispatch: Dispatch, region: Region) -> list[int]:
    if region.buffer == NONE:
        return [region.allocation] if region.command == dispatch.command else []
    return [row for row, each in enumerate(dispatch.allocations) if each.buffer == region.buffer]


def starts_in_region(dispatch: Dispatch) -> Ints:
    """Where each allocation starts in its region."""
    return np.array([memory.start_bytes for memory in dispatch.allocations], np.int64)


@derived()
def _shared_index(
    dispatch: Dispatch, region: Region, writes: bool, cell: int | None
) -> AddressIndex:
    return AddressIndex(dispatch, region, writes, cell)


@derived(keep=64)
def _local_index(
    dispatch: Dispatch, region: Region, writes: bool, cell: int | None
) -> AddressIndex:
    return AddressIndex(dispatch, region, writes, cell)


def _entries(
    dispatch: Dispatch, region: Region, writes: bool, cell_bytes: int | None
) -> tuple[Ints, Ints, int]:
    """The cell and the access of each entry, in the order executed, and the size of a cell."""
    batch, first, count = _stretches_of(dispatch, region, writes)
    sizes = dispatch.batches.size_bytes[batch]
    offsets = record.stretches(first, count, dispatch.accesses.offset)[0].astype(np.int64)
    if (starts := starts_in_region(dispatch)[dispatch.batches.allocation[batch]]).any():
        offsets += np.repeat(starts, count)
    exact = record.common_size(sizes, offsets)
    cell_bytes = cell_bytes or exact
    cells, accesses = divided(offsets, cell_bytes), spans(first, count)
    if cell_bytes != exact or (sizes != exact).any():  # an access may touch several cells
        reach = divided(offsets + np.repeat(sizes - 1, count), cell_bytes) - cells + 1
        cells, accesses = spans(cells, reach), np.repeat(accesses, reach)
    return cells, accesses, cell_bytes


def _stretches_of(dispatch: Dispatch, region: Region, writes: bool) -> tuple[Ints, Ints, Ints]:
    """The batches that reach a region, and the first and the count of their accesses that do."""
    batches, residency = dispatch.batches, dispatch.residency
    low, high = 0, len(batches)
    if len(rows := np.flatnonzero(residency.group == region.group)):  # only while it was resident
        row = rows[0]
        low = search(batches.step, int(residency.from_step[row]), after=True)
        if residency.last_step[row] != NONE:
            high = search(batches.step, int(residency.last_step[row]), after=True)
    wanted = np.isin(batches.allocation[low:high], allocations_in(dispatch, region))
    wanted &= record.among(batches.kind[low:high], WRITES if writes else record.READS)
    batch = np.flatnonzero(wanted) + low
    first = batches.first[batch]
    end = first + batches.count[batch]
    if region.group != NONE:
        lanes, each = dispatch.accesses.lane, dispatch.geometry.lanes_per_group
        first = bisect_each(lanes, first, end, region.group * each)
        end = bisect_each(lanes, first, end, (region.group + 1) * each)
    some = end > first
    return batch[some], first[some], (end - first)[some]
