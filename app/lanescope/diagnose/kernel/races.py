"""The pairs of accesses that race: to one byte, unordered, one a write, and not both atomic.

Two plain writes of one value are left out. Each access that races with a source line's writes is
paired with one of them, so there are never more pairs than accesses times lines.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.kernel.entries import Entries, Sweep, whole_batches
from lanescope.diagnose.kernel.sharing import Unordered, ordering_of, unordered_entries
from lanescope.diagnose.kernel.sites import sites_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints, distinct, numbered, totals
from lanescope.replay.derived import derived
from lanescope.replay.indexes.events import Events
from lanescope.replay.indexes.record import ASYNC, among
from lanescope.trace.joins import distinct_rows
from lanescope.trace.lanes import AccessKind, Dispatch, FaultKind
from lanescope.trace.table import NONE, Column, Table


class Pairs(Table):
    """Rows of the dispatch's accesses."""

    earlier = Column(np.int64)
    later = Column(np.int64)
    offset_bytes = Column(np.int64)  # of a byte that they share
    places = Column(np.int64)  # of the two, as one number
    same_value = Column(np.bool_)  # the read would give this value in any order


@dataclass(frozen=True, eq=False)
class Race:
    """All the pairs between two source lines, in one allocation."""

    allocation: int
    places: tuple[int, int]
    pairs: Pairs


@derived()
def races_of(subject: Subject) -> list[Race]:
    dispatch, found = subject.dispatch, []
    for allocation, levels in unordered_entries(subject).items():
        for level in levels:
            found += [(allocation, pairs) for pairs in _between_lanes(subject, level)]
    sites = sites_of(dispatch)
    for allocation in distinct(sites.allocation[among(sites.kind, ASYNC)]).tolist():
        found += [(allocation, pairs) for pairs in _with_async_copies(subject, allocation)]

    by_places: dict[tuple[int, tuple[int, int]], list[Pairs]] = defaultdict(list)
    for allocation, pairs in found:
        for each in distinct(pairs.places).tolist():
            places = divmod(each, len(subject.places))
            by_places[allocation, places].append(pairs.take(pairs.places == each))
    return [Race(*where, Pairs.concatenate(parts)) for where, parts in by_places.items()]


def _pairs(subject: Subject, entries: Entries, one: Ints, other: Ints) -> Pairs:
    places = subject.places[entries.code[one]], subject.places[entries.code[other]]
    return Pairs(
        places=np.minimum(*places) * len(subject.places) + np.maximum(*places),
        earlier=entries.access[np.minimum(one, other)],
        later=entries.access[np.maximum(one, other)],
        offset_bytes=entries.cell[one] * entries.cell_bytes,
    )


def first_in_bucket(level: Unordered, rows: Ints) -> Ints:
    """For each bucket, the first of these rows that is in it, or NONE."""
    first = np.full(level.bucket_count, NONE)
    first[level.bucket[rows[::-1]]] = rows[::-1]
    return first


def _between_lanes(subject: Subject, level: Unordered) -> Iterator[Pairs]:
    entries, one_valued = level.entries, _one_valued(level)
    writer = subject.places[entries.code] * 2 + entries.atomic  # a line's plain or atomic writes
    for each in distinct(writer[entries.writes]).tolist():
        candidates = _candidates(level, np.flatnonzero(entries.writes & (writer == each)))
        unpaired = np.flatnonzero(candidates[0][level.bucket] != NONE)
        for candidate in candidates:
            partner = candidate[level.bucket[unpaired]]
            races = (partner != NONE) & (level.party[partner] != level.party[unpaired])
            races &= _conflict(entries, unpaired, partner)
            if races.any():
                pairs = _pairs(subject, entries, unpaired[races], partner[races])
                yield pairs.replace(same_value=one_valued[level.bucket[unpaired[races]]])
                unpaired = unpaired[~races]


def _one_valued(level: Unordered) -> Bools:
    """The buckets in which every party stores one same value, and reads only after it has."""
    entries, bucket, count = level.entries, level.bucket, level.bucket_count
    one_valued: Bools = totals(bucket[entries.writes], None, count) > 1
    rows = np.flatnonzero(one_valued[bucket])
    value = entries.value[rows]
    odd = value != entries.value[first_in_bucket(level, rows)[bucket[rows]]]
    one_valued[bucket[rows[odd | entries.atomic[rows] | entries.is_async[rows]]]] = False
    if len(rows := rows[one_valued[bucket[rows]]]):
        partys_first = rows[distinct_rows(bucket[rows], level.party[rows])[0]]
        one_valued[bucket[partys_first[~entries.writes[partys_first]]]] = False
    return one_valued


def _candidates(level: Unordered, writes: Ints) -> list[Ints]:
    """Up to five writes for each bucket, such that an access that races with any of `writes`
    races with one of the five.

    An access is excused from a write by sharing its party or its value. So take the first write;
    a second from another party; a third from another party than the first, with another value than
    the second; and two more with party and value swapped.
    """
    bucket, party, value = level.bucket[writes], level.party, level.entries.value
    found = [first := first_in_bucket(level, writes)]
    for one, other in ((party, value), (value, party)):
        differs = one[writes] != one[first[bucket]]
        if differs.any():
            found.append(second := first_in_bucket(level, writes[differs]))
            differs &= other[writes] != other[second[bucket]]
            if differs.any():
                found.append(first_in_bucket(level, writes[differs]))
    return found


def _conflict(entries: Entries, one: Ints, other: Ints) -> Bools:
    writes, atomic = entries.writes, entries.atomic
    plain_writes = writes[one] & writes[other] & ~atomic[one] & ~atomic[other]
    same_store = plain_writes & (entries.value[one] == entries.value[other])
    excused = same_store | (atomic[one] & atomic[other])
    found: Bools = (writes[one] | writes[other]) & ~excused
    return found


def _with_async_copies(subject: Subject, allocation: int) -> Iterator[Pairs]:
    """A copy is unordered with its work-group from the barrier before it until it is waited for."""
    dispatch = subject.dispatch
    batches = whole_batches(dispatch, dispatch.batches.allocation == allocation)
    entries = Sweep(dispatch, batches).entries()
    if not entries.writes.any():
        return
    copied = np.flatnonzero(entries.is_async)
    group, step = entries.group[copied], entries.step[copied]
    until = _waited_steps(dispatch, group, step)
    since = ordering_of(subject, allocation).of_groups.last_step_before(group, step)
    since = np.where(subject.geometry.items_in_group(group) == 1, step, since)

    # In the order of this key, a work-group's accesses to a cell lie together, by step.
    cell_key = numbered(entries.group, entries.cell)[0] * (dispatch.step_count + 1)
    key = cell_key + entries.step
    order = np.argsort(key, kind="stable")
    site = (subject.places[entries.code] * len(AccessKind) + entries.kind)[order]
    for each in distinct(site).tolist():
        others = order[site == each]
        # Two copies are unordered only if one starts while the other is under way.
        after = step if entries.is_async[others[0]] else since
        low = key[others].searchsorted(cell_key[copied] + after, "right")
        high = key[others].searchsorted(cell_key[copied] + until, "right")
        # Each copy tries the accesses in its range, until one is not a write of the same value.
        left = np.flatnonzero(low < high)
        while len(left):
            partner = others[low[left]]
            races = _conflict(entries, copied[left], partner)
            if races.any():
                yield _pairs(subject, entries, copied[left[races]], partner[races])
            low[left] += 1
            left = left[~races & entries.writes[partner] & (low[left] < high[left])]


def _waited_steps(dispatch: Dispatch, group: Ints, step: Ints) -> Ints:
    """When the copies that these work-groups began at these steps were waited for."""
    copies = dispatch.async_copies
    place = Events(copies.group.astype(np.int64), copies.step, dispatch.step_count).before(
        group, step
    )
    waited = copies.waited_step[np.lexsort((copies.step, copies.group))[place]]
    # A copy that nobody waits for is an error already, and its races would say no more.
    reported = any(fault.kind == FaultKind.EVENT_MISUSE for fault in dispatch.faults)
    return np.where(waited == NONE, 0 if reported else dispatch.step_count, waited)
