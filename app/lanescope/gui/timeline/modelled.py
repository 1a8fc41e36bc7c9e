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
