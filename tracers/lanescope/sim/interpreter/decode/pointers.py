"""Pointer arithmetic and casts. A pointer is a 64-bit integer: see `regions`."""

from dataclasses import replace

from lanescope.sim.interpreter.decode.builder import BOOL, POINTER, Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.symbols import Bound, Operand
from lanescope.sim.interpreter.program import Opcode
from lanescope.sim.operations.operation import signed
from lanescope.spirv import grammar
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction
from lanescope.spirv.types import Type, scalar_type

_ADDRESSED = ("CrossWorkgroup", "UniformConstant", "Generic")
_LONG = scalar_type("int", 64)


def widened(builder: Builder, value: int, op: str = "OpSConvert") -> int:
    """A register that holds an integer as 64 bits."""
    kind = builder.operand(value).type
    if kind.kind not in ("int", "pointer"):
        raise CannotRun(f"an index should be an integer, not a {kind}")
    if kind.dtype == POINTER:
        return builder.scalar(value)
    conversion = builder.formula(op, _LONG, [kind])
    if conversion is None:
        raise CannotRun(f"an index of {kind.bits} bits is not supported")
    return builder.compute(Opcode.COMPUTE, [builder.scalar(value)], POINTER, conversion)


def advanced(builder: Builder, pointer: int, index: int, stride: int) -> int:
    """A register that holds `pointer + index * stride`."""
    return builder.compute(Opcode.ADVANCE, [pointer, index], POINTER, stride)


def displaced(builder: Builder, pointer: int, offset: int) -> int:
    if not offset:
        return pointer
    return builder.compute(Opcode.DISPLACE, [pointer], POINTER, offset % (1 << 64))


def resolved(builder: Builder, pointer: int, register: int) -> int:
    """A register to access memory through. The one given holds the id `pointer`, or is near it."""
    operand = builder.operand(pointer)
    if not builder.has_addresses or operand.type.storage not in _ADDRESSED:
        return register
    inputs = [register, operand.base or builder.pointer(pointer)]
    return builder.act(Opcode.RESOLVE, inputs, [POINTER]).outputs[0]


class _Chain:
    """Follows an access chain's indexes from its base. Constant ones cost no operation."""

    def __init__(self, builder: Builder, base: Operand) -> None:
        if base.pointee is None:
            raise CannotRun("its base should be a pointer")
        self.builder = builder
        self._in_registers = base.variable is not None
        self.kind, self.bounds, self.name = base.pointee, base.bounds, base.name
        self.offset = 0  # in bytes, from the constant indexes
        self.scaled: list[tuple[int, int]] = []  # each other index's register, and its stride

    def _known(self, index: int) -> int | None:
        """An index that is a constant, with its sign.

        An argument counts only where that keeps a variable in registers: each value of it then
        needs its own decoding.
        """
        builder, register = self.builder, self.builder.integer(index)
        constant = builder.constants.get(register)
        if register in builder.inputs.numbers or register in builder.inputs.pointers:
            if not self._in_registers:
                return None
            builder.inputs.folded[register] = constant
        return None if constant is None else int(signed(constant))

    def move_along(self, index: int, stride: int) -> None:
        """Pointer arithmetic, after which the pointer need not be in the element that it was."""
        known = self._known(index)
        if known is None:
            self.scaled.append((widened(self.builder, index), stride))
        else:
            self.offset += known * stride
        if known != 0:
            self.bounds = ()

    def enter_member(self, index: int) -> None:
        struct, known = self.kind, self._known(index)
        if known is None or not 0 <= known < len(struct.members):
            raise CannotRun("a struct's index should be a constant that names a member")
        member = self.builder.module.member_names.get((struct.id, known))
        self.offset += struct.offsets[known]
        self.kind = struct.members[known]
        self.name = member or (self.name and f"a member of {self.name}")

    def enter_element(self, index: int) -> None:
        builder, array, known = self.builder, self.kind, self._known(index)
        if array.element is None or array.kind == "function":
            raise CannotRun(f"it has more indexes than its base has levels: a {array} has no parts")
        if known is not None and (0 <= known < array.count or not array.count):
            self.offset += known * array.stride
        else:
            register = widened(builder, index)
            self.scaled.append((register, array.stride))
            # An optimiser rewrites `((int *)tile)[i]` as `tile[0][i]`, which is no error.
            if array.count and not builder.entry.optimised:
                self.bounds += (Bound(register, array.count, self.name or f"a {array}"),)
        self.kind, self.name = array.element, self.name and f"a row of {self.name}"


def _access_chain(builder: Builder, instruction: Instruction) -> None:
    start, *indexes = instruction.operands
    base = builder.operand(start)
    chain, buffer = _Chain(builder, base), None
    if base.descriptors is not None and indexes and chain.kind.element:
        buffer = _descriptor(builder, base.descriptors, indexes.pop(0))
        chain.kind = chain.kind.element
    if "PtrAccess" in instruction.op:
        if not indexes:
            raise CannotRun("it needs an element's index")
        chain.move_along(indexes.pop(0), base.type.stride or chain.kind.size)
    for index in indexes:
        if chain.kind.kind == "struct":
            chain.enter_member(index)
        else:
            chain.enter_element(index)

    kind = builder.result_type(instruction)
    if kind.kind != "pointer":
        raise CannotRun(f"it gives a pointer, not a {kind}")
    result = Operand(kind, (), chain.kind, bounds=chain.bounds, name=chain.name)
    if base.variable and not chain.scaled:  # It still points to known registers.
        result = replace(result, variable=base.variable, offset=base.offset + chain.offset)
    else:
        origin = builder.scalar(start) if buffer is None else buffer
        pointer = displaced(builder, origin, chain.offset)
        for register, stride in chain.scaled:
            pointer = advanced(builder, pointer, register, stride)
        result = replace(result, registers=(pointer,), base=base.base or origin)
    builder.bind(instruction.result, result)


def _descriptor(builder: Builder, addresses: tuple[int, ...], index: int) -> int:
    """A register that points to one of an array of buffers. Past the last, it is null."""
    return builder.compute(Opcode.DESCRIPTOR, [widened(builder, index)], POINTER, addresses)


def is_between_pointers(builder: Builder, instruction: Instruction) -> bool:
    source = builder.operand(instruction.operands[0]).type
    return source.pointee is not None and builder.result_type(instruction).pointee is not None


def _retype(builder: Builder, instruction: Instruction) -> None:
    """The same pointer, or the same value, under another type."""
    source, kind = builder.operand(instruction.operands[0]), builder.result_type(instruction)
    if dtypes_of(kind) != dtypes_of(source.type) or (source.variable and not kind.pointee):
        raise CannotRun(f"it cannot give a {kind} from a {source.type}")
    if kind.pointee is not source.type.pointee:
        source = replace(source, pointee=kind.pointee)
    builder.bind(instruction.result, replace(source, type=kind))


def _convert(builder: Builder, instruction: Instruction) -> None:
    dtype = builder.result_dtype(instruction)
    registers = builder.registers(instruction.operands[0])
    builder.define(instruction, [builder.compute(Opcode.CAST, [n], dtype) for n in registers])


def _compare(builder: Builder, instruction: Instruction) -> None:
    equal = instruction.op == "OpPtrEqual"
    inputs = [builder.scalar(each) for each in instruction.operands]
    builder.define(instruction, [builder.compute(Opcode.SAME_POINTER, inputs, BOOL, equal)])


def _difference(builder: Builder, instruction: Instruction) -> None:
    pointer = builder.operand(instruction.operands[0])
    dtype = builder.result_dtype(instruction)
    stride = pointer.type.stride or (pointer.pointee or _LONG).size
    inputs = [builder.pointer(each) for each in instruction.operands]
    register = builder.compute(Opcode.POINTER_DIFFERENCE, inputs, dtype, stride)
    builder.define(instruction, [register])


def _ask(builder: Builder, instruction: Instruction, opcode: Opcode, detail: object = None) -> None:
    """About the allocation that its first operand points into."""
    pointer, dtype = builder.pointer(instruction.operands[0]), builder.result_dtype(instruction)
    inner = resolved(builder, instruction.operands[0], pointer)
    (answer,) = builder.act(opcode, [inner], [dtype], detail).outputs
    if opcode is Opcode.CAST_IF_IN and inner != pointer:  # It must stay a real address.
        answer = builder.compute(Opcode.PICK, [answer, answer, pointer], dtype)
    builder.define(instruction, [answer])


def _cast_if_in(builder: Builder, instruction: Instruction) -> None:
    wanted = grammar.name_of("StorageClass", instruction.operands[1])
    _ask(builder, instruction, Opcode.CAST_IF_IN, wanted)


def _fence_of(builder: Builder, instruction: Instruction) -> None:
    _ask(builder, instruction, Opcode.FENCE_OF)


def _array_length(builder: Builder, instruction: Instruction) -> None:
    pointer, member = instruction.operands
    block: Type = builder.operand(pointer).pointee or _LONG
    if member >= len(block.offsets) or block.members[member].kind != "runtime_array":
        raise CannotRun(f"member {member} of a {block} is not an array without a length")
    start, stride = block.offsets[member], block.members[member].stride
    _ask(builder, instruction, Opcode.ARRAY_LENGTH, (start, stride))


HANDLERS: dict[str, Handler] = {
    "OpAccessChain": _access_chain,
    "OpInBoundsAccessChain": _access_chain,
    "OpPtrAccessChain": _access_chain,
    "OpInBoundsPtrAccessChain": _access_chain,
    "OpCopyObject": _retype,
    "OpExpectKHR": _retype,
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
