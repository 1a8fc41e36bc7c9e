"""Every write to an address, across host writes, maps, fills, copies and dispatches.

Steps here are trace-wide. The first question about a region builds its index.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import overload

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Address, Region
from lanescope.replay.aside import lanes_of
from lanescope.replay.contents import Contents, Shortcuts, Status, add_writes, contents_at
from lanescope.replay.deferred import later
from lanescope.replay.indexes.address_index import starts_in_region
from lanescope.replay.indexes.buffer_accesses import (
    BufferAccess,
    BufferAccesses,
    BufferAccessKind,
    buffer_access_at,
    buffer_accesses_of,
    copy_source,
    is_whole,
    leaves_out,
)
from lanescope.replay.lane_writes import LaneWrites, in_detail, lane_writes
from lanescope.replay.moments import Moment, after_step, moment_of, own_moment, rows_before
from lanescope.replay.writes import Write, Writer
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.trace import record
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import distinct
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search

__all__ = ["History", "Write", "Writer", "bytes_at", "history", "last_write"]

_BLOCK = 4096
_MOST_SIMULATED, _MOST_SIMULATED_BYTES = 64, 256 << 20  # of captured kernels, for one history
_WRITERS = {
    CommandKind.KERNEL: Writer.KERNEL,
    CommandKind.COPY: Writer.COPY,
    CommandKind.FILL: Writer.FILL,
}


class _Initial:
    """The data that the memory began with."""

    def __len__(self) -> int:
        return 1


@dataclass
class _Commands:
    """Writes by commands whose lanes are not known."""

    accesses: BufferAccesses

    def __len__(self) -> int:
        return len(self.accesses)


_Part = _Initial | _Commands | LaneWrites


class History(Sequence[Write]):
    """Oldest first. Writes are described only when asked for, so millions are no burden.

    With `simulate`, the latest kernels that were captured and not replayed get lanes too.
    """

    def __init__(
        self, trace: Trace, address: Address, moment: Moment, *, simulate: bool = False
    ) -> None:
        self._trace, self.address = trace, address
        self._search = _Search(trace, address, simulate=simulate, last_only=False)
        self._parts = list(self._search.parts(moment))[::-1]
        self._ends = np.cumsum([0, *(len(part) for part in self._parts)])

    def __len__(self) -> int:
        return int(self._ends[-1])

    def __iter__(self) -> Iterator[Write]:
        for first in range(0, len(self), _BLOCK):
            yield from self[first : first + _BLOCK]

    @overload
    def __getitem__(self, index: int) -> Write: ...
    @overload
    def __getitem__(self, index: slice) -> list[Write]: ...
    def __getitem__(self, index: int | slice) -> Write | list[Write]:
        rows = range(len(self))[index]
        if isinstance(rows, int):
            return self[rows : rows + 1][0]
        if rows.step != 1:
            return [self[row] for row in rows]
        found: list[Write] = []
        number = search(self._ends, rows.start, after=True) - 1
        while len(found) < len(rows):
            start = rows.start + len(found) - int(self._ends[number])
            found += self._search.describe(
                self._parts[number], slice(start, start + len(rows) - len(found))
            )
            number += 1
        return found

    def count_through(self, step: int) -> int:
        """How many of the writes had been made by the end of a step."""
        trace, moment = self._trace, moment_of(self._trace, step)
        count = 0
        for part in self._parts:
            if isinstance(part, _Commands):
                count += search(part.accesses.turn, moment.turn)
            elif isinstance(part, LaneWrites) and part.dispatch is moment.dispatch:
                count += part.count_through(moment.steps)
            elif (
                isinstance(part, _Initial) or trace.steps.turn[part.dispatch.command] < moment.turn
            ):
                count += len(part)
        return count


class _Search:
    """Looks backwards for an address's writes, no further than it is asked to."""

    def __init__(self, trace: Trace, address: Address, *, simulate: bool, last_only: bool) -> None:
        self._trace, self.address, self._last_only = trace, address, last_only
        self._shortcuts: Shortcuts = {}
        self._may_simulate = _MOST_SIMULATED if simulate else 0
        self._simulated_bytes = 0

    def parts(self, moment: Moment) -> Iterator[_Part]:
        """The latest first."""
        moment = own_moment(self._trace, self.address.region, moment)
        if moment.dispatch is not None:
            yield from lane_writes(self.address, moment, last_only=self._last_only)
        if self.address.region.buffer != NONE:
            yield from self._earlier_commands(moment.turn)
        if self._began_with_data():
            yield _Initial()

    def _began_with_data(self) -> bool:
        trace, region = self._trace, self.address.region
        status = self._contents(Moment(0)).status
        from_host = region.buffer == NONE or trace.buffers.from_host[region.buffer]
        return bool((status != Status.UNDEFINED if from_host else status == Status.KNOWN).any())

    def _earlier_commands(self, turn: int) -> Iterator[_Part]:
        trace, address = self._trace, self.address
        accesses = buffer_accesses_of(trace, address.region.buffer)
        near = (accesses.turn < turn) & (accesses.end > address.offset_bytes)
        near &= accesses.start < address.offset_bytes + address.size_bytes
        writes = accesses.take(near & (accesses.kind == BufferAccessKind.WRITE))
        start, end = address.offset_bytes, address.offset_bytes + address.size_bytes
        writes = writes.take(~leaves_out(trace, writes, start, end))
        # One buffer may be several of a kernel's arguments.
        writes = writes.take(np.diff(writes.turn, prepend=NONE) != 0)
        turns = accesses.turn[near & (accesses.kind == BufferAccessKind.LANES)]
        if self._may_simulate:
            captured = accesses.turn[near & (accesses.kind == BufferAccessKind.SNAPSHOT)]
            turns = np.append(turns, captured[np.isin(captured, writes.turn)])
        left = len(writes)
        for turn in distinct(turns)[::-1].tolist():
            own, later = search(writes.turn, turn), search(writes.turn, turn, after=True)
            if later < left:
                yield _Commands(writes.take(slice(later, left)))
            left = later
            if dispatch := self._lanes_of(int(trace.steps.order[turn])):
                yield from self._of_dispatch(dispatch, writes.take(slice(own, later)))
                left = own
        yield _Commands(writes.take(slice(left)))

    def _lanes_of(self, command: int) -> Dispatch | None:
        dispatch = self._trace.dispatch_of(command)
        if dispatch or not self._may_simulate or self._simulated_bytes > _MOST_SIMULATED_BYTES:
            return dispatch
        self._may_simulate -= 1
        if dispatch := lanes_of(self._trace, command):
            self._simulated_bytes += sum(each.size_bytes for each in dispatch.allocations)
        return dispatch

    def _of_dispatch(self, dispatch: Dispatch, own: BufferAccesses) -> Iterator[_Part]:
        """`own` has its command's write, unless the trace holds all its lanes. That stays where the
        lanes do not leave what the device did, as when only some were replayed."""
        trace, end = self._trace, after_step(self._trace, dispatch, dispatch.step_count)
        parts: Iterable[LaneWrites] = lane_writes(self.address, end, last_only=self._last_only)
        if len(own):
            parts, whole = list(filter(None, parts)), is_whole(trace, dispatch)
            if parts and whole and self._last_only:
                # A value is followed even if the device rounded it otherwise.
                own = BufferAccesses()
            elif (parts or whole) and self._bytes(end) == self._bytes(Moment(end.turn + 1)):
                own = BufferAccesses()
            yield _Commands(own)
        yield from parts

    def _bytes(self, moment: Moment) -> bytes | None:
        return _known_bytes(self._contents(moment))

    def _contents(self, moment: Moment) -> Contents:
        address = self.address
        offsets = np.array([address.offset_bytes])
        return contents_at(
            self._trace, address.region, moment, offsets, address.size_bytes, self._shortcuts
        )

    def describe(self, part: _Part, rows: slice) -> list[Write]:
        if isinstance(part, _Initial):
            return [Write(Writer.HOST, NONE, 0, self._bytes(Moment(0)))]
        if isinstance(part, _Commands):
            return [self._command_write(part.accesses, row) for row in range(len(part))[rows]]
        return self._lane_writes(part, part.accesses[rows])

    def _command_write(self, accesses: BufferAccesses, row: int) -> Write:
        trace, address, access = self._trace, self.address, buffer_access_at(accesses, row)
        by = _WRITERS.get(CommandKind(trace.commands.kind[access.command]), Writer.HOST)
        data, certain = None, access.certain
        if trace.captures or trace.payloads or trace.dispatches:
            after = self._contents(Moment(access.turn + 1))
            data = _known_bytes(after)
            certain = certain or (data is not None and self._changed(access, after))
            key = access.buffer, access.turn, address.offset_bytes, address.size_bytes
            self._shortcuts[key] = after
        write = Write(by, access.command, trace.steps.last(access.command), data, certain)
        if source := copy_source(trace, access):
            at = source.offsets(address.offset_bytes + np.arange(address.size_bytes))
            size = int((at - at[0] == np.arange(len(at))).sum())  # those in one row
            return replace(write, source=Address(Region(source.buffer), int(at[0]), size))
        return write

    def _changed(self, access: BufferAccess, after: Contents) -> bool:
        """Whether a command that may have written the address is seen to have changed it."""
        before = self._contents(Moment(access.turn))
        changed = (before.status != Status.UNKNOWN) & (before.data != after.data)
        seen = self._trace.capture_of(access.command) or (before.status == Status.KNOWN).all()
        if not (seen and changed.any()):
            return False
        writers = concurrent_writers_of(self._trace)
        return writers.later_writer(access.command, access.buffer, self.address.span) is None

    def _lane_writes(self, part: LaneWrites, accesses: NDArray[np.uint32]) -> list[Write]:
        trace, address, dispatch, table = self._trace, self.address, part.dispatch, part.record
        batches, batch = table.batches, record.batch_of(table, accesses)
        start = starts_in_region(dispatch)[batches.allocation[batch]]
        skipped = address.offset_bytes - start - table.accesses.offset[accesses]
        whole = (skipped >= 0) & (skipped + address.size_bytes <= batches.size_bytes[batch])
        positions = record.value_positions(table, accesses, batch) + skipped
        lanes, codes = table.accesses.lane[accesses], batches.code[batch]
        values, offsets = table.values.data, np.array([address.offset_bytes])
        at_first = cache(partial(self._contents, after_step(trace, dispatch, part.steps_before)))

        def data(access: int, position: int, covers: bool) -> bytes | None:
            if covers:
                return bytes(values[position : position + address.size_bytes])
            contents = at_first().copy()
            add_writes(contents, address.region, table, access + 1, offsets)
            return _known_bytes(contents)

        def row_in_whole(access: int, step: int) -> int:
            detail, row = in_detail(part, access, address)
            return rows_before(dispatch, step) + row - record.accesses_through(detail, step - 1)

        before, last = trace.steps.before(dispatch.command), trace.steps.last(dispatch.command)
        lines, kinds = dispatch.code.line[codes], batches.kind[batch]
        items = np.stack(dispatch.geometry.global_id(lanes), axis=1)
        columns = (
            batches.step[batch],
            positions,
            whole,
            lanes,
            accesses,
            codes,
            lines,
            kinds,
            items,
        )
        return [
            Write(
                Writer.KERNEL,
                dispatch.command,
                min(before + step, last),
                data(access, position, covers),
                lane=lane,
                item=tuple(item),
                access=later(row_in_whole, access, step) if dispatch.summary else access,
                code=code,
                line=line or None,
                kind=AccessKind(kind),
                own_step=step,
                locate=partial(in_detail, part, access, address),
            )
            for step, position, covers, lane, access, code, line, kind, item in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]


def history(
    trace: Trace, address: Address, step: int | None = None, *, simulate: bool = False
) -> History:
    """The writes to any byte of an address, up to and including a step, or to the end."""
    return History(trace, address, moment_of(trace, step), simulate=simulate)


def last_write(
    trace: Trace, address: Address, step: int | None = None, access: int | None = None
) -> Write | None:
    """The last write to any byte of an address, up to and including a step.

    With `access`, a row in the accesses of the dispatch at that step: the last before that access,
    which is the write that it read. To walk back through a copy, ask again with the write's
    `source` and `step - 1`.
    """
    return write_before(trace, address, moment_of(trace, step, access))


def write_before(
    trace: Trace, address: Address, moment: Moment, *, simulate: bool = False
) -> Write | None:
    search = _Search(trace, address, simulate=simulate, last_only=True)
    part = next(filter(len, search.parts(moment)), None)
    return None if part is None else search.describe(part, slice(-1, None))[0]


def bytes_at(
    trace: Trace, address: Address, step: int | None = None, access: int | None = None
) -> bytes | None:
    """What an address held, at the moment that `last_write` takes; None if that is not known."""
    return bytes_before(trace, address, moment_of(trace, step, access))


def bytes_before(trace: Trace, address: Address, moment: Moment) -> bytes | None:
    offsets = np.array([address.offset_bytes])
    return _known_bytes(contents_at(trace, address.region, moment, offsets, address.size_bytes))


def _known_bytes(contents: Contents) -> bytes | None:
    """Bytes that were never written count as known beside some that were, as padding does."""
    status = contents.status
    known = (status != Status.UNKNOWN).all() and (status == Status.KNOWN).any()
    return contents.data.tobytes() if known else None
