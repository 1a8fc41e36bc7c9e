"""How much sooner kernels that ran one by one could end, were one reason for that gone.

A stretch is a row of kernels joined by that reason or by true dependence. Without the reason, it
would still take as long as its longest chain, as its work spread over the whole device, and as the
host needs to submit it.
"""

from functools import cached_property

import numpy as np

from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.graph import propagate
from lanescope.diagnose.queues.intervals import Moments
from lanescope.diagnose.queues.pairs import pairs_of
from lanescope.diagnose.remedy import Overlap
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.table import NONE


class Stretches:
    def __init__(self, analysis: Analysis, chosen: Bools) -> None:
        """`chosen` is one of the groups of `KernelPairs`."""
        self._analysis, pairs, kernels = analysis, pairs_of(analysis), analysis.kernels
        dependent = pairs.dependent & pairs.has_room
        self._chained = kernels.ids[dependent & ~pairs.host_waited]
        if chosen is pairs.by_host_wait:  # the waits may lie between whole batches of kernels
            dependent |= pairs.by_in_order_queue
        else:  # the host's waits would stay, and so end a stretch
            dependent &= ~pairs.host_waited
        firsts = np.flatnonzero(~(chosen | dependent))
        kept = np.logical_or.reduceat(chosen, firsts)
        self._firsts, self._kept = firsts, kept

        engines = pairs.engine_count[chosen].max() if chosen is pairs.by_shared_engine else 0
        self.remedy = Overlap(
            kernels.device[firsts[kept]],
            kernels.start_ns[firsts[kept]],
            np.maximum.reduceat(kernels.end_ns, firsts)[kept],
            keeps_events=chosen is not pairs.by_event,
            least_share=1 / engines if engines else 0,
        )
        self.kernel_count = int(np.diff(firsts, append=len(kernels))[kept].sum())

        shares = analysis.utilisation.least_share(kernels.ids).clip(min=self.remedy.least_share)
        spread_ns = np.add.reduceat(kernels.duration_ns * shares, firsts)[kept].astype(np.int64)
        self._least_ns = np.maximum(self._longest_chains(), spread_ns)
        in_turn_ns = np.add.reduceat(kernels.duration_ns, firsts)[kept]
        self.gain_ns = int(np.maximum(in_turn_ns - self._least_ns, 0).sum())
        """From overlap alone. `saving_ns` also counts the gaps between the kernels."""

    @cached_property
    def saving_ns(self) -> int:
        """A driver's pause within a chain stays: it may compile a kernel at its first launch."""
        analysis, least_ns = self._analysis, np.maximum(self._least_ns, self._paced_by_host())
        if len(self._chained) and analysis.driver_pause_ns[self._chained].any():
            pauses_ns = np.zeros(len(analysis.commands), np.int64)
            pauses_ns[self._chained] = analysis.driver_pause_ns[self._chained]
            least_ns = np.maximum(least_ns, self._longest_chains(pauses_ns[analysis.work.ids]))
        return int(np.maximum(self.remedy.to_ns - self.remedy.from_ns - least_ns, 0).sum())

    def _paced_by_host(self) -> Ints:
        """For each stretch, the least that it takes if the host keeps its own work between kernels,
        such as builds. What it did while one ran is not counted: that kernel may have slowed it."""
        analysis, kernels, firsts = self._analysis, self._analysis.kernels, self._firsts
        enqueue_ns = np.minimum(analysis.order.enqueue_ns[kernels.ids], kernels.start_ns)
        late = enqueue_ns > kernels.idle_from_ns
        late[firsts] = False
        gaps_ns = np.zeros(len(kernels), np.int64)
        if late.any():
            from_ns, to_ns = kernels.idle_from_ns[late], enqueue_ns[late]
            gaps_ns[late] = to_ns - from_ns - analysis.host_waiting.within(from_ns, to_ns)
        own_ns = np.cumsum(gaps_ns)
        ends_ns = np.maximum.reduceat(own_ns + kernels.duration_ns, firsts) - own_ns[firsts]
        return ends_ns[self._kept]

    def _longest_chains(self, pauses_ns: Ints | int = 0) -> Ints:
        """For each stretch, the time of its longest chain of commands that need each other.
        `pauses_ns` come before each of `Analysis.work`."""
        analysis, stretches = self._analysis, self.remedy
        count, work = len(stretches.device), analysis.work
        starts = Moments(np.arange(count), stretches.device, stretches.from_ns)
        found = starts.last_until(work.device, work.start_ns)
        inside = (found != NONE) & (work.end_ns <= stretches.to_ns[found])
        ids = work.ids[inside]
        stretch = np.full(len(analysis.commands), NONE)
        stretch[ids] = found[inside]

        weight = np.zeros(len(analysis.commands), np.int64)
        paused_ns = np.minimum(pauses_ns, work.start_ns - stretches.from_ns[found])
        weight[ids] = (work.duration_ns + paused_ns)[inside]
        needs = analysis.dependence.needs
        needs = needs[(stretch[needs.before] == stretch[needs.after]) & (weight[needs.after] > 0)]
        longest = np.zeros(count, np.int64)
        np.maximum.at(longest, stretch[ids], propagate(weight, needs, weight).values[ids])
        return longest
