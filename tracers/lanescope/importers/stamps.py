"""Finds device timestamps that cannot be true, and how far the device's clock is out."""

import numpy as np

from lanescope.importers.events import earliest_ns, margin_ns
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Bools
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

_SECOND_NS = 10**9
_EDGE_NS = 50_000
"""Profilers align each command on its own, so neighbours may overlap by about this much."""
_OUTLIER_FACTOR = 50


def impossible(trace: Trace, progress: Progress) -> Bools:
    """Which commands have such stamps. They must be in the order of submission."""
    commands = trace.commands
    stamped = commands.timed()
    found = commands.has(CommandFlag.SUSPECT) | stamped & (commands.end_ns < commands.start_ns)
    rules = (_outside_the_run, _stuck, _longer_than_the_run, _spans_its_successor)
    for done, rule in enumerate(rules):
        progress(done / len(rules))
        if (trusted := stamped & ~found).any():
            found |= trusted & rule(trace, trusted)
    return found


def leads_ns(trace: Trace) -> dict[int, tuple[int, int]]:
    """By device: how many commands start before their own call, and the most that one does."""
    commands = trace.commands
    called = follow(commands.call, trace.calls.start_ns, NO_TIME)
    early = np.flatnonzero(commands.timed() & (commands.start_ns < called) & (commands.queue >= 0))
    lead = called[early] - commands.start_ns[early]
    device = np.array([queue.device for queue in trace.queues], np.int64)[commands.queue[early]]
    return {
        int(index): (int((device == index).sum()), int(lead[device == index].max()))
        for index in np.unique(device)
    }


def _outside_the_run(trace: Trace, trusted: Bools) -> Bools:
    """Long before its own call, or long after the host, which waited, made its last one."""
    commands, calls = trace.commands, trace.calls
    if not len(calls):
        return np.zeros_like(trusted)
    first, last = int(calls.start_ns.min()), int(max(calls.start_ns.max(), calls.end_ns.max()))
    margin = margin_ns(first, last)
    called = follow(commands.call, calls.start_ns, first)
    earliest = np.where(commands.call == NONE, earliest_ns(first, last), called - margin)
    early = commands.start_ns < earliest
    waits = calls.start_ns[(calls.kind == CallKind.FINISH) | (calls.kind == CallKind.WAIT)]
    late = (commands.end_ns > last + margin) & (called <= waits.max(initial=NO_TIME))
    # If no command is near the host's calls, the clocks differ and the durations are still good.
    apart = not (trusted & ~early & ~late).any() and np.ptp(commands.start_ns[trusted]) > 0
    found: Bools = (early | late) & (not apart)
    return found


def _stuck(trace: Trace, trusted: Bools) -> Bools:
    """No length, before its call, and at the same instant as another: the timer stood still."""
    commands = trace.commands
    called = follow(commands.call, trace.calls.start_ns, NO_TIME)
    empty = trusted & (commands.end_ns == commands.start_ns)
    early = empty & (commands.start_ns < called)
    instants, counts = np.unique(commands.start_ns[early], return_counts=True)
    found: Bools = empty & np.isin(commands.start_ns, instants[counts > 1])
    return found


def _longer_than_the_run(trace: Trace, trusted: Bools) -> Bools:
    """A transfer or fill that outlasts many times over everything else, some of it later."""
    commands, calls = trace.commands, trace.calls
    length = commands.end_ns - commands.start_ns
    long = trusted & (commands.kind != CommandKind.KERNEL) & (length > _SECOND_NS)
    rest = trusted & ~long
    if not long.any() or not rest.any():
        return np.zeros_like(trusted)
    first = calls.start_ns.min(initial=commands.start_ns[rest].min())
    last = calls.end_ns.max(initial=commands.end_ns[rest].max())
    found: Bools = long & (length // _OUTLIER_FACTOR > last - first) & (commands.start_ns < last)
    return found


def _spans_its_successor(trace: Trace, trusted: Bools) -> Bools:
    commands = trace.commands
    in_order = np.array([queue.in_order is True for queue in trace.queues], bool)
    rows = np.flatnonzero(
        trusted & commands.ran() & follow(commands.queue, in_order, False).astype(bool)
    )
    rows = rows[np.argsort(commands.queue[rows], kind="stable")]
    this, later = rows[:-1], rows[1:]
    spans = commands.queue[this] == commands.queue[later]
    spans &= commands.start_ns[this] <= commands.start_ns[later]
    spans &= commands.end_ns[this] - _EDGE_NS > commands.end_ns[later]
    this, later = this[spans], later[spans]
    # The kernels of one CUDA graph share a call, and may run together whatever stream they name.
    one_launch = (commands.call[this] == commands.call[later]) & (commands.call[this] != NONE)
    found = np.zeros_like(trusted)
    found[this[~one_launch]] = True
    return found
