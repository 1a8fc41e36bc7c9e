"""The memory that a trace has: its names and types, and how users spell an element."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.replay.address import Address, Region, region_of, type_of
from lanescope.replay.derived import derived
from lanescope.replay.element_types import element_type_of
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Allocation, Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.trace.units import counted

_ELEMENT = re.compile(r"(.+?)((?:\[[\s\d,+-]+\])+)", re.ASCII)


@dataclass(frozen=True)
class Layout:
    region: Region
    name: str
    space: Space
    size_bytes: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...] = ()  # in elements, where it is known to have rows
    start_bytes: int = 0  # where element 0 lies, for a parameter that points into a buffer

    @property
    def element_count(self) -> int:
        return max(self.size_bytes - self.start_bytes, 0) // self.dtype.itemsize

    def address(self, element: int) -> Address:
        size = self.dtype.itemsize
        return Address(self.region, self.start_bytes + element * size, size)


@dataclass(frozen=True)
class Element:
    name: str  # such as "out[7]"
    address: Address
    dtype: np.dtype[Any]

    def value(self, data: bytes | None) -> int | float | None:
        """Some bytes of this element's type, as a number."""
        return None if data is None else np.frombuffer(data, self.dtype)[0].item()


def regions_of(trace: Trace, dispatch: Dispatch | None = None, group: int = 0) -> list[Layout]:
    """A dispatch's memory, as one of its work-groups sees it, and then the other buffers."""
    regions = [
        region_of(dispatch, row, group)
        for row, memory in enumerate(dispatch.allocations if dispatch else ())
        if dispatch and memory.space != Space.PRIVATE
    ]
    regions += [Region(buffer) for buffer in range(len(trace.buffers))]
    return [layout_of(trace, region) for region in dict.fromkeys(regions)]


def layout_of(trace: Trace, region: Region) -> Layout:
    """A buffer has the type that the last kernel gave it; if none did, it is bytes."""
    if region.buffer == NONE:
        dispatch = trace.dispatch_of(region.command)
        if dispatch is None:
            raise InputError(f"command {region.command} has no lanes")
        memory = dispatch.allocations[region.allocation]
        return Layout(region, memory.name, memory.space, memory.size_bytes, *type_of(memory))
    name, size = trace.buffer_name(region.buffer), int(trace.buffers.size_bytes[region.buffer])
    if seen := _last_allocations(trace).get(region.buffer):
        dtype, shape = type_of(seen)
        return Layout(region, name, seen.space, size, dtype, shape * (seen.size_bytes == size))
    return Layout(region, name, Space.GLOBAL, size, element_type_of(trace, region.buffer))


def element_at(trace: Trace, address: Address) -> Element:
    """The element in which an address starts."""
    layout = layout_of(trace, address.region)
    index = address.offset_bytes // layout.dtype.itemsize
    return Element(f"{layout.name}[{index}]", layout.address(index), layout.dtype)


def find_element(trace: Trace, text: str, group: int = 0, dtype: str | None = None) -> Element:
    """Reads `NAME[INDEX]`, or `NAME[ROW][COLUMN]` where the shape is known.

    NAME is a buffer's, or else a parameter's or a local array's in the last kernel that has one.
    """
    if not (match := _ELEMENT.fullmatch(text.strip())):
        raise InputError(f"{text!r} is not an element: write it as BUFFER[INDEX], such as 'out[7]'")
    try:
        indexes = [int(each) for each in re.split(r"\]\[|,", match[2][1:-1])]
    except ValueError:
        raise InputError(f"the index in {text!r} is not a whole number") from None
    layout = find_layout(trace, match[1].strip(), group)
    element_type = np.dtype(dtype) if dtype else layout.dtype
    count = max(layout.size_bytes - layout.start_bytes, 0) // element_type.itemsize
    shape = layout.shape if len(indexes) > 1 and element_type == layout.dtype else (count,)
    if len(indexes) != len(shape):
        dimensions = counted(max(len(shape), 1), "dimension")
        raise InputError(f"{match[1]} has {dimensions}, and {text!r} gives {len(indexes)} indexes")
    if not all(0 <= index < size for index, size in zip(indexes, shape, strict=True)):
        held = " × ".join(f"{size:,}" for size in shape)
        raise InputError(f"{text} is outside {match[1]}, which has {held} {element_type} elements")
    offset = layout.start_bytes + int(np.ravel_multi_index(indexes, shape)) * element_type.itemsize
    return Element(
        text.strip(), Address(layout.region, offset, element_type.itemsize), element_type
    )


def find_layout(trace: Trace, name: str, group: int = 0) -> Layout:
    """The memory that a name stands for; for local memory, one work-group's."""
    for buffer in reversed(range(len(trace.buffers))):
        if trace.buffer_name(buffer) == name:
            return layout_of(trace, Region(buffer))
    uses, turns = trace.uses, trace.steps.turn
    rows = np.flatnonzero(
        uses.parameter == (trace.names.index(name) if name in trace.names else -2)
    )
    rows = rows[uses.buffer[rows] != NONE]
    use = int(rows[turns[uses.command[rows]].argmax()]) if len(rows) else NONE
    for dispatch in sorted(trace.dispatches, key=lambda each: -turns[each.command]):
        if use != NONE and turns[dispatch.command] < turns[uses.command[use]]:
            break
        if found := _in_dispatch(trace, dispatch, name, group):
            return found
    if use != NONE:
        whole = layout_of(trace, Region(int(uses.buffer[use])))
        start = int(uses.offset_bytes[use])
        return Layout(whole.region, name, whole.space, whole.size_bytes, whole.dtype, (), start)
    raise InputError(f"there is no buffer or kernel parameter called {name!r}; {_known(trace)}")


def _in_dispatch(trace: Trace, dispatch: Dispatch, name: str, group: int) -> Layout | None:
    named = [(a.allocation, a.offset_bytes) for a in dispatch.arguments if a.name == name]
    named += [(row, 0) for row, each in enumerate(dispatch.allocations) if each.name == name]
    for row, offset in named:
        if row == NONE or (memory := dispatch.allocations[row]).space == Space.PRIVATE:
            continue
        if memory.space == Space.LOCAL and not 0 <= group < dispatch.geometry.group_count:
            groups = counted(dispatch.geometry.group_count, "work-group")
            raise InputError(f"there is no work-group {group}: {dispatch.kernel} has {groups}")
        start = memory.buffer_offset if memory.buffer != NONE else 0
        dtype, shape = type_of(memory)
        region, end = region_of(dispatch, row, group), start + memory.size_bytes
        return Layout(region, name, memory.space, end, dtype, shape * (not offset), start + offset)
    return None


@derived()
def _last_allocations(trace: Trace) -> dict[int, Allocation]:
    ordered = sorted(trace.dispatches, key=lambda each: trace.steps.turn[each.command])
    return {memory.buffer: memory for dispatch in ordered for memory in dispatch.allocations}


def _known(trace: Trace) -> str:
    names = [trace.buffer_name(buffer) for buffer in range(min(len(trace.buffers), 12))]
    names += [trace.name(name) for name in np.unique(trace.uses.parameter)[:12]]
    for dispatch in trace.dispatches[-4:]:
        names += [each.name for each in dispatch.allocations if each.space != Space.PRIVATE]
    if not (names := list(dict.fromkeys(filter(None, names)))):
        return "this trace has no buffers, which only `lanescope record` and `lanescope sim` keep"
    return "this trace has " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
