"""The list of keyboard shortcuts."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QWidget

from lanescope.gui.flow import Flow
from lanescope.gui.theme import theme
from lanescope.gui.widgets import STRETCH, Badge, Elided, Scroller, column, frame, label, row

Shortcut = tuple[str, list[str]]
TIMELINE: list[Shortcut] = [
    ("Zoom in and out", ["W", "S", "Wheel"]),
    ("Pan", ["A", "D", "Drag"]),
    ("Scroll the rows", ["↑", "↓", "Shift+Wheel"]),
    ("Zoom to the selection, or to fit", ["F"]),
    ("Choose a range", ["Shift+Drag"]),
    ("Open a kernel's lanes", ["Enter", "Double click"]),
    ("Clear the selection", ["Esc"]),
]
LANE_VIEWS: list[Shortcut] = [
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


def show_shortcuts(parent: QWidget, sections: dict[str, list[Shortcut]]) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keyboard shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    layout = column(margin=20)
    for title, shortcuts in (sections | {"Timeline": TIMELINE, "Lane views": LANE_VIEWS}).items():
        lines = (frame(row(Elided(name), STRETCH, *map(Badge, keys))) for name, keys in shortcuts)
        layout.addWidget(label(title, "title"))
        layout.addWidget(frame(Flow(lines, (32, 5), theme().px(310))))
        layout.addSpacing(10)
    scroller = Scroller()
    scroller.fill(layout)
    scroller.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
    dialog.setLayout(column(scroller))
    dialog.resize(
        min(theme().px(1060), parent.width() - 40), min(theme().px(700), parent.height() - 40)
    )
    dialog.show()
    return dialog
