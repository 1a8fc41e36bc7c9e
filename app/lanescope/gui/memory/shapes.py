"""How long a region's rows are, where the user has not said."""

from lanescope.replay.regions import Layout
from lanescope.trace.lanes import Dispatch, Space


def known_width(layout: Layout, dispatch: Dispatch | None) -> int | None:
    """The length of a row: declared, or else that of a launch with a work-item for each element."""
    if len(layout.shape) > 1:
        return layout.shape[-1]
    if dispatch is None:
        return None
    geometry = dispatch.geometry
    x, y, z = geometry.local_size if layout.space == Space.LOCAL else geometry.global_size
    return x if y * z > 1 and x > 1 and x * y * z == layout.element_count else None


def cells_in_struct(layout: Layout) -> int:
    """For each struct or vector, which is what an index counts in the source; else 1."""
    return max(layout.struct.size_bytes // layout.dtype.itemsize, 1) if layout.struct else 1


def best_width(layout: Layout, width: float, height: float, tallest: int) -> int:
    """The row that gives the largest cells in a box; of equals, the longest.

    It holds a power of two of elements, or of structs.
    """
    count, unit = max(layout.element_count, 1), cells_in_struct(layout)
    aspect = 1.5 if count <= 512 else 1  # few cells are wide, to hold their numbers

    def cell(columns: int) -> float:
        rows = -(-count // columns)
        return min(width / columns / aspect, height / rows, tallest)

    widths = [min(unit << power, count) for power in range(count.bit_length() + 1)]
    return max(reversed(widths), key=cell)
