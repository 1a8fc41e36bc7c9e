"""Judges a device's result by the simulator's, allowing what each value's own computation does."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.verdicts import Bounded
from lanescope.sim.comparer.bounded_runs import BoundedRuns
from lanescope.sim.comparer.byte_kinds import byte_kinds, makes_floats_of_bits, written_bytes
from lanescope.sim.comparer.suspects import Numbers, Reals, Suspects, numbers_in
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import Compared, compare_values, floats_in, mark, values_at
from lanescope.sim.operations.accuracy import is_relaxed
from lanescope.spirv.module import Module
from lanescope.trace.arrays import Bools, Bytes, Ints
from lanescope.trace.lanes import AccessKind, Dispatch
from lanescope.trace.record import bytes_read
from lanescope.trace.summary import Relation
from lanescope.trace.table import NONE

MOST_WORK = 1 << 28
"""Instructions of work-items that are run again with bounds, for one buffer."""


class Leeway(NamedTuple):
    """How far some numbers may be from those that are expected."""

    numbers: Numbers
    reach: Reals
    unbounded: Bools  # one that is further off is not known to be wrong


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
        bits = self.bits_among(allocation, close)
        if self._has_floats and differs.any() and not tolerance.is_given:
            with np.errstate(all="ignore"):
                suspects = self._suspects(allocation, ours, theirs, differs)
                passing = _parts(
                    self._judge(allocation, ours, theirs, suspects, tolerance), suspects
                )
            for verdict in (True, False):  # Packed channels share their bytes, so failures go last.
                for each, passes in zip(suspects, passing, strict=True):
                    mark(close, each.numbers.starts[passes == verdict], each.numbers.size, verdict)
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
        bits = self.bits_among(allocation, close)
        differs, close = differs | bits, close & ~bits
        a, b = (self.compare(allocation, ours, each, differs, tolerance).differs for each in sides)
        allowed = differs & ~(a | b) & (not tolerance.is_given)
        return Compared(differs & ~allowed, close | allowed), (a, b)

    def leeway(
        self, allocation: int, ours: Bytes, expected: Bytes, tolerance: Tolerance
    ) -> Iterator[Leeway]:
        """For a comparer that cannot simulate: what its computation allows each number that the
        dispatch wrote. That is nothing where the user has given a tolerance instead."""
        written = written_bytes(self._dispatch, allocation)
        suspects = self._suspects(allocation, ours, expected, written)
        if not suspects:
            return
        with np.errstate(all="ignore"):
            if self._has_floats and not tolerance.is_given:
                for _ in self._allowing(allocation, ours, suspects, self._every_group()):
                    pass
            reach = np.concatenate([each.reach(each.bounded) for each in suspects])
            unbounded = np.concatenate([each.reach(each.loose) for each in suspects]) > reach
            if unbounded.any():
                _, moved = self._trials(allocation, ours, expected, suspects, unbounded)
                off = abs(_reals(suspects, expected) - _reals(suspects, ours))
                reach = np.where(unbounded & (off <= moved), np.fmax(reach, off + moved), reach)
        parts = _parts(reach, suspects), _parts(unbounded, suspects)
        yield from map(Leeway, (each.numbers for each in suspects), *parts)

    def _every_group(self) -> Ints:
        summary = self._dispatch.summary
        every = summary.groups.group if summary else np.unique(self._dispatch.residency.group)
        return every.astype(np.int64)

    def bits_among(self, allocation: int, chosen: Bools) -> Bools:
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

    def _numbers(self, allocation: int, chosen: Bools) -> Iterator[Numbers]:
        return numbers_in(self._module, self._dispatch, allocation, chosen, self.kinds(allocation))

    def _suspects(
        self, allocation: int, ours: Bytes, theirs: Bytes, chosen: Bools
    ) -> list[Suspects]:
        return [Suspects(each, ours, theirs) for each in self._numbers(allocation, chosen)]

    def _judge(
        self,
        allocation: int,
        ours: Bytes,
        theirs: Bytes,
        suspects: list[Suspects],
        tolerance: Tolerance,
    ) -> Bools:
        """Which are not found wrong. The worst are run first. One that there is no time for is
        taken to be like a worse one, if that is worse both in ULPs and in size."""
        starts = np.concatenate([each.numbers.starts for each in suspects])
        errors = np.concatenate([each.errors() for each in suspects], axis=1)
        order = np.argsort((-errors).argsort().argsort().min(axis=0), kind="stable")
        ran = np.empty(len(starts), np.bool_)
        groups, ran[order] = self._groups(allocation, starts[order])
        bounded = np.zeros_like(ran)
        for _ in self._allowing(allocation, ours, suspects, groups) if ran.any() else ():
            bounded = ran & np.concatenate([each.are_within(each.bounded) for each in suspects])
            if bounded[ran].all():
                break
        passes = ran & np.concatenate([each.are_within(each.loose) for each in suspects])
        worst = errors[:, passes & np.isfinite(errors[0])].max(axis=1, initial=0, keepdims=True)
        presumed = ~ran & (errors <= worst).all(axis=0) & passes[ran].all()
        if (unbounded := passes & ~bounded).any():
            unbounded |= presumed
            unbounded &= ~self._trials(allocation, ours, theirs, suspects, unbounded)[0]
        ignored = unbounded & tolerance.ignore_unbounded
        counts = (passes & ~unbounded, unbounded & ~ignored, presumed & ~unbounded, ignored)
        self.bounded += Bounded(*(int(each.sum()) for each in counts))
        found: Bools = passes | presumed
        return found

    def _allowing(
        self, allocation: int, ours: Bytes, suspects: list[Suspects], groups: Ints
    ) -> Iterator[None]:
        """Widens their ranges by one run at a time. A bound tells nothing if it is greater than
        every float that the kernel read, or left in this allocation."""
        written = written_bytes(self._dispatch, allocation)
        greatest = _greatest_float(ours, written, self.kinds(allocation))
        for run in self._runs.of(allocation, groups):
            if any((each.bounds_in(run) > greatest).any() for each in suspects):
                greatest = max(greatest, self._greatest_float_read)
            for each in suspects:
                each.allow(run, greatest)
            yield

    @cached_property
    def _greatest_float_read(self) -> float:
        return max(
            _greatest_float(memory.initial[:], bytes_read(self._dispatch, row), self.kinds(row))
            if memory.initial is not None
            else 0.0
            for row, memory in enumerate(self._dispatch.allocations)
        )

    def _trials(
        self, allocation: int, ours: Bytes, theirs: Bytes, suspects: list[Suspects], chosen: Bools
    ) -> tuple[Bools, Reals]:
        """Runs it with other roundings, for chosen values that no bound can judge. Gives which of
        them that explains, and how far it shows that each may move."""
        simulated, found = _reals(suspects, ours), _reals(suspects, theirs)
        given, moved = np.zeros_like(chosen), np.zeros(len(chosen))
        for data in self._runs.nudged(allocation, self._every_group()):
            values = _reals(suspects, data)
            given |= values == found
            moved = np.maximum(moved, 2 * abs(values - simulated))
        written = list(self._numbers(allocation, written_bytes(self._dispatch, allocation)))
        parts = zip(suspects, _parts(moved, suspects), _parts(chosen, suspects), strict=True)
        for each, own, is_chosen in parts:
            alike = (n for n in written if n.is_float == each.numbers.is_float)
            greatest = max((_greatest(n.reals(ours)) for n in alike), default=0)
            # Each may move as far as any does, unless that is further than the values are great.
            if (furthest := own[is_chosen].max(initial=0)) <= greatest:
                own[:] = furthest
            own[~(own <= greatest)] = 0
        return given | (abs(found - simulated) <= moved), moved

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


def _reals(suspects: list[Suspects], data: Bytes) -> Reals:
    return np.concatenate([each.numbers.reals(data) for each in suspects])


def _parts(values: NDArray[Any], suspects: list[Suspects]) -> list[NDArray[Any]]:
    """Views of an array that has a value for each of all the suspects."""
    return np.split(values, np.cumsum([len(each.ours) for each in suspects])[:-1])


def _greatest(values: NDArray[Any]) -> float:
    """In size, of those that are finite."""
    return float(abs(values[np.isfinite(values)]).max(initial=0))


def _greatest_float(data: Bytes, chosen: Bools, kinds: Bytes) -> float:
    found = (values_at(data, starts, f"f{size}") for size, starts in floats_in(chosen, kinds))
    return max(map(_greatest, found), default=0.0)
