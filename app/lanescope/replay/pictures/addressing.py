"""What one launch's addresses say of the rows in each of its buffers.

From one work-item to the next, an instruction's address moves by a stride along each axis of the
launch. The least stride is along a row, and the next is across rows: the pitch, or a multiple.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lanescope.replay.address import Region, region_of
from lanescope.replay.pictures import sampling
from lanescope.replay.pictures.sampling import Touches, rank_among
from lanescope.sim.simulator import module_of
from lanescope.spirv.module import Instruction, Module
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Allocation, Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.scalars import type_of
from lanescope.trace.table import NONE

_MOST_CHANNELS = 4
_SIGNED_OPS = ("OpSConvert", "OpConvertSToF", "OpConvertFToS", "OpSatConvertUToS")


@dataclass(frozen=True)
class Walk:
    """How a launch went through one allocation. Offsets are in its buffer."""

    dtype: np.dtype[Any]
    step_bytes: int  # along a row, from one work-item to the next
    pitch_bytes: int  # 0 if it shows no rows
    channels: int  # 0 if it does not tell
    start_bytes: int  # where the kernel's pointer points
    reach: tuple[int, int]  # the bytes of a row, and the rows, that it was seen to reach
    is_rectangle: bool  # its last row reaches as far as any

    @property
    def numbers(self) -> tuple[int, int]:
        """The step and the pitch. Two buffers that agree in these are walked alike."""
        return self.step_bytes // self.dtype.itemsize, self.pitch_bytes // self.dtype.itemsize


class Addressing(NamedTuple):
    walks: dict[Region, Walk]
    named: frozenset[int]  # the integers among the kernel's arguments
    across: int = 0  # work-items along x


@dataclass(frozen=True, order=True)
class _Axis:
    stride: int  # in bytes
    length: int = field(compare=False)  # as far as work-items were seen along it


@derived()
def addressing_of(trace: Trace, command: int) -> Addressing:
    """It runs a few work-groups. A launch that cannot be simulated tells nothing."""
    try:
        return _addressing(trace, command)
    except InputError:
        return Addressing({}, frozenset())


def _addressing(trace: Trace, command: int) -> Addressing:
    described = sampling.with_groups(trace, command, [])
    geometry, module = described.geometry, module_of(described)
    by_line = {each.listing_line: each for each in module.instructions}
    lines = enumerate(described.code.listing_line.tolist())
    code = {row: by_line[line] for row, line in lines if line in by_line}
    groups, fold = sampling.groups_to_sample(geometry), 0
    dispatch = sampling.with_groups(trace, command, groups)
    is_one_row = geometry.global_size[0] == geometry.item_count
    if is_one_row and (fold := sampling.divisor_of_id(dispatch, groups[-2:][0], code)):
        groups = sampling.groups_to_sample(geometry, fold)
        dispatch = sampling.with_groups(trace, command, groups)

    touches, walks = sampling.touches_in(dispatch, groups), {}
    last_few = geometry.group_count - geometry.groups[0] - 2  # from there on they were sampled
    if not is_one_row and not (touches.lane >= last_few * geometry.lanes_per_group).any():
        groups = sorted({*groups, *sampling.last_busy_groups(trace, command, geometry)})
        dispatch = sampling.with_groups(trace, command, groups)
        touches = sampling.touches_in(dispatch, groups)
    named = frozenset({*_integers_given(dispatch), fold} - {0})
    for row in np.unique(touches.allocation).tolist():
        memory, own = dispatch.allocations[row], touches.take(touches.allocation == row)
        dtype = _dtype(module, memory, [code[each] for each in np.unique(own.code) if each in code])
        given = (each.offset_bytes for each in dispatch.arguments if each.allocation == row)
        start = min(given, default=0)
        if walk := _Walker(dispatch, memory, own, fold, named).walk(dtype, start):
            walks[region_of(dispatch, row)] = walk
    return Addressing(walks, named, geometry.global_size[0])


def _integers_given(dispatch: Dispatch) -> list[int]:
    """Vectors, structs and a shader's constants are read as words."""
    values = [each.value for each in dispatch.arguments if each.allocation == NONE]
    values += [dispatch.push_constants, *dispatch.specialisation.values()]
    return [
        int.from_bytes(value[at : at + 4], "little")
        for value in values
        for at in range(0, len(value), 4)
    ]


class _Walker:
    def __init__(
        self,
        dispatch: Dispatch,
        memory: Allocation,
        touches: Touches,
        fold: int,
        named: frozenset[int],
    ) -> None:
        geometry = dispatch.geometry
        self._memory, self._touches, self._named = memory, touches, named
        x, y, z = geometry.global_id(touches.lane)
        self._item = [x - geometry.offset[0], y - geometry.offset[1], z - geometry.offset[2]]
        if fold:
            self._item[1], self._item[0] = np.divmod(self._item[0], fold)
        self._visit = rank_among(touches.lane * len(dispatch.code) + touches.code)

    def walk(self, dtype: np.dtype[Any], start: int) -> Walk | None:
        """By the instructions that move most bytes, among those that go alike."""
        touches, families = self._touches, dict[tuple[_Axis, ...], list[int]]()
        for code in np.unique(touches.code).tolist():
            if axes := self._axes(np.flatnonzero(touches.code == code), dtype.itemsize):
                families.setdefault(axes, []).append(code)
        if not families:
            return None
        axes, codes = max(
            families.items(),
            key=lambda each: (len(each[0]), touches.size[np.isin(touches.code, each[1])].sum()),
        )
        own = touches.take(np.isin(touches.code, codes))
        own = own.take(own.lane == own.lane[len(own) // 2])
        channels = self._channels(axes[0].stride, own, dtype.itemsize)
        pitch = self._pitch(axes, own, dtype.itemsize, channels) if len(axes) > 1 else 0
        reach, is_rectangle = (0, 0), False
        if pitch:
            row, column = np.divmod(touches.offset - start, pitch)
            ends = column + touches.size
            reach = min(int(ends.max()), pitch), int(row.max()) + 1
            is_rectangle = bool(ends[row == row.max()].max() == ends.max())
        start += self._memory.start_bytes
        return Walk(dtype, axes[0].stride, pitch, channels, start, reach, is_rectangle)

    def _axes(self, rows: Ints, number_bytes: int) -> tuple[_Axis, ...]:
        """Along a row, and across rows if it goes that way. A loop may take an axis's place."""
        places = [each[rows] for each in (*self._item, self._visit)]
        lengths = tuple(int(each.max()) + 1 for each in places)
        *axes, loop = (
            _Axis(_stride(places, lengths, axis, self._touches.offset[rows]), length)
            for axis, length in enumerate(lengths)
        )
        axes = sorted(each for each in axes if each.stride)
        if len(axes) == 3 and axes[0].length <= _MOST_CHANNELS:  # a work-item for each channel
            del axes[0]
        if len(axes) == 1 and loop.stride:
            pair = sorted([axes[0], loop])
            if self._is_named(pair[1].stride, number_bytes, pair[0].stride):
                axes = pair
        if any(each.stride % number_bytes for each in axes):
            return ()
        has_rows = len(axes) > 1 and axes[1].stride > max(
            axes[0].stride, _MOST_CHANNELS * number_bytes
        )
        return tuple(axes[: 1 + has_rows])

    def _is_named(self, size_bytes: int, *units: int) -> bool:
        return any(size_bytes / unit in self._named for unit in (1, *units))

    def _channels(self, step_bytes: int, item: Touches, number_bytes: int) -> int:
        """`item` has one work-item's accesses. Nobody takes three plain numbers at a time."""
        if struct := self._memory.struct:
            count = struct.size_bytes // number_bytes
            is_pixel = count <= _MOST_CHANNELS and len({m.dtype for m in struct.members}) == 1
            return count if is_pixel else 1
        step, vector = step_bytes // number_bytes, int(item.size.max()) // number_bytes
        offsets = set(item.offset.tolist())
        if step % 3 == 0 and (
            vector >= 3 or any(at + 2 * number_bytes in offsets for at in offsets)
        ):
            return 3
        if vector in (2, 4) and step % vector == 0:
            return vector
        return step if step in (1, 3, 4) else 0

    def _pitch(
        self, axes: tuple[_Axis, ...], item: Touches, number_bytes: int, channels: int
    ) -> int:
        """A work-item may take several rows, or skip some. Then the pitch is a distance between
        its own accesses, or one of the kernel's arguments."""
        along, across = axes
        units = number_bytes, number_bytes * max(channels, 1)
        offsets = np.unique(item.offset)[:256]

        def could_be(distances: set[int]) -> set[int]:
            least = along.stride * along.length // 2  # a row is no shorter
            fitting = (each for each in distances if each > least and each % number_bytes == 0)
            return {each for each in fitting if across.stride % each == 0}

        seen = could_be(set(np.unique(offsets[:, None] - offsets).tolist())) | {across.stride}
        named = could_be({each * unit for each in self._named for unit in (1, *units)})
        return min(seen & named, default=0) or max(named, default=0) or min(seen)


def _stride(places: list[Ints], lengths: tuple[int, ...], axis: int, offsets: Ints) -> int:
    """The usual distance between neighbours' addresses along an axis; 0 if they have none."""
    room = [length + 1 for length in lengths]
    keys = np.ravel_multi_index(places, room)
    wanted = np.ravel_multi_index([at + (n == axis) for n, at in enumerate(places)], room)
    _, here, there = np.intersect1d(wanted, keys, return_indices=True)
    distances = np.abs(offsets[there] - offsets[here])
    values, counts = np.unique(distances[distances != 0], return_counts=True)
    if 2 * counts.max(initial=0) < counts.sum() or not len(values):
        return 0
    return int(values[counts.argmax()])


def _dtype(module: Module, memory: Allocation, code: list[Instruction]) -> np.dtype[Any]:
    """As it is declared. But a pointer to bytes is often cast: then, as it is loaded and stored."""
    declared = type_of(memory)[0]
    if declared.itemsize > 1 or memory.struct:
        return declared
    used = {dtype for each in code if (dtype := _moved_by(module, each)) is not None}
    dtype = min(used, key=preference, default=declared)
    if dtype.itemsize == 1:
        return declared
    if dtype.kind == "u" and (dtype.itemsize > 2 or _has_signed(module, 8 * dtype.itemsize)):
        return np.dtype(f"i{dtype.itemsize}")
    return dtype


def preference(dtype: np.dtype[Any]) -> tuple[bool, int, str]:
    """Least is best. Any data may be copied as wide integers, so they tell least of it."""
    return dtype.kind != "f", dtype.itemsize, dtype.kind


def _moved_by(module: Module, access: Instruction) -> np.dtype[Any] | None:
    name = access.op.removeprefix("OpenCL.std.")
    if "_half" in name:
        return np.dtype(np.float16)
    if name in ("OpLoad", "vloadn"):
        scalar = module.types[access.type].scalar
    elif name in ("OpStore", "vstoren"):
        scalar = module.type_of(access.used[name == "OpStore"]).scalar
    else:
        return None
    return scalar.dtype if scalar.kind in ("int", "float") else None


def _has_signed(module: Module, bits: int) -> bool:
    """SPIR-V's integers have no sign, but its conversions have."""
    return any(
        kind.scalar.kind == "int" and kind.scalar.bits == bits
        for each in module.instructions
        if each.op in _SIGNED_OPS
        for kind in (module.types[each.type], module.type_of(each.used[0]))
    )
