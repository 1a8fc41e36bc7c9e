"""Where a dispatch lies under its device's roofs. Counts are simulated, and rates modelled."""

from dataclasses import dataclass

from lanescope.devices.model import device_of
from lanescope.sim.cost.model import cost_of
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import Dispatch


@dataclass(frozen=True)
class Roofline:
    """Rates are in billions a second. Bytes are those that reach the device's memory."""

    counts_flops: bool  # otherwise it counts the machine's instructions, for a subgroup's width
    operations: int
    size_bytes: int
    peak: float
    bandwidth: float
    time_ns: float

    @property
    def intensity(self) -> float | None:
        """Operations for each byte; None if it uses no global memory."""
        return self.operations / self.size_bytes if self.size_bytes else None

    @property
    def ridge(self) -> float:
        """The intensity below which memory sets the limit."""
        return self.peak / self.bandwidth

    @property
    def is_memory_bound(self) -> bool:
        """Which roof it is under. What bounds its time may be neither: see `Cost.bound_by`."""
        return self.intensity is not None and self.intensity < self.ridge

    @property
    def roof(self) -> float:
        return (
            self.peak if self.intensity is None else min(self.peak, self.intensity * self.bandwidth)
        )

    @property
    def rate(self) -> float:
        return self.operations / self.time_ns


def roofline(dispatch: Dispatch, *, counts_flops: bool | None = None) -> Roofline:
    """By default in floating-point operations, if the kernel has any."""
    device, cost, width = device_of(dispatch), cost_of(dispatch), dispatch.geometry.width
    flops = int(counters_of(dispatch).lanes @ dispatch.code.flops)
    counts_flops = flops > 0 if counts_flops is None else counts_flops
    issue_rate = device.units * device.issues_per_tick * width * device.clock_mhz / 1000
    return Roofline(
        counts_flops,
        flops if counts_flops else sum(cost.instructions.values()) * width,
        cost.dram_bytes,
        device.peak_gflops if counts_flops else issue_rate,
        device.bandwidth_gb_s,
        cost.time_ns,
    )
