"""A summary's counters, for any dispatch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Ints, sums_of_stretches, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.summary import Counters
from lanescope.trace.table import spans


@derived()
def counters_of(dispatch: Dispatch) -> Counters:
    if dispatch.summary:
        return dispatch.summary.counters
    runs, sets, rows = dispatch.runs, dispatch.lane_sets, len(dispatch.code)
    first, after = runs.code.astype(np.intp), np.add(runs.code, runs.length, dtype=np.intp)

    def spread(per_set: NDArray[Any] | None) -> Ints:
        weights = None if per_set is None else per_set.astype(np.float64)[runs.lane_set]
        return np.cumsum((totals(first, weights, rows + 1) - totals(after, weights, rows + 1))[:-1])

    def in_sets(per_mask: NDArray[Any]) -> Ints:
        return sums_of_stretches(per_mask, sets.first, sets.count)

    earliest = np.full(rows, len(runs))
    earliest[first[::-1]] = np.arange(len(runs))[::-1]
    firsts = runs.take(earliest[earliest < len(runs)])
    first_step = np.zeros(rows, np.int64)
    first_step[spans(firsts.code, firsts.length)] = spans(firsts.steps_before + 1, firsts.length)
    return Counters(
        runs=spread(None),
        issued=spread(sets.count),
        lanes=spread(in_sets(np.bitwise_count(dispatch.masks.mask))),
        idle=spread(in_sets(idle_lanes(dispatch))),
        first_step=first_step,
    )


@derived()
def idle_lanes(dispatch: Dispatch) -> NDArray[np.uint8]:
    """For each row of `masks`, how many of its subgroup's work-items are masked off."""
    masks, geometry = dispatch.masks, dispatch.geometry
    live = np.full(len(masks), geometry.width, np.uint8)
    if geometry.item_count != geometry.lane_count:
        group, within = np.divmod(masks.subgroup.astype(np.int64), geometry.subgroups_per_group)
        left = geometry.items_in_group(group) - within * geometry.width
        live = np.clip(left, 0, geometry.width).astype(np.uint8)
    for lane in dispatch.lanes_off:
        live[masks.subgroup == lane // geometry.width] -= 1
    idle: NDArray[np.uint8] = live - np.bitwise_count(masks.mask)
    return idle
