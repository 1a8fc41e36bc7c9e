"""A device as the simulator sees it, read from a small TOML file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from lanescope.devices.toml_table import TomlTable, read_toml
from lanescope.trace.errors import InputError

_FOLDER = Path(__file__).parent
_LARGEST = {"subgroup_width": 64, "units": 1 << 16, "max_group_size": 1 << 16, "banks": 1024}
_MAY_BE_ZERO = ("reserved_local_bytes", "global_latency_ticks", "local_latency_ticks")
_MEANINGS = {
    **dict.fromkeys(("lanes", "width", "warp_size", "wavefront_size"), "subgroup_width"),
    **dict.fromkeys(("compute_units", "multiprocessors", "sms", "cores"), "units"),
}


@dataclass(frozen=True)
class DeviceModel:
    """The fields are a device file's keys. The defaults are those of `classroom`."""

    name: str = "classroom"
    title: str = ""
    vendor: str = ""
    source: str = ""  # where the figures come from

    units: int = 4
    subgroup_width: int = 8
    independent_lanes: bool = False  # a lane that spins lets the rest of its subgroup go on

    max_group_size: int = 256
    max_groups_per_unit: int = 8
    max_subgroups_per_unit: int = 32

    registers_per_unit: int = 16384  # of 32 bits, counted for each lane
    max_registers: int = 255  # for a work-item
    register_granule: int = 1  # a work-item's registers are rounded up to a multiple of this
    register_partitions: int = 1  # equal parts of the file; a subgroup's registers lie in one

    local_bytes_per_unit: int = 65536
    max_local_bytes: int = 65536  # for a work-group
    reserved_local_bytes: int = 0  # what the system adds to each work-group
    local_granule_bytes: int = 1

    clock_mhz: float = 1000.0
    global_latency_ticks: int = 8
    local_latency_ticks: int = 2
    bandwidth_gb_s: float = 32.0
    peak_gflops: float = 64.0  # in single precision

    sector_bytes: int = 32
    banks: int = 8
    bank_bytes: int = 4

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], where: str = "the device") -> "DeviceModel":
        """Checks every value. `base` names a built-in model that gives the keys left out."""
        table = TomlTable(values, where)
        base = table.choice("base", device_names(), "")
        found = load_device(base).to_dict() if base else cls().to_dict()
        for field in fields(cls):
            key, default = field.name, found[field.name]
            if isinstance(default, str):
                found[key] = table.text(key, default)
            elif isinstance(default, bool):
                found[key] = table.flag(key, default)
            elif isinstance(default, float):
                found[key] = table.positive(key, default)
            else:
                least = int(key not in _MAY_BE_ZERO)
                found[key] = table.integer(key, default, least, _LARGEST.get(key, 1 << 30))
        table.finish(_MEANINGS)
        return cls(**found)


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
