"""The schedule that a finding's fix would allow. It is modelled: commands keep their times."""

import heapq
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.remedy import Cut, Overlap
from lanescope.diagnose.run.analysis import Analysis, analysis_of
from lanescope.diagnose.run.graph import Edges
from lanescope.diagnose.run.intervals import Coverage
from lanescope.replay.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.trace.run import NO_TIME, CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import duration

MOST_COMMANDS = 50_000  # scheduling is a loop, and must not keep a click waiting


@dataclass(eq=False)
class Schedule:
    """By start. Commands in a row do not overlap; those that the fix removes are absent."""

    commands: Ints
    start_ns: Ints
    end_ns: Ints
    row: Ints
    rows: int
    saving_ns: int  # how much sooner the last of them ends
    label: str


def what_if(trace: Trace, finding: Finding) -> Schedule | None:
    """None for a finding that promises no time."""
    run, remedy = analysis_of(trace), finding.remedy
    if remedy is None or not len(run.work):
        return None
    ids = _shown(run, int(remedy.from_ns.min()))
    if isinstance(remedy, Cut):
        start_ns, end_ns = _cut(run, ids, remedy, np.asarray(finding.commands))
    else:
        start_ns, end_ns = _overlapped(run, ids, remedy)

    saving_ns = int(run.commands.end_ns[ids].max() - end_ns.max())
    label = f"Modelled: with this fix, the run ends {duration(saving_ns)} sooner"
    if len(ids) < len(run.work):
        label = f"Modelled: with this fix, {len(ids):,} commands end {duration(saving_ns)} sooner"
    kept = np.flatnonzero((end_ns > start_ns) | (run.duration_of(ids) == 0))
    kept = kept[np.argsort(start_ns[kept], kind="stable")]
    row = lowest_free_rows(start_ns[kept], end_ns[kept])
    rows = int(row.max(initial=0)) + 1
    return Schedule(ids[kept], start_ns[kept], end_ns[kept], row, rows, saving_ns, label)


def _shown(run: Analysis, from_ns: int) -> Ints:
    """All the commands by start, or as many as are allowed from where the fix first acts."""
    order = np.argsort(run.work.start_ns, kind="stable")
    first = int(run.work.start_ns[order].searchsorted(from_ns)) - 1
    first = max(min(first, len(order) - MOST_COMMANDS), 0)
    return run.work.ids[order[first : first + MOST_COMMANDS]]


def _cut(run: Analysis, ids: Ints, cut: Cut, own: Ints) -> tuple[Ints, Ints]:
    gone = Coverage(cut.from_ns, cut.to_ns)
    start_ns, end_ns = run.commands.start_ns[ids], run.commands.end_ns[ids]
    shortened = np.isin(ids, own) & cut.shortens
    return (
        start_ns - gone.until(start_ns),
        end_ns - gone.until(np.where(shortened, end_ns, start_ns)),
    )


def _overlapped(run: Analysis, ids: Ints, overlap: Overlap) -> tuple[Ints, Ints]:
    """Schedules each stretch anew, and moves all that follows it up by what that saved."""
    start_ns, end_ns = run.commands.start_ns[ids], run.commands.end_ns[ids]
    edges = run.dependence.feeds if overlap.copies_only else run.dependence.needs
    if overlap.keeps_events:
        edges += run.events
    place = np.full(len(run.commands), NONE)
    place[ids] = np.arange(len(ids))
    edges = edges[place[edges.after] != NONE]

    for device in np.unique(overlap.device):
        mine, here = overlap.device == device, np.flatnonzero(run.device[ids] == device)
        stretches = Coverage(overlap.from_ns[mine], overlap.to_ns[mine])
        stretch = stretches.start_ns.searchsorted(start_ns[here], "right") - 1
        inside = (stretch != NONE) & (end_ns[here] <= stretches.end_ns[stretch])
        members, stretch = here[inside], stretch[inside]
        new_ns = _schedule(run, ids[members], stretch, stretches.start_ns, edges, overlap)
        lengths_ns = end_ns[members] - start_ns[members]

        old_ends_ns, new_ends_ns = stretches.start_ns.copy(), stretches.start_ns.copy()
        np.maximum.at(old_ends_ns, stretch, end_ns[members])
        np.maximum.at(new_ends_ns, stretch, new_ns + lengths_ns)
        gone = Coverage(new_ends_ns, old_ends_ns)
        moved_ns = start_ns - gone.until(start_ns)
        moved_ns[members] = new_ns - gone.until(stretches.start_ns[stretch])
        start_ns[here], end_ns[here] = moved_ns[here], (moved_ns + end_ns - start_ns)[here]
    return start_ns, end_ns


def _schedule(
    run: Analysis, ids: Ints, stretch: Ints, from_ns: Ints, edges: Edges, overlap: Overlap
) -> Ints:
    """List scheduling: whatever is ready first starts first, as soon as there is room for it.

    Kernels share the device by their size. Uploads, read-backs and other transfers each have an
    engine that moves one at a time. The host submits as fast as it did, but no longer waits.
    """
    handed_ns, opens_ns = run.order.handed_ns[ids], from_ns[stretch]
    ready_ns = np.maximum(handed_ns, opens_ns)
    ready_ns -= run.host_waiting.within(opens_ns, ready_ns)
    place = np.full(len(run.commands), NONE)
    place[ids] = np.arange(len(ids))
    edges = edges[place[edges.after] != NONE]
    before, after = place[edges.before], place[edges.after]
    within = (before != NONE) & (before < after) & (stretch[before] == stretch[after])
    outside_ns = np.where(run.has_end[edges.before], run.commands.end_ns[edges.before], NO_TIME)
    np.maximum.at(ready_ns, after[before == NONE], outside_ns[before == NONE])
    measured_ns = run.commands.start_ns[ids]
    ready_ns = np.where(np.isin(ids, overlap.pinned), measured_ns, ready_ns.clip(max=measured_ns))

    followers = defaultdict(list)
    for one, other in zip(before[within].tolist(), after[within].tolist(), strict=True):
        followers[one].append(other)
    unmet = np.bincount(after[within], minlength=len(ids)).tolist()
    whole = overlap.copies_only | ~run.is_kernel[ids]
    shares = np.where(whole, 1, run.load.least_share(ids).clip(min=overlap.least_share)).tolist()
    engines = (stretch * 4 + np.minimum(run.commands.kind[ids], CommandKind.COPY)).tolist()
    lengths, starts = run.duration_of(ids).tolist(), ready_ns.tolist()

    pools: dict[int, _Pool] = defaultdict(_Pool)
    waiting = sorted((starts[one], one) for one, count in enumerate(unmet) if not count)
    while waiting:
        ready, one = heapq.heappop(waiting)
        starts[one] = pools[engines[one]].start(ready, lengths[one], shares[one])
        for other in followers[one]:
            starts[other] = max(starts[other], starts[one] + lengths[one])
            unmet[other] -= 1
            if not unmet[other]:
                heapq.heappush(waiting, (starts[other], other))
    return np.array(starts, np.int64)


class _Pool:
    """A resource of size 1, handed out in the order of asking."""

    def __init__(self) -> None:
        self.running: list[tuple[int, float]] = []
        self.load = 0.0
        self.now_ns = NO_TIME

    def start(self, ready_ns: int, length_ns: int, share: float) -> int:
        self.now_ns = max(self.now_ns, ready_ns)
        while self.running and self.load + share > 1.001:
            end_ns, freed = heapq.heappop(self.running)
            self.now_ns, self.load = max(self.now_ns, end_ns), self.load - freed
        heapq.heappush(self.running, (self.now_ns + length_ns, share))
        self.load += share
        return self.now_ns


def lowest_free_rows(start_ns: Ints, end_ns: Ints) -> Ints:
    """The lowest free row for each interval, given by start."""
    taken: list[tuple[int, int]] = []
    free: list[int] = []
    rows = []
    for start, end in zip(start_ns.tolist(), end_ns.tolist(), strict=True):
        while taken and taken[0][0] <= start:
            heapq.heappush(free, heapq.heappop(taken)[1])
        rows.append(heapq.heappop(free) if free else len(taken))
        heapq.heappush(taken, (end, rows[-1]))
    return np.array(rows, np.int64)
