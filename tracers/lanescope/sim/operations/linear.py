"""Whole vectors and matrices. A matrix is flat, column after column."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from lanescope.sim.operations.core import select
from lanescope.sim.operations.operation import Components, Operation, Signature, Table, Value, whole

Vector = Sequence[Value]


def dot(a: Vector, b: Vector) -> Value:
    return reduce(operator.add, map(operator.mul, a, b))


def length(a: Vector) -> Value:
    return reduce(np.hypot, a[1:], abs(a[0]))


def distance(a: Vector, b: Vector) -> Value:
    return length(list(map(operator.sub, a, b)))


def cross(a: Vector, b: Vector) -> Vector:
    """A fourth component is 0."""
    parts = [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return parts + [0.0] * (len(a) - 3)


def normalise(a: Vector) -> Vector:
    """As OpenCL defines it: zero stays zero, and infinities outweigh all else."""
    infinite = reduce(operator.or_, map(np.isinf, a))
    a = [np.where(infinite, np.where(np.isinf(x), np.sign(x), 0 * x), x) for x in a]
    size = length(a)
    return [np.where(size == 0, x, x / size) for x in a]


def pick(parts: Vector, index: Value) -> Value:
    """An index past the end gives the last component."""
    if not index.ndim:
        return parts[min(int(index), len(parts) - 1)]
    table = np.stack(np.broadcast_arrays(index, *parts)[1:])
    return table[np.minimum(index, len(parts) - 1), np.arange(len(index))]


def _insert(parts: Vector, new: Vector, index: Vector) -> Vector:
    return [select(index[0] == at, new[0], part) for at, part in enumerate(parts)]


def _minor(matrix: Vector, size: int, column: int, row: int) -> Vector:
    return [x for at, x in enumerate(matrix) if at // size != column and at % size != row]


def _cofactor(matrix: Vector, size: int, column: int, row: int) -> Value:
    return (-1) ** (column + row) * determinant(_minor(matrix, size, column, row))


def determinant(matrix: Vector) -> Value:
    size = round(len(matrix) ** 0.5)
    if size == 1:
        return matrix[0]
    return dot(matrix[:size], [_cofactor(matrix, size, 0, row) for row in range(size)])


def inverse(matrix: Vector) -> Vector:
    size, scale = round(len(matrix) ** 0.5), determinant(matrix)
    return [_cofactor(matrix, size, j, i) / scale for i in range(size) for j in range(size)]


def _product(inner: int, signature: Signature) -> Operation:
    """Any product of vectors and matrices, by the length of the dimension that it sums over."""

    def run(a: Components, b: Components) -> Components:
        rows = len(a) // inner
        return tuple(
            dot(a[row::rows], b[start : start + inner])
            for start in range(0, len(b), inner)
            for row in range(rows)
        )

    return Operation(run, componentwise=False, flops=signature.result.components * (2 * inner - 1))


def _transpose(signature: Signature) -> Operation:
    rows = signature.result.count

    def run(a: Components) -> Components:
        return tuple(x for row in range(rows) for x in a[row::rows])

    return Operation(run, componentwise=False)


TABLE: Table = {
    "OpDot": lambda signature: _product(signature.operands[0].components, signature),
    "OpVectorTimesMatrix": lambda signature: _product(signature.operands[0].count, signature),
    "OpMatrixTimesVector": lambda signature: _product(signature.operands[0].count, signature),
    "OpMatrixTimesMatrix": lambda signature: _product(signature.operands[0].count, signature),
    "OpOuterProduct": lambda signature: _product(1, signature),
    "OpTranspose": _transpose,
    "OpAny": whole(lambda a: [reduce(operator.or_, a)]),
    "OpAll": whole(lambda a: [reduce(operator.and_, a)]),
    "OpVectorExtractDynamic": whole(lambda a, index: [pick(a, index[0])]),
    "OpVectorInsertDynamic": whole(_insert),
}
