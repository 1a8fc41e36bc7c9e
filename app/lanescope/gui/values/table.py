"""Variables down, work-items across. Only the columns in sight are worked out."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import CENTRE, RIGHT, Canvas, Spot, outline, write, write_elided
from lanescope.gui.simt.span import Span
from lanescope.gui.simt.states import state_tiles
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.values.question import ask_of_value
from lanescope.gui.widgets import tip
from lanescope.replay.lanes import LaneState
from lanescope.replay.values import Holder, Reading
from lanescope.trace.lanes import Dispatch

Readings = dict[int, Reading | None]
"""By lane."""


@dataclass(frozen=True, eq=False)
class Sheet:
    dispatch: Dispatch
    step: int
    holders: list[Holder]
    operands: int  # how many of the first belong to the current instruction
    readings: list[Readings]
    states: dict[int, LaneState]


class ValuesTable(Canvas):
    moved = Signal()  # other lanes are in sight

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sheet: Sheet | None = None
        self.lanes, self.rows = Span(), Span()
        self.tiles = state_tiles()
        self._column = 48
        self.keys = {
            Qt.Key.Key_Up: lambda: self._pan(0, -self.rows.size),
            Qt.Key.Key_Down: lambda: self._pan(0, self.rows.size),
            Qt.Key.Key_A: partial(self._switch, -1),
            Qt.Key.Key_D: partial(self._switch, 1),
        }

    def open(self, dispatch: Dispatch | None) -> None:
        self.sheet, self._column = None, 48
        self.layers.clear()
        self.lanes = Span(
            dispatch.geometry.group_count * dispatch.geometry.lanes_per_group if dispatch else 1
        )
        self.lay_out()

    def show_sheet(self, sheet: Sheet) -> None:
        """Columns only ever widen, so that they keep still while stepping."""
        self.sheet, self.rows.total = sheet, max(len(sheet.holders), 1)
        texts = [
            each.text if len(each.text) <= 12 else words.short_value(each.value, each.text)
            for row in sheet.readings
            for each in row.values()
            if each
        ]
        texts += [
            words.short_item(sheet.dispatch.geometry, lane) for lane in list(sheet.states)[-1:]
        ]
        column, focus = (
            14 + 7 * min(max(map(len, texts), default=0), 16),
            self.context.cursor.place.lane,
        )
        widens, had_focus = column > self._column, focus in self.lanes.shown
        self._column = max(self._column, column)
        self.lay_out()
        if widens and had_focus:
            self.lanes.reveal(focus)
            self.moved.emit()
        self.update()

    def cell(self, row: int, lane: int) -> QRectF:
        return QRectF(
            self.lanes.at(lane), self.rows.at(row), self.lanes.size - 2, self.rows.size - 2
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or (
            self.rows.shows_all and not turn.x()
        ):
            turn = turn.transposed()
        self._pan(-turn.x(), -turn.y() / 3)

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if start.y() >= self.height() - 8:
            self.lanes.drag_bar(point.x())
        elif start.x() >= self.width() - 10:
            self.rows.drag_bar(point.y())
        else:
            self.lanes.pan(-moved.x())
            self.rows.pan(-moved.y())
        self.moved.emit()

    def draw(self, painter: QPainter) -> None:
        if (sheet := self.sheet) is None:
            return
        look, left, top = theme(), self.lanes.origin, self.rows.origin
        painter.setFont(look.font(11))
        write(painter, QRectF(0, 0, left - 10, top - 3), look.muted, "work-item", align=RIGHT)
        if not sheet.holders:
            box = QRectF(left, top, self.lanes.pixels, look.px(40))
            write(
                painter,
                box,
                look.muted,
                "The work-item in focus has no values yet. Press → to step.",
            )
        cursor, width, lanes = self.context.cursor, self.width(), self.lanes.state
        heads = QRectF(left, 0, self.lanes.pixels, top)
        self.layers.draw(
            painter,
            "heads",
            heads,
            (sheet.dispatch.geometry, sheet.states, lanes),
            partial(self._draw_heads, sheet),
        )
        for row in self.rows.shown[: len(sheet.holders)]:
            holder, texts = (
                sheet.holders[row],
                [each and each.text for each in sheet.readings[row].values()],
            )
            shows = holder.type_name, row < sheet.operands, texts, list(sheet.states)[:1], lanes
            box = QRectF(0, self.rows.at(row), width - 10, self.rows.size)
            self.layers.draw(painter, holder.name, box, shows, partial(self._draw_row, sheet, row))
        for lane, colour in ((cursor.hovered_lane, look.faint), (cursor.place.lane, look.text)):
            if lane is not None and lane in self.lanes.shown:
                bottom = self.rows.at(min(len(sheet.holders), self.rows.shown.stop))
                outline(
                    painter,
                    QRectF(self.lanes.at(lane), 1, self.lanes.size - 2, bottom - 3),
                    colour,
                    1,
                )
        self.lanes.draw_bar(painter, self.height(), Qt.Orientation.Horizontal)
        self.rows.draw_bar(painter, self.width() - 3, Qt.Orientation.Vertical)

    def spot_at(self, point: QPointF) -> Spot | None:
        sheet, lane, row = self.sheet, self.lanes.index(point.x()), self.rows.index(point.y())
        if sheet is None:
            return None
        is_name = point.x() < self.lanes.origin
        lane = self.context.cursor.place.lane if is_name else lane
        if lane is None or lane not in sheet.states:
            return None
        geometry = sheet.dispatch.geometry
        title, rows = (
            words.lane_title(geometry, lane),
            [("Now", sheet.states[lane].label), *words.lane_rows(geometry, lane)],
        )
        focus = partial(self.context.cursor.jump, lane=lane)
        reading = (
            sheet.readings[row].get(lane) if row is not None and row < len(sheet.holders) else None
        )
        if row is None or reading is None:
            return Spot(partial(tip, title, rows, "Click to put it in focus"), focus, lane)
        rows = [(reading.name, reading.text), ("Type", reading.holder.type_name), *rows]
        if lane != self.context.cursor.place.lane:
            hint = "Click to put it in focus, and again to see where this came from"
            return Spot(partial(tip, title, rows, hint), focus, lane, self.cell(row, lane))
        ask = partial(ask_of_value, self.context, sheet.dispatch, sheet.step, lane, reading)
        return Spot(
            partial(tip, title, rows, "Click to see where it came from"),
            ask,
            lane,
            self.cell(row, lane),
        )

    def lay_out(self) -> None:
        px = theme().px
        for span, origin, end, size in (
            (self.lanes, px(150), self.width() - 10, px(self._column)),
            (self.rows, px(21), self.height() - 5, px(19)),
        ):
            span.fix(origin, end - origin, size)

    def _pan(self, across: float, down: float) -> None:
        self.lanes.pan(across)
        self.rows.pan(down)
        self.moved.emit()

    def _switch(self, way: int) -> None:
        if self.sheet is not None:
            cursor = self.context.cursor
            cursor.move(lane=words.neighbour(self.sheet.dispatch.geometry, cursor.place.lane, way))

    def _draw_heads(self, sheet: Sheet, painter: QPainter) -> None:
        painter.setFont(theme().font(11, mono=True))
        for lane, state in sheet.states.items():
            box = QRectF(self.lanes.at(lane), 1, self.lanes.size - 2, self.rows.origin - 4)
            paint = self.tiles.paints[state]
            painter.fillRect(box, paint.brush())
            name = words.short_item(sheet.dispatch.geometry, lane)
            spare = max(box.width() - theme().px(7 * len(name) + 6), 0) / 2
            painter.fillRect(box.adjusted(spare, 0, -spare, 0), paint.fill)
            write(painter, box, ink_on(paint.fill), name, align=CENTRE)

    def _draw_row(self, sheet: Sheet, row: int, painter: QPainter) -> None:
        """Numbers are tinted by their size within the row, so that patterns show."""
        look, holder, readings = theme(), sheet.holders[row], sheet.readings[row]
        box = QRectF(12, self.rows.at(row), self.lanes.origin - 20, self.rows.size - 2)
        painter.setFont(look.font(12, mono=True))
        used = write_elided(
            painter, box, look.cursor if row < sheet.operands else look.text, holder.name
        )
        painter.setFont(look.font(10))
        write(painter, box.adjusted(used + 6, 0, 0, 0), look.muted, holder.type_name, align=RIGHT)
        numbers = {
            lane: float(r.value)
            for lane, r in readings.items()
            if r and isinstance(r.value, int | float) and abs(r.value) < 1e300
        }
        low, high = min(numbers.values(), default=0), max(numbers.values(), default=0)
        painter.setFont(look.font(11, mono=True))
        for lane, reading in readings.items():
            box = self.cell(row, lane)
            tint: QColor = faded(look.muted, 0.07)
            if lane in numbers and high > low:
                tint = faded(look.series[4], 0.1 + 0.38 * (numbers[lane] - low) / (high - low))
            painter.fillRect(box, tint)
            box.adjust(3, 0, -5, 0)
            if reading is None:
                write(painter, box, look.faint, "–", align=RIGHT)
                continue
            short = words.short_value(reading.value, reading.text)
            shorter = words.spellings(reading.value) if isinstance(reading.value, float) else []
            if not write(painter, box, look.text, reading.text, short, *shorter, align=RIGHT):
                write_elided(painter, box, look.text, short)
