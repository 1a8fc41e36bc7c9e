"""Compares two traces in every way that both allow."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from lanescope.compare.alignment import align
from lanescope.compare.concurrency import concurrency_differences
from lanescope.compare.findings import finding_differences
from lanescope.compare.keys import keys_of
from lanescope.compare.model import Comparison, Difference, FirstDifference, Kind, Options, Side
from lanescope.compare.structure import structure_differences
from lanescope.compare.timing import timing_differences, timings_of
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import summarise
from lanescope.trace.model import Source, Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.units import counted

if TYPE_CHECKING:
    from lanescope.compare.outputs import Outputs


def compare(
    a: Trace,
    b: Trace,
    options: Options | None = None,
    progress: Progress = ignore_progress,
    *,
    repeats: tuple[Sequence[Trace], Sequence[Trace]] = ((), ()),
    captured: tuple[Trace, Trace] | None = None,
) -> Comparison:
    """A is the baseline. Safe to call off the window's thread.

    `repeats` are more runs of each side, for timing and concurrency. Capturing disturbs both, so
    outputs may come from `captured` runs of their own.
    """
    options = options or Options()
    runs_a, runs_b = [a, *repeats[0]], [b, *repeats[1]]
    keys = keys_of([*runs_a, *runs_b])
    keys_a, keys_b = keys[: len(runs_a)], keys[len(runs_a) :]
    progress(0.1)
    alignment = align(a, b, keys_a[0], keys_b[0])
    side_a, side_b = (
        Side(trace, summarise(trace), all_findings(trace, part_of(progress, turn, 5)))
        for turn, trace in enumerate((a, b), 1)
    )
    differences = [
        *structure_differences(a, b, keys_a[0], keys_b[0], alignment),
        *finding_differences(side_a, side_b),
    ]
    timings = []
    if (a.source == Source.SIMULATED) == (b.source == Source.SIMULATED):
        timings = timings_of(
            list(zip(runs_a, keys_a, strict=True)), list(zip(runs_b, keys_b, strict=True))
        )
        differences += concurrency_differences(side_a, side_b, runs_a, runs_b)
        differences += timing_differences(timings, options.timing_threshold)
    notes = list(_timing_notes(a, b))

    outputs = _outputs(*(captured or (a, b)), options, part_of(progress, 4, 5))
    if outputs and outputs.first:
        differences.append(_output_difference(outputs.first, outputs))
    notes += _output_notes(outputs, all(trace.captures for trace in captured or (a, b)))
    differences.sort(key=lambda each: (not each.matters, list(Kind).index(each.kind)))
    progress(1)
    first, compared = (outputs.first, outputs.compared) if outputs else (None, 0)
    return Comparison(side_a, side_b, alignment, differences, timings, first, compared, notes)


def _outputs(a: Trace, b: Trace, options: Options, progress: Progress) -> "Outputs | None":
    if not all(trace.captures or trace.dispatches for trace in (a, b)):
        return None
    from lanescope.compare.outputs import compare_outputs  # which imports the simulator

    return compare_outputs(a, b, align(a, b, *keys_of([a, b])), options, progress)


def _output_difference(first: FirstDifference, outputs: "Outputs") -> Difference:
    buffer, (a, b) = first.buffers[0], first.values
    message = f"{buffer.name}[{first.index}] is {a!s} in A and {b!s} in B"
    read_garbage = first.cause is not None and first.cause.kind == "uninitialised-read"
    agreed = not (first.differing_input or read_garbage)
    message += ", though all that the kernel read agrees." if agreed else "."
    count = int(buffer.differs.sum())
    message += (
        f" {count:,} of {counted(len(buffer.differs), 'element')} differ{'s' * (count == 1)}."
    )
    if writer := first.writer:
        where = f" on line {writer.line}" if writer.line else ""
        message += f" Work-item {writer.work_item} writes it{where}."
    message += f" {first.explanation}"
    if outputs.differing > 1:
        message += f" In all, {outputs.differing:,} of {outputs.compared:,} dispatches differ."
    title = f"{first.kernel} writes other values to {buffer.name}"
    message = " ".join(message.split())
    return Difference(Kind.OUTPUT, title, message, True, [first.command_a], [first.command_b])


def _output_notes(outputs: "Outputs | None", both_captured: bool) -> Iterator[str]:
    if not outputs or not outputs.compared:
        advice = "" if both_captured else " Record both with `--capture '*'`."
        yield f"Outputs were not compared: no dispatch was captured on both sides.{advice}"
        return
    compared = counted(outputs.compared, "dispatch", "dispatches")
    yield f"The outputs of {compared} were compared{'' if outputs.first else ', and agree'}."
    if outputs.inexact:
        yield (
            f"In {outputs.inexact:,}, floats differ within the tolerance, by at most "
            f"{counted(outputs.most_ulps, 'ULP')}."
        )


def _timing_notes(a: Trace, b: Trace) -> Iterator[str]:
    modelled = [side for side, trace in (("A", a), ("B", b)) if trace.source == Source.SIMULATED]
    if len(modelled) == 1:
        yield f"Times were not compared: {modelled[0]}'s are modelled, and the other's measured."
    elif modelled:
        yield "The times on both sides are modelled."
    elif a.timing_disturbed or b.timing_disturbed:
        yield "Capturing disturbed the times: record without `--capture` to judge speed."
