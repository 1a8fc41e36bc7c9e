"""The bytes that replayed kernels really touched, in place of their whole arguments."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.trace import record
from lanescope.trace.api_trace import Access
from lanescope.trace.arrays import Bools
from lanescope.trace.lanes import WRITES, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, Column, Table, search

# For a trace. Past either, kernels keep their whole arguments.
_MOST_RANGES = 500_000
_MOST_ACCESSES = 8_000_000


class Footprints(Table):
    use = Column(np.int64)  # the row of `Trace.uses` that it is a part of
    offset_bytes = Column(np.int64)
    size_bytes = Column(np.int64)
    access = Column(np.uint8)


def footprints(trace: Trace) -> tuple[Footprints, Bools]:
    """The ranges, and which uses they stand for."""
    uses, parts, room, budget = trace.uses, [], _MOST_RANGES, _MOST_ACCESSES
    replaced = np.zeros(len(uses), np.bool_)
    users = np.bincount(uses.buffer[uses.buffer != NONE]) if trace.dispatches else np.empty(0)
    for dispatch in filter(_is_whole, trace.dispatches):
        command = dispatch.command
        own = np.arange(search(uses.command, command), search(uses.command, command, after=True))
        for buffer in {each.buffer for each in dispatch.allocations} - {NONE}:
            rows = own[uses.buffer[own] == buffer]
            if not len(rows) or users[buffer] == len(rows):
                continue
            if (cost := _access_count(dispatch, buffer)) > budget:
                continue
            budget -= cost
            found = list(_ranges(trace, dispatch, buffer, rows.tolist()))
            if (count := sum(map(len, found))) <= room:
                parts += found
                room -= count
                replaced[rows] = True
    return Footprints.concatenate(parts), replaced


def _is_whole(dispatch: Dispatch) -> bool:
    return dispatch.has_every_group and not dispatch.stopped and not dispatch.lanes_off


def _access_count(dispatch: Dispatch, buffer: int) -> int:
    inside = np.array([each.buffer == buffer for each in dispatch.allocations])
    return int(dispatch.batches.count[inside[dispatch.batches.allocation]].sum())


def _ranges(trace: Trace, dispatch: Dispatch, buffer: int, rows: list[int]) -> Iterator[Footprints]:
    batches = dispatch.batches
    for number, allocation in enumerate(dispatch.allocations):
        if allocation.buffer != buffer:
            continue
        for access, kinds in ((Access.READ, record.READS), (Access.WRITE, WRITES)):
            chosen = np.flatnonzero(
                (batches.allocation == number) & record.among(batches.kind, kinds)
            )
            if len(chosen):
                count = batches.count[chosen].astype(np.int64)
                [offsets] = record.stretches(batches.first[chosen], count, dispatch.accesses.offset)
                low = offsets.astype(np.int64) + allocation.buffer_offset
                touched = IntervalSet(low, low + np.repeat(batches.size_bytes[chosen], count))
                use = next((row for row in rows if trace.uses.access[row] & access), rows[0])
                yield Footprints(
                    use=np.full(len(touched.start_ns), use),
                    offset_bytes=touched.start_ns,
                    size_bytes=touched.end_ns - touched.start_ns,
                    access=np.full(len(touched.start_ns), access),
                )
