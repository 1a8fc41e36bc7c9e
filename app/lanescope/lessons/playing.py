"""Makes a step's runs without a window."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.lessons.editing import fitted
from lanescope.lessons.lesson import Change, Step
from lanescope.lessons.measures import Run
from lanescope.replay.listing import first_step_with
from lanescope.sim import simulator
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.progress import Progress, ignore_progress


def trace_path(name: str, folder: Path) -> Path:
    """A sample, or else a file beside the lesson."""
    sample = sample_folder() / f"{name}.lanescope"
    return sample if sample.is_file() else folder / name


def run_of(start: Launch | str, folder: Path, progress: Progress = ignore_progress) -> Run:
    """With its cursor at the end."""
    if isinstance(start, str):
        trace = open_trace(trace_path(start, folder), progress)
        return Run(trace, trace.steps.count)
    launch = fitted(start)
    trace = simulate(launch, progress)
    return Run(trace, trace.steps.count, launch=launch)


@lru_cache(2)
def first_run(step: Step) -> Run:
    return with_cursor(run_of(step.start, step.folder), step.first)


@lru_cache(2)
def last_run(step: Step) -> Run:
    """After the step's own change, or with its solution."""
    if not step.change.makes_another_run:
        return with_cursor(first_run(step), step.change)
    return with_cursor(run_of(step.end, step.folder), step.change)


def with_cursor(run: Run, change: Change) -> Run:
    """The run, at the step and work-item that a change names. Raises InputError if it has none."""
    step, lane = run.step, run.lane
    if change.focus is not None:
        geometry = run.dispatch.geometry
        if (found := geometry.lane_of((change.focus, *geometry.offset[1:]))) is None:
            raise InputError(f"focus: there is no work-item {change.focus}")
        lane = found
    if change.go_to:
        if not (own_step := first_step_with(run.dispatch, change.go_to)):
            raise InputError(f"go_to: no instruction or line that ran has {change.go_to!r}")
        if change.focus is not None:
            own_step = _first_step_like(run.dispatch, own_step, lane)
        step = run.trace.steps.before(run.dispatch.command) + own_step
    return Run(run.trace, step, lane, run.launch)


def _first_step_like(dispatch: Dispatch, step: int, lane: int) -> int:
    """The first at which a lane runs the instruction of `step`; or `step`, if it never does."""
    code = simulator.detail_at(dispatch, step).code_at(step)
    if summary := dispatch.summary:
        own = summary.steps_of(lane // dispatch.geometry.lanes_per_group)
        dispatch = simulator.detail_at(dispatch, own.start)
    runs = dispatch.runs
    for row in np.flatnonzero((runs.code <= code) & (code < runs.code + runs.length)).tolist():
        if lane in dispatch.lanes_of(row):
            return int(runs.steps_before[row]) + code - int(runs.code[row]) + 1
    return step
