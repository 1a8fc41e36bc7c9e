"""The part of a long row of things that is in sight, and where each lies on the screen."""

import math

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from lanescope.gui.simt.canvas import pill
from lanescope.gui.theme import theme
from lanescope.replay.arrays import Ints


class Span:
    """Thing `i` lies from `at(i)` to `at(i + 1)`."""

    def __init__(self, total: int = 1) -> None:
        self.total = max(total, 1)
        self.start, self.length = 0.0, float(self.total)
        self.origin, self.pixels = 0, 1
        self.largest = math.inf  # pixels for one thing
        self._is_whole, self._owed = False, 0.0

    @property
    def size(self) -> float:
        """Of one thing, in pixels."""
        return self.pixels / self.length

    @property
    def shown(self) -> range:
        return range(int(self.start), min(math.ceil(self.start + self.length - 1e-9), self.total))

    @property
    def state(self) -> tuple[float, ...]:
        return self.total, self.start, self.length, self.origin, self.pixels

    @property
    def shows_all(self) -> bool:
        return self.length >= self.total

    def place(self, origin: float, pixels: float, largest: float) -> None:
        self.origin, self.pixels, self.largest = round(origin), max(round(pixels), 1), largest
        self.show(self.start, self.length)

    def fix(self, origin: float, room: float, size: float) -> None:
        """For text: as many whole things of one size as there is room for."""
        self.origin, self.largest = round(origin), size
        self.length = max(room // size, 1)
        self.pixels = round(self.length * size)
        self._is_whole = True
        self.show(self.start, self.length)

    def show(self, start: float, length: float) -> None:
        if not self._is_whole:
            self.length = self._allowed(length)
        self.start = max(min(start, self.total - self.length), 0.0)

    def zoom(self, factor: float, pixel: float) -> None:
        share = min(max((pixel - self.origin) / self.pixels, 0), 1)
        length = self._allowed(self.length / factor)
        self.show(self.start + share * (self.length - length), length)

    def pan(self, pixels: float) -> None:
        by = pixels / self.size
        if self._is_whole:
            self._owed, by = math.modf(self._owed + by * 1.0001)
        self.show(self.start + by, self.length)

    def centre(self, index: float, length: float | None = None) -> None:
        length = self._allowed(length or self.length)
        self.show(math.floor(index + 1 - length / 2), length)

    def reveal(self, index: int) -> None:
        if not self.start - 1e-6 <= index <= self.start + self.length - 1 + 1e-6:
            self.centre(index)

    def at(self, index: float) -> int:
        """Kept near the screen: Qt draws nothing at coordinates that are very large."""
        pixel = min(max((index - self.start) * self.size, -4000), self.pixels + 4000)
        return self.origin + math.ceil(pixel - 0.5)

    def index(self, pixel: float) -> int | None:
        offset = math.floor(pixel) - self.origin
        index = math.floor(self.start + (offset + 0.5) / self.size)
        return index if 0 <= offset < self.pixels and index < self.total else None

    def indexes(self) -> Ints:
        """The thing at each pixel, as far as there are any."""
        found = np.floor(self.start + (np.arange(self.pixels) + 0.5) / self.size).astype(np.int64)
        return found[found < self.total]

    def ticks(self, room: float, unit: int = 0, shift: int = 0) -> range:
        """Things at least `room` pixels apart: at round numbers, or at `unit` doubled often."""
        least = max(room / self.size, 1)
        if unit:
            every = unit << max(math.ceil(math.log2(least / unit)), 0)
        else:
            power = 10 ** math.floor(math.log10(least))
            every = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
        first = -(-(self.shown.start + shift) // every) * every - shift
        return range(first, self.shown.stop, every)

    def draw_bar(self, painter: QPainter, edge: float, way: Qt.Orientation) -> None:
        """A thin scroll bar that ends at `edge`, unless all is in sight."""
        if self.shows_all:
            return
        length = min(max(self.pixels * self.length / self.total, 16), self.pixels)
        at = self.origin + (self.pixels - length) * self.start / (self.total - self.length)
        across = way == Qt.Orientation.Horizontal
        box = QRectF(at, edge - 4, length, 4) if across else QRectF(edge - 4, at, 4, length)
        pill(painter, box, theme().faint, 2)

    def drag_bar(self, pixel: float) -> None:
        self.centre((pixel - self.origin) / self.pixels * self.total)

    def _allowed(self, length: float) -> float:
        return max(min(length, self.total), self.pixels / self.largest, 1)
