"""Which work-groups the device really held, and when: of a launch, or of all that ran together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.measured import MeasuredGroups, Measurement
from lanescope.trace.model import Trace

Floats = NDArray[np.float64]


@dataclass(eq=False)
class Residency:
    """A work-group is resident from its start until just before its end, and for at least 1 ns."""

    launches: list[Measurement]
    units: int  # of the device
    launch: Ints  # from here on, one for each work-group
    unit: Ints
    start_ns: Ints
    end_ns: Ints

    @cached_property
    def span_ns(self) -> int:
        return int(self.end_ns.max())

    @cached_property
    def used_units(self) -> Ints:
        return np.flatnonzero(np.bincount(self.unit))

    @cached_property
    def moments_ns(self) -> Ints:
        """All at which a work-group starts or ends."""
        return np.unique(np.append(self.start_ns, self.end_ns))

    @property
    def peak(self) -> int:
        """The most work-groups that one compute unit held."""
        return self._by_unit[0]

    @property
    def idle_share(self) -> float:
        """Of all the compute units' time, that in which they held nothing."""
        return 1 - self._by_unit[1] / (self.units * self.span_ns)

    @cached_property
    def tail_from_ns(self) -> int:
        """When the first of the compute units that had work had no more."""
        last = np.zeros(self.units, np.int64)
        np.maximum.at(last, self.unit, self.end_ns)
        return int(last[self.used_units].min())

    @cached_property
    def launches_at_once(self) -> tuple[int, int]:
        """The most launches that had work-groups on the device, and for how long several had."""
        if len(self.launches) == 1:
            return 1, 0
        count, lasts_ns = self._launches_held(np.zeros_like(self.unit))[1:]
        return int(count.max()), int(lasts_ns[count > 1].sum())

    @cached_property
    def shared_units(self) -> Ints:
        """Those that held work-groups of two launches at once."""
        if len(self.launches) == 1:
            return np.empty(0, np.int64)
        unit, count, _ = self._launches_held(self.unit)
        return np.unique(unit[count > 1])

    def next_moment(self, time_ns: int, direction: int) -> int:
        """Of those after a time, or with -1, before it; at either end, that end."""
        after = self.moments_ns.searchsorted(time_ns, "right" if direction > 0 else "left")
        return int(self.moments_ns[np.clip(after - (direction < 0), 0, len(self.moments_ns) - 1)])

    def resident_at(self, time_ns: int) -> Ints:
        """Rows of the work-groups."""
        return np.flatnonzero((self.start_ns <= time_ns) & (time_ns < self.end_ns))

    def held_at(self, time_ns: int) -> Ints:
        """Work-groups, by launch and compute unit."""
        rows, count = self.resident_at(time_ns), len(self.launches)
        keys = self.launch[rows] * self.units + self.unit[rows]
        return np.bincount(keys, minlength=count * self.units).reshape(count, self.units)

    def group_of(self, row: int) -> int:
        """Its number in its own launch."""
        return row - int(self.launch.searchsorted(self.launch[row]))

    def mean_held(self, launch: int, from_ns: float, to_ns: float, columns: int) -> Floats:
        """A launch's work-groups on each of `used_units`, averaged over equal slices of time."""
        rows = slice(*self.launch.searchsorted([launch, launch + 1]))
        first = self.used_units.searchsorted(self.unit[rows]) * (columns + 1)
        shape = len(self.used_units), columns + 1
        held = np.zeros(shape)
        for sign, times in ((1, self.start_ns[rows]), (-1, self.end_ns[rows])):
            x = np.clip((times - from_ns) * (columns / (to_ns - from_ns)), 0, columns)
            part, whole = np.modf(x)
            keys = first + whole.astype(np.int64)
            held += sign * np.bincount(keys, minlength=held.size).reshape(shape).cumsum(axis=1)
            held -= sign * np.bincount(keys, part, minlength=held.size).reshape(shape)
        return held[:, :-1].clip(0)

    @cached_property
    def _by_unit(self) -> tuple[int, float]:
        _, held, lasts_ns = _sweep(self.unit, self.start_ns, self.end_ns)[:3]
        return int(held.max()), float(lasts_ns[held > 0].sum(dtype=np.float64))

    def _launches_held(self, place: Ints) -> tuple[Ints, Ints, Ints]:
        """As `_sweep`, but counting launches and not their work-groups."""
        keys = place * len(self.launches) + self.launch
        key, held, lasts_ns, from_ns = _sweep(keys, self.start_ns, self.end_ns)
        key, lasts_ns, from_ns = (each[held > 0] for each in (key, lasts_ns, from_ns))
        return _sweep(key // len(self.launches), from_ns, from_ns + lasts_ns)[:3]


def _sweep(key: Ints, start_ns: Ints, end_ns: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """For each stretch of time in which nothing of one key starts or ends: that key, how many of
    its intervals are open, how long the stretch is, and when it begins."""
    keys, times = np.append(key, key), np.append(start_ns, end_ns)
    order = np.lexsort((times, keys))
    keys, times, held = keys[order], times[order], np.where(order < len(key), 1, -1).cumsum()
    rows = np.flatnonzero((keys[:-1] == keys[1:]) & (times[:-1] < times[1:]))
    return keys[rows], held[rows], times[rows + 1] - times[rows], times[rows]


def residency_of(trace: Trace, command: int) -> Residency | None:
    measured = trace.measurement_of(command)
    if measured is None or not len(measured.groups):
        return None
    return _residency(trace, tuple(measured.together or [command]))


@derived(keep=8)
def _residency(trace: Trace, commands: tuple[int, ...]) -> Residency:
    launches = [each for each in map(trace.measurement_of, commands) if each]
    groups = MeasuredGroups.concatenate(each.groups for each in launches)
    launch = np.repeat(np.arange(len(launches)), [len(each.groups) for each in launches])
    units = max(trace.device_of(commands[0]).units, int(groups.unit.max()) + 1)
    end_ns = np.maximum(groups.end_ns, groups.start_ns + 1)
    return Residency(launches, units, launch, groups.unit.astype(np.int64), groups.start_ns, end_ns)
