"""Time is the greatest of a few limits, plus a launch."""

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.sites import sites_of
from lanescope.evidence.cost import InstructionClass, Limit
from lanescope.sim.cost.result import Cost
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind, Dispatch


@derived()
def cost_of(dispatch: Dispatch) -> Cost:
    """Safe to call off the window's thread."""
    device, counts, sites = device_of(dispatch), counters_of(dispatch), sites_of(dispatch)
    code, groups = dispatch.code, max(len(dispatch.residency), 1)
    share, cycle_ns = -(-groups // device.units) / groups, 1000 / device.clock_mhz
    waves = -(-groups // (device.units * dispatch.groups_per_unit))
    passes = np.bincount(
        sites.code, (sites.requests + sites.conflicts) * (sites.sectors == 0), len(code)
    )
    moved = np.bincount(sites.code, sites.sectors * device.sector_bytes, len(code))
    by_code = {
        Limit.ISSUE: counts.issued * share * cycle_ns,
        Limit.LOCAL: passes * share * cycle_ns,
        Limit.DRAM: moved / device.bandwidth_gb_s,
        Limit.LATENCY: counts.runs * (1.0 + code.wait_ticks) * waves / groups * cycle_ns,
    }
    limits = {limit: float(each.sum()) for limit, each in by_code.items()}
    time_ns, weights = max(limits.values()), np.max(list(by_code.values()), axis=0)
    classes = {
        InstructionClass.FLOAT: code.flops > 0,
        InstructionClass.INTEGER: (code.kind == CodeKind.COMPUTE) & (code.flops == 0),
        InstructionClass.GLOBAL: (code.kind > CodeKind.COMPUTE) & (code.kind < CodeKind.JUMP),
        InstructionClass.CONTROL: code.kind >= CodeKind.JUMP,
    }
    return Cost(
        time_ns=max(round(time_ns), 1),
        cycles=round(time_ns / cycle_ns),
        limits=limits,
        code_ns=weights * time_ns / (weights.sum() or 1),
        code_limits=by_code,
        code_instructions=counts.issued.astype(np.float64),
        instructions={kind: int(counts.issued[rows].sum()) for kind, rows in classes.items()},
        l2_bytes=int(moved.sum()),
        dram_bytes=int(moved.sum()),
        busy_share=1 / (share * device.units),
        is_checked=False,
    )
