"""A device as the simulator sees it, read from a small TOML file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.input import read_toml
from lanescope.trace.lanes import Dispatch
from lanescope.trace.validation import (
    PositiveNumber,
    as_table,
    check_choice,
    convert_table,
    convert_value,
)

_FOLDER = Path(__file__).parent
_MAKERS = {"NVIDIA": "h100", "AMD": "mi250", "Intel": "arc-a770"}
_SYNONYMS = {
    **dict.fromkeys(("lanes", "width", "warp_size", "wavefront_size"), "subgroup_width"),
    **dict.fromkeys(("compute_units", "multiprocessors", "sms", "cores"), "units"),
}

_Size = Annotated[int, Meta(ge=1, le=1 << 30)]
_SizeOrZero = Annotated[int, Meta(ge=0, le=1 << 30)]
_Ticks = Annotated[float, Meta(ge=0, le=1 << 30)]
_Rate = Annotated[float, Meta(ge=1e-6, le=1 << 30)]


@dataclass(frozen=True)
class DeviceModel:
    """The fields are a device file's keys. The defaults are those of `classroom`."""

    name: str = "classroom"
    title: str = ""
    vendor: str = ""
    source: str = ""  # where the figures come from

    units: Annotated[int, Meta(ge=1, le=1 << 16)] = 4
    subgroup_width: Annotated[int, Meta(ge=1, le=64)] = 8
    independent_lanes: bool = False  # a lane that spins lets the rest of its subgroup go on

    max_group_size: Annotated[int, Meta(ge=1, le=1 << 16)] = 256
    max_groups_per_unit: _Size = 8
    max_subgroups_per_unit: _Size = 32

    registers_per_unit: _Size = 16384  # of 32 bits, counted for each lane
    max_registers: _Size = 255  # for a work-item
    register_granule: _Size = 1  # a work-item's registers are rounded up to a multiple of this
    register_partitions: _Size = 1  # equal parts of the file; a subgroup's registers lie in one

    local_bytes_per_unit: _Size = 65536
    max_local_bytes: _Size = 65536  # for a work-group
    reserved_local_bytes: _SizeOrZero = 0  # what the system adds to each work-group
    local_granule_bytes: _Size = 1
    local_power_of_two: bool = False  # and then up to a power of two

    clock_mhz: PositiveNumber = 1000.0
    global_latency_ticks: _SizeOrZero = 8
    local_latency_ticks: _SizeOrZero = 2
    bandwidth_gb_s: PositiveNumber = 32.0
    peak_gflops: PositiveNumber = 64.0  # in single precision

    sector_bytes: _Size = 32
    banks: Annotated[int, Meta(ge=1, le=1024)] = 8
    bank_bytes: _Size = 4

    counts_ticks: bool = True  # its time is the simulator's ticks; otherwise the limits set it
    sector_ticks: _SizeOrZero = 4  # of those, for each sector of a request after its first
    conflict_ticks: _SizeOrZero = 2
    atomic_ticks: _Ticks = 4.0  # for each turn that atomics take
    fence_ticks: _SizeOrZero = 8  # that a barrier waits for global memory

    # The rest is only for the limits. Rates are of one unit, but for L2's and the starts.
    is_checked: bool = False  # the model has been held to a real one
    launch_ns: _Ticks = 0.0
    group_starts_per_us: _Rate = 1000.0
    issues_per_tick: _Rate = 1.0  # instructions, each for a subgroup
    logic_per_tick: _Rate = 1.0  # shifts, bits, comparisons and selects
    doubles_per_tick: _Rate = 0.5
    specials_per_tick: _Rate = 0.25
    barriers_per_tick: _Rate = 1.0
    arithmetic_latency_ticks: _Ticks = 1.0  # until the next can use its result
    special_latency_ticks: _Ticks = 1.0
    branch_latency_ticks: _Ticks = 1.0
    barrier_latency_ticks: _Ticks = 1.0
    l1_latency_ticks: _Ticks = 2.0
    l2_latency_ticks: _Ticks = 4.0
    loads_in_flight: _Rate = 8.0  # of an unrolled loop, that a compiler finds registers for
    merged_lines: _SizeOrZero = 0  # the most in a store that the next can merge with
    line_bytes: _Size = 32
    lines_per_pass: _Size = 1  # that L1 looks up at once
    l1_bytes: _SizeOrZero = 0
    l1_holds_local: bool = False  # the local memory that is in use comes out of it
    l2_bytes: _SizeOrZero = 0  # that every unit finds there
    l2_reads_per_tick: _Rate = 4.0  # in sectors
    l2_writes_per_tick: _Rate = 4.0
    l2_lines_per_tick: _Rate = 4.0  # requests, each for sectors of one line
    burst_bytes: _Size = 32  # that the device's memory gives at once
    random_read_ps: _Ticks = 0.0  # of the memory, for a burst that is far from any other
    random_write_ps: _Ticks = 0.0
    atomic_block_bytes: _Size = 32  # adjacent bytes whose atomics share a queue

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], where: str = "the device") -> "DeviceModel":
        """Checks every value. `base` names a built-in model that gives the keys left out."""
        table = as_table(values, where)
        if base := convert_value(table.get("base", ""), str, "base", where):
            keys = _built_in_keys(check_choice(base, device_names(), "base", where))
            table = keys | {"is_checked": False} | table
        return convert_table(table, cls, where, also=["base"], synonyms=_SYNONYMS)


@cache
def _built_in_keys(name: str) -> dict[str, Any]:
    return load_device(name).to_dict()


def device_names() -> list[str]:
    """The built-in models."""
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_device(name_or_path: str | Path, folder: Path = Path()) -> DeviceModel:
    """A built-in model by its name, or a file, which is looked for from `folder`."""
    name = str(name_or_path)
    if name.lower() in device_names():
        path = _FOLDER / f"{name.lower()}.toml"
    elif name.lower().endswith(".toml") or (folder / name).is_file():
        path = folder / name
    else:
        known = ", ".join(device_names())
        raise InputError(f"there is no device called {name!r}; give one of {known} or a .toml file")
    return DeviceModel.from_dict({"name": path.stem} | read_toml(path), path.name)


@derived()
def device_of(dispatch: Dispatch) -> DeviceModel:
    """The device that a dispatch was simulated on."""
    keys = dispatch.device
    if "counts_ticks" not in keys:  # The first release had no costs: it gets its maker's.
        keys = {"base": _MAKERS.get(str(keys.get("vendor")), "classroom"), **keys}
    return DeviceModel.from_dict(keys, "the trace's device")
