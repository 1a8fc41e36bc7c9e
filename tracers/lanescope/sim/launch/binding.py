"""Turns a launch's dispatches into the engine's jobs: finds each parameter its value."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lanescope.sim.interpreter.bindings import specialised
from lanescope.sim.job import (
    SCHEDULES,
    ArgumentValue,
    Binding,
    Buffer,
    Descriptor,
    ImageView,
    Job,
    LocalMemory,
    Pointer,
)
from lanescope.sim.launch.buffers import make_buffer, variable_buffer
from lanescope.sim.launch.elements import Element, element_of, pack
from lanescope.sim.launch.images import describe, make_image
from lanescope.sim.launch.model import ArgumentSpec, BufferAt, DispatchSpec, ImageSpec, Launch
from lanescope.sim.launch.sizes import check_cuda_launch, geometry_of, triple
from lanescope.spirv.element_types import is_signed
from lanescope.spirv.image_types import DeclaredImage, declared_image
from lanescope.spirv.module import SHARED_BYTES, EntryPoint, Module, Parameter
from lanescope.spirv.types import Type
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.images import Sampler

_MOST_STATIC_SHARED_BYTES = 48 << 10
_GIVEN_BY_HOST = ("UniformConstant", "CrossWorkgroup")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Starts the message of any InputError with its subject."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def parameter_element(module: Module, parameter: Parameter) -> Element:
    """What a parameter holds or points to, with the sign that the source gave it."""
    held = parameter.type.pointee or parameter.type
    return element_of(module, held, is_signed(module, parameter))


class Resource(NamedTuple):
    """A shader's variable that takes a buffer."""

    variable: int
    place: tuple[int, int]  # its descriptor set and binding
    held: Type
    names: list[str]  # that a launch may call it: its own, its last member's and its block's


class Binder:
    """Makes each buffer when a dispatch first names it, which is when its type is known."""

    def __init__(self, launch: Launch) -> None:
        if launch.schedule not in SCHEDULES:
            hint = did_you_mean(launch.schedule, SCHEDULES)
            raise InputError(f"there is no schedule called {launch.schedule!r}{hint}")
        self.launch = launch
        self.device = launch.device_model()
        self.buffers: dict[str, Buffer] = {}
        self.images: dict[str, ImageView] = {}
        self._owners = [*launch.buffers, *(k for k, v in launch.images.items() if not v.over)]
        self.program_variables: dict[bytes, dict[str, Buffer]] = {}

    def buffer(self, name: str, pointed_at: Element | None = None) -> Buffer:
        """An image's name gives the memory that holds it."""
        specs = self.launch.buffers
        if name in self.launch.images:
            return self.image(name).buffer
        if name not in specs:
            raise InputError(f"there is no buffer called {name!r}{did_you_mean(name, list(specs))}")
        if name not in self.buffers:
            with about(f"buffer {name}"):
                self.buffers[name] = make_buffer(name, specs[name], pointed_at)
            self.buffers[name].index = list(specs).index(name)
        return self.buffers[name]

    def every_buffer(self) -> list[Buffer]:
        """By their indexes. Ask once the jobs are made, for those give them their types."""
        for name in self.launch.images:
            self.image(name)
        return [self.buffer(name) for name in self._owners]

    def image(self, name: str, declared: DeclaredImage | None = None) -> ImageView:
        specs = self.launch.images
        if name not in specs:
            hint = did_you_mean(name, list(specs)) or "; give it under [images]"
            raise InputError(f"there is no image called {name!r}{hint}")
        if name not in self.images:
            with about(f"image {name}"):
                self.images[name] = self._view(name, specs[name], declared)
        return self.images[name]

    def _view(self, name: str, spec: ImageSpec, declared: DeclaredImage | None) -> ImageView:
        if name in self.launch.buffers:
            raise InputError("a buffer has that name too")
        sampler = self.sampler(spec.sampler) if spec.sampler else None
        if spec.over is None:
            image, buffer = make_image(name, spec, declared)
            buffer.index = self._owners.index(name)
            return ImageView(self.buffers.setdefault(name, buffer), image, 0, sampler)
        owner, start, image = spec.over.buffer, spec.over.offset_bytes, describe(spec, declared)
        if owner not in self._owners:
            hint = did_you_mean(owner, self._owners)
            raise InputError(f"there is no buffer or image {owner!r} with memory of its own{hint}")
        buffer = self.buffer(owner, Element(image.format.dtype))
        if (end := start + image.size_bytes) > len(buffer.data):
            raise InputError(f"it ends at byte {end:,}, but {owner} has {len(buffer.data):,}")
        return ImageView(buffer, image, start, sampler)

    def sampler(self, name: str) -> Sampler:
        if name not in (known := self.launch.samplers):
            hint = did_you_mean(name, list(known)) or "; give it under [samplers]"
            raise InputError(f"there is no sampler called {name!r}{hint}")
        return known[name]

    def _opaque(self, module: Module, of: Type, name: str) -> ImageView | Sampler:
        if of.scalar.kind == "sampler":
            return self.sampler(name)
        return self.image(name, declared_image(module, of))

    def job(self, spec: DispatchSpec) -> Job:
        launch, module = self.launch, self.launch.module_of(spec)
        constants = _constants(module, spec)
        special = specialised(module, constants)
        entry = special.entry_point(spec.kernel)
        with about(entry.name):
            geometry = geometry_of(spec, entry, self.device)
            takes = [each.name for each in entry.parameters]
            takes += [name for each in resources_of(special) for name in each.names]
            for name in spec.arguments:
                if name not in takes:
                    raise InputError(f"it has no parameter {name!r}{did_you_mean(name, takes)}")
            if module.is_cuda:
                check_cuda_launch(geometry, spec)
                if self.device.vendor == "NVIDIA":
                    _check_static_shared(module, entry)
            return Job(
                module,
                entry.name,
                geometry.global_size,
                geometry.local_size,
                self.device,
                geometry.offset,
                geometry.dimensions,
                arguments=[self.argument(module, each, spec) for each in entry.parameters],
                descriptors=self.descriptors(special, entry, spec),
                push_constants=_push_constants(special, entry, spec),
                specialisation=constants,
                program_variables=self.variables(module, entry, spec),
                schedule=launch.schedule,
                seed=launch.seed,
                registers=launch.registers,
                max_steps=launch.max_steps,
                max_bytes=launch.max_bytes,
                halt_on_fault=launch.halt_on_fault,
                items_off=[triple(item, 0) for item in spec.items_off],
            )

    def variables(self, module: Module, entry: EntryPoint, spec: DispatchSpec) -> dict[str, Buffer]:
        """A `__constant__` or `__device__` variable is the buffer of its name, unless the kernel
        has a parameter so named."""
        key = spec.program.content if module.is_cuda else module.content
        found = self.program_variables.setdefault(key, {})
        wanted = self.launch.buffers.keys() - found - {each.name for each in entry.parameters}
        for each in module.variables if module.is_cuda else ():
            name, pointer = module.names.get(each.result, ""), module.types[each.type]
            if name in wanted and pointer.storage in _GIVEN_BY_HOST:
                with about(f"buffer {name}"):
                    made = variable_buffer(module, each.result, self.launch.buffers[name])
                    made.index = list(self.launch.buffers).index(name)
                    found[name] = self.buffers.setdefault(name, made)
                    if len(found[name].data) != len(made.data):
                        raise InputError("it is a variable too, and must have that one's size")
        return found

    def argument(self, module: Module, parameter: Parameter, spec: DispatchSpec) -> ArgumentValue:
        name, of = parameter.name, parameter.type
        given: ArgumentSpec = spec.arguments.get(name, name)
        with about(f"parameter {name} ({parameter.type_name})"):
            if of.kind in ("pipe", "queue"):
                raise InputError(f"the simulator does not support {of.kind}s")
            if of.is_image:
                if not isinstance(given, str):
                    raise InputError(f"give it the name of one of the [{of.kind}s]")
                return self._opaque(module, of, given)
            if of.storage == "Workgroup":
                if not isinstance(given, LocalMemory):
                    raise InputError(f"give its bytes under [args], as {name} = {{ local = 256 }}")
                return given
            if of.kind != "pointer" or parameter.by_value:
                if not isinstance(given, int | float | tuple | bytes):
                    raise InputError(f"give its value under [args], as {name} = 1")
                return pack(given, of.pointee or of)
            if given is None:
                return None
            if isinstance(given, str):
                given = BufferAt(given, 0)
            if not isinstance(given, BufferAt):
                raise InputError(f'give it a buffer\'s name, as {name} = "data"')
            buffer = self.buffer(given.buffer, parameter_element(module, parameter))
            if not 0 <= given.offset_bytes <= len(buffer.data):
                raise InputError(f"the offset {given.offset_bytes} is outside {buffer.name}")
            return Pointer(buffer, given.offset_bytes)

    def descriptors(
        self, module: Module, entry: EntryPoint, spec: DispatchSpec
    ) -> dict[Binding, Descriptor]:
        names = dict(spec.descriptors or {})
        types: dict[tuple[int, int], Type] = {}
        for resource in resources_of(module):
            types.setdefault(resource.place, resource.held)
            if (name := self._buffer_name_for(resource, spec)) is not None:
                names[*resource.place, 0] = name
            elif spec.descriptors is None and resource.variable in _used_by(module, entry):
                descriptor_set, binding = resource.place
                noun = "an image or a sampler" if resource.held.is_image else "a buffer"
                raise InputError(
                    f"nothing is bound to {resource.names[0]} (set {descriptor_set}, binding "
                    f"{binding}); give {noun} that name, or bind one under [descriptors]"
                )
        return {at: self._bound(module, types.get(at[:2]), name) for at, name in names.items()}

    def _bound(self, module: Module, of: Type | None, name: str) -> Descriptor:
        """`of` is None where the shader has no such binding."""
        if of and of.is_image:
            return self._opaque(module, of, name)
        if of is None and name in self.launch.samplers:
            return self.sampler(name)
        return self.buffer(name, element_of(module, of, None) if of else None)

    def _buffer_name_for(self, resource: Resource, spec: DispatchSpec) -> str | None:
        """The one under [args], or else, if there are no [descriptors], one of its own names."""
        for name in resource.names:
            if name in spec.arguments:
                if not isinstance(given := spec.arguments[name], str):
                    raise InputError(f"{name} takes a buffer's name, not {given!r}")
                return given
        if spec.descriptors is not None:
            return None
        launch, held = self.launch, resource.held
        opaque = launch.samplers if held.scalar.kind == "sampler" else launch.images
        known = opaque if held.is_image else launch.buffers
        return next((name for name in resource.names if name in known), None)


def _held_by(module: Module, variable: int) -> Type:
    of = module.type_of(variable)
    return of.pointee or of


def resources_of(module: Module) -> list[Resource]:
    found: list[Resource] = []
    taken: set[str] = set()
    for each in module.variables:
        if place := module.descriptor_of(each.result):
            block = _held_by(module, each.result)
            names = (
                module.names.get(each.result),
                module.member_names.get((block.id, len(block.members) - 1)),
                module.names.get(block.id) if module.text is None else None,
            )
            free = [name for name in names if name and name not in taken]
            taken.update(free)
            found.append(
                Resource(each.result, place, block, free or ["binding{}_{}".format(*place)])
            )
    return found


def _used_by(module: Module, entry: EntryPoint) -> set[int]:
    return {value for each in module.code_of(entry) for value in each.used}


def _check_static_shared(module: Module, entry: EntryPoint) -> None:
    """Until the module is specialised, an `extern __shared__` array is empty."""
    shared = (v.result for v in module.variables if module.types[v.type].storage == "Workgroup")
    used = _used_by(module, entry).intersection(shared)
    if (total := sum(_held_by(module, each).size for each in used)) > _MOST_STATIC_SHARED_BYTES:
        raise InputError(
            f"it declares {total:,} bytes of __shared__ memory, and nvcc allows "
            f"{_MOST_STATIC_SHARED_BYTES:,}; for more, use extern __shared__ and give shared"
        )


def _push_constants(module: Module, entry: EntryPoint, spec: DispatchSpec) -> bytes:
    blocks = [v.result for v in module.variables if module.types[v.type].storage == "PushConstant"]
    used = [each for each in blocks if each in _used_by(module, entry)]
    if spec.push_constants == b"":
        if used:
            raise InputError("it reads push constants; give their numbers in order, as push = [1]")
        return b""
    if not blocks:
        raise InputError("it takes no push constants")
    with about("push"):
        return pack(spec.push_constants, _held_by(module, (used or blocks)[0]))


def _constants(module: Module, spec: DispatchSpec) -> dict[int, bytes]:
    names = module.names
    by_name = {names[each]: key for key, each in module.spec_constants.items() if each in names}
    found = {}
    if spec.shared_bytes and not module.is_cuda:
        raise InputError("shared is for CUDA; give a local pointer its bytes under [args]")
    if module.is_cuda:
        found[SHARED_BYTES] = min(spec.shared_bytes, 1 << 30).to_bytes(4, "little")
    for key, value in spec.constants.items():
        spec_id = by_name.get(key) if isinstance(key, str) else key
        with about(f"specialisation constant {key}"):
            if spec_id is None or spec_id not in module.spec_constants:
                hint = did_you_mean(str(key), [*by_name, *map(str, module.spec_constants)])
                raise InputError(f"{module.name} does not have it{hint}")
            found[spec_id] = pack(value, module.type_of(module.spec_constants[spec_id]))
    return found
