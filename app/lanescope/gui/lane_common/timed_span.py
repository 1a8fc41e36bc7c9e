"""An axis of steps on which each is as wide as its modelled time."""

import math

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lanescope.gui.lane_common.painting import write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.theme import theme
from lanescope.replay.step_times import StepTimes
from lanescope.trace.arrays import Ints


class TimedSpan(Span):
    """Thing `i` is step `i + 1`. `start`, `length` and `size` are in steps of average width.

    The axis goes on to `until_ns`, if that is later than the last step.
    """

    def __init__(self, times: StepTimes, until_ns: float = 0) -> None:
        super().__init__(int(times.steps[-1] - times.steps[0]), int(times.steps[0]))
        self.times, self._from_ns = times, float(times.ns[0])
        self._mean_ns = (max(float(times.ns[-1]), until_ns) - self._from_ns) / self.total
        self._places = self.first + (times.ns - self._from_ns) / self._mean_ns

    @property
    def shown(self) -> range:
        first, last = self._things(np.array([self.start, self.start + self.length])).tolist()
        return range(min(int(first), self.end - 1), min(math.ceil(last - 1e-9), self.end))

    @property
    def state(self) -> tuple[float, ...]:
        return *super().state, self._mean_ns

    def at(self, index: float) -> int:
        return super().at(self._place(index))

    def index(self, pixel: float) -> int | None:
        offset, indexes = math.floor(pixel) - self.origin, self.indexes()
        return int(indexes[offset]) if 0 <= offset < len(indexes) else None

    def indexes(self) -> Ints:
        found = self._things(self.start + (np.arange(self.pixels) + 0.5) / self.size)
        return found[found < self.end].astype(np.int64)

    def centre(self, index: float, length: float | None = None) -> None:
        length = self._allowed(length or self.length)
        self.show(self._place(index + 0.5) - length / 2, length)

    def reveal(self, index: int) -> None:
        if not self.start - 1e-6 <= self._place(index + 1) <= self.start + self.length + 1e-6:
            self.centre(index)

    def drag_bar(self, pixel: float) -> None:
        middle = self.first + (pixel - self.origin) / self.pixels * self.total
        self.show(middle - self.length / 2, self.length)

    def ns_at(self, step: int) -> float:
        return float(np.interp(step, self.times.steps, self.times.ns))

    def x_of(self, ns: float) -> int:
        return super().at(self.first + (ns - self._from_ns) / self._mean_ns)

    def draw_ruler(self, painter: QPainter, top: float, height: float, avoiding: QRectF) -> None:
        start_ns = self._from_ns + (self.start - self.first) * self._mean_ns
        box = QRectF(self.origin, top, self.pixels, height)
        draw_time_ruler(painter, box, start_ns, self.length * self._mean_ns, avoiding)

    def _place(self, index: float) -> float:
        return float(np.interp(index, self.times.steps, self._places))

    def _things(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(places, self._places, self.times.steps))


def draw_time_ruler(
    painter: QPainter, box: QRectF, start_ns: float, span_ns: float, avoiding: QRectF
) -> None:
    look = theme()
    least = span_ns * look.px(72) / box.width()
    power = 10.0 ** math.floor(math.log10(least))
    every = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
    scale = min(max(int(math.log10(start_ns + span_ns)) // 3, 0), 3)
    digits = max(3 * scale - math.floor(math.log10(every) + 1e-9), 0)
    painter.setFont(look.font(11))
    for number in range(math.ceil(start_ns / every), int((start_ns + span_ns) / every) + 1):
        x = box.left() + (number * every - start_ns) / span_ns * box.width()
        text = f"{number * every / 1000**scale:.{digits}f} {('ns', 'µs', 'ms', 's')[scale]}"
        text = text if number else "0"
        label = QRectF(
            x + 4, box.top(), painter.fontMetrics().horizontalAdvance(text) + 2, box.height()
        )
        if not label.adjusted(-4, 0, 0, 0).intersects(avoiding) and label.right() <= box.right():
            painter.fillRect(QRectF(round(x), box.top() + 4, 1, box.height() - 5), look.faint)
            write(painter, label, look.muted, text)
