"""The start page: the ways in, recent files, and the samples."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLabel, QLayout, QWidget

from lanescope.gui.actions import ACTIONS, Action
from lanescope.gui.flow import Flow
from lanescope.gui.logo import logo
from lanescope.gui.samples import Sample, samples
from lanescope.gui.theme import theme
from lanescope.gui.thumbnail import Thumbnail
from lanescope.gui.widgets import (
    STRETCH,
    Button,
    Clickable,
    Elided,
    Glyph,
    Scroller,
    column,
    frame,
    label,
    row,
    tip,
)

if TYPE_CHECKING:
    from lanescope.gui.window import MainWindow

_PITCH = (
    "Replay a GPU program from its queues down to one lane's one store, forwards and backwards."
)


class StartPage(QWidget):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__()
        self._window = window
        self._ways, self._samples = Scroller(), Scroller()
        self.tiles: dict[str, Clickable] = {}  # by the sample's name
        self.setLayout(row(self._ways, self._samples, spacing=0))
        window.context.theme_changed.connect(self._restyle)

    def showEvent(self, event: QShowEvent) -> None:
        self._ways.setFixedWidth(theme().px(340))
        self._ways.fill(self._left())
        if not self.tiles:
            self._samples.fill(self._gallery())

    def _restyle(self) -> None:
        self.tiles = {}
        if self.isVisible():
            self.showEvent(QShowEvent())

    def _left(self) -> QLayout:
        mark = QLabel()
        mark.setPixmap(logo().pixmap(theme().px(48)))
        name = row(mark, label("Lanescope", "hero"), STRETCH, spacing=12)
        layout = column(
            column(name, label(_PITCH, "lead", wrap=True), spacing=12, margin=8), spacing=2
        )
        layout.setContentsMargins(24, 18, 16, 12)
        layout.addSpacing(12)
        for action in ACTIONS:
            if action.about:
                layout.addWidget(self._way(action))
        recent = [Path(name) for name in self._window.settings.recent if Path(name).exists()]
        if recent:
            layout.addSpacing(12)
            layout.addLayout(row(label("RECENT", "heading"), margin=8))
        for path in recent[:5]:
            line = row(Elided(path.name), Elided(path.parent.name, "small"), STRETCH, spacing=8)
            line.setContentsMargins(8, 4, 8, 4)
            entry = Clickable(line, partial(self._window.opener.open, path))
            entry.setToolTip(tip(str(path)))
            layout.addWidget(entry)
        layout.addStretch(1)
        return layout

    def _way(self, action: Action) -> QWidget:
        words = column(
            label(action.title, "strong"), label(action.about, "small", wrap=True), spacing=1
        )
        layout = row(Glyph(action.icon, "accent", 22), words, spacing=12, margin=8)
        return Clickable(layout, partial(self._window.run, action.name))

    def _gallery(self) -> QLayout:
        everything = samples()
        twins = {sample.repaired for sample in everything}
        twins |= {sample.compare_with for sample in everything if sample.path not in twins}
        layout = column(spacing=8)
        layout.setContentsMargins(12, 8, 24, 20)
        listed = [
            sample for sample in everything if sample.path not in twins or sample.compare_with
        ]
        for group, members in groupby(listed, lambda sample: sample.group):
            layout.addSpacing(12)
            layout.addWidget(label(group, "title"))
            layout.addWidget(frame(Flow(map(self._tile, members), (10, 10), theme().px(250))))
        layout.addStretch(1)
        return layout

    def _tile(self, sample: Sample) -> QWidget:
        opener = self._window.opener
        foot = row(Elided(f"Made on {sample.made_on}" * bool(sample.made_on), "small"), STRETCH)
        if sample.repaired is not None:
            fixed = Button("Repaired", partial(opener.open, sample.repaired))
            fixed.setProperty("role", "link")
            fixed.setToolTip(tip("Open the same program with the fault mended"))
            foot.addWidget(fixed, alignment=Qt.AlignmentFlag.AlignRight)
        layout = column(
            Thumbnail(self._window.context, sample),
            label(sample.title, "strong", wrap=True),
            label(sample.summary, "note", wrap=True),
            STRETCH,
            foot,
            spacing=5,
            margin=10,
        )
        layout.insertSpacing(1, 3)
        self.tiles[sample.path.stem] = Clickable(
            layout, partial(opener.open_sample, sample), "tile"
        )
        return self.tiles[sample.path.stem]
