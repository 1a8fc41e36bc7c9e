"""A canvas whose x axis is a dispatch's steps, and whose rows can be zoomed too."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.simt.canvas import CENTRE, RIGHT, Canvas, Spot, pill, write
from lanescope.gui.simt.span import Span
from lanescope.gui.simt.words import code_rows
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.trace.lanes import Dispatch

_Key = Qt.Key
_BAR = 8


class StepsCanvas(Canvas):
    """Thing `i` of `steps` is the dispatch's step `i + 1`."""

    moved = Signal()  # other steps or rows are in sight

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.dispatch: Dispatch | None = None
        self.steps, self.rows = Span(), Span()
        self.keys = {
            **dict.fromkeys((_Key.Key_W, _Key.Key_Plus, _Key.Key_Equal), partial(self.zoom, 1.6)),
            **dict.fromkeys((_Key.Key_S, _Key.Key_Minus), partial(self.zoom, 1 / 1.6)),
            _Key.Key_A: partial(self.pan, -80, 0),
            _Key.Key_D: partial(self.pan, 80, 0),
            _Key.Key_PageUp: lambda: self.pan(0, -self.rows.pixels),
            _Key.Key_PageDown: lambda: self.pan(0, self.rows.pixels),
            _Key.Key_F: self.fit,
        }

    @property
    def ruler(self) -> int:
        return theme().px(18)

    @property
    def area(self) -> QRectF:
        steps, rows = self.steps, self.rows
        right = min(steps.at(steps.total) - steps.origin, steps.pixels)
        bottom = min(rows.at(rows.total) - rows.origin, rows.pixels)
        return QRectF(steps.origin, rows.origin, right, bottom)

    @property
    def before(self) -> int:
        """The trace-wide step that is the dispatch's step 0."""
        return self.context.trace.steps.before(self.dispatch.command) if self.dispatch else 0

    def margins(self) -> tuple[int, int]:
        """The room for labels, on the left and above."""
        raise NotImplementedError

    def open(self, dispatch: Dispatch | None, rows: int = 1) -> None:
        self.dispatch = dispatch
        self.steps, self.rows = Span(dispatch.step_count if dispatch else 1), Span(rows)
        self.lay_out()

    def lay_out(self) -> None:
        (left, top), px = self.margins(), theme().px
        for span, origin, room, largest in (
            (self.steps, left, self.width() - left - _BAR - 2, px(260)),
            (self.rows, top, self.height() - top - _BAR + 2, px(44)),
        ):
            whole = span.shows_all
            span.place(origin, room, largest)
            if whole:
                span.show(0, span.total)

    def zoom(self, factor: float) -> None:
        """About the cursor, and the middle row."""
        self.steps.zoom(factor, self.steps.at(self.context.cursor.dispatch_step - 0.5))
        self.moved.emit()

    def pan(self, across: float, down: float) -> None:
        self.steps.pan(across)
        self.rows.pan(down)
        self.moved.emit()

    def fit(self) -> None:
        self.steps.show(0, self.steps.total)
        self.rows.show(0, self.rows.total)
        self.moved.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, point, held = event.angleDelta(), event.position(), event.modifiers()
        if held & Qt.KeyboardModifier.ControlModifier:
            self.rows.zoom(1.3 ** (turn.y() / 120), point.y())
        elif held & Qt.KeyboardModifier.ShiftModifier or point.x() < self.steps.origin:
            self.rows.pan(-(turn.y() or turn.x()) / 2)
        elif abs(turn.x()) > abs(turn.y()):
            self.steps.pan(-turn.x() / 2)
        else:
            self.steps.zoom(1.3 ** (turn.y() / 120), point.x())
        self.moved.emit()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        steps = self.steps
        if start.y() < self.rows.origin:
            x = min(max(point.x(), steps.origin), self.area.right() - 1)
            self.context.go_to_step(self.before + (steps.index(x) or 0) + 1)
        elif start.x() >= self.width() - _BAR - 2:
            self.rows.drag_bar(point.y())
        elif start.y() >= self.height() - _BAR + 2:
            steps.drag_bar(point.x())
        else:
            self.pan(-moved.x(), -moved.y())
        self.moved.emit()

    def ruler_spot(self, dispatch: Dispatch, step: int) -> Spot:
        rows = code_rows(dispatch, dispatch.code_at(step))
        title, hint = f"Step {self.before + step:,}", "Click or drag to go there"
        go = partial(self.context.go_to_step, self.before + step, jump=True)
        return Spot(lambda: tip(title, rows, hint), go)

    def draw_frame(self, painter: QPainter) -> None:
        """The ruler, the cursor, a veil over the steps to come, and the scroll bars."""
        look, steps, area = theme(), self.steps, self.area
        step = self.context.cursor.dispatch_step
        left, right = steps.at(step - 1), steps.at(step)
        to_come = area.intersected(QRectF(right, 0, 1e5, 1e5))
        painter.fillRect(to_come, faded(look.panel, 0.36))

        painter.setFont(look.font(11, bold=True))
        text = f"{self.before + step:,}" if step else "start"
        width = painter.fontMetrics().horizontalAdvance(text) + 12
        middle = (left + right) / 2 if step else right
        x = min(max(middle - width / 2, area.left()), self.width() - width - 2)
        flag = QRectF(x, 1, width, self.ruler - 3)
        if area.left() <= right <= area.right() + steps.size:
            pill(painter, flag, look.cursor, 4)
            write(painter, flag, ink_on(look.cursor), text, align=CENTRE)
            painter.save()
            painter.setClipRect(QRectF(area.left() - 2, 0, area.width() + 4, area.bottom()))
            for edge in (left - 1, right - 1) if step and right - left >= 6 else (right - 1,):
                painter.fillRect(QRectF(edge, self.ruler - 2, 2, area.bottom()), look.cursor)
            painter.restore()
        else:
            flag = QRectF()

        painter.setFont(look.font(11))
        write(painter, QRectF(0, 0, area.left() - 8, self.ruler), look.muted, "step", align=RIGHT)
        room = painter.fontMetrics().horizontalAdvance(f"{self.before + steps.shown.stop:,}")
        before = self.before
        for index in steps.ticks(room + look.px(24), shift=before + 1):
            box = QRectF(steps.at(index + 0.5) - room / 2 - 2, 0, room + 4, self.ruler)
            inside = box.left() > area.left() - 6 and box.right() < self.width()
            if inside and not box.intersects(flag):
                write(painter, box, look.muted, f"{before + index + 1:,}", align=CENTRE)
        steps.draw_bar(painter, self.height(), Qt.Orientation.Horizontal)
        self.rows.draw_bar(painter, self.width() - 3, Qt.Orientation.Vertical)
