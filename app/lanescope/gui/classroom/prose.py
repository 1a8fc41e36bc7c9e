"""Text in which `this` is code. All else in it stays text."""

import re
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from lanescope.gui.theme import theme
from lanescope.gui.widgets import label


def prose(text: str = "", role: str = "") -> QLabel:
    made = label(role=role, wrap=True)
    made.setTextFormat(Qt.TextFormat.RichText)
    set_prose(made, text)
    return made


def set_prose(made: QLabel, text: str) -> None:
    look = theme()
    style = f"font-family:'{look.font(mono=True).families()[0]}'; color:{look.accent.name()}"
    html = re.sub(r"`([^`]+)`", rf'<span style="{style}">\1</span>', escape(text.strip()))
    made.setText(html.replace("\n", "<br>"))
    made.setVisible(bool(text))


def set_role(made: QLabel, role: str) -> None:
    made.setProperty("role", role)
    made.style().polish(made)
