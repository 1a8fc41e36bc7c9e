"""A stranger's trace stays text in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QAbstractItemView, QLabel, QWidget

from lanescope.gui.describe import command_tip
from lanescope.gui.widgets import prose
from tests.gui.driving import opened
from tests.sturdy.hostile import MARKUP, hostile_trace


def markup_in(window):
    """All that Qt may read as HTML."""
    yield command_tip(window.context.trace, 0)
    for widget in window.findChildren(QWidget):
        yield widget.toolTip()
        if isinstance(widget, QLabel) and widget.textFormat() != Qt.TextFormat.PlainText:
            yield widget.text()
        if isinstance(widget, QAbstractItemView) and (model := widget.model()):
            for column in range(6):
                yield model.index(0, column).data(Qt.ItemDataRole.ToolTipRole) or ""


@pytest.mark.parametrize("name", ["opencl", "simulated"])
def test_no_label_or_tooltip_obeys_a_trace(window, name):
    cursor = opened(window, hostile_trace(name))
    cursor.move(step=window.context.trace.steps.count // 2)
    texts = []
    for view in window.workspace.views:
        window.workspace.show_view(view)
        window.context.flush()
        texts += markup_in(window)
    assert any("&lt;img" in text for text in texts)
    assert not [text for text in texts if MARKUP in text]


def test_prose_draws_code_and_obeys_nothing_else(qtbot):
    shown = QTextDocument()
    shown.setHtml(prose(f"Put `a < b` before {MARKUP}").text())
    assert shown.toPlainText() == f"Put a < b before {MARKUP}"
