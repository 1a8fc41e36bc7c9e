"""A register holds an image or a sampler as a handle, and one that combines them as both at once.

An image's number is in the low word, and a sampler's in the high; `Symbols.handles` has what they
stand for. A pointer to a descriptor holds the handle itself.
"""

from dataclasses import replace

import numpy as np

from lanescope.sim.interpreter.decode.builder import Builder
from lanescope.sim.interpreter.decode.flow import Frame
from lanescope.sim.interpreter.decode.symbols import Operand
from lanescope.spirv.image_types import FACES, declared_image
from lanescope.spirv.instruction import CannotRun
from lanescope.spirv.types import Type
from lanescope.trace.images import Sampler
from lanescope.trace.lanes import Argument

IMAGE_BITS = (1 << 32) - 1
_HANDING_ON = ("OpLoad", "OpCopyObject", "OpBitcast", "OpImage")


def sampler_handle(builder: Builder, sampler: Sampler) -> int:
    return _number(builder, sampler) << 32


def _number(builder: Builder, held: Argument | Sampler) -> int:
    known = builder.symbols.handles
    if held not in known:
        known.append(held)
    return known.index(held) + 1


def _handle_of(builder: Builder, argument: Argument, kind: Type) -> int:
    """For a parameter or a descriptor of this type."""
    name, image = argument.name, argument.image
    sampler = sampler_handle(builder, argument.sampler) if argument.sampler else 0
    if kind.scalar.kind == "sampler":
        return sampler
    if image is None:
        raise CannotRun(f"it takes an image, and {name} is none")
    declared = declared_image(builder.module, kind)
    has_faces = not image.layers % FACES if declared.is_arrayed else image.layers == FACES
    if declared.is_cube and not (has_faces and image.width == image.height):
        raise CannotRun(f"a cube has six square layers, and {name} is {image.size_text}")
    number = _number(builder, replace(argument, value=b""))
    return number | (sampler if kind.scalar.kind == "sampledimage" else 0)


def bind_parameter(builder: Builder, value: int, kind: Type, argument: Argument) -> None:
    register = builder.constant(np.uint64(_handle_of(builder, argument, kind)), argument.name)
    builder.bind(value, Operand(kind, (register,)))


def bind_descriptor(
    builder: Builder, value: int, pointer: Type, binding: tuple[int, int], name: str
) -> None:
    held = pointer.pointee
    assert held is not None
    handles = {
        each.binding[2]: _handle_of(builder, each, held)
        for each in builder.dispatch.arguments
        if each.binding and each.binding[:2] == binding
    }
    table = tuple(handles.get(index, 0) for index in range(max(handles, default=0) + 1))
    registers = (builder.constant(np.uint64(table[0]), name),)
    descriptors = table if held.element else None
    builder.bind(value, Operand(pointer, registers, held, descriptors=descriptors, name=name))


def possible_handles(builder: Builder, value: int) -> list[int]:
    """All that an id may hold or point to. Nearly always there is one."""
    return sorted(_followed(builder, builder.frame, value, frozenset()))


def _followed(
    builder: Builder, frame: Frame | None, value: int, seen: frozenset[tuple[Frame | None, int]]
) -> set[int]:
    made = builder.module.definitions.get(value)
    if (frame, value) in seen:
        return set()
    if made is None or frame is None or len(seen) > 256:
        raise CannotRun("which image or sampler it is given cannot be told")
    seen |= {(frame, value)}

    def any_of(values: list[int], within: Frame = frame) -> set[int]:
        return set().union(*(_followed(builder, within, each, seen) for each in values))

    if made.op == "OpFunctionParameter" and frame.call:
        given = frame.call.instruction.operands[1 + frame.function.parameters.index(made)]
        return any_of([given], frame.call.frame)
    if made.op == "OpVariable" and not builder.module.descriptor_of(value):
        code = (each for block in frame.function.blocks for each in block.instructions)
        return any_of([n.operands[1] for n in code if n.op == "OpStore" and n.operands[0] == value])
    if made.op in ("OpFunctionParameter", "OpVariable", "OpConstantSampler"):
        operand = builder.symbols.operand(frame, value) or builder.operand(value)
        return set(operand.descriptors or [int(builder.constants[operand.registers[0]])])
    if made.op.endswith("AccessChain") and len(made.operands) == 2:
        table = builder.operand(made.operands[0]).descriptors or ()
        if (index := builder.module.values.get(made.operands[1])) is None:
            return {*table, 0}
        return {table[index] if index < len(table) else 0}
    if made.op == "OpSampledImage":
        images, samplers = (any_of([each]) for each in made.operands)
        return {image & IMAGE_BITS | sampler for image in images for sampler in samplers}
    if made.op in ("OpUndef", "OpConstantNull"):
        return set()
    choices = {"OpPhi": made.operands[::2], "OpSelect": made.operands[1:]}
    if made.op in choices or made.op in _HANDING_ON:
        return any_of(choices.get(made.op, made.operands[:1]))
    raise CannotRun(f"an image or a sampler that comes from {made.op} is not supported")
