"""Commands lie queued on the host while the device idles."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.noise import LONGEST_LAUNCH_NS, beyond_noise
from lanescope.diagnose.run.order import NEVER
from lanescope.diagnose.run.wording import in_its_terms, named
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CallKind
from lanescope.trace.table import NONE
from lanescope.wording.phrases import capitalised
from lanescope.wording.units import duration

_FIXES = {
    "OpenCL": "Call clFlush after enqueuing, before the host turns to other work: a driver may "
    "hold commands until then.",
    "Level Zero": "Close and execute the list as soon as it is filled, or append to an immediate "
    "list (zeCommandListCreateImmediate).",
    "": "Flush the queue before the host turns to other work.",
}


def find(run: Analysis) -> Iterator[Finding]:
    work = run.work
    queued_ns, submitted_ns = run.commands.queued_ns[work.ids], run.commands.submitted_ns[work.ids]
    rows = np.flatnonzero((queued_ns != NO_TIME) & (submitted_ns > queued_ns + LONGEST_LAUNCH_NS))
    rows = rows[work.first[rows] | (submitted_ns[rows] > work.idle_from_ns[rows])]
    if not len(rows):
        return
    from_ns, to_ns = _held_by_host(run, work.ids[rows])
    from_ns = np.maximum(from_ns, np.where(work.first, NO_TIME, work.idle_from_ns)[rows])
    late = to_ns > from_ns + LONGEST_LAUNCH_NS
    rows, from_ns, to_ns = rows[late], from_ns[late], to_ns[late]

    commands, delays_ns = work.ids[rows], to_ns - from_ns
    run_ns = work.spans_ns + int(delays_ns[work.first[rows]].sum())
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
        commands=commands,
        saving_ns=int(delays_ns.sum()),
        count=len(commands),
        remedy=Cut(from_ns, to_ns),
    )


def _held_by_host(run: Analysis, commands: Ints) -> tuple[Ints, Ints]:
    """From when each could have run, until the host next flushed or waited. Any delay after that
    is the driver's."""
    calls, own = run.trace.calls, run.commands.take(commands)
    handed_ns = run.order.handed_ns[commands]
    # A Level Zero command is queued when it is appended, and handed over when its list is executed.
    appended = own.queued_ns + run.order.clock_error_ns < handed_ns

    returned_ns = follow(np.where(appended, NONE, own.call), calls.end_ns, NO_TIME)
    from_ns = np.max([own.queued_ns, returned_ns, run.end_of(run.gate[commands])], axis=0)

    flushing = calls.kind == int(CallKind.SUBMIT)
    flushing[run.order.waiting_calls] = True
    flushes_ns = np.append(np.sort(calls.start_ns[flushing]), NEVER)
    flushed_ns = np.where(appended, handed_ns, flushes_ns[flushes_ns.searchsorted(handed_ns)])
    return from_ns, np.min([flushed_ns, own.submitted_ns, own.start_ns], axis=0)
