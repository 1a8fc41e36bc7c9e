"""What an `Overlap` leaves of a run's order: tasks to schedule, and the most that could save."""

import numpy as np

from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import Edges, settle
from lanescope.diagnose.run.intervals import Coverage
from lanescope.diagnose.run.scheduling import Tasks
from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CommandKind
from lanescope.trace.table import NONE


class Plan:
    """Those of some commands, given by start, that lie in the stretches of one device.

    The host submits as fast as it did, but no longer waits. Kernels share the device by their size.
    Uploads, read-backs and other transfers each have an engine that moves one at a time.
    """

    def __init__(self, run: Analysis, overlap: Overlap, device: int, ids: Ints) -> None:
        self._run, self._overlap, self.device = run, overlap, device
        mine = overlap.device == device
        # Stretches that only touch are kept apart by another cause, so they are not joined.
        stretches = Coverage(overlap.from_ns[mine], overlap.to_ns[mine] - 1)
        stretch = stretches.start_ns.searchsorted(run.commands.start_ns[ids], "right") - 1
        inside = run.commands.end_ns[ids] <= follow(stretch, stretches.end_ns + 1, NO_TIME)
        self.places = np.flatnonzero(inside & (run.device[ids] == device))
        """Where they are among the commands that were given."""
        self.ids, self.stretch = ids[self.places], stretch[self.places]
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
        chained_ns, _ = settle(
            tasks.ready_ns + tasks.length_ns, self.needs, tasks.delay_ns + tasks.length_ns
        )
        busy_ns = np.bincount(tasks.resource, tasks.length_ns * tasks.share).astype(np.int64)
        soonest_ns = self.latest(np.maximum(chained_ns, self.opens_ns + busy_ns[tasks.resource]))
        return int((self.latest(self._run.commands.end_ns[self.ids]) - soonest_ns).clip(0).sum())

    def _tasks(self) -> tuple[Tasks, Edges]:
        run, overlap, ids, opens_ns = self._run, self._overlap, self.ids, self.opens_ns
        edges = run.dependence.feeds if overlap.copies_only else run.dependence.needs
        if overlap.keeps_events:
            edges += run.events
        place = np.full(len(run.commands), NONE)
        place[ids] = np.arange(len(ids))
        edges = edges[place[edges.after] != NONE]
        before, after = place[edges.before], place[edges.after]

        ready_ns = np.maximum(run.order.handed_ns[ids], opens_ns)
        ready_ns -= self._spared_waiting().within(opens_ns, ready_ns)
        outside = (before == NONE) & run.has_end[edges.before]
        np.maximum.at(ready_ns, after[outside], run.commands.end_ns[edges.before[outside]])
        measured_ns = run.commands.start_ns[ids]
        delay_ns = np.where(measured_ns > opens_ns, run.driver_pause_ns[ids], 0)
        ready_ns = np.minimum(ready_ns + delay_ns, measured_ns)

        exclusive = overlap.copies_only | ~run.is_kernel[ids]
        engine = np.minimum(run.commands.kind[ids], CommandKind.COPY)
        tasks = Tasks(
            ready_ns=np.where(np.isin(ids, overlap.pinned), measured_ns, ready_ns),
            delay_ns=delay_ns,
            length_ns=run.duration_of(ids),
            share=np.where(exclusive, 1, run.load.least_share(ids).clip(min=overlap.least_share)),
            resource=self.stretch * len(CommandKind) + engine,
        )
        within = (before != NONE) & (before < after) & (self.stretch[before] == self.stretch[after])
        return tasks, Edges(before, after)[within]

    def _spared_waiting(self) -> Coverage:
        """The wait for a driver to compile a kernel is not a transfer's doing."""
        run, kernels = self._run, self._run.kernels
        if not self._overlap.copies_only:
            return run.host_waiting
        paused_ns = kernels.start_ns - run.driver_pause_ns[kernels.ids]
        return run.host_waiting.without(Coverage(paused_ns, kernels.start_ns))


def plans(run: Analysis, overlap: Overlap, ids: Ints) -> list[Plan]:
    return [Plan(run, overlap, device, ids) for device in np.unique(overlap.device)]
