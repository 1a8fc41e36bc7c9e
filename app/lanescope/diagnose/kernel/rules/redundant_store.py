"""`redundant-store`: many work-items store one value to one address, where one would do."""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import first_in_bucket, races_of
from lanescope.diagnose.kernel.sharing import Unordered, unordered_accesses
from lanescope.diagnose.kernel.witnesses import count_of, unordered, unordered_detail
from lanescope.evidence.kernel import CountedAtLeast, RedundantStore, SharedBy
from lanescope.trace.arrays import Ints, distinct
from lanescope.trace.joins import distinct_rows
from lanescope.trace.lanes import AccessKind
from lanescope.trace.record import batch_of, is_write
from lanescope.trace.table import spans

_WARNS_FROM = 0.5  # of the line's stores
_ITEMS_NAMED = 4


def find(whole: KernelContext) -> Iterator[Finding]:
    context = unordered_detail(whole)
    dispatch = context.dispatch
    for allocation, levels in unordered_accesses(context).items():
        repeats = distinct(np.concatenate([_repeats(level) for level in levels]))
        line_ids = context.line_ids[dispatch.batches.code[batch_of(dispatch, repeats)]]
        for line_id in sorted(set(distinct(line_ids).tolist()) - _overwriters(context, allocation)):
            yield _finding(context, allocation, repeats[line_ids == line_id])


def _repeats(level: Unordered) -> Ints:
    """The stores of the same value as their bucket's first, by another accessor."""
    cells = level.cells
    stores = np.flatnonzero(cells.kind == AccessKind.WRITE)
    first = first_in_bucket(level, stores)[level.bucket[stores]]
    by_another = level.accessor[stores] != level.accessor[first]
    accesses: Ints = cells.access[stores[by_another & (cells.value[stores] == cells.value[first])]]
    return accesses


def _finding(context: KernelContext, allocation: int, repeats: Ints) -> Finding:
    dispatch, batches = context.dispatch, context.dispatch.batches
    batch = int(batch_of(dispatch, repeats[:1])[0])
    code, offset = int(batches.code[batch]), int(dispatch.accesses.offset[repeats[0]])
    sites = sites_of(context.whole)
    stores = (sites.allocation == allocation) & (sites.kind == AccessKind.WRITE)
    stores &= context.line_ids[sites.code] == context.line_ids[code]
    total, count = int(sites.accesses[stores].sum()), len(repeats)
    if (summary := context.whole.summary) and not context.sees_every_access:
        witnesses = unordered(summary)
        count = max(count, count_of(witnesses, witnesses.same_value & stores[witnesses.site]))
    total = max(total, count)  # A damaged summary may deny what its detail shows.
    return context.finding(
        RedundantStore(
            stores=total, repeats=count, shared_by=_shared_by(context, allocation, code)
        ),
        Severity.WARNING if count >= _WARNS_FROM * total else Severity.NOTE,
        [] if context.sees_every_access else [CountedAtLeast()],
        codes=[code],
        step=batches.step[batch],
        lanes=dispatch.accesses.lane[repeats[:_ITEMS_NAMED]].tolist(),
        allocation=allocation,
        offset_bytes=offset,
        count=count,
    )


def _shared_by(context: KernelContext, allocation: int, code: int) -> SharedBy | None:
    """The widest set of work-items whose first could make the line's stores for all of them.

    All must store. Where only some do, the data may choose which, and the first may not be one.
    """
    dispatch, geometry, batches = context.dispatch, context.geometry, context.dispatch.batches
    own = (batches.allocation == allocation) & (batches.kind == AccessKind.WRITE)
    own &= context.line_ids[batches.code] == context.line_ids[code]
    rows = spans(batches.first[own], batches.count[own])
    lane, offset = dispatch.accesses.lane[rows].astype(np.int64), dispatch.accesses.offset[rows]
    groups = distinct(lane // geometry.lanes_per_group)
    if len(distinct(lane)) < geometry.items_in_group(groups).sum():
        return None
    sizes: dict[SharedBy, int] = {
        "work-group": geometry.lanes_per_group,
        "subgroup": geometry.width,
    }
    # A summary's detail has two work-groups that share an element, if any do.
    if not context.is_local(allocation) and (len(groups) > 1 or geometry.group_count == 1):
        sizes = {"launch": geometry.lane_count, **sizes}
    for name, size in sizes.items():
        team, is_first = lane // size, lane % size == 0
        firsts, place = distinct_rows(team, offset)
        if size > 1 and len(distinct(place[is_first])) == len(firsts):
            return name
    return None


def _overwriters(context: KernelContext, allocation: int) -> set[int]:
    """The lines whose writes race with an earlier access, as in `x++`. That values are repeated
    there is chance, and letting one work-item store would be no fix."""
    dispatch, found = context.dispatch, set[int]()
    for race in races_of(context):
        if race.allocation == allocation:
            later = dispatch.batches.kind[batch_of(dispatch, race.pairs.later)]
            if (is_write(later) & ~race.pairs.same_value).any():
                found.update(race.line_ids)
    return found
