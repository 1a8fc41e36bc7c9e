"""Adds operations to a program that follow unwritten values to wherever they are used.

Each register gets a shadow of one byte, and each allocation a shadow allocation, byte for byte. A
shadow's low seven bits are *marks*: each stands for some loads, and says that the value was made
from unwritten bytes that one of those loaded. In memory, the top bit is on bytes never written.
All of it is ordinary opcodes, so every engine runs it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from lanescope.sim.interpreter.decode.formulas import scalar_formula
from lanescope.sim.interpreter.decode.rewriting import Rewriter
from lanescope.sim.interpreter.memory import REPORTED
from lanescope.sim.interpreter.opcodes.collectives import COMBINERS, POSITIONS
from lanescope.sim.interpreter.program import Op, Opcode, Program, Role
from lanescope.sim.interpreter.regions import Site, address_of, cell_dtype
from lanescope.trace.lanes import Allocation, Space
from lanescope.trace.table import NONE

MARKS = 7
NEVER_WRITTEN = 1 << MARKS

_BYTE, _BOOL, _POINTER = np.dtype(np.uint8), np.dtype(np.bool_), np.dtype(np.uint64)
_LOADS = (Opcode.LOAD, Opcode.ATOMIC_LOAD, Opcode.ATOMIC_UPDATE)


class Use(NamedTuple):
    """An operation whose effect depends on a value."""

    kind: Literal["branch", "address", "output"]
    code: int


def add_shadows(program: Program, marks: Mapping[int, int]) -> list[Use]:
    """Changes a program that is not yet optimised. `marks` has a bit for some rows of code.

    Allocation `n` of N gets the shadow `N + n`. The last allocation is a table, with a row of
    `NEVER_WRITTEN` bytes for each use that this gives: byte `m` is set if the marks `m` reach it.
    """
    shadower = _Shadower(program, marks)
    for segment in program.segments:
        ops, shadower.ops = segment.ops, []
        for op in ops:
            shadower.follow(op)
        if segment.selector != NONE:
            shadower.code = segment.last_code
            shadower.use("branch", [segment.selector])
        segment.ops = shadower.ops
    size = max(len(shadower.uses), 1) * NEVER_WRITTEN
    table = Allocation("uses", Space.GLOBAL, size, initial=np.zeros(size, np.uint8))
    program.allocations = [*program.allocations, *map(_shadow_of, program.allocations), table]
    shadows = [number + shadower.distance for number in program.numbers]
    program.numbers = [*program.numbers, *shadows, 2 * shadower.distance]
    return shadower.uses


def _shadow_of(allocation: Allocation) -> Allocation:
    initial = np.full(allocation.size_bytes, NEVER_WRITTEN, np.uint8)
    if allocation.initial is not None:
        initial[slice(None) if allocation.defined is None else allocation.defined] = 0
    return Allocation(allocation.name, allocation.space, allocation.size_bytes, initial=initial)


def _may_be_marked(program: Program) -> set[int]:
    """The registers that anything loaded, or any variable read before it is assigned, flows to."""
    readers: dict[int, list[Op]] = {}
    pending: list[int] = []
    for op in (op for segment in program.segments for op in segment.ops):
        for register in op.inputs:
            readers.setdefault(register, []).append(op)
        if op.opcode in _LOADS:
            pending += op.outputs
        elif op.opcode in (Opcode.CHECK_ASSIGNED, Opcode.CHECK_TEXEL):
            pending += op.detail.results
    found: set[int] = set()
    while pending:
        if (register := pending.pop()) not in found:
            found.add(register)
            pending += [each for op in readers.get(register, ()) for each in op.outputs]
    return found


class _Shadower(Rewriter):
    def __init__(self, program: Program, marks: Mapping[int, int]) -> None:
        super().__init__(program)
        self._marks = marks
        self._shadows = {each: self._new(_BYTE) for each in sorted(_may_be_marked(program))}
        self._clean = self._constant(0)
        self.uses: list[Use] = []

    def follow(self, op: Op) -> None:
        self.code = op.code
        if op.opcode in (Opcode.CHECK_ASSIGNED, Opcode.CHECK_TEXEL):
            if mark := self._marks.get(op.code):
                checked = op.detail.results
                undefined = self._select(op.inputs[0], self._clean, self._constant(mark))
                self._set(checked, [self._union([self._shadow(n), undefined]) for n in checked])
            return
        if op.role in (Role.LOAD, Role.STORE, Role.ATOMIC):
            self.use("address", op.inputs[:1])
            shadows = self._access(op)
        elif op.opcode in (Opcode.COPY, Opcode.ASYNC_COPY):
            self.use("address", op.inputs[:4])
            self.ops.append(op)
            self._copy(op)
            return
        elif op.opcode is Opcode.PRINTF:
            self.use("output", op.inputs)
            shadows = [self._clean]
        else:
            shadows = [self._computed(op)] * len(op.outputs)
        self.ops.append(op)
        self._set(op.outputs, shadows)

    def use(self, kind: Literal["branch", "address", "output"], registers: Iterable[int]) -> None:
        if (marks := self._union(map(self._shadow, registers))) == self._clean:
            return
        row = self._constant(int(address_of(2 * self.distance, len(self.uses) * NEVER_WRITTEN)), 8)
        cell = self._add(Opcode.ADVANCE, [row, self._cast(marks, _POINTER)], _POINTER, 1)
        # Where there is no mark, the store is dropped.
        cell = self._select(self._is_set(marks), cell, self._constant(int(REPORTED), 8))
        site = Site(self.code, _BYTE)
        self.ops.append(Op(Opcode.STORE, self.code, (), (cell, self._constant(1)), site))
        self.uses.append(Use(kind, self.code))

    # Values

    def _computed(self, op: Op) -> int:
        """A result has its operands' marks, but for those of an operand that it passes over."""
        shadows = [self._shadow(each) for each in op.inputs]
        if set(shadows) <= {self._clean}:
            return self._clean
        if op.opcode is Opcode.ACROSS_LANES:
            return self._across_lanes(op, shadows)
        if op.opcode is Opcode.PICK:
            picked = self._add(Opcode.PICK, [op.inputs[0], *shadows[1:]], _BYTE)
            return self._union([shadows[0], picked])
        match op.detail.name if op.opcode is Opcode.COMPUTE else "":
            case "OpSelect":
                return self._union([shadows[0], self._select(op.inputs[0], *shadows[1:])])
            case "OpenCL.std.select":
                dtype = self._dtypes[op.outputs[0]]
                ends = [self._cast(self._constant(each), dtype) for each in (0, 1)]
                which = self._add(Opcode.COMPUTE, [*ends, op.inputs[2]], dtype, op.detail)
                picked = self._add(Opcode.PICK, [self._cast(which, _BYTE), *shadows[:2]], _BYTE)
                return self._union([shadows[2], picked])
            case "OpLogicalAnd" | "OpLogicalOr" if self._dtypes[op.inputs[0]] == _BOOL:
                marks = self._union(shadows)
                for value, own in zip(op.inputs, shadows, strict=True):  # Either may decide it.
                    ways = (marks, own) if op.detail.name == "OpLogicalAnd" else (own, marks)
                    marks = self._select(self._is_set(own), marks, self._select(value, *ways))
                return marks
        return self._union(shadows)

    def _across_lanes(self, op: Op, shadows: list[int]) -> int:
        exchange = op.detail
        if exchange.name in POSITIONS:
            read = self._add(op.opcode, [shadows[0], *op.inputs[1:]], _BYTE, exchange)
            return self._union([read, *shadows[1:]])
        if exchange.name in (*COMBINERS, "AllEqual", "Ballot"):
            return self._add(
                op.opcode, [self._union(shadows)], _BYTE, exchange._replace(name="BitwiseOr")
            )
        return self._union(shadows)

    # Memory

    def _access(self, op: Op) -> list[int]:
        """Loads and stores the shadow of what `op` accesses. Gives that of its outputs."""
        pointer, operands = self._displaced(op.inputs[0]), op.inputs[1:]
        loaded = self._load(pointer, op.outputs) if op.outputs else []
        if op.opcode is not Opcode.ATOMIC_UPDATE or op.detail.change == "OpAtomicExchange":
            if operands:
                self._store(pointer, [self._spread(self._shadow(n), n) for n in operands])
            return loaded
        # Several lanes may update one cell, so their marks are gathered atomically.
        self._store(pointer, [self._spread(loaded[0], op.outputs[0])])
        given = self._spread(self._union(map(self._shadow, operands)), op.outputs[0])
        dtype = self._dtypes[given]
        site = Site(self.code, dtype, change="OpAtomicOr")
        before = self._add(Opcode.ATOMIC_UPDATE, [pointer, given], dtype, site)
        return [self._gathered(before)]

    def _load(self, pointer: int, like: tuple[int, ...]) -> list[int]:
        cells = tuple(self._new(self._cell(each)) for each in like)
        site = self._site(cells)
        self.ops.append(Op(Opcode.LOAD, self.code, cells, (pointer,), site, len(cells) > 1))
        mark, shadows = self._constant(self._marks.get(self.code, 0)), []
        for marks in map(self._gathered, cells):
            never = self._compute("OpShiftRightLogical", marks, self._constant(MARKS))
            carried = self._compute("OpBitwiseAnd", marks, self._constant(NEVER_WRITTEN - 1))
            shadows.append(self._union([carried, self._compute("OpIMul", never, mark)]))
        return shadows

    def _store(self, pointer: int, cells: list[int]) -> None:
        self.ops.append(Op(Opcode.STORE, self.code, (), (pointer, *cells), self._site(cells)))

    def _copy(self, op: Op) -> None:
        """An async copy's shadow joins its event."""
        target, source, *rest = op.inputs
        rest = [*rest[:2], *op.outputs]
        inputs = (self._displaced(target), self._displaced(source), *rest)
        outputs = tuple(self._new(_POINTER) for _ in op.outputs)
        self.ops.append(replace(op, inputs=inputs, outputs=outputs))
        self._set(op.outputs, [self._clean] * len(op.outputs))

    def _cell(self, register: int) -> np.dtype[Any]:
        return cell_dtype(self._dtypes[register].itemsize)

    def _site(self, cells: Iterable[int]) -> Site:
        return Site(self.code, cell_dtype(sum(self._dtypes[n].itemsize for n in cells)))

    def _spread(self, marks: int, like: int) -> int:
        """The same marks in each byte of a cell."""
        dtype = self._cell(like)
        ones = self._constant(int.from_bytes(b"\1" * dtype.itemsize), dtype.itemsize)
        return self._compute("OpIMul", self._cast(marks, dtype), ones)

    def _gathered(self, cell: int) -> int:
        """The marks of all its bytes."""
        size = self._dtypes[cell].itemsize
        for bits in (32, 16, 8):
            if bits < 8 * size:
                upper = self._compute("OpShiftRightLogical", cell, self._constant(bits, size))
                cell = self._compute("OpBitwiseOr", cell, upper)
        return self._cast(cell, _BYTE)

    # Operations

    def _shadow(self, register: int) -> int:
        return self._shadows.get(register, self._clean)

    def _set(self, registers: Iterable[int], shadows: Iterable[int]) -> None:
        for register, shadow in zip(registers, shadows, strict=False):
            if register in self._shadows:
                self.ops.append(Op(Opcode.MOVE, self.code, (self._shadows[register],), (shadow,)))

    def _union(self, shadows: Iterable[int]) -> int:
        marked = [each for each in dict.fromkeys(shadows) if each != self._clean] or [self._clean]
        return reduce(lambda a, b: self._compute("OpBitwiseOr", a, b), marked)

    def _compute(self, name: str, a: int, b: int) -> int:
        dtype = self._dtypes[a]
        return self._add(Opcode.COMPUTE, [a, b], dtype, scalar_formula(name, dtype, dtype, dtype))

    def _is_set(self, marks: int) -> int:
        return self._add(Opcode.IS_SET, [marks], _BOOL)

    def _cast(self, register: int, dtype: np.dtype[Any]) -> int:
        same = self._dtypes[register] == dtype
        return register if same else self._add(Opcode.CAST, [register], dtype)

    def _constant(self, value: int, size: int = 1) -> int:
        return self._literal(value, cell_dtype(size))
