"""What the launches of a recorded program touch, from the trace's shapes and arguments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.access.kernel import KernelAccesses
from lanescope.capture.access.terms import Term
from lanescope.trace.api_trace import BufferKind
from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.kernels import ArgumentKind
from lanescope.trace.model import Trace
from lanescope.trace.ranges import Ranges, Touch
from lanescope.trace.table import NONE


@dataclass
class Touched:
    """By some launches of one kernel. An array has a row for each, and a column for each root."""

    roots: list[Term]
    ranges: Ranges
    first_range: Ints
    range_count: Ints
    access: Ints


def touched_by(trace: Trace, commands: Ints, accesses: KernelAccesses) -> Touched:
    """Launches that agree in all that decides their addresses are evaluated as one."""
    shapes = trace.commands.shape[commands]
    inputs = {term: _input(trace, commands, term) for term in accesses.inputs}
    first, which = distinct_rows(shapes, *(column.view(np.int64) for column in inputs.values()))
    found = accesses.ranges(
        trace.shapes.take(shapes[first]), {term: column[first] for term, column in inputs.items()}
    )
    starts = np.flatnonzero(changes(found.launch, found.root))
    columns = np.zeros((3, len(first), len(accesses.roots)), np.int64)
    if len(found):
        access = np.bitwise_or.reduceat(found.access * (found.touch & Touch.MAY != 0), starts)
        counts = np.diff(starts, append=len(found))
        columns[:, found.launch[starts], found.root[starts]] = starts, counts, access
    ranges = Ranges(**{name: getattr(found, name) for name in Ranges.schema})
    return Touched(accesses.roots, ranges, *columns[:, which])


def pointer_targets(trace: Trace, commands: Ints, root: Term) -> tuple[Ints, Ints]:
    """The buffer, or NONE, and the offset to which a pointer among an argument's bytes leads."""
    address, known = _number(trace, commands, root.value[0], root.value[1], 8)
    buffer, offset = np.full(len(commands), NONE), np.zeros(len(commands), np.int64)
    buffers, order = trace.buffers, np.flatnonzero(known)
    order = order[np.argsort(address[order])]
    shared = np.flatnonzero((buffers.kind == BufferKind.SHARED_POINTER) & (buffers.address != 0))
    shared = shared[np.argsort(buffers.call[shared], kind="stable")]  # an address may be used again
    starts = buffers.address[shared].astype(np.int64)
    low, high = address[order].searchsorted([starts, starts + buffers.size_bytes[shared]])
    for at in np.flatnonzero(low < high):
        rows = order[low[at] : high[at]]
        rows = rows[trace.commands.call[commands[rows]] > buffers.call[shared[at]]]
        buffer[rows], offset[rows] = shared[at], address[rows] - starts[at]
    return buffer, offset


def is_null(trace: Trace, commands: Ints, root: Term) -> Bools:
    null: Bools = _input(trace, commands, root) == 0
    return null


def _arguments(trace: Trace, commands: Ints, index: int) -> Ints:
    """Rows of `Trace.arguments`."""
    first = trace.commands.first_argument[commands]
    return follow(np.where(first == NONE, NONE, first + index), trace.argument_lists.argument)


def _number(trace: Trace, commands: Ints, index: int, at: int, size: int) -> tuple[Ints, Bools]:
    """A signed number among an argument's bytes, and whether those were recorded."""
    given, rows = trace.arguments, _arguments(trace, commands, index)
    first = follow(rows, given.first_byte)
    known = (first != NONE) & (at + size <= follow(rows, given.size_bytes, 0))
    known &= follow(rows, given.kind) != ArgumentKind.MEMORY
    number = np.zeros(len(commands), np.int64)
    places = first[known, None] + at + np.arange(size)
    number[known] = trace.argument_bytes.byte[places].view(f"<i{size}")[:, 0]
    return number, known


def _input(trace: Trace, commands: Ints, term: Term) -> NDArray[np.float64]:
    index, at = term.value
    if term.bits not in (8, 16, 32, 64):
        return np.full(len(commands), np.nan)
    number, known = _number(trace, commands, index, at, term.bits // 8)
    if term.op == "argument":
        return np.where(known, number, np.nan)
    # A null buffer may be set just as local memory is, with no value.
    kind = follow(_arguments(trace, commands, index), trace.arguments.kind)
    cases = [known, kind == ArgumentKind.MEMORY, kind == ArgumentKind.LOCAL]
    return np.select(cases, [(number != 0) * 1.0, 1.0, 0.0], np.nan)
