"""Compares what one launch wrote on both sides, with the simulator as the third voice."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lanescope.compare.commands import shape_of
from lanescope.compare.contents import Memory, simulated
from lanescope.compare.kernels import Kernels
from lanescope.compare.layouts import Layout
from lanescope.compare.model import Options
from lanescope.compare.output_model import BufferDifference, Lanes
from lanescope.compare.pairs import Pair, racy_bytes, without_own
from lanescope.evidence.differences.causes import NotReplayed, ReplayRefused
from lanescope.evidence.refusals import CannotSimulate
from lanescope.evidence.verdicts import Bounded
from lanescope.sim.captured.jobs import Refused
from lanescope.sim.comparer.reference import Reference
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import FEW_ULPS, Compared, compare_values, most_ulps
from lanescope.trace.arrays import Bools
from lanescope.trace.errors import InputError
from lanescope.trace.progress import Progress


@dataclass
class Judgement:
    buffers: list[BufferDifference] = field(default_factory=list)  # those that differ
    inexact: bool = False  # other values are not the same bits, but are allowed
    reordered: bool = False
    most_ulps: int = 0  # of those that the tolerance alone allows
    bounded: Bounded = field(default_factory=Bounded)
    ignored: list[str] = field(default_factory=list)  # parameters that differ


class Launch:
    def __init__(self, a: Kernels, b: Kernels, pair: Pair, options: Options) -> None:
        self.a, self.b, self.pair, self.options = a, b, pair, options
        self.kernel = a.trace.command_name(pair.a)
        self.lanes: Lanes | None = None
        self.why_no_lanes: NotReplayed | None = None
        a.reached[pair.a] = [row for row, _ in pair.reached]
        b.reached[pair.b] = [row for _, row in pair.reached]

    @property
    def same_code(self) -> bool:
        return self.a.code(self.pair.a) == self.b.code(self.pair.b)

    @property
    def same_source(self) -> bool:
        """As the host gave it: each device may still define its own macros."""
        x, y = self.a.program(self.pair.a), self.b.program(self.pair.b)
        return self.same_code or (bool(x.source) and (x.source, x.options) == (y.source, y.options))

    @cached_property
    def same_inputs(self) -> bool:
        """Bit for bit, sizes too, but for bytes that were never written."""
        pair = self.pair
        for which in ("global", "local", "offset"):
            if shape_of(self.a.trace, pair.a, which) != shape_of(self.b.trace, pair.b, which):
                return False
        return not pair.unequal_values and not any(
            ((x.before != y.before) & ~pair.uninitialised.get(index, np.False_)).any()
            for index, (x, y) in pair.memories.items()
        )

    @cached_property
    def racy(self) -> dict[int, Bools]:
        return racy_bytes(self.a.trace, self.b.trace, self.pair)

    def layout(self, index: int) -> Layout:
        pair = self.pair
        x, y = pair.memories[index]
        own = self.b.layout(pair.b, index, y.buffer)
        if own.is_typed:
            return own
        other = self.a.layout(pair.a, index, x.buffer)  # B's program may be a vendor's binary
        return other if other.is_typed else own

    def tolerance(self, layout: Layout) -> Tolerance:
        return self.options.tolerance_of(self.kernel, layout.name)

    def glance(self) -> Judgement:
        """What is not found to differ here is beyond doubt, unless floats hold other things."""
        return self._judge(None, FEW_ULPS)

    def judge(self) -> Judgement:
        """By each value's computation after `replay`, and else by the kernel's functions."""
        lanes = self.lanes
        if lanes is None or lanes.dispatch.stopped:
            return self._judge(None, None)
        reference = (self.a if lanes.side == "A" else self.b).reference(lanes)
        judgement = self._judge(reference, FEW_ULPS)
        judgement.bounded = reference.bounded
        return judgement

    def replay(self, progress: Progress) -> None:
        """B's kernel, or else A's. It leaves out the bytes that only another queue writes."""
        self.lanes, self.why_no_lanes = self._replay(self.b, progress)
        self.lanes = self.lanes or self._replay(self.a, progress)[0]
        if self.lanes:
            self.why_no_lanes = None
        if self.lanes and self.racy:
            replays = [self.lanes, *filter(None, [self.other_kernel(progress)])]
            if not any(each.dispatch.stopped for each in replays):
                self.pair.foreign = without_own(self.racy, replays)

    def other_kernel(self, progress: Progress) -> Lanes | None:
        """A's lanes, if B's were replayed and A ran other code."""
        if self.lanes is None or self.lanes.side == "A" or self.same_code:
            return None
        return self._replay(self.a, progress)[0]

    def _replay(
        self, kernels: Kernels, progress: Progress
    ) -> tuple[Lanes | None, NotReplayed | None]:
        pair = self.pair
        try:
            command = pair.a if kernels is self.a else pair.b
            lanes = kernels.lanes(command, pair.uninitialised, progress)
        except InputError as error:
            refusal = error.reason if isinstance(error, Refused) else CannotSimulate(str(error))
            return None, ReplayRefused(refusal)
        for index, (x, y) in pair.memories.items():
            kernels.learn(lanes, index, x.buffer if kernels is self.a else y.buffer)
        return lanes, None

    def _judge(self, reference: Reference | None, ulps: int | None) -> Judgement:
        """A value that neither side changed is no output, whatever it holds."""
        found = Judgement()
        for index, (x, y) in self.pair.memories.items():
            one_sided = _written_on_one_side(x, y)
            if not one_sided.any() and np.array_equal(x.after, y.after):
                continue
            written = (x.before != x.after) | (y.before != y.after)
            written &= ~self.pair.foreign.get(index, np.False_)
            if not (one_sided | (written & (x.after != y.after))).any():
                continue
            layout, wrong = self.layout(index), None
            tolerance, kinds = self.tolerance(layout), layout.kinds_of(len(written))
            if tolerance.ignore:
                found.ignored.append(f"{self.kernel}:{layout.name}")
                continue
            if tolerance.any_order:
                differs = layout.differs_in_any_order(x.after, y.after, written, tolerance)
                found.reordered = True
            else:
                limit = ulps or layout.ulps
                compared = compare_values(x.after, y.after, written, kinds, tolerance, limit)
                apart = most_ulps(x.after, y.after, compared.close, kinds)
                found.most_ulps = max(found.most_ulps, apart)
                if reference:
                    compared, wrong = self._third_voice(reference, index, compared, tolerance)
                found.inexact |= bool(compared.close.any())
                differs = compared.differs | (one_sided & layout.in_members(len(one_sided)))
            if differs.any():
                found.buffers.append(_by_element(x, y, differs, layout, index, wrong))
                found.buffers[-1].any_order = tolerance.any_order
        return found

    def _third_voice(
        self, reference: Reference, index: int, compared: Compared, tolerance: Tolerance
    ) -> tuple[Compared, tuple[Bools, Bools] | None]:
        assert self.lanes is not None
        dispatch, (differs, close) = self.lanes.dispatch, compared
        own = dispatch.arguments[index]
        memory = simulated(dispatch, own.allocation)
        part = slice(own.offset_bytes, own.offset_bytes + len(differs))
        if memory is None or part.stop > len(memory.after):
            return compared, None
        counted, sides = np.zeros(len(memory.after), np.bool_), []
        counted[part] = differs | close
        for side in self.pair.memories[index]:
            sides.append(whole := memory.after.copy())
            whole[part] = side.after
        (differs, close), wrong = reference.between(
            own.allocation, memory.after, (sides[0], sides[1]), counted, tolerance
        )
        return Compared(differs[part], close[part]), (wrong[0][part], wrong[1][part])


def _written_on_one_side(x: Memory, y: Memory) -> Bools:
    """The bytes that one side stored, and the other has never written. Their values may agree."""
    if x.stored is None or y.stored is None or x.unwritten is None or y.unwritten is None:
        return np.zeros(len(x.after), np.bool_)
    return (x.stored & y.unwritten) | (y.stored & x.unwritten)


def _by_element(
    x: Memory,
    y: Memory,
    differs: Bools,
    layout: Layout,
    argument: int,
    wrong: tuple[Bools, Bools] | None,
) -> BufferDifference:
    dtype = layout.dtype if len(differs) % layout.dtype.itemsize == 0 else np.dtype(np.uint8)

    def elements(mask: Bools) -> Bools:
        found: Bools = np.logical_or.reduce(mask.reshape(-1, dtype.itemsize), axis=1)
        return found

    a, b = x.after.view(dtype), y.after.view(dtype)
    found = BufferDifference(layout.name, a, b, elements(differs), argument, layout.struct)
    found.image = layout.image
    if x.unwritten is not None and y.unwritten is not None:
        found.unwritten = elements(x.unwritten), elements(y.unwritten)
    if wrong:
        found.wrong = elements(wrong[0]), elements(wrong[1])
    return found
