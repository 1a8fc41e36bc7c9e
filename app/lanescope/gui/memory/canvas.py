"""Several regions side by side, or one alone, under the lanes that use them."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent, QWheelEvent

from lanescope.gui.code.chips import spot_among
from lanescope.gui.context import Context
from lanescope.gui.memory.colouring import memory_tiles
from lanescope.gui.memory.sheet import Sheet
from lanescope.gui.memory.traffic import HEIGHT, Traffic, cell_of, draw_caption, draw_traffic
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import Canvas, Spot, outline
from lanescope.gui.simt.fade import Fade
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import tip
from lanescope.replay.contents import Status
from lanescope.replay.memory import memory_at
from lanescope.replay.memory_map import Measure
from lanescope.replay.registers.naming import indexed
from lanescope.trace.table import NONE
from lanescope.trace.units import size

_Key = Qt.Key
_QUICK_TO_INDEX = 1_000_000  # accesses
_STATUSES = {Status.UNDEFINED: "never written", Status.UNKNOWN: "not captured"}


class MemoryCanvas(Canvas):
    moved = Signal()  # other elements are in sight
    title_clicked = Signal(object)  # a `Region`

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sheets: list[Sheet] = []
        self.traffic: Traffic | None = None
        self.has_lanes = False
        self.tiles = memory_tiles()
        self.flash = Fade(self, context, 0.5)
        self.lane_spots: list[Spot] = []
        self.keys = {
            **dict.fromkeys((_Key.Key_W, _Key.Key_Plus, _Key.Key_Equal), partial(self.zoom, 1.6)),
            **dict.fromkeys((_Key.Key_S, _Key.Key_Minus), partial(self.zoom, 1 / 1.6)),
            _Key.Key_F: partial(self.zoom, 0),
            _Key.Key_A: partial(self._select_beside, 0, -1),
            _Key.Key_D: partial(self._select_beside, 0, 1),
            _Key.Key_Up: partial(self._select_beside, -1, 0),
            _Key.Key_Down: partial(self._select_beside, 1, 0),
            _Key.Key_B: self.toggle_watch,
        }

    def lay_out(self) -> None:
        """Of the ways to share out the room, takes the one with the largest cells."""
        top = theme().px(HEIGHT) if self.has_lanes else 2
        room = QRectF(10, top, self.width() - 14, self.height() - top)

        def place(sheets: list[Sheet], columns: int) -> float:
            rows = -(-len(sheets) // columns)
            width, height, merit = room.width() / columns, room.height() / rows, 1.0
            for index, sheet in enumerate(sheets):
                row, column = divmod(index, columns)
                box = QRectF(
                    room.left() + column * width, room.top() + row * height, width - 4, height
                )
                axes = len(sheets) == 1 or min(width, height) >= theme().px(190)
                merit *= min(sheet.place(box, axes=axes), theme().px(16)) * min(width / 110, 1)
            return merit

        if self.sheets:
            trials = [Sheet(sheet.layout, sheet.given_width) for sheet in self.sheets]
            columns = max(range(1, len(trials) + 1), key=partial(place, trials))
            place(trials, columns)
            spare = room.bottom() - max(sheet.area.bottom() for sheet in trials) - 8
            room.translate(0, min(max(spare * 0.6, 0), theme().px(48)) // 1 * self.has_lanes)
            place(self.sheets, columns)  # lower, so that the lanes' lines can be followed

    def zoom(self, factor: float) -> None:
        """The sheet with the selection, about that; or else every sheet."""
        selected = next(self._selected(), None)
        for sheet in [selected[0]] if selected and factor else self.sheets:
            sheet.zoom(factor, sheet.cell(selected[1] if selected else 0).center())
        self.moved.emit()

    def toggle_watch(self) -> None:
        if (address := self.context.cursor.place.address) is not None:
            self.context.cursor.toggle_watch(address)

    def reveal_selection(self) -> None:
        for sheet, element in self._selected():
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
            sheet.zoom(1.3 ** (turn.y() / 120), point)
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
            self.layers.draw(painter, ("axes", index), room, sheet.state, sheet.draw_axes)
            self.layers.draw(
                painter,
                index,
                room,
                (sheet.state, sheet.content),
                partial(sheet.draw, self.tiles, self._name_writer),
            )
            self._draw_fresh(painter, sheet)
        self.lane_spots = []
        if (traffic := self.traffic) is not None:
            draw_caption(painter, traffic, self.width())
            uses = (
                traffic.requests,
                traffic.subgroup,
                traffic.dispatch.geometry,
                bool(traffic.steps_ago),
            )
            shows = (
                uses,
                [sheet.state for sheet in self.sheets],
                [lane for lane in (cursor.place.lane, cursor.hovered_lane) if traffic.has(lane)],
                traffic.has(cursor.place.lane),
            )
            draw = partial(draw_traffic, self.context, traffic, self.sheets, self.width())
            self.lane_spots = (
                self.layers.draw(painter, "lanes", QRectF(self.rect()), shows, draw) or []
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
            return spot_among(self.lane_spots, point.x(), point.y())
        layout = sheet.layout
        if sheet.title_box.contains(point):
            rows = [
                ("Type", str(layout.dtype)),
                ("Size", size(layout.size_bytes)),
                ("Space", layout.space.value),
            ]
            hint = "Click to see it alone" if len(self.sheets) > 1 else "Click to see all"
            return Spot(
                partial(tip, layout.name, rows, hint),
                partial(self.title_clicked.emit, layout.region),
            )
        if sheet.content is None or (element := sheet.element_at(point)) is None:
            return None
        select = partial(self.context.cursor.jump, address=layout.address(element))
        return Spot(
            partial(self._describe, sheet, element),
            select,
            self._writer(sheet, element),
            sheet.cell(element),
        )

    def _draw_fresh(self, painter: QPainter, sheet: Sheet) -> None:
        colour, small = theme().cursor, sheet.rows.size < 5
        glow = faded(colour, max(self.flash.left * 0.9, 0.55 * small))
        for box in sheet.fresh_boxes():
            painter.fillRect(box := box.intersected(sheet.area), glow)
            if not small and not box.isEmpty():
                outline(painter, box.adjusted(1, 1, -1, -1), colour, 1 + (sheet.rows.size >= 14))

    def _sheet_at(self, point: QPointF) -> Sheet | None:
        return next((sheet for sheet in self.sheets if sheet.box.contains(point)), None)

    def _selected(self) -> Iterator[tuple[Sheet, int]]:
        address = self.context.cursor.place.address
        for sheet in self.sheets:
            if address is not None and sheet.layout.region == address.region:
                yield sheet, address.offset_bytes // sheet.layout.dtype.itemsize

    def _select_beside(self, down: int, across: int) -> None:
        if not self.sheets:
            return
        sheet, element = next(self._selected(), (self.sheets[0], None))
        element = 0 if element is None else element + down * sheet.width + across
        if 0 <= element < sheet.count:
            self.context.cursor.move(address=sheet.layout.address(element))

    def _writer(self, sheet: Sheet, element: int) -> int | None:
        """The lane of the current dispatch that wrote an element last."""
        cursor, elements = self.context.cursor, range(element, element + 1)
        memory = memory_at(
            cursor.trace, sheet.layout.region, cursor.step, elements, sheet.layout.dtype
        )
        lane, command = int(memory.writers.lane[0]), memory.writers.command[0]
        return lane if lane != NONE and command == cursor.current_command else None

    def _name_writer(self, step: int, lane: int) -> str:
        trace = self.context.trace
        dispatch = trace.dispatch_of(trace.steps.locate(step)[0])
        return "" if dispatch is None else words.short_item(dispatch.geometry, lane)

    def _describe(self, sheet: Sheet, element: int) -> str:
        trace, layout = self.context.trace, sheet.layout
        elements = range(element, element + 1)
        memory = memory_at(trace, layout.region, self.context.cursor.step, elements, layout.dtype)
        value = _STATUSES.get(Status(memory.status[0]), str(memory.values[0]))
        rows = [("Value", value), ("Writes so far", f"{memory.write_counts[0]:,}")]
        content, accesses = sheet.content, sum(len(each.accesses) for each in trace.dispatches)
        if accesses < _QUICK_TO_INDEX or (
            content and (content.roomy or content.measure == Measure.READS)
        ):
            reads = memory.read_counts[0]
            rows.append(("Reads so far", f"{reads:,}" if reads else "never read"))
        writers = memory.writers
        if (command := int(writers.command[0])) != NONE:
            who, dispatch = trace.command_name(command), trace.dispatch_of(command)
            if dispatch is not None and writers.lane[0] != NONE:
                item = dispatch.geometry.item(int(writers.lane[0]))
                who = f"work-item {words.coordinates(item)} of {who}"
            rows.append(("Last writer", f"{who}, at step {writers.step[0]:,}"))
        return tip(indexed(layout.name, element, layout.shape), rows, "Click to list its writes")
