"""Memory traffic, summed for each site: one kind of access by one instruction to one allocation."""

import numpy as np

from lanescope.devices import traffic
from lanescope.devices.model import device_of
from lanescope.trace.arrays import Ints, distinct
from lanescope.trace.derived import derived
from lanescope.trace.lanes import AccessKind, Dispatch, Space
from lanescope.trace.record import ASYNC, Requests, among
from lanescope.trace.summary import Sites

_SECTOR_SUMS = ("sectors", "fewest_sectors", "scattered_sectors")  # as in `traffic.Sectors`
_SUMS = ("requests", "accesses", "size_bytes", *_SECTOR_SUMS, "conflicts")
_FIRSTS = ("first_step", "wasteful_step")
_NEVER = np.iinfo(np.int64).max


@derived()
def sites_of(dispatch: Dispatch) -> Sites:
    """Only a summary's have their unread bytes."""
    if dispatch.summary:
        return dispatch.summary.sites
    sums = SiteSums(dispatch)
    sums.add(dispatch)
    return sums.sites()[1]


def site_keys(dispatch: Dispatch) -> Ints:
    """For each batch, a number that only its site has. They rise in the order of `Sites`."""
    batches = dispatch.batches
    keys: Ints = batches.code.astype(np.int64) * len(dispatch.allocations) + batches.allocation
    return keys * len(AccessKind) + batches.kind


class SiteSums:
    """Takes a dispatch's record whole, or in parts."""

    def __init__(self, dispatch: Dispatch) -> None:
        self._shape = len(dispatch.code) or 1, len(dispatch.allocations) or 1, len(AccessKind)
        self._device = device_of(dispatch)
        self._is_local = np.array([a.space == Space.LOCAL for a in dispatch.allocations], np.bool_)
        self._keys = np.empty(0, np.int64)
        self._columns = {name: np.empty(0, np.int64) for name in (*_SUMS, *_FIRSTS)}

    def add(self, part: Dispatch) -> None:
        keys = site_keys(part)
        self._make_room(distinct(keys))
        site = self._keys.searchsorted(keys)
        for requests in traffic.request_chunks(part):
            self._add(part, requests, site[requests.batch])

    def sites(self) -> tuple[Ints, Sites]:
        """With the key of each."""
        code, allocation, kind = np.unravel_index(self._keys, self._shape)
        columns = {name: np.where(each == _NEVER, 0, each) for name, each in self._columns.items()}
        return self._keys, Sites(code=code, allocation=allocation, kind=kind, **columns)

    def _make_room(self, keys: Ints) -> None:
        new = keys[~np.isin(keys, self._keys)]
        places = self._keys.searchsorted(new)
        self._keys = np.insert(self._keys, places, new)
        for name, column in self._columns.items():
            self._columns[name] = np.insert(column, places, _NEVER if name in _FIRSTS else 0)

    def _add(self, part: Dispatch, requests: Requests, site: Ints) -> None:
        batches, sums = part.batches, self._columns
        np.add.at(sums["requests"], site, 1)
        np.add.at(sums["accesses"], site, requests.count)
        np.add.at(sums["size_bytes"], site, requests.count * batches.size_bytes[requests.batch])
        local = self._is_local[batches.allocation[requests.batch]]
        wasteful = np.zeros(len(site), np.bool_)
        if not local.all():
            others = ~local if local.any() else slice(None)
            costs = traffic.sectors(part, self._device, requests.take(others))
            for name, cost in zip(_SECTOR_SUMS, costs, strict=True):
                np.add.at(sums[name], site[others], cost)
            wasteful[others] = costs.scattered > 0
        if (banked := local & ~among(batches.kind[requests.batch], ASYNC)).any():
            conflicts = traffic.bank_conflicts(part, self._device, requests.take(banked))
            np.add.at(sums["conflicts"], site[banked], conflicts)
            wasteful[banked] = conflicts > 0
        step = batches.step[requests.batch]
        np.minimum.at(sums["first_step"], site, step)
        np.minimum.at(sums["wasteful_step"], site[wasteful], step[wasteful])
