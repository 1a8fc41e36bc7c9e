"""Lanes down, steps across, under a strip that says which line each step ran."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPen

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, choose_format, outline, pill, write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.steps import StepsCanvas
from lanescope.gui.lane_common.timed_span import TimedSpan
from lanescope.gui.lanes.picture import PIXELS_FOR_GAPS, Picture
from lanescope.gui.lanes.strip import LineStrip
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.replay.lanes import holds_item, id_limits, lane_state
from lanescope.replay.step_times import StepTimes
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.wording.units import duration

_BARS = 46  # pixels on the left, for the bars of work-groups and subgroups
_LEAST_LANE = 2.5  # pixels, when a dispatch opens
_CLOSE_STEP, _CLOSE_LANE = 64, 16  # pixels, close up


class LanesCanvas(StepsCanvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.picture: Picture | None = None
        self.now: QImage | None = None  # the narrow column that shows the current step
        self.cell_texts: dict[tuple[int, int], list[str]] = {}  # by step and lane
        self.last_run_ns = 0.0  # in the editor, marked on an axis of time
        self._strip: LineStrip | None = None
        self._untouched = True  # until the user zooms the rows, they suit the canvas's height
        self._laid_length = 0.0  # the rows' length as `lay_out` left it
        self.keys[Qt.Key.Key_Up] = partial(self.focus_next_item, -1)
        self.keys[Qt.Key.Key_Down] = partial(self.focus_next_item, 1)
        self.keys[Qt.Key.Key_Z] = self.close_up

    @property
    def now_width(self) -> int:
        return theme().px(10)

    def margins(self) -> tuple[int, int]:
        look, widest = theme(), "0"
        if self.dispatch is not None:
            widest = ",".join(map(str, id_limits(self.dispatch.geometry)))
        labels = max(look.metrics(11, mono=True).horizontalAdvance(widest), look.px(22))
        return look.px(_BARS) + labels + self.now_width + 14, self.ruler + look.px(18)

    def open(self, dispatch: Dispatch | None, rows: int = 1) -> None:
        self.picture = self.now = None
        self.layers.clear()
        self.cell_texts, self._untouched = {}, True
        super().open(dispatch, rows)

    def cover(self, steps: range, lanes: range) -> None:
        """Turns to another detail, as closely as it looked at the last."""
        if isinstance(self.steps, TimedSpan):
            self._take_axis(Span(self.steps.total, self.steps.first))
        self.steps.cover(range(steps.start - 1, steps.stop - 1))
        self.rows.cover(lanes)
        self.picture = self.now = None
        self.cell_texts = {}
        self.lay_out()

    def show_time(self, times: StepTimes, last_run_ns: float) -> None:
        """Gives each of the steps that it covers the width of its time."""
        self.last_run_ns = last_run_ns
        self._take_axis(TimedSpan(times, last_run_ns))
        self.lay_out()

    def _take_axis(self, axis: Span) -> None:
        """As closely as it looked along the last."""
        axis.set_extent(self.steps.origin, self.steps.pixels, self.steps.largest)
        axis.show(self.steps.start, self.steps.length)
        self.steps = axis

    def lay_out(self) -> None:
        super().lay_out()
        if self.dispatch is not None and self._untouched:
            width = self.dispatch.geometry.width
            length = max(self.rows.pixels / theme().px(_LEAST_LANE) // width, 1) * width
            self.rows.show(self.rows.start, length)
            self.rows.reveal(self.context.cursor.place.lane)
        self._laid_length = self.rows.length

    def show_picture(self, picture: Picture) -> None:
        self._untouched &= self.rows.length == self._laid_length
        assert self.dispatch is not None
        box = QRectF(self.area.left(), self.ruler, self.area.width(), theme().px(16))
        self.picture, self._strip = picture, LineStrip(self.dispatch, self.steps, box)

    def zoom(self, factor: float) -> None:
        """Lanes follow once the steps can be told apart, so that cells keep a good shape."""
        if (factor < 1 and self.steps.shows_all) or self.steps.size > self.rows.size:
            self.rows.zoom(factor, self.rows.at(self.context.cursor.place.lane + 0.5))
        super().zoom(factor)

    def close_up(self) -> None:
        cursor, px = self.context.cursor, theme().px
        self.steps.centre(cursor.dispatch_step - 1, self.steps.pixels / px(_CLOSE_STEP))
        self.rows.centre(cursor.place.lane, self.rows.pixels / px(_CLOSE_LANE))
        self.moved.emit()

    def cell(self, step: int, lane: int) -> QRectF:
        steps, rows = self.steps, self.rows
        corner = QPointF(steps.at(step - 1), rows.at(lane))
        width, height = steps.at(step) - corner.x(), rows.at(lane + 1) - corner.y()
        return QRectF(corner.x(), corner.y(), max(width, 1), max(height, 1))

    def draw(self, painter: QPainter) -> None:
        if self.dispatch is None or self.picture is None:
            return
        area, cursor, whole = self.area, self.context.cursor, QRectF(self.rect())
        spans = self.steps.state, self.rows.state
        shows: object = self.picture, self.cell_texts, spans
        self.layers.draw(painter, "cells", whole, shows, partial(self._draw_cells, self.picture))
        if self.now is not None:
            painter.drawImage(QPointF(area.left() - self.now_width - 4, area.top()), self.now)
        self._draw_last_run(painter)
        self.draw_frame(painter)
        geometry = self.dispatch.geometry
        shows = geometry, cursor.hovered_lane, cursor.place.lane, spans
        self.layers.draw(painter, "lanes", whole, shows, partial(self._draw_lanes, geometry))

    def _draw_last_run(self, painter: QPainter) -> None:
        if not isinstance(self.steps, TimedSpan) or not self.last_run_ns:
            return
        look, area, x = theme(), self.area, self.steps.x_of(self.last_run_ns)
        if not self.steps.origin <= x <= self.steps.origin + self.steps.pixels:
            return
        painter.setPen(QPen(look.text, 1.5, Qt.PenStyle.DashLine))
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()))
        painter.setFont(look.font(11))
        text = f"the last run: {duration(self.last_run_ns)}"
        width = painter.fontMetrics().horizontalAdvance(text) + 12
        left = x - width - 3 if x - width - 3 > area.left() else x + 3
        tag = QRectF(left, area.center().y(), width, look.px(18))
        pill(painter, tag, look.raised)
        write(painter, tag, look.text, text, align=CENTRE)

    def _draw_cells(self, picture: Picture, painter: QPainter) -> None:
        look, area = theme(), self.area
        painter.drawImage(area.topLeft(), picture.image)
        painter.setFont(look.font(10))
        heading = QRectF(0, self.ruler, area.left() - 8, look.px(16))
        write(painter, heading, look.muted, "line", align=RIGHT)
        if self._strip is not None:
            self._strip.draw(painter)
        if self.fits_values:
            self._draw_texts(painter, picture)

    def _draw_lanes(self, geometry: Geometry, painter: QPainter) -> None:
        look, area, cursor = theme(), self.area, self.context.cursor
        painter.setClipRect(QRectF(0, area.top() - 2, self.width(), area.height() + 4))
        self._draw_bars(painter, 8, geometry.lanes_per_group, "work-group", "group")
        self._draw_bars(painter, 8 + look.px(18), geometry.width, "subgroup", "sub")
        self._draw_subgroup_gaps(painter, geometry.width)
        self._draw_names(painter, geometry)
        for lane, colour, edge in (
            (cursor.hovered_lane, look.muted, look.muted),
            (cursor.place.lane, look.accent, look.text),
        ):
            if lane is not None and lane in self.rows.shown:
                box = self.cell(self.steps.first + 1, lane)
                box.setLeft(area.left() - self.now_width - 4)
                box.setRight(area.right())
                outline(painter, box, faded(edge, 1 if self.rows.size >= 6 else 0.55), 1)
                label = self._label_box(lane)
                label.moveTop(min(max(label.top(), area.top()), area.bottom() - label.height()))
                pill(painter, label.adjusted(-2, 0, 3, 0), colour)
                write(painter, label, ink_on(colour), _name(geometry, lane), align=RIGHT)

    def spot_at(self, point: QPointF) -> Spot | None:
        dispatch, picture = self.dispatch, self.picture
        index, lane = self.steps.index(point.x()), self.rows.index(point.y())
        if dispatch is None or picture is None:
            return None
        if lane is None:
            if index is None or point.y() >= self.rows.origin:
                return None
            return self.ruler_spot(dispatch, index + 1)
        if index is None and point.x() > self.steps.origin:
            return None
        geometry, cursor = dispatch.geometry, self.context.cursor
        step = cursor.dispatch_step
        if index is not None:
            step = picture.step_shown(lane // geometry.width, index + 1)

        def describe() -> str:
            state = lane_state(dispatch, step, lane).label
            rows = [(f"Step {self.before + step:,}", state), *words.lane_rows(geometry, lane)]
            rows += words.code_rows(dispatch, dispatch.code_at(step))
            return tip(words.lane_title(geometry, lane), rows, "Click to go there")

        focus = lane if holds_item(geometry, lane) else cursor.place.lane
        go = partial(cursor.jump, step=self.before + step, lane=focus)
        return Spot(describe, go, lane, None if index is None else self.cell(step, lane))

    @property
    def fits_values(self) -> bool:
        px = theme().px
        return self.steps.size >= px(34) and self.rows.size >= px(11)

    def _draw_texts(self, painter: QPainter, picture: Picture) -> None:
        painter.setFont(theme().font(11 if self.rows.size >= theme().px(14) else 9, mono=True))
        area = QRectF(self.area.topLeft(), picture.image.size())
        for (step, lane), texts in self.cell_texts.items():
            if area.contains((box := self.cell(step, lane)).adjusted(1, 1, -1, -1)):
                ink = ink_on(picture.image.pixelColor((box.center() - area.topLeft()).toPoint()))
                write(painter, box.adjusted(1, 0, -2, -1), ink, *texts, align=CENTRE)

    def _label_box(self, lane: int) -> QRectF:
        px, middle = theme().px, self.cell(1, lane).center().y()
        width = self.steps.origin - self.now_width - 11 - px(_BARS)
        return QRectF(px(_BARS), middle - px(7), width, px(14))

    def _draw_bars(self, painter: QPainter, left: int, each: int, *nouns: str) -> None:
        """A bar beside every `each` lanes. Its name is turned to run along it."""
        look, rows, area = theme(), self.rows, self.area
        if rows.size * each < look.px(14):
            return
        numbers = range(rows.shown.start // each, -(-rows.shown.stop // each))
        is_short = rows.size * each < look.px(54)
        fonts = [look.font(10), look.font(8)]
        painter.setFont(fonts[0])
        widest = [["0" * len(str(numbers[-1]))]]
        is_upright = is_short and bool(choose_format(painter, look.px(16), widest, fonts))
        for number in numbers:
            top = max(rows.at(number * each), area.top())
            length = min(rows.at((number + 1) * each), area.bottom()) - top - 2
            bar = QRectF(left, top, look.px(16), length)
            pill(painter, bar, look.raised)
            if is_upright:
                if length >= look.px(10):
                    write(painter, bar, look.muted, str(number), align=CENTRE)
                continue
            painter.save()
            painter.translate(bar.bottomLeft())
            painter.rotate(-90)
            names = [*(f"{noun} {number:,}" for noun in nouns), f"{number:,}"]
            write(painter, QRectF(2, 0, length - 4, bar.width()), look.muted, *names, align=CENTRE)
            painter.restore()

    def _draw_subgroup_gaps(self, painter: QPainter, width: int) -> None:
        """Wider than those between lanes."""
        rows, area = self.rows, self.area
        if rows.size >= PIXELS_FOR_GAPS:
            for lane in range((rows.shown.start // width + 1) * width, rows.shown.stop, width):
                left = area.left() - self.now_width - 4
                gap = QRectF(left, rows.at(lane) - 2, area.right() - left, 3)
                painter.fillRect(gap, theme().panel)

    def _draw_names(self, painter: QPainter, geometry: Geometry) -> None:
        """Names as many lanes as fit, keeping clear of those that are highlighted."""
        look, rows, area, cursor = theme(), self.rows, self.area, self.context.cursor
        painter.setFont(look.font(11 if rows.size >= look.px(13) else 10, mono=True))
        taken = [lane for lane in (cursor.place.lane, cursor.hovered_lane) if lane is not None]
        unit = 1 if rows.size * geometry.width > look.px(28) else geometry.width
        for lane in rows.ticks(look.px(11 if rows.size >= look.px(11) else 18), unit):
            box = self._label_box(lane)
            clear = all(abs(other - lane) * rows.size >= look.px(11) for other in taken)
            if clear and area.top() - 3 <= box.top() and box.bottom() <= area.bottom() + 3:
                write(painter, box, look.muted, _name(geometry, lane), align=RIGHT)


def _name(geometry: Geometry, lane: int) -> str:
    return words.short_item(geometry, lane) if holds_item(geometry, lane) else "–"
