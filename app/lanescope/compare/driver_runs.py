"""Runs one program on several drivers, several times each, and compares each with the first."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product, zip_longest
from pathlib import Path

from lanescope.capture.drivers import find_driver
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.compare.comparing import compare
from lanescope.compare.model import Comparison, Difference, Kind, Options
from lanescope.compare.output_model import Rerunner
from lanescope.evidence import Caveat
from lanescope.evidence.differences import Cited
from lanescope.evidence.differences import structure as records
from lanescope.evidence.differences.outputs import OtherPrinted, Repeatability
from lanescope.rerunning.from_capture import launch_of
from lanescope.rerunning.process import DriverProcess, Failed
from lanescope.rerunning.reruns import RerunOptions
from lanescope.sim.captured.jobs import Refused
from lanescope.trace.api_trace import CommandFlag, CommandKind
from lanescope.trace.arrays import Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.statuses import failed_call, failed_work

_KEPT_OUTPUT_BYTES = 1 << 20
_LAST_LINES = 5
_CAPTURED_RUNS = 2  # to show whether a driver agrees with itself
_BY_SIGNAL = 128  # as a shell gives it, the status of a program that signal N ended is 128 + N


@dataclass(eq=False)
class DriverRuns:
    name: str
    driver: str  # as the user gave it
    printed: list[list[str]] = field(default_factory=list)  # the lines of each run
    timed: list[Trace] = field(default_factory=list)
    captured: list[Trace] = field(default_factory=list)
    failure: records.RunFailure | None = None  # why it was not run again
    caveats: list[Caveat] = field(default_factory=list)  # what it printed last, in a bad run
    told_capture: int = 1  # the captured run whose outputs the comparison tells of

    @property
    def traces(self) -> list[Trace]:
        return [*self.captured, *self.timed]


def run_on_drivers(
    template: RecordOptions,
    drivers: dict[str, str],
    runs: int,
    announce: Callable[[str], None],
) -> list[DriverRuns]:
    """`template.output` is a folder for the traces, and `drivers` maps a label to a driver.

    Drivers take turns, so that a busy machine slows all alike. The captured runs come first, and
    so warm the drivers' caches.
    """
    results = [DriverRuns(*each) for each in drivers.items()]
    captures = min(runs, _CAPTURED_RUNS) if template.capture else 0
    uncaptured = replace(template, capture=(), occurrences="")
    for stage, count, options in (("captured", captures, template), ("run", runs, uncaptured)):
        for number, result in product(range(1, count + 1), results):
            output = template.output / f"{result.name}-{stage}-{number}.lanescope"
            _remove_earlier(output)
            if not result.failure:
                announce(f"{result.name}: {stage} {number}")
                _record(result, replace(options, output=output, driver=result.driver))
    return results


def _remove_earlier(output: Path) -> None:
    """An earlier job's files must not pass for this one's, even where a run is left out."""
    for file in (output, output.with_suffix(".txt")):
        with suppress(OSError):  # which recording will meet too, and report
            file.unlink()


def _record(result: DriverRuns, options: RecordOptions) -> None:
    """Adds one run. What the program prints is kept in a file beside its trace."""
    recording, printed = Recording(options, piped=True), b""
    try:
        while (chunk := recording.read_output()) is not None:
            printed = (printed + chunk)[-_KEPT_OUTPUT_BYTES:]
    except BaseException:
        recording.discard()
        raise
    trace, status = recording.finish(), recording.status or 0
    with replacing(options.output.with_suffix(".txt")) as stream:
        stream.write(printed)

    (result.captured if options.capture else result.timed).append(trace)
    if recording.timed_out and options.timeout_s is not None:
        result.failure = records.TimedOut(options.timeout_s, _unfinished_kernel(trace))
    else:
        result.failure = _failure(trace, status)
    result.printed.append(printed.decode(errors="replace").strip().splitlines())
    last = result.printed[-1][-_LAST_LINES:]
    if last and (status or result.failure):
        result.caveats = [records.LastPrinted(tuple(last))]


def _failure(trace: Trace, status: int) -> records.RunFailure | None:
    """Why a run that ended by itself is of no use for comparing; None if it is of use."""
    if (number := status - _BY_SIGNAL) in signal.valid_signals():
        return records.Crashed(number, signal.strsignal(number) or "")
    if status and len(refused := failed_work(trace)):
        return records.ExitedAfterRefusal(status, failed_call(trace, refused[-1]))
    if not len(trace.commands):
        problem = Cited(trace.problems[0].evidence) if trace.problems else None
        return records.SubmittedNothing(status, problem)
    return None


def _unfinished_kernel(trace: Trace) -> str | None:
    commands = trace.commands
    kernels = commands.has(CommandFlag.UNKNOWN_OUTCOME) & (commands.kind == CommandKind.KERNEL)
    return trace.command_name(int(kernels.argmax())) if kernels.any() else None


def compare_drivers(
    results: Sequence[DriverRuns], options: Options, timeout_s: float | None = None
) -> list[Comparison]:
    """It may run the other drivers' launches on the first."""
    with ExitStack() as stack:

        @cache
        def baseline() -> DriverProcess | None:
            driver = find_driver(results[0].driver)
            with suppress(InputError):  # The simulator then stands in, as the coverage says.
                return stack.enter_context(
                    DriverProcess(driver, timeout_s or RerunOptions.timeout_s)
                )
            return None

        def rerun(trace: Trace, command: int) -> list[Bytes] | None:
            with suppress(Refused, Failed):
                if process := baseline():
                    launch = launch_of(trace, command, process.driver.api, process.facts.vendor)
                    return process.run(launch, 1).outputs[0]
            return None

        return [_compare(results[0], other, options, rerun) for other in results[1:]]


def _compare(a: DriverRuns, b: DriverRuns, options: Options, rerun: Rerunner) -> Comparison:
    (first_a, *more_a), (first_b, *more_b) = (each.timed or each.captured for each in (a, b))
    captured = list(zip(a.captured, b.captured, strict=False))
    failed = bool(a.failure or b.failure)
    tried_kernels = (first_a.commands.kind == CommandKind.KERNEL).any() or len(failed_work(first_a))
    if captured and tried_kernels and not failed:
        options = replace(options, require_outputs=True)
    judge = partial(compare, first_a, first_b, options, repeats=(more_a, more_b), rerun=rerun)
    comparison = judge(captured=captured[0] if captured else None)
    if len(captured) > 1 and not _outputs_fail(comparison):  # A race need not show every time.
        second = judge(captured=captured[1])
        if _outputs_fail(second):
            comparison, b.told_capture = second, 2
    comparison.a.label, comparison.b.label = a.name, b.name

    if failed:  # the other differences follow from the failure, but the outputs still count
        comparison.differences = [d for d in comparison.differences if d.kind == Kind.OUTPUT]
        comparison.caveats = []
    elif printed := _other_printed(a, b):
        comparison.differences.append(Difference(Kind.OUTPUT, printed, False))
    comparison.differences[:0] = [*_faults(a), *_faults(b)]
    comparison.differences.sort(key=lambda each: not each.matters)
    for side in (a, b):
        if comparison.first_difference and len(side.captured) > 1:
            own = compare(side.captured[0], side.captured[1], replace(options, replay=False))
            comparison.caveats.append(Repeatability(side.name, not own.first_difference))
    return comparison


def _outputs_fail(comparison: Comparison) -> bool:
    return any(each.matters and each.kind == Kind.OUTPUT for each in comparison.differences)


def _other_printed(a: DriverRuns, b: DriverRuns) -> OtherPrinted | None:
    """A line that changes from run to run on one driver, as a time does, says nothing."""
    for number, lines in enumerate(zip_longest(*a.printed, *b.printed), 1):
        in_a, in_b = set(lines[: len(a.printed)]), set(lines[len(a.printed) :])
        if len(in_a) == len(in_b) == 1 and in_a != in_b:
            return OtherPrinted(number, lines[0], lines[-1])
    return None


def _faults(side: DriverRuns) -> Iterator[Difference]:
    """What went wrong on one driver, whatever happened on the other."""

    def difference(fault: records.RunFault, matters: bool) -> Difference:
        evidence = records.OnOneDriver(side.name, fault)
        return Difference(Kind.STRUCTURE, evidence, matters, caveats=side.caveats)

    statuses = tuple(trace.details["exit_status"] for trace in side.traces)
    children = [trace.details["children_cut_short"] for trace in side.traces]
    if side.failure:
        yield difference(side.failure, True)
    elif len(set(statuses)) > 1:
        yield difference(records.UnsteadyStatus(statuses), True)
    elif len(set(map(bool, children))) > 1:
        yield difference(records.UnsteadyChildren(max(children)), True)
    elif statuses[0]:  # if the other driver's status differs, that is a difference of its own
        yield difference(records.ErrorStatus(statuses[0]), False)
