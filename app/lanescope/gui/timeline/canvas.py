"""The rows of a chart, with the mouse and the keys that move about in them."""

import time

from PySide6.QtCore import QEvent, QPoint, QPointF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QScrollBar, QToolTip, QWidget

from lanescope.gui.context import Context
from lanescope.gui.describe import call_tip, command_tip
from lanescope.gui.theme import theme
from lanescope.gui.timeline.axis import Axis, Scale
from lanescope.gui.timeline.bands import Band, Bands
from lanescope.gui.timeline.colours import Colours, Emphasis
from lanescope.gui.timeline.overlay import (
    Item,
    Marks,
    item_box,
    item_span,
    paint_marks,
    paint_quiet_arrows,
)
from lanescope.gui.timeline.painting import Frame, paint_frame
from lanescope.gui.timeline.tracks import Chart, Group, Holds
from lanescope.gui.widgets import tip
from lanescope.trace.table import NONE

_Key = Qt.Key
_GLIDES: dict[int, tuple[int, int]] = {  # zoom and pan
    _Key.Key_W: (1, 0),
    _Key.Key_Plus: (1, 0),
    _Key.Key_Equal: (1, 0),
    _Key.Key_S: (-1, 0),
    _Key.Key_Minus: (-1, 0),
    _Key.Key_A: (0, -1),
    _Key.Key_D: (0, 1),
}
_SCROLLS: dict[int, int] = {
    _Key.Key_Up: -30,
    _Key.Key_Down: 30,
    _Key.Key_PageUp: -300,
    _Key.Key_PageDown: 300,
}
_DRAG_PIXELS = 4
MARGIN = 12  # on the right, for the scroll bar


class Canvas(QWidget):
    picked = Signal(object)  # an `Item`, or None for empty space
    opened = Signal(object)  # an `Item`, by a double click or Enter
    ruler_clicked = Signal(object)  # a time
    range_chosen = Signal(object)  # two times, or None
    group_toggled = Signal(object)
    cleared = Signal()

    def __init__(self, context: Context, axis: Axis) -> None:
        super().__init__()
        self.context, self.axis = context, axis
        self.chart: Chart | None = None
        self.marks = Marks()
        self.origin_ns = 0  # the trace's time at 0 on the axis
        self.shows_ruler = True
        self.scroll_bar = QScrollBar(self)
        self._extra: list[Group] = []
        self._emphasis: Emphasis | None = None
        self._bands = Bands([], 0, headers=False)
        self._colours: Colours | None = None
        self._picture: QPixmap | None = None
        self._pressed: QPointF | None = None
        self._last = QPointF()
        self._dragging = self._ranging = False
        self._held: set[int] = set()
        self._glided_at = 0.0
        self._glider = QTimer(self, interval=15, timerType=Qt.TimerType.PreciseTimer)
        self._glider.timeout.connect(lambda: self._glide(time.monotonic() - self._glided_at))
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Timeline")
        axis.moved.connect(self.redraw)
        self.scroll_bar.valueChanged.connect(self.redraw)

    def set_chart(self, chart: Chart | None) -> None:
        if chart is None or self.chart is None or chart.trace is not self.chart.trace:
            self.marks, self._emphasis, self._extra = Marks(), None, []
            self.scroll_bar.setValue(0)
        self.chart = chart
        self.restyle()

    def set_extra(self, groups: list[Group]) -> None:
        """Groups to draw under the chart's own."""
        self._extra = groups
        self._lay_out()
        if groups:
            top = next(band.top for band in self._bands.all if band.group is groups[0])
            self.scroll_bar.setValue(top - self.scroll_bar.pageStep() // 2)

    def set_emphasis(self, emphasis: Emphasis | None) -> None:
        self._emphasis = emphasis
        self.redraw()

    def restyle(self) -> None:
        self._colours = Colours(self.context, self.chart.trace) if self.chart else None
        self._lay_out()

    def redraw(self) -> None:
        self._picture = None
        self.update()

    @property
    def gutter(self) -> int:
        return min(theme().px(164), self.width() // 3)

    @property
    def top(self) -> int:
        return theme().px(20) if self.shows_ruler else 0

    def scale(self) -> Scale:
        start, width = self.axis.start_ns + self.origin_ns, self.width() - self.gutter - MARGIN
        return Scale(start, self.axis.span_ns, self.gutter, width)

    def frame(self) -> Frame | None:
        if self.chart is None or self._colours is None:
            return None
        return Frame(
            self.chart.trace,
            self._bands,
            self.scale(),
            self._colours,
            self._emphasis,
            self.rect(),
            self.top,
            self.scroll_bar.value(),
            self.origin_ns,
        )

    def item_at(self, point: QPointF) -> Item | None:
        band, scale = self._band_at(point), self.scale()
        if band is None or band.track is None or band.row is None or point.x() < scale.left:
            return None
        index = band.row.nearest(scale.time(point.x()), round(3 * scale.ns_per_pixel))
        holds = Holds.CALLS if band.track.holds == Holds.CALLS else Holds.COMMANDS
        return None if index == NONE else Item(holds, int(band.row.ids[index]))

    def centre_of(self, item: Item) -> QPoint | None:
        box = (frame := self.frame()) and item_box(frame, item)
        return box.center().toPoint() if box else None

    def reveal(self, item: Item, *, zoom: bool = False) -> None:
        if self.chart is None or (span := item_span(self.chart.trace, item)) is None:
            return
        start, end = (moment - self.origin_ns for moment in span)
        self.axis.reveal(start, end)
        if zoom:
            self.axis.show(start, end, margin=0.6)
        if (band := self._bands.holding(item.holds, item.identity, span[0])) is not None:
            bar = self.scroll_bar
            bar.setValue(min(max(bar.value(), band.bottom + 2 - bar.pageStep()), band.top - 2))

    def fit(self) -> None:
        """To the range, or else the selection, or else the devices' work."""
        if self.marks.time_range is not None:
            self.axis.show(*(moment - self.origin_ns for moment in self.marks.time_range))
        elif self.marks.selected is not None:
            self.reveal(self.marks.selected, zoom=True)
        elif self.chart is not None:
            self.axis.show(*(moment - self.origin_ns for moment in self.chart.first_zoom))

    def minimumSizeHint(self) -> QSize:
        return QSize(100, 30)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        frame, ratio = self.frame(), self.devicePixelRatioF()
        if self._picture is None or self._picture.devicePixelRatio() != ratio:
            self._picture = QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(theme().panel)
            if frame is not None:
                with QPainter(self._picture) as painter:
                    paint_frame(painter, frame)
                    paint_quiet_arrows(painter, frame)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if frame is not None:
                paint_marks(painter, frame, self.marks)
            else:
                painter.setPen(theme().muted)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Not laid out yet")

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self.tip_at(QPointF(event.pos())), self)
            return True
        return super().event(event)

    def tip_at(self, point: QPointF) -> str:
        band, item = self._band_at(point), self.item_at(point)
        if self.chart is None or band is None or band.track is None:
            return ""
        track = band.track
        if item is not None:
            describe = call_tip if item.holds == Holds.CALLS else command_tip
            return describe(self.chart.trace, item.identity)
        if point.x() < self.gutter:
            return tip(track.title or "Queued, and not yet started", hint=track.note)
        if band.row is None and track.level is not None:
            return tip(
                f"{track.title or 'Waiting'}: {track.level.at(self.scale().time(point.x())):,}"
            )
        return ""

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, over_titles = event.angleDelta(), event.position().x() < self.gutter
        if over_titles or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.scroll_bar.setValue(self.scroll_bar.value() - (turn.y() or turn.x()) // 2)
        elif abs(turn.x()) > abs(turn.y()):
            self.axis.pan(-turn.x() / 1500)
        else:
            self.axis.zoom(1.3 ** (turn.y() / 120), self._share(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed = self._last = event.position()
            shifted = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._dragging, self._ranging = False, shifted or self._pressed.y() < self.top

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._pressed is None:
            self._last = point
            self._hover(self.item_at(point))
            return
        self._dragging |= (point - self._pressed).manhattanLength() > _DRAG_PIXELS
        if self._dragging and self._ranging:
            start, end = sorted(self.scale().time(at.x()) for at in (self._pressed, point))
            self.marks.time_range = start, end
            self.update()
        elif self._dragging:
            self.setCursor(Qt.CursorShape.ClosedHandCursor)
            moved, self._last = point - self._last, point
            self.axis.pan(-moved.x() / self.scale().width)
            self.scroll_bar.setValue(self.scroll_bar.value() - round(moved.y()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pressed, self._pressed = self._pressed, None
        self.unsetCursor()
        if pressed is not None and not self._dragging:
            self._click(pressed)
        elif pressed is not None and self._ranging:
            self.range_chosen.emit(self.marks.time_range)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (item := self.item_at(event.position())) is not None:
            self.opened.emit(item)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key in _GLIDES:
            if not event.isAutoRepeat():
                self._held.add(key)
                self._glide(0.05)
                self._glider.start()
        elif key in _SCROLLS:
            self.scroll_bar.setValue(self.scroll_bar.value() + _SCROLLS[key])
        elif key == _Key.Key_F:
            self.fit()
        elif key == _Key.Key_Escape:
            self.cleared.emit()
            event.ignore()  # the window may want it too
        elif key in (_Key.Key_Return, _Key.Key_Enter) and self.marks.selected is not None:
            self.opened.emit(self.marks.selected)
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._held.clear()  # Shift can turn the key that went down into another

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._held.clear()

    def _glide(self, seconds: float) -> None:
        self._glided_at, seconds = time.monotonic(), min(seconds, 0.1)
        if not self._held:
            self._glider.stop()
        for zoom, pan in (_GLIDES[key] for key in self._held):
            self.axis.zoom(
                30 ** (zoom * seconds), self._share(self._last) if self.underMouse() else 0.5
            )
            self.axis.pan(1.1 * pan * seconds)

    def _share(self, point: QPointF) -> float:
        return min(max((point.x() - self.gutter) / self.scale().width, 0), 1)

    def _band_at(self, point: QPointF) -> Band | None:
        y = round(point.y()) - self.top
        return None if y < 0 else self._bands.at(y + self.scroll_bar.value())

    def _hover(self, item: Item | None) -> None:
        if item != self.marks.hovered:
            self.marks.hovered = item
            self.setCursor(
                Qt.CursorShape.PointingHandCursor if item else Qt.CursorShape.ArrowCursor
            )
            QToolTip.hideText()
            self.update()

    def _click(self, point: QPointF) -> None:
        band = self._band_at(point)
        if point.y() < self.top:
            if point.x() >= self.gutter:
                self.ruler_clicked.emit(self.scale().time(point.x()))
        elif band is not None and band.track is None:
            if band.group.folded is not None:
                self.group_toggled.emit(band.group)
        elif band is not None and band.track is not None and point.x() < self.gutter:
            band.track.folded = len(band.track.rows) > 1 and not band.track.folded
            self._lay_out()
        else:
            self.picked.emit(self.item_at(point))

    def _lay_out(self) -> None:
        groups = [*(self.chart.groups if self.chart else []), *self._extra]
        room = self.height() - self.top
        headers = room > theme().px(110) or any(group.folded for group in groups)
        self._bands = Bands(groups, room, headers=headers)
        self.scroll_bar.setGeometry(self.width() - 10, self.top, 10, room)
        self.scroll_bar.setRange(0, max(self._bands.height - room, 0))
        self.scroll_bar.setPageStep(room)
        self.scroll_bar.setVisible(self._bands.height > room + 2)
        self.redraw()
