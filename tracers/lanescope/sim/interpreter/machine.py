"""A program's state, and the one place where its operations become callable."""

from collections.abc import Callable, Iterable
from functools import cached_property
from operator import itemgetter

from lanescope.sim.interpreter.async_copies import Copier
from lanescope.sim.interpreter.faults import Faults
from lanescope.sim.interpreter.memory import Memory
from lanescope.sim.interpreter.opcodes import bind
from lanescope.sim.interpreter.program import Op, Program, Role
from lanescope.sim.interpreter.recorder import BarrierLog
from lanescope.sim.interpreter.regions import Region
from lanescope.sim.interpreter.registers import RegisterFile
from lanescope.sim.interpreter.residents import LaneSet, Now, Residents
from lanescope.sim.interpreter.warp_masks import WarpMasks
from lanescope.sim.operations.operation import Function, Value

Action = Callable[[], None]
"""Carries out one operation for the running lanes: from registers, into registers."""


class Machine:
    """The registers and memory of the resident work-groups, on which operations act."""

    def __init__(self, program: Program, residents: Residents, halt_on_fault: bool = False) -> None:
        self.program = program
        self.residents = residents
        self.geometry = residents.geometry
        self.now = Now(residents)
        self.registers = RegisterFile(program, self.now)
        self.faults = Faults(self.now, halt_on_fault)
        self.regions: dict[int, Region] = {}  # by number; for whoever made the machine to fill
        self.memory = Memory(self.regions, self.now, self.faults)
        self.copier = Copier(self.memory, self.now, self.faults)
        self.warp_masks = WarpMasks(program, self.now, self.faults)
        self.barrier_log = BarrierLog()
        self.printed = bytearray()
        self.needed: Iterable[int] | None = None  # as `switch_to` was last told

    @cached_property
    def actions(self) -> list[list[Action]]:
        """For each segment, one for each operation. Fill `regions` before asking."""
        return [[self._action(op) for op in each.ops] for each in self.program.segments]

    def function(self, op: Op) -> Function:
        """From an operation's inputs to its outputs. A move has none."""
        return bind(self, op)

    def switch_to(self, lanes: LaneSet, needed: Iterable[int] | None = None) -> None:
        """Makes these the running lanes. The others' registers are saved, if still `needed`."""
        self.needed = needed
        if lanes is not self.now.lanes:
            self.registers.put_away(needed)
            self.now.lanes = lanes

    def run_part(self, index: int, last_code: int) -> None:
        """Runs a segment's operations up to and including those of one row of code."""
        for op, action in zip(self.program.segments[index].ops, self.actions[index], strict=True):
            if op.code <= last_code:
                action()

    def _action(self, op: Op) -> Action:
        """Most operations have one or two inputs, and a closure of their own saves a loop."""
        values = self.registers.values
        if op.role is Role.MOVE:
            return _move(values, op.outputs[0], op.inputs[0])
        function = self.function(op)
        if op.many or len(op.inputs) > 2 or not op.inputs:
            return _general(values, function, op)
        # Register 0 takes the result of an operation that has none.
        target = op.outputs[0] if op.outputs else 0
        if len(op.inputs) == 1:
            return _unary(values, function, target, *op.inputs)
        return _binary(values, function, target, *op.inputs)


def _move(values: list[Value], target: int, source: int) -> Action:
    def move() -> None:
        values[target] = values[source]

    return move


def _unary(values: list[Value], function: Function, target: int, a: int) -> Action:
    def unary() -> None:
        values[target] = function(values[a])

    return unary


def _binary(values: list[Value], function: Function, target: int, a: int, b: int) -> Action:
    def binary() -> None:
        values[target] = function(values[a], values[b])

    return binary


def _general(values: list[Value], function: Function, op: Op) -> Action:
    inputs, outputs, many = op.inputs, op.outputs, op.many
    gather = itemgetter(*inputs) if len(inputs) > 1 else lambda _: [values[n] for n in inputs]

    def general() -> None:
        result = function(*gather(values))
        if many:
            for register, value in zip(outputs, result, strict=True):
                values[register] = value
        elif outputs:
            values[outputs[0]] = result

    return general
