"""The chain of causes that ends in the last command: shortening other commands would not help."""

from dataclasses import dataclass

import numpy as np

from lanescope.diagnose.run.graph import path_to
from lanescope.diagnose.run.waiting import Waiting
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, duration

_LEAD_WORTH_TELLING = 0.05  # of the path's time


@dataclass(eq=False)
class CriticalPath:
    commands: Ints  # in the order of time
    sentence: str


def critical_path(waiting: Waiting) -> CriticalPath:
    run, work = waiting.run, waiting.run.work
    if not len(work):
        return CriticalPath(work.ids, "No command has timestamps, so there is no critical path.")

    # From the host, or an event that it set, the path goes on to what the host had waited for.
    on_host = (waiting.command == NONE) | ~run.timed[waiting.command]
    hosts_act = np.where(waiting.command == NONE, np.arange(len(on_host)), waiting.command)
    parent = np.where(
        on_host, follow(waiting.last_wait[hosts_act], waiting.awaited), waiting.command
    )
    # Whatever the stamps say, a path must lead back in time.
    turn = np.zeros(len(parent), np.int64)
    turn[work.ids[np.argsort(work.start_ns, kind="stable")]] = np.arange(1, len(work) + 1)
    parent[follow(parent, turn, 0) >= turn] = NONE
    path = path_to(int(work.ids[np.argmax(work.end_ns)]), parent)
    return CriticalPath(path, _where_the_time_went(waiting, path, on_host))


def _where_the_time_went(waiting: Waiting, path: Ints, on_host: Bools) -> str:
    run, later = waiting.run, path[1:]
    start_ns, end_ns = run.commands.start_ns[path], run.commands.end_ns[path]
    total_ns, gaps_ns = end_ns[-1] - start_ns[0], np.maximum(start_ns[1:] - end_ns[:-1], 0)

    event = waiting.command[later]
    released_ns = np.where(event == NONE, run.order.handed_ns[later], run.end_of(event))
    released_ns = np.where(on_host[later], released_ns, end_ns[:-1])
    host_ns = np.clip(released_ns - end_ns[:-1], 0, gaps_ns).sum()
    sentence = (
        f"The critical path has {counted(len(path), 'command')} and takes {duration(total_ns)}: "
        f"{duration(total_ns - gaps_ns.sum())} running, {duration(host_ns)} waiting for the host, "
        f"and {duration(gaps_ns.sum() - host_ns)} in the driver."
    )
    lead_ns = start_ns[0] - run.work.start_ns.min()
    if lead_ns > _LEAD_WORTH_TELLING * total_ns:
        sentence += f" The {duration(lead_ns)} before it went at the host's pace."
    return sentence
