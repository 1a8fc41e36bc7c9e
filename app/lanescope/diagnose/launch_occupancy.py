"""The theoretical occupancy of a kernel that has no lanes, from its launch alone."""

from math import prod

from lanescope.devices.nearest import nearest_model
from lanescope.devices.occupancy import format_limits, occupancy
from lanescope.diagnose import thresholds
from lanescope.evidence.queues.causes import LaunchOccupancy
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording import render
from lanescope.wording.dialects import dialect_of


def launch_occupancy(trace: Trace, command: int) -> str:
    """A sentence that names what it assumes; empty where the trace does not hold the launch."""
    shapes = trace.shapes
    shape, queue = trace.commands.shape[command], trace.commands.queue[command]
    if NONE in (shape, queue) or not 0 <= trace.queues[queue].device < len(trace.devices):
        return ""
    device = trace.devices[trace.queues[queue].device]
    model, registers = nearest_model(device), max(int(shapes.registers[shape]), 0)
    sides = (shapes.local_x, shapes.local_y, shapes.local_z)
    known = prod(max(int(side[shape]), 1) for side in sides) if shapes.local_x[shape] > 0 else 0
    local_bytes = max(int(shapes.local_bytes[shape]), 0)
    fit = occupancy(model, known or thresholds.ASSUMED_GPU_GROUP, registers, local_bytes)
    found = LaunchOccupancy(
        model=model.name,
        occupancy=fit.occupancy,
        groups_per_unit=fit.groups_per_unit,
        limited_by=format_limits(fit.limited_by),
        on_cpu=device.is_cpu,
        assumed_group_size=0 if known else thresholds.ASSUMED_GPU_GROUP,
        registers_known=registers > 0,
    )
    return render(found, dialect=dialect_of(device.api)).message
