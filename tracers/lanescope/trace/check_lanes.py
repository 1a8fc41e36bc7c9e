"""Checks that the parts of a dispatch agree with one another."""

from collections.abc import Hashable
from math import prod

import numpy as np

from lanescope.trace.bounds import (
    check_indexes,
    each_row,
    falls_within,
    never_falls,
    row_of,
    within,
)
from lanescope.trace.check_summary import check_summary
from lanescope.trace.chunks import stored
from lanescope.trace.geometry import MAX_LANES, Geometry
from lanescope.trace.joins import find
from lanescope.trace.lanes import (
    BY_GROUP,
    AccessKind,
    Allocation,
    CodeKind,
    Dispatch,
    Fence,
    Scope,
    Space,
)
from lanescope.trace.model import Trace
from lanescope.trace.repeats import outline_of
from lanescope.trace.structs import MAX_MEMBERS, Struct
from lanescope.trace.table import NONE, spans

_MAX_UNITS = _MAX_GROUP_SIZE = 1 << 16
_ELEMENTS = frozenset(np.dtype(code).name for code in "?bBhHiIqQefd")
_NEEDED = frozenset(
    {
        "code.function",
        "runs.code",
        "runs.lane_set",
        "batches.code",
        "batches.allocation",
        "barriers.code",
    }
)


def check_dispatch(dispatch: Dispatch, trace: Trace, sound: set[Hashable]) -> None:
    """`sound` has the outlines that have passed."""
    row_of("command", dispatch.command, trace.commands)
    if (outline := outline_of(dispatch)) not in sound:
        _check_outline(dispatch)
        sound.add(outline)
    for allocation in dispatch.allocations:
        _check_memory(allocation, trace)
    _check_lists(dispatch)


def _check_outline(dispatch: Dispatch) -> None:
    _check_geometry(dispatch.geometry)
    check_indexes(dispatch, _NEEDED)
    within("units", dispatch.units, 1, _MAX_UNITS)
    within("groups_per_unit", dispatch.groups_per_unit, 1, 1 << 30)
    for name in ("registers", "local_bytes", "ticks"):
        within(name, getattr(dispatch, name))
    for allocation in dispatch.allocations:
        _check_form(allocation)
    _check_code(dispatch)
    _check_residency(dispatch)
    if dispatch.window:
        raise ValueError("it is only a part of a dispatch")
    if (dispatch.schedule == BY_GROUP) != bool(dispatch.summary):
        raise ValueError(f"a summary belongs with the schedule {BY_GROUP}, and with no other")
    if dispatch.summary:
        check_summary(dispatch.summary, dispatch)
        return
    _check_runs(dispatch)
    _check_masks(dispatch)
    _check_batches(dispatch)
    _check_accesses(dispatch)
    _check_waiting(dispatch)


def _check_geometry(geometry: Geometry) -> None:
    within("geometry.width", geometry.width, 1, 64)
    within("geometry.dimensions", geometry.dimensions, 1, 3)
    for size in (*geometry.global_size, *geometry.local_size):
        within("a size in geometry", size, 1, MAX_LANES)
    for offset in geometry.offset:
        within("geometry.offset", offset)
    within("the size of a work-group", geometry.group_size, 1, _MAX_GROUP_SIZE)
    within("the number of lanes", geometry.lane_count, 1, MAX_LANES - 1)


def _check_form(allocation: Allocation) -> None:
    name, size_bytes = allocation.name, allocation.size_bytes
    within(f"the size of {name}", size_bytes, 0, 1 << 32)  # offsets are recorded in 32 bits
    _check_dtype(allocation.dtype, name)
    if struct := allocation.struct:
        _check_struct(struct, name)
    if allocation.image:
        within(f"the size of the image in {name}", allocation.image.size_bytes, 0, size_bytes)
    for extent in (*allocation.shape, prod(allocation.shape)):
        within(f"the shape of {name}", extent, 0, max(size_bytes, 1))


def _check_memory(allocation: Allocation, trace: Trace) -> None:
    name, size_bytes = allocation.name, allocation.size_bytes
    row_of(f"the buffer of {name}", allocation.buffer, trace.buffers, optional=True)
    within(f"the buffer_offset of {name}", allocation.buffer_offset)
    if allocation.buffer != NONE:
        whole = int(trace.buffers.size_bytes[allocation.buffer])
        within(f"the end of {name}", allocation.buffer_offset + size_bytes, 0, whole)
    within(f"the address of {name}", allocation.address, 0, (1 << 64) - 1 - size_bytes)
    for contents in (initial := stored(allocation, "initial"), stored(allocation, "defined")):
        if contents is not None and len(contents) != size_bytes:
            raise ValueError(f"the contents of {name} have the wrong length")
    if initial is None and allocation.space in (Space.GLOBAL, Space.CONSTANT):
        raise ValueError(f"the contents of {name} are missing")


def _check_struct(struct: Struct, name: str) -> None:
    within(f"the size of the structs in {name}", struct.size_bytes, 1, (1 << 31) - 1)
    within(f"the number of members in {name}", len(struct.members), 1, MAX_MEMBERS)
    for member in struct.members:
        _check_dtype(member.dtype, name + member.name)
        room = struct.size_bytes - np.dtype(member.dtype).itemsize
        within(f"the offset of {name}{member.name}", member.offset_bytes, 0, room)


def _check_dtype(dtype: str, name: str) -> None:
    if dtype not in _ELEMENTS:
        raise ValueError(f"the dtype of {name} is {dtype!r}, which is no type of number")


def _check_lists(dispatch: Dispatch) -> None:
    allocations, last_lane = dispatch.allocations, dispatch.geometry.lane_count - 1
    for argument in dispatch.arguments:
        row_of("an argument's allocation", argument.allocation, allocations, optional=True)
        within("an argument's offset_bytes", argument.offset_bytes)
        if argument.image:
            row_of("an image's allocation", argument.allocation, allocations)
            room = allocations[argument.allocation].size_bytes - argument.offset_bytes
            within("the size of an image", argument.image.size_bytes, 0, room)
            if allocations[argument.allocation].image not in (None, argument.image):
                raise ValueError(f"the image of {argument.name} is not its allocation's")
    for fault in dispatch.faults:
        row_of("a fault's code", fault.code, dispatch.code)
        row_of("a fault's allocation", fault.allocation, allocations, optional=True)
        within("a fault's step", fault.step)
        within("a fault's count", fault.count)
        for lane in fault.lanes:
            within("a fault's lane", lane, 0, last_lane)
    for lane in dispatch.lanes_off:
        within("lanes_off", lane, 0, last_lane)
    if verdict := dispatch.verdict:
        row_of("verdict.allocation", verdict.allocation, allocations, optional=True)
        within("verdict.element", verdict.element, NONE)


def _check_code(dispatch: Dispatch) -> None:
    code = dispatch.code
    within("code.kind", code.kind, 0, max(CodeKind))
    within("code.line", code.line)
    within("code.wait_ticks", code.wait_ticks)
    within("code.listing_line", code.listing_line)
    # Depth falls along a chain of calls, so every chain ends.
    depth = np.where(code.call == NONE, 0, code.depth[code.call].astype(np.int32) + 1)
    each_row("code.depth is not one more than its call's", code.depth == depth)


def _check_runs(dispatch: Dispatch) -> None:
    runs = dispatch.runs
    within("runs.length", runs.length, 1, len(dispatch.code))
    each_row("runs goes past the end of code", runs.code <= len(dispatch.code) - runs.length)
    follows = runs.steps_before == np.cumsum(runs.length, dtype=np.int64) - runs.length
    each_row("runs.steps_before is not the sum of the lengths before it", follows)
    within("runs.tick", runs.tick, 0, dispatch.ticks)
    within("runs.ready_tick", runs.ready_tick, 0, dispatch.ticks)
    never_falls("runs.tick", runs.tick)


def _check_masks(dispatch: Dispatch) -> None:
    sets, masks = dispatch.lane_sets, dispatch.masks
    geometry, total = dispatch.geometry, len(dispatch.masks)
    within("lane_sets.first", sets.first, 0, total)
    within("lane_sets.count", sets.count, 1, total)
    each_row("lane_sets goes past the end of masks", sets.first + sets.count <= total)
    within("masks.subgroup", masks.subgroup, 0, geometry.lane_count // geometry.width - 1)
    disordered = falls_within(masks.subgroup, sets.first, sets.count)
    each_row("lane_sets has subgroups out of order", ~disordered)
    within("masks.mask", masks.mask, 1, (1 << geometry.width) - 1)


def _check_batches(dispatch: Dispatch) -> None:
    if dispatch.batches.count.sum(dtype=np.int64) != len(dispatch.accesses):
        raise ValueError("batches.count does not add up to the accesses")
    batches, total = dispatch.batches, len(dispatch.values)
    within("batches.step", batches.step, 1, dispatch.step_count)
    never_falls("batches.step", batches.step)
    within("batches.kind", batches.kind, 0, max(AccessKind))
    within("batches.size_bytes", batches.size_bytes, 1, total)
    within("batches.count", batches.count, 1)
    count = batches.count.astype(np.int64)
    each_row("batches.first leaves a gap", batches.first == np.cumsum(count) - count)
    within("batches.first_value", batches.first_value, 0, total)
    size_bytes = count * batches.size_bytes << (batches.kind == AccessKind.ATOMIC_UPDATE)
    each_row("batches goes past the end of values", size_bytes <= total - batches.first_value)


def _check_accesses(dispatch: Dispatch) -> None:
    accesses, batches = dispatch.accesses, dispatch.batches
    within("accesses.lane", accesses.lane, 0, dispatch.geometry.lane_count - 1)
    disordered = falls_within(accesses.lane, batches.first, batches.count)
    each_row("batches has lanes out of order", ~disordered)
    if len(batches):
        room = [0 if a.space is Space.PRIVATE else a.size_bytes for a in dispatch.allocations]
        highest = np.maximum.reduceat(accesses.offset, batches.first)
        inside = highest <= np.array(room)[batches.allocation] - batches.size_bytes
        each_row("batches has an access outside its allocation", inside)


def _check_waiting(dispatch: Dispatch) -> None:
    barriers, copies, geometry = dispatch.barriers, dispatch.async_copies, dispatch.geometry
    for name, table in (("barriers", barriers), ("async_copies", copies)):
        within(f"{name}.step", table.step, 0, dispatch.step_count)
        within(f"{name}.group", table.group, 0, geometry.group_count - 1)
    never_falls("barriers.step", barriers.step)
    inside = barriers.subgroup // geometry.subgroups_per_group == barriers.group
    each_row("barriers.subgroup is outside its group", inside | (barriers.subgroup == NONE))
    within("barriers.fence", barriers.fence, 0, sum(Fence))
    within("barriers.memory_scope", barriers.memory_scope, 0, max(Scope))
    within("async_copies.waited_step", copies.waited_step, NONE, dispatch.step_count)
    _check_async_accesses(dispatch)


def _check_async_accesses(dispatch: Dispatch) -> None:
    """Each belongs to a copy that its work-group began at that step."""
    batches, copies = dispatch.batches, dispatch.async_copies
    if not len(batches := batches.take(batches.kind >= AccessKind.ASYNC_READ)):
        return
    lanes = dispatch.accesses.lane[spans(batches.first, batches.count)]
    groups, steps = lanes // dispatch.geometry.lanes_per_group, batches.step.repeat(batches.count)
    if (find(copies.step, steps, (copies.group, groups)) == NONE).any():
        raise ValueError("batches names no async copy")


def _check_residency(dispatch: Dispatch) -> None:
    seats = dispatch.residency
    within("residency.group", seats.group, 0, dispatch.geometry.group_count - 1)
    within("residency.unit", seats.unit, 0, dispatch.units - 1)
    within("residency.slot", seats.slot, 0, dispatch.groups_per_unit - 1)
    within("residency.from_step", seats.from_step, 0, dispatch.step_count)
    within("residency.last_step", seats.last_step, NONE, dispatch.step_count)
    within("residency.start_tick", seats.start_tick)
    within("residency.end_tick", seats.end_tick)
