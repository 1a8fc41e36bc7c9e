"""A dispatch's work-items as a flat sheet: x across, y and then z down."""

from dataclasses import dataclass

import numpy as np

from lanescope.replay.lanes import LaneState, lane_states
from lanescope.replay.machine import clock_at, in_cycles
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE


@dataclass(frozen=True)
class Grid:
    geometry: Geometry
    width: int  # the work size in x; or for a launch in x alone, wherever its rows are to wrap

    @property
    def height(self) -> int:
        return -(-self.geometry.item_count // self.width)

    def lanes(self, rows: Ints, columns: Ints) -> Ints:
        """The lane of each row and column; NONE past the last work-item."""
        geometry = self.geometry
        index = rows[:, None] * self.width + columns
        inside = index < geometry.item_count
        position = np.unravel_index(index * inside, geometry.global_size, order="F")
        return np.where(inside, geometry.lanes_at(*position), NONE)

    def cell_of(self, lane: int) -> tuple[int, int]:
        """The row and column of a lane that holds a work-item."""
        geometry = self.geometry
        x, y, z = (
            at - offset for at, offset in zip(geometry.item(lane), geometry.offset, strict=True)
        )
        return divmod(x + geometry.global_size[0] * (y + geometry.global_size[1] * z), self.width)


def states_of(dispatch: Dispatch, step: int, lanes: Ints) -> Bytes:
    """A `LaneState` for each of any lanes; UNUSED for NONE.

    In a summary, other work-groups than the step's are where the model has them.
    """
    subgroup, index = np.divmod(np.maximum(lanes, 0), dispatch.geometry.width)
    subgroups, row = np.unique(subgroup, return_inverse=True)
    states = lane_states(dispatch, step, subgroups)[row.reshape(lanes.shape), index]
    if summary := dispatch.summary:
        stays, now = in_cycles(dispatch).residency, clock_at(dispatch, np.array(step))
        group = (subgroup // dispatch.geometry.subgroups_per_group).astype(np.uint32)
        row = np.minimum(stays.group.searchsorted(group), len(stays) - 1)
        modelled = (stays.group[row] == group) & (group != summary.group_at(step))
        modelled &= states <= LaneState.NOT_RESIDENT
        states[modelled] = np.select(
            [now <= stays.from_step[row], now > stays.last_step[row]],
            [LaneState.NOT_RESIDENT, LaneState.FINISHED],
            LaneState.READY,
        )[modelled]
    return np.where(lanes == NONE, np.uint8(LaneState.UNUSED), states)
