"""Memory's elements in the types and rows that the user chose for them, in every view."""

from dataclasses import dataclass, field, replace

import numpy as np

from lanescope.replay.address import Address, Region
from lanescope.replay.derived import derived
from lanescope.replay.regions import Element, Layout, layout_of
from lanescope.replay.registers.naming import indexed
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
    layout = layout_of(trace, region)
    dtype = np.dtype(choices_of(trace).types.get(any_group(region), layout.dtype))
    shape = layout.shape if dtype.itemsize == layout.dtype.itemsize else ()
    return replace(layout, dtype=dtype, shape=shape)


def element_named(trace: Trace, address: Address) -> Element:
    """The element in which an address starts, with an index for each dimension."""
    layout = chosen_layout(trace, address.region)
    index = address.offset_bytes // layout.dtype.itemsize
    element = layout.address(index)
    if element.offset_bytes + element.size_bytes > layout.size_bytes:  # the end of an odd size
        element = replace(element, size_bytes=layout.size_bytes - element.offset_bytes)
    return Element(indexed(layout.name, index, layout.shape), element, layout.dtype)
