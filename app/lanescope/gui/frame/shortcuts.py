"""The list of keyboard shortcuts."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from lanescope.gui.actions import ACTIONS, MENUS
from lanescope.gui.theme import theme
from lanescope.gui.widgets import (
    STRETCH,
    Badge,
    Button,
    Elided,
    Scroller,
    column,
    frame,
    label,
    row,
)
from lanescope.gui.widgets.flow import Flow

Shortcut = tuple[str, list[str]]
_TIMELINE: list[Shortcut] = [
    ("Zoom in and out", ["W", "S", "Wheel"]),
    ("Pan", ["A", "D", "Drag"]),
    ("Scroll the rows", ["↑", "↓", "Shift+Wheel"]),
    ("Zoom to the selection, or to fit", ["F"]),
    ("Choose a range", ["Shift+Drag"]),
    ("Open a kernel's lanes", ["Enter", "Double click"]),
    ("Clear the selection", ["Esc"]),
]
_LANE_VIEWS: list[Shortcut] = [
    ("Zoom in and out", ["W", "S", "Wheel"]),
    ("Zoom the lanes", ["Ctrl+Wheel"]),
    ("Pan, or to the next element", ["A", "D", "Drag"]),
    ("To the next work-item or row", ["↑", "↓"]),
    ("Show all", ["F"]),
    ("Close up on this step and lane", ["Z"]),
    ("Breakpoint, or watch the element", ["B"]),
]


def key_names(keys: Sequence[str]) -> list[str]:
    names = (QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in keys)
    return [name.replace("Left", "←").replace("Right", "→") for name in names]


def show_shortcuts(parent: QWidget) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keyboard shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    sections = {menu: _cells_of(menu) for menu in MENUS}
    sections["Timeline"] = [_line(*shortcut) for shortcut in _TIMELINE]
    sections["Lane views"] = [_line(*shortcut) for shortcut in _LANE_VIEWS]
    layout = column(margin=20)
    for title, cells in sections.items():
        layout.addWidget(label(title, "title"))
        layout.addWidget(frame(Flow(cells, (32, 5), theme().px(310))))
        layout.addSpacing(10)
    scroller = Scroller()
    scroller.fill(layout)
    scroller.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    close = row(STRETCH, Button("Close", dialog.accept), margin=10)
    dialog.setLayout(column(scroller, close, spacing=0))
    width, height = theme().px(1060), theme().px(700)
    dialog.resize(min(width, parent.width() - 40), min(height, parent.height() - 40))
    dialog.show()
    return dialog


def _cells_of(menu: str) -> list[QWidget]:
    """An action shares a cell with its reverse, and such pairs come first."""
    cells: dict[str, list[QWidget]] = {}
    for action in ACTIONS:
        if action.menu == menu and action.keys:
            line = _line(action.title, key_names(action.keys[:1]))
            cells.setdefault(action.name.removesuffix("_back"), []).append(line)
    by_size = sorted(cells.values(), key=len, reverse=True)
    return [frame(column(*lines, STRETCH, spacing=5)) for lines in by_size]


def _line(title: str, keys: list[str]) -> QWidget:
    return frame(row(Elided(title), STRETCH, *map(Badge, keys)))
