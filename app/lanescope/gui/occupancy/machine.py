"""The device at one step: units, slots and lanes, beside the grid of work-items."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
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
from lanescope.replay.recent import settled_step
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
    floor_states: Bytes
    item_states: Bytes
    active: int  # the key of the lanes that ran
    floor: QImage
    items: QImage
    subgroup: int
    why: str


def frame_at(plan: Plan, step: int, subgroup: int, tiles: Tiles, last: Frame | None) -> Frame:
    """Takes from the `last` frame what has not changed."""
    dispatch, settled = plan.dispatch, settled_step(plan.dispatch, step)
    active = int(ACTIVE_KEYS[dispatch.code.kind[dispatch.code_at(step)] if step else 0])
    if last is None or settled_step(dispatch, last.step) != settled:
        machine, last = machine_at(dispatch, step), None
        states = _states(plan, machine, step)
    else:
        machine, states = last.machine, (last.floor_states, last.item_states)
    if last is not None and last.subgroup == subgroup and settled not in (step, last.step):
        why = last.why
    else:
        why = explain_choice(dispatch, step, subgroup)
    if last is not None and last.active == active:
        return replace(last, step=step, subgroup=subgroup, why=why)
    floor, items = (np.where(each == LaneState.ACTIVE, active, each) for each in states)
    images = tiles.scatter(floor, plan.floor.pixels), plan.items.image(items, tiles)
    return Frame(plan, step, machine, *states, active, *images, subgroup, why)


def _states(plan: Plan, machine: Machine, step: int) -> tuple[Bytes, Bytes]:
    """Of the floor's cells, and of the grid's."""
    dispatch, units, items = plan.dispatch, plan.floor.units, plan.items.lanes
    if plan.floor.by_lane:
        subgroups, width = machine.subgroups[:units, ..., None], dispatch.geometry.width
        lanes = np.where(subgroups == NONE, NONE, subgroups * width + np.arange(width))
        both = states_of(dispatch, step, np.append(lanes, items))
        floor, grid = (
            both[: lanes.size].reshape(lanes.shape),
            both[lanes.size :].reshape(items.shape),
        )
    else:
        floor, grid = machine.states[:units].copy(), states_of(dispatch, step, items)
    floor[machine.groups[:units] == NONE] = LaneState.NOT_RESIDENT
    return floor, grid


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
        self.layers.clear()
        if dispatch is None:
            return
        top = theme().px(19)
        width, height = max(self.width() - 20, 40), max(self.height() - top - 2, 20)
        floor = floor_for(dispatch, width * 2 // 3, height)
        left = max(10 + floor.size[0] + 14, width * 0.45)
        slices = theme().px(34) * (dispatch.geometry.global_size[2] > 1)
        items = ItemMap(
            dispatch.geometry, QRectF(left, top, max(width + 10 - left - slices, 12), height - 4)
        )
        self.plan = Plan(dispatch, floor, QPointF(10, top), items)

    def show_frame(self, frame: Frame) -> None:
        if frame.plan is not self.plan:
            return
        before, self.frame = self.frame, frame
        if before is not None and before.floor is not frame.floor:
            hurried = self.fade.left > 0.35  # steps that come this fast would only blur
            self._before = None if hurried else before
            self.fade.begin()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.open(self.plan.dispatch if self.plan else None)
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
        machine, whole = frame.machine, QRectF(self.rect())
        running = (machine.states == LaneState.ACTIVE).any(axis=(1, 2)).tolist()
        seated = plan, machine.groups.tobytes(), machine.finished_groups
        self.layers.draw(
            painter,
            "ids",
            plan.items.box,
            (plan, frame.item_states.tobytes(), frame.active),
            partial(self._draw_ids, frame),
        )
        self.layers.draw(
            painter, "units", whole, (seated, running), partial(self._draw_units, frame, running)
        )
        self.layers.draw(
            painter, "words", whole, (seated, cursor.place.lane), partial(self._draw_words, frame)
        )
        self._draw_arrivals(painter, frame)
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
            """It is brief, so as not to hide the line to the grid. The caption says why."""
            seats = np.argwhere(frame.machine.groups == lane // geometry.lanes_per_group).tolist()
            places = [
                f"unit {unit}, slot {slot}, lane {lane % geometry.width}" for unit, slot in seats
            ]
            state = lane_state(dispatch, frame.step, lane).label
            return tip(words.lane_title(geometry, lane), hint=": ".join([*places, state]))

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

    def _draw_ids(self, frame: Frame, painter: QPainter) -> None:
        keys = np.where(frame.item_states == LaneState.ACTIVE, frame.active, frame.item_states)
        frame.plan.items.draw_ids(painter, keys, self.tiles)

    def _draw_units(self, frame: Frame, running: list[bool], painter: QPainter) -> None:
        look, floor = theme(), frame.plan.floor
        painter.translate(frame.plan.corner)
        for colour, state in (
            (faded(look.series[0], 0.7 if floor.title else 0.35), True),
            (look.border, False),
        ):
            boxes = [box for box, own in zip(floor.outlines, running, strict=False) if own == state]
            painter.setPen(colour)
            if floor.title:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                for box in boxes:
                    painter.drawRoundedRect(box.translated(0.5, 0.5), 5, 5)
            elif boxes:
                painter.drawRects(boxes)

    def _draw_words(self, frame: Frame, painter: QPainter) -> None:
        look, floor = theme(), frame.plan.floor
        self._draw_headings(painter, frame)
        frame.plan.items.draw_slices(painter)
        self._join(painter, frame.plan, self.context.cursor.place.lane, look.text, joined=False)
        painter.translate(frame.plan.corner)
        for unit, box in enumerate(floor.outlines if floor.title else ()):
            groups = frame.machine.groups[unit].tolist()
            painter.setFont(look.font(10))
            title = QRectF(box.left() + 6, box.top() + 2, box.width() - 10, floor.title)
            write(painter, title, look.text, f"Unit {unit}", str(unit))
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
                if group != NONE:
                    place, height = floor.slot_box(unit, slot), max(floor.cell_height, look.px(9))
                    label = QRectF(
                        place.left() - floor.label, place.top() - 1, floor.label - 2, height
                    )
                    write(painter, label, look.muted, str(group), align=RIGHT)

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
