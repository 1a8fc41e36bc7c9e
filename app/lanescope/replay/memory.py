"""A region's elements at a trace-wide step: their values, their use, and who wrote them last."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lanescope.replay.address import Address, Region
from lanescope.replay.contents import Contents, add_settled, add_writes, contents_before
from lanescope.replay.moments import Moment, moment_of, own_moment, past_of
from lanescope.replay.regions import layout_of
from lanescope.replay.usage import Precision, Selection, Writers, counts_at, unread_at, writers_at
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace


@dataclass(frozen=True)
class Block:
    """Some rows and columns of a region whose rows are `width` elements long."""

    rows: range
    columns: range
    width: int
    start: int = 0  # the element at which the first row starts


class Memory:
    """Each array has a value for each of `elements`, and is worked out when first read.

    Counts run from the start of the trace. A command without lanes counts once for each element
    that it may reach; initial data does not count.
    """

    def __init__(
        self, trace: Trace, chosen: Selection, moment: Moment, dtype: np.dtype[Any]
    ) -> None:
        self.region, self.dtype = chosen.region, dtype
        self._trace, self._chosen = trace, chosen
        self._moment = own_moment(trace, chosen.region, moment)

    @property
    def elements(self) -> Ints:
        """Their indexes in the whole region, rising."""
        return self._chosen.elements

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
        return counts_at(self._trace, self._chosen, self._moment, writes=True)

    @cached_property
    def read_counts(self) -> Ints:
        """In a summary, it runs every work-group so far."""
        return counts_at(self._trace, self._chosen, self._moment, writes=False)

    @cached_property
    def unread(self) -> Bools:
        """Where `read_counts` is known to be 0. It runs no work-group but that of the step."""
        return unread_at(self._trace, self._chosen, self._moment)

    @cached_property
    def writers(self) -> Writers:
        return self.writers_to(Precision.LANE)

    def writers_to(self, precision: Precision) -> Writers:
        return writers_at(self._trace, self._chosen, self._moment, precision)

    @cached_property
    def _contents(self) -> Contents:
        moment, (settled, record, accesses) = self._moment, past_of(self._moment, self.region)
        start = Moment(moment.turn, moment.dispatch, 0, settled)
        contents = _settled_contents(self._trace, self._chosen, start).copy()
        add_writes(contents, self.region, record, accesses, self._chosen.offsets)
        return contents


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
    chosen = _selection(trace, region, elements, element_type.itemsize, count)
    return Memory(trace, chosen, moment_of(trace, step), element_type)


@derived(keep=8)
def _selection(trace: Trace, region: Region, block: Block, size: int, count: int) -> Selection:
    def within(wanted: range, end: int) -> Ints:
        found = np.arange(wanted.start, min(wanted.stop, end), wanted.step)
        return found[found.searchsorted(0) :]

    rows = within(block.rows, count // max(block.width, 1) + 1)
    firsts = block.start + rows[:, None] * block.width
    elements = (firsts + within(block.columns, block.width)).ravel()
    elements = elements[: elements.searchsorted(count)]
    return Selection(region, size, elements, elements * size)


@derived(keep=16)
def _contents_before(trace: Trace, chosen: Selection, moment: Moment) -> Contents:
    return contents_before(trace, chosen.region, moment, chosen.offsets, chosen.size)


@derived(keep=16)
def _settled_contents(trace: Trace, chosen: Selection, moment: Moment) -> Contents:
    contents = _contents_before(trace, chosen, Moment(moment.turn, moment.dispatch))
    if moment.dispatch is not None and moment.steps:
        contents = contents.copy()
        add_settled(contents, chosen.region, moment.dispatch, moment.steps, chosen.offsets)
    return contents
