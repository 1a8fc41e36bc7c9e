"""Turns a job's arguments and descriptors into a dispatch's arguments and allocations."""

from functools import lru_cache
from typing import Any

import numpy as np

from lanescope.sim.job import (
    ArgumentValue,
    Binding,
    Buffer,
    Descriptor,
    ImageView,
    Job,
    LocalMemory,
    Pointer,
    RealAddress,
    sparing_copy,
)
from lanescope.spirv.element_types import element_dtype, is_signed, struct_of
from lanescope.spirv.module import EntryPoint, Module, Parameter
from lanescope.spirv.reader import specialise
from lanescope.spirv.types import Type
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image, Sampler
from lanescope.trace.lanes import Allocation, Argument, Space
from lanescope.trace.table import NONE

_MAX_BUFFERS = 1 << 14  # with the kernel's variables, they are numbered in 16 bits
_MAX_BUFFER_BYTES = 1 << 32  # offsets are recorded in 32 bits


def specialised(module: Module, values: dict[int, bytes]) -> Module:
    """The module with these bytes for its specialisation constants, by SpecId."""
    bits = {key: int.from_bytes(value, "little") for key, value in values.items()}
    return _specialised(module, tuple((module.specialisation | bits).items()))


@lru_cache(16)
def _specialised(module: Module, bits: tuple[tuple[int, int], ...]) -> Module:
    """Launches that get the same module share its decoding."""
    return specialise(module, dict(bits))


class Bindings:
    """A job's arguments, checked against the kernel's parameters, and the memory that they name."""

    def __init__(self, job: Job, module: Module, entry: EntryPoint) -> None:
        self.arguments: list[Argument] = []
        self.allocations: list[Allocation] = []
        self.rows: dict[Buffer, int] = {}  # in `allocations`
        self._module = module
        if len(job.arguments) != len(entry.parameters):
            raise InputError(
                f"{entry.name} takes {len(entry.parameters)} arguments, "
                f"but was given {len(job.arguments)}"
            )
        for parameter, given in zip(entry.parameters, job.arguments, strict=True):
            self.arguments.append(self._argument(parameter, given))
        for binding, bound in sorted(job.descriptors.items()):
            self.arguments.append(self._descriptor(binding, bound))
        for buffer in job.reached:
            row = self._allocate(buffer, Space.GLOBAL, np.dtype(np.uint8))
            self.arguments.append(Argument(buffer.name, allocation=row))
        if len(self.allocations) > _MAX_BUFFERS:
            raise InputError(f"{entry.name} can reach more than {_MAX_BUFFERS:,} buffers")
        self._name_images()

    def _argument(self, parameter: Parameter, given: ArgumentValue) -> Argument:
        kind, name = parameter.type, parameter.name
        argument = Argument(name, parameter.type_name)
        if kind.kind == "sampler" and isinstance(given, Sampler):
            argument.sampler = given
            return argument
        if kind.kind == "image":
            if not isinstance(given, ImageView):
                raise InputError(f"{name} is an image, and needs one")
            return self._with_image(argument, given)
        if kind.pointee is None or parameter.by_value:
            argument.value = _sized(name, given, kind.pointee or kind)
            return argument

        signed = is_signed(self._module, parameter)
        dtype = element_dtype(kind.pointee, signed)
        if kind.storage == "Workgroup":
            if not isinstance(given, LocalMemory):
                raise InputError(f"{name} points to local memory, and needs a size in bytes")
            argument.allocation = len(self.allocations)
            self.allocations.append(Allocation(name, Space.LOCAL, given.size_bytes, dtype.name))
        elif isinstance(given, Pointer):
            space = Space.CONSTANT if kind.storage == "UniformConstant" else Space.GLOBAL
            argument.allocation = self._allocate(given.buffer, space, dtype)
            argument.offset_bytes = given.offset_bytes
            if given.buffer.address:
                argument.value = (given.buffer.address + given.offset_bytes).to_bytes(8, "little")
        elif isinstance(given, RealAddress):
            argument.value = given.address.to_bytes(8, "little")
        elif given is not None:
            raise InputError(f"{name} points to global memory, and needs a buffer")
        struct = struct_of(self._module, kind.pointee, signed)
        if struct and argument.allocation != NONE and not argument.offset_bytes % struct.size_bytes:
            self.allocations[argument.allocation].struct = struct
        return argument

    def _descriptor(self, binding: Binding, bound: Descriptor) -> Argument:
        if isinstance(bound, Sampler):
            return Argument("sampler", binding=binding, sampler=bound)
        if isinstance(bound, ImageView):
            return self._with_image(Argument(bound.buffer.name, binding=binding), bound)
        held = self._descriptor_type(binding)
        buffer, offset = (
            (bound, 0) if isinstance(bound, Buffer) else (bound.buffer, bound.offset_bytes)
        )
        row = self._allocate(buffer, Space.GLOBAL, element_dtype(held or Type("void")))
        self.allocations[row].struct = (
            struct_of(self._module, held) if held and not offset else None
        )
        return Argument(buffer.name, allocation=row, offset_bytes=offset, binding=binding)

    def _with_image(self, argument: Argument, view: ImageView) -> Argument:
        image, room = view.image, len(view.buffer.data) - view.offset_bytes
        if image.size_bytes > room:
            raise InputError(
                f"{argument.name} is an image of {image.size_bytes:,} bytes, "
                f"but {view.buffer.name} has only {room:,} for it"
            )
        argument.allocation = self._allocate(view.buffer, Space.GLOBAL, image.format.dtype)
        argument.offset_bytes = view.offset_bytes
        argument.image, argument.sampler = image, view.sampler
        return argument

    def _name_images(self) -> None:
        """Memory that the kernel has only as one image is known by its texels."""
        views: dict[int, set[Image | None]] = {}
        for each in self.arguments:
            views.setdefault(each.allocation, set()).add(None if each.offset_bytes else each.image)
        for row, (image, *others) in views.items():
            if image and not others:
                memory = self.allocations[row]
                memory.image, memory.dtype, memory.struct = image, image.format.dtype.name, None

    def _allocate(self, buffer: Buffer, space: Space, dtype: np.dtype[Any]) -> int:
        """A buffer that is given twice is one allocation."""
        row = self.rows.get(buffer, NONE)
        if row == NONE:
            if len(buffer.data) >= _MAX_BUFFER_BYTES:
                raise InputError(f"{buffer.name} is too large to simulate: the limit is 4 GiB")
            row = self.rows[buffer] = len(self.allocations)
            self.allocations.append(allocation_of(buffer, space, buffer.dtype or dtype.name))
        elif space is Space.GLOBAL:
            self.allocations[row].space = space
            self.allocations[row].writable = buffer.writable
        return row

    def _descriptor_type(self, binding: Binding) -> Type | None:
        for variable in self._module.variables:
            if self._module.descriptor_of(variable.result) == binding[:2]:
                return self._module.types[variable.type].pointee
        return None


def allocation_of(buffer: Buffer, space: Space, dtype: str) -> Allocation:
    defined = buffer.defined
    return Allocation(
        buffer.name,
        space,
        len(buffer.data),
        dtype,
        buffer.shape,
        buffer.index,
        buffer.offset_bytes,
        initial=buffer.frozen(),
        defined=None if defined is None or defined.all() else sparing_copy(defined),
        readable=buffer.readable,
        writable=buffer.writable and space is Space.GLOBAL,
        struct=buffer.struct,
        address=buffer.address,
    )


def _sized(name: str, given: ArgumentValue, kind: Type) -> bytes:
    """Three components may come without the padding of a fourth."""
    if not isinstance(given, bytes):
        raise InputError(f"{name} is passed by value, and needs a value, not memory")
    unpadded = kind.count * kind.stride if kind.kind == "vector" else kind.size
    if len(given) not in (kind.size, unpadded):
        raise InputError(f"{name} takes {kind.size} bytes, but was given {len(given)}")
    return given.ljust(kind.size, b"\0")
