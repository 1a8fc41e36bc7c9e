"""Which accesses are to a cell that another lane writes, with nothing to order the two.

Sound kernels have none, and showing that must be quick: each test is a scatter and a gather, and
passes on only the accesses that it cannot clear.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.kernel.entries import Entries, Sweep, whole_batches
from lanescope.diagnose.kernel.ordering import Ordering
from lanescope.diagnose.kernel.sites import sites_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints, changes, divided, numbered
from lanescope.replay.derived import derived
from lanescope.replay.indexes.record import ASYNC, ATOMICS, among, is_write
from lanescope.replay.traffic import requests_of
from lanescope.trace.lanes import Fence

_NOBODY = np.uint32(0xFFFFFFFF)
_COPIER = 0xFFFFFFFE  # less a lane: the party of that lane's async copies, which no lane has


@dataclass(frozen=True, eq=False)
class Unordered:
    """Two entries are unordered if they have one `bucket` and differ in `party`.

    A bucket is one cell, between two barriers or for the whole dispatch. A party is a lane, a
    subgroup or a work-group: whether its own accesses are ordered is another level's question.
    """

    entries: Entries
    bucket: Ints
    bucket_count: int
    party: Ints


@derived()
def shared_entries(subject: Subject) -> dict[int, Entries]:
    """For each allocation that has any, the accesses that the first test could not clear."""
    if subject.geometry.item_count == 1:
        return {}
    sites, found = sites_of(subject.dispatch), {}
    plain = set(sites.allocation[~among(sites.kind, ATOMICS)].tolist())
    written = set(sites.allocation[is_write(sites.kind)].tolist())
    for allocation in sorted(plain & written):
        look = _shared_in_local if subject.is_local(allocation) else _shared_in_global
        if entries := look(subject, allocation):
            found[allocation] = entries
    return found


@derived()
def unordered_entries(subject: Subject) -> dict[int, list[Unordered]]:
    """By allocation: between work-groups, between subgroups, and within a subgroup."""
    found = {}
    for allocation, entries in shared_entries(subject).items():
        own = entries.take(~entries.is_async) if entries.is_async.any() else entries
        is_global = not subject.is_local(allocation)
        levels = list(within_groups(own, ordering_of(subject, allocation), is_global=is_global))
        if is_global:
            levels += _unordered(entries, [entries.cell], entries.group)
        if levels:
            found[allocation] = levels
    return found


def ordering_of(subject: Subject, allocation: int) -> Ordering:
    return _ordering(subject, subject.fence_for(allocation))


def within_groups(entries: Entries, ordering: Ordering, *, is_global: bool) -> Iterator[Unordered]:
    """The levels within a work-group: between lanes, and if barriers tell, between subgroups."""
    starts = np.flatnonzero(changes(entries.batch, entries.group))
    group, lengths = entries.group[starts], np.diff(starts, append=len(entries))
    epoch = ordering.group_epoch(group, entries.dispatch.batches.step[entries.batch[starts]])
    if is_global and len(ordering.of_groups):
        # As few work-groups share a cell, a small table that leaves the work-group out clears most.
        passed = np.repeat(epoch - ordering.group_epoch(group, np.zeros_like(group)), lengths)
        table = numbered(passed, entries.cell)
        if not len(_contested(*table, entries.lane, entries.writes, entries.atomic)):
            return
    epoch = np.repeat(epoch, lengths)
    if not ordering.orders_subgroups:
        yield from _unordered(entries, [epoch, entries.cell], entries.lane)
        return
    subgroup = divided(entries.lane, entries.dispatch.geometry.width)
    yield from _unordered(entries, [epoch, entries.cell], subgroup)
    epoch = ordering.subgroup_epoch(subgroup, entries.step)
    yield from _unordered(entries, [epoch, entries.cell], entries.lane)


@derived()
def _ordering(subject: Subject, fence: Fence) -> Ordering:
    return Ordering(subject.dispatch, fence)


def _shared_in_global(subject: Subject, allocation: int) -> Entries | None:
    dispatch = subject.dispatch
    sweep = Sweep(dispatch, whole_batches(dispatch, dispatch.batches.allocation == allocation))
    if sweep.cells_rise():
        return None
    return _shared(sweep, *numbered(sweep.cell))


def _shared_in_local(subject: Subject, allocation: int) -> Entries | None:
    """Reads in an epoch without writes, which are most reads of a tile, are not even fetched."""
    dispatch, batches = subject.dispatch, subject.dispatch.batches
    wanted = (batches.allocation == allocation) & ~among(batches.kind, ASYNC)
    requests = requests_of(dispatch)
    requests = requests.take(wanted[requests.batch])
    group = divided(dispatch.accesses.lane[requests.first], subject.geometry.lanes_per_group)
    ordering = ordering_of(subject, allocation)
    epoch = ordering.group_epoch(group.astype(np.int64), batches.step[requests.batch])
    written = np.zeros(epoch.max(initial=0) + 1, np.bool_)
    written[epoch[is_write(batches.kind[requests.batch])]] = True
    if not (kept := written[epoch]).any():
        return None
    sweep = Sweep(dispatch, requests.take(kept))
    epoch = (np.cumsum(written) - 1)[epoch[kept]]
    epochs, cells = int(epoch.max()) + 1, int(sweep.cell.max()) + 1
    if epochs * cells > 8 * len(sweep.cell):  # a table of every epoch and cell would be sparse
        return _shared(sweep, *numbered(sweep.spread(epoch), sweep.cell))
    bucket = sweep.spread(epoch * cells)
    bucket += sweep.cell
    return _shared(sweep, bucket, epochs * cells)


def _shared(sweep: Sweep, bucket: Ints, bucket_count: int) -> Entries | None:
    party = sweep.lane
    if (copies := among(sweep.kinds, ASYNC)).any():
        party = np.where(sweep.spread(copies), _COPIER - party, party)
    writes, atomic = sweep.spread(is_write(sweep.kinds)), sweep.spread(among(sweep.kinds, ATOMICS))
    rows = _contested(bucket, bucket_count, party, writes, atomic)
    return sweep.entries(rows) if len(rows) else None


def _unordered(entries: Entries, key: list[Ints], party: Ints) -> Iterator[Unordered]:
    bucket, count = numbered(*key)
    rows = _contested(bucket, count, party, entries.writes, entries.atomic)
    if len(rows):
        yield Unordered(entries.take(rows), *numbered(bucket[rows], compact=True), party[rows])


def _contested(
    bucket: Ints, bucket_count: int, party: NDArray[Any], writes: Bools, atomic: Bools
) -> Ints:
    """The rows of each bucket that has a write, two parties, and an access that is not atomic."""
    writer = np.full(bucket_count, _NOBODY)  # any one of a bucket's writers will do
    if writes.all():
        writer[bucket] = party
    else:
        writer[bucket[writes]] = party[writes]
    seen = writer[bucket]
    clashes = np.flatnonzero((seen != party) & (seen != _NOBODY))
    if not len(clashes):
        return clashes
    flagged = np.zeros(bucket_count, np.bool_)
    flagged[bucket[clashes]] = True
    if atomic.any():
        plain = np.zeros(bucket_count, np.bool_)
        plain[bucket[~atomic]] = True
        flagged &= plain
    return np.flatnonzero(flagged[bucket])
