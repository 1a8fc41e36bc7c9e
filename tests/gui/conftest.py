import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def drafts_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "lanescope" / "drafts"


@pytest.fixture
def window(qtbot, tmp_path, monkeypatch):
    """The real window, on its start page, with settings of its own."""
    from lanescope.gui.window import MainWindow

    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    made = MainWindow("dark")
    qtbot.addWidget(made, before_close_func=forget_changes)
    made.resize(1280, 720)
    with qtbot.waitActive(made):
        made.show()
        made.activateWindow()
    return made


def forget_changes(window):
    window.context.editor.unsaved = window.context.session.has_unsaved_lanes = False
    window.context.editor.typed.clear()
    window.context.lesson.remembers = False
