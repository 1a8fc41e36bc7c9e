"""A device's timer, whose ticks have a rate of their own and may wrap."""

import numpy as np
from numpy.typing import NDArray

from lanescope.capture.reader import metadata
from lanescope.capture.reader.log import Records

Times = NDArray[np.int64]


class Timer:
    """Turns ticks, which may wrap, into nanoseconds that do not."""

    def __init__(
        self, device: metadata.Device, stamps: Records, began: Times, samples: Records
    ) -> None:
        self.tick_ns = 1e9 / (device.ticks_per_second or 1e9)
        self.stamp_bits = min(device.stamp_bits or 64, 64)
        # Samples of the timer and commands' stamps can be compared only in the bits of both.
        timer_bits = device.timer_bits or 64
        self.bits = min(self.stamp_bits, timer_bits) if len(samples) else self.stamp_bits
        # One reading whose host time is known well. Wraps are counted from there.
        if len(samples):
            self.anchor_ns, self.anchor = samples["before_ns"][0], samples["ticks"][:1]
        else:
            surest = np.argmin(stamps["seen_ns"] - began)
            self.anchor_ns, self.anchor = began[surest], stamps["started"][surest : surest + 1]

    def to_ns(self, ticks: NDArray[np.uint64], near_ns: Times) -> Times:
        """Of the times that the ticks can mean, the nearest to a host time."""
        if self.bits == 64 and self.tick_ns == 1:
            return ticks.astype(np.int64)
        expected = np.rint((near_ns - self.anchor_ns) / self.tick_ns).astype(np.int64)
        error = (ticks - self.anchor).astype(np.int64) - expected
        spare = 64 - self.bits  # shifting by this and back leaves a signed number of `bits`
        return self._scaled(expected + (error << spare >> spare))

    def between(self, first: NDArray[np.uint64], last: NDArray[np.uint64]) -> Times:
        spare = np.uint64(64 - self.stamp_bits)
        return self._scaled(((last - first) << spare >> spare).astype(np.int64))

    def _scaled(self, ticks: Times) -> Times:
        if self.tick_ns == 1:
            return ticks
        scaled: Times = np.rint(np.clip(ticks * self.tick_ns, -(2**61), 2**61)).astype(np.int64)
        return scaled
