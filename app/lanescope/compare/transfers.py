"""Checks a run's reads, writes, copies and fills against what its own memory held.

It follows what each buffer should hold, a command at a time. A kernel's first snapshot, or the data
of a read, then shows whether the transfers since did as they were asked.
"""

from dataclasses import dataclass, field

import numpy as np

from lanescope.compare.describing import facts_of
from lanescope.compare.transfer_ends import End, Ends
from lanescope.evidence.differences.outputs import FaultyTransfer
from lanescope.evidence.problems import Cropped
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.trace.api_trace import Access, BufferKind, CommandFlag, CommandKind, Uses
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE, search

_TRANSFERS = (CommandKind.READ, CommandKind.WRITE, CommandKind.COPY, CommandKind.FILL)


@dataclass
class Transfers:
    total: int = 0  # maps too, which are never checked
    checked: set[int] = field(default_factory=set)  # commands, in whole or in part
    faults: list[FaultyTransfer] = field(default_factory=list)  # the first of each function


class _Expected:
    """What a buffer should hold."""

    def __init__(self, size: int) -> None:
        self.data, self.known = np.zeros(size, np.uint8), np.zeros(size, np.bool_)
        self.unseen: list[tuple[int, slice]] = []  # transfers whose effect nothing has shown yet
        self.writes: list[tuple[int, slice]] = []  # whose own bytes were seen, but not the others

    def set(self, start: int, data: Bytes, known: Bools | bool = True) -> None:
        part = slice(start, start + len(data))
        if part.stop <= len(self.data):
            self.data[part], self.known[part] = data, known

    def overwrite(self, target: End, data: Bytes | int, known: Bools | bool) -> None:
        """Where it leaves gaps, earlier transfers go on answering for the whole span."""
        target.spread(data, self.data[target.span])
        target.spread(known, self.known[target.span])
        if target.box.size_bytes == target.box.span_bytes:
            self.settle(target.span)

    def settle(self, part: slice) -> None:
        """Earlier transfers no longer answer for these bytes, which were seen or overwritten."""
        self.unseen = [
            (command, slice(start, stop))
            for command, at in self.unseen
            for start, stop in (
                (at.start, min(at.stop, part.start)),
                (max(at.start, part.stop), at.stop),
            )
            if start < stop
        ]

    def astray(self, offset: int) -> list[int]:
        """Those that may have changed a byte that none was to write, the nearest last."""
        recent = self.unseen + self.writes
        recent.sort(key=lambda each: -max(each[1].start - offset, offset - each[1].stop))
        return [command for command, _ in recent]


def check_transfers(trace: Trace, side: str) -> Transfers:
    found = Transfers(int(trace.commands.transfers().sum()))
    is_kept = (trace.captures or trace.host_data) and trace.source != Source.RERUN
    if is_kept and (found.total or trace.images):
        checker = _Checker(trace, side, found)
        for command in trace.steps.order.tolist():
            checker.visit(command)
    return found


class _Checker:
    def __init__(self, trace: Trace, side: str, found: Transfers) -> None:
        self._trace, self._side, self.found = trace, side, found
        self._ends = Ends(trace)
        uses, buffers = trace.uses, trace.buffers
        self._followed = np.zeros(len(buffers), np.bool_)
        self._followed[uses.buffer[np.isin(trace.commands.kind[uses.command], _TRANSFERS)]] = True
        self._copied_in = (buffers.kind == BufferKind.IMAGE) & buffers.from_host & ~buffers.on_host
        self._followed = (self._followed | self._copied_in) & ~buffers.host_visible
        self._uses_left = np.bincount(uses.buffer, minlength=len(buffers))
        self._overlapping = _overlapping(trace)
        self._expected: dict[int, _Expected] = {}
        is_cropped = any(each.is_of(Cropped) for each in trace.problems)
        self._initial = {
            each.buffer: each for each in trace.payloads if each.command == NONE and not is_cropped
        }

    def visit(self, command: int) -> None:
        trace, flags = self._trace, self._trace.commands.flags[command]
        rows = slice(*(search(trace.uses.command, command, after=end) for end in (False, True)))
        uses, capture = trace.uses.take(rows), trace.capture_of(command)
        kind = trace.commands.kind[command]
        is_sound = command not in self._overlapping and not flags & (
            CommandFlag.FAILED | CommandFlag.UNKNOWN_OUTCOME
        )
        if is_sound and capture and capture.snapshots:
            self._kernel(capture)
        elif is_sound and (ends := self._ends_of(command, uses)):
            self._transfer(command, *ends)
        elif is_sound and kind == CommandKind.UNMAP and (ends := self._ends.of(command, uses)):
            self._unmap(ends[1])
        else:
            self._forget(command, uses)
        for buffer in uses.buffer.tolist():
            self._uses_left[buffer] -= 1
            if not self._uses_left[buffer]:
                self._expected.pop(buffer, None)

    def _ends_of(self, command: int, uses: Uses) -> tuple[End, End] | None:
        commands = self._trace.commands
        is_known = len(uses) and commands.flags[command] & CommandFlag.USES_KNOWN
        if commands.kind[command] not in _TRANSFERS or not is_known:
            return None
        return self._ends.of(command, uses)

    def _memory(self, buffer: int) -> _Expected | None:
        if buffer != NONE and buffer not in self._expected and self._followed[buffer]:
            self._expected[buffer] = _Expected(int(self._trace.buffers.size_bytes[buffer]))
            if initial := self._initial.pop(buffer, None):
                self._expected[buffer].set(initial.offset_bytes, initial.data)
        return self._expected.get(buffer)

    def _forget(self, command: int, uses: Uses) -> None:
        trace, kind = self._trace, self._trace.commands.kind[command]
        written = uses.buffer[uses.access & int(Access.WRITE) != 0].tolist()
        if not trace.commands.flags[command] & CommandFlag.USES_KNOWN and kind not in (
            CommandKind.MARKER,
            CommandKind.BARRIER,
        ):
            written = [*self._expected, *self._initial]
        for buffer in written:
            self._expected.pop(buffer, None)
            self._initial.pop(buffer, None)

    def _kernel(self, capture: Capture) -> None:
        command, writers = capture.command, concurrent_writers_of(self._trace)
        for each in capture.snapshots:
            is_new_image = self._copied_in[each.buffer] and each.buffer in self._initial
            if (memory := self._memory(each.buffer)) is None:
                continue
            others = (find(command, each.buffer) for find in (writers.earlier, writers.later))
            if any(map(len, others)) or each.after is None:
                del self._expected[each.buffer]
                continue
            if is_new_image and len(memory.data) == each.size_bytes:  # with the host's pitches
                values = memory.data, np.asarray(each.before)
                if (wrong := memory.known & (values[0] != values[1])).any():
                    self._blame([command], None, each.buffer, 0, wrong, values)
            self._see(command, each.buffer, memory, each.offset_bytes, each.before)
            known = True if each.defined is None else each.defined | (each.before != each.after)
            memory.set(each.offset_bytes, each.after, known)

    def _unmap(self, target: End) -> None:
        """The host's bytes take the place of what transfers had left there."""
        if into := self._memory(target.buffer):
            is_seen = target.seen is not None
            into.overwrite(
                target, 0 if target.seen is None else target.gather(target.seen), is_seen
            )

    def _transfer(self, command: int, source: End, target: End) -> None:
        into = self._memory(target.buffer)
        origin = self._memory(source.buffer) if source.seen is None else None
        if target.seen is not None:
            self._compare(command, source, origin, target, target.seen)
        elif into and (origin or source.seen is not None):
            self._expect(command, source, origin, target, into)
        elif into:
            del self._expected[target.buffer]

    def _compare(
        self, command: int, source: End, origin: _Expected | None, target: End, result: Bytes
    ) -> None:
        """For a transfer whose result was kept."""
        faults, into = len(self.found.faults), self._memory(target.buffer)
        moved, span = target.gather(result), np.zeros(source.box.span_bytes, np.uint8)
        if origin:
            shown = source.spread(True, np.zeros(len(span), np.bool_))
            data = source.spread(moved, span)
            self._see(command, source.buffer, origin, source.start, data, shown, (source, target))
        elif source.seen is not None:
            self.found.checked.add(command)
            sent = target.spread(source.gather(source.seen), result.copy())
            if (wrong := sent != result).any():
                named = source if target.buffer == NONE else target
                self._blame([command], None, named.buffer, named.start, wrong, (sent, result))
        if into:
            into.writes.append((command, target.span))
            gaps = target.spread(False, np.ones(len(result), np.bool_))
            self._see(NONE, target.buffer, into, target.start, result, gaps)
            if len(self.found.faults) > faults:
                into.known[:] = False  # Its data may have gone anywhere.
            into.set(target.start, result)
            into.settle(target.span)

    def _expect(
        self, command: int, source: End, origin: _Expected | None, target: End, into: _Expected
    ) -> None:
        """For one whose result only a later command can show."""
        # What nothing has shown yet may be wrong already, by no fault of this copy's.
        earlier = [each for each, _ in origin.unseen] if origin else []
        if origin:
            sent, known = (source.gather(each[source.span]) for each in (origin.data, origin.known))
            into.overwrite(target, sent, known)
        elif source.seen is not None:
            into.overwrite(target, source.gather(source.seen), True)
        into.unseen += [(each, target.span) for each in dict.fromkeys([*earlier, command])]

    def _see(
        self,
        command: int,
        buffer: int,
        memory: _Expected,
        start: int,
        data: Bytes,
        shown: Bools | bool = True,
        ends: tuple[End, End] | None = None,
    ) -> None:
        """`command` is the kernel or the transfer that read the data; NONE for the tracer. A copy
        with `ends` shows its source by what it left in its target, which is then the one named."""
        part = slice(start, start + len(data))
        if part.stop > len(memory.data):
            return
        is_kernel = command != NONE and self._trace.commands.kind[command] == CommandKind.KERNEL
        is_read = command != NONE and not is_kernel
        known = memory.known[part] & shown
        wrong = known & (memory.data[part] != data)

        def among(mask: Bools) -> list[int]:
            spans = ((n, at.start - start, at.stop - start) for n, at in memory.unseen)
            return [n for n, low, high in spans if mask[max(low, 0) : max(high, 0)].any()]

        self.found.checked.update(among(known), [command] if is_read and known.any() else [])
        if wrong.any():
            suspects = among(wrong) or (
                [] if is_read else memory.astray(start + int(wrong.argmax()))
            )
            values = memory.data[part], data
            if ends and ends[1].buffer != NONE:
                source, target = ends
                buffer, first = target.buffer, target.start
                wrong_there, *moved = (
                    target.spread(source.gather(each), np.zeros(target.box.span_bytes, each.dtype))
                    for each in (wrong, *values)
                )
                blamed = [*suspects, command]
                self._blame(blamed, None, buffer, first, wrong_there, (moved[0], moved[1]))
            elif suspects or is_read:
                shown_by = command if suspects and is_read else None
                self._blame(suspects or [command], shown_by, buffer, start, wrong, values)
            memory.known[part] &= ~wrong
        memory.writes = [] if is_kernel else memory.writes
        if np.all(shown):
            memory.settle(part)

    def _blame(
        self,
        suspects: list[int],
        shown_by: int | None,
        buffer: int,
        start: int,
        wrong: Bools,
        values: tuple[Bytes, Bytes],
    ) -> None:
        trace, first = self._trace, int(wrong.argmax())
        command = suspects[-1]
        kind = CommandKind(trace.commands.kind[command])
        others = [each for each in dict.fromkeys(suspects) if each != command]
        if any(each.command.name == trace.command_name(command) for each in self.found.faults):
            return
        others += [] if shown_by is None else [shown_by]
        self.found.faults.append(
            FaultyTransfer(
                facts_of(trace, command, self._side),
                "creation" if kind == CommandKind.KERNEL else kind.name.lower(),
                trace.buffer_name(buffer),
                start + first,
                int(wrong.sum()),
                int(values[0][first]),
                int(values[1][first]),
                tuple((each, trace.command_name(each)) for each in others),
                trace.channel_name(buffer, start + first),
            )
        )


def _overlapping(trace: Trace) -> set[int]:
    """The commands that may have run at once with another that uses one of their buffers."""
    uses, commands, found = trace.uses, trace.commands, set()
    timed, order = commands.timed(), np.argsort(uses.buffer, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(uses.buffer[order])) + 1):
        users = np.unique(uses.command[rows])
        queues = np.unique(commands.queue[users]).tolist()
        if len(queues) == 1 and queues[0] != NONE and trace.queues[queues[0]].in_order:
            continue
        if not timed[users].all():
            found.update(users.tolist())
            continue
        users = users[np.argsort(commands.start_ns[users], kind="stable")]
        starts, ends = commands.start_ns[users], commands.end_ns[users]
        found.update(users[1:][starts[1:] < np.maximum.accumulate(ends)[:-1]].tolist())
        found.update(users[:-1][ends[:-1] > starts[1:]].tolist())
    return found
