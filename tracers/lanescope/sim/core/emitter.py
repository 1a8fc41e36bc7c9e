"""Collects the core's operations for one segment at a time, and gives their values registers.

A value is made once and never changes, so a repeated operation is dropped, and so is one that
nothing uses. A register is used again as soon as its value has been read for the last time: few
are then in use, and they stay in the cache.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from lanescope.sim.interpreter.program import Op
from lanescope.trace.table import NONE


class Bank(IntEnum):
    """The core's registers, in their order."""

    CONSTANT = 0
    KEPT = 1  # between segments
    TEMPORARY = 2


@dataclass(slots=True, eq=False)
class Value:
    bank: Bank
    index: int = NONE  # within its bank
    literal: int | None = None  # its bits, if no launch can change them
    made_by: "CoreOp | None" = None


class Listed(NamedTuple):
    """An `Operand` of c/core.h."""

    value: Value
    size_bytes: int
    is_needed: bool = True


@dataclass(slots=True, eq=False)
class CoreOp:
    """An `Op` of c/core.h. Its list is `inputs`, then `outputs`."""

    name: str
    operands: tuple[Value, ...] = ()  # a, b and c
    target: Value | None = None
    inputs: Sequence[Listed] = ()
    outputs: Sequence[Listed] = ()
    size: int = 0
    alignment: int = 0
    option: int = 0
    first: int = 0  # for one that has no list
    has_effect: bool = True
    code: int = 0
    source: Op | None = None  # of the program

    def read(self) -> list[Value]:
        return [*self.operands, *(each.value for each in self.inputs)]

    def written(self) -> list[Value]:
        return [self.target] if self.target else [each.value for each in self.outputs]


_MAY_TAKE_FIRST = ("keep", "check_index")  # their `option` says that nothing reads it later


@dataclass
class Emitter:
    """What it is given becomes part of the program's operation `source`, at the row `code`."""

    source: Op | None = None
    code: int = 0
    constants: list[int] = field(default_factory=list)
    temporaries: int = 0  # the most that a segment needs
    _literals: dict[int, Value] = field(default_factory=dict)
    _ops: list[CoreOp] = field(default_factory=list)
    _computed: dict[tuple[object, ...], Value] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.literal(0)  # Register 0 stands for an operand that is not used.

    def input(self) -> Value:
        """A constant that each launch gives."""
        self.constants.append(0)
        return Value(Bank.CONSTANT, len(self.constants) - 1)

    def literal(self, bits: int) -> Value:
        if bits not in self._literals:
            self._literals[bits] = Value(Bank.CONSTANT, len(self.constants), bits)
            self.constants.append(bits)
        return self._literals[bits]

    def __call__(self, name: str, *operands: Value | int) -> Value:
        """A pure operation. A plain number is a literal."""
        values = tuple(self.literal(each) if isinstance(each, int) else each for each in operands)
        if (name, *values) not in self._computed:
            self._computed[name, *values] = self.make(CoreOp(name, values, has_effect=False))
        return self._computed[name, *values]

    def make(self, op: CoreOp) -> Value:
        """Adds an operation, and gives its target."""
        op.target = Value(Bank.TEMPORARY, made_by=op)
        self.add(op)
        return op.target

    def add(self, op: CoreOp) -> None:
        op.code, op.source = self.code, self.source
        self._ops.append(op)

    def finish_segment(self, selector: Value) -> list[CoreOp]:
        """Its operations, whose values now have registers. The selector outlives them."""
        needed, kept = {selector}, []
        for op in reversed(self._ops):
            if op.has_effect or not needed.isdisjoint(op.written()):
                read = op.read()
                dying = dict.fromkeys(each for each in (*read, *op.written()) if each not in needed)
                kept.append((op, [each for each in dying if each.bank is Bank.TEMPORARY]))
                needed.update(read)
        kept.reverse()
        free, used = list[int](), 0
        for op, last_used in kept:
            for value in op.written():
                if value.bank is Bank.TEMPORARY:
                    value.index, used = (free.pop(), used) if free else (used, used + 1)
            free += [each.index for each in last_used]
            if op.name in _MAY_TAKE_FIRST:
                op.option = op.operands[0] in last_used
        self.temporaries = max(self.temporaries, used)
        self._ops, self._computed = [], {}
        return [op for op, _ in kept]
