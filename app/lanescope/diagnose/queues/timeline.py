"""Commands as their devices ran them."""

from functools import cached_property

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.trace.api_trace import Commands
from lanescope.trace.arrays import Bools, Ints, changes


class DeviceTimeline:
    """Timed commands, by device and then by start. Its arrays are in that order.

    So `np.roll(array, 1)` gives each command the value of the one before it, unless it is `first`.
    """

    def __init__(self, commands: Commands, device: Ints, chosen: Bools) -> None:
        ids = np.flatnonzero(chosen)
        ids = ids[np.argsort(commands.start_ns[ids], kind="stable")]
        self.ids = ids[np.argsort(device[ids], kind="stable")]
        self.device = device[self.ids]
        self.start_ns, self.end_ns = commands.start_ns[self.ids], commands.end_ns[self.ids]
        self.duration_ns = self.end_ns - self.start_ns
        self.first = changes(self.device)
        """Whether it is the first on its device."""
        self.total_ns = int(self.duration_ns.sum())
        self._from_ns = int(self.start_ns.min(initial=0))
        self._to_ns = int(self.end_ns.max(initial=0))

    def __len__(self) -> int:
        return len(self.ids)

    def on_one_axis(self, device: Ints, time_ns: Ints) -> Ints:
        """Times on an axis where the devices follow one another, so one scan serves them all."""
        lift = device * (self._to_ns - self._from_ns + 1)
        return np.clip(time_ns, self._from_ns, self._to_ns) + lift

    def running(self, chosen: Bools) -> IntervalSet:
        """When some of these ran, on the axis of `on_one_axis`."""
        device = self.device[chosen]
        return IntervalSet(
            self.on_one_axis(device, self.start_ns[chosen]),
            self.on_one_axis(device, self.end_ns[chosen]),
        )

    @cached_property
    def idle_from_ns(self) -> Ints:
        """When all before it on its device had ended. For the first, its own start."""
        ends = self.on_one_axis(self.device, self.end_ns)
        latest = np.maximum.accumulate(ends) - (ends - self.end_ns)
        return np.where(self.first, self.start_ns, np.roll(latest, 1))

    @property
    def idle_ns(self) -> Ints:
        """For how long its device had run none of these when it started."""
        return (self.start_ns - self.idle_from_ns).clip(min=0)

    @cached_property
    def joins(self) -> Bools:
        """Whether it started while an earlier one still had far to go."""
        shorter = np.minimum(self.duration_ns, np.roll(self.duration_ns, 1))
        edge_ns = np.maximum(thresholds.EDGE_NS, thresholds.EDGE_SHARE * shorter)
        joins: Bools = self.idle_from_ns - self.start_ns > edge_ns
        return joins

    @cached_property
    def alone(self) -> Bools:
        """Whether it overlapped no other."""
        return ~self.joins & ~np.roll(self.joins, -1)

    @cached_property
    def spans_ns(self) -> int:
        """The time from each device's first start to its last end, summed."""
        if not len(self):
            return 0
        last_ends = np.maximum.reduceat(self.end_ns, np.flatnonzero(self.first))
        return int((last_ends - self.start_ns[self.first]).sum())
