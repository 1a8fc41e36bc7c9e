"""For each buffer, the commands that touched it, in the order in which they take their turns."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.replay.derived import derived
from lanescope.trace.captures import Payload
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import Access, BufferKind, CommandFlag, CommandKind
from lanescope.trace.table import NONE, Column, Table, search


class TouchKind(IntEnum):
    """Within a turn, the best evidence comes first."""

    LANES = 0  # an allocation of a simulated dispatch
    SNAPSHOT = 1  # of a capture
    WRITE = 2  # by a transfer, a fill, or a kernel whose lanes are not all known
    READ = 3


class Touches(Table):
    turn = Column(np.int32)
    kind = Column(np.uint8)
    command = Column(np.int32)
    buffer = Column(np.int32)
    start = Column(np.int64)  # in bytes
    end = Column(np.int64)
    part = Column(np.int32, NONE)  # which allocation or snapshot
    certain = Column(np.bool_)


class Touch(NamedTuple):
    turn: int
    kind: int
    command: int
    buffer: int
    start: int
    end: int
    part: int
    certain: bool


@derived()
def touches_of(trace: Trace, buffer: int) -> Touches:
    """Ordered by turn, then by kind."""
    every = _all_touches(trace)
    parts = [every.take(every.buffer == buffer)]
    if trace.buffers.kind[buffer] in (BufferKind.SHARED_POINTER, BufferKind.PROGRAM_VARIABLE):
        parts.append(_unlisted_kernels(trace, buffer, parts[0]))
    touches = Touches.concatenate(parts)
    return touches.take(np.lexsort((touches.kind, touches.turn)))


def walk(touches: Touches, turn: int, start: int, end: int, *, back: bool) -> Iterator[Touch]:
    """The touches of some bytes, bar reads: back from before a turn, or on from it.

    It looks at few rows before it yields the first, as callers mostly need only that one.
    """
    at, reach = search(touches.turn, turn), 8
    while at > 0 if back else at < len(touches):
        if back:
            low, high = search(touches.turn, int(touches.turn[max(at - reach, 0)])), at
        else:
            low, high = at, min(at + reach, len(touches))
        near = slice(low, high)
        wanted = (touches.start[near] < end) & (touches.end[near] > start)
        rows = np.flatnonzero(wanted & (touches.kind[near] != TouchKind.READ)) + low
        if back:
            rows = rows[np.argsort(-touches.turn[rows], kind="stable")]
        for row in rows.tolist():
            yield touch_at(touches, row)
        at, reach = low if back else high, reach * 8


def touch_at(touches: Touches, row: int) -> Touch:
    return Touch(*(getattr(touches, name)[row].item() for name in Touch._fields))


def is_whole(trace: Trace, dispatch: Dispatch) -> bool:
    """Whether a dispatch's lanes tell all that its command did to memory."""
    return trace.source == Source.SIMULATED or (dispatch.has_every_group and not dispatch.stopped)


def payloads_of(trace: Trace, command: int, buffer: int) -> list[Payload]:
    return _payloads(trace).get((command, buffer), [])


def copy_source(trace: Trace, touch: Touch) -> tuple[int, int] | None:
    """For a plain copy, the buffer that it read and what to add to an offset to get there."""
    if trace.commands.kind[touch.command] != CommandKind.COPY or not touch.certain:
        return None
    uses = trace.uses
    rows = range(search(uses.command, touch.command), search(uses.command, touch.command + 1))
    reads = [row for row in rows if uses.access[row] & Access.READ]
    writes = [row for row in rows if uses.access[row] & Access.WRITE]
    if len(reads) != len(writes):
        return None
    for read, write in zip(reads, writes, strict=True):
        if uses.offset_bytes[write] == touch.start and uses.buffer[read] != NONE:
            if uses.size_bytes[read] != touch.end - touch.start:
                return None
            return int(uses.buffer[read]), int(uses.offset_bytes[read]) - touch.start
    return None


@derived()
def _payloads(trace: Trace) -> dict[tuple[int, int], list[Payload]]:
    found: dict[tuple[int, int], list[Payload]] = {}
    for payload in trace.payloads:
        found.setdefault((payload.command, payload.buffer), []).append(payload)
    return found


@derived()
def _all_touches(trace: Trace) -> Touches:
    seen: list[tuple[int, ...]] = []
    for dispatch in trace.dispatches:
        for part, memory in enumerate(dispatch.allocations):
            start, size = memory.buffer_offset, memory.size_bytes
            seen.append((TouchKind.LANES, dispatch.command, memory.buffer, start, size, part))
    for capture in trace.captures:
        for part, snapshot in enumerate(capture.snapshots):
            start, size = snapshot.offset_bytes, len(snapshot.before)
            seen.append((TouchKind.SNAPSHOT, capture.command, snapshot.buffer, start, size, part))
    kind, command, buffer, first, count, parts = np.array(seen, np.int64).reshape(-1, 6).T
    tables = [
        Touches(
            kind=kind, command=command, buffer=buffer, start=first, end=first + count, part=parts
        )
    ]

    uses = trace.uses.take(~np.isin(trace.uses.command, _commands_with_all_lanes(trace)))
    for access, touch_kind in ((Access.WRITE, TouchKind.WRITE), (Access.READ, TouchKind.READ)):
        used = uses.take(uses.access & int(access) != 0)
        tables.append(
            Touches(
                kind=np.full(len(used), touch_kind),
                command=used.command,
                buffer=used.buffer,
                start=used.offset_bytes,
                end=used.offset_bytes + used.size_bytes,
                certain=used.certain & (trace.commands.kind[used.command] != CommandKind.KERNEL),
            )
        )
    touches = Touches.concatenate(tables)
    touches = touches.replace(turn=trace.steps.turn[touches.command])
    return touches.take(touches.turn != NONE)


def _unlisted_kernels(trace: Trace, buffer: int, listed: Touches) -> Touches:
    """Kernels that can reach memory which is not among their arguments may have written it."""
    commands = trace.commands
    reach = (commands.kind == CommandKind.KERNEL) & ~commands.has(CommandFlag.USES_KNOWN)
    reach &= trace.steps.turn != NONE
    reach[listed.command[listed.kind == TouchKind.WRITE]] = False
    reach[_commands_with_all_lanes(trace)] = False
    if (made := int(trace.buffers.call[buffer])) != NONE:
        reach &= commands.start_ns >= trace.calls.start_ns[made]
    command = np.flatnonzero(reach)
    return Touches(
        turn=trace.steps.turn[command],
        kind=np.full(len(command), TouchKind.WRITE),
        command=command,
        buffer=np.full(len(command), buffer),
        end=np.full(len(command), trace.buffers.size_bytes[buffer]),
    )


def _commands_with_all_lanes(trace: Trace) -> Ints:
    return np.array([each.command for each in trace.dispatches if is_whole(trace, each)], np.int64)
