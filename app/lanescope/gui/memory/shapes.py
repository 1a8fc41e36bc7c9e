"""How a region's elements are named, and wrapped into rows."""

from dataclasses import replace

import numpy as np

from lanescope.replay.address import Address
from lanescope.replay.regions import Element, Layout, element_at, layout_of
from lanescope.replay.registers.naming import indexed
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.model import Trace

TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64"]


def element_named(trace: Trace, address: Address) -> Element:
    """As `element_at`, with an index for each dimension, as the source has it."""
    layout = layout_of(trace, address.region)
    name = indexed(layout.name, address.offset_bytes // layout.dtype.itemsize, layout.shape)
    return replace(element_at(trace, address), name=name)


def retyped(layout: Layout, dtype: str | None) -> Layout:
    if dtype is None or np.dtype(dtype) == layout.dtype:
        return layout
    same_size = np.dtype(dtype).itemsize == layout.dtype.itemsize
    return replace(layout, dtype=np.dtype(dtype), shape=layout.shape * same_size)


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
