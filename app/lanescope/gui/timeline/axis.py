"""The stretch of time in sight. Several canvases can share one."""

import math
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QObject, Signal

from lanescope.gui.timeline.spans import MAX_TIME
from lanescope.gui.timeline.stacking import Times

_LEAST_SPAN_NS = 20
_UNITS = ((10**9, "s"), (10**6, "ms"), (10**3, "µs"), (1, "ns"))


class Axis(QObject):
    moved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.start_ns, self.span_ns = 0.0, 1000.0
        self.extent = (0, 1000)  # panning and zooming stay near this

    @property
    def end_ns(self) -> float:
        return self.start_ns + self.span_ns

    def show(self, start_ns: float, end_ns: float, margin: float = 0.02) -> None:
        span = max(end_ns - start_ns, 1)
        self._set(start_ns - margin * span, span * (1 + 2 * margin))

    def reveal(self, start_ns: int, end_ns: int) -> None:
        """Pans to an interval that is out of sight."""
        self.extent = min(self.extent[0], start_ns), max(self.extent[1], end_ns)
        if end_ns < self.start_ns or start_ns > self.end_ns:
            self._set(start_ns - self.span_ns * 0.4, self.span_ns)

    def zoom(self, factor: float, about: float = 0.5) -> None:
        """`about` is the share of the width at which time stays still."""
        span = self._allowed(self.span_ns / factor)
        self._set(self.start_ns + about * (self.span_ns - span), span)

    def pan(self, share: float) -> None:
        self._set(self.start_ns + share * self.span_ns, self.span_ns)

    def _allowed(self, span_ns: float) -> float:
        return max(min(span_ns, (self.extent[1] - self.extent[0]) * 1.5), _LEAST_SPAN_NS)

    def _set(self, start_ns: float, span_ns: float) -> None:
        span_ns = self._allowed(span_ns)
        low, high = self.extent
        self.start_ns = min(max(start_ns, low - span_ns * 0.7), high - span_ns * 0.3)
        self.span_ns = span_ns
        self.moved.emit()


class Scale:
    """Times to pixels and back, for one frame."""

    def __init__(self, start_ns: float, span_ns: float, left: int, width: int) -> None:
        self.start_ns, self.span_ns = start_ns, span_ns
        self.left, self.width = left, max(width, 1)
        self.right = left + self.width
        self.ns_per_pixel = span_ns / self.width

    def x(self, time_ns: float) -> float:
        """Kept near the canvas: Qt draws nothing at coordinates that are very large."""
        return min(max(self.left + (time_ns - self.start_ns) / self.ns_per_pixel, -3000), 20_000)

    def time(self, x: float) -> int:
        time_ns = self.start_ns + (x - self.left) * self.ns_per_pixel
        return math.floor(min(max(time_ns, -2 * MAX_TIME), 2 * MAX_TIME))

    def edges(self, pixels: int) -> Times:
        return np.floor(self.start_ns + np.linspace(0, self.span_ns, pixels + 1)).astype(np.int64)

    def ticks(self, space: int, origin_ns: int = 0) -> Iterator[tuple[float, str]]:
        """Round times at least `space` pixels apart, with their labels."""
        start, end = self.start_ns - origin_ns, self.start_ns + self.span_ns - origin_ns
        largest = max(abs(start), abs(end), 1)
        space += 7 * max(math.ceil(math.log10(largest / self.span_ns)) - 1, 0)  # for more digits
        least = max(self.ns_per_pixel * space, 1)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
        size, unit = next(known for known in _UNITS if known[0] <= min(largest, step * 1000))
        decimals = max(round(math.log10(size)) - math.floor(math.log10(step)), 0)
        for tick in range(math.ceil(start / step) * step, math.ceil(end), step):
            yield self.x(tick + origin_ns), f"{tick / size:,.{decimals}f} {unit}" if tick else "0"
