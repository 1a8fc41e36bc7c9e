"""What one step did to memory, and what that cost."""

from dataclasses import dataclass, replace

import numpy as np

from lanescope.devices.traffic import bank_conflicts, sectors
from lanescope.replay.address import Address, address_of
from lanescope.replay.deferred import defer, later
from lanescope.replay.history import bytes_before
from lanescope.replay.machine import device_of
from lanescope.replay.moments import after_step, rows_before
from lanescope.sim.simulator import detail_at
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.lanes import WRITES, AccessKind, Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.record import Requests, accesses_through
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

    # For global and constant memory.
    sector_of: Ints | None = None  # the sector in which each starts, from the allocation's start
    sectors: int = 0
    fewest_sectors: int = 0
    # For local memory.
    bank_of: Ints | None = None
    bank_conflicts: int = 0

    @property
    def writes(self) -> bool:
        return self.kind in WRITES


defer(Request, "batch", "first_access")


@dataclass(frozen=True)
class Slot:
    """What a lane stored to. None stands for bytes that were never written."""

    address: Address
    before: bytes | None  # before the step
    stored: bytes
    after: bytes | None  # it differs from `stored` if a later lane wrote there too


def requests_at(dispatch: Dispatch, step: int, subgroup: int) -> list[Request]:
    """What a subgroup did to memory in one of the dispatch's own steps; mostly nothing, or one."""
    detail = detail_at(dispatch, step)
    found = (_request(detail, batch, subgroup) for batch in batches_at(detail, step))
    requests = [request for request in found if request is not None]
    return (
        requests if detail is dispatch else [_in_whole(dispatch, detail, step, r) for r in requests]
    )


def _in_whole(dispatch: Dispatch, detail: Dispatch, step: int, request: Request) -> Request:
    """With rows of a summary's full tables in place of its detail's, should anyone read them."""
    batch = request.batch - batches_at(detail, step).start
    access = request.first_access - accesses_through(detail, step - 1)
    return replace(
        request,
        batch=later(lambda: batches_at(dispatch, step)[batch]),
        first_access=later(lambda: rows_before(dispatch, step) + access),
    )


def _request(dispatch: Dispatch, batch: int, subgroup: int) -> Request | None:
    batches, device = dispatch.batches, device_of(dispatch)
    start, first_lane = int(batches.first[batch]), subgroup * dispatch.geometry.width
    lanes = dispatch.accesses.lane[start : start + int(batches.count[batch])]
    first, end = search(lanes, first_lane), search(lanes, first_lane + dispatch.geometry.width)
    if first == end:
        return None
    allocation, size = int(batches.allocation[batch]), int(batches.size_bytes[batch])
    offsets = dispatch.accesses.offset[start + first : start + end].astype(np.int64)
    request = Request(
        batch=batch,
        allocation=allocation,
        kind=AccessKind(batches.kind[batch]),
        size_bytes=size,
        first_access=start + first,
        lanes=lanes[first:end].astype(np.int64),
        offsets=offsets,
        addresses=[
            address_of(dispatch, allocation, first_lane, at, size) for at in offsets.tolist()
        ],
        data=dispatch.batch_values(batch)[first:end],
    )
    alone = Requests(np.array([batch]), np.array([start + first]), np.array([end - first]))
    if dispatch.allocations[allocation].space == Space.LOCAL:
        return replace(
            request,
            bank_of=offsets // device.bank_bytes % device.banks,
            bank_conflicts=int(bank_conflicts(dispatch, device, alone)[0]),
        )
    cost = sectors(dispatch, device, alone)
    return replace(
        request,
        sector_of=offsets // device.sector_bytes,
        sectors=int(cost.touched[0]),
        fewest_sectors=int(cost.fewest[0]),
    )


def batches_at(dispatch: Dispatch, step: int) -> range:
    """The rows of `Dispatch.batches` of one of its own steps: every lane's accesses, uncopied."""
    steps = dispatch.batches.step
    return range(search(steps, step), search(steps, step, after=True))


def store_slot(trace: Trace, step: int, lane: int) -> Slot | None:
    """The slot that a lane wrote in a trace-wide step; None if it wrote nothing."""
    command, own_step = trace.steps.locate(step)
    if (dispatch := trace.dispatch_of(command)) is None:
        return None
    for request in requests_at(
        detail_at(dispatch, own_step), own_step, lane // dispatch.geometry.width
    ):
        for row in np.flatnonzero((request.lanes == lane) & request.writes)[:1]:
            address = request.addresses[row]
            after = after_step(trace, dispatch, own_step)
            held = bytes_before(trace, address, replace(after, steps=own_step - 1))
            return Slot(
                address, held, request.data[row].tobytes(), bytes_before(trace, address, after)
            )
    return None
