"""Findings that only one side has."""

from collections.abc import Iterator

import numpy as np

from lanescope.compare.model import Difference, Kind, Side
from lanescope.diagnose.finding import Finding, Severity
from lanescope.trace.model import Source


def finding_differences(a: Side, b: Side) -> Iterator[Difference]:
    """Only a new error matters: most warnings rest on times, which change from run to run."""
    for own, other, new in ((b, a, True), (a, b, False)):
        known = set(map(_key, other.findings))
        for finding in own.findings:
            if _key(finding) in known or finding.severity == Severity.NOTE:
                continue
            known.add(_key(finding))
            if not _could_find(other, finding):
                continue
            commands = np.asarray(finding.commands, np.int64)
            yield Difference(
                Kind.FINDINGS,
                f"{'New in' if new else 'Gone from'} B: {finding.title}",
                f"Only {'B' if new else 'A'} has the {finding.severity} {finding.kind}. "
                f"{finding.message}",
                new and finding.severity == Severity.ERROR,
                *((commands[:0], commands) if new else (commands, commands[:0])),
            )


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
