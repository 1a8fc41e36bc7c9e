"""Measured residency as pixels: the device's total, and a row for each compute unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor, QImage

from lanescope.gui.theme import theme
from lanescope.replay.residency import Floats, Residency


@dataclass(frozen=True, eq=False)
class Picture:
    """Launches are stacked. In a row that is one pixel high, that comes out as a shade."""

    total: QImage
    most: int  # work-groups on the device, at the top of `total`
    units: QImage
    peak: int  # and on a unit, at the top of its row


def picture_of(
    residency: Residency,
    from_ns: float,
    to_ns: float,
    width: int,
    heights: tuple[int, int],
    colours: Sequence[QColor],
) -> Picture:
    held = np.stack([residency.mean_held(n, from_ns, to_ns, width) for n in range(len(colours))])
    most = max(int(np.ceil(held.sum(axis=(0, 1)).max().round(6))), 1)
    total = _stacked(held.sum(axis=1, keepdims=True) / most, heights[0], colours)
    each = max(heights[1] // len(residency.used_units), 1)
    units = _stacked(held / residency.peak, each if each > 3 else 1, colours)
    return Picture(total, most, units, residency.peak)


def _stacked(shares: Floats, height: int, colours: Sequence[QColor]) -> QImage:
    """`shares` is by launch, row and column. Each row becomes bars of this height."""
    inks = [np.array([c.red(), c.green(), c.blue()], "f4") for c in (theme().raised, *colours)]
    floors = np.arange(height, dtype=np.float32)[::-1, None]
    pixels = np.zeros((shares.shape[1], height, shares.shape[2], 3), np.float32) + inks[0]
    covered: Floats | float = 0.0
    for top, ink in zip(shares.cumsum(axis=0), inks[1:], strict=True):
        reached = np.clip(top[:, None] * height - floors, 0, 1)
        pixels += (reached - covered)[..., None] * (ink - inks[0])
        covered = reached
    data = np.ascontiguousarray(pixels.round().astype(np.uint8).reshape(-1, *pixels.shape[2:]))
    rows, columns, _ = data.shape
    return QImage(data.data, columns, rows, 3 * columns, QImage.Format.Format_RGB888).copy()
