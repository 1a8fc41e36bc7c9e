"""A point in a run: between two commands, two steps, or two accesses of one step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lanescope.replay.address import Region
from lanescope.replay.aside import lanes_of
from lanescope.replay.indexes.buffer_accesses import is_whole
from lanescope.sim.simulator import detail_at, windows_of
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.record import accesses_through, batch_of
from lanescope.trace.table import NONE, search


@dataclass(frozen=True)
class Moment:
    """`turn` commands have ended. The next, `dispatch`, has run `steps` of its own, and has then
    made so many `accesses`. In a summary, those are all of the step that follows."""

    turn: int
    dispatch: Dispatch | None = None
    accesses: int = 0
    steps: int = 0


class Past(NamedTuple):
    """What a dispatch has done by a moment: its first `settled` steps, of which only a summary
    tells, and then the first `accesses` of a record."""

    settled: int = 0
    record: Dispatch | None = None
    accesses: int = 0


def moment_of(trace: Trace, step: int | None, access: int | None = None) -> Moment:
    """Just after a trace-wide step, or the end; with `access`, just before that row of its."""
    command, own_step = trace.steps.locate(trace.steps.count if step is None else step)
    if command == NONE:
        return Moment(0)
    turn, dispatch = int(trace.steps.turn[command]), trace.dispatch_of(command)
    if dispatch is None:
        return Moment(turn + own_step)
    if access is not None:
        return _before_row(trace, dispatch, access)
    if own_step >= max(dispatch.step_count, 1) and not is_whole(trace, dispatch):
        return Moment(turn + 1)
    return after_step(trace, dispatch, own_step)


def after_step(trace: Trace, dispatch: Dispatch, own_step: int) -> Moment:
    turn = int(trace.steps.turn[dispatch.command])
    return Moment(turn, dispatch, 0, min(own_step, dispatch.step_count))


def before_access(trace: Trace, dispatch: Dispatch, record: Dispatch, access: int) -> Moment:
    """`access` is a row of `record`, which is the dispatch or one of its details."""
    steps = int(record.batches.step[batch_of(record, np.array([access]))[0]]) - 1
    turn = int(trace.steps.turn[dispatch.command])
    return Moment(turn, dispatch, access - accesses_through(record, steps), steps)


def own_moment(trace: Trace, region: Region, moment: Moment) -> Moment:
    """Memory that one dispatch has to itself keeps, outside it, its first or its last state.

    In a summary, so does local memory outside its work-group's steps.
    """
    if region.buffer != NONE:
        return moment
    if moment.dispatch is None or moment.dispatch.command != region.command:
        if (dispatch := lanes_of(trace, region.command)) is None:
            return moment
        has_run = moment.turn > trace.steps.turn[region.command]
        moment = after_step(trace, dispatch, dispatch.step_count if has_run else 0)
    if region.group == NONE or moment.dispatch is None or moment.dispatch.summary is None:
        return moment
    steps = moment.dispatch.summary.steps_of(region.group)
    if not steps or moment.steps + bool(moment.accesses) < steps.start:
        return Moment(moment.turn, moment.dispatch)
    return (
        Moment(moment.turn, moment.dispatch, 0, steps[-1]) if moment.steps >= steps[-1] else moment
    )


def past_of(moment: Moment, region: Region) -> Past:
    """For one of `own_moment`'s. It makes the moment's detail, if the summary cannot tell."""
    dispatch, step = moment.dispatch, moment.steps + bool(moment.accesses)
    if dispatch is None or not step:
        return Past()
    if dispatch.summary and moment.steps == dispatch.step_count and region.group == NONE:
        return Past(moment.steps)
    record = detail_at(dispatch, step)
    settled = int(record.runs.steps_before[0]) if dispatch.summary else 0
    return Past(settled, record, accesses_through(record, moment.steps) + moment.accesses)


def rows_before(dispatch: Dispatch, step: int) -> int:
    """How many rows of the full table of accesses come before those of one of its own steps."""
    if (summary := dispatch.summary) is None:
        return accesses_through(dispatch, step - 1)
    group = summary.group_at(step)
    rows, windows = (
        int(summary.groups.accesses[: summary.row_of(group)].sum()),
        windows_of(dispatch, group),
    )
    for first in range(windows.start, step, windows.step):
        detail, last = detail_at(dispatch, first), min(first + windows.step, step) - 1
        rows += accesses_through(detail, last) - accesses_through(detail, first - 1)
    return rows


def _before_row(trace: Trace, dispatch: Dispatch, access: int) -> Moment:
    """`access` is a row of the dispatch's full table."""
    if (summary := dispatch.summary) is None:
        return Moment(int(trace.steps.turn[dispatch.command]), dispatch, access)
    ends = np.cumsum(summary.groups.accesses)
    if (row := search(ends, access, after=True)) < len(ends):
        windows = windows_of(dispatch, int(summary.groups.group[row]))
        access -= int(ends[row] - summary.groups.accesses[row])
        for first in windows:
            detail = detail_at(dispatch, first)
            access += accesses_through(detail, first - 1)
            if access < (held := accesses_through(detail, first + windows.step - 1)):
                return before_access(trace, dispatch, detail, access)
            access -= held
    return after_step(trace, dispatch, dispatch.step_count)
