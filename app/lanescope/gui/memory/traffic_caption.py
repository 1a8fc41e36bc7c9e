"""The line above the Memory view's lanes, which says what their access cost."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lanescope.gui.lane_common.painting import write, write_elided
from lanescope.gui.theme import theme
from lanescope.replay.accesses import Request
from lanescope.replay.for_views.subgroup_traffic import Traffic, atomic_queues, banks_used
from lanescope.replay.machine import device_of
from lanescope.trace.lanes import Dispatch
from lanescope.trace.record import ATOMICS
from lanescope.wording.phrases import shortened
from lanescope.wording.units import counted


def draw_caption(painter: QPainter, traffic: Traffic, width: int) -> None:
    look = theme()
    painter.setFont(look.font(11, bold=True))
    line = QRectF(10, 0, width - 20, look.px(17))
    line.adjust(
        write_elided(painter, line, look.text, f"Subgroup {traffic.subgroup:,}") + 8, 0, 0, 0
    )
    painter.setFont(look.font(11))
    texts = captions(traffic)
    if traffic.fault is not None:
        write_elided(painter, line, look.error, texts[0])
    else:
        wasteful = traffic.requests and _is_wasteful(traffic.dispatch, traffic.requests[-1])
        write(painter, line, look.warning if wasteful else look.muted, *texts)


def captions(traffic: Traffic) -> list[str]:
    """Ever shorter."""
    if (fault := traffic.fault) is not None:
        where = ""
        if fault.lanes and not any(map(traffic.has, fault.lanes)):
            where = f", by subgroup {fault.lanes[0] // traffic.dispatch.geometry.width:,}"
        return [f"A bad access in this step{where}. {fault.message}"]
    if not traffic.requests:
        return ["This step uses no global or local memory", "No access in this step", "–"]
    ago = f"{counted(traffic.steps_ago, 'step')} ago: " if traffic.steps_ago else ""
    return [ago + text for text in _costs(traffic.dispatch, traffic.requests[-1])]


def _spares_sectors(dispatch: Dispatch, request: Request) -> bool:
    """The driver lays out an image's texels, so no kernel is to blame for their sectors."""
    is_image = dispatch.allocations[request.allocation].image is not None
    return request.sectors > request.fewest_sectors and not is_image


def _is_wasteful(dispatch: Dispatch, request: Request) -> bool:
    queues = request.bank_conflicts > 0 or max(atomic_queues(request)) > 1
    return queues or _spares_sectors(dispatch, request)


def _costs(dispatch: Dispatch, request: Request) -> list[str]:
    device, what = device_of(dispatch), _what(dispatch, request)
    if (longest := max(atomic_queues(request))) > 1:
        cost = f"{longest} on one element"
        return [f"{what}: {cost}, one after another", f"{cost}, one after another", cost]
    if request.bank_of is not None:
        banks = counted(len(set().union(*banks_used(dispatch, request))), "bank")
        conflicts = request.bank_conflicts
        cost = counted(conflicts, "conflict") if conflicts else "no conflict"
        return [f"{what}: {banks} of {device.banks}, {cost}", f"{banks}, {cost}", cost]
    cost, fewest = counted(request.sectors, "sector"), request.fewest_sectors
    spare = f", where {fewest} would do" if _spares_sectors(dispatch, request) else ""
    whole = f"{what}: {cost} of {device.sector_bytes} B{spare}"
    return [whole, f"{what}: {cost}", cost + spare, cost]


def _what(dispatch: Dispatch, request: Request) -> str:
    """Such as '8 lanes load from a'."""
    lanes = len(np.unique(request.lanes))
    if not request.writes:
        one, many = "loads from", "load from"
    elif request.kind in ATOMICS:
        one, many = "updates", "update"
    else:
        one, many = "stores to", "store to"
    name = shortened(dispatch.allocations[request.allocation].name, 24)
    return f"{counted(lanes, 'lane')} {one if lanes == 1 else many} {name}"
