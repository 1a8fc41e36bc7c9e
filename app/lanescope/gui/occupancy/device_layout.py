"""The layout of the device on screen: where each compute unit, slot and lane is drawn."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF

from lanescope.gui.lane_common.tiles import GAP
from lanescope.gui.theme import theme
from lanescope.trace.lanes import Dispatch

_LARGEST_CELL, _CLEAR_CELL, _LEAST_LANE = 22, 9, 3  # pixels
_FEW_UNITS = 8  # up to this many are all drawn, since idle ones are worth seeing


@dataclass(frozen=True)
class DeviceLayout:
    """Compute units hold slots, and slots hold cells: lanes, or if space is short, subgroups.

    Cells are numbered by compute unit, slot, subgroup and lane. Lengths are in pixels.
    """

    units: int
    unit_columns: int
    slots: int
    slot_columns: int
    cells: int  # of a slot
    cell_columns: int
    by_lane: bool
    cell: int = 1  # its width
    label: int = 0  # the space left of a slot for its work-group's number
    title: int = 0  # the space above a compute unit's slots
    padding: int = 2
    stretch: int = 0  # by which a cell is taller than it is wide

    @property
    def shown(self) -> tuple[slice, slice]:
        """The part that it shows of a table indexed by compute unit and slot."""
        return slice(self.units), slice(self.slots)

    @property
    def cell_height(self) -> int:
        return self.cell + self.stretch

    @property
    def slot_size(self) -> tuple[int, int]:
        return self.cell_columns * self.cell, -(-self.cells // self.cell_columns) * self.cell_height

    @property
    def slot_pitch(self) -> tuple[int, int]:
        (width, height), gap = self.slot_size, self.padding - 1
        return self.label + width + gap, max(height + gap, theme().px(10) * bool(self.label))

    @property
    def unit_size(self) -> tuple[int, int]:
        (across, down), margin = self.slot_pitch, self.padding + 1
        rows = -(-self.slots // self.slot_columns)
        width = max(self.slot_columns * across + margin, 3 * self.title)
        return width, self.title + rows * down + margin

    @property
    def size(self) -> tuple[int, int]:
        (width, height), rows = self.unit_size, -(-self.units // self.unit_columns)
        return self.unit_columns * (width + self.padding), rows * (height + self.padding)

    def unit_box(self, unit: int) -> QRectF:
        (width, height), (row, column) = self.unit_size, divmod(unit, self.unit_columns)
        return QRectF(column * (width + self.padding), row * (height + self.padding), width, height)

    def slot_box(self, unit: int, slot: int) -> QRectF:
        (across, down), (row, column) = self.slot_pitch, divmod(slot, self.slot_columns)
        corner = self.unit_box(unit).topLeft() + QPointF(
            self.padding + self.label, self.padding + self.title
        )
        return QRectF(corner.x() + column * across, corner.y() + row * down, *self.slot_size)

    def cell_box(self, unit: int, slot: int, cell: int) -> QRectF:
        (row, column), gap = divmod(cell, self.cell_columns), self.cell >= 4
        corner = self.slot_box(unit, slot).topLeft()
        x, y = corner.x() + column * self.cell, corner.y() + row * self.cell_height
        return QRectF(x, y, self.cell - gap, self.cell_height - gap)

    def unit_at(self, point: QPointF) -> int | None:
        width, height = (length + self.padding for length in self.unit_size)
        unit = int(point.y() // height) * self.unit_columns + int(point.x() // width)
        return unit if 0 <= unit < self.units and self.unit_box(unit).contains(point) else None

    def cell_at(self, point: QPointF) -> tuple[int, int] | None:
        """The slot and its cell, at a point in a unit. A gap belongs to the cell before it."""
        x, y = int(point.x()), int(point.y())
        number = int(self.pixels[y, x])
        if number == GAP:
            number = int(self.pixels[max(y - 1, 0), max(x - 1, 0)])
        return None if number == GAP else divmod(number % (self.slots * self.cells), self.cells)

    @cached_property
    def outlines(self) -> list[QRectF]:
        return [self.unit_box(unit).adjusted(0, 0, -1, -1) for unit in range(self.units)]

    @cached_property
    def pixels(self) -> NDArray[np.int32]:
        """The cell, or a gap, at every pixel."""
        y, x = np.indices(self.slot_size[::-1])
        cells = y // self.cell_height * self.cell_columns + x // self.cell
        is_gap = (self.cell >= 4) & (((y + 1) % self.cell_height == 0) | ((x + 1) % self.cell == 0))
        slot = np.where(is_gap | (cells >= self.cells), GAP, cells)
        slots = [self.slot_box(0, index) for index in range(self.slots)]
        unit = _repeated(slot, slots, self.unit_size, self.cells)
        units = [self.unit_box(index) for index in range(self.units)]
        return _repeated(unit, units, self.size, self.slots * self.cells)


def _repeated(
    part: NDArray[np.int32], boxes: list[QRectF], size: tuple[int, int], cells: int
) -> NDArray[np.int32]:
    """A copy of a part's pixels in each box, with its `cells` numbered on from the last copy's."""
    whole, (height, width) = np.full(size[::-1], GAP, np.int32), part.shape
    for index, box in enumerate(boxes):
        left, top = int(box.x()), int(box.y())
        whole[top : top + height, left : left + width] = part + (part != GAP) * index * cells
    return whole


def layout_for(dispatch: Dispatch, width: int, height: int) -> DeviceLayout:
    """If cells would be small, it leaves out unused slots, and then unused compute units."""
    whole = dispatch.units, max(dispatch.groups_per_unit, 1)
    residency = dispatch.residency
    units, slots = (int(each.max(initial=0)) + 1 for each in (residency.unit, residency.slot))
    units = dispatch.units if dispatch.units <= _FEW_UNITS else units
    layouts = []
    for counts in dict.fromkeys([whole, (dispatch.units, slots), (units, slots)]):
        layouts.append(layout := _most_detailed(dispatch, *counts, width, height))
        if layout.by_lane and layout.cell >= theme().px(_CLEAR_CELL):
            return layout
    cells_in = dispatch.geometry.width  # of a subgroup, where cells are lanes
    return max(layouts, key=lambda each: each.cell**2 * (cells_in if each.by_lane else 1))


def _most_detailed(
    dispatch: Dispatch, units: int, slots: int, width: int, height: int
) -> DeviceLayout:
    """The most detailed layout that fits. If none does, it shows the first compute units."""
    look, geometry = theme(), dispatch.geometry
    subgroups = geometry.subgroups_per_group
    label = look.metrics(9).horizontalAdvance("0" * len(str(geometry.group_count - 1))) + 4
    # A layout's label, title and padding.
    numbered, titled, bare = (label, look.px(15), 5), (0, look.px(15), 3), (0, 0, 2)
    while True:
        for by_lane, least, trims in (
            (True, _LEAST_LANE, (numbered, titled)),
            (False, 4, (numbered, titled)),
            (False, 1, (bare,)),
        ):
            cells = subgroups * geometry.width if by_lane else subgroups
            rows = [geometry.width] if by_lane else _splits(subgroups)
            shapes = [
                DeviceLayout(
                    units, 1, slots, slot_columns, cells, cell_columns, by_lane, least, *trim
                )
                for slot_columns, cell_columns, trim in product(_splits(slots), rows, trims)
            ]
            if fitting := [layout for shape in shapes if (layout := _grown(shape, width, height))]:
                return max(fitting, key=_merit)
        if units == 1:
            return DeviceLayout(
                1, 1, slots, math.isqrt(slots), subgroups, math.isqrt(subgroups), False
            )
        units //= 2


def _grown(layout: DeviceLayout, width: int, height: int) -> DeviceLayout | None:
    """The layout with the largest cells that fit; None if even its own do not."""
    best = None
    for cell in range(layout.cell, theme().px(_LARGEST_CELL) + 1):
        across = width // replace(layout, cell=cell).size[0]
        if not across:
            break
        rows = math.ceil(layout.units / across)
        larger = replace(layout, cell=cell, unit_columns=math.ceil(layout.units / rows))
        if larger.size[1] > height:
            break
        best = larger
    if best is None:
        return None
    taller = (replace(best, stretch=more) for more in range(best.cell // 2, -1, -1))
    return next(each for each in taller if each.size[1] <= height)


def _merit(layout: DeviceLayout) -> float:
    """A score for large cells, numbered work-groups, and compute units that are not thin."""
    thinness = abs(math.log(layout.unit_size[0] / layout.unit_size[1]))
    numbered = 1 if not layout.label else 3 if layout.cell >= 6 else 1.6
    return layout.cell * layout.cell_height * numbered / (1 + thinness / 10)


def _splits(count: int) -> list[int]:
    """Row lengths that leave few cells empty."""
    return sorted({-(-count // rows) for rows in (1, 2, 3, 4, 8, 16, 32, count)})
