"""Subgroup and work-group functions: reductions, scans, broadcasts, shuffles and ballots."""

from collections.abc import Callable
from functools import partial
from math import gcd
from typing import TYPE_CHECKING, Any

import numpy as np

from lanescope.sim.interpreter.group_functions import (
    EXCLUSIVE_SCAN,
    INCLUSIVE_SCAN,
    REDUCE,
    GroupLanes,
)
from lanescope.sim.interpreter.program import Exchange, Op
from lanescope.sim.interpreter.residents import LaneSet
from lanescope.sim.operations.integers import bit_length, trailing_zeros
from lanescope.sim.operations.operation import Function, Value, cast, signed

if TYPE_CHECKING:
    from lanescope.sim.interpreter.machine import Machine

_ONE = np.uint64(1)
MASK = np.dtype(np.uint64)


def bind(machine: "Machine", op: Op) -> Function:
    exchange: Exchange = op.detail
    compute, dtype = _FUNCTIONS[exchange.name], machine.program.dtypes[op.outputs[0]]

    def across(*values: Value) -> Value:
        lanes = machine.now.lanes
        return lanes.value(cast(compute(exchange, groups_of(exchange, lanes), *values), dtype))

    return across


def groups_of(exchange: Exchange, lanes: LaneSet) -> GroupLanes:
    geometry = lanes.residents.geometry
    size = geometry.lanes_per_group if exchange.whole_group else geometry.width
    return GroupLanes(lanes, gcd(size, exchange.cluster))


# Reductions and scans


def _limit(dtype: np.dtype[Any], highest: bool) -> Any:
    if dtype.kind == "f":
        return np.inf if highest else -np.inf
    return np.iinfo(dtype).max if highest else np.iinfo(dtype).min


_Identity = Callable[[np.dtype[Any]], Any]
_MINIMUM: tuple[np.ufunc, _Identity] = (np.fmin, partial(_limit, highest=True))
_MAXIMUM: tuple[np.ufunc, _Identity] = (np.fmax, partial(_limit, highest=False))
COMBINERS: dict[str, tuple[np.ufunc, _Identity]] = {
    **dict.fromkeys(("IAdd", "FAdd"), (np.add, lambda _: 0)),
    **dict.fromkeys(("IMul", "FMul"), (np.multiply, lambda _: 1)),
    **dict.fromkeys(("SMin", "UMin", "FMin"), _MINIMUM),
    **dict.fromkeys(("SMax", "UMax", "FMax"), _MAXIMUM),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), (np.bitwise_and, lambda t: ~t.type(0))),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), (np.bitwise_or, lambda _: 0)),
    **dict.fromkeys(("BitwiseXor", "LogicalXor"), (np.bitwise_xor, lambda _: 0)),
}


def _combine(exchange: Exchange, groups: GroupLanes, given: Value) -> Value:
    function, identity = COMBINERS[exchange.name]
    given = signed(given) if exchange.name in ("SMin", "SMax") else given
    return groups.combine(function, identity(given.dtype), exchange.how, given)


def _all_equal(_: Exchange, groups: GroupLanes, *components: Value) -> Value:
    same = [groups.read(each, groups.first_position()) == each for each in components]
    return groups.combine(np.bitwise_and, True, REDUCE, np.logical_and.reduce(same))


# Reading another lane


def local_index(groups: GroupLanes, x: Value, y: Value = 0, z: Value = 0) -> Value:
    lanes = groups.lanes
    size_x, size_y, _ = lanes.residents.geometry.size_of_group(
        lanes.residents.group_in[lanes.slots]
    )
    return x + size_x * (y + size_y * z)


def _rotated(groups: GroupLanes, delta: Value, cluster: Value = None) -> Value:
    if cluster is None:
        return groups.position + delta
    return (groups.position & -cluster) | ((groups.position + delta) & (cluster - 1))


POSITIONS: dict[str, Function] = {
    "OpGroupBroadcast": local_index,
    "OpGroupNonUniformBroadcast": local_index,
    "OpGroupNonUniformShuffle": local_index,
    "OpSubgroupReadInvocationKHR": local_index,
    "OpSubgroupShuffleINTEL": local_index,
    "OpGroupNonUniformBroadcastFirst": GroupLanes.first_position,
    "OpSubgroupFirstInvocationKHR": GroupLanes.first_position,
    "OpGroupNonUniformShuffleXor": lambda groups, mask: groups.position ^ mask,
    "OpSubgroupShuffleXorINTEL": lambda groups, mask: groups.position ^ mask,
    "OpGroupNonUniformShuffleUp": lambda groups, delta: groups.position - delta,
    "OpGroupNonUniformShuffleDown": lambda groups, delta: groups.position + delta,
    "OpGroupNonUniformQuadBroadcast": lambda groups, index: (groups.position & ~3) | (index & 3),
    "OpGroupNonUniformQuadSwap": lambda groups, direction: groups.position ^ (direction + 1),
    "OpGroupNonUniformRotateKHR": _rotated,
}


def source_position(exchange: Exchange, groups: GroupLanes, *given: Value) -> Value:
    """Which lane of its group each lane reads. `given` are the inputs after the value."""
    return POSITIONS[exchange.name](groups, *(cast(each, np.dtype(np.intp)) for each in given))


def _read(exchange: Exchange, groups: GroupLanes, value: Value, *given: Value) -> Value:
    return groups.read(value, source_position(exchange, groups, *given))


# Ballots


def _count_bits(mask: Value, position: Value, how: int = REDUCE) -> Value:
    if how == EXCLUSIVE_SCAN:
        mask = mask & ((_ONE << position) - _ONE)
    elif how == INCLUSIVE_SCAN:
        mask = mask & ((_ONE << position << _ONE) - _ONE)
    return np.bitwise_count(mask)


# Each takes a ballot's bits, the lane's position, and then the instruction's other operands.
BALLOT_QUERIES: dict[str, Function] = {
    "OpGroupNonUniformInverseBallot": lambda mask, position: mask >> position & _ONE,
    "OpGroupNonUniformBallotBitExtract": lambda mask, _, index: mask >> index & _ONE,
    "OpGroupNonUniformBallotBitCount": _count_bits,
    "OpGroupNonUniformBallotFindLSB": lambda mask, _: trailing_zeros(mask),
    "OpGroupNonUniformBallotFindMSB": lambda mask, _: bit_length(mask) - 1,
}


def _query_ballot(
    exchange: Exchange, groups: GroupLanes, low: Value, high: Value, *given: Value
) -> Value:
    mask = groups.lanes.array(cast(low, MASK) | cast(high, MASK) << np.uint64(32))
    mask = mask & np.uint64((1 << groups.size) - 1)
    how = [exchange.how] if exchange.how else []
    return BALLOT_QUERIES[exchange.name](mask, groups.position.astype(np.uint64), *given, *how)


_FUNCTIONS: dict[str, Function] = {
    **dict.fromkeys(COMBINERS, _combine),
    **dict.fromkeys(POSITIONS, _read),
    **dict.fromkeys(BALLOT_QUERIES, _query_ballot),
    "AllEqual": _all_equal,
    "Elect": lambda _, groups: groups.is_first,
    "Ballot": lambda _, groups, predicate: groups.ballot(predicate),
}
