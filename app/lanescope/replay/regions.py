"""The memory that a trace has: its names and types, and how users write an element."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanescope.replay.address import Address, Region, region_of
from lanescope.replay.aside import lanes_of
from lanescope.replay.element_types import element_type_of, struct_in
from lanescope.trace.api_trace import BufferKind
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image, Texel, TexelFormat
from lanescope.trace.lanes import Allocation, Dispatch, Space
from lanescope.trace.model import Trace
from lanescope.trace.scalars import Shape, channel_at, indexed, scalar_at, shape_in_structs, type_of
from lanescope.trace.structs import Member, Struct
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_ELEMENT = re.compile(
    r"(?P<name>.+?)(?P<indexes>(?:\[[\s\d,+-]+\])+)(?P<member>\.[\w.\[\]]+)?", re.ASCII
)
_TEXEL = re.compile(
    r"(?P<name>.+?)\s*\((?P<at>\s*-?\d{1,10}\s*(?:,\s*-?\d{1,10}\s*)*)"
    r"(?:,\s*level\s+(?P<level>\d{1,10})\s*)?\)(?P<channel>\.\w+)?",
    re.ASCII,
)
_MOST_LISTED = 12


@dataclass(frozen=True)
class Element:
    """One number, or one struct."""

    name: str  # such as "out[7]" or "particles[3].mass"
    address: Address
    dtype: np.dtype[Any]  # a struct's has a field for each number, such as "position.x"
    texel: TexelFormat | None = None  # if it is a whole one

    def value(self, data: bytes | None) -> int | float | None:
        """Some bytes of this element's type, as a number. For a struct, ask its `members`."""
        if self.dtype.names:
            example = f"{self.name}.{self.dtype.names[0]}"
            raise InputError(f"{self.name} is a struct: name one of its members, such as {example}")
        return None if data is None else np.frombuffer(data, self.dtype)[0].item()

    @property
    def members(self) -> dict[str, "Element"]:
        """Those of a struct; a number has none."""
        region, start = self.address.region, self.address.offset_bytes
        return {
            name: Element(f"{self.name}.{name}", Address(region, start + at, dtype.itemsize), dtype)
            for name, (dtype, at, *_) in (self.dtype.fields or {}).items()
        }


@dataclass(frozen=True)
class Layout:
    """How a region is read. Its `dtype` and `shape` flatten vectors and structs into numbers."""

    region: Region
    name: str
    space: Space
    size_bytes: int
    dtype: np.dtype[Any]
    shape: Shape = ()  # in elements, where it is known to have rows
    start_bytes: int = 0  # where element 0 lies, for a parameter that points into a buffer
    struct: Struct | None = None
    image: Image | None = None  # that starts at `start_bytes`

    @property
    def element_count(self) -> int:
        return self.count_of(self.dtype.itemsize)

    def count_of(self, size_bytes: int) -> int:
        """How many things of this size it holds."""
        return max(self.size_bytes - self.start_bytes, 0) // size_bytes

    def address(self, element: int) -> Address:
        size = self.dtype.itemsize
        return Address(self.region, self.start_bytes + element * size, size)

    def element_at(self, offset_bytes: int) -> Element:
        """The element, or the member of a struct, that holds a byte of the region."""
        offset = offset_bytes - self.start_bytes
        if self.image:
            name, start, dtype = channel_at(self.name, self.image, offset)
        else:
            name, start, dtype = scalar_at(self.name, self.dtype, self.shape, self.struct, offset)
        return Element(name, Address(self.region, self.start_bytes + start, dtype.itemsize), dtype)

    def struct_at(self, offset_bytes: int) -> Element:
        """The whole struct that holds a byte. Only for a layout that has a `struct`."""
        assert self.struct is not None
        size, shape = self.struct.size_bytes, shape_in_structs(self.shape, self.dtype, self.struct)
        index = (offset_bytes - self.start_bytes) // size
        address = Address(self.region, self.start_bytes + index * size, size)
        return Element(indexed(self.name, index, shape), address, _dtype_of(self.struct))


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
        dispatch = lanes_of(trace, region.command)
        if dispatch is None:
            raise InputError(f"command {region.command} has no lanes")
        return _layout_of_allocation(region, dispatch.allocations[region.allocation])
    name, size = trace.buffer_name(region.buffer), int(trace.buffers.size_bytes[region.buffer])
    seen = _last_allocations(trace).get(region.buffer)
    if image := _own_images(trace).get(region.buffer):
        return Layout(region, name, Space.GLOBAL, size, image.format.dtype, image=image)
    if seen is None:
        dtype, struct = element_type_of(trace, region.buffer), struct_in(trace, region.buffer)
        return Layout(region, name, Space.GLOBAL, size, dtype, struct=struct)
    dtype, shape = type_of(seen)
    shape = shape if seen.size_bytes == size else ()
    struct = _if_aligned(seen.struct, seen.start_bytes)
    return Layout(region, name, seen.space, size, dtype, shape, struct=struct)


def element_at(trace: Trace, address: Address) -> Element:
    """The element in which an address starts."""
    return layout_of(trace, address.region).element_at(address.offset_bytes)


def find_element(
    trace: Trace, text: str, group: int = 0, dtype: str | None = None, step: int | None = None
) -> Element:
    """Reads `NAME[INDEX]`, `NAME[INDEX].MEMBER`, or `NAME[ROW][COLUMN]` where the shape is known.

    NAME is a buffer's, or else a parameter's or a local array's, as `find_layout` finds it.
    An image's texel is `NAME(X, Y)`, and one of its channels `NAME(X, Y).r`.
    INDEX counts structs, as in the source. It counts vectors only if a MEMBER follows.
    With `dtype` and no MEMBER, it counts numbers of that type, whatever the memory holds.
    """
    text = text.strip()
    if texel := _TEXEL.fullmatch(text):
        at = Texel(tuple(map(int, texel["at"].split(","))), int(texel["level"] or 0))
        return find_texel(text, find_layout(trace, texel["name"], step=step), at, texel["channel"])
    if not (match := _ELEMENT.fullmatch(text)):
        raise InputError(
            f"{text!r} is not an element: write it as BUFFER[INDEX], such as 'out[7]', or as "
            "IMAGE(X, Y)"
        )
    try:
        indexes = [int(each) for each in re.split(r"\]\[|,", match["indexes"][1:-1])]
    except ValueError:
        raise InputError(f"the index in {text!r} is not a whole number") from None
    layout = find_layout(trace, match["name"].strip(), group, step)
    struct = layout.struct
    if layout.image and (len(indexes) > 1 or match["member"]):  # Rows come first, as in a buffer.
        return find_texel(text, layout, Texel(tuple(indexes[::-1])), match["member"])
    if match["member"]:
        struct, member = _member(layout, match["member"])
        element_type = np.dtype(dtype or member.dtype)
        offset = _start_of_struct(text, indexes, layout, struct) + member.offset_bytes
        if offset + element_type.itemsize > layout.count_of(1):
            raise InputError(f"as {element_type}, {text} goes past the end of {layout.name}")
    elif struct and not struct.is_vector and not dtype:
        element_type, offset = _dtype_of(struct), _start_of_struct(text, indexes, layout, struct)
    else:
        element_type = np.dtype(dtype or layout.dtype)
        shape = layout.shape if element_type == layout.dtype else ()
        count = layout.count_of(element_type.itemsize)
        index = _flat_index(text, indexes, shape, count, f"{element_type} elements")
        offset = index * element_type.itemsize
    address = Address(layout.region, layout.start_bytes + offset, element_type.itemsize)
    return Element(text, address, element_type)


def find_texel(text: str, layout: Layout, texel: Texel, channel: str | None) -> Element:
    """One of several stored numbers is like a struct."""
    if (image := layout.image) is None:
        raise InputError(f"{layout.name} is no image: write {layout.name}[INDEX]")
    if (offset := image.offset_of(texel)) is None:
        levels = f", with {counted(image.levels, 'mip level')}" if texel.level else ""
        raise InputError(f"{text} is outside {layout.name}, which is {image.size_text}{levels}")
    form, start = image.format, layout.start_bytes + offset
    fields = np.dtype([(each, form.dtype) for each in form.names])
    address = Address(layout.region, start, form.size_bytes)
    whole = Element(f"{layout.name}{texel}", address, fields, form)
    if channel is None:
        return whole if form.numbers > 1 else replace(whole, dtype=form.dtype)
    numbers = {each.name: form.names[each.number] for each in form.channels} | {
        each: each for each in form.names
    }
    if channel[1:] not in numbers:
        raise InputError(
            f"{layout.name} has no channel {channel[1:]}; it has {_listed(form.names)}"
        )
    return whole.members[numbers[channel[1:]]]


def find_layout(trace: Trace, name: str, group: int = 0, step: int | None = None) -> Layout:
    """The memory that a name stands for; for local memory, one work-group's.

    A parameter is that of the last kernel that has it: by `step`, or else the first after it.
    """
    for buffer in reversed(range(len(trace.buffers))):
        if trace.buffer_name(buffer) == name:
            return layout_of(trace, Region(buffer))
    turns = trace.steps.turn
    if step is not None and (command := trace.steps.locate(step)[0]) != NONE:
        turns = np.where(turns > turns[command], -turns - 1, turns)
    rows = _uses_of(trace, name)
    use = int(rows[turns[trace.uses.command[rows]].argmax()]) if len(rows) else NONE
    for dispatch in sorted(trace.dispatches, key=lambda each: -turns[each.command]):
        if use != NONE and turns[dispatch.command] < turns[trace.uses.command[use]]:
            break
        if found := _in_dispatch(dispatch, name, group):
            return found
    if use == NONE:
        known = _known(trace)
        raise InputError(f"there is no buffer or kernel parameter called {name!r}; {known}")
    whole = layout_of(trace, Region(int(trace.uses.buffer[use])))
    start = int(trace.uses.offset_bytes[use])
    struct = _if_aligned(whole.struct, start)
    placed = {(each.buffer, each.offset_bytes): each.image for each in reversed(trace.images)}
    image = placed.get((whole.region.buffer, start))
    return replace(whole, name=name, shape=(), start_bytes=start, struct=struct, image=image)


def buffers_passed_as(trace: Trace, parameter: str) -> list[int]:
    """Every buffer that any kernel was given for a parameter of this name."""
    return sorted(set(trace.uses.buffer[_uses_of(trace, parameter)].tolist()))


def _member(layout: Layout, name: str) -> tuple[Struct, Member]:
    if layout.struct is None:
        raise InputError(f"{layout.name} has no {name}: it is not known to hold structs or vectors")
    members = {member.name: member for member in layout.struct.members}
    if name not in members:
        inner = [each for each in members if each.startswith((f"{name}.", f"{name}["))]
        problem = f"{name} is not one number" if inner else f"{layout.name} has no {name}"
        raise InputError(f"{problem}; choose from {_listed(inner or list(members))}")
    return layout.struct, members[name]


def _start_of_struct(text: str, indexes: list[int], layout: Layout, struct: Struct) -> int:
    shape = shape_in_structs(layout.shape, layout.dtype, struct)
    count, noun = layout.count_of(struct.size_bytes), "vectors" if struct.is_vector else "structs"
    return _flat_index(text, indexes, shape, count, noun) * struct.size_bytes


def _dtype_of(struct: Struct) -> np.dtype[Any]:
    members = {member.name.removeprefix("."): member for member in struct.members}
    return np.dtype(
        {
            "names": list(members),
            "formats": [member.dtype for member in members.values()],
            "offsets": [member.offset_bytes for member in members.values()],
            "itemsize": struct.size_bytes,
        }
    )


def _flat_index(text: str, indexes: list[int], shape: Shape, count: int, noun: str) -> int:
    """One index counts through all the rows."""
    name, shape = text.partition("[")[0], shape if shape and len(indexes) > 1 else (count,)
    if len(indexes) != len(shape):
        dimensions = counted(len(shape), "dimension")
        raise InputError(f"{name} has {dimensions}, and {text!r} gives {len(indexes)} indexes")
    if not all(0 <= index < size for index, size in zip(indexes, shape, strict=True)):
        held = " × ".join(f"{size:,}" for size in shape)
        raise InputError(f"{text} is outside {name}, which has {held} {noun}")
    return int(np.ravel_multi_index(indexes, shape))


def _uses_of(trace: Trace, parameter: str) -> Ints:
    """The rows of `Trace.uses` in which a kernel had a parameter of this name."""
    if parameter not in trace.names:
        return np.empty(0, np.int64)
    return np.flatnonzero(trace.uses.parameter == trace.names.index(parameter))


def _in_dispatch(dispatch: Dispatch, name: str, group: int) -> Layout | None:
    named = [(a.allocation, a.offset_bytes, a.image) for a in dispatch.arguments if a.name == name]
    named += [(row, 0, n.image) for row, n in enumerate(dispatch.allocations) if n.name == name]
    for row, offset, image in named:
        if row == NONE or (memory := dispatch.allocations[row]).space == Space.PRIVATE:
            continue
        if memory.space == Space.LOCAL and not 0 <= group < dispatch.geometry.group_count:
            groups = counted(dispatch.geometry.group_count, "work-group")
            raise InputError(f"there is no work-group {group}: {dispatch.kernel} has {groups}")
        whole = _layout_of_allocation(region_of(dispatch, row, group), memory)
        shape, start = () if offset else whole.shape, whole.start_bytes + offset
        return replace(whole, name=name, shape=shape, start_bytes=start, image=image)
    return None


def _layout_of_allocation(region: Region, memory: Allocation) -> Layout:
    (dtype, shape), start = type_of(memory), memory.start_bytes
    end = start + memory.size_bytes
    return Layout(region, memory.name, memory.space, end, dtype, shape, start, memory.struct)


def _if_aligned(struct: Struct | None, start_bytes: int) -> Struct | None:
    """The struct, unless the region starts in the middle of one."""
    return struct if struct and start_bytes % struct.size_bytes == 0 else None


@derived()
def _own_images(trace: Trace) -> dict[int, Image]:
    """By buffer: the image that it was made as, or else the one that its last kernel had."""
    seen = _last_allocations(trace).items()
    found = {row: memory.image for row, memory in seen if memory.image and not memory.start_bytes}
    own = (each for each in trace.images if trace.buffers.kind[each.buffer] == BufferKind.IMAGE)
    return found | {each.buffer: each.image for each in reversed(list(own))}


@derived()
def _last_allocations(trace: Trace) -> dict[int, Allocation]:
    ordered = sorted(trace.dispatches, key=lambda each: trace.steps.turn[each.command])
    return {memory.buffer: memory for dispatch in ordered for memory in dispatch.allocations}


def _known(trace: Trace) -> str:
    names = [trace.buffer_name(buffer) for buffer in range(min(len(trace.buffers), _MOST_LISTED))]
    names += [trace.name(name) for name in np.unique(trace.uses.parameter)[:_MOST_LISTED]]
    for dispatch in trace.dispatches[-4:]:
        names += [each.name for each in dispatch.allocations if each.space != Space.PRIVATE]
    if not (names := list(dict.fromkeys(filter(None, names)))):
        return "this trace has no buffers, which only `lanescope record` and `lanescope sim` keep"
    return f"this trace has {_listed(names)}"


def _listed(names: list[str]) -> str:
    return ", ".join(names[: 2 * _MOST_LISTED]) + (", ..." if len(names) > 2 * _MOST_LISTED else "")
