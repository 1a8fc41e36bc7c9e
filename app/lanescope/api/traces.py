"""Ways to get a trace: open one, record a program, simulate a launch, or replay captures."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, TypeVar
from uuid import uuid4

from lanescope.devices.model import load_device
from lanescope.files import open_trace
from lanescope.trace.errors import InputError
from lanescope.trace.file import check_may_save, save_trace
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from lanescope.sim.launch.model import Launch

AnyPath = str | os.PathLike[str]
Settings = TypeVar("Settings", bound="DataclassInstance")


def open(  # as gzip.open is named
    path: AnyPath,
    *,
    time_range_ns: tuple[int, int] | None = None,
    progress: Progress = ignore_progress,
) -> Trace:
    """Opens a `.lanescope` file, or imports another profiler's trace."""
    return open_trace(Path(path), progress, time_range_ns=time_range_ns)


def opened(trace: Trace | AnyPath) -> Trace:
    return trace if isinstance(trace, Trace) else open(trace)


def record(
    command: AnyPath | Sequence[AnyPath],
    output: AnyPath | None = None,
    *,
    capture: str | Sequence[str] = (),
    occurrences: str = "",
    budget_bytes: int | None = None,
    driver: str = "",
    directory: AnyPath | None = None,
    timeout_s: float | None = None,
) -> Trace:
    """Runs a program under the tracers, as `lanescope record` does.

    A `command` that is one string is split into words as a shell would, but no shell runs it. A
    program that fails still gives its trace, with its status in `trace.details["exit_status"]`.
    """
    from lanescope.capture.options import RecordOptions
    from lanescope.capture.recording import Recording

    if isinstance(command, str | os.PathLike):
        command = shlex.split(command) if isinstance(command, str) else [command]
    scratch = Path(gettempdir(), f"lanescope-{uuid4().hex}.lanescope")
    options = RecordOptions(
        [os.fspath(word) for word in command],
        checked_output(output) or scratch,
        driver,
        [capture] if isinstance(capture, str) else capture,
        occurrences,
        directory=None if directory is None else Path(directory),
        timeout_s=timeout_s,
    )
    recording = Recording(_given(options, budget_bytes=budget_bytes))
    try:
        return recording.finish()
    except KeyboardInterrupt:
        recording.discard()
        raise
    finally:
        scratch.unlink(missing_ok=True)


def simulate(
    launch: "Launch | AnyPath",
    output: AnyPath | None = None,
    *,
    device: AnyPath | None = None,
    schedule: str | None = None,
    seed: int | None = None,
    build_options: str | None = None,
    max_steps: int | None = None,
    progress: Progress = ignore_progress,
) -> Trace:
    """Simulates a launch file, as `lanescope sim` does. What is not given is the launch's own.

    What a kernel printed is in its dispatch's `printed`.
    """
    from lanescope.sim.launch import simulate as simulator
    from lanescope.sim.launch.model import Launch
    from lanescope.sim.launch.reading import read_launch

    destination = checked_output(output)
    if not isinstance(launch, Launch):
        launch = read_launch(Path(launch), build_options)
    launch = _given(
        launch,
        device=device and load_device(os.fspath(device)),
        schedule=schedule,
        seed=seed,
        build_options=build_options,
        max_steps=max_steps,
    )
    return _saved(simulator.simulate(launch, progress), destination)


def replay_kernels(
    trace: Trace | AnyPath,
    output: AnyPath | None = None,
    *,
    kernel: str = "*",
    commands: Sequence[int] = (),
    device: AnyPath | None = None,
    schedule: str | None = None,
    seed: int | None = None,
    groups: Sequence[int] | None = None,
    ulps: int | None = None,
    max_steps: int | None = None,
    progress: Progress = ignore_progress,
) -> Trace:
    """The trace with lanes for its captured dispatches, as `lanescope replay` makes it.

    Each dispatch's `verdict` compares it with the device. A launch that cannot be replayed has no
    dispatch; if none can, this raises `InputError` with the reasons.
    """
    from lanescope.diagnose.replaying import chosen_captures, replay
    from lanescope.sim.captured.options import ReplayOptions
    from lanescope.sim.comparer.tolerances import Tolerance

    destination, trace = checked_output(output), opened(trace)
    options = _given(
        ReplayOptions(chosen_captures(trace, commands, kernel)),
        device=device and load_device(os.fspath(device)),
        schedule=schedule,
        seed=seed,
        groups=groups,
        tolerance=Tolerance(ulps),
        max_steps=max_steps,
    )
    done = replay(trace, options, progress)
    if not done.replayed:
        reasons = (f"{trace.command_name(each)}: {why}" for each, why in done.refused.items())
        raise InputError("\n".join(["nothing could be replayed", *dict.fromkeys(reasons)]))
    return _saved(done.trace, destination)


def _given(settings: Settings, **changes: object) -> Settings:
    return replace(settings, **{name: each for name, each in changes.items() if each is not None})


def checked_output(output: AnyPath | None) -> Path | None:
    if output is None:
        return None
    check_may_save(Path(output))
    return Path(output)


def _saved(trace: Trace, destination: Path | None) -> Trace:
    if destination:
        save_trace(trace, destination)
    return trace
