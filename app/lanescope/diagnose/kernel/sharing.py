"""Which accesses are to a cell that another lane writes, with nothing to order the two.

Sound kernels have none, and showing that must be quick: each test is a scatter and a gather, and
passes on only the accesses that it cannot clear.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.sites import sites_of
from lanescope.devices.traffic import requests_of
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.trace.arrays import Bools, Ints, changes, divided, numbered
from lanescope.trace.cells import CellAccesses, Sweep, whole_batches
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Fence
from lanescope.trace.ordering import BarrierOrder
from lanescope.trace.record import ASYNC, ATOMICS, among, is_write

_NOBODY = np.uint32(0xFFFFFFFF)
_COPIER = 0xFFFFFFFE  # an async copy's accessor is this minus its lane, a number that no lane has


@dataclass(frozen=True, eq=False)
class Unordered:
    """Two rows of `cells` are unordered if they have one `bucket` and differ in `accessor`.

    A bucket is one cell, between two barriers or for the whole dispatch. An accessor is a lane, a
    subgroup or a work-group. Each is a level of the search, and has its own `Unordered`.
    """

    cells: CellAccesses
    bucket: Ints
    bucket_count: int
    accessor: Ints


@derived()
def shared_accesses(context: KernelContext) -> dict[int, CellAccesses]:
    """For each allocation that has any, the accesses that the first test could not clear."""
    if context.geometry.item_count == 1:
        return {}
    sites, found = sites_of(context.dispatch), {}
    plain = set(sites.allocation[~among(sites.kind, ATOMICS)].tolist())
    written = set(sites.allocation[is_write(sites.kind)].tolist())
    for allocation in sorted(plain & written):
        look = _shared_in_local if context.is_local(allocation) else _shared_in_global
        if cells := look(context, allocation):
            found[allocation] = cells
    return found


@derived()
def unordered_accesses(context: KernelContext) -> dict[int, list[Unordered]]:
    """By allocation: between work-groups, between subgroups, and within a subgroup."""
    found = {}
    for allocation, cells in shared_accesses(context).items():
        own = cells.take(~cells.is_async) if cells.is_async.any() else cells
        is_global = not context.is_local(allocation)
        levels = list(
            within_groups(own, barrier_order_of(context, allocation), is_global=is_global)
        )
        if is_global:
            levels += _unordered(cells, [cells.cell], cells.group)
        if levels:
            found[allocation] = levels
    return found


def barrier_order_of(context: KernelContext, allocation: int) -> BarrierOrder:
    return _barrier_order(context, context.fence_for(allocation))


def within_groups(
    cells: CellAccesses, ordering: BarrierOrder, *, is_global: bool
) -> Iterator[Unordered]:
    """The levels within a work-group: between lanes, and if barriers tell, between subgroups."""
    starts = np.flatnonzero(changes(cells.batch, cells.group))
    group, lengths = cells.group[starts], np.diff(starts, append=len(cells))
    epoch = ordering.group_epoch(group, cells.dispatch.batches.step[cells.batch[starts]])
    if is_global and len(ordering.of_groups):
        # First try buckets that ignore the work-group. That table is much smaller, and as
        # work-groups seldom share a cell, it usually shows no conflict.
        passed = np.repeat(epoch - ordering.group_epoch(group, np.zeros_like(group)), lengths)
        table = numbered(passed, cells.cell)
        if not len(_conflicting(*table, cells.lane, cells.writes, cells.atomic)):
            return
    epoch = np.repeat(epoch, lengths)
    if not ordering.orders_subgroups:
        yield from _unordered(cells, [epoch, cells.cell], cells.lane)
        return
    subgroup = divided(cells.lane, cells.dispatch.geometry.width)
    yield from _unordered(cells, [epoch, cells.cell], subgroup)
    epoch = ordering.subgroup_epoch(subgroup, cells.step)
    yield from _unordered(cells, [epoch, cells.cell], cells.lane)


@derived()
def _barrier_order(context: KernelContext, fence: Fence) -> BarrierOrder:
    return BarrierOrder(context.dispatch, fence)


def _shared_in_global(context: KernelContext, allocation: int) -> CellAccesses | None:
    dispatch = context.dispatch
    sweep = Sweep(dispatch, whole_batches(dispatch, dispatch.batches.allocation == allocation))
    if sweep.cells_rise():
        return None
    return _shared(sweep, *numbered(sweep.cell))


def _shared_in_local(context: KernelContext, allocation: int) -> CellAccesses | None:
    """Reads in an epoch without writes, which are most reads of a tile, are not even fetched."""
    dispatch, batches = context.dispatch, context.dispatch.batches
    wanted = (batches.allocation == allocation) & ~among(batches.kind, ASYNC)
    requests = requests_of(dispatch)
    requests = requests.take(wanted[requests.batch])
    group = divided(dispatch.accesses.lane[requests.first], context.geometry.lanes_per_group)
    ordering = barrier_order_of(context, allocation)
    epoch = ordering.group_epoch(group.astype(np.int64), batches.step[requests.batch])
    written = np.zeros(epoch.max(initial=0) + 1, np.bool_)
    written[epoch[is_write(batches.kind[requests.batch])]] = True
    if not (kept := written[epoch]).any():
        return None
    sweep = Sweep(dispatch, requests.take(kept))
    epoch = (np.cumsum(written) - 1)[epoch[kept]]
    epochs, cell_count = int(epoch.max()) + 1, int(sweep.cell.max()) + 1
    if epochs * cell_count > 8 * len(sweep.cell):  # a table of every epoch and cell would be sparse
        return _shared(sweep, *numbered(sweep.spread(epoch), sweep.cell))
    bucket = sweep.spread(epoch * cell_count)
    bucket += sweep.cell
    return _shared(sweep, bucket, epochs * cell_count)


def _shared(sweep: Sweep, bucket: Ints, bucket_count: int) -> CellAccesses | None:
    accessor = sweep.lane
    if (copies := among(sweep.kinds, ASYNC)).any():
        accessor = np.where(sweep.spread(copies), _COPIER - accessor, accessor)
    writes, atomic = sweep.spread(is_write(sweep.kinds)), sweep.spread(among(sweep.kinds, ATOMICS))
    rows = _conflicting(bucket, bucket_count, accessor, writes, atomic)
    return sweep.cell_accesses(rows) if len(rows) else None


def _unordered(cells: CellAccesses, key: list[Ints], accessor: Ints) -> Iterator[Unordered]:
    bucket, count = numbered(*key)
    rows = _conflicting(bucket, count, accessor, cells.writes, cells.atomic)
    if len(rows):
        yield Unordered(cells.take(rows), *numbered(bucket[rows], compact=True), accessor[rows])


def _conflicting(
    bucket: Ints, bucket_count: int, accessor: NDArray[Any], writes: Bools, atomic: Bools
) -> Ints:
    """The rows of each bucket that has a write, two accessors, and an access that is not atomic."""
    writer = np.full(bucket_count, _NOBODY)  # any one of a bucket's writers will do
    if writes.all():
        writer[bucket] = accessor
    else:
        writer[bucket[writes]] = accessor[writes]
    seen = writer[bucket]
    clashes = np.flatnonzero((seen != accessor) & (seen != _NOBODY))
    if not len(clashes):
        return clashes
    flagged = np.zeros(bucket_count, np.bool_)
    flagged[bucket[clashes]] = True
    if atomic.any():
        plain = np.zeros(bucket_count, np.bool_)
        plain[bucket[~atomic]] = True
        flagged &= plain
    return np.flatnonzero(flagged[bucket])
