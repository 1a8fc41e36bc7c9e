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
from lanescope.gui.memory.colouring import memory_tiles
from lanescope.gui.memory.sheet import Sheet, cell_of
from lanescope.gui.memory.sheet_painting import (
    draw_axes,
    draw_fresh,
    draw_sheet,
    draw_title,
    type_name,
)
from lanescope.gui.memory.traffic import HEIGHT, LaneRow
from lanescope.gui.memory.traffic_caption import draw_caption
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.replay.contents import Status
from lanescope.replay.for_views.memory_map import Measure
from lanescope.replay.for_views.subgroup_traffic import Traffic
from lanescope.replay.history import bytes_at
from lanescope.replay.memory import Memory, memory_at
from lanescope.replay.regions import Element
from lanescope.trace.table import NONE
from lanescope.wording.units import size

_Key = Qt.Key
_QUICK_TO_INDEX = 1_000_000  # accesses
_STATUSES = {Status.UNDEFINED: "unwritten", Status.UNKNOWN: "not captured"}


class MemoryCanvas(Canvas):
    title_clicked = Signal(object)  # a `Region`

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sheets: list[Sheet] = []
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
        """Of the ways to share out the room, takes the one with the largest cells."""
        if not self.sheets:
            return
        top = theme().px(HEIGHT) if self.has_lanes else 2
        room = QRectF(10, top, self.width() - 14, self.height() - top)
        trials = [Sheet(sheet.layout, sheet.given_width) for sheet in self.sheets]
        columns = max(range(1, len(trials) + 1), key=partial(_place, trials, room))
        if self.has_lanes:  # spare room goes above, so that the lanes' lines can be followed
            _place(trials, room, columns)
            spare = room.bottom() - max(sheet.area.bottom() for sheet in trials) - 8
            room.translate(0, int(min(max(spare * 0.6, 0), theme().px(48))))
        _place(self.sheets, room, columns)

    def zoom(self, factor: float) -> None:
        """The sheet with the selection, about that; or else every sheet. 0 shows all of each."""
        if factor and (selected := self._selected()):
            sheet, element = selected
            sheet.zoom(factor, sheet.cell(element).center())
        else:
            for sheet in self.sheets:
                sheet.zoom(factor, sheet.cell(0).center())
        self.moved.emit()

    def toggle_watch(self) -> None:
        if (address := self.context.cursor.place.address) is not None:
            self.context.cursor.toggle_watch(address)

    def reveal_selection(self) -> None:
        if selected := self._selected():
            sheet, element = selected
            sheet.reveal(element)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.lay_out()
        self.moved.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn, point = event.angleDelta(), event.position()
        if (sheet := self._sheet_at(point)) is None:
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier or point.x() < sheet.area.left():
            sheet.pan(0, -(turn.y() or turn.x()) / 2)
        elif abs(turn.x()) > abs(turn.y()):
            sheet.pan(-turn.x() / 2, 0)
        else:
            sheet.zoom(wheel_zoom(event), point)
        self.moved.emit()

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if (sheet := self._sheet_at(start)) is None:
            return
        if start.x() > sheet.area.right() and not sheet.rows.shows_all:
            sheet.rows.drag_bar(point.y())
        elif start.y() > sheet.area.bottom() and not sheet.columns.shows_all:
            sheet.columns.drag_bar(point.x())
        else:
            sheet.pan(-moved.x(), -moved.y())
        self.moved.emit()

    def draw(self, painter: QPainter) -> None:
        look, cursor = theme(), self.context.cursor
        for index, sheet in enumerate(self.sheets):
            room = sheet.box.adjusted(-2, 0, 4, 0)
            self.layers.draw(painter, ("axes", index), room, sheet.state, partial(draw_axes, sheet))
            draw = partial(draw_sheet, cursor.trace, sheet, self.tiles)
            self.layers.draw(painter, ("cells", index), room, (sheet.state, sheet.content), draw)
            draw_fresh(painter, sheet, self.flash.left)
        if self.traffic is not None:
            draw_caption(painter, self.traffic, self.width())
            self._draw_lanes(painter, self.traffic)
        for index, sheet in enumerate(self.sheets):  # over the lanes' lines
            shows = sheet.state, sheet.content
            self.layers.draw(
                painter, ("title", index), sheet.title_box, shows, partial(draw_title, sheet)
            )
        for address in cursor.watches:
            if (box := cell_of(self.sheets, address)) is not None:
                outline(painter, box, look.error, 2)
                eye = QRectF(box.left() - 6, box.top() - 7, 12, 12)
                look.icon("eye-circle", look.error).paint(painter, eye.toRect())
        if cursor.place.address and (box := cell_of(self.sheets, cursor.place.address)):
            outline(painter, box.adjusted(-2, -2, 2, 2), look.panel, 1)
            outline(painter, box, look.text, 2)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (sheet := self._sheet_at(point)) is None:
            return lane_row.spot_at(point) if (lane_row := self.lane_row) else None
        layout = sheet.layout
        if sheet.title_box.contains(point):
            rows = [
                ("Type", type_name(layout)),
                ("Size", size(layout.size_bytes)),
                ("Space", layout.space.value),
            ]
            hint = "Click to see it alone" if len(self.sheets) > 1 else "Click to see all"
            click = partial(self.title_clicked.emit, layout.region)
            return Spot(partial(tip, layout.name, rows, hint), click)
        if sheet.content is None or (element := sheet.element_at(point)) is None:
            return None
        describe = partial(self._describe, sheet, element)
        select = partial(self.context.cursor.jump, address=self._element(sheet, element).address)
        return Spot(describe, select, self._writer(sheet, element), sheet.cell(element))

    def _draw_lanes(self, painter: QPainter, traffic: Traffic) -> None:
        pointed_out = self.context.cursor.place.lane, self.context.cursor.hovered_lane
        shows = (
            (traffic.dispatch.geometry, traffic.subgroup, traffic.requests, traffic.steps_ago > 0),
            traffic.refused,
            [sheet.state for sheet in self.sheets],
            [lane if traffic.has(lane) else None for lane in pointed_out],
        )

        def draw(layer: QPainter) -> None:
            LaneRow(self.context, traffic, self.width()).draw(self.sheets, layer)

        self.layers.draw(painter, "lanes", QRectF(self.rect()), shows, draw)

    def _sheet_at(self, point: QPointF) -> Sheet | None:
        return next((sheet for sheet in self.sheets if sheet.box.contains(point)), None)

    def _selected(self) -> tuple[Sheet, int] | None:
        """The sheet that has the selected element, and its index."""
        address = self.context.cursor.place.address
        for sheet in self.sheets:
            if address is not None and sheet.layout.region == address.region:
                return sheet, address.offset_bytes // sheet.layout.dtype.itemsize
        return None

    def _select_beside(self, down: int, across: int) -> None:
        if not self.sheets:
            return
        sheet, element = self._selected() or (self.sheets[0], None)
        if across > 0 and element is not None:  # a struct's member may take several cells
            across = max(
                self._element(sheet, element).dtype.itemsize // sheet.layout.dtype.itemsize, 1
            )
        element = 0 if element is None else element + down * sheet.width + across
        if 0 <= element < sheet.count:
            self.context.cursor.move(address=self._element(sheet, element).address)

    def _element(self, sheet: Sheet, element: int) -> Element:
        return element_named(self.context.cursor, sheet.layout.address(element))

    def _memory(self, sheet: Sheet, element: int) -> Memory:
        cursor, layout, elements = self.context.cursor, sheet.layout, range(element, element + 1)
        return memory_at(cursor.trace, layout.region, cursor.step, elements, layout.dtype)

    def _writer(self, sheet: Sheet, element: int) -> int | None:
        """The lane of the current dispatch that wrote an element last."""
        writers = self._memory(sheet, element).writers
        lane, command = int(writers.lane[0]), writers.command[0]
        return lane if lane != NONE and command == self.context.cursor.current_command else None

    def _describe(self, sheet: Sheet, element: int) -> str:
        trace, memory = self.context.trace, self._memory(sheet, element)
        named = self._element(sheet, element)
        data = bytes_at(trace, named.address, self.context.cursor.step)
        value = words.data_text(data, named.dtype)
        if data is None:
            value = _STATUSES.get(Status(memory.status[0]), value)
        rows = [("Value", value), ("Writes so far", f"{memory.write_counts[0]:,}")]
        query = sheet.content and sheet.content.query
        reads_are_indexed = query and (query.roomy or query.measure == Measure.READS)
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


def _place(sheets: list[Sheet], room: QRectF, columns: int) -> float:
    """Puts sheets in a grid. Gives its merit: large cells, and room for the titles."""
    rows = -(-len(sheets) // columns)
    width, height, merit = room.width() / columns, room.height() / rows, 1.0
    axes = len(sheets) == 1 or min(width, height) >= theme().px(190)
    for index, sheet in enumerate(sheets):
        row, column = divmod(index, columns)
        box = QRectF(room.left() + column * width, room.top() + row * height, width - 4, height)
        merit *= min(sheet.place(box, axes=axes), theme().px(16)) * min(width / 110, 1)
    return merit
