"""The functions of CUDA that SPIR-V has no instruction for: those of a warp, and a few more.

Each is one step. A lane is named by its number, and a set of lanes by a mask of 32 bits.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lanescope.evidence import kernel_faults as faults
from lanescope.sim.interpreter.decode import atomics
from lanescope.sim.interpreter.decode.builder import BOOL, Builder
from lanescope.sim.interpreter.decode.formulas import type_of_dtype
from lanescope.sim.interpreter.opcodes.collectives import MASK
from lanescope.sim.interpreter.program import BLOCK_BARRIER, Exchange, Guard, Opcode
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import NOT_COVERED, Instruction
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import CodeKind, Fence, Scope
from lanescope.trace.table import NONE

_WORD = np.dtype(np.uint32)
_MOST_LANES = 32


def lower_call(builder: Builder, instruction: Instruction, name: str) -> bool:
    """Of a function that has no body. Says whether it is one of these."""
    if name.startswith(NOT_COVERED):
        what = name.removeprefix(NOT_COVERED)
        raise InputError(f"{instruction.place}: Lanescope's CUDA does not cover {what}")
    given = instruction.operands[1:]
    if name.removesuffix(".block") in ("atomicInc", "atomicDec") and len(given) == 2:
        atomics.lower_wrapping_count(builder, instruction, name.removesuffix(".block"))
    elif name == "assert" and len(given) == 1:
        _demand(builder, builder.scalar(given[0]), faults.AssertionFailed())
    elif name == "__builtin_trap":
        _demand(builder, builder.constant(np.False_), faults.AssertionFailed(is_trap=True))
    elif name in _WARP_FUNCTIONS:
        function, count = _WARP_FUNCTIONS[name]
        if len(given) != count:
            raise CannotRun(f"{name} takes {count} arguments")
        warp = _Warp(builder, name.partition(".")[0])
        result = function(warp, *map(builder.scalar, given))
        builder.define(instruction, [] if result == NONE else [result])
    else:
        return False
    return True


def meet_at_barrier(builder: Builder) -> None:
    """Lanes that missed a warp function must not come to a barrier of the block."""
    if builder.module.is_cuda and builder.dispatch.geometry.width <= _MOST_LANES:
        everyone = builder.constant(_WORD.type(0xFFFFFFFF))
        builder.act(Opcode.MEET, [everyone], detail=BLOCK_BARRIER)


def _demand(builder: Builder, holds: int, failure: faults.AssertionFailed | faults.BadMask) -> None:
    builder.act(Opcode.CHECK_ASSIGNED, [holds], detail=Guard(NONE, failure))


class _Warp:
    """Methods take and give registers."""

    def __init__(self, builder: Builder, function: str) -> None:
        self._builder, self._function = builder, function
        self._width = builder.dispatch.geometry.width
        if self._width > _MOST_LANES:
            raise InputError(
                f"{function} takes a mask of {_MOST_LANES} lanes, and this device's warps have "
                f"{self._width}"
            )

    def _number(self, value: int) -> int:
        return self._builder.constant(_WORD.type(value))

    def _compute(self, op: str, *inputs: int) -> int:
        dtypes = [self._builder.dtypes[each] for each in inputs]
        result = BOOL if "Equal" in op or "Than" in op else dtypes[-1]
        formula = self._builder.formula(op, type_of_dtype(result), [*map(type_of_dtype, dtypes)])
        if formula is None:
            raise CannotRun(f"{self._function} cannot take these arguments")
        return self._builder.compute(Opcode.COMPUTE, inputs, result, formula)

    def _lane(self) -> int:
        detail = ("SubgroupLocalInvocationId", 0)
        return self._builder.act(Opcode.BUILT_IN, (), [_WORD], detail).outputs[0]

    def _lanes(self, name: str, *inputs: int) -> int:
        bits = self._builder.act(Opcode.ACROSS_LANES, inputs, [MASK], Exchange(name, False))
        return self._builder.compute(Opcode.CAST, bits.outputs, _WORD)

    def _read(self, value: int, lane: int) -> int:
        exchange, dtype = Exchange("OpGroupNonUniformShuffle", False), self._builder.dtypes[value]
        return self._builder.act(Opcode.ACROSS_LANES, [value, lane], [dtype], exchange).outputs[0]

    def _has(self, mask: int, lane: int) -> int:
        bit = self._compute("OpShiftLeftLogical", self._number(1), lane)
        return self._is_set(self._compute("OpBitwiseAnd", mask, bit))

    def _is_set(self, value: int) -> int:
        return self._compute("OpINotEqual", value, self._number(0))

    def active(self) -> int:
        return self._lanes("Ballot", self._builder.constant(np.True_))

    def _members(self, mask: int) -> int:
        """The lanes that take part. Any other that the mask names must go on to exit."""
        failure = faults.BadMask(function=self._function, lacks_caller=True)
        _demand(self._builder, self._has(mask, self._lane()), failure)
        members = self._compute("OpBitwiseAnd", mask, self.active())
        self._builder.act(Opcode.MEET, [mask], detail=self._function)
        return members

    def synchronise(self, mask: int) -> int:
        builder = self._builder
        members = self._members(mask)
        builder.mark(CodeKind.BARRIER)
        detail = (Fence.LOCAL | Fence.GLOBAL, Scope.WORK_GROUP)
        builder.act(Opcode.SUBGROUP_BARRIER, [members], detail=detail)
        builder.cut()
        return NONE

    def ballot(self, mask: int, predicate: int) -> int:
        votes = self._lanes("Ballot", self._is_set(predicate))
        return self._compute("OpBitwiseAnd", votes, self._members(mask))

    def vote(self, mask: int, predicate: int, *, of_all: bool) -> int:
        chosen = self._compute("OpIEqual" if of_all else "OpINotEqual", predicate, self._number(0))
        found = self._compute("OpBitwiseAnd", self._lanes("Ballot", chosen), self._members(mask))
        answers = self._number(not of_all), self._number(of_all)
        return self._compute("OpSelect", self._is_set(found), *answers)

    def shuffle(self, mask: int, value: int, given: int, width: int, *, op: str) -> int:
        """As PTX's shfl.sync: a lane whose source is past its stretch of `width` keeps its own."""
        compute, lane = self._compute, self._lane()
        width = compute("OpenCL.std.u_min", width, self._number(self._width))
        within = compute("OpISub", width, self._number(1))
        last = compute("OpBitwiseOr", lane, within)
        first = compute("OpISub", last, within)
        if op:
            source = compute(op, lane, compute("OpBitwiseAnd", given, self._number(31)))
            test = ("OpSGreaterThanEqual", first) if op == "OpISub" else ("OpSLessThanEqual", last)
            source = compute("OpSelect", compute(test[0], source, test[1]), source, lane)
        else:
            source = compute("OpBitwiseOr", first, compute("OpBitwiseAnd", given, within))
        result = self._read(value, source)  # First: the cost model charges only the first exchange.
        takes_part = self._has(self._members(mask), source)
        guard = Guard(result, faults.UndefinedValue(operation="shuffle"))
        self._builder.act(Opcode.CHECK_ASSIGNED, [takes_part], detail=guard)
        return result

    def match(self, mask: int, value: int) -> int:
        dtype = self._builder.dtypes[value]
        if dtype.kind == "f":
            whole = np.dtype(f"u{dtype.itemsize}")
            types = type_of_dtype(whole), [type_of_dtype(dtype)]
            formula = self._builder.formula("OpBitcast", *types)
            value = self._builder.compute(Opcode.COMPUTE, [value], whole, formula)
        alike = self._number(0)
        for lane in range(self._width):
            same = self._compute("OpIEqual", self._read(value, self._number(lane)), value)
            bit = self._compute("OpSelect", same, self._number(1 << lane), self._number(0))
            alike = self._compute("OpBitwiseOr", alike, bit)
        return self._compute("OpBitwiseAnd", alike, self._members(mask))

    def reduce(self, mask: int, value: int, *, op: str, identity: int) -> int:
        """Lane by lane, since the lanes of one warp may give different masks."""
        members, total = self._members(mask), self._number(identity)
        for lane in map(self._number, range(self._width)):
            combined = self._compute(op, total, self._read(value, lane))
            total = self._compute("OpSelect", self._has(members, lane), combined, total)
        return total


_SHUFFLES = {"": "", "_up": "OpISub", "_down": "OpIAdd", "_xor": "OpBitwiseXor"}
_REDUCTIONS = {
    "add_sync": ("OpIAdd", 0),
    "and_sync": ("OpBitwiseAnd", 0xFFFFFFFF),
    "or_sync": ("OpBitwiseOr", 0),
    "xor_sync": ("OpBitwiseXor", 0),
    "min_sync": ("OpenCL.std.u_min", 0xFFFFFFFF),
    "max_sync": ("OpenCL.std.u_max", 0),
    "min_sync.signed": ("OpenCL.std.s_min", 0x7FFFFFFF),
    "max_sync.signed": ("OpenCL.std.s_max", 0x80000000),
}
# With the count of its arguments.
_WARP_FUNCTIONS: dict[str, tuple[Callable[..., int], int]] = {
    "__activemask": (_Warp.active, 0),
    "__syncwarp": (_Warp.synchronise, 1),
    "__ballot_sync": (_Warp.ballot, 2),
    "__any_sync": (partial(_Warp.vote, of_all=False), 2),
    "__all_sync": (partial(_Warp.vote, of_all=True), 2),
    "__match_any_sync": (_Warp.match, 2),
    **{f"__shfl{way}_sync": (partial(_Warp.shuffle, op=op), 4) for way, op in _SHUFFLES.items()},
    **{
        f"__reduce_{name}": (partial(_Warp.reduce, op=op, identity=identity), 2)
        for name, (op, identity) in _REDUCTIONS.items()
    },
}
