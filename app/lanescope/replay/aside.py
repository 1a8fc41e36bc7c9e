"""Lanes for a kernel that was captured and not replayed, for the queries that lead into it.

They are kept beside the trace, whose steps keep their numbers: such a kernel is still one step.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lanescope.sim.keeping import kept
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import tell_watcher

if TYPE_CHECKING:
    from lanescope.sim.captured.jobs import JobMaker


def lanes_of(trace: Trace, command: int) -> Dispatch | None:
    """The trace's own, or else simulated from the capture. None if there can be none."""
    if (dispatch := trace.dispatch_of(command)) or trace.capture_of(command) is None:
        return dispatch
    if command not in _refusals(trace):
        try:
            return kept(trace, command, lambda: _simulated(trace, command))
        except InputError as error:
            _refusals(trace)[command] = str(error)
    return None


def groups_of_capture(trace: Trace, command: int, groups: Sequence[int]) -> Dispatch:
    """Runs only some of a captured kernel's work-groups. Raises InputError if it cannot."""
    from lanescope.sim.simulator import run

    job, _ = _job_maker(trace).job(command)
    dispatch = run(replace(job, only_groups=groups), tell_watcher)
    dispatch.command = command
    return dispatch


def why_no_lanes(trace: Trace, command: int) -> str:
    """For a captured kernel for which `lanes_of` has given None; otherwise empty."""
    return _refusals(trace).get(command, "")


def is_aside(trace: Trace, dispatch: Dispatch) -> bool:
    return trace.dispatch_of(dispatch.command) is None


def trace_step(trace: Trace, dispatch: Dispatch, own_step: int) -> int:
    return min(trace.steps.before(dispatch.command) + own_step, trace.steps.last(dispatch.command))


def _simulated(trace: Trace, command: int) -> Dispatch:
    from lanescope.sim.captured.unseen import run_captured

    job, _ = _job_maker(trace).job(command)
    return run_captured(trace, command, job, tell_watcher)


@derived()
def _job_maker(trace: Trace) -> "JobMaker":
    from lanescope.sim.captured.jobs import JobMaker
    from lanescope.sim.captured.options import ReplayOptions

    return JobMaker(trace, ReplayOptions())


@derived()
def _refusals(trace: Trace) -> dict[int, str]:
    return {}
