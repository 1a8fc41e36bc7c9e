"""Writes any launch as a `.toml` file that reads back the same."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from lanescope.devices.model import DeviceModel, device_names
from lanescope.sim.job import LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.toml_reader import ACCESS
from lanescope.spirv.binary import is_binary
from lanescope.trace.images import Sampler
from lanescope.trace.input import decode_source
from lanescope.trace.output import replacing

_SETTINGS = ("title", "schedule", "seed", "registers", "build_options")
_BUDGETS = ("max_steps", "max_bytes", "halt_on_fault")


def save_launch(launch: model.Launch, path: str | Path) -> None:
    text = launch_to_toml(launch, Path(path).parent)
    with replacing(path) as stream:
        stream.write(text.encode())


def _differs(value: object, default: object) -> bool:
    """A schedule or a size budget that was asked for is of another type than the default."""
    return type(value) is not type(default) or value != default


def launch_to_toml(launch: model.Launch, folder: Path | None = None) -> str:
    """Paths are written from `folder`. A program that was edited goes into the text itself."""
    folder = launch.folder if folder is None else folder
    usual = model.Launch()
    document: dict[str, Any] = {
        key: getattr(launch, key)
        for key in (*_SETTINGS, *_BUDGETS)
        if _differs(getattr(launch, key), getattr(usual, key))
    }
    if isinstance(launch.device, DeviceModel):
        document["device"] = launch.device.to_dict()
    elif launch.device.lower() in device_names():
        document["device"] = launch.device
    else:
        document["device"] = _relative(launch.folder / launch.device, folder)
    if launch.dumps:
        document["dump"] = tomlkit.array()
        document["dump"].extend(_dump(each) for each in launch.dumps)

    tables = [_dispatch(launch, each, folder) for each in launch.dispatches]
    if len(tables) == 1:
        document |= tables[0]
    else:
        if len({each.program for each in launch.dispatches}) == 1:
            for table in tables:
                document |= {key: table.pop(key) for key in ("program", "source") if key in table}
        document["dispatch"] = tables
    document["buffers"] = {name: _buffer(each, folder) for name, each in launch.buffers.items()}
    if launch.images:
        document["images"] = {name: _image(each, folder) for name, each in launch.images.items()}
    if launch.samplers:
        document["samplers"] = {name: _sampler(each) for name, each in launch.samplers.items()}
    # In TOML, plain keys must come before the first table.
    last = {"device": isinstance(launch.device, DeviceModel), "dispatch": bool(tables)}
    order = sorted(document, key=lambda key: last.get(key, type(document[key]) is dict))
    return tomlkit.dumps({key: document[key] for key in order})


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def _inline(**values: Any) -> Any:
    table = tomlkit.inline_table()
    table.update({key: value for key, value in values.items() if value is not None})
    return table


def _dump(dump: model.Dump) -> Any:
    if dump == model.Dump(dump.buffer):
        return dump.buffer
    return _inline(
        buffer=dump.buffer,
        after=dump.after,
        type=dump.type or None,
        style=dump.style,
        hex=dump.hexadecimal or None,
    )


def _buffer(spec: model.BufferSpec, folder: Path) -> Any:
    keys: dict[str, Any] = {"type": spec.type or None}
    if spec.shape is None:
        keys["bytes"] = spec.size_bytes
    elif len(spec.shape) == 1:
        keys["count"] = spec.shape[0]
    else:
        keys["shape"] = list(spec.shape)
    return _inline(**keys, **_contents(spec, folder))


def _image(spec: model.ImageSpec, folder: Path) -> Any:
    return _inline(
        kind=spec.kind and spec.kind.value,
        size=list(spec.size) or None,
        format=spec.format or None,
        buffer=spec.over and spec.over.buffer,
        offset_bytes=(spec.over and spec.over.offset_bytes) or None,
        row_pitch_bytes=spec.row_pitch_bytes or None,
        slice_pitch_bytes=spec.slice_pitch_bytes or None,
        levels=None if spec.levels == 1 else spec.levels,
        sampler=spec.sampler or None,
        **_contents(spec, folder),
    )


def _sampler(sampler: Sampler) -> Any:
    usual = vars(Sampler())
    return _inline(
        **{k: v if v is True else str(v) for k, v in vars(sampler).items() if v != usual[k]}
    )


def _contents(spec: model.BufferSpec | model.ImageSpec, folder: Path) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    match spec.contents:
        case model.FillTexel(values):
            keys["fill"] = list(values)
        case model.Fill(value):
            keys["fill"] = value
        case model.Series(start, step, accumulate):
            keys |= {"series": [start, step], "accumulate": accumulate or None}
        case model.Values(values):
            keys["values"] = list(values)
        case model.Random(low, high, seed):
            keys |= {"random": [low, high], "seed": seed or None}
        case model.FromFile(path):
            keys["file"] = _relative(path, folder)
    if not (spec.readable and spec.writable):
        keys["access"] = next(k for k, v in ACCESS.items() if v == (spec.readable, spec.writable))
    return keys


def _value(value: model.ArgumentSpec) -> Any:
    match value:
        case None:
            return _inline(null=True)
        case bytes():
            return _inline(hex=value.hex())
        case LocalMemory(size_bytes):
            return _inline(local=size_bytes)
        case model.BufferAt(buffer, offset_bytes):
            return _inline(buffer=buffer, offset_bytes=offset_bytes)
    return list(value) if isinstance(value, tuple) else value


def _dispatch(launch: model.Launch, spec: model.DispatchSpec, folder: Path) -> dict[str, Any]:
    program = spec.program
    table: dict[str, Any] = {
        "program": _relative(program.path, folder) if program.path else program.name,
        "kernel": spec.kernel,
        "global": list(spec.global_size),
        "grid" if program.is_cuda else "groups": list(spec.groups),
        "block" if program.is_cuda else "local": list(spec.local_size),
        "shared": spec.shared_bytes,
        "offset": list(spec.offset),
        "off": [list(item) for item in spec.items_off],
    }
    table = {key: value for key, value in table.items() if value}
    if spec.repeat != 1:
        table["repeat"] = spec.repeat
    if spec.push_constants != b"":
        table["push"] = _value(spec.push_constants)
    if program.path is None:
        binary = is_binary(program.content)
        text = launch.module_of(spec).listing if binary else decode_source(program.content)
        table["source"] = tomlkit.string(text, multiline=True)
    if arguments := {name: _value(each) for name, each in spec.arguments.items() if each != name}:
        table["args"] = arguments
    if spec.constants:
        table["constants"] = {str(key): _value(each) for key, each in spec.constants.items()}
    if spec.descriptors is not None:
        table["descriptors"] = {
            f"{group},{binding}" + f"[{element}]" * bool(element): name
            for (group, binding, element), name in spec.descriptors.items()
        }
    return table
