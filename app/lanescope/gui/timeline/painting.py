"""Paints the ruler, the titles and the rows: all that changes only as the view moves."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPen

from lanescope.gui.describe import call_title, command_title
from lanescope.gui.theme import faded, ink_on, mix, theme
from lanescope.gui.timeline.axis import Scale
from lanescope.gui.timeline.bands import Band, Bands
from lanescope.gui.timeline.build import DOUBTFUL
from lanescope.gui.timeline.colours import Colours, Emphasis
from lanescope.gui.timeline.text import draw_text
from lanescope.gui.timeline.tracks import Holds, Level, Row, Track
from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.units import duration

_FEW = 48  # a row with no more in sight is drawn shape by shape, and any other as an image
_ROUNDED = 40  # shapes in a frame: round corners cost ten times as much as square ones
# Masking a numpy scalar with an enum is a hundred times slower than with an int.
_DOUBTFUL, _UNKNOWN_OUTCOME = int(DOUBTFUL), int(CommandFlag.UNKNOWN_OUTCOME)
_RANGE = int(CallKind.RANGE)


@dataclass
class Frame:
    """What one picture is drawn from."""

    trace: Trace
    bands: Bands
    scale: Scale
    colours: Colours
    emphasis: Emphasis | None
    size: QRect
    top: int  # of the rows, under the ruler
    scroll: int
    origin_ns: int  # the time that the ruler calls 0
    side: int | None = None  # of a comparison
    rounded: bool = True
    words: list[QRectF] = field(default_factory=list)  # where text was drawn: arrows keep off it
    in_sight: list[int] = field(default_factory=list)  # the commands wide enough for arrows

    def y(self, band_y: float) -> float:
        return self.top + band_y - self.scroll

    @property
    def plot(self) -> QRect:
        return QRect(self.scale.left, self.top, self.scale.width, self.size.height() - self.top)

    def box(self, band: Band, start_ns: float, end_ns: float) -> QRectF:
        left, gap = self.scale.x(start_ns), 1 if band.height > 8 else 0.5
        width = max(self.scale.x(end_ns) - left, 1.5)
        return QRectF(left, self.y(band.top) + gap, width, band.height - 2 * gap)


def paint_frame(painter: QPainter, frame: Frame) -> None:
    bands = frame.bands.between(frame.scroll, frame.scroll + frame.size.height() - frame.top)
    _ruler(painter, frame)
    painter.setClipRect(frame.size.adjusted(0, frame.top, 0, 0))
    for track in dict.fromkeys(band.track for band in bands if band.track is not None):
        _title(painter, frame, track)
    for band in bands:
        if band.track is None:
            _header(painter, frame, band)

    painter.setClipRect(frame.plot)
    edges = frame.scale.edges(round(frame.scale.width * painter.device().devicePixelRatioF()))
    spans = (band.row.between(int(edges[0]), int(edges[-1])) for band in bands if band.row)
    frame.rounded = sum(len(seen) for seen in spans if len(seen) <= _FEW) <= _ROUNDED
    for band in bands:
        if band.track is not None and band.row is not None:
            _row(painter, frame, band, band.track.holds, band.row, edges)
        elif band.track is not None and band.track.level is not None:
            _strip(painter, frame, band, band.track.level, edges)
    painter.setClipping(False)


def draw_pixels(painter: QPainter, target: QRectF, pixels: NDArray[np.integer]) -> None:
    """Stretches rows of ARGB pixels over `target`."""
    pixels = np.ascontiguousarray(np.atleast_2d(pixels), np.uint32)
    height, width = pixels.shape
    painter.drawImage(target, QImage(pixels.data, width, height, QImage.Format.Format_ARGB32))


def draw_area(painter: QPainter, box: QRectF, shares: NDArray[np.float64], colour: QColor) -> None:
    """An area chart with a bright edge, from a share of the height for each pixel."""
    ratio = painter.device().devicePixelRatioF()
    height = max(round(box.height() * ratio), 1)
    tops = np.ceil(shares * height).astype(np.int16)
    depth = tops - np.arange(height, 0, -1, dtype=np.int16)[:, None]
    rgb = colour.rgb() & 0xFFFFFF
    clear, edge, inside = 0, rgb | 0xFF << 24, rgb | 0x48 << 24
    shades = np.array([clear, *[edge] * max(round(ratio), 1), inside], np.uint32)
    draw_pixels(painter, box, shades.take(depth + 1, mode="clip"))


def _ruler(painter: QPainter, frame: Frame) -> None:
    look, scale = theme(), frame.scale
    for x, text in scale.ticks(look.px(84), frame.origin_ns):
        painter.fillRect(round(x), 4, 1, frame.size.height(), look.grid)
        painter.fillRect(round(x), 4, 1, max(frame.top - 4, 0), look.border)
        if frame.top:
            box = QRectF(x + 5, 0, scale.right - x - 5, frame.top)
            draw_text(painter, box, text, look.muted, 11, whole=True)
    painter.fillRect(0, frame.top - 1, frame.size.width(), 1, look.border)


def _header(painter: QPainter, frame: Frame, band: Band) -> None:
    look, group = theme(), band.group
    modelled = any(track.holds == Holds.MODELLED for track in group.tracks)
    box = QRectF(0, frame.y(band.top), frame.size.width(), band.height)
    painter.fillRect(box, mix(look.panel, look.good, 0.14) if modelled else look.raised)
    if group.folded is not None:
        _chevron(painter, box.center().y(), group.folded)
    box.setLeft(look.px(22))
    ink = look.good if modelled else look.text
    if frame.side is not None:
        ink = look.side_colour(frame.side)
        painter.fillRect(QRectF(0, box.top(), look.px(4), box.height()), ink)
    frame.words += draw_text(painter, box, group.title, ink, 11, bold=True)
    frame.words += draw_text(painter, box, group.note, look.muted, 11)


def _title(painter: QPainter, frame: Frame, track: Track) -> None:
    look = theme()
    top, bottom = (frame.y(y) for y in frame.bands.extents[track])
    painter.fillRect(QRectF(0, bottom - 1, frame.size.width(), 1), look.grid)
    top = min(max(top, frame.top), bottom - look.px(16))  # stays in sight as a deep track scrolls
    box = QRectF(look.px(22), top, frame.scale.left - look.px(28), min(bottom - top, look.px(48)))
    colour = look.text if track.rows else look.muted
    if track.title and track.note and box.height() >= look.px(32):
        draw_text(painter, box.translated(0, -look.px(7)), track.title, colour, 12)
        draw_text(painter, box.translated(0, look.px(8)), track.note, look.muted, 10)
    else:
        draw_text(painter, box, track.title, colour, 12)
        draw_text(painter, box, track.note, look.muted, 10, whole=True)
    if len(track.rows) > 1:
        _chevron(painter, box.center().y(), track.folded)


def _chevron(painter: QPainter, middle: float, folded: bool) -> None:
    side = theme().px(14)
    box = QRect(theme().px(5), round(middle - side / 2), side, side)
    theme().draw_icon(painter, box, "chevron-right" if folded else "chevron-down")


def _strip(painter: QPainter, frame: Frame, band: Band, level: Level, edges: np.ndarray) -> None:
    assert band.track is not None
    look = theme()
    colour = look.transfer if band.track.holds != Holds.COMMANDS else look.accent
    box = QRectF(frame.scale.left, frame.y(band.top) + 2, frame.scale.width, band.height - 2)
    draw_area(painter, box, level.sample(edges) / max(level.peak, 2), colour)


def _row(
    painter: QPainter, frame: Frame, band: Band, holds: Holds, row: Row, edges: np.ndarray
) -> None:
    seen = row.between(int(edges[0]), int(edges[-1]) + 1)
    if len(seen) > _FEW:
        indexes = _as_image(painter, frame, band, holds, row, edges)
    else:
        indexes = np.arange(seen.start, seen.stop)
    ids = row.ids[indexes]
    colours = frame.colours.of(holds, ids, frame.emphasis).tolist()
    starts, ends = row.start[indexes].tolist(), row.end[indexes].tolist()
    for identity, start, end, colour in zip(ids.tolist(), starts, ends, colours, strict=True):
        box = frame.box(band, start, end)
        ink = frame.colours.palette[colour]
        if len(seen) <= _FEW:
            _shape(painter, frame, holds, identity, box, ink)
        if holds == Holds.COMMANDS and box.width() > 12:
            frame.in_sight.append(identity)
        if box.width() > 28 and box.height() >= theme().px(13):
            ink = theme().text if holds in (Holds.CALLS, Holds.MODELLED) else ink_on(ink)
            ink = theme().muted if frame.colours.is_dimmed(colour) else ink
            _caption(painter, frame, holds, identity, box, end - start, ink)


def _as_image(
    painter: QPainter, frame: Frame, band: Band, holds: Holds, row: Row, edges: np.ndarray
) -> NDArray[np.int64]:
    """Draws a crowded row, paler where it is idler. Returns those that are wide enough to name."""
    index, covered = row.sample(edges)
    colours = frame.colours.of(holds, row.ids[index], frame.emphasis)
    opacity = np.where(index == NONE, 0, 140 + 115 * np.clip(covered, 0, 1))
    lasts = np.append(np.flatnonzero(np.diff(index)), len(index) - 1)
    widths = np.diff(lasts, prepend=-1)
    opacity[lasts[widths > 3]] *= 0.3  # parts neighbours of one colour
    if holds in (Holds.WAITING, Holds.MODELLED):
        opacity *= 0.55
    box = frame.box(band, frame.scale.start_ns, frame.scale.start_ns + frame.scale.span_ns)
    packed, alpha = frame.colours.packed[colours], opacity.astype(np.uint32) << 24
    if holds == Holds.CALLS and (is_range := frame.colours.is_range(colours)).any():
        draw_pixels(painter, _top_edge(box), packed | alpha * is_range)
        alpha[is_range] = 0
    draw_pixels(painter, box, packed | alpha)
    wide = index[lasts[widths > 36 * len(index) / frame.scale.width]]
    return np.asarray(wide[wide != NONE], np.int64)


def _shape(
    painter: QPainter, frame: Frame, holds: Holds, identity: int, box: QRectF, colour: QColor
) -> None:
    if holds == Holds.WAITING:
        painter.fillRect(box, faded(colour, 0.3))
        if (submitted := int(frame.trace.commands.submitted_ns[identity])) != NO_TIME:
            box.setLeft(min(max(frame.scale.x(submitted), box.left()), box.right()))
            painter.fillRect(box, faded(colour, 0.7))
        return
    if holds == Holds.CALLS and frame.trace.calls.kind[identity] == _RANGE:
        _bracket(painter, box, colour)
        return
    doubtful = holds == Holds.COMMANDS and frame.trace.commands.flags[identity] & _DOUBTFUL
    if not doubtful and (box.width() < 5 or not (frame.rounded or holds == Holds.MODELLED)):
        gap = 1 if box.width() > 4 else 0
        painter.fillRect(box.adjusted(0, 0, -gap, 0), colour)
        return
    box.setWidth(max(box.width() - 1, 6 if doubtful else 0))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if holds == Holds.MODELLED:
        painter.setPen(QPen(colour, 1, Qt.PenStyle.DashLine))
        painter.setBrush(faded(colour, 0.25))
    elif doubtful:
        painter.setPen(theme().error)
        painter.setBrush(QBrush(faded(colour, 0.5), Qt.BrushStyle.BDiagPattern))
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
    painter.drawRoundedRect(box, 3, 3)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _bracket(painter: QPainter, box: QRectF, colour: QColor) -> None:
    """A program's own range is no work of the host's, so it is not filled: it spans the calls."""
    box.setWidth(max(box.width() - 2, 1.5))
    painter.fillRect(_top_edge(box), colour)
    for x in (box.left(), box.right() - 1.5):
        painter.fillRect(QRectF(x, box.top(), 1.5, box.height() * 0.7), colour)


def _top_edge(box: QRectF) -> QRectF:
    return QRectF(box.left(), box.top(), box.width(), 2)


def _caption(
    painter: QPainter,
    frame: Frame,
    holds: Holds,
    identity: int,
    box: QRectF,
    duration_ns: int,
    ink: QColor,
) -> None:
    look, trace = theme(), frame.trace
    box = box.intersected(QRectF(frame.scale.left, box.top(), frame.scale.width, box.height()))
    box.adjust(6, 0, -3, 0)
    is_call, after = holds == Holds.CALLS, duration(duration_ns)
    name = (call_title if is_call else command_title)(trace, identity)
    if is_call and trace.calls.end_ns[identity] == NO_TIME:
        after = "never returned"
    if holds == Holds.COMMANDS:
        if trace.commands.flags[identity] & _UNKNOWN_OUTCOME:
            ink, after = look.text, "never seen to end"
        elif trace.commands.flags[identity] & _DOUBTFUL:
            ink, after = look.text, "its stamps cannot be trusted"
        elif not trace.has_measured_times:
            after += ", modelled"
        elif trace.dispatch_of(identity) is not None:
            after += "  ·  lanes"
        elif trace.capture_of(identity) is not None:
            after += "  ·  captured"
    frame.words += draw_text(painter, box, name, ink, 11, bold=not is_call)
    frame.words += draw_text(painter, box, after, faded(ink, 0.75), 11, whole=True)


def draw_ticks(painter: QPainter, scale: Scale, times: np.ndarray, y: float, ink: QColor) -> None:
    """A small mark for each pixel in which one of some sorted times lies."""
    marked = np.flatnonzero(np.diff(times.searchsorted(scale.edges(scale.width)))) + scale.left
    painter.setPen(QPen(ink, 2))
    painter.drawLines([QLineF(x, y + 1, x, y + 3) for x in marked.tolist()])
