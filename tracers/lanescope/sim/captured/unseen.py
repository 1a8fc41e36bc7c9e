"""Ends a replay where it first needs memory that the capture lacks.

All that it did until then is true of the real launch. Nothing after that would be, so the access is
no error of the kernel's, and the result is not compared.
"""

from dataclasses import replace

import numpy as np

from lanescope.evidence import refusals
from lanescope.evidence.kernel_faults import StrayPointer
from lanescope.sim import simulator
from lanescope.sim.captured.addresses import input_words
from lanescope.sim.job import Job, Pointer
from lanescope.trace.captures import Capture
from lanescope.trace.chunks import writable_copy
from lanescope.trace.lanes import Dispatch, Fault, FaultKind, Space
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

_LOWEST_ADDRESS = 1 << 16  # Linux maps nothing below it.
_LARGEST_OFFSET = 1 << 32  # that the simulator allows within an allocation


def run_captured(trace: Trace, command: int, job: Job, progress: Progress) -> Dispatch:
    """As `simulator.run`, for a job that was made from a command's capture."""
    capture = trace.capture_of(command)
    assert capture is not None
    dispatch = simulator.run(job, progress)
    for fault in sorted(dispatch.faults, key=lambda each: each.step):
        if reason := _unseen(trace, capture, job, dispatch, fault):
            _rewind(job, dispatch)
            again = replace(job, schedule=dispatch.schedule, max_steps=fault.step - 1)
            dispatch = simulator.run(again, progress)
            dispatch.faults = [each for each in dispatch.faults if each.step < fault.step]
            dispatch.stopped = ""
            dispatch.set_stop_reason(reason)
            break
    dispatch.command = command
    return dispatch


def _unseen(
    trace: Trace, capture: Capture, job: Job, dispatch: Dispatch, fault: Fault
) -> refusals.Unseen | None:
    line = int(dispatch.code.line[fault.code])
    if isinstance(fault.evidence, StrayPointer):
        is_real = _may_be_memory(trace, capture, fault.evidence.address)
        return refusals.MemoryNotCaptured(line) if is_real else None
    if fault.kind is FaultKind.UNINITIALISED_READ and fault.allocation != NONE:
        memory = dispatch.allocations[fault.allocation]
        is_variable = memory.space is Space.GLOBAL and memory.buffer == NONE
        if is_variable and memory.name in job.program_variables:
            return refusals.VariableUnknown(line, memory.name)
    return None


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
    given = [each.buffer for each in job.arguments if isinstance(each, Pointer)]
    shared = (each for each in dispatch.allocations if each.space in (Space.GLOBAL, Space.CONSTANT))
    found = {(each.name, each.buffer, each.buffer_offset): each for each in shared}
    for buffer in (*given, *job.reached, *job.program_variables.values()):
        memory = found[buffer.name, buffer.index, buffer.offset_bytes]
        buffer.data, buffer.defined = (
            writable_copy(memory, name) for name in ("initial", "defined")
        )
