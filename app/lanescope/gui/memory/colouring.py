"""Colours for memory cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from lanescope.gui.lane_common.tiles import Paint, Texture, Tiles
from lanescope.gui.theme import mix, theme
from lanescope.gui.widgets.legend import Key
from lanescope.replay.contents import Status
from lanescope.replay.for_views.memory_map import OUTSIDE, Cells, Measure
from lanescope.replay.pictures.pixels import Range
from lanescope.trace.table import NONE

TITLES = {
    Measure.VALUE: "Value",
    Measure.WRITES: "Write count",
    Measure.READS: "Read count",
    Measure.WRITER: "Last writer",
}
# A cell's key is a level of heat, or one of a series of colours for writers, or one of the rest.
_HEAT, _SERIES = 128, 10
NEVER_WRITTEN, NOT_KEPT, NOTHING, COMMAND, NOT_FINITE, BLANK = range(
    _HEAT + _SERIES, _HEAT + _SERIES + 6
)


def memory_tiles() -> Tiles:
    look = theme()
    heat = [QColor(*rgb) for rgb in look.heat_table()[:: 256 // _HEAT].tolist()]
    others = (
        Paint(look.panel, Texture.HATCHED, mix(look.panel, look.faint, 0.7)),
        Paint(look.raised, Texture.DOTTED, look.muted),
        Paint(mix(look.panel, look.muted, 0.14)),
        Paint(look.transfer),
        Paint(look.panel, Texture.CROSSED, look.error),
        Paint(look.panel),
    )
    series = (look.series_colour(index) for index in range(_SERIES))
    return Tiles([*map(Paint, heat), *map(Paint, series), *others], look.panel)


def range_of(measure: Measure, *maps: Cells) -> Range:
    """The values' range over several steps, so that an unchanged cell keeps its colour."""
    if measure != Measure.VALUE:
        return Range(1, max(int(cells.figure.max(initial=1)) for cells in maps))
    known = np.concatenate(
        [c.figure[(c.status == Status.KNOWN) & np.isfinite(c.figure)] for c in maps]
    )
    return Range(known.min().item(), known.max().item()) if len(known) else Range()


def keys_of(cells: Cells, measure: Measure, ends: Range) -> NDArray[Any]:
    """Each cell's paint key. For the last writer, figures number work-groups or subgroups."""
    figure, status = cells.figure, cells.status
    if measure == Measure.WRITER:
        keys = np.where(figure == NONE, COMMAND, _HEAT + figure % _SERIES)
        keys[cells.written_step == NONE] = NOTHING
    else:
        with np.errstate(all="ignore"):  # halves, since the difference of two doubles may overflow
            share = (figure.astype(np.float64) / 2 - ends.low / 2) / (ends.high / 2 - ends.low / 2)
        alone = 0.3 if measure != Measure.VALUE or ends.low else 0.0  # where all are equal
        keys = (np.clip(np.nan_to_num(share, nan=alone), 0, 1) * (_HEAT - 1)).astype(np.int64)
        if measure == Measure.VALUE:
            keys[~np.isfinite(figure)] = NOT_FINITE
            keys[status == Status.UNKNOWN] = NOT_KEPT
        else:
            keys[figure == 0] = NOTHING
    never_written = status == Status.UNDEFINED
    if measure == Measure.READS:
        never_written &= keys == NOTHING  # a read of such a cell is worth seeing
    keys[never_written] = NEVER_WRITTEN
    keys[status == OUTSIDE] = BLANK
    return keys


def legend_of(measure: Measure, tiles: Tiles, seen: set[int], *, has_cells: bool) -> list[Key]:
    """Without `has_cells`, all that is in sight is pictures."""
    look, keys, names = theme(), [], {NEVER_WRITTEN: "unwritten"}
    if measure == Measure.WRITER:
        keys = [Key("work-group (subgroup, if local)", look.series[:5])]
        names |= {NOTHING: "initial data"}
    elif measure != Measure.VALUE:
        keys = [Key("most", look.heat, low="once")]
        names |= {NOTHING: "unread" if measure == Measure.READS else "initial data"}
    elif has_cells:
        keys = [Key("high", look.heat, low="low")]
    rare = {NOT_KEPT: "not captured", NOT_FINITE: "NaN or infinite", COMMAND: "a whole command"}
    names |= {key: name for key, name in rare.items() if key in seen}
    keys += [Key(name, tiles.paints[key].brush(), look.border) for key, name in names.items()]
    if not has_cells:
        return [*keys, Key("Click a pixel for its writer; double-click for its values.")]
    if measure != Measure.READS:
        keys.append(Key("◥ unread"))
    return [*keys, Key("just written", None, look.cursor)]
