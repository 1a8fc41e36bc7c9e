"""Compares two traces in every way that both allow."""

from collections.abc import Sequence

from lanescope.compare.alignment import align
from lanescope.compare.commands import Keys, keys_of
from lanescope.compare.concurrency import concurrency_differences
from lanescope.compare.findings import finding_differences
from lanescope.compare.model import Alignment, Comparison, Kind, Options, Side
from lanescope.compare.output_coverage import (
    output_differences,
    output_notes,
    transfer_notes,
)
from lanescope.compare.output_model import Outputs, Rerunner
from lanescope.compare.structure import refusal_notes, structure_differences
from lanescope.compare.timing import threshold_notes, timing_differences, timing_notes, timings_of
from lanescope.compare.transfers import check_transfers
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import summarise
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress, part_of
from lanescope.trace.speech import is_cuda
from lanescope.wording.dialects import CUDA, GENERIC, Dialect, dialect_of


def compare(
    a: Trace,
    b: Trace,
    options: Options | None = None,
    progress: Progress = ignore_progress,
    *,
    repeats: tuple[Sequence[Trace], Sequence[Trace]] = ((), ()),
    captured: tuple[Trace, Trace] | None = None,
    rerun: Rerunner | None = None,
) -> Comparison:
    """A is the baseline. Safe to call off the window's thread.

    `repeats` are more runs of each side, for timing and concurrency. Capturing disturbs both, so
    outputs may come from `captured` runs of their own. Without `rerun`, nothing is run natively.
    """
    options = options or Options()
    runs_a, runs_b = [a, *repeats[0]], [b, *repeats[1]]
    keys = keys_of([*runs_a, *runs_b])
    keys_a, keys_b = keys[: len(runs_a)], keys[len(runs_a) :]
    progress(0.1)
    alignment = _align(a, b, keys_a[0], keys_b[0], options)
    side_a, side_b = (
        Side(trace, summarise(trace), all_findings(trace, part_of(progress, turn, 5)))
        for turn, trace in enumerate((a, b), 1)
    )
    differences = list(
        structure_differences(a, b, keys_a[0], keys_b[0], alignment, options.any_size)
    )
    timings = []
    if a.has_measured_times == b.has_measured_times:
        timings = timings_of(
            list(zip(runs_a, keys_a, strict=True)), list(zip(runs_b, keys_b, strict=True))
        )
        if a.has_program_times and b.has_program_times:
            differences += concurrency_differences(side_a, side_b, runs_a, runs_b)
        differences += timing_differences(timings, options.timing_threshold)

    with_outputs = captured or (a, b)
    outputs = _outputs(*with_outputs, options, part_of(progress, 4, 5), rerun)
    transfers = list(map(check_transfers, with_outputs, "AB"))
    differences += output_differences(outputs, transfers, *with_outputs, options)
    differences += finding_differences(side_a, side_b, tuple(differences))
    differences.sort(key=lambda each: (not each.matters, list(Kind).index(each.kind)))
    notes = [
        *timing_notes(side_a, side_b),
        *threshold_notes(timings, options.timing_threshold),
        *output_notes(outputs, *with_outputs, options),
        *transfer_notes(transfers),
        *refusal_notes(a, b),
    ]
    dialect = _common_dialect(a, b)
    for difference in differences:
        difference.dialect = dialect
    for first in outputs.firsts:
        first.dialect = dialect
    progress(1)
    return Comparison(
        side_a, side_b, alignment, differences, timings, outputs.compared, notes, dialect
    )


def _align(a: Trace, b: Trace, keys_a: Keys, keys_b: Keys, options: Options) -> Alignment:
    """Where sizes are fitted to the device, equal ones say nothing of which launch is which."""
    if options.any_size:
        keys_a, keys_b = (Keys(each.operation, each.operation) for each in (keys_a, keys_b))
    return align(a, b, keys_a, keys_b)


def _common_dialect(a: Trace, b: Trace) -> Dialect:
    if is_cuda(a) and is_cuda(b):
        return CUDA
    dialects = {dialect_of(device.api) for trace in (a, b) for device in trace.devices}
    return dialects.pop() if len(dialects) == 1 else GENERIC


def _outputs(
    a: Trace, b: Trace, options: Options, progress: Progress, rerun: Rerunner | None
) -> Outputs:
    if not all(trace.captures or trace.dispatches for trace in (a, b)):
        return Outputs()
    from lanescope.compare.outputs import compare_outputs  # which imports the simulator

    keys_a, keys_b = keys_of([a, b])
    return compare_outputs(a, b, _align(a, b, keys_a, keys_b, options), options, progress, rerun)
