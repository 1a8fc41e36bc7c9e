"""Reads Lanescope's own launch files. docs/launch-files.md describes them."""

import re
from pathlib import Path
from typing import Any

from lanescope.devices.model import DeviceModel
from lanescope.devices.toml_table import TomlTable, parse_toml
from lanescope.sim.job import SCHEDULES, Binding, LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.dumps import STYLES
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_bytes

FORMAT = 1
_DISPATCH_KEYS = (
    *("program", "source", "kernel", "global", "groups", "local", "offset", "args"),
    *("descriptors", "push", "constants", "off", "repeat"),
)
_CONTENT_KEYS = ("fill", "series", "values", "random", "file")
ACCESS = {"read-write": (True, True), "read": (True, False), "write": (False, True)}


def parse_launch(text: str, folder: Path = Path(), where: str = "the launch") -> model.Launch:
    """Files that it names are looked for from `folder`."""
    values = parse_toml(text, where)
    if isinstance(values.get("step"), list):
        raise InputError(f"{where} is a lesson, not a launch file; open it with `lanescope FILE`")
    return launch_from_table(values, folder, where)


def launch_from_table(values: object, folder: Path, where: str) -> model.Launch:
    top = TomlTable(values, where)
    if top.integer("format", FORMAT, 1) > FORMAT:
        raise InputError(f"{where} is of a newer format than this Lanescope reads; upgrade it")
    usual = model.Launch()
    device = top.get("device", usual.device)
    if not isinstance(device, str):
        device = DeviceModel.from_dict(device, f"{where}: device")
    launch = model.Launch(
        title=top.text("title", ""),
        folder=folder,
        device=device,
        schedule=top.choice("schedule", SCHEDULES, usual.schedule),
        seed=top.integer("seed", 0),
        registers=top.integer("registers", least=1, most=1 << 16) if "registers" in top else None,
        build_options=top.text("build_options", ""),
        max_steps=top.integer("max_steps", least=1) if "max_steps" in top else None,
        max_bytes=top.integer("max_bytes", usual.max_bytes, 1),
        halt_on_fault=top.flag("halt_on_fault", False),
    )
    for name, each in _inner(top, "buffers").values.items():
        launch.buffers[name] = _buffer(TomlTable(each, f"{where}: buffer {name}"), folder)
    launch.dumps = [_dump(each, f"{where}: dump") for each in _list(top.get("dump", []))]
    shared = {key: top.get(key) for key in _DISPATCH_KEYS if key in top}
    own_tables = _list(top.get("dispatch", [{}]))
    top.finish()
    programs: dict[model.KernelSource, model.KernelSource] = {}  # So that each is compiled once.
    for number, own in enumerate(own_tables, 1):
        place = f"{where}: dispatch {number}" if "dispatch" in top else where
        spec = _dispatch(TomlTable(_inherit(shared, TomlTable(own, place)), place), folder)
        spec.program = programs.setdefault(spec.program, spec.program)
        launch.dispatches.append(spec)
    return launch


def _inherit(shared: dict[str, Any], own: TomlTable) -> dict[str, Any]:
    """A dispatch's own keys, and the top level's that neither they nor their rivals replace."""
    rivals = {"global": "groups", "groups": "global", "source": "program"}
    return {k: v for k, v in shared.items() if rivals.get(k) not in own.values} | dict(own.values)


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _inner(table: TomlTable, key: str) -> TomlTable:
    """The table under a key; an empty one if there is none."""
    return TomlTable(table.get(key, {}), f"{table.where}: {key}")


def _flatten(value: object) -> list[Any]:
    return [x for part in value for x in _flatten(part)] if isinstance(value, list) else [value]


def _numbers(table: TomlTable, key: str, count: int | None = None) -> tuple[model.Number, ...]:
    found = _flatten(table.get(key))
    if not all(isinstance(each, int | float) for each in found) or count not in (None, len(found)):
        table.refuse(key, {None: "numbers", 1: "a number", 2: "a list of two numbers"}[count])
    return tuple(found)


def _sizes(table: TomlTable, key: str, value: object = None) -> tuple[int, ...]:
    found = _list(table.get(key, []) if value is None else value)
    if not all(
        type(each) in (int, float) and 0 <= each < 1 << 63 and not each % 1 for each in found
    ):
        table.refuse(key, "a whole number, or a list of them such as [16, 16]")
    return tuple(map(int, found))


def _buffer(table: TomlTable, folder: Path) -> model.BufferSpec:
    spec = model.BufferSpec(table.text("type", ""))
    for keys in (("count", "shape", "bytes"), _CONTENT_KEYS):
        if len(given := [key for key in keys if key in table]) > 1:
            raise InputError(f"{table.where}: give only one of {' and '.join(given)}")
    if "count" in table:
        spec.shape = (table.integer("count"),)
    elif "shape" in table:
        spec.shape = _sizes(table, "shape") or table.refuse("shape", "a list such as [16, 16]")
    elif "bytes" in table:
        spec.size_bytes = table.integer("bytes")
    if "fill" in table:
        spec.contents = model.Fill(*_numbers(table, "fill", 1))
    elif "series" in table:
        start, step = _numbers(table, "series", 2)
        spec.contents = model.Series(start, step, table.flag("accumulate", False))
    elif "values" in table:
        spec.contents = model.Values(_numbers(table, "values"))
    elif "random" in table:
        low, high = _numbers(table, "random", 2)
        spec.contents = model.Random(low, high, table.integer("seed", 0))
    elif "file" in table:
        spec.contents = model.FromFile(folder / table.text("file"))
    spec.readable, spec.writable = ACCESS[table.choice("access", list(ACCESS), "read-write")]
    table.finish()
    return spec


def _dump(value: object, where: str) -> model.Dump:
    table = TomlTable({"buffer": value} if isinstance(value, str) else value, where)
    dump = model.Dump(
        table.text("buffer"),
        table.integer("after") if "after" in table else None,
        table.text("type", ""),
        table.choice("style", STYLES, STYLES[0]),
        table.flag("hex", False),
    )
    table.finish()
    return dump


def _dispatch(table: TomlTable, folder: Path) -> model.DispatchSpec:
    if "source" in table:
        program = model.KernelSource(table.text("program", "kernel"), table.text("source").encode())
    else:
        path = folder / table.text("program")
        program = model.KernelSource(path.name, read_bytes(path), path)
    spec = model.DispatchSpec(
        program,
        table.text("kernel", ""),
        global_size=_sizes(table, "global"),
        groups=_sizes(table, "groups"),
        local_size=_sizes(table, "local"),
        offset=_sizes(table, "offset"),
        repeat=table.integer("repeat", 1, 1),
    )
    arguments = _inner(table, "args")
    spec.arguments = {name: _argument(arguments, name) for name in arguments.values}
    if "descriptors" in table:
        bound = _inner(table, "descriptors")
        spec.descriptors = {_binding(key, bound.where): bound.text(key) for key in bound.values}
    if "push" in table:
        spec.push_constants = _data(table, "push")
    constants = _inner(table, "constants")
    for key in constants.values:
        is_id = re.fullmatch("[0-9]{1,10}", key)
        spec.constants[int(key) if is_id else key] = _data(constants, key)
    spec.items_off = [_sizes(table, "off", item) for item in _list(table.get("off", []))]
    table.finish()
    return spec


def _binding(key: str, where: str) -> Binding:
    found = re.fullmatch(r"(?:([0-9]{1,9}), ?)??([0-9]{1,9})(?:\[([0-9]{1,9})\])?", key)
    if not found:
        raise InputError(f'{where}: {key!r} must be a binding such as 1, "0,1" or "0,1[2]"')
    return int(found[1] or 0), int(found[2]), int(found[3] or 0)


def _data(table: TomlTable, key: str) -> model.Data:
    value = table.get(key)
    if not isinstance(value, dict):
        numbers = _numbers(table, key)
        return numbers if isinstance(value, list) else numbers[0]
    inner = _inner(table, key)
    try:
        data = bytes.fromhex(inner.text("hex"))
    except ValueError:
        raise InputError(f'{inner.where}: hex must be pairs of digits, as in "2a000000"') from None
    inner.finish()
    return data


def _argument(arguments: TomlTable, name: str) -> model.ArgumentSpec:
    value = arguments.get(name)
    if isinstance(value, str):
        return value
    if not isinstance(value, dict) or "hex" in value:
        return _data(arguments, name)
    table = _inner(arguments, name)
    found: model.ArgumentSpec = None
    if "local" in table:
        found = LocalMemory(table.integer("local"))
    elif "buffer" in table:
        found = model.BufferAt(table.text("buffer"), table.integer("offset_bytes", 0))
    elif not table.flag("null", False):
        arguments.refuse(name, "a table with one of local, buffer, hex and null = true")
    table.finish()
    return found
