"""Shares the Memory view's room among its grids."""

from itertools import product
from math import prod

from PySide6.QtCore import QRectF

from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.theme import theme

_TITLE = 110  # pixels that a title wants
_WITH_AXES = 190
_AMPLE = 16  # pixels for a cell, beyond which an array may as well give way
_LEGIBLE = 11  # pixels for a cell that can hold its number
_MOST_UNEQUAL = 5  # between the sides of two boxes


def arrange(grids: list[BufferGrid], space: QRectF) -> None:
    """In whichever columns, and proportions, give large cells to all and tiny ones to none."""
    trials = [grid.unplaced() for grid in grids]
    ways = product(range(1, len(grids) + 1), [step / 20 for step in range(11)])
    _place(grids, space, *max(ways, key=lambda way: _place(trials, space, *way)))


def _place(grids: list[BufferGrid], space: QRectF, columns: int, power: float) -> float:
    """A box's sides follow this power of its count of cells. Gives a score."""
    px, largest = theme().px, max(grid.cell_count for grid in grids)
    sides = [max((grid.cell_count / largest) ** power, 1 / _MOST_UNEQUAL) for grid in grids]
    rows = [range(at, min(at + columns, len(grids))) for at in range(0, len(grids), columns)]
    heights = [max(sides[index] for index in row) for row in rows]
    top, cells, titles = space.top(), [], 1.0
    for row, share in zip(rows, heights, strict=True):
        left, height = space.left(), space.height() * share / sum(heights)
        for index in row:
            width = space.width() * sides[index] / sum(sides[each] for each in row)
            axes = len(grids) == 1 or min(width, height) >= px(_WITH_AXES)
            cell = grids[index].fit_in(QRectF(left, top, width - 4, height), axes=axes)
            cells.append(min(cell, px(_AMPLE)) * (1.5 if cell >= px(_LEGIBLE) else 1))
            titles *= min(width / px(_TITLE), 1) * min(height / px(36), 1)
            left += width
        top += height
    return float(min(cells) * prod(cells) ** (2 / len(cells)) * titles)
