"""For each buffer, the commands that accessed it, in the order in which they take their turns."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lanescope.trace.api_trace import Access, BufferKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.captures import Box, Payload
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE, Column, Table, search


class BufferAccessKind(IntEnum):
    """Within a turn, the best evidence comes first."""

    LANES = 0  # an allocation of a simulated dispatch
    SNAPSHOT = 1  # of a capture
    WRITE = 2  # by a transfer, a fill, or a kernel whose lanes are not all known
    READ = 3


class BufferAccesses(Table):
    """A row is one command's access to a range of a buffer, and not one lane's."""

    turn = Column(np.int32)
    kind = Column(np.uint8)
    command = Column(np.int32)
    buffer = Column(np.int32)
    start = Column(np.int64)  # in bytes
    end = Column(np.int64)
    part = Column(np.int32, NONE)  # which allocation or snapshot
    certain = Column(np.bool_)


class BufferAccess(NamedTuple):
    turn: int
    kind: int
    command: int
    buffer: int
    start: int
    end: int
    part: int
    certain: bool


@derived()
def buffer_accesses_of(trace: Trace, buffer: int) -> BufferAccesses:
    """Ordered by turn, then by kind."""
    every = _all_accesses(trace)
    parts = [every.take(every.buffer == buffer)]
    if trace.buffers.kind[buffer] in (BufferKind.SHARED_POINTER, BufferKind.PROGRAM_VARIABLE):
        parts.append(_unlisted_kernels(trace, buffer, parts[0]))
    accesses = BufferAccesses.concatenate(parts)
    return accesses.take(np.lexsort((accesses.kind, accesses.turn)))


def walk(
    accesses: BufferAccesses, turn: int, start: int, end: int, *, back: bool
) -> Iterator[BufferAccess]:
    """The accesses to some bytes, except reads: backwards from before a turn, or forwards from it.

    It looks at few rows before it yields the first, as callers mostly need only that one.
    """
    at, reach = search(accesses.turn, turn), 8
    while at > 0 if back else at < len(accesses):
        if back:
            low, high = search(accesses.turn, int(accesses.turn[max(at - reach, 0)])), at
        else:
            low, high = at, min(at + reach, len(accesses))
        near = slice(low, high)
        wanted = (accesses.start[near] < end) & (accesses.end[near] > start)
        rows = np.flatnonzero(wanted & (accesses.kind[near] != BufferAccessKind.READ)) + low
        if back:
            rows = rows[np.argsort(-accesses.turn[rows], kind="stable")]
        for row in rows.tolist():
            yield buffer_access_at(accesses, row)
        at, reach = low if back else high, reach * 8


def buffer_access_at(accesses: BufferAccesses, row: int) -> BufferAccess:
    return BufferAccess(*(getattr(accesses, name)[row].item() for name in BufferAccess._fields))


def is_whole(trace: Trace, dispatch: Dispatch) -> bool:
    """Whether a dispatch's lanes tell all that its command did to memory."""
    return trace.source == Source.SIMULATED or (dispatch.has_every_group and not dispatch.stopped)


def payloads_of(trace: Trace, command: int, buffer: int) -> list[Payload]:
    return _payloads(trace).get((command, buffer), [])


def gaps_of(trace: Trace, access: BufferAccess) -> Box | None:
    """For a transfer that reads or writes only some rows of its range, which."""
    if access.kind not in (BufferAccessKind.READ, BufferAccessKind.WRITE):
        return None
    box = trace.box_of(access.command, written=access.kind == BufferAccessKind.WRITE)
    return box if box and box.span_bytes == access.end - access.start else None


def with_gaps(trace: Trace, accesses: BufferAccesses) -> Iterator[tuple[int, Box]]:
    """The rows of those that have `gaps_of`."""
    for row in np.flatnonzero(np.isin(accesses.command, _commands_with_gaps(trace))).tolist():
        if box := gaps_of(trace, buffer_access_at(accesses, row)):
            yield row, box


def leaves_out(trace: Trace, accesses: BufferAccesses, start: int, end: int) -> Bools:
    """For each write, whether all of some bytes lie in its gaps."""
    found = np.zeros(len(accesses), np.bool_)
    for row, box in with_gaps(trace, accesses):
        found[row] = (box.places(np.arange(start, end) - accesses.start[row]) == NONE).all()
    return found


class CopySource(NamedTuple):
    buffer: int
    start: int
    box: Box
    target_start: int
    target: Box

    def offsets(self, written: Ints) -> Ints:
        """Where some bytes came from. Those that the copy did not write are left out."""
        places = self.target.places(written - self.target_start)
        return self.start + self.box.offsets(places[places != NONE])


def copy_source(trace: Trace, access: BufferAccess) -> CopySource | None:
    command, uses = access.command, trace.uses
    if trace.commands.kind[command] != CommandKind.COPY or not access.certain:
        return None
    rows = range(search(uses.command, command), search(uses.command, command + 1))
    reads = [row for row in rows if uses.access[row] & Access.READ]
    writes = [row for row in rows if uses.access[row] & Access.WRITE]
    if len(reads) != len(writes):
        return None
    for read, write in zip(reads, writes, strict=True):
        if uses.offset_bytes[write] == access.start and uses.buffer[read] != NONE:
            target = gaps_of(trace, access) or Box.row(command, True, access.end - access.start)
            box = trace.box_of(command, written=False) or Box.row(command, False, target.size_bytes)
            if (box.span_bytes, box.size_bytes) != (uses.size_bytes[read], target.size_bytes):
                return None
            start = int(uses.offset_bytes[read])
            return CopySource(int(uses.buffer[read]), start, box, access.start, target)
    return None


@derived()
def _commands_with_gaps(trace: Trace) -> Ints:
    return np.array([box.command for box in trace.boxes], np.int64)


@derived()
def _payloads(trace: Trace) -> dict[tuple[int, int], list[Payload]]:
    found: dict[tuple[int, int], list[Payload]] = {}
    for payload in trace.payloads:
        found.setdefault((payload.command, payload.buffer), []).append(payload)
    return found


@derived()
def _all_accesses(trace: Trace) -> BufferAccesses:
    seen: list[tuple[int, ...]] = []
    for dispatch in trace.dispatches:
        for part, memory in enumerate(dispatch.allocations):
            start, size = memory.buffer_offset, memory.size_bytes
            seen.append(
                (BufferAccessKind.LANES, dispatch.command, memory.buffer, start, size, part)
            )
    for capture in trace.captures:
        for part, snapshot in enumerate(capture.snapshots):
            start, size = snapshot.offset_bytes, snapshot.size_bytes
            seen.append(
                (BufferAccessKind.SNAPSHOT, capture.command, snapshot.buffer, start, size, part)
            )
    kind, command, buffer, first, count, parts = np.array(seen, np.int64).reshape(-1, 6).T
    tables = [
        BufferAccesses(
            kind=kind, command=command, buffer=buffer, start=first, end=first + count, part=parts
        )
    ]

    uses = trace.uses.take(~np.isin(trace.uses.command, _commands_with_all_lanes(trace)))
    for flag, access_kind in (
        (Access.WRITE, BufferAccessKind.WRITE),
        (Access.READ, BufferAccessKind.READ),
    ):
        used = uses.take(uses.access & int(flag) != 0)
        tables.append(
            BufferAccesses(
                kind=np.full(len(used), access_kind),
                command=used.command,
                buffer=used.buffer,
                start=used.offset_bytes,
                end=used.offset_bytes + used.size_bytes,
                certain=(used.certain | np.isin(used.command, _commands_with_gaps(trace)))
                & (trace.commands.kind[used.command] != CommandKind.KERNEL),
            )
        )
    accesses = BufferAccesses.concatenate(tables)
    accesses = accesses.replace(turn=trace.steps.turn[accesses.command])
    return accesses.take(accesses.turn != NONE)


def _unlisted_kernels(trace: Trace, buffer: int, listed: BufferAccesses) -> BufferAccesses:
    """Kernels that can reach memory which is not among their arguments may have written it."""
    commands = trace.commands
    reach = (commands.kind == CommandKind.KERNEL) & ~commands.has(CommandFlag.USES_KNOWN)
    reach &= trace.steps.turn != NONE
    reach[listed.command[listed.kind == BufferAccessKind.WRITE]] = False
    reach[_commands_with_all_lanes(trace)] = False
    if (made := int(trace.buffers.call[buffer])) != NONE:
        reach &= commands.start_ns >= trace.calls.start_ns[made]
    command = np.flatnonzero(reach)
    return BufferAccesses(
        turn=trace.steps.turn[command],
        kind=np.full(len(command), BufferAccessKind.WRITE),
        command=command,
        buffer=np.full(len(command), buffer),
        end=np.full(len(command), trace.buffers.size_bytes[buffer]),
    )


def _commands_with_all_lanes(trace: Trace) -> Ints:
    return np.array([each.command for each in trace.dispatches if is_whole(trace, each)], np.int64)
