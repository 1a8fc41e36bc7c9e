"""All that is worked out about one API trace, each part when it is first needed."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.dependence import Dependence
from lanescope.diagnose.queues.graph import Edges, greatest_before, propagate
from lanescope.diagnose.queues.host import polling, repeated_builds
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.queues.order import Order
from lanescope.diagnose.queues.timeline import DeviceTimeline
from lanescope.diagnose.queues.utilisation import Utilisation
from lanescope.diagnose.summary import command_devices
from lanescope.evidence.queues import Command, Commonest
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind, Device
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.dialects import Dialect, dialect_of


class Analysis:
    """Unless they say otherwise, its arrays have a value for each command."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.commands = commands = trace.commands
        self.device = command_devices(trace).astype(np.int64)
        self.is_kernel: Bools = commands.kind == int(CommandKind.KERNEL)
        is_work = commands.kind <= int(CommandKind.UNMAP)
        if trace.has_every_call:  # then OTHER is a migration, say, and not a profiler's annotation
            is_work |= commands.kind == int(CommandKind.OTHER)
        self.is_work: Bools = is_work
        """Whether it takes a device's time, rather than only ordering other commands."""
        self.timed: Bools = is_work & commands.timed() & (commands.end_ns >= commands.start_ns)
        """Whether it is work, with stamps that can be trusted."""

    @cached_property
    def process(self) -> Ints:
        """NONE for a command that has no queue."""
        return follow(self.commands.queue, np.array([q.process for q in self.trace.queues]))

    @cached_property
    def order(self) -> Order:
        return Order(self.trace)

    @cached_property
    def dependence(self) -> Dependence:
        # A Level Zero command may be submitted before the one that it waits for. Only then is the
        # order of submission not a possible order of execution.
        turn = np.arange(len(self.commands))
        if self.order.waits_for_later:
            turn, _ = propagate(turn, self.order.edges, np.ones_like(turn))
        return Dependence(self.trace, turn)

    @cached_property
    def utilisation(self) -> Utilisation:
        return Utilisation(self.trace, self.device)

    @cached_property
    def work(self) -> DeviceTimeline:
        """The commands that are `timed`."""
        return DeviceTimeline(self.commands, self.device, self.timed)

    @cached_property
    def kernels(self) -> DeviceTimeline:
        if self.is_kernel[self.timed].all():
            return self.work
        return DeviceTimeline(self.commands, self.device, self.timed & self.is_kernel)

    @cached_property
    def host_waiting(self) -> IntervalSet:
        """When the host polled, or was in a call that waits for a device, or in a slow enqueue."""
        calls, rows = self.trace.calls, self.order.waiting_calls
        spans_ns = [
            (calls.start_ns[rows], calls.end_ns[rows]),
            (self.order.enqueue_ns[self.slow_enqueue], self.commands.queued_ns[self.slow_enqueue]),
            polling(self.trace, self.order.enqueue_ns),
        ]
        return IntervalSet(*np.concatenate(spans_ns, axis=1))

    @cached_property
    def repeated_builds(self) -> Ints:
        """Rows of `Trace.calls`."""
        return repeated_builds(self.trace)

    @cached_property
    def slow_enqueue(self) -> Bools:
        """Whether the driver kept the host in its call for long before it even queued it."""
        enqueue_ns = self.order.enqueue_ns
        slow_enqueue: Bools = self.commands.queued_ns > enqueue_ns + thresholds.LONG_PAUSE_NS
        slow_enqueue &= (enqueue_ns != NO_TIME) & self.timed
        return slow_enqueue

    @cached_property
    def driver_pause_ns(self) -> Ints:
        """A long time for which it was ready on an idle device, as while a driver compiles it.
        No overlap removes that."""
        work, pauses_ns = self.work, np.zeros(len(self.commands), np.int64)
        ready_ns = np.maximum(self.order.enqueue_ns, self.end_of(self.last_dependency))[work.ids]
        pause_ns = work.start_ns - np.maximum(ready_ns, work.idle_from_ns)
        pauses_ns[work.ids] = np.where(pause_ns >= thresholds.LONG_PAUSE_NS, pause_ns, 0)
        return pauses_ns

    @cached_property
    def has_end(self) -> Bools:
        """Whether others can be seen to wait for it: timed work, or an event that the host set."""
        is_event = self.commands.kind == int(CommandKind.HOST_EVENT)
        ended: Bools = self.timed | (is_event & (self.commands.end_ns != NO_TIME))
        return ended

    @cached_property
    def last_dependency(self) -> Ints:
        """Of all that it was ordered after, the last to end; or NONE."""
        return self.last_before(self.order.edges, self.has_end)

    @cached_property
    def follows_on_queue(self) -> Bools:
        """Whether its last dependency is simply ahead of it on an in-order queue or list."""
        return self.in_order_with(self.last_dependency, np.arange(len(self.last_dependency)))

    @cached_property
    def events(self) -> Edges:
        """The waits, less those that an in-order queue or list implies. To wait for a marker or a
        barrier is also to wait for its last dependency."""
        waits = self.order.waits
        if len(markers := waits[~self.has_end[waits.before]]):
            behind = Edges(self.last_dependency[markers.before], markers.after)
            waits += behind[behind.before != NONE]
        return waits[~self.in_order_with(waits.before, waits.after)]

    def in_order_with(self, earlier: Ints, later: Ints) -> Bools:
        """Whether each pair shares an in-order queue or list."""
        listed = self.commands.has(CommandFlag.IN_ORDER_LIST)
        in_order = (self.order.chain[later] != NONE) | (listed[later] & listed[earlier])
        same: Bools = follow(earlier, self.commands.queue) == self.commands.queue[later]
        same &= in_order & (earlier != NONE)
        return same

    def last_before(self, edges: Edges, counted: Bools) -> Ints:
        """Each command's `counted` predecessor that ended last, looking through the others."""
        return _last_in(self._by_end, edges, counted)

    def first_after(self, edges: Edges, counted: Bools) -> Ints:
        """Likewise its successor that ended first."""
        return _last_in(self._by_end[::-1], edges.reversed(), counted)

    @cached_property
    def _by_end(self) -> Ints:
        rows = np.flatnonzero(self.has_end)
        return rows[np.argsort(self.commands.end_ns[rows], kind="stable")]

    def end_of(self, commands: Ints) -> Ints:
        """NO_TIME for NONE."""
        return follow(commands, self.commands.end_ns, NO_TIME)

    def duration_of(self, commands: Ints) -> Ints:
        return self.commands.end_ns[commands] - self.commands.start_ns[commands]

    def device_of(self, command: int) -> Device:
        index = self.device[command]
        return Device("the device") if index == NONE else self.trace.devices[index]

    def dialect_of(self, command: int) -> Dialect:
        return dialect_of(self.device_of(command).api)

    def describe(self, command: int) -> Command:
        queue = int(self.commands.queue[command])
        return Command(
            int(command),
            CommandKind(self.commands.kind[command]).name.lower(),
            self.trace.command_name(command),
            None if queue == NONE else queue,
            "" if queue == NONE else self.trace.queues[queue].name,
        )

    def commonest(self, names: NDArray[Any], weights: NDArray[Any] | None = None) -> Commonest:
        """Of the values of a `name` column."""
        totals = np.bincount(names + 1, weights)
        order = np.argsort(-totals, kind="stable")[: max(np.count_nonzero(totals), 1)]
        return Commonest(tuple(self.trace.name(index - 1) for index in order[:2]), len(order))

    def only_kernel(self, commands: Ints) -> str | None:
        """The name of the kernels among some commands, if they all have one name."""
        names = self.commands.name[commands[self.is_kernel[commands]]]
        if not len(names) or (names != names[0]).any():
            return None
        return self.trace.name(names[0]) or None

    @cached_property
    def engine(self) -> Ints:
        """A number that commands of one device, ordinal and index share; NONE if not known."""
        numbers: dict[tuple[int, int | None, int], int] = {}
        engines = [
            NONE
            if queue.engine_index is None
            else numbers.setdefault(
                (queue.device, queue.engine_ordinal, queue.engine_index), len(numbers)
            )
            for queue in self.trace.queues
        ]
        numbered = follow(self.commands.queue, np.array(engines))
        offloads = np.array([*(queue.offloads_copies for queue in self.trace.queues), False])
        copies = (CommandKind.WRITE, CommandKind.READ, CommandKind.COPY, CommandKind.FILL)
        numbered[offloads[self.commands.queue] & np.isin(self.commands.kind, copies)] = NONE
        return numbered


def _last_in(ranked: Ints, edges: Edges, counted: Bools) -> Ints:
    """Each command's `counted` predecessor that comes last in `ranked`."""
    rank = np.full(len(counted), NONE)
    if not len(edges):
        return rank
    rank[ranked] = np.arange(len(ranked))
    rank[~counted] = NONE
    return follow(greatest_before(rank, edges), ranked)


@derived()
def analysis_of(trace: Trace) -> Analysis:
    return Analysis(trace)
