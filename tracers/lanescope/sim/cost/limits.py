"""The time of a dispatch on a device that is like a real one.

Each limit alone gives a least time. Subgroups wait at each in turn, so where several are nearly
as long they delay each other a little: `_queued` works that out.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lanescope.devices.model import DeviceModel, device_of
from lanescope.devices.sites import sites_of
from lanescope.evidence.cost import InstructionClass, Limit
from lanescope.sim.cost.change import Change
from lanescope.sim.cost.compiler import MachineCode
from lanescope.sim.cost.counts import group_counters
from lanescope.sim.cost.expansions import Pipe
from lanescope.sim.cost.programs import decoded
from lanescope.sim.cost.result import Floats, Timing
from lanescope.sim.cost.traffic import Traffic, in_space, traffic_of
from lanescope.sim.cost.waits import Misses, waits_of
from lanescope.sim.interpreter.program import Program
from lanescope.sim.interpreter.schedulers import fences
from lanescope.trace.arrays import Bools, Ints
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.summary import Counters

_MOST_QUEUING = 256  # More would change little, and take long.
_CLASSES = {
    InstructionClass.FLOAT: [Pipe.FLOAT],
    InstructionClass.DOUBLE: [Pipe.DOUBLE],
    InstructionClass.INTEGER: [Pipe.INTEGER, Pipe.LOGIC],
    InstructionClass.SPECIAL: [Pipe.SPECIAL],
    InstructionClass.GLOBAL: [Pipe.GLOBAL],
    InstructionClass.LOCAL: [Pipe.LOCAL],
    InstructionClass.ATOMIC: [Pipe.ATOMIC],
    InstructionClass.CONTROL: [Pipe.BRANCH, Pipe.BARRIER],
}


class _Demand(NamedTuple):
    """The first three are by row of the code."""

    counts: Floats  # of instructions, with a row for each `Pipe`
    waits: Floats
    fence_waits: Floats
    traffic: Traffic
    rows: Ints  # of the code, for each element of the traffic


@derived()
def _demand_of(dispatch: Dispatch) -> _Demand:
    device, sites, counters = device_of(dispatch), sites_of(dispatch), group_counters(dispatch)
    program = decoded(dispatch)
    restricted = {dispatch.arguments[each].allocation for each in program.inputs.restricted}
    memories: dict[int, Hashable] = {}
    for row, allocation in zip(sites.code.tolist(), sites.allocation.tolist(), strict=True):
        is_apart = dispatch.allocations[allocation].space is not Space.GLOBAL
        memories[row] = allocation if is_apart or allocation in restricted else Space.GLOBAL
    rows = len(dispatch.code)
    local = np.bincount(sites.code, in_space(dispatch, Space.LOCAL), rows) > 0
    counts = counters.issued.tobytes(), counters.runs.tobytes()
    code = _compiled(program, counts, tuple(memories.items()), local.tobytes())
    traffic = traffic_of(dispatch, code)

    requests = np.maximum(np.bincount(sites.code, sites.requests, rows), 1)
    shares = (traffic.l2_waits[: len(sites)], traffic.dram_waits[: len(sites)])
    misses = Misses(*(np.bincount(sites.code, n * sites.requests, rows) / requests for n in shares))
    fence_waits = counters.runs.astype(float) * fences(program) * device.fence_ticks
    waits = waits_of(code, misses, device)
    owners = np.array([*sites.code, *(access.code for access, _ in code.private)], np.int64)
    return _Demand(code.counts, waits, fence_waits, traffic, owners)


@lru_cache(16)
def _compiled(
    program: Program,
    counts: tuple[bytes, bytes],
    memories: tuple[tuple[int, Hashable], ...],
    local: bytes,
) -> MachineCode:
    """A kernel's launches often take the same steps."""
    issued, runs = (np.frombuffer(each, np.int64) for each in counts)
    counters = Counters(issued=issued, runs=runs)
    return MachineCode(program, counters, dict(memories), np.frombuffer(local, np.bool_))


def timing_of(dispatch: Dispatch, change: Change) -> Timing:
    device, demand, grid = device_of(dispatch), _demand_of(dispatch), change.grid
    traffic, counts = _changed(dispatch, demand, change), demand.counts * change.work
    share = grid.busiest_share

    def by_row(of_sites: Floats) -> Floats:
        return np.bincount(demand.rows, of_sites, len(dispatch.code)).astype(float)

    dram_ns = np.maximum(traffic.dram_bytes / device.bandwidth_gb_s, traffic.random_ps / 1000)
    local_turns = by_row(traffic.atomic_passes) * share
    queued = by_row(traffic.queued_turns) * device.atomic_ticks
    ticks = {
        Limit.ISSUE: _issue(counts, device) * share,
        Limit.LOCAL: np.maximum(by_row(traffic.local_passes), counts[Pipe.LOCAL]) * share,
        Limit.L1: by_row(traffic.l1_passes) * share,
        Limit.L2: by_row(_l2(traffic, device, share)),
        Limit.DRAM: by_row(dram_ns) * device.clock_mhz / 1000,
        Limit.ATOMICS: max(queued, local_turns, key=np.sum),
        Limit.LATENCY: (demand.waits + demand.fence_waits * change.fenced)
        * change.work
        * grid.serial_share,
    }
    sums = {limit: float(each.sum()) for limit, each in ticks.items()}
    sums[Limit.GROUP_STARTS] = grid.groups * device.clock_mhz / device.group_starts_per_us
    banks = sums[Limit.LOCAL] + sums[Limit.L1] + float(local_turns.sum())
    # The parts of a unit work side by side, and so do the levels of memory.
    memory = max(sums[Limit.L2], sums[Limit.DRAM], float(queued.sum()))
    servers = [max(sums[Limit.ISSUE], banks), memory, sums[Limit.GROUP_STARTS]]
    # Barriers keep a work-group's subgroups together, so that they queue as one.
    queuing = grid.resident * (1 if counts[Pipe.BARRIER].any() else grid.subgroups_per_group)
    return Timing(
        ticks=_queued(sums[Limit.LATENCY], servers, min(queuing, _MOST_QUEUING)),
        limits=sums,
        code_limits=ticks,
        instructions={kind: counts[pipes].sum(axis=0) for kind, pipes in _CLASSES.items()},
        l2_bytes=float((traffic.read_sectors + traffic.written_sectors).sum())
        * device.sector_bytes,
        dram_bytes=float(traffic.dram_bytes.sum()),
    )


def _queued(latency: float, servers: list[float], customers: int) -> float:
    """Mean value analysis of a closed network of queues. The customers share each server's ticks,
    and each of them also waits for the whole `latency`."""
    service, total = [each / customers for each in servers], latency
    queues = [0.0] * len(servers)
    for count in range(1, customers + 1):
        stays = [each * (1 + queue) for each, queue in zip(service, queues, strict=True)]
        total = latency + sum(stays)
        queues = [count * each / total for each in stays] if total else queues
    return total


def _issue(counts: Floats, device: DeviceModel) -> Floats:
    """A unit's ticks, at its schedulers or at the busiest of its narrower pipes."""
    busiest: Floats = max(
        counts.sum(axis=0) / device.issues_per_tick,
        counts[Pipe.LOGIC] / device.logic_per_tick,
        counts[Pipe.DOUBLE] / device.doubles_per_tick,
        counts[Pipe.SPECIAL] / device.specials_per_tick,
        counts[Pipe.BARRIER] / device.barriers_per_tick,
        key=np.sum,
    )
    return busiest


def _l2(traffic: Traffic, device: DeviceModel, busiest_share: float) -> Floats:
    """A load takes the longer of its sectors' time and its lines'; a store takes both."""
    reads = np.maximum(
        traffic.read_sectors / device.l2_reads_per_tick,
        traffic.read_lines / device.l2_lines_per_tick,
    )
    writes = traffic.written_sectors / device.l2_writes_per_tick
    writes += traffic.written_lines / device.l2_lines_per_tick
    # A unit sends one of these in a tick.
    sent = traffic.read_lines + traffic.written_lines + traffic.written_sectors
    longer: Floats = max(reads + writes, sent * busiest_share, traffic.queued_stores, key=np.sum)
    return longer


def _changed(dispatch: Dispatch, demand: _Demand, change: Change) -> Traffic:
    device, sites = device_of(dispatch), sites_of(dispatch)
    traffic = Traffic(*(each.copy() for each in vars(demand.traffic).values()))
    own = Traffic(*(each[: len(sites)] for each in vars(traffic).values()))  # views

    def at_most(column: Floats, ideal: Floats | Ints | float, where: Bools) -> None:
        np.minimum(column, ideal, out=column, where=where)

    sectors = sites.sectors - sites.scattered_sectors
    lines = np.maximum(sectors * device.sector_bytes / device.line_bytes, sites.requests)
    passes = np.maximum(sites.size_bytes / (device.banks * device.bank_bytes), sites.requests)
    at_most(own.local_passes, own.local_passes - own.conflict_passes, change.coalesced)
    at_most(own.l1_passes, passes, change.coalesced)
    at_most(own.read_sectors, sectors, change.coalesced)
    at_most(own.written_sectors, sectors, change.coalesced)
    at_most(own.read_lines, lines, change.coalesced)
    at_most(own.written_lines, lines, change.coalesced)
    at_most(own.dram_bytes, sectors * device.sector_bytes, change.coalesced)
    at_most(own.random_ps, 0, change.coalesced)
    at_most(own.queued_turns, 0, change.uncontended)
    at_most(own.atomic_passes, 0, change.uncontended)
    at_most(own.written_sectors, sites.sectors, change.uncontended)
    for column in vars(own).values():
        column *= change.kept
    for column in (traffic.local_passes, traffic.l1_passes):
        column *= change.work[demand.rows]
    return traffic
