"""The part of a long row of things that is in sight, and where each lies on the screen."""

import math

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from lanescope.gui.lane_common.painting import pill
from lanescope.gui.lane_common.tiles import GAP
from lanescope.gui.theme import theme
from lanescope.trace.arrays import Ints


class Span:
    """One axis of a view. The things are steps, lanes, lines, rows of memory and the like.

    Of `total` things, numbered from `first`, `length` are in sight from `start` on, and both may be
    fractions. They take `pixels` pixels from `origin` on: thing `i` is from `at(i)` to `at(i + 1)`.
    """

    def __init__(self, total: int = 1, first: int = 0) -> None:
        self.total, self.first = max(total, 1), first
        self.start, self.length = float(first), float(self.total)
        self.origin, self.pixels = 0, 1
        self.largest = math.inf  # pixels for one thing
        self._is_fixed = False  # see `fix`
        self._owed = 0.0  # the part of a thing that a fixed span has yet to be panned by

    @property
    def end(self) -> int:
        return self.first + self.total

    @property
    def size(self) -> float:
        """The size of one step, lane or row, in pixels."""
        return self.pixels / self.length

    @property
    def shown(self) -> range:
        return range(int(self.start), min(math.ceil(self.start + self.length - 1e-9), self.end))

    @property
    def state(self) -> tuple[float, ...]:
        """Equal for two spans that draw alike."""
        return self.total, self.start, self.length, self.origin, self.pixels

    @property
    def shows_all(self) -> bool:
        return self.length >= self.total - 1e-6

    def set_extent(self, origin: float, pixels: float, largest: float) -> None:
        self.origin, self.pixels, self.largest = round(origin), max(round(pixels), 1), largest
        self.show(self.start, self.length)

    def fix(self, origin: float, space: float, size: float) -> None:
        """Shows as many whole rows of one size as fit. Text needs this."""
        self.origin, self.largest = round(origin), size
        self.length = max(space // size, 1)
        self.pixels = round(self.length * size)
        self._is_fixed = True
        self.show(self.start, self.length)

    def show(self, start: float, length: float) -> None:
        if not self._is_fixed:
            self.length = self._allowed(length)
        self.start = max(min(start, self.end - self.length), float(self.first))

    def cover(self, things: range) -> None:
        """Takes other things, and shows the same part of them; or all, if it showed all."""
        whole, into = self.shows_all, self.start - self.first
        self.total, self.first = max(len(things), 1), things.start
        self.show(self.first + into, self.total if whole else self.length)

    def resize(self, size: float, pixel: float) -> None:
        """Gives each thing `size` pixels. The one at `pixel` stays there."""
        held = self.start + (pixel - self.origin) / self.size
        self.largest, self.length = size, self.pixels / size
        start = held - (pixel - self.origin) / self.size
        self.start = max(min(start, self.end - self.length), self.first)

    def zoom(self, factor: float, pixel: float) -> None:
        """The thing at `pixel` stays there."""
        share = min(max((pixel - self.origin) / self.pixels, 0), 1)
        length = self._allowed(self.length / factor)
        self.show(self.start + share * (self.length - length), length)

    def pan(self, pixels: float) -> None:
        by = pixels / self.size
        if self._is_fixed:
            # The factor keeps a pan by one thing's size from being rounded down to nothing.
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
        """The thing at a pixel."""
        offset = math.floor(pixel) - self.origin
        index = math.floor(self.start + (offset + 0.5) / self.size)
        return index if 0 <= offset < self.pixels and index < self.end else None

    def indexes(self) -> Ints:
        """The thing at each pixel, as far as there are any."""
        found = np.floor(self.start + (np.arange(self.pixels) + 0.5) / self.size).astype(np.int64)
        return found[found < self.end]

    def indexes_in(self, fetched: range) -> Ints:
        """At each pixel, which of the evenly spaced things `fetched` stands for it, or `GAP`."""
        found = (self.indexes() - fetched.start) // fetched.step
        found[(found < 0) | (found >= len(fetched))] = GAP
        return found

    def ticks(self, space: float, unit: int = 0, shift: int = 0) -> range:
        """Things to label, at least `space` pixels apart.

        Each, plus `shift`, is a round number; or with `unit`, a multiple of it by a power of two.
        """
        least = max(space / self.size, 1)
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
        at = self.origin + (self.pixels - length) * (self.start - self.first) / (
            self.total - self.length
        )
        across = way == Qt.Orientation.Horizontal
        box = QRectF(at, edge - 4, length, 4) if across else QRectF(edge - 4, at, 4, length)
        pill(painter, box, theme().faint, 2)

    def drag_bar(self, pixel: float) -> None:
        self.centre(self.first + (pixel - self.origin) / self.pixels * self.total)

    def _allowed(self, length: float) -> float:
        return max(min(length, self.total), self.pixels / self.largest, 1)


def covered_area(columns: Span, rows: Span) -> QRectF:
    """The area that is drawn on, which may be smaller than the space on offer."""
    width, height = (min(span.at(span.end) - span.origin, span.pixels) for span in (columns, rows))
    return QRectF(columns.origin, rows.origin, width, height)
