"""The comparer's tolerance as data: what each value of an expected output may differ by."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanescope.rerunning.judging import Simulated
from lanescope.sim.captured.buffers import allocations_of
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of
from lanescope.sim.comparer.byte_kinds import Kind, written_bytes
from lanescope.sim.comparer.reference import Leeway, Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import allowed_errors, mark
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.images import Image
from lanescope.trace.model import Trace

# Flags that data.h adds to a `Kind`. The first makes it the size of an integer.
_INTEGER, _UNBOUNDED = 16, 32


class Allowance(NamedTuple):
    """For one snapshot. Both arrays are of its size."""

    name: str
    element_size: int
    kinds: Bytes  # a `Kind` for each byte, with flags
    tolerance: Bytes  # at each number's place, one of its type
    image: Image | None = None
    why_not_compared: str = ""  # a clause
    ignored: int = 0  # values that no bound can judge, and that the user left out

    @property
    def unbounded(self) -> int:
        """How many of its values no bound can judge."""
        return int(np.count_nonzero(self.kinds & _UNBOUNDED))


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
        kinds, tolerance = reference.kinds(row).copy(), np.zeros_like(expected)
        written = written_bytes(dispatch, row)
        kinds[np.arange(len(kinds)) + kinds > len(kinds)] = Kind.EXACT  # a float that is cut off
        left_out = writers.surely_written(capture.command, snapshot) & ~written
        ignored = 0
        for each in reference.leeway(row, buffers[index].data, expected, given):
            _allow(each, expected, given, kinds, tolerance)
            if given.ignore_unbounded:
                mark(left_out, each.numbers.starts[each.unbounded], each.numbers.size, True)
                ignored += int(each.unbounded.sum())
        exact = kinds != Kind.PADDING if given.exact else reference.bits_among(row, written)
        kinds[exact] = Kind.EXACT
        kinds[left_out] = Kind.PADDING
        if why_not := _why_not_compared(given):
            kinds[:] = Kind.PADDING
        size = np.dtype(memory.dtype).itemsize
        found.append(Allowance(memory.name, size, kinds, tolerance, memory.image, why_not, ignored))
    return found


def _allow(
    leeway: Leeway, expected: Bytes, given: Tolerance, kinds: Bytes, tolerance: Bytes
) -> None:
    numbers, reach, unbounded = leeway
    starts, size = numbers.starts, numbers.size
    if numbers.is_packed:  # The program cannot take channels apart, and so cannot judge them.
        kinds[starts[unbounded | (reach > 0)]] = _INTEGER | _UNBOUNDED | size
        return
    with np.errstate(all="ignore"):
        if numbers.is_float:
            reach = np.fmax(reach, np.nan_to_num(allowed_errors(numbers.read(expected), given)))
            amounts = np.nan_to_num(reach.astype(numbers.dtype))
        else:
            kinds[starts[unbounded | (reach > 0)]] = _INTEGER | size
            amounts = np.minimum(reach, np.nextafter(256.0**size, 0)).astype(f"u{size}")
    kinds[starts[unbounded]] |= _UNBOUNDED
    tolerance[starts[:, None] + np.arange(size)] = amounts[:, None].view(np.uint8)


def _why_not_compared(tolerance: Tolerance) -> str:
    if tolerance.ignore:
        return "it is ignored"
    return "it may come in any order, and this program cannot sort" if tolerance.any_order else ""
