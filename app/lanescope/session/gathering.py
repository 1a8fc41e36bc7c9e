"""Gathers versions of a kernel from traces, launch files and the editor's runs."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lanescope.devices.model import DeviceModel
from lanescope.diagnose.cost.kernel import Measured, chosen_launches, kernel_cost, names_of
from lanescope.diagnose.cost.versions import Version
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.replaying import replay
from lanescope.session.loading import is_launch, load, read_any_launch
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.wording.names import short

MOST_VERSIONS = 16


@dataclass(frozen=True)
class Source:
    """Where one version comes from, or one for each kernel there."""

    of: Path | Launch | Trace
    name: str = ""  # by default that of its kernel, or where that says too little, of its file
    choice: str = "*"  # a glob of kernels' names, or a command as '#4'
    origin: Path | None = None  # the file that a launch or a trace was read from

    @property
    def file(self) -> Path | None:
        return self.of if isinstance(self.of, Path) else self.origin


@dataclass(frozen=True, eq=False, repr=False)
class Gathered(Version):
    source: Source  # of it alone, with the name that it has unless another has that too


def parse_source(text: str, name: str = "") -> Source:
    """From `[NAME=]FILE[:KERNEL]` or `[NAME=]FILE:#COMMAND`. A file of that very name wins."""
    for start in (0, *(sign.end() for sign in re.finditer("=", text))):
        for end in (len(text), *(colon.start() for colon in re.finditer(":", text))):
            if os.path.isfile(text[start:end]):  # noqa: PTH113  # which takes any text
                named = name or text[:start].removesuffix("=")
                return Source(Path(text[start:end]), named, text[end + 1 :] or "*")
    raise InputError(f"cannot read {text}: there is no such file")


def versions_of(
    sources: Sequence[Source],
    device: DeviceModel | None = None,
    driver: str = "",
    progress: Progress = ignore_progress,
) -> list[Gathered]:
    """Launches are simulated, and captured kernels replayed, on `device` if one is given.

    With `driver`, each is also run natively on that driver, and timed.
    """
    found: list[Gathered] = []
    for turn, source in enumerate(sources):
        own = part_of(progress, turn, len(sources))
        try:
            trace, commands = _with_lanes(source, device, bool(driver), part_of(own, 0, 2))
            timed = _timed(trace, commands, driver) if driver else {}
        except InputError as error:
            origin = f"{_origin(source)}: "  # with which a file's reader has begun already
            raise InputError(origin + str(error).removeprefix(origin)) from error
        findings = all_findings(trace, part_of(own, 1, 2))
        for dispatch in filter(None, map(trace.dispatch_of, commands)):
            kernel = kernel_cost(trace, dispatch, findings)
            kernel = replace(kernel, measured=timed.get(dispatch.command, kernel.measured))
            named = f"{source.name}: " * bool(source.name) + short(dispatch.kernel)
            name = source.name if source.name and len(commands) == 1 else named
            found.append(
                Gathered(name, kernel, replace(source, name=name, choice=f"#{dispatch.command}"))
            )
        if len(found) > MOST_VERSIONS:
            raise InputError(f"at most {MOST_VERSIONS} kernels fit side by side: use FILE:KERNEL")
    return told_apart(found)


def lanes_or_captures(trace: Trace) -> list[int]:
    """The commands that can be versions."""
    return sorted({each.command for each in trace.dispatches} | {c.command for c in trace.captures})


def _with_lanes(
    source: Source, device: DeviceModel | None, will_run: bool, progress: Progress
) -> tuple[Trace, list[int]]:
    given = source.of
    if isinstance(given, Path):
        given = read_any_launch(given) if is_launch(given) else load(given, progress)
    if isinstance(given, Launch):
        from lanescope.rerunning.launch_files import captured_launch
        from lanescope.sim.launch.simulate import simulate

        launch = replace(given, device=device) if device else given
        given, device = (captured_launch if will_run else simulate)(launch, progress), None
    trace, commands = given, chosen_launches(given, lanes_or_captures(given), source.choice)
    if len(commands) > MOST_VERSIONS:
        raise InputError(
            f"{len(commands):,} kernels are too many to set side by side. Choose among them with "
            f"FILE:KERNEL; there are: {names_of(trace, commands)}"
        )
    lacking = [
        each
        for each in commands
        if (dispatch := trace.dispatch_of(each)) is None
        or (device is not None and dispatch.device != device.to_dict())
    ]
    if any(trace.capture_of(each) is None for each in lacking):
        raise InputError("it was simulated on another device: give its launch file")
    if lacking:
        done = replay(trace, ReplayOptions(lacking, device), progress)
        for command, why in done.refused.items():
            raise InputError(f"{short(trace.command_name(command))} cannot be replayed: {why}")
        trace = done.trace
    return trace, commands


def _timed(trace: Trace, commands: list[int], driver: str) -> dict[int, Measured]:
    from lanescope.capture.drivers import find_driver
    from lanescope.rerunning.reruns import RerunOptions, rerun_trace

    if any(trace.capture_of(each) is None for each in commands):
        raise InputError("only a launch file or a captured kernel can run on a driver")
    done = rerun_trace(trace, find_driver(driver), RerunOptions(commands))
    timed = {}
    for each in done.launches:
        if each.duration_ns is None:
            raise InputError(f"{short(each.kernel)} did not run on {driver}: {each.message}")
        timed[each.command] = Measured(each.duration_ns, done.device.name, is_wrong=not each.passed)
    return timed


def _origin(source: Source) -> str:
    return str(source.of) if isinstance(source.of, Path) else source.name or source.of.title


def told_apart(versions: Sequence[Gathered]) -> list[Gathered]:
    """Versions of one name take their files' names, or else their commands, or their places."""
    namings: list[Callable[[Gathered], str]] = [
        lambda each: each.source.file.stem if each.source.file else each.source.name,
        lambda each: f"{each.source.name} {each.source.choice}",
        lambda each: f"{each.source.name} ({versions.index(each) + 1})",
    ]

    def name_of(version: Gathered) -> str:
        alike = [each for each in versions if each.source.name == version.source.name]
        apart = (name for name in namings if len(set(map(name, alike))) == len(alike))
        return version.source.name if len(alike) == 1 else next(apart)(version)

    return [replace(each, name=name_of(each)) for each in versions]
