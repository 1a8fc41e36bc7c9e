"""Reads any file that the window opens: a trace of any format, a launch file or a program."""

from pathlib import Path
from typing import NamedTuple

from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.lessons.editing import launch_of_program
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.suffixes import LAUNCH_FILES, PROGRAMS
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress

LAUNCH_SUFFIXES = LAUNCH_FILES + PROGRAMS  # a program is given a first launch


class NamedTrace(NamedTuple):
    """A trace that is open already."""

    trace: Trace
    name: str


def is_sample(path: Path) -> bool:
    return path.parent == sample_folder()


def is_launch(path: Path) -> bool:
    return path.suffix.lower() in LAUNCH_SUFFIXES


def load(path: Path, progress: Progress) -> Trace:
    """Safe on any thread."""
    return load_with_launch(path, progress)[0]


def load_with_launch(path: Path, progress: Progress) -> tuple[Trace, Launch | None]:
    """The trace, and the launch that was simulated to make it, if one was."""
    if not is_launch(path):
        return with_steps(open_trace(path, progress)), None
    from lanescope.sim.launch.simulate import simulate

    launch = launch_of_program(path) if path.suffix.lower() in PROGRAMS else read_launch(path)
    return with_steps(simulate(launch, progress)), launch


def with_steps(trace: Trace) -> Trace:
    """Numbers the steps now. That sorts every command, which would stall the GUI thread."""
    _ = trace.steps
    return trace
