"""The schedule that a finding's fix would allow. It is modelled: commands keep their times."""

from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.queues.analysis import Analysis, analysis_of
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.queues.schedule import list_schedule, plans
from lanescope.diagnose.remedy import Cut, Overlap
from lanescope.evidence.queues.causes import ModelledSaving
from lanescope.files.tracks import lowest_free_rows
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.wording import render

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
    only_of: int | None  # how many commands were scheduled, unless all were

    @property
    def label(self) -> str:
        return render(ModelledSaving(self.saving_ns, self.only_of)).message


def what_if(trace: Trace, finding: Finding) -> Schedule | None:
    """None for a finding that promises no time."""
    analysis, remedy = analysis_of(trace), finding.remedy
    if remedy is None or not len(analysis.work):
        return None
    ids = _shown(analysis, int(remedy.from_ns.min()))
    if isinstance(remedy, Cut):
        start_ns, end_ns = _cut(analysis, ids, remedy, np.asarray(finding.commands))
    else:
        start_ns, end_ns = _overlapped(analysis, ids, remedy)

    saving_ns = int(analysis.commands.end_ns[ids].max() - end_ns.max())
    only_of = len(ids) if len(ids) < len(analysis.work) else None
    kept = np.flatnonzero((end_ns > start_ns) | (analysis.duration_of(ids) == 0))
    kept = kept[np.argsort(start_ns[kept], kind="stable")]
    row = lowest_free_rows(start_ns[kept], end_ns[kept])
    rows = int(row.max(initial=0)) + 1
    return Schedule(ids[kept], start_ns[kept], end_ns[kept], row, rows, saving_ns, only_of)


def _shown(analysis: Analysis, from_ns: int) -> Ints:
    """All the commands by start, or as many as are allowed from where the fix first acts."""
    order = np.argsort(analysis.work.start_ns, kind="stable")
    first = int(analysis.work.start_ns[order].searchsorted(from_ns)) - 1
    first = max(min(first, len(order) - MOST_COMMANDS), 0)
    return analysis.work.ids[order[first : first + MOST_COMMANDS]]


def _cut(analysis: Analysis, ids: Ints, cut: Cut, own: Ints) -> tuple[Ints, Ints]:
    """Takes time out of the run. Only the finding's `own` commands may get shorter."""
    gone = IntervalSet(cut.from_ns, cut.to_ns)
    start_ns, end_ns = analysis.commands.start_ns[ids], analysis.commands.end_ns[ids]
    shortened = np.isin(ids, own) & cut.shortens
    return (
        start_ns - gone.until(start_ns),
        end_ns - gone.until(np.where(shortened, end_ns, start_ns)),
    )


def _overlapped(analysis: Analysis, ids: Ints, overlap: Overlap) -> tuple[Ints, Ints]:
    """Schedules each stretch anew, and moves all that follows it up by what that saved."""
    start_ns, end_ns = analysis.commands.start_ns[ids], analysis.commands.end_ns[ids]
    for plan in plans(analysis, overlap, ids):
        new_ns = list_schedule(plan.tasks, plan.needs)
        gone = IntervalSet(
            plan.latest(new_ns + plan.tasks.length_ns), plan.latest(end_ns[plan.rows])
        )
        moved_ns = np.where(analysis.device[ids] == plan.device, -gone.until(start_ns), 0)
        moved_ns[plan.rows] = new_ns - gone.until(plan.opens_ns) - start_ns[plan.rows]
        start_ns, end_ns = start_ns + moved_ns, end_ns + moved_ns
    return start_ns, end_ns
