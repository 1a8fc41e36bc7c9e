"""An exception that nothing expects is shown, and leaves the window usable."""

import sys

import pytest
from PySide6.QtCore import QEventLoop, QTimer

from lanescope.gui.frame.errors import ErrorReporter
from lanescope.trace import api_trace
from tests.gui.driving import MS, opened, press, queue_trace, words_in
from tests.support import SAMPLES

pytestmark = pytest.mark.qt_no_exception_capture


@pytest.fixture(autouse=True)
def reporting(window, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # so that it is put back
    ErrorReporter(window.context).install()


def run_until(done):
    """In Qt's own loop, as in the product: under `processEvents`, PySide raises to the caller."""
    loop, timer = QEventLoop(), QTimer(interval=50)
    timer.timeout.connect(lambda: done() and loop.quit())
    timer.start()
    QTimer.singleShot(60_000, loop, lambda: loop.exit(1))
    timed_out = loop.exec()
    timer.stop()
    assert not timed_out


def test_a_view_that_fails_says_so_and_recovers(window):
    trace = queue_trace([(0, 0, 1), (0, 2, 3)])
    cursor = opened(window, trace)
    trace.uses = api_trace.Uses(command=[0], buffer=[7])  # there is no such buffer
    details = window.workspace.views["details"]
    window.context.session.select_command(0)
    run_until(window.banner.isVisible)
    assert "IndexError" in words_in(window.banner)
    assert "could not be drawn" in words_in(details)

    press(window, "Right")
    assert cursor.place.command == 1
    assert "1 ms, measured" in words_in(details)


def test_a_failure_in_each_repaint_can_still_be_dismissed(window, capsys):
    trace = queue_trace([(0, 0, 1)])
    trace.calls = api_trace.Calls(name=[0], start_ns=[0], end_ns=[MS])
    opened(window, trace)
    trace.calls = trace.calls.replace(name=[7])  # there is no such name
    canvas = window.workspace.views["timeline"].canvas
    canvas.redraw()
    run_until(window.banner.isVisible)
    window.banner.hide()
    window.status.message.clear()
    canvas.redraw()
    run_until(lambda: "IndexError" in window.status.message.text())
    assert not window.banner.isVisible()
    assert capsys.readouterr().err.count("Traceback") == 1
    opened(window, SAMPLES / "reduction.lanescope")


def test_a_task_that_fails_is_named(window):
    window.context.tasks.start("Counting", lambda _: 1 / 0, print)
    run_until(window.banner.isVisible)
    assert "Counting met an unexpected error (ZeroDivisionError" in words_in(window.banner)
