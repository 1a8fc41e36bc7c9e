"""Findings that only one side has."""

from collections.abc import Iterator

import numpy as np

from lanescope.compare.model import Difference, Kind, Side
from lanescope.diagnose.finding import Finding, Severity
from lanescope.trace.model import Source


def finding_differences(a: Side, b: Side, told: str) -> Iterator[Difference]:
    """Only a new error matters: most warnings rest on times, which change from run to run.

    A finding's evidence is left out if `told` already holds it.
    """

    def message(side: str, finding: Finding) -> str:
        noun = "error" if finding.severity == Severity.ERROR else "finding"
        evidence = "" if finding.message in told else f" {finding.message}"
        return f"Only {side} has the {noun} {finding.kind}.{evidence}"

    for new in _only_in(b, a):
        matters, commands = new.severity == Severity.ERROR, np.asarray(new.commands, np.int64)
        yield Difference(
            Kind.FINDINGS, f"New in B: {new.title}", message("B", new), matters, [], commands
        )
    for old in _only_in(a, b):
        commands = np.asarray(old.commands, np.int64)
        yield Difference(
            Kind.FINDINGS, f"Gone from B: {old.title}", message("A", old), False, commands
        )


def _only_in(own: Side, other: Side) -> Iterator[Finding]:
    known = set(map(_key, other.findings))
    for finding in own.findings:
        if _key(finding) not in known and finding.severity != Severity.NOTE:
            known.add(_key(finding))
            if _could_find(other, finding):
                yield finding


def _key(finding: Finding) -> tuple[object, ...]:
    """Lines and buffers' numbers shift when a program is edited."""
    kernel = finding.details.get("kernel") if finding.lines else None
    return finding.kind, finding.severity == Severity.ERROR, kernel, kernel and finding.buffer


def _could_find(side: Side, finding: Finding) -> bool:
    """A trace that lacks the evidence does not show that it is free of the fault."""
    trace = side.trace
    if finding.lines or finding.step is not None:
        kernel = finding.details.get("kernel")
        return kernel not in trace.names or any(d.kernel == kernel for d in trace.dispatches)
    if finding.severity == Severity.ERROR:
        return trace.source == Source.RECORDED
    return trace.source != Source.SIMULATED
