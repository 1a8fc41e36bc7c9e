"""The schedule that a finding's fix would allow, as rows under the measured ones."""

import numpy as np

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.what_if import what_if
from lanescope.gui.timeline.tracks import Group, Holds, Level, Track, split_rows
from lanescope.trace.model import Trace

_MAX_ROWS = 24


def modelled_groups(trace: Trace, finding: Finding) -> list[Group]:
    schedule = what_if(trace, finding)
    if schedule is None or not len(schedule.commands):
        return []
    order = np.argsort(schedule.start_ns, kind="stable")
    start = schedule.start_ns[order]
    end = np.maximum(schedule.end_ns[order], start + 1)
    rows = split_rows(schedule.commands[order], start, end, schedule.row[order])
    deep = len(rows) > _MAX_ROWS
    track = Track("If fixed", "modelled", Holds.MODELLED, rows, Level(start, end) if deep else None)
    track.folded = deep
    return [Group("modelled", "What if", schedule.label, [track])]


def earliest_modelled(trace: Trace, groups: list[Group], from_ns: float, to_ns: float) -> float:
    """The earliest modelled start of the commands that ran in a range; at most `from_ns`."""
    earliest = from_ns
    for row in (row for group in groups for track in group.tracks for row in track.rows):
        seen = trace.commands.end_ns[row.ids] > from_ns
        seen &= trace.commands.start_ns[row.ids] < to_ns
        if (moved := seen & (row.start < trace.commands.start_ns[row.ids])).any():
            earliest = min(earliest, int(row.start[moved].min()))
    return earliest
