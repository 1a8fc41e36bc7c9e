"""What each command last waited for before it started. `causes` puts it into words."""

from enum import IntEnum

import numpy as np

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.intervals import Moments
from lanescope.diagnose.run.lineup import EDGE_NS, LONG_PAUSE_NS
from lanescope.diagnose.run.load import FULL
from lanescope.replay.arrays import Bools, Ints, changes
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CallKind
from lanescope.trace.table import NONE

_AT_ONCE_NS = 20_000  # a shorter delay needs no cause
_LAUNCH_NS = 200_000  # a longer one is more than a launch takes
_TRANSFER_SHARE = 0.01  # of a CPU: any share will do, since a transfer needs a free core


class WaitedFor(IntEnum):
    NOTHING = 0  # that we can see
    HOST = 1
    QUEUE = 2
    EVENT = 3
    ENGINE = 4
    DEVICE = 5


class Waiting:
    """Unless they say otherwise, its arrays have a value for each command."""

    def __init__(self, run: Analysis) -> None:
        self.run = run
        gate_ns, handed_ns = run.end_of(run.gate), run.order.handed_ns
        self.ready_ns = np.maximum(gate_ns, handed_ns)
        """When it had been submitted, and all that it was ordered after had ended."""

        gated = (run.gate != NONE) & (gate_ns >= handed_ns)
        self.kind = np.zeros(len(run.commands), np.uint8)
        self.kind[handed_ns != NO_TIME] = WaitedFor.HOST
        self.kind[gated] = WaitedFor.EVENT
        self.kind[gated & run.gated_by_queue] = WaitedFor.QUEUE
        self.command = np.where(gated, run.gate, NONE)
        """The command that it waited for, or NONE."""
        self.unflushed = np.zeros(len(run.commands), np.bool_)
        """Whether it spent most of a long delay queued but not submitted."""

        work = run.work
        self._revise(work.ids[work.start_ns - _AT_ONCE_NS > self.ready_ns[work.ids]])
        self.kind[~run.timed], self.command[~run.timed] = WaitedFor.NOTHING, NONE

        self.awaited = self._awaited()
        """For each call, the last to end of the commands that it waited for; or NONE."""
        self.last_wait = self._last_of(np.flatnonzero(self.awaited != NONE))
        """The last call in which the thread that submitted it had waited for a command."""
        self.holding_call = self._holding_call()
        """The last wait, long build or long allocation since the previous submission."""

    def _revise(self, delayed: Ints) -> None:
        """Finds other causes for commands that were ready well before they started."""
        run, work = self.run, self.run.work
        start_ns = run.commands.start_ns[delayed]
        earliest_ns = np.minimum(start_ns, 0)  # stands in for a time that is not known
        ready_ns = np.maximum(self.ready_ns[delayed], earliest_ns)
        handed_ns = np.maximum(run.order.handed_ns[delayed], earliest_ns)
        delay_ns = start_ns - ready_ns
        long = delay_ns > np.maximum(_LAUNCH_NS, (ready_ns - handed_ns) // 4)
        self.kind[delayed[long]] = WaitedFor.NOTHING
        submitted_late = run.commands.submitted_ns[delayed] > start_ns - delay_ns // 4
        self.unflushed[delayed] = long & submitted_late & ~run.stalled[delayed]

        # If it started just as another command ended, that one was in its way.
        ends = Moments(work.ids, work.device, work.end_ns)
        overlap_ns = np.minimum(EDGE_NS, run.duration_of(delayed) - 1)
        obstacle = ends.last_until(run.device[delayed], start_ns + overlap_ns)
        cleared_ns = run.end_of(obstacle)
        prompt = cleared_ns >= start_ns - np.maximum(_AT_ONCE_NS, delay_ns // 4)
        found = prompt & (cleared_ns > ready_ns)
        if found.any():
            self._blame(delayed[found], obstacle[found])

    def _blame(self, commands: Ints, obstacle: Ints) -> None:
        engine = self.run.engine
        same_engine = (engine[commands] == engine[obstacle]) & (engine[commands] != NONE)
        self.command[commands] = obstacle
        self.unflushed[commands] = False
        self.kind[commands] = np.select(
            [self._was_full(commands, obstacle), same_engine],
            [WaitedFor.DEVICE, WaitedFor.ENGINE],
            WaitedFor.NOTHING,
        )

    def _was_full(self, commands: Ints, obstacle: Ints) -> Bools:
        """Whether the kernels that ran until its obstacle ended left no room for each command."""
        run, kernels, share = self.run, self.run.kernels, self.run.load.share
        at = run.work.on_one_axis(run.device[commands], run.commands.end_ns[obstacle] - 1)
        load = np.zeros(len(commands))
        for times_ns, sign in ((kernels.start_ns, 1), (kernels.end_ns, -1)):
            times = run.work.on_one_axis(kernels.device, times_ns)
            order = np.argsort(times, kind="stable")
            totals = np.append(0, np.cumsum(share[kernels.ids[order]]))
            load += sign * totals[times[order].searchsorted(at, "right")]
        transfer_needs = run.load.on_cpu[commands] * _TRANSFER_SHARE
        needs = np.where(run.is_kernel[commands], share[commands], transfer_needs)
        full: Bools = (load > 0) & (load + needs > FULL)
        return full

    def _awaited(self) -> Ints:
        run = self.run
        ids = run.work.ids[np.argsort(run.work.end_ns, kind="stable")]
        last = np.full(len(run.trace.calls) + 1, NONE)
        np.maximum.at(last, run.order.known_by[ids], np.arange(len(ids)))
        return follow(last[:-1], ids)

    def _holding_call(self) -> Ints:
        run, calls, last = self.run, self.run.trace.calls, self.last_wait
        long = (calls.start_ns != NO_TIME) & (calls.end_ns > calls.start_ns + LONG_PAUSE_NS)
        chores = long & np.isin(calls.kind, (CallKind.BUILD, CallKind.ALLOCATE, CallKind.RELEASE))
        if chores.any():
            last = self._last_of(np.flatnonzero(chores | (self.awaited != NONE)))
        # Commands are in the order of submission, and one call may submit several.
        firsts = np.flatnonzero(changes(run.commands.call))
        is_news = np.repeat(changes(last[firsts]), np.diff(firsts, append=len(last)))
        return np.where(is_news, last, NONE)

    def _last_of(self, chosen: Ints) -> Ints:
        """Of some calls, the last that its thread had returned from when it was submitted."""
        run, calls = self.run, self.run.trace.calls
        moments = Moments(chosen, calls.thread[chosen] + 1, calls.end_ns[chosen])
        return moments.last_until(follow(run.commands.call, calls.thread) + 1, run.order.handed_ns)
