"""Reading a dispatch's table of accesses. An access is named by its row in that table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import WRITES, AccessKind, Batches, Dispatch
from lanescope.trace.summary import Sites
from lanescope.trace.table import search, spans

READS = (AccessKind.READ, AccessKind.ATOMIC_READ, AccessKind.ATOMIC_UPDATE, AccessKind.ASYNC_READ)
ATOMICS = (AccessKind.ATOMIC_READ, AccessKind.ATOMIC_WRITE, AccessKind.ATOMIC_UPDATE)
ASYNC = (AccessKind.ASYNC_READ, AccessKind.ASYNC_WRITE)

_LONG_STRETCH = 200  # from this mean length, slicing in Python beats building an index array


@dataclass(frozen=True, eq=False)
class Requests:
    """`count` consecutive accesses, from `first`, by lanes of one subgroup."""

    batch: Ints
    first: Ints
    count: Ints

    def take(self, rows: Ints | Bools | slice) -> "Requests":
        return Requests(self.batch[rows], self.first[rows], self.count[rows])


def among(kind: NDArray[Any], kinds: tuple[int, ...]) -> Bools:
    """Which values of a column of `AccessKind` are among these; much faster than `np.isin`."""
    bits = np.uint8(sum(1 << each for each in kinds))
    found: Bools = ((bits >> kind) & 1).view(np.bool_)
    return found


def is_write(kind: NDArray[Any]) -> Bools:
    return among(kind, WRITES)


def accesses_through(dispatch: Dispatch, step: int) -> int:
    """How many accesses were made up to and including one of the dispatch's own steps."""
    batch = search(dispatch.batches.step, step, after=True)
    if batch == len(dispatch.batches):
        return len(dispatch.accesses)
    return int(dispatch.batches.first[batch])


@derived()
def each_batch_is_one_access(dispatch: Dispatch) -> bool:
    """As with a lone work-item, whose batches number millions."""
    return len(dispatch.batches) == len(dispatch.accesses) and bool(dispatch.batches.count.all())


def batch_of(dispatch: Dispatch, accesses: NDArray[Any]) -> Ints:
    if each_batch_is_one_access(dispatch):
        return accesses.astype(np.int64)
    found: Ints = dispatch.batches.first.searchsorted(accesses.astype(np.int64), "right") - 1
    return found


def value_positions(dispatch: Dispatch, accesses: NDArray[Any], batch: Ints) -> Ints:
    """Where in `Dispatch.values` the bytes of each access start."""
    batches = dispatch.batches
    index = accesses - batches.first[batch]
    found: Ints = batches.first_value[batch] + index * batches.size_bytes[batch]
    return found


def words_at(data: NDArray[np.uint8], positions: Ints, size_bytes: int) -> NDArray[Any]:
    """The unsigned integers of 1, 2, 4 or 8 bytes that start at these bytes, aligned or not."""
    if not len(positions):
        return np.empty(0, f"u{size_bytes}")
    words: NDArray[Any] = np.ndarray(
        len(data) - size_bytes + 1, f"u{size_bytes}", np.ascontiguousarray(data), strides=(1,)
    )
    return words[positions]


def stretches(
    first: NDArray[Any], count: NDArray[Any], *columns: NDArray[Any]
) -> list[NDArray[Any]]:
    """The rows `first[i] : first[i] + count[i]` of each column, one stretch after another."""
    total = int(count.sum(dtype=np.int64))
    if total == len(first) and count.all():
        return [column[first] for column in columns]
    joins = np.flatnonzero(first[1:] != first[:-1] + count[:-1]) + 1
    if total < _LONG_STRETCH * (len(joins) + 1):
        rows = spans(first, count)
        return [column[rows] for column in columns]
    last = np.append(joins, len(first)) - 1
    starts, ends = first[np.append(0, joins)].tolist(), (first[last] + count[last]).tolist()
    if not len(joins):
        return [column[starts[0] : ends[0]] for column in columns]
    return [
        np.concatenate([column[start:end] for start, end in zip(starts, ends, strict=True)])
        for column in columns
    ]


def common_size(sizes: NDArray[Any], offsets: NDArray[Any]) -> int:
    """The largest of 1, 2, 4 and 8 bytes of which every access is a whole, aligned number."""
    bits = int(np.bitwise_or.reduce(sizes)) | int(np.bitwise_or.reduce(offsets)) | 8
    return bits & -bits


def kinds_of_access(dispatch: Dispatch) -> Sites | Batches:
    """For their columns `code`, `allocation` and `kind`, in which a row may come many times."""
    return dispatch.summary.sites if dispatch.summary else dispatch.batches


def issued_in(dispatch: Dispatch) -> int:
    """Its instructions, counted once for each subgroup."""
    runs = dispatch.runs
    return int(runs.length.astype(np.int64) @ dispatch.lane_sets.count[runs.lane_set])


def accesses_to(dispatch: Dispatch, allocation: int, chosen: Bools) -> tuple[Ints, Ints]:
    """The accesses of the `chosen` batches to one allocation, and the batch of each."""
    batches = dispatch.batches
    rows = np.flatnonzero(chosen & (batches.allocation == allocation))
    return spans(batches.first[rows], batches.count[rows]), np.repeat(rows, batches.count[rows])


def bytes_read(dispatch: Dispatch, allocation: int) -> Bools:
    """Which bytes the dispatch read before it had written them itself."""
    if dispatch.summary:
        return dispatch.summary.bytes_read(allocation, dispatch.allocations[allocation].size_bytes)
    kind = dispatch.batches.kind

    def first(chosen: Bools) -> Ints:
        """For each byte, the first of the chosen batches to access it, or a row past the last."""
        accesses, batch = accesses_to(dispatch, allocation, chosen)
        size = dispatch.batches.size_bytes[batch]
        found = np.full(dispatch.allocations[allocation].size_bytes, len(kind))
        found[spans(dispatch.accesses.offset[accesses], size)[::-1]] = np.repeat(batch, size)[::-1]
        return found

    read = first(among(kind, READS))
    inputs: Bools = (read < len(kind)) & (read <= first(is_write(kind)))
    return inputs
