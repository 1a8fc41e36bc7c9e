"""Opening, saving and closing, and the window's comforts."""

import gc
import json
import threading
import time
import weakref

import pytest
from PIL import Image
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from lanescope.files.samples import samples
from lanescope.gui.actions import ACTIONS
from lanescope.gui.dialogs.animation import AnimationDialog
from lanescope.gui.settings import Settings, load_settings
from lanescope.gui.theme import theme
from lanescope.gui.widgets import Clickable
from lanescope.gui.window import MainWindow
from lanescope.lessons.reading import built_in_lessons
from lanescope.trace.file import load_trace
from tests.gui.driving import (
    LEFT,
    choose_file,
    click,
    opened,
    press,
    queue_trace,
    type_text,
    words_in,
)
from tests.support import SAMPLES

REDUCTION = SAMPLES / "reduction.lanescope"


def test_a_sample_opens_with_one_click(window):
    window.context.flush()
    name, tile = next(iter(window.start_page.tiles.items()))
    click(window, tile)
    assert window.shows_workspace
    assert window.context.session.path == SAMPLES / f"{name}.lanescope"


def test_samples_open_on_their_findings_and_are_let_go_of_afterwards(window):
    traces = []
    for sample in samples()[::6]:
        if sample.compare_with is None:
            window.opener.open_sample(sample)
            window.context.flush()
            assert not window.banner.isVisible(), window.banner.text.text()
            assert not sample.finding or window.context.session.finding.kind == sample.finding
            traces.append(weakref.ref(window.context.trace))
    press(window, "Ctrl+W")
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert len(traces) > 3
    assert not [trace() for trace in traces if trace() is not None]


def test_a_bad_file_says_why_and_leaves_the_trace_open(window, tmp_path):
    trace = opened(window, REDUCTION).trace
    (tmp_path / "cut.lanescope").write_bytes(REDUCTION.read_bytes()[:500])
    window.opener.open(tmp_path / "cut.lanescope")
    window.context.flush()
    assert "cut short" in words_in(window.banner)
    assert window.context.trace is trace
    press(window, "Escape")
    assert not window.banner.isVisible()


def test_a_dropped_file_opens_and_is_not_moved(window):
    data, copy, move = QMimeData(), Qt.DropAction.CopyAction, Qt.DropAction.MoveAction
    data.setUrls([QUrl.fromLocalFile(REDUCTION)])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(9, 9), copy | move, data, LEFT, Qt.KeyboardModifier.ShiftModifier)
        assert event.proposedAction() == move
        QApplication.sendEvent(window, event)
        assert event.isAccepted() and event.dropAction() == copy
    window.context.flush()
    assert window.context.session.path == REDUCTION


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_long_work_shows_progress_and_can_be_ended(window, qtbot, how):
    ended, results = threading.Event(), []

    def work(progress):
        try:
            while True:
                progress(0.25)
                time.sleep(0.005)
        finally:
            ended.set()

    window.context.tasks.start("Importing", work, results.append)
    qtbot.waitUntil(lambda: window.status.progress.isVisible())
    assert window.status.progress.value() == 250
    if how == "cancel":
        click(window, window.status.cancel)
        qtbot.waitUntil(lambda: ended.is_set() and not window.status.progress.isVisible())
    else:
        window.close()
        assert ended.is_set()
    assert not results


def test_a_search_for_findings_that_was_stopped_can_be_started_again(window):
    window.context.session.show(queue_trace([(0, 0, 1)]))
    window.context.tasks.cancel_all()
    window.context.tasks.deliver()
    window.context.flush()
    assert "Stopped" in words_in(window.side)
    assert "Stopped" in words_in(window.workspace.views["details"])
    click(window, window.side.findChildren(Clickable)[-1])
    assert window.context.analysis.findings is not None


def test_the_palette_runs_a_command_and_both_themes_draw(window):
    opened(window, REDUCTION)
    dark = window.grab().toImage().pixelColor(2, 300)
    press(window, "Ctrl+K")
    type_text(window, "dark theme")
    press(window, "Return")
    assert dark.lightness() < 40 < 200 < window.grab().toImage().pixelColor(2, 300).lightness()


def test_no_key_is_given_twice_and_all_are_listed(window):
    keys = [key.toString() for action in window.action.values() for key in action.shortcuts()]
    assert len(keys) == len(set(keys))
    assert all(keys)
    listed = words_in(window.show_shortcuts())
    assert all(action.title in listed for action in ACTIONS if action.keys)


def test_no_label_reads_markup(window):
    opened(window, SAMPLES / "init_missing_finish.lanescope")
    labels = [each for each in window.findChildren(QLabel) if each.text()]
    assert len(labels) > 20
    assert {each.textFormat() for each in labels} == {Qt.TextFormat.PlainText}


def test_presentation_mode_enlarges_the_type_and_ends_with_escape(window):
    opened(window, REDUCTION)
    height = window.toolbar.height()
    press(window, "F11")
    assert window.toolbar.height() > height * 1.2
    assert not window.side.isVisible()
    press(window, "Ctrl+=", "Ctrl+=", "Ctrl+=", "Ctrl+-")
    assert theme().scale == 1.7
    press(window, "Escape")
    assert (theme().scale, window.side.isVisible()) == (1, True)


def test_the_layout_suits_the_trace_and_fits_a_small_screen(window):
    timeline = window.workspace.panel_of("timeline")
    opened(window, queue_trace([(0, 0, 1)]))
    assert timeline.height() > 240
    opened(window, SAMPLES / "matmul.lanescope")
    assert timeline.height() < 120
    assert window.size().toTuple() == (1280, 720)


def test_theme_layout_and_recent_files_are_remembered(window, qtbot, tmp_path):
    (copy := tmp_path / "mine.lanescope").write_bytes(REDUCTION.read_bytes())
    qtbot.addWidget(first := MainWindow(settings=load_settings()))
    first.show()
    opened(first, copy)
    for action in ("theme", "tile"):
        first.run(action)
    first.close()
    window.context.set_theme("dark")

    qtbot.addWidget(second := MainWindow(settings=load_settings()))
    second.show()
    second.context.flush()
    assert (theme().name, second.workspace.tiled) == ("light", True)
    assert "mine.lanescope" in words_in(second.start_page)


@pytest.mark.parametrize(
    "damage",
    [b'{"recent": 7}', b'{"side_width": 99999999999}', b'{"theme": "\xff"}', b"[", b""],
)
def test_damaged_settings_are_passed_over(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    Settings(theme="light").save()
    assert load_settings().theme == "light"
    (tmp_path / "lanescope" / "window.json").write_bytes(damage)
    assert load_settings() == Settings()


def test_saving_and_exporting(window, tmp_path):
    opened(window, queue_trace([(0, 0, 1), (0, 5, 6)]))
    for action, name in (("save", "kept"), ("export", "out"), ("picture", "view")):
        choose_file(tmp_path / name)
        window.run(action)
    size = window.workspace.focused_panel().front.size()
    press(window, "Ctrl+W")
    assert len(load_trace(tmp_path / "kept.lanescope").commands) == 2
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert sum(event.get("name") == "blur" for event in events) == 2
    assert QImage(tmp_path / "view.png").size() == size * 2


@pytest.mark.parametrize(("action", "suffix"), [("save", ".lanescope"), ("picture", ".png")])
def test_the_name_that_is_offered_has_its_own_formats_suffix(window, tmp_path, action, suffix):
    (source := tmp_path / "run.json.gz").write_bytes(REDUCTION.read_bytes())
    opened(window, source)
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().accept())
    window.run(action)
    window.context.flush()
    assert {path.name for path in tmp_path.iterdir()} == {source.name, f"run.json{suffix}"}


def test_an_edited_kernel_is_not_closed_without_asking(window):
    press(window, "Ctrl+E")
    window.run("switch_lane")
    cancel = QMessageBox.StandardButton.Cancel
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().button(cancel).click())
    assert not window.close()


def test_an_animation_has_a_frame_for_each_step(window, qtbot, tmp_path):
    cursor = opened(window, queue_trace([(0, 0, 1), (0, 2, 3), (1, 4, 5)]))
    window.run("animation")
    dialog = window.findChild(AnimationDialog)
    dialog.view.setCurrentText("Timeline")
    choose_file(tmp_path / "steps")
    dialog.go.click()
    qtbot.waitUntil((tmp_path / "steps.gif").exists, timeout=60_000)
    with Image.open(tmp_path / "steps.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (4, 500)
    assert cursor.step == 0


def test_tab_goes_in_reading_order_and_the_side_panel_is_one_stop(window):
    opened(window, SAMPLES / "edges_nvidia.lanescope")
    first, second, *_ = window.side.entries.values()
    first.setFocus()
    press(window, "Down")
    assert second.hasFocus()
    press(window, "Tab")
    assert window.workspace.panel_of("time").tabs.buttons[0].hasFocus()
    press(window, *["Tab"] * 4)  # its three lists are a stop each
    assert window.workspace.panel_of("timeline").tabs.buttons[0].hasFocus()
    press(window, "Tab")
    assert window.workspace.views["timeline"].search.hasFocus()
    press(window, *["Shift+Tab"] * 6)
    assert first.hasFocus()


def test_kernels_that_were_not_replayed_are_not_called_clean(window):
    opened(window, SAMPLES / "edges_nvidia.lanescope")
    assert "Replay the kernels to check" in words_in(window.side)


@pytest.mark.parametrize(
    ("text", "said"), [("nonsense", "Nothing matches"), ("#99", "no command"), ("zip[1].x", "zip")]
)
def test_the_palette_says_why_it_leads_nowhere(window, text, said):
    opened(window, REDUCTION)
    palette = window.ask_where_to_go()
    type_text(window, text)
    (choice,) = palette.shown
    assert said in choice.title
    assert choice.run is None
    palette.close()


def test_a_lesson_that_is_begun_while_presenting_is_in_sight(window):
    press(window, "F11")
    window.opener.begin_lesson(built_in_lessons()[0])
    window.context.flush()
    assert window.lesson_tabs.panel.isVisible()


def test_the_focus_of_a_widget_that_goes_does_not_fall_on_a_button(window):
    opened(window, REDUCTION)
    next(iter(window.side.entries.values())).setFocus()
    press(window, "Ctrl+B")
    assert window.focusWidget() is window


def test_presenting_leaves_a_lesson_its_focus_and_width(window):
    window.opener.open(built_in_lessons()[0].path)
    window.context.flush()
    width = window.lesson_tabs.width()
    for _ in range(2):
        press(window, "F11")
        assert window.lesson_tabs.isAncestorOf(window.focusWidget())
    assert window.lesson_tabs.width() == width


def test_an_idle_window_runs_no_timer(window, qtbot):
    opened(window, REDUCTION)
    done = threading.Event()
    window.context.tasks.start("Waiting", lambda _: done.wait(60), bool)
    qtbot.waitUntil(lambda: window.status.progress.isVisible())
    qtbot.waitUntil(lambda: not any(each.isActive() for each in window.findChildren(QTimer)))
    done.set()
    qtbot.waitUntil(lambda: not window.status.progress.isVisible())
