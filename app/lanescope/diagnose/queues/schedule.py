"""What an `Overlap` leaves of the commands' order, and the schedule that this allows."""

import heapq
from collections import defaultdict

import numpy as np

from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.graph import Edges, propagate
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.queues.utilisation import FULL
from lanescope.diagnose.remedy import Overlap
from lanescope.trace.api_trace import NO_TIME, CommandKind
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE, Column, Table


class Tasks(Table):
    ready_ns = Column(np.int64)  # its earliest start
    delay_ns = Column(np.int64)  # from the end of a task that it needs to its own start
    length_ns = Column(np.int64)
    resource = Column(np.int64)
    share = Column(np.float64)  # of its resource


class Plan:
    """The commands in one device's stretches, as tasks to schedule. `ids` is sorted by start.

    The host submits as fast as it did, but no longer waits. Kernels share the device by their size.
    Uploads, read-backs and other transfers each have an engine that moves one at a time.
    """

    def __init__(self, analysis: Analysis, overlap: Overlap, device: int, ids: Ints) -> None:
        self._analysis, self._overlap, self.device = analysis, overlap, device
        mine = overlap.device == device
        # Stretches that only touch are kept apart by another cause, so they are not joined.
        stretches = IntervalSet(overlap.from_ns[mine], overlap.to_ns[mine] - 1)
        stretch = stretches.start_ns.searchsorted(analysis.commands.start_ns[ids], "right") - 1
        inside = analysis.commands.end_ns[ids] <= follow(stretch, stretches.end_ns + 1, NO_TIME)
        self.rows = np.flatnonzero(inside & (analysis.device[ids] == device))
        """Where they are in the `ids` that were given."""
        self.ids, self.stretch = ids[self.rows], stretch[self.rows]
        self._opens_ns = stretches.start_ns
        self.opens_ns = self._opens_ns[self.stretch]
        """For each, when its stretch begins."""
        self.tasks, self.needs = self._tasks()

    def latest(self, times_ns: Ints) -> Ints:
        """For each stretch, the latest of its commands' times."""
        latest_ns = self._opens_ns.copy()
        np.maximum.at(latest_ns, self.stretch, times_ns)
        return latest_ns

    def most_saved_ns(self) -> int:
        """No schedule ends a stretch before its longest chain has run, or its busiest engine."""
        tasks = self.tasks
        chained_ns, _ = propagate(
            tasks.ready_ns + tasks.length_ns, self.needs, tasks.delay_ns + tasks.length_ns
        )
        busy_ns = np.bincount(tasks.resource, tasks.length_ns * tasks.share).astype(np.int64)
        soonest_ns = self.latest(np.maximum(chained_ns, self.opens_ns + busy_ns[tasks.resource]))
        return int(
            (self.latest(self._analysis.commands.end_ns[self.ids]) - soonest_ns).clip(0).sum()
        )

    def _tasks(self) -> tuple[Tasks, Edges]:
        analysis, overlap, ids, opens_ns = self._analysis, self._overlap, self.ids, self.opens_ns
        edges = analysis.dependence.feeds if overlap.copies_only else analysis.dependence.needs
        if overlap.keeps_events:
            edges += analysis.events
        row = np.full(len(analysis.commands), NONE)
        row[ids] = np.arange(len(ids))
        edges = edges[row[edges.after] != NONE]
        before, after = row[edges.before], row[edges.after]

        ready_ns = np.maximum(analysis.order.enqueue_ns[ids], opens_ns)
        ready_ns -= self._spared_waiting().within(opens_ns, ready_ns)
        outside = (before == NONE) & analysis.has_end[edges.before]
        np.maximum.at(ready_ns, after[outside], analysis.commands.end_ns[edges.before[outside]])
        measured_ns = analysis.commands.start_ns[ids]
        delay_ns = np.where(measured_ns > opens_ns, analysis.driver_pause_ns[ids], 0)
        ready_ns = np.minimum(ready_ns + delay_ns, measured_ns)

        exclusive = overlap.copies_only | ~analysis.is_kernel[ids]
        engine = np.minimum(analysis.commands.kind[ids], CommandKind.COPY)
        tasks = Tasks(
            ready_ns=np.where(np.isin(ids, overlap.pinned), measured_ns, ready_ns),
            delay_ns=delay_ns,
            length_ns=analysis.duration_of(ids),
            share=np.where(
                exclusive, 1, analysis.utilisation.least_share(ids).clip(min=overlap.least_share)
            ),
            resource=self.stretch * len(CommandKind) + engine,
        )
        within = (before != NONE) & (before < after) & (self.stretch[before] == self.stretch[after])
        return tasks, Edges(before, after)[within]

    def _spared_waiting(self) -> IntervalSet:
        """The host's waits that the fix removes. Overlapping transfers does not remove the wait
        for a driver to compile a kernel."""
        analysis, kernels = self._analysis, self._analysis.kernels
        if not self._overlap.copies_only:
            return analysis.host_waiting
        paused_ns = kernels.start_ns - analysis.driver_pause_ns[kernels.ids]
        return analysis.host_waiting.without(IntervalSet(paused_ns, kernels.start_ns))


def plans(analysis: Analysis, overlap: Overlap, ids: Ints) -> list[Plan]:
    return [Plan(analysis, overlap, device, ids) for device in np.unique(overlap.device)]


def list_schedule(tasks: Tasks, needs: Edges) -> Ints:
    """Each task's start: whatever is ready first starts first, as soon as there is room for it.
    `needs` must have no cycle."""
    followers = defaultdict(list)
    for one, other in zip(needs.before.tolist(), needs.after.tolist(), strict=True):
        followers[one].append(other)
    unmet = np.bincount(needs.after, minlength=len(tasks)).tolist()
    starts, delays = tasks.ready_ns.tolist(), tasks.delay_ns.tolist()
    lengths, shares, uses = tasks.length_ns.tolist(), tasks.share.tolist(), tasks.resource.tolist()

    resources: dict[int, _Resource] = defaultdict(_Resource)
    waiting = sorted((starts[one], one) for one, count in enumerate(unmet) if not count)
    while waiting:
        ready, one = heapq.heappop(waiting)
        starts[one] = resources[uses[one]].start(ready, lengths[one], shares[one])
        for other in followers[one]:
            starts[other] = max(starts[other], starts[one] + lengths[one] + delays[other])
            unmet[other] -= 1
            if not unmet[other]:
                heapq.heappush(waiting, (starts[other], other))
    return np.array(starts, np.int64)


class _Resource:
    """It has size 1, and is handed out in the order of asking."""

    def __init__(self) -> None:
        self.running: list[tuple[int, float]] = []
        self.utilisation = 0.0
        self.now_ns = NO_TIME

    def start(self, ready_ns: int, length_ns: int, share: float) -> int:
        self.now_ns = max(self.now_ns, ready_ns)
        while self.running and self.utilisation + share > FULL:
            end_ns, freed = heapq.heappop(self.running)
            self.now_ns, self.utilisation = max(self.now_ns, end_ns), self.utilisation - freed
        heapq.heappush(self.running, (self.now_ns + length_ns, share))
        self.utilisation += share
        return self.now_ns
