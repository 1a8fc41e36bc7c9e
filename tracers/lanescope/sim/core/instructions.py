"""Chooses the core's operations for each of a program's. Where it has none, numpy is called."""

from collections.abc import Callable, Sequence

import numpy as np

from lanescope.sim.core import recipes
from lanescope.sim.core.conversions import float_converted
from lanescope.sim.core.emitter import Bank, CoreOp, Emitter, Listed, Value
from lanescope.sim.core.layout import BUILT_INS, CHANGES
from lanescope.sim.core.numbers import Dtype, Numbers
from lanescope.sim.interpreter.group_functions import EXCLUSIVE_SCAN, INCLUSIVE_SCAN
from lanescope.sim.interpreter.opcodes.collectives import COMBINERS, POSITIONS, local_index
from lanescope.sim.interpreter.program import BLOCK_BARRIER, Exchange, Op, Opcode, Role
from lanescope.sim.interpreter.regions import Site
from lanescope.trace.lanes import AccessKind, FaultKind
from lanescope.trace.table import NONE

_LONG = np.dtype(np.uint64)
_CHANGES = {
    **dict.fromkeys(("IAdd", "IIncrement"), "add"),
    **dict.fromkeys(("ISub", "IDecrement"), "subtract"),
    **dict.fromkeys(("CompareExchange", "CompareExchangeWeak"), "exchange_if_equal"),
    **dict.fromkeys(("And", "BitwiseAnd", "LogicalAnd"), "and"),
    **dict.fromkeys(("Or", "BitwiseOr", "LogicalOr"), "or"),
    **dict.fromkeys(("Xor", "BitwiseXor", "LogicalXor"), "xor"),
    "Exchange": "exchange",
    "atomicInc": "count_up",
    "atomicDec": "count_down",
    "IMul": "multiply",
    "UMin": "min",
    "UMax": "max",
    "SMin": "min_signed",
    "SMax": "max_signed",
    "FAdd": "add_float",
    "FMul": "multiply_float",
    "FMin": "min_float",
    "FMax": "max_float",
}
_MOVED_BY = {
    "OpGroupNonUniformShuffleXor": "differ",
    "OpSubgroupShuffleXorINTEL": "differ",
    "OpGroupNonUniformShuffleUp": "subtract",
    "OpGroupNonUniformShuffleDown": "add",
}
_WIDENINGS = {"u64_from_i32": "advance_signed", "u64_from_u32": "advance_unsigned"}

Results = Sequence[Value | None] | None


def lowered(emit: Emitter, op: Op, inputs: list[Value], dtypes: Sequence[Dtype]) -> list[Value]:
    """The values of an operation's outputs. `dtypes` are those of the program's registers."""
    instruction = _Instruction(emit, op, inputs, dtypes)
    results = _LOWERINGS.get(op.opcode, _Instruction.call)(instruction)
    if results is None or None in results:
        results = instruction.call()
    return [each for each in results if each]


class _Instruction:
    def __init__(self, emit: Emitter, op: Op, inputs: list[Value], dtypes: Sequence[Dtype]) -> None:
        self._emit, self._op, self._inputs = emit, op, inputs
        self._given = [dtypes[each] for each in op.inputs]
        self._made = [dtypes[each] for each in op.outputs]

    def _numbers(self, dtype: Dtype) -> Numbers:
        return Numbers(self._emit, dtype)

    def _long(self, index: int) -> Value:
        """An input, as 64 bits."""
        source = self._numbers(self._given[index])
        return self._numbers(_LONG).converted(self._inputs[index], source)

    def _listed_inputs(self, first: int = 0) -> list[Listed]:
        pairs = zip(self._inputs[first:], self._given[first:], strict=True)
        return [Listed(value, dtype.itemsize) for value, dtype in pairs]

    def _listed_outputs(self, unused: frozenset[int] = frozenset()) -> list[Listed]:
        return [
            Listed(Value(Bank.TEMPORARY), dtype.itemsize, register not in unused)
            for register, dtype in zip(self._op.outputs, self._made, strict=True)
        ]

    def call(self) -> list[Value]:
        inputs, outputs = self._listed_inputs(), self._listed_outputs()
        op = CoreOp("call", inputs=inputs, outputs=outputs, option=len(inputs))
        op.has_effect = self._op.role not in (Role.COMPUTE, Role.BUILT_IN)
        self._emit.add(op)
        return [each.value for each in outputs]

    # Pure functions

    def compute(self) -> Results:
        return recipes.computed(self._emit, self._op.detail, self._inputs, self._given, self._made)

    def cast(self) -> Results:
        to, source = self._numbers(self._made[0]), self._numbers(self._given[0])
        if to.dtype.kind == "u" and source.dtype.kind != "f":
            return [to.converted(self._inputs[0], source)]
        if to.dtype.kind == "f" == source.dtype.kind:
            return [float_converted(to, source, self._inputs[0], self._op.detail or 0)]
        return None

    def is_set(self) -> Results:
        return [self._numbers(self._given[0])("unequal", self._inputs[0], 0)]

    def high_word(self) -> Results:
        long = self._numbers(_LONG)
        return [
            self._numbers(self._made[0]).converted(long("shift_right", *self._inputs, 32), long)
        ]

    def pick(self) -> Results:
        to, index = self._numbers(self._made[0]), self._numbers(self._given[0])
        return [recipes.picked(to, self._inputs[0], index, self._inputs[1:])]

    def advance(self) -> Results:
        (pointer, index), stride = self._inputs, self._op.detail % (1 << 64)
        if stride.bit_count() != 1:
            return [self._emit("add_u64", pointer, self._emit("multiply_u64", index, stride))]
        name = "advance"
        if index.made_by and index.made_by.name in _WIDENINGS:
            name, index = _WIDENINGS[index.made_by.name], index.made_by.operands[0]
        return [self._emit(name, pointer, index, stride.bit_length() - 1)]

    def displace(self) -> Results:
        return [self._emit("add_u64", self._inputs[0], self._op.detail)]

    def same_pointer(self) -> Results:
        return [
            self._emit("equal_u64" if self._op.detail else "unequal_u64", *map(self._long, (0, 1)))
        ]

    def resolve(self) -> Results:
        return [self._emit.make(CoreOp("resolve", tuple(self._inputs), has_effect=False))]

    # Lanes

    def _built_in(self, name: str, axis: int = 0) -> Value:
        return self._emit.make(
            CoreOp("built_in", option=BUILT_INS[name], size=axis, has_effect=False)
        )

    def built_in(self) -> Results:
        name, axis = self._op.detail
        if name not in BUILT_INS or self._made[0].kind != "u":
            return None
        to, long = self._numbers(self._made[0]), self._numbers(_LONG)
        return [to.converted(self._built_in(name, axis), long)]

    def across_lanes(self) -> Results:
        exchange: Exchange = self._op.detail
        if exchange.name == "Ballot" and self._given[0].kind == "b":
            return [self._emit.make(CoreOp("ballot", tuple(self._inputs)))]
        if self._given[:1] != self._made or exchange.cluster >> 32:
            return None
        if exchange.name in COMBINERS:
            op = self._reduction(exchange)
        elif position := self._position(exchange):
            op = CoreOp("read_lane", (self._inputs[0], position))
        else:
            return None
        op.operands += (self._emit.literal(exchange.whole_group),)
        op.size, op.alignment = self._made[0].itemsize, exchange.cluster
        return [self._emit.make(op)]

    def _reduction(self, exchange: Exchange) -> CoreOp:
        dtype = self._made[0]
        dtype = np.dtype(f"i{dtype.itemsize}") if exchange.name in ("SMin", "SMax") else dtype
        identity = self._numbers(dtype).number(COMBINERS[exchange.name][1](dtype))
        return CoreOp(
            "scan" if exchange.how in (INCLUSIVE_SCAN, EXCLUSIVE_SCAN) else "reduce",
            (self._inputs[0], identity),
            option=CHANGES[_CHANGES[exchange.name]],
            first=exchange.how == EXCLUSIVE_SCAN,
        )

    def _position(self, exchange: Exchange) -> Value | None:
        """The lane of its group that each reads."""
        if len(self._inputs) != 2:
            return None
        if POSITIONS.get(exchange.name) is local_index:
            return self._long(1)
        if exchange.name not in _MOVED_BY:
            return None
        own = "LocalInvocationIndex" if exchange.whole_group else "SubgroupLocalInvocationId"
        return self._emit(f"{_MOVED_BY[exchange.name]}_u64", self._built_in(own), self._long(1))

    # Memory

    def _access(self, name: str, option: int, *operands: Value) -> CoreOp:
        site: Site = self._op.detail
        op = CoreOp(name, (self._inputs[0], *operands), size=site.size, option=option)
        op.alignment = site.alignment
        self._emit.add(op)
        return op

    def load(self) -> Results:
        is_plain = self._op.opcode is Opcode.LOAD
        op = self._access("load", AccessKind.READ if is_plain else AccessKind.ATOMIC_READ)
        op.outputs = self._listed_outputs(self._op.unused if is_plain else frozenset())
        return [
            self._emit("unequal_u32", each.value, 0) if dtype.kind == "b" else each.value
            for each, dtype in zip(op.outputs, self._made, strict=True)
        ]

    def store(self) -> Results:
        kind = AccessKind.WRITE if self._op.opcode is Opcode.STORE else AccessKind.ATOMIC_WRITE
        self._access("store", kind).inputs = self._listed_inputs(1)
        return []

    def update(self) -> Results:
        change = _CHANGES[self._op.detail.change.removeprefix("OpAtomic").removesuffix("EXT")]
        if change == "exchange_if_equal" and self._made[0].kind == "f":
            change += "_float"
        op = self._access("update", CHANGES[change], *(self._inputs[1:] or [self._emit.literal(1)]))
        # An exchange whose result goes unused only stores, so what was there does not matter.
        op.outputs = self._listed_outputs(self._op.unused if change == "exchange" else frozenset())
        return [op.outputs[0].value]

    def copy(self) -> Results:
        self._emit.add(CoreOp("copy", (*self._inputs[:2], self._long(2))))
        return []

    def check_index(self) -> Results:
        length = self._emit.literal(self._op.detail.length)
        return [self._emit.make(CoreOp("check_index", (*self._inputs, length)))]

    def check_assigned(self) -> Results:
        always_matters = self._op.detail.register == NONE
        self._emit.add(CoreOp("check_assigned", tuple(self._inputs), option=always_matters))
        return []

    def check_texel(self) -> Results:
        is_outside = self._op.detail.kind is FaultKind.OUT_OF_BOUNDS
        place = self._listed_inputs(1)
        self._emit.add(CoreOp("check_texel", (self._inputs[0],), inputs=place, option=is_outside))
        return []

    def meet(self) -> Results:
        is_barrier = self._op.detail == BLOCK_BARRIER
        self._emit.add(CoreOp("meet", tuple(self._inputs), option=is_barrier))
        return []

    def subgroup_barrier(self) -> Results:
        fence, scope = self._op.detail
        name = "warp_barrier" if self._inputs else "subgroup_barrier"
        self._emit.add(CoreOp(name, tuple(self._inputs), option=fence, size=scope))
        return []

    def async_copy(self) -> Results:
        site, strided_source = self._op.detail
        inputs = [Listed(self._long(index), 8) for index in range(len(self._inputs))]
        op = CoreOp("async_copy", inputs=inputs, size=site.size, option=strided_source)
        return [self._emit.make(op)]

    def wait_events(self) -> Results:
        self._emit.add(CoreOp("wait_events", (self._long(0), self._inputs[1])))
        return []


_LOWERINGS: dict[Opcode, Callable[[_Instruction], Results]] = {
    Opcode.COMPUTE: _Instruction.compute,
    Opcode.CAST: _Instruction.cast,
    Opcode.TO_HALF: _Instruction.cast,
    Opcode.IS_SET: _Instruction.is_set,
    Opcode.HIGH_WORD: _Instruction.high_word,
    Opcode.PICK: _Instruction.pick,
    Opcode.ADVANCE: _Instruction.advance,
    Opcode.DISPLACE: _Instruction.displace,
    Opcode.SAME_POINTER: _Instruction.same_pointer,
    Opcode.RESOLVE: _Instruction.resolve,
    Opcode.BUILT_IN: _Instruction.built_in,
    Opcode.ACROSS_LANES: _Instruction.across_lanes,
    Opcode.LOAD: _Instruction.load,
    Opcode.ATOMIC_LOAD: _Instruction.load,
    Opcode.STORE: _Instruction.store,
    Opcode.ATOMIC_STORE: _Instruction.store,
    Opcode.ATOMIC_UPDATE: _Instruction.update,
    Opcode.COPY: _Instruction.copy,
    Opcode.CHECK_INDEX: _Instruction.check_index,
    Opcode.CHECK_ASSIGNED: _Instruction.check_assigned,
    Opcode.CHECK_TEXEL: _Instruction.check_texel,
    Opcode.MEET: _Instruction.meet,
    Opcode.SUBGROUP_BARRIER: _Instruction.subgroup_barrier,
    Opcode.ASYNC_COPY: _Instruction.async_copy,
    Opcode.WAIT_EVENTS: _Instruction.wait_events,
}
