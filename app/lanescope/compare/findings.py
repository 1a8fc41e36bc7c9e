"""Findings that only one side has, and the form in which a difference cites a finding."""

from collections.abc import Iterator, Sequence

import numpy as np

from lanescope.compare.model import Difference, Kind, Side
from lanescope.diagnose.finding import Finding, Severity
from lanescope.evidence import Evidence
from lanescope.evidence.differences import Cited
from lanescope.evidence.differences.causes import KernelError
from lanescope.evidence.differences.outputs import OtherOutput
from lanescope.evidence.differences.structure import FindingOnOneSide
from lanescope.evidence.differences.timing import OtherConcurrency
from lanescope.evidence.queues import Command
from lanescope.evidence.queues.errors import HostAccess, RefusedCall, UnorderedAccess


def cited(finding: Finding) -> Cited:
    return Cited(finding.evidence, tuple(finding.caveats), finding.dialect.name)


def finding_differences(a: Side, b: Side, others: Sequence[Difference]) -> Iterator[Difference]:
    """Only a new error matters: most warnings rest on times, which change from run to run."""
    causes = [cause for each in others for cause in _cited_causes(each.evidence)]
    for side, own, other in (("B", b, a), ("A", a, b)):
        for finding in _only_in(own, other):
            record, is_error = cited(finding), finding.severity == Severity.ERROR
            evidence = FindingOnOneSide(side, record, is_error, record in causes)
            commands = np.asarray(finding.commands, np.int64)
            if side == "B":
                yield Difference(Kind.FINDINGS, evidence, is_error, commands_b=commands)
            else:
                yield Difference(Kind.FINDINGS, evidence, False, commands_a=commands)


def _cited_causes(evidence: Evidence) -> list[Cited]:
    if isinstance(evidence, OtherConcurrency) and evidence.cause:
        return [evidence.cause]
    if isinstance(evidence, OtherOutput):
        return [cause.finding for cause in evidence.causes if isinstance(cause, KernelError)]
    return []


def _only_in(own: Side, other: Side) -> Iterator[Finding]:
    known = set(map(_key, other.findings))
    for finding in own.findings:
        if _key(finding) not in known and finding.severity != Severity.NOTE:
            known.add(_key(finding))
            if _could_find(other, finding):
                yield finding


def _key(finding: Finding) -> tuple[object, ...]:
    """Lines and buffers' numbers shift when a program is edited."""
    is_error = finding.severity == Severity.ERROR
    match finding.evidence:
        case RefusedCall(function=function, status=status):
            return finding.kind, is_error, function, status
        case UnorderedAccess(first=first, second=second):
            return finding.kind, is_error, frozenset(map(_operation, (first, second)))
        case HostAccess(mistake=mistake, command=command):
            return finding.kind, is_error, mistake, _operation(command)
    kernel = finding.kernel if finding.lines else None
    return finding.kind, is_error, kernel, kernel and finding.buffer


def _operation(command: Command) -> str:
    """Each API has its own names for transfers."""
    return command.name if command.kind == "kernel" else command.kind


def _could_find(side: Side, finding: Finding) -> bool:
    """A trace that lacks the evidence does not show that it is free of the fault."""
    trace = side.trace
    if finding.lines or finding.step is not None:
        kernel = finding.kernel
        return kernel not in trace.names or any(d.kernel == kernel for d in trace.dispatches)
    if finding.severity == Severity.ERROR:
        return trace.has_uses
    return trace.has_program_times
