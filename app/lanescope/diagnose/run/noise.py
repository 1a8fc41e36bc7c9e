"""Tells a program's own pauses from those that a busy operating system gives any program."""

import numpy as np

from lanescope.replay.arrays import Ints

LONGEST_LAUNCH_NS = 50_000  # a longer pause is the host's own work
LONGEST_PREEMPTION_NS = 15_000_000
_FEWEST_RECURRENCES = 3
_LEAST_RECURRENCE = 0.02  # pauses for each command
_LEAST_SHARE = 0.25  # of the run
_LEAST_NS = 1_000_000


def deliberate_ns(pauses_ns: Ints, commands: int) -> Ints:
    """How much of each pause chance does not explain: all of a very long one, and of those that
    recur, up to twice their usual length."""
    pauses_ns = pauses_ns.clip(min=0)  # Impossible stamps can make one wrap round.
    long = pauses_ns > LONGEST_PREEMPTION_NS
    others_ns = pauses_ns[~long]
    recur = len(others_ns) >= max(_FEWEST_RECURRENCES, _LEAST_RECURRENCE * commands)
    most_ns = int(2 * np.median(others_ns)) if recur else 0
    return np.where(long, pauses_ns, np.minimum(pauses_ns, most_ns))


def beyond_noise(pauses_ns: Ints, commands: int, run_ns: int, explained_ns: int = 0) -> bool:
    """Whether deliberate pauses, or `explained_ns` in known calls, take much of a run."""
    sure_ns = int(deliberate_ns(pauses_ns, commands).sum())
    return max(sure_ns, explained_ns) >= max(_LEAST_NS, _LEAST_SHARE * run_ns)
