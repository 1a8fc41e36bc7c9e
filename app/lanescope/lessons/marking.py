"""Marks a learner's answer against the run that they really have."""

from dataclasses import dataclass, field

from lanescope.lessons.conditions import Condition
from lanescope.lessons.lesson import Change, Step
from lanescope.lessons.measures import MEASURES, Run
from lanescope.trace.errors import InputError


@dataclass(frozen=True)
class Mark:
    right: bool
    words: str
    goals_met: dict[str, bool] = field(default_factory=dict)


def number_in(answer: str) -> float:
    try:
        return float(answer.strip().removesuffix("%").replace(",", "").replace(" ", ""))
    except ValueError:
        raise InputError("Give your prediction as a number.") from None


def mark(step: Step, answer: str, run: Run, before: Run) -> Mark:
    """`answer` is a number or a choice, and nothing for a step with goals."""
    if step.goals:
        met = {words: _holds(goal, run, before) for words, goal in step.goals.items()}
        return Mark(all(met.values()), "Done." if all(met.values()) else "Not yet.", met)
    if step.predict is not None:
        actual = step.predict.of(run, before)
        shown = f"{actual:,.0f}" if actual == round(actual) or actual >= 1000 else f"{actual:.3g}"
        right = abs(number_in(answer) - actual) <= step.within
        return Mark(
            right, f"Right: the run gave {shown}." if right else f"No: the run gave {shown}."
        )
    true = [words for words, condition in step.choices.items() if condition.holds(run, before)]
    if answer in true:
        return Mark(True, "Right.")
    return Mark(
        False, f"No. The run says: {true[0]}." if true else "No: none of these is so of this run."
    )


def placed(run: Run, change: Change) -> Run:
    """The run, at the step and work-item that a change names."""
    if change.focus is not None:
        geometry = run.dispatch.geometry
        run = Run(run.trace, run.step, geometry.lane_of((change.focus, *geometry.offset[1:])) or 0)
    if change.go_to:
        there = (Run(run.trace, step, run.lane) for step in range(run.trace.steps.count + 1))
        run = next((each for each in there if MEASURES["at"](each, change.go_to)), run)
    return run


def _holds(goal: Condition, run: Run, before: Run) -> bool:
    """A goal about something that the run does not have is not met."""
    try:
        return goal.holds(run, before)
    except InputError:
        return False
