"""A region's elements at a trace-wide step: their values, their use, and who wrote them last."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanescope.replay.address import Address, Region
from lanescope.replay.contents import (
    Contents,
    Moment,
    add_writes,
    contents_before,
    moment_of,
    own_moment,
)
from lanescope.replay.indexes.address_index import index_of
from lanescope.replay.indexes.buffer_accesses import (
    BufferAccesses,
    BufferAccessKind,
    buffer_accesses_of,
)
from lanescope.replay.regions import layout_of
from lanescope.trace import record
from lanescope.trace.arrays import Bytes, Ints, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(frozen=True)
class Block:
    """Some rows and columns of a region whose rows are `width` elements long."""

    rows: range
    columns: range
    width: int


@dataclass(eq=False)
class Writers:
    """Who wrote each element last. All are NONE where no command has, initial data aside."""

    command: Ints
    lane: Ints  # NONE too for a transfer, a fill or a kernel that was not simulated
    step: Ints  # trace-wide; the elements written by the current step are those that equal it


class Memory:
    """Each array has a value for each of `elements`, and is worked out when first read.

    Counts run from the start of the trace. A command without lanes counts once for each element
    that it may reach; initial data does not count.
    """

    def __init__(
        self, trace: Trace, window: "_Window", moment: Moment, dtype: np.dtype[Any]
    ) -> None:
        self.region, self.dtype = window.region, dtype
        self._trace, self._window = trace, window
        self._moment = own_moment(trace, window.region, moment)

    @property
    def elements(self) -> Ints:
        """Their indexes in the whole region, rising."""
        return self._window.elements

    def address(self, element: int) -> Address:
        """Of an element, by its index in the whole region."""
        return Address(self.region, element * self.dtype.itemsize, self.dtype.itemsize)

    @cached_property
    def values(self) -> NDArray[Any]:
        """They mean something only where `status` is `Status.KNOWN`."""
        return self._contents.data.view(self.dtype)[:, 0]

    @cached_property
    def status(self) -> Bytes:
        """A `contents.Status`: known, never written, or written with data that was not kept."""
        status = self._contents.status
        worst = status[:, 0].copy()
        for byte in range(1, status.shape[1]):
            np.maximum(worst, status[:, byte], out=worst)
        return worst

    @cached_property
    def write_counts(self) -> Ints:
        return self._counts(writes=True)

    @cached_property
    def read_counts(self) -> Ints:
        return self._counts(writes=False)

    @cached_property
    def writers(self) -> Writers:
        moment = self._moment
        before = _writers_before(self._trace, self._window, moment.turn)
        found = Writers(before.command.copy(), before.lane.copy(), before.step.copy())
        if moment.dispatch is not None:
            _add_lanes(found, self._trace, moment.dispatch, self._window, moment.accesses)
        return found

    @cached_property
    def _contents(self) -> Contents:
        moment = self._moment
        start = Moment(moment.turn, moment.dispatch)
        contents = _contents_before(self._trace, self._window, start).copy()
        add_writes(contents, self.region, moment, self._window.offsets)
        return contents

    def _counts(self, writes: bool) -> Ints:
        moment, window = self._moment, self._window
        counts = _counts_before(self._trace, window, moment.turn, writes)
        if moment.dispatch is None:
            return counts.copy()
        index = index_of(moment.dispatch, self.region, writes=writes, element_bytes=window.size)
        return counts + index.counts(window.offsets, moment.accesses)


def memory_at(
    trace: Trace,
    region: Region,
    step: int | None = None,
    elements: range | Block | None = None,
    dtype: DTypeLike | None = None,
) -> Memory:
    """A region just after a step, or at the end; by default all of it, in its own type.

    The cost follows the number of `elements`, which may have strides: ask for those in view.
    Those outside the region are dropped.
    """
    layout = layout_of(trace, region)
    element_type = layout.dtype if dtype is None else np.dtype(dtype)
    count = layout.size_bytes // element_type.itemsize
    if not isinstance(elements, Block):
        elements = Block(range(1), range(count) if elements is None else elements, count)
    window = _window(trace, region, elements, element_type.itemsize, count)
    return Memory(trace, window, moment_of(trace, step), element_type)


@derived(keep=8)
def _window(trace: Trace, region: Region, block: Block, size: int, count: int) -> "_Window":
    def within(wanted: range, end: int) -> Ints:
        found = np.arange(wanted.start, min(wanted.stop, end), wanted.step)
        return found[found.searchsorted(0) :]

    rows = within(block.rows, count // max(block.width, 1) + 1)
    elements = (rows[:, None] * block.width + within(block.columns, block.width)).ravel()
    elements = elements[: elements.searchsorted(count)]
    return _Window(region, size, elements, elements * size)


@dataclass(frozen=True, eq=False)
class _Window:
    region: Region
    size: int  # of an element, in bytes
    elements: Ints
    offsets: Ints

    def rows(self, accesses: BufferAccesses) -> tuple[Ints, Ints]:
        """The stretch of elements that each access reaches."""
        first = self.offsets.searchsorted(accesses.start - self.size, "right")
        return first, np.maximum(self.offsets.searchsorted(accesses.end), first)


@derived(keep=8)
def _contents_before(trace: Trace, window: _Window, moment: Moment) -> Contents:
    return contents_before(trace, window.region, moment, window.offsets, window.size)


@derived(keep=8)
def _counts_before(trace: Trace, window: _Window, turn: int, writes: bool) -> Ints:
    length = len(window.elements)
    accesses = _earlier(
        trace, window, turn, BufferAccessKind.WRITE if writes else BufferAccessKind.READ
    )
    first, end = window.rows(accesses)
    counts = np.cumsum(totals(first, None, length + 1) - totals(end, None, length + 1))[:-1]
    for dispatch in _earlier_dispatches(trace, window, turn):
        index = index_of(dispatch, window.region, writes=writes, element_bytes=window.size)
        counts += index.counts(window.offsets, len(dispatch.accesses))
    return counts


@derived(keep=4)
def _writers_before(trace: Trace, window: _Window, turn: int) -> Writers:
    found = Writers(*np.full((3, len(window.elements)), NONE))
    accesses = _earlier(trace, window, turn, BufferAccessKind.WRITE)
    first, end = window.rows(accesses)
    # Of the commands that wrote the same elements, only the last can show.
    _, latest = np.unique((first << 32 | end)[::-1], return_index=True)
    for row in np.sort(len(accesses) - 1 - latest).tolist():
        command, rows = int(accesses.command[row]), slice(first[row], end[row])
        found.command[rows], found.step[rows] = command, trace.steps.last(command)
    for dispatch in _earlier_dispatches(trace, window, turn):
        _add_lanes(found, trace, dispatch, window, len(dispatch.accesses))
    return found


def _add_lanes(
    found: Writers, trace: Trace, dispatch: Dispatch, window: _Window, upto: int
) -> None:
    index = index_of(dispatch, window.region, writes=True, element_bytes=window.size)
    access = index.last(window.offsets, upto)
    later = (access != NONE) & (found.step <= trace.steps.last(dispatch.command))
    rows = slice(None) if later.all() else np.flatnonzero(later)
    access = access[rows]
    step = dispatch.batches.step[record.batch_of(dispatch, access)]
    found.command[rows] = dispatch.command
    found.lane[rows] = dispatch.accesses.lane[access]
    found.step[rows] = step + trace.steps.before(dispatch.command)


def _earlier(trace: Trace, window: _Window, turn: int, kind: BufferAccessKind) -> BufferAccesses:
    if window.region.buffer == NONE:
        return BufferAccesses()
    accesses = buffer_accesses_of(trace, window.region.buffer)
    return accesses.take((accesses.turn < turn) & (accesses.kind == kind))


def _earlier_dispatches(trace: Trace, window: _Window, turn: int) -> Iterator[Dispatch]:
    for command in dict.fromkeys(
        _earlier(trace, window, turn, BufferAccessKind.LANES).command.tolist()
    ):
        if dispatch := trace.dispatch_of(command):
            yield dispatch
