"""Runs launches with each kind of probe, and checks that their outputs stay the same."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from lanescope.rerunning.from_capture import launch_of
from lanescope.rerunning.judging import judge_outputs
from lanescope.rerunning.launch import Counts, Launch, Probe, Queued, Readings, Run, Times
from lanescope.rerunning.probes.overlap import Member
from lanescope.rerunning.process import DriverProcess, Failed
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.trace.measured import MeasuredGroups, Measurement, ProbedRun
from lanescope.trace.model import Trace
from lanescope.trace.verdict import Agreement

Result = TypeVar("Result")


@dataclass
class Probing:
    """A launch's measurement, and what else the probes learnt of it."""

    measurement: Measurement
    shape: dict[str, int] = field(default_factory=dict)  # columns of its row of `Shapes`
    local_size: tuple[int, ...] = ()
    span_ns: tuple[int, int] | None = None  # within its joint run without probes


@dataclass
class Measurer:
    trace: Trace  # whose captures hold the outputs of runs without probes
    unsteady: Collection[int]  # the launches whose outputs differed among those runs
    process: DriverProcess
    repeats: int
    tolerance_of: Callable[[str], Callable[[str], Tolerance]]  # by kernel, then by parameter

    def alone(self, command: int, duration_ns: int) -> Probing:
        measured = Measurement(command, duration_ns)
        probing, launch = Probing(measured), self._launch(command)
        if readings := self._probe(command, replace(launch, probe=Probe.TIMING), measured.timing):
            times = readings.found
            assert isinstance(times, Times)
            measured.group_count = times.group_count
            (measured.groups,) = _from_first_start([times.groups])
            probing.local_size = times.local_size[: len(launch.global_size)]
            sides = zip(("local_x", "local_y", "local_z"), times.local_size, strict=True)
            probing.shape = dict(sides, local_bytes=times.local_bytes, registers=readings.registers)
            launch = replace(launch, local_size=probing.local_size)  # if the driver chose it
        counting = replace(launch, probe=Probe.COUNTING)
        if readings := self._probe(command, counting, measured.counting):
            assert isinstance(readings.found, Counts)
            measured.files, (measured.lines, measured.lanes) = readings.files, readings.found
            probing.shape["registers"] = readings.registers
        return probing

    def together(self, batch: Sequence[Member], probings: Sequence[Probing]) -> None:
        """Puts the work-groups of a joint run in place of each launch's own."""
        commands, queued = [each.command for each in batch], []
        for member, probing in zip(batch, probings, strict=True):
            queue = int(self.trace.commands.queue[member.command])
            launch = replace(self._launch(member.command), local_size=probing.local_size)
            in_order = self.trace.queues[queue].in_order is not False
            queued.append(Queued(launch, queue, in_order, member.after))
        probed = [each._replace(launch=replace(each.launch, probe=Probe.TIMING)) for each in queued]
        notes = [each.measurement.timing for each in probings]
        try:
            plain = [list(map(_bare, runs)) for runs in self.process.each_run(queued, self.repeats)]
            timed = [
                list(map(self.check, commands, runs, notes))
                for runs in self.process.each_run(probed, self.repeats)
            ]
        except Failed as failure:
            for probing in probings:
                probing.measurement.together_failure = failure.reason
            return
        plain_runs = _median(plain, _joint_ns)
        first_ns = min(each.start_ns for each in plain_runs)
        tables = _from_first_start(list(map(_groups_of, _median(timed, _joint_ns))))
        for probing, run, groups in zip(probings, plain_runs, tables, strict=True):
            probing.measurement.groups, probing.measurement.together = groups, commands
            probing.span_ns = run.start_ns - first_ns, _end_ns(run) - first_ns

    def _launch(self, command: int) -> Launch:
        return launch_of(self.trace, command, self.process.driver.api, self.process.facts.vendor)

    def _probe(self, command: int, launch: Launch, note: ProbedRun) -> Readings | None:
        """Those of the run that took the median time."""
        note.output = Agreement.IDENTICAL
        try:
            runs = self.process.each_run(launch, self.repeats)
            run = _median((self.check(command, each, note) for each in runs), _duration_ns)
        except Failed as failure:
            note.failure, note.output = failure.reason, None
            return None
        assert run.readings is not None
        note.duration_ns, note.registers = _duration_ns(run), run.readings.probed_registers
        return run.readings

    def check(self, command: int, run: Run, note: ProbedRun) -> Run:
        """Notes the worst agreement so far, or that it cannot be told."""
        if note.output not in (None, Agreement.DIFFERENT):
            capture = self.trace.capture_of(command)
            assert capture is not None
            tolerance_of = self.tolerance_of(self.trace.command_name(command))
            verdict = judge_outputs(self.trace, capture, run.outputs, tolerance_of)
            assert verdict is not None
            if verdict.agreement is Agreement.DIFFERENT and command in self.unsteady:
                note.output = None
            elif verdict.agreement is not Agreement.IDENTICAL:
                note.output = verdict.agreement
        return _bare(run)


def _bare(run: Run) -> Run:
    return run._replace(outputs=[])


def _median(results: Iterable[Result], key: Callable[[Result], int]) -> Result:
    ranked = sorted(results, key=key)
    return ranked[(len(ranked) - 1) // 2]


def _duration_ns(run: Run) -> int:
    return run.duration_ns or 0


def _end_ns(run: Run) -> int:
    return run.start_ns + _duration_ns(run)


def _joint_ns(runs: list[Run]) -> int:
    return max(map(_end_ns, runs)) - min(each.start_ns for each in runs)


def _groups_of(run: Run) -> MeasuredGroups:
    assert run.readings is not None and isinstance(run.readings.found, Times)
    return run.readings.found.groups


def _from_first_start(tables: list[MeasuredGroups]) -> list[MeasuredGroups]:
    zero = min(int(each.start_ns.min()) for each in tables)
    return [t.replace(start_ns=t.start_ns - zero, end_ns=t.end_ns - zero) for t in tables]
