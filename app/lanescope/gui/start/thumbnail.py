"""A small picture of a sample, drawn from its trace: its residency, lanes or queues."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lanescope.files.samples import Sample
from lanescope.gui.context import Context
from lanescope.gui.theme import faded, theme
from lanescope.gui.timeline.build import Options, build_chart
from lanescope.replay.residency import Residency, residency_of
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.file import load_trace
from lanescope.trace.lanes import CodeKind, Dispatch, mask_bits
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE, spans

Cells = NDArray[np.int8]
"""Rows of indexes into the theme's series; NONE for nothing, `_GREY` for what is not a kernel."""

_GREY, _COLUMNS, _MAX_ROWS = -2, 100, 8
_GAP = np.full((1, _COLUMNS), NONE, np.int8)  # between two traces


class Thumbnail(QWidget):
    def __init__(self, context: Context, sample: Sample) -> None:
        super().__init__()
        self._context, self._sample = context, sample
        self._cells: Cells | None = None
        self._asked = False
        self.setFixedHeight(theme().px(60))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._asked:  # only those that are scrolled to are read
            self._asked = True
            self._context.tasks.start(
                "Reading samples",
                lambda _: _cells_of(self._sample),
                self._show,
                failed=lambda message: None,  # opening it will say why
            )
        look = theme()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(look.window, 0.7))
            painter.drawRoundedRect(self.rect(), 5, 5)
            if self._cells is not None and len(self._cells):
                _draw(painter, QRectF(self.rect()).adjusted(9, 8, -9, -7), self._cells)

    def _show(self, cells: Cells) -> None:
        self._cells = cells
        self.update()


def _draw(painter: QPainter, box: QRectF, cells: Cells) -> None:
    look = theme()
    height, width = min(box.height() / len(cells), look.px(14)), box.width() / _COLUMNS
    top = box.center().y() - height * len(cells) / 2
    for index, line in enumerate(cells):
        starts = np.flatnonzero(np.diff(line, prepend=_GREY - 1))
        for start, end in zip(starts.tolist(), [*starts[1:].tolist(), _COLUMNS], strict=True):
            if (colour := int(line[start])) != NONE:
                painter.setBrush(look.transfer if colour == _GREY else look.series_colour(colour))
                x, y = box.left() + start * width, top + index * height
                painter.drawRoundedRect(QRectF(x, y, (end - start) * width, height - 1.5), 1.5, 1.5)


def _cells_of(sample: Sample) -> Cells:
    if sample.compare_with is None:
        return _cells(sample.path)
    return np.concatenate([_cells(sample.path), _GAP, _cells(sample.compare_with)])


@cache
def _cells(path: Path) -> Cells:
    trace = load_trace(path)
    if trace.measurements and (residency := residency_of(trace, trace.measurements[0].command)):
        return _units(residency)
    if trace.source == Source.SIMULATED and trace.dispatches and trace.dispatches[0].step_count:
        return _lanes(trace.dispatches[0])
    return _queues(trace)


def _lanes(dispatch: Dispatch) -> Cells:
    """The first lanes of the subgroup whose masks vary most, coloured by what they do."""
    runs, rows = dispatch.runs, min(dispatch.geometry.width, _MAX_ROWS)
    counts = dispatch.lane_sets.count[runs.lane_set]
    masks = dispatch.masks.take(spans(dispatch.lane_sets.first[runs.lane_set], counts))
    # Each pair of a subgroup and a mask of its first lanes, once.
    kinds = np.unique(masks.subgroup.astype(np.int64) << rows | (masks.mask % 2**rows).astype(int))
    mine = masks.subgroup == np.bincount(kinds >> rows).argmax()
    run = np.repeat(np.arange(len(runs)), counts)[mine]
    code = spans(runs.code[run], runs.length[run])
    at = np.arange(_COLUMNS) * len(code) // _COLUMNS
    colours = np.zeros(256, np.int8)
    colours[[CodeKind.LOAD, CodeKind.STORE, CodeKind.ATOMIC, CodeKind.BARRIER]] = 2, 1, 1, 4
    activity = np.maximum.reduceat(colours[dispatch.code.kind[code]], at)
    active = mask_bits(np.repeat(masks.mask[mine], runs.length[run])[at], rows).T
    return np.where(active, activity, NONE).astype(np.int8)


def _units(residency: Residency) -> Cells:
    """Some of the compute units that had work, coloured by the launch that held them most."""
    launches = range(len(residency.launches))
    held = np.stack([residency.mean_held(n, 0, residency.span_ns, _COLUMNS) for n in launches])
    held = held[:, :: -(-len(residency.used_units) // _MAX_ROWS)]
    return np.where(held.sum(axis=0) >= 0.5, held.argmax(axis=0), NONE).astype(np.int8)


def _queues(trace: Trace) -> Cells:
    chart = build_chart(trace, Options(host=False, strips=False))
    rows = [row for group in chart.groups for track in group.tracks for row in track.rows]
    edges = np.linspace(*chart.first_zoom, _COLUMNS + 1).astype(np.int64)
    if trace.captures:  # capturing leaves long gaps, so give each command the same width
        moments = np.unique([chart.activity.start, chart.activity.end])
        at = np.cumsum([0, *(4 if chart.activity.at(int(t)) else 1 for t in moments[:-1])])
        edges = np.interp(np.linspace(0, at[-1], _COLUMNS + 1), at, moments).astype(np.int64)
    is_kernel = trace.commands.kind == int(CommandKind.KERNEL)
    names = list(dict.fromkeys(trace.commands.name[is_kernel].tolist()))
    colours = np.full(len(trace.names) + 1, _GREY, np.int8)
    colours[names] = np.arange(len(names)) % 100
    cells = np.full((min(len(rows), _MAX_ROWS), _COLUMNS), NONE, np.int8)
    for line, row in zip(cells, rows, strict=False):
        index = row.sample(edges).shown
        line[:] = np.where(index == NONE, NONE, colours[trace.commands.name[row.ids[index]]])
        same_as_before, unlike_next = np.diff(index, prepend=NONE)[:-1] == 0, np.diff(index) != 0
        line[:-1][same_as_before & unlike_next] = NONE  # a gap, at the end of each wide command
    return cells
