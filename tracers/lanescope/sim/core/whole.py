"""The full record of a dispatch of one work-group, whose `lockstep` order is the core's own."""

import numpy as np

from lanescope.devices.ticks import held_in
from lanescope.evidence.refusals import OverSizeBudget, OverStepBudget
from lanescope.sim.core.running import Core
from lanescope.sim.core.tables import record_of, stop_reason
from lanescope.sim.engine import Work
from lanescope.sim.interpreter import budget
from lanescope.sim.job import Job
from lanescope.trace.arrays import totals
from lanescope.trace.lanes import LOCKSTEP, Dispatch, Residency
from lanescope.trace.table import NONE


def record_lone_group(job: Job, work: Work) -> Dispatch:
    """What `interpreter.run.record_whole` gives, but for the step at which a budget of bytes or of
    work runs out."""
    limits = {"max_log_bytes": budget.bytes_left(job)}
    if work.max_steps is None:
        limits["group_work"] = budget.DEFAULT_WORK
    with Core(work, (), None, first_logged=1, logs_barriers=True, **limits) as core:
        core.run()
        dispatch = record_of(core)
        reason = stop_reason(core, dispatch.faults)
        printed = core.calls.printed.decode(errors="replace")
    if isinstance(reason, OverStepBudget):
        reason = OverStepBudget(job.max_steps or 0)
    elif isinstance(reason, OverSizeBudget):
        reason = OverSizeBudget(int(job.max_bytes))

    # As `Lockstep.timed` has it for one compute unit.
    runs, waited = dispatch.runs, np.append(0, np.cumsum(dispatch.code.wait_ticks))
    alone = waited[runs.code + runs.length] - waited[runs.code] + runs.length
    issuing = dispatch.lane_sets.count[runs.lane_set].astype(np.int64) * runs.length
    held = held_in(dispatch)
    holding = totals(runs.steps_before.searchsorted(held.step) - 1, held.ticks, len(runs))
    ticks = np.append(0, np.cumsum(np.maximum(issuing, alone) + holding))
    return dispatch.changed(
        schedule=LOCKSTEP,
        runs=runs.replace(tick=ticks[:-1], ready_tick=ticks[1:]),
        ticks=int(ticks[-1]),
        residency=Residency(
            group=work.groups,
            last_step=[NONE if reason else dispatch.step_count],
            end_tick=ticks[-1:],
        ),
        printed=printed,
        stop_reason=reason,
    )
