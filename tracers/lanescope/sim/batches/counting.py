"""Sums the parts of a record into a summary's counters: by instruction, and by work-group."""

import numpy as np

from lanescope.sim.engine import Work
from lanescope.trace.arrays import Ints, distinct, divided, sums_of_stretches, totals
from lanescope.trace.counts import counters_of, idle_lanes
from lanescope.trace.lanes import Dispatch
from lanescope.trace.summary import Counters, Groups

_CODE_SUMS = ("runs", "issued", "lanes", "idle")
_GROUP_SUMS = ("steps", "issued", "lanes", "accesses")


class Counting:
    def __init__(self, work: Work) -> None:
        self._groups, self._geometry = work.groups, work.dispatch.geometry
        self._by_code = {
            name: np.zeros(len(work.dispatch.code), np.int64) for name in Counters.schema
        }
        self._by_group = {name: np.zeros(len(work.groups), np.int64) for name in _GROUP_SUMS}
        self._diverged = [np.empty(0, np.uint32)]  # subgroups

    def add(self, part: Dispatch) -> None:
        if not len(part.runs):
            return
        counters, first_step = counters_of(part), self._by_code["first_step"]
        for name in _CODE_SUMS:
            self._by_code[name] += getattr(counters, name)
        np.copyto(first_step, counters.first_step, where=first_step == 0)

        sets, masks, geometry = part.lane_sets, part.masks, self._geometry
        steps = totals(part.runs.lane_set, part.runs.length, len(sets))
        row = self._rows(divided(masks.subgroup[sets.first], geometry.subgroups_per_group))
        lanes = sums_of_stretches(np.bitwise_count(masks.mask), sets.first, sets.count)
        for name, each in (("steps", 1), ("issued", sets.count), ("lanes", lanes)):
            np.add.at(self._by_group[name], row, steps * each)
        group = divided(part.accesses.lane[part.batches.first], geometry.lanes_per_group)
        np.add.at(self._by_group["accesses"], self._rows(group), part.batches.count)
        ran = np.repeat(steps > 0, sets.count)
        self._diverged.append(distinct(masks.subgroup[ran & (idle_lanes(part) > 0)]))

    def counters(self) -> Counters:
        return Counters(**self._by_code)

    def groups(self, started: int, faulty: set[int], racing: set[int]) -> Groups:
        group = self._groups[:started]
        diverged = distinct(np.concatenate(self._diverged)) // self._geometry.subgroups_per_group
        return Groups(
            group=group,
            **{name: column[:started] for name, column in self._by_group.items()},
            diverged=totals(self._rows(diverged), None, started),
            has_fault=np.isin(group, list(faulty)),
            has_race=np.isin(group, list(racing)),
        )

    def _rows(self, groups: np.ndarray) -> Ints:
        found: Ints = self._groups.searchsorted(groups.astype(np.int64))
        return found
