"""Transfers take turns with kernels that they have nothing to do with."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.graph import Edges, next_marked, previous_marked
from lanescope.diagnose.queues.schedule import plans
from lanescope.diagnose.queues.serial import doubt_of_uses
from lanescope.diagnose.remedy import Overlap
from lanescope.evidence import Caveat
from lanescope.evidence.queues import NoBufferUses
from lanescope.evidence.queues.lost_time import BuffersReused, CopyNotOverlapped, ReadBacksAwaited
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE, Column, Table


class _Turns(Table):
    """Transfers that ran alone, each with the kernels that ran before and after it."""

    transfer = Column(np.int64)
    before = Column(np.int64)
    after = Column(np.int64)


def find(analysis: Analysis) -> Iterator[Finding]:
    if not len(turns := _turns(analysis)):
        return
    # A transfer could move only if the program held it back, and beside an independent kernel.
    could_go_earlier, could_go_later = _free(analysis, analysis.dependence.feeds, turns)
    could_go_earlier &= _held(analysis, turns.before, turns.transfer)
    could_go_later &= _held(analysis, turns.transfer, turns.after)
    movable = could_go_earlier | could_go_later
    beside = np.where(could_go_earlier, turns.before, turns.after)[movable]
    turns = turns.take(movable)
    gain_ns = np.minimum(analysis.duration_of(turns.transfer), analysis.duration_of(beside)).sum()
    if gain_ns < max(
        thresholds.LEAST_UNSURE_NS, thresholds.LEAST_GAIN_SHARE * analysis.work.total_ns
    ):
        return
    if analysis.trace.has_uses or len(distinct(turns.before)) > 1:
        yield _finding(analysis, turns)


def _turns(analysis: Analysis) -> _Turns:
    work, commands = analysis.work, analysis.commands
    kind, size_bytes = commands.kind[work.ids], commands.size_bytes[work.ids]
    large = (kind == CommandKind.WRITE) | (kind == CommandKind.READ) | (kind == CommandKind.COPY)
    large &= work.duration_ns >= thresholds.LAUNCH_NS
    large &= (size_bytes >= thresholds.LEAST_TRANSFER_BYTES) | (size_bytes == 0)
    large_ns = work.duration_ns[large]
    if (
        not large.any()
        or large_ns[~work.alone[large]].sum() > thresholds.LARGE_SHARE * large_ns.sum()
    ):
        return _Turns()
    kernel, rows = analysis.is_kernel[work.ids], np.flatnonzero(large & work.alone)
    turns = _Turns(
        transfer=work.ids[rows],
        before=follow(previous_marked(kernel, work.device)[rows], work.ids),
        after=follow(next_marked(kernel, work.device)[rows], work.ids),
    )
    return turns.take((turns.before != NONE) & (turns.after != NONE))


def _finding(analysis: Analysis, turns: _Turns) -> Finding:
    commands, kernels = analysis.commands, distinct(np.append(turns.before, turns.after))
    involved = distinct(np.append(kernels, turns.transfer))
    caveats: list[Caveat] = []
    independent = None
    if not analysis.trace.has_uses:
        caveats.append(NoBufferUses())
    elif not (
        independent := bool(np.logical_or(*_free(analysis, analysis.dependence.needs, turns)).all())
    ):
        caveats.append(BuffersReused())
    elif doubt := doubt_of_uses(analysis, involved):
        caveats.append(doubt)
    awaited = analysis.order.known_ns[turns.transfer] <= analysis.order.enqueue_ns[turns.after]
    if (awaited & (commands.kind[turns.transfer] == CommandKind.READ)).any():
        caveats.append(ReadBacksAwaited())
    from_ns, to_ns = commands.start_ns[turns.before], commands.end_ns[turns.after]
    remedy = Overlap(analysis.device[turns.transfer], from_ns, to_ns, copies_only=True)
    found = CopyNotOverlapped(
        transfers=len(turns),
        size_bytes=int(commands.size_bytes[turns.transfer].sum()),
        total_ns=int(analysis.duration_of(turns.transfer).sum()),
        kernels=len(kernels),
        independent=independent,
        on_compute_engine=bool(_share_engine(analysis, turns.transfer, turns.after).any()),
    )
    return Finding(
        found,
        Severity.WARNING,
        caveats,
        analysis.dialect_of(turns.transfer[0]),
        commands=involved,
        blamed=turns.transfer,
        saving_ns=sum(plan.most_saved_ns() for plan in plans(analysis, remedy, analysis.work.ids)),
        count=len(turns),
        remedy=remedy,
    )


def _held(analysis: Analysis, earlier: Ints, later: Ints) -> Bools:
    """Whether the program kept each pair apart, by a queue, an engine or by waiting."""
    awaited = analysis.order.known_ns[earlier] <= analysis.order.enqueue_ns[later]
    return (
        analysis.in_order_with(earlier, later) | _share_engine(analysis, earlier, later) | awaited
    )


def _share_engine(analysis: Analysis, one: Ints, other: Ints) -> Bools:
    """Whether each pair was sent to one engine, of a device that has another for copies."""
    copiers = [
        any(not each.computes for each in device.engines) for device in analysis.trace.devices
    ]
    shared: Bools = (analysis.engine[one] == analysis.engine[other]) & (
        analysis.engine[one] != NONE
    )
    shared &= follow(analysis.device[one], np.array(copiers), 0) != 0
    return shared


def _free(analysis: Analysis, edges: Edges, turns: _Turns) -> tuple[Bools, Bools]:
    """Whether each transfer could run beside the kernel before it, and beside the one after."""
    if not analysis.trace.has_uses:
        kind = analysis.commands.kind[turns.transfer]
        return kind == CommandKind.WRITE, kind == CommandKind.READ
    kernels = analysis.is_kernel & analysis.timed
    waits_for = analysis.last_before(edges, kernels)[turns.transfer]
    needed_by = analysis.first_after(edges, kernels)[turns.transfer]
    return waits_for != turns.before, needed_by != turns.after
