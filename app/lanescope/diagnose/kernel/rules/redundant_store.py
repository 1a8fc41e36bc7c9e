"""`redundant-store`: many work-items store one value to one address, where one would do."""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import first_in_bucket, races_of
from lanescope.diagnose.kernel.sharing import Unordered, unordered_accesses
from lanescope.diagnose.kernel.witnesses import count_of, unordered, unordered_detail
from lanescope.evidence.kernel import CountedAtLeast, RedundantStore
from lanescope.trace.arrays import Ints, distinct
from lanescope.trace.lanes import AccessKind
from lanescope.trace.record import batch_of, is_write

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
    return context.finding(
        RedundantStore(stores=total, repeats=count),
        Severity.WARNING if count >= _WARNS_FROM * total else Severity.NOTE,
        [] if context.sees_every_access else [CountedAtLeast()],
        codes=[code],
        step=batches.step[batch],
        lanes=dispatch.accesses.lane[repeats[:_ITEMS_NAMED]].tolist(),
        allocation=allocation,
        offset_bytes=offset,
        count=count,
    )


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
