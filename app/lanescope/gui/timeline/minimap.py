"""The whole run in one strip, with the part in sight framed."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.axis import Scale
from lanescope.gui.timeline.canvas import Canvas
from lanescope.gui.timeline.colours import Emphasis
from lanescope.gui.timeline.painting import draw_area, draw_ticks
from lanescope.gui.timeline.tracks import Chart
from lanescope.gui.widgets import tip
from lanescope.trace.derived import derived
from lanescope.wording.units import duration


@derived(keep=1)
def _shares(chart: Chart, width: int) -> NDArray[np.float64]:
    edges = np.linspace(*chart.extent, width + 1).astype(np.int64)
    return np.sqrt(chart.activity.sample(edges) / max(chart.activity.peak, 2))


class Minimap(QWidget):
    """Drag the frame to pan, or drag elsewhere to choose what to see."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.emphasis: Emphasis | None = None
        self._canvas, self._axis = canvas, canvas.axis
        self._pressed_ns = 0
        self._grip_ns: float | None = None  # from the frame's start, while it is dragged
        self._axis.moved.connect(self.update)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        about = "The whole trace, host calls included. Drag the frame to pan, or beside it to zoom."
        self.setToolTip(tip(about))

    def paintEvent(self, event: QPaintEvent) -> None:
        if (chart := self._canvas.chart) is None:
            return
        look, scale = theme(), self._scale()
        box = QRectF(scale.left, 1, scale.width, self.height() - 4)
        with QPainter(self) as painter:
            painter.setFont(look.font(11))
            painter.setPen(look.muted)
            caption = QRectF(look.px(22), 0, scale.left, box.height() + 2)
            whole = f"Whole trace, {duration(scale.span_ns)}"
            painter.drawText(caption, Qt.AlignmentFlag.AlignVCenter, whole)
            painter.fillRect(box, look.raised)
            shares = _shares(chart, scale.width)
            draw_area(painter, box.adjusted(0, 3, 0, 0), shares, look.transfer)
            if self.emphasis is not None:
                draw_ticks(painter, scale, self.emphasis.times, box.top(), look.cursor)
            left = min(max(scale.x(self._axis.start_ns), scale.left), scale.right - 3)
            right = max(min(scale.x(self._axis.end_ns), scale.right), left + 3)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(look.accent, 1.2))
            painter.setBrush(faded(look.accent, 0.12))
            painter.drawRoundedRect(QRectF(left, 1, right - left, box.height()), 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        scale, axis = self._scale(), self._axis
        self._pressed_ns, reach = scale.time(event.position().x()), 3 * scale.ns_per_pixel
        inside = axis.start_ns - reach <= self._pressed_ns <= axis.end_ns + reach
        zoomed = axis.span_ns < scale.span_ns
        self._grip_ns = self._pressed_ns - axis.start_ns if inside and zoomed else None
        if not inside:
            axis.pan((self._pressed_ns - axis.start_ns) / axis.span_ns - 0.5)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scale, axis = self._scale(), self._axis
        now = scale.time(event.position().x())
        if self._grip_ns is not None:
            axis.pan((now - self._grip_ns - axis.start_ns) / axis.span_ns)
        elif abs(now - self._pressed_ns) > 3 * scale.ns_per_pixel:
            axis.show(min(now, self._pressed_ns), max(now, self._pressed_ns), margin=0)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._canvas.chart is not None:
            self._axis.show(*self._canvas.chart.extent)

    def _scale(self) -> Scale:
        start, end = self._canvas.chart.extent if self._canvas.chart else (0, 1)
        rows = self._canvas.scale()
        return Scale(start, end - start, rows.left, rows.width)
