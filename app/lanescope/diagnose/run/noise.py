"""Tells a program's own pauses from those that a busy operating system gives any program."""

import numpy as np

from lanescope.replay.arrays import Ints

LONGEST_LAUNCH_NS = 50_000  # a longer pause is the host's own work
LONGEST_PREEMPTION_NS = 15_000_000
_LEAST_RECURRENCE = 0.02  # pauses for each command
_LEAST_SHARE = 0.25
_LEAST_NS = 1_000_000


def beyond_noise(pauses_ns: Ints, commands: int, run_ns: int, explained_ns: int = 0) -> bool:
    """Whether pauses take much of a run, counting only those that chance does not explain:
    the very long, those that recur, and `explained_ns` that a known call accounts for."""
    long = pauses_ns > LONGEST_PREEMPTION_NS
    sure_ns = int(pauses_ns[long].sum())
    others = pauses_ns[~long]
    if len(others) >= max(3, _LEAST_RECURRENCE * commands):
        sure_ns += int(np.minimum(others, 2 * np.median(others)).sum())
    return max(sure_ns, explained_ns) >= max(_LEAST_NS, _LEAST_SHARE * run_ns)
