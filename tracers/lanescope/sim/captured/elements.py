"""Finds the work-group that wrote an element, from the last writers of a summary."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from lanescope.evidence import refusals
from lanescope.sim import simulator
from lanescope.sim.captured.jobs import Refused
from lanescope.sim.job import Job
from lanescope.trace.images import Texel
from lanescope.trace.lanes import BY_GROUP, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE


def group_that_wrote(
    trace: Trace, job: Job, name: str, index: int | Texel, progress: Progress
) -> int:
    """`name` is a parameter's or a buffer's. `index` counts numbers, or structs where the kernel
    points to those. It changes the job's buffers."""
    job = replace(job, schedule=BY_GROUP, program_variables=deepcopy(job.program_variables))
    empty = simulator.run(replace(job, only_groups=[]))  # It runs nothing, but has the allocations.
    place, geometry = _locate(trace, empty, name, index), empty.geometry
    # The budget is for the one work-group that is kept, so each may take as much.
    steps = job.max_steps and job.max_steps * geometry.group_count
    dispatch = simulator.run(replace(job, max_steps=steps, only_groups=None), progress)
    if write := simulator.last_write(dispatch, *place):
        return write.lane // geometry.lanes_per_group
    if dispatch.stop_reason:
        unfinished = dispatch.residency.group[(dispatch.residency.last_step == NONE).argmax()]
        raise Refused(refusals.GroupStopped(int(unfinished), dispatch.stop_reason))
    raise Refused(
        refusals.ElementNotWritten(name, index)
        if isinstance(index, int)
        else refusals.TexelNotWritten(f"{name}{index}")
    )


def _locate(
    trace: Trace, dispatch: Dispatch, name: str, index: int | Texel
) -> tuple[int, int, int]:
    """Its allocation, and its first and end offsets."""
    pointers = [each for each in dispatch.arguments if each.allocation != NONE]
    for argument in pointers:
        memory = dispatch.allocations[argument.allocation]
        if memory.buffer != NONE and name in (argument.name, trace.buffer_name(memory.buffer)):
            if isinstance(index, Texel):
                if not argument.image or (offset := argument.image.offset_of(index)) is None:
                    raise Refused(refusals.NoSuchTexel(f"{name}{index}"))
                start = argument.offset_bytes + offset
                return argument.allocation, start, start + argument.image.texel_bytes
            size = np.dtype(memory.dtype).itemsize
            if memory.struct and not memory.struct.is_vector:
                size = memory.struct.size_bytes
            origin = argument.offset_bytes if name == argument.name else -memory.buffer_offset
            if not 0 <= origin + index * size < memory.size_bytes:
                raise Refused(refusals.ElementOutside(name, index))
            return argument.allocation, origin + index * size, origin + (index + 1) * size
    raise Refused(refusals.NoSuchBuffer(name, tuple(each.name for each in pointers)))
