"""Many commands in a row, each shorter than what it costs to launch one."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.noise import LONGEST_LAUNCH_NS, deliberate_ns
from lanescope.diagnose.run.wording import commonest, in_its_terms
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.run import NO_TIME, CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, duration, size

_LONGEST_LOOP_NS = 300_000  # a usual pause this long is still launch cost, as in an interpreter
_USUAL_LAUNCH_NS = 10_000  # part of a launch lies between the command's own stamps
_MANY = 32
_STRAY_SHARE = 0.02  # a kind of command that is rarer among the tiny ones is left out
_LEAST_SHARE = 0.1  # of the time spent launching and running
_IN_TURNS = 0.25  # how often a kernel and a transfer are neighbours

_KERNEL_FIXES = {
    "OpenCL": "Fuse them into one clEnqueueNDRangeKernel with more work-items, or move the loop "
    "into the kernel.",
    "Level Zero": "Fuse them into one launch with more groups, or at least append them to one "
    "command list and execute it once.",
    "CUDA": "Fuse them into fewer kernels, or capture them once in a CUDA graph and replay it with "
    "cudaGraphLaunch.",
    "": "Fuse them into fewer, larger launches.",
}
_TRANSFER_FIXES = {
    "OpenCL": "Lay the pieces side by side and use one clEnqueueFillBuffer, clEnqueueWriteBuffer "
    "or clEnqueueReadBuffer, or let one kernel set them all.",
    "Level Zero": "Lay the pieces side by side and use one zeCommandListAppendMemoryFill or "
    "zeCommandListAppendMemoryCopy, or let one kernel set them all.",
    "CUDA": "Lay the pieces side by side and use one cudaMemsetAsync or cudaMemcpyAsync, or let "
    "one kernel set them all.",
    "": "Lay the pieces side by side and move them with one command, or one kernel.",
}
_IN_TURNS_FIXES = {
    "": "Keep the data on the device: transfer it once for many kernels, not around each. Then "
    "fuse the kernels, or move the loop into the kernel."
}


def find(run: Analysis) -> Iterator[Finding]:
    work = run.work
    short = work.duration_ns < LONGEST_LAUNCH_NS
    if short.sum() < _MANY:
        return
    idle_ns = work.idle_ns
    call_ns, usual_gap_ns = _call_ns(run, work.ids[short]), np.median(idle_ns[short])
    tiny = _tiny(run, short, max(call_ns, usual_gap_ns, _USUAL_LAUNCH_NS))
    follows = tiny & np.roll(tiny, 1) & ~work.first  # fusing a row would remove these
    members = follows | np.roll(follows, -1)
    if follows.sum() < _MANY - 1:
        return

    gaps_ns, running_ns = idle_ns[follows], work.duration_ns[follows].sum()
    launch_ns = max(LONGEST_LAUNCH_NS, min(int(3 * usual_gap_ns), _LONGEST_LOOP_NS))
    launching_ns = np.minimum(gaps_ns, launch_ns).sum()
    if launching_ns + running_ns < _LEAST_SHARE * (launching_ns + work.total_ns):
        return

    # A pause that fell in the row by chance goes with the row. The program's own pauses stay.
    paused, stays_ns = gaps_ns > launch_ns, np.zeros_like(gaps_ns)
    stays_ns[paused] = deliberate_ns(gaps_ns[paused] - launch_ns, len(gaps_ns))
    from_ns = work.idle_from_ns[follows] + stays_ns
    to_ns = np.maximum(work.end_ns[follows], from_ns)
    saving_ns = int((to_ns - from_ns).sum())

    commands = work.ids[members]
    what, fixes = _noun_and_fixes(run, commands)
    typical_bytes = np.median(run.commands.size_bytes[commands])
    each = f" of about {size(typical_bytes)}" if run.commands.size_bytes[commands].all() else ""
    enqueue = f"took {duration(call_ns)} to enqueue, " if call_ns else ""
    yield Finding(
        "tiny-commands",
        Severity.WARNING,
        Confidence.PROVEN if run.recorded else Confidence.LIKELY,
        f"{counted(len(commands), f'tiny {what}')}, mostly launch cost",
        f"{counted(len(commands), what)}{each} ({commonest(run, run.commands.name[commands])}) "
        f"are too short to repay their launches. The median one {enqueue}left the device idle for "
        f"{duration(np.median(gaps_ns))} and ran for "
        f"{duration(np.median(work.duration_ns[members]))}. Together they took "
        f"{duration(saving_ns + work.duration_ns[members & ~follows].sum())}.",
        in_its_terms(run, commands[0], fixes),
        commands=commands,
        saving_ns=saving_ns,
        count=len(commands),
        remedy=Cut(from_ns, to_ns, shortens=True),
    )


def _tiny(run: Analysis, short: Bools, launch_ns: float) -> Bools:
    """Judged by name and by kind, so that a slow one still counts and a stray one does not."""
    work = run.work
    names, kinds = run.commands.name[work.ids] + 1, run.commands.kind[work.ids]
    quick = short & (work.duration_ns < launch_ns)
    tiny: Bools = short & (2 * np.bincount(names, quick) > np.bincount(names, short))[names]
    tiny &= (np.bincount(kinds, tiny) >= _STRAY_SHARE * tiny.sum())[kinds]
    return tiny


def _noun_and_fixes(run: Analysis, commands: Ints) -> tuple[str, dict[str, str]]:
    kinds, is_kernel = run.commands.kind[commands], run.is_kernel[commands]
    noun = "command"
    if (kinds == kinds[0]).all():
        noun = {CommandKind.KERNEL: "kernel", CommandKind.FILL: "fill"}.get(kinds[0], "transfer")
    if (is_kernel[1:] != is_kernel[:-1]).mean() >= _IN_TURNS:
        return noun, _IN_TURNS_FIXES
    return noun, _KERNEL_FIXES if is_kernel.mean() >= 0.5 else _TRANSFER_FIXES


def _call_ns(run: Analysis, commands: Ints) -> float:
    """The median time of an enqueue, shared among the commands that it made; 0 if not known."""
    calls = run.trace.calls
    rows = run.commands.call[commands]
    rows = rows[(rows != NONE) & ~run.order.blocking[commands]]
    rows = rows[calls.end_ns[rows] != NO_TIME]
    if 2 * len(rows) < len(commands):  # The few that did not block do not speak for the rest.
        return 0
    return float(np.median((calls.end_ns[rows] - calls.start_ns[rows]) / np.bincount(rows)[rows]))
