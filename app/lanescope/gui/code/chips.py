"""A name and its value, drawn as a small button."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.lane_common.painting import RIGHT, pill, write
from lanescope.gui.theme import faded, mix, theme

_GAP = 4


@dataclass(frozen=True, eq=False)
class Chip:
    name: str
    value: str
    colour: QColor
    tip: Callable[[], str]
    click: Callable[[], object] | None = None

    @cached_property
    def width(self) -> int:
        return theme().metrics(11, mono=True).horizontalAdvance(self.name + self.value) + 14


def fitting(space: float, chips: Iterable[Chip]) -> list[Chip]:
    found = []
    for chip in chips:
        if chip.width <= space:
            found.append(chip)
            space -= chip.width + _GAP
    return found


def draw_chips(painter: QPainter, space: QRectF, chips: Iterable[Chip]) -> list[Spot]:
    """Draws those that fit, from the left."""
    look, x, spots = theme(), space.left(), []
    painter.setFont(look.font(11, mono=True))
    for chip in fitting(space.width(), chips):
        box = QRectF(x, space.top() + 1, chip.width, space.height() - 2)
        pill(painter, box, faded(chip.colour, 0.16), 4)
        write(painter, box.adjusted(5, 0, 0, 0), look.muted, chip.name)
        ink = mix(chip.colour, look.text, 0.45)
        write(painter, box.adjusted(0, 0, -5, 0), ink, chip.value, align=RIGHT)
        spots.append(Spot(chip.tip, chip.click, box=box))
        x = box.right() + _GAP
    return spots
