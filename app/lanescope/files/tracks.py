"""Spreads overlapping slices over lanes, for viewers that allow no overlap on a track."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray


def spread(
    owner: NDArray[Any], start: NDArray[Any], end: NDArray[Any], *, may_nest: bool
) -> NDArray[np.int64]:
    """A lane for each slice, from 0 within its owner. Slices that `may_nest` do so in lane 0."""
    lane = np.zeros(len(owner), np.int64)
    order = np.lexsort((-end, start, owner))
    for rows in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        if (start[rows[1:]] < end[rows[:-1]]).any():
            lane[rows] = _lanes(start[rows].tolist(), end[rows].tolist(), may_nest)
    return lane


def _lanes(starts: list[int], ends: list[int], may_nest: bool) -> list[int]:
    lanes: list[int] = []
    around: list[int] = []  # the ends of what is open in lane 0, innermost last
    busy: list[tuple[int, int]] = []  # the other lanes, by when they come free
    free: list[int] = []
    for start, end in zip(starts, ends, strict=True):
        while around and around[-1] <= start:
            around.pop()
        if not around or (may_nest and end <= around[-1]):
            around.append(end)
            lanes.append(0)
            continue
        while busy and busy[0][0] <= start:
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes.append(heapq.heappop(free) if free else len(busy) + 1)
        heapq.heappush(busy, (end, lanes[-1]))
    return lanes
