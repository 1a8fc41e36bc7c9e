"""The part of the lanes-by-steps raster that is in sight, as pixels."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage

from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.states import ACTIVE_KEYS, SHADES, Activity, keys_of
from lanescope.gui.lane_common.tiles import GAP, Tiles, with_gaps
from lanescope.gui.lane_common.timed_span import TimedSpan
from lanescope.replay.lanes import Raster, lane_raster, subgroup_raster, used_lanes
from lanescope.replay.listing import codes_at
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.lanes import Dispatch

PIXELS_FOR_GAPS = 6


@dataclass(frozen=True, eq=False)
class Picture:
    image: QImage
    subgroups: Ints  # those that have rows
    by_lane: bool  # otherwise a row is a whole subgroup
    rows: Ints  # the row, or a gap, at each pixel
    keys: Bytes  # for each row and column
    raster: Raster

    def step_shown(self, subgroup: int, step: int) -> int:
        """The step that stands for `step` where a column of pixels covers several."""
        steps = self.raster.steps
        row = min(int(self.subgroups.searchsorted(subgroup)), len(steps) - 1)
        column = int(self.raster.edges.searchsorted(step, "right")) - 1
        return int(steps[row, column]) if 0 <= column < steps.shape[1] else step

    def now(self, dispatch: Dispatch, step: int, tiles: Tiles, width: int) -> QImage:
        """The same rows at one step."""
        column = int(self.raster.edges.searchsorted(step))
        if self.raster.edges[column : column + 2].tolist() == [step, step + 1]:
            keys = self.keys[:, column : column + 1]
        else:
            keys = _keys(dispatch, self.subgroups, self.by_lane, range(step, step + 1), 1)[1]
        return tiles.grid(keys, self.rows, np.zeros(width, np.int64))


def picture_of(dispatch: Dispatch, steps: Span, lanes: Span, tiles: Tiles) -> Picture:
    geometry, lane = dispatch.geometry, lanes.indexes()
    subgroups, rows = np.unique(lane // geometry.width, return_inverse=True)
    if by_lane := lanes.size >= 1:
        rows = rows * geometry.width + lane % geometry.width
    # Gaps go between the smallest of lanes, subgroups and work-groups that have room for them.
    for count in (1, geometry.width, geometry.lanes_per_group):
        if lanes.size * count >= PIXELS_FOR_GAPS * (1 if count == 1 else 2):
            rows = with_gaps(rows, lane // count)
            break
    shown, step = steps.shown, steps.indexes() + 1
    wanted = range(shown.start + 1, shown.stop + 1)
    edges: int | Ints = steps.pixels + 2
    if isinstance(steps, TimedSpan):  # A pixel shows the step under way, so colours share the time.
        edges = np.unique(np.concatenate([[wanted.start, wanted.stop], step, step + 1]))
    raster, keys = _keys(dispatch, subgroups, by_lane, wanted, edges)
    columns = np.clip(raster.edges.searchsorted(step, "right") - 1, GAP, keys.shape[1] - 1)
    if isinstance(steps, TimedSpan):
        is_wide = step.searchsorted(step, "right") - step.searchsorted(step) >= 2 * PIXELS_FOR_GAPS
        columns = np.where(is_wide, with_gaps(columns, step), columns)
    elif steps.size >= PIXELS_FOR_GAPS:
        columns = with_gaps(columns, step)
    return Picture(tiles.grid(keys, rows, columns), subgroups, by_lane, rows, keys, raster)


def _keys(
    dispatch: Dispatch, subgroups: Ints, by_lane: bool, steps: range, columns: int | Ints
) -> tuple[Raster, Bytes]:
    query = lane_raster if by_lane else subgroup_raster
    raster = query(dispatch, subgroups, steps.start, steps.stop - 1, columns)
    active = ACTIVE_KEYS[dispatch.code.kind.take(codes_at(dispatch, raster.steps), mode="clip")]
    if by_lane:
        active = np.repeat(active, dispatch.geometry.width, axis=0)
    else:
        used = np.maximum(np.bitwise_count(used_lanes(dispatch, subgroups)), 1)[:, None]
        shade = Activity.PART + raster.active.astype(np.int32) * SHADES // used
        active = np.where(raster.active < used, shade, active).astype(np.uint8)
    return raster, keys_of(raster.states, active)
