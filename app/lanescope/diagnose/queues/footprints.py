"""The bytes that replayed kernels really touched, in place of their whole arguments."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.trace import record
from lanescope.trace.api_trace import Access
from lanescope.trace.arrays import Bools, Ints, is_any
from lanescope.trace.lanes import WRITES, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.repeats import outline_of
from lanescope.trace.table import NONE
from lanescope.trace.touched import Footprints

# For a trace. Past either, kernels keep their whole arguments.
_MOST_RANGES = 500_000
_MOST_ACCESSES = 8_000_000
_BYTES_FOR_ACCESS = 64


class _Ranges(NamedTuple):
    """What a dispatch read, or wrote, of one allocation."""

    access: Access
    start: Ints
    size_bytes: Ints


def footprints(trace: Trace) -> tuple[Footprints, Bools]:
    """The ranges, and which uses they stand for."""
    uses, room, budget = trace.uses, _MOST_RANGES, _MOST_ACCESSES
    replaced = np.zeros(len(uses), np.bool_)
    if not trace.dispatches:
        return Footprints(), replaced
    buffers, accesses = uses.buffer.tolist(), uses.access.tolist()
    users = Counter(buffers)
    first_use = uses.command.searchsorted(np.arange(len(trace.commands) + 1)).tolist()
    known: dict[Hashable, dict[int, list[_Ranges]]] = {}  # by outline, then by allocation
    parts: list[tuple[int, int, _Ranges]] = []  # with its use, and its allocation's offset
    for dispatch in filter(_is_whole, trace.dispatches):
        own = range(first_use[dispatch.command], first_use[dispatch.command + 1])
        ranges, memory = known.setdefault(outline_of(dispatch), {}), dispatch.allocations
        for buffer in {each.buffer for each in memory} - {NONE}:
            rows = [row for row in own if buffers[row] == buffer]
            if not rows or users[buffer] == len(rows):
                continue
            inside = [number for number, each in enumerate(memory) if each.buffer == buffer]
            if new := [number for number in inside if number not in ranges]:
                if (cost := _access_count(dispatch, new)) > budget:
                    continue
                budget -= cost
                ranges |= {number: list(_ranges(dispatch, number)) for number in new}
            found = [(memory[n].buffer_offset, each) for n in inside for each in ranges[n]]
            if (count := sum(len(each.start) for _, each in found)) <= room:
                room -= count
                replaced[rows] = True
                for offset, each in found:
                    use = next((row for row in rows if accesses[row] & each.access.value), rows[0])
                    parts.append((use, offset, each))
    return _table(parts), replaced


def _table(parts: list[tuple[int, int, _Ranges]]) -> Footprints:
    if not parts:
        return Footprints()
    uses, offsets, ranges = zip(*parts, strict=True)
    accesses, starts, sizes = zip(*ranges, strict=True)
    counts = list(map(len, starts))
    return Footprints(
        use=np.repeat(uses, counts),
        offset_bytes=np.concatenate(starts) + np.repeat(offsets, counts),
        size_bytes=np.concatenate(sizes),
        access=np.repeat(accesses, counts),
    )


def _is_whole(dispatch: Dispatch) -> bool:
    return dispatch.has_every_group and not dispatch.stopped and not dispatch.lanes_off


def _access_count(dispatch: Dispatch, allocations: list[int]) -> int:
    """For a summary, as many as it costs to find its ranges."""
    if dispatch.summary:
        return sum(dispatch.allocations[row].size_bytes for row in allocations) // _BYTES_FOR_ACCESS
    return int(dispatch.batches.count[is_any(dispatch.batches.allocation, allocations)].sum())


def _ranges(dispatch: Dispatch, allocation: int) -> Iterator[_Ranges]:
    if summary := dispatch.summary:  # It leaves out the reads of what the dispatch itself wrote.
        size = dispatch.allocations[allocation].size_bytes
        read, written = summary.bytes_read(allocation, size), summary.writers.of(allocation)
        for access, used in ((Access.READ, read), (Access.WRITE, written.covered(size))):
            if len(edges := np.flatnonzero(np.diff(used, prepend=False, append=False))):
                yield _Ranges(access, edges[::2], edges[1::2] - edges[::2])
        return
    batches = dispatch.batches
    for access, kinds in ((Access.READ, record.READS), (Access.WRITE, WRITES)):
        chosen = np.flatnonzero(
            (batches.allocation == allocation) & record.among(batches.kind, kinds)
        )
        if len(chosen):
            count = batches.count[chosen].astype(np.int64)
            [offsets] = record.stretches(batches.first[chosen], count, dispatch.accesses.offset)
            low = offsets.astype(np.int64)
            touched = IntervalSet(low, low + np.repeat(batches.size_bytes[chosen], count))
            yield _Ranges(access, touched.start_ns, touched.end_ns - touched.start_ns)
