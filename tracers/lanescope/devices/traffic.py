"""What accesses cost the memory system: sectors of global memory, and conflicts among banks.

A request is one subgroup's part of a batch. Most requests are plain, and their lowest and highest
address tell their cost; only the others are sorted.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.trace.arrays import Ints, changes, distinct, divided, totals
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.record import Requests, each_batch_is_one_access, stretches
from lanescope.trace.table import spans

_CHUNK = 1 << 17  # accesses; working arrays of this size stay in the cache


class Sectors(NamedTuple):
    """A figure for each request."""

    touched: Ints
    fewest: Ints  # that could hold its bytes
    scattered: Ints  # those beyond what they would take if adjacent lanes had adjacent addresses


@derived()
def requests_of(dispatch: Dispatch) -> Requests:
    batches, lanes = dispatch.batches, dispatch.accesses.lane
    if each_batch_is_one_access(dispatch):
        return Requests(np.arange(len(lanes)), batches.first, np.ones(len(lanes), np.int64))
    starts = np.ones(len(lanes) + 1, np.bool_)
    for start in range(0, len(lanes), _CHUNK):
        subgroup = divided(lanes[start : start + _CHUNK + 1], dispatch.geometry.width)
        np.not_equal(subgroup[1:], subgroup[:-1], out=starts[start + 1 : start + len(subgroup)])
    starts[batches.first] = True
    edges = np.flatnonzero(starts)
    in_batch = np.diff(edges.searchsorted(batches.first), append=len(edges) - 1)
    return Requests(np.repeat(np.arange(len(batches)), in_batch), edges[:-1], np.diff(edges))


def request_chunks(dispatch: Dispatch) -> Iterator[Requests]:
    """All the requests, in pieces of a size for `sectors` and `bank_conflicts`."""
    count = len(dispatch.accesses)
    if each_batch_is_one_access(dispatch):
        for start in range(0, count, _CHUNK // 4):
            rows = np.arange(start, min(start + _CHUNK // 4, count))
            yield Requests(rows, rows, np.ones(len(rows), np.int64))
        return
    requests = requests_of(dispatch)
    cuts = requests.first.searchsorted(np.append(np.arange(0, count, _CHUNK), count))
    for start, end in pairwise(distinct(cuts).tolist()):
        yield requests.take(slice(start, end))


def sectors(dispatch: Dispatch, device: DeviceModel, requests: Requests) -> Sectors:
    unit, (offsets, starts) = device.sector_bytes, _offsets(dispatch, requests)
    size = dispatch.batches.size_bytes[requests.batch].astype(np.int64)
    gaps = np.ones(len(offsets), np.bool_)
    np.not_equal(offsets[1:] - offsets[:-1], int(size[0]), out=gaps[1:])
    gaps[starts] = False
    solid = size == size[0]
    if gaps.any():
        solid &= ~np.logical_or.reduceat(gaps, starts)
    if solid.all():
        lowest, span = offsets[starts].astype(np.int64), requests.count * size
    else:
        lowest, span = _extent(offsets, starts, size)
    touched = divided(lowest + span - 1, unit) - divided(lowest, unit) + 1
    found = Sectors(touched, divided(span + (unit - 1), unit), np.zeros(len(span), np.int64))
    if len(rest := np.flatnonzero(~solid & (span != size))):
        size, span = size[rest], span[rest]
        request, offset = _distinct(dispatch, requests.take(rest))
        count = totals(_units_touched(request, offset, size[request], unit)[0], None, len(rest))
        held = np.minimum(totals(request, None, len(rest)) * size, span)
        found.touched[rest], found.fewest[rest] = count, np.minimum(-(-held // unit), count)
        first, lanes = requests.first[rest], dispatch.accesses.lane
        abreast = lanes[first + requests.count[rest] - 1] - lanes[first] + np.int64(1)
        adjacent = -(-abreast * size // unit)
        found.scattered[rest] = np.maximum(count - adjacent, 0) * (held < span)
    return found


def bank_conflicts(dispatch: Dispatch, device: DeviceModel, requests: Requests) -> Ints:
    """For each request, the passes that it takes beyond the fewest that its words need.

    A bank gives one word in a pass, to any number of lanes.
    """
    banks, unit = device.banks, device.bank_bytes
    size = dispatch.batches.size_bytes[requests.batch].astype(np.int64)
    lowest, span = _extent(*_offsets(dispatch, requests), size)
    conflicts = np.zeros(len(span), np.int64)
    words = divided(lowest + span - 1, unit) - divided(lowest, unit) + 1
    if len(rest := np.flatnonzero(words > banks)):
        request, offset = _distinct(dispatch, requests.take(rest))
        request, word = _units_touched(request, offset, size[rest][request], unit)
        asked = totals(request * banks + word % banks, None, len(rest) * banks)
        fewest = -(-totals(request, None, len(rest)) // banks)
        conflicts[rest] = asked.reshape(-1, banks).max(axis=1) - fewest
    return conflicts


def _extent(offsets: NDArray[np.uint32], starts: Ints, size: Ints) -> tuple[Ints, Ints]:
    """Each request's lowest offset, and the bytes from there to the end of its highest access."""
    if len(offsets) == len(starts):
        return offsets.astype(np.int64), size
    lowest = np.minimum.reduceat(offsets, starts).astype(np.int64)
    return lowest, np.maximum.reduceat(offsets, starts) - lowest + size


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
