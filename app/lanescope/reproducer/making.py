"""Makes a reproducer's folder from a captured launch."""

from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path

import numpy as np

from lanescope.capture.drivers import Driver
from lanescope.evidence.reruns import Crashed, Hung
from lanescope.reproducer.allowances import Allowance, allowances
from lanescope.reproducer.cutting import Cutter
from lanescope.reproducer.host_program import Files, add_data, host_files
from lanescope.reproducer.readme import Reproducer, plain, readme
from lanescope.rerunning.from_capture import launch_of, pointers_in
from lanescope.rerunning.judging import Simulated, simulate_capture
from lanescope.rerunning.launch import LEVEL_ZERO, OPENCL, Launch
from lanescope.rerunning.process import DriverProcess
from lanescope.rerunning.reruns import RerunOptions, rerun_launch, with_outputs
from lanescope.sim.captured.addresses import Addresses
from lanescope.sim.captured.jobs import Refused, refusal
from lanescope.trace.captures import Capture
from lanescope.trace.errors import InputError
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.wording.units import counted


@dataclass
class ReproducerOptions:
    expect_simulator: bool = False  # or else the recorded output
    api: str = ""  # by default the driver's, or else the recorded one
    driver: Driver | None = None  # to cut it down on, which runs the trace's code natively
    rerun: RerunOptions = field(default_factory=RerunOptions)


def write_reproducer(
    trace: Trace,
    command: int,
    folder: Path,
    options: ReproducerOptions,
    progress: Progress = ignore_progress,
) -> Reproducer:
    """Into a new or empty folder. Raises InputError."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already; name a new or empty folder")
    try:
        made, files = _make(trace, command, options, progress)
    except Refused as error:
        raise InputError(f"command {command} cannot be reproduced, because {error}") from None
    (folder / "data").mkdir(parents=True)
    for name, content in files.items():
        with (folder / name).open("xb") as stream:
            stream.write(content)
    return made


def _make(
    trace: Trace, command: int, options: ReproducerOptions, progress: Progress
) -> tuple[Reproducer, Files]:
    if reason := refusal(trace, command):
        raise Refused(reason)
    recorded_on, capture = trace.device_of(command), _capture(trace, command)
    made = Reproducer(_api(trace, command, options), recorded_on.name)
    simulated = None
    try:
        simulated = simulate_capture(trace, command, progress)
    except InputError as error:
        if options.expect_simulator:
            raise InputError(f"the simulator has no output for it: {error}") from None
        made.unsimulated = str(error)
    if options.expect_simulator and simulated:
        capture = with_outputs(capture, [each.data for each in simulated.buffers])
        trace = replace(trace, source=Source.SIMULATED, captures=[capture])
    elif not all(each.has_after for each in capture.snapshots):
        raise InputError("the capture holds no output to expect; add --expect simulator")
    if trace.source == Source.SIMULATED:
        made.expected_from = "the simulator"

    vendor = recorded_on.vendor
    if options.driver:
        with DriverProcess(options.driver, options.rerun.timeout_s, lambda: progress(0)) as process:
            made.device, vendor = process.facts.name, process.facts.vendor
            trace, simulated = _try(trace, command, simulated, process, options.rerun, made)
    launch, capture = launch_of(trace, command, made.api, vendor), _capture(trace, command)
    captured_variables = any(each.variable for each in launch.memories)
    made.lacks_variables = launch.code.has_variables and not captured_variables
    allowed = allowances(trace, capture, simulated, options.rerun.tolerance_of(launch.kernel))
    made.not_compared = tuple((a.name, a.why_not_compared) for a in allowed if a.why_not_compared)
    made.unbounded = sum(each.unbounded for each in allowed)
    if allowed and len(made.not_compared) == len(allowed):
        raise InputError("the tolerances leave out all of its memory, so it could never fail")
    made.not_compared += tuple(
        (f"{counted(each.ignored, 'value')} of {each.name}", "no bound can judge them")
        for each in allowed
        if each.ignored
    )
    files = host_files(launch, made.api, allowed)
    if made.api == OPENCL:
        files["device-name.txt"] = (made.device or recorded_on.name).encode()
    _add_expectations(files, trace, capture, launch, allowed)
    files["README.txt"] = readme(trace, command, launch, made, allowed).encode()
    return made, files


def _capture(trace: Trace, command: int) -> Capture:
    capture = trace.capture_of(command)
    assert capture is not None
    return capture


def _api(trace: Trace, command: int, options: ReproducerOptions) -> str:
    if options.driver:
        if options.api not in ("", options.driver.api):
            raise InputError(f"{options.driver.name} is no {options.api} driver")
        return options.driver.api
    recorded, program = trace.device_of(command).api, trace.program_of(command)
    by_code = OPENCL if program and program.source else LEVEL_ZERO
    return options.api or (recorded if recorded in (OPENCL, LEVEL_ZERO) else by_code)


def _try(
    trace: Trace,
    command: int,
    simulated: Simulated | None,
    process: DriverProcess,
    options: RerunOptions,
    made: Reproducer,
) -> tuple[Trace, Simulated | None]:
    """Runs it on the driver, and gives it cut down if it shows a fault there."""
    made.tried = whole = rerun_launch(trace, command, process, options)[0]
    ended_badly = isinstance(whole.failure, Crashed | Hung) and whole.failure.stage == "running"
    if simulated is None or not (ended_badly or (whole.verdict and not whole.passed)):
        return trace, simulated

    def shows_fault(cut: Trace) -> bool:
        result, _ = rerun_launch(cut, command, process, options)
        if result.outcome == whole.outcome:
            made.tried = result
        return made.tried is result

    cut = Cutter(trace, command, simulated).smallest(shows_fault)
    if prod(map(len, cut.box)) < (count := simulated.dispatch.geometry.group_count):
        made.box, made.group_count = cut.box[: simulated.job.dimensions], count
    return cut.trace, cut.simulated


def _add_expectations(
    files: Files, trace: Trace, capture: Capture, launch: Launch, allowed: list[Allowance]
) -> None:
    addresses = Addresses(trace, capture)
    for row, (snapshot, allowance) in enumerate(zip(capture.snapshots, allowed, strict=True)):
        expected = np.asarray(snapshot.after)
        pointers = pointers_in(expected, addresses) if launch.uses_addresses else []
        add_data(files, f"{row}.expected", expected.tobytes(), pointers)
        add_data(files, f"{row}.kinds", allowance.kinds.tobytes())
        add_data(files, f"{row}.tolerance", allowance.tolerance.tobytes())
        add_data(files, f"{row}.name", plain(allowance.name).encode())
