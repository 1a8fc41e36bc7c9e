"""The one table of why each command started when it did."""

from enum import IntEnum
from functools import cached_property

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.intervals import Moments
from lanescope.diagnose.queues.utilisation import FULL
from lanescope.trace.api_trace import NO_TIME, CallKind
from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE


class Stall(IntEnum):
    """The last thing that a command waited for."""

    UNKNOWN = 0
    HOST = 1  # to enqueue it
    IN_ORDER = 2  # the command ahead of it on an in-order queue or list
    EVENT = 3  # or a barrier
    # With the rest it was ready, and yet started only as another command ended.
    DEVICE_FULL = 4
    ENGINE_BUSY = 5
    DRIVER = 6


class Stalls:
    """Unless they say otherwise, its arrays have a value for each command."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        dependency_ns, enqueue_ns = (
            analysis.end_of(analysis.last_dependency),
            analysis.order.enqueue_ns,
        )
        self.ready_ns = np.maximum(dependency_ns, enqueue_ns)
        """When it had been enqueued, and all that it was ordered after had ended."""

        ordered = (
            analysis.timed & (analysis.last_dependency != NONE) & (dependency_ns >= enqueue_ns)
        )
        held, obstacle = self._obstacles()
        self.waited_for = np.where(ordered, analysis.last_dependency, NONE)
        """A command, or NONE."""
        self.waited_for[held] = obstacle

        self.reason = np.select(
            [
                ordered & analysis.follows_on_queue,
                ordered,
                analysis.timed & (enqueue_ns != NO_TIME),
            ],
            np.array([Stall.IN_ORDER, Stall.EVENT, Stall.HOST], np.uint8),
        )
        """A `Stall`."""
        if len(held):
            engine = analysis.engine[held]
            same_engine = (engine == analysis.engine[obstacle]) & (engine != NONE)
            self.reason[held] = np.select(
                [self._was_full(held, obstacle), same_engine],
                [Stall.DEVICE_FULL, Stall.ENGINE_BUSY],
                Stall.DRIVER,
            )

    @cached_property
    def since_ns(self) -> Ints:
        """When what it waited for was over, or NO_TIME."""
        ended_ns = self.analysis.end_of(self.waited_for)
        return np.where(self.waited_for == NONE, self.analysis.order.enqueue_ns, ended_ns)

    @cached_property
    def delayed(self) -> Bools:
        """Whether, once ready, it took far longer to start than a launch does, with nothing in
        its way."""
        analysis, ids = self.analysis, self.analysis.work.ids
        ready_ns = _or_zero(self.ready_ns[ids], analysis.work.start_ns)
        waited_ns = ready_ns - _or_zero(analysis.order.enqueue_ns[ids], analysis.work.start_ns)
        delayed = np.zeros(len(self.reason), np.bool_)
        delayed[ids] = ~_is_prompt(
            ready_ns, analysis.work.start_ns, waited_ns, thresholds.SLOW_LAUNCH_NS
        )
        return delayed & (self.reason < Stall.DEVICE_FULL)

    @cached_property
    def unflushed(self) -> Bools:
        """Whether it was `delayed` mostly while queued but not submitted."""
        analysis, ids = self.analysis, np.flatnonzero(self.delayed & ~self.analysis.slow_enqueue)
        start_ns = analysis.commands.start_ns[ids]
        delay_ns = start_ns - _or_zero(self.ready_ns[ids], start_ns)
        unflushed = np.zeros(len(self.reason), np.bool_)
        unflushed[ids] = _is_prompt(analysis.commands.submitted_ns[ids], start_ns, delay_ns, 0)
        return unflushed

    @cached_property
    def kernel_waited_for(self) -> Ints:
        """`waited_for`, followed back through commands that are not kernels."""
        found, is_between = self.waited_for.copy(), np.append(~self.analysis.is_kernel, False)
        rows = np.flatnonzero(is_between[found])
        for _ in range(len(rows).bit_length()):  # each round doubles the steps, even on a cycle
            found[rows] = found[found[rows]]
            rows = rows[is_between[found[rows]]]
        return found

    @cached_property
    def enqueued_in_time(self) -> Bools:
        """Whether it had been enqueued when `kernel_waited_for` ended. Where the trace lacks the
        call, a prompt start stands for that."""
        analysis, kernel = self.analysis, self.kernel_waited_for
        enqueue_ns, ended_ns = analysis.order.enqueue_ns, analysis.end_of(kernel)
        in_time = enqueue_ns < ended_ns
        ids = np.flatnonzero(in_time & (enqueue_ns == NO_TIME))
        lasted_ns, start_ns = analysis.duration_of(kernel[ids]), analysis.commands.start_ns[ids]
        in_time[ids] = _is_prompt(ended_ns[ids], start_ns, lasted_ns, thresholds.SLOW_LAUNCH_NS)
        return in_time

    def _obstacles(self) -> tuple[Ints, Ints]:
        """The commands that were ready well before they started, and then started just as another
        on their device ended; and those others."""
        work = self.analysis.work
        rows = np.flatnonzero(work.start_ns - thresholds.AT_ONCE_NS > self.ready_ns[work.ids])
        if not len(rows):
            return rows, rows
        ids, start_ns = work.ids[rows], work.start_ns[rows]
        ready_ns = _or_zero(self.ready_ns[ids], start_ns)
        # Neighbours may overlap at their edges. So after a wait that no launch explains, one that
        # ended just after this one started still counts.
        in_turn = (work.alone & np.roll(work.alone, 1))[rows]
        in_turn &= start_ns - ready_ns > thresholds.SLOW_LAUNCH_NS
        edge_ns = np.where(in_turn, work.idle_from_ns[rows], start_ns)
        until_ns = np.maximum(start_ns + thresholds.EDGE_NS, edge_ns)
        near = (work.end_ns > ready_ns.min()) & (work.end_ns <= until_ns.max())
        ends = Moments(work.ids[near], work.device[near], work.end_ns[near])
        obstacle = ends.last_until(work.device[rows], np.minimum(until_ns, work.end_ns[rows] - 1))
        cleared_ns = self.analysis.end_of(obstacle)
        prompt = _is_prompt(cleared_ns, start_ns, start_ns - ready_ns, thresholds.AT_ONCE_NS)
        found = prompt & (cleared_ns > ready_ns)
        return ids[found], obstacle[found]

    def _was_full(self, commands: Ints, obstacle: Ints) -> Bools:
        """Whether the kernels that ran until its obstacle ended left no room for each command."""
        analysis, kernels, share = (
            self.analysis,
            self.analysis.kernels,
            self.analysis.utilisation.share,
        )
        at = analysis.work.on_one_axis(
            analysis.device[commands], analysis.commands.end_ns[obstacle] - 1
        )
        taken = np.zeros(len(commands))
        for times_ns, sign in ((kernels.start_ns, 1), (kernels.end_ns, -1)):
            times = analysis.work.on_one_axis(kernels.device, times_ns)
            order = np.argsort(times, kind="stable")
            totals = np.append(0, np.cumsum(share[kernels.ids[order]]))
            taken += sign * totals[times[order].searchsorted(at, "right")]
        # On a CPU, a transfer needs a core too.
        no_free_core = analysis.utilisation.on_cpu[commands] & (taken * FULL >= 1)
        return np.where(analysis.is_kernel[commands], taken + share[commands] > FULL, no_free_core)

    @cached_property
    def awaited(self) -> Ints:
        """For each call, the last to end of the commands that it waited for; or NONE."""
        analysis = self.analysis
        ids = analysis.work.ids[np.argsort(analysis.work.end_ns, kind="stable")]
        last = np.full(len(analysis.trace.calls) + 1, NONE)
        np.maximum.at(last, analysis.order.known_by[ids], np.arange(len(ids)))
        return follow(last[:-1], ids)

    @cached_property
    def last_wait(self) -> Ints:
        """The last call in which the thread that enqueued it had waited for a command."""
        return self._last_of(np.flatnonzero(self.awaited != NONE))

    @cached_property
    def holding_call(self) -> Ints:
        """The last wait, long build or long allocation since the previous enqueue."""
        analysis, calls, last = self.analysis, self.analysis.trace.calls, self.last_wait
        long = calls.end_ns > calls.start_ns + thresholds.LONG_PAUSE_NS
        chores = np.isin(calls.kind, (CallKind.BUILD, CallKind.ALLOCATE, CallKind.RELEASE))
        chores &= long & (calls.start_ns != NO_TIME)
        if chores.any():
            last = self._last_of(np.flatnonzero(chores | (self.awaited != NONE)))
        # Commands are in the order of their calls, and one call may enqueue several.
        firsts = np.flatnonzero(changes(analysis.commands.call))
        is_new = np.repeat(changes(last[firsts]), np.diff(firsts, append=len(last)))
        return np.where(is_new, last, NONE)

    def _last_of(self, chosen: Ints) -> Ints:
        """Of some calls, the last that its thread had returned from when it was enqueued."""
        analysis, calls = self.analysis, self.analysis.trace.calls
        moments = Moments(chosen, calls.thread[chosen] + 1, calls.end_ns[chosen])
        return moments.last_until(
            follow(analysis.commands.call, calls.thread) + 1, analysis.order.enqueue_ns
        )


def _is_prompt(from_ns: Ints, start_ns: Ints, waited_ns: Ints, launch_ns: int) -> Bools:
    """Whether each start followed a time within a launch, or within a small part of a wait."""
    allowed_ns = np.maximum(launch_ns, (thresholds.PROMPT_SHARE * waited_ns).astype(np.int64))
    return from_ns >= start_ns - allowed_ns


def _or_zero(time_ns: Ints, start_ns: Ints) -> Ints:
    """The trace's beginning, or a start before it, stands in for a time that is not known."""
    return np.maximum(time_ns, np.minimum(start_ns, 0))


@derived()
def stalls_of(analysis: Analysis) -> Stalls:
    return Stalls(analysis)
