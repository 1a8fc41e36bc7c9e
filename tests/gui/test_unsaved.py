"""No edit is lost: not one that is half typed, and not to a crash."""

import subprocess
import sys

import pytest
from PySide6.QtWidgets import QMessageBox

from lanescope.gui.editor.drafts import Drafts, abandoned_drafts
from lanescope.gui.settings import Settings
from lanescope.gui.widgets import Clickable
from lanescope.gui.window import MainWindow
from lanescope.lessons.reading import built_in_lessons
from lanescope.sim.launch.reading import read_launch
from tests.gui.conftest import forget_changes
from tests.gui.driving import click, opened, press, type_text, words_in
from tests.gui.lane_views.looking import view
from tests.support import SAMPLES

Answer = QMessageBox.StandardButton
LAUNCH = """
program = "k.cl"
source = "#include \\"k.h\\"\\nkernel void k(global int *out) { out[get_global_id(0)] = K; }"
device = "classroom"
global = 32
buffers.out = { count = 64 }
"""
DIES = """
import os, sys
from lanescope.gui.editor.drafts import Drafts
from lanescope.sim.launch.reading import read_launch
drafts = Drafts()
drafts.keep([read_launch(sys.argv[1])])
os._exit(0)
"""


@pytest.fixture
def launch_file(tmp_path):
    (tmp_path / "k.h").write_text("#define K 7\n")
    (tmp_path / "k.toml").write_text(LAUNCH)
    return tmp_path / "k.toml"


@pytest.fixture
def window(qtbot, tmp_path, monkeypatch):
    """One that keeps drafts, and saves to `saved.toml`."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    made = MainWindow("dark", Settings())
    monkeypatch.setattr(made.saver, "ask_where", lambda *_: tmp_path / "saved.toml")
    qtbot.addWidget(made, before_close_func=forget_changes)
    with qtbot.waitActive(made):
        made.show()
        made.activateWindow()
    return made


def half_type(window, text):
    entry = view(window, "launch").entries["global"]
    entry.setFocus()
    entry.selectAll()
    type_text(window, text)


def answering(monkeypatch, *answers):
    left = list(answers)
    monkeypatch.setattr(QMessageBox, "exec", lambda *_: left.pop(0))
    return left


def marks(window):
    tab = window.workspace.panel_of("editor").tabs.buttons[1]
    return "*" in window.windowTitle(), tab.text() == "Edit*"


@pytest.mark.parametrize("action", ["save_launch", "quit", "close"])
def test_a_half_typed_field_is_saved(window, launch_file, monkeypatch, drafts_folder, action):
    opened(window, launch_file)
    half_type(window, "16")
    assert len(list(drafts_folder.glob("*.json"))) == 1
    answering(monkeypatch, Answer.Save)
    window.run(action)
    assert read_launch(launch_file.with_name("saved.toml")).dispatches[0].global_size == (16,)
    assert not list(drafts_folder.iterdir())


def test_a_half_typed_field_is_marked_outlives_restyling_and_is_run(window, launch_file):
    opened(window, launch_file)
    assert marks(window) == (False, False)
    half_type(window, "1")
    assert marks(window) == (True, True)
    press(window, "Ctrl+Shift+T")
    type_text(window, "6")
    press(window, "F5")
    assert window.context.trace.dispatches[0].geometry.item_count == 16
    press(window, "Ctrl+S")
    assert marks(window) == (False, False)


def test_a_field_that_will_not_do_stops_a_save(window, launch_file, monkeypatch, drafts_folder):
    opened(window, launch_file)
    half_type(window, "16q")
    press(window, "Ctrl+S")
    assert window.banner.text.text().startswith("Not saved. Work size: '16q'")
    answering(monkeypatch, Answer.Save, Answer.Discard)
    assert not window.close() and not launch_file.with_name("saved.toml").exists()
    opened(window, launch_file)
    assert view(window, "launch").entries["global"].text() == "32"
    assert not list(drafts_folder.iterdir())


def test_an_edit_made_while_a_file_opens_is_asked_about(window, launch_file, monkeypatch):
    opened(window, launch_file)
    left = answering(monkeypatch, Answer.Cancel)
    window.opener.open(SAMPLES / "matmul.lanescope")
    window.context.editor.type_in("global", "16")
    window.context.flush()
    assert not left and window.context.editor.launch.dispatches[0].global_size == (16,)


def test_a_lessons_step_keeps_a_half_typed_field(window):
    window.opener.begin_lesson(built_in_lessons()[0])
    window.context.flush()
    half_type(window, "5")
    click(window, window.lesson_tabs.panel.onward)
    click(window, window.lesson_tabs.panel.back)
    assert view(window, "launch").entries["global"].text() == "5"


def leave_draft(window, launch_file):
    subprocess.run([sys.executable, "-c", DIES, launch_file], check=True, timeout=60)
    window.start_page.hide()
    window.start_page.show()
    window.context.flush()
    entries = window.start_page.findChildren(Clickable)
    return next(each for each in entries if "Recover k" in words_in(each))


def test_the_start_page_recovers_a_dead_windows_draft(window, launch_file, drafts_folder):
    click(window, leave_draft(window, launch_file))
    assert not window.context.editor.error and marks(window) == (True, True)
    assert not abandoned_drafts() and len(list(drafts_folder.glob("*.json"))) == 1
    press(window, "Ctrl+S")
    assert not list(drafts_folder.iterdir())


def test_a_draft_is_discarded_only_after_asking(window, launch_file, monkeypatch):
    leave_draft(window, launch_file)
    ((path, draft),) = abandoned_drafts().items()
    answering(monkeypatch, Answer.Cancel, Answer.Discard)
    for remains in (True, False):
        window.recovery.discard(path, draft)
        assert path.exists() == remains


def test_other_windows_drafts_and_damaged_ones_are_left_alone(launch_file, drafts_folder):
    one, other = Drafts(), Drafts()
    for drafts in (one, other):
        drafts.keep([read_launch(launch_file)])
    (drafts_folder / "damaged.json").write_text("{")
    assert not abandoned_drafts()
    other.keep([])
    assert len(list(drafts_folder.glob("*.json"))) == 2


def test_it_says_when_no_draft_can_be_kept(window, launch_file, tmp_path):
    (tmp_path / "state").write_text("a file, where the folder should be")
    opened(window, launch_file)
    half_type(window, "16")
    assert "no recovery draft" in window.status.message.text()
