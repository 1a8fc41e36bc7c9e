"""A launch as a list of text fields. The window's controls and a lesson's changes share them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lanescope.devices.model import DeviceModel, device_names
from lanescope.devices.toml_table import did_you_mean
from lanescope.sim.job import SCHEDULES, LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.model import Launch
from lanescope.trace.errors import InputError

YES_NO = ("no", "yes")
_HARDWARE = {
    "units": ("Units", "units", "Compute units, each of which holds several work-groups"),
    "lanes": ("Lanes", "subgroup_width", "Lanes in a subgroup: 1 to 64"),
    "subgroups": ("Subgroups", "max_subgroups_per_unit", "The most subgroups that a unit holds"),
    "slots": ("Slots", "max_groups_per_unit", "The most work-groups that a unit holds"),
}
_SIZES = {"global": "global_size", "local": "local_size", "offset": "offset"}
_CONTENTS_HELP = "Empty: unwritten. Or one value; a list; a series, '0, 2, ...'; or 'random 0 1'"


@dataclass(frozen=True)
class Field:
    key: str
    title: str
    text: str
    about: str
    choices: tuple[str, ...] = ()  # if it has any, the text is one of them
    blank: str = ""  # what no text means


def fields_of(launch: Launch, index: int = 0) -> list[Field]:
    """`index` chooses among the launch's dispatches."""
    spec, device = launch.dispatches[index], launch.device_model()
    counted_in_groups = bool(spec.groups)
    work = Field("global", "Work size", _sizes(spec.global_size), "Work-items: 16, or 4x4")
    if counted_in_groups:
        work = Field("groups", "Work-groups", _sizes(spec.groups), "Work-groups: 16, or 4x4")
    off = " ".join(",".join(map(str, item)) for item in spec.items_off)
    fields = [
        work,
        Field("local", "Group size", _sizes(spec.local_size), "Work-items in a group", blank="any"),
        Field("offset", "Offset", _sizes(spec.offset), "The first global id", blank="0"),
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
    ]
    for name, value in spec.arguments.items():
        if isinstance(value, LocalMemory):
            fields.append(
                Field(f"args.{name}", f"{name}, bytes", str(value.size_bytes), "Local memory")
            )
        elif isinstance(value, int | float | tuple):
            fields.append(Field(f"args.{name}", name, _numbers_text(value), "An argument"))
    for name, buffer in launch.buffers.items():
        if buffer.shape is not None:
            fields.append(
                Field(f"size.{name}", f"{name}, elements", _sizes(buffer.shape), "16, or 4x4")
            )
        elif buffer.size_bytes is not None:
            fields.append(
                Field(f"size.{name}", f"{name}, bytes", str(buffer.size_bytes), "Its size")
            )
        if (text := _contents_text(buffer.contents)) is not None:
            fields.append(
                Field(f"data.{name}", f"{name} holds", text, _CONTENTS_HELP, blank="unwritten")
            )
    return fields


def with_field(launch: Launch, key: str, text: str, index: int = 0) -> Launch:
    """A copy with one field changed. Raises InputError, naming the field."""
    known = {field.key: field for field in fields_of(launch, index)}
    if key not in known:
        raise InputError(f"there is no field {key!r}{did_you_mean(key, list(known))}")
    field, text = known[key], text.strip()
    try:
        if field.choices and text not in field.choices:
            raise ValueError(f"choose among {', '.join(field.choices)}")
        return _changed(launch, key, text, index)
    except ValueError as error:
        raise InputError(f"{field.title}: {error}") from None


def with_dispatch(launch: Launch, index: int, **changes: Any) -> Launch:
    dispatches = list(launch.dispatches)
    dispatches[index] = replace(dispatches[index], **changes)
    return replace(launch, dispatches=dispatches)


def _changed(launch: Launch, key: str, text: str, index: int) -> Launch:
    kind, _, name = key.partition(".")
    spec = launch.dispatches[index]
    if kind in (*_SIZES, "groups"):
        sizes = _integers(text, least=int(kind != "offset"), required=kind in ("global", "groups"))
        return with_dispatch(launch, index, **{_SIZES.get(kind, kind): sizes})
    if kind == "off":
        items = [_integers(each, least=0) for each in re.sub(r"\s*,\s*", ",", text).split()]
        return with_dispatch(launch, index, items_off=items)
    if kind in _HARDWARE:
        values = launch.device_model().to_dict() | {_HARDWARE[kind][1]: _integer(text, 1)}
        return replace(launch, device=DeviceModel.from_dict(values, "the hardware"))
    if kind == "args":
        is_local = isinstance(spec.arguments[name], LocalMemory)
        value = LocalMemory(_integer(text, 1)) if is_local else _one_or_all(_numbers(text))
        return with_dispatch(launch, index, arguments=spec.arguments | {name: value})
    if kind in ("size", "data"):
        buffer = launch.buffers[name]
        if kind == "data":
            buffer = replace(buffer, contents=_contents(text))
        elif buffer.shape is None:
            buffer = replace(buffer, size_bytes=_integer(text, 1))
        else:
            buffer = replace(buffer, shape=_integers(text, least=1, required=True))
        return replace(launch, buffers=launch.buffers | {name: buffer})
    settings: dict[str, Callable[[], dict[str, Any]]] = {
        "device": lambda: {"device": text if text in device_names() else launch.device},
        "registers": lambda: {"registers": _integer(text, 1) if text else None},
        "schedule": lambda: {"schedule": text},
        "seed": lambda: {"seed": _integer(text, 0)},
        "halt": lambda: {"halt_on_fault": text == "yes"},
    }
    return replace(launch, **settings[kind]())


def _device_choices(device: DeviceModel) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*device_names(), device.name]))


def _sizes(sizes: tuple[int, ...]) -> str:
    return "x".join(map(str, sizes))


def _integer(text: str, least: int) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or int(text) < least:
        raise ValueError(f"{text[:20]!r} is not a whole number from {least} up")
    return int(text)


def _integers(text: str, least: int, required: bool = False) -> tuple[int, ...]:
    parts = re.split(r"\s*[x×X*,]\s*|\s+", text) if text or required else []
    if len(parts) > 3:
        raise ValueError("there are three dimensions at most: x, y and z")
    return tuple(_integer(part, least) for part in parts)


def _numbers(text: str) -> tuple[model.Number, ...]:
    try:
        parts = re.split(r"[,\s]+", text.strip(", "))
        return tuple(
            int(each) if re.fullmatch(r"[-+]?\d+", each) else float(each) for each in parts
        )
    except ValueError:
        raise ValueError(f"{text[:20]!r} is not a number or a list of numbers") from None


def _one_or_all(numbers: tuple[model.Number, ...]) -> model.Data:
    return numbers[0] if len(numbers) == 1 else numbers


def _numbers_text(value: model.Number | tuple[model.Number, ...]) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _contents(text: str) -> model.Contents:
    if not text:
        return None
    if text.startswith("random"):
        limits = _numbers(text.removeprefix("random").strip() or "0 100")
        if len(limits) != 2:
            raise ValueError("'random' takes the lowest value and the one above the highest")
        return model.Random(limits[0], limits[1])
    numbers = _numbers(text.removesuffix("...").removesuffix("…"))
    if not text.endswith(("...", "…")):
        return model.Fill(numbers[0]) if len(numbers) == 1 else model.Values(numbers)
    return model.Series(numbers[0], numbers[1] - numbers[0] if len(numbers) > 1 else 1)


def _contents_text(contents: model.Contents) -> str | None:
    """None for contents that do not fit in a field."""
    match contents:
        case model.Fill(value):
            return str(value)
        case model.Series(start, step):
            return f"{start}, {start + step}, ..."
        case model.Random(low, high):
            return f"random {low} {high}"
        case model.Values(values) if len(values) <= 64:
            return _numbers_text(values)
    return "" if contents is None else None
