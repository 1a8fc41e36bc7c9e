"""The timelines of both sides of a comparison. No Qt, and safe off the GUI thread."""

from dataclasses import replace

import numpy as np

from lanescope.compare.model import Comparison
from lanescope.gui.timeline.build import Options, build_chart
from lanescope.gui.timeline.spans import MAX_TIME
from lanescope.gui.timeline.stacking import Times
from lanescope.gui.timeline.tracks import Chart, Group
from lanescope.trace.api_trace import NO_TIME, CommandKind
from lanescope.trace.model import Trace


def charts_of(comparison: Comparison, *, hides_idle: bool) -> list[Chart]:
    charts = []
    for letter, side in zip("AB", (comparison.a, comparison.b), strict=True):
        trace = without_idle_time(side.trace) if hides_idle else side.trace
        chart = build_chart(trace, Options(host=False, strips=not hides_idle))
        groups = [replace(g, title=f"{letter}  {g.title}", folded=None) for g in chart.groups]
        nothing = Group("", f"{letter}  No command ran", "", [])
        charts.append(replace(chart, groups=groups or [nothing]))
    return charts


def can_hide_idle(comparison: Comparison) -> bool:
    """A command with no times that can be trusted would have no place."""
    sides = (side.trace.commands for side in (comparison.a, comparison.b))
    return all(
        each.ran().any() and each.timed()[each.kind <= int(CommandKind.UNMAP)].all()
        for each in sides
    )


def hides_idle_at_first(comparison: Comparison) -> bool:
    """Outputs are compared in captured runs, whose idle time is mostly the capture's doing."""
    return comparison.first_difference is not None and can_hide_idle(comparison)


def without_idle_time(trace: Trace) -> Trace:
    """Only for drawing: its clock stands still while no kernel or transfer runs."""
    commands = trace.commands
    work = commands.take(commands.ran())
    starts, ends = (
        np.sort(np.clip(each, -MAX_TIME, MAX_TIME)) for each in (work.start_ns, work.end_ns)
    )
    # Sorted apart, an end comes before the next start only where nothing runs.
    idle_before = np.cumsum(np.maximum(starts - np.r_[starts[0], ends[:-1]], 0))

    def closed_up(times: Times) -> Times:
        inside = np.clip(times, starts[0], ends[-1])
        last_begun = np.maximum(starts.searchsorted(inside, "right") - 1, 0)
        busy_ns = np.minimum(inside, ends[last_begun]) - starts[0] - idle_before[last_begun]
        return np.where(times == NO_TIME, NO_TIME, busy_ns)

    start_ns, end_ns = closed_up(commands.start_ns), closed_up(commands.end_ns)
    moved = commands.replace(start_ns=start_ns, end_ns=end_ns, queued_ns=start_ns)
    return replace(trace, commands=moved)
