"""Judges one submission at a time, against a launch file or a lesson."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Protocol

from lanescope.evidence import Evidence, marks
from lanescope.lessons.editing import fitted, source_of, with_program
from lanescope.lessons.fairness import fault_in, unchecked
from lanescope.lessons.lesson import Change, Lesson, Step
from lanescope.lessons.marking import mark
from lanescope.lessons.measures import MEASURES, Run
from lanescope.lessons.playing import first_run, last_run, run_of
from lanescope.lessons.progress import HandedStep, read_hand_in
from lanescope.lessons.reading import is_lesson, read_lesson
from lanescope.marking.binding import Submitted, read_submission, with_submission
from lanescope.marking.model import MarkOptions, Result
from lanescope.sim.job import Buffer
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from lanescope.wording import render

# Unless the task sets `max_steps`. Counting steps gives the same mark on a slow machine.
_STEPS_FOR_EACH, _LEAST_STEPS = 1000, 1_000_000


class Marker(Protocol):
    def mark(self, path: Path) -> Result:
        """Raises InputError if the submission cannot be run."""


def marker_for(task: Path, options: MarkOptions) -> Marker:
    """Raises InputError if the task itself is at fault."""
    return _LessonMarker(task, options) if is_lesson(task) else _LaunchMarker(task, options)


class _LaunchMarker:
    def __init__(self, task: Path, options: MarkOptions) -> None:
        if options.step is not None:
            raise InputError(f"{task} is no lesson, and has no steps")
        launch, self._options = read_launch(task), options
        self._reference = run = Run(simulate(launch), launch=launch)
        if fault := fault_in(run, options.standard.fail_on) or unchecked(run):
            raise InputError(f"the reference itself would fail: {render(fault).message}")
        self._solution = options.standard.solution(run)

    def mark(self, path: Path) -> Result:
        return _mark_kernel(path, self._reference, self._objection_to, self._options)

    def _objection_to(self, run: Run) -> Evidence | None:
        fault = fault_in(run, self._options.standard.fail_on)
        return fault or self._solution.wrong_output(run.trace) or unchecked(run)


class _LessonMarker:
    """A kernel's source answers one step, and a file that was handed in answers all."""

    def __init__(self, task: Path, options: MarkOptions) -> None:
        self._options = options
        self._lesson = cache(lambda cuda: read_lesson(task, cuda=cuda))
        if options.step is not None:
            last_run(self._step_of(self._lesson(False)))

    def _step_of(self, lesson: Lesson) -> Step:
        with_code = {
            number: step
            for number, step in enumerate(lesson.steps, 1)
            if step.goals and isinstance(step.start, Launch)
        }
        edited = [number for number, step in with_code.items() if step.change.replacements]
        number = self._options.step or max(edited or with_code, default=0)
        if number not in with_code:
            choices = ", ".join(map(str, with_code)) or "none"
            raise InputError(f"a kernel can answer only a step with goals; those are: {choices}")
        return with_code[number]

    def mark(self, path: Path) -> Result:
        if path.suffix.lower() == ".toml":
            return self._mark_hand_in(path)
        step = self._step_of(self._lesson(path.suffix.lower() == ".cu"))

        def objection_to(run: Run) -> Evidence | None:
            run = replace(run, launch=None)  # It is the solution's, but for the names.
            return mark(step, "", run, first_run(step), self._options.standard).objection

        return _mark_kernel(path, last_run(step), objection_to, self._options)

    def _mark_hand_in(self, path: Path) -> Result:
        """It passes if every goal is met unaided, and every question has an answer."""
        handed = read_hand_in(path)
        lesson = self._lesson(handed.in_cuda)
        if [each.title for each in handed.steps] != [each.title for each in lesson.steps]:
            raise InputError(f"{path.name} answers the steps of another lesson: {handed.lesson}")
        undone: dict[int, Evidence | None] = {}
        right = asked = 0
        for number, (step, work) in enumerate(zip(lesson.steps, handed.steps, strict=True), 1):
            if step.is_reading or self._options.step not in (None, number):
                continue
            asked += 1
            if not (work.tries or work.source):
                undone[number] = None
            elif objection := _objection_to_work(step, work, self._options):
                undone[number] = objection
            else:
                right += bool(step.goals) or _is_right(step, work.answer)
        first = next(iter(undone.values()), None)
        objection = marks.StepsUndone(tuple(undone), first) if undone else None
        return Result(path.name, objection, right=right, asked=asked)


def _objection_to_work(step: Step, work: HandedStep, options: MarkOptions) -> Evidence | None:
    if not step.goals:
        return None
    if work.saw_solution:
        return marks.SolutionShown()
    try:
        run = run_of(_as_handed_in(step, work), step.folder)
    except InputError as error:
        return marks.NotRun(str(error))
    if work.cursor:
        run.step, run.lane = min(work.cursor[0], run.step), work.cursor[1]
    result = Result("", mark(step, "", run, first_run(step), options.standard).objection)
    if step.change.replacements and options.max_cost is not None:
        result = _with_cost(result, run, last_run(step), options)
    return result.objection


def _as_handed_in(step: Step, work: HandedStep) -> Launch | str:
    if not isinstance(launch := step.start, Launch):
        return launch
    old = launch.dispatches[0].program
    if work.source is not None and work.source != source_of(launch):
        launch = with_program(launch, old, Submitted(old.name, work.source.encode()))
    return Change(work.set).applied(fitted(launch))


def _is_right(step: Step, answer: str) -> bool:
    try:
        return mark(step, answer, last_run(step), first_run(step)).right
    except InputError:  # It is no number.
        return False


def _mark_kernel(
    path: Path, reference: Run, judge: Callable[[Run], Evidence | None], options: MarkOptions
) -> Result:
    """Names may mislead, as in `(b, a)` for `(a, b)`, and so may places: either reading passes."""
    assert reference.launch is not None
    source = read_submission(path)
    named, placed = (with_submission(reference.launch, source, by_name=n) for n in (True, False))
    results, refusals = list[Result](), list[InputError]()
    for launch, buffers in [placed] if named[0] == placed[0] else [named, placed]:
        try:
            run = _run_in_place_of(reference, launch, buffers)
        except InputError as error:  # such as a number for a pointer
            refusals.append(error)
            continue
        results.append(_with_cost(Result(path.name, judge(run)), run, reference, options))
        if results[-1].passed:
            return results[-1]
    if not results:
        raise refusals[0]
    return results[0]


def _run_in_place_of(reference: Run, launch: Launch, buffers: dict[str, Buffer]) -> Run:
    if launch.max_steps is None:
        launch.max_steps = max(_STEPS_FOR_EACH * reference.trace.steps.count, _LEAST_STEPS)
    trace = simulate(launch, buffers=buffers)
    return Run(trace, trace.steps.count, launch=launch)


def _with_cost(result: Result, run: Run, reference: Run, options: MarkOptions) -> Result:
    if any(each.stopped for each in run.trace.dispatches):
        return result
    result.modelled_ns = MEASURES["time_ns"](run, "")
    result.cost = result.modelled_ns / max(MEASURES["time_ns"](reference, ""), 1e-9)
    if result.passed and options.max_cost is not None and result.cost > options.max_cost:
        result.objection = marks.TooCostly(result.cost, options.max_cost)
    return result
