"""The device at one step: compute units, slots and lanes, beside the grid of work-items."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPen, QResizeEvent

from lanescope.devices.occupancy import format_limits
from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.fade import Fade
from lanescope.gui.lane_common.painting import outline, pill
from lanescope.gui.lane_common.states import keys_of, state_tiles
from lanescope.gui.occupancy.frame import Frame, Plan, plan_for
from lanescope.gui.occupancy.labels import draw_headings, draw_unit_labels, draw_unit_outlines
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import tip
from lanescope.replay.lanes import LaneState, holds_item, lane_state
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_COUNTED = (LaneState.ACTIVE, LaneState.READY, LaneState.STALLED, LaneState.AT_BARRIER)
_MOST_FLYING = 64  # work-groups on their way to a slot


class MachineCanvas(Canvas):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tiles = state_tiles()
        self.plan: Plan | None = None
        self.frame: Frame | None = None
        self._before: Frame | None = None  # it fades out over `frame`
        self.fade = Fade(self, context, 0.45)

    def open(self, dispatch: Dispatch | None) -> None:
        self.plan = plan_for(dispatch, self.width(), self.height()) if dispatch else None
        self.frame = self._before = None
        self.layers.clear()

    def show_frame(self, frame: Frame) -> None:
        if frame.plan is not self.plan:
            return
        before, self.frame = self.frame, frame
        if before is not None and before.device is not frame.device:
            hurried = self.fade.left > 0.35  # steps that come this fast would only blur
            self._before = None if hurried else before
            self.fade.begin()
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.open(self.plan.dispatch if self.plan else None)
        self.moved.emit()

    def lane_box(self, lane: int) -> QRectF | None:
        """Where a lane is drawn in the device, while its work-group is resident."""
        if self.frame is None:
            return None
        plan = self.frame.plan
        group, index = divmod(lane, plan.dispatch.geometry.lanes_per_group)
        cell = index if plan.layout.by_lane else index // plan.dispatch.geometry.width
        held = _slot_of(self.frame, group)
        if held is None or held[0] >= plan.layout.units:
            return None
        return plan.layout.cell_box(*held, cell).translated(plan.corner)

    def draw(self, painter: QPainter) -> None:
        if (frame := self.frame) is None:
            return
        plan, cursor = frame.plan, self.context.cursor
        for shown, opacity in ((frame, 1.0), (self._before, self.fade.left)):
            if shown is not None and opacity:
                painter.setOpacity(opacity)
                painter.drawImage(plan.corner, shown.device)
                painter.drawImage(plan.items.box.topLeft(), shown.items)
        painter.setOpacity(1)
        machine, whole = frame.machine, QRectF(self.rect())
        running = (machine.states == LaneState.ACTIVE).any(axis=(1, 2)).tolist()
        resident = plan, machine.groups.tobytes(), machine.finished_groups
        states = plan, frame.item_states.tobytes(), frame.active
        for name, box, shows, draw in (
            ("ids", plan.items.box, states, partial(self._draw_ids, frame)),
            ("units", whole, (resident, running), partial(draw_unit_outlines, frame, running)),
            ("words", whole, (resident, cursor.place.lane), partial(self._draw_words, frame)),
        ):
            self.layers.draw(painter, name, box, shows, draw)
        self._draw_arrivals(painter, frame)
        if cursor.hovered_lane is not None:
            self._point_out(painter, plan, cursor.hovered_lane, hovered=True)

    def spot_at(self, point: QPointF) -> Spot | None:
        if (frame := self.frame) is None:
            return None
        plan, geometry = frame.plan, frame.plan.dispatch.geometry
        if (lane := plan.items.lane_at(point)) is not None:
            return self._lane_spot(frame, lane)
        layout, inside = plan.layout, point - plan.corner
        if (unit := layout.unit_at(inside)) is None:
            return None
        if (hit := layout.cell_at(inside)) is not None:
            slot, cell = hit
            if (group := int(frame.machine.groups[unit, slot])) != NONE:
                index = cell if layout.by_lane else cell * geometry.width
                return self._lane_spot(frame, group * geometry.lanes_per_group + index)
        return self._unit_spot(frame, unit)

    def _lane_spot(self, frame: Frame, lane: int) -> Spot:
        dispatch, geometry = frame.plan.dispatch, frame.plan.dispatch.geometry

        def describe() -> str:
            """A brief tooltip, which will not hide the line to the grid."""
            hint = lane_state(dispatch, frame.step, lane).label
            if (held := _slot_of(frame, lane // geometry.lanes_per_group)) is not None:
                hint = (
                    f"compute unit {held[0]}, slot {held[1]}, lane {lane % geometry.width}: {hint}"
                )
            return tip(words.lane_title(geometry, lane), hint=hint)

        if not holds_item(geometry, lane):
            return Spot(describe)
        return Spot(describe, partial(self.context.cursor.jump, lane=lane), lane)

    def _unit_spot(self, frame: Frame, unit: int) -> Spot:
        dispatch, machine = frame.plan.dispatch, frame.machine
        groups = machine.groups[unit][machine.groups[unit] != NONE].tolist()
        limit = format_limits(dispatch.limited_by)
        rows = [("Slots", f"{len(groups)} of {dispatch.groups_per_unit} taken; limited by {limit}")]
        if not groups:
            return Spot(partial(tip, f"Compute unit {unit} is idle", rows))
        for state in _COUNTED:
            rows.append((state.label.capitalize(), counted(machine.count(state, unit), "subgroup")))
        describe = partial(tip, f"Compute unit {unit}", rows, "Click for its first work-group")
        lane = groups[0] * dispatch.geometry.lanes_per_group
        box = frame.plan.layout.unit_box(unit).translated(frame.plan.corner)
        return Spot(describe, partial(self.context.cursor.jump, lane=lane), box=box)

    def _draw_ids(self, frame: Frame, painter: QPainter) -> None:
        frame.plan.items.draw_ids(painter, keys_of(frame.item_states, frame.active), self.tiles)

    def _draw_words(self, frame: Frame, painter: QPainter) -> None:
        draw_headings(painter, frame, self.width())
        frame.plan.items.draw_slices(painter)
        self._point_out(painter, frame.plan, self.context.cursor.place.lane, hovered=False)
        draw_unit_labels(painter, frame)

    def _draw_arrivals(self, painter: QPainter, frame: Frame) -> None:
        """A work-group that has just got a slot flies there from the grid."""
        if self._before is None or not (left := self.fade.left):
            return
        plan, groups = frame.plan, frame.machine.groups
        arrived = ((groups != self._before.machine.groups) & (groups != NONE))[plan.layout.shown]
        for unit, slot in np.argwhere(arrived)[:_MOST_FLYING].tolist():
            first = int(groups[unit, slot]) * plan.dispatch.geometry.lanes_per_group
            box = plan.layout.slot_box(unit, slot).translated(plan.corner)
            box.translate((plan.items.cell(first).topLeft() - box.topLeft()) * left)
            pill(painter, box, faded(theme().cursor, min(left * 2, 0.6)))

    def _point_out(self, painter: QPainter, plan: Plan, lane: int, *, hovered: bool) -> None:
        """Outlines a work-item and its lane in the device, and if it is hovered, joins the two."""
        if not holds_item(plan.dispatch.geometry, lane):
            return
        colour = theme().cursor if hovered else theme().text
        item, held = plan.items.cell(lane), self.lane_box(lane)
        for box in (item, held):
            if box is not None:
                outline(painter, box, colour, 2 if hovered else 1.5)
        if held is not None and hovered:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(colour, 1.5))
            start = QPointF(held.right(), held.center().y())
            painter.drawLine(start, QPointF(item.left(), item.center().y()))


def _slot_of(frame: Frame, group: int) -> tuple[int, int] | None:
    """The compute unit and slot of a work-group, while it is resident."""
    shown = np.argwhere(frame.machine.groups == group).tolist()
    return (shown[0][0], shown[0][1]) if shown else None
