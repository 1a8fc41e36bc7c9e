"""The device idles between kernels because the host has not made its next call."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.blocked import blocked_commands
from lanescope.diagnose.run.graph import next_marked, previous_marked, settle
from lanescope.diagnose.run.intervals import Coverage, Moments
from lanescope.diagnose.run.noise import LONGEST_LAUNCH_NS, beyond_noise
from lanescope.diagnose.run.wording import commonest, in_its_terms, named
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Bools, Ints, changes
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CallKind, CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import duration

_FIXES = {
    "OpenCL": "Prepare the next commands while the device runs these: enqueue them before you call "
    "clFinish or read back, and wait on the event of an earlier step instead.",
    "Level Zero": "Prepare the next list while the device runs this one: submit it before you "
    "synchronise, and wait on the event or fence of an earlier step instead.",
    "CUDA": "Prepare the next launches while the device runs these: issue them before "
    "cudaStreamSynchronize, move other work to another thread, or replay a CUDA graph.",
    "": "Prepare the next commands while the device runs these, and submit them before you wait.",
}
_DRIVERS_OWN = (CallKind.ENQUEUE, CallKind.SUBMIT, CallKind.FINISH, CallKind.WAIT)
_CHORES = {
    CallKind.BUILD: "Build every program before the first kernel, or on another thread.",
    CallKind.ALLOCATE: "Allocate once before the first kernel, and reuse the memory.",
    CallKind.RELEASE: "Keep the memory and reuse it, and free it after the last kernel.",
}


def find(run: Analysis) -> Iterator[Finding]:
    work, calls = run.work, run.trace.calls
    gaps = np.flatnonzero(work.idle_ns > LONGEST_LAUNCH_NS)  # places in `work`
    if not len(gaps) or run.trace.timing_disturbed:
        return
    gaps = gaps[_between_kernels(run)[gaps]]
    from_ns = work.idle_from_ns[gaps]
    to_ns = np.maximum(_next_call_ns(run)[gaps], from_ns)

    # Time in calls that wait or submit is the driver's, and repeated builds are another finding.
    excused = np.isin(calls.kind, _DRIVERS_OWN)
    excused[run.repeated_builds] = True
    excused_ns = Coverage(calls.start_ns[excused], calls.end_ns[excused]).within(from_ns, to_ns)
    pauses_ns = to_ns - from_ns - excused_ns
    kept = (pauses_ns > LONGEST_LAUNCH_NS) & ~_hides_work(run, gaps, to_ns)
    gaps, from_ns, to_ns, pauses_ns = gaps[kept], from_ns[kept], to_ns[kept], pauses_ns[kept]

    chores = np.flatnonzero(
        np.isin(calls.kind, list(_CHORES)) & ~excused & (calls.end_ns != NO_TIME)
    )
    processes = np.array([thread.process for thread in run.trace.threads])
    if len(set(processes)) > 1:
        paused = run.process[work.ids[gaps]]
        chores = chores[np.isin(follow(calls.thread[chores], processes), paused)]
    spent_ns = Coverage(from_ns, to_ns).within(calls.start_ns[chores], calls.end_ns[chores])
    chores, spent_ns = chores[spent_ns > 0], spent_ns[spent_ns > 0]
    lost_ns = int(pauses_ns.sum())
    chores_ns = min(int(spent_ns.sum()), lost_ns)
    if not beyond_noise(pauses_ns, len(work), run.kernels.spans_ns, chores_ns):
        return

    commands = work.ids[gaps]
    worst = commands[np.argmax(pauses_ns)]
    longest = f"The longest of {len(gaps):,} pauses was {duration(pauses_ns.max())},"
    message = (
        f"The device had nothing to run for {duration(lost_ns)}, or "
        f"{min(lost_ns / run.kernels.spans_ns, 1):.0%} of the time from the first kernel to the "
        f"last, because the host had not made its next call. "
        f"{longest if len(gaps) > 1 else 'It was one pause,'} before {named(run, worst)}."
    )
    fix = in_its_terms(run, worst, _FIXES)
    if _set_free_ns(run)[worst] > run.order.handed_ns[worst]:
        message += " That was queued, but held until the host set an event."
        fix = "Set the event sooner, or give the device work meanwhile that does not wait for it."
    if chores_ns >= lost_ns / 4:
        where = commonest(run, calls.name[chores], spent_ns)
        message += f" The host spent {duration(chores_ns)} of that time in {where}."
        chore = _CHORES[CallKind(int(np.bincount(calls.kind[chores], spent_ns).argmax()))]
        fix = chore if chores_ns >= lost_ns * 0.75 else f"{chore} {fix}"
    yield Finding(
        "host-bound",
        Severity.WARNING,
        Confidence.PROVEN if run.recorded else Confidence.LIKELY,
        "The device waits for the host",
        message,
        fix,
        commands=commands,
        saving_ns=lost_ns,
        count=len(gaps),
        calls=chores,
        remedy=Cut(to_ns - pauses_ns, to_ns),
    )


def _between_kernels(run: Analysis) -> Bools:
    """Setting up and collecting results are not pauses, in any of the run's processes."""
    process = run.process[run.work.ids]
    order = np.argsort(process, kind="stable")
    kernel = run.is_kernel[run.work.ids[order]]
    group = np.cumsum(changes(process[order]) | changes(run.work.device[order]))
    before_one = kernel | (next_marked(kernel, group) != NONE)
    between = np.empty_like(kernel)
    between[order] = before_one & (previous_marked(kernel, group) != NONE)
    return between


def _next_call_ns(run: Analysis) -> Ints:
    """For each of `work`, the earliest that the host let it run, or any that ran after it."""
    work = run.work
    handed_ns, queued_ns = run.order.handed_ns[work.ids], run.commands.queued_ns[work.ids]
    called_ns = np.where(queued_ns == NO_TIME, handed_ns, np.minimum(handed_ns, queued_ns))
    called_ns = np.maximum(called_ns, _set_free_ns(run)[work.ids])
    lifted = work.on_one_axis(work.device, np.where(handed_ns == NO_TIME, work.start_ns, called_ns))
    lift = work.on_one_axis(work.device, work.start_ns) - work.start_ns
    earliest = np.minimum.accumulate(lifted[::-1])[::-1] - lift
    return np.where(handed_ns == NO_TIME, work.idle_from_ns, earliest)


def _set_free_ns(run: Analysis) -> Ints:
    """When the host set the last event that held each command back, or NO_TIME. One that only
    stood behind such a command is another finding's."""
    is_event = run.commands.kind == int(CommandKind.HOST_EVENT)
    set_ns = np.where(is_event, run.commands.end_ns, NO_TIME)
    if is_event.any():
        set_ns, _ = settle(set_ns, run.order.edges)
        set_ns[blocked_commands(run).command] = NO_TIME
    return set_ns


def _hides_work(run: Analysis, gaps: Ints, to_ns: Ints) -> Bools:
    """Whether a command with no usable stamps may have been running in each gap."""
    order = run.order
    unseen = np.flatnonzero(run.is_work & ~run.timed & (order.handed_ns != NO_TIME))
    submissions = Moments(unseen, np.zeros_like(unseen), order.handed_ns[unseen])
    last = submissions.last_until(np.zeros_like(gaps), to_ns)
    return follow(last, order.known_ns, NO_TIME) > run.work.idle_from_ns[gaps]
