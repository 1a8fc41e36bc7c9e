"""How each state of a lane looks, in every view. Textures tell them apart without colour.

A lane's key into `state_tiles` is its `LaneState`, or if it ran something of note, an `Activity`.
"""

from enum import IntEnum

import numpy as np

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


def state_tiles() -> Tiles:
    look = theme()
    blue, orange, green, _, violet, yellow = look.series[:6]
    panel, red = look.panel, look.error
    tint = 0.2 if look.is_dark else 0.34  # of a waiting state: on white a faint one washes out
    # Yellow against blue is the contrast that red-green colour blindness leaves whole.
    stalled = mix(panel, yellow, 0.6 if look.is_dark else 0.72)
    dots = mix(stalled, panel if look.is_dark else look.text, 0.4)
    paints = {
        LaneState.ACTIVE: Paint(mix(panel, blue, 0.85)),
        LaneState.MASKED: Paint(
            mix(panel, red, tint * 0.7), Texture.HATCHED, mix(panel, red, 0.62)
        ),
        LaneState.AT_BARRIER: Paint(
            mix(panel, violet, tint), Texture.UPRIGHT, mix(panel, violet, tint + 0.42)
        ),
        LaneState.STALLED: Paint(stalled, Texture.DOTTED, dots),
        LaneState.READY: Paint(mix(panel, blue, tint)),
        LaneState.FINISHED: Paint(
            mix(panel, look.muted, 0.2), Texture.RULED, mix(panel, look.muted, 0.36)
        ),
        LaneState.NOT_RESIDENT: Paint(mix(panel, look.muted, 0.12)),
        LaneState.OFF: Paint(panel, Texture.CROSSED, look.faint),
        LaneState.UNUSED: Paint(panel, Texture.DOTTED, look.faint),
        Activity.LOAD: Paint(mix(green, look.text, 0.3), Texture.RULED, green),
        Activity.STORE: Paint(orange),
        Activity.SYNC: Paint(mix(violet, look.text, 0.15), Texture.UPRIGHT, violet),
    }
    parts = [
        Paint(mix(panel, blue, share), Texture.HATCHED, mix(mix(panel, red, 0.62), blue, share))
        for share in np.linspace(0.3, 0.72, SHADES).tolist()
    ]
    return Tiles([*(paints[key] for key in sorted(paints)), *parts], panel)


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
