"""A program as a graph of values, each of which is computed once, as a compiler sees it."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.sim.cost.flow import Flow, Loop, is_barrier
from lanescope.sim.interpreter.program import Op, Opcode, Program, Role
from lanescope.trace.table import NONE

RUN_TIME, LANE = 1, 2
"""Bits of `Value.varies`: it is not known when compiling; it differs within a subgroup."""

ACCESSES = ("load", "store", "atomic")
_ACCESS_NAMES = {Role.LOAD: "load", Role.STORE: "store", Role.ATOMIC: "atomic"}
_CHECKS = (Opcode.CHECK_ASSIGNED, Opcode.CHECK_TEXEL, Opcode.MEET)  # which no device runs
_PASS_ON = (Opcode.MOVE, Opcode.CHECK_INDEX, Opcode.RESOLVE, Opcode.CAST_IF_IN)
_DIVISIONS = {"udiv": "u", "umod": "u", "sdiv": "s", "srem": "s", "smod": "s"}
_UNIFORM_IDS = ("Size", "Num", "Workgroup", "Offset", "WorkDim", "SubgroupId")


@dataclass(eq=False, slots=True)
class Value:
    name: str  # of its operation, in lower case and with no prefix
    inputs: list["Value"]
    code: int = 0
    segment: int = 0
    dtype: np.dtype[Any] | None = None
    detail: Any = None  # a literal's number, an access's `Site`, or an operation's immediates
    varies: int = 0  # `RUN_TIME`, `LANE`, and the bit of each loop in which it changes
    memory: Hashable = None  # of an access: equal for those that may overlap

    @property
    def is_private(self) -> bool:
        return isinstance(self.memory, Value)


class Graph:
    """`memories` has `Value.memory` by row of the code. Any other access is to private memory, and
    its `memory` is the variable's address."""

    def __init__(self, program: Program, memories: Mapping[int, Hashable]) -> None:
        self.flow = Flow(program.segments, first_bit=LANE << 1)
        self.values: list[Value] = []  # each after its inputs, but for what comes round a loop
        self.effects: list[Value] = []
        self.selectors: dict[int, Value] = {}  # by segment
        self.carried: dict[Loop, list[Value]] = {loop: [] for loop in self.flow.loops}
        """Their first input is from before the loop, and the others from its end."""
        self._program, self._memories = program, memories
        self._known: dict[Hashable, Value] = {}
        self._constants: dict[int, Value] = {}
        self._writes = Counter[Hashable]()  # so far, by memory; under None, to any memory
        self._walk()
        self._find_what_varies()

    def value(self, name: str, inputs: Sequence[Value], like: Value, key: Hashable = None) -> Value:
        """An equal one that has always been computed by then, or else a new one."""
        key = name, like.dtype, key, *inputs
        found = self._known.get(key)
        if found is None or not self.flow.dominates(found.segment, like.segment):
            found = Value(name, list(inputs), like.code, like.segment, like.dtype, like.detail)
            found.varies, found.memory = like.varies, like.memory
            self._known[key] = self._add(found)
        return found

    def _add(self, value: Value) -> Value:
        self.values.append(value)
        return value

    def _walk(self) -> None:
        flow, segments = self.flow, self._program.segments
        after: dict[int, dict[int, Value]] = {}
        headers: dict[int, dict[int, Value]] = {}
        for index in flow.reached:
            segment = segments[index]
            held = self._joined([after[each] for each in flow.before[index]], index)
            starting = [loop for loop in flow.loops_of[index] if loop.segments.start == index]
            if starting:
                headers[index] = self._carry(starting[0], held)
                held |= headers[index]
            if starting or len(flow.before[index]) > 1 or is_barrier(segments[index - 1]):
                self._writes[None] += 1
            for op in segment.ops:
                self._lower(op, index, held)
            if segment.selector != NONE:
                self.selectors[index] = self._read(segment.selector, held)
            after[index] = {n: held[n] for n in segment.live_after if n in held}
            for target in segment.targets:
                for register, carried in headers.get(target, {}).items():
                    carried.inputs.append(held.get(register, carried))

    def _joined(self, ways: list[dict[int, Value]], index: int) -> dict[int, Value]:
        if len(ways) == 1:
            return dict(ways[0])
        held, chooser = {}, self.selectors.get(self.flow.dominator[index])
        for register in sorted({register for way in ways for register in way}):
            inputs = list(dict.fromkeys(way[register] for way in ways if register in way))
            if len(inputs) > 1:
                inputs += [chooser] if chooser else []
                inputs = [self._add(Value("join", inputs, segment=index))]
            held[register] = inputs[0]
        return held

    def _carry(self, loop: Loop, held: dict[int, Value]) -> dict[int, Value]:
        written = {n for index in loop.segments for n in self._program.segments[index].writes}
        carried = {
            register: self._add(Value("carried", [value], 0, loop.segments.start, varies=loop.bit))
            for register, value in held.items()
            if register in written
        }
        self.carried[loop] = list(carried.values())
        return carried

    def _read(self, register: int, held: dict[int, Value]) -> Value:
        if register in held:
            return held[register]
        if register not in self._constants:
            program, like = self._program, Value("", [], dtype=self._program.dtypes[register])
            if register in program.inputs.numbers or register in program.inputs.pointers:
                like.varies = RUN_TIME
                self._constants[register] = self.value("argument", [], like, register)
            else:
                like.detail = program.constants.get(register, 0)
                self._constants[register] = self.value("literal", [], like, like.detail)
        return self._constants[register]

    def _lower(self, op: Op, index: int, held: dict[int, Value]) -> None:
        if op.opcode in _CHECKS:
            return
        inputs = [self._read(register, held) for register in op.inputs]
        dtype = self._program.dtypes[op.outputs[0]] if op.outputs else None
        like = Value(op.opcode.name.lower(), inputs, op.code, index, dtype, op.detail)
        if op.opcode in _PASS_ON:
            value = inputs[0]
        elif op.opcode is Opcode.COMPUTE:
            value = self._compute(op.detail.name, like)
        elif op.role in _ACCESS_NAMES:
            value = self._access(_ACCESS_NAMES[op.role], like)
        elif op.role is Role.BUILT_IN:
            is_uniform = any(part in op.detail[0] for part in _UNIFORM_IDS)
            if op.detail[0] != "SubgroupMaxSize":  # A compiler knows warpSize.
                like.varies = RUN_TIME if is_uniform else RUN_TIME | LANE
            value = self.value(like.name, [], like, op.detail)
        elif op.role is Role.COMPUTE:
            value = self.value(like.name, inputs, like, str(op.detail))
        else:
            like.varies = RUN_TIME | LANE | self._loop_bits(index)
            value = self._add(like)
            if op.has_effect:
                self._writes[None] += 1
                self.effects.append(value)
        held.update(dict.fromkeys(op.outputs[:1], value))
        for part, register in enumerate(op.outputs[1:]):
            held[register] = self.value("part", [value], Value("", [], op.code, index), part)

    def _compute(self, instruction: str, like: Value) -> Value:
        """A division needs its divisor's reciprocal, and a remainder needs the quotient."""
        name, inputs = instruction.rpartition(".")[2].removeprefix("Op").lower(), like.inputs
        if name == "imul" and (
            zeros := [n for n in inputs if n.name == "literal" and not n.detail]
        ):
            return zeros[0]
        if name in _DIVISIONS:
            inverse = self.value("inverse", inputs[1:], like)
            quotient = self.value(f"{_DIVISIONS[name]}div", [inputs[0], inverse], like)
            return quotient if "div" in name else self.value("remainder_of", [quotient], like)
        if name in ("fdiv", "native_divide", "half_divide") and like.dtype != np.float64:
            return self.value("fmul", [inputs[0], self.value("recip", inputs[1:], like)], like)
        return self.value(name, inputs, like)

    def _access(self, name: str, like: Value) -> Value:
        like.name, like.varies = name, RUN_TIME
        like.memory = self._memories.get(like.code)
        if like.memory is None:
            like.memory, like.varies = _base_of(like.inputs[0]), RUN_TIME | LANE
        if name == "load" and not self._program.code.volatile[like.code]:
            since = like.detail.size, self._writes[None], self._writes[like.memory]
            return self.value(name, like.inputs, like, since)
        like.varies |= self._loop_bits(like.segment) | (LANE if name == "atomic" else 0)
        self._writes[like.memory] += 1
        self.effects.append(like)
        return self._add(like)

    def _loop_bits(self, segment: int) -> int:
        return sum(loop.bit for loop in self.flow.loops_of[segment])

    def _find_what_varies(self) -> None:
        """A load changes in each loop that may write what it reads."""
        written = Counter[Hashable]()  # as bits of loops
        for effect in self.effects:
            written[effect.memory] |= self._loop_bits(effect.segment)
        fenced = written[None] | sum(loop.bit for loop in self.flow.loops if loop.has_barrier)
        for value in self.values:
            if value.name == "load":
                changes = written[value.memory] | (0 if value.is_private else fenced)
                value.varies |= changes & self._loop_bits(value.segment)
        is_settled = False
        while not is_settled:
            is_settled = True
            for value in self.values:
                for each in value.inputs:
                    if each.varies & ~value.varies:
                        value.varies |= each.varies
                        is_settled = False


def _base_of(pointer: Value) -> Value:
    while pointer.inputs:
        pointer = pointer.inputs[0]
    return pointer
