"""Every kind of step, in both directions, for the whole machine or for one subgroup."""

from collections.abc import Collection, Iterable
from enum import StrEnum

import numpy as np

from lanescope.replay.address import Address
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.history import history
from lanescope.replay.paths import Path
from lanescope.trace.arrays import Bools, Ints, changes
from lanescope.trace.derived import derived
from lanescope.trace.lanes import CodeKind, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


class Stride(StrEnum):
    INSTRUCTION = "instruction"
    LINE = "line"  # to the first instruction of another source line, entering calls
    OVER = "over"  # the same, without entering calls
    OUT = "out"  # to the caller: after the call, or going back, to the call itself
    BARRIER = "barrier"
    DIVERGENCE = "divergence"  # to a branch at which the lanes of a subgroup part
    FINDING = "finding"
    BREAKPOINT = "breakpoint"
    WATCH = "watch"  # to a write to a watched address
    STOP = "stop"  # to a breakpoint or a watched write, whichever is nearer


# These visit commands without lanes too, and come to rest at the ends of the trace.
_WALKS = (Stride.INSTRUCTION, Stride.LINE, Stride.OVER, Stride.OUT)


def step_to(
    trace: Trace,
    step: int,
    stride: Stride = Stride.INSTRUCTION,
    *,
    back: bool = False,
    subgroup: int | None = None,
    breakpoints: Collection[Breakpoint] = (),
    watches: Collection[Address] = (),
    findings: Iterable[int | None] = (),
) -> int | None:
    """The trace-wide step that a stride leads to, or None if there is none that way.

    With `subgroup` (the lane in focus // the width), only steps that it ran count, but for
    findings and watched writes. `findings` are their steps.
    """
    found: list[int | None] = []
    if stride == Stride.FINDING:
        found += findings
    if stride in (Stride.WATCH, Stride.STOP):
        found += [_next_write(trace, step, address, back) for address in watches]
    if stride not in (Stride.FINDING, Stride.WATCH):
        found.append(_through_commands(trace, step, stride, back, subgroup, breakpoints))
    ahead = [each for each in found if each is not None and (each < step if back else each > step)]
    return (max if back else min)(ahead, default=None)


def next_stop(
    trace: Trace,
    step: int,
    *,
    back: bool,
    subgroup: int | None,
    breakpoints: Collection[Breakpoint],
    watches: Collection[Address],
) -> int | None:
    """Where playing halts: the nearest breakpoint, watched write or fault. See `step_to`."""
    stops: list[int | None] = [
        trace.steps.before(dispatch.command) + fault.step
        for dispatch in trace.dispatches
        for fault in dispatch.faults
    ]
    if breakpoints or watches:
        stops.append(
            step_to(
                trace,
                step,
                Stride.STOP,
                back=back,
                subgroup=subgroup,
                breakpoints=breakpoints,
                watches=watches,
            )
        )
    ahead = [stop for stop in stops if stop and (stop < step if back else stop > step)]
    return (max if back else min)(ahead, default=None)


def _next_write(trace: Trace, step: int, address: Address, back: bool) -> int | None:
    writes = history(trace, address)
    index = writes.count_through(step - 1) - 1 if back else writes.count_through(step)
    return writes[index].step if 0 <= index < len(writes) else None


def _through_commands(
    trace: Trace,
    step: int,
    stride: Stride,
    back: bool,
    subgroup: int | None,
    breakpoints: Collection[Breakpoint],
) -> int | None:
    steps, walks = trace.steps, stride in _WALKS
    command, own_step = steps.locate(step)
    if command == NONE:
        return None
    turn = int(steps.turn[command])
    turns = np.arange(len(steps.order)) if walks else _turns_with_lanes(trace)
    for other in turns[turns <= turn][::-1] if back else turns[turns >= turn]:
        command = int(steps.order[other])
        dispatch = trace.dispatch_of(command)
        if dispatch is None or not dispatch.step_count:
            if walks and steps.last(command) != step:
                return steps.last(command)
            continue
        outside = dispatch.step_count + 1 if back else 0
        start = own_step if other == turn else outside
        own = _Strides(dispatch, subgroup).go(start, stride, back, breakpoints)
        if own is not None:
            return steps.before(command) + own
    return (0 if back else steps.count) if walks else None


def _turns_with_lanes(trace: Trace) -> Ints:
    turns = np.array([trace.steps.turn[each.command] for each in trace.dispatches], np.int64)
    return np.sort(turns[turns != NONE])


class _Strides:
    """Within one dispatch, and in its own steps."""

    def __init__(self, dispatch: Dispatch, subgroup: int | None) -> None:
        self._dispatch, self._path = dispatch, Path(dispatch, subgroup)
        self._find = self._path.find
        self._lines, self._depths = _lines(dispatch), dispatch.code.depth

    def go(
        self, step: int, stride: Stride, back: bool, breakpoints: Collection[Breakpoint]
    ) -> int | None:
        code = self._dispatch.code
        if stride == Stride.INSTRUCTION:
            return self._find(step, np.ones(len(code), np.bool_), back)
        if stride == Stride.BARRIER:
            return self._find(
                step, np.isin(code.kind, (CodeKind.BARRIER, CodeKind.COLLECTIVE)), back
            )
        if stride == Stride.DIVERGENCE:
            return self._path.divergence(step, back)
        if stride in (Stride.BREAKPOINT, Stride.STOP):
            return self._find(step, _breaks(self._dispatch, breakpoints), back)
        outside = not 0 < step <= self._dispatch.step_count
        here = None if outside else self._find(step + 1, np.ones(len(code), np.bool_), back=True)
        depth = 0 if here is None else int(self._depths[self._dispatch.code_at(here)])
        if stride == Stride.OUT:
            return self._out(step, depth, back)
        visible = self._lines != NONE
        if stride == Stride.OVER:
            visible &= self._depths <= depth
        return self._line_before(step, visible) if back else self._line_after(step, visible)

    def _out(self, step: int, depth: int, back: bool) -> int | None:
        """Out of the kernel itself is to its last step, or its first."""
        if depth and (found := self._find(step, self._depths < depth, back)) is not None:
            return found
        every = np.ones(len(self._depths), np.bool_)
        end = self._find(0 if back else self._dispatch.step_count + 1, every, not back)
        return end if end is not None and (end < step if back else end > step) else None

    def _line_after(self, step: int, visible: Bools) -> int | None:
        here = self._find(step + 1, visible, back=True)
        return self._find(step, visible & self._other_lines(here), back=False)

    def _line_before(self, step: int, visible: Bools) -> int | None:
        if (previous := self._find(step, visible, back=True)) is None:
            return None
        earlier = self._find(previous, visible & self._other_lines(previous), back=True)
        return self._find(earlier or 0, visible, back=False)

    def _other_lines(self, step: int | None) -> Bools:
        line = NONE if step is None else self._lines[self._dispatch.code_at(step)]
        found: Bools = self._lines != line
        return found


@derived()
def _lines(dispatch: Dispatch) -> Ints:
    """A number for each row's line, in its own copy of its function; NONE if it has no line."""
    code = dispatch.code
    line = code.line if code.line.any() else code.listing_line
    _, numbers = np.unique(np.stack([code.call, code.file, line]), axis=1, return_inverse=True)
    return np.where(line > 0, numbers.ravel(), NONE)


def _breaks(dispatch: Dispatch, breakpoints: Collection[Breakpoint]) -> Bools:
    """The first row of each stretch of code that belongs to one of these lines."""
    code, lines = dispatch.code, _lines(dispatch)
    rows = np.flatnonzero(lines != NONE)
    rows = rows[np.argsort(code.call[rows], kind="stable")]
    first = np.zeros(len(code), np.bool_)
    first[rows[changes(lines[rows])]] = True
    wanted = np.zeros(len(code), np.bool_)
    for name, line in breakpoints:
        files = [row for row, source in enumerate(dispatch.sources) if source.name == name]
        if name:
            wanted |= first & (code.line == line) & np.isin(code.file, files)
        else:
            wanted |= code.listing_line == line
    return wanted
