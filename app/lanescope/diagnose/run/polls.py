"""Waiting by polls or callbacks, of which a trace holds only the one that found an event set."""

import numpy as np

from lanescope.diagnose.run.intervals import Moments
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
from lanescope.trace.run import NO_TIME
from lanescope.trace.table import NONE

_POLLS = {
    "clGetEventInfo",
    "event callback",
    "zeEventQueryStatus",
    "zeEventQueryKernelTimestamp",
    "zeFenceQueryStatus",
}


def is_poll(trace: Trace, calls: Ints) -> Bools:
    names = [row for row, name in enumerate(trace.names) if name in _POLLS]
    return np.isin(follow(calls, trace.calls.name), names)


def polling(trace: Trace, handed_ns: Ints) -> tuple[Ints, Ints]:
    """From each poll's thread's last call to the poll, if it came soon after its command ended.
    A late one shows that the thread had other work."""
    calls, syncs = trace.calls, trace.syncs
    polled = is_poll(trace, syncs.call.astype(np.int64)) & (syncs.command != NONE)
    polls, commands = syncs.call[polled], syncs.command[polled]
    to_ns, ended_ns = calls.start_ns[polls], trace.commands.end_ns[commands]
    if not len(polls):
        return to_ns, to_ns
    returns = Moments(np.arange(len(calls)), calls.thread + 1, calls.end_ns)
    last = returns.last_until(calls.thread[polls] + 1, to_ns - 1)
    from_ns = np.maximum(follow(last, calls.end_ns, NO_TIME), handed_ns[commands])
    stamped = (from_ns != NO_TIME) & (ended_ns != NO_TIME)
    prompt = stamped & (to_ns - ended_ns <= (ended_ns - from_ns) // 2)
    return from_ns[prompt], to_ns[prompt]
