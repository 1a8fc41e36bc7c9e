"""Marks a learner's answer against the run that they really have."""

import re
from dataclasses import dataclass, field

from lanescope.evidence import Evidence
from lanescope.evidence.marks import GoalsUnmet
from lanescope.lessons.conditions import Condition
from lanescope.lessons.fairness import USUAL, Standard, objection_to
from lanescope.lessons.lesson import Step
from lanescope.lessons.measures import Run
from lanescope.trace.errors import InputError
from lanescope.wording import render

_NUMBER = re.compile(r"[-+]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Mark:
    right: bool
    words: str
    goals_met: dict[str, bool] = field(default_factory=dict)
    objection: Evidence | None = None  # to a step with goals


def number_in(answer: str) -> float:
    """A comma may only set thousands apart: '2,5' could be two and a half, or a slip for 25."""
    text = answer.strip().removesuffix("%").replace(" ", "")
    if not _NUMBER.fullmatch(text):
        raise InputError("Give your prediction as a number, such as 12 or 2.5.")
    return float(text.replace(",", ""))


def mark(step: Step, answer: str, run: Run, before: Run, standard: Standard = USUAL) -> Mark:
    """`answer` is a number or a choice, and else nothing. It may run the step's solution."""
    if step.is_reading:
        return Mark(True, "")
    if step.goals:
        met = {words: _holds(goal, run, before) for words, goal in step.goals.items()}
        if objection := objection_to(step, run, before, standard):
            return Mark(False, f"Not yet. {render(objection).message}", met, objection)
        if unmet := tuple(words for words, holds in met.items() if not holds):
            return Mark(False, "Not yet.", met, GoalsUnmet(unmet))
        return Mark(True, "Done.", met)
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


def _holds(goal: Condition, run: Run, before: Run) -> bool:
    """A goal about something that the run does not have is not met."""
    try:
        return goal.holds(run, before)
    except InputError:
        return False
