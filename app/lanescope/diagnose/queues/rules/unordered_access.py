"""Two commands touch the same memory, one writes, and nothing orders them."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.graph import Edges
from lanescope.diagnose.queues.slicing import slices_of
from lanescope.evidence import Caveat
from lanescope.evidence.queues.errors import ElementsUnknown, MayBeSlices, Outcome, UnorderedAccess
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.joins import distinct_rows, follow

_MOST_FINDINGS = 20  # the last takes in all the rest


def find(analysis: Analysis) -> Iterator[Finding]:
    dependence = analysis.dependence
    rows = np.flatnonzero(dependence.certain)
    if not len(rows):
        return
    racing = np.zeros(len(dependence.edges), np.bool_)
    racing[rows] = analysis.order.unordered(dependence.edges[rows])
    rows = np.flatnonzero(racing)
    if not len(rows):
        return
    rows = rows[_is_exact(analysis, rows) | ~_on_other_work_items(analysis, dependence.edges[rows])]
    sliced, harmless = _may_be_slices(analysis, rows, racing)
    benign = (harmless | _may_be_benign(analysis, rows, racing)) & ~_is_exact(analysis, rows)
    group = _grouped(analysis, dependence.edges[rows], benign)
    for index in distinct(group):
        own = group == index
        yield _finding(analysis, rows[own], bool(benign[own].all()), sliced[own])


def _is_exact(analysis: Analysis, rows: Ints) -> Bools:
    """Whether each side of a conflict is a transfer, or a kernel whose lanes are known."""
    dependence = analysis.dependence
    uses, edges = dependence.uses[rows], dependence.edges[rows]
    exact: Bools = dependence.replayed[uses.before] | ~analysis.is_kernel[edges.before]
    exact &= dependence.replayed[uses.after] | ~analysis.is_kernel[edges.after]
    return exact


def _grouped(analysis: Analysis, edges: Edges, benign: Bools) -> Ints:
    """The number of each conflict's finding: errors first, and then as they first appear.

    One missing wait joins two sorts of command, whatever the buffers and however often.
    """
    one, other = analysis.commands.name[edges.before], analysis.commands.name[edges.after]
    firsts, group = distinct_rows(np.minimum(one, other), np.maximum(one, other), benign)
    number = np.argsort(np.lexsort((firsts, benign[firsts])))
    return np.minimum(number[group], _MOST_FINDINGS - 1)


def _on_other_work_items(analysis: Analysis, edges: Edges) -> Bools:
    """Launches whose global offsets keep their work-items apart are sharing out a buffer."""
    shapes = analysis.trace.shapes
    one, other = analysis.commands.shape[edges.before], analysis.commands.shape[edges.after]
    apart = np.zeros(len(edges), np.bool_)
    for offset, size in (
        (shapes.offset_x, shapes.global_x),
        (shapes.offset_y, shapes.global_y),
        (shapes.offset_z, shapes.global_z),
    ):
        for a, b in ((one, other), (other, one)):
            extent = follow(a, size, 0)
            apart |= (extent > 0) & (follow(a, offset, 0) + extent <= follow(b, offset, 0))
    return apart


def _may_be_benign(analysis: Analysis, rows: Ints, racing: Bools) -> Bools:
    """A kernel is known only to use some of each argument, so some conflicts are not errors:
    launches of one kernel that just write, and a kernel that is fed a buffer piece by piece."""
    dependence, uses, order = analysis.dependence, analysis.trace.uses, analysis.order
    edges, name = dependence.edges, analysis.commands.name
    same_kernel = dependence.of_kernels & (name[edges.before] == name[edges.after])

    first_is_kernel = analysis.is_kernel[edges.before]
    kernel_use = np.where(first_is_kernel, dependence.uses.before, dependence.uses.after)
    other_use = np.where(first_is_kernel, dependence.uses.after, dependence.uses.before)
    piece = first_is_kernel != analysis.is_kernel[edges.after]
    piece &= uses.size_bytes[other_use] < uses.size_bytes[kernel_use]
    # It is fed by pieces if it is launched often, and waits on the device for some other piece.
    by_device = ~racing & (order.known_ns[edges.before] > order.enqueue_ns[edges.after])
    fed = np.zeros(len(uses), np.bool_)
    fed[kernel_use[piece & by_device]] = True
    launches = np.bincount(name[analysis.is_kernel] + 1, minlength=len(analysis.trace.names) + 1)
    in_pieces = piece & fed[kernel_use] & (launches[name[uses.command[kernel_use]] + 1] > 1)
    benign: Bools = (same_kernel & dependence.only_writes) | in_pieces
    return benign[rows]


def _may_be_slices(analysis: Analysis, rows: Ints, racing: Bools) -> tuple[Bools, Bools]:
    """Whether a kernel's arguments may keep the two apart, and whether they probably do."""
    dependence, uses, name = analysis.dependence, analysis.trace.uses, analysis.commands.name
    pairs, edges = dependence.uses[rows], dependence.edges[rows]
    first, second = slices_of(analysis.trace, pairs.before), slices_of(analysis.trace, pairs.after)
    in_place = dependence.of_kernels[rows] & (name[edges.before] == name[edges.after])
    in_place &= uses.parameter[pairs.before] == uses.parameter[pairs.after]
    sliced = in_place & first.steerable
    for moved, own, other in (
        (first.moved, pairs.before, pairs.after),
        (second.moved, pairs.after, pairs.before),
    ):
        whole = uses.size_bytes[other] >= uses.size_bytes[own]
        whole &= ~analysis.is_kernel[uses.command[other]]
        sliced |= moved & ~dependence.replayed[own] & ~whole

    # Where each slice has a chain of kernels, those of its own slice do wait for each other.
    all_edges, order = dependence.edges, analysis.order
    waited = ~racing & dependence.of_kernels & (name[all_edges.before] != name[all_edges.after])
    waited &= order.known_ns[all_edges.before] > order.enqueue_ns[all_edges.after]
    chained = np.zeros(len(uses), np.bool_)
    chained[dependence.uses.before[waited]] = chained[dependence.uses.after[waited]] = True
    in_chains = chained[pairs.before] | chained[pairs.after]
    return sliced & ~_is_exact(analysis, rows), first.moved & second.moved & (in_place | in_chains)


def _finding(analysis: Analysis, rows: Ints, benign: bool, sliced: Bools) -> Finding:
    trace, dependence = analysis.trace, analysis.dependence
    edges = dependence.edges[rows]
    shown = rows[np.argmax(2 * ~sliced + dependence.flows[rows])]
    first, second = dependence.edges.before[shown], dependence.edges.after[shown]
    first_use, second_use = dependence.uses.before[shown], dependence.uses.after[shown]
    buffer = trace.buffer_name(trace.uses.buffer[first_use])
    parameter = trace.name(max(trace.uses.parameter[first_use], trace.uses.parameter[second_use]))
    pairs = len(distinct(edges.before * len(analysis.commands) + edges.after))
    found = UnorderedAccess(
        first=analysis.describe(first),
        second=analysis.describe(second),
        first_writes=bool(dependence.first_writes[shown]),
        second_reads=bool(dependence.flows[shown]),
        buffer=buffer,
        parameter=parameter,
        outcome=_outcome(analysis, first, second),
        pairs=pairs,
    )
    # A kernel whose lanes are not known may write only some of its argument.
    doubted = benign or (sliced | dependence.only_writes[rows]).all()
    caveats: list[Caveat] = []
    if doubted and not _is_exact(analysis, rows).any():
        caveats.append(MayBeSlices() if sliced.all() else ElementsUnknown())
    commands = distinct(np.append(edges.before, edges.after))
    return Finding(
        found,
        Severity.NOTE if benign else Severity.ERROR,
        caveats,
        analysis.dialect_of(second),
        commands=commands,
        count=pairs,
        buffer=buffer,
        kernel=analysis.only_kernel(commands),
    )


def _outcome(analysis: Analysis, first: int, second: int) -> Outcome:
    if not (analysis.timed[first] and analysis.timed[second]):
        return "unknown"
    if analysis.commands.end_ns[first] <= analysis.commands.start_ns[second]:
        return "in-order"
    if analysis.commands.end_ns[second] <= analysis.commands.start_ns[first]:
        return "reversed"
    return "overlapped"
