"""Sorts a dispatch's own steps by the details that hold them."""

from collections.abc import Iterator
from types import EllipsisType

import numpy as np

from lanescope.sim.simulator import detail_at, window_at
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.lanes import Dispatch


def details_among(
    dispatch: Dispatch, steps: Ints, wanted: Bools | None = None
) -> Iterator[tuple[Dispatch, Bools | EllipsisType]]:
    """Each detail that has any of the wanted steps, with an index that picks those.

    A dispatch without a summary has every step, wanted or not.
    """
    if dispatch.summary is None:
        yield dispatch, ...
        return
    if not dispatch.step_count:
        return
    steps = np.clip(steps, 1, dispatch.step_count)
    left = np.ones(steps.shape, np.bool_) if wanted is None else wanted.copy()
    while left.any():
        window = window_at(dispatch, int(steps[left].min()))
        own = left & (steps < window.stop)
        yield detail_at(dispatch, window.start), own
        left &= ~own
