"""The memory that a subgroup uses in one step, enlarged, in a strip under its lanes.

The lanes' lines end here, so they cross nothing, however small or far away the array's own cells.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.lane_common.elements import chosen_layout, element_named
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, choose_format, outline, write
from lanescope.gui.theme import mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.address import Address

_WIDEST = 88  # of a cell, in pixels
_GAP = 0.35  # of a cell, where addresses are skipped


class Use(NamedTuple):
    address: Address
    moved: range  # the bytes that memory moves for it
    data: bytes
    colour: QColor


class _Piece(NamedTuple):
    """Bytes that lanes use, bytes that are moved for nothing, or with no colour, a gap."""

    cells: float
    colour: QColor | None = None
    use: Use | None = None


class CloseUp:
    def __init__(self, context: Context, uses: Iterable[Use], box: QRectF) -> None:
        self._context, self._box = context, box
        pieces = list(_pieces({each.address: each for each in uses}.values()))
        # What is used takes at least half of the strip.
        used = sum(each.use is not None for each in pieces)
        squeeze = min(used / (sum(each.cells for each in pieces) - used or 1), 1)
        widths = [each.cells * (1 if each.use else squeeze) for each in pieces]
        cell = min(box.width() / (sum(widths) or 1), theme().px(_WIDEST))
        left = box.center().x() - cell * sum(widths) / 2
        self._pieces: list[tuple[_Piece, QRectF]] = []
        for piece, width in zip(pieces, widths, strict=True):
            across = max(int(width * cell) - (2 if cell > 12 else 1), 1)
            self._pieces.append((piece, QRectF(round(left), box.top(), across, box.height())))
            left += width * cell
        self.cells = {piece.use.address: at for piece, at in self._pieces if piece.use}

    def spots(self) -> Iterator[Spot]:
        for piece, box in self._pieces:
            if (use := piece.use) is not None:
                address = element_named(self._context.cursor, use.address).address
                select = partial(self._context.cursor.jump, address=address)
                yield Spot(partial(self._describe, use), select, box=box)

    def draw(self, painter: QPainter) -> None:
        look, cursor = theme(), self._context.cursor
        for piece, box in self._pieces:
            if piece.colour is not None:
                fill = mix(look.panel, piece.colour, 0.4 if piece.use else 0.1)
                painter.fillRect(box, fill)
                if piece.use:
                    edge = QRectF(box.left(), box.top(), box.width(), 2)
                    painter.fillRect(edge, piece.colour)
        if self.cells:
            self._draw_texts(painter)
            name = chosen_layout(cursor, next(iter(self.cells)).region).name
            space = QRectF(4, self._box.top(), self._pieces[0][1].left() - 8, self._box.height())
            painter.setFont(look.font(10, bold=True))
            write(painter, space, look.text, name, align=RIGHT)  # The caption has a long one.
        if (address := cursor.place.address) and address in self.cells:
            outline(painter, self.cells[address].adjusted(1, 1, -1, -1), look.text, 1)

    def _draw_texts(self, painter: QPainter) -> None:
        """The values, if all fit, and under them as many indexes as do not collide."""
        look, cursor, free = theme(), self._context.cursor, 0.0
        used = [(piece.use, box) for piece, box in self._pieces if piece.use]
        elements = [element_named(cursor, use.address) for use, _ in used]
        formats = [
            (texts := words.data_formats(use.data, element.dtype)) + texts[-1:] * (5 - len(texts))
            for (use, _), element in zip(used, elements, strict=True)
        ]
        fonts = [look.font(size, mono=True) for size in (10, 8)]
        values = choose_format(painter, min(box.width() for _, box in used) - 1, formats, fonts)
        for (_, box), text in zip(used, values, strict=False):
            write(painter, box.adjusted(0, 2, 0, 0), look.text, text, align=CENTRE)
        painter.setFont(look.font(9))
        for (use, box), element in zip(used, elements, strict=True):
            index = element.name.removeprefix(chosen_layout(cursor, use.address.region).name)
            width = painter.fontMetrics().horizontalAdvance(index) + 2
            space = QRectF(box.center().x() - width / 2, box.bottom() + 1, width, look.px(12))
            if space.left() >= free and space.right() <= self._box.right() + 8:
                write(painter, space, look.muted, index, align=CENTRE)
                free = space.right() + 6

    def _describe(self, use: Use) -> str:
        element = element_named(self._context.cursor, use.address)
        value = words.data_text(use.data, element.dtype)
        return tip(element.name, [("Value", value)], "Click to list its writes")


def _pieces(uses: Iterable[Use]) -> Iterator[_Piece]:
    """By rising address. Widths count cells as large as the use beside them."""
    ordered = sorted(uses, key=lambda each: (hash(each.address.region), each.address.offset_bytes))
    for before, use in pairwise([None, *ordered, None]):
        if before and use and before.address.region == use.address.region:
            is_joined = use.moved.start < before.moved.stop
            skips = use.moved.start > before.moved.stop
        else:
            is_joined, skips = False, bool(before and use)
        if before:
            end = use.address.offset_bytes if use and is_joined else before.moved.stop
            yield from _unused(end - before.address.span.stop, before)
        if skips:
            yield _Piece(_GAP)
        if use:
            if not is_joined:
                yield from _unused(use.address.offset_bytes - use.moved.start, use)
            yield _Piece(1, use.colour, use)


def _unused(size_bytes: int, beside: Use) -> Iterator[_Piece]:
    if size_bytes > 0:
        yield _Piece(size_bytes / beside.address.size_bytes, beside.colour)
