"""Plays a lesson through, to show its author that every step works."""

from collections.abc import Iterator
from pathlib import Path

from lanescope.evidence import Evidence, marks
from lanescope.lessons.lesson import Step
from lanescope.lessons.marking import mark
from lanescope.lessons.playing import first_run, last_run
from lanescope.lessons.reading import read_lesson
from lanescope.marking.model import Result
from lanescope.trace.errors import InputError


def check_lesson(path: Path) -> Iterator[Result]:
    """A result for each step, in each of the lesson's languages."""
    lesson = read_lesson(path)
    for each in [lesson, *([read_lesson(path, cuda=True)] if lesson.has_cuda else [])]:
        for number, step in enumerate(each.steps, 1):
            name = f"step {number}{' in CUDA' if each.in_cuda else ''}: {step.title}"
            try:
                yield Result(name, _flaw_in(step))
            except InputError as error:
                yield Result(name, marks.NotRun(str(error)))


def _flaw_in(step: Step) -> Evidence | None:
    before, after = first_run(step), last_run(step)
    if step.predict is not None:
        step.predict.of(after, before)
    elif step.choices:
        count = sum(each.holds(after, before) for each in step.choices.values())
        return None if count == 1 else marks.RightChoices(count)
    elif step.goals:
        if not step.has_solution:
            return marks.NoSolution()
        for goal in step.goals.values():  # Marking hides why a goal cannot be measured.
            goal.holds(after, before)
        if mark(step, "", before, before).right:
            return marks.SolvedAlready()
        return mark(step, "", after, before).objection
    return None
