"""Follows the accesses to each cell of memory, for a summary's witnesses, writers and patches.

A site is known here by its key, as `devices.sites.site_keys` gives it.
"""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.sites import site_keys
from lanescope.sim.batches.shadow import Shadow
from lanescope.trace import summary
from lanescope.trace.arrays import Bools, Ints, changes, distinct, divided, numbered, stable_order
from lanescope.trace.cells import CellAccesses, Sweep, whole_batches
from lanescope.trace.joins import find
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch, Fence, Space
from lanescope.trace.ordering import BarrierOrder
from lanescope.trace.record import ASYNC, ATOMICS, READS, among, is_write
from lanescope.trace.summary import Patches, Relation
from lanescope.trace.table import NONE, search

Key = tuple[int, int, int, bool]
"""The first four columns of `Witnesses`."""


class _History:
    """A part's accesses to one allocation: by cell, and then in the order executed."""

    def __init__(self, part: Dispatch, cells: CellAccesses, fence: Fence) -> None:
        self.part, self._fence = part, fence
        self.is_local = is_local = self._fence is Fence.LOCAL
        place = numbered(cells.group, cells.cell)[0] if is_local else cells.cell
        order = stable_order(place)
        self.cells = cells.take(order)
        self.starts = changes(place[order])
        self.rows = np.arange(len(order))
        self.first_of_cell = np.maximum.accumulate(np.where(self.starts, self.rows, 0))
        self.site = site_keys(part)[self.cells.batch]
        self.kinds: list[int] = distinct(self.cells.kind).tolist()

    def latest(self, chosen: Bools) -> Ints:
        """For each row, the latest chosen one before it in its cell, or NONE."""
        found = np.append(NONE, np.maximum.accumulate(np.where(chosen, self.rows, NONE))[:-1])
        return np.where(found >= self.first_of_cell, found, NONE)

    def latest_by_another(self, kind: int, accessor: Ints) -> Ints:
        """Likewise of a kind, by another accessor of the same work-group."""
        chosen = self.cells.kind == kind
        latest, own = self.latest(chosen), np.flatnonzero(chosen)
        # Before a stretch of one accessor's rows comes another's.
        stretch = np.maximum.accumulate(np.where(changes(accessor[own]), np.arange(len(own)), 0))
        before = np.full(len(chosen), NONE)
        before[own] = np.where(stretch > 0, own[stretch - 1], NONE)
        found = np.where((latest != NONE) & (accessor[latest] == accessor), before[latest], latest)
        near = (found >= self.first_of_cell) & (self.cells.group[found] == self.cells.group)
        return np.where(near, found, NONE)

    def conflicts_with(self, kind: int) -> Bools:
        """The rows that would race with an access of this kind, if nothing ordered the two."""
        found = self.cells.writes | (kind in WRITES)
        return found & ~self.cells.atomic if kind in ATOMICS else found

    @cached_property
    def last_write(self) -> Ints:
        return self.latest(self.cells.writes)

    @cached_property
    def ordering(self) -> BarrierOrder:
        """A barrier of only some of a subgroup is left out: the rules judge what it orders."""
        return BarrierOrder(self.part, self._fence, ignored=self.part.barriers.lanes != NONE)


class Screening:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self.shadows: dict[int, Shadow] = {}
        self.witnesses: dict[Key, dict[str, int]] = {}  # to the other columns
        self.racing_groups: set[int] = set()
        self.unread_bytes: Counter[int] = Counter()  # these two by site
        self.unread_group: dict[int, int] = {}
        self.patches: list[Patches] = []
        self.unpatched_from = NONE

    def add(self, part: Dispatch, unfinished: int) -> None:
        """The work-group `unfinished`, unless it is NONE, has not ended with this part."""
        batches, patches, fences = part.batches, [], part.fences()
        for row in distinct(batches.allocation).tolist():
            memory, own = part.allocations[row], batches.allocation == row
            sweep = Sweep(part, whole_batches(part, own))
            if memory.space is Space.LOCAL:
                history = _History(part, sweep.cell_accesses(), Fence.LOCAL)
                before = history.cells.value[history.last_write]
            else:
                assert memory.initial is not None
                shadow = self.shadows.get(row) or self.shadows.setdefault(
                    row, Shadow(memory.initial)
                )
                shadow.fit(sweep.cell_bytes)
                cells = sweep.cell_accesses().split(shadow.cell_bytes)
                if not (is_write(sweep.kinds).any() or shadow.kinds.intersection(WRITES)):
                    _note_reads(shadow, cells)
                    continue
                history = _History(part, cells, fences[row])
                before, found = self._follow_writers(history, shadow, row)
                patches.append(found)
                self._between_groups(history, shadow, before)
            self._within_groups(history, before)
            self._count_unread(history, unfinished)
        self._keep(Patches.concatenate(patches))

    def _follow_writers(
        self, history: _History, shadow: Shadow, allocation: int
    ) -> tuple[NDArray[Any], Patches]:
        """Gives what each row found in its cell, and the patches."""
        cells, last, earlier = history.cells, history.last_write, shadow.last_writer
        cell, here = cells.cell, last != NONE
        before = np.where(here, cells.value[last], shadow.values[cell])
        writer = np.where(here, cells.group[last], earlier.group[cell])
        was_written = here | (earlier.site[cell] != NONE)
        foreign, reads = was_written & (writer != cells.group), among(cells.kind, READS)
        shadow.read[cell[reads & ~was_written]] = True
        shadow.several[cell[cells.writes & foreign]] = True
        writes = np.flatnonzero(cells.writes)  # Of several values for a cell, numpy keeps the last.
        shadow.values[cell[writes]] = cells.value[writes]
        earlier.group[cell[writes]], earlier.site[cell[writes]] = (
            cells.group[writes],
            history.site[writes],
        )

        rows = np.flatnonzero(reads & foreign)
        rows = rows[changes(cell[rows], cells.group[rows])]
        return before, Patches(
            group=cells.group[rows],
            allocation=np.full(len(rows), allocation),
            offset_bytes=cell[rows] * cells.cell_bytes,
            size_bytes=np.full(len(rows), cells.cell_bytes),
            value=before[rows],
            writer=writer[rows],
        )

    def _keep(self, patches: Patches) -> None:
        if self.unpatched_from != NONE:
            return
        self.patches.append(patches.take(stable_order(patches.group)))
        if sum(map(len, self.patches)) > summary.MAX_PATCHES:
            every = Patches.concatenate(self.patches)
            self.unpatched_from = int(every.group[summary.MAX_PATCHES])
            self.patches = [every.take(slice(search(every.group, self.unpatched_from)))]

    def _between_groups(self, history: _History, shadow: Shadow, before: NDArray[Any]) -> None:
        """Work-groups run in order: if any other made an access of a kind, the first one did."""
        cells = history.cells
        _note_first(shadow, cells, history.site)
        for kind in sorted(shadow.kinds):
            first = shadow.first(kind)
            site, group = first.site[cells.cell], first.group[cells.cell]
            rows = np.flatnonzero(
                history.conflicts_with(kind) & (site != NONE) & (group < cells.group)
            )
            relation = np.full(len(rows), Relation.GROUPS)
            self._witness(history, rows, kind, site[rows], group[rows], relation, before)

    def _within_groups(self, history: _History, before: NDArray[Any]) -> None:
        cells = history.cells
        if history.starts.all() or not cells.writes.any():
            return
        # An async copy is made by no work-item, and is an accessor of its own.
        lane = np.where(cells.is_async, -cells.step, cells.lane)
        for kind in history.kinds:
            if not (conflicts := history.conflicts_with(kind)).any():
                continue
            other = history.latest_by_another(kind, lane)
            rows = np.flatnonzero(conflicts & (other != NONE))
            other = other[rows]
            ordered = _ordered(history, other, rows)
            if history.ordering.orders_subgroups:  # An earlier one may be of another subgroup.
                subgroup = np.where(cells.is_async, lane, lane // history.part.geometry.width)
                further = history.latest_by_another(kind, subgroup)[rows]
                further = np.where(ordered & (further != NONE), further, other)
                other, ordered = further, _ordered(history, further, rows)
            if history.is_local:
                rows, other, ordered = rows[~ordered], other[~ordered], ordered[~ordered]
            relation = np.where(ordered, Relation.BARRIER, Relation.NOTHING)
            self._witness(
                history, rows, kind, history.site[other], cells.group[rows], relation, before
            )

    def _witness(
        self,
        history: _History,
        rows: Ints,
        other_kind: int,
        other_site: NDArray[Any],
        other_group: NDArray[Any],
        relation: Ints,
        before: NDArray[Any],
    ) -> None:
        if not len(rows):
            return
        cells, site = history.cells, history.site[rows]
        same = (cells.kind[rows] == AccessKind.WRITE) & (other_kind == AccessKind.WRITE)
        same &= cells.value[rows] == before[rows]
        racing = cells.group[rows[(relation != Relation.BARRIER) & ~same]]
        self.racing_groups.update(distinct(racing).tolist())
        key, access = numbered(site, other_site, relation, same)[0], cells.access[rows]
        for each in distinct(key).tolist():
            alike = np.flatnonzero(key == each)
            at = alike[access[alike].argmin()]
            first = {
                "count": 0,
                "step": int(cells.step[rows[at]]),
                "other_group": int(other_group[at]),
                "offset_bytes": int(cells.cell[rows[at]]) * cells.cell_bytes,
            }
            columns = int(site[at]), int(other_site[at]), int(relation[at]), bool(same[at])
            self.witnesses.setdefault(columns, first)["count"] += len(distinct(access[alike]))

    def _count_unread(self, history: _History, unfinished: int) -> None:
        cells = history.cells
        is_last = np.append((history.starts | changes(cells.group))[1:], True)
        overwritten = np.append(~among(cells.kind[1:], READS), False)
        dies = (cells.group != unfinished) & history.is_local
        rows = np.flatnonzero(
            np.where(is_last, dies, overwritten) & (cells.kind == AccessKind.WRITE)
        )
        for site in distinct(history.site[rows]).tolist():
            own = rows[history.site[rows] == site]
            self.unread_bytes[site] += len(own) * cells.cell_bytes
            self.unread_group.setdefault(site, int(cells.group[own].min()))


def _note_reads(shadow: Shadow, cells: CellAccesses) -> None:
    """Of an allocation that nobody has written yet."""
    shadow.read[cells.cell] = True
    _note_first(shadow, cells, site_keys(cells.dispatch)[cells.batch])


def _note_first(shadow: Shadow, cells: CellAccesses, site: Ints) -> None:
    for kind in distinct(cells.kind).tolist():
        first = shadow.first(kind)
        rows = np.flatnonzero((cells.kind == kind) & (first.site[cells.cell] == NONE))[::-1]
        first.group[cells.cell[rows]], first.site[cells.cell[rows]] = cells.group[rows], site[rows]


def _ordered(history: _History, earlier: Ints, later: Ints) -> Bools:
    """Whether a barrier, or the wait for a copy, lies between rows of one work-group."""
    cells, ordering, part = history.cells, history.ordering, history.part
    group, steps = cells.group[later], (cells.step[earlier], cells.step[later])
    ordered: Bools = ordering.group_epoch(group, steps[0]) != ordering.group_epoch(group, steps[1])
    if ordering.orders_subgroups:
        subgroup = divided(cells.lane[np.append(earlier, later)], part.geometry.width)
        epoch = ordering.subgroup_epoch(subgroup, np.append(*steps)).reshape(2, -1)
        together = (subgroup[: len(later)] == subgroup[len(later) :]) & ~cells.is_async[later]
        ordered |= together & (epoch[0] != epoch[1])
    ordered |= cells.is_async[later] & (part.geometry.items_in_group(group) == 1)
    if len(copied := np.flatnonzero(among(cells.kind[earlier], ASYNC))):
        copies = part.async_copies
        waited = copies.waited_step[
            find(copies.step, steps[0][copied], (copies.group, group[copied]))
        ]
        ordered[copied] = (waited != NONE) & (waited < steps[1][copied])
    return ordered
