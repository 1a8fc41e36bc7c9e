"""Finds the first dispatch whose output differs although the bytes that it read agree."""

from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np

from lanescope.compare.contents import Memory, arguments_of, bytes_read
from lanescope.compare.explaining import explain
from lanescope.compare.kernels import Kernels
from lanescope.compare.model import Alignment, BufferDifference, FirstDifference, Lanes, Options
from lanescope.compare.tolerance import Layout, beyond_tolerance, same_in_any_order
from lanescope.replay.arrays import Bools
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.table import NONE

_MOST_REPLAYS = 8


@dataclass
class Outputs:
    compared: int = 0
    differing: int = 0
    inexact: int = 0  # dispatches whose floats differ, but within the tolerance
    most_ulps: int = 0
    first: FirstDifference | None = None


@dataclass(eq=False)
class _Pair:
    """One dispatch on both sides. The dictionaries are by argument."""

    a: int
    b: int
    memories: dict[int, tuple[Memory, Memory]]
    unequal_values: list[int]
    garbage: dict[int, Bools] = field(default_factory=dict)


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
    def __init__(self, a: Trace, b: Trace, options: Options) -> None:
        self.a, self.b = Kernels(a, "A"), Kernels(b, "B")
        self.options = options
        self.found = Outputs()
        self.replays_left = _MOST_REPLAYS if options.replay else 0
        # By A's buffer and offset: bytes that no one had written, and both sides as last seen.
        self.unwritten: dict[tuple[int, int], tuple[Bools, Memory, Memory]] = {}
        self.stored_as: dict[tuple[int, int], Layout] = {}  # by the kernel that last wrote it

    def visit(self, pair: _Pair, progress: Progress) -> None:
        found = self.found
        found.compared += 1
        self._follow_garbage(pair)
        buffers, ulps = self._differing_outputs(pair)
        lanes, why_none = None, "replaying is switched off"
        settled = found.first is not None and not found.first.differing_input
        if buffers and not settled and self.replays_left > 0:
            lanes, why_none = self._replay(pair, buffers[0], progress)
            buffers, ulps = self._differing_outputs(pair)
            self.replays_left -= bool(buffers)
        elif self.options.replay:
            why_none = f"{_MOST_REPLAYS} dispatches were replayed before it"
        if not buffers:
            found.inexact += ulps > 0
            found.most_ulps = max(found.most_ulps, ulps)
            return
        found.differing += 1
        if settled:
            return
        differing_input = self._differing_input(pair, lanes)
        if found.first is None or not differing_input:
            kernel, index = self.a.trace.command_name(pair.a), int(buffers[0].differs.argmax())
            found.first = FirstDifference(kernel, pair.a, pair.b, buffers, index, differing_input)
            explain(found.first, lanes or why_none, self.a, self.b, rounded=found.inexact > 0)

    def _layout(self, pair: _Pair, index: int) -> Layout:
        x, y = pair.memories[index]
        own = self.b.layout(pair.b, index, y.buffer)
        if own.dtype.itemsize > 1 or own.kinds is not None:
            return own
        other = self.a.layout(pair.a, index, x.buffer)  # B's program may be a vendor's binary
        return other if other.dtype.itemsize > 1 or other.kinds is not None else own

    def _follow_garbage(self, pair: _Pair) -> None:
        """A capture takes an earlier kernel to have written all of a buffer. Two runs know better:
        bytes that were unwritten and unequal, and have changed in neither, are still unwritten."""
        for index, (x, y) in pair.memories.items():
            unequal = x.before != y.before
            earlier = self.unwritten.pop((x.buffer, x.offset_bytes), None)
            if not unequal.any():
                continue
            garbage = np.zeros(len(unequal), bool)
            if earlier and len(earlier[0]) == len(garbage):
                garbage = (
                    earlier[0] & (earlier[1].after == x.before) & (earlier[2].after == y.before)
                )
            for side in (x, y):
                garbage |= False if side.defined is None else ~side.defined & unequal
            if garbage.any():
                pair.garbage[index] = garbage
                left = garbage & (x.before == x.after) & (y.before == y.after)
                self.unwritten[x.buffer, x.offset_bytes] = left, x, y

    def _differing_outputs(self, pair: _Pair) -> tuple[list[BufferDifference], int]:
        """A value that neither side changed is no output, whatever it holds."""
        buffers, most_ulps = [], 0
        for index, (x, y) in pair.memories.items():
            if np.array_equal(x.after, y.after):
                continue
            written = (x.before != x.after) | (y.before != y.after)
            if not (written & (x.after != y.after)).any():
                continue
            layout = self.stored_as[x.buffer, x.offset_bytes] = self._layout(pair, index)
            any_order = any(fnmatchcase(layout.name, glob) for glob in self.options.any_order)
            if any_order and same_in_any_order(x.after, y.after, written, layout, self.options):
                continue
            differs, ulps = beyond_tolerance(x.after, y.after, written, layout, self.options)
            most_ulps = max(most_ulps, ulps)
            if differs.any():
                dtype = (
                    layout.dtype if len(differs) % layout.dtype.itemsize == 0 else np.dtype("u1")
                )
                elements = np.logical_or.reduce(differs.reshape(-1, dtype.itemsize), axis=1)
                values = x.after.view(dtype), y.after.view(dtype)
                buffers.append(BufferDifference(layout.name, *values, elements, index))
        return buffers, most_ulps

    def _replay(
        self, pair: _Pair, buffer: BufferDifference, progress: Progress
    ) -> tuple[Lanes | None, str]:
        """B's kernel if it can be, since B is the side that is judged."""
        reasons = []
        for side, kernels, command in ((1, self.b, pair.b), (0, self.a, pair.a)):
            place = buffer.argument, int(buffer.differs.argmax()) * buffer.a.itemsize
            try:
                lanes = kernels.lanes(command, place, pair.garbage, progress)
            except InputError as error:
                reasons.append(str(error))
                continue
            for index, memories in pair.memories.items():
                kernels.learn(lanes, index, memories[side].buffer)
            return lanes, ""
        return None, reasons[0]

    def _differing_input(self, pair: _Pair, lanes: Lanes | None) -> str:
        """Names the first. With no replay, all that the kernel may read counts as read."""
        dispatch = lanes and lanes.trace.dispatch_of(lanes.command)
        for index in pair.unequal_values:
            return dispatch.arguments[index].name if dispatch else f"argument {index}"
        for index, (x, y) in pair.memories.items():
            if np.array_equal(x.before, y.before):
                continue
            if dispatch:
                own = dispatch.arguments[index]
                read = bytes_read(dispatch, own.allocation)[own.offset_bytes :][: len(x.before)]
            else:
                read = np.full(len(x.before), self.a.may_read(pair.a, x.buffer))
            read &= ~pair.garbage[index] if index in pair.garbage else True
            layout = self._layout(pair, index)
            stored = self.stored_as.get((x.buffer, x.offset_bytes), layout)
            differs, _ = beyond_tolerance(x.before, y.before, read, stored, self.options)
            if differs.any():
                return f"{layout.name}[{differs.argmax() // layout.dtype.itemsize}]"
        return ""
