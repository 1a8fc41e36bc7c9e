"""The comparer's tolerance as data: what each value of an expected output may differ by."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanescope.rerunning.judging import Simulated
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.sim.comparer.byte_kinds import Kind, written_bytes
from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.images import Image
from lanescope.trace.model import Trace


class Allowance(NamedTuple):
    """For one snapshot. Both arrays are of its size."""

    name: str
    element_size: int
    kinds: Bytes  # a `Kind` for each byte
    tolerance: Bytes  # at each float's or channel's place, a number of its type
    image: Image | None = None
    why_not_compared: str = ""  # a clause


def allowances(
    trace: Trace,
    capture: Capture,
    simulated: Simulated | None,
    tolerance_of: Callable[[str], Tolerance],
) -> list[Allowance]:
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
    job, dispatch, buffers, build_options = simulated
    reference = Reference(job.module, dispatch, build_options)
    writers, found = concurrent_writers_of(trace), []
    for index, row in allocations_of(capture, dispatch).items():
        snapshot, memory = capture.snapshots[index], dispatch.allocations[row]
        given, expected = tolerance_of(buffers[index].name), np.asarray(snapshot.after)
        kinds, tolerance = reference.allowed(row, buffers[index].data, expected, given)
        written = written_bytes(dispatch, row, atomically=False)
        kinds[np.arange(len(kinds)) + kinds > len(kinds)] = Kind.EXACT  # a float that is cut off
        own = written | written_bytes(dispatch, row, atomically=True)
        kinds[writers.surely_written(capture.command, snapshot) & ~own] = Kind.PADDING
        if why_not := _why_not_compared(given):
            kinds[:] = Kind.PADDING
        size = np.dtype(memory.dtype).itemsize
        found.append(Allowance(memory.name, size, kinds, tolerance, memory.image, why_not))
    return found


def _why_not_compared(tolerance: Tolerance) -> str:
    if tolerance.ignore:
        return "it is ignored"
    return "it may come in any order, and this program cannot sort" if tolerance.any_order else ""
