"""Two commands touch the same memory, one writes, and nothing orders them."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.dependence import Conflicts
from lanescope.diagnose.queues.graph import Edges
from lanescope.evidence import Caveat
from lanescope.evidence.queues.errors import ElementsUnknown, Outcome, UnorderedAccess
from lanescope.evidence.queues.serialisation import UseUnknown
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.touched import is_told

_MOST_FINDINGS = 20  # of each confidence; the last takes in all the rest


def find(analysis: Analysis) -> Iterator[Finding]:
    """Proven from the bytes that both must touch, and likely from those that they may."""
    dependence, uses = analysis.dependence, analysis.trace.uses
    told = is_told(analysis.trace) | analysis.is_kernel[uses.command]
    racing = _racing(
        analysis, dependence, told[dependence.uses.before] & told[dependence.uses.after]
    )
    if not racing.any():
        return
    proven = dependence.proven
    rows = np.flatnonzero(_racing(analysis, proven, ~proven.both_atomic))
    for own in _groups(analysis, proven.edges[rows], np.zeros(len(rows), np.bool_)):
        yield _finding(analysis, proven, rows[own], Severity.ERROR, None)

    reported = np.isin(_sorts(analysis, dependence.edges), _sorts(analysis, proven.edges[rows]))
    rows = np.flatnonzero(racing & ~reported & ~_on_other_work_items(analysis))
    benign = (_may_be_benign(analysis, racing) | ~dependence.certain)[rows]
    for own in _groups(analysis, dependence.edges[rows], benign):
        doubt: Caveat = ElementsUnknown()
        if not dependence.certain[rows[own]].any():
            use = dependence.uses.before[rows[own][0]]
            doubt = UseUnknown(analysis.trace.buffer_name(uses.buffer[use]))
        severity = Severity.NOTE if benign[own].all() else Severity.ERROR
        yield _finding(analysis, dependence, rows[own], severity, doubt)


def _racing(analysis: Analysis, conflicts: Conflicts, counted: Bools) -> Bools:
    racing: Bools = counted & conflicts.overlap
    if racing.any():
        racing[racing] = analysis.order.unordered(conflicts.edges[racing])
    return racing


def _sorts(analysis: Analysis, edges: Edges) -> Ints:
    """One missing wait joins two sorts of command, whatever the buffers and however often."""
    one, other = analysis.commands.name[edges.before], analysis.commands.name[edges.after]
    return np.minimum(one, other).astype(np.int64) * (len(analysis.trace.names) + 1) + np.maximum(
        one, other
    )


def _groups(analysis: Analysis, edges: Edges, benign: Bools) -> Iterator[Bools]:
    """The conflicts of each finding: errors first, and then as they first appear."""
    firsts, group = distinct_rows(_sorts(analysis, edges), benign)
    number = np.minimum(np.argsort(np.lexsort((firsts, benign[firsts])))[group], _MOST_FINDINGS - 1)
    return (number == each for each in distinct(number))


def _on_other_work_items(analysis: Analysis) -> Bools:
    """Launches whose global offsets keep their work-items apart are taken to be sharing out a
    buffer, unless their code says which bytes they use."""
    shapes, edges, uses = analysis.trace.shapes, analysis.dependence.edges, analysis.dependence.uses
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
    has_ranges = analysis.trace.uses.range_count > 0
    return apart & ~has_ranges[uses.before] & ~has_ranges[uses.after]


def _may_be_benign(analysis: Analysis, racing: Bools) -> Bools:
    """Where a kernel is known only to use some of a range, some conflicts are not errors:
    launches of one kernel that just write, or that have no ranges and so may be sharing out a
    buffer, and a kernel that is fed a buffer piece by piece."""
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
    known = (uses.range_count > 0) & analysis.is_kernel[uses.command] | dependence.replayed
    unknown = ~known[dependence.uses.before] & ~known[dependence.uses.after]
    benign: Bools = (same_kernel & (dependence.only_writes | unknown)) | in_pieces
    return benign


def _finding(
    analysis: Analysis, conflicts: Conflicts, rows: Ints, severity: Severity, doubt: Caveat | None
) -> Finding:
    trace, edges = analysis.trace, conflicts.edges[rows]
    shown = rows[np.argmax(conflicts.flows[rows])]
    first, second = conflicts.edges.before[shown], conflicts.edges.after[shown]
    first_use, second_use = conflicts.uses.before[shown], conflicts.uses.after[shown]
    buffer = trace.buffer_name(trace.uses.buffer[first_use])
    parameter = trace.name(max(trace.uses.parameter[first_use], trace.uses.parameter[second_use]))
    pairs = len(distinct(edges.before * len(analysis.commands) + edges.after))
    found = UnorderedAccess(
        first=analysis.describe(first),
        second=analysis.describe(second),
        first_writes=bool(conflicts.first_writes[shown]),
        second_reads=bool(conflicts.flows[shown]),
        buffer=buffer,
        parameter=parameter,
        outcome=_outcome(analysis, first, second),
        pairs=pairs,
    )
    commands = distinct(np.append(edges.before, edges.after))
    return Finding(
        found,
        severity,
        [] if doubt is None else [doubt],
        analysis.dialect_of(second),
        commands=commands,
        count=pairs,
        blamed=[second],
        buffer=buffer,
        buffer_call=int(trace.buffers.call[trace.uses.buffer[first_use]]),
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
