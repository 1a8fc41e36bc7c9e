"""Which bytes of captured buffers had ever been written. The rest hold garbage."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from lanescope.trace.api_trace import NO_TIME, Access, BufferKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.chunks import pack, set_stored
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search


class Defined:
    """Follows a run, a command at a time. It errs towards "written": a kernel that may write a
    range counts as having written all of it, unless the caller knows better."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._whole = trace.buffers.from_host | trace.buffers.host_visible
        self._masks: dict[int, Bools] = {}  # only of buffers that are partly written
        self._has_address = trace.buffers.kind == BufferKind.SHARED_POINTER
        uses = trace.uses
        self._followed = np.zeros(len(trace.buffers), np.bool_)
        self._followed[[s.buffer for each in trace.captures for s in each.snapshots]] = True
        copied = trace.commands.kind[uses.command] == CommandKind.COPY
        self._followed[uses.buffer[copied & (uses.access == Access.READ)]] = True

    def of(self, buffer: int, offset: int, size: int) -> Bools | None:
        """None if every byte of the range has been written."""
        if self._whole[buffer]:
            return None
        if buffer not in self._masks:
            return np.zeros(size, np.bool_)
        part = self._masks[buffer][offset : offset + size]
        return None if part.all() else part.copy()

    def write(self, buffer: int, offset: int, size: int, written: Bools | None = None) -> None:
        """Marks a range, or those of its bytes that `written` picks."""
        total = int(self._trace.buffers.size_bytes[buffer])
        if self._whole[buffer] or not self._followed[buffer]:
            return
        if size >= total and (written is None or written.all()):
            self._whole[buffer] = True
            self._masks.pop(buffer, None)
            return
        if buffer not in self._masks:
            self._masks[buffer] = np.zeros(total, np.bool_)
        part = self._masks[buffer][offset : offset + size]
        part |= True if written is None else written[: len(part)]

    def run(self, command: int) -> None:
        """Marks all that a command may have written."""
        trace, uses = self._trace, self._trace.uses
        rows = range(search(uses.command, command), search(uses.command, command, after=True))
        places = [
            (int(uses.buffer[row]), int(uses.offset_bytes[row]), int(uses.size_bytes[row]))
            for row in rows
        ]
        kind, carried = trace.commands.kind[command], None
        if kind == CommandKind.COPY and len(rows) == 2 and self._is_placed(command, rows):
            carried = self.of(*places[0 if uses.access[rows[0]] == Access.READ else 1])
            if carried is not None and (box := trace.box_of(command, written=False)):
                carried = box.within(carried).flatten()
        for row, place in zip(rows, places, strict=True):
            if uses.access[row] & Access.WRITE and self._followed[place[0]]:
                self.write(*place, self._written(command, place[2], carried))
        analysed = trace.commands.flags[command] & CommandFlag.ANALYSED
        if not analysed and (capture := trace.capture_of(command)):
            self._whole[[capture.snapshots[row].buffer for row in capture.reached]] = True
        if trace.commands.flags[command] & CommandFlag.USES_KNOWN:
            return
        if kind == CommandKind.OTHER:
            self._whole[self._existing(command)] = True
        elif kind == CommandKind.KERNEL:  # It may have followed a pointer to any of these.
            self._whole[self._existing(command) & self._has_address] = True

    def _is_placed(self, command: int, rows: range) -> bool:
        """Whether it is known where each byte of a copy comes from."""
        uses, sizes = self._trace.uses, set()
        for row in rows:
            box = self._trace.box_of(command, written=bool(uses.access[row] & Access.WRITE))
            end = uses.offset_bytes[row] + uses.size_bytes[row]
            is_whole = box.span_bytes == uses.size_bytes[row] if box else uses.certain[row]
            if not is_whole or end > self._trace.buffers.size_bytes[uses.buffer[row]]:
                return False
            sizes.add(box.size_bytes if box else int(uses.size_bytes[row]))
        return len(sizes) == 1

    def _written(self, command: int, span_bytes: int, carried: Bools | None) -> Bools | None:
        """Of a target's range, from that of the bytes that move."""
        box = self._trace.box_of(command, written=True)
        if box is None or box.span_bytes != span_bytes:
            return carried
        written = np.zeros(span_bytes, np.bool_)
        within = box.within(written)
        within[...] = True if carried is None else carried.reshape(within.shape)
        return written

    def _existing(self, command: int) -> Bools:
        made_earlier: Bools = self._trace.buffers.call < self._trace.commands.call[command]
        return made_earlier


def mark_defined(trace: Trace, replayed: Callable[[int, Defined], bool] | None = None) -> None:
    """Sets `defined` in every snapshot.

    `replayed(command, defined)` is called for each capture, once its snapshots are set. If it
    marks exactly what the kernel wrote, it returns True, and nothing more is assumed.
    """
    captures = {each.command: each for each in trace.captures if each.snapshots or not each.refusal}
    if not captures:
        return
    defined = Defined(trace)
    for command in np.argsort(_starts_ns(trace), kind="stable").tolist():
        if capture := captures.pop(command, None):
            for each in capture.snapshots:
                mask = defined.of(each.buffer, each.offset_bytes, each.size_bytes)
                set_stored(each, defined=None if mask is None else pack(mask))
            if replayed and replayed(command, defined):
                continue
        if not captures:
            break
        defined.run(command)


def _starts_ns(trace: Trace) -> Ints:
    """A command with no usable stamps, as after a crash, starts as early as it could have: once
    it was queued, and with the last of those that its queue or its events put before it."""
    commands, timed = trace.commands, trace.commands.timed()
    starts: Ints = np.where(timed, commands.start_ns, commands.queued_ns)
    starts = np.where(starts == NO_TIME, np.maximum.accumulate(starts), starts)
    if timed.all():
        return starts
    awaited = defaultdict[int, list[int]](list)
    for command, on in zip(trace.waits.command.tolist(), trace.waits.on.tolist(), strict=True):
        awaited[command] += [on] if on != NONE else []
    latest, barrier = np.full((2, len(trace.queues)), NO_TIME)  # their starts, by queue
    for row in np.flatnonzero(commands.queue != NONE).tolist():
        queue, kind = int(commands.queue[row]), commands.kind[row]
        if not timed[row]:
            gathers = kind in (CommandKind.BARRIER, CommandKind.MARKER) and row not in awaited
            after = latest if gathers or trace.queues[queue].in_order is not False else barrier
            starts[row] = max(starts[row], after[queue], *starts[awaited.get(row, [])])
        latest[queue] = max(latest[queue], starts[row])
        if kind == CommandKind.BARRIER:
            barrier[queue] = starts[row]
    return starts
