"""Finds the work-group that wrote an element, without keeping the whole dispatch's record."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lanescope.evidence import refusals
from lanescope.sim.captured.byte_kinds import write_batches
from lanescope.sim.captured.jobs import Refused
from lanescope.sim.job import Job
from lanescope.sim.tiers import run_job
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE, spans

_LANES_AT_ONCE = 1 << 16


class _Element(NamedTuple):
    allocation: int
    start_bytes: int
    size_bytes: int


def group_that_wrote(
    trace: Trace, job: Job, name: str, index: int, progress: Progress, *, by_struct: bool = False
) -> int:
    """Runs the work-groups a batch at a time, starting with those in the element's own place.

    `name` is a parameter's or a buffer's. `index` counts numbers, or with `by_struct`, structs
    where the kernel points to those. It changes the job's buffers.
    """
    job = replace(job, program_variables=deepcopy(job.program_variables))
    empty = run_job(replace(job, only_groups=[]))  # It runs nothing, but has the allocations.
    element, geometry = _locate(trace, empty, name, index, by_struct), empty.geometry
    count, at_once = geometry.group_count, max(1, _LANES_AT_ONCE // geometry.lanes_per_group)
    guess = count * element.start_bytes // empty.allocations[element.allocation].size_bytes
    tried = 0
    nearest_first = np.argsort(abs(np.arange(count) - guess), kind="stable")
    while tried < count:
        progress(tried / count)
        groups = nearest_first[tried : tried + min(at_once, 2 * tried + 1)]
        dispatch = run_job(replace(job, only_groups=groups.tolist()))
        if (lane := _last_writer(dispatch, element)) != NONE:
            return lane // geometry.lanes_per_group
        if dispatch.stop_reason is None:
            tried += len(groups)
        elif len(groups) == 1:
            raise Refused(refusals.GroupStopped(int(groups[0]), dispatch.stop_reason))
        else:
            at_once = len(groups) // 2
    raise Refused(refusals.ElementNotWritten(name, index))


def _locate(trace: Trace, dispatch: Dispatch, name: str, index: int, by_struct: bool) -> _Element:
    pointers = [each for each in dispatch.arguments if each.allocation != NONE]
    for argument in pointers:
        memory = dispatch.allocations[argument.allocation]
        if memory.buffer != NONE and name in (argument.name, trace.buffer_name(memory.buffer)):
            size = np.dtype(memory.dtype).itemsize
            if by_struct and memory.struct and not memory.struct.is_vector:
                size = memory.struct.size_bytes
            origin = argument.offset_bytes if name == argument.name else -memory.buffer_offset
            if not 0 <= origin + index * size < memory.size_bytes:
                raise Refused(refusals.ElementOutside(name, index))
            return _Element(argument.allocation, origin + index * size, size)
    raise Refused(refusals.NoSuchBuffer(name, tuple(each.name for each in pointers)))


def _last_writer(dispatch: Dispatch, element: _Element) -> int:
    """The lane that last wrote any of an element's bytes, or NONE."""
    batches = dispatch.batches.take(write_batches(dispatch, element.allocation))
    if not len(batches):
        return NONE
    rows = spans(batches.first, batches.count)
    starts = dispatch.accesses.offset[rows].astype(np.int64) - element.start_bytes
    ends = starts + np.repeat(batches.size_bytes, batches.count)
    hits = rows[(starts < element.size_bytes) & (ends > 0)]
    return int(dispatch.accesses.lane[hits[-1]]) if len(hits) else NONE
