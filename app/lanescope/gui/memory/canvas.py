"""Several regions side by side, or one alone, under the lanes that use them."""

import math
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot, wheel_zoom, zoom_keys
from lanescope.gui.lane_common.choices import chosen_raster
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.fade import Fade
from lanescope.gui.lane_common.painting import outline
from lanescope.gui.memory.arranging import arrange
from lanescope.gui.memory.buffer_grid import BufferGrid, cell_of
from lanescope.gui.memory.buffer_painting import (
    draw_axes,
    draw_fresh,
    draw_grid,
    draw_title,
    notes_on,
)
from lanescope.gui.memory.colouring import memory_tiles
from lanescope.gui.memory.traffic import LaneRow, traffic_height
from lanescope.gui.memory.traffic_caption import draw_caption
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.replay.address import Address, Region
from lanescope.replay.contents import Status
from lanescope.replay.for_views.memory_map import Measure, has_summaries
from lanescope.replay.for_views.subgroup_traffic import Traffic
from lanescope.replay.history import bytes_at
from lanescope.replay.memory import Memory, memory_at
from lanescope.replay.regions import Element
from lanescope.replay.usage import Precision
from lanescope.trace.table import NONE
from lanescope.wording.units import size

_Key = Qt.Key
_QUICK_TO_INDEX = 1_000_000  # accesses
_STATUSES = {Status.UNDEFINED: "unwritten", Status.UNKNOWN: "not captured"}


class MemoryCanvas(Canvas):
    title_clicked = Signal(object)  # a `Region`

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.grids: list[BufferGrid] = []
        self.traffic: Traffic | None = None
        self.has_lanes = False
        self.tiles = memory_tiles()
        self.flash = Fade(self, context, 0.5)
        self.keys = {
            **zoom_keys(self.zoom),
            _Key.Key_F: partial(self.zoom, 0),
            _Key.Key_A: partial(self._select_beside, 0, -1),
            _Key.Key_D: partial(self._select_beside, 0, 1),
            _Key.Key_Up: partial(self._select_beside, -1, 0),
            _Key.Key_Down: partial(self._select_beside, 1, 0),
            _Key.Key_B: self.toggle_watch,
        }

    @property
    def lane_row(self) -> LaneRow | None:
        return LaneRow(self.context, self.traffic, self.size()) if self.traffic else None

    def lay_out(self) -> None:
        if self.grids:
            top = traffic_height(self.height()) if self.has_lanes else 2
            arrange(self.grids, QRectF(10, top, self.width() - 14, self.height() - top))

    def zoom(self, factor: float) -> None:
        """The grid with the selection, about that; or else every grid. 0 shows all of each."""
        if factor and (selected := self._selected()):
            grid, element = selected
            grid.zoom(factor, grid.cell(element).center())
        else:
            for grid in self.grids:
                grid.zoom(factor, grid.area.center() if grid.is_picture else grid.area.topLeft())
        self.moved.emit()

    def toggle_watch(self) -> None:
        if (address := self.context.cursor.place.address) is not None:
            self.context.cursor.toggle_watch(address)

    def reveal_selection(self) -> None:
        if selected := self._selected():
            grid, element = selected
            grid.reveal(element)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, point = event.angleDelta(), event.position()
        if (grid := self._grid_at(point)) is None:
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or point.x() < grid.area.left():
            grid.pan(0, -(turn.y() or turn.x()) / 2)
        elif abs(turn.x()) > abs(turn.y()):
            grid.pan(-turn.x() / 2, 0)
        else:
            grid.zoom(wheel_zoom(event), point)
        self.moved.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """On a picture: right in, to the pixel that the first click chose; or right out again."""
        grid = self._grid_at(event.position())
        if grid is None or not grid.is_picture or not grid.area.contains(event.position()):
            super().mouseDoubleClickEvent(event)
            return
        size = grid.columns.size
        grid.zoom(math.inf, event.position())
        if grid.columns.size == size:
            grid.zoom(0, event.position())
        self.moved.emit()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if (grid := self._grid_at(start)) is None:
            return
        if start.x() > grid.area.right() and not grid.rows.shows_all:
            grid.rows.drag_bar(point.y())
        elif start.y() > grid.area.bottom() and not grid.columns.shows_all:
            grid.columns.drag_bar(point.x())
        else:
            grid.pan(-moved.x(), -moved.y())
        self.moved.emit()

    def draw(self, painter: QPainter) -> None:
        look, cursor = theme(), self.context.cursor
        for index, grid in enumerate(self.grids):
            space = grid.box.adjusted(-2, 0, 4, 0)
            self.layers.draw(painter, ("axes", index), space, grid.state, partial(draw_axes, grid))
            draw = partial(draw_grid, cursor.trace, grid, self.tiles)
            shows = grid.state, grid.content, grid.picture
            self.layers.draw(painter, ("cells", index), space, shows, draw)
            title = partial(draw_title, grid)
            self.layers.draw(painter, ("title", index), grid.title_box, shows, title)
            draw_fresh(painter, grid, self.flash.left)
        if self.traffic is not None:
            if self.has_lanes:
                draw_caption(painter, self.traffic, self.width())
            self._draw_lanes(painter, self.traffic)
        for address in cursor.watches:
            if (box := cell_of(self.grids, address)) is not None:
                outline(painter, box, look.error, 2)
                eye = QRectF(box.left() - 6, box.top() - 7, 12, 12)
                look.draw_icon(painter, eye.toRect(), "eye-circle", look.error)
        if cursor.place.address and (box := cell_of(self.grids, cursor.place.address)):
            if (grow := (theme().px(8) - min(box.width(), box.height())) // 2) > 1:
                box.adjust(-grow, -grow, grow, grow)
            outline(painter, box.adjusted(-2, -2, 2, 2), look.panel, 1)
            outline(painter, box, look.text, 2)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (grid := self._grid_at(point)) is None:
            lane_row = self.lane_row if self.has_lanes else None
            return lane_row.spot_at(point) if lane_row else None
        layout = grid.layout
        if grid.title_box.contains(point):
            rows = [
                ("Holds", notes_on(grid)[0]),
                ("Size", size(layout.size_bytes)),
                ("Space", f"{layout.space} memory"),
            ]
            hint = "Click to see it alone" if len(self.grids) > 1 else "Click to see all"
            click = partial(self.title_clicked.emit, layout.region)
            return Spot(partial(tip, layout.name, rows, hint), click)
        if not (grid.content or grid.picture) or (element := grid.element_at(point)) is None:
            return None
        describe = partial(self._describe, grid, element)
        select = partial(self.context.cursor.jump, address=self._element(grid, element).address)
        return Spot(describe, select, self._writer(grid, element), grid.cell(element))

    def _draw_lanes(self, painter: QPainter, traffic: Traffic) -> None:
        pointed_out = self.context.cursor.place.lane, self.context.cursor.hovered_lane
        shows = (
            (traffic.dispatch.geometry, traffic.subgroup, traffic.requests, traffic.steps_ago > 0),
            traffic.refused,
            [grid.state for grid in self.grids],
            [lane if traffic.has(lane) else None for lane in pointed_out],
            (self.has_lanes, self.context.cursor.place.address),
        )

        def draw(layer: QPainter) -> None:
            row = LaneRow(self.context, traffic, self.size())
            (row.draw if self.has_lanes else row.draw_moved)(self.grids, layer)

        self.layers.draw(painter, "lanes", QRectF(self.rect()), shows, draw)

    def _grid_at(self, point: QPointF) -> BufferGrid | None:
        return next((grid for grid in self.grids if grid.box.contains(point)), None)

    def _selected(self) -> tuple[BufferGrid, int] | None:
        """The grid that has the selected element, and its index."""
        address = self.context.cursor.place.address
        for grid in self.grids:
            if address is not None and grid.layout.region == address.region:
                return grid, address.offset_bytes // grid.layout.dtype.itemsize
        return None

    def _select_beside(self, down: int, across: int) -> None:
        if not self.grids:
            return
        grid, element = self._selected() or (self.grids[0], None)
        column, row = (0, 0) if element is None else grid.place_of(element)
        if element is not None:
            if across > 0:  # a struct's member may take several cells
                across = max(
                    self._element(grid, element).dtype.itemsize // grid.raster.pixel_bytes, 1
                )
            row, column = divmod((row + down) * grid.width + column + across, grid.width)
        if (element := grid.element_in(column, row)) is not None:
            self.context.cursor.move(address=self._element(grid, element).address)

    def address_at(self, region: Region, offset_bytes: int) -> Address:
        """Of the pixel, or else the element, that holds a byte."""
        cursor, size = self.context.cursor, 1
        raster = chosen_raster(cursor.trace, region)
        if raster and (len(raster.channels) > 1 or raster.image) and raster.holds(offset_bytes):
            offset_bytes, size = (
                raster.offset_of(*raster.place_of(offset_bytes)),
                raster.pixel_bytes,
            )
            return Address(region, offset_bytes, size)
        return element_named(cursor, Address(region, offset_bytes, size)).address

    def _element(self, grid: BufferGrid, element: int) -> Element:
        offset = element * grid.layout.dtype.itemsize
        return element_named(self.context.cursor, self.address_at(grid.layout.region, offset))

    def _memory(self, grid: BufferGrid, element: int) -> Memory:
        cursor, layout, elements = self.context.cursor, grid.layout, range(element, element + 1)
        return memory_at(cursor.trace, layout.region, cursor.step, elements, layout.dtype)

    def _writer(self, grid: BufferGrid, element: int) -> int | None:
        """The lane of the current dispatch that wrote an element last."""
        cursor, writers = (
            self.context.cursor,
            self._memory(grid, element).writers_to(Precision.FINAL),
        )
        lane, command = int(writers.lane[0]), writers.command[0]
        return (
            lane if command == cursor.current_command and lane in cursor.lanes_in_detail else None
        )

    def _describe(self, grid: BufferGrid, element: int) -> str:
        trace, memory = self.context.trace, self._memory(grid, element)
        named = self._element(grid, element)
        data = bytes_at(trace, named.address, self.context.cursor.step)
        value = words.data_text(data, named.dtype)
        if data is None:
            value = _STATUSES.get(Status(memory.status[0]), value)
        rows = [("Value", value)]
        if grid.is_picture:
            channels = ", ".join(named.dtype.names or ()).upper()
            rows = [(channels or "Value", value)]
            if not named.name.endswith(")"):
                rows.append(("Pixel", "({}, {})".format(*grid.place_of(element))))
        if has_summaries(trace):
            return tip(named.name, [*rows, *self._rough_writer(memory)], "Click to list its writes")
        rows.append(("Writes so far", f"{memory.write_counts[0]:,}"))
        query = grid.content and grid.content.query
        reads_are_indexed = query and (query.fits_text or query.measure == Measure.READS)
        accesses = sum(len(each.accesses) for each in trace.dispatches)
        if reads_are_indexed or accesses < _QUICK_TO_INDEX:
            reads = memory.read_counts[0]
            rows.append(("Reads so far", f"{reads:,}" if reads else "none"))
        writers = memory.writers
        if (command := int(writers.command[0])) != NONE:
            who, dispatch = trace.command_name(command), trace.dispatch_of(command)
            if dispatch is not None and writers.lane[0] != NONE:
                item = dispatch.geometry.item(int(writers.lane[0]))
                who = f"work-item {words.coordinates(item)} of {who}"
            rows.append(("Last writer", f"{who}, at step {writers.step[0]:,}"))
        return tip(named.name, rows, "Click to list its writes")

    def _rough_writer(self, memory: Memory) -> words.Rows:
        """As much as can be told without running work-groups again."""
        trace, writers = self.context.trace, memory.writers_to(Precision.FINAL)
        dispatch, lane = trace.dispatch_of(int(writers.command[0])), int(writers.lane[0])
        if dispatch is None or lane == NONE:
            return []
        group = words.group_title(dispatch.geometry, lane // dispatch.geometry.lanes_per_group)
        return [("Written by", f"{group.lower()} of {dispatch.kernel}")]
