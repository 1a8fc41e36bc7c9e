"""Commands that were ready, but stood in their queue behind one that waited for an event."""

import numpy as np

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import pick
from lanescope.replay.arrays import Bools, Ints, changes
from lanescope.trace.run import NO_TIME, CommandFlag
from lanescope.trace.table import NONE

_LEAST_NS = 50_000


class Blocked:
    """Its arrays have a value for each such command."""

    def __init__(self, run: Analysis) -> None:
        self.run = run
        rows = np.empty(0, np.int64)
        # Without buffer uses, what follows a blocked command most likely needs it.
        if len(run.events) and len(run.trace.uses):
            rows = run.order.by_queue[run.timed[run.order.by_queue]]
        self.commands = self.head = self.awaited = rows
        self.ready_ns = self.freed_ns = self.lost_ns = rows
        self.followed = np.zeros(len(rows), np.bool_)
        if len(rows):
            self._find(rows)

    def _find(self, rows: Ints) -> None:
        run, commands = self.run, self.run.commands
        first = changes(commands.queue[rows])
        head = np.where(first, NONE, np.roll(rows, 1))
        awaited = pick(run.gate, head)
        freed_ns = run.end_of(awaited)

        ready_ns = run.order.handed_ns[rows]
        for edges in (run.events, run.dependence.needs):
            ready_ns = np.maximum(ready_ns, run.end_of(run.last_before(edges, run.has_end)[rows]))
        ahead_of_head = np.where(first, NONE, np.roll(head, 1))
        in_order = run.in_order_with(head, rows)
        ready_ns = np.maximum(ready_ns, np.where(in_order, run.end_of(ahead_of_head), NO_TIME))

        found = (awaited != NONE) & (ready_ns != NO_TIME) & (ready_ns + _LEAST_NS < freed_ns)
        found &= ~run.gated_by_queue[head] & self._waits_for_event(head, awaited)
        found &= commands.start_ns[rows] >= commands.start_ns[head]
        found &= in_order | (run.end_of(run.gate[rows]) <= ready_ns)
        found &= commands.has(CommandFlag.USES_KNOWN)[rows] | np.isin(rows, run.trace.uses.command)
        next_ns = np.roll(run.order.handed_ns[rows], -1)
        followed = ~np.roll(first, -1) & (next_ns < freed_ns)

        found[found] = self._room(rows[found], ready_ns[found], freed_ns[found]) >= _LEAST_NS
        self.commands, self.head, self.awaited = rows[found], head[found], awaited[found]
        self.ready_ns, self.freed_ns = ready_ns[found], freed_ns[found]
        self.followed = followed[found]
        """Whether more commands stood behind it."""
        self.lost_ns = self._room(self.commands, self.ready_ns, self.freed_ns)
        """For how long it could have run meanwhile."""

    def _waits_for_event(self, head: Ints, awaited: Ints) -> Bools:
        """Rather than for a barrier in its own queue, which holds back both on purpose."""
        run = self.run
        elsewhere = run.commands.queue[awaited] != run.commands.queue[head]
        named = run.last_before(run.events, run.has_end)[head] == awaited
        either: Bools = elsewhere | named
        return either

    def _room(self, commands: Ints, from_ns: Ints, to_ns: Ints) -> Ints:
        """How long the device had room for each command, between two times."""
        run, work = self.run, self.run.work
        kernel, share = run.is_kernel[work.ids], run.load.share[work.ids]
        crowded = np.zeros(len(run.commands), np.bool_)
        crowded[run.kernels.ids] = ~run.kernels.alone
        device = run.device[commands]
        span = work.apart(device, from_ns), work.apart(device, to_ns)
        taken = np.select(
            [~run.is_kernel[commands], run.load.share[commands] > 0.5],
            [work.coverage(~kernel).within(*span), work.coverage(kernel).within(*span)],
            work.coverage(kernel & ((share > 0.5) | crowded[work.ids])).within(*span),
        )
        return to_ns - from_ns - taken
