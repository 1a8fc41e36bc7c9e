"""What the host did between enqueues: polls, builds that were not needed, and pauses."""

from collections import defaultdict

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.intervals import Moments
from lanescope.trace.api_trace import NO_TIME, CallKind, Program
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace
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


def polling(trace: Trace, enqueue_ns: Ints) -> tuple[Ints, Ints]:
    """When the host was polling. A trace holds only the poll that found an event set, so polling
    is taken to begin at the thread's previous call. A poll that came long after its command had
    ended is left out: the thread had other work."""
    calls, syncs = trace.calls, trace.syncs
    polled = is_poll(trace, syncs.call.astype(np.int64)) & (syncs.command != NONE)
    polls, commands = syncs.call[polled], syncs.command[polled]
    to_ns, ended_ns = calls.start_ns[polls], trace.commands.end_ns[commands]
    if not len(polls):
        return to_ns, to_ns
    returns = Moments(np.arange(len(calls)), calls.thread + 1, calls.end_ns)
    last = returns.last_until(calls.thread[polls] + 1, to_ns - 1)
    from_ns = np.maximum(follow(last, calls.end_ns, NO_TIME), enqueue_ns[commands])
    stamped = (from_ns != NO_TIME) & (ended_ns != NO_TIME)
    prompt = stamped & (to_ns - ended_ns <= (ended_ns - from_ns) // 2)
    return from_ns[prompt], to_ns[prompt]


def repeated_builds(trace: Trace) -> Ints:
    """The calls that built what their process had built before, for each device that it uses."""
    calls = trace.calls
    builds = (calls.kind == int(CallKind.BUILD)) & (calls.program != NONE)
    rows = np.flatnonzero(builds & (calls.status == 0) & (calls.end_ns != NO_TIME))
    rows = rows[np.argsort(calls.start_ns[rows], kind="stable")]
    processes = follow(calls.thread[rows], np.array([thread.process for thread in trace.threads]))
    devices: dict[int, set[int]] = defaultdict(set)
    for queue in trace.queues:
        devices[queue.process].add(queue.device)

    seen: dict[tuple[int, int, str], int] = defaultdict(int)
    repeats = []
    for row, process in zip(rows.tolist(), processes.tolist(), strict=True):
        program = trace.programs[calls.program[row]]
        key = (process, int(calls.name[row]), identity(program))
        seen[key] += 1
        if program.digest and seen[key] > max(len(devices[process]), 1):
            repeats.append(row)
    return np.array(repeats, np.int64)


def identity(program: Program) -> str:
    return repr((program.digest, program.options, program.constants))


def deliberate_ns(pauses_ns: Ints, commands: int) -> Ints:
    """How much of each pause is the program's own, rather than a busy operating system's: all of
    a very long one, and of those that recur, up to twice their usual length."""
    pauses_ns = pauses_ns.clip(min=0)  # Impossible stamps can make one wrap round.
    long = pauses_ns > thresholds.PREEMPTION_NS
    others_ns = pauses_ns[~long]
    recur = len(others_ns) >= max(thresholds.FEWEST_RECURRENCES, thresholds.RARE_SHARE * commands)
    most_ns = int(2 * np.median(others_ns)) if recur else 0
    return np.where(long, pauses_ns, np.minimum(pauses_ns, most_ns))


def beyond_noise(pauses_ns: Ints, commands: int, run_ns: int, explained_ns: int = 0) -> bool:
    """Whether deliberate pauses, or `explained_ns` in known calls, take much of a run."""
    sure_ns = int(deliberate_ns(pauses_ns, commands).sum())
    return max(sure_ns, explained_ns) >= max(
        thresholds.LONG_PAUSE_NS, thresholds.LARGE_SHARE * run_ns
    )
