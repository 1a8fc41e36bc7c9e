"""Launches that leave a device partly idle: too few work-groups, or too few that fit at once."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from lanescope.devices.occupancy import occupancy
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.evidence.kernel import (
    EstimatedRegisters,
    LocalMemoryLimit,
    LowOccupancy,
    LowParallelism,
    RegisterLimit,
    SmallGroups,
)
from lanescope.replay.machine import theoretical_occupancy
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import FaultKind
from lanescope.trace.model import Source

_FAR_FEWER = 4  # times fewer work-groups than compute units
_LONG_ALONE = 1_000  # instructions, for a launch of one work-item
_LONG = 10_000  # instructions for each subgroup
_LOW = 0.5  # of a compute unit's subgroups, or of their lanes
_SUBGROUPS_OF_WORK = 8  # in a smaller launch, the size of the work-groups hardly matters


def find_low_parallelism(context: KernelContext) -> Iterator[Finding]:
    """Only for a simulated launch: a recorded one is judged by its real times."""
    dispatch, geometry, device = context.dispatch, context.geometry, context.device
    lone = geometry.item_count == 1
    few = lone or geometry.group_count * _FAR_FEWER <= device.units
    if context.trace.source != Source.SIMULATED or not few:
        return
    counts = counters_of(dispatch)
    each = int(counts.issued.sum()) // (geometry.group_count * geometry.subgroups_per_group)
    spins = any(fault.kind == FaultKind.DEADLOCK for fault in dispatch.faults)
    if spins or each < (_LONG_ALONE if lone else _LONG):
        return
    busiest = int(counts.issued.argmax())
    evidence = LowParallelism(
        device=device.name,
        instructions=each,
        item_count=geometry.item_count,
        group_count=geometry.group_count,
        compute_units=device.units,
    )
    step = int(counts.first_step[busiest])
    yield context.finding(evidence, Severity.WARNING, codes=[busiest], step=step)


def find_low_occupancy(context: KernelContext) -> Iterator[Finding]:
    """A compute unit holds too few work-items to hide the time that their loads take."""
    dispatch, geometry, device = context.dispatch, context.geometry, context.device
    share, fit = theoretical_occupancy(dispatch), dispatch.groups_per_unit
    filled = geometry.group_size / geometry.lanes_per_group  # of the lanes of its subgroups
    groups_wait = geometry.group_count > fit * dispatch.units  # for a slot
    wastes_lanes = filled <= _LOW and geometry.item_count >= _SUBGROUPS_OF_WORK * geometry.width
    local_memory = registers = small_groups = None

    if share <= _LOW and fit < occupancy(device, geometry.group_size, 0, 0).groups_per_unit:
        local_memory, registers = _local_memory_limit(context), _register_limit(context)
    elif share * filled <= _LOW and (groups_wait or wastes_lanes):
        small_groups = SmallGroups(
            size=geometry.group_size,
            enough=-(-device.max_subgroups_per_unit // device.max_groups_per_unit) * geometry.width,
            subgroup_width=geometry.width,
            unused_share=1 - filled,
        )
    if not (local_memory or registers or small_groups):
        return
    evidence = LowOccupancy(
        device=device.name,
        occupancy=share,
        groups_per_unit=fit,
        limited_by=dispatch.limited_by,
        costs_time=groups_wait or small_groups is not None,
        leaves_lanes_unused=filled <= _LOW,
        local_memory=local_memory,
        registers=registers,
        small_groups=small_groups,
    )
    caveats = context.group_size_caveats()
    if registers and registers.estimated and not local_memory:
        caveats.append(EstimatedRegisters())
    severity = Severity.WARNING if evidence.costs_time else Severity.NOTE
    yield context.finding(evidence, severity, caveats, step=min(1, dispatch.step_count))


def _local_memory_limit(context: KernelContext) -> LocalMemoryLimit | None:
    dispatch, device, items = context.dispatch, context.device, context.geometry.group_size
    if "local-memory" not in dispatch.limited_by:
        return None
    used = dispatch.local_bytes
    allowed = _allowed(
        context, used, lambda size: occupancy(device, items, 0, size).groups_per_unit
    )
    return LocalMemoryLimit(
        used_bytes=used, allowed_bytes=allowed, compute_unit_bytes=device.local_bytes_per_unit
    )


def _register_limit(context: KernelContext) -> RegisterLimit | None:
    dispatch, device, items = context.dispatch, context.device, context.geometry.group_size
    if "registers" not in dispatch.limited_by:
        return None
    used = dispatch.registers
    allowed = _allowed(
        context, used, lambda count: occupancy(device, items, count, 0).groups_per_unit
    )
    return RegisterLimit(used=used, allowed=allowed, estimated=dispatch.registers_estimated)


def _allowed(context: KernelContext, used: int, groups_at: Callable[[int], int]) -> int:
    """The largest amount of a resource, below `used`, at which one more work-group fits."""
    now = context.dispatch.groups_per_unit
    return bisect_left(range(used), True, key=lambda amount: groups_at(amount) <= now) - 1
