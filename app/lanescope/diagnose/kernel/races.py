"""The pairs of accesses that race: to one byte, unordered, one a write, and not both atomic.

Two plain writes of one value are left out. Each access that races with a source line's writes is
paired with one of them, so there are never more pairs than accesses times lines.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.kernel.entries import Entries, Sweep, whole_batches
from lanescope.diagnose.kernel.sharing import Unordered, ordering_of, unordered_entries
from lanescope.diagnose.kernel.sites import sites_of
from lanescope.diagnose.kernel.subject import Subject
from lanescope.replay.arrays import Bools, Ints, distinct, numbered
from lanescope.replay.derived import derived
from lanescope.replay.events import Events
from lanescope.replay.record import ASYNC, among
from lanescope.trace.lanes import FaultKind
from lanescope.trace.table import NONE, Column, Table


class Pairs(Table):
    """Rows of the dispatch's accesses."""

    earlier = Column(np.int64)
    later = Column(np.int64)
    offset_bytes = Column(np.int64)  # of a byte that they share


@dataclass(frozen=True, eq=False)
class Race:
    """All the pairs between two source lines, in one allocation."""

    allocation: int
    places: tuple[int, int]
    pairs: Pairs


@derived()
def races_of(subject: Subject) -> list[Race]:
    sites = sites_of(subject.dispatch)
    sources = [
        (allocation, _between_lanes(subject, level))
        for allocation, levels in unordered_entries(subject).items()
        for level in levels
    ]
    copied = distinct(sites.allocation[among(sites.kind, ASYNC)]).tolist()
    sources += [(allocation, _with_async_copies(subject, allocation)) for allocation in copied]

    found: dict[tuple[int, int, int], list[Pairs]] = {}
    for allocation, source in sources:
        for entries, one, other in source:
            earlier, later = np.minimum(one, other), np.maximum(one, other)
            offsets = entries.cell[one] * entries.cell_bytes
            pairs = Pairs(
                earlier=entries.access[earlier], later=entries.access[later], offset_bytes=offsets
            )
            places = subject.places[entries.code[one]], subject.places[entries.code[other]]
            key = np.minimum(*places) << 32 | np.maximum(*places)
            for each in distinct(key).tolist():
                where = allocation, each >> 32, each & 0xFFFFFFFF
                found.setdefault(where, []).append(pairs.take(key == each))
    return [
        Race(allocation, (one, other), Pairs.concatenate(parts))
        for (allocation, one, other), parts in found.items()
    ]


def first_in_bucket(level: Unordered, rows: Ints) -> Ints:
    """For each bucket, the first of these rows that is in it, or NONE."""
    first = np.full(level.bucket_count, NONE)
    first[level.bucket[rows[::-1]]] = rows[::-1]
    return first


def _between_lanes(subject: Subject, level: Unordered) -> Iterator[tuple[Entries, Ints, Ints]]:
    entries = level.entries
    writer = subject.places[entries.code] * 2 + entries.atomic
    for each in distinct(writer[entries.writes]).tolist():
        writes = np.flatnonzero(entries.writes & (writer == each))
        candidates = _candidates(level, writes)
        open_rows = np.flatnonzero(next(iter(candidates))[level.bucket] != NONE)
        for candidate in candidates:
            partner = candidate[level.bucket[open_rows]]
            races = (partner != NONE) & (level.party[partner] != level.party[open_rows])
            races &= _conflict(entries, open_rows, partner)
            if races.any():
                yield entries, open_rows[races], partner[races]
                open_rows = open_rows[~races]


def _candidates(level: Unordered, writes: Ints) -> list[Ints]:
    """Five writes for each bucket. An access that races with any of `writes` does with one of them.

    It can be excused from a write by sharing its party or its value. So take one write; one that
    differs from it in party, and one that also differs from that in value; and the same reversed.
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
    excused = atomic[one] & atomic[other] | plain_writes & (
        entries.value[one] == entries.value[other]
    )
    found: Bools = (writes[one] | writes[other]) & ~excused
    return found


def _with_async_copies(subject: Subject, allocation: int) -> Iterator[tuple[Entries, Ints, Ints]]:
    """A copy is unordered with its work-group from the barrier before it until it is waited for."""
    dispatch, copies = subject.dispatch, subject.dispatch.async_copies
    entries = Sweep(
        dispatch, whole_batches(dispatch, dispatch.batches.allocation == allocation)
    ).entries()
    if not entries.writes.any():
        return
    copied = np.flatnonzero(entries.is_async)
    group, step = entries.group[copied], entries.step[copied]
    order = np.lexsort((copies.step, copies.group))
    copy = order[
        Events(copies.group.astype(np.int64), copies.step, dispatch.step_count).before(group, step)
    ]
    until = np.where(
        copies.waited_step[copy] == NONE, dispatch.step_count, copies.waited_step[copy]
    )
    since = ordering_of(subject, allocation).of_groups.last_step_before(group, step)
    if any(fault.kind == FaultKind.EVENT_MISUSE for fault in dispatch.faults):
        # A copy that nobody waits for is that error already; its races would say no more.
        until[copies.waited_step[copy] == NONE] = 0
    alone = subject.geometry.items_in_group(group) == 1

    where = numbered(entries.group, entries.cell)[0]
    key = where * (dispatch.step_count + 1) + entries.step
    order = np.argsort(key, kind="stable")
    site = (subject.places[entries.code] * 8 + entries.kind)[order]
    for each in distinct(site).tolist():
        others = order[site == each]
        # Two copies are unordered only if one starts while the other is under way.
        after = step if entries.is_async[others[0]] else np.where(alone, step, since)
        low, high = (
            key[others].searchsorted(where[copied] * (dispatch.step_count + 1) + bound, "right")
            for bound in (after, until)
        )
        left = np.flatnonzero(low < high)
        while len(left):
            partner = others[low[left]]
            races = _conflict(entries, copied[left], partner)
            if races.any():
                yield entries, copied[left[races]], partner[races]
            low[left] += 1
            excused = ~races & entries.writes[partner] & (low[left] < high[left])
            left = left[excused]
