"""A finding: one cause, however often it recurs, with its evidence and its fix."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.remedy import Cut, Overlap
from lanescope.evidence import Caveat, Evidence, kind_of
from lanescope.evidence.kernel import KernelSaving
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE
from lanescope.wording.dialects import GENERIC, Dialect
from lanescope.wording.phrases import first_of
from lanescope.wording.worded import Worded

SERIALISATION_KINDS = frozenset(
    {
        "host-sync",
        "in-order-queue",
        "false-dependency",
        "head-of-line",
        "shared-engine",
        "host-scope-event",
        "driver-serialised",
    }
)
"""The kinds that say why kernels did not overlap."""

_COMMANDS_LISTED = 8


class Severity(StrEnum):
    """The gravest comes first."""

    ERROR = "error"  # the program is wrong
    WARNING = "warning"  # it is slow
    NOTE = "note"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Confidence(StrEnum):
    PROVEN = "proven"
    LIKELY = "likely"


@dataclass(eq=False)
class Finding(Worded):
    evidence: Evidence
    severity: Severity
    caveats: list[Caveat] = field(default_factory=list)
    dialect: Dialect = GENERIC  # of the API or the language that the program is written in
    commands: NDArray[np.int64] | list[int] = field(default_factory=list)  # may be millions
    saving_ns: int | None = None  # an upper bound; within a kernel, modelled
    count: int = 1  # how many times the cause occurred
    calls: NDArray[np.int64] | list[int] = field(default_factory=list)  # host calls to blame
    remedy: Cut | Overlap | None = None  # for `what_if`
    kernel: str | None = None  # its raw name, where the finding is about one kernel

    host: HostLine | None = None  # the user's own line, in the call that is to blame
    callers: list[HostLine] = field(default_factory=list)  # of `host`, the innermost first
    blamed: NDArray[np.int64] | list[int] = field(default_factory=list)  # the commands for `host`
    accepted: bool = False  # by a baseline

    # Where it is in a kernel. Of several lines or work-items, the first is the one to show.
    step: int | None = None  # trace-wide
    file: str | None = None
    lines: list[int] = field(default_factory=list)
    line_texts: list[str] = field(default_factory=list)  # what the lines to blame say
    subjects: list[str] = field(default_factory=list)  # for `id`, where there are no lines
    work_items: list[tuple[int, int, int]] = field(default_factory=list)  # global ids
    buffer: str | None = None
    buffer_call: int = NONE  # that made it
    buffer_host: HostLine | None = None  # the user's own line, in that call
    buffer_callers: list[HostLine] = field(default_factory=list)
    element: int | None = None

    @property
    def kind(self) -> str:
        return kind_of(self.evidence)

    @property
    def id(self) -> str:
        """The same in another run, at another size or on another driver, and after its lines move
        or are indented anew. Findings of one kind on the same lines of a kernel share it."""
        texts = sorted({"".join(text.split()) for text in self.line_texts or self.subjects})
        identity = msgspec.json.encode([self.kind, self.kernel, texts])
        return blake2b(identity, digest_size=6).hexdigest()

    @property
    def saves_nothing(self) -> bool:
        """It is waste, but the cost model gives the same time without it."""
        return any(isinstance(each, KernelSaving) and not each.share for each in self.caveats)

    @property
    def confidence(self) -> Confidence:
        in_doubt = any(caveat.is_doubt for caveat in self.caveats)
        return Confidence.LIKELY if in_doubt else Confidence.PROVEN

    @property
    def details(self) -> dict[str, Any]:
        """The evidence, as JSON values."""
        figures: dict[str, Any] = msgspec.to_builtins(self.evidence)
        return figures

    @property
    def line(self) -> int | None:
        return self.lines[0] if self.lines else None

    @property
    def place(self) -> str:
        """Its line of the kernel, if it has one."""
        if not self.line:
            return ""
        return f"{self.file}:{self.line}" if self.file else f"line {self.line}"

    @property
    def where(self) -> str:
        """Its line, step and first few commands, as far as it has them."""
        parts = [self.place] if self.line else []
        if self.step is not None:
            parts.append(f"step {self.step}")
        if total := len(self.commands):
            listed = first_of([str(each) for each in self.commands[:_COMMANDS_LISTED]], total)
            parts.append(f"{'commands' if total > 1 else 'command'} {listed}")
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"<{self.severity}: {self.title} [{self.kind}, {self.confidence}] {self.where}>"

    def demote_to_note(self) -> None:
        """A note promises no time."""
        self.severity, self.saving_ns, self.remedy = Severity.NOTE, None, None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": self.kind,
            "kernel": self.kernel,
            "host": self.host and self.host._asdict(),
            "callers": [each._asdict() for each in self.callers],
            "buffer_host": self.buffer_host and self.buffer_host._asdict(),
            "buffer_callers": [each._asdict() for each in self.buffer_callers],
            "accepted": self.accepted,
            "severity": self.severity.value,
            "confidence": self.confidence.value,
            "title": self.title,
            "message": self.message,
            "fix": self.fix,
            "commands": np.asarray(self.commands, np.int64).tolist(),
            "saving_ns": self.saving_ns,
            "count": self.count,
            "line": self.line,
            "lines": self.lines,
            "file": self.file,
            "step": self.step,
            "work_items": [list(item) for item in self.work_items],
            "buffer": self.buffer,
            "element": self.element,
            "details": self.details,
            "caveats": msgspec.to_builtins(self.caveats),
        }


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Errors first, then the largest saving. Equals go by severity, then stay as they were."""
    return sorted(
        findings,
        key=lambda f: (f.severity != Severity.ERROR, -(f.saving_ns or 0), f.severity.rank),
    )
