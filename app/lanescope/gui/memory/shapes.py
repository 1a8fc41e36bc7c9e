"""How a region's elements are named, and wrapped into rows."""

from dataclasses import dataclass, field, replace

import numpy as np

from lanescope.replay.address import Address, Region
from lanescope.replay.derived import derived
from lanescope.replay.regions import Element, Layout, layout_of
from lanescope.replay.registers.naming import indexed
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.model import Trace

TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64"]


@dataclass
class Choices:
    """How the user has asked to see regions, each named as `any_group` names it."""

    types: dict[Region, str] = field(default_factory=dict)
    widths: dict[Region, int] = field(default_factory=dict)  # 0 wraps it as one row


@derived()
def choices_of(trace: Trace) -> Choices:
    return Choices()


def any_group(region: Region) -> Region:
    """The same for every work-group's copy of a local array."""
    return replace(region, group=min(region.group, 0))


def chosen_layout(trace: Trace, region: Region) -> Layout:
    layout = layout_of(trace, region)
    dtype = np.dtype(choices_of(trace).types.get(any_group(region), layout.dtype))
    return replace(
        layout, dtype=dtype, shape=layout.shape * (dtype.itemsize == layout.dtype.itemsize)
    )


def element_named(trace: Trace, address: Address) -> Element:
    """The element in which an address starts, with an index for each dimension."""
    layout = chosen_layout(trace, address.region)
    index = address.offset_bytes // layout.dtype.itemsize
    element = layout.address(index)
    if element.offset_bytes + element.size_bytes > layout.size_bytes:  # the end of an odd size
        element = replace(element, size_bytes=layout.size_bytes - element.offset_bytes)
    return Element(indexed(layout.name, index, layout.shape), element, layout.dtype)


def known_width(layout: Layout, dispatch: Dispatch | None) -> int | None:
    """The length of a row: declared, or else that of a launch with a work-item for each element."""
    if len(layout.shape) > 1:
        return layout.shape[-1]
    if dispatch is None:
        return None
    geometry = dispatch.geometry
    x, y, z = geometry.local_size if layout.space == Space.LOCAL else geometry.global_size
    return x if y * z > 1 and x > 1 and x * y * z == layout.element_count else None


def best_width(count: int, width: float, height: float, largest: tuple[int, int]) -> int:
    """The power of two that gives the largest cells in a box; of equals, the longest rows."""

    def cell(columns: int) -> float:
        rows = -(-count // columns)
        return min(width / columns / (1.5 if count <= 512 else 1), height / rows, largest[1])

    widths = [min(1 << power, count) for power in range(count.bit_length() + 1)]
    return max(reversed(widths), key=cell)
