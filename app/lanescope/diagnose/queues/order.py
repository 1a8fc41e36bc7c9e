"""What the program put in order: by queues, events and barriers, and by waiting on the host."""

from functools import cached_property

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.graph import (
    Edges,
    Propagated,
    next_marked,
    previous_marked,
    propagate,
    reaches,
    strands,
)
from lanescope.diagnose.queues.intervals import Moments
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

NEVER = int(np.iinfo(np.int64).max)


class Order:
    """Its arrays have a value for each command."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        commands = trace.commands
        self.clock_error_ns = max(
            [thresholds.CLOCK_ERROR_NS, *(device.clock_error_ns or 0 for device in trace.devices)]
        )

        called_ns = follow(commands.call, trace.calls.start_ns, NO_TIME)
        self.enqueue_ns = np.where(called_ns == NO_TIME, commands.queued_ns, called_ns)
        """When the call that enqueued it began, or NO_TIME."""
        host_events = commands.kind == int(CommandKind.HOST_EVENT)
        self.enqueue_ns[host_events] = commands.end_ns[host_events]

        # A queue that does not say is taken to be in order, as most are.
        chains = [
            NONE if queue.in_order is False or queue.is_engine else row
            for row, queue in enumerate(trace.queues)
        ]
        self.chain = follow(commands.queue, np.array(chains))
        """Its queue if that is in order, else NONE."""

        self.by_queue = self._by_queue()
        """The commands of each queue in turn."""
        known = (trace.waits.on != NONE) & (trace.waits.command != NONE)
        self.waits = Edges(
            trace.waits.on[known].astype(np.int64), trace.waits.command[known].astype(np.int64)
        )
        self.waits_for_later = bool((self.waits.before > self.waits.after).any())
        """Whether any command waits for one that was submitted after it."""
        self.edges = self._queue_edges() + self._barrier_edges() + self.waits
        """All the order that the devices keep. What the host waited for is in `known_by`."""

    def _by_queue(self) -> Ints:
        commands = self.trace.commands
        queued = commands.queue != NONE
        if self.trace.has_every_call:
            rows = np.flatnonzero(queued)
        else:
            # Another profiler's rows may be in any order, and its other slices order nothing.
            rows = np.flatnonzero(queued & (commands.kind != int(CommandKind.OTHER)))
            by_start = commands.timed() & ((self.chain != NONE) | (self.enqueue_ns == NO_TIME))
            time_ns = np.where(by_start, commands.start_ns, self.enqueue_ns)
            rows = rows[np.argsort(time_ns[rows], kind="stable")]
        return rows[np.argsort(commands.queue[rows], kind="stable")]

    def _queue_edges(self) -> Edges:
        rows = self.by_queue[self.chain[self.by_queue] != NONE]
        return Edges(rows[:-1], rows[1:])[self.chain[rows[:-1]] == self.chain[rows[1:]]]

    def _barrier_edges(self) -> Edges:
        """On an out-of-order queue a barrier holds back what follows it. With no wait list, a
        barrier or a marker also gathers all that precedes it."""
        commands = self.trace.commands
        rows = self.by_queue[self.chain[self.by_queue] == NONE]
        kind, queue = commands.kind[rows], commands.queue[rows]
        holds = kind == int(CommandKind.BARRIER)
        listed = np.zeros(len(commands), np.bool_)
        listed[self.waits.after] = True
        gathers = (holds | (kind == int(CommandKind.MARKER))) & ~listed[rows]
        held = Edges(follow(previous_marked(holds, queue), rows), rows)
        gathered = Edges(rows, follow(next_marked(gathers, queue), rows))
        return held[held.before != NONE] + gathered[gathered.after != NONE]

    @cached_property
    def blocking(self) -> Bools:
        """Whether its own call waited for it."""
        commands = self.trace.commands
        synchronous = np.array([*(queue.synchronous for queue in self.trace.queues), False])
        waited: Bools = commands.has(CommandFlag.BLOCKING) | synchronous[commands.queue]
        waited &= commands.call != NONE
        return waited

    @cached_property
    def waiting_calls(self) -> Ints:
        """The calls in which the host waited for a device, by the time at which they returned."""
        calls = self.trace.calls
        waits = (calls.kind == int(CallKind.FINISH)) | (calls.kind == int(CallKind.WAIT))
        waits[self.trace.commands.call[self.blocking]] = True
        waits[self.trace.syncs.call[self.trace.syncs.call != NONE]] = True
        rows = np.flatnonzero(waits & (calls.end_ns != NO_TIME) & (calls.status == 0))
        return rows[np.argsort(calls.end_ns[rows], kind="stable")]

    @cached_property
    def known_by(self) -> Ints:
        """The first call whose return told the host that it had ended, or NONE."""
        return np.append(self.waiting_calls, NONE)[self._first_waits.values]

    @cached_property
    def known_ns(self) -> Ints:
        """When that call returned, or NEVER."""
        return follow(self.known_by, self.trace.calls.end_ns, NEVER)

    @cached_property
    def _first_waits(self) -> Propagated:
        """`known_by`, as indexes into `waiting_calls`, whose length stands for none.

        To know that a command has ended is to know that its ancestors have.
        """
        commands, calls, syncs = self.trace.commands, self.trace.calls, self.trace.syncs
        waiting, never = self.waiting_calls, len(self.waiting_calls)
        index = np.full(len(calls) + 1, never)
        index[waiting] = np.arange(never)

        first = np.where(self.blocking, index[commands.call], never)
        named = syncs.command != NONE
        np.minimum.at(first, syncs.command[named], index[syncs.call[named]])
        is_finish = calls.kind[waiting] == int(CallKind.FINISH)
        finishes = waiting[is_finish & (calls.queue[waiting] != NONE)]
        if len(finishes):
            moments = Moments(finishes, calls.queue[finishes], calls.start_ns[finishes])
            first = np.minimum(
                first, index[moments.first_from(commands.queue, self._on_queue_by_ns())]
            )
        vague = is_finish & (calls.queue[waiting] == NONE)
        if not self.trace.has_wait_lists:
            vague |= (calls.kind[waiting] == int(CallKind.WAIT)) & ~np.isin(waiting, syncs.call)
        if vague.any():
            first = np.minimum(first, index[self._first_to_outlast(waiting[vague])])

        # Along in-order queues one scan does what would take `propagate` many passes.
        rows = self.by_queue[self.chain[self.by_queue] != NONE][::-1]
        lift = self.chain[rows] * (never + 1)
        first[rows] = np.minimum.accumulate(first[rows] + lift) - lift
        negated, exact = propagate(-first, self.edges.reversed())
        return Propagated(-negated, exact)

    def _on_queue_by_ns(self) -> Ints:
        """A time by which it was on its queue."""
        return np.where(self.enqueue_ns == NO_TIME, self.trace.commands.start_ns, self.enqueue_ns)

    def _first_to_outlast(self, waits: Ints) -> Ints:
        """Of waits that do not say what they are for, the first that began after each command
        was queued and returned after it had ended."""
        commands, calls = self.trace.commands, self.trace.calls
        begun = np.maximum.accumulate(calls.start_ns[waits]).searchsorted(self._on_queue_by_ns())
        ended = calls.end_ns[waits].searchsorted(commands.end_ns - self.clock_error_ns)
        return np.append(waits, NONE)[np.maximum(begun, np.where(commands.timed(), ended, 0))]

    def unordered(self, pairs: Edges) -> Bools:
        """Which pairs of commands nothing orders, either way. In doubt, a pair is ordered."""
        early, late = np.minimum(pairs.before, pairs.after), np.maximum(pairs.before, pairs.after)
        count = len(self.chain)

        # Cheap tests clear most pairs: one in-order queue, a wait on the host, one plain path.
        apart: Bools = (self.chain[early] != self.chain[late]) | (self.chain[early] == NONE)
        if apart.any():
            apart &= self.known_ns[early] > self.released_ns[late]
            apart &= self.known_ns[late] > self.released_ns[early]
        if apart.any():
            strand = strands(self.edges, count)
            apart &= strand[early] != strand[late]
        if apart.any():
            keys = early[apart] * count + late[apart]
            asked = distinct(keys)
            answers = self._have_no_path(Edges(*np.divmod(asked, count)))
            apart[apart] = answers[asked.searchsorted(keys)]
        return apart

    def _have_no_path(self, pairs: Edges) -> Bools:
        """Where a search ran out of budget, the stamps must show that the pair had no order."""
        linked, decided = self._reaches_first_of_chain(pairs)
        if self.waits_for_later:
            linked_back, decided_back = reaches(self.edges, pairs.reversed(), self.chain)
            linked, decided = linked | linked_back, decided & decided_back
        decided &= self._released.exact and self._first_waits.exact

        commands, timed = self.trace.commands, self.trace.commands.timed()
        seen_together = timed[pairs.before] & timed[pairs.after]
        for one, other in ((pairs.before, pairs.after), (pairs.after, pairs.before)):
            seen_together &= commands.start_ns[one] + self.clock_error_ns < commands.end_ns[other]
        unlinked: Bools = ~linked & (decided | seen_together)
        return unlinked

    def _reaches_first_of_chain(self, pairs: Edges) -> tuple[Bools, Bools]:
        """As `reaches`, for sorted pairs. Of those that lead from one command into one in-order
        queue, the first is asked first: a path to it answers for the rest, however far off."""
        chain = self.chain[pairs.after]
        group = pairs.before * (len(self.trace.queues) + 1) + chain
        order = np.argsort(group, kind="stable")
        follows = np.zeros(len(pairs), np.bool_)
        follows[order[1:]] = group[order[1:]] == group[order[:-1]]
        follows &= chain != NONE
        linked, decided = np.zeros_like(follows), np.ones_like(follows)
        linked[~follows], decided[~follows] = reaches(self.edges, pairs[~follows], self.chain)
        linked[order] |= follows[order] & (previous_marked(linked[order], group[order]) != NONE)
        rest = follows & ~linked
        if rest.any():
            linked[rest], decided[rest] = reaches(self.edges, pairs[rest], self.chain)
        return linked, decided

    @property
    def released_ns(self) -> Ints:
        """When the host had enqueued it, and all that it is ordered after."""
        return self._released.values

    @cached_property
    def _released(self) -> Propagated:
        return propagate(self.enqueue_ns, self.edges)
