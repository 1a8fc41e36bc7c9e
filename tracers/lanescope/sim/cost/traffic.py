"""What each site asks of each level of memory. Exact counters are scaled by what a sample shows."""

from dataclasses import dataclass, fields

import numpy as np

from lanescope.devices.model import device_of
from lanescope.devices.sites import sites_of
from lanescope.sim.cost.compiler import MachineCode
from lanescope.sim.cost.footprints import Footprint, footprint_of
from lanescope.sim.cost.patterns import Patterns
from lanescope.sim.cost.result import Floats
from lanescope.sim.cost.sample import sample_of
from lanescope.sim.cost.values import LANE
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.record import ASYNC, ATOMICS, among, is_write


@dataclass(frozen=True)
class Traffic:
    """Each has an element for each site, and then one for each access to private memory."""

    local_passes: Floats
    conflict_passes: Floats  # those of them that bank conflicts add
    l1_passes: Floats
    atomic_passes: Floats  # further ones over local memory, for lanes that take turns
    read_sectors: Floats  # these four are from and to L2
    read_lines: Floats
    written_sectors: Floats
    written_lines: Floats
    queued_turns: Floats  # of atomics, in the busiest block of global memory
    queued_stores: Floats  # likewise, of the sectors of plain stores
    dram_bytes: Floats
    random_ps: Floats  # the time of those that are far from any other
    l2_waits: Floats  # the share of its requests that wait for L2, or longer
    dram_waits: Floats

    @classmethod
    def none(cls, sites: int) -> "Traffic":
        return cls(*np.zeros((len(fields(cls)), sites)))


def in_space(dispatch: Dispatch, space: Space) -> Bools:
    """For each site."""
    spaces = np.array([each.space is space for each in dispatch.allocations], np.bool_)
    found: Bools = spaces[sites_of(dispatch).allocation]
    return found


def traffic_of(dispatch: Dispatch, code: MachineCode) -> Traffic:
    sites = sites_of(dispatch)
    shared, private = Traffic.none(len(sites)), _private(dispatch, code)
    if len(sites):
        _Estimate(dispatch, code, shared).fill_in()
    return Traffic(*map(np.append, vars(shared).values(), vars(private).values()))


def _private(dispatch: Dispatch, code: MachineCode) -> Traffic:
    """A line has one word of an array for all lanes. The addresses were not recorded, so an index
    that may differ between lanes is taken to be random. Loads hit in L1, and stores go through."""
    device, traffic = device_of(dispatch), Traffic.none(len(code.private))
    sizes = [each.size_bytes for each in dispatch.allocations if each.space is Space.PRIVATE]
    lanes, in_sector = device.subgroup_width, max(device.sector_bytes // 4, 1)
    for row, (access, count) in enumerate(code.private):
        words = max(max(sizes, default=0) / 4, 1) if access.inputs[0].varies & LANE else 1
        lines, sectors = (words * (1 - (1 - 1 / words) ** each) for each in (lanes, in_sector))
        traffic.l1_passes[row] = count * np.ceil(lines / device.lines_per_pass)
        if access.name != "load":
            traffic.written_lines[row] = count * lines
            traffic.written_sectors[row] = count * sectors * lanes / in_sector
    return traffic


class _Estimate:
    def __init__(self, dispatch: Dispatch, code: MachineCode, traffic: Traffic) -> None:
        self._dispatch, self._code, self._traffic = dispatch, code, traffic
        self._device, self._sites = device, sites = device_of(dispatch), sites_of(dispatch)
        self._patterns = Patterns(sample_of(dispatch), len(sites), device)
        self._is_local, self._is_atomic = (
            in_space(dispatch, Space.LOCAL),
            among(sites.kind, ATOMICS),
        )
        self._groups = max(len(dispatch.residency), 1)
        self._resident = min(dispatch.groups_per_unit, -(-self._groups // device.units))
        # Where the sample has nothing, sectors are taken to be side by side unless scattered.
        together = (sites.sectors - sites.scattered_sectors) * device.sector_bytes
        usual = np.maximum(together / device.line_bytes + sites.scattered_sectors, sites.requests)
        self._lines = _or(self._patterns.mean(self._patterns.lines), usual / sites.requests)

    def fill_in(self) -> None:
        self._passes()
        self._l2()
        irregularity = self._patterns.irregularity()
        for allocation in distinct(self._sites.allocation[~self._is_local]).tolist():
            own = self._sites.allocation == allocation
            footprint = footprint_of(self._dispatch, allocation, self._device)
            self._keep_in_l1(own, footprint)
            self._queue(own, footprint)
            self._dram(own, footprint, irregularity)

    def _passes(self) -> None:
        """L1 and local memory are one set of banks, which gives a word of each in a pass."""
        device, sites, patterns, code = self._device, self._sites, self._patterns, self._code
        size = sites.size_bytes / sites.accesses
        piece = np.minimum(code.piece_bytes[sites.code], size)
        requests, words = sites.requests * code.requests[sites.code], piece / device.bank_bytes
        banked = patterns.bank_passes()

        by_tags = np.ceil(patterns.lines / device.lines_per_pass)
        passes = _or(patterns.mean(np.maximum(banked, by_tags)), self._lines)
        passes = np.maximum(passes, words) * np.ceil(size / piece)
        # The program's own constants have a cache that gives one address in a pass.
        given = [each.allocation for each in self._dispatch.arguments]
        constant = in_space(self._dispatch, Space.CONSTANT) & ~np.isin(sites.allocation, given)
        passes = np.where(constant, _or(patterns.mean(patterns.words), 1), passes)

        fewest = np.ceil(
            _or(patterns.mean(patterns.words), 1) * np.maximum(words, 1) / device.banks
        )
        local = np.maximum(fewest, words / 2) + sites.conflicts / sites.requests
        local = np.where(size > piece, _or(patterns.mean(banked), local) * size / piece, local)
        passes = np.where(self._is_local, local, passes) * requests + code.idle_requests[sites.code]
        whole = sites.size_bytes / (device.banks * device.bank_bytes)
        passes = np.where(among(sites.kind, ASYNC), whole, passes)
        self._traffic.local_passes[:] = passes * self._is_local
        self._traffic.conflict_passes[:] = sites.conflicts * code.requests[sites.code]
        self._traffic.l1_passes[:] = passes * ~self._is_local

        queues = self._is_local & self._is_atomic & ~(code.is_combined | code.is_tally)[sites.code]
        if queues.any():
            turns = _or(patterns.mean(patterns.bank_passes(lanes_queue=True) - banked), 0)
            self._traffic.atomic_passes[:] = turns * requests * queues

    def _l2(self) -> None:
        device, sites, traffic = self._device, self._sites, self._traffic
        writes = (is_write(sites.kind) | self._is_atomic) & ~self._is_local
        reads = ~writes & ~self._is_local
        is_cached = reads & ~self._dispatch.code.volatile[sites.code]
        allocations = sites.allocation.astype(np.int64)
        room = device.l1_bytes - self._resident * self._dispatch.local_bytes * device.l1_holds_local
        lines = max(room, 0) / self._resident / device.line_bytes
        missed, lines_each, waits = self._patterns.misses(allocations, is_cached, lines)
        all_lines = self._lines * sites.requests
        traffic.read_sectors[:] = sites.sectors * _or(missed, 1) * reads
        lines_each = _or(lines_each, all_lines / np.maximum(sites.sectors, 1))
        traffic.read_lines[:] = traffic.read_sectors * lines_each
        # A value too wide for one instruction is stored in pieces, which each go to L2.
        size = sites.size_bytes / sites.accesses
        piece = np.where(among(sites.kind, ASYNC), size, self._code.piece_bytes[sites.code])
        each_sector = np.maximum(np.minimum(size, device.sector_bytes) / piece, 1)
        left = self._patterns.unmerged(allocations, writes & ~self._is_atomic)
        traffic.written_sectors[:] = sites.sectors * each_sector * writes * _or(left, 1)
        traffic.written_lines[:] = all_lines * np.ceil(size / piece) * writes * _or(left, 1)
        traffic.l2_waits[:] = np.where(is_cached, _or(waits, 1), 1) * ~self._is_local

    def _keep_in_l1(self, own: Bools, footprint: Footprint) -> None:
        """A unit fetches what fits in its L1 just once, and everything is fetched at least once."""
        device, traffic = self._device, self._traffic
        cached = own & ~self._is_atomic & ~self._dispatch.code.volatile[self._sites.code]
        asked = traffic.read_sectors[cached].sum() * device.sector_bytes
        most = footprint.read * min(device.units, self._groups)
        if footprint.read <= device.l1_bytes and most < asked:
            for column in (traffic.read_sectors, traffic.read_lines, traffic.l2_waits):
                column[cached] *= most / asked

    def _queue(self, own: Bools, footprint: Footprint) -> None:
        sites, traffic = self._sites, self._traffic
        if (atomics := own & self._is_atomic).any():
            each, share = self._in_busiest(atomics, self._code.is_combined[sites.code], footprint)
            turns = _or(each * sites.requests, sites.sectors)[atomics]
            traffic.queued_turns[atomics] = turns * share
            traffic.written_sectors[atomics] = np.maximum(turns, sites.sectors[atomics])
        stores = own & is_write(sites.kind) & ~self._is_atomic
        if traffic.written_sectors[stores].sum() * self._device.sector_bytes > footprint.written:
            share = self._in_busiest(stores, stores, footprint)[1]
            traffic.queued_stores[stores] = traffic.written_sectors[stores] * share

    def _in_busiest(
        self, own: Bools, combined: Bools, footprint: Footprint
    ) -> tuple[Floats, float]:
        """Each site's turns for a request, and the share of all that are in the longest queue:
        that of a block which work-groups share, or of one of the few that a wave is using."""
        each, shared, group_uses = self._patterns.turns(own, combined)
        waves = self._groups / (self._resident * self._device.units)
        in_use = max(footprint.atomic_blocks / max(waves, 1), group_uses, 1)
        return each, max(shared, 1 / in_use)

    def _dram(self, own: Bools, footprint: Footprint, irregularity: Floats) -> None:
        """Everything crosses once. What is used at random, and does not fit in L2, does again."""
        device, traffic = self._device, self._traffic
        sectors = (traffic.read_sectors + traffic.written_sectors) * own
        once, burst = footprint.fetched + footprint.written, device.burst_bytes
        beyond = max(1 - device.l2_bytes / max(footprint.read, footprint.written, 1), 0)
        reads, writes = (
            n * irregularity * beyond for n in (traffic.read_lines, traffic.written_lines)
        )
        in_order = once * sectors / max(sectors.sum(), 1)
        at_random = (reads + 2 * writes) * burst  # A burst is read before it is written.
        random_ps = reads * device.random_read_ps + writes * device.random_write_ps
        traffic.dram_bytes[own] = np.maximum(in_order, at_random)[own]
        traffic.random_ps[own] = random_ps[own]
        # A request waits for the slowest of its lines.
        fetches = traffic.read_sectors + traffic.written_sectors * self._is_atomic
        missed = footprint.read / device.sector_bytes / max(fetches[own].sum(), 1)
        missed_share = np.minimum(np.maximum(missed, irregularity * beyond), 1)
        lines = np.maximum(traffic.read_lines / self._sites.requests, 1)
        traffic.dram_waits[own] = (traffic.l2_waits * (1 - (1 - missed_share) ** lines))[own]


def _or(sampled: Floats, otherwise: Floats | Ints | float) -> Floats:
    return np.where(np.isnan(sampled), otherwise, sampled)
