"""Two commands touch the same memory, one writes, and nothing orders them."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import Edges
from lanescope.diagnose.run.slicing import slices_of
from lanescope.diagnose.run.wording import in_its_terms, named, queue_name
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools, Ints, distinct
from lanescope.trace.joins import distinct_rows, follow
from lanescope.wording.phrases import capitalised
from lanescope.wording.units import counted

_MOST_FINDINGS = 20  # the last takes in all the rest

_FIXES = {
    "OpenCL": "Pass the event of {first} in the event_wait_list of {second}, or call clFinish on "
    "{queue} between them. clFlush is not enough.",
    "Level Zero": "Let {first} signal an event, and pass it in phWaitEvents of {second}. Within "
    "one list, zeCommandListAppendBarrier does the same; between queues, "
    "zeCommandQueueSynchronize.",
    "": "Make {second} wait for {first}.",
}


def find(run: Analysis) -> Iterator[Finding]:
    dependence = run.dependence
    rows = np.flatnonzero(dependence.certain)
    if not len(rows):
        return
    racing = np.zeros(len(dependence.edges), np.bool_)
    racing[rows] = run.order.unordered(dependence.edges[rows])
    rows = np.flatnonzero(racing)
    if not len(rows):
        return
    rows = rows[_is_exact(run, rows) | ~_on_other_work_items(run, dependence.edges[rows])]
    sliced, harmless = _may_be_slices(run, rows, racing)
    benign = (harmless | _may_be_benign(run, rows, racing)) & ~_is_exact(run, rows)
    group = _grouped(run, dependence.edges[rows], benign)
    for index in distinct(group):
        own = group == index
        yield _finding(run, rows[own], bool(benign[own].all()), sliced[own])


def _is_exact(run: Analysis, rows: Ints) -> Bools:
    """Whether each side of a conflict is a transfer, or a kernel whose lanes are known."""
    dependence = run.dependence
    uses, edges = dependence.uses[rows], dependence.edges[rows]
    exact: Bools = dependence.replayed[uses.before] | ~run.is_kernel[edges.before]
    exact &= dependence.replayed[uses.after] | ~run.is_kernel[edges.after]
    return exact


def _grouped(run: Analysis, edges: Edges, benign: Bools) -> Ints:
    """The number of each conflict's finding: errors first, and then as they first appear.

    One missing wait joins two sorts of command, whatever the buffers and however often.
    """
    one, other = run.commands.name[edges.before], run.commands.name[edges.after]
    firsts, group = distinct_rows(np.minimum(one, other), np.maximum(one, other), benign)
    number = np.argsort(np.lexsort((firsts, benign[firsts])))
    return np.minimum(number[group], _MOST_FINDINGS - 1)


def _on_other_work_items(run: Analysis, edges: Edges) -> Bools:
    """Launches whose global offsets keep their work-items apart are sharing out a buffer."""
    shapes = run.trace.shapes
    one, other = run.commands.shape[edges.before], run.commands.shape[edges.after]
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


def _may_be_benign(run: Analysis, rows: Ints, racing: Bools) -> Bools:
    """A kernel is known only to use some of each argument, so some conflicts are not errors:
    launches of one kernel that just write, and a kernel that is fed a buffer piece by piece."""
    dependence, uses, order = run.dependence, run.trace.uses, run.order
    edges, name = dependence.edges, run.commands.name
    same_kernel = dependence.of_kernels & (name[edges.before] == name[edges.after])

    first_is_kernel = run.is_kernel[edges.before]
    kernel_use = np.where(first_is_kernel, dependence.uses.before, dependence.uses.after)
    other_use = np.where(first_is_kernel, dependence.uses.after, dependence.uses.before)
    piece = first_is_kernel != run.is_kernel[edges.after]
    piece &= uses.size_bytes[other_use] < uses.size_bytes[kernel_use]
    # It is fed by pieces if it is launched often, and waits on the device for some other piece.
    by_device = ~racing & (order.known_ns[edges.before] > order.handed_ns[edges.after])
    fed = np.zeros(len(uses), np.bool_)
    fed[kernel_use[piece & by_device]] = True
    launches = np.bincount(name[run.is_kernel] + 1, minlength=len(run.trace.names) + 1)
    in_pieces = piece & fed[kernel_use] & (launches[name[uses.command[kernel_use]] + 1] > 1)
    benign: Bools = (same_kernel & dependence.only_writes) | in_pieces
    return benign[rows]


def _may_be_slices(run: Analysis, rows: Ints, racing: Bools) -> tuple[Bools, Bools]:
    """Whether a kernel's arguments may keep the two apart, and whether they probably do."""
    dependence, uses, name = run.dependence, run.trace.uses, run.commands.name
    pairs, edges = dependence.uses[rows], dependence.edges[rows]
    first, second = slices_of(run.trace, pairs.before), slices_of(run.trace, pairs.after)
    in_place = dependence.of_kernels[rows] & (name[edges.before] == name[edges.after])
    in_place &= uses.parameter[pairs.before] == uses.parameter[pairs.after]
    sliced = in_place & first.steerable
    for moved, own, other in (
        (first.moved, pairs.before, pairs.after),
        (second.moved, pairs.after, pairs.before),
    ):
        whole = uses.size_bytes[other] >= uses.size_bytes[own]
        whole &= ~run.is_kernel[uses.command[other]]
        sliced |= moved & ~dependence.replayed[own] & ~whole

    # Where each slice has a chain of kernels, those of its own slice do wait for each other.
    all_edges, order = dependence.edges, run.order
    waited = ~racing & dependence.of_kernels & (name[all_edges.before] != name[all_edges.after])
    waited &= order.known_ns[all_edges.before] > order.handed_ns[all_edges.after]
    chained = np.zeros(len(uses), np.bool_)
    chained[dependence.uses.before[waited]] = chained[dependence.uses.after[waited]] = True
    in_chains = chained[pairs.before] | chained[pairs.after]
    return sliced & ~_is_exact(run, rows), first.moved & second.moved & (in_place | in_chains)


def _finding(run: Analysis, rows: Ints, benign: bool, sliced: Bools) -> Finding:
    trace, dependence = run.trace, run.dependence
    edges = dependence.edges[rows]
    shown = rows[np.argmax(2 * ~sliced + dependence.flows[rows])]
    first, second = dependence.edges.before[shown], dependence.edges.after[shown]
    first_use, second_use = dependence.uses.before[shown], dependence.uses.after[shown]
    buffer = trace.buffer_name(trace.uses.buffer[first_use])
    parameter = trace.name(max(trace.uses.parameter[first_use], trace.uses.parameter[second_use]))
    memory = f"{buffer} (the argument {parameter})" if parameter not in ("", buffer) else buffer
    first_does = "writes" if dependence.first_writes[shown] else "reads"
    second_does = "reads" if dependence.flows[shown] else "writes"
    message = (
        f"{capitalised(named(run, first))} on {queue_name(run, first)} {first_does} {memory}, and "
        f"{named(run, second)} on {queue_name(run, second)} {second_does} it. No event, barrier, "
        f"queue or wait on the host orders them. {_outcome(run, first, second)}"
    )
    pairs = len(distinct(edges.before * len(run.commands) + edges.after))
    if pairs > 1:
        message += f" {counted(pairs, 'pair')} of commands are unordered like this."
    if sliced.all():
        message += (
            " But a kernel's other arguments may choose which part of it a launch uses, and "
            "separate parts are harmless. Capture and replay both to find out."
        )
    elif benign:
        message += (
            " It is harmless if they keep to different elements, which a launch does not show."
        )
    # A kernel whose lanes are not known may write only some of its argument.
    doubted = benign or (sliced | dependence.only_writes[rows]).all()
    proven = _is_exact(run, rows).any() or not doubted
    return Finding(
        "unordered-access",
        Severity.NOTE if benign else Severity.ERROR,
        Confidence.PROVEN if proven else Confidence.LIKELY,
        f"Unordered commands use the buffer {parameter}"
        if parameter
        else f"Unordered commands use {buffer}",
        message,
        in_its_terms(run, second, _FIXES).format(
            first=named(run, first), second=named(run, second), queue=queue_name(run, first)
        ),
        commands=distinct(np.append(edges.before, edges.after)),
        count=pairs,
        buffer=buffer,
    )


def _outcome(run: Analysis, first: int, second: int) -> str:
    if not (run.timed[first] and run.timed[second]):
        return "Either may run first."
    commands = run.commands
    if commands.end_ns[first] <= commands.start_ns[second]:
        return "In this run they happened to go in that order."
    if commands.end_ns[second] <= commands.start_ns[first]:
        return "In this run the second one ran first."
    return "In this run they overlapped."
