"""`unread-store`: a value is overwritten, or dies with its local memory, before anyone reads it."""

from collections.abc import Iterator

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.races import races_of
from lanescope.diagnose.kernel.sharing import unordered_accesses
from lanescope.diagnose.kernel.sites import by_line
from lanescope.diagnose.kernel.witnesses import unordered
from lanescope.evidence.kernel import UnreadStore
from lanescope.sim import simulator
from lanescope.trace.arrays import (
    Bools,
    Ints,
    bisect_each,
    changes,
    distinct,
    is_any,
    numbered,
    stable_order,
    totals,
)
from lanescope.trace.cells import Sweep, whole_batches
from lanescope.trace.lanes import AccessKind
from lanescope.trace.record import READS, Requests, among, is_write, stretches
from lanescope.trace.summary import Summary

# The last round of a loop, or the corners of a tile, go unread in sound kernels too.
_UNREAD = 0.9
_UNREAD_IN_SAMPLE = 0.5
_PAGE_BITS = 12


def find(context: KernelContext) -> Iterator[Finding]:
    dispatch = context.dispatch
    if dispatch.stopped or dispatch.faults:  # the reads may be among what did not happen
        return iter(())
    return _in_summary(context, dispatch.summary) if dispatch.summary else _in_record(context)


def _in_summary(context: KernelContext, summary: Summary) -> Iterator[Finding]:
    """It counts bytes. A store goes unread only if all its bytes do, which a detail shows."""
    dispatch, every = context.dispatch, summary.sites
    racy = np.isin(every.allocation, every.allocation[unordered(summary).site])
    plain = (every.kind == AccessKind.WRITE) & ~dispatch.code.volatile[every.code]
    for sites in by_line(context, plain & ~racy):
        if sites.unread_bytes.sum() < _UNREAD * sites.size_bytes.sum():
            continue
        allocation, worst = int(sites.allocation[0]), sites.unread_bytes.argmax()
        step = max(sites.first_step[worst], summary.steps_of(sites.unread_group[worst]).start)
        detail = context.of(simulator.detail_at(dispatch, int(step)))
        batches = whole_batches(detail.dispatch, detail.dispatch.batches.allocation == allocation)
        if not len(batches.batch):
            continue
        stores = _Stores(detail, batches, context.is_local(allocation))
        line_id = int(context.line_ids[sites.code[0]])
        if line_id not in stores.lines_unread(_UNREAD_IN_SAMPLE):
            continue
        at_most = (sites.unread_bytes // (sites.size_bytes // sites.accesses)).sum()
        total, unread = int(sites.accesses.sum()), int(at_most * stores.wholly_unread(line_id))
        if unread >= _UNREAD * total:
            yield _finding(detail, allocation, stores, line_id, total, unread)


def _in_record(context: KernelContext) -> Iterator[Finding]:
    dispatch, sites = context.dispatch, sites_of(context.dispatch)
    racy = {*unordered_accesses(context), *(race.allocation for race in races_of(context))}
    for allocation in dict.fromkeys(sites.allocation[sites.kind == AccessKind.WRITE].tolist()):
        if allocation in racy:  # what is read is chance
            continue
        here = dispatch.batches.allocation == allocation
        if not (local := context.is_local(allocation)):
            writes = whole_batches(dispatch, here & is_write(dispatch.batches.kind))
            if Sweep(dispatch, writes).accesses_each_cell_once():
                continue
        batches = whole_batches(dispatch, here)
        sample = (_of_some_groups if local else _of_some_pages)(context, batches)
        if not len(_Stores(context, sample, local).lines_unread(_UNREAD_IN_SAMPLE)):
            continue
        stores = _Stores(context, batches, local)
        for line_id in stores.lines_unread(_UNREAD).tolist():
            own = stores.unread[stores.line_id == line_id]
            yield _finding(context, allocation, stores, line_id, len(own), int(own.sum()))


class _Stores:
    """The plain stores among some accesses to one allocation, and which of them go unread."""

    def __init__(self, context: KernelContext, stretches: Requests, local: bool) -> None:
        self.cells = cells = Sweep(context.dispatch, stretches).cell_accesses()
        where = numbered(cells.group, cells.cell)[0] if local else cells.cell
        order = stable_order(where)
        last = np.append(changes(where[order])[1:], True)
        self.following = np.empty(len(order), np.int64)  # the next row of its cell, or itself
        self.following[order] = np.where(last, order, np.roll(order, -1))
        has_next = self.following != np.arange(len(order))
        # The last store to local memory dies with it. One to global memory is a result.
        unread = np.where(has_next, ~among(cells.kind, READS)[self.following], local)

        # An access goes unread only if all its cells do.
        starts = np.flatnonzero(changes(cells.access))
        plain = (cells.kind == AccessKind.WRITE) & ~context.dispatch.code.volatile[cells.code]
        self.rows: Ints = starts[plain[starts]]
        self.unread: Bools = np.logical_and.reduceat(unread, starts)[plain[starts]]
        self._unread_cells: Ints = np.add.reduceat(unread, starts, dtype=np.int64)[plain[starts]]
        self.line_id: Ints = context.line_ids[cells.code[self.rows]]

    def wholly_unread(self, line_id: int) -> float:
        """Of a line's unread cells, the share that is in stores of which nothing is read."""
        own = self.line_id == line_id
        return float(self._unread_cells[own & self.unread].sum() / self._unread_cells[own].sum())

    def lines_unread(self, share: float) -> Ints:
        stores = totals(self.line_id, None, 0)
        unread = totals(self.line_id[self.unread], None, len(stores))
        return np.flatnonzero((unread > 0) & (unread >= share * stores))


def _of_some_groups(context: KernelContext, batches: Requests) -> Requests:
    """The accesses of the first work-group to run each store. Most kernels stop here."""
    lanes, each = context.dispatch.accesses.lane, context.geometry.lanes_per_group
    end, parts = batches.first + batches.count, []
    for group in distinct(lanes[_first_stores(context, batches)] // each).tolist():
        low = bisect_each(lanes, batches.first, end, group * each)
        high = bisect_each(lanes, low, end, (group + 1) * each)
        parts.append(np.stack([batches.batch, low, high - low])[:, high > low])
    return Requests(*np.concatenate(parts, axis=1))


def _of_some_pages(context: KernelContext, batches: Requests) -> Requests:
    """The same for global memory: the accesses near the first address of each store."""
    offsets = context.dispatch.accesses.offset
    pages = offsets[_first_stores(context, batches)] >> _PAGE_BITS
    page = stretches(batches.first, batches.count, offsets)[0] >> _PAGE_BITS
    rows = np.flatnonzero(is_any(page, pages))
    ends = np.cumsum(batches.count)
    owner = ends.searchsorted(rows, "right")
    accesses = rows + (batches.first + batches.count - ends)[owner]
    return Requests(batches.batch[owner], accesses, np.ones(len(rows), np.int64))


def _first_stores(context: KernelContext, batches: Requests) -> Ints:
    """The first access of each instruction that stores."""
    stores = batches.take(context.dispatch.batches.kind[batches.batch] == AccessKind.WRITE)
    codes = context.dispatch.batches.code[stores.batch]
    order = stable_order(codes)
    return stores.first[order[changes(codes[order])]]


def _finding(
    context: KernelContext, allocation: int, stores: _Stores, line_id: int, total: int, unread: int
) -> Finding:
    cells = stores.cells
    row = stores.rows[(stores.line_id == line_id) & stores.unread][0]
    following = stores.following[row]
    code, offset = int(cells.code[row]), int(cells.cell[row]) * cells.cell_bytes
    codes = [code] if following == row else [code, int(cells.code[following])]
    overwritten_on = context.dispatch.code.line_of(codes[1]) if codes[1:] else None
    return context.finding(
        UnreadStore(stores=total, unread=unread, overwritten_on=overwritten_on),
        Severity.WARNING,
        codes=codes,
        step=cells.step[row],
        lanes=[int(cells.lane[row])],
        allocation=allocation,
        offset_bytes=offset,
        count=unread,
    )
