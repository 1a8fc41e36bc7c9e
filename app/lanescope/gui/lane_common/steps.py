"""A canvas whose x axis is a dispatch's steps, and whose rows can be zoomed too."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import (
    BOTTOM_BAR,
    RIGHT_BAR,
    ScrollingCanvas,
    Spot,
    wheel_zoom,
    zoom_keys,
)
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, pill, write
from lanescope.gui.lane_common.span import Span, covered_area
from lanescope.gui.lane_common.timed_span import TimedSpan
from lanescope.gui.lane_common.words import code_rows
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.trace.lanes import Dispatch
from lanescope.wording.units import duration

_Key = Qt.Key
_WIDEST_STEP, _TALLEST_ROW = 260, 44  # pixels


class StepsCanvas(ScrollingCanvas):
    """Thing `i` of `steps` is the dispatch's step `i + 1`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.dispatch: Dispatch | None = None
        self.steps, self.rows = Span(), Span()
        self.unit = "step"
        self.keys = {
            **zoom_keys(self.zoom),
            _Key.Key_A: partial(self.pan, -80, 0),
            _Key.Key_D: partial(self.pan, 80, 0),
            _Key.Key_PageUp: lambda: self.pan(0, -self.rows.pixels),
            _Key.Key_PageDown: lambda: self.pan(0, self.rows.pixels),
            _Key.Key_F: self.fit,
        }

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.steps, self.rows

    @property
    def ruler(self) -> int:
        """The ruler's height."""
        return theme().px(18)

    @property
    def area(self) -> QRectF:
        return covered_area(self.steps, self.rows)

    @property
    def before(self) -> int:
        """The trace-wide step that is the dispatch's step 0."""
        return self.context.trace.steps.before(self.dispatch.command) if self.dispatch else 0

    @property
    def cursor_step(self) -> int:
        return self.context.cursor.dispatch_step

    def go_to(self, step: int, *, jump: bool = False) -> None:
        self.context.session.go_to_step(self.before + step, jump=jump)

    def margins(self) -> tuple[int, int]:
        """The room for labels, on the left and above."""
        raise NotImplementedError

    def open(self, dispatch: Dispatch | None, rows: int = 1) -> None:
        self.dispatch = dispatch
        self.steps, self.rows = Span(dispatch.step_count if dispatch else 1), Span(rows)
        self.lay_out()

    def lay_out(self) -> None:
        (left, top), px = self.margins(), theme().px
        for span, origin, space, largest in (
            (self.steps, left, self.width() - left - RIGHT_BAR, px(_WIDEST_STEP)),
            (self.rows, top, self.height() - top - BOTTOM_BAR, px(_TALLEST_ROW)),
        ):
            whole = span.shows_all
            span.set_extent(origin, space, largest)
            if whole:
                span.show(0, span.total)

    def zoom(self, factor: float) -> None:
        """About the cursor, and the middle row."""
        self.steps.zoom(factor, self.steps.at(self.cursor_step - 0.5))
        self.moved.emit()

    def reveal_cursor(self) -> None:
        self.steps.reveal(max(self.cursor_step - 1, 0))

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
            self.rows.zoom(wheel_zoom(event), point.y())
        elif held & Qt.KeyboardModifier.ShiftModifier or point.x() < self.steps.origin:
            self.rows.pan(-(turn.y() or turn.x()) / 2)
        elif abs(turn.x()) > abs(turn.y()):
            self.steps.pan(-turn.x() / 2)
        else:
            self.steps.zoom(wheel_zoom(event), point.x())
        self.moved.emit()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        steps = self.steps
        if start.y() < self.rows.origin:
            x = min(max(point.x(), steps.origin), self.area.right() - 1)
            self.go_to((steps.index(x) or steps.first) + 1)
        else:
            super().drag(start, point, moved)

    def ruler_spot(self, dispatch: Dispatch, step: int) -> Spot:
        rows = code_rows(dispatch, dispatch.code_at(step))
        title, hint = f"Step {self.before + step:,}", "Click or drag to go there"
        go = partial(self.go_to, step, jump=True)
        return Spot(lambda: tip(title, rows, hint), go)

    def draw_frame(self, painter: QPainter) -> None:
        """The ruler, the cursor, a veil over the steps to come, and the scroll bars."""
        right = self.steps.at(self.cursor_step)
        to_come = self.area.intersected(QRectF(right, 0, 1e5, 1e5))
        painter.fillRect(to_come, faded(theme().panel, 0.25))
        self._draw_ruler(painter, avoiding=self._draw_cursor(painter))
        self.draw_bars(painter)

    def _draw_cursor(self, painter: QPainter) -> QRectF:
        """Gives the box of its flag on the ruler, which is empty if it is out of sight."""
        look, area, step = theme(), self.area, self.cursor_step
        left, right = self.steps.at(step - 1), self.steps.at(step)
        if not area.left() <= right <= area.right() + self.steps.size:
            return QRectF()
        painter.setFont(look.font(11, bold=True))
        text = f"{self.before + step:,}" if step else "start"
        if isinstance(self.steps, TimedSpan) and step:
            text = duration(self.steps.ns_at(step))
        width = painter.fontMetrics().horizontalAdvance(text) + 12
        middle = (left + right) / 2 if step else right
        x = min(max(middle - width / 2, area.left()), self.width() - width - 2)
        flag = QRectF(x, 1, width, self.ruler - 3)
        pill(painter, flag, look.cursor, 4)
        write(painter, flag, ink_on(look.cursor), text, align=CENTRE)
        painter.save()
        painter.setClipRect(QRectF(area.left() - 2, 0, area.width() + 4, area.bottom()))
        for edge in (left, right) if step and right - left >= 6 else (right,):
            painter.fillRect(QRectF(edge - 1, self.ruler - 2, 2, area.bottom()), look.cursor)
        painter.restore()
        return flag

    def _draw_ruler(self, painter: QPainter, avoiding: QRectF) -> None:
        look, steps, before = theme(), self.steps, self.before
        painter.setFont(look.font(11))
        corner = QRectF(0, 0, steps.origin - 8, self.ruler)
        if isinstance(steps, TimedSpan):
            write(painter, corner, look.muted, "time, modelled", "modelled", align=RIGHT)
            steps.draw_ruler(painter, 0, self.ruler, avoiding)
            return
        write(painter, corner, look.muted, self.unit, align=RIGHT)
        space = painter.fontMetrics().horizontalAdvance(f"{before + steps.shown.stop:,}")
        for index in steps.ticks(space + look.px(24), shift=before + 1):
            box = QRectF(steps.at(index + 0.5) - space / 2 - 2, 0, space + 4, self.ruler)
            inside = box.left() > steps.origin - 6 and box.right() < self.width()
            if inside and not box.intersects(avoiding):
                write(painter, box, look.muted, f"{before + index + 1:,}", align=CENTRE)
