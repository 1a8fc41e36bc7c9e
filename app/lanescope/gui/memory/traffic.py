"""The row of lanes above the memory, each joined to the address that it uses."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from operator import or_
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.lane_common.elements import element_named
from lanescope.gui.lane_common.painting import CENTRE, choose_format, outline, pill, write
from lanescope.gui.memory.buffer_grid import BufferGrid, cell_of
from lanescope.gui.theme import faded, ink_on, mix, theme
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

HEIGHT = 40
_LABEL = 38  # the space for the row's label
_MOST = 256  # of a request's accesses: an async copy has any number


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

    def __init__(self, context: Context, traffic: Traffic, width: int) -> None:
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

    def box(self, lane: int) -> QRectF:
        px, gap = theme().px, 2 if self._pitch > 12 else 1
        left = round(self._left + (lane - self._lanes.start) * self._pitch)
        return QRectF(left, px(19), int(self._pitch) - gap, px(15))

    def draw(self, grids: Sequence[BufferGrid], painter: QPainter) -> None:
        """An access that is over is dimmed, and keeps only the lines of the lanes pointed out."""
        painter.setOpacity(0.5 if self._traffic.steps_ago else 1)
        self._draw_moved(painter, grids)
        painter.setOpacity(1)
        self._draw_links(painter, grids)
        self._fade_links(painter, grids)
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
        if lane is None or not holds_item(self._geometry, lane):
            return None
        return Spot(
            partial(self._describe, lane), partial(self._select, lane), lane, self.box(lane)
        )

    def _draw_moved(self, painter: QPainter, grids: Sequence[BufferGrid]) -> None:
        """Outlines all that memory has to move: whole sectors; for local memory, the words used."""
        dispatch = self._traffic.dispatch
        colours = {
            (each.address.region, moved_bytes(dispatch, each.request, each.row)): each.colour
            for each in self._accesses
        }
        for grid in grids:
            for (region, offsets), colour in colours.items():
                if region == grid.layout.region:
                    _outline_bytes(painter, grid, offsets, colour)

    def _draw_links(self, painter: QPainter, grids: Sequence[BufferGrid]) -> None:
        cursor, is_over = self._context.cursor, self._traffic.steps_ago > 0
        joined = set()  # lanes that meet in one pixel share a line
        for lane, access in sorted(self._by_lane.items()):
            pointed_out = lane in (cursor.hovered_lane, cursor.place.lane)
            if (is_over and not pointed_out) or not (cell := cell_of(grids, access.address)):
                continue
            end = access.number, int(cell.x()), int(cell.y())
            if pointed_out or cell.height() >= 3 or end not in joined:
                strong = pointed_out and not is_over
                _draw_link(painter, self.box(lane), cell, access.colour, strong=strong)
            joined.add(end)

    def _fade_links(self, painter: QPainter, grids: Sequence[BufferGrid]) -> None:
        """Fades the lines where they cross other buffers, by erasing in the row's own layer."""
        regions = {each.address.region for each in self._accesses}
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationIn)
        for grid in grids:
            if grid.layout.region not in regions:
                box = QRectF(grid.title_box.topLeft(), grid.area.bottomRight())
                painter.fillRect(box, faded(theme().panel, 0.25))
        painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)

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
    end = QPointF(cell.center().x(), cell.top() + min(cell.height() / 2, 2))
    bend = QPointF(0, max((end.y() - start.y()) / 2, 12))
    path = QPainterPath(start)
    path.cubicTo(start + bend, end - bend, end)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.strokePath(path, QPen(colour, 2 if strong else 1))
    if cell.width() >= 4:
        pill(painter, QRectF(end.x() - 2, end.y() - 2, 4, 4), theme().text, 2)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _outline_bytes(painter: QPainter, grid: BufferGrid, offsets: range, colour: QColor) -> None:
    """Outlines a range of bytes, with a box in each row that it reaches."""
    size = grid.layout.dtype.itemsize
    first = offsets.start // size
    end = min(first + max(len(offsets) // size, 1), grid.count)
    while first < end:
        if not (box := grid.cell(first, end - first).intersected(grid.area)).isEmpty():
            outline(painter, box, colour, 2 if grid.fits_text else 1)
        first += grid.width - first % grid.width
