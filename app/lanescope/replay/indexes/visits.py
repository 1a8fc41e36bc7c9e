"""The record turned round: for each subgroup, the runs that it took part in."""

from functools import cached_property

import numpy as np

from lanescope.trace.arrays import Bools, Ints, Masks64, is_any, stable_order
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind, Dispatch
from lanescope.trace.table import NONE, search, spans

_NEAR_VISITS = 4


class Visits:
    """A visit is one subgroup in one run. They are ordered by subgroup, then by run.

    Costs a sort, and 32 bytes for each visit. `only` limits it to some subgroups.
    """

    def __init__(self, dispatch: Dispatch, only: Ints | None = None) -> None:
        self._dispatch = dispatch
        sets, masks = dispatch.lane_sets, dispatch.masks
        first, count = sets.first, sets.count.astype(np.int64)
        if only is not None:
            kept = np.flatnonzero(is_any(masks.subgroup, only))
            first, end = kept.searchsorted(first), kept.searchsorted(first + count)
            count, masks = end - first, masks.take(kept)
        lane_set = dispatch.runs.lane_set
        rows = spans(first[lane_set], count[lane_set])
        run = np.repeat(np.arange(len(lane_set)), count[lane_set])
        subgroup = masks.subgroup[rows]
        if (subgroup[1:] < subgroup[:-1]).any():
            order = stable_order(subgroup)
            rows, run, subgroup = rows[order], run[order], subgroup[order]
        self.subgroup: Ints = subgroup.astype(np.int64)
        self.run: Ints = run
        self.mask: Masks64 = masks.mask[rows]
        self._stride = len(dispatch.runs) + 1
        self._keys = self.subgroup * self._stride + run

    def __len__(self) -> int:
        return len(self.run)

    def before(self, subgroup: Ints, run: Ints) -> Ints:
        """How many visits are ordered before this subgroup's part in this run."""
        found: Ints = self._keys.searchsorted(subgroup * self._stride + run)
        return found

    def latest(self, subgroup: Ints, run: Ints) -> Ints:
        """A subgroup's last visit up to and including a run, or NONE."""
        visit = self.before(subgroup, run + 1) - 1
        if not len(self):
            return visit
        return np.where(self.subgroup[visit] == subgroup, visit, NONE)

    def rows_of(self, subgroup: int) -> slice:
        return slice(search(self.subgroup, subgroup), search(self.subgroup, subgroup, after=True))

    def ending_in(self, *kinds: CodeKind) -> Ints:
        """The visits whose last instruction is of one of these kinds."""
        runs = self._dispatch.runs
        wanted = is_any(self._dispatch.code.kind, kinds)
        return np.flatnonzero(wanted[runs.code + runs.length - 1][self.run])

    def last_step(self, visit: Ints) -> Ints:
        runs, run = self._dispatch.runs, self.run[visit]
        return runs.steps_before[run] + runs.length[run]

    @cached_property
    def splits(self) -> tuple[Ints, Masks64]:
        """The visits at whose branch the lanes parted, and the lanes that went on first."""
        visit = self.ending_in(CodeKind.BRANCH)
        visit = visit[np.bitwise_count(self.mask[visit]) > 1]
        following = self._next_with_any_lane(visit)
        visit, following = visit[following != NONE], following[following != NONE]
        went_on = self.mask[visit] & self.mask[following]
        parted = went_on != self.mask[visit]
        return visit[parted], went_on[parted]

    def _next_with_any_lane(self, visit: Ints) -> Ints:
        """Other lanes of the subgroup, parted from these before, may run in between."""
        following = np.full(len(visit), len(self))
        left = np.arange(len(visit))
        for distance in range(1, _NEAR_VISITS + 1):
            ahead = visit[left] + distance
            met = (self.mask.take(ahead, mode="clip") & self.mask[visit[left]]) != 0
            following[left[met]] = ahead[met]
            left = left[~met]
        for bit in range(self._dispatch.geometry.width if len(left) else 0):
            having = left[_has_bit(self.mask[visit[left]], bit)]
            later = np.append(np.flatnonzero(_has_bit(self.mask, bit)), len(self))
            ahead = later[later.searchsorted(visit[having], "right")]
            following[having] = np.minimum(following[having], ahead)
        same = self.subgroup.take(following, mode="clip") == self.subgroup[visit]
        return np.where(same & (following < len(self)), following, NONE)


@derived()
def visits_of(dispatch: Dispatch) -> Visits:
    return Visits(dispatch)


def _has_bit(masks: Masks64, bit: int) -> Bools:
    found: Bools = (masks & np.uint64(1 << bit)) != 0
    return found
