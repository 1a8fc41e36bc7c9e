"""A ready command waits behind a blocked one."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Finding, Severity
from lanescope.diagnose.phrases import capitalised
from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.links import links_of
from lanescope.diagnose.run.serial import LEAST_GAIN_NS, LEAST_SHARE, without_second_engine
from lanescope.diagnose.run.wording import in_its_terms, named, queue_name
from lanescope.replay.arrays import distinct
from lanescope.trace.run import CommandFlag
from lanescope.trace.units import duration

_ELSEWHERE = {
    "OpenCL": "another cl_command_queue",
    "Level Zero": "a list and queue of its own, with another index",
    "": "another queue",
}


def find(run: Analysis) -> Iterator[Finding]:
    links = links_of(run)
    blocked = links.blocked
    commands = blocked.commands
    gains_ns = np.minimum(blocked.lost_ns, run.duration_of(commands))
    if gains_ns.sum() < max(LEAST_GAIN_NS, LEAST_SHARE * run.work.total_ns):
        return

    worst = int(np.argmax(gains_ns))
    ready, head, awaited = commands[worst], blocked.head[worst], blocked.awaited[worst]
    message = (
        f"{capitalised(named(run, ready))} needs nothing from {named(run, head)}, but stood "
        "behind it "
        f"on {queue_name(run, ready)} while that waited for {named(run, awaited)}. The device had "
        f"room for it for {duration(blocked.lost_ns[worst])} of that time."
    )
    if len(commands) > 1:
        message += f" This happened {len(commands):,} times."
    known = run.commands.has(CommandFlag.USES_KNOWN)
    doubtful = run.dependence.edges.after[run.dependence.doubtful]
    proven = (known[commands] & known[blocked.head]).all() and not np.isin(commands, doubtful).any()
    if not proven:
        message += " They may share memory in a way that cannot be seen."

    to_ns = np.maximum(run.commands.end_ns[commands], run.commands.end_ns[blocked.head])
    saving_ns = np.maximum(to_ns - blocked.freed_ns - run.duration_of(blocked.head), gains_ns)
    saving_ns = np.maximum(saving_ns, (blocked.freed_ns - blocked.ready_ns) * blocked.followed)
    beside = run.timed[blocked.awaited] & (run.device[blocked.awaited] == run.device[commands])
    awaited_from_ns = np.where(beside, run.commands.start_ns[blocked.awaited], blocked.ready_ns)
    finding = Finding(
        "head-of-line",
        Severity.WARNING,
        Confidence.PROVEN if proven else Confidence.LIKELY,
        "A ready command waits behind a blocked one",
        message,
        f"Submit {named(run, ready)} before {named(run, head)}, so that the order is #{awaited}, "
        f"#{ready}, #{head}; or put it on {in_its_terms(run, ready, _ELSEWHERE)}.",
        distinct(np.concatenate([commands, blocked.head, blocked.awaited[beside]])),
        int(saving_ns.sum()),
        len(commands),
        remedy=Overlap(
            run.device[commands],
            np.minimum(blocked.ready_ns, awaited_from_ns),
            to_ns,
            pinned=blocked.awaited,
        ),
    )
    all_kernels = (run.is_kernel[commands] & run.is_kernel[blocked.awaited]).all()
    if all_kernels and (links.engine_count == 1).all() and not run.kernels.joins.any():
        fix = f"{finding.fix.partition(';')[0]}. "
        without_second_engine(finding)
        finding.fix = fix + finding.fix
    yield finding
