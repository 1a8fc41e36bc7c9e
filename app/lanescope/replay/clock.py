"""Between steps and time: for the timeline's playhead, and for plots over a dispatch's ticks."""

import numpy as np

from lanescope.trace.api_trace import NO_TIME
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search


def tick_at(dispatch: Dispatch, step: int) -> float:
    """The modelled tick by which one of the dispatch's own steps had issued. It never falls.

    A summary's ticks are spread evenly over its steps.
    """
    if dispatch.summary:
        return dispatch.ticks * min(step / max(dispatch.step_count, 1), 1.0)
    runs, run = dispatch.runs, dispatch.run_at(step)
    if run == NONE:
        return 0.0
    start = int(runs.tick[run])
    end = int(runs.tick[run + 1]) if run + 1 < len(runs) else max(dispatch.ticks, start)
    share = min((step - int(runs.steps_before[run])) / int(runs.length[run]), 1.0)
    return start + (end - start) * share


def step_at_tick(dispatch: Dispatch, tick: float) -> int:
    """The dispatch's last step that had issued by a tick."""
    low, high = 0, dispatch.step_count
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if tick_at(dispatch, middle) <= tick else (low, middle - 1)
    return low


def time_at(trace: Trace, step: int) -> int:
    """Where a trace-wide step lies on the timeline, in nanoseconds.

    A dispatch's ticks are spread over its command. A command without lanes lies at its start, so
    that stepping moves the playhead one way even where commands overlap.
    """
    command, own_step = trace.steps.locate(step)
    if command == NONE:
        return 0
    start, end = _span(trace, command)
    dispatch = trace.dispatch_of(command)
    if dispatch is None or not dispatch.ticks:
        return start
    return start + round((end - start) * min(tick_at(dispatch, own_step) / dispatch.ticks, 1.0))


def step_at(trace: Trace, time_ns: int, command: int = NONE) -> int:
    """The trace-wide step at a time: within `command`, or else the last command to have started."""
    steps = trace.steps
    if command == NONE:
        turn = search(_starts(trace), time_ns, after=True) - 1
        if turn < 0:
            return 0
        command = int(steps.order[turn])
    start, end = _span(trace, command)
    dispatch = trace.dispatch_of(command)
    if dispatch is None or time_ns >= end:
        return steps.last(command)
    # Half a nanosecond undoes the rounding in `time_at`.
    tick = (time_ns + 0.5 - start) / max(end - start, 1) * dispatch.ticks
    return min(steps.before(command) + max(step_at_tick(dispatch, tick), 1), steps.last(command))


def _span(trace: Trace, command: int) -> tuple[int, int]:
    start, end = int(trace.commands.start_ns[command]), int(trace.commands.end_ns[command])
    return (0, 0) if start == NO_TIME else (start, max(start, end))


@derived()
def _starts(trace: Trace) -> Ints:
    return np.asarray(trace.commands.start_ns[trace.steps.order])
