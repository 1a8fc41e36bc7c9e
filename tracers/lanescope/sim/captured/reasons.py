"""Why a replay may differ from the device, the most likely reason first."""

from collections.abc import Iterator

import numpy as np

from lanescope.sim.captured.byte_kinds import written_bytes
from lanescope.sim.captured.jobs import sizes_of
from lanescope.sim.captured.rivals import Rivals, within
from lanescope.sim.job import Job
from lanescope.spirv.module import Module
from lanescope.trace.lanes import AccessKind, Allocation, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.trace.verdict import Verdict

_GROUP_BUILT_INS = ("WorkgroupSize", "LocalInvocationId", "WorkgroupId", "NumWorkgroups")


def knows_its_group(module: Module) -> bool:
    """Whether the program can tell how the work was divided into work-groups."""
    return any(module.built_in(each.result) in _GROUP_BUILT_INS for each in module.variables)


def likely_reason(trace: Trace, job: Job, dispatch: Dispatch, verdict: Verdict) -> str:
    return next(_reasons(trace, job, dispatch, verdict))


def _reasons(trace: Trace, job: Job, dispatch: Dispatch, verdict: Verdict) -> Iterator[str]:
    module = job.module
    code = module.code_of(module.entry_point(job.kernel))
    built_ins = {module.built_in(value) or "" for each in code for value in each.used}
    memory = dispatch.allocations[verdict.allocation]
    for fault in dispatch.faults:
        where = f" at line {line}" if (line := dispatch.code.line[fault.code]) else ""
        yield f"the kernel has a fault ({fault.kind}{where})"
    if not sizes_of(trace, dispatch.command, "local")[0] and knows_its_group(module):
        yield "the kernel depends on its work-group size, and the driver may have chosen another"
    for other, shared in _other_writers(trace, dispatch, verdict):
        yield f"command {other} ({trace.command_name(other)}) could write {shared.name} meanwhile"
    if (dispatch.batches.kind == AccessKind.ATOMIC_UPDATE).any():
        yield "its result depends on the order of its atomics, which no device promises"
    if any(name.startswith("Sub") for name in built_ins) or any(
        each.op.startswith("OpGroupNonUniform") for each in code
    ):
        yield f"it uses subgroups, and the device's may not have {job.device.subgroup_width} lanes"
    if job.program_variables:
        yield "it uses program-scope variables, whose contents a capture does not hold"
    start = verdict.element * np.dtype(memory.dtype).itemsize
    if not written_bytes(dispatch, verdict.allocation, atomically=False)[start]:
        yield "the device wrote where the replay did not: the two took different branches"
    if any(each.kind == "float" for each in module.types.values()):
        yield "the device rounds or fuses floating-point operations otherwise, and the error grew"
    yield "undefined behaviour (overflow, a shift or a division), or a fault in the driver or here"


def _other_writers(
    trace: Trace, dispatch: Dispatch, verdict: Verdict
) -> Iterator[tuple[int, Allocation]]:
    """Those that could write the element that differs, then those that could write an input."""
    rivals, command, commands = Rivals(trace), dispatch.command, trace.commands
    memory = dispatch.allocations[verdict.allocation]
    size = np.dtype(memory.dtype).itemsize
    start = memory.buffer_offset + verdict.element * size
    element = range(start, min(start + size, memory.buffer_offset + memory.size_bytes))
    for other in within(rivals.earlier(command, memory.buffer), element).command[-1:].tolist():
        yield other, memory
    if (other := rivals.later_author(command, memory.buffer, element)) is not None:
        yield other, memory

    batches = dispatch.batches
    for row in sorted(set(batches.allocation[batches.kind != AccessKind.WRITE].tolist())):
        memory = dispatch.allocations[row]
        whole = range(memory.buffer_offset, memory.buffer_offset + memory.size_bytes)
        for writes in (rivals.earlier, rivals.later) if memory.buffer != NONE else ():
            others = within(writes(command, memory.buffer), whole).command
            for other in others[commands.start_ns[others] < commands.end_ns[command]].tolist():
                yield other, memory
