"""Transfers take turns with kernels that they have nothing to do with."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Finding, Severity
from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import Edges, next_marked, pick, previous_marked
from lanescope.diagnose.run.wording import in_its_terms
from lanescope.replay.arrays import Bools, Ints, distinct
from lanescope.trace.run import CommandFlag, CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import counted, duration, size

_LEAST_TRANSFER_NS = 50_000
_LEAST_BYTES = 64 << 10  # a smaller transfer is all latency, however long it took
_LEAST_GAIN_NS = 500_000
_LEAST_SHARE = 0.05

_FIXES = {
    "OpenCL": "Enqueue the transfers with CL_FALSE on a second cl_command_queue, and let each "
    "kernel wait only for the event of its own input.",
    "Level Zero": "Append the copies to a list on the copy engine (a queue group with only "
    "ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY), and let each kernel wait only for its own input.",
    "CUDA": "Copy with cudaMemcpyAsync from pinned memory on a second stream, and join it to the "
    "kernels' stream with cudaStreamWaitEvent.",
    "": "Put the transfers on a second queue, and let each kernel wait only for its own input.",
}


def find(run: Analysis) -> Iterator[Finding]:
    work, commands = run.work, run.commands
    kind, size_bytes = commands.kind[work.ids], commands.size_bytes[work.ids]
    large = (kind == CommandKind.WRITE) | (kind == CommandKind.READ) | (kind == CommandKind.COPY)
    large &= work.duration_ns >= _LEAST_TRANSFER_NS
    large &= (size_bytes >= _LEAST_BYTES) | (size_bytes == 0)
    large_ns = work.duration_ns[large]
    if not large.any() or large_ns[~work.alone[large]].sum() > large_ns.sum() / 4:
        return
    kernel = run.is_kernel[work.ids]
    rows = np.flatnonzero(large & work.alone)
    transfer = work.ids[rows]
    before = pick(work.ids, previous_marked(kernel, work.device)[rows])
    after = pick(work.ids, next_marked(kernel, work.device)[rows])
    between = (before != NONE) & (after != NONE)
    transfer, before, after = transfer[between], before[between], after[between]

    # It could move only if the program held it back, and only beside a kernel that it is free of.
    held = _held(run, before, transfer), _held(run, transfer, after)
    free = _free(run, run.dependence.feeds, before, transfer, after)
    movable = (held[0] & free[0]) | (held[1] & free[1])
    hidden_behind = np.where(held[0] & free[0], before, after)[movable]
    transfer, before, after = transfer[movable], before[movable], after[movable]
    durations_ns = run.duration_of(transfer)
    gain_ns = np.minimum(durations_ns, run.duration_of(hidden_behind)).sum()
    if gain_ns < max(_LEAST_GAIN_NS, _LEAST_SHARE * work.total_ns):
        return
    if len(distinct(before)) < 2 and not run.recorded:
        return

    kernels = distinct(np.append(before, after))
    transfers = counted(len(transfer), "transfer")
    if moved_bytes := commands.size_bytes[transfer].sum():
        transfers += f" of {size(moved_bytes)} in all"
    message = (
        f"{transfers} took {duration(durations_ns.sum())} between "
        f"{counted(len(kernels), 'kernel')}, and no kernel ran meanwhile."
    )
    fix = in_its_terms(run, transfer[0], _FIXES)
    reused = not np.logical_or(*_free(run, run.dependence.needs, before, transfer, after)).all()
    known = commands.has(CommandFlag.USES_KNOWN)[np.append(kernels, transfer)].all()
    if not run.recorded:
        message += (
            " This trace holds no buffer uses, so they may have had to take turns: lanescope "
            "record would prove whether they did."
        )
    elif reused:
        message += " They take turns only because they reuse the kernels' buffers."
        fix = f"Use two sets of buffers in turn. {fix}"
    else:
        message += " Each is independent of the kernel before it or the one after."
    yield Finding(
        "copy-not-overlapped",
        Severity.WARNING,
        Confidence.PROVEN if known and not reused else Confidence.LIKELY,
        "Transfers and kernels take turns",
        message,
        fix,
        distinct(np.append(kernels, transfer)),
        int((commands.start_ns[distinct(after)] - commands.end_ns[distinct(before)]).sum()),
        len(transfer),
        remedy=Overlap(
            run.device[transfer],
            commands.start_ns[before],
            commands.end_ns[after],
            copies_only=True,
        ),
    )


def _held(run: Analysis, earlier: Ints, later: Ints) -> Bools:
    order = run.order
    return run.in_order_with(earlier, later) | (order.known_ns[earlier] <= order.handed_ns[later])


def _free(
    run: Analysis, edges: Edges, before: Ints, transfer: Ints, after: Ints
) -> tuple[Bools, Bools]:
    """Whether each transfer could run beside the kernel before it, and beside the one after."""
    if not run.recorded:
        kind = run.commands.kind[transfer]
        return kind == CommandKind.WRITE, kind == CommandKind.READ
    kernels = run.is_kernel & run.timed
    waits_for = run.last_before(edges, kernels)[transfer]
    needed_by = run.first_after(edges, kernels)[transfer]
    return waits_for != before, needed_by != after
