"""Holds the analysis of a launch against what the simulator's lanes touch."""

from typing import NamedTuple

import numpy as np

from lanescope.capture.access.kernel import kernel_accesses
from lanescope.capture.access.terms import ANYWHERE
from lanescope.devices.model import load_device
from lanescope.sim.job import Buffer, Job, LocalMemory, Pointer
from lanescope.sim.launch.sizes import triple
from lanescope.sim.tiers import run_job
from lanescope.trace import record
from lanescope.trace.api_trace import Access, Shapes
from lanescope.trace.lanes import WRITES
from lanescope.trace.ranges import Touch


class Launch(NamedTuple):
    """An array is a buffer, an int is local memory's size, and bytes are a value."""

    whole: tuple
    local: tuple
    offset: tuple
    arguments: list


class Bytes(NamedTuple):
    """Of one buffer, for one kind of access."""

    may: np.ndarray
    must: np.ndarray
    touched: np.ndarray


def shapes_of(launches, local_known=True):
    rows = []
    for launch in launches:
        sizes = {"global": triple(launch.whole, 1), "offset": triple(launch.offset, 0)}
        sizes |= {"local": triple(launch.local, 1)} if local_known else {}
        row = {f"{name}_{'xyz'[at]}": n for name, of in sizes.items() for at, n in enumerate(of)}
        rows.append(row | {"dimensions": len(launch.whole)})
    return Shapes.from_rows(rows)


def value_of(term, arguments):
    index, at = term.value
    if not isinstance(given := arguments[index], bytes):
        return given is not None
    return int.from_bytes(given[at : at + term.bits // 8], "little", signed=True)


def analysed(module, kernel, launches, local_known=True):
    accesses = kernel_accesses(module, module.entry_point(kernel))
    values = {
        term: np.array([value_of(term, each.arguments) for each in launches], float)
        for term in accesses.inputs
    }
    return accesses.roots, accesses.ranges(shapes_of(launches, local_known), values)


def marked(ranges, size):
    marks = np.zeros(size, bool)
    for offset, length, stride, count in zip(
        ranges.offset_bytes, ranges.size_bytes, ranges.stride_bytes, ranges.count, strict=True
    ):
        rows = range(count)
        if stride:
            rows = rows[
                max((-offset - length) // stride, 0) : max((size - offset) // stride + 1, 0)
            ]
        for start in (offset + row * stride for row in rows):
            marks[max(start, 0) : max(start + length, 0)] = True
    return marks


def simulated(module, kernel, launch):
    """The dispatch, with each buffer's argument as its `index`."""
    arguments = [
        Pointer(Buffer(f"b{index}", given.copy().view(np.uint8), index=index))
        if isinstance(given, np.ndarray)
        else LocalMemory(given)
        if isinstance(given, int)
        else given
        for index, given in enumerate(launch.arguments)
    ]
    sizes = triple(launch.whole, 1), triple(launch.local, 1)
    offset, device = triple(launch.offset, 0), load_device("classroom")
    return run_job(Job(module, kernel, *sizes, device, offset, len(launch.whole), arguments))


def touched(dispatch, index, access, size):
    marks, batches = np.zeros(size + 1, int), dispatch.batches
    rows = [at for at, each in enumerate(dispatch.allocations) if each.buffer == index]
    kinds = record.READS if access == Access.READ else WRITES
    chosen = np.isin(batches.allocation, rows) & np.isin(batches.kind, kinds)
    [low] = record.stretches(
        batches.first[chosen], batches.count[chosen].astype(int), dispatch.accesses.offset
    )
    np.add.at(marks, low, 1)
    np.add.at(marks, low + batches.size_bytes[chosen].repeat(batches.count[chosen]), -1)
    return np.cumsum(marks)[:-1] > 0


def compared(module, kernel, launches, local_known=True):
    """`Bytes` by launch, argument and access. It asserts that must <= touched <= may.

    A launch that goes out of bounds is left out.
    """
    roots, found = analysed(module, kernel, launches, local_known)
    results = {}
    for number, launch in enumerate(launches):
        dispatch = simulated(module, kernel, launch)
        assert not dispatch.stopped
        for index, given in enumerate(launch.arguments):
            if dispatch.faults or not isinstance(given, np.ndarray):
                continue
            own = [
                at for at, root in enumerate(roots) if root is ANYWHERE or root.value == (index, 0)
            ]
            for access in Access:
                rows = (
                    (found.launch == number)
                    & np.isin(found.root, own)
                    & (found.access & access != 0)
                )
                may, must = (
                    marked(found.take(rows & (found.touch & touch != 0)), given.nbytes)
                    for touch in (Touch.MAY, Touch.MUST)
                )
                real = touched(dispatch, index, access, given.nbytes)
                where = f"{access.name} of argument {index} in {launch[:3]}, launch {number}"
                assert not (real & ~may).any(), f"too little may be touched: {where}"
                assert not (must & ~real).any(), f"too much must be touched: {where}"
                results[number, index, access] = Bytes(may, must, real)
    return results
