"""A work-item's ids, and the sizes of its launch."""

from collections.abc import Callable
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.operations.operation import Function, Value, cast
from lanescope.trace.geometry import Geometry

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine

Id = Callable[[LaneSet, Geometry, int], Value]
"""From the running lanes, their geometry and a component's index. It may give a plain int."""


def _divides(geometry: Geometry) -> bool:
    """Whether every work-group is whole."""
    return not any(n % m for n, m in zip(geometry.global_size, geometry.local_size, strict=True))


def _by_group(lanes: LaneSet, by_slot: Value) -> Value:
    """Each lane's work-group's element, as a scalar if they are all the same."""
    first = by_slot[lanes.slots[0]]
    return first if (by_slot == first).all() else by_slot.take(lanes.slots)


def _group_id(lanes: LaneSet, geometry: Geometry, axis: int) -> Value:
    return _by_group(lanes, geometry.group_id(lanes.residents.group_in)[axis])


def _local_size(lanes: LaneSet, geometry: Geometry, axis: int) -> Value:
    return _by_group(lanes, geometry.size_of_group(lanes.residents.group_in)[axis])


def _items(lanes: LaneSet, geometry: Geometry) -> Value:
    return _by_group(lanes, geometry.items_in_group(lanes.residents.group_in))


def _local_index(lanes: LaneSet, geometry: Geometry, axis: int = 0) -> Value:
    return lanes.physical - lanes.slots * geometry.lanes_per_group


def _local_id(lanes: LaneSet, geometry: Geometry, axis: int) -> Value:
    if geometry.local_size[axis] == 1:
        return 0
    if geometry.local_size[axis] == geometry.group_size:
        return _local_index(lanes, geometry)
    if not _divides(geometry):
        return geometry.local_id(lanes.numbers)[axis]
    index = _local_index(lanes, geometry)
    return index // prod(geometry.local_size[:axis]) % geometry.local_size[axis]


def _global_id(lanes: LaneSet, geometry: Geometry, axis: int) -> Value:
    starts = geometry.group_id(lanes.residents.group_in)[axis] * geometry.local_size[axis]
    return _by_group(lanes, starts + geometry.offset[axis]) + _local_id(lanes, geometry, axis)


def _global_index(lanes: LaneSet, geometry: Geometry, _: int) -> Value:
    x, y, z = (_global_id(lanes, geometry, axis) - geometry.offset[axis] for axis in range(3))
    return x + geometry.global_size[0] * (y + geometry.global_size[1] * z)


def _subgroup_size(lanes: LaneSet, geometry: Geometry, _: int) -> Value:
    if geometry.group_size % geometry.width == 0 and _divides(geometry):
        return geometry.width
    before = _local_index(lanes, geometry) // geometry.width * geometry.width
    return np.minimum(_items(lanes, geometry) - before, geometry.width)


def _mask(compare: Function) -> Id:
    """Word `axis` of the lanes whose index compares so with the work-item's own."""

    def word(lanes: LaneSet, geometry: Geometry, axis: int) -> Value:
        others = np.arange(32 * axis, min(32 * axis + 32, geometry.width))
        words = (compare(others, np.arange(geometry.width)[:, None]) << others % 32).sum(axis=1)
        return words[lanes.physical % geometry.width]

    return word


IDS: dict[str, Id] = {
    "GlobalInvocationId": _global_id,
    "LocalInvocationId": _local_id,
    "WorkgroupId": _group_id,
    "WorkgroupSize": _local_size,
    "LocalInvocationIndex": _local_index,
    "GlobalLinearId": _global_index,
    "GlobalSize": lambda _, geometry, axis: geometry.global_size[axis],
    "GlobalOffset": lambda _, geometry, axis: geometry.offset[axis],
    "EnqueuedWorkgroupSize": lambda _, geometry, axis: geometry.local_size[axis],
    "NumWorkgroups": lambda _, geometry, axis: geometry.groups[axis],
    "WorkDim": lambda _, geometry, __: geometry.dimensions,
    "SubgroupSize": _subgroup_size,
    "SubgroupMaxSize": lambda _, geometry, __: geometry.width,
    "NumSubgroups": lambda lanes, geometry, _: -(-_items(lanes, geometry) // geometry.width),
    "NumEnqueuedSubgroups": lambda _, geometry, __: geometry.subgroups_per_group,
    "SubgroupId": lambda lanes, geometry, _: _local_index(lanes, geometry) // geometry.width,
    "SubgroupLocalInvocationId": lambda lanes, geometry, _: lanes.physical % geometry.width,
    "SubgroupEqMask": _mask(np.equal),
    "SubgroupGeMask": _mask(np.greater_equal),
    "SubgroupGtMask": _mask(np.greater),
    "SubgroupLeMask": _mask(np.less_equal),
    "SubgroupLtMask": _mask(np.less),
}


def bind(machine: "Machine", op: Op) -> Function:
    name, axis = op.detail
    compute, dtype = IDS[name], machine.program.dtypes[op.outputs[0]]

    def built_in() -> Value:
        lanes = machine.now.lanes
        value = cast(compute(lanes, machine.geometry, axis), dtype)
        return lanes.value(value) if value.ndim else value

    return built_in
