"""Numbers that differ from the simulator's, and the range that runs with bounds allow each."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.comparer.bounded_runs import Run
from lanescope.sim.comparer.byte_kinds import images_in, number_sizes
from lanescope.sim.comparer.values import floats_in, mark, ulps_apart, values_at
from lanescope.spirv.module import Module
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.images import Channel, Image
from lanescope.trace.lanes import Dispatch
from lanescope.trace.texels import stored_numbers

Reals = NDArray[np.float64]


class Numbers(NamedTuple):
    """Some numbers of one type in an allocation."""

    dtype: str
    starts: Ints
    channel: Channel | None = None  # of an image, which a float was rounded to: only its bits count
    is_unsigned: bool = False  # in the source, although `dtype` has a sign

    @property
    def size(self) -> int:
        return np.dtype(self.dtype).itemsize

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("f")

    @property
    def is_packed(self) -> bool:
        """With other channels, in the same bytes."""
        return self.channel is not None and self.channel.bits < 8 * self.size

    def read(self, data: Bytes) -> NDArray[Any]:
        values = values_at(data, self.starts, self.dtype)
        if self.channel is None:
            return values
        wide = values.astype(np.int64)
        return wide >> self.channel.shift & (1 << self.channel.bits) - 1 if self.is_packed else wide

    def reals(self, data: Bytes) -> Reals:
        values = self.read(data)
        return (values.view(f"u{self.size}") if self.is_unsigned else values).astype(float)


def numbers_in(
    module: Module, dispatch: Dispatch, allocation: int, chosen: Bools, kinds: Bytes
) -> Iterator[Numbers]:
    """Those that have any byte chosen: floats, then images' channels, then other integers."""
    rest = chosen.copy()
    for size, starts in floats_in(chosen, kinds):
        mark(rest, starts, size, False)
        yield Numbers(f"f{size}", starts)
    for start, image in images_in(dispatch, allocation):
        form, left = image.format, rest.copy()
        for channel in form.channels if form.value_dtype.kind == "f" and rest.any() else ():
            starts = _channel_starts(image, channel, start, left)
            mark(rest, starts, form.dtype.itemsize, False)
            if len(starts):
                yield Numbers(form.dtype.str, starts, channel)
    if len(places := np.flatnonzero(rest)):
        sizes = number_sizes(module, dispatch, allocation)[places]
        declared = np.dtype(dispatch.allocations[allocation].dtype)
        for size in np.unique(sizes).tolist():
            starts = np.unique(places[sizes == size] // size * size)
            is_unsigned = (declared.kind, declared.itemsize) == ("u", size)
            yield Numbers(f"i{size}", starts[starts + size <= len(chosen)], None, is_unsigned)


def _channel_starts(image: Image, channel: Channel, start: int, chosen: Bools) -> Ints:
    """The first bytes of a channel's stored numbers that have any byte chosen."""
    found = [np.empty(0, np.int64)]
    for level in range(image.levels):
        flags = stored_numbers(image, chosen[start:].view(np.uint8), level)[..., channel.number]
        first = start + image.level(level)[0] + channel.number * flags.itemsize
        found.append(first + np.argwhere(flags) @ np.array(flags.strides))
    return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Range:
    """For each number, the least and the greatest that a device may give."""

    low: NDArray[Any]
    high: NDArray[Any]
    has_nan: Bools | bool = False

    def widened(
        self, low: Any, high: Any, where: Bools | bool = True, nan: Bools | bool = False
    ) -> "Range":
        return Range(
            np.where(where, np.fmin(self.low, low), self.low),
            np.where(where, np.fmax(self.high, high), self.high),
            self.has_nan | (where & nan),
        )

    def holds(self, values: NDArray[Any]) -> Bools:
        inside = (self.low <= values) & (values <= self.high)
        found: Bools = inside | (np.isnan(values) & self.has_nan)
        return found

    def reach(self, values: NDArray[Any]) -> Reals:
        """From each value that it holds to the further end; 0 for any other."""
        ends = np.fmax(self.high.astype(float) - values, values - self.low.astype(float))
        return np.where(self.holds(values), np.nan_to_num(ends), 0)


class Suspects:
    """Each has two ranges. `bounded` comes of bounds that tell something, and `loose` of all."""

    def __init__(self, numbers: Numbers, ours: Bytes, theirs: Bytes) -> None:
        self.numbers = numbers
        self.ours, self.theirs = numbers.read(ours), numbers.read(theirs)
        self._first: NDArray[Any] | None = None
        self.bounded = self.loose = [Range(each, each) for each in self._readings(self.ours)]

    def _readings(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """An integer is read by its distance from ours, so that it may wrap round. An unsigned one
        is also read as it is, since decisions that each set a bit may span over half its range."""
        if self.numbers.is_float:
            return [values.astype(float)]
        plain = [values.view(f"u{self.numbers.size}")] if self.numbers.is_unsigned else []
        return [values - self.ours, *plain]

    def bounds_in(self, run: Run) -> Reals:
        if not self.numbers.is_float:
            return np.zeros(len(self.ours))
        bounds = abs(self.numbers.reals(run.bounds))
        return np.where(np.isnan(bounds), np.inf, bounds)

    def allow(self, run: Run, greatest: float) -> None:
        """A bound above `greatest` tells nothing. What another schedule alone changes is no
        rounding, so only what differs from the first run counts."""
        value = self.numbers.read(run.values)
        first = self._first = value if self._first is None else self._first
        if self.numbers.is_float:
            bound = self.bounds_in(run)
            ends, nan = (value - bound, value + bound), np.isnan(value) | np.isinf(bound)
            counts = (bound > 0) | (ulps_apart(value, first) > 0)
            tells = counts & (bound <= greatest) & (not run.is_blind)
            self.loose = [self.loose[0].widened(*ends, counts, nan)]
            self.bounded = [self.bounded[0].widened(*ends, tells, nan)]
            return
        moved = self.ours + (value - first)
        if run.is_blind:  # Its ends say nothing of an integer, which may have wrapped round.
            strays, limits = ~self._hold(self.bounded, moved), np.iinfo(moved.dtype)
            self.loose = [self.loose[0].widened(limits.min, limits.max, strays), *self.loose[1:]]
        else:
            pairs = zip(self.bounded, self._readings(moved), strict=True)
            self.bounded = self.loose = [each.widened(ends, ends) for each, ends in pairs]

    def are_within(self, ranges: list[Range]) -> Bools:
        return self._hold(ranges, self.theirs)

    def _hold(self, ranges: list[Range], values: NDArray[Any]) -> Bools:
        pairs = zip(ranges, self._readings(values), strict=True)
        found: Bools = np.any([each.holds(reading) for each, reading in pairs], axis=0)
        return found

    def reach(self, ranges: list[Range]) -> Reals:
        """How far from theirs a value in these ranges may be."""
        pairs = zip(ranges, self._readings(self.theirs), strict=True)
        found: Reals = np.max([each.reach(values) for each, values in pairs], axis=0)
        return found

    def errors(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """In ULPs, and absolute. No float is as bad as an integer, an infinity or a NaN.

        A channel's steps count as ULPs.
        """
        gap = abs(self.ours.astype(float) - self.theirs)
        if self.numbers.channel:
            return gap, gap
        gap[np.isnan(gap) | (not self.numbers.is_float)] = np.inf
        apart = ulps_apart(self.ours, self.theirs) if self.numbers.is_float else gap
        return np.where(np.isinf(gap), np.inf, apart), gap
