"""Many commands in a row, each shorter than what it costs to launch one."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.host import deliberate_ns
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues import CallsMayBeMissing
from lanescope.evidence.queues.lost_time import Mix, TinyCommands
from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.table import NONE


def find(analysis: Analysis) -> Iterator[Finding]:
    work = analysis.work
    short = work.duration_ns < thresholds.LAUNCH_NS
    if short.sum() < thresholds.MANY_COMMANDS:
        return
    idle_ns = work.idle_ns
    call_ns, usual_gap_ns = _call_ns(analysis, work.ids[short]), np.median(idle_ns[short])
    tiny = _tiny(analysis, short, max(call_ns, usual_gap_ns, thresholds.USUAL_LAUNCH_NS))
    follows = tiny & np.roll(tiny, 1) & ~work.first  # fusing a row would remove these
    members = follows | np.roll(follows, -1)
    if follows.sum() < thresholds.MANY_COMMANDS - 1:
        return

    gaps_ns, running_ns = idle_ns[follows], work.duration_ns[follows].sum()
    launch_ns = max(
        thresholds.LAUNCH_NS, min(int(3 * usual_gap_ns), thresholds.INTERPRETED_LAUNCH_NS)
    )
    launching_ns = np.minimum(gaps_ns, launch_ns).sum()
    if launching_ns + running_ns < thresholds.NOTABLE_SHARE * (launching_ns + work.total_ns):
        return

    # Fusing a row also removes the pauses that fell in it by chance, but not the program's own.
    paused, stays_ns = gaps_ns > launch_ns, np.zeros_like(gaps_ns)
    stays_ns[paused] = deliberate_ns(gaps_ns[paused] - launch_ns, len(gaps_ns))
    from_ns = work.idle_from_ns[follows] + stays_ns
    to_ns = np.maximum(work.end_ns[follows], from_ns)
    saving_ns = int((to_ns - from_ns).sum())

    commands = work.ids[members]
    kinds, sizes = analysis.commands.kind[commands], analysis.commands.size_bytes[commands]
    found = TinyCommands(
        count=len(commands),
        command_kind=analysis.describe(commands[0]).kind if (kinds == kinds[0]).all() else None,
        mix=_mix(analysis.is_kernel[commands]),
        names=analysis.commonest(analysis.commands.name[commands]),
        total_ns=saving_ns + int(work.duration_ns[members & ~follows].sum()),
        size_bytes=float(np.median(sizes)) if sizes.all() else 0,
        enqueue_ns=call_ns,
        idle_ns=float(np.median(gaps_ns)),
        running_ns=float(np.median(work.duration_ns[members])),
    )
    yield Finding(
        found,
        Severity.WARNING,
        [] if analysis.trace.has_every_call else [CallsMayBeMissing()],
        analysis.dialect_of(commands[0]),
        commands=commands,
        saving_ns=saving_ns,
        count=len(commands),
        remedy=Cut(from_ns, to_ns, shortens=True),
        kernel=analysis.only_kernel(commands) if found.mix == "kernels" else None,
    )


def _tiny(analysis: Analysis, short: Bools, launch_ns: float) -> Bools:
    """Judged by name and by kind, so that a slow one still counts and a stray one does not."""
    work = analysis.work
    names, kinds = analysis.commands.name[work.ids] + 1, analysis.commands.kind[work.ids]
    quick = short & (work.duration_ns < launch_ns)
    tiny: Bools = short & (2 * np.bincount(names, quick) > np.bincount(names, short))[names]
    tiny &= (np.bincount(kinds, tiny) >= thresholds.RARE_SHARE * tiny.sum())[kinds]
    return tiny


def _mix(is_kernel: Bools) -> Mix:
    if (is_kernel[1:] != is_kernel[:-1]).mean() >= thresholds.LARGE_SHARE:
        return "alternating"
    return "kernels" if is_kernel.mean() >= 0.5 else "transfers"


def _call_ns(analysis: Analysis, commands: Ints) -> float:
    """The median time of an enqueue, shared among the commands that it made; 0 if not known."""
    calls = analysis.trace.calls
    rows = analysis.commands.call[commands]
    rows = rows[(rows != NONE) & ~analysis.order.blocking[commands]]
    rows = rows[calls.end_ns[rows] != NO_TIME]
    if 2 * len(rows) < len(commands):  # The few that did not block do not speak for the rest.
        return 0
    return float(np.median((calls.end_ns[rows] - calls.start_ns[rows]) / np.bincount(rows)[rows]))
