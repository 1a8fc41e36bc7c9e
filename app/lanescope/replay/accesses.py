"""What one step did to memory, and what that cost."""

from dataclasses import dataclass

import numpy as np

from lanescope.replay.address import Address, address_of
from lanescope.replay.arrays import Bytes, Ints
from lanescope.replay.history import bytes_at
from lanescope.replay.machine import device_of
from lanescope.replay.record import accesses_through
from lanescope.replay.traffic import Requests, bank_conflicts, sectors
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.table import search


@dataclass(frozen=True, eq=False)
class Request:
    """One subgroup's accesses to one allocation in one step. Arrays have a row for each."""

    batch: int
    allocation: int
    kind: AccessKind
    size_bytes: int
    first_access: int
    lanes: Ints
    offsets: Ints  # in bytes, within the allocation
    addresses: list[Address]
    data: Bytes  # what each read or wrote

    # For global and constant memory; None and 0 for local memory.
    sector_of: Ints | None  # the sector in which each starts, from the allocation's start
    sectors: int
    fewest_sectors: int
    # For local memory.
    bank_of: Ints | None
    bank_conflicts: int

    @property
    def writes(self) -> bool:
        return self.kind in WRITES


@dataclass(frozen=True)
class Slot:
    """What a lane stored to. None stands for bytes that were never written."""

    address: Address
    before: bytes | None  # before the step
    stored: bytes
    after: bytes | None  # it differs from `stored` if a later lane wrote there too


def requests_at(dispatch: Dispatch, step: int, subgroup: int) -> list[Request]:
    """What a subgroup did to memory in one of the dispatch's own steps; mostly nothing, or one."""
    batches, width, device = dispatch.batches, dispatch.geometry.width, device_of(dispatch)
    found = []
    for batch in batches_at(dispatch, step):
        start = int(batches.first[batch])
        lanes = dispatch.accesses.lane[start : start + int(batches.count[batch])]
        first, end = search(lanes, subgroup * width), search(lanes, (subgroup + 1) * width)
        if first == end:
            continue
        allocation, size = int(batches.allocation[batch]), int(batches.size_bytes[batch])
        offsets = dispatch.accesses.offset[start + first : start + end].astype(np.int64)
        one = Requests(*np.array([[batch], [start + first], [end - first]]))
        local = dispatch.allocations[allocation].space == Space.LOCAL
        touched, fewest, _ = np.zeros((3, 1), int) if local else sectors(dispatch, device, one)
        lane = subgroup * width
        found.append(
            Request(
                batch,
                allocation,
                AccessKind(batches.kind[batch]),
                size,
                start + first,
                lanes[first:end].astype(np.int64),
                offsets,
                [address_of(dispatch, allocation, lane, at, size) for at in offsets.tolist()],
                dispatch.batch_values(batch)[first:end],
                None if local else offsets // device.sector_bytes,
                int(touched[0]),
                int(fewest[0]),
                offsets // device.bank_bytes % device.banks if local else None,
                int(bank_conflicts(dispatch, device, one)[0]) if local else 0,
            )
        )
    return found


def batches_at(dispatch: Dispatch, step: int) -> range:
    """The rows of `Dispatch.batches` of one of its own steps: every lane's accesses, uncopied."""
    steps = dispatch.batches.step
    return range(search(steps, step), search(steps, step, after=True))


def store_slot(trace: Trace, step: int, lane: int) -> Slot | None:
    """The slot that a lane wrote in a trace-wide step; None if it wrote nothing."""
    command, own_step = trace.steps.locate(step)
    if (dispatch := trace.dispatch_of(command)) is None:
        return None
    for request in requests_at(dispatch, own_step, lane // dispatch.geometry.width):
        for row in np.flatnonzero((request.lanes == lane) & request.writes)[:1]:
            address = request.addresses[row]
            before = bytes_at(trace, address, step, accesses_through(dispatch, own_step - 1))
            after = bytes_at(trace, address, step, accesses_through(dispatch, own_step))
            return Slot(address, before, request.data[row].tobytes(), after)
    return None
