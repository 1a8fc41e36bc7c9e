"""Runs a trace's captured launches on a driver, each from its recorded inputs, and judges them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median_low
from typing import Any

import msgspec

from lanescope.capture.drivers import Driver
from lanescope.diagnose.measured import Figures
from lanescope.diagnose.replaying import replay
from lanescope.evidence import Caveat, kind_of, reruns
from lanescope.evidence.saved import SavedEvidence
from lanescope.rerunning import DEFAULT_REPEATS, DEFAULT_TIMEOUT_S
from lanescope.rerunning.from_capture import launch_of
from lanescope.rerunning.judging import explain_failure, judge_outputs
from lanescope.rerunning.launch import DeviceFacts
from lanescope.rerunning.outcome import trace_of_rerun
from lanescope.rerunning.probes.measuring import Measurer, Probing
from lanescope.rerunning.probes.overlap import batches
from lanescope.rerunning.process import DriverProcess, Failed
from lanescope.sim.captured.jobs import Refused
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.comparer.tolerances import Rule, Tolerance, tolerance_for
from lanescope.trace.api_trace import Device
from lanescope.trace.arrays import Bytes
from lanescope.trace.captures import Capture
from lanescope.trace.chunks import pack, replace_stored
from lanescope.trace.errors import InputError
from lanescope.trace.measured import Measurement
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.verdict import Agreement, Verdict
from lanescope.wording import render
from lanescope.wording.reruns import verdict_message

_LONGEST_TIMEOUT_S = 1e6


@dataclass
class RerunOptions:
    commands: Sequence[int] | None = None  # by default every captured one
    repeats: int = DEFAULT_REPEATS
    timeout_s: float = DEFAULT_TIMEOUT_S  # for each build, and each run
    tolerance: Tolerance = field(default_factory=Tolerance)
    rules: tuple[Rule, ...] = ()  # for some kernels or parameters, in its place
    device: str = ""  # of the driver's: its number, or a part of its name
    probe: bool = False

    def __post_init__(self) -> None:
        if self.repeats < 1:
            raise InputError("a launch must be run at least once")
        if not 0 < self.timeout_s <= _LONGEST_TIMEOUT_S:
            raise InputError(f"the timeout must be above 0 and at most {_LONGEST_TIMEOUT_S:,.0f} s")

    def tolerance_of(self, kernel: str) -> Callable[[str], Tolerance]:
        """By a parameter's name."""
        return partial(tolerance_for, self.rules, self.tolerance, kernel)


@dataclass
class RerunLaunch:
    """It has a `verdict`, or else a `failure` that says why not."""

    command: int
    kernel: str
    verdict: Verdict | None = None  # of its worst repeat
    failure: SavedEvidence | None = None
    durations_ns: list[int] = field(default_factory=list)  # measured by the driver
    is_steady: bool = True  # its repeats gave one output
    measurement: Measurement | None = None

    @property
    def passed(self) -> bool:
        if self.measurement and not self.measurement.is_sound:
            return False
        if self.verdict is None:
            return isinstance(self.failure, reruns.Ignored)
        return self.verdict.agreement is not Agreement.DIFFERENT and not self.verdict.is_open

    @property
    def duration_ns(self) -> int | None:
        """The median."""
        return median_low(self.durations_ns) if self.durations_ns else None

    @property
    def outcome(self) -> str:
        if self.verdict:
            return self.verdict.outcome
        if isinstance(self.failure, reruns.Crashed | reruns.Hung):
            return "crashed" if isinstance(self.failure, reruns.Crashed) else "timed out"
        if isinstance(self.failure, reruns.Ignored):
            return "ignored"
        return "not compared" if isinstance(self.failure, reruns.NoReference) else "not run"

    @property
    def message(self) -> str:
        if self.verdict:
            return self.verdict.message
        assert self.failure is not None
        return render(reruns.NoVerdict(self.failure)).message

    def to_json(self) -> dict[str, Any]:
        evidence = self.verdict.evidence if self.verdict else self.failure
        assert evidence is not None
        row = {
            "command": self.command,
            "kernel": self.kernel,
            "verdict": self.outcome,
            "message": self.message,
            "duration_ns": self.duration_ns,
            "durations_ns": self.durations_ns,
            "kind": kind_of(evidence),
            "evidence": msgspec.to_builtins(evidence),
        }
        if verdict := self.verdict:
            row |= {"max_ulps": verdict.max_ulps, "differing": verdict.differing_elements}
            for name in ("reason", "caveats", "coverage"):
                row[name] = msgspec.to_builtins(getattr(verdict, name))
        return row


@dataclass(repr=False)
class Rerun:
    trace: Trace  # with this device's times and outputs, from the same inputs
    device: Device
    launches: list[RerunLaunch]

    @property
    def passed(self) -> bool:
        return bool(self.launches) and all(each.passed for each in self.launches)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            each.to_json()
            | {"device": self.device.name}
            | {"measured": each.measurement and Figures(self.trace, each.measurement).to_json()}
            for each in self.launches
        ]

    def __repr__(self) -> str:
        agreeing = sum(each.passed for each in self.launches)
        return f"<Rerun on {self.device.name!r}: {agreeing} of {len(self.launches)} agree>"


def rerun_trace(
    trace: Trace,
    driver: Driver,
    options: RerunOptions | None = None,
    progress: Progress = ignore_progress,
) -> Rerun:
    """Runs the trace's code natively. Raises InputError if the driver does not start, or has no
    probes where they are asked for."""
    options = options or RerunOptions()
    commands = options.commands
    if commands is None:
        commands = [each.command for each in trace.captures]
    # In the order in which they ran, for the sake of program-scope variables.
    commands = sorted(set(commands), key=trace.steps.turn.__getitem__)
    launches: list[RerunLaunch] = []
    captures: list[Capture] = []
    durations_ns: dict[int, int | None] = {}  # of those that ran
    probings: dict[int, Probing] = {}
    parts = max(len(commands), 1) * (1 + options.probe)

    def waiting() -> None:
        progress((len(launches) + len(probings)) / parts)

    with DriverProcess(
        driver, options.timeout_s, waiting, device=options.device, probing=options.probe
    ) as process:
        device = _device(process.facts, driver)
        if options.probe and not process.facts.has_probes:
            raise InputError(
                f"the driver {driver.name} has no probes: they are added to the PTX that NVIDIA's "
                "OpenCL driver makes. It can rerun the launches without them."
            )
        for done, command in enumerate(commands):
            waiting()
            own = part_of(progress, done, parts)
            launch, outputs = rerun_launch(trace, command, process, options, own)
            launches.append(launch)
            if capture := trace.capture_of(command):
                captures.append(with_outputs(capture, outputs))
            if outputs is not None:
                durations_ns[command] = launch.duration_ns
        launches.sort(key=lambda each: each.command)
        captures.sort(key=lambda each: each.command)
        if options.probe:
            ran = [each for each in launches if each.command in durations_ns]
            _probe(replace(trace, captures=captures), ran, process, options, probings)
    result = trace_of_rerun(trace, device, captures, durations_ns, probings)
    # Lanes that it had are simulated again, on this device's model and with its registers.
    if simulated := [each for each in probings if trace.dispatch_of(each)]:
        result = replay(result, ReplayOptions(commands=simulated), lambda _: waiting()).trace
    return Rerun(result, device, launches)


def _probe(
    trace: Trace,
    launches: list[RerunLaunch],
    process: DriverProcess,
    options: RerunOptions,
    probings: dict[int, Probing],
) -> None:
    """Fills `probings`: each launch alone, and then together those that might overlap."""
    unsteady = {each.command for each in launches if not each.is_steady}
    measurer = Measurer(trace, unsteady, process, options.repeats, options.tolerance_of)
    for launch in launches:
        process.waiting()
        probings[launch.command] = measurer.alone(launch.command, launch.duration_ns or 0)
        launch.measurement = probings[launch.command].measurement
    timed = [command for command, each in probings.items() if len(each.measurement.groups)]
    for batch in batches(trace, timed):
        measurer.together(batch, [probings[each.command] for each in batch])


def rerun_launch(
    trace: Trace,
    command: int,
    process: DriverProcess,
    options: RerunOptions,
    progress: Progress = ignore_progress,
) -> tuple[RerunLaunch, list[Bytes] | None]:
    """With the outputs that its verdict tells of, if it ran."""
    result = RerunLaunch(command, trace.command_name(command))
    tolerance_of = options.tolerance_of(result.kernel)
    if tolerance_of("").ignore:
        result.failure = reruns.Ignored()
        return result, None
    try:
        launch = launch_of(trace, command, process.driver.api, process.facts.vendor)
        runs = process.run(launch, options.repeats)
    except (Refused, Failed) as error:
        result.failure = explain_failure(trace, command, error.reason, progress)
        return result, None
    result.durations_ns, result.is_steady = runs.durations_ns, len(runs.outputs) == 1
    capture = trace.capture_of(command)
    assert capture is not None
    for outputs in runs.outputs:
        result.verdict = judge_outputs(trace, capture, outputs, tolerance_of, progress)
        if not result.passed:
            break
    if verdict := result.verdict:
        if not result.is_steady:
            verdict.caveats.append(reruns.RepeatsDiffer(len(runs.outputs), runs.run_count))
        if not result.passed and launch.pointer_count:
            verdict.caveats.append(reruns.PointersMoved(launch.pointer_count))
        assert verdict.evidence is not None
        remarks: list[Caveat] = [*filter(None, [verdict.reason]), *verdict.caveats]
        simulated = trace.source == Source.SIMULATED
        verdict.message = verdict_message(verdict.evidence, remarks, simulated=simulated)
    else:
        result.failure = reruns.NoReference()
    return result, outputs


def with_outputs(capture: Capture, outputs: Sequence[Bytes] | None) -> Capture:
    """Packed, so that a long rerun keeps little in memory. With no outputs, it has none."""
    afters = map(pack, outputs) if outputs is not None else (None for _ in capture.snapshots)
    pairs = zip(capture.snapshots, afters, strict=True)
    return replace(capture, snapshots=[replace_stored(each, after=after) for each, after in pairs])


def _device(facts: DeviceFacts, driver: Driver) -> Device:
    figures = facts.is_cpu, facts.units, facts.subgroup_width
    return Device(facts.name, driver.api, facts.vendor, facts.driver, *figures)
