"""Atomic accesses. The lanes of one step take their turns by rising lane."""

import operator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from lanescope.sim.interpreter.program import Op
from lanescope.sim.interpreter.regions import Site
from lanescope.sim.operations.floats import greatest, least
from lanescope.sim.operations.operation import Function, Value
from lanescope.trace.lanes import AccessKind

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine


def _exchange(_: Value, new: Value) -> Value:
    return new


def _compare_exchange(old: Value, new: Value, expected: Value) -> Value:
    return new if old == expected else None


# What each stores, from the old value and its operands.
CHANGES: dict[str, Function] = {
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
    "OpAtomicFMinEXT": least,
    "OpAtomicFMaxEXT": greatest,
    "atomicInc": lambda old, limit: old - old if old >= limit else old + 1,
    "atomicDec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}


def bind_update(machine: "Machine", op: Op) -> Function:
    site: Site = op.detail
    change, dtype = CHANGES[site.change], machine.program.dtypes[op.outputs[0]]
    if change is _exchange and op.unused:  # it only stores, so what was there does not matter
        site = replace(site, needed=np.zeros(site.size, np.bool_))

    def update(pointer: Value, *operands: Value) -> Value:
        lanes = machine.now.lanes
        given = [lanes.array(each).view(site.dtype) for each in operands]
        return lanes.value(machine.memory.update(site, pointer, change, given).view(dtype))

    return update


def bind_load(machine: "Machine", op: Op) -> Function:
    def load(pointer: Value) -> Value:
        lanes = machine.now.lanes
        return lanes.value(machine.memory.load(op.detail, lanes, pointer, AccessKind.ATOMIC_READ))

    return load


def bind_store(machine: "Machine", op: Op) -> Function:
    def store(pointer: Value, value: Value) -> None:
        lanes = machine.now.lanes
        machine.memory.store(op.detail, lanes, pointer, lanes.array(value), AccessKind.ATOMIC_WRITE)

    return store
