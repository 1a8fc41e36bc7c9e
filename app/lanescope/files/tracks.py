"""Spreads overlapping slices over rows, for viewers that allow no overlap on a track."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray


def spread(
    owner: NDArray[Any], start: NDArray[Any], end: NDArray[Any], *, may_nest: bool
) -> NDArray[np.int64]:
    """A row for each slice, from 0 within its owner. Slices that `may_nest` do so in row 0."""
    row = np.zeros(len(owner), np.int64)
    order = np.lexsort((-end, start, owner))
    for slices in np.split(order, np.flatnonzero(np.diff(owner[order])) + 1):
        if (start[slices[1:]] < end[slices[:-1]]).any():
            row[slices] = lowest_free_rows(start[slices], end[slices], may_nest=may_nest)
    return row


def lowest_free_rows(
    start: NDArray[Any], end: NDArray[Any], *, may_nest: bool = False
) -> NDArray[np.int64]:
    """The lowest row that is free for each slice. `start` is sorted."""
    rows: list[int] = []
    around: list[int] = []  # the ends of what is open in row 0, innermost last
    busy: list[tuple[int, int]] = []  # the other rows, by when they come free
    free: list[int] = []
    for begins, ends in zip(start.tolist(), end.tolist(), strict=True):
        while around and around[-1] <= begins:
            around.pop()
        if not around or (may_nest and ends <= around[-1]):
            around.append(ends)
            rows.append(0)
            continue
        while busy and busy[0][0] <= begins:
            heapq.heappush(free, heapq.heappop(busy)[1])
        rows.append(heapq.heappop(free) if free else len(busy) + 1)
        heapq.heappush(busy, (ends, rows[-1]))
    return np.array(rows, np.int64)
