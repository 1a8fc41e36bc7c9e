"""What accesses cost the memory system: sectors of global memory, and conflicts among banks.

A request is one subgroup's part of a batch. Most requests are plain, and their lowest and highest
address tell their cost; only the others are sorted.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.replay.arrays import Bools, Ints, changes, divided, totals
from lanescope.replay.derived import derived
from lanescope.replay.record import stretches
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import spans

_CHUNK = 1 << 17  # accesses; working arrays of this size stay in the cache


@dataclass(frozen=True, eq=False)
class Requests:
    """`count` consecutive accesses, from `first`, by lanes of one subgroup."""

    batch: Ints
    first: Ints
    count: Ints

    def take(self, rows: Ints | Bools | slice) -> "Requests":
        return Requests(self.batch[rows], self.first[rows], self.count[rows])


@derived()
def requests_of(dispatch: Dispatch) -> Requests:
    batches, lanes = dispatch.batches, dispatch.accesses.lane
    if len(batches) == len(lanes) and batches.count.all():
        return Requests(np.arange(len(lanes)), batches.first, np.ones(len(lanes), np.int64))
    starts = np.ones(len(lanes) + 1, np.bool_)
    for start in range(0, len(lanes), _CHUNK):
        subgroup = divided(lanes[start : start + _CHUNK + 1], dispatch.geometry.width)
        np.not_equal(subgroup[1:], subgroup[:-1], out=starts[start + 1 : start + len(subgroup)])
    starts[batches.first] = True
    edges = np.flatnonzero(starts)
    in_batch = np.diff(edges.searchsorted(batches.first), append=len(edges) - 1)
    return Requests(np.repeat(np.arange(len(batches)), in_batch), edges[:-1], np.diff(edges))


def sectors(dispatch: Dispatch, device: DeviceModel, requests: Requests) -> tuple[Ints, Ints]:
    """For each request, the sectors that it touches and the fewest that could hold its bytes."""
    touched, needed = np.empty((2, len(requests.first)), np.int64)
    unit = device.sector_bytes
    for part in _chunks(requests):
        some = requests.take(part)
        offsets, starts = _offsets(dispatch, some)
        size = dispatch.batches.size_bytes[some.batch].astype(np.int64)
        lowest = np.minimum.reduceat(offsets, starts).astype(np.int64)
        span = np.maximum.reduceat(offsets, starts) - lowest + size
        steps = np.diff(offsets, prepend=offsets[:1])
        steps[starts] = size
        solid = np.minimum.reduceat(steps, starts) == np.maximum.reduceat(steps, starts)
        touched[part] = (lowest + span - 1) // unit - lowest // unit + 1
        needed[part] = -(-span // unit)
        if len(rest := np.flatnonzero(~solid & (span != size))):
            request, offset = _distinct(dispatch, some.take(rest))
            request_sector = _units_touched(request, offset, size[rest][request], unit)
            touched[part][rest] = totals(request_sector[0], None, len(rest))
            held = np.minimum(totals(request, None, len(rest)) * size[rest], span[rest])
            needed[part][rest] = np.minimum(-(-held // unit), touched[part][rest])
    return touched, needed


def bank_conflicts(dispatch: Dispatch, device: DeviceModel, requests: Requests) -> Ints:
    """For each request, the passes that it takes beyond the fewest that its words need.

    A bank gives one word in a pass, to any number of lanes.
    """
    conflicts = np.zeros(len(requests.first), np.int64)
    banks, unit = device.banks, device.bank_bytes
    for part in _chunks(requests):
        some = requests.take(part)
        offsets, starts = _offsets(dispatch, some)
        size = dispatch.batches.size_bytes[some.batch].astype(np.int64)
        last_word = divided(np.maximum.reduceat(offsets, starts) + size - 1, unit)
        first_word = divided(np.minimum.reduceat(offsets, starts), unit)
        if len(rest := np.flatnonzero(last_word - first_word >= banks)):
            request, offset = _distinct(dispatch, some.take(rest))
            request, word = _units_touched(request, offset, size[rest][request], unit)
            asked = totals(request * banks + word % banks, None, len(rest) * banks)
            fewest = -(-totals(request, None, len(rest)) // banks)
            conflicts[part][rest] = asked.reshape(-1, banks).max(axis=1) - fewest
    return conflicts


def _chunks(requests: Requests) -> list[slice]:
    ends = np.cumsum(requests.count)
    total = int(ends[-1]) if len(ends) else 0
    cuts = np.unique(np.append(ends.searchsorted(np.arange(0, total, _CHUNK), "right"), len(ends)))
    return [slice(start, end) for start, end in pairwise(cuts)]


def _offsets(dispatch: Dispatch, requests: Requests) -> tuple[NDArray[np.uint32], Ints]:
    """The requests' offsets, and where each request starts among them."""
    offsets = stretches(requests.first, requests.count, dispatch.accesses.offset)[0]
    return offsets, np.cumsum(requests.count) - requests.count


def _distinct(dispatch: Dispatch, requests: Requests) -> tuple[Ints, Ints]:
    """Each request's number beside each of its offsets, rising and without repeats."""
    keys = np.repeat(np.arange(len(requests.first)) << 32, requests.count)
    keys |= _offsets(dispatch, requests)[0]
    if (keys[1:] < keys[:-1]).any():
        keys.sort()
    keys = keys[changes(keys)]
    return keys >> 32, keys & 0xFFFFFFFF


def _units_touched(request: Ints, offset: Ints, size: Ints, unit: int) -> tuple[Ints, Ints]:
    """The same for the sectors or words that those accesses cover."""
    first, last = divided(offset, unit), divided(offset + size - 1, unit)
    # An access may begin in the unit where the one before it ended.
    first[1:] = np.where(
        request[1:] == request[:-1], np.maximum(first[1:], last[:-1] + 1), first[1:]
    )
    new = last - first + 1
    if new.max() == 1:
        return request[new == 1], first[new == 1]
    return np.repeat(request, new), spans(first, new)
