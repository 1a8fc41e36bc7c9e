"""Where a dispatch lies under its device's roofs. Counts are simulated, and rates modelled."""

from dataclasses import dataclass

from lanescope.devices.model import device_of
from lanescope.diagnose.kernel.metrics import lane_metrics
from lanescope.trace.lanes import Dispatch


@dataclass(frozen=True)
class Roofline:
    """Rates are in billions a second. Bytes are those that lanes asked for: there is no cache."""

    counts_flops: bool  # otherwise it counts every instruction of every lane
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
        return self.intensity is not None and self.intensity < self.ridge

    @property
    def roof(self) -> float:
        return (
            self.peak if self.intensity is None else min(self.peak, self.intensity * self.bandwidth)
        )

    @property
    def rate(self) -> float:
        """The ticks know of latency but not of bandwidth, so the roof caps what they give."""
        return min(self.operations / self.time_ns, self.roof)

    @property
    def used_bandwidth(self) -> float:
        return self.rate / self.intensity if self.intensity else 0.0


def roofline(dispatch: Dispatch, *, counts_flops: bool | None = None) -> Roofline:
    """By default in floating-point operations, if the kernel has any."""
    device, metrics = device_of(dispatch), lane_metrics(dispatch)
    counts_flops = metrics.flops > 0 if counts_flops is None else counts_flops
    issue_rate = dispatch.units * dispatch.geometry.width * device.clock_mhz / 1000
    return Roofline(
        counts_flops,
        metrics.flops if counts_flops else metrics.lanes,
        metrics.global_bytes,
        device.peak_gflops if counts_flops else issue_rate,
        device.bandwidth_gb_s,
        max(dispatch.ticks, 1) * 1000 / device.clock_mhz,
    )
