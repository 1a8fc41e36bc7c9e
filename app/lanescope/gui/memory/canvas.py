"""Several regions side by side, or one alone, under the lanes that use them."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot, wheel_zoom, zoom_keys
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.fade import Fade
from lanescope.gui.lane_common.painting import outline
from lanescope.gui.memory.buffer_grid import BufferGrid, cell_of
from lanescope.gui.memory.buffer_painting import (
    draw_axes,
    draw_fresh,
    draw_grid,
    draw_title,
    type_name,
)
from lanescope.gui.memory.colouring import memory_tiles
from lanescope.gui.memory.traffic import HEIGHT, LaneRow
from lanescope.gui.memory.traffic_caption import draw_caption
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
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
        return LaneRow(self.context, self.traffic, self.width()) if self.traffic else None

    def lay_out(self) -> None:
        """Arranges the grids in whichever number of columns gives the largest cells."""
        if not self.grids:
            return
        top = theme().px(HEIGHT) if self.has_lanes else 2
        space = QRectF(10, top, self.width() - 14, self.height() - top)
        trials = [BufferGrid(grid.layout, grid.given_width) for grid in self.grids]
        columns = max(range(1, len(trials) + 1), key=partial(_arrange, trials, space))
        if self.has_lanes:  # spare room goes above, so that the lanes' lines can be followed
            _arrange(trials, space, columns)
            spare = space.bottom() - max(grid.area.bottom() for grid in trials) - 8
            space.translate(0, int(min(max(spare * 0.6, 0), theme().px(48))))
        _arrange(self.grids, space, columns)

    def zoom(self, factor: float) -> None:
        """The grid with the selection, about that; or else every grid. 0 shows all of each."""
        if factor and (selected := self._selected()):
            grid, element = selected
            grid.zoom(factor, grid.cell(element).center())
        else:
            for grid in self.grids:
                grid.zoom(factor, grid.cell(0).center())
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
            self.layers.draw(painter, ("cells", index), space, (grid.state, grid.content), draw)
            draw_fresh(painter, grid, self.flash.left)
        if self.traffic is not None:
            draw_caption(painter, self.traffic, self.width())
            self._draw_lanes(painter, self.traffic)
        for index, grid in enumerate(self.grids):  # over the lanes' lines
            shows = grid.state, grid.content
            self.layers.draw(
                painter, ("title", index), grid.title_box, shows, partial(draw_title, grid)
            )
        for address in cursor.watches:
            if (box := cell_of(self.grids, address)) is not None:
                outline(painter, box, look.error, 2)
                eye = QRectF(box.left() - 6, box.top() - 7, 12, 12)
                look.icon("eye-circle", look.error).paint(painter, eye.toRect())
        if cursor.place.address and (box := cell_of(self.grids, cursor.place.address)):
            outline(painter, box.adjusted(-2, -2, 2, 2), look.panel, 1)
            outline(painter, box, look.text, 2)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (grid := self._grid_at(point)) is None:
            return lane_row.spot_at(point) if (lane_row := self.lane_row) else None
        layout = grid.layout
        if grid.title_box.contains(point):
            rows = [
                ("Type", type_name(layout)),
                ("Size", size(layout.size_bytes)),
                ("Space", layout.space.value),
            ]
            hint = "Click to see it alone" if len(self.grids) > 1 else "Click to see all"
            click = partial(self.title_clicked.emit, layout.region)
            return Spot(partial(tip, layout.name, rows, hint), click)
        if grid.content is None or (element := grid.element_at(point)) is None:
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
        )

        def draw(layer: QPainter) -> None:
            LaneRow(self.context, traffic, self.width()).draw(self.grids, layer)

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
        if across > 0 and element is not None:  # a struct's member may take several cells
            across = max(
                self._element(grid, element).dtype.itemsize // grid.layout.dtype.itemsize, 1
            )
        element = 0 if element is None else element + down * grid.width + across
        if 0 <= element < grid.count:
            self.context.cursor.move(address=self._element(grid, element).address)

    def _element(self, grid: BufferGrid, element: int) -> Element:
        return element_named(self.context.cursor, grid.layout.address(element))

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
        if has_summaries(trace):
            return tip(
                named.name,
                [("Value", value), *self._rough_writer(memory)],
                "Click to list its writes",
            )
        rows = [("Value", value), ("Writes so far", f"{memory.write_counts[0]:,}")]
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


def _arrange(grids: list[BufferGrid], space: QRectF, columns: int) -> float:
    """Lays the grids out in columns. Returns a score for large cells and legible titles."""
    rows = -(-len(grids) // columns)
    width, height, merit = space.width() / columns, space.height() / rows, 1.0
    axes = len(grids) == 1 or min(width, height) >= theme().px(190)
    for index, grid in enumerate(grids):
        row, column = divmod(index, columns)
        box = QRectF(space.left() + column * width, space.top() + row * height, width - 4, height)
        merit *= min(grid.fit_in(box, axes=axes), theme().px(16)) * min(width / 110, 1)
    return merit
