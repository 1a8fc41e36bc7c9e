"""Subgroup and work-group functions: reductions, scans, broadcasts, shuffles and ballots."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from lanescope.sim.interpreter.decode.builder import Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.synchronisation import for_whole_group, scope_of
from lanescope.sim.interpreter.group_functions import (
    CLUSTERED_REDUCE,
    EXCLUSIVE_SCAN,
    INCLUSIVE_SCAN,
    REDUCE,
    GroupLanes,
)
from lanescope.sim.interpreter.machine import Machine
from lanescope.sim.interpreter.program import Op, Registers, Role
from lanescope.sim.operations.integers import bit_length, trailing_zeros
from lanescope.sim.operations.operation import Function, Value, cast, signed
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import Scope

_ONE = np.uint64(1)
_MASK = np.dtype(np.uint64)


class Exchange(NamedTuple):
    """An operation across lanes. Its functions take the `GroupLanes`, then its inputs."""

    size: int  # of a group
    compute: Function
    source: Function | None = None  # which position each lane reads, if it reads only one
    how: int = REDUCE


def _bind(machine: Machine, op: Op) -> Function:
    exchange: Exchange = op.detail
    dtype = machine.program.dtypes[op.outputs[0]]

    def across(*values: Value) -> Value:
        lanes = machine.now.lanes
        return lanes.value(cast(exchange.compute(GroupLanes(lanes, exchange.size), *values), dtype))

    return across


def _lower(
    builder: Builder,
    instruction: Instruction,
    make: Callable[[int], Exchange],
    inputs: Sequence[Sequence[int]],
) -> None:
    """`make` takes a group's size. There are `inputs` for each component of the result."""
    geometry = builder.dispatch.geometry
    whole = _has_scope(instruction) and scope_of(builder, instruction.operands[0]) > Scope.SUBGROUP
    exchange = make(geometry.lanes_per_group if whole else geometry.width)
    dtypes = dtypes_of(builder.result_type(instruction))
    if len(inputs) != len(dtypes):
        raise CannotRun(f"its operands do not give a {builder.result_type(instruction)}")
    with for_whole_group(builder) if whole else nullcontext():
        ops = [
            builder.act(Role.ACROSS_LANES, _bind, each, [dtype], exchange)
            for each, dtype in zip(inputs, dtypes, strict=True)
        ]
    builder.define(instruction, [op.outputs[0] for op in ops])


def _numbers(builder: Builder, value: int, kinds: str, least: int = 1) -> Registers:
    """An operand that must be numbers of one of these numpy kinds."""
    kind = builder.operand(value).type
    if not kind.is_numbers or kind.dtype.kind not in kinds or kind.components < least:
        raise CannotRun(f"it cannot take a {kind}")
    return builder.registers(value)


def _has_scope(instruction: Instruction) -> bool:
    return instruction.op.startswith("OpGroup")


def _arguments(instruction: Instruction) -> list[int]:
    return instruction.used[1:] if _has_scope(instruction) else instruction.used


# Reductions and scans


def _limit(dtype: np.dtype[Any], highest: bool) -> Any:
    if dtype.kind == "f":
        return np.inf if highest else -np.inf
    return np.iinfo(dtype).max if highest else np.iinfo(dtype).min


_Identity = Callable[[np.dtype[Any]], Any]
_MINIMUM: tuple[np.ufunc, _Identity] = (np.fmin, partial(_limit, highest=True))
_MAXIMUM: tuple[np.ufunc, _Identity] = (np.fmax, partial(_limit, highest=False))
_COMBINERS: dict[str, tuple[np.ufunc, _Identity]] = {
    **dict.fromkeys(("IAdd", "FAdd"), (np.add, lambda _: 0)),
    **dict.fromkeys(("IMul", "FMul"), (np.multiply, lambda _: 1)),
    **dict.fromkeys(("SMin", "UMin", "FMin"), _MINIMUM),
    **dict.fromkeys(("SMax", "UMax", "FMax"), _MAXIMUM),
    **dict.fromkeys(("BitwiseAnd", "LogicalAnd"), (np.bitwise_and, lambda t: ~t.type(0))),
    **dict.fromkeys(("BitwiseOr", "LogicalOr"), (np.bitwise_or, lambda _: 0)),
    **dict.fromkeys(("BitwiseXor", "LogicalXor"), (np.bitwise_xor, lambda _: 0)),
}


def _combine(name: str, builder: Builder, instruction: Instruction) -> None:
    function, identity = _COMBINERS[name]
    value, *cluster = _arguments(instruction)
    how = instruction.operands[1] if "GroupOperation" in instruction.kinds else REDUCE
    if how not in (REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE):
        raise CannotRun(f"the group operation {how} is not supported")
    if how == CLUSTERED_REDUCE and not cluster:
        raise CannotRun("it needs a cluster's size")
    kinds = {"F": "f", "L": "ub", "B": "ub"}.get(name[0], "u")

    def compute(groups: GroupLanes, given: Value) -> Value:
        given = signed(given) if name in ("SMin", "SMax") else given
        return groups.combine(function, identity(given.dtype), how, given)

    def make(size: int) -> Exchange:
        if how == CLUSTERED_REDUCE:
            size = gcd(size, builder.literal(cluster[0]))
        return Exchange(size, compute, how=how)

    _lower(builder, instruction, make, [[each] for each in _numbers(builder, value, kinds)])


def _all_equal(builder: Builder, instruction: Instruction) -> None:
    def compute(groups: GroupLanes, *components: Value) -> Value:
        same = [groups.read(each, groups.first_position()) == each for each in components]
        return groups.combine(np.bitwise_and, True, REDUCE, np.logical_and.reduce(same))

    inputs = _numbers(builder, _arguments(instruction)[0], "ufb")
    _lower(builder, instruction, partial(Exchange, compute=compute), [inputs])


# Reading another lane


def _read(position: Function, builder: Builder, instruction: Instruction) -> None:
    """`position` takes the groups and the instruction's other operands."""
    value, *others = _arguments(instruction)
    extra = [register for each in others for register in _numbers(builder, each, "u")]
    if len(extra) > (3 if position is _local_index else len(others)):
        raise CannotRun("the lane that it reads is named by too many numbers")

    def source(groups: GroupLanes, _: Value, *given: Value) -> Value:
        return position(groups, *(cast(each, np.dtype(np.intp)) for each in given))

    def compute(groups: GroupLanes, *values: Value) -> Value:
        return groups.read(values[0], source(groups, *values))

    make = partial(Exchange, compute=compute, source=source)
    _lower(
        builder, instruction, make, [[register, *extra] for register in builder.registers(value)]
    )


def _local_index(groups: GroupLanes, x: Value, y: Value = 0, z: Value = 0) -> Value:
    lanes = groups.lanes
    size_x, size_y, _ = lanes.residents.geometry.size_of_group(
        lanes.residents.group_in[lanes.slots]
    )
    return x + size_x * (y + size_y * z)


def _rotated(groups: GroupLanes, delta: Value, cluster: Value = None) -> Value:
    if cluster is None:
        return groups.position + delta
    return (groups.position & -cluster) | ((groups.position + delta) & (cluster - 1))


_POSITIONS: dict[str, Function] = {
    "OpGroupBroadcast": _local_index,
    "OpGroupNonUniformBroadcast": _local_index,
    "OpGroupNonUniformShuffle": _local_index,
    "OpSubgroupReadInvocationKHR": _local_index,
    "OpSubgroupShuffleINTEL": _local_index,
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


# Ballots


def _elect(builder: Builder, instruction: Instruction) -> None:
    _lower(builder, instruction, partial(Exchange, compute=lambda groups: groups.is_first), [[]])


def _ballot(builder: Builder, instruction: Instruction) -> None:
    exchange = Exchange(builder.dispatch.geometry.width, GroupLanes.ballot)
    predicate = [builder.scalar(_arguments(instruction)[0])]
    builder.result_dtype(instruction)
    bits = builder.act(Role.ACROSS_LANES, _bind, predicate, [_MASK], exchange).outputs
    kind = builder.result_type(instruction)
    low = builder.compute(partial(cast, dtype=kind.dtype), bits, kind.dtype)
    high = builder.compute(lambda mask: cast(mask >> 32, kind.dtype), bits, kind.dtype)
    builder.define(instruction, [low, high, *builder.zeros(kind)[2:]])


def _count_bits(mask: Value, position: Value, how: int = REDUCE) -> Value:
    if how == EXCLUSIVE_SCAN:
        mask = mask & ((_ONE << position) - _ONE)
    elif how == INCLUSIVE_SCAN:
        mask = mask & ((_ONE << position << _ONE) - _ONE)
    return np.bitwise_count(mask)


# Each takes a ballot's bits, the lane's position, and then the instruction's other operands.
_BALLOT_QUERIES: dict[str, Function] = {
    "OpGroupNonUniformInverseBallot": lambda mask, position: mask >> position & _ONE,
    "OpGroupNonUniformBallotBitExtract": lambda mask, _, index: mask >> index & _ONE,
    "OpGroupNonUniformBallotBitCount": _count_bits,
    "OpGroupNonUniformBallotFindLSB": lambda mask, _: trailing_zeros(mask),
    "OpGroupNonUniformBallotFindMSB": lambda mask, _: bit_length(mask) - 1,
}


def _query_ballot(builder: Builder, instruction: Instruction) -> None:
    query = _BALLOT_QUERIES[instruction.op]
    ballot, *others = _arguments(instruction)
    literals = instruction.operands[1:2] if "GroupOperation" in instruction.kinds else []

    def compute(groups: GroupLanes, low: Value, high: Value, *given: Value) -> Value:
        mask = groups.lanes.array(cast(low, _MASK) | cast(high, _MASK) << np.uint64(32))
        mask = mask & np.uint64((1 << groups.size) - 1)
        return query(mask, groups.position.astype(np.uint64), *given, *literals)

    inputs = [*_numbers(builder, ballot, "u", least=2)[:2], *map(builder.integer, others)]
    _lower(builder, instruction, partial(Exchange, compute=compute), [inputs])


HANDLERS: dict[str, Handler] = {
    **{
        pattern.format(name): partial(_combine, name)
        for name in _COMBINERS
        for pattern in ("OpGroup{}", "OpGroupNonUniform{}", "OpGroup{}KHR")
    },
    **{
        pattern.format(vote): partial(_combine, name)
        for vote, name in (("All", "LogicalAnd"), ("Any", "LogicalOr"))
        for pattern in ("OpGroup{}", "OpGroupNonUniform{}", "OpSubgroup{}KHR")
    },
    **{op: partial(_read, position) for op, position in _POSITIONS.items()},
    **dict.fromkeys(_BALLOT_QUERIES, _query_ballot),
    "OpGroupNonUniformAllEqual": _all_equal,
    "OpSubgroupAllEqualKHR": _all_equal,
    "OpGroupNonUniformElect": _elect,
    "OpGroupNonUniformBallot": _ballot,
    "OpSubgroupBallotKHR": _ballot,
}
