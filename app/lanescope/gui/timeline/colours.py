"""The colours of many calls or commands at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from lanescope.gui.context import Context
from lanescope.gui.theme import mix, theme
from lanescope.gui.timeline.build import call_kinds
from lanescope.gui.timeline.stacking import Times
from lanescope.gui.timeline.tracks import Holds, Ids
from lanescope.trace.api_trace import CallKind, CommandKind
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_DIMMED = 0.6


@dataclass(eq=False)
class Emphasis:
    """What a search, a finding or the critical path picks out. The rest is dimmed."""

    commands: NDArray[np.bool_]
    calls: NDArray[np.bool_] | None  # None leaves the host's rows as they are
    times: Times  # when they start, sorted, to mark those too small to see


def call_colour(kind: CallKind) -> QColor:
    look = theme()
    tint, share = {
        CallKind.FINISH: (look.warning, 0.34),
        CallKind.WAIT: (look.warning, 0.34),
        CallKind.BUILD: (look.series[4], 0.42),
        CallKind.ENQUEUE: (look.accent, 0.38),
        CallKind.SUBMIT: (look.accent, 0.38),
    }.get(kind, (look.transfer, 0.32))
    return mix(look.panel, tint, share)


class Colours:
    """Made anew for each trace and theme.

    `palette` holds the kernels' series, transfers, other commands, each kind of call and the
    ranges' series; and then all of those again, dimmed.
    """

    def __init__(self, context: Context, trace: Trace) -> None:
        look = theme()
        self._context, self._trace = context, trace
        self._numbers = np.full(len(trace.names) + 1, NONE, np.int16)  # filled as names are seen
        self._transfer = len(look.series)
        self._first_call = self._transfer + 2
        plain = [*look.series, look.transfer, look.faint, *map(call_colour, CallKind)]
        self._first_range = len(plain)
        plain += look.series
        self._dimmed = len(plain)
        self.palette = plain + [mix(colour, look.panel, _DIMMED) for colour in plain]
        self.packed = np.array([colour.rgb() & 0xFFFFFF for colour in self.palette], np.uint32)

    def of(self, holds: Holds, ids: Ids, emphasis: Emphasis | None) -> NDArray[np.int16]:
        """Indexes into `palette`."""
        if holds == Holds.CALLS:
            colours = call_kinds(self._trace)[ids].astype(np.int16) + self._first_call
            is_range = self._trace.calls.kind[ids] == int(CallKind.RANGE)
            by_name = self._trace.calls.name[ids[is_range]] % self._transfer
            colours[is_range] = self._first_range + by_name
            picked = emphasis.calls if emphasis else None
        else:
            colours = self._of_commands(ids)
            picked = emphasis.commands if emphasis else None
        if picked is not None and holds != Holds.MODELLED:
            colours[~picked[ids]] += self._dimmed
        return colours

    def is_range(self, colours: NDArray[np.int16]) -> NDArray[np.bool_]:
        return colours % self._dimmed >= self._first_range

    def is_dimmed(self, colour: int) -> bool:
        return colour >= self._dimmed

    def _of_commands(self, ids: Ids) -> NDArray[np.int16]:
        names, kinds = self._trace.commands.name[ids], self._trace.commands.kind[ids]
        is_kernel = kinds == int(CommandKind.KERNEL)
        for name in set(names[is_kernel & (self._numbers[names] == NONE)].tolist()):
            self._numbers[name] = (
                self._context.kernel_number(self._trace.name(name)) % self._transfer
            )
        others = self._transfer + (kinds > int(CommandKind.UNMAP))
        return np.where(is_kernel, self._numbers[names], others).astype(np.int16)
