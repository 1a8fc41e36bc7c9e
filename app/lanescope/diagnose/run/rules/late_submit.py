"""Commands lie queued on the host while the device idles."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Finding, Severity
from lanescope.diagnose.phrases import capitalised
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import pick
from lanescope.diagnose.run.noise import LONGEST_LAUNCH_NS, beyond_noise
from lanescope.diagnose.run.order import NEVER
from lanescope.diagnose.run.wording import in_its_terms, named
from lanescope.trace.run import NO_TIME, CallKind
from lanescope.trace.table import NONE
from lanescope.trace.units import duration

_FIXES = {
    "OpenCL": "Call clFlush after enqueuing, before the host turns to other work: a driver may "
    "hold commands until then.",
    "Level Zero": "Close and execute the list as soon as it is filled, or append to an immediate "
    "list (zeCommandListCreateImmediate).",
    "": "Flush the queue before the host turns to other work.",
}


def find(run: Analysis) -> Iterator[Finding]:
    work, calls = run.work, run.trace.calls
    queued_ns, submitted_ns = run.commands.queued_ns[work.ids], run.commands.submitted_ns[work.ids]
    rows = np.flatnonzero((queued_ns != NO_TIME) & (submitted_ns > queued_ns + LONGEST_LAUNCH_NS))
    rows = rows[work.first[rows] | (submitted_ns[rows] > work.idle_from_ns[rows])]
    if not len(rows):
        return
    commands = work.ids[rows]
    from_ns = np.maximum(queued_ns[rows], np.where(work.first, NO_TIME, work.idle_from_ns)[rows])
    from_ns = np.maximum(from_ns, run.end_of(run.gate[commands]))

    # The delay is the host's only until it next flushes or waits; after that it is the driver's.
    flushing = calls.kind == int(CallKind.SUBMIT)
    flushing[run.order.waiting_calls] = True
    own = run.commands.call[commands]
    appended = queued_ns[rows] + run.order.clock_error_ns < run.order.handed_ns[commands]
    flushes_ns = np.append(np.sort(calls.start_ns[flushing]), NEVER)
    flushed_ns = flushes_ns[flushes_ns.searchsorted(run.order.handed_ns[commands])]
    flushed_ns = np.where(appended, run.order.handed_ns[commands], flushed_ns)
    from_ns = np.maximum(from_ns, pick(calls.end_ns, np.where(appended, NONE, own), NO_TIME))
    to_ns = np.minimum(np.minimum(submitted_ns[rows], flushed_ns), work.start_ns[rows])

    late = to_ns > from_ns + LONGEST_LAUNCH_NS
    commands, from_ns, to_ns = commands[late], from_ns[late], to_ns[late]
    delays_ns = to_ns - from_ns
    run_ns = work.spans_ns + int(delays_ns[work.first[rows[late]]].sum())
    if not beyond_noise(delays_ns, len(work), run_ns):
        return
    worst = commands[np.argmax(delays_ns)]
    message = (
        f"{capitalised(named(run, worst))} was queued but not submitted for "
        f"{duration(delays_ns.max())}, while the device had nothing to run."
    )
    if len(commands) > 1:
        message += (
            f" This happened {len(commands):,} times, for {duration(delays_ns.sum())} in all."
        )
    yield Finding(
        "late-submit",
        Severity.WARNING,
        Confidence.PROVEN if run.recorded else Confidence.LIKELY,
        "Commands are submitted late",
        message,
        in_its_terms(run, worst, _FIXES),
        commands,
        int(delays_ns.sum()),
        len(commands),
        remedy=Cut(from_ns, to_ns),
    )
