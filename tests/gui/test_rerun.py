"""Rerunning from the window."""

from lanescope.gui.dialogs.rerun import RerunDialog, RerunResults
from lanescope.rerunning.process import DriverProcess
from tests.faulty.support import miscompiling
from tests.gui.driving import button, click, opened, words_in
from tests.support import SAMPLES


def ask(window):
    trace = opened(window, SAMPLES / "edges_pocl.lanescope").trace
    window.context.session.select_command(trace.captures[0].command)
    window.context.session.view_wanted.emit("details")
    window.context.flush()
    click(window, button(window.workspace.views["details"], "Rerun"))
    return window.findChild(RerunDialog)


def test_nothing_runs_until_the_user_agrees(window, monkeypatch):
    started = []
    monkeypatch.setattr(DriverProcess, "__enter__", started.append)
    dialog = ask(window)
    assert "natively" in words_in(dialog)
    dialog.driver.setEditText("absent")
    dialog.go.click()
    assert "no OpenCL driver called 'absent'" in dialog.error.text()
    dialog.reject()
    window.context.flush()
    assert not started


def test_the_faulty_launch_is_shown_and_leads_to_the_comparison(window, monkeypatch):
    dialog = ask(window)
    dialog.driver.setEditText(str(miscompiling(monkeypatch, "edges[i] = 0;", "edges[i] = 1;")))
    dialog.launches.setCurrentIndex(1)
    dialog.go.click()
    window.context.flush()
    results = window.findChild(RerunResults)
    assert results.windowTitle() == "2 of 3 launches passed"
    assert "in the recording" in results.message.toPlainText()
    results.compare.click()
    window.context.flush()
    assert window.compare_page.isVisible()
    assert window.compare_page.compared.comparison.first_difference


def test_a_launch_file_is_rerun_and_a_driver_without_probes_says_so(window):
    opened(window, SAMPLES / "sources/reduction.toml")
    for probe in (True, False):
        window.context.action_wanted.emit("rerun")
        dialog = next(each for each in window.findChildren(RerunDialog) if each.isVisible())
        dialog.driver.setEditText("pocl")
        dialog.probe.setChecked(probe)
        dialog.go.click()
        window.context.flush()
        if probe:
            assert "pocl has no probes" in words_in(window.banner)
    assert window.findChild(RerunResults).windowTitle() == "2 of 2 launches passed"
