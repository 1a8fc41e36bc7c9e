"""Variables and kernel parameters: where each lives, and what it starts with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.sim.interpreter.decode import accesses
from lanescope.sim.interpreter.decode.builder import BOOL, Builder, Handler, dtypes_of
from lanescope.sim.interpreter.decode.built_ins import built_in_registers
from lanescope.sim.interpreter.decode.images import handles
from lanescope.sim.interpreter.decode.symbols import Operand, Variable
from lanescope.sim.interpreter.regions import address_of
from lanescope.sim.operations.operation import Value
from lanescope.spirv.element_types import element_dtype, struct_of
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.module import Instruction, Module, Parameter
from lanescope.spirv.types import Type
from lanescope.trace.lanes import Allocation, Argument, Space
from lanescope.trace.table import NONE

_MOST_COMPONENTS_IN_SLOTS = 64
_MAX_VARIABLE_BYTES = 1 << 30
_SPACES = {
    "CrossWorkgroup": Space.GLOBAL,
    "UniformConstant": Space.CONSTANT,
    "PushConstant": Space.CONSTANT,
    "Workgroup": Space.LOCAL,
}


def _lower_variable(builder: Builder, instruction: Instruction) -> None:
    pointer, value = builder.result_type(instruction), instruction.result
    held = _pointee(pointer)
    binding = builder.module.descriptor_of(value)
    if binding and held.is_image:
        name = variable_name(builder.module, value)
        handles.bind_descriptor(builder, value, pointer, binding, name)
    elif binding:
        _bind_descriptor(builder, value, pointer, binding)
    elif pointer.storage in _SPACES and not builder.module.built_in(value):
        _declare_shared(builder, instruction, pointer)
    elif pointer.storage in ("Uniform", "StorageBuffer"):
        raise CannotRun(
            f"{variable_name(builder.module, value)} has no Binding, so it can be given no buffer"
        )
    else:
        in_memory = held.components > _MOST_COMPONENTS_IN_SLOTS
        declare_private(builder, value, pointer, in_memory=in_memory)
        if built_in := builder.module.built_in(value):
            label = variable_name(builder.module, value) if builder.module.is_cuda else ""
            accesses.store(builder, value, built_in_registers(builder, built_in, held, label))
        elif instruction.used:
            accesses.store(builder, value, builder.registers(instruction.used[0]))


def declare_private(
    builder: Builder,
    value: int,
    pointer: Type,
    *,
    in_memory: bool,
    initial: NDArray[np.uint8] | None = None,
) -> None:
    held = _pointee(pointer)
    variable = Variable(value, builder.frame, variable_name(builder.module, value), held)
    builder.symbols.variables.append(variable)
    if in_memory or (builder.frame, value) in builder.escaped:
        variable.number = builder.allocate(
            _allocation(builder, value, held, Space.PRIVATE, initial)
        )
        _bind_address(builder, value, pointer, variable.number)
        return
    variable.registers = builder.new_registers(dtypes_of(held))
    variable.assigned = builder.new_registers([BOOL] * len(variable.registers))
    for register, flag, zero in zip(
        variable.registers, variable.assigned, builder.zeros(held), strict=True
    ):
        builder.move(register, zero).detail = variable
        builder.move(flag, builder.constant(np.False_))
    builder.bind(value, Operand(pointer, (), held, variable, name=variable.name))


def bind_parameter(builder: Builder, parameter: Parameter, index: int) -> None:
    kind = builder.module.type_of(parameter.id)  # Instructions count in this pointee.
    argument, inputs = builder.dispatch.arguments[index], builder.inputs
    if kind.is_image:
        handles.bind_parameter(builder, parameter.id, kind, argument)
    elif parameter.by_value:
        inputs.structs[len(builder.allocations)] = index
        given = np.frombuffer(argument.value, np.uint8)
        declare_private(builder, parameter.id, kind, in_memory=True, initial=given)
    elif kind.pointee is not None:
        register = builder.argument(argument_address(argument, builder.numbers), parameter.name)
        inputs.pointers[register] = index
        if "restrict" in parameter.qualifiers:
            inputs.restricted.append(index)
        builder.bind(parameter.id, Operand(kind, (register,), kind.pointee, name=parameter.name))
    elif len(argument.value) < kind.size:
        raise CannotRun(f"it takes {kind.size} bytes, but was given {len(argument.value)}")
    else:
        numbers = {
            builder.argument(argument_number(argument, at, leaf.dtype), parameter.name): (index, at)
            for at, leaf in kind.leaves
        }
        inputs.numbers.update(numbers)
        builder.bind(parameter.id, Operand(kind, tuple(numbers)))


def argument_address(argument: Argument, numbers: list[int]) -> np.uint64:
    if argument.value or argument.allocation == NONE:
        return np.uint64(int.from_bytes(argument.value[:8], "little"))
    return address_of(numbers[argument.allocation], argument.offset_bytes)


def argument_number(argument: Argument, offset: int, dtype: np.dtype[Any]) -> Value:
    return np.frombuffer(argument.value, dtype, 1, offset)[0]


def _declare_shared(builder: Builder, instruction: Instruction, pointer: Type) -> None:
    value, held, space = instruction.result, _pointee(pointer), _SPACES[pointer.storage]
    allocation = _allocation(builder, value, held, space, None)
    if space is Space.GLOBAL:
        builder.program_variables.append(len(builder.allocations))
    # Before its initialiser is read, which may hold its address.
    _bind_address(builder, value, pointer, builder.allocate(allocation, value))
    if space is Space.LOCAL:
        return
    allocation.initial = np.zeros(held.size, np.uint8)
    if pointer.storage == "PushConstant":
        builder.inputs.push_constants.append(len(builder.allocations) - 1)
        given = builder.dispatch.push_constants[: held.size]
        if len(given) < max((offset + leaf.size for offset, leaf in held.leaves), default=0):
            raise CannotRun(f"it needs {held.size} bytes of push constants, but has {len(given)}")
        allocation.initial[: len(given)] = np.frombuffer(given, np.uint8)
    elif instruction.used:
        _write_constant(builder, instruction.used[0], held, allocation.initial)


def _write_constant(builder: Builder, value: int, kind: Type, target: NDArray[np.uint8]) -> None:
    """Part by part, as a table may have more components than there can be registers."""
    definition = builder.module.definitions.get(value)
    if definition and definition.op in ("OpConstantNull", "OpUndef"):
        return
    if definition and definition.op == "OpConstantComposite":
        if len(definition.operands) > (len(kind.offsets) or kind.count):
            raise CannotRun(f"its initialiser has more parts than a {kind}")
        for index, part in enumerate(definition.operands):
            is_struct = kind.kind == "struct"
            offset = kind.offsets[index] if is_struct else index * kind.stride
            inner = kind.members[index] if is_struct else kind.element
            assert inner is not None
            _write_constant(builder, part, inner, target[offset:])
        return
    values = [builder.constants.get(register) for register in builder.registers(value)]
    if len(values) != kind.components or any(each is None for each in values):
        raise CannotRun(f"its initialiser is not a constant {kind}")
    for (offset, leaf), number in zip(kind.leaves, values, strict=True):
        target[offset : offset + leaf.size].view(leaf.dtype)[0] = number


def _bind_descriptor(builder: Builder, value: int, pointer: Type, binding: tuple[int, int]) -> None:
    """One that was given no buffer is a null pointer."""
    addresses = {
        each.binding[2]: int(argument_address(each, builder.numbers))
        for each in builder.dispatch.arguments
        if each.binding and each.binding[:2] == binding
    }
    held, name = _pointee(pointer), variable_name(builder.module, value)
    is_array = _is_array_of_buffers(builder.module, held, len(addresses))
    table = tuple(addresses.get(index, 0) for index in range(max(addresses, default=0) + 1))
    registers = (builder.constant(np.uint64(table[0]), name),)
    builder.bind(
        value, Operand(pointer, registers, held, descriptors=table if is_array else None, name=name)
    )


def _is_array_of_buffers(module: Module, held: Type, buffers_bound: int) -> bool:
    """Whether an array of structs has a buffer for each element, and not one for the whole.

    The struct's decoration says so. Hand-written modules leave that out, but bind several buffers.
    """
    if held.element is None or held.element.kind != "struct":
        return False
    decorations = module.decorations.get(held.element.id, {})
    return "Block" in decorations or "BufferBlock" in decorations or buffers_bound > 1


def _bind_address(builder: Builder, value: int, pointer: Type, number: int) -> None:
    name = variable_name(builder.module, value)
    register = builder.constant(address_of(number), f"&{name}")
    builder.bind(value, Operand(pointer, (register,), pointer.pointee, name=name))


def _allocation(
    builder: Builder, value: int, held: Type, space: Space, initial: NDArray[np.uint8] | None
) -> Allocation:
    name = variable_name(builder.module, value)
    if held.size > _MAX_VARIABLE_BYTES:
        raise CannotRun(f"{name} takes {held.size:,} bytes, which is too much to simulate")
    source = builder.module.source_variables.get(value)
    signed = source.signed if source else None
    dtype, struct = element_dtype(held, signed), struct_of(builder.module, held, signed)
    shape: tuple[int, ...] = ()
    if held.kind == "array" and held.element and held.element.kind == "array":
        shape = (held.count, held.stride // dtype.itemsize)
    writable = space is not Space.CONSTANT
    return Allocation(
        name, space, held.size, dtype.name, shape, initial=initial, writable=writable, struct=struct
    )


def variable_name(module: Module, value: int) -> str:
    if source := module.source_variables.get(value):
        return source.name
    if name := module.names.get(value):
        return name.removeprefix("__spirv_BuiltIn")
    return module.built_in(value) or module.format_id(value)


def _pointee(pointer: Type) -> Type:
    if pointer.pointee is None:
        raise CannotRun("a variable's type should be a pointer")
    return pointer.pointee


HANDLERS: dict[str, Handler] = {"OpVariable": _lower_variable}
