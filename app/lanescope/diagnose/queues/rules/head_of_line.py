"""A ready command waits behind a blocked one."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.blocked import Blocked, blocked_commands
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.queues.pairs import pairs_of
from lanescope.diagnose.queues.serial import (
    doubt_of_room,
    doubt_of_uses,
    has_one_engine,
    orders_to_keep,
    worth_overlapping,
)
from lanescope.diagnose.remedy import Overlap
from lanescope.evidence import Caveat
from lanescope.evidence.queues.serialisation import HeadOfLine, MayShareMemory
from lanescope.trace.arrays import distinct


def find(analysis: Analysis) -> Iterator[Finding]:
    blocked = blocked_commands(analysis)
    commands = blocked.command
    gains_ns = np.minimum(blocked.lost_ns, analysis.duration_of(commands))
    if not worth_overlapping(gains_ns.sum(), analysis.work.total_ns):
        return

    worst = int(np.argmax(gains_ns))
    all_kernels = (analysis.is_kernel[commands] & analysis.is_kernel[blocked.awaited]).all()
    found = HeadOfLine(
        ready=analysis.describe(commands[worst]),
        head=analysis.describe(blocked.head[worst]),
        awaited=analysis.describe(blocked.awaited[worst]),
        room_ns=int(blocked.lost_ns[worst]),
        times=len(commands),
        one_engine=bool(all_kernels) and has_one_engine(analysis, pairs_of(analysis).engine_count),
        keep=orders_to_keep(analysis, commands),
    )
    doubts = [_doubt_of_room(analysis, blocked), _doubt_of_independence(analysis, blocked)]

    beside = analysis.timed[blocked.awaited] & (
        analysis.device[blocked.awaited] == analysis.device[commands]
    )
    awaited_from_ns = np.where(
        beside, analysis.commands.start_ns[blocked.awaited], blocked.ready_ns
    )
    from_ns = np.minimum(blocked.ready_ns, awaited_from_ns)
    to_ns = np.maximum(analysis.commands.end_ns[commands], analysis.commands.end_ns[blocked.head])
    after_head_ns = to_ns - blocked.freed_ns - analysis.duration_of(blocked.head)
    # What stood behind it may gain the whole hold-up.
    for_followers_ns = np.where(blocked.followed, blocked.freed_ns - blocked.ready_ns, 0)
    saving_ns = int(np.max([gains_ns, after_head_ns, for_followers_ns], axis=0).sum())
    # Hold-ups on several queues may be the same time.
    span = (
        analysis.work.on_one_axis(analysis.device[commands], time_ns)
        for time_ns in (from_ns, to_ns)
    )
    finding = Finding(
        found,
        Severity.WARNING,
        [each for each in doubts if each is not None],
        analysis.dialect_of(commands[worst]),
        commands=distinct(np.concatenate([commands, blocked.head, blocked.awaited[beside]])),
        blamed=[commands[worst]],
        saving_ns=min(saving_ns, IntervalSet(*span).total_ns),
        count=len(commands),
        remedy=Overlap(analysis.device[commands], from_ns, to_ns, pinned=blocked.awaited),
        kernel=analysis.only_kernel(commands),
    )
    if found.one_engine:
        finding.demote_to_note()
    yield finding


def _doubt_of_room(analysis: Analysis, blocked: Blocked) -> Caveat | None:
    """A small kernel would have run beside the one that its head waited for. A large one was
    counted as having room only while no kernel ran, which is measured."""
    kernels = analysis.is_kernel[blocked.command] & analysis.is_kernel[blocked.awaited]
    kernels &= analysis.device[blocked.command] == analysis.device[blocked.awaited]
    kernels &= 2 * analysis.utilisation.share[blocked.command] <= 1
    return doubt_of_room(analysis, blocked.awaited[kernels], blocked.command[kernels])


def _doubt_of_independence(analysis: Analysis, blocked: Blocked) -> Caveat | None:
    if np.isin(
        blocked.command, analysis.dependence.edges.after[analysis.dependence.doubtful]
    ).any():
        return MayShareMemory()
    awaited = blocked.awaited[analysis.is_work[blocked.awaited]]
    return doubt_of_uses(analysis, np.concatenate([blocked.command, blocked.head, awaited]))
