"""A lesson, read from its TOML file. docs/teaching.md describes the format."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from lanescope.devices.toml_table import TomlTable
from lanescope.lessons.conditions import Condition, Term, parse_condition, parse_term
from lanescope.lessons.editing import source_of, with_source
from lanescope.lessons.fields import YES_NO, fields_of, with_field
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.toml_reader import launch_from_table
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.input import read_toml

FORMAT = 1
LIBRARY = Path(__file__).with_name("library")
VIEWS = (
    "code",
    "editor",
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


def read_lesson(path: Path) -> Lesson:
    top = TomlTable(read_toml(path), path.name)
    if top.integer("format", FORMAT, 1) > FORMAT:
        raise InputError(f"{path.name} is of a newer format than this Lanescope reads; upgrade it")
    title, summary, tables = top.text("title"), top.text("summary", ""), top.get("step")
    top.finish()
    if not isinstance(tables, list) or not tables:
        top.refuse("step", "one or more [[step]] tables")
    steps: list[Step] = []
    left: Launch | str | None = None  # by the step before
    for number, values in enumerate(tables, 1):
        table = TomlTable(values, f"{path.name}: step {number}")
        steps.append(step := _step(table, left, path.parent, title))
        left = step.change.trace or step.start
        if isinstance(left, Launch):
            left = _applied(step.change, left, table.where)
    return Lesson(path, title, summary, steps)


def _step(table: TomlTable, left: Launch | str | None, folder: Path, title: str) -> Step:
    where = table.where
    start = table.text("trace", "") or left
    if "launch" in table:
        start = launch_from_table(table.get("launch"), folder, f"{where}: launch")
        start.title = start.title or title
    if start is None:
        raise InputError(f"{where}: the first step needs a [step.launch] table or a trace")
    first = Change()
    if isinstance(start, Launch):
        first = _change(table, "first")
        start = _applied(first, start, where)
    if sum(key in table for key in ("predict", "choices", "goals")) != 1:
        raise InputError(f"{where}: it needs one of predict, choices and goals")
    step = Step(
        title=table.text("title"),
        text=table.text("text", "").strip(),
        ask=table.text("ask").strip(),
        hint=table.text("hint", "").strip(),
        explanation=table.text("explanation", "").strip(),
        start=start,
        show=_views(table.get("show", []), where),
        first=first,
        change=_change(table, "solution" if "goals" in table else "then"),
        predict=parse_term(table.text("predict"), where) if "predict" in table else None,
        within=table.positive("within", 1e-6),
        choices=_conditions(table, "choices"),
        goals=_conditions(table, "goals"),
    )
    table.finish()
    return step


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


def _conditions(table: TomlTable, key: str) -> dict[str, Condition]:
    listed = TomlTable(table.get(key, {}), f"{table.where}: {key}")
    if key in table and not listed.values:
        table.refuse(key, "a table with at least one line")
    return {words: parse_condition(listed.text(words), listed.where) for words in listed.values}


def _change(step: TomlTable, key: str) -> Change:
    table = TomlTable(step.get(key, {}), f"{step.where}: {key}")
    fields = TomlTable(table.get("set", {}), f"{table.where}: set").values
    pairs = table.get("replace", [])
    if not isinstance(pairs, list) or not all(map(_is_pair_of_texts, pairs)):
        table.refuse("replace", 'a list of pairs: [["old", "new"]]')
    change = Change(
        {name: _typed(name, value) for name, value in fields.items()},
        [(old, new) for old, new in pairs],
        table.text("trace", ""),
        table.text("go_to", ""),
        table.integer("focus") if "focus" in table else None,
    )
    table.finish()
    return change


def _typed(key: str, value: object) -> str:
    """A value as it would be typed into its field, so that a launch file's forms work too."""
    if isinstance(value, bool):
        return YES_NO[value]
    if not isinstance(value, list):
        return str(value)
    return (" " if key == "off" else ", ").join(_typed("", each) for each in value)


def _is_pair_of_texts(value: object) -> bool:
    return isinstance(value, list) and [type(each) for each in value] == [str, str]
