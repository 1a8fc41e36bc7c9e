"""Paints any number of cells at the cost of their pixels, each with a colour and a texture."""

from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QBrush, QColor, QImage

from lanescope.trace.arrays import Ints

GAP = -1
"""In place of a cell's number: the panel shows through."""

_SIDE = 4  # of the square of pixels that a texture repeats
_Y, _X = np.indices((_SIDE, _SIDE))


class Texture(Enum):
    PLAIN = 0
    HATCHED = 1
    UPRIGHT = 2
    DOTTED = 3
    CROSSED = 4
    RULED = 5


_INKED = {
    Texture.PLAIN: _X < 0,
    Texture.HATCHED: (_X + _Y) % _SIDE == 0,
    Texture.UPRIGHT: _X == 0,
    Texture.DOTTED: ((_X == 0) & (_Y == 0)) | ((_X == 2) & (_Y == 2)),
    Texture.CROSSED: ((_X + _Y) % _SIDE == 0) | (_X == _Y),
    Texture.RULED: (_Y == 1) & (_X < 2),
}


class Paint(NamedTuple):
    fill: QColor
    texture: Texture = Texture.PLAIN
    ink: QColor | None = None

    def tile(self) -> NDArray[np.uint32]:
        ink = self.ink or self.fill
        return np.where(_INKED[self.texture], ink.rgb(), self.fill.rgb()).astype(np.uint32)

    def brush(self) -> QBrush | QColor:
        return self.fill if self.ink is None else QBrush(_image(self.tile()))


class Tiles:
    """A cell's key is its paint's index in `paints`."""

    def __init__(self, paints: Sequence[Paint], gap: QColor) -> None:
        self.paints = list(paints)
        self.gap = len(paints)  # the key of a cell that is left blank
        self._tiles = np.stack([paint.tile() for paint in (*paints, Paint(gap))]).ravel()

    def grid(self, keys: NDArray[Any], rows: Ints, columns: Ints) -> QImage:
        """`rows` and `columns` give the cell, or `GAP`, of each row and column of pixels."""
        padded = np.full((keys.shape[0] + 1, keys.shape[1] + 1), self.gap, np.uint16)
        padded[:-1, :-1] = keys
        return self._paint((padded * _SIDE**2).take(columns, axis=1).take(rows, axis=0))

    def scatter(self, keys: NDArray[Any], cells: NDArray[Any]) -> QImage:
        """`cells` gives the index in `keys`, or `GAP`, of every pixel."""
        padded = np.append(keys.ravel(), self.gap).astype(np.uint16)
        return self._paint((padded * _SIDE**2).take(cells))

    def pixels(self, keys: NDArray[np.uint16]) -> NDArray[np.uint32]:
        """From the key of every pixel."""
        return self._tiles.take(keys * _SIDE**2 + _phases(*keys.shape))

    def _paint(self, offsets: NDArray[np.uint16]) -> QImage:
        return _image(self._tiles.take(offsets + _phases(*offsets.shape)))


def with_gaps(cells: Ints, things: Ints) -> Ints:
    """`cells`, with a gap at the last pixel of each of `things`."""
    return np.where(np.diff(things, append=things[-1:]) != 0, GAP, cells)


@lru_cache(maxsize=16)
def _phases(height: int, width: int) -> NDArray[np.uint16]:
    """Each pixel's offset within its texture's square."""
    found = np.arange(height)[:, None] % _SIDE * _SIDE + np.arange(width) % _SIDE
    return found.astype(np.uint16)


def _image(pixels: NDArray[np.uint32]) -> QImage:
    height, width = pixels.shape
    data = np.ascontiguousarray(pixels).data
    return QImage(data, width, height, 4 * width, QImage.Format.Format_RGB32).copy()
