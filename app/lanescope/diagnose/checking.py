"""Whether a recorded and replayed program passes. What was not looked at does not."""

from collections.abc import Sequence

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.findings import coverage
from lanescope.evidence import kind_of, problems, verdicts
from lanescope.evidence.checks import CheckOutcome
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.verdict import Agreement


def outcome(trace: Trace, findings: Sequence[Finding], *, some_left_out: bool) -> CheckOutcome:
    """With `some_left_out`, the user chose the launches to capture, and the others do not count."""
    covered, accepted = coverage(trace), [each for each in findings if each.accepted]
    verdict_of = [(each, each.verdict) for each in trace.dispatches]
    differing = [
        each
        for each, verdict in verdict_of
        if verdict and verdict.agreement == Agreement.DIFFERENT and not _explained(each, accepted)
    ]
    not_compared = sum(not verdict and not each.stopped for each, verdict in verdict_of)
    missed = covered.not_captured
    if some_left_out:
        kind = problems.LaunchesNotCaptured
        missed = sum(each.count for each in trace.problems if isinstance(each.evidence, kind))
        missed = max(missed - sum(bool(each.refusal) for each in trace.captures), 0)
    return CheckOutcome(
        errors=sum(each.severity == Severity.ERROR and not each.accepted for each in findings),
        differing=len(differing),
        checked=covered.checked - not_compared,
        unchecked=covered.in_part + covered.not_simulated + not_compared + missed,
        left_out=max(covered.not_captured - missed, 0),
        accepted=len(accepted),
        exit_status=trace.details.get("exit_status") or 0,
    )


def _explained(dispatch: Dispatch, accepted: Sequence[Finding]) -> bool:
    """Whether the reason that it differs from its device is one of these findings."""
    reason = dispatch.verdict.reason if dispatch.verdict else None
    return isinstance(reason, verdicts.DataRace | verdicts.UninitialisedRead) and any(
        (each.kind, set(each.lines)) == (kind_of(reason), set(reason.lines))
        and dispatch.command in each.commands
        for each in accepted
    )
