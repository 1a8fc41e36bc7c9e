"""Values across many lanes, in an order that re-executes each work-group only once.

Steps are the dispatch's own.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from lanescope.replay.for_views.recent import lane_values, outcomes, subgroup_lanes
from lanescope.replay.lanes import LaneState, holds_item
from lanescope.replay.values import Value, Variable, across_lanes
from lanescope.trace.lanes import Dispatch

_MOST_ROWS = 200
_NOT_STARTED = (LaneState.NOT_RESIDENT, LaneState.OFF)


@dataclass(frozen=True, eq=False)
class Variables:
    """A row for each variable or id, and a column for each lane."""

    dispatch: Dispatch
    step: int
    rows: list[Variable]
    operands: int  # how many of the first rows belong to the current instruction
    values: list[dict[int, Value | None]]  # for each row, by lane
    states: dict[int, LaneState]  # by lane


def variables_at(
    dispatch: Dispatch, step: int, focus: int, lanes: range, *, with_operands: bool
) -> Variables:
    """The variables that the lane in `focus` has, in each of `lanes` that holds a work-item."""
    geometry, own = dispatch.geometry, lane_values(dispatch, step, focus)
    operands = [*filter(None, [own.result]), *own.operands] if with_operands else []
    by_name = {each.name: each.variable for each in (*operands, *reversed(own.variables))}
    variables = list(by_name.values())[:_MOST_ROWS]
    states = {}
    for lane in lanes:
        if holds_item(geometry, lane):
            subgroup, index = divmod(lane, geometry.width)
            states[lane] = LaneState(subgroup_lanes(dispatch, step, subgroup)[index])
    values: list[dict[int, Value | None]] = [dict.fromkeys(states) for _ in variables]
    started = (lane for lane, state in states.items() if state not in _NOT_STARTED)
    for group in _by_group(dispatch, started):
        for row, variable in zip(values, variables, strict=True):
            row |= zip(group, across_lanes(dispatch, step, variable, group), strict=True)
    operand_count = len({each.name for each in operands})
    return Variables(dispatch, step, variables, operand_count, values, states)


def outcomes_by_step(
    dispatch: Dispatch, steps: range, lanes: range
) -> dict[tuple[int, int], Value]:
    """As `outcomes`, by step and lane."""
    return {
        (step, lane): value
        for group in _by_group(dispatch, lanes)
        for step in steps
        for lane, value in outcomes(dispatch, step, range(group[0], group[-1] + 1)).items()
    }


def _by_group(dispatch: Dispatch, lanes: Iterable[int]) -> list[list[int]]:
    each = dispatch.geometry.lanes_per_group
    return [list(group) for _, group in groupby(lanes, lambda lane: lane // each)]
