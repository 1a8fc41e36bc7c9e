"""Picks out calls and commands: by name, or from a list. No widgets."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lanescope.gui.timeline.colours import Emphasis
from lanescope.gui.timeline.marks import Item
from lanescope.gui.timeline.spans import command_spans
from lanescope.gui.timeline.tracks import Holds
from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.model import Trace
from lanescope.wording.names import short


class Matches:
    """The calls and commands whose raw or shown names hold some text. "Quotes" match whole."""

    def __init__(self, trace: Trace, text: str) -> None:
        wanted = text.casefold()
        if len(wanted) > 2 and wanted[0] == wanted[-1] == '"':
            named = [name == text[1:-1] for name in trace.names]
        else:
            named = [wanted in name.casefold() for name in trace.names]
            for index in np.flatnonzero(np.bincount(trace.commands.name + 1)[1:]).tolist():
                named[index] |= wanted in short(trace.names[index]).casefold()
        hits = np.array([*named, False])
        commands = hits[trace.commands.name]
        starts, _ = command_spans(trace, np.flatnonzero(commands))
        drawn = starts != NO_TIME
        commands[np.flatnonzero(commands)[~drawn]] = False
        calls = hits[trace.calls.name] & (trace.calls.start_ns != NO_TIME)
        self._ids = np.concatenate([np.flatnonzero(commands), np.flatnonzero(calls)])
        self._command_count = int(commands.sum())
        times = np.concatenate([starts[drawn], trace.calls.start_ns[calls]])
        self._order = np.argsort(times, kind="stable")
        self.emphasis = Emphasis(commands, calls, times[self._order])

    def __len__(self) -> int:
        return len(self._ids)

    def item(self, index: int) -> Item:
        row = self._order[index]
        holds = Holds.COMMANDS if row < self._command_count else Holds.CALLS
        return Item(holds, int(self._ids[row]))


def emphasise(trace: Trace, commands: ArrayLike, calls: ArrayLike = ()) -> Emphasis:
    picked, blamed = _mask(commands, len(trace.commands)), _mask(calls, len(trace.calls))
    times = np.sort(trace.commands.start_ns[picked])
    return Emphasis(picked, blamed if blamed.any() else None, times)


def _mask(rows: ArrayLike, length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, np.bool_)
    mask[np.asarray(rows, np.int64)] = True
    return mask
