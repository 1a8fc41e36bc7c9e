"""Finds the first dispatch whose output differs although the bytes that it read agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from lanescope.compare.contents import Memory, arguments_of, bytes_read
from lanescope.compare.explaining import cause_in, explanation, writer_of
from lanescope.compare.kernels import Kernels
from lanescope.compare.model import (
    Alignment,
    BufferDifference,
    FirstDifference,
    Lanes,
    Options,
    Outputs,
)
from lanescope.compare.tolerance import Judged, Layout, beyond_tolerance, same_in_any_order
from lanescope.replay.arrays import Bools, Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.scalars import scalar_at
from lanescope.trace.table import NONE

_MOST_REPLAYS = 8  # of dispatches that differ, since each may take seconds


@dataclass(eq=False)
class _Pair:
    """One dispatch on both sides. The dictionaries are by argument."""

    a: int
    b: int
    memories: dict[int, tuple[Memory, Memory]]
    unequal_values: list[int]
    garbage: dict[int, Bools] = field(default_factory=dict)


class _Garbage(NamedTuple):
    """The bytes that no one had written, and the memory on both sides as it was last seen."""

    mask: Bools
    in_a: Bytes
    in_b: Bytes


def compare_outputs(
    a: Trace, b: Trace, alignment: Alignment, options: Options, progress: Progress
) -> Outputs:
    held = {each.command for each in a.captures} | {each.command for each in a.dispatches}
    commands = sorted((c for c in held if alignment.in_b[c] != NONE), key=a.steps.turn.__getitem__)
    search = _Search(a, b, options)
    for turn, command in enumerate(commands):
        progress(turn / len(commands))
        if pair := _pair(a, b, command, int(alignment.in_b[command])):
            search.visit(pair, part_of(progress, turn, len(commands)))
    return search.found


def _pair(a: Trace, b: Trace, command_a: int, command_b: int) -> _Pair | None:
    one, other = arguments_of(a, command_a), arguments_of(b, command_b)
    if one is None or other is None:
        return None
    pair, seen = _Pair(command_a, command_b, {}, []), set()
    for index, (x, y) in enumerate(zip(one, other, strict=False)):
        if isinstance(x, Memory) and isinstance(y, Memory):
            place = (x.buffer, x.offset_bytes, y.buffer, y.offset_bytes)
            if place not in seen or x.buffer == NONE:  # a buffer may be passed twice
                size = min(len(x.before), len(y.before))
                pair.memories[index] = x.cut(0, size), y.cut(0, size)
            seen.add(place)
        elif x != y:
            pair.unequal_values.append(index)
    return pair if pair.memories else None


class _Search:
    """Visits the dispatches in the order in which A ran them."""

    def __init__(self, a: Trace, b: Trace, options: Options) -> None:
        self.a, self.b = Kernels(a, "A"), Kernels(b, "B")
        self.options = options
        self.found = Outputs()
        self.replays_left = _MOST_REPLAYS if options.replay else 0
        # Both are by A's buffer and offset.
        self.unwritten: dict[tuple[int, int], _Garbage] = {}
        self.stored_as: dict[tuple[int, int], Layout] = {}  # by the kernel that last wrote it

    def visit(self, pair: _Pair, progress: Progress) -> None:
        found, kernel = self.found, self.a.trace.command_name(pair.a)
        found.compared += 1
        self._follow_garbage(pair)
        buffers, passed = self._differing_outputs(pair)
        settled = found.first is not None and not found.first.differing_input
        lanes, why_none = None, "replaying is switched off"
        if buffers and not settled and self.replays_left > 0:
            lanes, why_none = self._replay(pair, buffers[0], (self.b, self.a), progress)
            buffers, passed = self._differing_outputs(pair)  # now that the floats are known
            self.replays_left -= bool(buffers)
        elif self.options.replay:
            why_none = f"{_MOST_REPLAYS} dispatches were replayed before it"
        if not buffers:
            self._count_rounding(passed)
            return

        found.differing += 1
        if found.first and settled:
            is_new = kernel not in (found.first.kernel, *found.other_kernels)
            if is_new and not any(self._differing_inputs(pair, None)):
                found.other_kernels.append(kernel)
            return
        differing, rounded = self._differing_inputs(pair, lanes)
        if found.first is None or not differing:
            index = int(buffers[0].differs.argmax())
            first = FirstDifference(kernel, pair.a, pair.b, buffers, index, differing, rounded)
            if lanes:
                self._find_cause(first, pair, lanes, progress)
            first.explanation = explanation(first, self.a, self.b, why_none)
            found.first = first

    def _count_rounding(self, passed: list[Judged]) -> None:
        found = self.found
        found.inexact += any(each.most_ulps or each.most_cancelled for each in passed)
        for each in passed:
            found.most_ulps = max(found.most_ulps, each.most_ulps)
            found.most_cancelled = max(found.most_cancelled, each.most_cancelled)

    def _find_cause(
        self, first: FirstDifference, pair: _Pair, lanes: Lanes, progress: Progress
    ) -> None:
        """If B's kernel has no error and A's is another program, the error may be A's."""
        buffer = first.buffers[0]
        if not first.differing_input:
            first.cause = cause_in(lanes, buffer)
            same_code = self.a.code(pair.a) == self.b.code(pair.b)
            if not first.cause and lanes.side == "B" and not same_code:
                in_a, _ = self._replay(pair, buffer, (self.a,), progress)
                if in_a and (cause := cause_in(in_a, buffer)):
                    lanes, first.cause = in_a, cause
        first.lanes, first.writer = lanes, writer_of(lanes, buffer, first.index)

    def _layout(self, pair: _Pair, index: int) -> Layout:
        x, y = pair.memories[index]
        own = self.b.layout(pair.b, index, y.buffer)
        if own.is_typed:
            return own
        other = self.a.layout(pair.a, index, x.buffer)  # B's program may be a vendor's binary
        return other if other.is_typed else own

    def _follow_garbage(self, pair: _Pair) -> None:
        """A capture takes an earlier kernel to have written all of a buffer. Two runs know better:
        bytes that were unwritten and unequal, and have changed in neither, are still unwritten."""
        for index, (x, y) in pair.memories.items():
            unequal = x.before != y.before
            earlier = self.unwritten.pop((x.buffer, x.offset_bytes), None)
            if not unequal.any():
                continue
            garbage = np.zeros(len(unequal), bool)
            if earlier and len(earlier.mask) == len(garbage):
                garbage = earlier.mask & (earlier.in_a == x.before) & (earlier.in_b == y.before)
            for side in (x, y):
                if side.defined is not None:
                    garbage |= ~side.defined & unequal
            if garbage.any():
                pair.garbage[index] = garbage
                left = garbage & (x.before == x.after) & (y.before == y.after)
                self.unwritten[x.buffer, x.offset_bytes] = _Garbage(left, x.after, y.after)

    def _differing_outputs(self, pair: _Pair) -> tuple[list[BufferDifference], list[Judged]]:
        """A value that neither side changed is no output, whatever it holds."""
        buffers, passed = [], []
        for index, (x, y) in pair.memories.items():
            one_sided = _written_on_one_side(x, y)
            if not one_sided.any() and np.array_equal(x.after, y.after):
                continue
            written = (x.before != x.after) | (y.before != y.after)
            if not (one_sided | (written & (x.after != y.after))).any():
                continue
            layout = self.stored_as[x.buffer, x.offset_bytes] = self._layout(pair, index)
            any_order = any(fnmatchcase(layout.name, glob) for glob in self.options.any_order)
            if any_order and same_in_any_order(x.after, y.after, written, layout, self.options):
                continue
            passed.append(
                judged := beyond_tolerance(x.after, y.after, written, layout, self.options)
            )
            differs = judged.differs | (one_sided & layout.in_members(len(one_sided)))
            if differs.any():
                buffers.append(_by_element(x, y, differs, layout, index))
        return buffers, passed

    def _replay(
        self, pair: _Pair, buffer: BufferDifference, sides: Sequence[Kernels], progress: Progress
    ) -> tuple[Lanes | None, str]:
        """The lanes of the first side that can be replayed; or else why the first cannot."""
        reasons = []
        for kernels in sides:
            command = pair.a if kernels is self.a else pair.b
            try:
                lanes = kernels.lanes(command, buffer, pair.garbage, progress)
            except InputError as error:
                reasons.append(str(error))
                continue
            for index, (x, y) in pair.memories.items():
                kernels.learn(lanes, index, x.buffer if kernels is self.a else y.buffer)
            return lanes, ""
        return None, reasons[0]

    def _differing_inputs(self, pair: _Pair, lanes: Lanes | None) -> tuple[str, str]:
        """Names the first input that differs, and the first that does so within the tolerance.

        With no replay, all that the kernel may read counts as read.
        """
        if pair.unequal_values:
            index = pair.unequal_values[0]
            return lanes.dispatch.arguments[index].name if lanes else f"argument {index}", ""
        rounded = ""
        for index, (x, y) in pair.memories.items():
            if np.array_equal(x.before, y.before):
                continue
            if lanes:
                own = lanes.dispatch.arguments[index]
                read = bytes_read(lanes.dispatch, own.allocation)[own.offset_bytes :][
                    : len(x.before)
                ]
            else:
                read = np.full(len(x.before), self.a.may_read(pair.a, x.buffer))
            if index in pair.garbage:
                read &= ~pair.garbage[index]
            layout = self._layout(pair, index)
            stored = self.stored_as.get((x.buffer, x.offset_bytes), layout)
            judged = beyond_tolerance(x.before, y.before, read, stored, self.options)
            if judged.differs.any():
                offset = int(judged.differs.argmax())
                return scalar_at(layout.name, layout.dtype, (), layout.struct, offset).name, rounded
            if judged.most_ulps or judged.most_cancelled:
                rounded = rounded or layout.name
        return "", rounded


def _written_on_one_side(x: Memory, y: Memory) -> Bools:
    """The bytes that one side stored, and the other has never written. Their values may agree."""
    if x.stored is None or y.stored is None or x.unwritten is None or y.unwritten is None:
        return np.zeros(len(x.after), np.bool_)
    return (x.stored & y.unwritten) | (y.stored & x.unwritten)


def _by_element(
    x: Memory, y: Memory, differs: Bools, layout: Layout, argument: int
) -> BufferDifference:
    dtype = layout.dtype if len(differs) % layout.dtype.itemsize == 0 else np.dtype(np.uint8)

    def elements(mask: Bools) -> Bools:
        found: Bools = np.logical_or.reduce(mask.reshape(-1, dtype.itemsize), axis=1)
        return found

    a, b = x.after.view(dtype), y.after.view(dtype)
    found = BufferDifference(layout.name, a, b, elements(differs), argument, layout.struct)
    if x.unwritten is not None and y.unwritten is not None:
        found.unwritten = elements(x.unwritten), elements(y.unwritten)
    return found
