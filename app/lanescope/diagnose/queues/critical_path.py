"""The chain of causes that ends in the last command: shortening other commands would not help."""

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.graph import path_to
from lanescope.diagnose.queues.stalls import Stalls
from lanescope.evidence.queues.causes import PathTimes
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE


def critical_path(stalls: Stalls) -> tuple[Ints, PathTimes]:
    """Its commands, in the order of time, and where its time went."""
    analysis, work = stalls.analysis, stalls.analysis.work
    if not len(work):
        return work.ids, PathTimes()

    # From the host, or an event that it set, the path goes on to what the host had waited for.
    on_host = (stalls.waited_for == NONE) | ~analysis.timed[stalls.waited_for]
    hosts_act = np.where(stalls.waited_for == NONE, np.arange(len(on_host)), stalls.waited_for)
    parent = np.where(
        on_host, follow(stalls.last_wait[hosts_act], stalls.awaited), stalls.waited_for
    )
    # Whatever the stamps say, a path must lead back in time.
    turn = np.zeros(len(parent), np.int64)
    turn[work.ids[np.argsort(work.start_ns, kind="stable")]] = np.arange(1, len(work) + 1)
    parent[follow(parent, turn, 0) >= turn] = NONE
    path = path_to(int(work.ids[np.argmax(work.end_ns)]), parent)
    return path, _where_the_time_went(stalls, path, on_host)


def _where_the_time_went(stalls: Stalls, path: Ints, on_host: Bools) -> PathTimes:
    analysis, later = stalls.analysis, path[1:]
    start_ns, end_ns = analysis.commands.start_ns[path], analysis.commands.end_ns[path]
    total_ns, gaps_ns = end_ns[-1] - start_ns[0], np.maximum(start_ns[1:] - end_ns[:-1], 0)

    released_ns = np.where(on_host[later], stalls.since_ns[later], end_ns[:-1])
    host_ns = np.clip(released_ns - end_ns[:-1], 0, gaps_ns).sum()
    lead_ns = start_ns[0] - analysis.work.start_ns.min()
    return PathTimes(
        commands=len(path),
        running_ns=int(total_ns - gaps_ns.sum()),
        host_ns=int(host_ns),
        driver_ns=int(gaps_ns.sum() - host_ns),
        lead_ns=int(lead_ns) if lead_ns > thresholds.LEAST_GAIN_SHARE * total_ns else 0,
    )
