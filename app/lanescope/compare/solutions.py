"""Judges what one simulated launch left in its buffers by what a reference solution left."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from lanescope.compare.contents import Memory, simulated
from lanescope.evidence.marks import NotComparable, WrongOutput
from lanescope.evidence.verdicts import Bounded
from lanescope.sim.comparer.any_order import differs_in_any_order
from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import FEW_ULPS
from lanescope.spirv.reader import read_module
from lanescope.trace.arrays import Bools, Bytes
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.scalars import scalar_in
from lanescope.trace.table import NONE

# Another solution may add in another order, and use quicker functions.
_FREEDOM = "-cl-fast-relaxed-math"
_TRIED_FIRST = 16  # bytes


class Solution:
    """Its own computation bounds each float's error, so that no attempt can excuse itself."""

    def __init__(
        self, trace: Trace, tolerance_of: Callable[[str], Tolerance] = lambda buffer: Tolerance()
    ) -> None:
        self._tolerance_of = tolerance_of
        self._outputs = [_Output(name, uses) for name, uses in _uses(trace).items()]

    def wrong_output(self, attempt: Trace) -> WrongOutput | NotComparable | None:
        """Every buffer is judged whole, but for what the solution leaves unwritten."""
        theirs = _uses(attempt)
        for output in self._outputs:
            tolerance = self._tolerance_of(output.name)
            use = theirs[output.name][-1] if output.name in theirs else None
            if not tolerance.ignore and (wrong := output.judge(use, tolerance)):
                return wrong
        return None

    def agreeing(self, attempt: Trace) -> set[str]:
        """The buffers that differ by their tolerance at most, and have the same bytes written."""
        theirs = _uses(attempt)
        return {
            each.name
            for each in self._outputs
            if each.name in theirs
            and each.agrees(_memory(theirs[each.name][-1]), self._tolerance_of(each.name))
        }


_Use = tuple[Dispatch, int]  # with the row of an allocation


def _uses(trace: Trace) -> dict[str, list[_Use]]:
    found: dict[str, list[_Use]] = {}
    for dispatch in trace.dispatches:
        for row, allocation in enumerate(dispatch.allocations):
            if allocation.buffer != NONE and allocation.initial is not None:
                found.setdefault(trace.buffer_name(allocation.buffer), []).append((dispatch, row))
    return found


def _memory(use: _Use) -> Memory:
    memory = simulated(*use)
    assert memory is not None
    return memory


def _written(memory: Memory) -> Bools:
    assert memory.unwritten is not None
    return ~memory.unwritten


def _last_change(uses: list[_Use]) -> tuple[_Use, Memory]:
    """The last use that stores anything; or else the first, which finds what the host gave."""
    for use in reversed(uses):
        memory = _memory(use)
        if memory.stored is not None and memory.stored.any():
            break
    return use, memory


class _Output:
    def __init__(self, name: str, uses: list[_Use]) -> None:
        self.name, self._first = name, uses[0]
        self._use, self._ours = _last_change(uses)

    @cached_property
    def _reference(self) -> Reference:
        dispatch = self._use[0]
        return Reference(read_module(dispatch.module, dispatch.module_name), dispatch, _FREEDOM)

    def agrees(self, theirs: Memory, tolerance: Tolerance) -> bool:
        """A few bytes are tried first, since one wrong value settles it and bounds are slow."""
        ours, written = self._ours.after, _written(self._ours)
        if not np.array_equal(written, _written(theirs)):
            return False
        places = np.flatnonzero(written & (ours != theirs.after))
        for tried in (places[:: len(places) // _TRIED_FIRST + 1], places) if len(places) else ():
            counted, reference = np.zeros_like(written), self._reference
            counted[tried], reference.bounded = True, Bounded()
            compared = reference.compare(self._use[1], ours, theirs.after, counted, tolerance)
            if compared.differs.any() or reference.bounded.unbounded:
                return False
        return True

    def judge(self, use: _Use | None, tolerance: Tolerance) -> WrongOutput | NotComparable | None:
        (dispatch, row), ours = self._use, self._ours.after
        theirs, written = self._left_by(use)
        counted = _written(self._ours)
        differs = counted & (ours != theirs)
        allocation = dispatch.allocations[row]
        size = (
            allocation.struct.size_bytes
            if allocation.struct
            else scalar_in(allocation, 0).dtype.itemsize
        )
        unbounded = 0
        if differs.any() and tolerance.any_order:
            kinds = self._reference.kinds(row)[:size]
            differs = differs_in_any_order(ours, theirs, counted, kinds, tolerance, FEW_ULPS)
        elif differs.any():
            self._reference.bounded = Bounded()
            differs = self._reference.compare(row, ours, theirs, counted, tolerance).differs
            unbounded = self._reference.bounded.unbounded
        if not (differs := differs | (counted & ~written)).any():
            return NotComparable(self.name, unbounded) if unbounded else None
        first = scalar_in(allocation, int(differs.argmax()))
        part = slice(first.offset_bytes, first.offset_bytes + first.dtype.itemsize)
        value, expected = (str(each[part].view(first.dtype)[0]) for each in (theirs, ours))
        count = len(np.unique(np.flatnonzero(differs) // size))
        shown = value if written[part].all() else None
        return WrongOutput(self.name, count, len(ours) // size, first.name, shown, expected)

    def _left_by(self, use: _Use | None) -> tuple[Bytes, Bools]:
        """The attempt's bytes, at the solution's size, and which were ever written."""
        memory = _memory(use or self._first)
        if use is None:  # It left the buffer as it was made.
            memory = replace(memory, after=memory.before, stored=np.zeros(len(memory.after), bool))
        theirs, written = np.zeros_like(self._ours.after), np.zeros(len(self._ours.after), np.bool_)
        shared = min(len(memory.after), len(theirs))
        theirs[:shared], written[:shared] = memory.after[:shared], _written(memory)[:shared]
        return theirs, written
