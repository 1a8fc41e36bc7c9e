"""Runs a job, and keeps its full record or its summary."""

from dataclasses import replace

import numpy as np

from lanescope.evidence.refusals import (
    Deadlocked,
    HaltedAtFault,
    OverDefaultBudget,
    OverSizeBudget,
    OverStepBudget,
)
from lanescope.sim.cost import programs
from lanescope.sim.engine import Work
from lanescope.sim.engines import chosen_engine
from lanescope.sim.interpreter.program import Exit
from lanescope.sim.interpreter.schedulers import fences
from lanescope.sim.job import DefaultBytes, DefaultSchedule, Job
from lanescope.sim.preparing import work_of
from lanescope.sim.recording import recorded, short_record, start_again
from lanescope.sim.timing import place_groups
from lanescope.sim.unwritten import judged_faults, unwritten_loads
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, Dispatch
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.record import ATOMICS, among, is_write, issued_in

SMALL_ACCESSES = 1_000_000
SMALL_ISSUED = 500_000
"""A dispatch with no more of either keeps its full record, unless a schedule was asked for."""

_TRIAL_ITEMS = 1 << 11  # With no more, a short record is tried first.


def run_job(job: Job, progress: Progress = ignore_progress) -> Dispatch:
    """The dispatch's `command` is 0, for the caller to set."""
    work = work_of(job, progress)
    programs.keep(work.dispatch, work.program)
    dispatch = _run(job, work)
    if isinstance(reason := dispatch.stop_reason, OverDefaultBudget):
        line = dispatch.code.line[counters_of(dispatch).runs.argmax()]
        dispatch.stopped = ""
        dispatch.set_stop_reason(OverDefaultBudget(reason.step, int(line)))
    if not unwritten_loads(dispatch):
        return dispatch
    if job.halt_on_fault:  # What it halted at may turn out to be no fault.
        start_again(work)
        work = replace(work, halt_on_fault=False)
        dispatch = _run(job, work)
    dispatch.faults = judged_faults(job, work, dispatch)
    if dispatch.summary and not dispatch.faults:
        groups = dispatch.summary.groups
        dispatch.summary.groups = groups.replace(has_fault=np.zeros(len(groups), np.bool_))
    return _halted(job, work, dispatch) if job.halt_on_fault and dispatch.faults else dispatch


def _halted(job: Job, work: Work, whole: Dispatch) -> Dispatch:
    """The same run, as far as its first fault."""
    first = min(whole.faults, key=lambda each: each.step)
    start_again(work)
    job = replace(job, schedule=whole.schedule, max_steps=first.step, steps_spent=0)
    dispatch = _run(job, replace(work, max_steps=first.step))
    counts = {(each.kind, each.code): each.count for each in dispatch.faults}
    counts.setdefault((first.kind, first.code), first.count)  # Only later steps may show it.
    dispatch.faults = [
        replace(each, count=counts[each.kind, each.code])
        for each in whole.faults
        if (each.kind, each.code) in counts
    ]
    dispatch.set_stop_reason(HaltedAtFault(first.kind.value))
    return dispatch


def _run(job: Job, work: Work) -> Dispatch:
    is_open = isinstance(job.schedule, DefaultSchedule) and isinstance(job.max_bytes, DefaultBytes)
    if not is_open and job.schedule != BY_GROUP:
        return recorded(job, work, str(job.schedule))
    # Many small records must not add up without end.
    may_keep = is_open and job.bytes_spent < job.max_bytes
    if may_keep and len(work.groups) * work.dispatch.geometry.group_size <= _TRIAL_ITEMS:
        if (trial := short_record(job, work)) and _is_small(trial):
            return trial
        start_again(work)

    summarised = _summarised(job, work)
    if not ((may_keep and _is_small(summarised)) or _needs_lockstep(work, summarised, is_open)):
        return summarised
    start_again(work)
    whole = recorded(job, work, LOCKSTEP)
    gave_up = isinstance(whole.stop_reason, OverSizeBudget | OverDefaultBudget)
    if gave_up and not isinstance(summarised.stop_reason, Deadlocked):
        start_again(work)
        return _summarised(job, work)
    return whole


def _is_small(dispatch: Dispatch) -> bool:
    if summary := dispatch.summary:
        accesses, issued = int(summary.groups.accesses.sum()), int(summary.groups.issued.sum())
    else:
        accesses, issued = len(dispatch.accesses), issued_in(dispatch)
    return accesses <= SMALL_ACCESSES and issued <= SMALL_ISSUED


def _needs_lockstep(work: Work, summarised: Dispatch, is_open: bool) -> bool:
    """Whether it may have stopped only because its work-groups ran one after another."""
    summary, reason = summarised.summary, summarised.stop_reason
    assert summary is not None
    if isinstance(reason, OverStepBudget):  # In lockstep, work-groups share their steps.
        return is_open and len(summary.groups) > 1
    if len(summary.groups) == len(work.groups):
        return False
    if isinstance(reason, OverDefaultBudget):  # A spin that counts its tries never repeats itself.
        sites = summary.sites
        polls = among(sites.kind, ATOMICS) | summarised.code.volatile[sites.code]
        return bool(polls.any()) and any(each.exit is Exit.POLL for each in work.program.segments)
    return isinstance(reason, Deadlocked)


def _summarised(job: Job, work: Work) -> Dispatch:
    outcome = chosen_engine().summarise(work)
    summary, reason = outcome.summary, outcome.stop_reason
    if isinstance(reason, OverStepBudget):  # The engine had only what earlier dispatches left.
        reason = OverStepBudget(job.max_steps or 0)
    written = (
        set(summary.sites.allocation[is_write(summary.sites.kind)].tolist()) & work.memory.keys()
    )
    summary.final = {row: work.memory[row].frozen() for row in sorted(written)}
    summary.global_barriers = np.flatnonzero(fences(work.program) * summary.counters.runs).tolist()
    dispatch = work.dispatch.changed(
        schedule=BY_GROUP,
        summary=summary,
        faults=outcome.faults,
        printed=outcome.printed.decode(errors="replace"),
        stop_reason=reason,
    )
    place_groups(dispatch)
    return dispatch
