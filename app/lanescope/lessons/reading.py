"""Reads a lesson's TOML file. docs/lesson-files.md describes the format."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from lanescope.lessons.conditions import Condition, parse_condition, parse_term
from lanescope.lessons.fields import YES_NO, fields_of
from lanescope.lessons.lesson import VIEWS, Change, Lesson, Step, Timed
from lanescope.sim.launch.binding import about
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.toml_reader import launch_from_table
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.input import read_toml
from lanescope.trace.validation import (
    Count,
    PositiveNumber,
    Table,
    check_format,
    convert_table,
    convert_value,
)

FORMAT = 1
LIBRARY = Path(__file__).with_name("library")


@cache
def built_in_lessons() -> list[Lesson]:
    paths = sorted(LIBRARY.glob("*.toml"), key=lambda path: int(path.name.partition("_")[0]))
    return list(map(read_lesson, paths))


def is_lesson(path: Path) -> bool:
    """A launch file is TOML too, but has no steps."""
    try:
        return path.suffix.lower() == ".toml" and "step" in read_toml(path)
    except InputError:
        return False


_Conditions = Annotated[Table, Meta(min_length=1, description="a table with at least one line")]
_Pairs = Annotated[list[tuple[str, str]], Meta(description='a list of pairs: [["old", "new"]]')]


class _LessonTable(Struct):
    title: str
    step: Annotated[list[Any], Meta(min_length=1, description="one or more [[step]] tables")]
    summary: str = ""
    timed_on: str = ""
    times: Table = msgspec.field(default_factory=dict)


class _TimedTable(Struct):
    measured_us: PositiveNumber
    modelled_us: PositiveNumber


class _StepTable(Struct):
    title: str
    ask: str = ""
    text: str = ""
    hint: str = ""
    explanation: str = ""
    trace: str = ""
    launch: Table | None = None
    show: Any = msgspec.field(default_factory=list)  # a view's name, or a list of them
    predict: str | None = None
    within: PositiveNumber = 1e-6
    choices: _Conditions | None = None
    goals: _Conditions | None = None
    first: Table | None = None
    then: Table | None = None
    solution: Table | None = None
    outputs: list[str] | None = None
    may_change: list[str] = msgspec.field(default_factory=list)
    times: list[str] = msgspec.field(default_factory=list)
    cuda: Table | None = None  # keys that take the place of the step's own


class _ChangeTable(Struct):
    set: Table = msgspec.field(default_factory=dict)
    replace: _Pairs = msgspec.field(default_factory=list)
    trace: str = ""
    go_to: str = ""
    focus: Count | None = None


def read_lesson(path: Path, *, cuda: bool = False) -> Lesson:
    """`cuda` asks for its CUDA version, if it has one."""
    table = read_toml(path)
    check_format(table, FORMAT, path.name)
    top = convert_table(table, _LessonTable, path.name, also=["format"])
    places = [f"{path.name}: step {number}" for number in range(1, len(top.step) + 1)]
    given = dict(zip(places, top.step, strict=True))
    tables = {where: convert_table(each, _StepTable, where) for where, each in given.items()}
    has_cuda = any(each.cuda for each in tables.values())
    if cuda:
        tables = {where: _in_cuda(given[where], each, where) for where, each in tables.items()}
    times = _times(top.times, f"{path.name}: times")
    lesson = Lesson(path, top.title, top.summary, [], has_cuda, cuda and has_cuda, top.timed_on)
    left: Launch | str | None = None  # by the step before
    prefaces: list[tuple[_StepTable, str]] = []
    for where, each in tables.items():
        if left is None and not (each.trace or each.launch is not None or each.ask):
            prefaces.append((each, where))
            continue
        step = _step(each, where, left, lesson, times)
        for preface, place in prefaces:
            borrowing = _step(preface, place, step.start, lesson, times)
            lesson.steps.append(replace(borrowing, is_preface=step.is_answered_by_its_start))
        lesson.steps.append(step)
        with about(where):
            left, prefaces = step.end, []
    if prefaces:
        raise InputError(f"{path.name}: no step has a [step.launch] table or a trace")
    return lesson


def _in_cuda(values: Table, table: _StepTable, where: str) -> _StepTable:
    """A launch's keys are replaced one by one, as are a change's."""
    merged = dict(values)
    for key, value in (table.cuda or {}).items():
        old = merged.get(key)
        is_merged = (
            key != "goals"
            and key != "choices"
            and isinstance(old, dict)
            and isinstance(value, dict)
        )
        merged[key] = old | value if is_merged else value
    return convert_table(merged, _StepTable, f"{where}: cuda")


def _times(table: Table, where: str) -> dict[str, Timed]:
    rows = {
        name: convert_table(each, _TimedTable, f"{where}: {name}") for name, each in table.items()
    }
    return {name: Timed(name, row.measured_us, row.modelled_us) for name, row in rows.items()}


def _step(
    table: _StepTable,
    where: str,
    left: Launch | str | None,
    lesson: Lesson,
    times: dict[str, Timed],
) -> Step:
    start = table.trace or left
    if table.launch is not None:
        start = launch_from_table(table.launch, lesson.path.parent, f"{where}: launch")
        start.title = start.title or lesson.title
    if start is None:
        raise InputError(f"{where}: the first step needs a [step.launch] table or a trace")
    first = _change(table.first, f"{where}: first")
    if isinstance(start, Launch):
        with about(where):
            start = first.applied(start)
        _check_names(table.outputs or [], start.buffers, "buffer", where)
        _check_names(table.may_change, [each.key for each in fields_of(start)], "field", where)
    elif table.first is not None:
        raise InputError(f"{where}: 'first' changes a launch, but this step starts with a trace")
    questions = sum(each is not None for each in (table.predict, table.choices, table.goals))
    if questions > 1 or (table.ask and not questions):
        raise InputError(f"{where}: it needs one of predict, choices and goals")
    if not table.ask and (questions or table.then is not None):
        raise InputError(f"{where}: 'ask' is missing")
    show = [str(each) for each in (table.show if isinstance(table.show, list) else [table.show])]
    _check_names(show, VIEWS, "view", where)
    _check_names(table.times, times, "row of [times] called", where)
    changes = {"then": table.then, "solution": table.solution}
    key, other = ("solution", "then") if table.goals else ("then", "solution")
    if changes[other] is not None:
        kind = "with" if table.goals else "without"
        raise InputError(f"{where}: a step {kind} goals takes {key!r}, not {other!r}")
    return Step(
        title=table.title,
        text=table.text.strip(),
        ask=table.ask.strip(),
        hint=table.hint.strip(),
        explanation=table.explanation.strip(),
        start=start,
        show=show,
        first=first,
        change=_change(changes[key], f"{where}: {key}"),
        predict=None if table.predict is None else parse_term(table.predict, where),
        within=table.within,
        choices=_conditions(table.choices, f"{where}: choices"),
        goals=_conditions(table.goals, f"{where}: goals"),
        outputs=table.outputs,
        may_change=table.may_change,
        times=[times[name] for name in table.times],
        folder=lesson.path.parent,
    )


def _check_names(names: list[str], known: Collection[str], what: str, where: str) -> None:
    for name in names:
        if name not in known:
            raise InputError(
                f"{where}: there is no {what} {name!r}{did_you_mean(name, list(known))}"
            )


def _conditions(table: Table | None, where: str) -> dict[str, Condition]:
    return {
        words: parse_condition(convert_value(text, str, words, where), where)
        for words, text in (table or {}).items()
    }


def _change(values: Table | None, where: str) -> Change:
    table = convert_table(values or {}, _ChangeTable, where)
    fields = {name: _typed(name, value) for name, value in table.set.items()}
    return Change(fields, table.replace, table.trace, table.go_to, table.focus)


def _typed(key: str, value: object) -> str:
    """A value as it would be typed into its field, so that a launch file's forms work too."""
    if isinstance(value, bool):
        return YES_NO[value]
    if not isinstance(value, list):
        return str(value)
    return (" " if key == "off" else ", ").join(_typed("", each) for each in value)
