"""A dispatch's work-groups as a sheet, with a figure for each, reduced to what a screen shows."""

import math
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.sim import simulator
from lanescope.trace.arrays import Bytes, Ints, totals
from lanescope.trace.derived import derived
from lanescope.trace.geometry import Geometry
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE, spans

NO_GROUP, NOT_RUN, FIRST_SHADE = 0, 1, 2
SHADES = 64
"""A cell's key is one of the first two, or a shade. The higher, the more it deserves a look."""


class Colouring(StrEnum):
    WORK = "Work"
    EFFICIENCY = "Efficiency"
    ERRORS = "Errors"


class Trouble(IntEnum):
    """The shades of `Colouring.ERRORS`."""

    NONE = 0
    MAY_RACE = 1  # in a summary: it used another work-item's bytes, with no barrier between
    ERROR = 2


class GroupFigures(NamedTuple):
    """A value for each work-group of the launch; 0 for one that did not run."""

    issued: Ints
    lanes: Ints


class Errors(NamedTuple):
    """What the findings say of a dispatch."""

    groups: tuple[int, ...] = ()  # of the work-items that they name
    has_race: bool = False


class Shading(NamedTuple):
    keys: Bytes  # for each work-group
    low: float  # the figure of the first shade, and of the last
    high: float


@derived()
def group_figures(dispatch: Dispatch) -> GroupFigures:
    count = dispatch.geometry.group_count
    if dispatch.summary:
        table = dispatch.summary.groups
        group, issued, lanes = table.group, table.issued, table.lanes
    else:
        runs, sets, masks = dispatch.runs, dispatch.lane_sets, dispatch.masks
        rows = spans(sets.first, sets.count)
        issued = np.repeat(totals(runs.lane_set, runs.length, len(sets)), sets.count)
        lanes = issued * np.bitwise_count(masks.mask[rows])
        group = masks.subgroup[rows] // np.uint32(dispatch.geometry.subgroups_per_group)
    return GroupFigures(totals(group, issued, count), totals(group, lanes, count))


def efficiency_of(dispatch: Dispatch, groups: Ints) -> NDArray[np.float64]:
    """The share of their subgroups' lanes that were active."""
    issued, lanes = group_figures(dispatch)
    shares: NDArray[np.float64] = lanes[groups] / np.maximum(
        issued[groups] * dispatch.geometry.width, 1
    )
    return shares


@derived(keep=2)
def troubles_of(dispatch: Dispatch, errors: Errors) -> Bytes:
    """A `Trouble` for each work-group."""
    found = np.zeros(dispatch.geometry.group_count, np.uint8)
    if dispatch.summary:
        table = dispatch.summary.groups
        found[table.group[table.has_race & errors.has_race]] = Trouble.MAY_RACE
        found[table.group[table.has_fault]] = Trouble.ERROR
    each = dispatch.geometry.lanes_per_group
    found[[lane // each for fault in dispatch.faults for lane in fault.lanes]] = Trouble.ERROR
    found[list(errors.groups)] = Trouble.ERROR
    return found


@derived(keep=4)
def shading_of(dispatch: Dispatch, colouring: Colouring, errors: Errors) -> Shading:
    """Work runs from the least to the most, and efficiency from all lanes active down to none."""
    issued = group_figures(dispatch).issued
    keys, ran = np.full(len(issued), NOT_RUN, np.uint8), np.flatnonzero(issued)
    if colouring is Colouring.ERRORS or not len(ran):
        keys[ran] = FIRST_SHADE + troubles_of(dispatch, errors)[ran]
        return Shading(keys, 0, 0)
    if colouring is Colouring.WORK:
        low, high = int(issued[ran].min()), int(issued[ran].max())
        shares = (issued[ran] - low) / max(high - low, 1)
    else:
        low, high, shares = 1, 0, 1 - efficiency_of(dispatch, ran)
    keys[ran] = FIRST_SHADE + np.ceil(shares * (SHADES - 1))
    return Shading(keys, low, high)


@dataclass(frozen=True)
class Sheet:
    """Slices of `height` rows of `width` work-groups, `across` to a line, with a gap between them.

    A slice is one z. A launch with one row or column of work-groups is wrapped into a single slice.
    """

    count: int
    width: int
    height: int
    slices: int = 1
    across: int = 1
    wraps: bool = False

    @classmethod
    def fitting(cls, geometry: Geometry, aspect: float) -> "Sheet":
        """For a space that is `aspect` times as wide as it is high."""
        count, (width, height, depth) = geometry.group_count, geometry.groups
        if count in geometry.groups:
            widths = {min(n << power, count) for n in (1, 3) for power in range(count.bit_length())}
            width = max(sorted(widths), key=lambda each: min(aspect / each, 1 / -(-count // each)))
            return cls(count, width, -(-count // width), wraps=True)
        across = min(max(round(math.sqrt(depth * aspect * height / width)), 1), depth)
        return cls(count, width, height, depth, -(-depth // -(-depth // across)))

    @property
    def gap(self) -> int:
        return -(-max(self.width, self.height) // 8) if self.slices > 1 else 0

    @property
    def shape(self) -> tuple[int, int]:
        lines, gap = -(-self.slices // self.across), self.gap
        return lines * (self.height + gap) - gap, self.across * (self.width + gap) - gap

    def cell_of(self, group: int) -> tuple[int, int]:
        """Its row and column."""
        z, within = divmod(group, self.width * self.height)
        (line, place), (y, x) = divmod(z, self.across), divmod(within, self.width)
        return line * (self.height + self.gap) + y, place * (self.width + self.gap) + x

    def groups_in(self, rows: range, columns: range) -> Ints:
        """NONE for a cell that holds none."""
        line, y = np.divmod(np.arange(rows.start, rows.stop)[:, None], self.height + self.gap)
        place, x = np.divmod(np.arange(columns.start, columns.stop), self.width + self.gap)
        group = ((line * self.across + place) * self.height + y) * self.width + x
        inside = (y < self.height) & (x < self.width) & (place < self.across)
        return np.where(inside & (group < self.count), group, NONE)


class GroupMap:
    """To pool by a new size of block costs a pass over the work-groups; after that, nothing."""

    def __init__(self, sheet: Sheet, shading: Shading) -> None:
        self.sheet, self.shading = sheet, shading
        lines, gap = -(-sheet.slices // sheet.across), sheet.gap
        keys = np.zeros(lines * sheet.across * sheet.height * sheet.width, np.uint8)
        keys[: sheet.count] = shading.keys
        slices = keys.reshape(lines, sheet.across, sheet.height, sheet.width).swapaxes(1, 2)
        apart = np.pad(slices, ((0, 0), (0, gap), (0, 0), (0, gap)))
        self._keys = apart.reshape(lines * (sheet.height + gap), -1)[
            : sheet.shape[0], : sheet.shape[1]
        ]

    @derived(keep=32)
    def pooled(self, down: int, across: int) -> Bytes:
        """The highest key in each block of so many rows and columns; both are powers of two."""
        if down == across == 1:
            return self._keys
        if down >= across:
            finer = self.pooled(down // 2, across)
            pooled = finer[::2].copy()
            np.maximum(pooled[: len(finer) // 2], finer[1::2], out=pooled[: len(finer) // 2])
        else:
            finer = self.pooled(down, across // 2)
            pooled, pairs = finer[:, ::2].copy(), finer.shape[1] // 2
            np.maximum(pooled[:, :pairs], finer[:, 1::2], out=pooled[:, :pairs])
        return pooled

    def group_shown(self, row: int, column: int, down: int, across: int) -> int:
        """The work-group whose key a cell's block has, or NONE."""
        rows = range(row - row % down, min(row - row % down + down, self.sheet.shape[0]))
        first = column - column % across
        groups = self.sheet.groups_in(rows, range(first, first + across)).ravel()
        groups = groups[groups != NONE]
        return int(groups[self.shading.keys[groups].argmax()]) if len(groups) else NONE


def first_error_in(dispatch: Dispatch, group: int) -> tuple[int, int] | None:
    """The step and the lane of a work-group's first fault."""
    faults, each = dispatch.faults, dispatch.geometry.lanes_per_group
    if dispatch.summary and faults:
        faults = simulator.watch(dispatch, [], [group]).faults
    own = [(f.step, lane) for f in faults for lane in f.lanes if lane // each == group]
    return min(own, default=None)
