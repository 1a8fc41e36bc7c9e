"""The opcodes that are pure functions of their inputs."""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np

from lanescope.sim import operations
from lanescope.sim.interpreter.program import Formula, Op, Opcode
from lanescope.sim.operations.linear import pick
from lanescope.sim.operations.operation import Function, Operation, Value, cast, signed
from lanescope.sim.operations.rounding import to_half


def is_pure(op: Op) -> bool:
    return op.opcode is Opcode.COMPUTE or op.opcode in _HELPERS


def pure_function(op: Op, dtypes: Sequence[np.dtype[Any]]) -> Function:
    """`dtypes` are those of its outputs."""
    if op.opcode is Opcode.COMPUTE:
        return _function_of(op.detail)
    return _HELPERS[op.opcode](op.detail, dtypes[0])


@lru_cache(4096)
def operation_of(formula: Formula) -> Operation | None:
    return operations.find(formula.name, formula.result, formula.operands, formula.decorations)


def _function_of(formula: Formula) -> Function:
    operation = operation_of(formula)
    assert operation is not None
    if operation.componentwise:
        return operation.function
    function, lengths = operation.function, [each.components for each in formula.operands]

    def regrouped(*values: Value) -> Value:
        remaining = iter(values)
        return function(*(tuple(islice(remaining, length)) for length in lengths))

    return regrouped


def _advance(stride: int, _: np.dtype[Any]) -> Function:
    scale = np.uint64(stride)
    return operator.add if stride == 1 else lambda start, count: start + count * scale


def _descriptor(addresses: tuple[int, ...], _: np.dtype[Any]) -> Function:
    table = np.array([*addresses, 0], np.uint64)
    return lambda index: table[np.minimum(index, len(addresses))]


# Each takes the immediate, and the type of the result.
_HELPERS: dict[Opcode, Callable[[Any, np.dtype[Any]], Function]] = {
    Opcode.CAST: lambda _, dtype: partial(cast, dtype=dtype),
    Opcode.TO_HALF: lambda mode, _: partial(to_half, mode=mode),
    Opcode.IS_SET: lambda *_: partial(operator.ne, 0),
    Opcode.HIGH_WORD: lambda _, dtype: lambda bits: cast(bits >> 32, dtype),
    Opcode.PICK: lambda *_: lambda index, *parts: pick(parts, index),
    Opcode.ADVANCE: _advance,
    Opcode.DISPLACE: lambda offset, _: partial(operator.add, np.uint64(offset)),
    Opcode.DESCRIPTOR: _descriptor,
    Opcode.SAME_POINTER: lambda equal, _: operator.eq if equal else operator.ne,
    Opcode.POINTER_DIFFERENCE: lambda stride, dtype: (
        lambda a, b: cast(signed(a - b) // stride, dtype)
    ),
}
