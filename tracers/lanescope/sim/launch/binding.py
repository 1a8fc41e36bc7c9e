"""Turns a launch's dispatches into the engine's jobs: finds each parameter its value."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from lanescope.devices.toml_table import did_you_mean
from lanescope.sim.job import SCHEDULES, ArgumentValue, Buffer, Job, LocalMemory, Pointer
from lanescope.sim.launch.buffers import make_buffer
from lanescope.sim.launch.elements import Element, element_of, pack
from lanescope.sim.launch.model import ArgumentSpec, Binding, BufferAt, DispatchSpec, Launch
from lanescope.sim.launch.sizes import geometry_of, triple
from lanescope.spirv.module import EntryPoint, Module, Parameter
from lanescope.spirv.types import Type
from lanescope.trace.errors import InputError


@contextmanager
def about(subject: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


def parameter_element(module: Module, parameter: Parameter) -> Element:
    """What a parameter holds or points to, with the sign that the source gave it."""
    signed = parameter.type_name.startswith(("char", "short", "int", "long", "signed"))
    for variable in module.source_variables.values():  # It sees through typedefs.
        if (variable.name, variable.type_name) == (parameter.name, parameter.type_name):
            signed = signed or bool(variable.signed)
    return element_of(parameter.type.pointee or parameter.type, signed)


class Binder:
    """Makes each buffer when a dispatch first names it, which is when its type is known."""

    def __init__(self, launch: Launch) -> None:
        if launch.schedule not in SCHEDULES:
            hint = did_you_mean(launch.schedule, SCHEDULES)
            raise InputError(f"there is no schedule called {launch.schedule!r}{hint}")
        self.launch = launch
        self.device = launch.device_model()
        self.buffers: dict[str, Buffer] = {}
        self.program_variables: dict[bytes, dict[str, Buffer]] = {}

    def buffer(self, name: str, pointed_at: Element | None = None) -> Buffer:
        specs = self.launch.buffers
        if name not in specs:
            raise InputError(f"there is no buffer called {name!r}{did_you_mean(name, list(specs))}")
        if name not in self.buffers:
            with about(f"buffer {name}"):
                self.buffers[name] = make_buffer(name, specs[name], pointed_at)
            self.buffers[name].index = list(specs).index(name)
        return self.buffers[name]

    def job(self, spec: DispatchSpec) -> Job:
        launch, module = self.launch, self.launch.module_of(spec)
        constants = _constants(module, spec)
        special = module.specialise({k: int.from_bytes(v, "little") for k, v in constants.items()})
        entry = special.entry_point(spec.kernel)
        with about(entry.name):
            geometry = geometry_of(spec, entry, self.device)
            resources = _resources(special)
            takes = [each.name for each in entry.parameters] + list(resources)
            for name in spec.arguments.keys() - takes:
                raise InputError(f"it has no parameter {name!r}{did_you_mean(name, takes)}")
            return Job(
                module,
                entry.name,
                geometry.global_size,
                geometry.local_size,
                self.device,
                geometry.offset,
                geometry.dimensions,
                arguments=[self.argument(module, each, spec) for each in entry.parameters],
                descriptors=self.descriptors(special, entry, resources, spec),
                push_constants=_push_constants(special, entry, spec),
                specialisation=constants,
                program_variables=self.program_variables.setdefault(module.content, {}),
                schedule=launch.schedule,
                seed=launch.seed,
                registers=launch.registers,
                halt_on_fault=launch.halt_on_fault,
                items_off=[triple(item, 0) for item in spec.items_off],
            )

    def argument(self, module: Module, parameter: Parameter, spec: DispatchSpec) -> ArgumentValue:
        name, of = parameter.name, parameter.type
        given: ArgumentSpec = spec.arguments.get(name, name)
        with about(f"parameter {name} ({parameter.type_name})"):
            if of.kind in ("image", "sampler", "sampledimage", "pipe", "queue"):
                raise InputError(f"the simulator does not support {of.kind}s")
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
        self, module: Module, entry: EntryPoint, resources: Mapping[str, int], spec: DispatchSpec
    ) -> dict[Binding, Buffer]:
        names = dict(spec.descriptors or {})
        elements: dict[tuple[int, int], Element] = {}
        for variable in dict.fromkeys(resources.values()):
            place = _descriptor_of(module, variable)
            held = _held_by(module, variable)
            if held.scalar.kind in ("image", "sampler", "sampledimage"):
                raise InputError("the simulator does not support images")
            elements.setdefault(place, element_of(held, None))
            aliases = [name for name, each in resources.items() if each == variable]
            given = [spec.arguments[name] for name in aliases if name in spec.arguments]
            if not given and spec.descriptors is None:
                given = [name for name in aliases if name in self.launch.buffers]
                if not given and variable in _used_by(module, entry):
                    raise InputError(
                        f"nothing is bound to {aliases[0]} (set {place[0]}, binding {place[1]}); "
                        "give a buffer that name, or bind one under [descriptors]"
                    )
            for name in given[:1]:
                if not isinstance(name, str):
                    raise InputError(f"{aliases[0]} takes a buffer's name, not {name!r}")
                names[*place, 0] = name
        return {at: self.buffer(name, elements.get(at[:2])) for at, name in names.items()}


def _held_by(module: Module, variable: int) -> Type:
    of = module.type_of(variable)
    return of.pointee or of


def _descriptor_of(module: Module, variable: int) -> tuple[int, int]:
    marks = module.decorations[variable]
    return marks.get("DescriptorSet", [0])[0], marks["Binding"][0]


def _resources(module: Module) -> dict[str, int]:
    """A shader's descriptor variables by each name they have: own, last member's and block's."""
    found: dict[str, int] = {}
    for each in module.variables:
        if module.decoration(each.result, "Binding"):
            block = _held_by(module, each.result)
            names = (
                module.names.get(each.result),
                module.member_names.get((block.id, len(block.members) - 1)),
                module.names.get(block.id) if module.text is None else None,
            )
            free = [name for name in names if name and name not in found]
            for name in free or ["binding{}_{}".format(*_descriptor_of(module, each.result))]:
                found[name] = each.result
    return found


def _used_by(module: Module, entry: EntryPoint) -> set[int]:
    used: set[int] = set()
    waiting = [entry.function]
    while waiting:
        blocks = waiting.pop().blocks
        new = {value for block in blocks for each in block.instructions for value in each.used}
        waiting += [module.functions[value] for value in new - used if value in module.functions]
        used |= new
    return used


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
    for key, value in spec.constants.items():
        spec_id = by_name.get(key) if isinstance(key, str) else key
        with about(f"specialisation constant {key}"):
            if spec_id is None or spec_id not in module.spec_constants:
                hint = did_you_mean(str(key), [*by_name, *map(str, module.spec_constants)])
                raise InputError(f"{module.name} does not have it{hint}")
            found[spec_id] = pack(value, module.type_of(module.spec_constants[spec_id]))
    return found
