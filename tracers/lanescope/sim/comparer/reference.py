"""Judges a device's result by the simulator's, allowing what each value's own computation does."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.verdicts import Bounded
from lanescope.sim.comparer.bounded_runs import BoundedRuns, Run
from lanescope.sim.comparer.byte_kinds import (
    Kind,
    byte_kinds,
    images_in,
    makes_floats_of_bits,
    number_sizes,
    written_bytes,
)
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import (
    Compared,
    allowed_errors,
    compare_values,
    floats_in,
    mark,
    ulps_apart,
    values_at,
)
from lanescope.sim.operations.accuracy import is_relaxed
from lanescope.spirv.module import Module
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.images import Channel, Image
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.record import bytes_read
from lanescope.trace.summary import Relation
from lanescope.trace.table import NONE
from lanescope.trace.texels import stored_numbers

MOST_WORK = 1 << 28
"""Instructions of work-items that are run again with bounds, for one buffer."""


@dataclass(eq=False)
class _Suspects:
    """Numbers of one type that differ from the simulator's, and what the runs allow them."""

    dtype: str
    starts: Ints
    ours: NDArray[Any]
    theirs: NDArray[Any]
    channel: Channel | None = None  # of an image, which a float was rounded to: only its bits count
    is_unsigned: bool = False  # in the source, although `dtype` has a sign
    low: NDArray[Any] = field(init=False)  # these two less `ours`, for integers
    high: NDArray[Any] = field(init=False)
    passes: Bools = field(init=False)
    widest: NDArray[np.float64] = field(init=False)  # of the bounds that it took for one to pass

    def __post_init__(self) -> None:
        self.is_float, self.size = self.dtype.startswith("f"), self.ours.itemsize
        self.ours, self.theirs = self._own_bits(self.ours), self._own_bits(self.theirs)
        self.passes = np.zeros(len(self.starts), np.bool_)
        self.widest = np.zeros(len(self.starts))
        start = self.ours.astype(float) if self.is_float else np.zeros_like(self.ours)
        self.low, self.high = start, start
        self._first: NDArray[Any] | None = None
        self._least = self._most = self.ours.astype(f"u{self.size}") if self.is_unsigned else start

    def _own_bits(self, numbers: NDArray[Any]) -> NDArray[Any]:
        if self.channel is None:
            return numbers
        wide = numbers.astype(np.int64)
        is_whole = self.channel.bits == 8 * self.size
        return wide if is_whole else wide >> self.channel.shift & (1 << self.channel.bits) - 1

    def allow(self, run: Run, ran: Bools) -> None:
        """What another schedule alone changes is no rounding, so only widths count."""
        value = self._own_bits(values_at(run.values, self.starts, self.dtype))
        first = self._first = value if self._first is None else self._first
        if self.is_float:
            bound = abs(values_at(run.bounds, self.starts, self.dtype).astype(float))
            bound[np.isnan(bound)] = np.inf
            self.widest = np.where(self.passes, self.widest, np.maximum(self.widest, bound))
            counts = (bound > 0) | (ulps_apart(value, first) > 0)
            self.low = np.where(counts, np.fmin(self.low, value - bound), self.low)
            self.high = np.where(counts, np.fmax(self.high, value + bound), self.high)
            inside = (self.low <= self.theirs) & (self.theirs <= self.high)
            inside |= np.isnan(self.theirs) & counts & (np.isnan(value) | np.isinf(bound))
        else:
            self.low = np.minimum(self.low, value - first)
            self.high = np.maximum(self.high, value - first)
            inside = (self.low <= self.theirs - self.ours) & (self.theirs - self.ours <= self.high)
            if self.is_unsigned:  # Decisions that each set a bit may span over half its range.
                own = (self.ours + (value - first)).astype(self._least.dtype)
                self._least, self._most = np.minimum(self._least, own), np.maximum(self._most, own)
                theirs = self.theirs.astype(own.dtype)
                inside |= (self._least <= theirs) & (theirs <= self._most)
        self.passes = ran & inside

    def errors(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """In ULPs, and absolute. No float is as bad as an integer, an infinity or a NaN.

        A channel's steps count as ULPs.
        """
        gap = abs(self.ours.astype(float) - self.theirs)
        if self.channel:
            return gap, gap
        gap[np.isnan(gap) | (not self.is_float)] = np.inf
        apart = ulps_apart(self.ours, self.theirs) if self.is_float else gap
        return np.where(np.isinf(gap), np.inf, apart), gap


def _channel_starts(image: Image, channel: Channel, start: int, chosen: Bools) -> Ints:
    """The first bytes of a channel's stored numbers that have any byte chosen."""
    found = [np.empty(0, np.int64)]
    for level in range(image.levels):
        flags = stored_numbers(image, chosen[start:].view(np.uint8), level)[..., channel.number]
        first = start + image.level(level)[0] + channel.number * flags.itemsize
        found.append(first + np.argwhere(flags) @ np.array(flags.strides))
    return np.concatenate(found)


class Reference:
    """A simulated dispatch that ran to its end. `bounded` adds up over the calls of `compare`."""

    def __init__(self, module: Module, dispatch: Dispatch, build_options: str) -> None:
        self._module, self._dispatch = module, dispatch
        self._runs = BoundedRuns(dispatch, relaxed=is_relaxed(build_options))
        self._has_floats = any(each.kind == "float" for each in module.types.values())
        self._kinds: dict[int, Bytes] = {}
        self.bounded = Bounded()

    def kinds(self, allocation: int) -> Bytes:
        if allocation not in self._kinds:
            self._kinds[allocation] = byte_kinds(self._module, self._dispatch, allocation)
        return self._kinds[allocation]

    def compare(
        self, allocation: int, ours: Bytes, theirs: Bytes, counted: Bools, tolerance: Tolerance
    ) -> Compared:
        """`ours` is all of an allocation, as the dispatch left it."""
        kinds = self.kinds(allocation)
        differs, close = compare_values(ours, theirs, counted, kinds, tolerance)
        bits = self._bits_among(allocation, close)
        if self._has_floats and differs.any() and not tolerance.is_given:
            with np.errstate(all="ignore"):
                suspects = list(self._suspects(allocation, ours, theirs, differs, kinds))
                self._judge(allocation, ours, suspects)
            for each in suspects:
                mark(close, each.starts[each.passes], each.size, True)
            for each in suspects:  # Packed channels share their bytes.
                mark(close, each.starts[~each.passes], each.size, False)
        close &= ~bits
        return Compared((differs | bits) & ~close, close)

    def between(
        self,
        allocation: int,
        ours: Bytes,
        sides: tuple[Bytes, Bytes],
        counted: Bools,
        tolerance: Tolerance,
    ) -> tuple[Compared, tuple[Bools, Bools]]:
        """Two devices' values also agree if the computation allows both. Where they differ, it
        gives for each side those that it does not allow."""
        differs, close = compare_values(*sides, counted, self.kinds(allocation), tolerance)
        bits = self._bits_among(allocation, close)
        differs, close = differs | bits, close & ~bits
        a, b = (self.compare(allocation, ours, each, differs, tolerance).differs for each in sides)
        allowed = differs & ~(a | b) & (not tolerance.is_given)
        return Compared(differs & ~allowed, close | allowed), (a, b)

    def allowed(
        self, allocation: int, ours: Bytes, expected: Bytes, tolerance: Tolerance
    ) -> tuple[Bytes, Bytes]:
        """For a comparer that cannot simulate: kinds, and at each float's or channel's place how
        far it may be from the one expected. Any other integer that may differ is padding."""
        kinds, errors = self.kinds(allocation).copy(), np.zeros_like(ours)
        ways = (written_bytes(self._dispatch, allocation, atomically=way) for way in (False, True))
        written = np.logical_or(*ways)
        kinds[self._bits_among(allocation, written) | (tolerance.exact & (kinds > 0))] = Kind.EXACT
        is_image = self._dispatch.allocations[allocation].image is not None
        numbers = list(self._suspects(allocation, ours, expected, written, kinds))
        with np.errstate(all="ignore"):
            if numbers and self._has_floats and not tolerance.is_given:
                for run in self._runs.of(allocation, self._every_group()):
                    for each in numbers:
                        each.allow(run, np.ones(len(each.starts), np.bool_))
            for each in numbers:
                places = each.starts[:, None] + np.arange(each.size)
                if is_image and each.channel and each.channel.bits == 8 * each.size:
                    apart = each.theirs - each.ours
                    steps = np.maximum(each.high - apart, apart - each.low) * each.passes
                    errors[places] = steps.astype(f"u{each.size}")[:, None].view(np.uint8)
                    continue
                if not each.is_float:
                    kinds[places[each.low < each.high]] = Kind.PADDING
                    continue
                reach = np.maximum(each.high - each.theirs, each.theirs - each.low)
                error = np.fmax(
                    allowed_errors(each.theirs, tolerance), np.where(each.passes, reach, 0)
                )
                error = np.nan_to_num(np.nan_to_num(error).astype(each.dtype))
                errors[places] = error.view(np.uint8).reshape(places.shape)
        return kinds, errors

    def _every_group(self) -> Ints:
        summary = self._dispatch.summary
        every = summary.groups.group if summary else np.unique(self._dispatch.residency.group)
        return every.astype(np.int64)

    def _bits_among(self, allocation: int, chosen: Bools) -> Bools:
        """The floats that only hold an integer's bits, as `as_float` makes them."""
        bits = np.zeros_like(chosen)
        if not (chosen.any() and makes_floats_of_bits(self._module, self._dispatch.kernel)):
            return bits
        groups = self._groups(allocation, np.flatnonzero(chosen))[0]
        if run := next(self._runs.of(allocation, groups), None):
            for size, starts in floats_in(chosen, self.kinds(allocation)):
                bound = values_at(run.bounds, starts, f"f{size}")
                mark(bits, starts, size, (bound == 0) & np.signbit(bound))
        return bits

    def _suspects(
        self, allocation: int, ours: Bytes, theirs: Bytes, differs: Bools, kinds: Bytes
    ) -> Iterator[_Suspects]:
        found, rest = [], differs.copy()
        for size, starts in floats_in(differs, kinds):
            found.append((f"f{size}", starts))
            mark(rest, starts, size, False)
        for start, image in images_in(self._dispatch, allocation):
            form, left = image.format, rest.copy()
            for channel in form.channels if form.value_dtype.kind == "f" and rest.any() else ():
                starts = _channel_starts(image, channel, start, left)
                a, b = (values_at(each, starts, form.dtype.str) for each in (ours, theirs))
                mark(rest, starts, form.dtype.itemsize, False)
                if len(starts):
                    yield _Suspects(form.dtype.str, starts, a, b, channel)
        if len(places := np.flatnonzero(rest)):
            sizes = number_sizes(self._module, self._dispatch, allocation)[places]
            for size in np.unique(sizes).tolist():
                starts = np.unique(places[sizes == size] // size * size)
                found.append((f"i{size}", starts[starts + size <= len(ours)]))
        declared = np.dtype(self._dispatch.allocations[allocation].dtype)
        for dtype, starts in found:
            a, b = (values_at(each, starts, dtype) for each in (ours, theirs))
            is_unsigned = declared.kind == "u" and dtype == f"i{declared.itemsize}"
            yield _Suspects(dtype, starts, a, b, is_unsigned=is_unsigned)

    def _judge(self, allocation: int, ours: Bytes, suspects: list[_Suspects]) -> None:
        """Worst first. One that there is no time for passes if a worse one did, in both ways."""
        starts = np.concatenate([each.starts for each in suspects])
        errors = np.concatenate([each.errors() for each in suspects], axis=1)
        order = np.argsort((-errors).argsort().argsort().min(axis=0), kind="stable")
        ran = np.empty(len(starts), np.bool_)
        groups, ran[order] = self._groups(allocation, starts[order])
        cuts = np.cumsum([len(each.starts) for each in suspects])[:-1]
        passes = np.zeros_like(ran)
        for run in self._runs.of(allocation, groups) if ran.any() else ():
            for each, own in zip(suspects, np.split(ran, cuts), strict=True):
                each.allow(run, own)
            if (passes := np.concatenate([each.passes for each in suspects]))[ran].all():
                break
        worst = errors[:, passes & np.isfinite(errors[0])].max(axis=1, initial=0, keepdims=True)
        presumed = ~ran & (errors <= worst).all(axis=0) & passes[ran].all()
        for each, own in zip(suspects, np.split(presumed, cuts), strict=True):
            each.passes |= own
        unbounded = self._unbounded(allocation, ours, suspects, np.split(presumed, cuts))
        counts = (passes & ~unbounded, unbounded, presumed & ~unbounded)
        self.bounded += Bounded(*(int(each.sum()) for each in counts))

    def _unbounded(
        self, allocation: int, ours: Bytes, suspects: list[_Suspects], presumed: list[Bools]
    ) -> Bools:
        """Those that pass only by a bound that is greater than every float that the kernel read
        or left there, and so tells nothing; or by the like of them. Trials may still clear them."""
        widest = max(each.widest[each.passes].max(initial=0) for each in suspects)
        greatest = self._greatest_float(allocation, ours, widest) if widest else 0
        unbounded = np.concatenate(
            [
                (each.is_float and widest > greatest)
                & (own | (each.passes & (each.widest > greatest)))
                for each, own in zip(suspects, presumed, strict=True)
            ]
        )
        if unbounded.any():
            unbounded[unbounded] = ~self._tried(allocation, ours, suspects, unbounded)
        return unbounded

    def _tried(
        self, allocation: int, ours: Bytes, suspects: list[_Suspects], chosen: Bools
    ) -> Bools:
        """Which are what a run with no contraction gives, or within twice what trials with other
        roundings move any of them. Where that is more than the buffer's floats are, only a value's
        own trials count."""

        def values(data: Bytes) -> NDArray[np.float64]:
            own = (values_at(data, each.starts, each.dtype).astype(float) for each in suspects)
            return np.concatenate(list(own))[chosen]

        theirs = np.concatenate([each.theirs.astype(float) for each in suspects])[chosen]
        simulated, reach = values(ours), np.zeros(len(theirs))
        passes = np.zeros(len(theirs), np.bool_)
        for trial, data in enumerate(self._runs.nudged(allocation, self._every_group())):
            if trial == 0 and (passes := values(data) == theirs).all():
                break
            reach = np.maximum(reach, 2 * abs(values(data) - simulated))
        greatest = self._greatest_float(allocation, ours, 0)
        if reach.max() <= greatest:
            reach[:] = reach.max()
        passes |= (reach <= greatest) & (abs(theirs - simulated) <= reach)
        return passes

    def _greatest_float(self, allocation: int, ours: Bytes, enough: float) -> float:
        """In size, of those written there; and if that is not `enough`, of those read too."""
        dispatch, greatest = self._dispatch, 0.0

        def seen() -> Iterator[tuple[int, Bytes, Bools]]:
            ways = (written_bytes(dispatch, allocation, atomically=way) for way in (False, True))
            yield allocation, ours, np.logical_or(*ways)
            for row, memory in enumerate(dispatch.allocations):
                if memory.initial is not None:
                    yield row, memory.initial[:], bytes_read(dispatch, row)

        for row, data, chosen in seen():
            for size, starts in floats_in(chosen, self.kinds(row)):
                sizes = abs(values_at(data, starts, f"f{size}"))
                greatest = max(greatest, float(sizes[np.isfinite(sizes)].max(initial=0)))
            if greatest >= enough:
                break
        return greatest

    def _groups(self, allocation: int, places: Ints) -> tuple[Ints, Bools]:
        """The work-groups that wrote some bytes, the first bytes first, as far as `MOST_WORK`
        allows; and which bytes those are. Work-groups that meet in memory are all run."""
        dispatch, summary = self._dispatch, self._dispatch.summary
        if (
            summary is None
            or Relation.GROUPS in summary.witnesses.relation
            or AccessKind.ATOMIC_UPDATE in summary.sites.kind
        ):
            return self._every_group(), np.ones(len(places), np.bool_)
        writers, size = summary.writers.of(allocation), dispatch.allocations[allocation].size_bytes
        writer = writers.spread(writers.group.astype(np.int32), size)[places]
        wanted = writer[writer != NONE]
        if NONE in writer:  # Any may write there, if a decision goes the other way.
            wanted = np.concatenate([wanted, summary.groups.group.astype(np.int32)])
        wanted = wanted[np.sort(np.unique(wanted, return_index=True)[1])]
        work = summary.groups.lanes[summary.groups.group.searchsorted(wanted)]
        count = max(int(work.cumsum().searchsorted(MOST_WORK)), 2)  # the worst in either way
        groups = np.sort(wanted[:count]).astype(np.int64)
        return groups, np.isin(writer, groups) | (writer == NONE)
