"""Judges the masks of CUDA's warp functions by what the lanes that were absent do next.

On a GPU a warp function waits for each lane in its mask to arrive or to exit. Here it runs at once,
and each absent lane is noted. One that then exits did no harm. One that instead comes to a barrier,
or to a warp function that names the callers, would be waiting for lanes that wait for it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.kernel_faults import BadMask, Meeting
from lanescope.sim.interpreter.faults import Faults
from lanescope.sim.interpreter.program import BLOCK_BARRIER, Op, Program
from lanescope.sim.interpreter.residents import LaneSet, Now, run_starts
from lanescope.sim.operations.operation import Value
from lanescope.trace.lanes import FaultKind


class _Missed(NamedTuple):
    """The first call that named a lane in its absence."""

    op: Op
    step: int
    mask: int
    callers: int  # the bits of those that named it


class WarpMasks:
    def __init__(self, program: Program, now: Now, faults: Faults) -> None:
        self._program, self._now, self._faults = program, now, faults
        self._width = now.lanes.residents.geometry.width
        self._missed: dict[int, dict[int, _Missed]] = {}  # by warp, and then by position in it
        self._noted = np.zeros(now.lanes.residents.size, np.bool_)  # by physical lane

    def meet(self, op: Op, mask: Value) -> None:
        """The running lanes come to a warp function, or to a barrier, which names them all."""
        lanes = self._now.lanes
        masks = lanes.array(mask)
        blamed = []  # These have had their fault, and are not awaited in their turn.
        for row in np.flatnonzero(self._noted[lanes.physical]).tolist():
            blamed += self._judge(op, int(lanes.physical[row]), int(masks[row]))
        if op.detail != BLOCK_BARRIER:
            self._note_absent(op, lanes, masks, blamed)

    def forget(self, lanes: LaneSet) -> None:
        """These have exited."""
        if self._missed:
            self._noted[lanes.picker] = False

    def _note_absent(
        self, op: Op, lanes: LaneSet, masks: NDArray[np.uint32], blamed: list[int]
    ) -> None:
        width, warp_of = self._width, lanes.physical // self._width
        starts = np.flatnonzero(run_starts(warp_of))
        awaited = lanes.residents.unfinished & ~self._noted
        awaited[lanes.picker] = awaited[blamed] = False
        named = np.bitwise_or.reduceat(masks, starts)[:, None] >> np.arange(width) & 1
        absent = awaited.reshape(-1, width)[warp_of[starts]] & (named != 0)
        ends, step = np.append(starts[1:], lanes.count), self._now.base + op.code
        for row, position in np.argwhere(absent).tolist():
            warp, own = int(warp_of[starts[row]]), slice(starts[row], ends[row])
            names_it = masks[own] >> position & 1 != 0
            callers = int((1 << lanes.physical[own][names_it] % width).sum())
            missed = _Missed(op, step, int(masks[own][names_it][0]), callers)
            self._missed.setdefault(warp, {})[position] = missed
            self._noted[warp * width + position] = True

    def _judge(self, op: Op, lane: int, mask: int) -> list[int]:
        """Gives the callers whose mask this lane has shown to be wrong."""
        warp, position = divmod(lane, self._width)
        first, in_warp = warp * self._width, self._missed[warp]
        if not self._noted[lane] or not (missed := in_warp[position]).callers & mask:
            return []
        # One call is one fault, however many lanes missed it.
        self._noted[[first + each for each in in_warp if in_warp[each] == missed]] = False
        callers = [first + each for each in range(self._width) if missed.callers >> each & 1]
        numbers = self._now.lanes.residents.lane_at[callers]
        evidence = absent_lanes(self._program, missed.op, op, same_mask=mask == missed.mask)
        kind, code = FaultKind.WARP_MASK, missed.op.code
        self._faults.add(kind, code, numbers, evidence, step=missed.step, halt_later=True)
        self._faults.halt_if_due(self._now.base + op.code)
        return callers


def absent_lanes(program: Program, missed: Op, reached: Op, *, same_mask: bool) -> BadMask:
    is_alike = same_mask and reached.detail == missed.detail
    instead = Meeting(reached.detail, program.code.line_of(reached.code), is_alike)
    return BadMask(function=missed.detail, lacks_caller=False, instead=instead)
