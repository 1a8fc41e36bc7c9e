"""Turns a program into the arrays of c/core.h, once for all its launches."""

from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.core import layout
from lanescope.sim.core.emitter import Bank, CoreOp, Emitter, Value
from lanescope.sim.core.instructions import lowered
from lanescope.sim.core.library import opcodes
from lanescope.sim.core.numbers import Numbers
from lanescope.sim.core.stores import store_bases
from lanescope.sim.interpreter.program import Exit, Op, Opcode, Program, Segment
from lanescope.trace.table import NONE

Rows = NDArray[np.uint32]


@dataclass(eq=False)
class Encoded:
    ops: Rows
    operands: Rows
    segments: Rows
    ways: Rows
    constants: NDArray[np.uint64]
    live: NDArray[np.uint8]
    register_count: int
    inputs: dict[int, int]  # from the program's registers that a launch fills to the core's
    kept: dict[int, int]  # likewise, for those that are kept between segments
    sources: list[Op | None]  # of each operation
    exchange_rows: int
    store_bases: set[int] | None
    has_async_copies: bool
    copies: bool  # and so may move bytes that were never written


@dataclass(frozen=True)
class _Key:
    """Launches of a kernel share their segments."""

    segments: int
    program: Program = field(compare=False)


def encoded(program: Program) -> Encoded:
    # The cache must not keep a launch's buffers alive.
    return _encoded(_Key(id(program.segments), replace(program, allocations=[])))


@lru_cache(256)
def _encoded(key: _Key) -> Encoded:
    return _Encoder(key.program).encode()


def bits_of(constant: np.generic) -> int:
    return int.from_bytes(constant.tobytes(), "little")


class _Encoder:
    def __init__(self, program: Program) -> None:
        self._program, self._emit = program, Emitter()
        given = (*program.inputs.pointers, *program.inputs.numbers)
        self._inputs = {register: self._emit.input() for register in given}
        kept = sorted({n for each in program.segments for n in each.reads | each.writes})
        self._kept = {register: Value(Bank.KEPT, index) for index, register in enumerate(kept)}

    def encode(self) -> Encoded:
        program, emit = self._program, self._emit
        bodies = [self._body(segment) for segment in program.segments]
        cases = [[0, *(emit.literal(n).index for n in each.cases)] for each in program.segments]
        starts = (0, len(emit.constants), len(emit.constants) + len(self._kept))

        def number(value: Value | None) -> int:
            return starts[value.bank] + value.index if value else 0

        ops, operands, segments, ways = (list[tuple[int, ...]]() for _ in range(4))
        for segment, (body, selector), own in zip(program.segments, bodies, cases, strict=True):
            segments.append(
                (
                    *(len(ops), len(body), segment.code, segment.length),
                    *(layout.EXITS[segment.exit.name], number(selector)),
                    *(len(ways), len(segment.targets), segment.fence, segment.memory_scope),
                )
            )
            ways += [(to, own[min(way, len(own) - 1)]) for way, to in enumerate(segment.targets)]
            for op in body:
                listed = (*op.inputs, *op.outputs)
                a, b, c, *_ = *map(number, op.operands), 0, 0, 0
                first = len(operands) if listed else op.first
                rest = (first, len(listed), op.size, op.alignment, op.option)
                ops.append((opcodes()[op.name], op.code, number(op.target), a, b, c, *rest))
                operands += [(number(value), *others) for value, *others in listed]
        every = [op for body, _ in bodies for op in body]
        return Encoded(
            ops=_rows(ops, layout.OP_FIELDS),
            operands=_rows(operands, layout.OPERAND_FIELDS),
            segments=_rows(segments, layout.SEGMENT_FIELDS),
            ways=_rows(ways, layout.WAY_FIELDS),
            constants=np.array(emit.constants, np.uint64),
            live=self._live(),
            register_count=starts[Bank.TEMPORARY] + emit.temporaries,
            inputs={register: number(value) for register, value in self._inputs.items()},
            kept={register: number(value) for register, value in self._kept.items()},
            sources=[op.source for op in every],
            exchange_rows=max(
                (len(op.inputs) + len(op.outputs) for op in every if op.name == "call"), default=0
            ),
            store_bases=store_bases(program),
            has_async_copies=any(op.name == "async_copy" for op in every),
            copies=any(op.name in ("copy", "async_copy") for op in every),
        )

    def _body(self, segment: Segment) -> tuple[list[CoreOp], Value]:
        """Its operations and its selector. A move only renames a value."""
        emit, dtypes = self._emit, self._program.dtypes
        held: dict[int, Value] = {}

        def value_of(register: int) -> Value:
            return held.get(register) or self._before(register)

        for op in segment.ops:
            values = [value_of(register) for register in op.inputs]
            if op.opcode is not Opcode.MOVE:
                emit.source, emit.code = op, op.code
                values = lowered(emit, op, values, dtypes)
            held.update(zip(op.outputs, values, strict=True))

        # What is kept is written last, so a value that lies in one of those registers is copied.
        emit.source, emit.code = None, max(segment.last_code, 0)
        changes = {
            register: held[register]
            for register in sorted(segment.writes & held.keys())
            if held[register] is not self._kept[register]
        }
        overwritten = {self._kept[register] for register in changes}

        def safe(register: int) -> Value:
            value = value_of(register)
            return Numbers(emit, dtypes[register])("move", value) if value in overwritten else value

        selector = emit.literal(0) if segment.selector == NONE else safe(segment.selector)
        if segment.exit is Exit.SWITCH and dtypes[segment.selector].itemsize < 8:
            selector = emit("u64_from_u32", selector)
        for register, value in [(register, safe(register)) for register in changes]:
            emit.add(CoreOp("keep", (value,), self._kept[register], size=dtypes[register].itemsize))
        return emit.finish_segment(selector), selector

    def _before(self, register: int) -> Value:
        """As a segment finds it."""
        value = self._inputs.get(register) or self._kept.get(register)
        return value or self._emit.literal(bits_of(self._program.constants[register]))

    def _live(self) -> NDArray[np.uint8]:
        @cache
        def bits(registers: frozenset[int]) -> int:
            return sum(1 << self._kept[each].index for each in registers if each in self._kept)

        size = -(-len(self._kept) // 8)
        live = (
            bits(each.reads) | bits(each.live_after) & ~bits(each.writes)
            for each in self._program.segments
        )
        return np.frombuffer(b"".join(each.to_bytes(size, "little") for each in live), np.uint8)


def _rows(rows: list[tuple[int, ...]], fields: int) -> Rows:
    return np.array(rows, np.uint32).reshape(-1, fields)
