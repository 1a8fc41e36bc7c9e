"""Each compute unit's work-groups over the measured time, beside the device at one instant."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen, QWheelEvent

from lanescope.diagnose.measured_words import has_tail
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Canvas, Keys, Spot, wheel_zoom, zoom_keys
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, outline, pill, write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.occupancy.measured_picture import Picture
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.replay.residency import Residency
from lanescope.wording.units import counted, duration

_LISTED = 6  # work-groups in a tip
_MOST_PIXELS_A_NS = 2
_TALLEST_ROW = 30


class ResidencyChart(Canvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.residency: Residency | None = None
        self.picture: Picture | None = None
        self.times, self.time_ns = Span(), 0.0
        self.transport: Keys = {}  # the window's own keys, which it takes while it has the focus
        self.keys = zoom_keys(lambda factor: self.zoom(factor, self.times.at(self.time_ns)))
        self.total_box = self.rows_box = self.idle_box = self.now_box = QRectF()
        self._across, self._cell = 1, 1.0  # of the units in `now_box`

    def open(self, residency: Residency | None) -> None:
        """At its middle, where there is most to see."""
        self.residency, self.picture = residency, None
        self.times = Span(residency.span_ns if residency else 1)
        self.time_ns = self.times.total // 2

    def go_to(self, time_ns: float) -> None:
        self.time_ns, was = min(max(time_ns, 0), self.times.total), self.times.state
        self.times.reveal(min(int(self.time_ns), self.times.total - 1))
        if self.times.state != was:
            self.moved.emit()
        self.update()

    def zoom(self, factor: float, pixel: float) -> None:
        self.times.zoom(factor, pixel)
        self.moved.emit()

    def colours(self) -> list[QColor]:
        """Launches of one kernel must be told apart, so then each has its own."""
        launches = self.residency.launches if self.residency else []
        commands = [each.command for each in launches]
        if len(set(map(self.context.trace.command_name, commands))) < len(commands):
            return list(map(theme().series_colour, range(len(commands))))
        return list(map(self.context.command_colour, commands))

    def in_sight(self) -> tuple[float, float, int, tuple[int, int]]:
        times, heights = self.times, (int(self.total_box.height()), int(self.rows_box.height()))
        return times.start, times.start + times.length, times.pixels, heights

    def lay_out(self) -> None:
        if (residency := self.residency) is None:
            return
        px, top = theme().px, theme().px(20)
        height, side = max(self.height() - top - 4, px(40)), min(self.width() // 4, px(260))
        self.now_box = QRectF(self.width() - side - 10, top, side, height)
        room = max(height - px(32), 1)
        self._across = max(math.ceil(math.sqrt(residency.units * side / room)), 1)
        self._cell = min(side / self._across, room / math.ceil(residency.units / self._across))

        left, width = px(52), max(self.now_box.left() - px(66), 1)
        self.times.set_extent(left, width, max(_MOST_PIXELS_A_NS, width / self.times.total))
        self.total_box = QRectF(left, top, width, min(max(height // 5, px(16)), px(80)))
        used, first = len(residency.used_units), self.total_box.bottom() + 6
        space = top + height - first - px(20) * (used < residency.units)
        self.rows_box = QRectF(left, first, width, max(min(space, used * px(_TALLEST_ROW)), 1))
        below = self.rows_box.bottom() + 3
        self.idle_box = QRectF(left, below, width, top + height - below)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in self.transport and not event.modifiers():
            if event.type() == QEvent.Type.KeyPress:
                self.transport[event.key()]()
            event.accept()
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.times.pan(-event.angleDelta().x() / 2)
        self.zoom(wheel_zoom(event), event.position().x())

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if start.x() < self.now_box.left():
            self.go_to(self._time_at(point.x()))

    def draw(self, painter: QPainter) -> None:
        residency, picture, look = self.residency, self.picture, theme()
        if residency is None or picture is None:
            return
        painter.setFont(look.font(10))
        painter.drawImage(self.total_box, picture.total)
        shrinks = picture.units.height() > self.rows_box.height()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrinks)
        painter.drawImage(self.rows_box, picture.units)
        self._draw_labels(painter, residency, picture)
        self._draw_now(painter, residency, picture)
        chart = self.total_box.united(self.rows_box)
        to_come = chart.intersected(QRectF(self.times.at(self.time_ns), 0, 1e5, 1e5))
        painter.fillRect(to_come, faded(look.panel, 0.25))
        if has_tail(residency):
            self._draw_tail(painter, chart, self.times.at(residency.tail_from_ns))
        self._draw_ruler(painter, chart)
        self.times.draw_bar(painter, self.height(), Qt.Orientation.Horizontal)

    def _draw_labels(self, painter: QPainter, residency: Residency, picture: Picture) -> None:
        look, box, used = theme(), self.rows_box, residency.used_units
        margin = QRectF(0, self.total_box.top(), box.left() - 6, look.px(12))
        write(painter, margin, look.muted, f"{picture.most:,}", align=RIGHT)
        if self.total_box.height() >= 2 * margin.height():
            noun = "group" if picture.most == 1 else "groups"
            write(painter, margin.translated(0, margin.height()), look.muted, noun, align=RIGHT)
        each = box.height() / len(used)
        for row in range(0, len(used), 1 if each >= look.px(13) else math.ceil(look.px(26) / each)):
            label = QRectF(0, box.top() + row * each, margin.width(), max(each, margin.height()))
            if label.bottom() <= box.bottom() + 2:
                write(painter, label, look.muted, f"unit {used[row]}", align=RIGHT)
        for row in range(1, len(used)) if each >= 6 else ():
            painter.fillRect(QRectF(box.left(), box.top() + row * each, box.width(), 1), look.panel)
        if idle := residency.units - len(used):
            painter.fillRect(self.idle_box, look.raised)
            said = f"{counted(idle, 'more compute unit')}, idle throughout"
            write(painter, self.idle_box, look.muted, said, f"{idle:,} idle", align=CENTRE)

    def _draw_tail(self, painter: QPainter, chart: QRectF, x: int) -> None:
        look = theme()
        if chart.left() <= x <= chart.right():
            painter.setPen(QPen(look.text, 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(x, chart.top()), QPointF(x, chart.bottom()))
            painter.drawLine(QPointF(x, chart.top()), chart.topRight())
            box = QRectF(x, chart.top() + 2, chart.right() - x - 3, look.px(13))
            write(painter, box, look.text, "the tail", "tail", align=RIGHT)

    def _draw_ruler(self, painter: QPainter, chart: QRectF) -> None:
        look, times, height = theme(), self.times, chart.top() - 4
        flag = QRectF(0, 1, look.px(62), height)
        if chart.left() <= (x := times.at(self.time_ns)) <= chart.right():
            flag.moveLeft(min(max(x - flag.width() / 2, 0), chart.right() - flag.width() + 8))
            painter.fillRect(QRectF(x - 1, height, 2, chart.bottom() - height), look.cursor)
            pill(painter, flag, look.cursor, 4)
            painter.setFont(look.font(11, bold=True))
            write(painter, flag, ink_on(look.cursor), duration(self.time_ns), align=CENTRE)
        painter.setFont(look.font(11))
        for tick in times.ticks(look.px(64)):
            box = QRectF(times.at(tick) - look.px(24), 1, look.px(48), height)
            if not box.intersects(flag) and box.right() < self.now_box.left():
                write(painter, box, look.muted, duration(tick) if tick else "0", align=CENTRE)

    def _draw_now(self, painter: QPainter, residency: Residency, picture: Picture) -> None:
        look, box, held = theme(), self.now_box, residency.held_at(int(self.time_ns))
        heading = QRectF(box.left(), 1, box.width(), box.top() - 4)
        write(painter, heading, look.muted, "Compute units, at the playhead", "Compute units, now")
        colours = self.colours()
        for unit, counts in enumerate(held.T.tolist()):
            cell = self._cell_of(unit)
            painter.fillRect(cell, look.raised)
            outline(painter, cell.adjusted(1, 1, -1, -1), look.border, 1)
            for count, colour in zip(counts, colours, strict=True) if any(counts) else ():
                height = self._cell_of(unit).height() * count / picture.peak
                painter.fillRect(cell.adjusted(0, cell.height() - height, 0, 0), colour)
                cell.setHeight(cell.height() - height)
        line = QRectF(box.left(), self._cell_of(residency.units - 1).bottom() + 3, box.width(), 0)
        line.setHeight(look.px(14))
        busy = int(held.any(axis=0).sum())
        for text in (
            counted(int(held.sum()), "work-group"),
            f"{busy:,} busy, {residency.units - busy:,} idle",
        ):
            write(painter, line, look.text, text)
            line.translate(0, line.height())

    def spot_at(self, point: QPointF) -> Spot | None:
        if (residency := self.residency) is None:
            return None
        if point.x() >= self.now_box.left():
            cells = ((unit, self._cell_of(unit)) for unit in range(residency.units))
            unit, cell = next(((n, c) for n, c in cells if c.contains(point)), (0, None))
            describe = partial(self._describe, residency, int(self.time_ns), unit)
            return None if cell is None else Spot(describe, box=cell)
        time_ns, rows, used = int(self._time_at(point.x())), self.rows_box, residency.used_units
        row = math.floor((point.y() - rows.top()) / rows.height() * len(used))
        chosen = int(used[row]) if 0 <= row < len(used) else None
        describe = partial(self._describe, residency, time_ns, chosen)
        return Spot(describe, partial(self.go_to, time_ns))

    def _describe(self, residency: Residency, time_ns: int, unit: int | None) -> str:
        rows = residency.resident_at(time_ns)
        if unit is None:
            busy = f"{len(np.unique(residency.unit[rows])):,} of {residency.units:,}"
            facts = [("Work-groups", f"{len(rows):,}"), ("Busy compute units", busy)]
            return tip(f"At {duration(time_ns)}", facts, "Click or drag to go there; wheel to zoom")
        rows = rows[residency.unit[rows] == unit]
        facts = [
            (
                f"Group {residency.group_of(row):,} of "
                f"#{residency.launches[residency.launch[row]].command}",
                f"{duration(residency.start_ns[row])} to {duration(residency.end_ns[row])}",
            )
            for row in rows[:_LISTED].tolist()
        ]
        holds = f"holds {counted(len(rows), 'work-group')}" if len(rows) else "is idle"
        return tip(f"Compute unit {unit} {holds} at {duration(time_ns)}", facts)

    def _time_at(self, x: float) -> float:
        return max(self.times.start + (x - self.times.origin) / self.times.size, 0)

    def _cell_of(self, unit: int) -> QRectF:
        (down, across), size = divmod(unit, self._across), max(int(self._cell), 2)
        left, top = self.now_box.left() + across * size, self.now_box.top() + down * size
        return QRectF(left, top, size - 1 - (size > 9), size - 1 - (size > 9))
