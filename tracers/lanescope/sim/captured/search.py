"""Finds the work-group that wrote an element, without keeping the whole dispatch's record."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from lanescope.sim.captured.byte_kinds import write_batches
from lanescope.sim.engine.run import run_job
from lanescope.sim.job import Job
from lanescope.trace.errors import InputError
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE, spans

_LANES_AT_ONCE = 1 << 16


def group_that_wrote(trace: Trace, job: Job, name: str, index: int, progress: Progress) -> int:
    """Runs the work-groups a batch at a time, starting with those in the element's own place.

    `name` is a parameter's or a buffer's. It changes the job's buffers.
    """
    job = replace(job, program_variables=deepcopy(job.program_variables))
    allocation, byte, size = _locate(trace, run_job(replace(job, only_groups=[])), name, index)
    geometry = Geometry(job.global_size, job.local_size, job.device.subgroup_width)
    count, at_once = geometry.group_count, max(1, _LANES_AT_ONCE // geometry.lanes_per_group)
    guess = count * byte // size
    tried = 0
    nearest_first = np.argsort(abs(np.arange(count) - guess), kind="stable")
    while tried < count:
        progress(tried / count)
        groups = nearest_first[tried : tried + min(at_once, 2 * tried + 1)]
        dispatch = run_job(replace(job, only_groups=groups.tolist()))
        if (lane := _last_writer(dispatch, allocation, byte)) != NONE:
            return lane // geometry.lanes_per_group
        if not dispatch.stopped:
            tried += len(groups)
        elif len(groups) == 1:
            raise InputError(f"work-group {groups[0]} did not finish: {dispatch.stopped}")
        else:
            at_once = len(groups) // 2
    raise InputError(f"none of its work-groups writes {name}[{index}]")


def _locate(trace: Trace, dispatch: Dispatch, name: str, index: int) -> tuple[int, int, int]:
    """An element's allocation, its first byte in that, and the allocation's size."""
    pointers = [each for each in dispatch.arguments if each.allocation != NONE]
    for argument in pointers:
        memory = dispatch.allocations[argument.allocation]
        if memory.buffer != NONE and name in (argument.name, trace.buffer_name(memory.buffer)):
            start = argument.offset_bytes if name == argument.name else -memory.buffer_offset
            byte = start + index * np.dtype(memory.dtype).itemsize
            if not 0 <= byte < memory.size_bytes:
                raise InputError(f"{name}[{index}] is outside the buffer")
            return argument.allocation, byte, memory.size_bytes
    raise InputError(
        f"it has no buffer called {name}; it has {', '.join(p.name for p in pointers)}"
    )


def _last_writer(dispatch: Dispatch, allocation: int, byte: int) -> int:
    batches = dispatch.batches.take(write_batches(dispatch, allocation))
    if not len(batches):
        return NONE
    rows = spans(batches.first, batches.count)
    into = byte - dispatch.accesses.offset[rows].astype(np.int64)
    hits = rows[(into >= 0) & (into < np.repeat(batches.size_bytes, batches.count))]
    return int(dispatch.accesses.lane[hits[-1]]) if len(hits) else NONE
