"""Joins on columns: beginnings to ends, ids to ids, and instants to the slices around them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Ints
from lanescope.trace.table import NONE

Keys = NDArray[Any]


def pair_ends(stack: Keys, time: Keys, is_begin: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """The rows of beginnings and of their ends, which nest like brackets within each stack."""
    order = np.lexsort((time, stack))
    stack, opens = stack[order], is_begin[order]
    # An end that closes nothing takes the depth to a level at which nothing earlier is open.
    level = np.cumsum(np.where(opens, 1, -1)) + ~opens
    by_level = np.lexsort((level, stack))
    first, second = by_level[:-1], by_level[1:]
    paired = opens[first] & ~opens[second]
    paired &= (stack[first] == stack[second]) & (level[first] == level[second])
    return order[first[paired]], order[second[paired]]


def find(keys: Keys, wanted: Keys, scopes: tuple[Keys, Keys] | None = None) -> Ints:
    """For each wanted key, the first row of `keys` that has it, in the same scope; or NONE."""
    if not len(keys) or not len(wanted):
        return np.full(len(wanted), NONE)
    if scopes is not None and np.ptp(scope := np.concatenate(scopes)):
        both = scope.astype(np.int64) << 32 | _ranks(np.concatenate([keys, wanted]))
        keys, wanted = both[: len(keys)], both[len(keys) :]
    order = np.argsort(keys, kind="stable")
    rows = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
    return np.where(keys[rows] == wanted, rows, NONE)


def latest(group: Keys, value: Keys, wanted_group: Keys, limit: Keys) -> Ints:
    """For each limit, the row of its group with the greatest value not above it; or NONE."""
    if not len(group) or not len(limit):
        return np.full(len(limit), NONE)
    both = np.concatenate([group, wanted_group]).astype(np.int64) << 32
    both |= _ranks(np.concatenate([value, limit]))
    keys, wanted = both[: len(group)], both[len(group) :]
    order = np.argsort(keys, kind="stable")
    at = keys[order].searchsorted(wanted, "right") - 1
    return np.where((at >= 0) & (group[order[at]] == wanted_group), order[at], NONE)


def follow(rows: Keys, column: Keys, default: int = NONE) -> Ints:
    """`column[rows]`, with `default` where a row is NONE."""
    if not len(column):
        return np.full(len(rows), default)
    return np.where(rows == NONE, default, column[rows].astype(np.int64, copy=False))


def distinct_rows(*columns: Keys) -> tuple[Ints, Ints]:
    """The first row of each distinct combination of values, and each row's combination."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if len(column) and column.min() != column.max():
            key = _ranks(key << 32 | _ranks(column)) if key.any() else _ranks(column)
    first = np.empty(int(key.max(initial=-1)) + 1, np.int64)
    first[key[::-1]] = np.arange(len(key) - 1, -1, -1)
    return first, key


def _ranks(values: Keys) -> Ints:
    """Each value's place among the distinct ones."""
    lowest = int(values.min())
    if (reach := int(values.max()) - lowest) <= 4 * len(values):  # small ids need no sort
        offsets = values.astype(np.int64) - lowest
        present = np.zeros(reach + 1, bool)
        present[offsets] = True
        return (np.cumsum(present, dtype=np.int64) - 1)[offsets]
    order = np.argsort(values, kind="stable")
    ordered = values[order]
    ranks = np.zeros(len(values), np.int64)
    ranks[order[1:]] = np.cumsum(ordered[1:] != ordered[:-1])
    return ranks
