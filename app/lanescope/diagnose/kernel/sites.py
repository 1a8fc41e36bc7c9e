"""Memory traffic, summed for each site: one kind of access by one instruction to one allocation."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.devices import traffic
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.replay.machine import device_of
from lanescope.trace.arrays import Bools, is_any
from lanescope.trace.derived import derived
from lanescope.trace.lanes import AccessKind, Dispatch, Space
from lanescope.trace.record import ASYNC, Requests, among
from lanescope.trace.table import Column, Table

_KINDS = len(AccessKind)
_MOST_EXAMPLES = 4096
_SECTOR_SUMS = ("sectors", "fewest_sectors", "scattered_sectors")  # as in `traffic.Sectors`
_SUMS = ("requests", "size_bytes", *_SECTOR_SUMS, "conflicts")


class Sites(Table):
    code = Column(np.int64)
    allocation = Column(np.int64)
    kind = Column(np.uint8)
    requests = Column(np.int64)
    size_bytes = Column(np.int64)
    sectors = Column(np.int64)
    fewest_sectors = Column(np.int64)
    scattered_sectors = Column(np.int64)
    conflicts = Column(np.int64)


@derived()
def sites_of(dispatch: Dispatch) -> Sites:
    batches, device = dispatch.batches, device_of(dispatch)
    allocations = len(dispatch.allocations)
    sums = {name: np.zeros(len(dispatch.code) * allocations * _KINDS, np.int64) for name in _SUMS}
    is_local = np.array([each.space == Space.LOCAL for each in dispatch.allocations], np.bool_)
    for requests in traffic.request_chunks(dispatch):
        allocation, kind = batches.allocation[requests.batch], batches.kind[requests.batch]
        site = (batches.code[requests.batch].astype(np.intp) * allocations + allocation) * _KINDS
        site += kind
        np.add.at(sums["requests"], site, 1)
        np.add.at(sums["size_bytes"], site, requests.count * batches.size_bytes[requests.batch])
        local = is_local[allocation]
        if not local.all():
            others = ~local if local.any() else slice(None)
            costs = traffic.sectors(dispatch, device, requests.take(others))
            for name, cost in zip(_SECTOR_SUMS, costs, strict=True):
                np.add.at(sums[name], site[others], cost)
        if (banked := local & ~among(kind, ASYNC)).any():
            conflicts = traffic.bank_conflicts(dispatch, device, requests.take(banked))
            np.add.at(sums["conflicts"], site[banked], conflicts)
    used = np.flatnonzero(sums["requests"])
    shape = len(dispatch.code) or 1, allocations or 1, _KINDS
    keys = dict(zip(("code", "allocation", "kind"), np.unravel_index(used, shape), strict=True))
    return Sites(**keys, **{name: column[used] for name, column in sums.items()})


def by_line(context: KernelContext, wanted: Bools) -> Iterator[Sites]:
    """Some of the sites, gathered by source line and allocation."""
    sites = sites_of(context.dispatch).take(wanted)
    key = context.line_ids[sites.code] * len(context.dispatch.allocations) + sites.allocation
    for each in dict.fromkeys(key.tolist()):
        yield sites.take(key == each)


class Example(NamedTuple):
    """A request that a finding can lead to."""

    step: int
    lanes: list[int]  # its first two
    offset_bytes: int
    stride_bytes: int  # between most neighbours; 0 if there is none such


def worst_request(
    dispatch: Dispatch, sites: Sites, cost: Callable[[Requests], NDArray[Any]]
) -> Example:
    """The costliest among the first requests of some sites of one allocation."""
    batches, accesses, requests = dispatch.batches, dispatch.accesses, traffic.requests_of(dispatch)
    wanted = is_any(batches.code, sites.code) & (batches.allocation == sites.allocation[0])
    examples = requests.take(np.flatnonzero(wanted[requests.batch])[:_MOST_EXAMPLES])
    worst = int(cost(examples).argmax())
    first = int(examples.first[worst])
    return Example(
        int(batches.step[examples.batch[worst]]),
        accesses.lane[first : first + 2].tolist(),
        int(accesses.offset[first]),
        _usual_stride(dispatch, first, int(examples.count[worst])),
    )


def _usual_stride(dispatch: Dispatch, first: int, count: int) -> int:
    """The distance in bytes between most neighbours in a request; 0 if there is none such."""
    gaps = np.abs(np.diff(dispatch.accesses.offset[first : first + count].astype(np.int64)))
    middle = int(np.sort(gaps)[len(gaps) // 2]) if len(gaps) else 0
    return middle if (gaps == middle).sum() * 2 > len(gaps) else 0
