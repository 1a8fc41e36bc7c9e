"""Groups the stalls of kernels that ran in turn, and says where overlap was possible at all."""

from functools import cached_property

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.blocked import blocked_commands
from lanescope.diagnose.queues.graph import Edges
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.queues.stalls import Stall, stalls_of
from lanescope.trace.api_trace import NO_TIME, CommandFlag
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.joins import follow


class KernelPairs:
    """Its arrays follow `Analysis.kernels`: each kernel is `later`, after `earlier`.

    A pair of one device and process is `overlapped`, `dependent`, `no_room` or `could_overlap`.
    The stall of the later kernel then puts the last sort in at most one of the groups `by_...`.
    """

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, kernels = analysis, analysis.kernels
        self.later, self.earlier = kernels.ids, np.roll(kernels.ids, 1)
        queue, process = analysis.commands.queue[self.later], analysis.process[self.later]
        is_queue = np.array([*(not each.is_engine for each in analysis.trace.queues), False])
        self.same_queue: Bools = (queue == np.roll(queue, 1)) & is_queue[queue]
        share = analysis.utilisation.share[self.later]
        self.has_room: Bools = share + np.roll(share, 1) <= 1

        is_pair = ~kernels.first & (process == np.roll(process, 1))
        serial = is_pair & kernels.alone & np.roll(kernels.alone, 1)
        self.overlapped: Bools = is_pair & ~serial
        """One of the two ran beside some kernel."""
        self.dependent: Bools = (
            serial & self._joined_by(analysis.dependence.needs) if serial.any() else serial
        )
        self.no_room: Bools = serial & ~self.dependent & ~self.has_room
        self.could_overlap: Bools = serial & ~self.dependent & self.has_room

    @cached_property
    def enqueued_late(self) -> Bools:
        """Whether they could overlap, but the earlier had ended when the later was enqueued."""
        ended_ns = np.roll(self.analysis.kernels.end_ns, 1)
        return self.could_overlap & (self.analysis.order.enqueue_ns[self.later] >= ended_ns)

    @cached_property
    def host_waited(self) -> Bools:
        """Whether the host waited for the earlier kernel before it enqueued the later."""
        order = self.analysis.order
        return order.known_ns[self.earlier] <= order.enqueue_ns[self.later]

    @cached_property
    def _stall(self) -> Ints:
        """The later kernel's `Stall`, if that kept it from running beside the earlier.
        One that stood behind a blocked command is `head-of-line`'s."""
        if not self.could_overlap.any():
            return np.zeros(len(self.later), np.int64)
        stalls, later = stalls_of(self.analysis), self.later
        held = self.could_overlap & ~self.host_waited & stalls.enqueued_in_time[later]
        held &= stalls.kernel_waited_for[later] == self.earlier
        held &= ~np.isin(later, blocked_commands(self.analysis).command)
        return np.where(held, stalls.reason[later], Stall.UNKNOWN)

    @cached_property
    def by_host_wait(self) -> Bools:
        """Without the wait, the host would have come in time. A wait after a batch is left out
        while its queue runs each batch one by one: removing it would change nothing."""
        waited: Bools = self.could_overlap & self.host_waited
        if not waited.any():
            return waited
        waited[waited] = self._host_was_free(self.earlier[waited], self.later[waited])
        if (waited & self.same_queue).any() and (self.could_overlap & ~self.host_waited).any():
            in_batch = self.same_queue & (self._stall != Stall.UNKNOWN)
            waited &= ~(self.same_queue & (np.roll(in_batch, 1) | np.roll(in_batch, -1)))
        return waited

    @cached_property
    def by_in_order_queue(self) -> Bools:
        held: Bools = self._stall != Stall.UNKNOWN
        held[held] = self.analysis.in_order_with(self.earlier[held], self.later[held])
        return held

    @cached_property
    def by_event(self) -> Bools:
        """Or by a barrier, and perhaps through commands that are not kernels."""
        analysis = self.analysis
        held: Bools = (self._stall != Stall.UNKNOWN) & ~self.by_in_order_queue
        if held.any():
            ordered_after = analysis.last_before(
                analysis.order.edges, analysis.is_kernel & analysis.timed
            )
            held &= ordered_after[self.later] == self.earlier
        return held

    @cached_property
    def by_shared_engine(self) -> Bools:
        """On an engine that kept two queues apart, never overlapped kernels, and has others
        beside it. It then explains each of those queues' own kernels too."""
        busy: Bools = self._unordered & (self._stall == Stall.ENGINE_BUSY)
        if not busy.any():
            return busy
        engine = self.analysis.engine[self.later]
        busy &= (self.engine_count != 1) & ~self._overlap_seen(engine)
        return busy & np.isin(engine, engine[busy & ~self.same_queue])

    @cached_property
    def by_host_scope(self) -> Bools:
        """Only pairs with host-scope events were kept apart, and no such kernel was ever joined.
        The driver is as good a suspect, unless it overlapped other kernels, or the program's own
        events were seen to keep two queues of the device apart."""
        held, kernels = self._unordered & ~self.by_shared_engine, self.analysis.kernels
        if not held.any():
            return held
        scoped = self.analysis.commands.has(CommandFlag.HOST_SCOPE_EVENT)[self.later]
        if (held & ~_either(scoped)).any() or (kernels.joins & np.roll(scoped, 1)).any():
            return np.zeros_like(held)
        own = scoped & ~self.analysis.commands.has(CommandFlag.INJECTED_EVENT)[self.later]
        seen = np.isin(kernels.device, kernels.device[held & ~self.same_queue & _either(own)])
        blamed: Bools = held & (self.engine_count != 1)
        return blamed & (seen | self.overlaps_without_host_scope)

    @cached_property
    def by_driver(self) -> Bools:
        """The driver never overlapped kernels placed like these. If it did, it was chance that
        kept these apart."""
        held, kernels = (
            self._unordered & ~self.by_shared_engine & ~self.by_host_scope,
            self.analysis.kernels,
        )
        if not held.any():
            return held
        within = self._overlap_seen(self.analysis.commands.queue[self.later].astype(np.int64))
        across = np.isin(kernels.device, kernels.device[kernels.joins & ~self.same_queue])
        return held & ~np.where(self.same_queue, within, across)

    @cached_property
    def _unordered(self) -> Bools:
        """Nothing ordered them, and the later was ready well before the earlier ended."""
        held: Bools = (self._stall >= Stall.DEVICE_FULL) & ~self.by_in_order_queue & ~self.by_event
        if held.any():
            kernels = self.analysis.kernels
            nearly_over_ns = kernels.end_ns - thresholds.PROMPT_SHARE * kernels.duration_ns
            held &= stalls_of(self.analysis).ready_ns[self.later] <= np.roll(nearly_over_ns, 1)
        return held

    @cached_property
    def engine_count(self) -> Ints:
        """How many indexes the later kernel's ordinal has; 0 if that is not known."""
        trace = self.analysis.trace
        counts = [
            sum(g.count for g in trace.devices[q.device].engines if g.ordinal == q.engine_ordinal)
            for q in trace.queues
        ]
        return follow(self.analysis.commands.queue[self.later], np.array(counts), 0)

    @cached_property
    def overlaps_without_host_scope(self) -> bool:
        scoped = self.analysis.commands.has(CommandFlag.HOST_SCOPE_EVENT)[self.later]
        return bool((self.analysis.kernels.joins & ~_either(scoped)).any())

    @property
    def only_reuses_buffers(self) -> Bools:
        """Whether they are `dependent`, though neither takes any data from the other."""
        if not self.dependent.any():
            return self.dependent
        return self.dependent & ~self._joined_by(self.analysis.dependence.feeds)

    def _joined_by(self, edges: Edges) -> Bools:
        """Either way round, and perhaps through commands that are not kernels."""
        needed = self.analysis.last_before(edges, self.analysis.is_kernel & self.analysis.timed)
        either: Bools = (needed[self.later] == self.earlier) | (needed[self.earlier] == self.later)
        return either

    def _host_was_free(self, earlier: Ints, later: Ints) -> Bools:
        """Whether its own work between the two enqueues took less time than the earlier kernel."""
        analysis = self.analysis
        from_ns = follow(analysis.commands.call[earlier], analysis.trace.calls.end_ns, NO_TIME)
        from_ns = np.where(from_ns == NO_TIME, analysis.commands.start_ns[earlier], from_ns)
        to_ns = analysis.order.enqueue_ns[later]
        own_ns = to_ns - from_ns - analysis.host_waiting.within(from_ns, to_ns)
        # Repeated builds are a finding of their own.
        calls, builds = analysis.trace.calls, analysis.repeated_builds
        own_ns -= IntervalSet(calls.start_ns[builds], calls.end_ns[builds]).within(from_ns, to_ns)
        return own_ns < analysis.duration_of(earlier)

    def _overlap_seen(self, group: Ints) -> Bools:
        """Whether two kernels ever overlapped in the later one's group: its queue, or engine."""
        return np.isin(group, group[self.analysis.kernels.joins & (group == np.roll(group, 1))])


def _either(of_later: Bools) -> Bools:
    """Whether something holds for either kernel of each pair."""
    return of_later | np.roll(of_later, 1)


@derived()
def pairs_of(analysis: Analysis) -> KernelPairs:
    return KernelPairs(analysis)
