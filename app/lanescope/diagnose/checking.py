"""The steps from a program that has run to whether it passes. What was not looked at does not."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lanescope.capture.options import RecordOptions
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.findings import all_findings, coverage, is_wholly_checked
from lanescope.evidence import kind_of, problems, verdicts
from lanescope.evidence.checks import CheckOutcome
from lanescope.evidence.saved import SavedCaveat, SavedEvidence
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.verdict import Agreement
from lanescope.wording import render
from lanescope.wording.names import short
from lanescope.wording.phrases import first_of

if TYPE_CHECKING:
    from lanescope.capture.recording import Recording
    from lanescope.sim.captured.options import ReplayOptions

_EVERY_KERNEL = "*"
_LISTED = 8


@dataclass(eq=False)
class Checked:
    trace: Trace  # with its lanes
    findings: list[Finding]
    refusals: Mapping[int, SavedEvidence]  # why each of these commands was not replayed
    some_left_out: bool

    def outcome(self) -> CheckOutcome:
        """With the findings that are accepted by now."""
        return outcome(self.trace, self.findings, some_left_out=self.some_left_out)


def capturing(options: RecordOptions) -> RecordOptions:
    """How to record for a check."""
    return replace(options, capture=options.capture or [_EVERY_KERNEL])


def check(
    recording: "Recording",
    stage: Callable[[str], AbstractContextManager[Progress]],
    keep: Callable[[Trace], object] = lambda _: None,
    replaying: "ReplayOptions | None" = None,
) -> Checked:
    """`stage` is given each step's name. `keep` is given the trace as soon as it has its lanes."""
    from lanescope.diagnose.replaying import replay

    with stage("Reading the logs") as progress:
        trace = recording.finish(progress)
    with stage("Replaying the kernels") as progress:
        done = replay(trace, replaying, progress)
    keep(done.trace)
    with stage("Diagnosing") as progress:
        findings = all_findings(done.trace, progress)
    options = recording.options
    some_left_out = bool(options.occurrences) or _EVERY_KERNEL not in options.capture
    return Checked(done.trace, findings, done.refusals, some_left_out)


def mismatches(trace: Trace, refusals: Mapping[int, SavedEvidence]) -> dict[int, str]:
    """Each kernel that does not match its device, by its first such command."""
    said = {
        command: ("was not replayed", render(verdicts.NotReplayed(why)).message)
        for command, why in refusals.items()
    }
    for each in trace.dispatches:
        if each.verdict and each.verdict.agreement == Agreement.DIFFERENT:
            said[each.command] = "differs", each.verdict.message
        elif each.verdict and each.verdict.is_open:
            said[each.command] = "was not compared", each.verdict.message
    by_kernel: dict[tuple[str, str], list[int]] = defaultdict(list)
    for command in sorted(said):
        by_kernel[trace.command_name(command), said[command][0]].append(command)
    found = {}
    for (name, what), commands in by_kernel.items():
        listed = first_of([f"#{each}" for each in commands[:_LISTED]], len(commands))
        found[commands[0]] = f"{short(name)} {what} ({listed}). {said[commands[0]][1]}"
    return found


def outcome(trace: Trace, findings: Sequence[Finding], *, some_left_out: bool) -> CheckOutcome:
    """With `some_left_out`, the user chose the launches to capture, and the others do not count."""
    covered, accepted = coverage(trace), [each for each in findings if each.accepted]
    verdict_of = [(each, each.verdict) for each in trace.dispatches]
    differing = [
        each
        for each, verdict in verdict_of
        if verdict and verdict.agreement == Agreement.DIFFERENT and not _explained(each, accepted)
    ]
    not_compared = sum(
        not verdict and is_wholly_checked(trace, each) for each, verdict in verdict_of
    )
    missed = covered.not_captured
    if some_left_out:
        kind = problems.LaunchesNotCaptured
        missed = sum(each.count for each in trace.problems if isinstance(each.evidence, kind))
        missed = max(missed - sum(bool(each.refusal) for each in trace.captures), 0)

    def with_caveat(kind: type[SavedCaveat]) -> int:
        found = (verdict.caveats for _, verdict in verdict_of if verdict)
        return sum(any(isinstance(each, kind) for each in caveats) for caveats in found)

    return CheckOutcome(
        errors=sum(each.severity == Severity.ERROR and not each.accepted for each in findings),
        differing=len(differing),
        checked=covered.checked - not_compared,
        unchecked=covered.in_part + covered.not_simulated + not_compared + missed,
        left_out=max(covered.not_captured - missed, 0),
        unbounded=sum(verdict.is_open for _, verdict in verdict_of if verdict),
        partly_compared=with_caveat(verdicts.WrittenMeanwhile),
        ignored=sum(any(map(_is_ignoring, each.caveats)) for _, each in verdict_of if each),
        unchecked_transfers=int(trace.commands.transfers().sum()),
        accepted=len(accepted),
        exit_status=trace.details.get("exit_status") or 0,
        gaps=tuple(e.evidence for e in trace.problems if isinstance(e.evidence, problems.Gap)),
    )


def _is_ignoring(caveat: SavedCaveat) -> bool:
    return isinstance(caveat, verdicts.IgnoredBuffer) or (
        isinstance(caveat, verdicts.Bounded) and caveat.ignored > 0
    )


def _explained(dispatch: Dispatch, accepted: Sequence[Finding]) -> bool:
    """Whether the reason that it differs from its device is one of these findings."""
    reason = dispatch.verdict.reason if dispatch.verdict else None
    return isinstance(reason, verdicts.DataRace | verdicts.UninitialisedRead) and any(
        (each.kind, set(each.lines)) == (kind_of(reason), set(reason.lines))
        and dispatch.command in each.commands
        for each in accepted
    )
