"""Where in time the timeline draws each call and command. No Qt."""

from typing import NamedTuple

import numpy as np

from lanescope.diagnose.unfinished import Unfinished
from lanescope.gui.timeline.stacking import Times
from lanescope.gui.timeline.tracks import Ids
from lanescope.trace.api_trace import NO_TIME, CommandFlag
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

MAX_TIME = 2**60  # impossible stamps are drawn here, so that differences fit in 64 bits
_MOST_OPEN = 8


def command_span(trace: Trace, command: int) -> tuple[int, int] | None:
    """Where the timeline draws a command."""
    start, end = command_spans(trace, np.array([command]))
    return None if start[0] == NO_TIME else (int(start[0]), int(end[0]))


def call_spans(trace: Trace, ids: Ids) -> tuple[Times, Times]:
    """Where the timeline draws calls that have a start."""
    start = np.clip(trace.calls.start_ns[ids], -MAX_TIME, MAX_TIME)
    end = np.minimum(trace.calls.end_ns[ids], MAX_TIME)
    if (left_open := open_ends(trace)) is not None:
        end[np.isin(ids, left_open.calls)] = left_open.end_ns
    return start, np.maximum(end, start + 1)


class OpenEnds(NamedTuple):
    """What never ended is drawn up to `end_ns`, a little past all that is known."""

    commands: Ids
    calls: Ids
    start_ns: int
    end_ns: int


@derived()
def open_ends(trace: Trace) -> OpenEnds | None:
    """Which unfinished commands to draw. Each needs a row, so of many, each queue's first."""
    unfinished, commands, calls = Unfinished(trace), trace.commands, trace.calls
    ids = unfinished.commands if len(unfinished.commands) <= _MOST_OPEN else unfinished.firsts
    ids = ids[commands.start_ns[ids] == NO_TIME]
    if (begun := bounds(queued_times(trace, ids), calls.start_ns[unfinished.calls])) is None:
        return None
    timed = commands.timed()
    first, _ = bounds(np.array(begun), commands.start_ns[timed]) or begun
    known = np.array(begun), commands.end_ns[timed], calls.start_ns, calls.end_ns
    _, last = bounds(*known) or begun
    return OpenEnds(ids, unfinished.calls, begun[0], last + max((last - first) // 4, 1000))


def queued_times(trace: Trace, ids: Ids) -> Times:
    """The driver's own stamp, or else the start of the call."""
    queued = trace.commands.queued_ns[ids]
    if len(trace.calls) and (unknown := queued == NO_TIME).any():
        calls = trace.commands.call[ids]
        queued = np.where(unknown & (calls != NONE), trace.calls.start_ns[calls], queued)
    return queued


def command_spans(trace: Trace, ids: Ids) -> tuple[Times, Times]:
    """One that was never seen to run starts where it was queued. `ids` rise. See `open_ends`."""
    commands = trace.commands if len(ids) == len(trace.commands) else trace.commands.take(ids)
    start, end = commands.start_ns, commands.end_ns
    if len(ids) and max(start.max(), end.max()) < MAX_TIME and start.min() > -MAX_TIME:
        return start, end if (end > start).all() else np.maximum(end, start + 1)
    lost = (start == NO_TIME) & commands.has(CommandFlag.UNKNOWN_OUTCOME | CommandFlag.FAILED)
    start = start.copy()
    start[lost] = queued_times(trace, ids[lost])
    np.clip(start, -MAX_TIME, MAX_TIME, out=start, where=start != NO_TIME)
    end = np.minimum(end, MAX_TIME)
    if (left_open := open_ends(trace)) is not None:
        end[np.isin(ids, left_open.commands)] = left_open.end_ns
    return start, np.maximum(end, start + 1)


def bounds(*times: Times) -> tuple[int, int] | None:
    """The first and last of the times that are known and possible."""
    possible = (some[(some > -MAX_TIME) & (some < MAX_TIME)] for some in times)
    if not (known := [part for part in possible if len(part)]):
        return None
    low, high = min(int(part.min()) for part in known), max(int(part.max()) for part in known)
    return low, max(high, low + 1)
