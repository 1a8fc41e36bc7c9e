"""The start page: the ways in, recent files, and the samples."""

import os
import time
from functools import partial
from itertools import groupby
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QLabel, QLayout, QWidget

from lanescope.files.samples import Sample, samples
from lanescope.gui.actions import ACTIONS, Action
from lanescope.gui.context import Context
from lanescope.gui.documents.opener import Opener
from lanescope.gui.editor.drafts import Draft
from lanescope.gui.editor.recovery import Recovery
from lanescope.gui.frame.logo import logo
from lanescope.gui.settings import Settings
from lanescope.gui.start.thumbnail import Thumbnail
from lanescope.gui.theme import theme
from lanescope.gui.widgets import (
    STRETCH,
    Clickable,
    Elided,
    Glyph,
    IconButton,
    Scroller,
    column,
    frame,
    label,
    link_button,
    row,
    tip,
)
from lanescope.gui.widgets.flow import Flow

_WAYS, _TILE, _GAP = 340, 250, 10  # widths
_PITCH = (
    "Replay a GPU program from its queues down to one lane's one store, forwards and backwards."
)


class StartPage(QWidget):
    def __init__(
        self, context: Context, settings: Settings, opener: Opener, recovery: Recovery
    ) -> None:
        super().__init__()
        self._context, self._settings = context, settings
        self._opener, self._recovery = opener, recovery
        self._ways, self._samples = Scroller(), Scroller()
        self.tiles: dict[str, Clickable] = {}  # by the sample's name
        self._unfolded: set[str] = set()
        self._columns = 0
        self.setLayout(row(self._ways, self._samples, spacing=0))
        self._soon = QTimer(self, singleShot=True, interval=40)
        self._soon.timeout.connect(self._fill_gallery)
        context.tasks.changed.connect(self._fill_gallery)
        context.flushing.connect(self._fill_gallery)
        context.theme_changed.connect(self._restyle)

    def showEvent(self, event: QShowEvent) -> None:
        self._fill()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._soon.start()

    def _fill(self) -> None:
        """The gallery follows a moment later, so that opening a file can forestall it."""
        self._ways.setFixedWidth(theme().px(_WAYS))
        self._ways.fill(self._left())
        self._soon.start()

    def _fill_gallery(self) -> None:
        """Each group starts with one row, so that every kind of user sees theirs."""
        space = self.width() - theme().px(_WAYS) - 36
        columns = max(space // (theme().px(_TILE) + _GAP), 1)
        opening = self._context.tasks.is_running(self._opener)
        if self.isVisible() and columns != self._columns and not opening:
            scrolled = self._samples.verticalScrollBar().value()
            self._columns, self.tiles = columns, {}
            self._samples.fill(self._gallery(columns))
            self._samples.verticalScrollBar().setValue(scrolled)

    def _unfold(self, group: str) -> None:
        self._unfolded.add(group)
        self._restyle()

    def _restyle(self) -> None:
        self._columns = 0  # so that the gallery is made again
        if self.isVisible():
            self._fill()

    def _left(self) -> QLayout:
        mark = QLabel()
        mark.setPixmap(logo().pixmap(theme().px(48)))
        name = row(mark, label("Lanescope", "hero"), STRETCH, spacing=12)
        layout = column(
            column(name, label(_PITCH, "lead", wrap=True), spacing=12, margin=8), spacing=2
        )
        layout.setContentsMargins(24, 18, 16, 12)
        if drafts := self._recovery.on_offer():
            layout.addSpacing(12)
            layout.addLayout(row(label("UNSAVED EDITS", "heading"), margin=8))
        for path, draft in drafts.items():
            layout.addWidget(self._draft(path, draft))
        layout.addSpacing(12)
        for action in ACTIONS:
            if action.about:
                layout.addWidget(self._way(action))
        recent = [Path(name) for name in self._settings.recent if os.path.lexists(name)]
        if recent:
            layout.addSpacing(12)
            layout.addLayout(row(label("RECENT", "heading"), margin=8))
        for path in recent[:5]:
            line = row(Elided(path.name), Elided(path.parent.name, "small"), STRETCH, spacing=8)
            line.setContentsMargins(8, 4, 8, 4)
            entry = Clickable(line, partial(self._opener.open, path))
            entry.setToolTip(tip(str(path)))
            layout.addWidget(entry)
        layout.addStretch(1)
        return layout

    def _draft(self, path: Path, draft: Draft) -> QWidget:
        recovery = self._recovery

        def discard() -> None:
            recovery.discard(path, draft)
            self._fill()

        when = time.strftime("%d %b, %H:%M", time.localtime(draft.written))
        title = Elided(f"Recover {draft.title[:200]}", "strong")
        words = column(title, label(f"As it was on {when}", "small"), spacing=1)
        remove = IconButton("delete-outline", "Discard this draft", discard)
        layout = row(
            Glyph("file-restore-outline", "warning", 22), words, remove, spacing=12, margin=8
        )
        return Clickable(layout, partial(recovery.recover, path, draft))

    def _way(self, action: Action) -> QWidget:
        words = column(
            label(action.title, "strong"), label(action.about, "small", wrap=True), spacing=1
        )
        layout = row(Glyph(action.icon, "accent", 22), words, spacing=12, margin=8)
        return Clickable(layout, partial(self._context.action_wanted.emit, action.name))

    def _gallery(self, columns: int) -> QLayout:
        everything = samples()
        twins = {sample.repaired for sample in everything}
        layout = column(spacing=8)
        layout.setContentsMargins(12, 8, 24, 20)
        listed = [each for each in everything if each.path not in twins or each.compare_with]
        for group, members in groupby(listed, lambda sample: sample.group):
            tiles = list(members)
            heading = row(label(group, "title"), STRETCH)
            if group not in self._unfolded and len(tiles) > columns:
                more = link_button(f"Show all {len(tiles)}", partial(self._unfold, group))
                heading.addWidget(more)
                del tiles[columns:]
            layout.addSpacing(8)
            layout.addLayout(heading)
            layout.addWidget(frame(Flow(map(self._tile, tiles), (_GAP, _GAP), theme().px(_TILE))))
        layout.addStretch(1)
        return layout

    def _tile(self, sample: Sample) -> QWidget:
        opener = self._opener
        foot = row(Elided(sample.made_on and f"On {sample.made_on}", "small"), STRETCH)
        if sample.repaired is not None:
            fixed = link_button("Repaired", partial(opener.open, sample.repaired))
            fixed.setToolTip(tip("Open the same program with the fault mended"))
            foot.addWidget(fixed, alignment=Qt.AlignmentFlag.AlignRight)
        layout = column(
            Thumbnail(self._context, sample),
            label(sample.title, "strong", wrap=True),
            label(sample.summary.replace("`", ""), "note", wrap=True),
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
