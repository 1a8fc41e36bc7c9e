"""A name and its value, drawn as a small button."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from lanescope.gui.simt.canvas import Spot, pill, write
from lanescope.gui.theme import faded, mix, theme


@dataclass(frozen=True)
class Chip:
    name: str
    value: str
    colour: QColor
    tip: str
    click: Callable[[], object] | None = None


def draw_chips(painter: QPainter, room: QRectF, chips: Iterable[Chip]) -> list[Spot]:
    """Draws those that fit, from the left."""
    look, x, spots = theme(), room.left(), []
    painter.setFont(look.font(11, mono=True))
    measure = painter.fontMetrics().horizontalAdvance
    for chip in chips:
        name = measure(chip.name) + 5 * bool(chip.name)
        box = QRectF(x, room.top() + 1, name + measure(chip.value) + 10, room.height() - 2)
        if box.right() > room.right():
            continue
        pill(painter, box, faded(chip.colour, 0.16), 4)
        write(painter, box.adjusted(5, 0, 0, 0), look.muted, chip.name)
        write(
            painter, box.adjusted(5 + name, 0, 0, 0), mix(chip.colour, look.text, 0.35), chip.value
        )
        spots.append(Spot(chip.tip.__str__, chip.click, box=box))
        x = box.right() + 4
    return spots


def spot_among(spots: Iterable[Spot], x: float, y: float) -> Spot | None:
    return next((spot for spot in spots if spot.box is not None and spot.box.contains(x, y)), None)
