"""Finds each kernel's first launch whose output differs although both sides had the same inputs.

Once a legal difference has spread to a launch's inputs, comparing its outputs says nothing. It is
then given the same inputs: by running B's on A's driver, or else each side's in the simulator.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lanescope.compare.contents import kept_launches
from lanescope.compare.describing import facts_of
from lanescope.compare.explaining import ranked_causes, simulated_value, writer_of
from lanescope.compare.kernel_errors import errors_in
from lanescope.compare.kernels import Kernels
from lanescope.compare.launches import Judgement, Launch
from lanescope.compare.layouts import Layout
from lanescope.compare.model import Alignment, Options
from lanescope.compare.output_model import FirstDifference, Lanes, Outputs, Rerunner
from lanescope.compare.pairs import UninitialisedBytes, pair_of, why_unknown
from lanescope.evidence.differences.causes import (
    ConcurrentWriter,
    GivenSameInputs,
    ReplayOff,
    ReplaysSpent,
)
from lanescope.evidence.differences.outputs import Unbounded, Uncaptured
from lanescope.sim.comparer.values import compare_values
from lanescope.trace.arrays import Bytes
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, part_of
from lanescope.trace.record import bytes_read
from lanescope.trace.table import NONE

_MOST_REPLAYS = 8  # of dispatches that differ, since each may take seconds


class _Inputs(NamedTuple):
    """The name of the first input that differs in each way, or else empty."""

    differing: str = ""
    rounded: str = ""
    reordered: str = ""


def compare_outputs(
    a: Trace,
    b: Trace,
    alignment: Alignment,
    options: Options,
    progress: Progress,
    rerun: Rerunner | None = None,
) -> Outputs:
    held = kept_launches(a) | {int(alignment.in_a[command]) for command in kept_launches(b)}
    matched = (command for command in held if command != NONE and alignment.in_b[command] != NONE)
    commands = sorted(matched, key=a.steps.turn.__getitem__)
    search, compared = _Search(a, b, options, rerun), set()
    found = search.found
    for turn, command in enumerate(commands):
        progress(turn / len(commands))
        kernel, match = a.command_name(command), int(alignment.in_b[command])
        if options.tolerance_of(kernel, "").ignore:
            found.ignored[kernel] += 1
            search.may_drift = True
        elif pair := pair_of(a, b, command, match):
            search.visit(
                Launch(search.a, search.b, pair, options), part_of(progress, turn, len(commands))
            )
            compared.add(kernel)
        elif whys := list(filter(None, [why_unknown(b, "B", match), why_unknown(a, "A", command)])):
            if left_out := [why for why in whys if isinstance(why, Uncaptured)]:
                found.missed[kernel] = left_out[0]
            else:
                found.failed.setdefault((kernel, whys[0]), []).append((command, match))
    found.missed = {kernel: why for kernel, why in found.missed.items() if kernel not in compared}
    return found


class _Search:
    """Visits the launches in the order in which A ran them."""

    def __init__(self, a: Trace, b: Trace, options: Options, rerun: Rerunner | None) -> None:
        self.a, self.b = Kernels(a, "A"), Kernels(b, "B")
        self.options, self.rerun = options, rerun
        self.found = Outputs()
        self.replays_left = _MOST_REPLAYS if options.replay else 0
        self.uninitialised = UninitialisedBytes()
        self.may_drift = options.any_size  # inputs may differ for a reason that is known
        # By A's buffer and offset: the kernel that last wrote there, and how it reads that.
        self.stored_as: dict[tuple[int, int], tuple[str, Layout]] = {}

    def visit(self, launch: Launch, progress: Progress) -> None:
        found, pair = self.found, launch.pair
        found.compared += 1
        self.uninitialised.mark(pair)
        judgement = launch.glance()
        if judgement.buffers or judgement.inexact or judgement.reordered:
            for index, (x, _) in pair.memories.items():
                if not np.array_equal(x.before, x.after):
                    self.stored_as[x.buffer, x.offset_bytes] = launch.kernel, launch.layout(index)
        if not self._is_doubtful(launch, judgement):
            self._count(launch, judgement)
        elif not self._may_be_new(launch):
            self._count(launch, launch.judge())
        elif not self._judged_alone(launch, progress):
            self._count(launch, self._examine(launch, launch, progress))

    def _is_doubtful(self, launch: Launch, glance: Judgement) -> bool:
        return bool(glance.buffers) or (
            glance.inexact and launch.b.may_hide_integers(launch.pair.b)
        )

    def _may_be_new(self, launch: Launch) -> bool:
        """Whether the difference may start here, and is not just passed on from another kernel.

        Replays are few. Once one kernel is blamed, they go only to others whose inputs agree, or
        that a rerun can give the same inputs.
        """
        blamed = {first.kernel for first in self.found.firsts if not first.differing_input}
        if launch.kernel in blamed:
            return False
        return not blamed or bool(self.rerun) or not self._inputs(launch).differing

    def _count(self, launch: Launch, *judgements: Judgement) -> None:
        found = self.found
        found.differing += (differs := any(each.buffers for each in judgements))
        if not differs and any(each.bounded.unbounded for each in judgements):
            pair = launch.pair.a, launch.pair.b
            found.failed.setdefault((launch.kernel, Unbounded()), []).append(pair)
            found.compared -= 1
            self.may_drift = True
            return
        found.inexact += not differs and any(each.inexact for each in judgements)
        self.may_drift |= differs and bool(self.rerun)
        for each in judgements:
            found.ignored.update(each.ignored)
            self.may_drift |= each.inexact or each.reordered or bool(each.ignored)
            if not differs:
                found.most_ulps = max(found.most_ulps, each.most_ulps)
                found.bounded += each.bounded

    def _judged_alone(self, launch: Launch, progress: Progress) -> bool:
        """False if the two sides can be compared as they are, or there is no other way."""
        is_alike = launch.same_inputs and launch.same_source
        if is_alike or not self.may_drift or not (launch.same_source or self.options.any_size):
            return False
        twins = list(self._with_same_inputs(launch, progress))
        judgements = []
        for twin, how in twins:
            judgement, known = twin.glance(), len(self.found.firsts)
            if self._is_doubtful(twin, judgement):
                judgement = self._examine(twin, launch, progress)
            judgements.append(judgement)
            for first in self.found.firsts[known:]:
                first.caveats.insert(0, how)
            if judgement.buffers:
                break
        if twins:
            self._count(launch, *judgements)
            self.found.rerun += not twins[0][1].simulated
            self.found.simulated += twins[0][1].simulated
        return bool(twins)

    def _with_same_inputs(
        self, launch: Launch, progress: Progress
    ) -> Iterator[tuple[Launch, GivenSameInputs]]:
        """The launch, with one side's outputs made again from the other's inputs."""
        a, b, pair = self.a, self.b, launch.pair
        if not (a.trace.capture_of(pair.a) and b.trace.capture_of(pair.b)):
            return

        def twin(kernels: Kernels, command: int, outputs: list[Bytes]) -> Launch:
            other = kernels.with_outputs(command, outputs)
            x, y = (other, kernels) if kernels is b else (kernels, other)
            own = pair_of(x.trace, y.trace, command, command)
            assert own is not None
            return Launch(x, y, own, self.options)

        if self.rerun and (outputs := self.rerun(b.trace, pair.b)) is not None:
            yield twin(b, pair.b, outputs), GivenSameInputs("B", simulated=False)
        elif self.options.replay:
            sides = ((b, pair.b), (a, pair.a))
            try:
                results = [kernels.simulated_outputs(row, progress) for kernels, row in sides]
            except InputError:  # Replaying it raises that again, and the comparison shows it.
                return
            for (kernels, row), outputs in zip(sides, results, strict=True):
                yield twin(kernels, row, outputs), GivenSameInputs(kernels.side, simulated=True)

    def _examine(self, launch: Launch, recorded: Launch, progress: Progress) -> Judgement:
        """Replays it, and if it still differs, notes where and why."""
        if self.replays_left > 0:
            launch.replay(progress)
        else:
            launch.why_no_lanes = (
                ReplaysSpent(_MOST_REPLAYS) if self.options.replay else ReplayOff()
            )
        if not (buffers := (judgement := launch.judge()).buffers):
            return judgement
        self.replays_left -= 1
        inputs, pair = self._inputs(launch), recorded.pair
        if self.found.firsts and inputs.differing:  # It only passes on a difference.
            return judgement
        index = int(buffers[0].differs.argmax())
        first = FirstDifference(launch.kernel, pair.a, pair.b, buffers, index, *inputs)
        first.launch = facts_of(self.b.trace, pair.b, "B")
        if not self.b.trace.has_program_times and len(self.a.trace.frames):  # for the host's line
            first.launch = facts_of(self.a.trace, pair.a, "A")
        mask = launch.racy.get(buffers[0].argument)
        if not launch.lanes and mask is not None and mask[index * buffers[0].a.itemsize]:
            first.caveats.append(ConcurrentWriter())
        if launch.why_no_lanes:
            first.caveats.append(launch.why_no_lanes)
        if launch.lanes:
            _find_cause(first, launch, launch.lanes, progress)
        first.causes = list(ranked_causes(first, launch))
        self.found.firsts.append(first)
        return judgement

    def _inputs(self, launch: Launch) -> _Inputs:
        """With no replay, all that the kernel may read counts as read."""
        pair, lanes = launch.pair, launch.lanes
        if pair.unequal_values:
            index = pair.unequal_values[0]
            return _Inputs(lanes.dispatch.arguments[index].name if lanes else f"argument {index}")
        rounded = reordered = ""
        for index, (x, y) in pair.memories.items():
            if np.array_equal(x.before, y.before):
                continue
            unequal = (x.before != y.before) & ~pair.uninitialised.get(index, np.False_)
            if lanes:
                own = lanes.dispatch.arguments[index]
                read = bytes_read(lanes.dispatch, own.allocation)[own.offset_bytes :]
                read = unequal & read[: len(unequal)]
            else:
                read = unequal & launch.a.may_read(pair.a, x.buffer)
            layout = launch.layout(index)
            kernel, stored = self.stored_as.get((x.buffer, x.offset_bytes), (launch.kernel, layout))
            tolerance, kinds = (
                self.options.tolerance_of(kernel, stored.name),
                stored.kinds_of(len(read)),
            )
            differs, close = compare_values(x.before, y.before, read, kinds, tolerance, stored.ulps)
            if differs.any() and tolerance.any_order:
                differs = stored.differs_in_any_order(x.before, y.before, unequal, tolerance)
                reordered = reordered or layout.name
            if differs.any():
                offset = int(differs.argmax())
                return _Inputs(layout.scalar_at(offset).name)
            if close.any():
                rounded = rounded or layout.name
        return _Inputs("", rounded, reordered)


def _find_cause(first: FirstDifference, launch: Launch, lanes: Lanes, progress: Progress) -> None:
    """If B's kernel has no error and A's is another program, the error may be A's."""
    buffer = first.buffers[0]
    if not first.differing_input:
        first.errors = errors_in(lanes, buffer, first.index)
        in_a = None if first.cause else launch.other_kernel(progress)
        if in_a and (errors := errors_in(in_a, buffer, first.index)).reaching:
            lanes, first.errors = in_a, errors
    first.lanes, first.writer = lanes, writer_of(lanes, buffer, first.index)
    if first.rounded_input and not first.cause:
        first.rounding_effect = _effect_of_inputs(first, launch, lanes, progress)


def _effect_of_inputs(
    first: FirstDifference, launch: Launch, lanes: Lanes, progress: Progress
) -> float | None:
    """How far the element moves when the replayed kernel is given the other side's input."""
    kernels, other = (launch.a, 1) if lanes.side == "A" else (launch.b, 0)
    if not kernels.trace.capture_of(lanes.command):
        return None
    buffer, pair = first.buffers[0], launch.pair
    inputs = {index: memories[other].before for index, memories in pair.memories.items()}
    try:
        swapped = kernels.lanes(lanes.command, pair.uninitialised, progress, inputs)
    except InputError:
        return None
    x, y = (simulated_value(each, buffer, first.index) for each in (lanes, swapped))
    return None if x is None or y is None else abs(float(x) - float(y))
