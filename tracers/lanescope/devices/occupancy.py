"""How many work-groups fit on one unit at once, and what stops more from fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

from lanescope.devices.model import DeviceModel
from lanescope.trace.errors import InputError


@dataclass(frozen=True)
class Occupancy:
    groups_per_unit: int  # 0 if a work-group does not fit
    occupancy: float  # resident subgroups over the most that a unit holds
    limited_by: list[str]  # of "registers", "local-memory", "subgroups", "groups", "group-size"
    limits: dict[str, int]  # how many work-groups each resource alone would allow


def occupancy(device: DeviceModel, group_size: int, registers: int, local_bytes: int) -> Occupancy:
    """`registers` is for one work-item and `local_bytes` for one work-group; either may be 0."""
    if group_size < 1 or registers < 0 or local_bytes < 0:
        raise InputError("the group size must be at least 1, and registers and bytes at least 0")
    subgroups = -(-group_size // device.subgroup_width)
    limits = {}
    if registers:
        each = _round_up(registers, device.register_granule) * device.subgroup_width
        in_partition = device.registers_per_unit // device.register_partitions // each
        fit = in_partition * device.register_partitions // subgroups
        limits["registers"] = fit if registers <= device.max_registers else 0
    if taken := _round_up(local_bytes + device.reserved_local_bytes, device.local_granule_bytes):
        if device.local_power_of_two:
            taken = 1 << (taken - 1).bit_length()
        fit = device.local_bytes_per_unit // taken
        limits["local-memory"] = fit if local_bytes <= device.max_local_bytes else 0
    limits["subgroups"] = device.max_subgroups_per_unit // subgroups
    limits["groups"] = device.max_groups_per_unit
    if group_size > device.max_group_size:
        limits["group-size"] = 0
    groups = min(limits.values())
    return Occupancy(
        groups,
        groups * subgroups / device.max_subgroups_per_unit,
        [resource for resource, fit in limits.items() if fit == groups],
        limits,
    )


def _round_up(value: int, granule: int) -> int:
    return -(-value // granule) * granule


def format_limits(resources: Sequence[str]) -> str:
    """What stops a unit from holding more work-groups, in words."""
    names = {"groups": "work-group slots", "subgroups": "subgroup slots"}
    return " and ".join(names.get(each, each.replace("-", " ")) for each in resources)
