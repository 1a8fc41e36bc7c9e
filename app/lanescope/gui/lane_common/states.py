"""How each state of a lane looks, in every view. Colour tells them apart, with any kind of
colour blindness, and so does texture where a cell has room for it.

A lane's key into `state_tiles` is its `LaneState`, or if it ran something of note, an `Activity`.
"""

from enum import IntEnum

import numpy as np
from PySide6.QtGui import QColor

from lanescope.gui.lane_common.tiles import Paint, Texture, Tiles
from lanescope.gui.theme import mix, theme
from lanescope.gui.widgets.legend import Key
from lanescope.replay.lanes import LaneState
from lanescope.trace.arrays import Bytes
from lanescope.trace.lanes import BY_GROUP, LOCKSTEP, CodeKind, Dispatch
from lanescope.trace.table import NONE

SHADES = 4


class Activity(IntEnum):
    """Keys beyond those of `LaneState`: what an active lane did."""

    LOAD = len(LaneState)
    STORE = LOAD + 1
    SYNC = LOAD + 2
    PART = LOAD + 3  # the first of `SHADES`: a subgroup ran with ever more of its lanes


_ACTIVITIES = {
    CodeKind.LOAD: Activity.LOAD,
    CodeKind.STORE: Activity.STORE,
    CodeKind.ATOMIC: Activity.STORE,
    CodeKind.COPY: Activity.STORE,
    CodeKind.BARRIER: Activity.SYNC,
    CodeKind.COLLECTIVE: Activity.SYNC,
}
ACTIVE_KEYS: Bytes = np.array(
    [_ACTIVITIES.get(kind, LaneState.ACTIVE) for kind in CodeKind], np.uint8
)
"""The key of a lane that ran an instruction, by its `CodeKind`."""


def active_key(dispatch: Dispatch, code: int) -> int:
    """The key of the lanes that ran a row of code, which may be NONE."""
    return int(LaneState.ACTIVE if code == NONE else ACTIVE_KEYS[dispatch.code.kind[code]])


def keys_of(states: Bytes, active: int | Bytes) -> Bytes:
    """The paint key of each lane's state. Active lanes get the key `active`."""
    return np.where(states == LaneState.ACTIVE, active, states)


_LOOKS: dict[int, tuple[str, str, Texture]] = {  # in the dark theme, and in the light one
    LaneState.ACTIVE: ("#4aa8f0", "#2b86d1", Texture.PLAIN),
    LaneState.MASKED: ("#812228", "#f9a29f", Texture.HATCHED),
    LaneState.AT_BARRIER: ("#7765da", "#b49bff", Texture.UPRIGHT),
    LaneState.STALLED: ("#918b2e", "#f0dc50", Texture.DOTTED),
    LaneState.READY: ("#1c3965", "#b9def8", Texture.PLAIN),
    LaneState.FINISHED: ("#595e6b", "#8e9297", Texture.PLAIN),
    Activity.LOAD: ("#a5f5d5", "#0b5a44", Texture.PLAIN),
    Activity.STORE: ("#ffa030", "#e78400", Texture.PLAIN),
}
_LOOKS[Activity.SYNC] = _LOOKS[LaneState.AT_BARRIER]


def state_tiles() -> Tiles:
    """Lanes that take no part are left blank but for a texture."""
    look = theme()
    paints: dict[int, Paint] = {
        LaneState.NOT_RESIDENT: Paint(look.panel, Texture.RULED, mix(look.panel, look.faint, 0.6)),
        LaneState.OFF: Paint(look.panel, Texture.CROSSED, look.error),
        LaneState.UNUSED: Paint(look.panel, Texture.DOTTED, look.muted),
    }
    for key, (dark, light, texture) in _LOOKS.items():
        fill = QColor(dark if look.is_dark else light)
        ink = None if texture is Texture.PLAIN else mix(fill, look.text, 0.2)
        paints[key] = Paint(fill, texture, ink)
    ran, masked = paints[LaneState.ACTIVE].fill, paints[LaneState.MASKED].fill
    parts = [
        Paint(mix(masked, ran, share), Texture.HATCHED, masked)
        for share in np.linspace(0.2, 0.8, SHADES).tolist()
    ]
    return Tiles([*(paints[key] for key in sorted(paints)), *parts], look.panel)


def state_legend(dispatch: Dispatch, tiles: Tiles, *, with_slots: bool = False) -> list[Key]:
    """A legend of the states that this dispatch's lanes can be in."""
    activities = set(ACTIVE_KEYS[dispatch.code.kind].tolist())
    geometry, slots = dispatch.geometry, dispatch.units * dispatch.groups_per_unit
    queues = geometry.group_count > min(slots, len(dispatch.residency))
    states = {
        LaneState.MASKED: bool((dispatch.code.kind == CodeKind.BRANCH).any()),
        LaneState.AT_BARRIER: Activity.SYNC in activities,
        LaneState.STALLED: dispatch.schedule not in (LOCKSTEP, BY_GROUP),
        LaneState.READY: True,
        LaneState.FINISHED: True,
        LaneState.NOT_RESIDENT: queues and (with_slots or not dispatch.summary),
        LaneState.OFF: bool(dispatch.lanes_off),
        LaneState.UNUSED: geometry.lane_count > geometry.item_count,
    }
    names: dict[int, str] = {LaneState.ACTIVE: "ran"}
    names |= {
        activity: activity.name.lower()
        for activity in (Activity.LOAD, Activity.STORE)
        if activity in activities
    }
    names |= {state: state.label for state, possible in states.items() if possible}
    if with_slots:
        queued = states[LaneState.NOT_RESIDENT]
        names[LaneState.NOT_RESIDENT] = "free slot, or queued" if queued else "free slot"
    return [Key(name, tiles.paints[key].brush(), theme().border) for key, name in names.items()]
