"""Questions about the allocation that a pointer is into."""

from typing import TYPE_CHECKING

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.regions import NUMBER_SHIFT, OFFSET_BIAS
from lanescope.sim.operations.operation import Function, Value, cast, signed
from lanescope.spirv import grammar
from lanescope.trace.lanes import Allocation, Space

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine

_STORAGE = {Space.GLOBAL: "CrossWorkgroup", Space.LOCAL: "Workgroup", Space.PRIVATE: "Function"}
_SEMANTICS = {
    Space.GLOBAL: grammar.number_of("MemorySemantics", "CrossWorkgroupMemory"),
    Space.LOCAL: grammar.number_of("MemorySemantics", "WorkgroupMemory"),
}


def bind_cast_if_in(machine: "Machine", op: Op) -> Function:
    def answer(pointers: Value, allocation: Allocation) -> Value:
        return pointers if _STORAGE.get(allocation.space) == op.detail else 0

    return _asking(machine, op, answer)


def bind_fence_of(machine: "Machine", op: Op) -> Function:
    return _asking(machine, op, lambda _, allocation: _SEMANTICS.get(allocation.space, 0))


def bind_array_length(machine: "Machine", op: Op) -> Function:
    start, stride = op.detail

    def answer(pointers: Value, allocation: Allocation) -> Value:
        offsets = signed(pointers % (1 << NUMBER_SHIFT)) - OFFSET_BIAS
        return np.maximum(allocation.size_bytes - offsets - start, 0) // stride

    return _asking(machine, op, answer)


def _asking(machine: "Machine", op: Op, answer: Function) -> Function:
    """For a result that is `answer(pointer, allocation)`; zero for a pointer into none."""
    dtype = machine.program.dtypes[op.outputs[0]]

    def ask(given: Value) -> Value:
        pointers = np.atleast_1d(given)
        numbers, found = pointers >> NUMBER_SHIFT, np.zeros(len(pointers), dtype)
        for number in np.unique(numbers).tolist():
            if region := machine.regions.get(number):
                rows = numbers == number
                found[rows] = cast(answer(pointers[rows], region.allocation), dtype)
        return found if given.ndim else found[0]

    return ask
