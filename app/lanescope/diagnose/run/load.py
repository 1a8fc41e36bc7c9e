"""How much of its device a kernel takes, from its launch geometry alone."""

import numpy as np
from numpy.typing import NDArray

from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.run import Device

FULL = 1.001
"""The load above which a device has no room: 1, and a little for rounding."""

# A GPU unit has more slots than this, but with this many work-items its arithmetic is busy.
_ITEMS_TO_FILL_A_UNIT = 512
_USUAL_WIDTH = 32
_MOST_UNITS = 1 << 20  # a foreign or damaged file may claim any number
_EXECUTION_UNITS_IN_A_SUBSLICE = 8
# For what a trace does not say. They are small, so that a kernel is soon thought to fill it.
_ASSUMED_CPU_UNITS, _ASSUMED_GPU_UNITS = 4, 16
_ASSUMED_CPU_GROUP, _ASSUMED_GPU_GROUP = 8, 256


class Load:
    """Its arrays have a value for each command, which is 0 where it is not known."""

    def __init__(self, trace: Trace, device: Ints) -> None:
        shapes, shape = trace.shapes, trace.commands.shape
        # A last entry answers for NONE, the device of a command that has no queue.
        self.on_cpu = on_cpu = np.array([*(d.is_cpu for d in trace.devices), False])[device]
        claimed = [min(max(_units(each), 0), _MOST_UNITS) for each in trace.devices]
        self.units = np.array([*claimed, 0], np.int32)[device]

        global_size = _product(shapes.global_x, shapes.global_y, shapes.global_z)
        local_size = _product(shapes.local_x, shapes.local_y, shapes.local_z)
        self.items = follow(shape, global_size, 0)
        group_size = follow(shape, local_size, 0)
        self.group_size_known = (group_size > 0) | (self.items == 1)
        assumed = np.where(on_cpu, _ASSUMED_CPU_GROUP, _ASSUMED_GPU_GROUP)
        group_size = np.where(group_size > 0, group_size, np.clip(self.items, 1, assumed))
        self.groups = -(-self.items // group_size)

        lanes = -(-group_size // _USUAL_WIDTH) * _USUAL_WIDTH
        of_a_unit = np.where(on_cpu, 1, np.minimum(lanes / _ITEMS_TO_FILL_A_UNIT, 1))
        assumed = np.where(on_cpu, _ASSUMED_CPU_UNITS, _ASSUMED_GPU_UNITS)
        units = np.where(self.units > 0, self.units, assumed)
        self.share = np.minimum(self.groups * of_a_unit / units, 1)
        """Of the device, from 0 to 1."""
        self.known = (self.items > 0) & (self.units > 0)
        """Whether `share` rests on the trace's own figures."""

    def least_share(self, commands: Ints) -> NDArray[np.float64]:
        """For an upper bound on a saving, which must not rest on an assumed device."""
        return np.where(self.known[commands], self.share[commands], 0)


def _units(device: Device) -> int:
    """How many work-groups of the largest size it runs side by side."""
    if device.api == "OpenCL" and not device.is_cpu and "intel" in device.vendor.lower():
        return -(-device.units // _EXECUTION_UNITS_IN_A_SUBSLICE)
    return device.units


def _product(x: NDArray[np.integer], y: NDArray[np.integer], z: NDArray[np.integer]) -> Ints:
    size = x.astype(np.float64) * np.maximum(y, 1) * np.maximum(z, 1)
    product: Ints = np.clip(size, 0, 2.0**62).astype(np.int64)
    return product
