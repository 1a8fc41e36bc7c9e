"""The device at one step: units, slots and lanes, beside the grid of work-items."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QResizeEvent

from lanescope.gui.context import Context
from lanescope.gui.occupancy.floor import Floor, floor_for
from lanescope.gui.occupancy.items import ItemMap
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import RIGHT, Canvas, Spot, outline, pill, write
from lanescope.gui.simt.fade import Fade
from lanescope.gui.simt.states import ACTIVE_KEYS, state_tiles
from lanescope.gui.simt.tiles import GAP, Tiles
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import tip
from lanescope.replay.arrays import Bytes
from lanescope.replay.grid import states_of
from lanescope.replay.lanes import LaneState, lane_state
from lanescope.replay.machine import Machine, device_of, explain_choice, machine_at
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

_COUNTED = (LaneState.ACTIVE, LaneState.READY, LaneState.STALLED, LaneState.AT_BARRIER)
_MOST_FLYING = 64


@dataclass(frozen=True, eq=False)
class Plan:
    dispatch: Dispatch
    floor: Floor
    corner: QPointF  # of the floor
    items: ItemMap


@dataclass(frozen=True, eq=False)
class Frame:
    plan: Plan
    step: int
    machine: Machine
    floor: QImage
    items: QImage
    item_keys: Bytes


def frame_at(plan: Plan, step: int, tiles: Tiles) -> Frame:
    dispatch, machine = plan.dispatch, machine_at(plan.dispatch, step)
    states, width = machine.states[: plan.floor.units], dispatch.geometry.width
    if plan.floor.by_lane:
        subgroups = machine.subgroups[: plan.floor.units, ..., None]
        states = states_of(
            dispatch, step, np.where(subgroups == NONE, NONE, subgroups * width + np.arange(width))
        )
    states = states.copy()
    states[machine.groups[: plan.floor.units] == NONE] = LaneState.NOT_RESIDENT
    active = ACTIVE_KEYS[dispatch.code.kind[dispatch.code_at(step)] if step else 0]
    floor, items = (
        np.where(each == LaneState.ACTIVE, active, each)
        for each in (states, states_of(dispatch, step, plan.items.lanes))
    )
    return Frame(
        plan,
        step,
        machine,
        tiles.scatter(floor, plan.floor.pixels),
        plan.items.image(items, tiles),
        items,
    )


class MachineCanvas(Canvas):
    moved = Signal()  # it has another size

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tiles = state_tiles()
        self.plan: Plan | None = None
        self.frame: Frame | None = None
        self._before: Frame | None = None
        self.fade = Fade(self, context, 0.45)

    def open(self, dispatch: Dispatch | None) -> None:
        self.plan = self.frame = self._before = None
        if dispatch is None:
            return
        top = theme().px(19)
        width, height = max(self.width() - 20, 40), max(self.height() - top - 2, 20)
        floor = floor_for(dispatch, width * 2 // 3, height)
        left = max(10 + floor.size[0] + 14, width * 0.45)
        items = ItemMap(
            dispatch.geometry, QRectF(left, top, max(width + 10 - left, 12), height - 4)
        )
        self.plan = Plan(dispatch, floor, QPointF(10, top), items)

    def show_frame(self, frame: Frame) -> None:
        if frame.plan is not self.plan:
            return
        before, self.frame = self.frame, frame
        if before is not None and before.step != frame.step:
            hurried = self.fade.left > 0.35  # steps that come this fast would only blur
            self._before = None if hurried else before
            self.fade.begin()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.open(self.plan and self.plan.dispatch)
        self.moved.emit()

    def lane_box(self, lane: int) -> QRectF | None:
        """Where a lane is on the floor, while its work-group is resident."""
        if self.frame is None:
            return None
        plan = self.frame.plan
        group, index = divmod(lane, plan.dispatch.geometry.lanes_per_group)
        cell = index if plan.floor.by_lane else index // plan.dispatch.geometry.width
        for unit, slot in np.argwhere(
            self.frame.machine.groups[: plan.floor.units] == group
        ).tolist():
            return plan.floor.cell_box(unit, slot, cell).translated(plan.corner)
        return None

    def draw(self, painter: QPainter) -> None:
        if (frame := self.frame) is None:
            return
        plan, look, cursor = frame.plan, theme(), self.context.cursor
        for shown, opacity in ((frame, 1.0), (self._before, self.fade.left)):
            if shown is not None and opacity:
                painter.setOpacity(opacity)
                painter.drawImage(plan.corner, shown.floor)
                painter.drawImage(plan.items.box.topLeft(), shown.items)
        painter.setOpacity(1)
        plan.items.draw_ids(painter, frame.item_keys, self.tiles)
        self._draw_headings(painter, frame)
        self._draw_units(painter, frame)
        self._draw_arrivals(painter, frame)
        self._join(painter, plan, cursor.place.lane, look.text, joined=False)
        if cursor.hovered_lane is not None:
            self._join(painter, plan, cursor.hovered_lane, look.cursor, joined=True)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (frame := self.frame) is None:
            return None
        plan, geometry = frame.plan, frame.plan.dispatch.geometry
        if (lane := plan.items.lane_at(point)) is not None:
            return self._lane_spot(frame, lane)
        floor, inside = plan.floor, point - plan.corner
        if (unit := floor.unit_at(inside)) is None:
            return None
        cell = int(floor.pixels[int(inside.y()), int(inside.x())])
        if cell == GAP:
            cell = int(floor.pixels[max(int(inside.y()) - 1, 0), max(int(inside.x()) - 1, 0)])
        slot, index = divmod(cell % (floor.slots * floor.cells), floor.cells)
        if cell != GAP and (group := int(frame.machine.groups[unit, slot])) != NONE:
            index *= 1 if floor.by_lane else geometry.width
            return self._lane_spot(frame, group * geometry.lanes_per_group + index)
        return self._unit_spot(frame, unit)

    def _lane_spot(self, frame: Frame, lane: int) -> Spot:
        dispatch, geometry = frame.plan.dispatch, frame.plan.dispatch.geometry

        def describe() -> str:
            rows = [
                ("Now", lane_state(dispatch, frame.step, lane).label),
                *words.lane_rows(geometry, lane),
            ]
            seats = np.argwhere(frame.machine.groups == lane // geometry.lanes_per_group).tolist()
            rows += [("Sits on", f"unit {unit}, slot {slot}") for unit, slot in seats]
            rows.append(("Why", explain_choice(dispatch, frame.step, lane // geometry.width)))
            return tip(words.lane_title(geometry, lane), rows, "Click to put it in focus")

        if not words.holds_item(geometry, lane):
            return Spot(describe)
        return Spot(describe, partial(self.context.cursor.jump, lane=lane), lane)

    def _unit_spot(self, frame: Frame, unit: int) -> Spot:
        dispatch, machine = frame.plan.dispatch, frame.machine
        groups = machine.groups[unit][machine.groups[unit] != NONE].tolist()
        limit = words.limits(dispatch.limited_by)
        rows = [("Slots", f"{len(groups)} of {dispatch.groups_per_unit} taken; limited by {limit}")]
        rows += [
            (s.label.capitalize(), counted(machine.count(s, unit), "subgroup")) for s in _COUNTED
        ]
        if not groups:
            return Spot(partial(tip, f"Unit {unit} is idle", rows[:1]))
        focus = partial(
            self.context.cursor.jump, lane=groups[0] * dispatch.geometry.lanes_per_group
        )
        box = frame.plan.floor.unit_box(unit).translated(frame.plan.corner)
        return Spot(
            partial(tip, f"Unit {unit}", rows, "Click for its first work-group"), focus, box=box
        )

    def _draw_headings(self, painter: QPainter, frame: Frame) -> None:
        look, plan, machine = theme(), frame.plan, frame.machine
        dispatch, geometry, left = plan.dispatch, plan.dispatch.geometry, plan.items.box.left()
        units = counted(dispatch.units, "unit")
        units = (
            f"first {plan.floor.units:,} of {units}" if plan.floor.units < dispatch.units else units
        )
        full, cell = (
            f"{machine.occupancy:.0%} occupied",
            "lane" if plan.floor.by_lane else "subgroup",
        )
        sizes = " × ".join(
            f"{n:,}" for n in geometry.global_size[: words.used_dimensions(geometry)]
        )
        sizes += f", 1 in {plan.items.share:,}" * (plan.items.share > 1)
        queue = f"{machine.finished_groups:,} groups done, {machine.queued_groups:,} queued"
        for box, title, texts in (
            (
                QRectF(10, 0, left - 18, look.px(17)),
                device_of(dispatch).name[:16],
                (f"{units} · {full} · a cell is a {cell}", f"{units} · {full}", full),
            ),
            (
                QRectF(left, 0, self.width() - left - 6, look.px(17)),
                "Work-items",
                (f"{sizes} · {queue}", f"{sizes} · {machine.queued_groups:,} queued", sizes),
            ),
        ):
            painter.setFont(look.font(11, bold=True))
            write(painter, box, look.text, title)
            box.adjust(painter.fontMetrics().horizontalAdvance(title) + 6, 0, 0, 0)
            painter.setFont(look.font(11))
            write(painter, box, look.muted, *texts)

    def _draw_units(self, painter: QPainter, frame: Frame) -> None:
        look, floor, machine = theme(), frame.plan.floor, frame.machine
        running = (machine.states == LaneState.ACTIVE).any(axis=(1, 2)).tolist()
        painter.save()
        painter.translate(frame.plan.corner)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, bool(floor.title))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for unit in range(floor.units):
            box, groups = floor.unit_box(unit), machine.groups[unit].tolist()
            painter.setPen(faded(look.series[0], 0.7) if running[unit] else look.border)
            if not floor.title:
                painter.drawRect(box.adjusted(0, 0, -1, -1))
                continue
            painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            painter.setFont(look.font(10))
            title = QRectF(box.left() + 6, box.top() + 2, box.width() - 12, floor.title)
            write(
                painter,
                title,
                look.text if running[unit] else look.muted,
                f"Unit {unit}",
                str(unit),
            )
            taken = f"{floor.slots - groups.count(NONE)}/{floor.slots}"
            write(
                painter,
                title.adjusted(look.px(40), 0, 0, 0),
                look.muted,
                f"{taken} slots",
                taken,
                align=RIGHT,
            )
            painter.setFont(look.font(9))
            for slot, group in enumerate(groups if floor.label else ()):
                place = floor.slot_box(unit, slot)
                label = QRectF(
                    place.left() - floor.label,
                    place.top() - 1,
                    floor.label - 3,
                    max(floor.cell_height, look.px(9)),
                )
                if group != NONE:
                    write(painter, label, look.muted, str(group), align=RIGHT)
        painter.restore()

    def _draw_arrivals(self, painter: QPainter, frame: Frame) -> None:
        """A work-group that has just got a slot flies there from the grid."""
        if self._before is None or not (left := self.fade.left):
            return
        plan, groups = frame.plan, frame.machine.groups
        arrived = ((groups != self._before.machine.groups) & (groups != NONE))[: plan.floor.units]
        for unit, slot in np.argwhere(arrived)[:_MOST_FLYING].tolist():
            first = int(groups[unit, slot]) * plan.dispatch.geometry.lanes_per_group
            box = plan.floor.slot_box(unit, slot).translated(plan.corner)
            box.translate((plan.items.cell(first).topLeft() - box.topLeft()) * left)
            pill(painter, box, faded(theme().cursor, min(left * 2, 0.6)))

    def _join(
        self, painter: QPainter, plan: Plan, lane: int, colour: QColor, *, joined: bool
    ) -> None:
        if not words.holds_item(plan.dispatch.geometry, lane):
            return
        item, seat = plan.items.cell(lane), self.lane_box(lane)
        for box in (item, seat):
            if box is not None:
                outline(painter, box, colour, 2 if joined else 1.5)
        if seat is not None and joined:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 1.5))
            painter.drawLine(
                QPointF(seat.right(), seat.center().y()), QPointF(item.left(), item.center().y())
            )
