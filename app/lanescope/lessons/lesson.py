"""A lesson, read from its TOML file. docs/teaching.md describes the format."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from lanescope.lessons.conditions import Condition, Term, parse_condition, parse_term
from lanescope.lessons.editing import source_of, with_source
from lanescope.lessons.fields import YES_NO, fields_of, with_field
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
VIEWS = (
    "code",
    "editor",
    "grid",
    "lanes",
    "occupancy",
    "memory",
    "values",
    "writes",
    "origin",
    "launch",
    "runs",
    "timeline",
    "details",
    "kernels",
)
"""Those that a step may `show`, by the window's names for them."""


@dataclass(frozen=True)
class Change:
    """What a step does once a prediction is made, or what solves it."""

    fields: dict[str, str] = field(default_factory=dict)
    replacements: list[tuple[str, str]] = field(default_factory=list)  # in the kernel's text
    trace: str = ""  # to open in place of a launch
    go_to: str = ""  # the first step whose instruction or source line has this text
    focus: int | None = None  # the work-item with this x; `go_to` is then to one of its own steps

    @property
    def makes_another_run(self) -> bool:
        return bool(self.fields or self.replacements or self.trace)

    def described(self, launch: Launch) -> str:
        """In the words of the launch's fields."""
        known = {each.key: each for each in fields_of(launch)}
        parts = [known[key].change_to(text) for key, text in self.fields.items() if key in known]
        return "; ".join(["the kernel", *parts] if self.replacements else parts)

    def applied(self, launch: Launch) -> Launch:
        for key, text in self.fields.items():
            launch = with_field(launch, key, text)
        for old, new in self.replacements:
            if old not in (source := source_of(launch)):
                raise InputError(f"the kernel does not have the text {old!r}")
            launch = with_source(launch, source.replace(old, new, 1))
        return launch


@dataclass(frozen=True)
class Step:
    """It has one of `predict`, `choices` and `goals`."""

    title: str
    text: str
    ask: str
    hint: str
    explanation: str
    start: Launch | str  # or the name of a trace
    show: list[str]  # views to bring to the front
    first: Change  # already made to `start`; it may also place the cursor
    change: Change
    predict: Term | None = None
    within: float = 0.0
    choices: dict[str, Condition] = field(default_factory=dict)  # by what the learner reads
    goals: dict[str, Condition] = field(default_factory=dict)  # likewise

    @property
    def is_answered_by_its_start(self) -> bool:
        """Whether the run that it begins with would give the answer away."""
        asks_of_before = self.predict is not None and self.predict.before
        return not self.goals and (asks_of_before or not self.change.makes_another_run)


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    summary: str
    steps: list[Step]

    @property
    def has_opencl_c(self) -> bool:
        launches = [step.start for step in self.steps if isinstance(step.start, Launch)]
        return any(d.program.name.endswith(".cl") for each in launches for d in each.dispatches)


@cache
def built_in_lessons() -> list[Lesson]:
    return [read_lesson(path) for path in sorted(LIBRARY.glob("*.toml"))]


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


class _StepTable(Struct):
    title: str
    ask: str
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


class _ChangeTable(Struct):
    set: Table = msgspec.field(default_factory=dict)
    replace: _Pairs = msgspec.field(default_factory=list)
    trace: str = ""
    go_to: str = ""
    focus: Count | None = None


def read_lesson(path: Path) -> Lesson:
    table = read_toml(path)
    check_format(table, FORMAT, path.name)
    top = convert_table(table, _LessonTable, path.name, also=["format"])
    steps: list[Step] = []
    left: Launch | str | None = None  # by the step before
    for number, values in enumerate(top.step, 1):
        where = f"{path.name}: step {number}"
        steps.append(step := _step(values, where, left, path.parent, top.title))
        left = step.change.trace or step.start
        if isinstance(left, Launch):
            left = _applied(step.change, left, where)
    return Lesson(path, top.title, top.summary, steps)


def _step(values: object, where: str, left: Launch | str | None, folder: Path, title: str) -> Step:
    table = convert_table(values, _StepTable, where)
    start = table.trace or left
    if table.launch is not None:
        start = launch_from_table(table.launch, folder, f"{where}: launch")
        start.title = start.title or title
    if start is None:
        raise InputError(f"{where}: the first step needs a [step.launch] table or a trace")
    first = _change(table.first, f"{where}: first")
    if isinstance(start, Launch):
        start = _applied(first, start, where)
    elif table.first is not None:
        raise InputError(f"{where}: 'first' changes a launch, but this step starts with a trace")
    if sum(each is not None for each in (table.predict, table.choices, table.goals)) != 1:
        raise InputError(f"{where}: it needs one of predict, choices and goals")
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
        show=_views(table.show, where),
        first=first,
        change=_change(changes[key], f"{where}: {key}"),
        predict=None if table.predict is None else parse_term(table.predict, where),
        within=table.within,
        choices=_conditions(table.choices, f"{where}: choices"),
        goals=_conditions(table.goals, f"{where}: goals"),
    )


def _views(show: object, where: str) -> list[str]:
    names = [str(each) for each in (show if isinstance(show, list) else [show])]
    for name in names:
        if name not in VIEWS:
            raise InputError(f"{where}: there is no view {name!r}{did_you_mean(name, VIEWS)}")
    return names


def _applied(change: Change, launch: Launch, where: str) -> Launch:
    try:
        return change.applied(launch)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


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
