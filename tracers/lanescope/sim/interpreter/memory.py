"""Follows pointers to regions. A bad access is a fault, and touches nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import (
    AccessMode,
    Bytes,
    ForbiddenAccess,
    MisalignedAddress,
    OutsideMemory,
    StrayPointer,
    UnwrittenMemory,
)
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.interpreter.faults import Faults
from lanescope.sim.interpreter.regions import (
    NUMBER_SHIFT,
    Reach,
    Region,
    Site,
    cell_dtype,
)
from lanescope.sim.interpreter.residents import Indexes, LaneSet, Now
from lanescope.sim.operations.operation import Function, Value
from lanescope.trace.api_trace import Access
from lanescope.trace.lanes import AccessKind, Allocation, FaultKind, Space
from lanescope.trace.scalars import scalar_in

REPORTED = np.uint64(0xFFFF << NUMBER_SHIFT)
"""Stands for a pointer whose fault has been reported: an access through it is dropped."""

_MODES: dict[Access, AccessMode] = {
    Access.READ: "read",
    Access.WRITE: "write",
    Access.READ | Access.WRITE: "update",
}


class Memory:
    def __init__(self, regions: dict[int, Region], now: Now, faults: Faults) -> None:
        self.regions = regions  # by number
        self._now = now
        self._faults = faults

    @property
    def stores(self) -> int:
        """Grows whenever any memory may have changed."""
        return sum(region.stores for region in self.regions.values())

    def region_of(self, pointer: Value) -> Region | None:
        return self.regions.get(int(pointer) >> NUMBER_SHIFT)

    def is_uniform(self, pointer: Value) -> bool:
        """Whether all the running lanes are sure to find the same bytes there."""
        if isinstance(pointer, np.ndarray):
            return False
        region = self.region_of(pointer)
        shared = region is None or region.allocation.space in (Space.GLOBAL, Space.CONSTANT)
        return shared or self._now.lanes.lone

    def load(
        self, site: Site, lanes: LaneSet, pointer: Value, kind: AccessKind = AccessKind.READ
    ) -> NDArray[Any]:
        """A load that faults gives zeros."""
        parts = []
        for region, reach in self._reach(site, lanes, pointer, Access.READ):
            parts.append((reach.rows, region.read(site, reach, kind)))
            self._check_defined(site, region, reach)
        self._faults.halt_if_due()
        return _assemble(parts, lanes.count, site.dtype)

    def store(
        self,
        site: Site,
        lanes: LaneSet,
        pointer: Value,
        values: NDArray[Any],
        kind: AccessKind = AccessKind.WRITE,
    ) -> None:
        for region, reach in self._reach(site, lanes, pointer, Access.WRITE):
            region.write(site, reach, kind, values[reach.rows])
        self._faults.halt_if_due()

    def update(
        self, site: Site, pointer: Value, change: Function, operands: Sequence[NDArray[Any]]
    ) -> NDArray[Any]:
        """An atomic read, change and write by the running lanes. It gives what they read."""
        lanes, parts = self._now.lanes, []
        for region, reach in self._reach(site, lanes, pointer, Access.READ | Access.WRITE):
            self._check_defined(site, region, reach)
            given = [operand[reach.rows] for operand in operands]
            parts.append((reach.rows, region.update(site, reach, change, given)))
        self._faults.halt_if_due()
        return _assemble(parts, lanes.count, site.dtype)

    def copy(
        self,
        site: Site,
        lanes: LaneSet,
        target: Value,
        source: Value,
        kinds: tuple[AccessKind, AccessKind] = (AccessKind.READ, AccessKind.WRITE),
    ) -> None:
        """Bytes that were never written stay so in the target: copying them is not using them."""
        parts, undefined = [], None
        for region, reach in self._reach(site, lanes, source, Access.READ):
            parts.append((reach.rows, region.read(site, reach, kinds[0])))
            if (missing := region.undefined(site, reach)) is not None:
                if undefined is None:
                    undefined = np.zeros((lanes.count, site.size), np.bool_)
                undefined[reach.rows] = missing
        values = _assemble(parts, lanes.count, cell_dtype(site.size))
        for region, reach in self._reach(site, lanes, target, Access.WRITE):
            missing = None if undefined is None else undefined[reach.rows]
            region.write(site, reach, kinds[1], values[reach.rows], missing)
        self._faults.halt_if_due()

    def _reach(
        self, site: Site, lanes: LaneSet, pointer: Value, access: Access
    ) -> Iterator[tuple[Region, Reach]]:
        """Sorts the lanes by the region that they access. Those that fault are left out."""
        pointers = lanes.array(pointer)
        # Nearly always they are all within one. An offset below 0 wraps to a huge one.
        region = self.region_of(pointers[0])
        if region and _allows(region.allocation, access):
            offsets = pointers - np.uint64(region.base)
            if int(offsets.max()) <= region.size - site.size:
                yield region, self._within(site, region, lanes, slice(None), offsets.view(np.intp))
                return
        numbers = pointers >> np.uint64(NUMBER_SHIFT)
        for number in np.unique(numbers[pointers != REPORTED]).tolist():
            rows = np.flatnonzero((numbers == number) & (pointers != REPORTED))
            region = self.regions.get(number)
            if region is None:
                self._report_stray(site, lanes.numbers[rows], int(pointers[rows[0]]), access)
                continue
            offsets = (pointers[rows] - np.uint64(region.base)).view(np.intp)
            good = self._permitted(site, region, lanes.numbers[rows], offsets, access)
            if good.any():
                rows = rows[good]
                yield region, self._within(site, region, lanes.part(rows), rows, offsets[good])

    def _within(
        self, site: Site, region: Region, lanes: LaneSet, rows: Indexes | slice, offsets: Indexes
    ) -> Reach:
        """For offsets that are within the region. Reports those that are misaligned."""
        bits = int(np.bitwise_or.reduce(offsets)) if site.size > 1 or site.alignment > 1 else 0
        if bits & (site.alignment - 1):
            # It still names bytes of its own allocation, and so is carried out.
            bad = (offsets & (site.alignment - 1)) != 0
            first = int(offsets[bad][0])
            evidence = MisalignedAddress(
                memory=region.allocation.name, offset_bytes=first, alignment=site.alignment
            )
            self._report(FaultKind.MISALIGNED, site, region, lanes.numbers[bad], first, evidence)
        return Reach(lanes, rows, offsets, aligned=not bits & (site.size - 1))

    def _permitted(
        self,
        site: Site,
        region: Region,
        lanes: NDArray[np.uint32],
        offsets: Indexes,
        access: Access,
    ) -> NDArray[np.bool_]:
        """Which lanes may make their access. Reports the others."""
        allocation = region.allocation
        good = (offsets >= 0) & (offsets <= region.size - site.size)
        if not good.all():
            first = int(offsets[~good][0])
            outside = outside_memory(allocation, first, site.size, _MODES[access])
            self._report(FaultKind.OUT_OF_BOUNDS, site, region, lanes[~good], first, outside)
        if good.any() and not _allows(allocation, access):
            first = int(offsets[good][0])
            target = bytes_at(allocation, first, site.size)
            denied = ForbiddenAccess(
                mode=_MODES[access], target=target, is_read_only=allocation.readable
            )
            if site.needed is None or site.needed.any():  # `v[i].x = 1` loads `v[i]` to no purpose.
                self._report(FaultKind.ACCESS_VIOLATION, site, region, lanes[good], first, denied)
            good[:] = False
        return good

    def _check_defined(self, site: Site, region: Region, reach: Reach) -> None:
        undefined = region.undefined(site, reach)
        if undefined is None:
            return
        bad = (undefined if site.needed is None else undefined & site.needed).any(axis=1)
        if np.any(bad):
            first = int(reach.offsets[bad][0])
            evidence = UnwrittenMemory(target=bytes_at(region.allocation, first, site.size))
            lanes = reach.lanes.numbers[bad]
            self._report(FaultKind.UNINITIALISED_READ, site, region, lanes, first, evidence)

    def _report_stray(
        self, site: Site, lanes: NDArray[np.uint32], address: int, access: Access
    ) -> None:
        evidence = stray_pointer(address, site.size, _MODES[access])
        self._faults.add(FaultKind.OUT_OF_BOUNDS, site.code, lanes, evidence, halt_later=True)

    def _report(
        self,
        kind: FaultKind,
        site: Site,
        region: Region,
        lanes: NDArray[np.uint32],
        offset: int,
        evidence: SavedEvidence,
    ) -> None:
        self._faults.add(
            kind, site.code, lanes, evidence, allocation=region.row, offset=offset, halt_later=True
        )


def _allows(allocation: Allocation, access: Access) -> bool:
    can_read = allocation.readable or access is Access.WRITE
    return can_read and (allocation.writable or access is Access.READ)


def _assemble(
    parts: list[tuple[Indexes | slice, NDArray[Any]]], count: int, dtype: np.dtype[Any]
) -> NDArray[Any]:
    """Joins the values that each region gave for its rows. Other rows are zero."""
    if len(parts) == 1 and len(parts[0][1]) == count:
        return parts[0][1]
    values = np.zeros(count, dtype)
    for rows, part in parts:
        values[rows] = part
    return values


def outside_memory(
    allocation: Allocation, offset: int, size: int, mode: AccessMode
) -> OutsideMemory:
    return OutsideMemory(
        mode=mode,
        target=bytes_at(allocation, offset, size),
        elements=allocation.size_bytes // _element_bytes(allocation),
        memory_bytes=allocation.size_bytes,
    )


def stray_pointer(address: int, size: int, mode: AccessMode) -> StrayPointer:
    # A small negative offset from null borrows from the top bits.
    is_null = address >> NUMBER_SHIFT in (0, 0xFFFF)
    return StrayPointer(mode=mode, size_bytes=size, is_null=is_null, address=address)


def bytes_at(allocation: Allocation, offset: int, size: int) -> Bytes:
    name = _source_name(allocation, offset, size)
    return Bytes(memory=allocation.name, offset_bytes=offset, size_bytes=size, name=name)


def _source_name(allocation: Allocation, offset: int, size: int) -> str:
    """Some bytes of an allocation as the source would name them; empty if it cannot."""
    if allocation.image and (texel := allocation.image.texel_at(offset)):
        return f"{allocation.name}{texel}"
    element, first = _element_bytes(allocation), scalar_in(allocation, offset)
    if offset % element == 0 and size % element == 0:
        if offset == 0 and size == allocation.size_bytes:
            return allocation.name
        low, high = offset // element, (offset + size) // element - 1
        return f"{allocation.name}[{low}..{high}]" if high > low else f"{allocation.name}[{low}]"
    return first.name if (first.offset_bytes, first.dtype.itemsize) == (offset, size) else ""


def _element_bytes(allocation: Allocation) -> int:
    """Of what an index counts in the source: a number, a vector or a struct."""
    struct = allocation.struct
    return struct.size_bytes if struct else np.dtype(allocation.dtype).itemsize
