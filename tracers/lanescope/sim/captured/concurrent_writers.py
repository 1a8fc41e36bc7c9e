"""The commands that may have written a buffer while a kernel's snapshots of it were being taken.

A snapshot says when its copies were made. Where it does not, as in the first release's traces, the
first may have started as soon as the kernel's waits were over, long before the kernel did, and the
second is known to be over only when its queue has moved on.
"""

import weakref
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.api_trace import NO_TIME, Access, CallKind, CommandFlag, CommandKind, Uses
from lanescope.trace.captures import Capture, Snapshot
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, spans
from lanescope.trace.touched import must_touch

_UNTIMED = CommandFlag.SUSPECT | CommandFlag.UNKNOWN_OUTCOME
_NEVER = int(np.iinfo(np.int64).max)


@derived()
def concurrent_writers_of(trace: Trace) -> "ConcurrentWriters":
    # It is kept in the trace, and must not keep that alive.
    return ConcurrentWriters(weakref.proxy(trace))


class ConcurrentWriters:
    """It caches its answers, so get it from `concurrent_writers_of`."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._writes = cache(self._find_writes)
        self._ordering_points = cache(self._find_ordering_points)
        self._during = cache(self._find_during)

    def earlier(self, command: int, buffer: int) -> Uses:
        """The writes that began before the kernel, and that its first snapshot may lack."""
        writes, turn = self._during(command, buffer), self._trace.steps.turn
        return writes.take(turn[writes.command] < turn[command])

    def later(self, command: int, buffer: int) -> Uses:
        """The writes that began after the kernel did, and that its second snapshot may show."""
        writes, turn = self._during(command, buffer), self._trace.steps.turn
        return writes.take(turn[writes.command] > turn[command])

    def surely_written(self, command: int, snapshot: Snapshot) -> NDArray[np.bool_]:
        """Which of a snapshot's bytes the commands that ran between its two copies must write."""
        uses, others = self._trace.uses, self._during(command, snapshot.buffer).command
        others = np.unique(others)
        first, end = (uses.command.searchsorted(others, side) for side in ("left", "right"))
        rows = spans(first, end - first)
        writes = must_touch(self._trace, rows[uses.buffer[rows] == snapshot.buffer])
        writes = writes.take(writes.access & int(Access.WRITE) != 0)
        covered = np.zeros(snapshot.size_bytes, np.bool_)
        starts = writes.offset_bytes - snapshot.offset_bytes
        for start, end in zip(starts.clip(0), (starts + writes.size_bytes).clip(0), strict=True):
            covered[start:end] = True
        return covered

    def later_writer(self, command: int, buffer: int, span: range) -> int | None:
        """A later command that may have put in some bytes what the second snapshot shows there."""
        if (seen := self.snapshot_bytes(command, buffer, span)) is None:
            return None
        for other in within(self.later(command, buffer), span).command.tolist():
            theirs = self.snapshot_bytes(other, buffer, span)
            if theirs is None or theirs[0] not in (seen[1], theirs[1]):
                return int(other)
        return None

    def snapshot_bytes(self, command: int, buffer: int, span: range) -> tuple[bytes, bytes] | None:
        """Some bytes as a command's two snapshots have them."""
        capture = self._trace.capture_of(command)
        for each in capture.snapshots if capture else ():
            start, stop = span.start - each.offset_bytes, span.stop - each.offset_bytes
            holds = each.buffer == buffer and start >= 0 and stop <= each.size_bytes
            if holds and each.after is not None:
                return each.before[start:stop].tobytes(), each.after[start:stop].tobytes()
        return None

    def _find_during(self, command: int, buffer: int) -> Uses:
        commands, (writes, queues) = self._trace.commands, self._writes(buffer)
        queue = int(commands.queue[command])
        in_order = self._is_in_order(queue)
        alone = in_order and queues <= {queue}
        if alone or (capture := self._trace.capture_of(command)) is None:
            return Uses()
        others = writes.command
        opens_ns, closes_ns = self._window_ns(capture, buffer)
        during = (commands.end_ns[others] > opens_ns) & (commands.start_ns[others] < closes_ns)
        during &= commands.queue[others] != queue if in_order else others != command
        return writes.take(during)

    def _window_ns(self, capture: Capture, buffer: int) -> tuple[int, int]:
        """From the start of the first copy of a buffer to the end of the second."""
        command, commands = capture.command, self._trace.commands
        own = [each for each in capture.snapshots if each.buffer == buffer]
        leads = [each.lead_ns for each in own if each.lead_ns is not None]
        lags = [each.lag_ns for each in own if each.lag_ns is not None]
        if not 0 < len(own) == len(leads) == len(lags) or commands.flags[command] & _UNTIMED:
            return self._opens_ns(command), self._closes_ns(command)
        start_ns, end_ns = int(commands.start_ns[command]), int(commands.end_ns[command])
        return start_ns - max(leads), end_ns + max(lags)

    def _opens_ns(self, command: int) -> int:
        """When the first copy was free to start."""
        trace, commands = self._trace, self._trace.commands
        points = self._ordering_points(int(commands.queue[command]))
        awaited = trace.waits.on[(trace.waits.command == command) & (trace.waits.on != NONE)]
        awaited = np.append(awaited, points[: points.searchsorted(command)][-1:])
        call = commands.call[command]
        enqueued_ns = commands.queued_ns[command] if call == NONE else trace.calls.start_ns[call]
        if enqueued_ns == NO_TIME:
            enqueued_ns = commands.start_ns[command]
        ready_ns = commands.end_ns[awaited].max(initial=enqueued_ns)
        return int(min(ready_ns, commands.start_ns[command]))

    def _closes_ns(self, command: int) -> int:
        """When the second copy was sure to have ended."""
        calls, commands = self._trace.calls, self._trace.commands
        queue, call = int(commands.queue[command]), int(commands.call[command])
        points = self._ordering_points(queue)
        following = points[points.searchsorted(command, "right") :][:1]
        closes_ns = commands.start_ns[following].min(initial=_NEVER)
        if call != NONE:
            finishes = (calls.kind == CallKind.FINISH) & (calls.queue == queue)
            finishes &= (calls.start_ns > calls.start_ns[call]) & (calls.end_ns != NO_TIME)
            closes_ns = calls.end_ns[finishes].min(initial=closes_ns)
        return int(max(closes_ns, commands.end_ns[command]))

    def _find_writes(self, buffer: int) -> tuple[Uses, set[int]]:
        """The timed writes to a buffer, and the queues that they are on."""
        uses, commands = self._trace.uses, self._trace.commands
        writes = uses.take((uses.buffer == buffer) & (uses.access & int(Access.WRITE) != 0))
        writes = writes.take((commands.timed() & commands.ran())[writes.command])
        return writes, set(commands.queue[writes.command].tolist())

    def _find_ordering_points(self, queue: int) -> NDArray[np.intp]:
        """The commands of a queue that no later one can overtake: all if it is in order, or else
        its barriers.
        """
        commands = self._trace.commands
        points = (commands.queue == queue) & commands.timed()
        if not self._is_in_order(queue):
            points &= commands.kind == CommandKind.BARRIER
        return np.flatnonzero(points)

    def _is_in_order(self, queue: int) -> bool:
        return queue == NONE or self._trace.queues[queue].in_order is not False


def within(writes: Uses, span: range) -> Uses:
    """The writes that overlap a range of bytes."""
    ends = writes.offset_bytes + writes.size_bytes
    return writes.take((writes.offset_bytes < span.stop) & (ends > span.start))
