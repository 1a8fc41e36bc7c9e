"""What a table's row is, and ways to make one from a plain numpy function."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanescope.spirv.types import Decorations, Type

Value = Any
"""One component: a numpy scalar, or an array over the active lanes."""
Components = tuple[Value, ...]
Function = Callable[..., Any]


class Operation(NamedTuple):
    function: Function
    componentwise: bool = True
    """If so it is called for each component; if not it takes and gives flat tuples of them."""
    flops: int = 0
    """For one call, in one lane."""
    stores: bool = False
    """The last operand is a pointer, which is not passed: it gives (result, value to store)."""


class Signature(NamedTuple):
    result: Type
    operands: Sequence[Type]
    decorations: Decorations


Row = Callable[[Signature], Operation]
Table = dict[str, Row]

_SIGNED = {1: np.int8, 2: np.int16, 4: np.int32, 8: np.int64}
_UNSIGNED = {1: np.uint8, 2: np.uint16, 4: np.uint32, 8: np.uint64}


def signed_type(size: int) -> Any:
    return _SIGNED[size]


def signed(value: Value) -> Value:
    """The same bits, as a signed integer."""
    return value.view(_SIGNED[value.itemsize])


def unsigned(value: Value) -> Value:
    """The same bits, as an unsigned integer."""
    return value.view(_UNSIGNED[value.itemsize])


def wide(value: Value) -> Value:
    """A float as a double, and an integer as a signed one."""
    return np.float64(value) if value.dtype.kind == "f" else signed(value)


def cast(value: Value, dtype: np.dtype[Any]) -> Value:
    """Converts as C does, and turns an array of no dimensions into a scalar."""
    return np.asarray(value).astype(dtype, copy=False)[()]


def direct(function: Function, flops: int = 0) -> Row:
    """For a function that already gives the right type."""
    operation = Operation(function, flops=flops)
    return lambda _: operation


def converted(function: Function, flops: int = 0, prepare: Function | None = None) -> Row:
    """For a function whose result needs converting, and whose operands may need preparing."""

    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype
        if prepare is None:
            return Operation(lambda *values: cast(function(*values), dtype), flops=flops)
        return Operation(lambda *values: cast(function(*map(prepare, values)), dtype), flops=flops)

    return row


def on_signed(function: Function) -> Row:
    return converted(function, prepare=signed)


def in_double(function: Function, flops: int = 1) -> Row:
    """Computes in double and rounds once, which is closer than any device is required to be."""
    return converted(function, flops, wide)


def storing(function: Function) -> Row:
    """For a function of doubles whose second result goes through the last operand, a pointer."""

    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype
        stored = (signature.operands[-1].pointee or signature.result).dtype

        def run(*values: Value) -> tuple[Value, Value]:
            first, second = function(*map(wide, values))
            return cast(first, dtype), cast(second, stored)

        return Operation(run, flops=1, stores=True)

    return row


def paired(function: Function, prepare: Function = np.asarray, flops: int = 0) -> Row:
    """For a function of components with two results, which make the two members of a struct."""

    def row(signature: Signature) -> Operation:
        first, second = (member.dtype for member in signature.result.members)

        def run(*operands: Components) -> Components:
            pairs = [function(*map(prepare, values)) for values in zip(*operands, strict=True)]
            return (*(cast(a, first) for a, _ in pairs), *(cast(b, second) for _, b in pairs))

        return Operation(run, componentwise=False, flops=flops * signature.operands[0].components)

    return row


def whole(function: Function, flops_each: int = 0, prepare: Function | None = None) -> Row:
    """For a function of whole operands. `flops_each` is for each component of the first."""

    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype

        def run(*operands: Sequence[Value]) -> Components:
            if prepare:
                operands = tuple([prepare(each) for each in operand] for operand in operands)
            return tuple(cast(each, dtype) for each in function(*operands))

        flops = flops_each * signature.operands[0].components
        return Operation(run, componentwise=False, flops=flops)

    return row
