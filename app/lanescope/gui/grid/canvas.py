"""Work-groups where their ids put them. A pixel that covers several shows the most notable."""

import math
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.grid.colours import TROUBLES, map_tiles
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import (
    BOTTOM_BAR,
    RIGHT_BAR,
    ScrollingCanvas,
    Spot,
    wheel_zoom,
    zoom_keys,
)
from lanescope.gui.lane_common.painting import (
    CENTRE,
    RIGHT,
    choose_format,
    outline,
    write,
    write_heading,
)
from lanescope.gui.lane_common.span import Span, covered_area
from lanescope.gui.lane_common.tiles import with_gaps
from lanescope.gui.theme import ink_on, theme
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.replay.for_views.group_map import (
    NOT_RUN,
    Colouring,
    Errors,
    GroupMap,
    Sheet,
    Trouble,
    efficiency_of,
    group_figures,
    troubles_of,
)
from lanescope.trace.arrays import Ints
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_Key = Qt.Key
_LARGEST_CELL, _CELL_FOR_GAPS, _THINNEST_MAP = 56, 5, 40  # pixels


class GridCanvas(ScrollingCanvas):
    entered = Signal(object)  # a work-group

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.dispatch: Dispatch | None = None
        self.map: GroupMap | None = None
        self.errors = Errors()
        self.tiles = map_tiles(Colouring.WORK)
        self.columns, self.rows = Span(), Span()
        self._zoom = 1.0  # from the size at which the whole map fits
        self.keys = {
            **zoom_keys(self.zoom),
            **dict.fromkeys(ENTER_KEYS, lambda: self.entered.emit(self.context.cursor.group)),
            _Key.Key_F: partial(self.zoom, 0),
            _Key.Key_A: partial(self._focus_beside, 0, -1),
            _Key.Key_D: partial(self._focus_beside, 0, 1),
            _Key.Key_Up: partial(self._focus_beside, -1, 0),
            _Key.Key_Down: partial(self._focus_beside, 1, 0),
        }

    @property
    def spans(self) -> tuple[Span, Span]:
        return self.columns, self.rows

    @property
    def space(self) -> QRectF:
        """For the map, beside its axes and under its heading."""
        look, count = theme(), self.dispatch.geometry.group_count if self.dispatch else 0
        left = look.metrics(10).horizontalAdvance(f"{count:,}") + look.px(24)
        top = look.px(38)
        width, height = self.width() - left - RIGHT_BAR - 4, self.height() - top - BOTTOM_BAR
        return QRectF(left, top, max(width, 20), max(height, 20))

    @property
    def block(self) -> tuple[int, int]:
        """The rows and columns that are pooled, so that a block has at least two pixels a side."""
        down, across = (
            1 << max(math.ceil(math.log2(2 / s.size)), 0) for s in (self.rows, self.columns)
        )
        return down, across

    def show_map(self, group_map: GroupMap | None) -> None:
        same_sheet = self.map and group_map and self.map.sheet == group_map.sheet
        self.map = group_map
        if group_map is not None and not same_sheet:
            self.rows, self.columns = map(Span, group_map.sheet.shape)
            self._zoom = 1.0
        self.lay_out()
        self.update()

    def lay_out(self, about: QPointF | None = None) -> None:
        """Cells are square, unless the map would be too thin to see."""
        space, largest = self.space, theme().px(_LARGEST_CELL)
        fitting = min(space.width() / self.columns.total, space.height() / self.rows.total, largest)
        self._zoom = min(max(self._zoom, 1), largest / fitting)
        side, about = fitting * self._zoom, about or space.topLeft()
        side = side // 1 if side >= _CELL_FOR_GAPS else side
        for span, origin, pixels, pixel in (
            (self.columns, space.left(), space.width(), about.x()),
            (self.rows, space.top(), space.height(), about.y()),
        ):
            size = max(side, min(_THINNEST_MAP / span.total, largest, pixels / span.total))
            held = span.start + (pixel - span.origin) / span.size
            span.origin, span.pixels, span.largest = round(origin), round(pixels), size
            span.show(held - (pixel - origin) / size, span.pixels / size)

    def zoom(self, factor: float, about: QPointF | None = None) -> None:
        """By default about the work-group in focus. 0 shows all."""
        if self.map is not None:
            self._zoom *= factor
            self.lay_out(about or self.cell(self.context.cursor.group).center())
            self.update()

    def reveal(self, group: int) -> None:
        if self.map is not None:
            row, column = self.map.sheet.cell_of(group)
            self.rows.reveal(row)
            self.columns.reveal(column)

    def cell(self, group: int) -> QRectF:
        """At least a few pixels, so that it can be outlined."""
        assert self.map is not None
        row, column = self.map.sheet.cell_of(group)
        x, y = self.columns.at(column), self.rows.at(row)
        gap = int(min(self.columns.size, self.rows.size) >= _CELL_FOR_GAPS)
        box = QRectF(x, y, self.columns.at(column + 1) - x - gap, self.rows.at(row + 1) - y - gap)
        across, down = max(3 - box.width(), 0) // 2, max(3 - box.height(), 0) // 2
        return box.adjusted(-across, -down, across, down)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(wheel_zoom(event), event.position())

    def draw(self, painter: QPainter) -> None:
        if self.dispatch is None or self.map is None:
            return
        shows = self.map, self.tiles, self.rows.state, self.columns.state
        draw = partial(self._draw_map, self.dispatch, self.map)
        self.layers.draw(painter, "map", QRectF(self.rect()), shows, draw)
        self.draw_bars(painter)
        painter.setClipRect(self.space.adjusted(-3, -3, 3, 3))
        box = self.cell(self.context.cursor.group)
        outline(painter, box.adjusted(-2, -2, 2, 2), theme().panel, 1)
        outline(painter, box, theme().cursor, 2)

    def spot_at(self, point: QPointF) -> Spot | None:
        row, column = self.rows.index(point.y()), self.columns.index(point.x())
        if self.dispatch is None or self.map is None or row is None or column is None:
            return None
        if (group := self.map.group_shown(row, column, *self.block)) == NONE:
            return None
        has_run = self.map.shading.keys[group] != NOT_RUN
        enter = partial(self.entered.emit, group) if has_run else None
        return Spot(partial(self._describe, self.dispatch, group), enter, box=self.cell(group))

    def _describe(self, dispatch: Dispatch, group: int) -> str:
        title, issued = words.group_title(dispatch.geometry, group), group_figures(dispatch).issued
        if not issued[group]:
            return tip(title, hint="It was not run")
        first = dispatch.geometry.item(group * dispatch.geometry.lanes_per_group)
        rows = [
            ("First work-item", words.coordinates(first)),
            ("Instructions issued", f"{issued[group]:,}"),
            ("Lanes active", f"{efficiency_of(dispatch, np.array(group)):.0%}"),
            ("Errors", TROUBLES[Trouble(troubles_of(dispatch, self.errors)[group])]),
        ]
        if dispatch.summary:
            before, steps = (
                self.context.trace.steps.before(dispatch.command),
                dispatch.summary.steps_of(group),
            )
            rows.insert(1, ("Steps", f"{before + steps[0]:,} to {before + steps[-1]:,}"))
        return tip(title, rows, "Click to see its lanes")

    def _focus_beside(self, down: int, across: int) -> None:
        cursor = self.context.cursor
        if self.dispatch is not None and self.map is not None:
            group = cursor.group + down * self.map.sheet.width + across
            if 0 <= group < self.map.sheet.count:
                cursor.move(lane=group * self.dispatch.geometry.lanes_per_group)

    def _draw_map(self, dispatch: Dispatch, group_map: GroupMap, painter: QPainter) -> None:
        area, (down, across) = covered_area(self.columns, self.rows), self.block
        has_gaps = min(self.rows.size, self.columns.size) >= _CELL_FOR_GAPS
        rows, at_rows = _blocks(self.rows, down, has_gaps)
        columns, at_columns = _blocks(self.columns, across, has_gaps)
        keys = group_map.pooled(down, across)[rows, columns]
        painter.drawImage(area.topLeft(), self.tiles.grid(keys, at_rows, at_columns))
        self._draw_heading(painter, dispatch)
        painter.setFont(theme().font(10))
        (self._draw_axes if group_map.sheet.slices == 1 else self._draw_slices)(
            painter, group_map.sheet
        )
        if min(self.rows.size, self.columns.size) >= theme().px(22):
            painter.setClipRect(area)
            self._draw_numbers(painter, group_map)

    def _draw_heading(self, painter: QPainter, dispatch: Dispatch) -> None:
        look, geometry, (down, across) = theme(), dispatch.geometry, self.block
        box = QRectF(10, 0, self.width() - 20, look.px(19))
        title = counted(geometry.group_count, "work-group")
        if geometry.group_count not in geometry.groups:
            title = f"{words.sizes(geometry.groups)} work-groups"
        parts = [f"of {words.sizes(geometry.local_size)} work-items", "click one to see its lanes"]
        if down * across > 1:
            parts.append(f"a dot is the peak of {down * across:,}")
        write_heading(painter, box, title, *(" · ".join(parts[:n]) for n in (3, 2, 1)))

    def _draw_axes(self, painter: QPainter, sheet: Sheet) -> None:
        """Wrapped rows are labelled with their first work-group, and columns with what to add."""
        look, space, (columns, rows) = theme(), self.space, self.spans
        room = painter.fontMetrics().horizontalAdvance(f"+{sheet.width:,}") + look.px(8)
        for column in columns.ticks(room + look.px(6), 1):
            box = QRectF(
                columns.at(column + 0.5) - room / 2, space.top() - look.px(16), room, look.px(14)
            )
            if space.left() - 1 <= box.center().x() and box.right() < self.width():
                write(painter, box, look.muted, "+" * sheet.wraps + f"{column:,}", align=CENTRE)
        for row in rows.ticks(look.px(18), 1):
            box = QRectF(0, rows.at(row + 0.5) - look.px(7), space.left() - 6, look.px(14))
            if space.top() - 1 <= box.center().y() and box.bottom() <= self.height():
                write(
                    painter,
                    box,
                    look.muted,
                    f"{row * sheet.width if sheet.wraps else row:,}",
                    align=RIGHT,
                )
        if not sheet.wraps:
            corner = QRectF(0, space.top() - look.px(16), space.left() - look.px(12), look.px(14))
            write(painter, corner, look.faint, "y \\ x", align=RIGHT)

    def _draw_slices(self, painter: QPainter, sheet: Sheet) -> None:
        """Lines of slices are labelled with their first z, and columns of them with what to add."""
        look, space, (columns, rows) = theme(), self.space, self.spans
        wide, high = sheet.width + sheet.gap, sheet.height + sheet.gap
        for column in columns.ticks(look.px(36), wide):
            box = QRectF(columns.at(column), space.top() - look.px(16), look.px(40), look.px(14))
            if box.left() >= space.left():
                write(painter, box, look.muted, f"+{column // wide:,}")
        for row in rows.ticks(look.px(18), high):
            box = QRectF(0, rows.at(row), space.left() - 6, look.px(12))
            if box.top() >= space.top():
                write(painter, box, look.muted, f"z {row // high * sheet.across:,}", align=RIGHT)

    def _draw_numbers(self, painter: QPainter, group_map: GroupMap) -> None:
        groups = group_map.sheet.groups_in(self.rows.shown, self.columns.shown)
        shown, fonts = groups[groups != NONE].tolist(), [theme().font(size) for size in (10, 8)]
        names = choose_format(painter, self.columns.size - 3, [[str(n)] for n in shown], fonts)
        for group, name in zip(shown, names, strict=False):
            ink = ink_on(self.tiles.paints[group_map.shading.keys[group]].fill)
            write(painter, self.cell(group), ink, name, align=CENTRE)


def _blocks(span: Span, size: int, has_gaps: bool) -> tuple[slice, Ints]:
    """The blocks in sight, and which of those is at each pixel."""
    cells = span.indexes()
    blocks = cells // size - cells[0] // size
    in_sight = slice(cells[0] // size, cells[-1] // size + 1)
    return in_sight, with_gaps(blocks, cells) if has_gaps else blocks
