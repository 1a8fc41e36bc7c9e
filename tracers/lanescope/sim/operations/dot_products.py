"""Dot products of integers: of vectors, or of the four bytes that a word holds."""

import numpy as np

from lanescope.sim.operations import integers
from lanescope.sim.operations.operation import (
    Components,
    Operation,
    Row,
    Signature,
    Table,
    cast,
    signed,
)


def _factors(operand: Components, is_signed: bool, dtype: np.dtype[np.integer]) -> Components:
    if len(operand) == 1:
        operand = tuple(cast(operand[0] >> shift, np.dtype(np.uint8)) for shift in (0, 8, 16, 24))
    return tuple(cast(signed(each) if is_signed else each, dtype) for each in operand)


def _dot(first_signed: bool, second_signed: bool) -> Row:
    """A third operand is added with saturation. The sum of the products alone must not overflow."""

    def row(signature: Signature) -> Operation:
        dtype = signature.result.dtype

        def run(a: Components, b: Components, start: Components = ()) -> Components:
            firsts, seconds = _factors(a, first_signed, dtype), _factors(b, second_signed, dtype)
            total = sum(x * y for x, y in zip(firsts, seconds, strict=True))
            if start:
                terms = map(signed if first_signed else np.asarray, (total, start[0]))
                total = integers.add_saturating(*terms)
            return (cast(total, dtype),)

        return Operation(run, componentwise=False)

    return row


TABLE: Table = {
    f"Op{signs}Dot{end}": _dot(signs[0] == "S", signs[-1] == "S")
    for signs in ("S", "U", "SU")
    for end in ("", "AccSat")
}
