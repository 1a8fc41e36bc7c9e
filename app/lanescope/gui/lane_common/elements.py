"""Memory's elements as every view names them: in the types and rows that the user chose."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lanescope.replay.address import Address, Region
from lanescope.replay.cursor import Cursor
from lanescope.replay.pictures.detecting import images_in
from lanescope.replay.pictures.pixels import Range
from lanescope.replay.pictures.raster import Overrides, Raster, raster_of_image
from lanescope.replay.regions import Element, Layout, find_layout, find_texel, layout_of
from lanescope.trace.derived import derived
from lanescope.trace.errors import InputError
from lanescope.trace.images import Image
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE, search

_PIXEL = re.compile(r"(.+?)\s*\(\s*(\d{1,10})\s*,\s*(\d{1,10})\s*\)", re.ASCII)


@dataclass
class Choice:
    """How a region is seen. The Memory view changes it in place."""

    found: Raster | None = None  # around the cursor's command
    overrides: Overrides = Overrides()  # noqa: RUF009
    is_flat: bool = False  # one row, wrapped
    with_padding: bool = False
    as_picture: bool | None = None
    channel: str = ""  # a letter, to see it alone
    ends: Range | None = None
    image: int = 0  # among those over one buffer
    plane: tuple[int, int] = (0, 0)  # an image's slice and mip level


def choice_of(trace: Trace, region: Region) -> Choice:
    return choices_of(trace).setdefault(any_group(region), Choice())


@derived()
def choices_of(trace: Trace) -> dict[Region, Choice]:
    return {}


def carry_choices(old: Trace, new: Trace) -> None:
    """A replay, or another run of an edited kernel, is a new trace with the same buffers."""

    def described(trace: Trace, region: Region) -> object:
        if not 0 <= region.buffer < len(trace.buffers):
            return object()
        size = trace.buffers.size_bytes[region.buffer]
        return trace.title, trace.buffer_name(region.buffer), size, images_in(trace, region)

    for region, choice in choices_of(old).items():
        if described(old, region) == described(new, region):
            choices_of(new).setdefault(region, replace(choice))


def any_group(region: Region) -> Region:
    """The same for every work-group's copy of a local array."""
    return replace(region, group=min(region.group, 0))


def image_in(trace: Trace, region: Region) -> tuple[Image, int] | None:
    """The one that is seen, and where it starts."""
    placed = images_in(trace, region)
    return placed[choice_of(trace, region).image] if placed else None


def chosen_raster(trace: Trace, region: Region) -> Raster | None:
    """None for one long row."""
    choice, layout = choice_of(trace, region), layout_of(trace, region)
    found, overrides = choice.found, choice.overrides
    if placed := image_in(trace, region):
        found = raster_of_image(*placed, *choice.plane)
    elif layout.struct and not overrides.dtype and not (found and len(found.channels) > 1):
        overrides = replace(overrides, dtype=_in_cells(layout).dtype.name)
    try:
        raster = (
            None if choice.is_flat else overrides.applied(found, layout.dtype, layout.size_bytes)
        )
    except InputError:  # The rows that were found hold no whole number of the chosen type.
        return None
    if raster and choice.with_padding and not raster.image:
        return raster.whole(layout.size_bytes)
    return raster


def uncover(trace: Trace, region: Region, offset_bytes: int) -> None:
    """Brings into a picture a byte that is in its padding, or in another slice or image."""
    raster = chosen_raster(trace, region)
    if raster is None or raster.holds(offset_bytes):
        return
    choice = choice_of(trace, region)
    choice.with_padding = not raster.image
    for number, (image, start) in enumerate(images_in(trace, region) if raster.image else ()):
        if texel := image.texel_at(offset_bytes - start):
            choice.image, choice.plane = number, ((*texel.coordinates, 0, 0)[2], texel.level)
            return


def chosen_layout(cursor: Cursor, region: Region) -> Layout:
    layout = _named_by_kernel(cursor, layout_of(cursor.trace, region))
    choice = choice_of(cursor.trace, region)
    if (chosen := choice.overrides.dtype) is not None:
        return replace(_retyped(layout, np.dtype(chosen)), struct=None, image=None)
    if layout.struct:
        return _in_cells(layout)
    if placed := image_in(cursor.trace, region):
        return _retyped(layout, placed[0].format.dtype)
    return _retyped(layout, choice.found.dtype) if choice.found else layout


def element_named(cursor: Cursor, address: Address) -> Element:
    """The element, or the member of a struct, in which an address starts; or a whole struct, or
    a whole pixel."""
    layout = chosen_layout(cursor, address.region)
    if pixel := _pixel(cursor.trace, layout, address):
        return pixel
    element, struct = layout.element_at(address.offset_bytes), layout.struct
    if struct and address.size_bytes == struct.size_bytes > element.dtype.itemsize:
        whole = layout.struct_at(address.offset_bytes)
        if whole.address == address:  # A vector only takes the name of the whole.
            return replace(element, name=whole.name) if struct.is_vector else whole
    # A chosen type may not divide the region's size.
    size = min(element.dtype.itemsize, layout.size_bytes - element.address.offset_bytes)
    return replace(element, address=replace(element.address, size_bytes=size))


def _pixel(trace: Trace, layout: Layout, address: Address) -> Element | None:
    """It goes by its place, such as `out(3, 5)`, where the source has no index for it."""
    raster, offset = chosen_raster(trace, address.region), address.offset_bytes
    if raster is None or address.size_bytes != raster.pixel_bytes:
        return None
    if raster.image and (placed := image_in(trace, address.region)):
        seen = replace(layout, image=placed[0], start_bytes=placed[1])
        texel = placed[0].texel_at(offset - placed[1])
        whole = texel and find_texel("", seen, texel, None)
        return whole if whole and whole.address == address else None
    x, y = raster.place_of(offset)
    is_cast = not layout.struct and layout.dtype != layout_of(trace, address.region).dtype
    is_plain = len(raster.channels) == 1 and (layout.shape or not is_cast)
    if is_plain or not raster.holds(offset) or offset != raster.offset_of(x, y):
        return None
    fields = np.dtype([(letter, raster.dtype) for letter in raster.channels])
    return Element(
        f"{layout.name}({x}, {y})", address, fields if len(raster.channels) > 1 else raster.dtype
    )


def find_pixel(cursor: Cursor, text: str) -> Element | None:
    """Reads `NAME(X, Y)`, for a buffer that has been seen as a picture."""
    if not (found := _PIXEL.fullmatch(text.strip())):
        return None
    region = find_layout(cursor.trace, found[1], step=cursor.step).region
    raster, x, y = chosen_raster(cursor.trace, region), int(found[2]), int(found[3])
    if raster is None or raster.image:
        return None
    address = Address(region, raster.offset_of(x, y), raster.pixel_bytes)
    is_held = address.span.stop <= layout_of(cursor.trace, region).size_bytes
    if x >= raster.width or y >= raster.height or not is_held:
        raise InputError(f"{text} is outside {found[1]}, which is {raster.width} × {raster.height}")
    return element_named(cursor, address)


def _in_cells(layout: Layout) -> Layout:
    """Structs have cells as large as their largest member, or bytes if two would share one."""
    assert layout.struct is not None
    members = layout.struct.members
    dtypes = [np.dtype(member.dtype) for member in members]
    largest = max(dtypes, key=lambda dtype: dtype.itemsize, default=layout.dtype)
    offsets = [layout.struct.size_bytes, *(member.offset_bytes for member in members)]
    return layout if any(at % largest.itemsize for at in offsets) else _retyped(layout, largest)


def _named_by_kernel(cursor: Cursor, layout: Layout) -> Layout:
    """A recorded buffer takes its name from the kernel in sight."""
    trace, buffer = cursor.trace, layout.region.buffer
    if buffer == NONE or trace.buffers.name[buffer] != NONE:
        return layout
    if (dispatch := cursor.dispatch) is not None:
        names = [a.name for a in dispatch.allocations if a.buffer == buffer and not a.buffer_offset]
    else:
        uses, command = trace.uses, cursor.current_command
        uses = uses.take(slice(search(uses.command, command), search(uses.command, command + 1)))
        names = list(
            map(trace.name, uses.parameter[(uses.buffer == buffer) & (uses.offset_bytes == 0)])
        )
    return replace(layout, name=next(iter(names), "") or layout.name)


def _retyped(layout: Layout, dtype: np.dtype[Any]) -> Layout:
    """The layout with another element type. Rows stay if they hold whole elements of it."""
    shape: tuple[int, ...] = ()
    if layout.shape:
        in_a_row, rest = divmod(layout.shape[-1] * layout.dtype.itemsize, dtype.itemsize)
        shape = () if rest else (*layout.shape[:-1], in_a_row)
    return replace(layout, dtype=dtype, shape=shape)
