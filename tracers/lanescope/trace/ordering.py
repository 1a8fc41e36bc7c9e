"""Which of a work-group's accesses its barriers order."""

import numpy as np

from lanescope.trace.arrays import Bools, Ints, numbered
from lanescope.trace.events import Events
from lanescope.trace.lanes import Dispatch, Fence, Scope
from lanescope.trace.table import NONE


class BarrierOrder:
    """What barriers order in one address space, less the rows of them that are `ignored`.

    An epoch is the time between two barriers. Accesses in different epochs are ordered whatever
    the schedule; those in one epoch are not.
    """

    def __init__(self, dispatch: Dispatch, fence: Fence, ignored: Bools | None = None) -> None:
        barriers, self._geometry = dispatch.barriers, dispatch.geometry
        fenced = (barriers.fence & int(fence) != 0) & (barriers.memory_scope >= Scope.SUBGROUP)
        if ignored is not None:
            fenced &= ~ignored
        all_wait = barriers.subgroup == NONE
        for_group = fenced & all_wait & (barriers.memory_scope >= Scope.WORK_GROUP)

        def events(owner: Ints, rows: Bools) -> Events:
            return Events(owner[rows], barriers.step[rows], dispatch.step_count)

        group = barriers.group.astype(np.int64)
        self.of_groups = events(group, for_group)
        """The barriers that order a whole work-group."""
        self._narrow = events(group, fenced & all_wait & ~for_group)  # of a subgroup's scope
        self._of_subgroups = events(barriers.subgroup, fenced & ~all_wait)
        self.orders_subgroups = bool((fenced & ~for_group).any())
        """Whether any barrier orders each subgroup's own lanes and no more."""

    def group_epoch(self, group: Ints, step: Ints) -> Ints:
        """A number that no other work-group's epoch has."""
        return self.of_groups.before(group, step) + group

    def subgroup_epoch(self, subgroup: Ints, step: Ints) -> Ints:
        """Likewise for a subgroup, whose own lanes every kind of barrier orders."""
        group = subgroup // self._geometry.subgroups_per_group
        wider = self.of_groups.before(group, step) + self._narrow.before(group, step)
        return numbered(self._of_subgroups.before(subgroup, step) + subgroup, wider)[0]
