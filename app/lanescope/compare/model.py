"""What a comparison is asked, and what it answers. A is the baseline, and B is judged."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from lanescope.compare.output_model import FirstDifference
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.summary import Summary
from lanescope.replay.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.wording.units import counted

WORTH_TELLING = 0.1
"""The share by which a time must change to be mentioned."""
_LISTED_COMMANDS = 100  # in JSON


@dataclass(frozen=True)
class Options:
    """Two floats agree if they are within any one of the first three.

    With none of those, they may differ by what OpenCL allows the kernel's functions.
    """

    ulps: int | None = None
    absolute: float = 0.0
    relative: float = 0.0
    timing_threshold: float | None = None  # the share by which B may be slower, such as 0.1
    replay: bool = True  # to name the work-item, the line and the cause
    any_order: tuple[str, ...] = ()  # globs for parameters whose elements may come in any order
    require_outputs: bool = False  # it matters if a captured kernel cannot be compared
    any_size: bool = False  # another global or work-group size is only noted

    @property
    def has_tolerance(self) -> bool:
        return self.ulps is not None or self.absolute > 0 or self.relative > 0


class Kind(StrEnum):
    """In the order in which they are told."""

    OUTPUT = "output"
    CONCURRENCY = "concurrency"
    STRUCTURE = "structure"
    FINDINGS = "findings"
    TIMING = "timing"


@dataclass(eq=False)
class Difference:
    kind: Kind
    title: str  # a few words, with no full stop
    message: str
    matters: bool  # it gives exit status 1
    commands_a: Ints | list[int] = field(default_factory=list)  # may be millions
    commands_b: Ints | list[int] = field(default_factory=list)
    first: FirstDifference | None = None  # where a kernel wrote other values

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "title": self.title,
            "message": self.message,
            "matters": self.matters,
            "commands_a": [int(id) for id in self.commands_a[:_LISTED_COMMANDS]],
            "commands_b": [int(id) for id in self.commands_b[:_LISTED_COMMANDS]],
            "first_difference": self.first and self.first.to_json(),
        }


@dataclass(eq=False)
class Alignment:
    """Which kernels, transfers and fills are the same one in both traces."""

    a: Ints  # rising; command a[i] of A is command b[i] of B
    b: Ints
    only_a: Ints
    only_b: Ints
    in_b: Ints  # for every command of A: its match, or NONE
    in_a: Ints


@dataclass
class Spread:
    """Of some durations. With several runs, each run's median is one sample."""

    samples: int
    least_ns: int
    low_ns: int  # the first quartile
    median_ns: int
    high_ns: int
    most_ns: int


class Change(StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    WITHIN_NOISE = "within noise"
    TOO_FEW = "too few samples"

    @property
    def is_clear(self) -> bool:
        return self in (Change.SLOWER, Change.FASTER)


@dataclass(eq=False)
class Timing:
    """One kernel at one size, or one sort of transfer."""

    name: str
    a: Spread
    b: Spread
    change: Change
    commands_a: Ints
    commands_b: Ints

    @property
    def ratio(self) -> float:
        return max(self.b.median_ns, 1) / max(self.a.median_ns, 1)

    @property
    def verdict(self) -> str:
        """Such as '40% slower' or 'within noise'."""
        if self.change.is_clear:
            return self.spelled_ratio
        if self.change == Change.WITHIN_NOISE and abs(self.ratio - 1) >= WORTH_TELLING:
            return "too noisy to tell"
        return self.change.value

    @property
    def spelled_ratio(self) -> str:
        """How B stands to A."""
        times, way = max(self.ratio, 1 / self.ratio), "slower" if self.ratio > 1 else "faster"
        if times < 2:
            return f"{abs(self.ratio - 1):.0%} {way}"
        return f"{times:.1f}× {way}" if times < 10 else f"{times:,.0f}× {way}"

    def to_json(self) -> dict[str, Any]:
        spreads = {"a": asdict(self.a), "b": asdict(self.b)}
        return {"name": self.name, **spreads, "ratio": self.ratio, "change": self.change.value}


@dataclass(eq=False)
class Side:
    trace: Trace
    summary: Summary
    findings: list[Finding]
    label: str = ""  # its file or its driver, for reports

    @property
    def devices(self) -> str:
        return ", ".join(dict.fromkeys(device.name for device in self.trace.devices))

    @property
    def name(self) -> str:
        return self.label or self.trace.title or "untitled"

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "title": self.trace.title,
            "source": self.trace.source.value,
            "devices": self.devices,
            "summary": self.summary.to_json(),
            "problems": [asdict(problem) for problem in self.trace.problems],
        }


@dataclass(eq=False)
class Comparison:
    a: Side
    b: Side
    alignment: Alignment
    differences: list[Difference]  # those that matter first
    timings: list[Timing]  # by total time
    outputs_compared: int  # dispatches
    notes: list[str]  # what was, and what could not be, compared

    @property
    def matters(self) -> bool:
        return any(difference.matters for difference in self.differences)

    @property
    def first_difference(self) -> FirstDifference | None:
        """The first dispatch whose output differs though what it read agrees.

        If there is no such dispatch, it is the first whose output differs at all.
        """
        return next((each.first for each in self.differences if each.first), None)

    @property
    def timings_judged(self) -> bool:
        return any(timing.change != Change.TOO_FEW for timing in self.timings)

    @property
    def verdict(self) -> str:
        if count := sum(difference.matters for difference in self.differences):
            return counted(count, "difference matters", "differences matter")
        if self.differences:
            return f"B passes, with {counted(len(self.differences), 'difference')} noted"
        return "No difference that matters"

    @property
    def coverage(self) -> str:
        """What was matched and compared, in sentences."""
        pairs = self.alignment
        matched = f"{counted(len(pairs.a), 'command')} matched"
        if len(pairs.only_a) or len(pairs.only_b):
            matched += f", with {len(pairs.only_a):,} only in A and {len(pairs.only_b):,} only in B"
        return " ".join([f"{matched}.", *self.notes])

    def to_json(self) -> dict[str, Any]:
        return {
            "matters": self.matters,
            "differences": [difference.to_json() for difference in self.differences],
            "first_difference": self.first_difference and self.first_difference.to_json(),
            "a": self.a.to_json(),
            "b": self.b.to_json(),
            "matched": len(self.alignment.a),
            "only_in_a": len(self.alignment.only_a),
            "only_in_b": len(self.alignment.only_b),
            "outputs_compared": self.outputs_compared,
            "timings": [timing.to_json() for timing in self.timings],
            "notes": self.notes,
        }
