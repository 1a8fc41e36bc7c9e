"""A ready command waits behind a blocked one."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.blocked import Blocked, blocked_commands
from lanescope.diagnose.run.intervals import Coverage
from lanescope.diagnose.run.links import links_of
from lanescope.diagnose.run.serial import has_one_engine, without_second_engine, worth_overlapping
from lanescope.diagnose.run.wording import in_its_terms, named, queue_name
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import distinct
from lanescope.trace.run import CommandFlag
from lanescope.wording.phrases import capitalised
from lanescope.wording.units import duration

_ELSEWHERE = {
    "OpenCL": "another cl_command_queue",
    "Level Zero": "a list and queue of its own, with another index",
    "": "another queue",
}


def find(run: Analysis) -> Iterator[Finding]:
    blocked = blocked_commands(run)
    commands = blocked.command
    gains_ns = np.minimum(blocked.lost_ns, run.duration_of(commands))
    if not worth_overlapping(gains_ns.sum(), run.work.total_ns):
        return

    worst = int(np.argmax(gains_ns))
    ready, head, awaited = commands[worst], blocked.head[worst], blocked.awaited[worst]
    message = (
        f"{capitalised(named(run, ready))} needs nothing from {named(run, head)}, but stood behind "
        f"it on {queue_name(run, ready)} while that waited for {named(run, awaited)}. The device "
        f"had room for it for {duration(blocked.lost_ns[worst])} of that time."
    )
    if len(commands) > 1:
        message += f" This happened {len(commands):,} times."
    proven = _surely_independent(run, blocked)
    if not proven:
        message += " They may share memory in a way that cannot be seen."
    reorder = (
        f"Submit {named(run, ready)} before {named(run, head)}, so that the order is #{awaited}, "
        f"#{ready}, #{head}"
    )

    beside = run.timed[blocked.awaited] & (run.device[blocked.awaited] == run.device[commands])
    awaited_from_ns = np.where(beside, run.commands.start_ns[blocked.awaited], blocked.ready_ns)
    from_ns = np.minimum(blocked.ready_ns, awaited_from_ns)
    to_ns = np.maximum(run.commands.end_ns[commands], run.commands.end_ns[blocked.head])
    after_head_ns = to_ns - blocked.freed_ns - run.duration_of(blocked.head)
    # What stood behind it may gain the whole hold-up.
    for_followers_ns = np.where(blocked.followed, blocked.freed_ns - blocked.ready_ns, 0)
    saving_ns = int(np.max([gains_ns, after_head_ns, for_followers_ns], axis=0).sum())
    # Hold-ups on several queues may be the same time.
    span = (run.work.on_one_axis(run.device[commands], time_ns) for time_ns in (from_ns, to_ns))
    finding = Finding(
        "head-of-line",
        Severity.WARNING,
        Confidence.PROVEN if proven else Confidence.LIKELY,
        "A ready command waits behind a blocked one",
        message,
        f"{reorder}; or put it on {in_its_terms(run, ready, _ELSEWHERE)}.",
        commands=distinct(np.concatenate([commands, blocked.head, blocked.awaited[beside]])),
        saving_ns=min(saving_ns, Coverage(*span).total_ns),
        count=len(commands),
        remedy=Overlap(run.device[commands], from_ns, to_ns, pinned=blocked.awaited),
    )
    all_kernels = (run.is_kernel[commands] & run.is_kernel[blocked.awaited]).all()
    if all_kernels and has_one_engine(run, links_of(run).engine_count):
        without_second_engine(finding)
        finding.fix = f"{reorder}. {finding.fix}"
    yield finding


def _surely_independent(run: Analysis, blocked: Blocked) -> bool:
    known = run.commands.has(CommandFlag.USES_KNOWN)
    doubtful = run.dependence.edges.after[run.dependence.doubtful]
    all_known = (known[blocked.command] & known[blocked.head]).all()
    return bool(all_known and not np.isin(blocked.command, doubtful).any())
