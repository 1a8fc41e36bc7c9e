"""Pointer arithmetic and casts. A pointer is a 64-bit integer: see `regions`."""

import operator
from dataclasses import replace
from functools import partial

import numpy as np

from lanescope.sim.engine.decode.builder import BOOL, POINTER, Builder, Handler
from lanescope.sim.engine.decode.symbols import Bound, Operand
from lanescope.sim.engine.machine import Machine
from lanescope.sim.engine.program import Op, Role
from lanescope.sim.engine.regions import NUMBER_SHIFT, OFFSET_BIAS
from lanescope.sim.operations.operation import Function, Value, cast, signed
from lanescope.spirv import grammar
from lanescope.spirv.blame import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import Type, scalar_type
from lanescope.trace.lanes import Allocation, Space

_LONG = scalar_type("int", 64)
_STORAGE = {Space.GLOBAL: "CrossWorkgroup", Space.LOCAL: "Workgroup", Space.PRIVATE: "Function"}
_SEMANTICS = {Space.GLOBAL: 0x200, Space.LOCAL: 0x100}


def widened(builder: Builder, value: int, op: str = "OpSConvert") -> int:
    """A slot that holds an integer as 64 bits."""
    kind = builder.operand(value).type
    if kind.kind not in ("int", "pointer"):
        raise CannotRun(f"an index should be an integer, not a {kind}")
    if kind.dtype == POINTER:
        return builder.scalar(value)
    conversion = builder.operation(op, _LONG, [kind])
    if conversion is None:
        raise CannotRun(f"an index of {kind.bits} bits is not supported")
    return builder.compute(conversion.function, [builder.scalar(value)], POINTER)


def advanced(builder: Builder, pointer: int, index: int, stride: int) -> int:
    """A slot that holds `pointer + index * stride`."""
    scale = np.uint64(stride)
    function = operator.add if stride == 1 else lambda start, count: start + count * scale
    return builder.compute(function, [pointer, index], POINTER)


def displaced(builder: Builder, pointer: int, offset: int) -> int:
    if not offset:
        return pointer
    return builder.compute(partial(operator.add, np.uint64(offset % (1 << 64))), [pointer], POINTER)


def _known(builder: Builder, value: int) -> int | None:
    """An index that is a constant, with its sign."""
    constant = builder.constants.get(builder.scalar(value))
    return None if constant is None else int(signed(constant))


def _access_chain(builder: Builder, instruction: Instruction) -> None:
    start, *indexes = instruction.operands
    base = builder.operand(start)
    kind, bounds, name = base.pointee, base.bounds, base.name
    if kind is None:
        raise CannotRun("its base should be a pointer")
    offset, scaled = 0, []  # constant bytes; then slots, each with its stride
    origin = None
    if base.descriptors is not None and indexes and kind.element:
        origin, kind = _descriptor(builder, base.descriptors, indexes.pop(0)), kind.element
    if "PtrAccess" in instruction.op:
        element, stride = indexes.pop(0), base.type.stride or kind.size
        if (known := _known(builder, element)) is None:
            scaled.append((widened(builder, element), stride))
        offset += (known or 0) * stride
        bounds = bounds if known == 0 else ()

    for index in indexes:
        known = _known(builder, index)
        if kind.kind == "struct":
            if known is None or not 0 <= known < len(kind.members):
                raise CannotRun("a struct's index should be a constant that names a member")
            offset += kind.offsets[known]
            member = builder.module.member_names.get((kind.id, known))
            kind, name = kind.members[known], member or (name and f"a member of {name}")
            continue
        if kind.element is None:
            raise CannotRun(f"it has more indexes than its base has levels: a {kind} has no parts")
        if known is not None and (0 <= known < kind.count or not kind.count):
            offset += known * kind.stride
        else:
            scaled.append((widened(builder, index), kind.stride))
            # An optimiser rewrites `((int *)tile)[i]` as `tile[0][i]`, which is no error.
            if kind.count and not builder.module.entry_point(builder.dispatch.kernel).optimised:
                bounds += (Bound(scaled[-1][0], kind.count, name or f"a {kind}"),)
        kind, name = kind.element, name and f"a row of {name}"

    result = Operand(builder.result_type(instruction), (), kind, bounds=bounds, name=name)
    if base.variable and not scaled:
        result = replace(result, variable=base.variable, offset=base.offset + offset)
    else:
        pointer = displaced(builder, builder.scalar(start) if origin is None else origin, offset)
        for slot, stride in scaled:
            pointer = advanced(builder, pointer, slot, stride)
        result = replace(result, slots=(pointer,))
    builder.bind(instruction.result, result)


def _descriptor(builder: Builder, addresses: tuple[int, ...], index: int) -> int:
    table = np.array([*addresses, 0], np.uint64)
    return builder.compute(
        lambda n: table[np.minimum(n, len(addresses))], [widened(builder, index)], POINTER
    )


def is_between_pointers(builder: Builder, instruction: Instruction) -> bool:
    source = builder.operand(instruction.operands[0]).type
    return source.pointee is not None and builder.result_type(instruction).pointee is not None


def _retype(builder: Builder, instruction: Instruction) -> None:
    """The same pointer, or the same value, under another type."""
    source, kind = builder.operand(instruction.operands[0]), builder.result_type(instruction)
    if kind.pointee is not source.type.pointee:
        source = replace(source, pointee=kind.pointee)
    builder.bind(instruction.result, replace(source, type=kind))


def _convert(builder: Builder, instruction: Instruction) -> None:
    dtype = builder.result_type(instruction).dtype
    slots = builder.slots(instruction.operands[0])
    builder.define(
        instruction, [builder.compute(partial(cast, dtype=dtype), [n], dtype) for n in slots]
    )


def _compare(builder: Builder, instruction: Instruction) -> None:
    function = operator.eq if instruction.op == "OpPtrEqual" else operator.ne
    inputs = [builder.scalar(each) for each in instruction.operands]
    builder.define(instruction, [builder.compute(function, inputs, BOOL)])


def _difference(builder: Builder, instruction: Instruction) -> None:
    pointer, dtype = (
        builder.operand(instruction.operands[0]),
        builder.result_type(instruction).dtype,
    )
    stride = pointer.type.stride or (pointer.pointee or _LONG).size
    inputs = [builder.scalar(each) for each in instruction.operands]
    slot = builder.compute(lambda a, b: cast(signed(a - b) // stride, dtype), inputs, dtype)
    builder.define(instruction, [slot])


def _ask(builder: Builder, instruction: Instruction, pointer: int, answer: Function) -> None:
    """For a result that is `answer(pointer, allocation)`; zero for a pointer into none."""
    dtype = builder.result_type(instruction).dtype

    def bind(machine: Machine, _: Op) -> Function:
        def ask(given: Value) -> Value:
            pointers = np.atleast_1d(given)
            numbers, found = pointers >> NUMBER_SHIFT, np.zeros(len(pointers), dtype)
            for number in np.unique(numbers).tolist():
                if region := machine.regions.get(number):
                    rows = numbers == number
                    found[rows] = answer(pointers[rows], region.allocation)
            return found if given.ndim else found[0]

        return ask

    builder.define(instruction, builder.act(Role.COMPUTE, bind, [pointer], [dtype]).outputs)


def _cast_if_in(builder: Builder, instruction: Instruction) -> None:
    pointer, storage = instruction.operands
    wanted = grammar.name_of("StorageClass", storage)

    def answer(pointers: Value, allocation: Allocation) -> Value:
        return pointers if _STORAGE.get(allocation.space) == wanted else 0

    _ask(builder, instruction, builder.scalar(pointer), answer)


def _fence_of(builder: Builder, instruction: Instruction) -> None:
    pointer = builder.scalar(instruction.operands[0])
    _ask(builder, instruction, pointer, lambda _, allocation: _SEMANTICS.get(allocation.space, 0))


def _array_length(builder: Builder, instruction: Instruction) -> None:
    pointer, member = instruction.operands
    block: Type = builder.operand(pointer).pointee or _LONG
    start, stride = block.offsets[member], block.members[member].stride

    def answer(pointers: Value, allocation: Allocation) -> Value:
        offsets = signed(pointers % (1 << NUMBER_SHIFT)) - OFFSET_BIAS
        return np.maximum(allocation.size_bytes - offsets - start, 0) // stride

    _ask(builder, instruction, builder.scalar(pointer), answer)


HANDLERS: dict[str, Handler] = {
    "OpAccessChain": _access_chain,
    "OpInBoundsAccessChain": _access_chain,
    "OpPtrAccessChain": _access_chain,
    "OpInBoundsPtrAccessChain": _access_chain,
    "OpCopyObject": _retype,
    "OpPtrCastToGeneric": _retype,
    "OpGenericCastToPtr": _retype,
    "OpGenericCastToPtrExplicit": _cast_if_in,
    "OpGenericPtrMemSemantics": _fence_of,
    "OpConvertPtrToU": _convert,
    "OpConvertUToPtr": _convert,
    "OpPtrEqual": _compare,
    "OpPtrNotEqual": _compare,
    "OpPtrDiff": _difference,
    "OpArrayLength": _array_length,
}
