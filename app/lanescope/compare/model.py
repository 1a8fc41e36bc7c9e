"""What a comparison is asked, and what it answers. A is the baseline, and B is judged."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.summary import Summary
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.scalars import Scalar, scalar_at
from lanescope.trace.structs import Struct
from lanescope.trace.units import counted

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
    require_outputs: bool = False  # it matters if no dispatch's outputs can be compared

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

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "title": self.title,
            "message": self.message,
            "matters": self.matters,
            "commands_a": [int(id) for id in self.commands_a[:_LISTED_COMMANDS]],
            "commands_b": [int(id) for id in self.commands_b[:_LISTED_COMMANDS]],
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
class BufferDifference:
    """One argument's memory after the dispatch, in elements from where the argument points."""

    name: str
    a: NDArray[Any]
    b: NDArray[Any]
    differs: NDArray[np.bool_]  # beyond the tolerance, and written by this dispatch
    argument: int
    struct: Struct | None = None
    unwritten: tuple[Bools, Bools] | None = None  # in A and in B; known only for simulations

    def name_of(self, index: int) -> str:
        """As the source would name the element, or the struct's member that holds it."""
        return self._scalar(index).name

    def values_of(self, index: int) -> tuple[Any, Any]:
        """What `name_of` names, in A and in B."""
        _, start, dtype = self._scalar(index)
        a, b = (side.view(np.uint8)[start : start + dtype.itemsize] for side in (self.a, self.b))
        if len(a) < dtype.itemsize:  # the buffer ends within the member
            return self.a[index], self.b[index]
        return a.view(dtype)[0], b.view(dtype)[0]

    def _scalar(self, index: int) -> Scalar:
        return scalar_at(self.name, self.a.dtype, (), self.struct, index * self.a.itemsize)


@dataclass
class Writer:
    """The last store to an element, in the simulator."""

    step: int  # trace-wide, in `Lanes.trace`
    lane: int
    work_item: tuple[int, int, int]
    file: str | None
    line: int | None
    source: str  # that line's text


@dataclass(eq=False)
class Lanes:
    """One side's trace, with the dispatch replayed."""

    side: str  # "A" or "B"
    trace: Trace
    command: int
    whole: bool  # or only the work-group that wrote the first element

    @property
    def dispatch(self) -> Dispatch:
        dispatch = self.trace.dispatch_of(self.command)
        assert dispatch is not None
        return dispatch


@dataclass(eq=False)
class FirstDifference:
    """The first dispatch whose output differs though what it read agrees.

    If there is no such dispatch, it is the first whose output differs at all.
    """

    kernel: str
    command_a: int
    command_b: int
    buffers: list[BufferDifference]  # those that differ; `index` is in the first
    index: int
    differing_input: str = ""  # empty if what it read agrees
    rounded_input: str = ""  # an input that differs, but within the tolerance
    lanes: Lanes | None = None
    writer: Writer | None = None
    cause: Finding | None = None  # a race, an uninitialised read or the like, in `lanes.trace`
    explanation: str = ""

    @property
    def element(self) -> str:
        return self.buffers[0].name_of(self.index)

    @property
    def values(self) -> tuple[Any, Any]:
        return self.buffers[0].values_of(self.index)

    @property
    def written_at(self) -> str:
        """Such as 'blur.cl:12  out[i] = sum;'. Empty if it is not known."""
        if not (self.writer and self.writer.line):
            return ""
        return f"{self.writer.file or 'SPIR-V'}:{self.writer.line}  {self.writer.source}"

    def to_json(self) -> dict[str, Any]:
        a, b = (value.item() for value in self.values)
        return {
            "kernel": self.kernel,
            "buffer": self.buffers[0].name,
            "index": self.index,
            "element": self.element,
            "a": a,
            "b": b,
            "a_text": str(self.values[0]),  # JSON has no NaN or infinity
            "b_text": str(self.values[1]),
            "line": self.writer and self.writer.line,
            "file": self.writer and self.writer.file,
            "global_id": self.writer and list(self.writer.work_item),
            "command_a": self.command_a,
            "command_b": self.command_b,
            "differing_elements": sum(int(each.differs.sum()) for each in self.buffers),
            "inputs_agree": not self.differing_input,
            "cause": self.cause and self.cause.to_json(),
            "explanation": self.explanation,
        }


@dataclass
class Outputs:
    """What came of comparing what the dispatches wrote. The counts are of dispatches."""

    compared: int = 0
    differing: int = 0
    first: FirstDifference | None = None
    other_kernels: list[str] = field(default_factory=list)  # that also differ on agreeing inputs
    inexact: int = 0  # their floats differ, but within the tolerance
    most_ulps: int = 0  # of those that are near for their own size
    most_cancelled: float = 0  # the largest error of those that only their buffer's median excuses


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
    first_difference: FirstDifference | None
    outputs_compared: int  # dispatches
    notes: list[str]  # what was, and what could not be, compared

    @property
    def matters(self) -> bool:
        return any(difference.matters for difference in self.differences)

    @property
    def timings_judged(self) -> bool:
        return any(timing.change != Change.TOO_FEW for timing in self.timings)

    @property
    def verdict(self) -> str:
        count = sum(difference.matters for difference in self.differences)
        if not count:
            return "No difference that matters"
        return counted(count, "difference matters", "differences matter")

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
