"""Where and when the work-groups of a summary would have been resident. All of it is modelled."""

import numpy as np

from lanescope.sim.cost.change import no_change
from lanescope.sim.cost.counted import timing_of
from lanescope.trace.lanes import Dispatch, Residency
from lanescope.trace.table import NONE


def place_groups(dispatch: Dispatch) -> None:
    """Fills in its residency and its ticks. Work-groups take the slots in turn, in waves, each for
    a time in proportion to its instructions. If all do the same, the ticks are `lockstep`'s."""
    summary = dispatch.summary
    assert summary is not None
    count, units = len(summary.groups), dispatch.units
    slots = max(min(units * dispatch.groups_per_unit, count), 1)
    slot, unit = np.divmod(np.arange(count) % slots, units)
    last_step = summary.steps_before[1:].copy()
    if dispatch.stop_reason:
        last_step[-1:] = NONE
    dispatch.residency = Residency(
        group=summary.groups.group,
        unit=unit,
        slot=slot,
        from_step=summary.steps_before[:-1],
        last_step=last_step,
    )

    issued = np.append(summary.groups.issued, np.zeros(-count % slots))
    ends = issued.reshape(-1, slots).cumsum(axis=0).reshape(-1)
    dispatch.ticks = round(timing_of(dispatch, no_change(dispatch)).ticks)
    each = dispatch.ticks / max(ends.max(initial=0), 1)
    dispatch.residency = dispatch.residency.replace(
        start_tick=np.rint((ends - issued)[:count] * each), end_tick=np.rint(ends[:count] * each)
    )
