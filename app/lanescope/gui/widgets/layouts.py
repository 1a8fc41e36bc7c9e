"""Rows, columns, list entries and what holds them, written as expressions."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from lanescope.gui.widgets.labels import Glyph, label
from lanescope.wording.speech import spoken

STRETCH = None
"""In `row` and `column`: space that takes what is left."""


def row(*items: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, spacing, margin)
    return layout


def column(*items: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, spacing, margin)
    return layout


def _fill(
    layout: QBoxLayout, items: Iterable[QWidget | QLayout | None], spacing: int, margin: int
) -> None:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def frame(layout: QLayout, role: str = "") -> QFrame:
    """A widget around a layout. Roles: card, well."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


class Scroller(QScrollArea):
    """Scrolls up and down through a layout that can be swapped for another."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def fill(self, layout: QLayout) -> None:
        self.empty()
        self.setWidget(frame(layout))

    def empty(self) -> None:
        if (old := self.takeWidget()) is not None:
            old.setParent(self)
            old.hide()
            old.deleteLater()  # one of its buttons may be what called us


def list_heading(title: str, count: int) -> QWidget:
    counter = label(f"{count:,}" if count else "", "small")
    layout = row(label(spoken(title).upper(), "heading"), STRETCH, counter)
    layout.setContentsMargins(8, 10, 8, 3)
    return frame(layout)


def list_entry(icon: Glyph, title: str, note: str) -> QLayout:
    """An icon beside a title, with a note in small type under it."""
    words = column(label(title, wrap=True), label(note, "small", wrap=True), spacing=2)
    layout = row(icon, words, spacing=8, margin=7)
    layout.setAlignment(icon, Qt.AlignmentFlag.AlignTop)
    return layout
