"""Reads Lanescope's own launch files. docs/launch-files.md describes them."""

import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, field

from lanescope.devices.model import DeviceModel
from lanescope.sim.job import SCHEDULES, Binding, LocalMemory
from lanescope.sim.launch import model
from lanescope.sim.launch.dumps import STYLES
from lanescope.trace.errors import InputError
from lanescope.trace.images import Addressing, Border, Comparison, Filter, ImageKind, Sampler
from lanescope.trace.input import parse_toml, read_bytes
from lanescope.trace.validation import (
    Count,
    PositiveCount,
    Table,
    as_table,
    check_choice,
    check_format,
    convert_table,
    convert_value,
    refuse,
)

FORMAT = 1
ACCESS = {"read-write": (True, True), "read": (True, False), "write": (False, True)}

_Sizes = Annotated[
    Count | list[Count], Meta(description="a whole number, or a list of them such as [16, 16]")
]
_Numbers = list[bool | int | float]
_NUMBERS = {
    None: Annotated[_Numbers, Meta(description="numbers")],
    1: Annotated[_Numbers, Meta(min_length=1, max_length=1, description="a number")],
    2: Annotated[_Numbers, Meta(min_length=2, max_length=2, description="a list of two numbers")],
}
_ALTERNATIVES = (("global", "groups", "grid"), ("local", "block"))
_ARGUMENT_KEYS = {"hex", "local", "buffer", "null"}
_Choice = TypeVar("_Choice", bound=StrEnum)
_USUAL = model.Launch()


class _LaunchTable(Struct):
    """The top level, where any key of a dispatch may also stand, for all of them."""

    format: PositiveCount = FORMAT
    title: str = ""
    device: str | Table | None = None
    schedule: str = _USUAL.schedule
    seed: Count = 0
    registers: Annotated[int, Meta(ge=1, le=1 << 16)] | None = None
    build_options: str = ""
    max_steps: PositiveCount | None = None
    max_bytes: PositiveCount = _USUAL.max_bytes
    halt_on_fault: bool = False
    buffers: Table = field(default_factory=dict)
    images: Table = field(default_factory=dict)
    samplers: Table = field(default_factory=dict)
    dump: Any = field(default_factory=list)
    dispatch: Any = field(default_factory=dict)


class _DispatchTable(Struct):
    program: str | None = None
    source: str | None = None
    kernel: str = ""
    global_size: _Sizes = field(name="global", default_factory=list)
    groups: _Sizes = field(default_factory=list)
    local: _Sizes = field(default_factory=list)
    grid: _Sizes = field(default_factory=list)
    block: _Sizes = field(default_factory=list)
    shared: Count = 0
    offset: _Sizes = field(default_factory=list)
    args: Table = field(default_factory=dict)
    descriptors: Table | None = None
    push: Any = None
    constants: Table = field(default_factory=dict)
    off: Any = field(default_factory=list)
    repeat: PositiveCount = 1


class _ContentsTable(Struct):
    fill: Any = None
    series: Any = None
    accumulate: bool = False
    values: Any = None
    random: Any = None
    seed: Count = 0
    file: str | None = None
    access: str = "read-write"


class _BufferTable(_ContentsTable):
    type: str = ""
    count: Count | None = None
    shape: _Sizes | None = None
    bytes: Count | None = None


class _ImageTable(_ContentsTable):
    size: _Sizes = field(default_factory=list)
    format: str = ""
    kind: str | None = None
    buffer: str | None = None
    offset_bytes: Count = 0
    row_pitch_bytes: Count = 0
    slice_pitch_bytes: Count = 0
    levels: PositiveCount = 1
    sampler: str = ""


class _SamplerTable(Struct):
    normalised: bool = False
    addressing: str = Sampler.addressing
    filter: str = Sampler.filter
    mip_filter: str = Sampler.mip_filter
    border: str = Sampler.border
    compare: str = Sampler.compare


class _DumpTable(Struct):
    buffer: str
    after: Count | None = None
    type: str = ""
    style: str = STYLES[0]
    hex: bool = False


class _HexTable(Struct):
    hex: str


class _LocalTable(Struct):
    local: Count


class _PointerTable(Struct):
    buffer: str
    offset_bytes: Count = 0


def parse_launch(text: str, folder: Path = Path(), where: str = "the launch") -> model.Launch:
    """Files that it names are looked for from `folder`."""
    values = parse_toml(text, where)
    if isinstance(values.get("step"), list):
        raise InputError(f"{where} is a lesson, not a launch file; open it with `lanescope FILE`")
    return launch_from_table(values, folder, where)


def launch_from_table(values: object, folder: Path, where: str) -> model.Launch:
    table = as_table(values, where)
    check_format(table, FORMAT, where)
    dispatch_keys = _DispatchTable.__struct_encode_fields__
    top = convert_table(table, _LaunchTable, where, also=dispatch_keys)
    launch = model.Launch(
        title=top.title,
        folder=folder,
        schedule=check_choice(top.schedule, SCHEDULES, "schedule", where),
        seed=top.seed,
        registers=top.registers,
        build_options=top.build_options,
        max_steps=top.max_steps,
        max_bytes=top.max_bytes,
        halt_on_fault=top.halt_on_fault,
    )
    if isinstance(top.device, dict):
        launch.device = DeviceModel.from_dict(top.device, f"{where}: device")
    elif top.device is not None:
        launch.device = top.device
    for name, each in top.buffers.items():
        launch.buffers[name] = _buffer(each, folder, f"{where}: buffer {name}")
    for name, each in top.images.items():
        launch.images[name] = _image(each, folder, f"{where}: image {name}")
    for name, each in top.samplers.items():
        launch.samplers[name] = _sampler(each, f"{where}: sampler {name}")
    launch.dumps = [_dump(each, f"{where}: dump") for each in _list(top.dump)]
    shared = {key: table[key] for key in dispatch_keys if key in table}
    programs: dict[model.KernelSource, model.KernelSource] = {}  # So that each is compiled once.
    for number, own in enumerate(_list(top.dispatch), 1):
        place = f"{where}: dispatch {number}" if "dispatch" in table else where
        spec = _dispatch(_inherit(shared, as_table(own, place)), folder, place)
        spec.program = programs.setdefault(spec.program, spec.program)
        launch.dispatches.append(spec)
    return launch


def _inherit(shared: Table, own: Table) -> Table:
    """A dispatch's own keys, and the top level's that neither they nor their opposites replace."""
    replaced = {key for keys in _ALTERNATIVES if own.keys() & keys for key in keys}
    replaced |= {"source"} if "program" in own else set()
    return {k: v for k, v in shared.items() if k not in replaced} | own


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flatten(value: object) -> list[Any]:
    return [x for part in value for x in _flatten(part)] if isinstance(value, list) else [value]


def _numbers(
    value: object, key: str, where: str, count: int | None = None
) -> tuple[model.Number, ...]:
    return tuple(convert_value(_flatten(value), _NUMBERS[count], key, where))


def _check_keys(keys: Table, where: str) -> None:
    contents = ("fill", "series", "values", "random", "file", "buffer")
    for one_of in (("count", "shape", "bytes"), contents, ("buffer", "access")):
        if len(given := [key for key in one_of if key in keys]) > 1:
            raise InputError(f"{where}: give only one of {' and '.join(given)}")
    for key, needed in (("accumulate", "series"), ("seed", "random"), ("offset_bytes", "buffer")):
        if key in keys and needed not in keys:
            raise InputError(f"{where}: {key} goes only with {needed}")


def _buffer(values: object, folder: Path, where: str) -> model.BufferSpec:
    keys = as_table(values, where)
    table = convert_table(keys, _BufferTable, where)
    _check_keys(keys, where)
    if table.shape == []:
        refuse(table.shape, "a list such as [16, 16]", "shape", where)
    shape = table.shape if table.count is None else table.count
    return model.BufferSpec(
        table.type,
        None if shape is None else tuple(_list(shape)),
        table.bytes,
        _contents(table, folder, where),
        *ACCESS[check_choice(table.access, list(ACCESS), "access", where)],
    )


def _image(values: object, folder: Path, where: str) -> model.ImageSpec:
    keys = as_table(values, where)
    table = convert_table(keys, _ImageTable, where)
    _check_keys(keys, where)
    return model.ImageSpec(
        tuple(_list(table.size)),
        table.format,
        None if table.kind is None else _member(ImageKind, table.kind, "kind", where),
        model.FillTexel(_numbers(table.fill, "fill", where))
        if isinstance(table.fill, list)
        else _contents(table, folder, where),
        None if table.buffer is None else model.BufferAt(table.buffer, table.offset_bytes),
        table.row_pitch_bytes,
        table.slice_pitch_bytes,
        table.levels,
        table.sampler,
        *ACCESS[check_choice(table.access, list(ACCESS), "access", where)],
    )


def _sampler(values: object, where: str) -> Sampler:
    table = convert_table(as_table(values, where), _SamplerTable, where)
    return Sampler(
        table.normalised,
        _member(Addressing, table.addressing, "addressing", where),
        _member(Filter, table.filter, "filter", where),
        _member(Filter, table.mip_filter, "mip_filter", where),
        _member(Border, table.border, "border", where),
        _member(Comparison, table.compare, "compare", where),
    )


def _member(choices: type[_Choice], value: str, key: str, where: str) -> _Choice:
    return choices(check_choice(value, list(map(str, choices)), key, where))


def _contents(table: _ContentsTable, folder: Path, where: str) -> model.Contents:
    if table.fill is not None:
        return model.Fill(*_numbers(table.fill, "fill", where, 1))
    if table.series is not None:
        start, step = _numbers(table.series, "series", where, 2)
        return model.Series(start, step, table.accumulate)
    if table.values is not None:
        return model.Values(_numbers(table.values, "values", where))
    if table.random is not None:
        low, high = _numbers(table.random, "random", where, 2)
        return model.Random(low, high, table.seed)
    return None if table.file is None else model.FromFile(folder / table.file)


def _dump(value: object, where: str) -> model.Dump:
    table = convert_table({"buffer": value} if isinstance(value, str) else value, _DumpTable, where)
    style = check_choice(table.style, STYLES, "style", where)
    return model.Dump(table.buffer, table.after, table.type, style, table.hex)


def _dispatch(values: Table, folder: Path, where: str) -> model.DispatchSpec:
    table = convert_table(values, _DispatchTable, where)
    for ours, cudas in (("groups", "grid"), ("local", "block")):
        if ours in values and cudas in values:
            raise InputError(f"{where}: give only one of {ours} and {cudas}, which mean the same")
    program = _program(table, folder, where)
    args = dict(_by_member(table.args)) if program.is_cuda else table.args
    spec = model.DispatchSpec(
        program,
        table.kernel,
        global_size=tuple(_list(table.global_size)),
        groups=tuple(_list(table.grid if "grid" in values else table.groups)),
        local_size=tuple(_list(table.block if "block" in values else table.local)),
        offset=tuple(_list(table.offset)),
        arguments={k: _argument(v, k, f"{where}: args") for k, v in args.items()},
        items_off=[tuple(_list(convert_value(v, _Sizes, "off", where))) for v in _list(table.off)],
        repeat=table.repeat,
        shared_bytes=table.shared,
    )
    if table.descriptors is not None:
        place = f"{where}: descriptors"
        spec.descriptors = {
            _binding(key, place): convert_value(name, str, key, place)
            for key, name in table.descriptors.items()
        }
    if table.push is not None:
        spec.push_constants = _data(table.push, "push", where)
    for key, value in table.constants.items():
        is_id = re.fullmatch("[0-9]{1,10}", key)
        spec.constants[int(key) if is_id else key] = _data(value, key, f"{where}: constants")
    return spec


def _program(table: _DispatchTable, folder: Path, where: str) -> model.KernelSource:
    if table.source is not None:
        name = "kernel" if table.program is None else table.program
        return model.KernelSource(name, table.source.encode())
    if table.program is None:
        raise InputError(f"{where} needs 'program'")
    path = folder / table.program
    return model.KernelSource(path.name, read_bytes(path), path)


def _binding(key: str, where: str) -> Binding:
    found = re.fullmatch(r"(?:([0-9]{1,9}), ?)??([0-9]{1,9})(?:\[([0-9]{1,9})\])?", key)
    if not found:
        raise InputError(f'{where}: {key!r} must be a binding such as 1, "0,1" or "0,1[2]"')
    return int(found[1] or 0), int(found[2]), int(found[3] or 0)


def _data(value: object, key: str, where: str) -> model.Data:
    if not isinstance(value, dict):
        numbers = _numbers(value, key, where)
        return numbers if isinstance(value, list) else numbers[0]
    place = f"{where}: {key}"
    digits = convert_table(value, _HexTable, place).hex
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise InputError(f'{place}: hex must be pairs of digits, as in "2a000000"') from None


def _by_member(args: Table, prefix: str = "") -> Iterator[tuple[str, object]]:
    """`m.width = 3` is a table to TOML, and one name to a kernel that takes `m` by its members."""
    for key, value in args.items():
        if isinstance(value, dict) and value and not value.keys() & _ARGUMENT_KEYS:
            yield from _by_member(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _argument(value: object, name: str, where: str) -> model.ArgumentSpec:
    if isinstance(value, str):
        return value
    if not isinstance(value, dict) or "hex" in value:
        return _data(value, name, where)
    if "local" in value:
        return LocalMemory(convert_table(value, _LocalTable, f"{where}: {name}").local)
    if "buffer" in value:
        pointer = convert_table(value, _PointerTable, f"{where}: {name}")
        return model.BufferAt(pointer.buffer, pointer.offset_bytes)
    if value != {"null": True}:
        refuse(value, "a table with one of local, buffer, hex and null = true", name, where)
    return None
