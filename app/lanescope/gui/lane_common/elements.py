"""Memory's elements as every view names them: in the types and rows that the user chose."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lanescope.replay.address import Address, Region
from lanescope.replay.cursor import Cursor
from lanescope.replay.regions import Element, Layout, layout_of
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass
class Choices:
    """How the user has asked to see regions, each named as `any_group` names it."""

    types: dict[Region, str] = field(default_factory=dict)
    widths: dict[Region, int] = field(default_factory=dict)  # 0 wraps it as one row


@derived()
def choices_of(trace: Trace) -> Choices:
    """Each trace has one, which the Memory view's menu changes in place."""
    return Choices()


def any_group(region: Region) -> Region:
    """The same for every work-group's copy of a local array."""
    return replace(region, group=min(region.group, 0))


def chosen_layout(cursor: Cursor, region: Region) -> Layout:
    """Structs have cells as large as their largest member, or bytes if two would share one."""
    layout = _named_by_kernel(cursor, layout_of(cursor.trace, region))
    if (chosen := choices_of(cursor.trace).types.get(any_group(region))) is not None:
        return replace(_retyped(layout, np.dtype(chosen)), struct=None)
    if struct := layout.struct:
        dtypes = [np.dtype(member.dtype) for member in struct.members]
        largest = max(dtypes, key=lambda dtype: dtype.itemsize, default=layout.dtype)
        offsets = [struct.size_bytes, *(member.offset_bytes for member in struct.members)]
        if not any(offset % largest.itemsize for offset in offsets):
            return _retyped(layout, largest)
    return layout


def element_named(cursor: Cursor, address: Address) -> Element:
    """The element, or the member of a struct, in which an address starts; or a whole struct."""
    layout = chosen_layout(cursor, address.region)
    element, struct = layout.element_at(address.offset_bytes), layout.struct
    if struct and address.size_bytes == struct.size_bytes > element.dtype.itemsize:
        whole = layout.struct_at(address.offset_bytes)
        if whole.address == address:  # A vector only takes the name of the whole.
            return replace(element, name=whole.name) if struct.is_vector else whole
    # A chosen type may not divide the region's size.
    size = min(element.dtype.itemsize, layout.size_bytes - element.address.offset_bytes)
    return replace(element, address=replace(element.address, size_bytes=size))


def _named_by_kernel(cursor: Cursor, layout: Layout) -> Layout:
    """A recorded buffer has only a number, so it takes its name from the kernel in sight."""
    buffer, dispatch = layout.region.buffer, cursor.dispatch
    if buffer == NONE or dispatch is None or cursor.trace.buffers.name[buffer] != NONE:
        return layout
    names = (a.name for a in dispatch.allocations if a.buffer == buffer and not a.buffer_offset)
    return replace(layout, name=next(names, "") or layout.name)


def _retyped(layout: Layout, dtype: np.dtype[Any]) -> Layout:
    """The layout with another element type. Rows stay if they hold whole elements of it."""
    shape: tuple[int, ...] = ()
    if layout.shape:
        in_a_row, rest = divmod(layout.shape[-1] * layout.dtype.itemsize, dtype.itemsize)
        shape = () if rest else (*layout.shape[:-1], in_a_row)
    return replace(layout, dtype=dtype, shape=shape)
