"""A dispatch as it would be without some waste."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.sites import sites_of
from lanescope.sim.cost.counts import issued_by_group
from lanescope.sim.cost.result import Floats
from lanescope.trace.arrays import Bools
from lanescope.trace.lanes import Dispatch


class Grid(NamedTuple):
    """How the work is shared out."""

    units: int
    groups: int
    subgroups_per_group: int
    groups_per_unit: int
    heaviest_share: float  # of all the work, that is in one work-group

    @property
    def on_busiest(self) -> int:
        """How many work-groups the busiest unit runs."""
        return -(-self.groups // self.units)

    @property
    def busiest_share(self) -> float:
        return max(self.on_busiest / self.groups, self.heaviest_share)

    @property
    def resident(self) -> int:
        return min(self.groups_per_unit, self.on_busiest)

    @property
    def serial_share(self) -> float:
        """Of all the work, that takes one slot in turn."""
        return max(-(-self.on_busiest // self.resident) / self.groups, self.heaviest_share)


@dataclass(frozen=True, eq=False)
class Change:
    grid: Grid
    work: Floats  # for each row of the code: the share of its subgroups' runs that are left
    fenced: Bools  # likewise: false for a barrier that no longer waits for global memory
    kept: Floats  # for each site: the share of its accesses that are left
    coalesced: Bools  # likewise: whether neighbouring lanes now use neighbouring addresses
    uncontended: Bools  # and whether its atomics no longer meet

    def but(self, **parts: Grid | Floats | Bools) -> "Change":
        return replace(self, **parts)  # type: ignore[arg-type]


def no_change(dispatch: Dispatch) -> Change:
    rows, sites, work = len(dispatch.code), len(sites_of(dispatch)), issued_by_group(dispatch)
    grid = Grid(
        device_of(dispatch).units,
        max(len(dispatch.residency), 1),
        dispatch.geometry.subgroups_per_group,
        max(dispatch.groups_per_unit, 1),
        float(work.max(initial=0) / max(work.sum(), 1)),
    )
    none = np.zeros(sites, np.bool_)
    return Change(grid, np.ones(rows), np.ones(rows, np.bool_), np.ones(sites), none, none)
