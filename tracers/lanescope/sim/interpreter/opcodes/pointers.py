"""Questions about the allocation that a pointer is into."""

from typing import TYPE_CHECKING

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.regions import NUMBER_SHIFT, OFFSET_BIAS, address_of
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


def bind_resolve(machine: "Machine", op: Op) -> Function:
    """Turns a real address into a pointer of the simulator's, for one access.

    Where allocations have their real addresses, registers and memory hold those, as the device's
    did. The base of the access chain names the allocation, so that an overflow into a neighbour is
    still out of bounds; failing that, the address itself does. Any other pointer is left as it is.
    """
    program = machine.program
    placed = sorted(
        (each.address, each.address + each.size_bytes, int(address_of(number)))
        for each, number in zip(program.allocations, program.numbers, strict=True)
        if each.address
    )
    starts, ends, bases = np.array([(0, 0, 0), *placed], np.uint64).T  # row 0 is for none

    def holder(address: Value) -> Value:
        rows = starts.searchsorted(address, "right") - 1
        return np.where(address <= ends[rows], rows, 0)

    def resolve(pointer: Value, base: Value) -> Value:
        rows = holder(base)
        # One allocation's end may be the next one's start.
        rows = rows - ((rows > 0) & (pointer < base) & (ends[rows - 1] == base))
        rows = np.where(rows > 0, rows, holder(pointer))
        return pointer - starts[rows] + bases[rows]

    return resolve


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
