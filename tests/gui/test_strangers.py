"""A stranger's trace stays text in the window."""

import random
from contextlib import suppress
from dataclasses import replace
from itertools import product
from unittest.mock import patch
from xml.etree import ElementTree

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QHelpEvent, QTextDocument
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLabel, QToolTip, QWidget

from lanescope.cli.main import main
from lanescope.gui.describe import command_tip
from lanescope.gui.widgets import prose
from lanescope.session.gathering import Source, versions_of
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace, save_trace
from tests.gui.driving import opened
from tests.sturdy import damage_v2
from tests.sturdy.damage_v2 import V2
from tests.sturdy.hostile import HOSTILE, MARKUP, hostile_trace


def tips_in(view):
    """What is shown as the pointer rests here and there."""
    with patch.object(QToolTip, "showText") as show:
        for widget in filter(QWidget.isVisible, view.findChildren(QWidget)):
            for x, y in product(range(9, widget.width(), 90), range(9, widget.height(), 25)):
                point = QPoint(x, y)
                QApplication.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, point, point))
    return [call.args[1] for call in show.call_args_list]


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


@pytest.mark.parametrize("name", ["opencl", "simulated", "v2/replayed", "v2/cuda", "v2/rerun"])
def test_no_label_or_tooltip_obeys_a_trace(window, name):
    cursor = opened(window, hostile_trace(name))
    cursor.move(step=window.context.trace.steps.count // 2)
    texts = []
    for view in window.workspace.views:
        window.workspace.show_view(view)
        window.context.flush()
        texts += markup_in(window)
        texts += tips_in(window.workspace.views[view])
    assert any("&lt;img" in text for text in texts)
    assert not [text for text in texts if MARKUP in text]


def test_nor_do_versions_side_by_side(window):
    trace = hostile_trace("v2/cuda")
    window.versions_page.state.show(versions_of([Source(trace, HOSTILE), Source(trace)], None))
    window.context.flush()
    texts = tips_in(window.versions_page.view)
    texts += [each.toolTip() for each in window.versions_page.view.findChildren(QWidget)]
    assert any("&lt;img" in text for text in texts)
    assert not [text for text in texts if MARKUP in text]


@pytest.mark.parametrize("view", ["window", "cost", "versions"])
def test_an_svg_holds_its_text_as_text(qtbot, tmp_path, view):
    save_trace(hostile_trace("v2/cuda"), path := tmp_path / "t.lanescope")
    assert main(["shot", str(path), "--view", view, "-o", str(tmp_path / "a.svg")]) == 0
    parts = list(ElementTree.parse(tmp_path / "a.svg").iter())
    assert any("<img" in (each.text or "") for each in parts)
    assert not [each for each in parts if each.tag.endswith(("img", "script", "foreignObject"))]
    links = [value for each in parts for name, value in each.items() if name.endswith("href")]
    assert all(link.startswith(("data:image/", "#")) for link in links)


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_trace_is_drawn_or_refused(qtbot, tmp_path, seed):
    with suppress(InputError):
        damage_v2.views(random.Random(seed), tmp_path)


def test_prose_draws_code_and_obeys_nothing_else(qtbot):
    shown = QTextDocument()
    shown.setHtml(prose(f"Put `a < b` before {MARKUP}").text())
    assert shown.toPlainText() == f"Put a < b before {MARKUP}"


def test_no_view_starts_a_compiler_for_a_kernel_that_has_only_its_source(window):
    trace = load_trace(V2 / "recorded.lanescope")
    assert trace.captures and not trace.dispatches
    programs = [replace(each, spirv=b"", source=f"{each.source} ") for each in trace.programs]
    with patch("subprocess.Popen", side_effect=OSError) as start:
        opened(window, replace(trace, programs=programs))
        window.context.session.select_command(trace.captures[0].command)
        for view in window.workspace.views:
            window.workspace.show_view(view)
            window.context.flush()
    start.assert_not_called()
