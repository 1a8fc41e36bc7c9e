"""The current instruction's lanes, joined to the addresses that they use."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from lanescope.gui.context import Context
from lanescope.gui.memory.shapes import element_named
from lanescope.gui.memory.sheet import Sheet
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import CENTRE, Spot, outline, pill, write, write_elided
from lanescope.gui.theme import ink_on, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.accesses import Request, batches_at, requests_at
from lanescope.replay.address import Address
from lanescope.replay.cursor import Move
from lanescope.replay.machine import device_of
from lanescope.replay.recent import last_request_step
from lanescope.replay.record import ATOMICS
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

HEIGHT = 40
_MOST = 256  # of a request's accesses: an async copy has any number


class Route(NamedTuple):
    kind: str  # "sector" or "bank"
    number: int
    colour: QColor


Use = tuple[Request, int, Route]
"""A lane's access, with its row in the request."""


@dataclass(frozen=True, eq=False)
class Traffic:
    """One subgroup's part in one step."""

    dispatch: Dispatch
    subgroup: int
    requests: list[Request]
    step: int
    steps_ago: int

    def has(self, lane: int | None) -> bool:
        return lane is not None and lane // self.dispatch.geometry.width == self.subgroup

    def caption(self) -> list[str]:
        """Ever shorter."""
        if not self.requests:
            return ["This step uses no global or local memory", "No access in this step", "–"]
        request, device = self.requests[-1], device_of(self.dispatch)
        lanes = len(np.unique(request.lanes))
        verb = (
            ("update{}" if request.kind in ATOMICS else "store{} to")
            if request.writes
            else "load{} from"
        )
        name = self.dispatch.allocations[request.allocation].name[:24]
        who = f"{counted(lanes, 'lane')} {verb.format('s' * (lanes == 1))} {name}"
        if request.bank_of is not None:
            banks = counted(len(np.unique(request.bank_of)), "bank")
            cost = (
                counted(request.bank_conflicts, "conflict")
                if request.bank_conflicts
                else "no conflict"
            )
            return [f"{who}: {banks} of {device.banks}, {cost}", f"{banks}, {cost}", cost]
        cost = counted(request.sectors, "sector")
        spare = f", where {request.fewest_sectors} would do" * (
            request.sectors > request.fewest_sectors
        )
        return [
            f"{who}: {cost} of {device.sector_bytes} B{spare}",
            f"{who}: {cost}",
            cost + spare,
            cost,
        ]


def traffic_at(dispatch: Dispatch, step: int, lane: int, last: Traffic | None) -> Traffic:
    """What this step did; or if it used no memory, what the subgroup in focus did last."""
    subgroup = lane // dispatch.geometry.width
    at = last_request_step(dispatch, step, subgroup)
    if (
        at != step
        and (batches := batches_at(dispatch, step))
        and dispatch.batches.count[batches[0]]
    ):
        first = dispatch.accesses.lane[dispatch.batches.first[batches[0]]]
        at, subgroup = step, int(first) // dispatch.geometry.width
    if last is not None and (last.dispatch, last.subgroup, last.step) == (dispatch, subgroup, at):
        return replace(last, steps_ago=step - at)
    return Traffic(dispatch, subgroup, requests_at(dispatch, at, subgroup), at, step - at)


def draw_caption(painter: QPainter, traffic: Traffic, width: int) -> None:
    look, request = theme(), traffic.requests[-1] if traffic.requests else None
    painter.setFont(look.font(11, bold=True))
    line = QRectF(10, 0, width - 20, look.px(17))
    used = write_elided(painter, line, look.text, f"Subgroup {traffic.subgroup:,}")
    painter.setFont(look.font(11))
    wasteful = request and (request.bank_conflicts or request.sectors > request.fewest_sectors)
    ago = f"{counted(traffic.steps_ago, 'step')} ago: " * bool(request and traffic.steps_ago)
    captions = (ago + text for text in traffic.caption())
    for fault in traffic.dispatch.faults:
        if fault.step == traffic.step + traffic.steps_ago and fault.allocation != NONE:
            write_elided(
                painter,
                line.adjusted(used + 8, 0, 0, 0),
                look.error,
                f"A bad access in this step. {fault.message}",
            )
            return
    write(
        painter,
        line.adjusted(used + 8, 0, 0, 0),
        look.warning if wasteful else look.muted,
        *captions,
    )


def draw_traffic(
    context: Context, traffic: Traffic, sheets: Sequence[Sheet], width: int, painter: QPainter
) -> list[Spot]:
    """A box for each lane, with its sector or bank, and a line from there to its cell.

    An access that is over is dimmed, and keeps only the lines of the lanes pointed out.
    """
    look, dispatch, cursor = theme(), traffic.dispatch, context.cursor
    geometry = dispatch.geometry
    uses: dict[int, Use] = {}
    joined: set[tuple[int, int, int]] = set()  # lanes that meet in one pixel share a line
    for request in traffic.requests:
        routes = _routes(request)
        uses |= {
            lane: (request, row, routes[row])
            for row, lane in enumerate(request.lanes[:_MOST].tolist())
        }
        painter.setOpacity(0.5 if traffic.steps_ago else 1)
        _draw_moved(painter, dispatch, request, routes, sheets)
    painter.setOpacity(1)
    painter.setFont(look.font(10))
    each, spots = min((width - 20) / geometry.width, look.px(88)), []
    for index in range(geometry.width):
        lane = traffic.subgroup * geometry.width + index
        box = QRectF(
            round(10 + index * each), look.px(19), int(each) - 1 - (each > 12), look.px(15)
        )
        colour, ink, texts, use = (
            look.raised,
            look.muted,
            [f"lane {index}", str(index)],
            uses.get(lane),
        )
        if use is not None:
            request, row, (kind, number, colour) = use
            strong = lane in (cursor.hovered_lane, cursor.place.lane)
            if (strong or not traffic.steps_ago) and (
                target := cell_of(sheets, request.addresses[row])
            ):
                end = number, int(target.x()), int(target.y())
                if strong or target.height() >= 3 or end not in joined:
                    _draw_link(
                        painter, box, target, colour, strong=strong and not traffic.steps_ago
                    )
                joined.add(end)
            colour = mix(look.panel, colour, 0.35) if traffic.steps_ago else colour
            further = number - min(route.number for _, _, route in uses.values())
            texts = [f"{index} → {kind} {number}", f"{kind} {number}", str(number), f"+{further}"]
            ink = ink_on(colour)
        if each > 24:
            pill(painter, box, colour)
        else:
            painter.fillRect(box, colour)
        write(painter, box.adjusted(each / 14, 0, -each / 14, 0), ink, *texts, align=CENTRE)
        if lane == cursor.place.lane:
            outline(painter, box, look.text, 1)
        if words.holds_item(geometry, lane):
            spots.append(
                Spot(
                    partial(_describe, context, dispatch, lane, use),
                    partial(_select, context, lane, use),
                    lane,
                    box,
                )
            )
    return spots


def _describe(context: Context, dispatch: Dispatch, lane: int, use: Use | None) -> str:
    rows = words.lane_rows(dispatch.geometry, lane)
    if use is not None:
        request, row, route = use
        element = element_named(context.trace, request.addresses[row])
        value = words.data_text(request.data[row].tobytes(), element.dtype)
        rows.append(("Stores" if request.writes else "Loads", f"{element.name} = {value}"))
        rows.append((route.kind.capitalize(), f"{route.number:,}"))
    return tip(words.lane_title(dispatch.geometry, lane), rows, "Click to put it in focus")


def _select(context: Context, lane: int, use: Use | None) -> None:
    move = Move(lane=lane)
    if use is not None:
        move["address"] = element_named(context.trace, use[0].addresses[use[1]]).address
    context.cursor.jump(**move)


def cell_of(sheets: Sequence[Sheet], address: Address) -> QRectF | None:
    """Where an address is drawn, if it is in sight."""
    for sheet in sheets:
        if sheet.layout.region == address.region:
            size = sheet.layout.dtype.itemsize
            box = sheet.cell(address.offset_bytes // size, max(address.size_bytes // size, 1))
            return box.intersected(sheet.area) if box.intersects(sheet.area) else None
    return None


def _routes(request: Request) -> list[Route]:
    """Lanes in one sector share a colour. Lanes that queue for one bank are red."""
    look = theme()
    if request.bank_of is not None:
        banks = request.bank_of[:_MOST].tolist()
        rivals = Counter(
            bank for bank, _ in set(zip(banks, request.offsets.tolist(), strict=False))
        )
        queued = [request.bank_conflicts and rivals[bank] > 1 for bank in banks]
        return [
            Route("bank", bank, look.error if waits else look.series[2])
            for bank, waits in zip(banks, queued, strict=True)
        ]
    assert request.sector_of is not None
    sectors = request.sector_of[:_MOST].tolist()
    colours = dict(zip(sorted(set(sectors)), cycle(look.series[hue] for hue in (0, 2, 4, 7))))
    return [Route("sector", sector, colours[sector]) for sector in sectors]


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


def _draw_moved(
    painter: QPainter,
    dispatch: Dispatch,
    request: Request,
    routes: list[Route],
    sheets: Sequence[Sheet],
) -> None:
    """Outlines all that memory has to move: whole sectors; for local memory, the words used."""
    sector, region = device_of(dispatch).sector_bytes, request.addresses[0].region
    moved = {}
    for address, offset, route in zip(
        request.addresses, request.offsets.tolist(), routes, strict=False
    ):
        start, length = address.offset_bytes, address.size_bytes
        if request.sector_of is not None:
            start, length = (
                start - offset % sector,
                -(-(offset % sector + length) // sector) * sector,
            )
        moved[start, length] = route.colour
    for sheet in (sheet for sheet in sheets if sheet.layout.region == region):
        size, area = sheet.layout.dtype.itemsize, sheet.area
        for (start, length), colour in moved.items():
            first = start // size
            end = min(first + max(length // size, 1), sheet.count)
            while first < end:
                if not (box := sheet.cell(first, end - first).intersected(area)).isEmpty():
                    outline(painter, box, colour, 2 if sheet.is_roomy else 1)
                first += sheet.width - first % sheet.width
