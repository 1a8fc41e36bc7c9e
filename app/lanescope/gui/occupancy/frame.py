"""All that the picture of the machine needs at one step. It may be worked out on any thread."""

from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage

from lanescope.gui.lane_common.states import active_key, keys_of
from lanescope.gui.lane_common.tiles import Tiles
from lanescope.gui.occupancy.device_layout import DeviceLayout, layout_for
from lanescope.gui.occupancy.work_items import ItemMap
from lanescope.gui.theme import theme
from lanescope.replay.for_views.grid import states_of
from lanescope.replay.for_views.recent import unchanged_since
from lanescope.replay.idle import idle_ticks
from lanescope.replay.lanes import LaneState
from lanescope.replay.machine import Machine, explain_choice, machine_at
from lanescope.trace.arrays import Bytes
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE


@dataclass(frozen=True, eq=False)
class Plan:
    """Where things go on a canvas of one size: the device left, the work-items right."""

    dispatch: Dispatch
    layout: DeviceLayout
    corner: QPointF  # of the device layout
    items: ItemMap


@dataclass(frozen=True, eq=False)
class Frame:
    plan: Plan
    step: int
    since: int  # the first step with the same states
    machine: Machine
    device_states: Bytes
    item_states: Bytes
    active: int  # the key of the lanes that ran
    device: QImage
    items: QImage
    subgroup: int
    why: str  # that subgroup ran, or did not


def plan_for(dispatch: Dispatch, canvas_width: int, canvas_height: int) -> Plan:
    top = theme().px(19)
    width, height = max(canvas_width - 20, 40), max(canvas_height - top - 2, 20)
    layout = layout_for(dispatch, width * 2 // 3, height)
    left = max(10 + layout.size[0] + 14, width * 0.45)
    z_labels = theme().px(34) if dispatch.geometry.global_size[2] > 1 else 0
    space = QRectF(left, top, max(width + 10 - left - z_labels, 12), height - 4)
    return Plan(dispatch, layout, QPointF(10, top), ItemMap(dispatch.geometry, space))


def frame_at(plan: Plan, step: int, subgroup: int, tiles: Tiles, last: Frame | None) -> Frame:
    """Within a run of instructions no lane changes state, so much of the `last` frame stays."""
    dispatch, since = plan.dispatch, unchanged_since(plan.dispatch, step)
    active = active_key(dispatch, dispatch.code_at(step))
    if last is None or last.since != since:
        machine, why = machine_at(dispatch, step), explain_choice(dispatch, step, subgroup)
        device_states, item_states = _states(plan, machine, step)
    else:
        # A step after a pause has words of its own, on how long the machine had waited.
        paused = idle_ticks(dispatch, step) or idle_ticks(dispatch, last.step)
        same_words = last.subgroup == subgroup and not paused
        why = last.why if same_words else explain_choice(dispatch, step, subgroup)
        if last.active == active:
            return replace(last, step=step, subgroup=subgroup, why=why)
        machine, device_states, item_states = last.machine, last.device_states, last.item_states
    device = tiles.scatter(keys_of(device_states, active), plan.layout.pixels)
    items = plan.items.image(keys_of(item_states, active), tiles)
    return Frame(
        plan, step, since, machine, device_states, item_states, active, device, items, subgroup, why
    )


def _states(plan: Plan, machine: Machine, step: int) -> tuple[Bytes, Bytes]:
    """The states of the device's cells, and those of the grid of work-items."""
    dispatch, shown, items = plan.dispatch, plan.layout.shown, plan.items.lanes
    if plan.layout.by_lane:
        subgroups, width = machine.subgroups[shown][..., None], dispatch.geometry.width
        lanes = np.where(subgroups == NONE, NONE, subgroups * width + np.arange(width))
        both = states_of(dispatch, step, np.append(lanes, items))  # one query costs half of two
        device = both[: lanes.size].reshape(lanes.shape)
        grid = both[lanes.size :].reshape(items.shape)
    else:
        device, grid = machine.states[shown].copy(), states_of(dispatch, step, items)
    device[machine.groups[shown] == NONE] = LaneState.NOT_RESIDENT
    return device, grid
