"""Array idioms that the queries and the kernel checks share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Masks64 = NDArray[np.uint64]


def changes(*columns: NDArray[Any]) -> Bools:
    """Which rows differ from the one before in any column. The first row does."""
    found = np.ones(len(columns[0]), np.bool_)
    np.not_equal(columns[0][1:], columns[0][:-1], out=found[1:])
    for column in columns[1:]:
        found[1:] |= column[1:] != column[:-1]
    return found


def totals(index: NDArray[Any], weights: NDArray[Any] | None, length: int) -> Ints:
    """The sum of `weights` for each value of `index` below `length`."""
    return np.bincount(index, weights, length).astype(np.int64)


def divided(values: NDArray[Any], divisor: int) -> NDArray[Any]:
    """Floor division, as a shift where it can be one."""
    shift = divisor.bit_length() - 1
    found: NDArray[Any] = values >> shift if divisor == 1 << shift else values // divisor
    return found


def bisect_each(column: NDArray[Any], first: Ints, end: Ints, key: int | NDArray[Any]) -> Ints:
    """For each sorted stretch `column[first:end]`, the first row that is not below `key`."""
    low = first.astype(np.int64)
    for bit in reversed(range(int((end - first).max(initial=0)).bit_length())):
        probe = low + ((1 << bit) - 1)
        below = (probe < end) & (column.take(probe, mode="clip") < key)
        low += below.astype(np.int64) << bit if bit else below
    return low


def picked(column: NDArray[Any], rows: NDArray[Any], missing: int) -> NDArray[Any]:
    """`column[rows]`, with `missing` for a negative row."""
    if not len(column):
        return np.full(rows.shape, missing, column.dtype)
    return np.where(rows >= 0, column.take(rows, mode="clip"), column.dtype.type(missing))


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, which is several times slower, and on first use imports for 40 ms."""
    ordered = np.sort(values[changes(values)])
    return ordered[changes(ordered)]


def is_any(values: NDArray[Any], wanted: ArrayLike) -> Bools:
    """As `np.isin`, for numbers from 0 up that are small enough to index a table."""
    listed = np.asarray(wanted, np.int64)
    table = np.zeros(listed.max(initial=0) + 2, np.bool_)
    table[listed] = True
    return table.take(values, mode="clip")


def sums_of_stretches(values: NDArray[Any], first: Ints, count: NDArray[Any]) -> Ints:
    """The sum of `values[first : first + count]`, for each stretch."""
    ends = first + count
    if len(first) and count.all() and ends[-1] == len(values) and (first[1:] == ends[:-1]).all():
        sums: Ints = np.add.reduceat(values, first, dtype=np.int64)
    else:
        before = np.append(0, np.cumsum(values, dtype=np.int64))
        sums = before[ends] - before[first]
    return sums


def stable_order(values: NDArray[Any]) -> Ints:
    """A stable argsort of numbers from 0 up. Sorting keys that carry their row is much faster."""
    bits = len(values).bit_length()
    if int(values.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(values, kind="stable")
    keys = values.astype(np.int64) << bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def numbered(*columns: NDArray[Any], compact: bool = False) -> tuple[Ints, int]:
    """A number for each row that it shares with its equals, and a bound on those numbers.

    The bound is small enough for a table. With `compact` every number below it is used.
    """
    numbers, bound = columns[0].astype(np.int64), int(columns[0].max(initial=0)) + 1
    for column in columns[1:]:
        radix = int(column.max(initial=0)) + 1
        if (bound * radix).bit_length() > 62:
            numbers, bound = numbered(numbers, compact=True)
        numbers *= radix
        numbers += column
        bound *= radix
    if bound > 8 * len(numbers) + 4096:
        order = stable_order(numbers)
        new = changes(numbers[order])
        numbers[order] = np.cumsum(new) - 1
        return numbers, int(new.sum())
    if compact:
        used = np.zeros(bound, np.bool_)
        used[numbers] = True
        return (np.cumsum(used) - 1)[numbers], int(used.sum())
    return numbers, bound
