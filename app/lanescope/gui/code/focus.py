"""The strip under the code: the lane in focus, among its subgroup, and its operands."""

from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QWheelEvent

from lanescope.gui.code.chips import Chip, draw_chips
from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot, spot_among
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, outline, pill, write, write_elided
from lanescope.gui.lane_common.states import active_key, keys_of, state_tiles
from lanescope.gui.theme import ink_on, theme
from lanescope.gui.widgets import tip
from lanescope.replay.lanes import LaneState, holds_item
from lanescope.trace.arrays import Bytes
from lanescope.trace.lanes import Dispatch


@dataclass
class Focus:
    dispatch: Dispatch
    lane: int
    states: Bytes  # of its subgroup
    code: int  # the last that it ran, or NONE
    note: str = ""
    chips: list[Chip] = field(default_factory=list)


class FocusStrip(Canvas):
    """Click or drag along the lanes to see the same instruction in each."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.focus: Focus | None = None
        self.chip_spots: list[Spot] = []
        self.keys = {
            Qt.Key.Key_Up: partial(self.focus_next_item, -1),
            Qt.Key.Key_Down: partial(self.focus_next_item, 1),
        }
        self.restyle()

    def restyle(self) -> None:
        self._tiles = state_tiles()
        self.layers.clear()
        self.setFixedHeight(theme().px(52))

    def lane_box(self, index: int) -> QRectF:
        assert self.focus is not None
        px, width = theme().px, len(self.focus.states)
        each = max(min(self.width() * 0.42 // width, px(19)), 3)
        return QRectF(14 + index * each, px(10), each - 1 - (each > 9), px(15))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.angleDelta().y():
            self.focus_next_item(-1 if event.angleDelta().y() > 0 else 1)

    def drag(self, start: QPointF, point: QPointF, moved: QPointF) -> None:
        if (lane := self._lane_at(QPointF(point.x(), start.y()))) is not None:
            self.context.cursor.move(lane=lane)

    def draw(self, painter: QPainter) -> None:
        if (focus := self.focus) is None:
            return
        look, px, active = theme(), theme().px, active_key(focus.dispatch, focus.code)
        shows = focus.dispatch.geometry, focus.lane, focus.states.tobytes(), active
        self.layers.draw(
            painter, "lanes", QRectF(self.rect()), shows, partial(self._draw_lanes, focus, active)
        )
        line = QRectF(14, px(29), self.width() - 28, px(18))
        painter.setFont(look.font(11, mono=bool(focus.chips)))
        used = write_elided(painter, line, look.muted, focus.note)
        self.chip_spots = draw_chips(painter, line.adjusted(used + 8, 0, 0, 0), focus.chips)

    def _draw_lanes(self, focus: Focus, active: int, painter: QPainter) -> None:
        look, geometry = theme(), focus.dispatch.geometry
        pill(painter, QRectF(self.rect()).adjusted(6, 3, -6, -2), look.raised, 6)
        keys = keys_of(focus.states, active).tolist()
        painter.setFont(look.font(10, mono=True))
        for index, key in enumerate(keys):
            paint, box = self._tiles.paints[key], self.lane_box(index)
            painter.fillRect(box, paint.brush())
            if box.width() >= look.px(13):
                write(painter, box, ink_on(paint.fill), str(index), align=CENTRE)
        own = focus.lane % geometry.width
        outline(painter, self.lane_box(own), look.text, 2)

        line = self.lane_box(len(keys))
        line.setRight(self.width() - 14)
        line.adjust(8, 0, 0, 0)
        painter.setFont(look.font(12, bold=True))
        used = write_elided(painter, line, look.text, words.lane_title(geometry, focus.lane))
        painter.setFont(look.font(11))
        label, ran = LaneState(focus.states[own]).label, keys.count(active)
        texts = (f"{label} · {ran} of {geometry.width} lanes ran", label)
        write(painter, line.adjusted(used + 8, 0, 0, 0), look.muted, *texts, align=RIGHT)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (focus := self.focus) is None:
            return None
        geometry = focus.dispatch.geometry
        if (lane := self._lane_at(point)) is not None:
            index = lane % geometry.width
            rows = [("Now", LaneState(focus.states[index]).label), *words.lane_rows(geometry, lane)]
            hint = "Click or drag to see its values"
            describe = partial(tip, words.lane_title(geometry, lane), rows, hint)
            return Spot(
                describe, partial(self.context.cursor.jump, lane=lane), lane, self.lane_box(index)
            )
        rows = [
            *words.code_rows(focus.dispatch, focus.code),
            *((c.name.rstrip(":"), c.value) for c in focus.chips),
        ]
        describe = partial(
            tip, words.lane_title(geometry, focus.lane), rows, "Click to see every lane's values"
        )
        whole = Spot(describe, partial(self.context.view_wanted.emit, "values"))
        return spot_among(self.chip_spots, point) or whole

    def _lane_at(self, point: QPointF) -> int | None:
        if self.focus is None or point.y() > theme().px(28):
            return None
        geometry, first = self.focus.dispatch.geometry, self.lane_box(0)
        index = int((point.x() - first.left()) // (self.lane_box(1).left() - first.left()))
        lane = self.focus.lane - self.focus.lane % geometry.width + index
        return lane if 0 <= index < geometry.width and holds_item(geometry, lane) else None
