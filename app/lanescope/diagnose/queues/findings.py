"""Applies the rules about queues, and says why no overlap is advised where none is."""

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import SERIALISATION_KINDS, Finding
from lanescope.diagnose.queues.analysis import Analysis, analysis_of
from lanescope.diagnose.queues.pairs import pairs_of
from lanescope.diagnose.queues.rules import (
    build_time,
    copy_not_overlapped,
    head_of_line,
    host_access,
    host_bound,
    late_submit,
    low_parallelism,
    refused_call,
    repeated_build,
    round_trip,
    serialisation,
    tiny_commands,
    unordered_access,
)
from lanescope.evidence.queues import TimingDisturbed
from lanescope.evidence.queues.causes import NoOverlapAdvised
from lanescope.trace.arrays import Bools
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

RULES = (
    refused_call,
    unordered_access,
    host_access,
    serialisation,
    head_of_line,
    low_parallelism,
    tiny_commands,
    repeated_build,
    build_time,
    host_bound,
    late_submit,
    copy_not_overlapped,
    round_trip,
)


def queue_findings(trace: Trace, progress: Progress) -> list[Finding]:
    analysis = analysis_of(trace)
    found: list[Finding] = []
    for done, rule in enumerate(RULES):
        progress(done / len(RULES))
        found += rule.find(analysis)
    serial = [finding for finding in found if finding.kind in SERIALISATION_KINDS]
    for finding in found:
        if finding.kind == "low-parallelism" and _better_overlapped(analysis, finding, serial):
            finding.demote_to_note()
        if analysis.trace.timing_disturbed and finding.saving_ns and len(finding.commands):
            finding.caveats.append(TimingDisturbed())
    return found


def _better_overlapped(analysis: Analysis, small: Finding, serial: list[Finding]) -> bool:
    """Whether another finding already advises running these small kernels side by side."""
    commands = np.asarray(small.commands)
    own_ns = analysis.duration_of(commands).sum()
    return any(
        np.isin(commands, finding.commands).any()
        and (finding.saving_ns is None or finding.saving_ns >= thresholds.LARGE_SHARE * own_ns)
        for finding in serial
    )


def why_no_overlap_is_advised(trace: Trace) -> NoOverlapAdvised | None:
    """The sort of pair that most of the kernels' time went to, or that could be remedied."""
    analysis = analysis_of(trace)
    if len(analysis.kernels) < 2:
        return None
    pairs, times_ns = pairs_of(analysis), analysis.kernels.duration_ns[1:]

    def share(chosen: Bools) -> float:
        return float(times_ns[chosen[1:]].sum() / max(times_ns.sum(), 1))

    if share(pairs.overlapped) >= 0.5:
        return NoOverlapAdvised(("overlapped",))
    if share(pairs.enqueued_late & ~pairs.by_host_wait) >= thresholds.NEARLY_ALL:
        return NoOverlapAdvised(("enqueued-late",))
    reuses = pairs.only_reuses_buffers
    if share(reuses & pairs.has_room) >= thresholds.REMEDIABLE_SHARE:
        return NoOverlapAdvised(("buffers-reused",))
    shares = {
        "dependent": share(pairs.dependent & ~reuses),
        "no-room": share(pairs.no_room | (reuses & ~pairs.has_room)),
    }
    if sum(shares.values()) < thresholds.NEARLY_ALL:
        return None
    notable = (reason for reason, part in shares.items() if part >= thresholds.NOTABLE_SHARE)
    return NoOverlapAdvised(tuple(notable))
