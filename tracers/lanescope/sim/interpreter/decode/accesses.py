"""Loads, stores and copies. Those of a variable that is in registers are only moves."""

from collections.abc import Container, Sequence

import numpy as np

from lanescope.evidence.kernel_faults import UnassignedVariable
from lanescope.sim.interpreter.decode.builder import (
    POINTER,
    Builder,
    Dtypes,
    Handler,
    Loaded,
    dtypes_of,
)
from lanescope.sim.interpreter.decode.pointers import advanced, displaced, resolved, widened
from lanescope.sim.interpreter.decode.symbols import Operand
from lanescope.sim.interpreter.program import Guard, Opcode, Registers
from lanescope.sim.interpreter.regions import Site, cell_dtype
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import Type
from lanescope.trace.lanes import CodeKind, Space
from lanescope.trace.table import NONE

_VOLATILE, _ALIGNED = 1, 2
_PRIVATE = ("Function", "Private", "Input", "Output")
_REARRANGING = ("OpCompositeInsert", "OpVectorShuffle")
_HALF = np.dtype(np.float16)


def _load(builder: Builder, pointer: int, alignment: int, volatile: bool) -> Registers:
    operand = builder.operand(pointer)
    kind = _pointee(operand)
    if kind.is_image and operand.type.storage == "UniformConstant":
        return operand.registers  # a descriptor's handle
    components = _components_in_variable(operand)
    if components is None or operand.variable is None:
        mark(builder, operand, CodeKind.LOAD, volatile)
        return _load_memory(builder, address(builder, pointer), kind, alignment)
    variable, registers = operand.variable, list(builder.zeros(kind))
    for index, component in enumerate(components):
        if component != NONE:
            (registers[index],) = builder.new_registers([builder.dtypes[registers[index]]])
            builder.move(registers[index], variable.registers[component])
            evidence = UnassignedVariable(
                variable=variable.name, has_components=len(variable.registers) > 1
            )
            guard = Guard(registers[index], evidence)
            builder.act(Opcode.CHECK_ASSIGNED, [variable.assigned[component]], detail=guard)
    return tuple(registers)


def store(builder: Builder, pointer: int, registers: Registers, alignment: int = 0) -> None:
    """Through the id `pointer`. An alignment of 0 is that of the type's components."""
    operand = builder.operand(pointer)
    kind = _pointee(operand)
    if [builder.dtypes[register] for register in registers] != dtypes_of(kind):
        raise CannotRun(f"what it stores is not a {kind}")
    unchanged = _put_back(builder, pointer, registers)
    components = _components_in_variable(operand)
    if components is None or operand.variable is None:
        mark(builder, operand, CodeKind.STORE)
        start = address(builder, pointer)
        # A store that changes nothing is still a store.
        for offset, part in _pieces(kind, unchanged if len(unchanged) < len(registers) else ()):
            aligned = 1 if offset else alignment or kind.scalar.alignment
            _store_piece(builder, displaced(builder, start, offset), registers[part], aligned)
        return
    for index, (register, component) in enumerate(zip(registers, components, strict=True)):
        if component != NONE and index not in unchanged:
            builder.move(operand.variable.registers[component], register)
            builder.move(operand.variable.assigned[component], builder.constant(np.True_))


def address(builder: Builder, pointer: int) -> int:
    """A register to access memory through, once the indexes that led to it have been checked."""
    register = resolved(builder, pointer, builder.pointer(pointer))
    for bound in builder.operand(pointer).bounds:
        inputs = [register, bound.register]
        (register,) = builder.act(Opcode.CHECK_INDEX, inputs, [POINTER], bound).outputs
    return register


def mark(builder: Builder, pointer: Operand, kind: CodeKind, volatile: bool = False) -> None:
    """Notes an access through this pointer in the code table, and whether lanes wait for it."""
    if pointer.type.storage in _PRIVATE:
        return
    builder.mark(kind, volatile)
    if kind is not CodeKind.STORE and builder.loads.get(builder.code) is not Space.GLOBAL:
        is_local = pointer.type.storage == "Workgroup"
        builder.loads[builder.code] = Space.LOCAL if is_local else Space.GLOBAL


def _pointee(pointer: Operand) -> Type:
    if pointer.pointee is None:
        raise CannotRun(f"it needs a pointer, not a {pointer.type}")
    return pointer.pointee


def _components_in_variable(pointer: Operand) -> list[int] | None:
    """Which of its variable's registers a pointer covers, or None if it is not to whole registers.

    Clang moves three components as four: the fourth is NONE.
    """
    if pointer.variable is None:
        return None
    held = pointer.variable.type
    found = {(offset, leaf.dtype): index for index, (offset, leaf) in enumerate(held.leaves)}
    if held.kind == "vector" and held.count == 3:
        found[3 * held.stride, held.dtype] = NONE
    if _pointee(pointer).components > len(found):
        return None
    wanted = [(pointer.offset + offset, leaf.dtype) for offset, leaf in _pointee(pointer).leaves]
    return [found[each] for each in wanted] if all(each in found for each in wanted) else None


def _put_back(builder: Builder, pointer: int, registers: Registers) -> set[int]:
    """The components that a store only puts back, just after they were loaded from there.

    `v.x = 1` loads all of `v` and stores it again. That neither uses nor writes the others.
    """
    if len(registers) == 1:
        return set()
    unchanged = set()
    for index, register in enumerate(registers):
        loaded = builder.loaded.get(register)
        if loaded is None or (loaded.pointer, loaded.component) != (pointer, index):
            continue
        if 0 < builder.code - loaded.code <= 2 * len(registers):
            between = builder.symbols.steps[loaded.code + 1 : builder.code]
            if all(step.instruction.op in _REARRANGING for step in between):
                unchanged.add(index)
    return unchanged


def _pieces(kind: Type, left_out: Container[int] = ()) -> list[tuple[int, slice]]:
    """A value's stretches without padding: the offset of each, and its components."""
    pieces: list[tuple[int, slice]] = []
    end = NONE  # of the last piece, in bytes
    for index, (offset, leaf) in enumerate(kind.leaves):
        if index in left_out:
            end = NONE
            continue
        if offset == end:
            start, part = pieces.pop()
            pieces.append((start, slice(part.start, index + 1)))
        else:
            pieces.append((offset, slice(index, index + 1)))
        end = offset + leaf.size
    return pieces


def _site(builder: Builder, dtypes: Dtypes, alignment: int) -> Site:
    size = sum(dtype.itemsize for dtype in dtypes)
    return Site(builder.code, dtypes[0] if len(dtypes) == 1 else cell_dtype(size), alignment)


def _load_memory(builder: Builder, start: int, kind: Type, alignment: int) -> Registers:
    dtypes, registers = dtypes_of(kind), list[int]()
    for offset, part in _pieces(kind):
        site = _site(builder, dtypes[part], 1 if offset else alignment or kind.scalar.alignment)
        where = [displaced(builder, start, offset)]
        registers += builder.act(Opcode.LOAD, where, dtypes[part], site).outputs
    return tuple(registers)


def _store_piece(builder: Builder, start: int, registers: Sequence[int], alignment: int) -> None:
    site = _site(builder, [builder.dtypes[register] for register in registers], alignment)
    builder.act(Opcode.STORE, [start, *registers], detail=site)


def _options(operands: list[int]) -> tuple[int, bool]:
    """The alignment that memory operands promise, or 0, and whether the access is volatile."""
    flags = operands[0] if operands else 0
    return operands[1] if flags & _ALIGNED else 0, bool(flags & _VOLATILE)


def _lower_load(builder: Builder, instruction: Instruction) -> None:
    pointer, *options = instruction.operands
    registers = _load(builder, pointer, *_options(options))
    for index, register in enumerate(registers):
        if register not in builder.constants:  # as the fourth of three components is
            builder.loaded[register] = Loaded(builder.code, pointer, index)
    builder.define(instruction, registers)


def _lower_store(builder: Builder, instruction: Instruction) -> None:
    pointer, value, *options = instruction.operands
    store(builder, pointer, builder.registers(value), _options(options)[0])


def copy(builder: Builder, target: int, source: int, size: int) -> None:
    """`size` is a register."""
    for pointer in (source, target):
        mark(builder, builder.operand(pointer), CodeKind.COPY)
    builder.act(Opcode.COPY, [address(builder, target), address(builder, source), size])


def _lower_copy(builder: Builder, instruction: Instruction) -> None:
    target, source, *rest = instruction.operands
    if instruction.op == "OpCopyMemorySized":
        size = builder.integer(rest[0])
    else:
        size = builder.constant(np.uint64(_pointee(builder.operand(source)).size))
    copy(builder, target, source, size)


def _vector_address(
    builder: Builder, instruction: Instruction, count: int, offset: int, pointer: int
) -> tuple[int, int]:
    """For vloadn, vstoren and their halves: a register with the address, and its alignment."""
    size = _pointee(builder.operand(pointer)).size
    if not size:
        raise CannotRun("it needs a pointer to numbers")
    is_aligned = "a_half" in instruction.op
    stride = size * (4 if is_aligned and count == 3 else count)
    start = advanced(builder, builder.pointer(pointer), widened(builder, offset), stride)
    return resolved(builder, pointer, start), stride if is_aligned else size


def _vector_load(builder: Builder, instruction: Instruction) -> None:
    offset, pointer = instruction.operands[:2]
    builder.result_dtype(instruction, "f" if "half" in instruction.op else "uf")
    dtypes = dtypes_of(builder.result_type(instruction))
    held = [_HALF] * len(dtypes) if "half" in instruction.op else dtypes
    start, alignment = _vector_address(builder, instruction, len(dtypes), offset, pointer)
    mark(builder, builder.operand(pointer), CodeKind.LOAD)
    site = _site(builder, held, alignment)
    registers: Sequence[int] = builder.act(Opcode.LOAD, [start], held, site).outputs
    if held != dtypes:
        registers = [builder.compute(Opcode.CAST, [n], dtypes[0]) for n in registers]
    builder.define(instruction, registers)


def _vector_store(builder: Builder, instruction: Instruction) -> None:
    value, offset, pointer, *mode = instruction.operands
    registers: Sequence[int] = builder.registers(value)
    kind = builder.operand(value).type
    if not kind.is_numbers or ("half" in instruction.op and kind.dtype.kind != "f"):
        raise CannotRun(f"it cannot store a {kind}")
    if "half" in instruction.op:
        rounding = mode[0] if mode else 0
        registers = [builder.compute(Opcode.TO_HALF, [n], _HALF, rounding) for n in registers]
    start, alignment = _vector_address(builder, instruction, len(registers), offset, pointer)
    mark(builder, builder.operand(pointer), CodeKind.STORE)
    _store_piece(builder, start, registers, alignment)


_VECTOR_LOADS = ("vloadn", "vload_half", "vload_halfn", "vloada_halfn")
_VECTOR_STORES = ("vstoren", "vstore_half", "vstore_halfn", "vstorea_halfn")

HANDLERS: dict[str, Handler] = {
    "OpLoad": _lower_load,
    "OpStore": _lower_store,
    "OpCopyMemory": _lower_copy,
    "OpCopyMemorySized": _lower_copy,
    "OpenCL.std.prefetch": lambda *_: None,
    **{f"OpenCL.std.{name}": _vector_load for name in _VECTOR_LOADS},
    **{f"OpenCL.std.{name}{end}": _vector_store for name in _VECTOR_STORES for end in ("", "_r")},
}
