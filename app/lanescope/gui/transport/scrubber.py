"""All the steps as one bar, coloured by command, with the findings marked on it."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from lanescope.gui.context import Context
from lanescope.gui.describe import command_title
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.painting import draw_pixels
from lanescope.gui.widgets import tip
from lanescope.replay.cursor import Change
from lanescope.trace.table import NONE

_MARGIN = 14
_SAMPLES = 400


class Scrubber(QWidget):
    grabbed = Signal()
    readout_clicked = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._colours: NDArray[np.uint32] | None = None
        self._scrubbing = False
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Step")
        context.changed.connect(self._follow)
        context.analysed.connect(self.update)
        context.theme_changed.connect(lambda: self._follow(Change.TRACE))

    def sizeHint(self) -> QSize:
        return QSize(200, theme().px(20))

    def readout(self, step: int) -> str:
        return f"step {step:,} of {self._context.cursor.step_count:,}"

    def x_of(self, step: int) -> float:
        bar = self._bar()
        return bar.left() + bar.width() * step / max(self._context.cursor.step_count, 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        look, bar, step = theme(), self._bar(), self._context.cursor.step
        x = self.x_of(step)
        with QPainter(self) as painter:
            draw_pixels(painter, bar, self._bar_colours())
            painter.fillRect(
                QRectF(QPointF(x, bar.top()), bar.bottomRight()), faded(look.window, 0.68)
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(look.window, 2))
            for finding in reversed((self._context.analysis.findings or [])[:200]):
                if finding.step is not None:
                    painter.setBrush(look.severity_colour(finding.severity))
                    at = self.x_of(finding.step)
                    painter.drawRoundedRect(
                        QRectF(at - 2.5, bar.top() - 4, 5, bar.height() + 8), 2, 2
                    )
            painter.setBrush(look.cursor)
            painter.drawEllipse(QPointF(x, bar.center().y()), look.px(7), look.px(7))
            painter.setPen(look.text)
            painter.setFont(look.font(12, mono=True))
            right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
            painter.drawText(self.rect().adjusted(0, 0, -_MARGIN, 0), right, self.readout(step))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.position().x() > self._bar().right() + _MARGIN:
            self.readout_clicked.emit()
            return
        self._scrubbing = True
        self.grabbed.emit()
        self._context.session.go_to_step(self._step_at(event), jump=True)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        trace, step = self._context.trace, self._step_at(event)
        if self._scrubbing:
            self._context.session.go_to_step(step)
        elif (command := trace.steps.locate(step)[0]) != NONE:
            text = tip(command_title(trace, command), hint=self.readout(step))
            if event.position().x() > self._bar().right() + _MARGIN:
                text = tip("Go to a step, a work-item or an element (G)")
            QToolTip.showText(event.globalPosition().toPoint(), text, self)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._scrubbing = False

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._context.session.go_to_step(
            self._context.cursor.step - int(np.sign(event.angleDelta().y()))
        )

    def _bar(self) -> QRectF:
        widest = self.readout(self._context.cursor.step_count)
        space = self.width() - theme().metrics(12, mono=True).horizontalAdvance(widest)
        thickness = theme().px(4)
        return QRectF(_MARGIN, (self.height() - thickness) // 2, space - 3.5 * _MARGIN, thickness)

    def _step_at(self, event: QMouseEvent) -> int:
        bar = self._bar()
        share = min(max((event.position().x() - bar.left()) / max(bar.width(), 1), 0), 1)
        return round(share * self._context.cursor.step_count)

    def _bar_colours(self) -> NDArray[np.uint32]:
        if self._colours is None:
            steps = self._context.trace.steps
            at = (np.arange(_SAMPLES) + 0.5) * steps.count / _SAMPLES
            commands = [steps.locate(int(step) + 1)[0] for step in at]
            colours = [
                theme().border if command == NONE else self._context.command_colour(command)
                for command in commands
            ]
            self._colours = np.array([colour.rgba() for colour in colours], np.uint32)
        return self._colours

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._colours = None
            self.updateGeometry()
        if change & (Change.STEP | Change.TRACE):
            self.update()
