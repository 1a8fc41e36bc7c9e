"""Which launches were meant to overlap: those that their program put in no order."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lanescope.diagnose.queues.graph import Edges
from lanescope.diagnose.queues.order import Order
from lanescope.trace.measured import MOST_TOGETHER
from lanescope.trace.model import Trace


class Member(NamedTuple):
    command: int
    after: tuple[int, ...]  # the earlier members on other queues, or out of order, that it awaits


def batches(trace: Trace, commands: Sequence[int]) -> Iterator[list[Member]]:
    """Stretches of these launches, in their order, that hold some pair which could overlap."""
    if not (trace.has_wait_lists or trace.measurements):
        return
    order = Order(trace)

    def owner(command: int) -> tuple[int, int]:
        if not trace.has_wait_lists:  # A rerun lacks the host's waits, but knows what it joined.
            measured = trace.measurement_of(command)
            return 0, measured.together[0] if measured and measured.together else command
        queue = trace.queues[trace.commands.queue[command]]
        return queue.device, queue.process

    for _, own in groupby(sorted(commands, key=owner), owner):
        ids = np.array(list(own), np.int64)
        early = np.repeat(np.arange(len(ids)), MOST_TOGETHER - 1)
        late = early + np.tile(np.arange(1, MOST_TOGETHER), len(ids))
        rows = Edges(early, late)[late < len(ids)]
        if not len(rows):
            continue
        rows = rows[order.unordered(Edges(ids[rows.before], ids[rows.after]))]
        free = set(zip(rows.before.tolist(), rows.after.tolist(), strict=True))
        for stretch in _stretches(free):
            chains = order.chain[ids[stretch]].tolist()
            yield [
                Member(
                    int(ids[row]),
                    tuple(
                        n
                        for n, earlier in enumerate(stretch[:place])
                        if (earlier, row) not in free and not chains[n] == chains[place] >= 0
                    ),
                )
                for place, row in enumerate(stretch)
            ]


def _stretches(pairs: set[tuple[int, int]]) -> list[list[int]]:
    """Joins pairs that interleave, as far as a batch may grow."""
    found: list[range] = []
    for early, late in sorted(pairs):
        if not found or early >= found[-1].stop:
            found.append(range(early, late + 1))
        elif late < found[-1].start + MOST_TOGETHER:
            found[-1] = range(found[-1].start, max(found[-1].stop, late + 1))
    return list(map(list, found))
