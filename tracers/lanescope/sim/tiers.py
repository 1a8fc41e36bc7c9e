"""Runs a job, and keeps its full record or its summary."""

from lanescope.evidence.refusals import OverStepBudget
from lanescope.sim.engine import Work
from lanescope.sim.engines import engine_for
from lanescope.sim.interpreter.run import record_whole
from lanescope.sim.job import Job
from lanescope.sim.preparing import work_of
from lanescope.sim.timing import modelled_residency
from lanescope.trace.lanes import BY_GROUP, Dispatch
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.record import is_write


def run_job(job: Job, progress: Progress = ignore_progress) -> Dispatch:
    """The dispatch's `command` is 0, for the caller to set."""
    work = work_of(job, progress)
    if job.schedule == BY_GROUP:
        return _summarised(job, work)
    return record_whole(job, work, job.schedule)


def _summarised(job: Job, work: Work) -> Dispatch:
    outcome = engine_for(work).summarise(work)
    summary, reason = outcome.summary, outcome.stop_reason
    if isinstance(reason, OverStepBudget):  # The engine had only what earlier dispatches left.
        reason = OverStepBudget(job.max_steps or 0)
    written = (
        set(summary.sites.allocation[is_write(summary.sites.kind)].tolist()) & work.memory.keys()
    )
    summary.final = {row: work.memory[row].data.copy() for row in sorted(written)}
    residency = modelled_residency(work, summary, stopped=reason is not None)
    return work.dispatch.changed(
        schedule=BY_GROUP,
        summary=summary,
        residency=residency,
        ticks=int(residency.end_tick.max(initial=0)),
        faults=outcome.faults,
        printed=outcome.printed.decode(errors="replace"),
        stop_reason=reason,
    )
