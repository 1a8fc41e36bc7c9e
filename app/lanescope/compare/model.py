"""What a comparison is asked, and what it answers. A is the baseline, and B is judged."""

from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase
from html import escape
from typing import Any

import msgspec

from lanescope.compare.output_model import FirstDifference, transfer_to_json
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.summary import Summary
from lanescope.evidence import Caveat, Evidence
from lanescope.evidence.differences import Coverage, Outcome
from lanescope.evidence.differences.outputs import CommandFacts, FaultyTransfer, LaunchFailed
from lanescope.evidence.differences.timing import Change, Durations, Spread
from lanescope.sim.comparer.tolerances import Rule, Tolerance, tolerance_for
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.wording import render
from lanescope.wording.dialects import GENERIC, Dialect
from lanescope.wording.differences.timing import format_change, format_ratio, timed_name
from lanescope.wording.html import table
from lanescope.wording.renderer import words
from lanescope.wording.worded import Worded

_LISTED_COMMANDS = 100  # in JSON


@dataclass(frozen=True)
class Options:
    """Two floats agree if they are within any one of the first three.

    With none of those, they may differ by what their own computation allows.
    """

    ulps: int | None = None
    absolute: float = 0.0
    relative: float = 0.0
    timing_threshold: float | None = None  # the share by which B may be slower, such as 0.1
    replay: bool = True  # to name the work-item, the line and the cause
    any_order: tuple[str, ...] = ()  # globs for parameters whose elements may come in any order
    require_outputs: bool = False  # it matters if a captured kernel cannot be compared
    any_size: bool = False  # another global or work-group size is only noted
    exact: bool = False  # bit for bit
    rules: tuple[Rule, ...] = ()  # for some kernels or parameters, in place of the above

    @property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.ulps, self.absolute, self.relative, self.exact)

    @property
    def has_tolerance(self) -> bool:
        return self.tolerance.is_given or any(each.tolerance.is_given for each in self.rules)

    def tolerance_of(self, kernel: str, parameter: str) -> Tolerance:
        own = tolerance_for(self.rules, self.tolerance, kernel, parameter)
        any_order = own.any_order or any(fnmatchcase(parameter, glob) for glob in self.any_order)
        return msgspec.structs.replace(own, any_order=any_order)


class Kind(StrEnum):
    """In the order in which they are told."""

    OUTPUT = "output"
    CONCURRENCY = "concurrency"
    STRUCTURE = "structure"
    FINDINGS = "findings"
    TIMING = "timing"


@dataclass(eq=False)
class Difference(Worded):
    kind: Kind
    evidence: Evidence
    matters: bool  # it gives exit status 1
    commands_a: Ints | list[int] = field(default_factory=list)  # may be millions
    commands_b: Ints | list[int] = field(default_factory=list)
    first: FirstDifference | None = None  # where a kernel wrote other values
    caveats: list[Caveat] = field(default_factory=list)
    dialect: Dialect = GENERIC

    @property
    def command(self) -> str:
        """The launch or the transfer in words, with its sizes, arguments and host line."""
        facts: CommandFacts | None = self.first.launch if self.first else None
        if isinstance(self.evidence, FaultyTransfer | LaunchFailed):
            facts = self.evidence.command
        return words(facts, self.dialect).message if facts else ""

    def first_to_json(self) -> dict[str, Any] | None:
        if isinstance(fault := self.evidence, FaultyTransfer):
            return transfer_to_json(fault, self.message)
        return self.first.to_json() if self.first else None

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.title}{'' if self.matters else ' [note]'}>"

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "title": self.title,
            "message": self.message,
            "matters": self.matters,
            "commands_a": [int(id) for id in self.commands_a[:_LISTED_COMMANDS]],
            "commands_b": [int(id) for id in self.commands_b[:_LISTED_COMMANDS]],
            "first_difference": self.first_to_json(),
            "evidence": msgspec.to_builtins(self.evidence),
            "caveats": msgspec.to_builtins(self.caveats),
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


@dataclass(eq=False)
class Timing:
    """One kernel at one size, or one kind of transfer."""

    evidence: Durations
    commands_a: Ints
    commands_b: Ints

    @property
    def name(self) -> str:
        return timed_name(self.evidence)

    @property
    def a(self) -> Spread:
        return self.evidence.a

    @property
    def b(self) -> Spread:
        return self.evidence.b

    @property
    def change(self) -> Change:
        return self.evidence.change

    @property
    def ratio(self) -> float:
        return self.evidence.ratio

    @property
    def verdict(self) -> str:
        """Such as '40% slower' or 'within noise'."""
        return format_change(self.evidence)

    @property
    def spelled_ratio(self) -> str:
        """The same, however noisy."""
        return format_ratio(self.ratio)

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, **msgspec.to_builtins(self.evidence), "ratio": self.ratio}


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
            "problems": [problem.to_json() for problem in self.trace.problems],
        }


@dataclass(eq=False)
class Comparison:
    a: Side
    b: Side
    alignment: Alignment
    differences: list[Difference]  # those that matter first
    timings: list[Timing]  # by total time
    outputs_compared: int  # dispatches
    caveats: list[Caveat]  # what was compared, and what could not be
    dialect: Dialect = GENERIC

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
    def outcome(self) -> Outcome:
        mattering = sum(difference.matters for difference in self.differences)
        return Outcome(mattering, len(self.differences) - mattering)

    @property
    def verdict(self) -> str:
        return render(self.outcome).title

    @property
    def notes(self) -> list[str]:
        """Each caveat in words."""
        return [words(caveat, self.dialect).message for caveat in self.caveats]

    @property
    def coverage(self) -> str:
        """What was matched and compared, in sentences."""
        pairs = self.alignment
        matched = Coverage(len(pairs.a), len(pairs.only_a), len(pairs.only_b))
        return render(matched, self.caveats, self.dialect).message

    def __repr__(self) -> str:
        return "\n".join([self._heading, *map(repr, self.differences), self.coverage])

    def _repr_html_(self) -> str:
        rows = [
            (
                f"{each.kind}, {'matters' if each.matters else 'note'}",
                each.title,
                each.first.written_at if each.first else "",
                each.message,
                each.fix,
            )
            for each in self.differences
        ]
        columns = ("Kind", "Difference", "Written at", "Evidence", "Fix")
        return table(self._heading, rows, columns) + f"<p>{escape(self.coverage)}</p>"

    @property
    def _heading(self) -> str:
        return f"{self.a.name} (A) against {self.b.name} (B): {self.verdict}"

    def to_json(self) -> dict[str, Any]:
        return {
            "matters": self.matters,
            "differences": [difference.to_json() for difference in self.differences],
            "first_difference": next(
                filter(None, map(Difference.first_to_json, self.differences)), None
            ),
            "a": self.a.to_json(),
            "b": self.b.to_json(),
            "matched": len(self.alignment.a),
            "only_in_a": len(self.alignment.only_a),
            "only_in_b": len(self.alignment.only_b),
            "outputs_compared": self.outputs_compared,
            "timings": [timing.to_json() for timing in self.timings],
            "notes": self.notes,
            "outcome": msgspec.to_builtins(self.outcome),
            "caveats": msgspec.to_builtins(self.caveats),
        }
