"""Where a line's atomics go."""

from typing import NamedTuple

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.sites import sites_of
from lanescope.sim.cost.footprints import footprint_of
from lanescope.sim.cost.sample import sample_of
from lanescope.trace.arrays import Bools, changes, distinct
from lanescope.trace.lanes import Dispatch, Space


class Contention(NamedTuple):
    addresses: int  # for local memory, those of the sample
    busiest_offset: int  # these two are of the sample
    busiest_share: float


def contention_of(dispatch: Dispatch, wanted: Bools) -> Contention | None:
    """For some sites of one allocation. None if no work-items of a work-group share an address."""
    sample, sites = sample_of(dispatch), sites_of(dispatch).take(wanted)
    rows = wanted[sample.site]
    offsets = np.sort(sample.offset[rows])
    users = (sample.group, sample.lane)
    if len({len(distinct(each[rows] << 32 | sample.offset[rows])) for each in users}) == 1:
        return None
    firsts = np.flatnonzero(changes(offsets))
    counts, addresses = np.diff(firsts, append=len(offsets)), len(firsts)
    if dispatch.allocations[allocation := int(sites.allocation[0])].space is not Space.LOCAL:
        written = footprint_of(dispatch, allocation, device_of(dispatch)).written_exactly
        addresses = max(
            written * int(sites.accesses.sum()) // int(sites.size_bytes.sum()), addresses
        )
    return Contention(
        addresses, int(offsets[firsts[counts.argmax()]]), float(counts.max() / len(offsets))
    )
