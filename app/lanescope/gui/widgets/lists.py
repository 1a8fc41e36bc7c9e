"""The parts of a list down the side of the window."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.gui.widgets.labels import Glyph, label
from lanescope.gui.widgets.layouts import STRETCH, column, frame, row


def list_heading(title: str, count: int) -> QWidget:
    counter = label(f"{count:,}" if count else "", "small")
    layout = row(label(title.upper(), "heading"), STRETCH, counter)
    layout.setContentsMargins(8, 10, 8, 3)
    return frame(layout)


def list_entry(icon: Glyph, title: str, note: str) -> QLayout:
    """An icon beside a title, with a note in small type under it."""
    words = column(label(title, wrap=True), label(note, "small", wrap=True), spacing=2)
    layout = row(icon, words, spacing=8, margin=7)
    layout.setAlignment(icon, Qt.AlignmentFlag.AlignTop)
    return layout
