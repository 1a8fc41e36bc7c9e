"""A kernel takes much of the run on a sliver of the device."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.wording import commonest, in_its_terms, short
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints
from lanescope.wording.units import counted, duration

_FAR_FEWER = 4  # times fewer work-groups than units
_SURELY_FEW_GROUPS = 1  # where the units are not known
_LEAST_NS = 50_000  # a shorter kernel is mostly its launch
_SHORTEST_NS = 2_000  # that any kernel takes
_LEAST_SHARE = 0.1  # of the devices' busy time

_FIXES = {
    "OpenCL": "Launch many work-groups, and share the work with a grid-stride loop: for (size_t i "
    "= get_global_id(0); i < n; i += get_global_size(0)). If it only sets or copies memory, use "
    "clEnqueueFillBuffer or clEnqueueCopyBuffer.",
    "Level Zero": "Raise ze_group_count_t, and share the work with a grid-stride loop. If it only "
    "sets or copies memory, use zeCommandListAppendMemoryFill or zeCommandListAppendMemoryCopy.",
    "CUDA": "Launch more blocks, and share the work with a grid-stride loop: i += blockDim.x * "
    "gridDim.x. If it only sets or copies memory, use cudaMemsetAsync or cudaMemcpyAsync.",
    "": "Launch many work-groups, and share the work with a grid-stride loop. If it only sets or "
    "copies memory, use a fill or copy command.",
}


def find(run: Analysis) -> Iterator[Finding]:
    kernels, load = run.kernels, run.load
    items, groups, units = (column[kernels.ids] for column in (load.items, load.groups, load.units))
    few = (items == 1) & (units != 1)
    few |= (items > 0) & (groups <= np.where(units, units // _FAR_FEWER, _SURELY_FEW_GROUPS))
    few &= kernels.alone
    if not few.any():
        return

    # Launches are judged by name: most must be long, and most of their time must be spent alone.
    # So one that was preempted, or that happened to miss the others, is not blamed.
    names = run.commands.name[kernels.ids] + 1
    size = int(names.max()) + 1
    long = np.bincount(names[few], kernels.duration_ns[few] >= _LEAST_NS, size)
    few &= (2 * long >= np.bincount(names[few], minlength=size))[names]
    totals_ns = np.bincount(names[few], kernels.duration_ns[few], size)
    overlapped_ns = np.bincount(names, kernels.duration_ns * ~kernels.alone, size)
    few &= (totals_ns > overlapped_ns)[names]
    if kernels.duration_ns[few].sum() > _LEAST_SHARE * run.work.total_ns:
        yield _finding(run, kernels.ids[few])


def _finding(run: Analysis, commands: Ints) -> Finding:
    load, durations_ns = run.load, run.duration_of(commands)
    longest = commands[np.argmax(durations_ns)]
    name, lone = short(run.trace.command_name(longest)), load.items[longest] == 1
    units, sized = load.units[longest], load.group_size_known[longest]
    size = counted(load.items[longest], "work-item")
    if sized and not lone:
        size += f" in {counted(load.groups[longest], 'work-group')}"
    if units:
        size += f" on a device of {units:,} units"
    launches, names = counted(len(commands), "launch", "launches"), run.commands.name[commands]
    if (names != names[0]).any():
        launches += f" like it ({commonest(run, names, durations_ns)})"

    # On a GPU even one unit runs a subgroup of work-items for the price of one.
    width = max(run.device_of(longest).subgroup_width, 1)
    share = load.least_share(commands) * np.minimum(load.items[commands] / width, 1)
    cut_ns = np.maximum(durations_ns * (1 - share) - _SHORTEST_NS, 0).astype(np.int64)
    ends_ns = run.commands.end_ns[commands]
    return Finding(
        "low-parallelism",
        Severity.WARNING,
        Confidence.PROVEN if run.recorded and (lone or (units and sized)) else Confidence.LIKELY,
        f"{name} runs on one work-item" if lone else f"{name} leaves most of the device idle",
        f"Kernel {name} ran with {size}, and nothing ran beside it. {launches} took "
        f"{duration(durations_ns.sum())}: {durations_ns.sum() / run.work.total_ns:.0%} of the time "
        "for which the device was busy.",
        in_its_terms(run, longest, _FIXES),
        commands=commands,
        saving_ns=int(cut_ns.sum()),
        count=len(commands),
        remedy=Cut(ends_ns - cut_ns, ends_ns, shortens=True),
    )
