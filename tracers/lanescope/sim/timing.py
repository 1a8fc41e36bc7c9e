"""Where and when the work-groups of a summary would have been resident. All of it is modelled."""

import numpy as np

from lanescope.sim.engine import Work
from lanescope.trace.arrays import Ints, totals
from lanescope.trace.lanes import Residency
from lanescope.trace.summary import Summary
from lanescope.trace.table import NONE


def modelled_residency(work: Work, summary: Summary, *, stopped: bool) -> Residency:
    """Work-groups take the slots in turn, in waves. Where they all do the same, the ticks are those
    of `lockstep`; otherwise each takes time in proportion to the instructions that it issues."""
    dispatch, groups = work.dispatch, summary.groups
    count, units = len(groups), dispatch.units
    slots = max(min(units * dispatch.groups_per_unit, count), 1)
    waves = -(-count // slots)
    wave, seat = np.divmod(np.arange(count), slots)
    slot, unit = np.divmod(seat, units)
    neighbours = totals(wave * units + unit, None, 0)[wave * units + unit]

    share = groups.issued / max(int(groups.issued.sum()), 1)
    taken = np.zeros(waves * slots, np.int64)
    for together in np.flatnonzero(totals(neighbours, None, 0)).tolist():
        rows = np.flatnonzero(neighbours == together)
        taken[rows] = np.rint(share[rows] * _ticks_of_all(work, summary, together))
    end_tick = taken.reshape(waves, slots).cumsum(axis=0).reshape(-1)[:count]
    last_step: Ints = summary.steps_before[1:].copy()
    if stopped:
        last_step[-1:] = NONE
    return Residency(
        group=groups.group,
        unit=unit,
        slot=slot,
        from_step=summary.steps_before[:-1],
        last_step=last_step,
        start_tick=end_tick - taken[:count],
        end_tick=end_tick,
    )


def _ticks_of_all(work: Work, summary: Summary, together: int) -> float:
    """The sum of the work-groups' times, if each shares its unit with its like, `together` in all.

    A segment takes a tick for each instruction of each subgroup on the unit, or if that is longer,
    what one subgroup takes with all its loads.
    """
    counters, waits = summary.counters, work.dispatch.code.wait_ticks
    firsts = [each.code for each in work.program.segments if each.length]
    issuing = np.add.reduceat(counters.issued.astype(np.float64), firsts) * together
    waiting = np.add.reduceat(counters.runs * (1.0 + waits), firsts)
    return float(np.maximum(issuing, waiting).sum())
