"""What the map's keys look like, and the legend that says so."""

import numpy as np
from PySide6.QtGui import QColor

from lanescope.gui.lane_common.tiles import Paint, Texture, Tiles
from lanescope.gui.theme import mix, theme
from lanescope.gui.widgets.legend import Key
from lanescope.replay.for_views.group_map import (
    FIRST_SHADE,
    NOT_RUN,
    SHADES,
    Colouring,
    Shading,
    Trouble,
)

TROUBLES = {Trouble.NONE: "none reported", Trouble.MAY_RACE: "may race", Trouble.ERROR: "error"}


def map_tiles(colouring: Colouring) -> Tiles:
    look = theme()
    quiet = mix(look.panel, look.series[0], 0.3)
    if colouring is Colouring.ERRORS:
        shades = [Paint(quiet), Paint(look.warning, Texture.HATCHED, look.panel), Paint(look.error)]
    else:
        stops = (quiet, look.series[0], look.text)
        if colouring is Colouring.EFFICIENCY:
            stops = (quiet, look.series[1], look.error)
        shades = [Paint(_along(stops, share)) for share in np.linspace(0, 1, SHADES).tolist()]
    return Tiles(
        [Paint(look.panel), Paint(look.panel, Texture.DOTTED, look.faint), *shades], look.panel
    )


def map_legend(colouring: Colouring, shading: Shading, tiles: Tiles) -> list[Key]:
    paints, border = tiles.paints[FIRST_SHADE:], theme().border
    ramp, seen = tuple(each.fill for each in paints[::7]), np.bincount(shading.keys, minlength=256)
    if colouring is Colouring.ERRORS:
        shown = (each for each in Trouble if each != Trouble.MAY_RACE or seen[FIRST_SHADE + each])
        keys = [Key(TROUBLES[each], paints[each].brush()) for each in shown]
    elif colouring is Colouring.EFFICIENCY:
        keys = [Key("none", ramp, low="lanes active: all")]
    elif shading.low == shading.high:
        keys = [Key(f"{shading.low:,} instructions issued in each", ramp[0])]
    else:
        keys = [Key(f"{shading.high:,} instructions issued", ramp, low=f"{shading.low:,}")]
    if seen[NOT_RUN]:
        keys.append(Key("not run", tiles.paints[NOT_RUN].brush(), border))
    return [*keys, Key("in focus", None, theme().cursor)]


def _along(stops: tuple[QColor, QColor, QColor], share: float) -> QColor:
    index = min(int(2 * share), 1)
    return mix(stops[index], stops[index + 1], 2 * share - index)
