"""Makes a dispatch's full record, in numpy or, where that is quicker, in the compiled core."""

from lanescope.evidence.refusals import OverDefaultBudget
from lanescope.sim.engine import Work
from lanescope.sim.engines import is_compiled
from lanescope.sim.interpreter.run import record_whole
from lanescope.sim.job import Job
from lanescope.trace.lanes import LOCKSTEP, Dispatch

# Lessons and samples end within a short trial in numpy, and so need nothing compiled.
_TRIAL_WORK, _LONE_TRIAL_WORK = 100_000, 10_000


def recorded(job: Job, work: Work, schedule: str) -> Dispatch:
    """The core keeps to the order of `lockstep` only where there is one work-group."""
    if schedule == LOCKSTEP and len(work.groups) == 1:
        if trial := short_record(job, work):
            return trial
        if is_compiled():
            from lanescope.sim.core.whole import record_lone_group

            return record_lone_group(job, work)
    return record_whole(job, work, schedule)


def short_record(job: Job, work: Work) -> Dispatch | None:
    """In lockstep. If the run is not over soon, it is undone."""
    most = _LONE_TRIAL_WORK if work.dispatch.geometry.group_size == 1 else _TRIAL_WORK
    trial = record_whole(job, work, LOCKSTEP, most)
    if not isinstance(trial.stop_reason, OverDefaultBudget):
        return trial
    start_again(work)
    return None


def start_again(work: Work) -> None:
    for row, buffer in work.memory.items():
        memory = work.dispatch.allocations[row]
        assert memory.initial is not None
        buffer.data[:] = memory.initial
        buffer.defined = None if memory.defined is None else memory.defined.copy()
