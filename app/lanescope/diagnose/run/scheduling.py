"""List scheduling: whatever is ready first starts first, as soon as there is room for it."""

import heapq
from collections import defaultdict

import numpy as np

from lanescope.diagnose.run.graph import Edges
from lanescope.diagnose.run.load import FULL
from lanescope.replay.arrays import Ints
from lanescope.trace.run import NO_TIME
from lanescope.trace.table import Column, Table


class Tasks(Table):
    ready_ns = Column(np.int64)  # its earliest start
    delay_ns = Column(np.int64)  # from the end of a task that it needs to its own start
    length_ns = Column(np.int64)
    resource = Column(np.int64)
    share = Column(np.float64)  # of its resource


def list_schedule(tasks: Tasks, needs: Edges) -> Ints:
    """Each task's start. `needs` must have no cycle."""
    followers = defaultdict(list)
    for one, other in zip(needs.before.tolist(), needs.after.tolist(), strict=True):
        followers[one].append(other)
    unmet = np.bincount(needs.after, minlength=len(tasks)).tolist()
    starts, delays = tasks.ready_ns.tolist(), tasks.delay_ns.tolist()
    lengths, shares, uses = tasks.length_ns.tolist(), tasks.share.tolist(), tasks.resource.tolist()

    resources: dict[int, _Resource] = defaultdict(_Resource)
    waiting = sorted((starts[one], one) for one, count in enumerate(unmet) if not count)
    while waiting:
        ready, one = heapq.heappop(waiting)
        starts[one] = resources[uses[one]].start(ready, lengths[one], shares[one])
        for other in followers[one]:
            starts[other] = max(starts[other], starts[one] + lengths[one] + delays[other])
            unmet[other] -= 1
            if not unmet[other]:
                heapq.heappush(waiting, (starts[other], other))
    return np.array(starts, np.int64)


class _Resource:
    """It has size 1, and is handed out in the order of asking."""

    def __init__(self) -> None:
        self.running: list[tuple[int, float]] = []
        self.load = 0.0
        self.now_ns = NO_TIME

    def start(self, ready_ns: int, length_ns: int, share: float) -> int:
        self.now_ns = max(self.now_ns, ready_ns)
        while self.running and self.load + share > FULL:
            end_ns, freed = heapq.heappop(self.running)
            self.now_ns, self.load = max(self.now_ns, end_ns), self.load - freed
        heapq.heappush(self.running, (self.now_ns + length_ns, share))
        self.load += share
        return self.now_ns
