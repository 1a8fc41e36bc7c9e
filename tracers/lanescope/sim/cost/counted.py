"""The time of a dispatch on a device that counts its ticks, by the rules of `lockstep`.

`sim.timing` also takes any other device's ticks from here, where no access holds up the next.
"""

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.sites import sites_of
from lanescope.evidence.cost import InstructionClass, Limit
from lanescope.sim.cost.change import Change
from lanescope.sim.cost.counts import group_counters
from lanescope.sim.cost.patterns import Patterns
from lanescope.sim.cost.programs import decoded
from lanescope.sim.cost.result import Floats, Timing
from lanescope.sim.cost.sample import sample_of
from lanescope.sim.cost.traffic import in_space
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind, Dispatch, Space
from lanescope.trace.record import ASYNC, ATOMICS, among


def timing_of(dispatch: Dispatch, change: Change) -> Timing:
    device, sites, counters = device_of(dispatch), sites_of(dispatch), group_counters(dispatch)
    code, grid = dispatch.code, change.grid

    def by_row(of_sites: Floats | Ints) -> Floats:
        weights = of_sites * change.kept * ~among(sites.kind, ASYNC) * device.counts_ticks
        return np.bincount(sites.code, weights, len(code)).astype(float)

    sectors = sites.sectors - sites.scattered_sectors * change.coalesced
    held = {
        Limit.DRAM: by_row(np.maximum(sectors - sites.requests, 0) * device.sector_ticks),
        Limit.LOCAL: by_row(sites.conflicts * ~change.coalesced * device.conflict_ticks),
        Limit.ATOMICS: by_row(_later_turns(dispatch) * ~change.uncontended * device.atomic_ticks),
    }
    issued = counters.issued * change.work
    waits = counters.runs * change.work * code.wait_ticks * change.fenced
    firsts = [each.code for each in decoded(dispatch).segments if each.length]
    issuing, alone = (
        np.add.reduceat(each, firsts) for each in (issued, counters.runs * change.work + waits)
    )

    def wave(together: int) -> float:
        """If the whole dispatch were one work-group, and shared its unit with its like."""
        holding = sum(float(each.sum()) for each in held.values())
        return float(np.maximum(issuing * together, alone).sum()) + holding * together

    whole, rest = divmod(grid.on_busiest, grid.resident)
    ticks = (whole * wave(grid.resident) + (wave(rest) if rest else 0)) / grid.groups
    code_limits = {
        limit: each * grid.busiest_share for limit, each in {Limit.ISSUE: issued, **held}.items()
    }
    code_limits[Limit.LATENCY] = waits * grid.serial_share
    moved = float((sectors * change.kept).sum()) * device.sector_bytes
    return Timing(
        ticks=max(ticks, wave(1) * grid.heaviest_share),
        limits={limit: float(each.sum()) for limit, each in code_limits.items()},
        code_limits=code_limits,
        instructions=_by_class(dispatch, issued),
        l2_bytes=0,
        dram_bytes=moved,
    )


@derived()
def _later_turns(dispatch: Dispatch) -> Floats:
    """For each site, how often a request had to come back to an address."""
    sites = sites_of(dispatch)
    if not (is_atomic := among(sites.kind, ATOMICS) & device_of(dispatch).counts_ticks).any():
        return np.zeros(len(sites))
    patterns = Patterns(sample_of(dispatch), len(sites), device_of(dispatch))
    found: Floats = np.nan_to_num(patterns.mean(patterns.most_on_a_word() - 1))
    return found * sites.requests * is_atomic


def _by_class(dispatch: Dispatch, issued: Floats) -> dict[InstructionClass, Floats]:
    """Every step is an instruction."""
    kind, is_float = dispatch.code.kind, dispatch.code.flops > 0
    local = np.bincount(sites_of(dispatch).code, in_space(dispatch, Space.LOCAL), len(kind)) > 0
    moves = np.isin(kind, (CodeKind.LOAD, CodeKind.STORE, CodeKind.COPY))
    classes = {
        InstructionClass.FLOAT: (kind == CodeKind.COMPUTE) & is_float,
        InstructionClass.INTEGER: (kind == CodeKind.COMPUTE) & ~is_float,
        InstructionClass.GLOBAL: moves & ~local,
        InstructionClass.LOCAL: moves & local,
        InstructionClass.ATOMIC: kind == CodeKind.ATOMIC,
        InstructionClass.CONTROL: kind >= CodeKind.JUMP,
    }
    return {name: issued * rows for name, rows in classes.items()}
