"""A learner's work on a lesson: kept between sittings, and written as a file to hand in."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import msgspec
import tomlkit
from msgspec import Struct
from platformdirs import user_state_path

from lanescope.lessons.editing import source_of
from lanescope.lessons.fields import fields_of
from lanescope.lessons.lesson import Lesson, Step
from lanescope.lessons.reading import LIBRARY
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.sim.launch.toml_writer import launch_to_toml
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_toml
from lanescope.trace.output import replacing
from lanescope.trace.validation import Count, Table, check_format, convert_table

FORMAT = 1
_UNREADABLE = (OSError, UnicodeError, msgspec.DecodeError)


@dataclass
class Work:
    """On one step."""

    answer: str = ""  # the first that was given
    tries: int = 0
    is_done: bool = False  # it was read, or answered, or its goals were met
    saw_solution: bool = False
    cursor: tuple[int, int] | None = None  # the step and the lane, when it was marked
    launch: Launch | None = None  # as the learner left it, if they changed it
    passed_with: Launch | None = None  # the one that met the goals


class _KeptWork(Struct):
    answer: str
    tries: Count
    is_done: bool
    saw_solution: bool
    cursor: tuple[Count, Count] | None
    launches: tuple[str, str]  # as launch files; empty for none


def load_progress(lesson: Lesson, complain: Callable[[str], object]) -> dict[int, Work]:
    """By the step's index. Work goes with its step's title, so that a lesson may be edited."""
    path, found, cause = _path_of(lesson), {}, ""
    try:
        kept = _read(path)
    except _UNREADABLE as error:
        kept, cause = {}, str(error)
    for index, key in enumerate(_keys(lesson)):
        if each := kept.get(key):
            work = Work(each.answer, each.tries, each.is_done, each.saw_solution, each.cursor)
            found[index] = work
            try:
                work.launch, work.passed_with = (
                    parse_launch(text, lesson.path.parent, f"step {index + 1}") if text else None
                    for text in each.launches
                )
            except InputError as error:
                cause = str(error)
    if cause:
        with suppress(OSError):  # The next save replaces the file itself.
            path = Path(shutil.copy(path, path.with_suffix(".damaged")))
        complain(f"Some of your earlier work cannot be read: {cause}. It is kept in {path}.")
    return found


def steps_done(lesson: Lesson) -> int:
    kept = _kept(lesson)
    return sum(key in kept and kept[key].is_done for key in _keys(lesson))


def save_progress(lesson: Lesson, work: dict[int, Work]) -> None:
    """Raises InputError."""
    keys, folder = _keys(lesson), lesson.path.parent.resolve()
    kept = {key: each for key, each in _kept(lesson).items() if key not in keys}
    for index, each in work.items():
        left, passed = (
            launch_to_toml(n, folder) if n else "" for n in (each.launch, each.passed_with)
        )
        kept[keys[index]] = _KeptWork(
            each.answer, each.tries, each.is_done, each.saw_solution, each.cursor, (left, passed)
        )
    path = _path_of(lesson)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        content = msgspec.json.encode(kept)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot write in {path.parent}: {error}") from error
    with replacing(path) as stream:
        stream.write(content)


def _kept(lesson: Lesson) -> dict[str, _KeptWork]:
    with suppress(*_UNREADABLE):  # `load_progress` tells of it.
        return _read(_path_of(lesson))
    return {}


def _read(path: Path) -> dict[str, _KeptWork]:
    if not path.exists():
        return {}
    return msgspec.json.decode(path.read_bytes(), type=dict[str, _KeptWork])


def _keys(lesson: Lesson) -> list[str]:
    titles = [step.title for step in lesson.steps]
    return [f"{title} ({titles[:at].count(title)})" for at, title in enumerate(titles)]


def _path_of(lesson: Lesson) -> Path:
    place = lesson.path.name if lesson.path.parent == LIBRARY else lesson.path.resolve()
    name = blake2b(ascii((str(place), lesson.in_cuda)).encode(), digest_size=12).hexdigest()
    return user_state_path("lanescope") / "lessons" / f"{name}.json"


class HandedStep(Struct, omit_defaults=True):
    """It holds no verdict, and names no file: the marker runs it again."""

    title: str
    tries: Count = 0
    answer: str = ""
    saw_solution: bool = False
    cursor: tuple[Count, Count] | None = None
    source: str | None = None
    set: dict[str, str] = msgspec.field(default_factory=dict)  # fields of the Launch tab


class _HandInTable(Struct):
    lesson: str
    cuda: bool = False
    answers: list[Table] = msgspec.field(default_factory=list)


@dataclass(frozen=True)
class HandIn:
    lesson: str  # its title
    in_cuda: bool
    steps: list[HandedStep]


def write_hand_in(path: Path, lesson: Lesson, work: dict[int, Work]) -> None:
    answers = []
    for index, step in enumerate(lesson.steps):
        table = msgspec.to_builtins(_handed(step, work.get(index, Work())))
        if "source" in table:
            table["source"] = tomlkit.string(table["source"], multiline=True)
        answers.append(table)
    whole = {"format": FORMAT, "lesson": lesson.title, "cuda": lesson.in_cuda, "answers": answers}
    with replacing(path) as stream:
        stream.write(tomlkit.dumps(whole).encode(errors="replace"))


def _handed(step: Step, work: Work) -> HandedStep:
    handed = HandedStep(step.title, work.tries, work.answer, work.saw_solution)
    if step.goals:
        handed.cursor = work.cursor
    if (
        step.goals
        and (launch := work.passed_with or work.launch)
        and isinstance(step.start, Launch)
    ):
        given = {each.key: each.text for each in fields_of(step.start)}
        handed.source = source_of(launch)
        handed.set = {f.key: f.text for f in fields_of(launch) if given.get(f.key) != f.text}
    return handed


def read_hand_in(path: Path) -> HandIn:
    table = read_toml(path)
    check_format(table, FORMAT, path.name)
    top = convert_table(table, _HandInTable, path.name, also=["format"])
    steps = [
        convert_table(each, HandedStep, f"{path.name}: answer {number}")
        for number, each in enumerate(top.answers, 1)
    ]
    return HandIn(top.lesson, top.cuda, steps)
