"""Ends a replay where it first needs memory that the capture lacks.

All that it did until then is true of the real launch. Nothing after that would be, so the access is
no error of the kernel's, and the result is not compared.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lanescope.evidence import refusals
from lanescope.evidence.kernel_faults import StrayPointer, UnassignedVariable, UnwrittenMemory
from lanescope.sim import simulator
from lanescope.sim.captured.addresses import input_words
from lanescope.sim.job import ImageView, Job, Pointer
from lanescope.trace.captures import Capture
from lanescope.trace.chunks import writable_copy
from lanescope.trace.lanes import AccessKind, Batches, CodeKind, Dispatch, Fault, FaultKind, Space
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

_LOWEST_ADDRESS = 1 << 16  # Linux maps nothing below it.
_LARGEST_OFFSET = 1 << 32  # that the simulator allows within an allocation
_COPY_READS = (AccessKind.READ, AccessKind.ASYNC_READ)

_Unseen = tuple[int, refusals.Unseen]
"""A step, and what it needed."""


def run_captured(trace: Trace, command: int, job: Job, progress: Progress) -> Dispatch:
    """As `simulator.run`, for a job that was made from a command's capture."""
    capture = trace.capture_of(command)
    assert capture is not None
    dispatch = simulator.run(job, progress)
    found = [*_strays(trace, capture, dispatch), *_unknown_variables(job, dispatch)]
    if found:
        step, reason = min(found, key=lambda each: each[0])
        _rewind(job, dispatch)
        # A budget of steps would change the schedule that is chosen, and so the steps.
        job = replace(job, schedule=dispatch.schedule, max_steps=step - 1)
        dispatch = simulator.run(job, progress)
        dispatch.faults = [each for each in dispatch.faults if _is_certain(each, step)]
        dispatch.stopped = ""
        dispatch.set_stop_reason(reason)
    dispatch.command = command
    return dispatch


def _is_certain(fault: Fault, step: int) -> bool:
    """An unwritten value that had not been used by then may never have been."""
    is_unwritten = isinstance(fault.evidence, UnwrittenMemory | UnassignedVariable)
    return fault.step < step and not (is_unwritten and getattr(fault.evidence, "use", None) is None)


def _strays(trace: Trace, capture: Capture, dispatch: Dispatch) -> Iterator[_Unseen]:
    for fault in dispatch.faults:
        stray = fault.evidence
        if isinstance(stray, StrayPointer) and _may_be_memory(trace, capture, stray.address):
            yield fault.step, refusals.MemoryNotCaptured(int(dispatch.code.line[fault.code]))


def _unknown_variables(job: Job, dispatch: Dispatch) -> Iterator[_Unseen]:
    """Loading one is a fault. Copying one is none, so the copies are looked for."""
    for row, memory in enumerate(dispatch.allocations):
        is_variable = memory.space is Space.GLOBAL and memory.buffer == NONE
        if not is_variable or memory.defined is None or memory.name not in job.program_variables:
            continue
        places = [
            (each.step, each.code)
            for each in dispatch.faults
            if each.kind is FaultKind.UNINITIALISED_READ and each.allocation == row
        ]
        sites = dispatch.summary.sites if dispatch.summary else dispatch.batches
        steps = sites.step if isinstance(sites, Batches) else sites.first_step
        copies = (sites.allocation == row) & np.isin(sites.kind, _COPY_READS)
        copies &= np.isin(dispatch.code.kind[sites.code], (CodeKind.COPY, CodeKind.COLLECTIVE))
        places += zip(steps[copies].tolist(), sites.code[copies].tolist(), strict=True)
        for step, code in places:
            yield step, refusals.VariableUnknown(int(dispatch.code.line[code]), memory.name)


def _may_be_memory(trace: Trace, capture: Capture, address: int) -> bool:
    """It is in an allocation, or near a word that the launch was given, as the host's memory is."""
    if address < _LOWEST_ADDRESS:
        return False
    starts, sizes = trace.buffers.address, trace.buffers.size_bytes.astype(np.uint64)
    if ((starts != 0) & (np.uint64(address) - starts < sizes)).any():
        return True
    low, high = max(address - _LARGEST_OFFSET, _LOWEST_ADDRESS), address + _LARGEST_OFFSET
    return any(((words >= low) & (words <= high)).any() for words in input_words(capture))


def _rewind(job: Job, dispatch: Dispatch) -> None:
    """Puts the job's memory back as the dispatch found it."""
    given = [each.buffer for each in job.arguments if isinstance(each, Pointer | ImageView)]
    shared = (each for each in dispatch.allocations if each.space in (Space.GLOBAL, Space.CONSTANT))
    found = {(each.name, each.buffer, each.buffer_offset): each for each in shared}
    for buffer in (*given, *job.reached, *job.program_variables.values()):
        memory = found[buffer.name, buffer.index, buffer.offset_bytes]
        buffer.data, buffer.defined = (
            writable_copy(memory, name) for name in ("initial", "defined")
        )
