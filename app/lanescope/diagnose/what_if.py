"""The schedule that a finding's fix would allow. It is modelled: commands keep their times."""

from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.remedy import Cut, Overlap
from lanescope.diagnose.run.analysis import Analysis, analysis_of
from lanescope.diagnose.run.graph import Edges
from lanescope.diagnose.run.intervals import Coverage
from lanescope.diagnose.run.lineup import LONG_PAUSE_NS
from lanescope.diagnose.run.scheduling import Tasks, list_schedule
from lanescope.files.tracks import lowest_free_rows
from lanescope.replay.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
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
    """Takes time out of the run. Only the finding's `own` commands may get shorter."""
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

    for device in np.unique(overlap.device):
        mine, here = overlap.device == device, np.flatnonzero(run.device[ids] == device)
        stretches = Coverage(overlap.from_ns[mine], overlap.to_ns[mine])
        stretch = stretches.start_ns.searchsorted(start_ns[here], "right") - 1
        inside = (stretch != NONE) & (end_ns[here] <= stretches.end_ns[stretch])
        members, stretch = here[inside], stretch[inside]
        opens_ns = stretches.start_ns[stretch]
        new_ns = _schedule(run, ids[members], stretch, opens_ns, edges, overlap)
        lengths_ns = end_ns[members] - start_ns[members]

        old_ends_ns, new_ends_ns = stretches.start_ns.copy(), stretches.start_ns.copy()
        np.maximum.at(old_ends_ns, stretch, end_ns[members])
        np.maximum.at(new_ends_ns, stretch, new_ns + lengths_ns)
        gone = Coverage(new_ends_ns, old_ends_ns)
        moved_ns = start_ns - gone.until(start_ns)
        moved_ns[members] = new_ns - gone.until(opens_ns)
        end_ns[here] += (moved_ns - start_ns)[here]
        start_ns[here] = moved_ns[here]
    return start_ns, end_ns


def _schedule(
    run: Analysis, ids: Ints, stretch: Ints, opens_ns: Ints, edges: Edges, overlap: Overlap
) -> Ints:
    """New starts for some commands of one device. Each one's stretch begins at its `opens_ns`.

    The host submits as fast as it did, but no longer waits. Kernels share the device by their size.
    Uploads, read-backs and other transfers each have an engine that moves one at a time.
    """
    place = np.full(len(run.commands), NONE)
    place[ids] = np.arange(len(ids))
    edges = edges[place[edges.after] != NONE]
    before, after = place[edges.before], place[edges.after]

    ready_ns = np.maximum(run.order.handed_ns[ids], opens_ns)
    ready_ns -= run.host_waiting.within(opens_ns, ready_ns)
    from_outside = (before == NONE) & run.has_end[edges.before]
    np.maximum.at(ready_ns, after[from_outside], run.commands.end_ns[edges.before[from_outside]])
    measured_ns = run.commands.start_ns[ids]
    delay_ns = np.where(measured_ns > opens_ns, _driver_pauses_ns(run)[ids], 0)
    ready_ns = np.minimum(ready_ns + delay_ns, measured_ns)

    exclusive = overlap.copies_only | ~run.is_kernel[ids]
    engine = np.minimum(run.commands.kind[ids], CommandKind.COPY)
    tasks = Tasks(
        ready_ns=np.where(np.isin(ids, overlap.pinned), measured_ns, ready_ns),
        delay_ns=delay_ns,
        length_ns=run.duration_of(ids),
        share=np.where(exclusive, 1, run.load.least_share(ids).clip(min=overlap.least_share)),
        resource=stretch * len(CommandKind) + engine,
    )
    within = (before != NONE) & (before < after) & (stretch[before] == stretch[after])
    return list_schedule(tasks, Edges(before, after)[within])


def _driver_pauses_ns(run: Analysis) -> Ints:
    """For each command, a long time for which it was ready on an idle device, as while a driver
    compiles it. No overlap removes that."""
    work, pauses_ns = run.work, np.zeros(len(run.commands), np.int64)
    ready_ns = np.maximum(run.order.handed_ns, run.end_of(run.gate))[work.ids]
    pause_ns = work.start_ns - np.maximum(ready_ns, work.idle_from_ns)
    pauses_ns[work.ids] = np.where(pause_ns >= LONG_PAUSE_NS, pause_ns, 0)
    return pauses_ns
