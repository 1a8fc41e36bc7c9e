"""A lesson and its steps."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from lanescope.lessons.conditions import Condition, Term
from lanescope.lessons.editing import source_of, with_source
from lanescope.lessons.fields import fields_of, with_field
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError

VIEWS = (
    "code",
    "editor",
    "cost",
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
class Timed:
    """A version of a kernel at full size, on a real device and in that device's model."""

    name: str
    measured_us: float
    modelled_us: float


@dataclass(frozen=True, eq=False)
class Step:
    """It has one of `predict`, `choices` and `goals`, or is reading alone."""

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
    outputs: list[str] | None = None  # the buffers that must end as the solution's do
    may_change: list[str] = field(default_factory=list)  # fields, besides the solution's
    times: list[Timed] = field(default_factory=list)  # shown with the explanation
    folder: Path = Path()  # the lesson's
    is_preface: bool = False  # it comes before the first launch, and only borrows that

    @property
    def is_reading(self) -> bool:
        return self.predict is None and not (self.choices or self.goals)

    @property
    def has_solution(self) -> bool:
        return bool(self.goals) and self.change != Change()

    @cached_property
    def end(self) -> Launch | str:
        """What it leaves, after its own change or with its solution."""
        start = self.change.trace or self.start
        return self.change.applied(start) if isinstance(start, Launch) else start

    @property
    def is_answered_by_its_start(self) -> bool:
        """Whether the run that it begins with would give an answer away."""
        if self.is_reading:
            return self.is_preface
        asks_of_before = self.predict is not None and self.predict.before
        return not self.goals and (asks_of_before or not self.change.makes_another_run)


@dataclass(frozen=True)
class Lesson:
    path: Path
    title: str
    summary: str
    steps: list[Step]
    has_cuda: bool = False  # its steps can be read in CUDA too
    in_cuda: bool = False  # and these were
    timed_on: str = ""  # what the steps' times are of

    @property
    def is_written_for_cuda(self) -> bool:
        """So that its words are CUDA's already. A CUDA version shares OpenCL's text."""
        starts = (step.start for step in self.steps)
        return not self.in_cuda and any(isinstance(e, Launch) and e.is_cuda for e in starts)

    @property
    def needs_compiler(self) -> bool:
        launches = [step.start for step in self.steps if isinstance(step.start, Launch)]
        names = (each.program.name for launch in launches for each in launch.dispatches)
        return any(name.endswith((".cl", ".cu")) for name in names)
