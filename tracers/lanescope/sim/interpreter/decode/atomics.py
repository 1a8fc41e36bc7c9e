"""Atomic instructions."""

from dataclasses import replace
from typing import Any

import numpy as np

from lanescope.sim.interpreter.decode.accesses import address, mark
from lanescope.sim.interpreter.decode.builder import BOOL, Builder, Handler
from lanescope.sim.interpreter.opcodes.atomics import CHANGES
from lanescope.sim.interpreter.program import Opcode, Registers
from lanescope.sim.interpreter.regions import Site
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.trace.lanes import CodeKind

_FLAG = np.dtype(np.uint32)


def _act(
    builder: Builder,
    instruction: Instruction,
    opcode: Opcode,
    dtype: np.dtype[Any],
    operands: list[int],
    change: str = "",
) -> Registers:
    """Adds an atomic access to a `dtype`. Gives the register for what was there, if it reads."""
    pointer = instruction.operands[0]
    mark(builder, builder.operand(pointer), CodeKind.ATOMIC)
    if any(builder.dtypes[register] != dtype for register in operands):
        raise CannotRun("its operands are not of the type that it points to")
    is_signed = instruction.op in ("OpAtomicSMin", "OpAtomicSMax")
    held = np.dtype(f"i{dtype.itemsize}") if is_signed else dtype
    site = Site(builder.code, held, dtype.itemsize, change=change)
    inputs = [address(builder, pointer), *operands]
    return builder.act(
        opcode, inputs, [] if opcode is Opcode.ATOMIC_STORE else [dtype], site
    ).outputs


def _update(builder: Builder, instruction: Instruction) -> None:
    # After the pointer come a scope and semantics; a compare-exchange has two semantics.
    values = instruction.operands[4 if "Compare" in instruction.op else 3 :]
    on_floats, on_either = "AtomicF" in instruction.op, "Exchange" in instruction.op
    dtype = builder.result_dtype(instruction, "uf" if on_either else "f" if on_floats else "u")
    operands = [builder.scalar(each) for each in values]
    registers = _act(builder, instruction, Opcode.ATOMIC_UPDATE, dtype, operands, instruction.op)
    builder.define(instruction, registers)


def lower_wrapping_count(builder: Builder, call: Instruction, change: str) -> None:
    """CUDA's atomicInc or atomicDec, which is a call with a pointer and a limit."""
    access = replace(call, operands=call.operands[1:])
    dtype, limit = builder.result_dtype(call), builder.scalar(call.operands[2])
    builder.define(call, _act(builder, access, Opcode.ATOMIC_UPDATE, dtype, [limit], change))


def _load(builder: Builder, instruction: Instruction) -> None:
    dtype = builder.result_dtype(instruction, "uf")
    builder.define(instruction, _act(builder, instruction, Opcode.ATOMIC_LOAD, dtype, []))


def _store(builder: Builder, instruction: Instruction) -> None:
    clears = instruction.op == "OpAtomicFlagClear"
    value = builder.constant(_FLAG.type(0)) if clears else builder.scalar(instruction.operands[3])
    _act(builder, instruction, Opcode.ATOMIC_STORE, builder.dtypes[value], [value])


def _test_and_set(builder: Builder, instruction: Instruction) -> None:
    one = builder.constant(_FLAG.type(1))
    old = _act(builder, instruction, Opcode.ATOMIC_UPDATE, _FLAG, [one], "OpAtomicExchange")
    builder.define(instruction, [builder.compute(Opcode.IS_SET, old, BOOL)])


HANDLERS: dict[str, Handler] = {
    **{op: _update for op in CHANGES if op.startswith("Op")},
    "OpAtomicLoad": _load,
    "OpAtomicStore": _store,
    "OpAtomicFlagClear": _store,
    "OpAtomicFlagTestAndSet": _test_and_set,
}
