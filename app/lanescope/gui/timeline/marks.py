"""What lies over the rows: the selection, arrows, a range and the cursor. No Qt."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from lanescope.diagnose.causes import Causes
from lanescope.gui.timeline.spans import call_spans, command_span
from lanescope.gui.timeline.tracks import Holds
from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

MAX_ARROWS = 60


class Item(NamedTuple):
    """A call or a command, by its row in the trace."""

    holds: Holds
    identity: int


class Link(Enum):
    CALL = auto()  # from a call to the command that it made
    WAIT = auto()  # an event edge
    CAUSE = auto()  # from what a command last waited for


class Arrow(NamedTuple):
    link: Link
    source: Item
    command: int
    from_ns: int | None = None  # by default, where the source ends; for a call, where it starts


@dataclass
class Marks:
    selected: Item | None = None
    hovered: Item | None = None
    arrows: list[Arrow] = field(default_factory=list)
    time_range: tuple[int, int] | None = None
    cursor_ns: int | None = None


def item_span(trace: Trace, item: Item) -> tuple[int, int] | None:
    if item.holds != Holds.CALLS:
        return command_span(trace, item.identity)
    if trace.calls.start_ns[item.identity] == NO_TIME:
        return None
    start, end = call_spans(trace, np.array([item.identity]))
    return int(start[0]), int(end[0])


def arrows_of(trace: Trace, commands: list[int]) -> list[Arrow]:
    """The calls that made some commands, and the event edges into and out of them."""
    waits = trace.waits
    edges = np.flatnonzero(np.isin(waits.command, commands) | np.isin(waits.on, commands))
    return [
        Arrow(Link.CALL, Item(Holds.CALLS, call), command)
        for command in commands
        if (call := int(trace.commands.call[command])) != NONE
    ] + [
        Arrow(Link.WAIT, Item(Holds.COMMANDS, int(waits.on[edge])), int(waits.command[edge]))
        for edge in edges[:MAX_ARROWS]
    ]


def selection_arrows(trace: Trace, causes: Causes | None, selected: Item) -> list[Arrow]:
    """Arrows from a call to what it submitted, or a command's edges and last dependency."""
    if selected.holds == Holds.CALLS:
        made = np.flatnonzero(trace.commands.call == selected.identity)
        return [Arrow(Link.CALL, selected, int(command)) for command in made[:MAX_ARROWS]]
    arrows = arrows_of(trace, [selected.identity])
    if causes is None:
        return arrows
    cause = causes.explain(selected.identity)
    if (source := item_of(cause.command, cause.call)) is None:
        return arrows
    others = [arrow for arrow in arrows if arrow.source != source]
    return [*others, Arrow(Link.CAUSE, source, selected.identity, cause.from_ns)]


def item_of(command: int, call: int) -> Item | None:
    """The command, or else the call, or with both NONE, nothing."""
    if command != NONE:
        return Item(Holds.COMMANDS, command)
    return None if call == NONE else Item(Holds.CALLS, call)
