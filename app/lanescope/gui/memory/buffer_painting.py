"""Draws a grid: its title and axes, its cells, and what is written in them."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, outline, write, write_elided
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.tiles import Tiles, with_gaps
from lanescope.gui.memory import colouring
from lanescope.gui.memory.buffer_grid import BufferGrid, cells_in_struct
from lanescope.gui.memory.content import Content
from lanescope.gui.memory.picture_painting import draw_picture
from lanescope.gui.theme import faded, ink_on, theme
from lanescope.replay.contents import Status
from lanescope.replay.for_views.memory_map import Measure
from lanescope.replay.regions import Layout
from lanescope.trace.arrays import Ints
from lanescope.trace.lanes import Space
from lanescope.trace.model import Trace
from lanescope.trace.scalars import shape_in_structs
from lanescope.wording.speech import spoken

_MOST_FRESH = 2000  # boxes


def draw_grid(trace: Trace, grid: BufferGrid, tiles: Tiles, painter: QPainter) -> None:
    area = grid.area
    if grid.picture is not None:
        outline(painter, area, theme().border, 1)
        draw_picture(painter, grid, grid.picture, tiles)
    elif grid.content is not None:
        _draw_cells(trace, grid, grid.content, tiles, painter)
    grid.rows.draw_bar(painter, area.right() + 6, Qt.Orientation.Vertical)
    grid.columns.draw_bar(painter, area.bottom() + 6, Qt.Orientation.Horizontal)


def _draw_cells(
    trace: Trace, grid: BufferGrid, content: Content, tiles: Tiles, painter: QPainter
) -> None:
    area = grid.area
    rows = _cell_at_each_pixel(grid.rows, content.query.block.rows, grid.has_gaps)
    columns = _cell_at_each_pixel(grid.columns, content.query.columns, grid.has_gaps)
    painter.drawImage(area.topLeft(), tiles.grid(content.keys, rows, columns))
    if grid.fits_text and content.query.patch == 1:
        painter.save()
        painter.setClipRect(area)
        details = _Details(grid, content, tiles)
        details.draw_unread(painter)
        details.draw_texts(painter, trace)
        painter.restore()


def draw_title(grid: BufferGrid, painter: QPainter) -> None:
    look, layout, box = theme(), grid.layout, grid.title_box
    painter.setFont(look.font(12, bold=True))
    width = write_elided(painter, box, look.text, layout.name)
    painter.setFont(look.font(10))
    write(painter, box.adjusted(width + 6, 1, -2, 1), look.muted, *notes_on(grid))


def notes_on(grid: BufferGrid) -> list[str]:
    """What follows its name, ever shorter."""
    layout, raster = grid.layout, grid.given
    scale = _scale(grid.content) if grid.content else ""
    if raster and grid.is_picture:
        sizes, kind = f"{raster.width} × {raster.height}", raster.format_text + raster.part
        if picture := grid.picture:
            channel = picture.sight.channel
            scale = f" · {channel.upper()} alone" * bool(channel) + f" · {picture.ends}"
        whole = f"{sizes} {kind}, pitch {raster.pitch_bytes:,} B{scale}"
        return [whole, f"{sizes} {kind}{scale}", f"{sizes} {kind}", sizes]
    kind, shape = type_name(layout), layout.shape or (grid.count,)
    if layout.struct:
        in_structs = shape_in_structs(layout.shape, layout.dtype, layout.struct)
        shape = in_structs or (layout.count_of(layout.struct.size_bytes),)
    sizes = " × ".join(f"{size:,}" for size in shape)
    whose, short = layout.space.value, kind
    if layout.space == Space.LOCAL:
        group = layout.region.group
        whose, short = f"local to work-group {group:,}", f"local, group {group:,}"
    alone = spoken(f"{layout.space} memory").removesuffix(" memory")
    return [f"{sizes} {kind}, {whose}{scale}", short + scale, short, alone]


def type_name(layout: Layout) -> str:
    if (struct := layout.struct) is None:
        return str(layout.dtype)
    return f"{layout.dtype}x{len(struct.members)}" if struct.is_vector else "structs"


def draw_axes(grid: BufferGrid, painter: QPainter) -> None:
    """A region that is only wrapped gives each row's first index, and each column's offset."""
    look, area, left = theme(), grid.area, grid.box.left()
    if area.left() < left + 2:
        return
    painter.setFont(look.font(10))
    unit = 1 if grid.width % cells_in_struct(grid.layout) else cells_in_struct(grid.layout)
    unit, round_in_twos = (1, 0) if grid.is_picture else (unit, 1)
    for row in grid.rows.ticks(look.px(13 if round_in_twos else 26), round_in_twos):
        box = QRectF(left, grid.rows.at(row + 0.5) - 7, area.left() - left - 4, 14)
        if area.top() <= box.center().y() <= area.bottom():
            index = row if grid.given else row * grid.width // unit
            write(painter, box, look.muted, f"{index:,}", align=RIGHT)
    sign = "" if grid.given or grid.rows.total == 1 else "+"
    space = painter.fontMetrics().horizontalAdvance(f"{sign}{grid.width:,}") + 6
    for column in grid.columns.ticks(space + 10 * grid.is_picture, unit * round_in_twos):
        middle = grid.columns.at(column + 0.5)
        box = QRectF(middle - space / 2, area.top() - look.px(14), space, look.px(13))
        if area.left() <= middle <= area.right() and box.right() <= grid.box.right() + 4:
            write(painter, box, look.muted, f"{sign}{column // unit:,}", align=CENTRE)


def draw_fresh(painter: QPainter, grid: BufferGrid, flash: float) -> None:
    """Outlines what was just written. Cells too small for that stay lit when the flash is over."""
    colour, small = theme().cursor, grid.rows.size < 5
    glow = faded(colour, max(flash * 0.9, 0.55 if small else 0))
    for whole in _fresh_boxes(grid):
        box = whole.intersected(grid.area)
        painter.fillRect(box, glow)
        if not small and not box.isEmpty():
            outline(painter, box.adjusted(1, 1, -1, -1), colour, 2 if grid.rows.size >= 14 else 1)


def _fresh_boxes(grid: BufferGrid) -> list[QRectF]:
    """Neighbours in a row share one."""
    content = grid.content
    if content is None or not (fresh := content.cells.written_step > grid.since).any():
        return []
    rows, columns = content.query.block.rows, content.query.columns
    edges = np.diff(fresh.astype(np.int8), axis=1, prepend=0, append=0)
    stretches = np.column_stack([*np.nonzero(edges == 1), np.nonzero(edges == -1)[1]])
    boxes = []
    for row, first, end in stretches[:_MOST_FRESH].tolist():
        box = grid.box_at(columns[first], rows[row], (end - first) * columns.step)
        boxes.append(box.adjusted(0, 0, 0, (rows.step - 1) * grid.rows.size))
    return boxes


def _cell_at_each_pixel(span: Span, fetched: range, has_gaps: bool) -> Ints:
    cells = span.indexes_in(fetched)
    return with_gaps(cells, span.indexes()) if has_gaps else cells


def _scale(content: Content) -> str:
    """What the colours range over, and what each cell stands for."""
    text, query = "", content.query
    if query.measure != Measure.WRITER and (content.keys < colouring.NEVER_WRITTEN).any():
        text = f" · {content.ends}"
    if query.patch > 1:
        text += f" · peak of {query.patch:,}" if content.pooled else f" · 1 in {query.patch:,}"
    return text


class _Details:
    """What goes into cells that are large enough, and are one element each."""

    def __init__(self, grid: BufferGrid, content: Content, tiles: Tiles) -> None:
        self._grid, self._content = grid, content
        rows, columns = content.query.block.rows, content.query.columns
        self._xs = [grid.columns.at(column) for column in range(columns.start, columns.stop + 1)]
        self._ys = [grid.rows.at(row) for row in range(rows.start, rows.stop + 1)]
        self._keys: list[list[int]] = content.keys.tolist()
        self._inks: dict[int, QColor] = {
            key: ink_on(tiles.paints[key].fill) for key in np.unique(content.keys).tolist()
        }

    def draw_unread(self, painter: QPainter) -> None:
        """A corner on each cell that was written and never read."""
        cells = self._content.cells
        if cells.unread is None or self._content.query.measure == Measure.READS:
            return
        side = min(self._grid.rows.size / 3, theme().px(6))
        corner = QPolygonF([QPointF(-side, 0), QPointF(0, 0), QPointF(0, side)])
        brushes = {key: faded(ink, 0.5) for key, ink in self._inks.items()}
        painter.setPen(Qt.PenStyle.NoPen)
        for row, column in np.argwhere(cells.unread & (cells.status != Status.UNDEFINED)).tolist():
            painter.setBrush(brushes[self._keys[row][column]])
            painter.drawConvexPolygon(corner.translated(self._xs[column + 1] - 1, self._ys[row]))

    def draw_texts(self, painter: QPainter, trace: Trace) -> None:
        """Uses the largest type in which all fit. Draws none if over a quarter fit in no type."""
        look, xs, ys = theme(), self._xs, self._ys
        width, height = self._grid.columns.size, self._grid.rows.size
        if height < look.px(11) or width < look.px(15):
            return
        is_large = height >= look.px(18) and width >= look.px(34)
        for size in (11, 9, 8) if is_large else (9, 8):
            painter.setFont(look.font(size, mono=True))
            character = painter.fontMetrics().horizontalAdvance("0" * 10) / 10
            texts = self._texts(trace, int((width - 3) // character))
            if "…" not in texts.values():
                break
        if 4 * list(texts.values()).count("…") > len(texts):
            return
        for (row, column), text in texts.items():
            x, y = xs[column], ys[row]
            box = QRectF(x, y, xs[column + 1] - x - 1, ys[row + 1] - y - 1)
            write(painter, box, self._inks[self._keys[row][column]], text, align=CENTRE)

    def _texts(self, trace: Trace, characters: int) -> dict[tuple[int, int], str]:
        content, texts = self._content, {}
        figures = content.cells.figure.tolist()
        has_text = (content.keys < colouring.NEVER_WRITTEN) | (content.keys == colouring.NOT_FINITE)
        for row, column in np.argwhere(has_text).tolist():
            if content.query.measure == Measure.WRITER:
                step = int(content.cells.written_step[row, column])
                ways = [_writer_name(trace, step, figures[row][column])]
            else:
                ways = words.formats(figures[row][column])
            texts[row, column] = next((way for way in ways if len(way) <= characters), "…")
        return texts


def _writer_name(trace: Trace, step: int, lane: int) -> str:
    dispatch = trace.dispatch_of(trace.steps.locate(step)[0])
    return "" if dispatch is None else words.short_item(dispatch.geometry, lane)
