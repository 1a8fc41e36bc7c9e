"""The pairs of accesses that race: to one byte, unordered, one a write, and not both atomic.

Two plain writes of one value are left out. Each access that races with a source line's writes is
paired with one of them, so there are never more pairs than accesses times lines.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.partial_barriers import left_unordered
from lanescope.diagnose.kernel.sharing import (
    Unordered,
    barrier_order_of,
    shared_accesses,
    unordered_accesses,
)
from lanescope.trace.arrays import Bools, Ints, distinct, numbered, totals
from lanescope.trace.cells import CellAccesses, Sweep, whole_batches
from lanescope.trace.derived import derived
from lanescope.trace.events import Events
from lanescope.trace.joins import distinct_rows
from lanescope.trace.lanes import AccessKind, Dispatch, FaultKind
from lanescope.trace.record import ASYNC, among
from lanescope.trace.table import NONE, Column, Table


class Pairs(Table):
    """Rows of the dispatch's accesses."""

    earlier = Column(np.int64)
    later = Column(np.int64)
    offset_bytes = Column(np.int64)  # of a byte that they share
    line_ids = Column(np.int64)  # of the two, packed into one number
    same_value = Column(np.bool_)  # the read would give this value in any order


@dataclass(frozen=True, eq=False)
class Race:
    """All the pairs between two source lines, in one allocation."""

    allocation: int
    line_ids: tuple[int, int]
    pairs: Pairs


@derived()
def races_of(context: KernelContext) -> list[Race]:
    dispatch, found = context.dispatch, []
    for allocation, levels in unordered_accesses(context).items():
        for level in levels:
            found += [(allocation, pairs) for pairs in _between_lanes(context, level)]
    if dispatch.barriers.has_partial:
        for allocation, cells in shared_accesses(context).items():
            for one, other in left_unordered(cells, barrier_order_of(context, allocation)):
                races = _conflict(cells, one, other)
                found.append((allocation, pairs_between(context, cells, one[races], other[races])))
    sites = sites_of(dispatch)
    for allocation in distinct(sites.allocation[among(sites.kind, ASYNC)]).tolist():
        found += [(allocation, pairs) for pairs in _with_async_copies(context, allocation)]

    by_lines: dict[tuple[int, tuple[int, int]], list[Pairs]] = defaultdict(list)
    for allocation, pairs in found:
        for each in distinct(pairs.line_ids).tolist():
            line_ids = divmod(each, len(context.line_ids))
            by_lines[allocation, line_ids].append(pairs.take(pairs.line_ids == each))
    return [Race(*where, Pairs.concatenate(parts)) for where, parts in by_lines.items()]


def pairs_between(context: KernelContext, cells: CellAccesses, one: Ints, other: Ints) -> Pairs:
    line_ids = context.line_ids[cells.code[one]], context.line_ids[cells.code[other]]
    return Pairs(
        line_ids=np.minimum(*line_ids) * len(context.line_ids) + np.maximum(*line_ids),
        earlier=cells.access[np.minimum(one, other)],
        later=cells.access[np.maximum(one, other)],
        offset_bytes=cells.cell[one] * cells.cell_bytes,
    )


def first_in_bucket(level: Unordered, rows: Ints) -> Ints:
    """For each bucket, the first of these rows that is in it, or NONE."""
    first = np.full(level.bucket_count, NONE)
    first[level.bucket[rows[::-1]]] = rows[::-1]
    return first


def _between_lanes(context: KernelContext, level: Unordered) -> Iterator[Pairs]:
    cells, one_valued = level.cells, _one_valued(level)
    writer = context.line_ids[cells.code] * 2 + cells.atomic  # a line's plain or atomic writes
    for each in distinct(writer[cells.writes]).tolist():
        candidates = _candidates(level, np.flatnonzero(cells.writes & (writer == each)))
        unpaired = np.flatnonzero(candidates[0][level.bucket] != NONE)
        for candidate in candidates:
            partner = candidate[level.bucket[unpaired]]
            races = (partner != NONE) & (level.accessor[partner] != level.accessor[unpaired])
            races &= _conflict(cells, unpaired, partner)
            if races.any():
                pairs = pairs_between(context, cells, unpaired[races], partner[races])
                yield pairs.replace(same_value=one_valued[level.bucket[unpaired[races]]])
                unpaired = unpaired[~races]


def _one_valued(level: Unordered) -> Bools:
    """The buckets in which every accessor stores one same value, and reads only after it has."""
    cells, bucket, count = level.cells, level.bucket, level.bucket_count
    one_valued: Bools = totals(bucket[cells.writes], None, count) > 1
    rows = np.flatnonzero(one_valued[bucket])
    value = cells.value[rows]
    odd = value != cells.value[first_in_bucket(level, rows)[bucket[rows]]]
    one_valued[bucket[rows[odd | cells.atomic[rows] | cells.is_async[rows]]]] = False
    if len(rows := rows[one_valued[bucket[rows]]]):
        accessors_first = rows[distinct_rows(bucket[rows], level.accessor[rows])[0]]
        one_valued[bucket[accessors_first[~cells.writes[accessors_first]]]] = False
    return one_valued


def _candidates(level: Unordered, writes: Ints) -> list[Ints]:
    """Up to five writes for each bucket, such that an access that races with any of `writes`
    races with one of the five.

    An access does not race with a write that has its accessor or its value. So take the first
    write; a second from another accessor; a third from another accessor than the first, with
    another value than the second; and two more with the roles of accessor and value swapped.
    """
    bucket, accessor, value = level.bucket[writes], level.accessor, level.cells.value
    found = [first := first_in_bucket(level, writes)]
    for one, other in ((accessor, value), (value, accessor)):
        differs = one[writes] != one[first[bucket]]
        if differs.any():
            found.append(second := first_in_bucket(level, writes[differs]))
            differs &= other[writes] != other[second[bucket]]
            if differs.any():
                found.append(first_in_bucket(level, writes[differs]))
    return found


def _conflict(cells: CellAccesses, one: Ints, other: Ints) -> Bools:
    writes, atomic = cells.writes, cells.atomic
    plain_writes = writes[one] & writes[other] & ~atomic[one] & ~atomic[other]
    same_store = plain_writes & (cells.value[one] == cells.value[other])
    harmless = same_store | (atomic[one] & atomic[other])
    found: Bools = (writes[one] | writes[other]) & ~harmless
    return found


def _with_async_copies(context: KernelContext, allocation: int) -> Iterator[Pairs]:
    """A copy is unordered with its work-group from the barrier before it until it is waited for."""
    dispatch = context.dispatch
    batches = whole_batches(dispatch, dispatch.batches.allocation == allocation)
    cells = Sweep(dispatch, batches).cell_accesses()
    if not cells.writes.any():
        return
    copied = np.flatnonzero(cells.is_async)
    group, step = cells.group[copied], cells.step[copied]
    until = _waited_steps(dispatch, group, step)
    since = barrier_order_of(context, allocation).of_groups.last_step_before(group, step)
    since = np.where(context.geometry.items_in_group(group) == 1, step, since)

    # In the order of this key, a work-group's accesses to a cell lie together, by step.
    cell_key = numbered(cells.group, cells.cell)[0] * (dispatch.step_count + 1)
    key = cell_key + cells.step
    order = np.argsort(key, kind="stable")
    site = (context.line_ids[cells.code] * len(AccessKind) + cells.kind)[order]
    for each in distinct(site).tolist():
        others = order[site == each]
        # Two copies are unordered only if one starts while the other is under way.
        after = step if cells.is_async[others[0]] else since
        low = key[others].searchsorted(cell_key[copied] + after, "right")
        high = key[others].searchsorted(cell_key[copied] + until, "right")
        # Each copy tries the accesses in its range, until one is not a write of the same value.
        left = np.flatnonzero(low < high)
        while len(left):
            partner = others[low[left]]
            races = _conflict(cells, copied[left], partner)
            if races.any():
                yield pairs_between(context, cells, copied[left[races]], partner[races])
            low[left] += 1
            left = left[~races & cells.writes[partner] & (low[left] < high[left])]


def _waited_steps(dispatch: Dispatch, group: Ints, step: Ints) -> Ints:
    """When the copies that these work-groups began at these steps were waited for."""
    copies = dispatch.async_copies
    row = Events(copies.group.astype(np.int64), copies.step, dispatch.step_count).before(
        group, step
    )
    waited = copies.waited_step[np.lexsort((copies.step, copies.group))[row]]
    # A copy that nobody waits for is an error already, and its races would say no more.
    reported = any(fault.kind == FaultKind.EVENT_MISUSE for fault in dispatch.faults)
    return np.where(waited == NONE, 0 if reported else dispatch.step_count, waited)
