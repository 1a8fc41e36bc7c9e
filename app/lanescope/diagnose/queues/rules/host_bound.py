"""The device idles between kernels because the host has not made its next call."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.blocked import blocked_commands
from lanescope.diagnose.queues.graph import next_marked, previous_marked, propagate
from lanescope.diagnose.queues.host import beyond_noise
from lanescope.diagnose.queues.intervals import IntervalSet, Moments
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues import CallsMayBeMissing
from lanescope.evidence.queues.lost_time import Chore, HostBound
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandKind
from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE

_DRIVERS_OWN = (CallKind.ENQUEUE, CallKind.SUBMIT, CallKind.FINISH, CallKind.WAIT)
_CHORES: dict[int, Chore] = {
    CallKind.ALLOCATE: "allocate",
    CallKind.RELEASE: "release",
}


def find(analysis: Analysis) -> Iterator[Finding]:
    work, calls = analysis.work, analysis.trace.calls
    gaps = np.flatnonzero(work.idle_ns > thresholds.LAUNCH_NS)  # rows of `work`
    if not len(gaps) or analysis.trace.timing_disturbed:
        return
    gaps = gaps[_between_kernels(analysis)[gaps]]
    from_ns = work.idle_from_ns[gaps]
    to_ns = np.maximum(_next_call_ns(analysis)[gaps], from_ns)

    # Time in calls that wait or submit is the driver's, and builds have their own findings.
    excused = np.isin(calls.kind, (*_DRIVERS_OWN, CallKind.BUILD))
    excused_ns = IntervalSet(calls.start_ns[excused], calls.end_ns[excused]).within(from_ns, to_ns)
    pauses_ns = to_ns - from_ns - excused_ns
    kept = (pauses_ns > thresholds.LAUNCH_NS) & ~_hides_work(analysis, gaps, to_ns)
    gaps, from_ns, to_ns, pauses_ns = gaps[kept], from_ns[kept], to_ns[kept], pauses_ns[kept]

    chores = np.flatnonzero(np.isin(calls.kind, list(_CHORES)) & (calls.end_ns != NO_TIME))
    processes = np.array([thread.process for thread in analysis.trace.threads])
    if len(set(processes)) > 1:
        paused = analysis.process[work.ids[gaps]]
        chores = chores[np.isin(follow(calls.thread[chores], processes), paused)]
    spent_ns = IntervalSet(from_ns, to_ns).within(calls.start_ns[chores], calls.end_ns[chores])
    chores, spent_ns = chores[spent_ns > 0], spent_ns[spent_ns > 0]
    lost_ns = int(pauses_ns.sum())
    chores_ns = min(int(spent_ns.sum()), lost_ns)
    if not beyond_noise(pauses_ns, len(work), analysis.kernels.spans_ns, chores_ns):
        return

    commands = work.ids[gaps]
    worst = commands[np.argmax(pauses_ns)]
    chore, functions = None, None
    if chores_ns >= thresholds.LARGE_SHARE * lost_ns:
        chore = _CHORES[int(np.bincount(calls.kind[chores], spent_ns).argmax())]
        functions = analysis.commonest(calls.name[chores], spent_ns)
    found = HostBound(
        idle_ns=lost_ns,
        span_ns=analysis.kernels.spans_ns,
        pauses=len(gaps),
        longest_ns=int(pauses_ns.max()),
        after_longest=analysis.describe(worst),
        held_by_host_event=bool(_set_free_ns(analysis)[worst] > analysis.order.enqueue_ns[worst]),
        chore=chore,
        chore_functions=functions,
        chore_ns=chores_ns,
        only_chores=lost_ns - chores_ns <= thresholds.LARGE_SHARE * lost_ns,
    )
    yield Finding(
        found,
        Severity.WARNING,
        [] if analysis.trace.has_every_call else [CallsMayBeMissing()],
        analysis.dialect_of(worst),
        commands=commands,
        saving_ns=lost_ns,
        count=len(gaps),
        calls=chores,
        blamed=[] if chore else [worst],
        remedy=Cut(to_ns - pauses_ns, to_ns),
    )


def _between_kernels(analysis: Analysis) -> Bools:
    """Setting up and collecting results are not pauses, in any of the processes."""
    process = analysis.process[analysis.work.ids]
    order = np.argsort(process, kind="stable")
    kernel = analysis.is_kernel[analysis.work.ids[order]]
    group = np.cumsum(changes(process[order]) | changes(analysis.work.device[order]))
    before_one = kernel | (next_marked(kernel, group) != NONE)
    between = np.empty_like(kernel)
    between[order] = before_one & (previous_marked(kernel, group) != NONE)
    return between


def _next_call_ns(analysis: Analysis) -> Ints:
    """For each of `work`, the earliest that the host let it run, or any that ran after it."""
    work = analysis.work
    enqueue_ns, queued_ns = (
        analysis.order.enqueue_ns[work.ids],
        analysis.commands.queued_ns[work.ids],
    )
    called_ns = np.where(queued_ns == NO_TIME, enqueue_ns, np.minimum(enqueue_ns, queued_ns))
    called_ns = np.maximum(called_ns, _set_free_ns(analysis)[work.ids])
    lifted = work.on_one_axis(
        work.device, np.where(enqueue_ns == NO_TIME, work.start_ns, called_ns)
    )
    lift = work.on_one_axis(work.device, work.start_ns) - work.start_ns
    earliest = np.minimum.accumulate(lifted[::-1])[::-1] - lift
    return np.where(enqueue_ns == NO_TIME, work.idle_from_ns, earliest)


def _set_free_ns(analysis: Analysis) -> Ints:
    """When the host set the last event that held each command back, or NO_TIME. One that only
    stood behind such a command is another finding's."""
    is_event = analysis.commands.kind == int(CommandKind.HOST_EVENT)
    set_ns = np.where(is_event, analysis.commands.end_ns, NO_TIME)
    if is_event.any():
        set_ns, _ = propagate(set_ns, analysis.order.edges)
        set_ns[blocked_commands(analysis).command] = NO_TIME
    return set_ns


def _hides_work(analysis: Analysis, gaps: Ints, to_ns: Ints) -> Bools:
    """Whether a command with no usable stamps may have been running in each gap."""
    order = analysis.order
    unseen = np.flatnonzero(analysis.is_work & ~analysis.timed & (order.enqueue_ns != NO_TIME))
    submissions = Moments(unseen, np.zeros_like(unseen), order.enqueue_ns[unseen])
    last = submissions.last_until(np.zeros_like(gaps), to_ns)
    return follow(last, order.known_ns, NO_TIME) > analysis.work.idle_from_ns[gaps]
