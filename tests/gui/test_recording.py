"""From a program to its trace, and from a kernel to its lanes."""

import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from lanescope.gui.dialogs.record import RecordDialog
from lanescope.gui.dialogs.replay import ReplayDialog
from lanescope.replay.history import history
from lanescope.replay.regions import find_element
from lanescope.trace.file import load_trace
from tests.gui.driving import LEFT, button, click, opened, place_of, words_in
from tests.gui.lane_views.looking import click_row, table_rows, view
from tests.support import SAMPLES

LONG_MS = 150_000


def record(window, command, output):
    click(window, window.toolbar.buttons["record"])
    dialog = window.findChild(RecordDialog)
    QTest.keyClicks(dialog.command, command)
    dialog.output.setText(str(output))
    return dialog


def double_click_first_kernel(window):
    canvas = window.workspace.views["timeline"].canvas
    command = next(
        filter(window.context.session.is_kernel, window.context.trace.steps.order.tolist())
    )
    QTest.mouseDClick(canvas, LEFT, pos=place_of(canvas, command))
    window.context.flush()
    return command


def test_a_real_program_is_recorded_and_its_kernel_replayed(window, qtbot, tmp_path):
    program, source = tmp_path / "my program", SAMPLES / "sources" / "small_kernels.c"
    subprocess.run(["cc", source, "-lOpenCL", "-o", program], check=True, timeout=120)
    dialog = record(window, shlex.join([str(program), "in-order", "5"]), tmp_path / "t.lanescope")
    dialog.driver.setCurrentText("pocl")
    dialog.capture.setText("iter*")
    dialog.go.click()
    qtbot.waitUntil(
        lambda: window.context.session.is_open or dialog.error.isVisible(), timeout=LONG_MS
    )
    window.context.flush()
    assert (
        len(load_trace(tmp_path / "t.lanescope").captures)
        == window.context.analysis.summary.kernels
        > 0
    )

    command = double_click_first_kernel(window)
    dispatch = window.context.cursor.dispatch
    assert dispatch.command == command
    assert dispatch.verdict.agreement != "different"
    assert dispatch.verdict.message in words_in(window.workspace.views["details"])
    assert window.workspace.views["code"].isVisible()


def test_output_is_shown_as_it_comes_and_stop_ends_the_program(window, qtbot, tmp_path):
    dialog = record(window, "sh -c 'echo \"<b>hello\"; sleep 600'", tmp_path / "t.lanescope")
    dialog.go.click()
    qtbot.waitUntil(lambda: "<b>hello" in dialog.log.toPlainText(), timeout=LONG_MS)
    button(dialog, "Stop").click()
    qtbot.waitUntil(dialog.error.isVisible, timeout=LONG_MS)
    assert "signal 2" in dialog.error.text()
    assert dialog.go.text().startswith("Record")  # there is no trace worth showing

    dialog.reject()
    window.run("record")
    assert "<b>hello" in window.findChildren(RecordDialog)[-1].log.toPlainText()


@pytest.mark.parametrize(
    ("command", "cause"), [("./not-there", "cannot run"), ("sh -c 'oops", "closing quotation")]
)
def test_a_bad_command_says_why(window, qtbot, tmp_path, command, cause):
    dialog = record(window, command, tmp_path / "t.lanescope")
    dialog.go.click()
    qtbot.waitUntil(dialog.error.isVisible, timeout=LONG_MS)
    assert cause in dialog.error.text()


def test_an_uncaptured_kernel_shows_its_occupancy_and_only_offers_to_record(window, tmp_path):
    trace = load_trace(SAMPLES / "small_kernels_in_order_nvidia.lanescope")
    opened(window, replace(trace, details={"command": ["touch", str(tmp_path / "ran")]}))
    double_click_first_kernel(window)
    details = window.workspace.views["details"]
    assert "on the h100 model" in words_in(details)
    click(window, button(details, "Record with capture"))
    dialog = window.findChild(RecordDialog)
    assert (dialog.capture.text(), dialog.command.text()) == ("iterate", f"touch {tmp_path}/ran")
    QTest.keyClick(dialog.command, Qt.Key.Key_Return)
    assert not dialog.tasks.running
    assert not (tmp_path / "ran").exists()


def test_chosen_work_groups_are_replayed(window):
    trace = opened(window, SAMPLES / "warp_sum_nvidia.lanescope").trace
    window.context.session.select_command(trace.captures[0].command)
    window.context.flush()
    click(window, button(window.workspace.views["details"], "Choose work-groups"))
    dialog = window.findChild(ReplayDialog)
    dialog.groups.setText("3-1")
    dialog.go.click()
    assert "3-1" in dialog.error.text()
    dialog.groups.setText("0, 2-3")
    dialog.go.click()
    window.context.flush()
    assert sorted(window.context.cursor.dispatch.residency.group) == [0, 2, 3]


@pytest.mark.parametrize(("name", "kind"), [("warp_sum", "data-race"), ("edges", None)])
def test_a_replay_lands_on_its_first_error_or_else_at_its_end(window, name, kind):
    cursor, context = opened(window, SAMPLES / f"{name}_nvidia.lanescope"), window.context
    command = cursor.trace.captures[0].command
    context.session.select_command(command)
    window.replayer.open_lanes()
    context.flush()
    assert (context.session.finding and context.session.finding.kind) == kind
    assert cursor.step == (
        context.session.finding.step if kind else cursor.trace.steps.last(command)
    )


def test_lanes_from_a_replay_are_not_lost_without_asking(window, monkeypatch, tmp_path):
    mine = Path(shutil.copy(SAMPLES / "warp_sum_nvidia.lanescope", tmp_path))
    cursor = opened(window, mine)
    window.run("replay_all")
    window.context.flush()
    assert cursor.dispatch is cursor.trace.dispatches[-1]

    choices = QMessageBox.StandardButton
    answers = [choices.Cancel, choices.Save, choices.Save]
    places = [tmp_path / "no such folder" / "t.lanescope", mine]
    monkeypatch.setattr(QMessageBox, "exec", lambda *_: answers.pop(0))
    monkeypatch.setattr(window.saver, "ask_where", lambda *_: places.pop(0))
    assert not window.close()
    window.opener.close()
    assert window.context.session.is_open and "cannot write" in window.banner.text.text()
    window.opener.close()
    assert not window.context.session.is_open and load_trace(mine).dispatches
    assert window.close() and not answers


def test_a_click_on_a_write_replays_its_kernel_and_goes_there(window):
    opened(window, SAMPLES / "warp_sum_nvidia.lanescope")
    context = window.context
    element = find_element(context.trace, "totals[1]")
    context.cursor.jump(step=context.trace.steps.count, address=element.address)
    table = view(window, "writes").table
    click_row(window, table, len(table_rows(table)) - 1)
    context.flush()
    replayed = history(context.trace, element.address)[-1]
    assert (context.cursor.step, context.cursor.place.lane) == (replayed.step, 64)
