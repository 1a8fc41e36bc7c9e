"""Memory that other work-groups may have written: loads from it are answered from the record."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.regions import Reach, Region, Site
from lanescope.sim.interpreter.residents import Indexes, Now
from lanescope.sim.operations.operation import Function
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.table import search

_READS = (AccessKind.READ, AccessKind.ATOMIC_READ, AccessKind.ATOMIC_UPDATE)


def recorded_reads(
    dispatch: Dispatch, step: int, allocation: int, size: int, lanes: NDArray[Any], offsets: Indexes
) -> Iterator[tuple[int, Indexes, Indexes]]:
    """Finds reads in the record: each batch, which of the given lanes it has, and at what rows."""
    batches, accesses = dispatch.batches, dispatch.accesses
    for batch in range(search(batches.step, step), search(batches.step, step, after=True)):
        alike = batches.allocation[batch] == allocation and batches.size_bytes[batch] == size
        if alike and batches.kind[batch] in _READS:
            first, count = int(batches.first[batch]), int(batches.count[batch])
            rows = accesses.lane[first : first + count].searchsorted(lanes.astype(np.uint32))
            rows = np.minimum(rows, count - 1)
            same = accesses.lane[first + rows] == lanes
            same &= accesses.offset[first + rows] == offsets
            yield batch, np.flatnonzero(same), rows[same]


class RecordedRegion(Region):
    def __init__(self, row: int, number: int, dispatch: Dispatch, now: Now) -> None:
        super().__init__(row, number, dispatch.allocations[row], now, None)
        self._dispatch = dispatch
        if self.allocation.initial is not None:
            self.hold(self.allocation.initial, None)  # for printf's strings

    def read(self, site: Site, reach: Reach, kind: AccessKind) -> NDArray[Any]:
        values = np.zeros((reach.lanes.count, site.size), np.uint8)
        step, lanes = self._now.base + site.code, reach.lanes.numbers
        found = recorded_reads(self._dispatch, step, self.row, site.size, lanes, reach.offsets)
        for batch, chosen, rows in found:
            values[chosen] = self._dispatch.batch_values(batch, returned=True)[rows]
        return values.reshape(-1).view(site.dtype)

    def write(self, *_: Any, **__: Any) -> None:
        """Whatever reads these bytes later has its own record."""

    def update(
        self, site: Site, reach: Reach, change: Function, operands: Sequence[NDArray[Any]]
    ) -> NDArray[Any]:
        return self.read(site, reach, AccessKind.ATOMIC_READ)
