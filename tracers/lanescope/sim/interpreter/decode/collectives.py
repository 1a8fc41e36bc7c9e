"""Subgroup and work-group functions: reductions, scans, broadcasts, shuffles and ballots."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial

from lanescope.sim.interpreter.decode.builder import Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.synchronisation import for_whole_group, scope_of
from lanescope.sim.interpreter.group_functions import (
    CLUSTERED_REDUCE,
    EXCLUSIVE_SCAN,
    INCLUSIVE_SCAN,
    REDUCE,
)
from lanescope.sim.interpreter.opcodes.collectives import (
    BALLOT_QUERIES,
    COMBINERS,
    MASK,
    POSITIONS,
    local_index,
)
from lanescope.sim.interpreter.program import Exchange, Opcode, Registers
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import Scope


def _lower(
    builder: Builder,
    instruction: Instruction,
    name: str,
    inputs: Sequence[Sequence[int]],
    cluster: int = 0,
) -> None:
    """There are `inputs` for each component of the result."""
    whole = _has_scope(instruction) and scope_of(builder, instruction.operands[0]) > Scope.SUBGROUP
    exchange = Exchange(name, whole, _how(instruction), cluster)
    dtypes = dtypes_of(builder.result_type(instruction))
    if len(inputs) != len(dtypes):
        raise CannotRun(f"its operands do not give a {builder.result_type(instruction)}")
    with for_whole_group(builder) if whole else nullcontext():
        ops = [
            builder.act(Opcode.ACROSS_LANES, each, [dtype], exchange)
            for each, dtype in zip(inputs, dtypes, strict=True)
        ]
    builder.define(instruction, [op.outputs[0] for op in ops])


def _how(instruction: Instruction) -> int:
    return instruction.operands[1] if "GroupOperation" in instruction.kinds else REDUCE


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


def _combine(name: str, builder: Builder, instruction: Instruction) -> None:
    value, *cluster = _arguments(instruction)
    how = _how(instruction)
    if how not in (REDUCE, INCLUSIVE_SCAN, EXCLUSIVE_SCAN, CLUSTERED_REDUCE):
        raise CannotRun(f"the group operation {how} is not supported")
    if how == CLUSTERED_REDUCE and not cluster:
        raise CannotRun("it needs a cluster's size")
    kinds = {"F": "f", "L": "ub", "B": "ub"}.get(name[0], "u")
    inputs = [[each] for each in _numbers(builder, value, kinds)]
    size = builder.literal(cluster[0]) if how == CLUSTERED_REDUCE else 0
    _lower(builder, instruction, name, inputs, size)


def _all_equal(builder: Builder, instruction: Instruction) -> None:
    _lower(builder, instruction, "AllEqual", [_numbers(builder, _arguments(instruction)[0], "ufb")])


def _read(builder: Builder, instruction: Instruction) -> None:
    value, *others = _arguments(instruction)
    extra = [register for each in others for register in _numbers(builder, each, "u")]
    if len(extra) > (3 if POSITIONS[instruction.op] is local_index else len(others)):
        raise CannotRun("the lane that it reads is named by too many numbers")
    inputs = [[register, *extra] for register in builder.registers(value)]
    _lower(builder, instruction, instruction.op, inputs)


def _elect(builder: Builder, instruction: Instruction) -> None:
    _lower(builder, instruction, "Elect", [[]])


def _ballot(builder: Builder, instruction: Instruction) -> None:
    predicate = [builder.scalar(_arguments(instruction)[0])]
    dtype = builder.result_dtype(instruction)
    bits = builder.act(Opcode.ACROSS_LANES, predicate, [MASK], Exchange("Ballot", False)).outputs
    words = [builder.compute(opcode, bits, dtype) for opcode in (Opcode.CAST, Opcode.HIGH_WORD)]
    builder.define(instruction, [*words, *builder.zeros(builder.result_type(instruction))[2:]])


def _query_ballot(builder: Builder, instruction: Instruction) -> None:
    ballot, *others = _arguments(instruction)
    inputs = [*_numbers(builder, ballot, "u", least=2)[:2], *map(builder.integer, others)]
    _lower(builder, instruction, instruction.op, [inputs])


HANDLERS: dict[str, Handler] = {
    **{
        pattern.format(name): partial(_combine, name)
        for name in COMBINERS
        for pattern in ("OpGroup{}", "OpGroupNonUniform{}", "OpGroup{}KHR")
    },
    **{
        pattern.format(vote): partial(_combine, name)
        for vote, name in (("All", "LogicalAnd"), ("Any", "LogicalOr"))
        for pattern in ("OpGroup{}", "OpGroupNonUniform{}", "OpSubgroup{}KHR")
    },
    **dict.fromkeys(POSITIONS, _read),
    **dict.fromkeys(BALLOT_QUERIES, _query_ballot),
    "OpGroupNonUniformAllEqual": _all_equal,
    "OpSubgroupAllEqualKHR": _all_equal,
    "OpGroupNonUniformElect": _elect,
    "OpGroupNonUniformBallot": _ballot,
    "OpSubgroupBallotKHR": _ballot,
}
