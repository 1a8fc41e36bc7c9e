"""`unread-store`: a value is overwritten, or dies with its local memory, before anyone reads it."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.entries import Sweep, whole_batches
from lanescope.diagnose.kernel.sharing import unordered_entries
from lanescope.diagnose.kernel.sites import sites_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import (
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
from lanescope.replay.indexes.record import READS, among, is_write, stretches
from lanescope.replay.traffic import Requests
from lanescope.trace.lanes import AccessKind

# The last round of a loop, or the corners of a tile, go unread in sound kernels too.
_UNREAD = 0.9
_UNREAD_IN_SAMPLE = 0.5
_PAGE_BITS = 12


def find(subject: Subject) -> Iterator[Finding]:
    dispatch, sites = subject.dispatch, sites_of(subject.dispatch)
    if dispatch.stopped or dispatch.faults:  # the reads may be among what did not happen
        return
    for allocation in dict.fromkeys(sites.allocation[sites.kind == AccessKind.WRITE].tolist()):
        if allocation in unordered_entries(subject):  # then who reads what is chance
            continue
        here = dispatch.batches.allocation == allocation
        if not (local := subject.is_local(allocation)):
            writes = whole_batches(dispatch, here & is_write(dispatch.batches.kind))
            if Sweep(dispatch, writes).touches_each_cell_once():
                continue
        batches = whole_batches(dispatch, here)
        sample = (_of_some_groups if local else _of_some_pages)(subject, batches)
        if not len(_Stores(subject, sample, local).places_unread(_UNREAD_IN_SAMPLE)):
            continue
        stores = _Stores(subject, batches, local)
        for place in stores.places_unread(_UNREAD).tolist():
            yield _finding(subject, allocation, stores, place)


class _Stores:
    """The plain stores among some accesses to one allocation, and which of them go unread."""

    def __init__(self, subject: Subject, stretches: Requests, local: bool) -> None:
        self.entries = entries = Sweep(subject.dispatch, stretches).entries()
        where = numbered(entries.group, entries.cell)[0] if local else entries.cell
        order = stable_order(where)
        last = np.append(changes(where[order])[1:], True)
        self.following = np.empty(len(order), np.int64)  # the next entry of its cell, or itself
        self.following[order] = np.where(last, order, np.roll(order, -1))
        has_next = self.following != np.arange(len(order))
        # The last store to local memory dies with it. One to global memory is a result.
        unread = np.where(has_next, ~among(entries.kind, READS)[self.following], local)

        # An access goes unread only if all its cells do.
        starts = np.flatnonzero(changes(entries.access))
        plain = (entries.kind == AccessKind.WRITE) & ~subject.dispatch.code.volatile[entries.code]
        self.rows: Ints = starts[plain[starts]]
        self.unread: Bools = np.logical_and.reduceat(unread, starts)[plain[starts]]
        self.place: Ints = subject.places[entries.code[self.rows]]

    def places_unread(self, share: float) -> Ints:
        stores = totals(self.place, None, 0)
        unread = totals(self.place[self.unread], None, len(stores))
        return np.flatnonzero((unread > 0) & (unread >= share * stores))


def _of_some_groups(subject: Subject, batches: Requests) -> Requests:
    """The accesses of the first work-group to run each store. They clear most kernels."""
    lanes, each = subject.dispatch.accesses.lane, subject.geometry.lanes_per_group
    end, parts = batches.first + batches.count, []
    for group in distinct(lanes[_first_stores(subject, batches)] // each).tolist():
        low = bisect_each(lanes, batches.first, end, group * each)
        high = bisect_each(lanes, low, end, (group + 1) * each)
        parts.append(np.stack([batches.batch, low, high - low])[:, high > low])
    return Requests(*np.concatenate(parts, axis=1))


def _of_some_pages(subject: Subject, batches: Requests) -> Requests:
    """The same for global memory: the accesses near the first address of each store."""
    offsets = subject.dispatch.accesses.offset
    pages = offsets[_first_stores(subject, batches)] >> _PAGE_BITS
    page = stretches(batches.first, batches.count, offsets)[0] >> _PAGE_BITS
    rows = np.flatnonzero(is_any(page, pages))
    ends = np.cumsum(batches.count)
    owner = ends.searchsorted(rows, "right")
    accesses = rows + (batches.first + batches.count - ends)[owner]
    return Requests(batches.batch[owner], accesses, np.ones(len(rows), np.int64))


def _first_stores(subject: Subject, batches: Requests) -> Ints:
    """The first access of each instruction that stores."""
    stores = batches.take(subject.dispatch.batches.kind[batches.batch] == AccessKind.WRITE)
    codes = subject.dispatch.batches.code[stores.batch]
    order = stable_order(codes)
    return stores.first[order[changes(codes[order])]]


def _finding(subject: Subject, allocation: int, stores: _Stores, place: int) -> Finding:
    entries = stores.entries
    here = stores.place == place
    unread = stores.rows[here & stores.unread]
    row, following = unread[0], stores.following[unread[0]]
    code, offset = int(entries.code[row]), int(entries.cell[row]) * entries.cell_bytes
    name, total = subject.dispatch.allocations[allocation].name, int(here.sum())
    if following == row:
        codes, fate = [code], "is still unread when its work-group ends"
        fix = "Take the store out, or guard it so that only what is read is written."
    else:
        codes = [code, int(entries.code[following])]
        fate = f"is overwritten on {subject.line(codes[1])} before anything reads it"
        fix = "Keep the value in a private variable, and store only the last one."
    share = "None" if len(unread) == total else f"Only {total - len(unread):,}"
    return subject.finding(
        "unread-store",
        Severity.WARNING,
        f"Stores to {name} go unread",
        f"What {subject.item(int(entries.lane[row]))} stores to "
        f"{subject.element(allocation, offset)} on {subject.line(code)} {fate}. {share} of the "
        f"line's {total:,} stores can have had any effect.",
        fix,
        codes=codes,
        step=entries.step[row],
        lanes=[int(entries.lane[row])],
        allocation=allocation,
        offset_bytes=offset,
        count=len(unread),
        details={"stores": total},
    )
