"""Works out a dispatch's sizes, and refuses those that cannot run in words that say why."""

from collections.abc import Sequence
from math import prod

from lanescope.devices.model import DeviceModel
from lanescope.sim.launch.model import DispatchSpec
from lanescope.spirv.module import EntryPoint
from lanescope.trace.errors import InputError
from lanescope.trace.geometry import Geometry, Triple

_MOST_LANES = 1 << 31
_USUAL_GROUP_SUBGROUPS = 8


def triple(values: Sequence[int], missing: int) -> Triple:
    x, y, z = (*values, missing, missing, missing)[:3]
    return x, y, z


def format_sizes(sizes: Sequence[int]) -> str:
    return " x ".join(f"{each:,}" for each in sizes)


def choose_local_size(global_size: Triple, most: int) -> Triple:
    """As drivers do: the largest size that divides the work, favouring x."""
    chosen = []
    for size in global_size:
        chosen.append(max(each for each in range(1, min(size, most) + 1) if size % each == 0))
        most //= chosen[-1]
    return triple(chosen, 1)


def geometry_of(spec: DispatchSpec, entry: EntryPoint, device: DeviceModel) -> Geometry:
    if spec.program.is_cuda and not (spec.global_size or (spec.groups and spec.local_size)):
        raise InputError("give grid and block, as between <<< and >>>")
    if bool(spec.global_size) == bool(spec.groups):
        raise InputError("give one of global (work-items) and groups (work-groups)")
    given = {"global": spec.global_size, "groups": spec.groups, "local": spec.local_size}
    for name, sizes in given.items():
        if spec.program.is_cuda:
            name = {"groups": "grid", "local": "block"}.get(name, name)
        if len(sizes) > 3 or min(sizes, default=1) < 1:
            raise InputError(
                f"{name} takes one to three sizes of at least 1, not {format_sizes(sizes)}"
            )
    if len(spec.offset) > 3 or not all(0 <= each < 1 << 62 for each in spec.offset):
        raise InputError(f"offset takes one to three numbers from 0 up, not {list(spec.offset)}")

    local = _local_size(spec, entry, device)
    whole = spec.global_size or [n * m for n, m in zip(triple(spec.groups, 1), local, strict=True)]
    dimensions = max(len(sizes) for sizes in (*given.values(), spec.offset))
    if entry.local_size:
        dimensions = 3 if local[2] > 1 else max(dimensions, 2 if local[1] > 1 else 1)
    geometry = Geometry(
        triple(whole, 1), local, device.subgroup_width, triple(spec.offset, 0), dimensions
    )
    if geometry.lane_count > _MOST_LANES:
        raise InputError(
            f"{format_sizes(geometry.global_size)} is {geometry.item_count:,} work-items, more "
            f"than the simulator can record ({_MOST_LANES:,} lanes); a few thousand show the "
            "same behaviour"
        )
    for item in spec.items_off:
        if len(item) > 3 or geometry.lane_of(triple(item, 0)) is None:
            raise InputError(f"there is no work-item {list(item)} to switch off")
    return geometry


def check_cuda_launch(geometry: Geometry, spec: DispatchSpec) -> None:
    """CUDA's grids have whole blocks, and start at 0."""
    if any(spec.offset):
        raise InputError("a CUDA launch has no offset")
    if any(n % m for n, m in zip(geometry.global_size, geometry.local_size, strict=True)):
        raise InputError(
            f"{format_sizes(spec.global_size)} threads do not fill blocks of "
            f"{format_sizes(spec.local_size)}; give grid, which counts blocks, in place of global"
        )


def _local_size(spec: DispatchSpec, entry: EntryPoint, device: DeviceModel) -> Triple:
    local = triple(spec.local_size, 1) if spec.local_size else entry.local_size
    if entry.local_size and local != entry.local_size:
        raise InputError(
            f"{entry.name} declares a work-group size of {format_sizes(entry.local_size)}, so "
            f"local cannot be {format_sizes(spec.local_size)}; change the kernel, or leave "
            "local out"
        )
    if local is None and (spec.groups or entry.model != "Kernel"):
        local = (1, 1, 1)
    elif local is None:
        most = min(device.max_group_size, _USUAL_GROUP_SUBGROUPS * device.subgroup_width)
        local = choose_local_size(triple(spec.global_size, 1), most)
    if not 1 <= prod(local) <= device.max_group_size:
        raise InputError(
            f"a work-group of {format_sizes(local)} has {prod(local):,} work-items, and "
            f"{device.name} takes 1 to {device.max_group_size:,}; use more work-groups of a "
            "smaller size"
        )
    return local
