"""Marks a learner's answer against the run that they really have."""

import re
from dataclasses import dataclass, field

import numpy as np

from lanescope.lessons.conditions import Condition
from lanescope.lessons.lesson import Change, Step
from lanescope.lessons.measures import Run
from lanescope.replay.listing import first_step_with
from lanescope.sim import simulator
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch

_NUMBER = re.compile(r"[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Mark:
    right: bool
    words: str
    goals_met: dict[str, bool] = field(default_factory=dict)


def number_in(answer: str) -> float:
    """A comma may only set thousands apart: '2,5' could be two and a half, or a slip for 25."""
    text = answer.strip().removesuffix("%").replace(" ", "")
    if not _NUMBER.fullmatch(text):
        raise InputError("Give your prediction as a number, such as 12 or 2.5.")
    return float(text.replace(",", ""))


def mark(step: Step, answer: str, run: Run, before: Run) -> Mark:
    """`answer` is a number or a choice, and nothing for a step with goals."""
    if step.goals:
        met = {words: _holds(goal, run, before) for words, goal in step.goals.items()}
        return Mark(all(met.values()), "Done." if all(met.values()) else "Not yet.", met)
    if step.predict is not None:
        actual = step.predict.of(run, before)
        is_whole = float(actual).is_integer() or abs(actual) >= 1000
        gave = f"the run gave {actual:{',.0f' if is_whole else '.3g'}}."
        right = abs(number_in(answer) - actual) <= step.within
        return Mark(right, f"Right: {gave}" if right else f"No: {gave}")
    true = [words for words, condition in step.choices.items() if condition.holds(run, before)]
    if answer in true:
        return Mark(True, "Right.")
    if not true:
        return Mark(False, "None of these is so of this run.")
    return Mark(False, f"Not so. The run's answer is “{true[0]}”.")


def with_cursor(run: Run, change: Change) -> Run:
    """The run, at the step and work-item that a change names. Raises InputError if it has none."""
    step, lane = run.step, run.lane
    if change.focus is not None:
        geometry = run.dispatch.geometry
        if (found := geometry.lane_of((change.focus, *geometry.offset[1:]))) is None:
            raise InputError(f"focus: there is no work-item {change.focus}")
        lane = found
    if change.go_to:
        if not (own_step := first_step_with(run.dispatch, change.go_to)):
            raise InputError(f"go_to: no instruction or line that ran has {change.go_to!r}")
        if change.focus is not None:
            own_step = _first_step_like(run.dispatch, own_step, lane)
        step = run.trace.steps.before(run.dispatch.command) + own_step
    return Run(run.trace, step, lane)


def _first_step_like(dispatch: Dispatch, step: int, lane: int) -> int:
    """The first at which a lane runs the instruction of `step`; or `step`, if it never does."""
    code = simulator.detail_at(dispatch, step).code_at(step)
    if summary := dispatch.summary:
        own = summary.steps_of(lane // dispatch.geometry.lanes_per_group)
        dispatch = simulator.detail_at(dispatch, own.start)
    runs = dispatch.runs
    for row in np.flatnonzero((runs.code <= code) & (code < runs.code + runs.length)).tolist():
        if lane in dispatch.lanes_of(row):
            return int(runs.steps_before[row]) + code - int(runs.code[row]) + 1
    return step


def _holds(goal: Condition, run: Run, before: Run) -> bool:
    """A goal about something that the run does not have is not met."""
    try:
        return goal.holds(run, before)
    except InputError:
        return False
