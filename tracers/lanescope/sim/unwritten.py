"""Loading unwritten bytes is an error only if the value reaches a branch, an address or an output.

Engines report the loads, which are rare. The dispatch is then run again with shadows, to see which
of them matter. Undefined results are judged in the same way, and count as loads here.
"""

from dataclasses import replace

import numpy as np
from msgspec import structs

from lanescope.evidence.kernel_faults import (
    ImageMisuse,
    OutsideImage,
    UnassignedVariable,
    UndefinedValue,
    UnwrittenMemory,
    UnwrittenUse,
)
from lanescope.sim.engine import Work
from lanescope.sim.engines import chosen_engine
from lanescope.sim.interpreter.decode.optimise import optimise
from lanescope.sim.interpreter.decode.shadows import MARKS, NEVER_WRITTEN, add_shadows
from lanescope.sim.job import Job
from lanescope.sim.preparing import decoded_again, fresh_memory
from lanescope.sim.recording import recorded
from lanescope.trace.lanes import BY_GROUP, Dispatch, Fault, FaultKind
from lanescope.wording import render

_SHADOWED_BYTES = 8  # times the record's budget: a shadow's accesses are recorded too
_FOLLOWED = (FaultKind.UNINITIALISED_READ, FaultKind.UNDEFINED_RESULT)
_WITH_USE = (UnwrittenMemory, UnassignedVariable, UndefinedValue, OutsideImage, ImageMisuse)


def unwritten_loads(dispatch: Dispatch) -> list[int]:
    """Rows of code."""
    return [each.code for each in dispatch.faults if each.kind in _FOLLOWED]


def judged_faults(job: Job, work: Work, dispatch: Dispatch) -> list[Fault]:
    """The dispatch's faults, less the loads whose values came to nothing.

    If it stopped early, such a value may yet have been used: the load stays, with no `use`.
    """
    uses: dict[int, UnwrittenUse] = {}
    pending, ended = [unwritten_loads(dispatch)], dispatch.stop_reason is None
    while pending:
        # There are few marks. Loads share one, and those whose mark arrives are followed again.
        loads = pending.pop()
        parts = [loads[first::MARKS] for first in range(min(len(loads), MARKS))]
        arrived, finished = _follow(job, work, dispatch, parts)
        ended &= finished
        for part, use in arrived.items():
            if len(parts[part]) == 1:
                uses[parts[part][0]] = use
            else:
                pending.append(parts[part])
    return [
        _with_use(each, uses.get(each.code))
        for each in dispatch.faults
        if each.kind not in _FOLLOWED
        or each.code in uses
        or (each.kind is FaultKind.UNINITIALISED_READ and not ended)
    ]


def _with_use(fault: Fault, use: UnwrittenUse | None) -> Fault:
    if not isinstance(fault.evidence, _WITH_USE):
        return fault
    evidence = structs.replace(fault.evidence, use=use)
    return replace(fault, evidence=evidence, message=render(evidence).message)


def _follow(
    job: Job, work: Work, dispatch: Dispatch, parts: list[list[int]]
) -> tuple[dict[int, UnwrittenUse], bool]:
    """A use for each part that has one, and whether the run got to its end."""
    program = decoded_again(dispatch)
    uses = add_shadows(program, {code: 1 << n for n, part in enumerate(parts) for code in part})
    optimise(program)
    memory = fresh_memory(program)
    described = work.dispatch.changed(allocations=program.allocations)
    steps = dispatch.step_count + 1
    again = Work(program, described, memory, work.groups, steps, progress=work.progress)
    if dispatch.schedule == BY_GROUP:
        stop_reason = chosen_engine().summarise(again).stop_reason
    else:
        room = _SHADOWED_BYTES * job.max_bytes
        job = replace(job, max_steps=steps, steps_spent=0, max_bytes=room)
        stop_reason = recorded(job, again, dispatch.schedule).stop_reason

    count, arrived = len(dispatch.allocations), list[tuple[int, UnwrittenUse]]()
    for row, marks in np.argwhere(memory.pop(2 * count).data.reshape(-1, NEVER_WRITTEN)).tolist():
        line = int(dispatch.code.line[uses[row].code])
        arrived.append((marks, UnwrittenUse(uses[row].kind, line)))
    for row, shadow in memory.items():
        if row >= count:
            marks = int(np.bitwise_or.reduce(shadow.data, initial=0))
            arrived.append((marks, UnwrittenUse("output", memory=shadow.name)))
    first = {
        n: use for marks, use in reversed(arrived) for n in range(len(parts)) if marks >> n & 1
    }
    return first, stop_reason is None
