"""Commands lie queued on the host while the device idles."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.host import beyond_noise
from lanescope.diagnose.queues.order import NEVER
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues import CallsMayBeMissing
from lanescope.evidence.queues.lost_time import LateSubmit
from lanescope.trace.api_trace import NO_TIME, CallKind
from lanescope.trace.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE


def find(analysis: Analysis) -> Iterator[Finding]:
    work = analysis.work
    queued_ns, submitted_ns = (
        analysis.commands.queued_ns[work.ids],
        analysis.commands.submitted_ns[work.ids],
    )
    rows = np.flatnonzero(
        (queued_ns != NO_TIME) & (submitted_ns > queued_ns + thresholds.LAUNCH_NS)
    )
    rows = rows[work.first[rows] | (submitted_ns[rows] > work.idle_from_ns[rows])]
    if not len(rows):
        return
    from_ns, to_ns = _held_by_host(analysis, work.ids[rows])
    from_ns = np.maximum(from_ns, np.where(work.first, NO_TIME, work.idle_from_ns)[rows])
    late = to_ns > from_ns + thresholds.LAUNCH_NS
    rows, from_ns, to_ns = rows[late], from_ns[late], to_ns[late]

    commands, delays_ns = work.ids[rows], to_ns - from_ns
    run_ns = work.spans_ns + int(delays_ns[work.first[rows]].sum())
    if not beyond_noise(delays_ns, len(work), run_ns):
        return
    worst = commands[np.argmax(delays_ns)]
    yield Finding(
        LateSubmit(
            analysis.describe(worst), int(delays_ns.max()), len(commands), int(delays_ns.sum())
        ),
        Severity.WARNING,
        [] if analysis.trace.has_every_call else [CallsMayBeMissing()],
        analysis.dialect_of(worst),
        commands=commands,
        blamed=[worst],
        saving_ns=int(delays_ns.sum()),
        count=len(commands),
        remedy=Cut(from_ns, to_ns),
    )


def _held_by_host(analysis: Analysis, commands: Ints) -> tuple[Ints, Ints]:
    """From when each could have run, until the host next flushed or waited. Any delay after that
    is the driver's."""
    calls, own = analysis.trace.calls, analysis.commands.take(commands)
    enqueue_ns = analysis.order.enqueue_ns[commands]
    # A Level Zero command is queued when it is appended, and enqueued when its list is executed.
    appended = own.queued_ns + analysis.order.clock_error_ns < enqueue_ns

    returned_ns = follow(np.where(appended, NONE, own.call), calls.end_ns, NO_TIME)
    from_ns = np.max(
        [own.queued_ns, returned_ns, analysis.end_of(analysis.last_dependency[commands])], axis=0
    )

    flushing = calls.kind == int(CallKind.SUBMIT)
    flushing[analysis.order.waiting_calls] = True
    flushes_ns = np.append(np.sort(calls.start_ns[flushing]), NEVER)
    flushed_ns = np.where(appended, enqueue_ns, flushes_ns[flushes_ns.searchsorted(enqueue_ns)])
    return from_ns, np.min([flushed_ns, own.submitted_ns, own.start_ns], axis=0)
