"""The current instruction's lanes, joined to the addresses that they use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from lanescope.gui.context import Context
from lanescope.gui.memory.shapes import element_named
from lanescope.gui.memory.sheet import Sheet
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import CENTRE, Spot, outline, pill, write, write_elided
from lanescope.gui.theme import faded, ink_on, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.accesses import Request, batches_at, requests_at
from lanescope.replay.address import Address
from lanescope.replay.machine import device_of
from lanescope.replay.recent import last_request_step
from lanescope.replay.record import ATOMICS
from lanescope.trace.lanes import Dispatch
from lanescope.trace.units import counted

HEIGHT = 40


@dataclass(frozen=True, eq=False)
class Traffic:
    """One subgroup's part in one step."""

    dispatch: Dispatch
    subgroup: int
    requests: list[Request]
    steps_ago: int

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


def traffic_at(dispatch: Dispatch, step: int, lane: int) -> Traffic:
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
    return Traffic(dispatch, subgroup, requests_at(dispatch, at, subgroup), step - at)


def draw_traffic(
    painter: QPainter, context: Context, traffic: Traffic, sheets: Sequence[Sheet], width: int
) -> list[Spot]:
    """A box for each lane, with its sector or bank, and a line from there to its cell."""
    look, dispatch, cursor = theme(), traffic.dispatch, context.cursor
    px, geometry = look.px, dispatch.geometry
    painter.setFont(look.font(11, bold=True))
    line = QRectF(10, 0, width - 20, px(17))
    line.adjust(
        write_elided(painter, line, look.text, f"Subgroup {traffic.subgroup:,}") + 8, 0, 0, 0
    )
    painter.setFont(look.font(11))
    request = traffic.requests[-1] if traffic.requests else None
    wasteful = request and (request.bank_conflicts or request.sectors > request.fewest_sectors)
    ago = f"{counted(traffic.steps_ago, 'step')} ago: " * bool(request and traffic.steps_ago)
    captions = (ago + text for text in traffic.caption())
    write(painter, line, look.warning if wasteful else look.muted, *captions)
    strength = 0.45 if ago else 1

    each = min((width - 20) / geometry.width, px(88))
    uses = {int(lane): (r, row) for r in traffic.requests for row, lane in enumerate(r.lanes[:256])}
    painter.setOpacity(strength)
    for request in traffic.requests:
        _draw_sectors(painter, dispatch, request, sheets)
    painter.setOpacity(1)
    painter.setFont(look.font(10))
    spots = []
    for index in range(geometry.width):
        lane = traffic.subgroup * geometry.width + index
        box = QRectF(round(10 + index * each), px(19), int(each) - 1 - (each > 12), px(15))
        rows, select = words.lane_rows(geometry, lane), partial(cursor.jump, lane=lane)
        if lane in uses:
            request, row = uses[lane]
            address, (kind, number, colour) = request.addresses[row], _route(request, row)
            strong = lane in (cursor.hovered_lane, cursor.place.lane)
            if (target := cell_of(sheets, address)) is not None:
                _draw_link(painter, box, target, faded(colour, strength), strong=strong)
            colour = mix(look.panel, colour, strength**1.3)
            pill(painter, box, colour)
            texts = (
                f"{index} → {kind} {number}",
                f"{kind} {number}",
                f"{kind[0]}{number}",
                str(number),
            )
            write(
                painter,
                box.adjusted(each / 12, 0, -each / 12, 0),
                ink_on(colour),
                *texts,
                align=CENTRE,
            )
            element = element_named(context.trace, address)
            value = words.data_text(request.data[row].tobytes(), element.dtype)
            action = "Stores" if request.writes else "Loads"
            rows += [(action, f"{element.name} = {value}"), (kind.capitalize(), str(number))]
            select = partial(cursor.jump, lane=lane, address=element.address)
        else:
            pill(painter, box, look.raised)
            write(painter, box, look.faint, f"lane {index}", str(index), align=CENTRE)
        if lane == cursor.place.lane:
            outline(painter, box, look.text, 1)
        if words.holds_item(geometry, lane):
            describe = partial(
                tip, words.lane_title(geometry, lane), rows, "Click to put it in focus"
            )
            spots.append(Spot(describe, select, lane, box))
    return spots


def cell_of(sheets: Sequence[Sheet], address: Address) -> QRectF | None:
    """Where an address is drawn, if it is in sight."""
    for sheet in sheets:
        if sheet.layout.region == address.region:
            size = sheet.layout.dtype.itemsize
            box = sheet.cell(address.offset_bytes // size, max(address.size_bytes // size, 1))
            return box.intersected(sheet.area) if box.intersects(sheet.area) else None
    return None


def _route(request: Request, row: int) -> tuple[str, int, QColor]:
    """Lanes in one sector share a colour. Lanes that queue for one bank are red."""
    look = theme()
    if request.bank_of is not None:
        bank = int(request.bank_of[row])
        rivals = np.unique(request.offsets[request.bank_of == bank])
        queued = request.bank_conflicts and len(rivals) > 1
        return "bank", bank, look.error if queued else look.series[2]
    assert request.sector_of is not None
    sector = int(request.sector_of[row])
    return (
        "sector",
        sector,
        look.series[(0, 7, 2, 4)[np.unique(request.sector_of).searchsorted(sector) % 4]],
    )


def _draw_link(
    painter: QPainter, lane: QRectF, cell: QRectF, colour: QColor, *, strong: bool
) -> None:
    start = QPointF(lane.center().x(), lane.bottom())
    end = QPointF(cell.center().x(), cell.top() + min(cell.height() / 2, 2))
    bend = QPointF(0, max((end.y() - start.y()) / 2, 12))
    path = QPainterPath(start)
    path.cubicTo(start + bend, end - bend, end)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.strokePath(
        path, QPen(colour if strong else faded(colour, 0.8 * colour.alphaF()), 2 if strong else 1)
    )
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(mix(colour, theme().text, 0.4))
    painter.drawEllipse(end, 2.2, 2.2)
    painter.restore()


def _draw_sectors(
    painter: QPainter, dispatch: Dispatch, request: Request, sheets: Sequence[Sheet]
) -> None:
    """Outlines all that memory has to move: whole sectors; for local memory, the words used."""
    step = device_of(dispatch).sector_bytes
    moved = {}
    for row, (address, offset) in enumerate(
        zip(request.addresses[:256], request.offsets.tolist(), strict=False)
    ):
        if request.sector_of is not None:
            start = address.offset_bytes - offset % step
            address = Address(
                address.region, start, -(-(offset % step + address.size_bytes) // step) * step
            )
        moved[address] = row
    for address, row in moved.items():
        for sheet in (sheet for sheet in sheets if sheet.layout.region == address.region):
            size = sheet.layout.dtype.itemsize
            first = address.offset_bytes // size
            end = min(first + max(address.size_bytes // size, 1), sheet.count)
            while first < end:
                if not (box := sheet.cell(first, end - first).intersected(sheet.area)).isEmpty():
                    outline(painter, box, _route(request, row)[2])
                first += sheet.width - first % sheet.width
