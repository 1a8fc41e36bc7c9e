"""Carries out, with numpy, an operation that the core has none of its own for."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.core import layout
from lanescope.sim.core.encoding import Encoded
from lanescope.sim.engine import Work
from lanescope.sim.interpreter.opcodes.arithmetic import is_pure, pure_function
from lanescope.sim.interpreter.program import Opcode
from lanescope.sim.interpreter.regions import Region
from lanescope.sim.interpreter.residents import LaneSet, Residents
from lanescope.trace.table import NONE

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine


class Calls:
    """Values pass through `exchange` and `varies`, as c/core.h describes."""

    def __init__(self, work: Work, encoded: Encoded, prints: bool) -> None:
        self._work, self._encoded, self._prints = work, encoded, prints
        lanes = work.dispatch.geometry.lanes_per_group
        self.exchange = np.zeros((encoded.exchange_rows, lanes), np.uint64)
        self.varies = np.zeros(encoded.exchange_rows, np.uint8)
        self._calls: dict[int, Callable[[layout.State], None]] = {}
        self._groups_started = NONE
        self.printed = bytearray()

    @property
    def were_made(self) -> bool:
        return bool(self._calls)

    def carry_out(self, state: layout.State) -> None:
        if state.op not in self._calls:
            self._calls[state.op] = self._bind(state.op)
        self._calls[state.op](state)
        state.printed_bytes = len(self.printed)

    def _bind(self, index: int) -> Callable[[layout.State], None]:
        op, dtypes = self._encoded.sources[index], self._work.program.dtypes
        assert op is not None
        if op.opcode is Opcode.PRINTF and not self._prints:
            return lambda _: None
        needs_lanes, varies = not is_pure(op), self.varies.data
        if needs_lanes:
            function = self._machine.function(op)
        else:
            function = pure_function(op, [dtypes[register] for register in op.outputs])
        rows: list[tuple[int, NDArray[Any]]] = [
            (row, self.exchange[row].view(dtypes[register]))
            for row, register in enumerate((*op.inputs, *op.outputs))
        ]
        inputs, outputs = rows[: len(op.inputs)], rows[len(op.inputs) :]

        def call(state: layout.State) -> None:
            count = state.lane_count
            if needs_lanes:
                self._switch_lanes(state)
            result = function(*[each[:count] if varies[row] else each[0] for row, each in inputs])
            for (row, each), value in zip(outputs, result if op.many else [result], strict=False):
                varies[row] = value.ndim
                each[: count if value.ndim else 1] = value

        return call

    @cached_property
    def _machine(self) -> "Machine":
        """It has one work-group's ids, and can read constant memory."""
        from lanescope.sim.interpreter.machine import Machine

        program, dispatch = self._work.program, self._work.dispatch
        machine = Machine(program, Residents(dispatch.geometry, 1, dispatch.lanes_off))
        machine.printed = self.printed
        for row, (number, each) in enumerate(
            zip(program.numbers, program.allocations, strict=True)
        ):
            region = machine.regions[number] = Region(row, number, each, machine.now, None)
            if each.initial is not None:
                region.hold(each.initial, None)
        return machine

    def _switch_lanes(self, state: layout.State) -> None:
        residents, started = self._machine.residents, state.groups_started
        if started != self._groups_started:
            residents.admit(np.zeros(1, np.intp), self._work.groups[started - 1 : started])
            self._groups_started = started
        lanes = np.frombuffer(ctypes.string_at(state.lanes, 4 * state.lane_count), np.uint32)
        self._machine.now.lanes = LaneSet(residents, lanes.astype(np.intp))
