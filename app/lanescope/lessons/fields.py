"""A launch as a list of text fields. The window's controls and a lesson's changes share them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from lanescope.devices.model import DeviceModel, device_names
from lanescope.lessons.field_text import (
    FieldError,
    contents_text,
    numbers_text,
    read_contents,
    read_integer,
    read_integers,
    read_numbers,
    sizes_text,
)
from lanescope.sim.job import SCHEDULES, LocalMemory
from lanescope.sim.launch.images import parse_format
from lanescope.sim.launch.model import (
    ArgumentSpec,
    BufferSpec,
    DispatchSpec,
    FillTexel,
    ImageSpec,
    Launch,
)
from lanescope.trace.errors import InputError, did_you_mean
from lanescope.trace.images import Addressing, Filter, Sampler

YES_NO = ("no", "yes")
_HARDWARE = {  # each key's title, field of `DeviceModel`, and tooltip
    "units": ("Compute units", "units", "Each holds several work-groups"),
    "lanes": ("Lanes", "subgroup_width", "Lanes in a subgroup: 1 to 64"),
    "subgroups": ("Subgroups", "max_subgroups_per_unit", "The most that a compute unit holds"),
    "slots": ("Slots", "max_groups_per_unit", "The most work-groups that a compute unit holds"),
    "banks": ("Banks", "banks", "Banks of local memory"),
    "sector": ("Sector", "sector_bytes", "The bytes that global memory moves at a time"),
    "latency": ("Latency", "global_latency_ticks", "Cycles that a load from global memory takes"),
    "local_latency": ("Local latency", "local_latency_ticks", "The same for local memory"),
}
HARDWARE_KEYS = frozenset({"device", *_HARDWARE})
_OF_SIZES = ("global", "groups", "local", "offset", "off")
_COORDINATES = ("texels", "0 to 1")
_CONTENTS_HELP = "Empty: unwritten. Or one value; a list; a series, '0, 2, ...'; or 'random 0 1'"


class Section(Enum):
    """In the order shown."""

    ARGUMENTS = auto()
    SIZES = auto()
    HARDWARE = auto()


@dataclass(frozen=True)
class Field:
    key: str
    title: str
    text: str
    about: str
    choices: tuple[str, ...] = ()  # if it has any, the text is one of them
    blank: str = ""  # what no text means

    @property
    def section(self) -> Section:
        if "." in self.key or self.key in ("push", "shared"):
            return Section.ARGUMENTS
        return Section.SIZES if self.key in _OF_SIZES else Section.HARDWARE

    def change_to(self, text: str) -> str:
        """Such as 'group size 8', for the table of runs."""
        has_own_name = "." in self.key  # that of an argument or a buffer
        title = self.title if has_own_name else self.title.lower()
        return f"{title} {text or self.blank}"


def fields_of(launch: Launch, index: int = 0) -> list[Field]:
    """`index` chooses among the launch's dispatches."""
    spec, device = launch.dispatches[index], launch.device_model()
    work = Field("global", "Work size", sizes_text(spec.global_size), "Work-items: 16, or 4x4")
    if spec.groups:
        work = Field("groups", "Work-groups", sizes_text(spec.groups), "Work-groups: 16, or 4x4")
    off = " ".join(",".join(map(str, item)) for item in spec.items_off)
    group = Field(
        "local", "Group size", sizes_text(spec.local_size), "Work-items in a group", blank="any"
    )
    offset = [Field("offset", "Offset", sizes_text(spec.offset), "The first global id", blank="0")]
    if spec.program.is_cuda:
        offset = []
        work = replace(work, title="Grid", about="Blocks: 16, or 4x4") if spec.groups else work
        group = replace(group, title="Block", about="Threads in a block")
    return [
        work,
        group,
        *offset,
        Field("off", "Switched off", off, "Work-items that run nothing: 2 5, or 1,0", blank="none"),
        Field("device", "Hardware", device.name, device.title, _device_choices(device)),
        *(
            Field(key, title, str(getattr(device, name)), about)
            for key, (title, name, about) in _HARDWARE.items()
        ),
        Field(
            "registers", "Registers", str(launch.registers or ""), "For a work-item", blank="guess"
        ),
        Field("schedule", "Scheduler", launch.schedule, "Who runs next", SCHEDULES),
        Field("seed", "Seed", str(launch.seed), "For the random scheduler"),
        Field(
            "halt", "Halt on fault", YES_NO[launch.halt_on_fault], "Stop at a bad access", YES_NO
        ),
        *_argument_fields(spec),
        *_buffer_fields(launch),
        *_image_fields(launch),
    ]


def with_field(launch: Launch, key: str, text: str, index: int = 0) -> Launch:
    """A copy with one field changed. Raises InputError, naming the field."""
    known = {field.key: field for field in fields_of(launch, index)}
    if key not in known:
        raise InputError(f"there is no field {key!r}{did_you_mean(key, list(known))}")
    field, text = known[key], text.strip()
    try:
        if field.choices and text not in field.choices:
            raise FieldError(f"choose among {', '.join(field.choices)}")
        return _changed(launch, key, text, index)
    except FieldError as error:
        raise InputError(f"{field.title}: {error}") from None


def with_dispatch(launch: Launch, index: int, **changes: Any) -> Launch:
    dispatches = list(launch.dispatches)
    dispatches[index] = replace(dispatches[index], **changes)
    return replace(launch, dispatches=dispatches)


def _argument_fields(spec: DispatchSpec) -> Iterator[Field]:
    for name, value in spec.arguments.items():
        if isinstance(value, LocalMemory):
            yield Field(f"args.{name}", f"{name}, bytes", str(value.size_bytes), "Local memory")
        elif isinstance(value, int | float | tuple):
            yield Field(f"args.{name}", name, numbers_text(value), "An argument")
    if not isinstance(push := spec.push_constants, bytes):
        yield Field("push", "Push constants", numbers_text(push), "Their numbers, in order")
    if spec.program.is_cuda:
        yield Field("shared", "Shared, bytes", str(spec.shared_bytes), "Of its extern array")


def _buffer_fields(launch: Launch) -> Iterator[Field]:
    for name, buffer in launch.buffers.items():
        if buffer.shape is not None:
            yield Field(f"size.{name}", f"{name}, elements", sizes_text(buffer.shape), "16, or 4x4")
        elif buffer.size_bytes is not None:
            yield Field(f"size.{name}", f"{name}, bytes", str(buffer.size_bytes), "Its size")
        if (text := contents_text(buffer.contents)) is not None:
            yield Field(f"data.{name}", f"{name} holds", text, _CONTENTS_HELP, blank="unwritten")


def _image_fields(launch: Launch) -> Iterator[Field]:
    for name, image in launch.images.items():
        size, form = sizes_text(image.size), image.format
        yield Field(f"size.{name}", f"{name}, texels", size, "Width x height", blank="its file's")
        formats = "Such as rgba8, r32f or BGRA UNORM_INT8"
        yield Field(f"format.{name}", f"{name}, format", form, formats, blank="as declared")
        if (
            not isinstance(image.contents, FillTexel)
            and (text := contents_text(image.contents)) is not None
        ):
            yield Field(f"data.{name}", f"{name} holds", text, _CONTENTS_HELP, blank="unwritten")
    for name, sampler in launch.samplers.items():
        for key, text, choices in (
            ("filter", sampler.filter, Filter),
            ("edge", sampler.addressing, Addressing),
            ("coordinates", _COORDINATES[sampler.normalised], _COORDINATES),
        ):
            yield Field(
                f"{key}.{name}",
                f"{name}, {key}",
                str(text),
                "A sampler's",
                tuple(map(str, choices)),
            )


def _changed(launch: Launch, key: str, text: str, index: int) -> Launch:
    kind, _, name = key.partition(".")
    match kind:
        case "global":
            return with_dispatch(launch, index, global_size=read_integers(text, 1, required=True))
        case "groups":
            return with_dispatch(launch, index, groups=read_integers(text, 1, required=True))
        case "local":
            return with_dispatch(launch, index, local_size=read_integers(text, 1))
        case "offset":
            return with_dispatch(launch, index, offset=read_integers(text, 0))
        case "off":
            items = re.sub(r"\s*,\s*", ",", text).split()
            return with_dispatch(launch, index, items_off=[read_integers(i, 0) for i in items])
        case "args":
            arguments = launch.dispatches[index].arguments
            value = _argument(arguments[name], text)
            return with_dispatch(launch, index, arguments=arguments | {name: value})
        case "push":
            return with_dispatch(launch, index, push_constants=_argument(0, text))
        case "shared":
            return with_dispatch(launch, index, shared_bytes=read_integer(text or "0", 0))
        case "filter" | "edge" | "coordinates":
            sampler = _sampler(launch.samplers[name], kind, text)
            return replace(launch, samplers=launch.samplers | {name: sampler})
        case "size" | "data" | "format" if name in launch.images:
            image = _image(launch.images[name], kind, text)
            return replace(launch, images=launch.images | {name: image})
        case "size" | "data":
            buffer = _buffer(launch.buffers[name], kind, text)
            return replace(launch, buffers=launch.buffers | {name: buffer})
        case "device":
            return replace(launch, device=text) if text in device_names() else launch
        case "registers":
            return replace(launch, registers=read_integer(text, 1) if text else None)
        case "schedule":
            return launch if text == launch.schedule else replace(launch, schedule=text)
        case "seed":
            return replace(launch, seed=read_integer(text, 0))
        case "halt":
            return replace(launch, halt_on_fault=text == "yes")
    _, attribute, _ = _HARDWARE[kind]
    least = 0 if kind.endswith("latency") else 1
    values = launch.device_model().to_dict() | {attribute: read_integer(text, least)}
    return replace(launch, device=DeviceModel.from_dict(values, "the hardware"))


def _argument(old: ArgumentSpec, text: str) -> ArgumentSpec:
    if isinstance(old, LocalMemory):
        return LocalMemory(read_integer(text, 1))
    numbers = read_numbers(text)
    return numbers[0] if len(numbers) == 1 else numbers


def _buffer(old: BufferSpec, kind: str, text: str) -> BufferSpec:
    if kind == "data":
        return replace(old, contents=read_contents(text))
    if old.shape is None:
        return replace(old, size_bytes=read_integer(text, 1))
    return replace(old, shape=read_integers(text, 1, required=True))


def _image(old: ImageSpec, kind: str, text: str) -> ImageSpec:
    if kind == "size":
        return replace(old, size=read_integers(text, 1))
    if kind == "data":
        return replace(old, contents=read_contents(text))
    try:
        if text:
            parse_format(text)
    except InputError as error:
        raise FieldError(str(error)) from None
    return replace(old, format=text)


def _sampler(old: Sampler, kind: str, text: str) -> Sampler:
    if kind == "coordinates":
        return replace(old, normalised=text == _COORDINATES[True])
    return (
        replace(old, filter=Filter(text))
        if kind == "filter"
        else replace(old, addressing=Addressing(text))
    )


def _device_choices(device: DeviceModel) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*device_names(), device.name]))
