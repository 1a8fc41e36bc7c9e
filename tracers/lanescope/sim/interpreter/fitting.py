"""Works out how many of a dispatch's work-groups are on the device at once."""

from functools import lru_cache

from lanescope.devices.model import DeviceModel
from lanescope.devices.occupancy import occupancy
from lanescope.sim.interpreter.program import Program
from lanescope.sim.interpreter.regions import copy_bytes
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch, Space
from lanescope.wording.units import size

_MAX_PRIVATE_BYTES = 1 << 30  # of all resident lanes together
_BASE_REGISTERS = 8  # for addresses and temporaries that SPIR-V does not show
_occupancy = lru_cache(64)(occupancy)


def fit(device: DeviceModel, program: Program, dispatch: Dispatch, groups: int) -> None:
    """Fills in the dispatch's occupancy, for a run of so many work-groups."""
    group_size = dispatch.geometry.group_size
    dispatch.local_bytes = sum(_sizes_in(dispatch, Space.LOCAL))
    if dispatch.registers_estimated:
        dispatch.registers = _estimated_registers(device, program.live_words, group_size)
    found = _occupancy(device, group_size, dispatch.registers, dispatch.local_bytes)
    if not found.groups_per_unit:
        raise InputError(
            f"a work-group of {dispatch.kernel} does not fit on {device.name}: it has "
            + _excess(device, dispatch, found.limited_by)
        )
    dispatch.groups_per_unit, dispatch.limited_by = found.groups_per_unit, found.limited_by

    wanted = max(min(groups, device.units * dispatch.groups_per_unit), 1)
    if (slots := slots_for(dispatch, wanted)) < wanted:
        dispatch.groups_per_unit = -(-slots // device.units)
        dispatch.limited_by = ["the simulator's private memory"]


def slots_for(dispatch: Dispatch, groups: int) -> int:
    """For how many of so many work-groups there is private memory."""
    each = sum(map(copy_bytes, _sizes_in(dispatch, Space.PRIVATE)))
    each *= dispatch.geometry.lanes_per_group
    if each > _MAX_PRIVATE_BYTES:
        raise InputError(f"a work-group needs {size(each)} of private memory: too much to simulate")
    return max(min(groups, _MAX_PRIVATE_BYTES // max(each, 1)), 1)


def _sizes_in(dispatch: Dispatch, space: Space) -> list[int]:
    return [each.size_bytes for each in dispatch.allocations if each.space is space]


@lru_cache(64)
def _estimated_registers(device: DeviceModel, live_words: int, group_size: int) -> int:
    """No more than let one work-group fit: a compiler would spill rather than refuse the launch."""
    registers = min(_BASE_REGISTERS + live_words, device.max_registers)
    while registers > 1 and not occupancy(device, group_size, registers, 0).limits["registers"]:
        registers -= 1
    return registers


def _excess(device: DeviceModel, dispatch: Dispatch, limits: list[str]) -> str:
    """What a work-group has too much of."""
    items = dispatch.geometry.group_size
    if "local-memory" in limits:
        most = device.max_local_bytes
        return f"{dispatch.local_bytes:,} bytes of local memory; the most is {most:,}"
    if items > device.max_group_size or "registers" not in limits:
        most = min(device.max_group_size, device.max_subgroups_per_unit * device.subgroup_width)
        return f"{items:,} work-items; the most is {most:,}"
    return f"{items:,} work-items with {dispatch.registers} registers each"
