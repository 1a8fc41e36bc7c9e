"""One subgroup's latest use of memory, for drawing beside it. Steps are the dispatch's own."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lanescope.replay.accesses import Request, batches_at, requests_at
from lanescope.replay.for_views.recent import last_request_step
from lanescope.replay.lanes import LaneState, lane_states
from lanescope.replay.machine import device_of
from lanescope.sim.simulator import detail_at
from lanescope.trace.lanes import AccessKind, Dispatch, Fault, Space
from lanescope.trace.table import NONE


@dataclass(frozen=True, eq=False)
class Traffic:
    """One subgroup's part in one step."""

    dispatch: Dispatch  # the detail that has the step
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

    @cached_property
    def refused(self) -> list[int]:
        """The subgroup's lanes whose access in this step was bad, and so was not made."""
        dispatch, fault = self.dispatch, self.fault
        if fault is None or dispatch.allocations[fault.allocation].space == Space.PRIVATE:
            return []
        (states,) = lane_states(dispatch, fault.step, [self.subgroup])
        ran = np.flatnonzero(states == LaneState.ACTIVE) + self.subgroup * dispatch.geometry.width
        made = [] if self.steps_ago else [each.lanes.tolist() for each in self.requests]
        return sorted(set(ran.tolist()).difference(*made))


def traffic_at(dispatch: Dispatch, step: int, lane: int, last: Traffic | None = None) -> Traffic:
    """What this step did; or if it used no memory, what the lane's subgroup did last.

    Of the step's subgroups it takes the lane's, or else the first. Where `last` is of the same
    requests, it gives the same list of them.
    """
    dispatch = detail_at(dispatch, step)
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
    banks, each = device_of(dispatch).banks, _words(dispatch, request)
    asked = Counter(word % banks for word in set().union(*each))
    return [any(asked[word % banks] > 1 for word in words) for words in each]


def banks_used(dispatch: Dispatch, request: Request) -> list[list[int]]:
    """For each access to local memory, the bank of each word: a vector takes several."""
    banks = device_of(dispatch).banks
    return [[word % banks for word in words[:banks]] for words in _words(dispatch, request)]


def _words(dispatch: Dispatch, request: Request) -> list[range]:
    size = device_of(dispatch).bank_bytes
    return [
        range(offset // size, (offset + request.size_bytes - 1) // size + 1)
        for offset in request.offsets.tolist()
    ]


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
