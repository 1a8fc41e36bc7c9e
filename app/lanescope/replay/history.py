"""Every write to an address, across host writes, maps, fills, copies and dispatches.

Steps here are trace-wide. The first question about a region builds its index.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import overload

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.address import Address, Region
from lanescope.replay.contents import (
    Contents,
    Moment,
    Shortcuts,
    Status,
    contents_at,
    moment_of,
    own_moment,
)
from lanescope.replay.indexes.address_index import index_of, starts_in_region
from lanescope.replay.indexes.buffer_accesses import (
    BufferAccess,
    BufferAccesses,
    BufferAccessKind,
    buffer_access_at,
    buffer_accesses_of,
    copy_source,
)
from lanescope.replay.stale import concurrent_writers_of
from lanescope.trace import record
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.geometry import Triple
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search

_BLOCK = 4096


class Writer(StrEnum):
    KERNEL = "kernel"
    HOST = "host"  # uploads, maps and initial data
    COPY = "copy"
    FILL = "fill"

    def as_subject(self, kernel: str) -> str:
        """As the subject of a sentence; `kernel` is the command's name."""
        return {Writer.KERNEL: kernel, Writer.HOST: "the host"}.get(self, f"a {self}")


_WRITERS = {
    CommandKind.KERNEL: Writer.KERNEL,
    CommandKind.COPY: Writer.COPY,
    CommandKind.FILL: Writer.FILL,
}


@dataclass(frozen=True)
class Write:
    by: Writer
    command: int  # NONE for the data that the memory began with
    step: int  # go here to see it done; 0 for initial data
    data: bytes | None  # the whole address just afterwards; None if the trace does not hold it
    certain: bool = True  # False: the command may have written it
    source: Address | None = None  # what a copy read, as it was at `step - 1`

    # Only for a write by a simulated lane.
    lane: int = NONE
    item: Triple | None = None
    access: int = NONE  # its row in the dispatch's accesses
    code: int = NONE
    line: int | None = None
    kind: AccessKind | None = None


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


@dataclass
class _Lanes:
    """Writes by the lanes of one dispatch."""

    dispatch: Dispatch
    accesses: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.accesses)


_Part = _Initial | _Commands | _Lanes


class History(Sequence[Write]):
    """Oldest first. Writes are described only when asked for, so millions are no burden."""

    def __init__(self, trace: Trace, address: Address, moment: Moment) -> None:
        self._trace, self.address = trace, address
        self._shortcuts: Shortcuts = {}
        self._parts: list[_Part] = []
        moment = own_moment(trace, address.region, moment)
        if self._began_with_data():
            self._parts.append(_Initial())
        if address.region.buffer != NONE:
            self._add_earlier_commands(moment.turn)
        if moment.dispatch is not None:
            self._add_lanes(moment.dispatch, moment.accesses)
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
            found += self._describe(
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
            elif isinstance(part, _Lanes) and part.dispatch is moment.dispatch:
                count += search(part.accesses, moment.accesses)
            elif (
                isinstance(part, _Initial) or trace.steps.turn[part.dispatch.command] < moment.turn
            ):
                count += len(part)
        return count

    def _began_with_data(self) -> bool:
        trace, region = self._trace, self.address.region
        status = self._contents(Moment(0)).status
        from_host = region.buffer == NONE or trace.buffers.from_host[region.buffer]
        return bool((status != Status.UNDEFINED if from_host else status == Status.KNOWN).any())

    def _add_earlier_commands(self, turn: int) -> None:
        address = self.address
        accesses = buffer_accesses_of(self._trace, address.region.buffer)
        near = (accesses.turn < turn) & (accesses.end > address.offset_bytes)
        near &= accesses.start < address.offset_bytes + address.size_bytes
        simulated = np.unique(accesses.command[near & (accesses.kind == BufferAccessKind.LANES)])
        writes = accesses.take(near & (accesses.kind == BufferAccessKind.WRITE))
        # One buffer may be several of a kernel's arguments.
        writes = writes.take(np.diff(writes.turn, prepend=NONE) != 0)
        done = 0
        for command in sorted(simulated.tolist(), key=self._trace.steps.turn.__getitem__):
            dispatch = self._trace.dispatch_of(command)
            assert dispatch is not None
            upto = search(writes.turn, int(self._trace.steps.turn[command]))
            self._parts.append(_Commands(writes.take(slice(done, upto))))
            done = upto
            if self._add_lanes(dispatch, len(dispatch.accesses)) and self._explains(dispatch):
                done = search(writes.turn, int(self._trace.steps.turn[command]), after=True)
        self._parts.append(_Commands(writes.take(slice(done, None))))

    def _add_lanes(self, dispatch: Dispatch, before: int) -> bool:
        address = self.address
        index = index_of(dispatch, address.region, writes=True)
        accesses = index.touching(address.offset_bytes, address.size_bytes, before)
        self._parts.append(_Lanes(dispatch, accesses))
        return len(accesses) > 0

    def _explains(self, dispatch: Dispatch) -> bool:
        """Whether the lanes left what the command did, though only some may have been replayed."""
        turn = int(self._trace.steps.turn[dispatch.command])
        by_lanes = self._contents(Moment(turn, dispatch, len(dispatch.accesses)))
        return _known_bytes(by_lanes) == _known_bytes(self._contents(Moment(turn + 1)))

    def _contents(self, moment: Moment) -> Contents:
        address = self.address
        offsets = np.array([address.offset_bytes])
        return contents_at(
            self._trace, address.region, moment, offsets, address.size_bytes, self._shortcuts
        )

    def _describe(self, part: _Part, rows: slice) -> list[Write]:
        if isinstance(part, _Initial):
            return [Write(Writer.HOST, NONE, 0, _known_bytes(self._contents(Moment(0))))]
        if isinstance(part, _Commands):
            return [self._command_write(part.accesses, row) for row in range(len(part))[rows]]
        return self._lane_writes(part.dispatch, part.accesses[rows])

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
            start = max(address.offset_bytes, access.start)
            size = min(address.offset_bytes + address.size_bytes, access.end) - start
            return replace(write, source=Address(Region(source[0]), start + source[1], size))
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

    def _lane_writes(self, dispatch: Dispatch, accesses: NDArray[np.uint32]) -> list[Write]:
        address, batches, steps = self.address, dispatch.batches, self._trace.steps
        batch = record.batch_of(dispatch, accesses)
        start = starts_in_region(dispatch)[batches.allocation[batch]]
        skipped = address.offset_bytes - start - dispatch.accesses.offset[accesses]
        whole = (skipped >= 0) & (skipped + address.size_bytes <= batches.size_bytes[batch])
        positions = record.value_positions(dispatch, accesses, batch) + skipped
        lanes, codes = dispatch.accesses.lane[accesses], batches.code[batch]
        turn, values = int(steps.turn[dispatch.command]), dispatch.values.data

        def data(access: int, position: int, covers: bool) -> bytes | None:
            if covers:
                return bytes(values[position : position + address.size_bytes])
            return _known_bytes(self._contents(Moment(turn, dispatch, access + 1)))

        written_at = batches.step[batch] + steps.before(dispatch.command)
        lines, kinds = dispatch.code.line[codes], batches.kind[batch]
        items = np.stack(dispatch.geometry.global_id(lanes), axis=1)
        columns = (written_at, positions, whole, lanes, accesses, codes, lines, kinds, items)
        return [
            Write(
                Writer.KERNEL,
                dispatch.command,
                step,
                data(access, position, covers),
                lane=lane,
                item=tuple(item),
                access=access,
                code=code,
                line=line or None,
                kind=AccessKind(kind),
            )
            for step, position, covers, lane, access, code, line, kind, item in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]


def history(trace: Trace, address: Address, step: int | None = None) -> History:
    """The writes to any byte of an address, up to and including a step, or to the end."""
    return History(trace, address, moment_of(trace, step))


def last_write(
    trace: Trace, address: Address, step: int | None = None, access: int | None = None
) -> Write | None:
    """The last write to any byte of an address, up to and including a step.

    With `access`, a row in the accesses of the dispatch at that step: the last before that access,
    which is the write that it read. To walk back through a copy, ask again with the write's
    `source` and `step - 1`.
    """
    writes = History(trace, address, moment_of(trace, step, access))
    return writes[-1] if writes else None


def bytes_at(
    trace: Trace, address: Address, step: int | None = None, access: int | None = None
) -> bytes | None:
    """What an address held, at the moment that `last_write` takes; None if that is not known."""
    offsets, moment = np.array([address.offset_bytes]), moment_of(trace, step, access)
    return _known_bytes(contents_at(trace, address.region, moment, offsets, address.size_bytes))


def _known_bytes(contents: Contents) -> bytes | None:
    """Bytes that were never written count as known beside some that were, as padding does."""
    status = contents.status
    known = (status != Status.UNKNOWN).all() and (status == Status.KNOWN).any()
    return contents.data.tobytes() if known else None
