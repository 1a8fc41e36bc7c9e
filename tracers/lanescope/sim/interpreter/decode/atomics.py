"""Atomic instructions. The lanes of one step take their turns by rising lane."""

import operator
from functools import partial
from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.accesses import address, mark
from lanescope.sim.interpreter.decode.builder import BOOL, Builder, Handler
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Op, Registers, Role
from lanescope.sim.interpreter.regions import Site
from lanescope.sim.operations.operation import Function, Value
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import AccessKind, CodeKind

_FLAG = np.dtype(np.uint32)


def _exchange(_: Value, new: Value) -> Value:
    return new


def _compare_exchange(old: Value, new: Value, expected: Value) -> Value:
    return new if old == expected else None


# What each stores, from the old value and its operands.
_CHANGES: dict[str, Function] = {
    "OpAtomicExchange": _exchange,
    "OpAtomicCompareExchange": _compare_exchange,
    "OpAtomicCompareExchangeWeak": _compare_exchange,
    "OpAtomicIIncrement": partial(operator.add, 1),
    "OpAtomicIDecrement": lambda old: old - 1,
    "OpAtomicIAdd": operator.add,
    "OpAtomicISub": operator.sub,
    "OpAtomicSMin": min,
    "OpAtomicUMin": min,
    "OpAtomicSMax": max,
    "OpAtomicUMax": max,
    "OpAtomicAnd": operator.and_,
    "OpAtomicOr": operator.or_,
    "OpAtomicXor": operator.xor,
    "OpAtomicFAddEXT": operator.add,
    "OpAtomicFMinEXT": np.fmin,
    "OpAtomicFMaxEXT": np.fmax,
}


def _act(
    builder: Builder,
    instruction: Instruction,
    bind: Function,
    dtype: np.dtype[Any],
    operands: list[int],
    gives: bool = True,
) -> Registers:
    """Adds an atomic access to a `dtype`. If it `gives` what was there, that is its register."""
    pointer = instruction.operands[0]
    mark(builder, builder.operand(pointer), CodeKind.ATOMIC)
    if any(builder.dtypes[register] != dtype for register in operands):
        raise CannotRun("its operands are not of the type that it points to")
    is_signed = instruction.op in ("OpAtomicSMin", "OpAtomicSMax")
    held = np.dtype(f"i{dtype.itemsize}") if is_signed else dtype
    site = Site(builder.code, held, dtype.itemsize)
    inputs = [address(builder, pointer), *operands]
    return builder.act(Role.ATOMIC, bind, inputs, [dtype] if gives else [], site).outputs


def _bind_update(change: Function, machine: Machine, op: Op) -> Function:
    site: Site = op.detail
    dtype = machine.program.dtypes[op.outputs[0]]
    if change is _exchange and op.unused:  # it only stores, so what was there does not matter
        site = Site(site.code, site.dtype, site.alignment, np.zeros(site.size, np.bool_))

    def update(pointer: Value, *operands: Value) -> Value:
        lanes = machine.now.lanes
        given = [lanes.array(each).view(site.dtype) for each in operands]
        return lanes.value(machine.memory.update(site, pointer, change, given).view(dtype))

    return update


def _bind_load(machine: Machine, op: Op) -> Function:
    def load(pointer: Value) -> Value:
        lanes = machine.now.lanes
        return lanes.value(machine.memory.load(op.detail, lanes, pointer, AccessKind.ATOMIC_READ))

    return load


def _bind_store(machine: Machine, op: Op) -> Function:
    def store(pointer: Value, value: Value) -> None:
        lanes = machine.now.lanes
        machine.memory.store(op.detail, lanes, pointer, lanes.array(value), AccessKind.ATOMIC_WRITE)

    return store


def _update(builder: Builder, instruction: Instruction) -> None:
    # After the pointer come a scope and semantics; a compare-exchange has two semantics.
    values = instruction.operands[4 if "Compare" in instruction.op else 3 :]
    bind = partial(_bind_update, _CHANGES[instruction.op])
    on_floats, on_either = "AtomicF" in instruction.op, "Exchange" in instruction.op
    dtype = builder.result_dtype(instruction, "uf" if on_either else "f" if on_floats else "u")
    registers = _act(builder, instruction, bind, dtype, [builder.scalar(each) for each in values])
    builder.define(instruction, registers)


def _load(builder: Builder, instruction: Instruction) -> None:
    dtype = builder.result_dtype(instruction, "uf")
    builder.define(instruction, _act(builder, instruction, _bind_load, dtype, []))


def _store(builder: Builder, instruction: Instruction) -> None:
    clears = instruction.op == "OpAtomicFlagClear"
    value = builder.constant(_FLAG.type(0)) if clears else builder.scalar(instruction.operands[3])
    _act(builder, instruction, _bind_store, builder.dtypes[value], [value], gives=False)


def _test_and_set(builder: Builder, instruction: Instruction) -> None:
    one = builder.constant(_FLAG.type(1))
    old = _act(builder, instruction, partial(_bind_update, _exchange), _FLAG, [one])
    builder.define(instruction, [builder.compute(partial(operator.ne, 0), old, BOOL)])


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_CHANGES, _update),
    "OpAtomicLoad": _load,
    "OpAtomicStore": _store,
    "OpAtomicFlagClear": _store,
    "OpAtomicFlagTestAndSet": _test_and_set,
}
