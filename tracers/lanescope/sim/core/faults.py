"""Turns the core's faults into a trace's, with the evidence that the numpy engine gives."""

from typing import Any

import numpy as np

from lanescope.evidence import kernel_faults as evidence
from lanescope.evidence.saved import SavedEvidence
from lanescope.sim.core.layout import CAUSES
from lanescope.sim.core.running import Core
from lanescope.sim.interpreter.memory import bytes_at, outside_memory, stray_pointer
from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.warp_masks import absent_lanes
from lanescope.trace.lanes import Fault, FaultKind
from lanescope.trace.table import NONE
from lanescope.wording import render

_MODES: dict[int, evidence.AccessMode] = {1: "read", 2: "write", 3: "update"}


def faults_of(core: Core) -> list[Fault]:
    table, faults = core.table("faults"), []
    for values in table.tolist():
        row = dict(zip(table.dtype.names or (), values, strict=True))
        kind, found = _in_memory(core, row) or _elsewhere(core, row)
        allocation, offset = row["allocation"], None if row["allocation"] == NONE else row["offset"]
        if isinstance(found, evidence.OutsideImage | evidence.ImageMisuse):
            allocation = _detail(core, row).allocation
        faults.append(
            Fault(
                kind,
                row["code"],
                row["step"],
                render(found).message,
                row["lanes"][: row["lane_count"]].tolist(),
                row["count"],
                allocation,
                offset,
                found,
            )
        )
    return faults


def _in_memory(core: Core, row: dict[str, Any]) -> tuple[FaultKind, SavedEvidence] | None:
    if row["allocation"] == NONE:
        return None
    memory, offset, size = (
        core.work.program.allocations[row["allocation"]],
        row["offset"],
        row["size"],
    )
    match CAUSES[row["cause"]]:
        case "outside memory":
            return FaultKind.OUT_OF_BOUNDS, outside_memory(
                memory, offset, size, _MODES[row["rights"]]
            )
        case "misaligned":
            return FaultKind.MISALIGNED, evidence.MisalignedAddress(
                memory=memory.name, offset_bytes=offset, alignment=row["first"]
            )
        case "forbidden":
            return FaultKind.ACCESS_VIOLATION, evidence.ForbiddenAccess(
                mode=_MODES[row["rights"]],
                target=bytes_at(memory, offset, size),
                is_read_only=memory.readable,
            )
        case "unwritten":
            target = bytes_at(memory, offset, size)
            return FaultKind.UNINITIALISED_READ, evidence.UnwrittenMemory(target=target)
    return None


def _elsewhere(core: Core, row: dict[str, Any]) -> tuple[FaultKind, SavedEvidence]:
    first, second, size = row["first"], row["second"], row["size"]
    match CAUSES[row["cause"]]:
        case "stray pointer":
            address = row["offset"] % (1 << 64)
            return FaultKind.OUT_OF_BOUNDS, stray_pointer(address, size, _MODES[row["rights"]])
        case "outside array":
            bound = _detail(core, row)
            return FaultKind.OUT_OF_BOUNDS, evidence.OutsideArray(
                array=bound.name, index=first, length=bound.length
            )
        case "unassigned" | "unmet":
            guard = _detail(core, row)
            return guard.kind, guard.evidence
        case "absent lanes":
            missed, reached = _op(core, row["op"]), _op(core, first)
            found = absent_lanes(core.work.program, missed, reached, same_mask=bool(second))
            return FaultKind.WARP_MASK, found
        case "outside image" | "undefined texel":
            check = _detail(core, row)
            place = np.array([first, second], np.int64).view(np.int32)[:size].tolist()
            return check.kind, check.filled_in(core.work.program.allocations, place)
        case "part of group":
            return FaultKind.BARRIER_DIVERGENCE, evidence.PartOfGroup(
                arrived=size,
                expected=first,
                is_barrier=bool(row["rights"]),
                others_wait_on=None if second == NONE else core.work.program.code.line_of(second),
            )
        case "part of subgroup":
            return FaultKind.BARRIER_DIVERGENCE, evidence.PartOfSubgroup(
                arrived=size, expected=first
            )
        case "arguments differ":
            return FaultKind.BARRIER_DIVERGENCE, evidence.ArgumentsDiffer(is_wait=bool(first))
        case "endless wait":
            return FaultKind.DEADLOCK, evidence.EndlessWait(
                holds_subgroup=bool(first), unstarted_groups=second
            )
        case "unknown event":
            return FaultKind.EVENT_MISUSE, evidence.UnknownEvent()
    return FaultKind.EVENT_MISUSE, evidence.CopyNotWaitedFor()


def _op(core: Core, index: int) -> Op:
    op = core.encoded.sources[index]
    assert op is not None
    return op


def _detail(core: Core, row: dict[str, Any]) -> Any:
    return _op(core, row["op"]).detail
