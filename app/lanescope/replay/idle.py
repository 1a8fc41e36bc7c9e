"""The ticks in which no unit issued anything. They take time, but have no steps."""

from typing import NamedTuple

import numpy as np

from lanescope.replay.arrays import Ints
from lanescope.replay.derived import derived
from lanescope.trace.lanes import Dispatch


class Pauses(NamedTuple):
    steps: Ints  # the dispatch's own, rising
    ticks: Ints  # for which every subgroup had waited for memory, before each of those steps


@derived()
def pauses_of(dispatch: Dispatch) -> Pauses:
    """Lockstep has none: its loads do not stall."""
    runs = dispatch.runs
    if dispatch.schedule == "lockstep":
        return Pauses(np.empty(0, np.int64), np.empty(0, np.int64))
    start = runs.tick.astype(np.int64)
    waited = start[1:] - np.maximum.accumulate(start + runs.length)[:-1]
    rows = np.flatnonzero(waited > 0)
    return Pauses(runs.steps_before[rows + 1] + 1, waited[rows])
