"""What subgroup and work-group functions compute. A group is either, less inactive lanes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.residents import LaneSet, run_starts
from lanescope.sim.operations.operation import Value

REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE = range(4)


class GroupLanes:
    """The running lanes as a matrix with a row for each group. Results have an element a lane."""

    def __init__(self, lanes: LaneSet, size: int) -> None:
        group, self.position = np.divmod(lanes.physical, size)
        self.lanes = lanes
        self.size = size
        self.is_first = run_starts(group)
        self._row = np.cumsum(self.is_first) - 1

    def spread(self, value: Value, absent: Any = 0) -> NDArray[Any]:
        matrix = np.full((self._row[-1] + 1, self.size), absent, value.dtype)
        matrix[self._row, self.position] = value
        return matrix

    def read(self, value: Value, position: Value) -> NDArray[Any]:
        """From the lane at `position`; zero if that lane is not running."""
        found: NDArray[Any] = self.spread(value)[self._row, self.wrapped(position)]
        return found

    def wrapped(self, position: Value) -> NDArray[np.intp]:
        wrapped: NDArray[np.intp] = self.lanes.array(position).astype(np.intp) % self.size
        return wrapped

    def first_position(self) -> NDArray[np.intp]:
        first: NDArray[np.intp] = self.position[self.is_first][self._row]
        return first

    def combine(self, function: np.ufunc, identity: Any, how: int, value: Value) -> NDArray[Any]:
        """In the order of the lanes, which matters for floating point."""
        scanned: NDArray[Any] = function.accumulate(self.spread(value, identity), 1, value.dtype)
        if how == EXCLUSIVE_SCAN:
            scanned = np.roll(scanned, 1, axis=1)
            scanned[:, 0] = identity
        scans = how in (INCLUSIVE_SCAN, EXCLUSIVE_SCAN)
        found: NDArray[Any] = scanned[self._row, self.position if scans else -1]
        return found

    def ballot(self, predicate: Value) -> NDArray[np.uint64]:
        bits = self.lanes.array(predicate).astype(np.uint64) << self.position.astype(np.uint64)
        return self.combine(np.bitwise_or, 0, REDUCE, bits)
