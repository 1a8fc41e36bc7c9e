"""How much of each allocation a dispatch touches, each byte counted once."""

from typing import NamedTuple

import numpy as np

from lanescope.devices.model import DeviceModel
from lanescope.trace.arrays import Ints, distinct, divided
from lanescope.trace.lanes import Dispatch
from lanescope.trace.record import READS, among, is_write, stretches


class Footprint(NamedTuple):
    """In bytes, rounded out to what the memory moves."""

    fetched: int  # whole bursts: of what is read, or of sectors that are only partly written
    read: int  # whole sectors
    written: int  # likewise
    written_exactly: int
    atomic_blocks: int  # how many of those that share a queue it writes in


def footprint_of(dispatch: Dispatch, allocation: int, device: DeviceModel) -> Footprint:
    reads, writes = (_of_summary if dispatch.summary else _of_record)(dispatch, allocation, device)
    sector, burst = device.sector_bytes, max(device.burst_bytes, device.sector_bytes)
    written = _units(writes, sector) * sector
    exactly = int((writes[1] - writes[0]).sum())
    filled = _units(writes, burst) * burst * min(2 * (written - exactly) / max(written, 1), 1)
    return Footprint(
        max(_units(reads, burst) * burst, round(filled)),
        _units(reads, sector) * sector,
        written,
        exactly,
        _units(writes, device.atomic_block_bytes),
    )


_Ranges = tuple[Ints, Ints]
"""Starts and ends, both rising."""


def _units(ranges: _Ranges, unit: int) -> int:
    first, last = divided(ranges[0], unit), divided(ranges[1] - 1, unit)
    return int((last - first + 1).sum() - np.maximum(last[:-1] + 1 - first[1:], 0).sum())


def _of_summary(dispatch: Dispatch, allocation: int, device: DeviceModel) -> list[_Ranges]:
    assert dispatch.summary is not None
    bits = dispatch.summary.read.get(allocation, np.empty(0, np.uint8))
    octets = 4 if device.sector_bytes % 32 == 0 else 1  # of those bits, that are taken together
    words = np.append(bits, np.zeros(-len(bits) % octets, np.uint8)).view(f"u{octets}")
    edges = np.flatnonzero(np.diff(words != 0, prepend=False, append=False)) * 8 * octets
    writers = dispatch.summary.writers.of(allocation)
    starts = writers.offset_bytes.astype(np.int64)
    return [(edges[::2], edges[1::2]), (starts, starts + writers.size_bytes)]


def _of_record(dispatch: Dispatch, allocation: int, _: DeviceModel) -> list[_Ranges]:
    found, own = [], dispatch.batches.take(dispatch.batches.allocation == allocation)
    for batches in (own.take(among(own.kind, READS)), own.take(is_write(own.kind))):
        starts = np.empty(0, np.int64)
        if len(batches):
            offsets = stretches(batches.first, batches.count, dispatch.accesses.offset)[0]
            starts = distinct(offsets).astype(np.int64)
        ends = starts + int(batches.size_bytes.max(initial=0))
        ends[:-1] = np.minimum(ends[:-1], starts[1:])
        found.append((starts, ends))
    return found
