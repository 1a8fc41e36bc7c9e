"""A step at which there is something to see."""

import numpy as np

from lanescope.sim.simulator import detail_at
from lanescope.trace.lanes import WRITES
from lanescope.trace.model import Trace


def middle_store(trace: Trace) -> tuple[int, int]:
    """The trace-wide step of the store nearest the middle of the longest dispatch, and a lane that
    makes it. With no store, that middle."""
    dispatch = max(trace.dispatches, key=lambda each: each.step_count)
    before, middle = trace.steps.before(dispatch.command), (dispatch.step_count + 1) // 2
    detail = detail_at(dispatch, middle)
    stores = detail.batches.take(np.flatnonzero(np.isin(detail.batches.kind, WRITES)))
    if not len(stores):
        return before + middle, 0
    row = int(np.abs(stores.step - middle).argmin())
    return before + int(stores.step[row]), int(detail.accesses.lane[stores.first[row]])
