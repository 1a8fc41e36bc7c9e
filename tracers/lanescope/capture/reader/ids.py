"""Finds a log's records by the ids that they refer to each other by."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanescope.capture.reader.log import Records
from lanescope.trace.table import NONE, spans


def matches(keys: NDArray[Any], wanted: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every pair of a row of `wanted` and a row of `keys` that are equal, in the order of both."""
    order = np.argsort(keys, kind="stable")
    first = keys[order].searchsorted(wanted)
    count = keys[order].searchsorted(wanted, "right") - first
    return np.arange(len(wanted)).repeat(count), order[spans(first, count)]


class Ids:
    """An index from ids to rows."""

    def __init__(self, ids: ArrayLike) -> None:
        ids = np.asarray(ids, np.uint32)
        order = np.argsort(ids, kind="stable")
        self._ids = np.append(np.uint32(0), ids[order])
        self._rows = np.append(NONE, order).astype(np.int32)

    def rows(self, ids: ArrayLike) -> NDArray[np.int32]:
        """The last row with each id; NONE for 0 and for one that is not there."""
        ids = np.asarray(ids, np.uint32)
        at = self._ids.searchsorted(ids, "right") - 1
        return np.where((self._ids[at] == ids) & (ids != 0), self._rows[at], np.int32(NONE))

    def row(self, logged_id: int) -> int:
        return int(self.rows([logged_id])[0])


def gather(records: Records, rows: NDArray[np.int32]) -> Records:
    """`records[rows]`, with zeros for a row of NONE."""
    found = np.zeros(len(rows), records.dtype)
    found[rows >= 0] = records[rows[rows >= 0]]
    return found
