"""All of a trace's findings. Each level's rules are imported only for a trace that has it."""

from collections.abc import Container

import numpy as np

from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding, Severity, in_order
from lanescope.evidence.kernel import GuessedLaunch
from lanescope.evidence.problems import LaunchGuessed
from lanescope.evidence.queues.causes import KernelCoverage
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.joins import follow
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.table import NONE
from lanescope.wording import render


def all_findings(
    trace: Trace, progress: Progress = ignore_progress, unmodelled: Container[int] = ()
) -> list[Finding]:
    """Errors first, then the largest saving. Safe to call off the window's thread.

    Waste in the `unmodelled` launches gets no saving, which spares decoding their kernels.
    """
    levels = trace.has_program_times + bool(trace.dispatches)
    found: list[Finding] = []
    if trace.has_program_times:
        from lanescope.diagnose.queues.findings import queue_findings

        found += queue_findings(trace, part_of(progress, 0, levels))
    if trace.dispatches:
        from lanescope.diagnose.kernel.findings import kernel_findings

        found += kernel_findings(trace, part_of(progress, levels - 1, levels), unmodelled)
    is_guessed = any(each.is_of(LaunchGuessed) for each in trace.problems)
    for finding in found:
        _locate(trace, finding)
        if is_guessed:
            finding.caveats = [GuessedLaunch(), *finding.caveats]
    progress(1)
    return in_order(found)


def _locate(trace: Trace, finding: Finding) -> None:
    """Gives it the line of the commands or calls that it blames, or else of all its commands."""
    commands, calls = np.asarray(finding.commands, np.int64), np.asarray(finding.calls, np.int64)
    if finding.severity == Severity.ERROR:  # Accepting one error must not accept another.
        finding.subjects = [*finding.subjects, *map(trace.command_name, commands[:2].tolist())]
    if not len(trace.frames):
        return
    finding.buffer_host = trace.host_of(finding.buffer_call)
    finding.buffer_callers = trace.callers_of(finding.buffer_call)
    blamed = calls if len(calls) else trace.origin_calls[commands]
    if len(finding.blamed):
        blamed = trace.origin_calls[finding.blamed]
    own = follow(follow(blamed, trace.calls.frame), trace.own_frames)
    weights = np.ones(len(own))
    if blamed is calls:  # An allocation and its release are as many, but do not take as long.
        weights += (trace.calls.end_ns[calls].astype(float) - trace.calls.start_ns[calls]).clip(0)
    if (known := own != NONE).any():
        own, weights = own[known], weights[known]
        frame = own[0] if finding.lines else np.bincount(own, weights).argmax()
        call = int(blamed[known][own == frame][0])
        finding.host, finding.callers = trace.host_of(call), trace.callers_of(call)


def overlap_verdict(trace: Trace, findings: list[Finding]) -> str:
    """Why no finding says that kernels should overlap; empty if one does, or nothing is known."""
    if not trace.has_program_times or any(f.kind in SERIALISATION_KINDS for f in findings):
        return ""
    from lanescope.diagnose.queues.findings import why_no_overlap_is_advised

    verdict = why_no_overlap_is_advised(trace)
    return render(verdict).message if verdict else ""


def coverage(trace: Trace) -> KernelCoverage:
    """Which launches the findings look into."""
    bare = [each for each in trace.captures if trace.dispatch_of(each.command) is None]
    in_part = [each for each in trace.dispatches if not is_wholly_checked(trace, each)]
    ran_whole = [each for each in in_part if each.has_every_group and not each.stopped]
    too_long = sum(bool(each.summary and each.summary.unscreened_groups) for each in ran_whole)
    launches = int((trace.commands.kind == int(CommandKind.KERNEL)).sum())
    launches -= int(trace.empty_launches.sum())
    return KernelCoverage(
        checked=len(trace.dispatches) - len(in_part),
        in_part=len(in_part),
        not_captured=launches - len(trace.dispatches) - len(bare),
        not_simulated=len(bare),
        not_simulated_kernels=tuple(dict.fromkeys(trace.command_name(c.command) for c in bare)),
        replay_would_help=not trace.dispatches and not all(each.refusal for each in bare),
        too_long_to_screen=too_long,
        locks_not_judged=len(ran_whole) - too_long,
    )


def is_wholly_checked(trace: Trace, dispatch: Dispatch) -> bool:
    if dispatch.stopped or not dispatch.has_every_group:
        return False
    if (summary := dispatch.summary) is None:
        return True
    if summary.unscreened_groups:
        return False
    from lanescope.diagnose.kernel.narrow_atomics import are_all_judged
    from lanescope.diagnose.kernel.witnesses import races_are_settled

    settled = not summary.witnesses.may_race.any() or races_are_settled(dispatch, trace)
    return settled and are_all_judged(dispatch)


def unchecked(trace: Trace) -> str:
    """Says which captured launches were not checked, or not wholly; empty if there are none."""
    return render(coverage(trace)).message
