"""Memory's elements in the types and rows that the user chose for them, in every view."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lanescope.replay.address import Address, Region
from lanescope.replay.derived import derived
from lanescope.replay.regions import Element, Layout, layout_of
from lanescope.trace.model import Trace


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


def chosen_layout(trace: Trace, region: Region) -> Layout:
    """Structs have a cell for each member if those are of one size, and otherwise for each byte."""
    layout = layout_of(trace, region)
    if (chosen := choices_of(trace).types.get(any_group(region))) is not None:
        return replace(_retyped(layout, np.dtype(chosen)), struct=None)
    dtypes = [np.dtype(member.dtype) for member in layout.struct.members] if layout.struct else []
    if layout.struct and len({dtype.itemsize for dtype in dtypes}) == 1:
        offsets = [layout.struct.size_bytes, *(each.offset_bytes for each in layout.struct.members)]
        if not any(offset % dtypes[0].itemsize for offset in offsets):
            return _retyped(layout, dtypes[0])
    return layout


def element_named(trace: Trace, address: Address) -> Element:
    """The element, or the member of a struct, in which an address starts."""
    layout = chosen_layout(trace, address.region)
    element = layout.element_at(address.offset_bytes)
    left = layout.size_bytes - element.address.offset_bytes  # a chosen type may not divide the size
    return replace(
        element, address=replace(element.address, size_bytes=min(element.dtype.itemsize, left))
    )


def _retyped(layout: Layout, dtype: np.dtype[Any]) -> Layout:
    """It keeps its rows, if they hold whole elements of the new type."""
    shape, row_bytes = layout.shape, layout.shape[-1] * layout.dtype.itemsize if layout.shape else 0
    is_whole = row_bytes and not row_bytes % dtype.itemsize
    return replace(
        layout, dtype=dtype, shape=(*shape[:-1], row_bytes // dtype.itemsize) if is_whole else ()
    )
