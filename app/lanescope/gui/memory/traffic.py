"""The row of lanes above the memory, each joined to a close-up of the address that it uses."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle, product
from operator import or_
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, QSize
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Spot, spot_among
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.painting import CENTRE, choose_format, outline, pill, write
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.close_up import CloseUp, Use
from lanescope.gui.theme import ink_on, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.accesses import Request
from lanescope.replay.address import Address
from lanescope.replay.cursor import Move
from lanescope.replay.for_views.subgroup_traffic import (
    Traffic,
    atomic_queues,
    banks_used,
    in_conflict,
    moved_bytes,
)
from lanescope.replay.lanes import holds_item
from lanescope.trace.lanes import Dispatch

_LANES_TOP, _LANES_HEIGHT, _CLOSE_UP_HEIGHT, _INDEXES_HEIGHT = 19, 15, 19, 17
_LABEL = 38  # the space for the row's label
_MOST = 256  # of a request's accesses: an async copy has any number


def traffic_height(room: int) -> int:
    """Of the caption, the lanes, their lines and the close-up, in a view of this height."""
    px = theme().px
    lines = min(max(room // 16, px(12)), px(44))
    return px(_LANES_TOP + _LANES_HEIGHT + _CLOSE_UP_HEIGHT + _INDEXES_HEIGHT) + lines


class Access(NamedTuple):
    request: Request
    row: int  # in the request's arrays
    through: str  # "sector" or "bank"
    number: int  # of that sector or bank
    last: int  # the same, but for an access that takes several banks
    colour: QColor

    @property
    def numbers(self) -> str:
        return f"{self.number}" if self.last == self.number else f"{self.number}–{self.last}"

    @property
    def address(self) -> Address:
        return self.request.addresses[self.row]


class LaneRow:
    """A box for each lane of one subgroup, with its sector or bank. The `label` says which."""

    def __init__(self, context: Context, traffic: Traffic, size: QSize) -> None:
        px, width = theme().px, size.width()
        self._context, self._traffic = context, traffic
        self._geometry = geometry = traffic.dispatch.geometry
        first = traffic.subgroup * geometry.width
        self._lanes = range(first, first + geometry.width)
        self._left = 10 + theme().px(_LABEL)
        self._pitch = min((width - 10 - self._left) / geometry.width, theme().px(88))
        self._accesses = [
            access for each in traffic.requests for access in _accesses(traffic.dispatch, each)
        ]
        self._by_lane = {int(each.request.lanes[each.row]): each for each in self._accesses}
        self.label = self._accesses[-1].through if self._accesses else "lanes"
        top = traffic_height(size.height()) - px(_CLOSE_UP_HEIGHT + _INDEXES_HEIGHT)
        strip = QRectF(self._left, top, self._pitch * geometry.width, px(_CLOSE_UP_HEIGHT))
        self.close_up = CloseUp(context, map(self._use, self._accesses), strip)

    def _use(self, access: Access) -> Use:
        moved = moved_bytes(self._traffic.dispatch, access.request, access.row)
        return Use(access.address, moved, access.request.data[access.row].tobytes(), access.colour)

    def box(self, lane: int) -> QRectF:
        px, gap = theme().px, 2 if self._pitch > 12 else 1
        left = round(self._left + (lane - self._lanes.start) * self._pitch)
        return QRectF(left, px(_LANES_TOP), int(self._pitch) - gap, px(_LANES_HEIGHT))

    def draw(self, grids: Sequence[BufferGrid], painter: QPainter) -> None:
        """An access that is over is dimmed."""
        painter.setOpacity(0.5 if self._traffic.steps_ago else 1)
        self.draw_moved(grids, painter)
        self.close_up.draw(painter)
        self._draw_links(painter)
        painter.setOpacity(1)
        for lane in self._lanes:
            self._draw_box(painter, lane)
        self._draw_labels(painter)

    def formats(self, lane: int) -> list[str]:
        """Ever shorter. The only numbers are those that `label` names."""
        access = self._by_lane.get(lane)
        if lane in self._traffic.refused:
            return ["×"] * 2
        if access is None or access.through != self.label:
            return [""] * 2
        lowest = min(each.number for each in self._accesses if each.through == self.label)
        return [access.numbers, f"+{access.number - lowest}"]

    def spot_at(self, point: QPointF) -> Spot | None:
        lane = next((lane for lane in self._lanes if self.box(lane).contains(point)), None)
        if lane is None:
            return spot_among(self.close_up.spots(), point)
        if not holds_item(self._geometry, lane):
            return None
        return Spot(
            partial(self._describe, lane), partial(self._select, lane), lane, self.box(lane)
        )

    def draw_moved(self, grids: Sequence[BufferGrid], painter: QPainter) -> None:
        """Outlines all that memory has to move: whole sectors; for local memory, the words used."""
        uses = {(use.address.region, use.moved): use for use in map(self._use, self._accesses)}
        for grid, use in product(grids, uses.values()):
            if use.address.region == grid.layout.region:
                _outline_bytes(painter, grid, use.moved, use.colour)

    def _draw_links(self, painter: QPainter) -> None:
        cursor = self._context.cursor
        for lane, access in self._by_lane.items():
            strong = lane in (cursor.hovered_lane, cursor.place.lane)
            cell = self.close_up.cells[access.address]
            _draw_link(painter, self.box(lane), cell, access.colour, strong=strong)

    def fill(self, lane: int) -> QColor:
        if lane in self._traffic.refused:
            return theme().error
        if (access := self._by_lane.get(lane)) is None:
            return theme().raised
        return mix(theme().panel, access.colour, 0.35) if self._traffic.steps_ago else access.colour

    def _draw_box(self, painter: QPainter, lane: int) -> None:
        if self._pitch > 24:
            pill(painter, self.box(lane), self.fill(lane))
        else:
            painter.fillRect(self.box(lane), self.fill(lane))
        if lane == self._context.cursor.place.lane:
            outline(painter, self.box(lane), theme().text, 1)

    def _draw_labels(self, painter: QPainter) -> None:
        look, first = theme(), self.box(self._lanes.start)
        painter.setFont(look.font(10))
        write(
            painter, QRectF(10, first.y(), self._left - 11, first.height()), look.muted, self.label
        )
        space, fonts = first.width() - self._pitch // 12, [look.font(10), look.font(8)]
        formats = [self.formats(lane) for lane in self._lanes]
        texts = choose_format(painter, space, formats, fonts)
        for lane, text in zip(self._lanes, texts, strict=False):
            write(painter, self.box(lane), ink_on(self.fill(lane)), text, align=CENTRE)

    def _describe(self, lane: int) -> str:
        rows = words.lane_rows(self._geometry, lane)
        if (access := self._by_lane.get(lane)) is not None:
            element = element_named(self._context.cursor, access.address)
            value = words.data_text(access.request.data[access.row].tobytes(), element.dtype)
            verb = "Stores" if access.request.writes else "Loads"
            rows.append((verb, f"{element.name} = {value}"))
            rows.append((access.through.capitalize(), access.numbers))
        if lane in self._traffic.refused:
            rows.append(("Access", "bad, and not made"))
        return tip(words.lane_title(self._geometry, lane), rows, "Click to put it in focus")

    def _select(self, lane: int) -> None:
        move = Move(lane=lane)
        if (access := self._by_lane.get(lane)) is not None:
            move["address"] = element_named(self._context.cursor, access.address).address
        self._context.cursor.jump(**move)


def _accesses(dispatch: Dispatch, request: Request) -> list[Access]:
    """Loads and stores have their hue of every view, in a shade for each sector. Queues are red."""
    look = theme()
    hue = look.series[1 if request.writes else 2]
    queued = [length > 1 for length in atomic_queues(request)]
    if request.bank_of is not None:
        through, numbers = "bank", request.bank_of[:_MOST].tolist()
        lasts = [banks[-1] for banks in banks_used(dispatch, request)]
        colours = dict.fromkeys(numbers, hue)
        queued = list(map(or_, queued, in_conflict(dispatch, request)))
    else:
        assert request.sector_of is not None
        through, numbers = "sector", request.sector_of[:_MOST].tolist()
        lasts = numbers
        shades = hue, mix(hue, look.text, 0.5), mix(hue, look.panel, 0.3)
        colours = dict(zip(sorted(set(numbers)), cycle(shades)))
    return [
        Access(
            request,
            row,
            through,
            number,
            lasts[row],
            look.error if queued[row] else colours[number],
        )
        for row, number in enumerate(numbers)
    ]


def _draw_link(
    painter: QPainter, lane: QRectF, cell: QRectF, colour: QColor, *, strong: bool
) -> None:
    start = QPointF(lane.center().x(), lane.bottom())
    end = QPointF(cell.center().x(), cell.top())
    bend = QPointF(0, (end.y() - start.y()) / 2)
    path = QPainterPath(start)
    path.cubicTo(start + bend, end - bend, end)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.strokePath(path, QPen(colour, 2 if strong else 1))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _outline_bytes(painter: QPainter, grid: BufferGrid, offsets: range, colour: QColor) -> None:
    """Outlines a range of bytes, with a box in each row that it reaches."""
    size = grid.layout.dtype.itemsize
    first = offsets.start // size
    end = min(first + max(len(offsets) // size, 1), grid.count)
    while first < end:
        if not (box := grid.cell(first, end - first).intersected(grid.area)).isEmpty():
            outline(painter, box, colour, 2 if grid.fits_text else 1)
        first = grid.raster.offset_of(0, grid.place_of(first)[1] + 1) // size
