"""Accesses within a warp between which lie only barriers that leave one of the two lanes out.

`__syncwarp` orders the lanes that take part in it. `BarrierOrder` has one epoch for a whole
subgroup, so the pairs that it takes to be ordered by such a barrier are judged again here.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.trace.arrays import Bools, Ints, distinct, is_any, numbered, stable_order
from lanescope.trace.cells import CellAccesses
from lanescope.trace.events import Events
from lanescope.trace.ordering import BarrierOrder
from lanescope.trace.table import NONE


def left_unordered(cells: CellAccesses, ordering: BarrierOrder) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of rows, the earlier first. If any two race, so do a write and a row next to it."""
    barriers, warp = cells.dispatch.barriers, cells.lane // cells.dispatch.geometry.width
    rows = np.flatnonzero(is_any(warp, distinct(barriers.subgroup[barriers.lanes != NONE])))
    if not len(rows):
        return
    epoch = ordering.group_epoch(cells.group[rows], cells.step[rows])
    bucket = numbered(epoch, warp[rows], cells.cell[rows])[0]
    order = stable_order(bucket)
    rows, bucket = rows[order], bucket[order]
    for writes in (cells.writes & ~cells.atomic, cells.writes & cells.atomic):
        for earlier, later in _with_nearest(np.flatnonzero(writes[rows]), bucket):
            first, second = rows[earlier], rows[later]
            unordered = _only_others_meet(cells, first, second)
            yield first[unordered], second[unordered]


def _with_nearest(writes: Ints, bucket: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each place with the write before it in its bucket, and then with the write after it."""
    every = np.arange(len(bucket))
    before = np.append(NONE, writes)[writes.searchsorted(every)]
    after = np.append(writes, NONE)[writes.searchsorted(every, "right")]
    for earlier, later in ((before, every), (every, after)):
        paired = (earlier != NONE) & (later != NONE) & (bucket[earlier] == bucket[later])
        yield earlier[paired], later[paired]


def _only_others_meet(cells: CellAccesses, first: Ints, second: Ints) -> Bools:
    """Whether their warp passes barriers between two accesses, and none of those orders them.

    Order is passed on: a lane that has met the first access's lane orders those that it meets next.
    """
    dispatch, width = cells.dispatch, cells.dispatch.geometry.width
    barriers = dispatch.barriers.take(dispatch.barriers.subgroup != NONE)
    members = barriers.lanes[np.lexsort((barriers.step, barriers.subgroup))]  # NONE has every bit
    events = Events(barriers.subgroup, barriers.step, dispatch.step_count)
    warp = (cells.lane[first] // width).astype(np.int64)
    row, end = (events.before(warp, cells.step[each]) for each in (first, second))
    reached, goal = (1 << cells.lane[each].astype(np.int64) % width for each in (first, second))
    passes_any = row < end
    left = np.flatnonzero(passes_any)
    while len(left):
        met = members[row[left]]
        reached[left] |= np.where(met & reached[left], met, 0)
        row[left] += 1
        left = left[(reached[left] & goal[left] == 0) & (row[left] < end[left])]
    found: Bools = passes_any & (reached & goal == 0)
    return found
