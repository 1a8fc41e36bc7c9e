"""Makes a dispatch's full record, in numpy or, where that is quicker, in the compiled core."""

from lanescope.evidence.refusals import OverDefaultBudget
from lanescope.sim.engine import Work
from lanescope.sim.engines import is_compiled
from lanescope.sim.interpreter.run import record_whole, resident_groups
from lanescope.sim.job import DefaultBytes, Job
from lanescope.sim.precedents import Precedent, likeness
from lanescope.trace.lanes import LOCKSTEP, Dispatch

# Lessons and samples end within a short trial in numpy, and so need nothing compiled.
_TRIAL_WORK, _LONE_TRIAL_WORK = 100_000, 10_000
_MOST_PRECEDENTS = 32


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
    trial = _like_the_last(job, work, most)
    if not isinstance(trial.stop_reason, OverDefaultBudget):
        return trial
    start_again(work)
    return None


def _like_the_last(job: Job, work: Work, most: int) -> Dispatch:
    has_limit = job.max_steps is not None or not isinstance(job.max_bytes, DefaultBytes)
    # Where ticks are counted they follow the addresses too, and a precedent has only the steps.
    precedents = None if job.device.counts_ticks else job.precedents
    if precedents is None or has_limit or job.halt_on_fault:
        return record_whole(job, work, LOCKSTEP, most)
    precedent: Precedent | None = precedents.pop(key := likeness(work), None)
    if not (record := precedent and precedent.follow(work)):
        if precedent:
            start_again(work)
        precedent = Precedent(work, resident_groups(work))
        record = record_whole(job, work, LOCKSTEP, most, (precedent.machine, precedent.accesses))
        if not precedent.learn(record):
            return record
    precedents[key] = precedent
    if len(precedents) > _MOST_PRECEDENTS:
        precedents.pop(next(iter(precedents)), None)
    return record


def start_again(work: Work) -> None:
    for row, buffer in work.memory.items():
        memory = work.dispatch.allocations[row]
        assert memory.initial is not None
        buffer.data[:] = memory.initial
        buffer.defined = None if memory.defined is None else memory.defined.copy()
