"""Runs one program on several drivers, several times each, and compares each with the first."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.compare.comparing import compare
from lanescope.compare.model import Comparison, Difference, Kind, Options
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing
from lanescope.trace.run import CommandFlag, CommandKind
from lanescope.trace.statuses import failed_work, spelled_failure

_KEPT_OUTPUT_BYTES = 1 << 20
_LAST_LINES = 5
_CAPTURED_RUNS = 2  # to show whether a driver agrees with itself
_BY_SIGNAL = 128  # as a shell gives it, the status of a program that signal N ended is 128 + N


@dataclass(eq=False)
class DriverRuns:
    name: str
    timed: list[Trace] = field(default_factory=list)
    captured: list[Trace] = field(default_factory=list)
    failure: str = ""  # why it was not run again, to follow the words "the program"
    last_words: str = ""  # what it printed last, in a run whose status was not 0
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

    Drivers take turns, so that a busy spell falls on all alike. The captured runs come first, and
    so warm the drivers' caches.
    """
    results = [DriverRuns(name) for name in drivers]
    captures = min(runs, _CAPTURED_RUNS) if template.capture else 0
    uncaptured = replace(template, capture=(), occurrences="")
    for sort, count, options in (("captured", captures, template), ("run", runs, uncaptured)):
        for number, result in product(range(1, count + 1), results):
            output = template.output / f"{result.name}-{sort}-{number}.lanescope"
            _remove_earlier(output)
            if not result.failure:
                announce(f"{result.name}: {sort} {number}")
                _record(result, replace(options, output=output, driver=drivers[result.name]))
    if not any(len(trace.commands) for result in results for trace in result.traces):
        first = results[0]
        raise InputError(f"on {first.name}, the program {first.failure}{first.last_words}")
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
    if recording.timed_out:
        result.failure = f"was stopped after {options.timeout_s:g} s.{_unfinished(trace)}"
    else:
        result.failure = _failure(trace, status)
    last = printed.decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
    if last and (status or result.failure):
        result.last_words = f" It printed: {' / '.join(last)}"


def _failure(trace: Trace, status: int) -> str:
    """Why a run that ended by itself is of no use for comparing; empty if it is of use."""
    if (number := status - _BY_SIGNAL) in signal.valid_signals():
        return f"crashed with signal {number} ({signal.strsignal(number)})."
    if status and len(refused := failed_work(trace)):
        return f"exited with status {status}, after {spelled_failure(trace, refused[-1])}."
    if not len(trace.commands):
        why = "".join(f" {problem.message.rstrip('.')}." for problem in trace.problems[:1])
        return f"submitted no command, and exited with status {status}.{why}"
    return ""


def _unfinished(trace: Trace) -> str:
    commands = trace.commands
    kernels = commands.has(CommandFlag.UNKNOWN_OUTCOME) & (commands.kind == CommandKind.KERNEL)
    if not kernels.any():
        return ""
    return f" Kernel {trace.command_name(int(kernels.argmax()))} was never seen to end."


def compare_drivers(results: Sequence[DriverRuns], options: Options) -> list[Comparison]:
    return [_compare(results[0], other, options) for other in results[1:]]


def _compare(a: DriverRuns, b: DriverRuns, options: Options) -> Comparison:
    (first_a, *more_a), (first_b, *more_b) = (each.timed or each.captured for each in (a, b))
    captured = list(zip(a.captured, b.captured, strict=False))
    failed = bool(a.failure or b.failure)
    tried_kernels = (first_a.commands.kind == CommandKind.KERNEL).any() or len(failed_work(first_a))
    if captured and tried_kernels and not failed:
        options = replace(options, require_outputs=True)
    judge = partial(compare, first_a, first_b, options, repeats=(more_a, more_b))
    comparison = judge(captured=captured[0] if captured else None)
    if len(captured) > 1 and not comparison.first_difference:  # A race need not show every time.
        second = judge(captured=captured[1])
        if second.first_difference:
            comparison, b.told_capture = second, 2
    comparison.a.label, comparison.b.label = a.name, b.name

    if failed:  # all else but the outputs that it did give follows from that
        comparison.differences = [d for d in comparison.differences if d.kind == Kind.OUTPUT]
        comparison.notes = []
    comparison.differences[:0] = [*_faults(a), *_faults(b)]
    comparison.differences.sort(key=lambda each: not each.matters)
    for side in (a, b):
        if comparison.first_difference and len(side.captured) > 1:
            own = compare(side.captured[0], side.captured[1], replace(options, replay=False))
            same = "other outputs each time" if own.first_difference else "the same outputs twice"
            comparison.notes.append(f"{side.name} gave {same}.")
    return comparison


def _faults(side: DriverRuns) -> Iterator[Difference]:
    """What went wrong on one driver, whatever happened on the other."""

    def fault(verb: str, what: str, matters: bool) -> Difference:
        message = f"On {side.name}, the program {what}{side.last_words}"
        return Difference(Kind.STRUCTURE, f"The program {verb} on {side.name}", message, matters)

    statuses = [trace.details["exit_status"] for trace in side.traces]
    children = [trace.details["children_cut_short"] for trace in side.traces]
    if side.failure:
        yield fault("fails", side.failure, True)
    elif len(set(statuses)) > 1:
        yield fault("is flaky", f"exited with the statuses {', '.join(map(str, statuses))}.", True)
    elif len(set(map(bool, children))) > 1:
        yield fault("is flaky", f"had a child cut short in some runs: {max(children)}.", True)
    elif statuses[0]:  # which matters, as a difference of its own, if the other's is another
        yield fault("reports an error", f"exited with status {statuses[0]}.", False)
