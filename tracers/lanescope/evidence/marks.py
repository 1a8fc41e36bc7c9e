"""Why a learner's work does not pass."""

from lanescope.evidence import Evidence
from lanescope.evidence.queues.causes import KernelCoverage


class NotRun(Evidence, frozen=True, tag="not-run"):
    """It could not be read, compiled or given its arguments."""

    error: str


class DidNotEnd(Evidence, frozen=True, tag="did-not-end"):
    why: str
    line: int | None  # that it had reached


class OutOfTime(Evidence, frozen=True, tag="out-of-time"):
    seconds: float


class OutOfMemory(Evidence, frozen=True, tag="out-of-memory"):
    size_bytes: int


class MarkerDied(Evidence, frozen=True, tag="marker-died"):
    error: str


class HasFindings(Evidence, frozen=True, tag="has-findings"):
    count: int
    severity: str  # this and the rest are of the first
    finding: str  # its kind
    title: str
    line: int | None


class NotChecked(Evidence, frozen=True, tag="not-checked"):
    coverage: KernelCoverage


class WrongOutput(Evidence, frozen=True, tag="wrong-output"):
    buffer: str
    count: int  # of its elements
    total: int
    element: str  # the first
    value: str | None  # None if it was never written
    expected: str


class NotComparable(Evidence, frozen=True, tag="not-comparable"):
    """Floats differ from the reference's, whose own error has no useful bound."""

    buffer: str
    count: int


class TooCostly(Evidence, frozen=True, tag="too-costly"):
    ratio: float  # of the modelled time to the reference's
    most: float


class SettingChanged(Evidence, frozen=True, tag="setting-changed"):
    title: str
    given: str  # by the lesson; empty if it has no text


class GoalsUnmet(Evidence, frozen=True, tag="goals-unmet"):
    goals: tuple[str, ...]


class StepsUndone(Evidence, frozen=True, tag="steps-undone"):
    steps: tuple[int, ...]  # from 1
    first: Evidence | None  # why the first is not done; None if it was not answered


class SolutionShown(Evidence, frozen=True, tag="solution-shown"): ...


class NoSolution(Evidence, frozen=True, tag="no-solution"): ...


class SolvedAlready(Evidence, frozen=True, tag="solved-already"): ...


class RightChoices(Evidence, frozen=True, tag="right-choices"):
    """A question does not have exactly one."""

    count: int
