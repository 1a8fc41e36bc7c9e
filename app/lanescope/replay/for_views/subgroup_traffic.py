"""One subgroup's latest use of memory, for drawing beside it. Steps are the dispatch's own."""

from collections import Counter
from dataclasses import dataclass, replace

from lanescope.replay.accesses import Request, batches_at, requests_at
from lanescope.replay.for_views.recent import last_request_step
from lanescope.replay.machine import device_of
from lanescope.trace.lanes import AccessKind, Dispatch, Fault
from lanescope.trace.table import NONE


@dataclass(frozen=True, eq=False)
class Traffic:
    """One subgroup's part in one step."""

    dispatch: Dispatch
    subgroup: int
    requests: list[Request]
    step: int
    steps_ago: int

    def has(self, lane: int | None) -> bool:
        return lane is not None and lane // self.dispatch.geometry.width == self.subgroup

    @property
    def fault(self) -> Fault | None:
        """A bad access in this step. Another subgroup's counts only if this one made no access."""
        for fault in self.dispatch.faults:
            is_now = fault.step == self.step + self.steps_ago and fault.allocation != NONE
            if is_now and (any(map(self.has, fault.lanes)) or self.steps_ago or not self.requests):
                return fault
        return None


def traffic_at(dispatch: Dispatch, step: int, lane: int, last: Traffic | None = None) -> Traffic:
    """What this step did; or if it used no memory, what the lane's subgroup did last.

    Of the step's subgroups it takes the lane's, or else the first. Where `last` is of the same
    requests, it gives the same list of them.
    """
    width, batches = dispatch.geometry.width, dispatch.batches
    subgroup = lane // width
    at, rows = last_request_step(dispatch, step, subgroup), batches_at(dispatch, step)
    if at != step and rows and batches.count[rows[0]]:
        at, subgroup = step, int(dispatch.accesses.lane[batches.first[rows[0]]]) // width
    if last is not None and (last.dispatch, last.subgroup, last.step) == (dispatch, subgroup, at):
        return replace(last, steps_ago=step - at)
    return Traffic(dispatch, subgroup, requests_at(dispatch, at, subgroup), at, step - at)


def in_conflict(dispatch: Dispatch, request: Request) -> list[bool]:
    """For each access to local memory, whether its bank was asked for another word too."""
    if not request.bank_conflicts:
        return [False] * len(request.offsets)
    device = device_of(dispatch)
    words = (request.offsets // device.bank_bytes).tolist()
    asked = Counter(word % device.banks for word in set(words))
    return [asked[word % device.banks] > 1 for word in words]


def atomic_queues(request: Request) -> list[int]:
    """For each access, how many go one after another at its address: atomic updates share none."""
    offsets = request.offsets.tolist()
    if request.kind != AccessKind.ATOMIC_UPDATE:
        return [1] * len(offsets)
    counts = Counter(offsets)
    return [counts[offset] for offset in offsets]


def moved_bytes(dispatch: Dispatch, request: Request, row: int) -> range:
    """What memory moves for one access, as offsets in its region: if global, whole sectors."""
    address = request.addresses[row]
    start, length = address.offset_bytes, address.size_bytes
    if request.sector_of is not None:
        sector = device_of(dispatch).sector_bytes
        into_sector = int(request.offsets[row]) % sector
        start, length = start - into_sector, -(-(into_sector + length) // sector) * sector
    return range(start, start + length)
