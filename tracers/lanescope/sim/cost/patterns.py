"""What a sample's addresses show of each site: its passes, its misses, and its atomics' turns."""

from functools import cached_property

import numpy as np

from lanescope.devices.model import DeviceModel
from lanescope.sim.cost.result import Floats
from lanescope.sim.cost.sample import GOLDEN, Sample
from lanescope.trace.arrays import Bools, Ints, changes, distinct, divided, stable_order

_OFFSET_BITS = 32


class Patterns:
    """Results have an element for each site, which is NaN if the sample has nothing to say."""

    def __init__(self, sample: Sample, sites: int, device: DeviceModel) -> None:
        self._sample, self._sites, self._device = sample, sites, device
        firsts = np.flatnonzero(changes(sample.request))
        self._site, self._group, self._batch = (
            each[firsts] for each in (sample.site, sample.group, sample.batch)
        )
        self._subgroup = sample.lane[firsts] // device.subgroup_width
        self._keys: Ints = np.sort(sample.request << _OFFSET_BITS | sample.offset)

    def mean(self, by_request: Floats | Ints | Bools) -> Floats:
        return self._ratio(by_request, np.ones(len(self._site)))

    def _ratio(self, above: Floats | Ints | Bools, below: Floats | Ints) -> Floats:
        sums = [np.bincount(self._site, each, self._sites) for each in (above, below)]
        found: Floats = sums[0] / np.where(sums[1] > 0, sums[1], np.nan)
        return found

    def _units(self, unit_bytes: int) -> tuple[Ints, Ints, Ints]:
        """Each request beside each unit that it touches, and how many lanes touch that."""
        request = self._keys >> _OFFSET_BITS
        unit = divided(self._keys & ((1 << _OFFSET_BITS) - 1), unit_bytes)
        rows = np.flatnonzero(changes(request, unit))
        return request[rows], unit[rows], np.diff(rows, append=len(unit))

    def _count(self, request: Ints, weights: Ints | Bools | None = None) -> Floats:
        return np.bincount(request, weights, len(self._site)).astype(np.float64)

    @cached_property
    def _words(self) -> tuple[Ints, Ints, Ints]:
        return self._units(self._device.bank_bytes)

    @cached_property
    def words(self) -> Floats:
        """This and the next few are by request."""
        return self._count(self._words[0])

    @cached_property
    def lines(self) -> Floats:
        return self._count(self._units(self._device.line_bytes)[0])

    def bank_passes(self, *, lanes_queue: bool = False) -> Floats:
        """The most words in one bank; or the most lanes, if even those with one word take turns."""
        (request, word, lanes), banks = self._words, self._device.banks
        cells = request * banks + word % banks
        order = stable_order(cells)
        firsts = np.flatnonzero(changes(cells[order]))
        found = np.zeros(len(self._site))
        if len(firsts):
            asked = np.add.reduceat(lanes[order] if lanes_queue else np.ones_like(lanes), firsts)
            np.maximum.at(found, request[order][firsts], asked)
        return found

    def most_on_a_word(self) -> Floats:
        found = np.zeros(len(self._site))
        np.maximum.at(found, self._words[0], self._words[2])
        return found

    def misses(self, allocation: Ints, is_cached: Bools, lines: float) -> tuple[Floats, ...]:
        """If each work-group has so many lines of the cache: the share of a site's sectors that
        miss, the lines for each that does, and the share of its requests that wait for a miss."""
        device = self._device
        request, sector, _ = self._units(device.sector_bytes)
        rows = is_cached[self._site[request]]
        request, sector = request[rows], sector[rows]
        owner = self._group[request] * (allocation.max() + 1) + allocation[self._site[request]]
        line = sector * device.sector_bytes // device.line_bytes
        starts_line = changes(request, line)
        clock = np.cumsum(starts_line, dtype=np.int64)  # in touches of lines

        line_ages = _ages((owner << _OFFSET_BITS | line)[starts_line], clock[starts_line])[0]
        kept_for = _lifetime(line_ages, lines)
        ages, order = _ages(owner << _OFFSET_BITS | sector, clock)
        # Subgroups drift apart, so an older sector is only less likely to be there.
        missed = ages * (1 - np.arange(len(ages)) * GOLDEN % 1) > max(kept_for, lines)
        # Whoever wants a sector in the step that first asks for it waits as long.
        latest_miss = np.maximum.accumulate(np.where(missed[order], np.arange(len(order)), 0))
        batch, waits = self._batch[request][order], np.empty_like(missed)
        waits[order] = batch == batch[latest_miss]
        sectors = self._count(request, missed)
        missed_lines = self._count(request[missed][changes(request[missed], line[missed])])
        return (
            self._ratio(sectors, self._count(request)),
            self._ratio(missed_lines, sectors),
            self.mean(self._count(request, waits) > 0),
        )

    def unmerged(self, allocation: Ints, is_store: Bools) -> Floats:
        """The share of a site's sectors that do not merge with those of the store just before."""
        request, sector, _ = self._units(self._device.sector_bytes)
        order = stable_order(self._subgroup)
        turn = np.empty(len(order), np.int64)  # rises by 1 within a subgroup, and more between
        turn[order] = np.cumsum(1 + changes(self._subgroup[order]))
        may_merge = (is_store[self._site] & (self.lines <= self._device.merged_lines))[request]
        rows = np.flatnonzero(may_merge)[stable_order(turn[request[may_merge]])]
        storing = request[rows]
        ages = _ages(allocation[self._site[storing]] << _OFFSET_BITS | sector[rows], turn[storing])
        return 1 - self._ratio(self._count(storing, ages[0] == 1), self._count(request))

    def irregularity(self) -> Floats:
        """The share of the distances between neighbouring lanes that are like no other of the
        site's: near 0 for any stride, and near 1 for addresses that are random."""
        sample = self._sample
        rows = np.flatnonzero(~changes(sample.request))
        gaps = np.abs(sample.offset[rows] - sample.offset[rows - 1])
        unlike = distinct(sample.site[rows] << _OFFSET_BITS | gaps) >> _OFFSET_BITS
        counts = [np.bincount(each, None, self._sites) for each in (unlike, sample.site[rows])]
        found: Floats = np.maximum(counts[0] - 1, 0) / np.maximum(counts[1], 1)
        return found

    def turns(self, wanted: Bools, is_combined: Bools) -> tuple[Floats, float, float]:
        """For some sites that write one allocation. A turn updates each word of a sector
        once. Gives their turns for each request; the share of all turns that fall in the busiest
        block that work-groups share; and how many blocks a work-group uses."""
        request, word, lanes = (each[wanted[self._site[self._words[0]]]] for each in self._words)
        if not len(request):
            return np.full(self._sites, np.nan), 0, 1
        offset = word * self._device.bank_bytes
        firsts = np.flatnonzero(changes(request, offset // self._device.sector_bytes))
        request, block = request[firsts], offset[firsts] // self._device.atomic_block_bytes
        turns = np.where(is_combined[self._site[request]], 1, np.maximum.reduceat(lanes, firsts))

        group = self._group[request]
        number = distinct(block).searchsorted(block)
        halves = [group <= np.median(group), group > np.median(group)]
        if not halves[1].any():
            halves = [group < group.max(), group == group.max()]
        shares = [np.bincount(number, turns * half) / max(turns[half].sum(), 1) for half in halves]
        each_uses = len(distinct(group << _OFFSET_BITS | block)) / len(distinct(group))
        return self.mean(self._count(request, turns)), float(np.min(shares, 0).max()), each_uses


def _ages(keys: Ints, clock: Ints) -> tuple[Floats, Ints]:
    """For each row, how long ago its key last came; and the rows in the order of their keys."""
    order = stable_order(keys)
    ages = np.empty(len(keys))
    ages[order] = np.where(changes(keys[order]), np.inf, np.diff(clock[order], prepend=0))
    return ages, order


def _lifetime(ages: Floats, capacity: float) -> float:
    """For how many touches a cache keeps a line. By Denning's formula, the lines that a window of
    touches has in it are the mean of their ages, each cut off at that window."""
    ages = np.sort(np.minimum(ages, len(ages)))
    held = (np.cumsum(ages) + ages * np.arange(len(ages))[::-1]) / max(len(ages), 1)
    fitting = int(held.searchsorted(capacity, "right"))
    return float(ages[fitting - 1]) if fitting else 0
