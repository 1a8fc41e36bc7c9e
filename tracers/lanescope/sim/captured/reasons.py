"""Why a replay may differ from the device, the most likely reason first."""

from collections.abc import Iterator

import numpy as np

from lanescope.evidence import verdicts
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of, within
from lanescope.sim.captured.jobs import sizes_of
from lanescope.sim.comparer.byte_kinds import written_bytes
from lanescope.sim.job import Job
from lanescope.spirv.module import Instruction, Module
from lanescope.trace.lanes import AccessKind, Allocation, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.record import kinds_of_access
from lanescope.trace.table import NONE
from lanescope.trace.verdict import Verdict

_GROUP_BUILT_INS = ("WorkgroupSize", "LocalInvocationId", "WorkgroupId", "NumWorkgroups")
_COMMUTING = [
    {"IAdd", "ISub", "IIncrement", "IDecrement"},
    *({name} for name in ("SMin", "UMin", "SMax", "UMax", "And", "Or", "Xor")),
]


def knows_its_group(module: Module, kernel: str) -> bool:
    """Whether it can tell how the work was divided into work-groups."""
    code = module.code_of(module.entry_point(kernel))
    return any(module.built_in(value) in _GROUP_BUILT_INS for each in code for value in each.used)


def likely_reason(trace: Trace, job: Job, dispatch: Dispatch, verdict: Verdict) -> verdicts.Reason:
    return next(_reasons(trace, job, dispatch, verdict))


def _reasons(
    trace: Trace, job: Job, dispatch: Dispatch, verdict: Verdict
) -> Iterator[verdicts.Reason]:
    module = job.module
    memory = dispatch.allocations[verdict.allocation]
    for fault in dispatch.faults:
        yield verdicts.KernelFault(fault.kind.value, int(dispatch.code.line[fault.code]))
    if not sizes_of(trace, dispatch.command, "local")[0] and knows_its_group(module, job.kernel):
        yield verdicts.DependsOnGroupSize()
    for other, shared in _other_writers(trace, dispatch, verdict):
        yield verdicts.ConcurrentWrite(other, trace.command_name(other), shared.name)
    yield from choices_left_open(module, dispatch)
    if any(each.defined is not None for each in job.program_variables.values()):
        yield verdicts.ProgramVariables()
    start = verdict.element * np.dtype(memory.dtype).itemsize
    ways = (False, True)
    if not any(written_bytes(dispatch, verdict.allocation, atomically=way)[start] for way in ways):
        yield verdicts.DifferentBranches()
    if any(each.kind == "float" for each in module.types.values()):
        yield verdicts.Rounding()
    yield verdicts.Unexplained()


def choices_left_open(module: Module, dispatch: Dispatch) -> Iterator[verdicts.Reason]:
    """What a kernel's result may depend on, and each device chooses for itself."""
    code = module.code_of(module.entry_point(dispatch.kernel))
    built_ins = {module.built_in(value) or "" for each in code for value in each.used}
    updates = (kinds_of_access(dispatch).kind == AccessKind.ATOMIC_UPDATE).any()
    if updates and _order_of_atomics_shows(code):
        yield verdicts.AtomicOrder()
    if any(name.startswith("Sub") for name in built_ins) or any(
        each.op.startswith("OpGroupNonUniform") for each in code
    ):
        yield verdicts.SubgroupWidth(dispatch.geometry.width)


def _order_of_atomics_shows(code: list[Instruction]) -> bool:
    """Integer updates of one kind give the same in any order, unless their results are used."""
    used = {value for each in code for value in each.used}
    atomics = [each for each in code if each.op.startswith("OpAtomic")]
    kinds = {each.op.removeprefix("OpAtomic") for each in atomics}
    commute = any(kinds <= each for each in _COMMUTING)
    return not commute or any(each.result in used for each in atomics)


def _other_writers(
    trace: Trace, dispatch: Dispatch, verdict: Verdict
) -> Iterator[tuple[int, Allocation]]:
    """Those that could write the element that differs, then those that could write an input."""
    writers, command, commands = concurrent_writers_of(trace), dispatch.command, trace.commands
    memory = dispatch.allocations[verdict.allocation]
    size = np.dtype(memory.dtype).itemsize
    start = memory.buffer_offset + verdict.element * size
    element = range(start, min(start + size, memory.buffer_offset + memory.size_bytes))
    for other in within(writers.earlier(command, memory.buffer), element).command[-1:].tolist():
        yield other, memory
    if (other := writers.later_writer(command, memory.buffer, element)) is not None:
        yield other, memory

    sites = kinds_of_access(dispatch)
    for row in sorted(set(sites.allocation[sites.kind != AccessKind.WRITE].tolist())):
        memory = dispatch.allocations[row]
        whole = range(memory.buffer_offset, memory.buffer_offset + memory.size_bytes)
        for writes in (writers.earlier, writers.later) if memory.buffer != NONE else ():
            others = within(writes(command, memory.buffer), whole).command
            for other in others[commands.start_ns[others] < commands.end_ns[command]].tolist():
                yield other, memory
