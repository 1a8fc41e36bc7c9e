"""Why two results of one launch may differ, the likeliest reason first.

This is the one ranking, for a replay and its device, a rerun and its recording, and two runs.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.evidence import verdicts
from lanescope.sim.captured.concurrent_writers import concurrent_writers_of, within
from lanescope.sim.captured.jobs import sizes_of
from lanescope.sim.comparer.byte_kinds import written_bytes
from lanescope.spirv.module import Instruction, Module
from lanescope.trace.lanes import AccessKind, Allocation, Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.record import kinds_of_access
from lanescope.trace.table import NONE
from lanescope.trace.verdict import Verdict

_GROUP_BUILT_INS = ("WorkgroupSize", "LocalInvocationId", "WorkgroupId", "NumWorkgroups")
_COMMUTING = [
    {"IAdd", "ISub", "IIncrement", "IDecrement"},
    *({name} for name in ("SMin", "UMin", "SMax", "UMax", "And", "Or", "Xor")),
]
LEFT_OPEN = (
    verdicts.DependsOnGroupSize,
    verdicts.ConcurrentWrite,
    verdicts.AtomicOrder,
    verdicts.SubgroupWidth,
    verdicts.ProgramVariables,
)
"""The reasons for which two sound drivers may differ on a sound kernel."""


def knows_its_group(module: Module, kernel: str) -> bool:
    """Whether it can tell how the work was divided into work-groups."""
    code = module.code_of(module.entry_point(kernel))
    return any(module.built_in(value) in _GROUP_BUILT_INS for each in code for value in each.used)


def rests_on_the_drivers_groups(trace: Trace, command: int, module: Module) -> bool:
    """Whether the launch left its work-group size open, and the kernel can tell what it is."""
    is_open = not sizes_of(trace, command, "local")[0]
    return is_open and knows_its_group(module, trace.command_name(command))


def ranked_reasons(
    trace: Trace, module: Module, dispatch: Dispatch, allocation: int, element: range
) -> Iterator[verdicts.Reason]:
    """`element` is the bytes of the allocation that differ. The last is always `Unexplained`."""
    for fault in dispatch.faults:
        yield verdicts.KernelFault(fault.kind.value, int(dispatch.code.line[fault.code]))
    if trace.capture_of(dispatch.command):  # A simulated launch leaves none of this to chance.
        if rests_on_the_drivers_groups(trace, dispatch.command, module):
            yield verdicts.DependsOnGroupSize()
        for other, shared in _other_writers(trace, dispatch, allocation, element):
            yield verdicts.ConcurrentWrite(other, trace.command_name(other), shared.name)
    code = module.code_of(module.entry_point(dispatch.kernel))
    updates = (kinds_of_access(dispatch).kind == AccessKind.ATOMIC_UPDATE).any()
    if updates and _order_of_atomics_shows(code):
        yield verdicts.AtomicOrder()
    if _uses_subgroups(module, code):
        yield verdicts.SubgroupWidth(dispatch.geometry.width)
    variables = (n for n in dispatch.allocations if n.space is Space.GLOBAL and n.buffer == NONE)
    if any(each.defined is not None for each in variables):
        yield verdicts.ProgramVariables()
    if not written_bytes(dispatch, allocation)[element.start : element.stop].any():
        yield verdicts.DifferentBranches()
    if any(each.kind == "float" for each in module.types.values()):
        yield verdicts.Rounding()
    yield verdicts.Unexplained()


def likely_reason(
    trace: Trace, module: Module, dispatch: Dispatch, verdict: Verdict
) -> verdicts.Reason:
    size = np.dtype(dispatch.allocations[verdict.allocation].dtype).itemsize
    element = range(verdict.element * size, (verdict.element + 1) * size)
    return next(ranked_reasons(trace, module, dispatch, verdict.allocation, element))


def _uses_subgroups(module: Module, code: list[Instruction]) -> bool:
    built_ins = {module.built_in(value) or "" for each in code for value in each.used}
    return any(name.startswith("Sub") for name in built_ins) or any(
        each.op.startswith("OpGroupNonUniform") for each in code
    )


def _order_of_atomics_shows(code: list[Instruction]) -> bool:
    """Integer updates of one kind give the same in any order, unless their results are used."""
    used = {value for each in code for value in each.used}
    atomics = [each for each in code if each.op.startswith("OpAtomic")]
    kinds = {each.op.removeprefix("OpAtomic") for each in atomics}
    commute = any(kinds <= each for each in _COMMUTING)
    return not commute or any(each.result in used for each in atomics)


def _other_writers(
    trace: Trace, dispatch: Dispatch, allocation: int, element: range
) -> Iterator[tuple[int, Allocation]]:
    """Those that could write the element that differs, then those that could write an input."""
    writers, command, commands = concurrent_writers_of(trace), dispatch.command, trace.commands
    memory = dispatch.allocations[allocation]
    start = memory.buffer_offset
    element = range(start + element.start, start + min(element.stop, memory.size_bytes))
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
