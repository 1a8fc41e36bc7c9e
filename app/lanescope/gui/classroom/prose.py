"""Labels whose text or role changes. In their text, `this` is drawn as code."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from lanescope.gui.widgets import prose_html


def set_prose(label: QLabel, text: str) -> None:
    """With no text, it is hidden."""
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setText(prose_html(text.strip()))
    label.setVisible(bool(text))


def set_role(label: QLabel, role: str) -> None:
    label.setProperty("role", role)
    label.style().polish(label)
