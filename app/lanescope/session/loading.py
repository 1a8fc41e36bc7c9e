"""Reads any file that the window opens: a trace of any format, a launch file or a program."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lanescope.devices.model import DeviceModel
from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.lessons.editing import launch_of_program
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.suffixes import LAUNCH_FILES, PROGRAMS
from lanescope.trace.errors import InputError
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


def load(path: Path, progress: Progress, device: DeviceModel | None = None) -> Trace:
    """Safe on any thread. A launch is simulated on `device`, if one is given."""
    return load_with_launch(path, progress, device)[0]


def load_with_launch(
    path: Path, progress: Progress, device: DeviceModel | None = None
) -> tuple[Trace, Launch | None]:
    """The trace, and the launch that was simulated to make it, if one was."""
    if device and not is_launch(path):
        raise InputError(f"{path} is no launch file, so its device cannot be changed")
    if not is_launch(path):
        return with_steps(open_trace(path, progress)), None
    from lanescope.sim.launch.simulate import simulate

    launch = read_any_launch(path)
    launch = replace(launch, device=device or launch.device)
    return with_steps(simulate(launch, progress)), launch


def read_any_launch(path: Path) -> Launch:
    return launch_of_program(path) if path.suffix.lower() in PROGRAMS else read_launch(path)


def with_steps(trace: Trace) -> Trace:
    """Numbers the steps now. That sorts every command, which would stall the GUI thread."""
    _ = trace.steps
    return trace
