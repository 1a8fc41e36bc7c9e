"""What mending a kernel's waste would save: the cost model, run again without that waste."""

from collections.abc import Hashable

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.occupancy import occupancy
from lanescope.devices.sites import sites_of
from lanescope.diagnose.finding import Finding
from lanescope.evidence import kernel as waste
from lanescope.sim.cost.change import Change, no_change
from lanescope.sim.cost.model import cost_of, saved_share
from lanescope.trace.arrays import Bools
from lanescope.trace.counts import counters_of
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.record import is_write

_NOTHING_BELOW = 0.03  # of the time: runs on a real device differ by as much
_MOST_MODELLED = 4  # sizes of launch, for one finding


def saving_of(trace: Trace, alike: list[Finding]) -> tuple[int, waste.KernelSaving] | None:
    """For one finding in each of some dispatches. The model gives a share of the first of each
    size, and that is taken of their times in the trace."""
    sizes: dict[Hashable, list[tuple[Finding, Dispatch, int]]] = {}
    for finding in {int(each.commands[0]): each for each in reversed(alike)}.values():
        if dispatch := trace.dispatch_of(int(finding.commands[0])):
            launch = finding, dispatch, _time_ns(trace, dispatch)
            sizes.setdefault(dispatch.geometry, []).append(launch)
    longest = sorted(sizes.values(), key=lambda launches: -sum(each[2] for each in launches))
    times_ns, shares = [sum(each[2] for each in launches) for launches in longest], []
    for launches in longest[:_MOST_MODELLED]:
        finding, dispatch, _ = launches[-1]
        if (change := _without(finding, dispatch)) is None:
            return None
        shares.append(saved_share(dispatch, change))
    share = float(np.average(shares, weights=times_ns[: len(shares)]))
    share, dispatch = share * (share >= _NOTHING_BELOW), longest[0][-1][1]
    saving = waste.KernelSaving(
        share=share, device=device_of(dispatch).name, bound_by=cost_of(dispatch).bound_by
    )
    return max(round(share * sum(times_ns)), share > 0), saving


def _time_ns(trace: Trace, dispatch: Dispatch) -> int:
    command = trace.commands.take(slice(dispatch.command, dispatch.command + 1))
    if command.timed()[0]:
        return max(int(command.end_ns[0] - command.start_ns[0]), 1)
    return cost_of(dispatch).time_ns


def _without(finding: Finding, dispatch: Dispatch) -> Change | None:
    change, sites = no_change(dispatch), sites_of(dispatch)
    match finding.evidence:
        case waste.Uncoalesced() | waste.BankConflict():
            return change.but(coalesced=_sites(finding, dispatch))
        case waste.AtomicContention():
            return change.but(uncontended=_sites(finding, dispatch))
        case waste.RedundantStore() as e:
            stores = _sites(finding, dispatch) & (sites.kind == AccessKind.WRITE)
            return change.but(kept=1 - stores * min(e.repeats / e.stores, 1))
        case waste.UnreadStore() as e:
            stores = _sites(finding, dispatch) & is_write(sites.kind)
            return change.but(kept=1 - stores * min(e.unread / e.stores, 1))
        case waste.BarrierTooStrong():
            return change.but(fenced=~_rows(finding, dispatch))
        case waste.Divergence() as e:
            return _lanes_together(change, e, dispatch)
        case waste.LowOccupancy() as e:
            return _fuller_units(change, e, dispatch)
        case waste.LowParallelism():
            return _spread_out(change, dispatch)
    return None


def _rows(finding: Finding, dispatch: Dispatch) -> Bools:
    """The rows of code on its line."""
    assert isinstance(finding.evidence, waste.KernelEvidence)
    line, code = finding.evidence.lines[0], dispatch.code
    found: Bools = (code.listing_line if line.in_listing else code.line) == line.number
    files = [row for row, each in enumerate(dispatch.sources) if each.name == finding.file]
    return found & np.isin(code.file, files) if files else found


def _sites(finding: Finding, dispatch: Dispatch) -> Bools:
    assert isinstance(finding.evidence, waste.KernelEvidence)
    sites, allocation = sites_of(dispatch), finding.evidence.allocation
    found: Bools = _rows(finding, dispatch)[sites.code] & (sites.allocation == allocation)
    return found


def _lanes_together(change: Change, evidence: waste.Divergence, dispatch: Dispatch) -> Change:
    """The branch's part of the lanes that are masked off is filled with others' work."""
    counters, width = counters_of(dispatch), dispatch.geometry.width
    idle = counters.idle / np.maximum(counters.issued * width, 1)
    all_lost = counters.idle.sum() / (counters.issued.sum() * width)
    return change.but(work=1 - idle * min(evidence.lost_share / all_lost, 1))


def _fuller_units(change: Change, evidence: waste.LowOccupancy, dispatch: Dispatch) -> Change:
    """With as many work-groups on a unit as its slots allow, and none of them small."""
    geometry, device = dispatch.geometry, device_of(dispatch)
    size, grid = geometry.group_size, change.grid
    if small := evidence.small_groups:
        joined = min(-(-small.enough // size), grid.groups)
        size *= joined
        grid = grid._replace(
            groups=-(-grid.groups // joined),
            subgroups_per_group=-(-size // geometry.width),
            heaviest_share=0,
        )
    fit = max(occupancy(device, size, 0, 0).groups_per_unit, 1)
    subgroups = grid.groups * grid.subgroups_per_group
    before = change.grid.groups * change.grid.subgroups_per_group
    return change.but(
        grid=grid._replace(groups_per_unit=fit), work=change.work * min(subgroups / before, 1)
    )


def _spread_out(change: Change, dispatch: Dispatch) -> Change:
    """The same work in whole subgroups, on every unit."""
    counters, grid = counters_of(dispatch), change.grid
    filled = counters.lanes.sum() / (counters.issued.sum() * dispatch.geometry.width)
    grid = grid._replace(groups=grid.units * grid.groups_per_unit, heaviest_share=0)
    return change.but(grid=grid, work=change.work * filled)
