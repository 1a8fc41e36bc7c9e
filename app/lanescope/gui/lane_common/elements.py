"""Memory's elements as every view names them: in the types and rows that the user chose."""

import re
from dataclasses import replace

import numpy as np

from lanescope.gui.lane_common.choices import choice_of, chosen_raster, image_in, in_cells, retyped
from lanescope.replay.address import Address, Region
from lanescope.replay.cursor import Cursor
from lanescope.replay.regions import Element, Layout, find_layout, find_texel, layout_of
from lanescope.trace.errors import InputError
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE, search

_PIXEL = re.compile(r"(.+?)\s*\(\s*(\d{1,10})\s*,\s*(\d{1,10})\s*\)", re.ASCII)


def chosen_layout(cursor: Cursor, region: Region) -> Layout:
    layout = _named_by_kernel(cursor, layout_of(cursor.trace, region))
    choice = choice_of(cursor.trace, region)
    if (chosen := choice.overrides.dtype) is not None:
        return replace(retyped(layout, np.dtype(chosen)), struct=None, image=None)
    if layout.struct:
        return in_cells(layout)
    if placed := image_in(cursor.trace, region):
        return retyped(layout, placed[0].format.dtype)
    return retyped(layout, choice.found.dtype) if choice.found else layout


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


def _named_by_kernel(cursor: Cursor, layout: Layout) -> Layout:
    """A recorded buffer takes its name from the kernel in sight: any other is another kernel's."""
    trace, buffer = cursor.trace, layout.region.buffer
    if buffer == NONE or (trace.buffers.name[buffer] != NONE and trace.source != Source.RECORDED):
        return layout
    if (dispatch := cursor.dispatch) is not None:
        names = [a.name for a in dispatch.allocations if a.buffer == buffer and not a.buffer_offset]
    else:
        uses, command = trace.uses, cursor.current_command
        uses = uses.take(slice(search(uses.command, command), search(uses.command, command + 1)))
        names = list(
            map(trace.name, uses.parameter[(uses.buffer == buffer) & (uses.offset_bytes == 0)])
        )
    if layout.name in names:
        return layout
    return replace(layout, name=next(iter(names), "") or layout.name)
