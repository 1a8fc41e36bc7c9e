"""A dispatch's cost, and what a change would save."""

import numpy as np

from lanescope.devices.model import device_of
from lanescope.evidence.cost import Limit
from lanescope.sim.cost import counted, limits
from lanescope.sim.cost.change import Change, no_change
from lanescope.sim.cost.result import Cost, Timing
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch


@derived()
def cost_of(dispatch: Dispatch) -> Cost:
    """Safe to call off the window's thread. It may run a few work-groups again."""
    device, timing = device_of(dispatch), _as_it_ran(dispatch)
    tick_ns = 1000 / device.clock_mhz
    cycles = (device.counts_ticks and dispatch.ticks) or round(timing.ticks)
    limit_ns = {limit: min(ticks, cycles) * tick_ns for limit, ticks in timing.limits.items()}
    if device.launch_ns:
        limit_ns[Limit.LAUNCH] = device.launch_ns
    # Ticks that are counted add up. On a real device an instruction's limits overlap.
    weights = (np.sum if device.counts_ticks else np.max)(list(timing.code_limits.values()), axis=0)
    return Cost(
        time_ns=max(round(cycles * tick_ns + device.launch_ns), 1),
        cycles=cycles,
        limits=limit_ns,
        code_ns=weights * (cycles * tick_ns / (weights.sum() or 1)),
        code_limits={limit: each * tick_ns for limit, each in timing.code_limits.items()},
        code_instructions=np.sum(list(timing.instructions.values()), axis=0),
        instructions={kind: round(each.sum()) for kind, each in timing.instructions.items()},
        l2_bytes=round(timing.l2_bytes),
        dram_bytes=round(timing.dram_bytes),
        busy_share=1 / (no_change(dispatch).grid.busiest_share * device.units),
        is_checked=device.is_checked,
    )


def saved_share(dispatch: Dispatch, change: Change) -> float:
    """Of the dispatch's time."""
    before, after = _as_it_ran(dispatch).ticks, _timing(dispatch, change).ticks
    cost = cost_of(dispatch)
    running = 1 - device_of(dispatch).launch_ns / cost.time_ns
    return max(1 - after / before, 0) * running if before else 0


@derived()
def _as_it_ran(dispatch: Dispatch) -> Timing:
    return _timing(dispatch, no_change(dispatch))


def _timing(dispatch: Dispatch, change: Change) -> Timing:
    timing_of = counted.timing_of if device_of(dispatch).counts_ticks else limits.timing_of
    return timing_of(dispatch, change)
