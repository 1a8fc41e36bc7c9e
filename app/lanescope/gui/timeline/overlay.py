"""Paints what lies over the rows: arrows, the selection, a range and the cursor."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF, QRegion

from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.timeline.marks import MAX_ARROWS, Arrow, Item, Link, Marks, arrows_of, item_span
from lanescope.gui.timeline.painting import Frame
from lanescope.gui.timeline.spans import queued_times
from lanescope.gui.timeline.tracks import Holds
from lanescope.trace.api_trace import NO_TIME
from lanescope.wording.units import duration

_MAX_BANDS, _MAX_WAITS = 100, 200_000  # more take too long to search in each frame


def item_box(frame: Frame, item: Item) -> QRectF | None:
    span = item_span(frame.trace, item)
    band = span and frame.bands.holding(item.holds, item.identity, span[0])
    return frame.box(band, *span) if span and band else None


def paint_quiet_arrows(painter: QPainter, frame: Frame) -> None:
    """Every arrow, faintly, while there are few enough to follow."""
    few = len(frame.in_sight) <= MAX_ARROWS // 2 and len(frame.bands.all) <= _MAX_BANDS
    if few and len(frame.trace.waits) <= _MAX_WAITS:
        _keep_off_words(painter, frame)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for arrow in arrows_of(frame.trace, frame.in_sight):
            painter.setOpacity(0.3 if arrow.link == Link.CALL else 0.6)
            _arrow(painter, frame, arrow)
        painter.setOpacity(1)


def _keep_off_words(painter: QPainter, frame: Frame) -> None:
    """What is drawn next passes behind the names."""
    free = QRegion(frame.plot)
    for box in frame.words:
        free -= QRegion(box.toAlignedRect().adjusted(-1, 0, 1, 0))
    painter.setClipRegion(free)


def paint_marks(painter: QPainter, frame: Frame, marks: Marks) -> None:
    look = theme()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setClipRect(frame.plot)
    for item, pen in (
        (marks.hovered, QPen(faded(look.text, 0.6), 1)),
        (marks.selected, QPen(look.text, 2)),
    ):
        if item is not None and (box := item_box(frame, item)) is not None:
            painter.setPen(pen)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(box.adjusted(-0.5, -0.5, 0, 0.5), 3, 3)
    if marks.selected is not None and marks.selected.holds == Holds.COMMANDS:
        _stages(painter, frame, marks.selected)
    if marks.arrows:
        _keep_off_words(painter, frame)
    for arrow in marks.arrows:
        _arrow(painter, frame, arrow)

    painter.setClipRect(frame.plot.adjusted(-5, -frame.top, 0, 0))
    if marks.time_range is not None:
        _range(painter, frame, *marks.time_range)
    if marks.cursor_ns is not None and (x := frame.scale.x(marks.cursor_ns)) >= frame.scale.left:
        painter.fillRect(QRectF(x - 0.75, frame.top - 2, 1.5, frame.size.height()), look.cursor)
        _triangle(painter, QPointF(x, frame.top), QPointF(0, -7), look.cursor)


def arrow_colour(link: Link) -> QColor:
    return {Link.CALL: theme().muted, Link.WAIT: theme().text, Link.CAUSE: theme().error}[link]


def _arrow(painter: QPainter, frame: Frame, arrow: Arrow) -> None:
    source = item_box(frame, arrow.source)
    target = item_box(frame, Item(Holds.COMMANDS, arrow.command))
    if source is None or target is None:
        return
    x = source.left() if arrow.link == Link.CALL else source.right()
    tail = QPointF(
        x if arrow.from_ns is None else frame.scale.x(arrow.from_ns), source.center().y()
    )
    head = QPointF(target.left(), target.center().y())
    path = QPainterPath(tail)
    if abs(head.y() - tail.y()) < 2 and head.x() - tail.x() < 24:  # hops over the join
        tail, head, back = tail - QPointF(12, -1), head + QPointF(4, 2), QPointF(-4, -6)
        path.moveTo(tail)
        path.quadTo(QPointF((tail.x() + head.x()) / 2, target.top() - 7), head + back)
    else:
        bend, back = QPointF(min(max((head.x() - tail.x()) / 2, 16), 60), 0), QPointF(-7, 0)
        leave = QPointF(0, head.y() - tail.y()) if arrow.source.holds == Holds.CALLS else bend
        path.cubicTo(tail + leave, head - bend, head + back)
    colour, strong = arrow_colour(arrow.link), arrow.link == Link.CAUSE
    if strong:
        painter.strokePath(path, QPen(faded(theme().panel, 0.8), 4.5))
    style = Qt.PenStyle.DashLine if arrow.link == Link.CALL else Qt.PenStyle.SolidLine
    painter.strokePath(path, QPen(colour, 2 if strong else 1.1, style))
    _triangle(painter, head, back * (1.2 if strong else 0.9), colour)
    painter.drawEllipse(tail, 2 + strong, 2 + strong)


def _triangle(painter: QPainter, tip: QPointF, back: QPointF, colour: QColor) -> None:
    side = QPointF(-back.y(), back.x()) * 0.55
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour)
    painter.drawPolygon(QPolygonF([tip, tip + back + side, tip + back - side]))


def _stages(painter: QPainter, frame: Frame, item: Item) -> None:
    """A whisker: dotted from queued to submitted, and solid from there to the start."""
    box = item_box(frame, item)
    queued = int(queued_times(frame.trace, np.array([item.identity]))[0])
    if box is None or queued == NO_TIME or frame.scale.x(queued) > box.left() - 4:
        return
    submitted = max(int(frame.trace.commands.submitted_ns[item.identity]), queued)
    y, ink = box.bottom() + 1, theme().text
    stops = frame.scale.x(queued), min(frame.scale.x(submitted), box.left()), box.left()
    for index, style in enumerate((Qt.PenStyle.DotLine, Qt.PenStyle.SolidLine)):
        painter.setPen(QPen(ink, 1, style))
        painter.drawLine(QPointF(stops[index], y), QPointF(stops[index + 1], y))
        painter.fillRect(QRectF(stops[index] - 0.5, y - 4, 1, 5), ink)


def _range(painter: QPainter, frame: Frame, start_ns: int, end_ns: int) -> None:
    look = theme()
    left, right = frame.scale.x(start_ns), frame.scale.x(end_ns)
    painter.fillRect(QRectF(left, 0, right - left, frame.size.height()), faded(look.accent, 0.14))
    for x in (left, right):
        painter.fillRect(QRectF(x - 0.5, 0, 1, frame.size.height()), look.accent)
    text = duration(end_ns - start_ns)
    tag = QRectF(0, 2, look.metrics(11, bold=True).horizontalAdvance(text) + 14, frame.top - 5)
    tag.moveLeft((max(left, frame.scale.left) + min(right, frame.scale.right) - tag.width()) / 2)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(look.accent)
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(ink_on(look.accent))
    painter.setFont(look.font(11, bold=True))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
