"""How much of its device each kernel takes, by the occupancy model in `devices`."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lanescope.devices.model import DeviceModel
from lanescope.devices.nearest import compute_units, nearest_model
from lanescope.devices.occupancy import occupancy
from lanescope.diagnose import thresholds
from lanescope.trace.api_trace import Device, Shapes
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import distinct_rows
from lanescope.trace.model import Trace

FULL = 1.001
"""The utilisation above which a device has no room: 1, and a little for rounding."""

_MOST_UNITS = 1 << 20  # a foreign or damaged file may claim any number


class Utilisation:
    """Its arrays have a value for each command, which is 0 where it is not known."""

    def __init__(self, trace: Trace, device: Ints) -> None:
        # All is worked out once for each shape on each device. Last entries answer for NONE.
        firsts, self._launch = distinct_rows(device, trace.commands.shape)
        shapes = Shapes.concatenate([trace.shapes, Shapes(global_x=[0])])
        shapes, device = shapes.take(trace.commands.shape[firsts]), device[firsts]
        devices = [*trace.devices, Device("")]
        self._on_cpu: Bools = np.array([each.is_cpu for each in devices])[device]
        self._units = np.array([min(compute_units(each), _MOST_UNITS) for each in devices])[device]

        self._items = _product(shapes.global_x, shapes.global_y, shapes.global_z)
        stated = _product(shapes.local_x, shapes.local_y, shapes.local_z)
        self._sized = (stated > 0) | (self._items == 1)
        usual = np.where(self._on_cpu, thresholds.ASSUMED_CPU_GROUP, thresholds.ASSUMED_GPU_GROUP)
        group_size = np.where(stated > 0, stated, np.clip(self._items, 1, usual))
        self._groups = -(-self._items // group_size)

        few = np.where(self._on_cpu, thresholds.ASSUMED_CPU_UNITS, thresholds.ASSUMED_GPU_UNITS)
        slots = _slots_per_unit(devices, device, group_size, shapes)
        slots *= np.where(self._units > 0, self._units, few)
        self.share: NDArray[np.float64] = np.minimum(self._groups / slots, 1)[self._launch]
        """Of the device's slots for such work-groups, from 0 to 1."""

    @cached_property
    def on_cpu(self) -> Bools:
        return self._on_cpu[self._launch]

    @cached_property
    def units(self) -> Ints:
        """The compute units of its device."""
        return self._units[self._launch]

    @cached_property
    def items(self) -> Ints:
        return self._items[self._launch]

    @cached_property
    def groups(self) -> Ints:
        """Of an assumed size, unless `group_size_known`."""
        return self._groups[self._launch]

    @cached_property
    def group_size_known(self) -> Bools:
        known: Bools = self._sized[self._launch]
        return known

    def least_share(self, commands: Ints) -> NDArray[np.float64]:
        """For an upper bound on a saving, which must not rest on an assumed device."""
        return np.where(self.units[commands] > 0, self.share[commands], 0)


def _slots_per_unit(devices: list[Device], device: Ints, group_size: Ints, shapes: Shapes) -> Ints:
    """How many of each launch's work-groups a compute unit holds. A CPU's core runs one."""
    columns = device, group_size, shapes.registers.clip(min=0), shapes.local_bytes.clip(min=0)
    firsts, which = distinct_rows(*columns)
    gpus = [row for row in set(device[firsts].tolist()) if not devices[row].is_cpu]
    models = {row: nearest_model(devices[row]) for row in gpus}
    slots = [
        _slots(models[row], *resources) if row in models else 1
        for row, *resources in zip(*(each[firsts].tolist() for each in columns), strict=True)
    ]
    return np.array(slots, np.int64)[which]


def _slots(model: DeviceModel, group_size: int, registers: int, local_bytes: int) -> int:
    """A kernel whose registers are not known is given the most that it could launch with.
    It did launch, so one work-group fits whatever the model says."""
    registers = registers or model.max_registers
    return max(occupancy(model, group_size, registers, local_bytes).groups_per_unit, 1)


def _product(x: NDArray[np.integer], y: NDArray[np.integer], z: NDArray[np.integer]) -> Ints:
    size = x.astype(np.float64) * np.maximum(y, 1) * np.maximum(z, 1)
    product: Ints = np.clip(size, 0, 2.0**61).astype(np.int64)
    return product
