"""Finds each kernel's first dispatch whose output differs although the bytes that it read agree."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from lanescope.compare.contents import Memory, bytes_read, typical_input
from lanescope.compare.explaining import ranked_causes, simulated_value, writer_of
from lanescope.compare.kernel_errors import errors_in
from lanescope.compare.kernels import Kernels
from lanescope.compare.model import Alignment, Options
from lanescope.compare.output_model import BufferDifference, FirstDifference, Lanes, Outputs
from lanescope.compare.pairs import (
    Pair,
    UninitialisedBytes,
    pair_of,
    racy_bytes,
    why_unknown,
    without_own,
)
from lanescope.compare.tolerance import (
    Judged,
    Layout,
    beyond_tolerance,
    beyond_tolerance_in_any_order,
)
from lanescope.evidence.differences.causes import (
    ConcurrentWriter,
    NotReplayed,
    ReplayOff,
    ReplayRefused,
    ReplaysSpent,
)
from lanescope.evidence.refusals import CannotSimulate
from lanescope.sim.captured.jobs import Refused
from lanescope.trace.arrays import Bools
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.scalars import scalar_at
from lanescope.trace.table import NONE

_MOST_REPLAYS = 8  # of dispatches that differ, since each may take seconds
_EXACT = Options(ulps=0)


class _Inputs(NamedTuple):
    """The name of the first input that differs in each way, or else empty."""

    differing: str = ""
    rounded: str = ""
    reordered: str = ""


def compare_outputs(
    a: Trace, b: Trace, alignment: Alignment, options: Options, progress: Progress
) -> Outputs:
    held = _held(a) | {int(alignment.in_a[command]) for command in _held(b)}
    matched = (command for command in held if command != NONE and alignment.in_b[command] != NONE)
    commands = sorted(matched, key=a.steps.turn.__getitem__)
    search, compared, missed = _Search(a, b, options), set(), {}
    for turn, command in enumerate(commands):
        progress(turn / len(commands))
        kernel, match = a.command_name(command), int(alignment.in_b[command])
        if pair := pair_of(a, b, command, match):
            search.visit(pair, part_of(progress, turn, len(commands)))
            compared.add(kernel)
        elif why := why_unknown(b, "B", match) or why_unknown(a, "A", command):
            missed[kernel] = why
    found = search.found
    found.firsts.sort(key=lambda first: bool(first.differing_input))
    found.missed = {kernel: why for kernel, why in missed.items() if kernel not in compared}
    return found


def _held(trace: Trace) -> set[int]:
    return {each.command for each in trace.captures} | {each.command for each in trace.dispatches}


class _Search:
    """Visits the dispatches in the order in which A ran them."""

    def __init__(self, a: Trace, b: Trace, options: Options) -> None:
        self.a, self.b = Kernels(a, "A"), Kernels(b, "B")
        self.options = options
        self.found = Outputs()
        self.replays_left = _MOST_REPLAYS if options.replay else 0
        self.uninitialised = UninitialisedBytes()
        self.rounding_checked: set[str] = set()  # kernels
        # By A's buffer and offset: how the kernel that last wrote there reads it.
        self.stored_as: dict[tuple[int, int], Layout] = {}

    def visit(self, pair: Pair, progress: Progress) -> None:
        found, kernel = self.found, self.a.trace.command_name(pair.a)
        found.compared += 1
        self.a.reached[pair.a] = [row for row, _ in pair.reached]
        self.b.reached[pair.b] = [row for _, row in pair.reached]
        self.uninitialised.mark(pair)
        buffers, passed = self._differing_outputs(pair, self.options)
        suspects = buffers or self._doubtful_rounding(pair, kernel, passed)
        is_new = bool(suspects) and self._may_be_new(pair, kernel)
        lanes = None
        why_none: NotReplayed | None = ReplayOff()
        racy = racy_bytes(self.a.trace, self.b.trace, pair) if is_new else {}
        if is_new and self.replays_left > 0:
            lanes, why_none = self._replay(pair, (self.b, self.a), progress)
            if lanes and racy:
                self._set_foreign_aside(pair, racy, lanes, progress)
            buffers, passed = self._differing_outputs(pair, self.options)  # knowing the floats now
            self.replays_left -= bool(buffers)
        elif self.options.replay:
            why_none = ReplaysSpent(_MOST_REPLAYS)
        if not buffers:
            self._count_rounding(passed)
            return

        found.differing += 1
        if not is_new:
            return
        inputs = self._inputs(pair, lanes)
        if not (found.firsts and inputs.differing):  # else it only passes on a difference
            index = int(buffers[0].differs.argmax())
            first = FirstDifference(kernel, pair.a, pair.b, buffers, index, *inputs)
            mask = racy.get(buffers[0].argument)
            if mask is not None and mask[index * buffers[0].a.itemsize]:
                first.caveats.append(ConcurrentWriter())
            if why_none:
                first.caveats.append(why_none)
            if lanes:
                self._find_cause(first, pair, lanes, progress)
            first.causes = list(ranked_causes(first, self.a, self.b))
            found.firsts.append(first)

    def _set_foreign_aside(
        self,
        pair: Pair,
        racy: dict[int, Bools],
        lanes: Lanes,
        progress: Progress,
    ) -> None:
        """Leaves out the bytes that only another queue writes: snapshots catch those by chance."""
        in_a = self._other_kernel(pair, lanes, progress)
        replays = [lanes, in_a] if in_a else [lanes]
        if not any(each.dispatch.stopped for each in replays):
            pair.foreign = without_own(racy, replays)

    def _other_kernel(self, pair: Pair, lanes: Lanes, progress: Progress) -> Lanes | None:
        """A's lanes, if those given are B's and A ran other code."""
        if lanes.side == "A" or self.a.code(pair.a) == self.b.code(pair.b):
            return None
        return self._replay(pair, (self.a,), progress)[0]

    def _may_be_new(self, pair: Pair, kernel: str) -> bool:
        """Whether the difference may start here, and is not just passed on from another kernel.

        Replays are few. Once one kernel is blamed, they go only to others whose inputs agree.
        """
        blamed = {first.kernel for first in self.found.firsts if not first.differing_input}
        return not blamed or (kernel not in blamed and not self._inputs(pair, None).differing)

    def _doubtful_rounding(
        self, pair: Pair, kernel: str, passed: list[Judged]
    ) -> list[BufferDifference]:
        """What passed as rounding but may be integers. One replay of the kernel will tell."""
        if kernel in self.rounding_checked or not any(each.is_inexact for each in passed):
            return []
        self.rounding_checked.add(kernel)
        return self._differing_outputs(pair, _EXACT)[0] if self.b.may_hide_integers(pair.b) else []

    def _count_rounding(self, passed: list[Judged]) -> None:
        found = self.found
        found.inexact += any(each.is_inexact for each in passed)
        for each in passed:
            found.most_ulps = max(found.most_ulps, each.most_ulps)
            found.most_cancelled = max(found.most_cancelled, each.most_cancelled)

    def _find_cause(
        self, first: FirstDifference, pair: Pair, lanes: Lanes, progress: Progress
    ) -> None:
        """If B's kernel has no error and A's is another program, the error may be A's."""
        buffer = first.buffers[0]
        if not first.differing_input:
            first.errors = errors_in(lanes, buffer, first.index)
            in_a = None if first.cause else self._other_kernel(pair, lanes, progress)
            if in_a and (errors := errors_in(in_a, buffer, first.index)).reaching:
                lanes, first.errors = in_a, errors
        first.lanes, first.writer = lanes, writer_of(lanes, buffer, first.index)
        first.input_size = typical_input(lanes.dispatch)
        if first.rounded_input and not first.cause:
            first.rounding_effect = self._effect_of_inputs(first, pair, lanes, progress)

    def _effect_of_inputs(
        self, first: FirstDifference, pair: Pair, lanes: Lanes, progress: Progress
    ) -> float | None:
        """How far the element moves when the replayed kernel is given the other side's input."""
        kernels, other = (self.a, 1) if lanes.side == "A" else (self.b, 0)
        if not kernels.trace.capture_of(lanes.command):
            return None
        buffer = first.buffers[0]
        inputs = {index: memories[other].before for index, memories in pair.memories.items()}
        try:
            swapped = kernels.lanes(lanes.command, pair.uninitialised, progress, inputs)
        except InputError:
            return None
        x, y = (simulated_value(each, buffer, first.index) for each in (lanes, swapped))
        return None if x is None or y is None else abs(float(x) - float(y))

    def _layout(self, pair: Pair, index: int) -> Layout:
        x, y = pair.memories[index]
        own = self.b.layout(pair.b, index, y.buffer)
        if own.is_typed:
            return own
        other = self.a.layout(pair.a, index, x.buffer)  # B's program may be a vendor's binary
        return other if other.is_typed else own

    def _differing_outputs(
        self, pair: Pair, options: Options
    ) -> tuple[list[BufferDifference], list[Judged]]:
        """A value that neither side changed is no output, whatever it holds."""
        buffers, passed = [], []
        for index, (x, y) in pair.memories.items():
            one_sided = _written_on_one_side(x, y)
            if not one_sided.any() and np.array_equal(x.after, y.after):
                continue
            written = (x.before != x.after) | (y.before != y.after)
            if index in pair.foreign:
                written &= ~pair.foreign[index]
            if not (one_sided | (written & (x.after != y.after))).any():
                continue
            layout = self.stored_as[x.buffer, x.offset_bytes] = self._layout(pair, index)
            if any_order := self._any_order(layout):
                judged = beyond_tolerance_in_any_order(x.after, y.after, written, layout, options)
                differs = judged.differs
            else:
                judged = beyond_tolerance(x.after, y.after, written, layout, options)
                differs = judged.differs | (one_sided & layout.in_members(len(one_sided)))
            passed.append(judged)
            if differs.any():
                buffers.append(_by_element(x, y, differs, layout, index))
                buffers[-1].any_order = any_order
        return buffers, passed

    def _any_order(self, layout: Layout) -> bool:
        return any(fnmatchcase(layout.name, glob) for glob in self.options.any_order)

    def _replay(
        self, pair: Pair, sides: Sequence[Kernels], progress: Progress
    ) -> tuple[Lanes | None, NotReplayed | None]:
        """The lanes of the first side that can be replayed; or else why the first cannot."""
        reasons = []
        for kernels in sides:
            command = pair.a if kernels is self.a else pair.b
            try:
                lanes = kernels.lanes(command, pair.uninitialised, progress)
            except InputError as error:
                refusal = error.reason if isinstance(error, Refused) else CannotSimulate(str(error))
                reasons.append(ReplayRefused(refusal))
                continue
            for index, (x, y) in pair.memories.items():
                kernels.learn(lanes, index, x.buffer if kernels is self.a else y.buffer)
            return lanes, None
        return None, reasons[0]

    def _inputs(self, pair: Pair, lanes: Lanes | None) -> _Inputs:
        """With no replay, all that the kernel may read counts as read."""
        if pair.unequal_values:
            index = pair.unequal_values[0]
            return _Inputs(lanes.dispatch.arguments[index].name if lanes else f"argument {index}")
        rounded = reordered = ""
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
            if index in pair.uninitialised:
                read &= ~pair.uninitialised[index]
            layout = self._layout(pair, index)
            stored = self.stored_as.get((x.buffer, x.offset_bytes), layout)
            judged = beyond_tolerance(x.before, y.before, read, stored, self.options)
            if judged.differs.any() and self._any_order(stored):
                unequal = x.before != y.before
                if index in pair.uninitialised:
                    unequal &= ~pair.uninitialised[index]
                judged = beyond_tolerance_in_any_order(
                    x.before, y.before, unequal, stored, self.options
                )
                reordered = reordered or layout.name
            if judged.differs.any():
                offset = int(judged.differs.argmax())
                return _Inputs(scalar_at(layout.name, layout.dtype, (), layout.struct, offset).name)
            if judged.is_inexact:
                rounded = rounded or layout.name
        return _Inputs("", rounded, reordered)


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
