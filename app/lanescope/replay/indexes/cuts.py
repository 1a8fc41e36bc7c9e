"""Moving a moment through many addresses' histories at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Ints, bisect_each
from lanescope.trace.table import NONE

_NEVER = np.int64(1 << 62)


class Cuts(NamedTuple):
    """For some cells: their entries, and where a moment cuts those into past and future."""

    first: Ints
    end: Ints
    cut: Ints
    behind: Ints  # the access just before the cut, or NONE
    ahead: Ints  # the access just after it, or one that never comes

    @classmethod
    def at(cls, accesses: NDArray[np.uint32], first: Ints, end: Ints, cut: Ints) -> "Cuts":
        if not len(accesses):
            return cls(first, end, cut, np.full(len(cut), NONE), np.full(len(cut), _NEVER))
        behind = np.where(cut > first, accesses.take(cut - 1, mode="clip"), np.int64(NONE))
        return cls(
            first, end, cut, behind, np.where(cut < end, accesses.take(cut, mode="clip"), _NEVER)
        )

    def moved(self, accesses: NDArray[np.uint32], before: int) -> "Cuts":
        """Most cuts stay where they were, and most others move by one entry."""
        if not len(rows := self._wrong(before)):
            return self
        first, end = self.first[rows], self.end[rows]
        near = self.at(
            accesses, first, end, self.cut[rows] + np.where(self.ahead[rows] < before, 1, -1)
        )
        if len(far := near._wrong(before)):
            cut = bisect_each(accesses, first[far], end[far], before)
            near = near._patched(far, self.at(accesses, first[far], end[far], cut))
        return self._patched(rows, near)

    def _wrong(self, before: int) -> Ints:
        return np.flatnonzero((self.behind >= before) | (self.ahead < before))

    def _patched(self, rows: Ints, patch: "Cuts") -> "Cuts":
        if len(rows) == len(self.cut):
            return patch
        columns = [column.copy() for column in self[2:]]
        for column, values in zip(columns, patch[2:], strict=True):
            column[rows] = values
        return Cuts(self.first, self.end, *columns)
