"""What comparing the dispatches' outputs answers."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.finding import Finding
from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences.causes import SimulatorValue
from lanescope.evidence.differences.outputs import (
    CommandFacts,
    DifferingElement,
    FaultyTransfer,
    UnknownOutput,
)
from lanescope.evidence.verdicts import Bounded
from lanescope.sim.comparer.values import value_text
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.images import Image
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.scalars import Scalar, channel_at, scalar_at
from lanescope.trace.structs import Struct
from lanescope.wording.dialects import GENERIC, Dialect
from lanescope.wording.renderer import words

Rerunner = Callable[[Trace, int], list[Bytes] | None]
"""Runs a trace's command on A's driver, and gives each snapshot's output; None if it cannot."""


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
    any_order: bool = False  # then `differs` marks the elements of B that A lacks
    wrong: tuple[Bools, Bools] | None = None  # in A and in B: what the simulator does not allow
    image: Image | None = None  # whose stored numbers the elements are

    @property
    def noun(self) -> Literal["byte", "element"]:
        """What an index counts."""
        return "byte" if self.struct and self.a.itemsize == 1 else "element"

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

    def place_in(self, dispatch: Dispatch, index: int) -> tuple[int, range]:
        """An element's allocation in a replay, and its bytes there."""
        own = dispatch.arguments[self.argument]
        start = own.offset_bytes + index * self.a.itemsize
        return own.allocation, range(start, start + self.a.itemsize)

    def _scalar(self, index: int) -> Scalar:
        if self.image:
            return channel_at(self.name, self.image, index * self.a.itemsize)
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

    @property
    def dispatch(self) -> Dispatch:
        dispatch = self.trace.dispatch_of(self.command)
        assert dispatch is not None
        return dispatch


@dataclass
class Errors:
    """A replayed kernel's races, uninitialised reads and the like."""

    reaching: list[Finding] = field(default_factory=list)  # that may change the element
    elsewhere: list[Finding] = field(default_factory=list)


@dataclass(eq=False)
class FirstDifference:
    """The first dispatch of one kernel whose output differs."""

    kernel: str
    command_a: int
    command_b: int
    buffers: list[BufferDifference]  # those that differ; `index` is in the first
    index: int
    differing_input: str = ""  # empty if what it read agrees
    rounded_input: str = ""  # an input that differs, but within the tolerance
    reordered_input: str = ""  # one that differs only in an order that is allowed
    lanes: Lanes | None = None
    writer: Writer | None = None
    errors: Errors = field(default_factory=Errors)
    rounding_effect: float | None = None  # how far `rounded_input` moves it, in the simulator
    launch: CommandFacts | None = None
    causes: list[Evidence] = field(default_factory=list)  # the likeliest first
    caveats: list[Caveat] = field(default_factory=list)
    dialect: Dialect = GENERIC

    @property
    def cause(self) -> Finding | None:
        """A race, an uninitialised read or the like, in `lanes.trace`."""
        return next(iter(self.errors.reaching), None)

    @property
    def at_fault(self) -> str | None:
        """By the simulator: "A", "B" or "kernel"."""
        sides = (each.at_fault for each in self.causes if isinstance(each, SimulatorValue))
        return "kernel" if self.cause else next(sides, None)

    @property
    def element(self) -> str:
        return self.buffers[0].name_of(self.index)

    @property
    def values(self) -> tuple[Any, Any]:
        return self.buffers[0].values_of(self.index)

    @property
    def evidence(self) -> DifferingElement:
        buffer = self.buffers[0]
        unwritten = [mask[self.index] for mask in buffer.unwritten or ()]
        are_nans = all(map(np.isnan, self.values))
        a, b = (
            None
            if unwritten and unwritten[side] and not buffer.any_order
            else value_text(value, are_nans)
            for side, value in enumerate(self.values)
        )
        inputs_differ = self.differing_input or self.rounded_input or self.reordered_input
        read_uninitialised = self.cause is not None and self.cause.kind == "uninitialised-read"
        return DifferingElement(
            kernel=self.kernel,
            buffer=buffer.name,
            element=self.element,
            a=a,
            b=b,
            any_order=buffer.any_order,
            same_inputs=not (inputs_differ or read_uninitialised),
            differing=int(buffer.differs.sum()),
            total=len(buffer.differs),
            unit=buffer.noun,
            work_item=self.writer.work_item if self.writer else None,
            line=self.writer.line if self.writer else None,
        )

    @property
    def observation(self) -> str:
        """What differs, in sentences. `explanation` says why."""
        return words(self.evidence, self.dialect).message

    @property
    def explanation(self) -> str:
        return " ".join(words(each, self.dialect).message for each in self.causes + self.caveats)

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
            "command": self.command_b,
            "launch": msgspec.to_builtins(self.launch),
            "at_fault": self.at_fault,
            "command_a": self.command_a,
            "command_b": self.command_b,
            "differing_elements": sum(int(each.differs.sum()) for each in self.buffers),
            "inputs_agree": not self.differing_input,
            "cause": self.cause and self.cause.to_json(),
            "explanation": self.explanation,
            "causes": msgspec.to_builtins(self.causes),
            "caveats": msgspec.to_builtins(self.caveats),
        }


def transfer_to_json(fault: FaultyTransfer, explanation: str) -> dict[str, Any]:
    """With the keys of `FirstDifference.to_json`. Its values are bytes."""
    side, command = fault.command.side, fault.command.command
    a, b = (fault.expected, fault.found) if side == "B" else (fault.found, fault.expected)
    return {
        **dict.fromkeys(("kernel", "line", "file", "global_id", "command_a", "command_b", "cause")),
        "buffer": fault.buffer,
        "index": fault.offset_bytes,
        "element": fault.channel or f"{fault.buffer}[{fault.offset_bytes}]",
        "a": a,
        "b": b,
        "a_text": str(a),
        "b_text": str(b),
        "command": command,
        f"command_{side.lower()}": command,
        "launch": msgspec.to_builtins(fault.command),
        "at_fault": side,
        "differing_elements": fault.wrong_bytes,
        "inputs_agree": True,
        "explanation": explanation,
        "causes": [msgspec.to_builtins(fault)],
        "caveats": [],
    }


@dataclass
class Outputs:
    """What came of comparing what the dispatches wrote. The counts are of dispatches."""

    compared: int = 0
    differing: int = 0
    # One for each kernel that differs on agreeing inputs. Then the run's first difference, if its
    # inputs differed already.
    firsts: list[FirstDifference] = field(default_factory=list)
    missed: dict[str, UnknownOutput] = field(default_factory=dict)  # only one side captured these
    # By kernel and reason: A's and B's commands that were to be compared, and could not be.
    failed: dict[tuple[str, UnknownOutput], list[tuple[int, int]]] = field(default_factory=dict)
    ignored: Counter[str] = field(default_factory=Counter)  # by KERNEL or KERNEL:PARAMETER
    inexact: int = 0  # their values differ, but by no more than is allowed
    most_ulps: int = 0  # among the floats that the tolerance alone allows
    bounded: Bounded = field(default_factory=Bounded)
    rerun: int = 0  # their inputs differed, so B's were run on A's driver
    simulated: int = 0  # or else each side's in the simulator
