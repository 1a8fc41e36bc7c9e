"""What each opcode does in the numpy engine: a function from an operation's inputs to its outputs.

There is a file for each family. Its `bind...` functions take the machine and the operation.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from lanescope.sim.interpreter.opcodes import (
    atomics,
    built_ins,
    collectives,
    pointers,
    printing,
    synchronisation,
    transfers,
)
from lanescope.sim.interpreter.opcodes.arithmetic import pure_function
from lanescope.sim.interpreter.program import Op, Opcode
from lanescope.sim.operations.operation import Function

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine

_BINDERS: dict[Opcode, Callable[["Machine", Op], Function]] = {
    Opcode.CAST_IF_IN: pointers.bind_cast_if_in,
    Opcode.FENCE_OF: pointers.bind_fence_of,
    Opcode.ARRAY_LENGTH: pointers.bind_array_length,
    Opcode.BUILT_IN: built_ins.bind,
    Opcode.ACROSS_LANES: collectives.bind,
    Opcode.LOAD: transfers.bind_load,
    Opcode.STORE: transfers.bind_store,
    Opcode.COPY: transfers.bind_copy,
    Opcode.ATOMIC_LOAD: atomics.bind_load,
    Opcode.ATOMIC_STORE: atomics.bind_store,
    Opcode.ATOMIC_UPDATE: atomics.bind_update,
    Opcode.CHECK_INDEX: transfers.bind_bounds_check,
    Opcode.RESOLVE: pointers.bind_resolve,
    Opcode.CHECK_ASSIGNED: transfers.bind_assignment_check,
    Opcode.CHECK_TEXEL: transfers.bind_texel_check,
    Opcode.MEET: synchronisation.bind_meet,
    Opcode.SUBGROUP_BARRIER: synchronisation.bind_subgroup_barrier,
    Opcode.ASYNC_COPY: synchronisation.bind_async_copy,
    Opcode.WAIT_EVENTS: synchronisation.bind_wait_events,
    Opcode.PRINTF: printing.bind,
}


def bind(machine: "Machine", op: Op) -> Function:
    """For any operation but a move."""
    if binder := _BINDERS.get(op.opcode):
        return binder(machine, op)
    return pure_function(op, [machine.program.dtypes[register] for register in op.outputs])
