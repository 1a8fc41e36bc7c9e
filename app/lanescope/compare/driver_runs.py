"""Runs one program on several drivers, several times each, and compares each with the first."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.compare.comparing import compare
from lanescope.compare.model import Comparison, Difference, Kind, Options
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.output import replacing

_KEPT_OUTPUT_BYTES = 1 << 20
_LAST_LINES = 5


@dataclass(eq=False)
class DriverRuns:
    name: str
    timed: list[Trace] = field(default_factory=list)
    captured: list[Trace] = field(default_factory=list)
    failure: str = ""  # why it was not run again


def run_on_drivers(
    template: RecordOptions,
    drivers: dict[str, str],
    runs: int,
    timeout_s: float | None,
    announce: Callable[[str], None],
) -> list[DriverRuns]:
    """`template.output` is a folder for the traces, and `drivers` maps a label to a driver.

    Drivers take turns, so that a busy spell falls on all alike. The captured runs come first, and
    so warm the drivers' caches. There are two, to show whether a driver agrees with itself.
    """
    results = [DriverRuns(name) for name in drivers]
    rounds = [("captured", n) for n in range(min(runs, 2) if template.capture else 0)]
    for sort, number in [*rounds, *(("run", n) for n in range(runs))]:
        for result in (each for each in results if not each.failure):
            announce(f"{result.name}: {sort} {number + 1}")
            output = template.output / f"{result.name}-{sort}-{number + 1}.lanescope"
            options = replace(template, output=output, driver=drivers[result.name])
            if sort == "run":
                options = replace(options, capture=(), occurrences="")
            trace, result.failure = _record(options, timeout_s)
            (result.timed if sort == "run" else result.captured).append(trace)
        if not len((results[0].timed or results[0].captured)[0].commands):
            raise InputError(f"on {results[0].name}, the program {results[0].failure}")
    return results


def _record(options: RecordOptions, timeout_s: float | None) -> tuple[Trace, str]:
    """What the program prints is kept in a file beside its trace."""
    recording, printed, stops = Recording(options, piped=True), b"", 0
    deadline = time.monotonic() + (timeout_s or float("inf"))
    try:
        while (chunk := recording.read_output()) is not None:
            printed = (printed + chunk)[-_KEPT_OUTPUT_BYTES:]
            if time.monotonic() > deadline + stops:  # ever less gently, a second apart
                recording.stop()
                stops += 1
    except BaseException:
        recording.discard()
        raise
    trace = recording.finish()
    with replacing(Path(options.output).with_suffix(".txt")) as stream:
        stream.write(printed)
    if stops:
        failure = f"was stopped after {timeout_s:g} s."
    elif not len(trace.commands):
        failure = f"submitted no command, and exited with status {recording.status}."
        failure += "".join(f" {problem.message}" for problem in trace.problems[:1])
    else:
        return trace, ""
    last = printed.decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
    return trace, failure + (" It printed: " + " / ".join(last) if last else "")


def compare_drivers(results: Sequence[DriverRuns], options: Options) -> list[Comparison]:
    return [_compare(results[0], other, options) for other in results[1:]]


def _compare(a: DriverRuns, b: DriverRuns, options: Options) -> Comparison:
    (first_a, *more_a), (first_b, *more_b) = (each.timed or each.captured for each in (a, b))
    captured = (a.captured[0], b.captured[0]) if a.captured and b.captured else None
    comparison = compare(first_a, first_b, options, repeats=(more_a, more_b), captured=captured)
    comparison.a.label, comparison.b.label = a.name, b.name
    for side in (b, a):
        comparison.differences[:0] = _faults(side)
        if comparison.first_difference and len(side.captured) > 1:
            again = compare(side.captured[0], side.captured[1], replace(options, replay=False))
            same = "other outputs each time" if again.first_difference else "the same outputs twice"
            comparison.notes.append(f"{side.name} gave {same}.")
    return comparison


def _faults(side: DriverRuns) -> list[Difference]:
    """Those that comparing first runs would not show."""
    if side.failure:
        message = f"On {side.name}, the program {side.failure}"
        return [Difference(Kind.STRUCTURE, f"The program fails on {side.name}", message, True)]
    statuses = [trace.details.get("exit_status") for trace in (*side.captured, *side.timed)]
    if len(set(statuses)) == 1:
        return []
    message = f"On {side.name}, its exit statuses were {', '.join(map(str, statuses))}."
    return [Difference(Kind.STRUCTURE, f"The program is flaky on {side.name}", message, True)]
