"""Reads any file that the window opens: a trace of any format, a launch file or a program."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lanescope.devices.model import DeviceModel
from lanescope.files import open_trace
from lanescope.files.samples import sample_folder
from lanescope.lessons.beside import launch_beside
from lanescope.lessons.editing import bare_launch, simulated, source_of
from lanescope.lessons.guessing.guess import SIZES, Guess, guessed
from lanescope.sim.launch.model import Launch
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.suffixes import LAUNCH_FILES, PROGRAMS
from lanescope.trace.errors import InputError
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress

LAUNCH_SUFFIXES = LAUNCH_FILES + PROGRAMS  # a program is given a first launch


class NamedTrace(NamedTuple):
    """A trace that is open already."""

    trace: Trace
    name: str


def is_sample(path: Path) -> bool:
    return path.parent == sample_folder()


def is_program(path: Path) -> bool:
    return path.suffix.lower() in PROGRAMS


def is_launch(path: Path) -> bool:
    return path.suffix.lower() in LAUNCH_SUFFIXES


class Loaded(NamedTuple):
    trace: Trace
    launch: Launch | None = None  # that was simulated to make it
    guess: Guess | None = None
    dispatch: int = 0  # the one to edit
    error: str = ""  # why the kernel did not run, so that the trace is empty
    note: str = ""  # on where the launch is from


def load(path: Path, progress: Progress, device: DeviceModel | None = None) -> Trace:
    """Safe on any thread. A launch is simulated on `device`, if one is given."""
    if (loaded := load_with_launch(path, progress, device)).error:
        raise InputError(loaded.error)
    return loaded.trace


def load_with_launch(path: Path, progress: Progress, device: DeviceModel | None = None) -> Loaded:
    """A kernel is loaded to be edited even if it does not build, or no launch of it runs."""
    if device and not is_launch(path):
        raise InputError(f"{path} is no launch file, so its device cannot be changed")
    if not is_launch(path):
        return Loaded(with_steps(open_trace(path, progress)))
    launch, guess, index, note = _read(path)
    if device:
        launch, guess = replace(launch, device=device), Guess(guess.keys - {"device"})
    try:
        if guess.keys:
            launch, guess = guessed(launch, guess, progress)
        trace = with_steps(simulated(launch, guess, progress))
    except InputError as error:
        if (unbuilt := _first_unbuilt(launch)) is None and not is_program(path):
            raise
        index = index if unbuilt is None else unbuilt
        source_of(launch, index)  # A damaged binary has no text to edit.
        return Loaded(Trace(Source.SIMULATED, launch.title), launch, guess, index, str(error), note)
    return Loaded(trace, launch, guess, index, note=note)


def _first_unbuilt(launch: Launch) -> int | None:
    for index, spec in enumerate(launch.dispatches):
        try:
            launch.module_of(spec)
        except InputError:
            return index
    return None


def read_any_launch(path: Path) -> Launch:
    launch, guess, *_ = _read(path)
    return guessed(launch, guess, ignore_progress)[0] if guess.keys else launch


def _read(path: Path) -> tuple[Launch, Guess, int, str]:
    if not is_program(path):
        return read_launch(path), Guess(), 0, ""
    launch, index, note = launch_beside(path)
    return (launch, Guess(), index, note) if launch else (bare_launch(path), Guess(SIZES), 0, note)


def with_steps(trace: Trace) -> Trace:
    """Numbers the steps now. That sorts every command, which would stall the GUI thread."""
    _ = trace.steps
    return trace
