"""Transfers take turns with kernels that they have nothing to do with."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import Edges, next_marked, previous_marked
from lanescope.diagnose.run.overlapping import plans
from lanescope.diagnose.run.wording import in_its_terms, spelled_transfers
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools, Ints, distinct
from lanescope.trace.joins import follow
from lanescope.trace.run import CommandFlag, CommandKind
from lanescope.trace.table import NONE, Column, Table
from lanescope.wording.units import counted, duration

_LEAST_TRANSFER_NS = 50_000
_LEAST_BYTES = 64 << 10  # a smaller transfer is all latency, however long it took
_ALREADY_OVERLAPPED = 0.25  # of the transfers' time
_LEAST_GAIN_NS = 500_000
_LEAST_SHARE = 0.05  # of the devices' busy time

_EVENTS = "Use events to order each transfer with the kernels that use its buffer, and no others."
_FIXES = {
    "OpenCL": f"Enqueue the transfers with CL_FALSE on a second cl_command_queue. {_EVENTS}",
    "Level Zero": "Append the copies to a list on the copy engine (a queue group with only "
    f"ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY). {_EVENTS}",
    "CUDA": "Copy with cudaMemcpyAsync from pinned memory on a second stream, and join it to the "
    "kernels' stream with cudaStreamWaitEvent.",
    "": f"Put the transfers on a second queue. {_EVENTS}",
}


class _Turns(Table):
    """Transfers that ran alone, each with the kernels that ran before and after it."""

    transfer = Column(np.int64)
    before = Column(np.int64)
    after = Column(np.int64)


def find(run: Analysis) -> Iterator[Finding]:
    if not len(turns := _turns(run)):
        return
    # It could move only if the program held it back, and only beside a kernel that it is free of.
    could_go_earlier, could_go_later = _free(run, run.dependence.feeds, turns)
    could_go_earlier &= _held(run, turns.before, turns.transfer)
    could_go_later &= _held(run, turns.transfer, turns.after)
    movable = could_go_earlier | could_go_later
    beside = np.where(could_go_earlier, turns.before, turns.after)[movable]
    turns = turns.take(movable)
    gain_ns = np.minimum(run.duration_of(turns.transfer), run.duration_of(beside)).sum()
    if gain_ns < max(_LEAST_GAIN_NS, _LEAST_SHARE * run.work.total_ns):
        return
    if run.recorded or len(distinct(turns.before)) > 1:
        yield _finding(run, turns)


def _turns(run: Analysis) -> _Turns:
    work, commands = run.work, run.commands
    kind, size_bytes = commands.kind[work.ids], commands.size_bytes[work.ids]
    large = (kind == CommandKind.WRITE) | (kind == CommandKind.READ) | (kind == CommandKind.COPY)
    large &= work.duration_ns >= _LEAST_TRANSFER_NS
    large &= (size_bytes >= _LEAST_BYTES) | (size_bytes == 0)
    large_ns = work.duration_ns[large]
    if not large.any() or large_ns[~work.alone[large]].sum() > _ALREADY_OVERLAPPED * large_ns.sum():
        return _Turns()
    kernel, rows = run.is_kernel[work.ids], np.flatnonzero(large & work.alone)
    turns = _Turns(
        transfer=work.ids[rows],
        before=follow(previous_marked(kernel, work.device)[rows], work.ids),
        after=follow(next_marked(kernel, work.device)[rows], work.ids),
    )
    return turns.take((turns.before != NONE) & (turns.after != NONE))


def _finding(run: Analysis, turns: _Turns) -> Finding:
    commands, kernels = run.commands, distinct(np.append(turns.before, turns.after))
    involved = distinct(np.append(kernels, turns.transfer))
    sentences = [
        f"{spelled_transfers(run, turns.transfer)} took "
        f"{duration(run.duration_of(turns.transfer).sum())} between "
        f"{counted(len(kernels), 'kernel')}, and no kernel ran meanwhile."
    ]
    fixes = [in_its_terms(run, turns.transfer[0], _FIXES)]
    proven = commands.has(CommandFlag.USES_KNOWN)[involved].all()
    if not run.recorded:
        sentences.append(
            "This trace holds no buffer uses, so they may have had to take turns: lanescope "
            "record would prove whether they did."
        )
    elif np.logical_or(*_free(run, run.dependence.needs, turns)).all():
        sentences.append("Each is independent of the kernel before it or the one after.")
    else:
        sentences.append("They take turns only because they reuse the kernels' buffers.")
        fixes.insert(0, "Use two sets of buffers in turn.")
        proven = False

    awaited = run.order.known_ns[turns.transfer] <= run.order.handed_ns[turns.after]
    if (awaited & (commands.kind[turns.transfer] == CommandKind.READ)).any():
        sentences.append(
            "The host waited for read-backs before it submitted the next kernel, and may need "
            "them for that."
        )
        fixes.append("If it only checks the results, read them less often, or check on the device.")
        proven = False
    from_ns, to_ns = commands.start_ns[turns.before], commands.end_ns[turns.after]
    remedy = Overlap(run.device[turns.transfer], from_ns, to_ns, copies_only=True)
    return Finding(
        "copy-not-overlapped",
        Severity.WARNING,
        Confidence.PROVEN if proven else Confidence.LIKELY,
        "Transfers and kernels take turns",
        " ".join(sentences),
        " ".join(fixes),
        commands=involved,
        saving_ns=sum(plan.most_saved_ns() for plan in plans(run, remedy, run.work.ids)),
        count=len(turns),
        remedy=remedy,
    )


def _held(run: Analysis, earlier: Ints, later: Ints) -> Bools:
    """Whether the program kept each pair apart, by a queue or by waiting."""
    order = run.order
    return run.in_order_with(earlier, later) | (order.known_ns[earlier] <= order.handed_ns[later])


def _free(run: Analysis, edges: Edges, turns: _Turns) -> tuple[Bools, Bools]:
    """Whether each transfer could run beside the kernel before it, and beside the one after."""
    if not run.recorded:
        kind = run.commands.kind[turns.transfer]
        return kind == CommandKind.WRITE, kind == CommandKind.READ
    kernels = run.is_kernel & run.timed
    waits_for = run.last_before(edges, kernels)[turns.transfer]
    needed_by = run.first_after(edges, kernels)[turns.transfer]
    return waits_for != turns.before, needed_by != turns.after
