"""How much sooner kernels that ran one by one could end, were one reason for that gone.

A stretch is a row of kernels joined by that reason or by true dependence. Without the reason, it
would still take as long as its longest chain, as its work spread over the whole device, and as the
host needs to submit it.
"""

from functools import cached_property

import numpy as np

from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import settle
from lanescope.diagnose.run.intervals import Moments
from lanescope.diagnose.run.links import Reason, links_of
from lanescope.replay.arrays import Ints
from lanescope.trace.table import NONE


class Stretches:
    def __init__(self, run: Analysis, reason: Reason) -> None:
        self._run, links, kernels = run, links_of(run), run.kernels
        chosen = links.reason == reason
        dependent = (links.reason == Reason.DEPENDENT) & links.has_room
        self._chained = kernels.ids[dependent & ~links.host_waited]
        if reason == Reason.HOST_SYNC:  # the waits may lie between whole batches of kernels
            dependent |= links.reason == Reason.IN_ORDER
        else:  # the host's waits would stay, and so end a stretch
            dependent &= ~links.host_waited
        firsts = np.flatnonzero(~(chosen | dependent))
        kept = np.logical_or.reduceat(chosen, firsts)
        self._firsts, self._kept = firsts, kept

        engines = links.engine_count[chosen].max() if reason == Reason.SHARED_ENGINE else 0
        self.remedy = Overlap(
            kernels.device[firsts[kept]],
            kernels.start_ns[firsts[kept]],
            np.maximum.reduceat(kernels.end_ns, firsts)[kept],
            keeps_events=reason != Reason.EVENT,
            least_share=1 / engines if engines else 0,
        )
        self.kernel_count = int(np.diff(firsts, append=len(kernels))[kept].sum())

        shares = run.load.least_share(kernels.ids).clip(min=self.remedy.least_share)
        spread_ns = np.add.reduceat(kernels.duration_ns * shares, firsts)[kept].astype(np.int64)
        self._least_ns = np.maximum(self._longest_chains(), spread_ns)
        in_turn_ns = np.add.reduceat(kernels.duration_ns, firsts)[kept]
        self.gain_ns = int(np.maximum(in_turn_ns - self._least_ns, 0).sum())
        """From overlap alone. `saving_ns` also counts the gaps between the kernels."""

    @cached_property
    def saving_ns(self) -> int:
        """A driver's pause within a chain stays: it may compile a kernel at its first launch."""
        run, least_ns = self._run, np.maximum(self._least_ns, self._paced_by_host())
        if len(self._chained) and run.driver_pause_ns[self._chained].any():
            pauses_ns = np.zeros(len(run.commands), np.int64)
            pauses_ns[self._chained] = run.driver_pause_ns[self._chained]
            least_ns = np.maximum(least_ns, self._longest_chains(pauses_ns[run.work.ids]))
        return int(np.maximum(self.remedy.to_ns - self.remedy.from_ns - least_ns, 0).sum())

    def _paced_by_host(self) -> Ints:
        """For each stretch, the least that it takes if the host keeps its own work between kernels,
        such as builds. What it did while one ran is not counted: that kernel may have slowed it."""
        run, kernels, firsts = self._run, self._run.kernels, self._firsts
        handed_ns = np.minimum(run.order.handed_ns[kernels.ids], kernels.start_ns)
        late = handed_ns > kernels.idle_from_ns
        late[firsts] = False
        gaps_ns = np.zeros(len(kernels), np.int64)
        if late.any():
            from_ns, to_ns = kernels.idle_from_ns[late], handed_ns[late]
            gaps_ns[late] = to_ns - from_ns - run.host_waiting.within(from_ns, to_ns)
        own_ns = np.cumsum(gaps_ns)
        ends_ns = np.maximum.reduceat(own_ns + kernels.duration_ns, firsts) - own_ns[firsts]
        return ends_ns[self._kept]

    def _longest_chains(self, pauses_ns: Ints | int = 0) -> Ints:
        """For each stretch, the time of its longest chain of commands that need each other.
        `pauses_ns` come before each of `Analysis.work`."""
        run, stretches = self._run, self.remedy
        count, work = len(stretches.device), run.work
        starts = Moments(np.arange(count), stretches.device, stretches.from_ns)
        found = starts.last_until(work.device, work.start_ns)
        inside = (found != NONE) & (work.end_ns <= stretches.to_ns[found])
        ids = work.ids[inside]
        stretch = np.full(len(run.commands), NONE)
        stretch[ids] = found[inside]

        weight = np.zeros(len(run.commands), np.int64)
        paused_ns = np.minimum(pauses_ns, work.start_ns - stretches.from_ns[found])
        weight[ids] = (work.duration_ns + paused_ns)[inside]
        needs = run.dependence.needs
        needs = needs[(stretch[needs.before] == stretch[needs.after]) & (weight[needs.after] > 0)]
        longest = np.zeros(count, np.int64)
        np.maximum.at(longest, stretch[ids], settle(weight, needs, weight).values[ids])
        return longest
