"""Applies the run-level rules, and settles what two of them both explain."""

import numpy as np

from lanescope.diagnose.finding import SERIALISATION_KINDS, Confidence
from lanescope.diagnose.run.analysis import Analysis, analysis_of
from lanescope.diagnose.run.links import Reason, links_of
from lanescope.diagnose.run.rules import (
    copy_not_overlapped,
    driver_serialised,
    false_dependency,
    head_of_line,
    host_bound,
    host_scope_event,
    host_sync,
    in_order_queue,
    late_submit,
    low_parallelism,
    refused_call,
    repeated_build,
    round_trip,
    shared_engine,
    tiny_commands,
    unordered_access,
)
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

RULES = (
    refused_call,
    unordered_access,
    host_sync,
    in_order_queue,
    false_dependency,
    head_of_line,
    shared_engine,
    host_scope_event,
    driver_serialised,
    low_parallelism,
    tiny_commands,
    repeated_build,
    host_bound,
    late_submit,
    copy_not_overlapped,
    round_trip,
)

# Shares of the kernels' time.
_ALREADY_OVERLAPS = 0.5
_NEARLY_ALL = 0.8
_WORTH_REMEDYING = 0.2
_WORTH_NAMING = 0.1


def run_findings(trace: Trace, progress: Progress) -> list[Finding]:
    run = analysis_of(trace)
    found: list[Finding] = []
    for done, rule in enumerate(RULES):
        progress(done / len(RULES))
        found += rule.find(run)
    serial = [finding for finding in found if finding.kind in SERIALISATION_KINDS]
    for finding in found:
        if finding.kind == "low-parallelism" and _better_overlapped(run, finding, serial):
            finding.demote_to_note()
        if run.trace.timing_disturbed and finding.saving_ns and len(finding.commands):
            finding.confidence = Confidence.LIKELY
            finding.message += " Capturing disturbed these times: record without it to be sure."
    return found


def _better_overlapped(run: Analysis, small: Finding, serial: list[Finding]) -> bool:
    """Whether another finding already advises running these small kernels side by side."""
    commands = np.asarray(small.commands)
    own_ns = run.duration_of(commands).sum()
    return any(
        np.isin(commands, finding.commands).any()
        and (finding.saving_ns is None or finding.saving_ns >= own_ns / 4)
        for finding in serial
    )


def why_no_overlap_is_advised(trace: Trace) -> str:
    run = analysis_of(trace)
    kernels = run.kernels
    if len(kernels) < 2:
        return ""
    links, times_ns = links_of(run), kernels.duration_ns[1:]

    def share(chosen: Bools) -> float:
        return float(times_ns[chosen[1:]].sum() / max(times_ns.sum(), 1))

    if share(links.reason == Reason.OVERLAPS) >= _ALREADY_OVERLAPS:
        return "The kernels already overlap."
    if share(links.came_late) >= _NEARLY_ALL:
        return "Each kernel had ended before the host submitted the next."
    slices = links.may_be_slices
    if share(slices & links.has_room) >= _WORTH_REMEDYING:
        return (
            "Kernels share a buffer, but an argument chooses which part of it each uses. If the "
            "parts are separate, they could overlap: capture and replay them to find out."
        )
    reuses = links.only_reuses_buffers | slices
    if share(reuses & links.has_room) >= _WORTH_REMEDYING:
        return (
            "Kernels wait for one that gives them no data, because they reuse its buffers. With a "
            "queue and a set of buffers each they could overlap, unless the host needs each result."
        )
    shares = {
        "each kernel needs what the last one wrote": share(
            (links.reason == Reason.DEPENDENT) & ~reuses
        ),
        "each kernel takes most of the device": share(
            (links.reason == Reason.NO_ROOM) | (reuses & ~links.has_room)
        ),
    }
    if sum(shares.values()) < _NEARLY_ALL:
        return ""
    reasons = [text for text, part in shares.items() if part >= _WORTH_NAMING]
    return f"Overlap would not help: {', or '.join(reasons)}."
