"""Variables down, work-items across. Only the columns in sight are worked out."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import RIGHT_BAR, ScrollingCanvas, Spot
from lanescope.gui.lane_common.origin_requests import ask_of_value
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, outline, write, write_elided
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.states import state_tiles
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.replay.for_views.value_tables import Variables
from lanescope.trace.lanes import Dispatch

_NARROWEST_COLUMN, _CHARACTER = 48, 7  # pixels
_MOST_CHARACTERS = 16


class ValuesTable(ScrollingCanvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.variables: Variables | None = None
        self.lanes, self.rows = Span(), Span()
        self.tiles = state_tiles()
        self._column_width = _NARROWEST_COLUMN
        self.keys = {
            Qt.Key.Key_Up: lambda: self.pan(0, -self.rows.size),
            Qt.Key.Key_Down: lambda: self.pan(0, self.rows.size),
            Qt.Key.Key_A: partial(self.focus_next_item, -1),
            Qt.Key.Key_D: partial(self.focus_next_item, 1),
        }

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.lanes, self.rows

    def open(self, dispatch: Dispatch | None) -> None:
        self.variables, self._column_width = None, _NARROWEST_COLUMN
        self.layers.clear()
        self.lanes = Span(dispatch.geometry.lane_count if dispatch else 1)
        self.lay_out()

    def lay_out(self) -> None:
        px = theme().px
        left, top = px(150), px(21)
        self.lanes.fix(left, self.width() - RIGHT_BAR - left, px(self._column_width))
        self.rows.fix(top, self.height() - 5 - top, px(19))

    def show_variables(self, variables: Variables) -> None:
        """Columns only ever widen, so that they keep still while stepping."""
        self.variables, self.rows.total = variables, max(len(variables.rows), 1)
        width, focus = _column_width(variables), self.context.cursor.place.lane
        widens, had_focus = width > self._column_width, focus in self.lanes.shown
        self._column_width = max(self._column_width, width)
        self.lay_out()
        if widens and had_focus:
            self.lanes.reveal(focus)
            self.moved.emit()
        self.update()

    def cell(self, row: int, lane: int) -> QRectF:
        lanes, rows = self.spans
        return QRectF(lanes.at(lane), rows.at(row), lanes.size - 2, rows.size - 2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, shifted = event.angleDelta(), event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if shifted or (self.rows.shows_all and not turn.x()):
            turn = turn.transposed()
        self.pan(-turn.x(), -turn.y() / 3)

    def draw(self, painter: QPainter) -> None:
        if (variables := self.variables) is None:
            return
        look, cursor, (lanes, rows) = theme(), self.context.cursor, self.spans
        painter.setFont(look.font(11))
        corner = QRectF(0, 0, lanes.origin - 10, rows.origin - 3)
        write(painter, corner, look.muted, "work-item", align=RIGHT)
        if not variables.rows:
            box = QRectF(lanes.origin, rows.origin, lanes.pixels, look.px(40))
            note = "The work-item in focus has no values yet. Press → to step."
            write(painter, box, look.muted, note)
        heads = QRectF(lanes.origin, 0, lanes.pixels, rows.origin)
        shows: object = variables.dispatch.geometry, variables.states, lanes.state
        self.layers.draw(painter, "heads", heads, shows, partial(self._draw_heads, variables))
        for row in rows.shown[: len(variables.rows)]:
            variable, values = variables.rows[row], variables.values[row]
            texts = {lane: each and each.text for lane, each in values.items()}
            shows = variable.type_name, row < variables.operands, texts, lanes.state
            box = QRectF(0, rows.at(row), self.width() - RIGHT_BAR, rows.size)
            draw = partial(self._draw_row, variables, row)
            self.layers.draw(painter, ("row", variable.name), box, shows, draw)
        bottom = rows.at(min(len(variables.rows), rows.shown.stop))
        for lane, colour in ((cursor.hovered_lane, look.faint), (cursor.place.lane, look.text)):
            if lane is not None and lane in lanes.shown:
                outline(painter, QRectF(lanes.at(lane), 1, lanes.size - 2, bottom - 3), colour, 1)
        self.draw_bars(painter)

    def spot_at(self, point: QPointF) -> Spot | None:
        """A row's name stands for its value in the lane in focus."""
        variables, cursor, row = self.variables, self.context.cursor, self.rows.index(point.y())
        lane = cursor.place.lane if point.x() < self.lanes.origin else self.lanes.index(point.x())
        if variables is None or lane is None or lane not in variables.states:
            return None
        dispatch = variables.dispatch
        describe = partial(tip, words.lane_title(dispatch.geometry, lane))
        facts = [("Now", variables.states[lane].label), *words.lane_rows(dispatch.geometry, lane)]
        focus = partial(cursor.jump, lane=lane)
        if row is None or not variables.rows or not (value := variables.values[row][lane]):
            return Spot(partial(describe, facts, "Click to put it in focus"), focus, lane)
        facts = [(value.name, value.text), ("Type", value.variable.type_name), *facts]
        if lane != cursor.place.lane:
            hint = "Click to put it in focus, and again to see where this came from"
            return Spot(partial(describe, facts, hint), focus, lane, self.cell(row, lane))
        hint = "Click to see where it came from"
        ask = partial(ask_of_value, self.context, dispatch, variables.step, lane, value)
        return Spot(partial(describe, facts, hint), ask, lane, self.cell(row, lane))

    def _draw_heads(self, variables: Variables, painter: QPainter) -> None:
        """Each has its lane's state as its texture, which is left plain behind the name."""
        painter.setFont(theme().font(11, mono=True))
        for lane, state in variables.states.items():
            box = QRectF(self.lanes.at(lane), 1, self.lanes.size - 2, self.rows.origin - 4)
            paint = self.tiles.paints[state]
            painter.fillRect(box, paint.brush())
            name = words.short_item(variables.dispatch.geometry, lane)
            spare = max(box.width() - theme().px(_CHARACTER * len(name) + 6), 0) / 2
            painter.fillRect(box.adjusted(spare, 0, -spare, 0), paint.fill)
            write(painter, box, ink_on(paint.fill), name, align=CENTRE)

    def _draw_row(self, variables: Variables, row: int, painter: QPainter) -> None:
        """Numbers are tinted by their size within the row, so that patterns show."""
        look, variable, values = theme(), variables.rows[row], variables.values[row]
        box = QRectF(12, self.rows.at(row), self.lanes.origin - 20, self.rows.size - 2)
        painter.setFont(look.font(12, mono=True))
        ink = look.cursor if row < variables.operands else look.text
        used = write_elided(painter, box, ink, variable.name)
        painter.setFont(look.font(10))
        write(painter, box.adjusted(used + 6, 0, 0, 0), look.muted, variable.type_name, align=RIGHT)
        numbers = {  # those whose differences are finite
            lane: float(each.value)
            for lane, each in values.items()
            if each and isinstance(each.value, int | float) and abs(each.value) < 1e300
        }
        low, high = min(numbers.values(), default=0), max(numbers.values(), default=0)
        painter.setFont(look.font(11, mono=True))
        for lane, value in values.items():
            box, tint = self.cell(row, lane), faded(look.muted, 0.07)
            if lane in numbers and high > low:
                tint = faded(look.series[4], 0.1 + 0.38 * (numbers[lane] - low) / (high - low))
            painter.fillRect(box, tint)
            box.adjust(3, 0, -5, 0)
            if value is None:
                write(painter, box, look.faint, "–", align=RIGHT)
                continue
            short = words.short_value(value.value, value.text)
            shorter = words.formats(value.value) if isinstance(value.value, float) else []
            if not write(painter, box, look.text, value.text, short, *shorter, align=RIGHT):
                write_elided(painter, box, look.text, short)


def _column_width(variables: Variables) -> int:
    """Room for the longest value, and for the last work-item's name."""
    texts = [
        each.text if len(each.text) <= 12 else words.short_value(each.value, each.text)
        for row in variables.values
        for each in row.values()
        if each
    ]
    if variables.states:
        texts.append(words.short_item(variables.dispatch.geometry, max(variables.states)))
    return 14 + _CHARACTER * min(max(map(len, texts), default=0), _MOST_CHARACTERS)
