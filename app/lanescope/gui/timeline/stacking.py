"""Puts intervals on rows, so that none hides another."""

import numpy as np
from numpy.typing import NDArray

from lanescope.files.tracks import lowest_free_rows

Times = NDArray[np.int64]
_ONE_BY_ONE = 50_000  # about 30 ms of Python


def stack(start: Times, end: Times) -> NDArray[np.int32]:
    """A row for each interval, on as few rows as can be. `start` is sorted; all ends are later."""
    rows = np.zeros(len(start), np.int32)
    follows = start[1:] < np.maximum.accumulate(end)[:-1]
    if not follows.any():
        return rows
    crowded = np.flatnonzero(np.append(follows, False) | np.append(False, follows))
    start, end = start[crowded], end[crowded]
    if len(crowded) <= _ONE_BY_ONE:
        rows[crowded] = lowest_free_rows(start, end)
        return rows
    by_end = np.argsort(end, kind="stable")
    depth = np.arange(len(start)) - end[by_end].searchsorted(start, "right")
    rows[crowded] = depth if _is_clear(start, end, depth) else _first_freed(by_end, depth)
    return rows


def group_order(keys: NDArray[np.integer]) -> NDArray[np.int64]:
    """A stable argsort. numpy sorts 16-bit keys by radix, which is several times faster."""
    small = len(keys) and int(keys.max()) < 2**15
    return np.argsort(keys.astype(np.int16) if small else keys, kind="stable")


def _is_clear(start: Times, end: Times, rows: Times) -> bool:
    """Whether each row is clear. Rows by depth are, where intervals nest as calls do."""
    order = group_order(rows)
    same_row = np.diff(rows[order]) == 0
    return not (same_row & (start[order][1:] < end[order][:-1])).any()


def _first_freed(by_end: Times, depth: Times) -> Times:
    """In a cluster that needs k rows, the interval i takes the row of the (i - k)th to end."""
    index = np.arange(len(depth))
    firsts = np.flatnonzero(depth == 0)
    sizes = np.diff(firsts, append=len(depth))
    needed = np.repeat(np.maximum.reduceat(depth, firsts) + 1, sizes)
    rank = index - np.repeat(firsts, sizes)
    donor = np.where(rank < needed, index, by_end[np.maximum(index - needed, 0)])
    while not np.array_equal(further := donor[donor], donor):
        donor = further
    rows: Times = rank[donor]
    return rows
