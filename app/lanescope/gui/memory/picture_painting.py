"""Draws a picture: its colours, its odd pixels, and close up, its values."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.painting import CENTRE, write
from lanescope.gui.lane_common.tiles import Tiles
from lanescope.gui.memory import colouring
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.picture import Picture
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.replay.contents import Status
from lanescope.replay.pictures import pixels
from lanescope.trace.arrays import Ints

MARKS = {
    Status.UNDEFINED: colouring.NEVER_WRITTEN,
    Status.UNKNOWN: colouring.NOT_KEPT,
    pixels.OUTSIDE: colouring.BLANK,
    pixels.NOT_FINITE: colouring.NOT_FINITE,
}
"""The paint of each pixel that has no colour of its own."""
_RULED = 20  # screen pixels for one of the picture's, from which they are ruled apart


def draw_picture(painter: QPainter, grid: BufferGrid, picture: Picture, tiles: Tiles) -> None:
    """It may be of what was in sight a moment ago."""
    sight, area = picture.sight, grid.area
    painter.save()
    painter.setClipRect(area)
    rows, columns = grid.rows.indexes_in(sight.rows), grid.columns.indexes_in(sight.columns)
    if min(grid.rows.size, grid.columns.size) < 1:
        left, top = grid.columns.at(sight.columns.start), grid.rows.at(sight.rows.start)
        right, bottom = grid.columns.at(sight.columns.stop), grid.rows.at(sight.rows.stop)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(QRectF(left, top, right - left, bottom - top), _image_of(picture.colours))
    else:
        painter.drawImage(area.topLeft(), _image_of(_spread(picture.colours, rows, columns)))
    if picture.marks.any():
        keys = np.zeros(max(MARKS) + 1, np.uint16)
        keys[list(MARKS)] = list(MARKS.values())
        marks = _spread(picture.marks, rows, columns)
        painter.drawImage(area.topLeft(), _image_of(tiles.pixels(keys[marks]) * (marks != 0)))
    if min(grid.rows.size, grid.columns.size) >= theme().px(_RULED) and sight.rows.step == 1:
        _draw_rules(painter, grid)
        _draw_values(painter, grid, picture)
    painter.restore()


def _spread(layer: NDArray[np.generic], rows: Ints, columns: Ints) -> NDArray[np.uint32]:
    found: NDArray[np.uint32] = np.pad(layer, (0, 1)).take(columns, axis=1).take(rows, axis=0)
    return found


def _image_of(colours: NDArray[np.uint32]) -> QImage:
    """0 is transparent."""
    (height, width), data = colours.shape, np.ascontiguousarray(colours, np.uint32).data
    return QImage(data, width, height, 4 * width, QImage.Format.Format_ARGB32_Premultiplied).copy()


def _draw_rules(painter: QPainter, grid: BufferGrid) -> None:
    area, colour = grid.area, faded(theme().panel, 0.45)
    for row in grid.rows.shown:
        painter.fillRect(QRectF(area.left(), grid.rows.at(row + 1) - 1, area.width(), 1), colour)
    for column in grid.columns.shown:
        left = grid.columns.at(column + 1) - 1
        painter.fillRect(QRectF(left, area.top(), 1, area.height()), colour)


def _draw_values(painter: QPainter, grid: BufferGrid, picture: Picture) -> None:
    """A line for each channel, if they fit."""
    look, sight, planes = theme(), picture.sight, picture.pixels.planes()
    if sight.channel in planes:
        planes = {sight.channel: planes[sight.channel]}
    size = next((n for n in (11, 9, 8) if len(planes) * look.px(n + 2) < grid.rows.size - 2), 0)
    if not size:
        return
    painter.setFont(look.font(size, mono=True))
    line, values = look.px(size + 2), [plane.tolist() for plane in planes.values()]
    known = (picture.marks == Status.KNOWN) | (picture.marks == pixels.NOT_FINITE)
    for row, column in np.argwhere(known).tolist():
        box = grid.box_at(sight.columns[column], sight.rows[row])
        is_marked = picture.marks[row, column]
        ink = look.text if is_marked else ink_on(QColor(int(picture.colours[row, column])))
        top = box.center().y() - line * len(values) / 2
        for index, plane in enumerate(values):
            space = QRectF(box.left() + 1, top + index * line, box.width() - 2, line)
            write(painter, space, ink, *words.formats(plane[row][column]), align=CENTRE)
