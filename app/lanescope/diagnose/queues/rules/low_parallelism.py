"""A kernel takes much of the run on a sliver of the device."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.remedy import Cut
from lanescope.evidence import Caveat
from lanescope.evidence.queues import CallsMayBeMissing, ComputeUnitsUnknown, GroupSizeUnknown
from lanescope.evidence.queues.lost_time import LowParallelism
from lanescope.trace.arrays import Ints


def find(analysis: Analysis) -> Iterator[Finding]:
    kernels, utilisation = analysis.kernels, analysis.utilisation
    items, groups, units = (
        column[kernels.ids] for column in (utilisation.items, utilisation.groups, utilisation.units)
    )
    few = (items == 1) & (units != 1)
    few |= (items > 0) & (groups <= np.where(units, units // thresholds.FAR_FEWER_GROUPS, 1))
    few &= kernels.alone
    if not few.any():
        return

    # Launches are judged by name: most must be long, and most of their time must be spent alone.
    # So one that was preempted, or that happened to miss the others, is not blamed.
    names = analysis.commands.name[kernels.ids] + 1
    size = int(names.max()) + 1
    long = np.bincount(names[few], kernels.duration_ns[few] >= thresholds.LAUNCH_NS, size)
    few &= (2 * long >= np.bincount(names[few], minlength=size))[names]
    totals_ns = np.bincount(names[few], kernels.duration_ns[few], size)
    overlapped_ns = np.bincount(names, kernels.duration_ns * ~kernels.alone, size)
    few &= (totals_ns > overlapped_ns)[names]
    if kernels.duration_ns[few].sum() > thresholds.NOTABLE_SHARE * analysis.work.total_ns:
        yield _finding(analysis, kernels.ids[few])


def _finding(analysis: Analysis, commands: Ints) -> Finding:
    utilisation, durations_ns = analysis.utilisation, analysis.duration_of(commands)
    longest = commands[np.argmax(durations_ns)]
    units, sized = int(utilisation.units[longest]), utilisation.group_size_known[longest]
    found = LowParallelism(
        longest=analysis.describe(longest),
        work_items=int(utilisation.items[longest]),
        work_groups=int(utilisation.groups[longest]) if sized else 0,
        compute_units=units,
        launches=len(commands),
        names=analysis.commonest(analysis.commands.name[commands], durations_ns),
        total_ns=int(durations_ns.sum()),
        busy_ns=analysis.work.total_ns,
    )
    caveats: list[Caveat] = [] if analysis.trace.has_every_call else [CallsMayBeMissing()]
    if not sized:
        caveats.append(GroupSizeUnknown())
    if not units and found.work_items > 1:
        caveats.append(ComputeUnitsUnknown())

    # On a GPU even one compute unit runs a subgroup of work-items for the price of one.
    width = max(analysis.device_of(longest).subgroup_width, 1)
    share = utilisation.least_share(commands) * np.minimum(utilisation.items[commands] / width, 1)
    cut_ns = np.maximum(durations_ns * (1 - share) - thresholds.SHORTEST_KERNEL_NS, 0).astype(
        np.int64
    )
    ends_ns = analysis.commands.end_ns[commands]
    return Finding(
        found,
        Severity.WARNING,
        caveats,
        analysis.dialect_of(longest),
        commands=commands,
        saving_ns=int(cut_ns.sum()),
        count=len(commands),
        remedy=Cut(ends_ns - cut_ns, ends_ns, shortens=True),
        kernel=analysis.only_kernel(commands),
    )
