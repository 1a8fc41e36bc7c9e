"""When in modelled time each step of a dispatch ends. The launch itself is left out."""

from typing import NamedTuple

import numpy as np

from lanescope.evidence.cost import Limit
from lanescope.sim.cost.model import cost_of
from lanescope.sim.cost.result import Floats
from lanescope.sim.simulator import detail_at, window_at
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import LOCKSTEP, Dispatch
from lanescope.trace.table import spans

_MOST_STEPS = 2_000_000  # beyond this, the steps of a run share its time evenly


class StepTimes(NamedTuple):
    """By the end of `steps[i]`, `ns[i]` have passed. Between two, time is spread evenly."""

    steps: Floats
    ns: Floats


def working_ns(dispatch: Dispatch) -> float:
    cost = cost_of(dispatch)
    return max(cost.time_ns - cost.limits.get(Limit.LAUNCH, 0), 1.0)


def step_times(dispatch: Dispatch, step: int) -> StepTimes:
    """Of all steps; in a summary, of the detail with `step`, from its work-group's start."""
    return (
        _of_window(dispatch, window_at(dispatch, step)) if dispatch.summary else _of_all(dispatch)
    )


@derived()
def _of_all(dispatch: Dispatch) -> StepTimes:
    steps, passed = _weighed(dispatch, dispatch)
    return StepTimes(steps, passed * working_ns(dispatch) / passed[-1])


@derived(keep=4)
def _of_window(dispatch: Dispatch, window: range) -> StepTimes:
    summary, stays = dispatch.summary, dispatch.residency
    assert summary is not None
    group = summary.group_at(window.start)
    own, row = summary.steps_of(group), summary.row_of(group)
    stay = max(int(stays.end_tick[row] - stays.start_tick[row]), 1)
    step_ns = working_ns(dispatch) * stay / max(int(stays.end_tick.max()), 1) / len(own)
    steps, passed = _weighed(dispatch, detail_at(dispatch, window.start))
    inside = np.unique(np.clip(steps, window.start - 1, window.stop - 1))
    passed = np.interp(inside, steps, passed)
    share = (passed - passed[0]) / (passed[-1] - passed[0])
    return StepTimes(inside, (window.start - own.start + share * len(window)) * step_ns)


def _weighed(dispatch: Dispatch, detail: Dispatch) -> tuple[Floats, Floats]:
    """Steps, and the time by the end of each, in any unit.

    A step takes what the model gives its instruction, for each subgroup that issues it. Where the
    model's cycles are the simulator's ticks, each run starts at its own tick.
    """
    cost, runs = cost_of(dispatch), detail.runs
    each = cost.code_ns / np.maximum(counters_of(dispatch).issued, 1)
    each += (each.max() or 1) * 1e-6  # so that time tells every step from the next
    before = np.append(0, each.cumsum())
    own = before[runs.code + runs.length] - before[runs.code]
    is_ticked = detail is dispatch and cost.cycles == dispatch.ticks
    if is_ticked:
        lasted = np.diff(runs.tick, append=max(dispatch.ticks, int(runs.tick[-1]) + 1)) + 1e-6
    else:
        lasted = own * detail.lane_sets.count[runs.lane_set]
    if runs.length.sum() > _MOST_STEPS:
        steps, widths = runs.steps_before + runs.length, lasted
    else:
        steps = spans(runs.steps_before + 1, runs.length)
        if is_ticked and dispatch.schedule != LOCKSTEP:  # any wait follows a run's last step
            widths = np.repeat(np.minimum(lasted / runs.length, 1), runs.length)
            widths[runs.length.cumsum() - 1] += np.maximum(lasted - runs.length, 0)
        else:
            widths = each[spans(runs.code, runs.length)] * np.repeat(lasted / own, runs.length)
    return np.append(runs.steps_before[0], steps).astype(np.float64), np.append(0, widths.cumsum())
