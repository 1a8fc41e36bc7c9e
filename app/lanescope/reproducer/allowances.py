"""The comparer's tolerance as data: what each value of an expected output may differ by."""

from typing import NamedTuple

import numpy as np

from lanescope.rerunning.judging import Simulated
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.byte_kinds import Kind, byte_kinds, written_bytes
from lanescope.sim.captured.concurrent_writers import ConcurrentWriters
from lanescope.sim.captured.floats import TYPICAL_SAMPLE, allowed_errors, typical_size
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.model import Trace


class Allowance(NamedTuple):
    """For one snapshot. Both arrays are of its size."""

    name: str
    element_size: int
    kinds: Bytes  # a `Kind` for each byte
    tolerance: Bytes  # at each float's place, a float of its type


def allowances(trace: Trace, capture: Capture, simulated: Simulated | None) -> list[Allowance]:
    """With no simulation, nothing is known to be a float, and every byte must be equal."""
    if simulated is None:
        return [
            Allowance(
                f"bytes of {trace.buffer_name(each.buffer)}",
                1,
                np.full(each.size_bytes, Kind.EXACT, np.uint8),
                np.zeros(each.size_bytes, np.uint8),
            )
            for each in capture.snapshots
        ]
    job, dispatch, _, ulps = simulated
    writers, found = ConcurrentWriters(trace), []
    for index, row in allocations_of(capture, dispatch).items():
        snapshot, memory = capture.snapshots[index], dispatch.allocations[row]
        expected, tolerance = np.asarray(snapshot.after), np.zeros(snapshot.size_bytes, np.uint8)
        kinds = byte_kinds(job.module, dispatch, row)
        written = written_bytes(dispatch, row, atomically=False)
        for size in (Kind.DOUBLE, Kind.FLOAT, Kind.HALF):
            starts = np.flatnonzero(kinds[: max(len(kinds) - size + 1, 0)] == size)
            places = starts[:, None] + np.arange(size)
            floats = np.ravel(expected[places].view(f"f{size:d}"))
            typical = typical_size(floats[written[starts]][:TYPICAL_SAMPLE])
            errors = allowed_errors(floats, ulps, typical)
            tolerance[places] = errors.view(np.uint8).reshape(-1, size)
        kinds[np.arange(len(kinds)) + kinds > len(kinds)] = Kind.EXACT  # a float that is cut off
        own = written | written_bytes(dispatch, row, atomically=True)
        kinds[writers.transferred(capture.command, snapshot) & ~own] = Kind.PADDING
        found.append(Allowance(memory.name, np.dtype(memory.dtype).itemsize, kinds, tolerance))
    return found
