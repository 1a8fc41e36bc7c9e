"""Stepping, playing and scrubbing, by keys and mouse."""

from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint

from lanescope.files import open_trace
from lanescope.gui.transport import player
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.regions import find_element
from lanescope.trace.lanes import CodeKind
from tests.gui.driving import click, drag, opened, press, queue_trace, type_text
from tests.support import SAMPLES


@pytest.fixture
def cursor(window):
    return opened(window, open_trace(SAMPLES / "reduction.lanescope"))


def row_at(cursor):
    return cursor.dispatch.code_at(cursor.dispatch_step)


def test_keys_and_buttons_step_both_ways(window, cursor):
    press(window, "Home", "Left", "Right", "Right", "Right", "Left")
    assert cursor.step == 2
    click(window, window.toolbar.buttons["step"])
    assert cursor.step == 3
    click(window, window.toolbar.buttons["end"])
    press(window, "Right")
    assert cursor.step == cursor.step_count
    press(window, "Alt+Left")
    assert cursor.step == 3
    press(window, "Alt+Right")
    assert cursor.step == cursor.step_count


def test_without_lanes_a_step_is_a_command_in_order_of_start(window):
    cursor = opened(window, queue_trace([(0, 5, 6), (1, 0, 9), (0, 7, 8)]))
    seen = []
    for _ in range(3):
        press(window, "Right")
        seen.append(cursor.place.command)
    assert seen == [1, 0, 2]


@pytest.mark.parametrize(
    ("forward", "back", "kind"),
    [("Ctrl+Right", "Ctrl+Left", CodeKind.BARRIER), ("]", "[", CodeKind.BRANCH)],
)
def test_strides_land_on_their_kind_and_come_back(window, cursor, forward, back, kind):
    press(window, "Home", forward)
    first = cursor.step
    press(window, forward)
    assert cursor.step > first
    assert cursor.dispatch.code.kind[row_at(cursor)] == kind
    press(window, back)
    assert cursor.step == first
    press(window, back)
    assert cursor.step == first
    assert "There is no" in window.status.message.text()


def test_the_chosen_stride_drives_the_arrow_keys(window, cursor):
    press(window, "Home")
    window.toolbar.transport.stride.setFocus()
    press(window, "Down")
    window.setFocus()
    lines = []
    for _ in range(4):
        press(window, "Right")
        lines.append(cursor.dispatch.code.line[row_at(cursor)])
    assert all(one != other for one, other in pairwise(lines))


def test_a_subgroup_steps_only_through_what_it_ran(window, cursor):
    press(window, "Home", "Right", "G")
    geometry = cursor.dispatch.geometry
    type_text(window, f"{geometry.group_size - 1},0,0")
    press(window, "Return", "Ctrl+U")
    assert geometry.item(cursor.place.lane) == (geometry.group_size - 1, 0, 0)
    subgroup, steps = cursor.place.lane // geometry.width, [cursor.step]
    while steps[-1] == len(steps) and len(steps) < 500:
        window.run("step")
        steps.append(cursor.step)
        run = cursor.dispatch.run_at(cursor.dispatch_step)
        assert subgroup in cursor.dispatch.masks_of(run).subgroup
    assert steps[-1] > steps[-2] + 1


def test_playing_runs_to_either_end(window, cursor, qtbot):
    press(window, "Home", *"......")
    assert window.toolbar.transport.rate.currentText() == "30 kHz"
    press(window, "Space")
    qtbot.waitUntil(lambda: cursor.step == cursor.step_count and not window.context.playing)
    press(window, "Shift+Space")
    qtbot.waitUntil(lambda: cursor.step == 0 and not window.context.playing)


def test_space_pauses(window, cursor, qtbot):
    press(window, "Home", *",,,,", "Space")
    assert window.player.rate_hz == 0.5
    qtbot.waitUntil(lambda: cursor.step == 1)
    press(window, "Space")
    assert not window.context.playing


def test_playing_stops_at_a_breakpoint_and_at_a_watched_write(window, cursor, qtbot):
    press(window, "Home", "Ctrl+Right")
    dispatch = cursor.dispatch
    line = Breakpoint(dispatch.sources[0].name, int(dispatch.code.line[row_at(cursor)]))
    cursor.toggle_breakpoint(line)
    press(window, "Home", *"......", "Space")
    qtbot.waitUntil(lambda: not window.context.playing)
    assert dispatch.code.line[row_at(cursor)] == line.line

    cursor.toggle_breakpoint(line)
    written = dispatch.allocations[dispatch.batches.allocation[-1]].name
    cursor.toggle_watch(find_element(cursor.trace, f"{written}[0]").address)
    press(window, "Space")
    qtbot.waitUntil(lambda: not window.context.playing)
    assert cursor.dispatch.code.kind[row_at(cursor)] == CodeKind.STORE


def test_a_bad_access_is_where_a_launch_opens_and_where_playing_halts(window, qtbot, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *out) { out[get_global_id(0)] = 1; }")
    (tmp_path / "k.sim").write_text("k.cl\nk\n8 1 1\n8 1 1\n<size=16 fill=0>\n")
    cursor = opened(window, tmp_path / "k.sim")
    assert window.context.session.finding.kind == "out-of-bounds"
    fault = cursor.dispatch.faults[0]
    assert cursor.step == fault.step < cursor.step_count
    press(window, "Home", *"......", "Space")
    qtbot.waitUntil(lambda: not window.context.playing)
    assert cursor.step == fault.step


def test_scrubbing_follows_the_mouse_and_is_one_jump(window, cursor):
    scrubber, before = window.toolbar.scrubber, cursor.step
    start, end = (QPoint(round(scrubber.x_of(step)), 10) for step in (10, 100))
    drag(window, scrubber, start, end)
    assert abs(cursor.step - 100) <= 1
    click(window, window.toolbar.buttons["back"])
    assert cursor.step == before


def test_go_to_a_step_and_to_a_work_item_that_is_not_there(window, cursor):
    press(window, "G")
    type_text(window, "42")
    press(window, "Return", "G")
    assert cursor.step == 42
    type_text(window, "(0, 7, 0)")
    press(window, "Return", "Escape")
    assert cursor.place.lane == 0


def test_cancelling_the_search_that_precedes_playing_pauses(window, cursor, qtbot, monkeypatch):
    monkeypatch.setattr(player, "_AT_ONCE_ROWS", 0)
    window.run("play")
    assert window.context.playing
    window.context.tasks.cancel_all()
    qtbot.waitUntil(lambda: not window.context.playing)
    assert cursor.step == 0


def test_the_next_finding_is_chosen_with_its_work_item(window, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *out) { out[get_global_id(0)] = 1; }")
    (tmp_path / "k.sim").write_text("k.cl\nk\n8 1 1\n8 1 1\n<size=16 fill=0>\n")
    cursor = opened(window, tmp_path / "k.sim")
    error = window.context.session.finding
    window.context.session.choose_finding(None)
    cursor.move(step=error.step - 1, lane=0)
    press(window, "N")
    assert window.context.session.finding is error
    assert cursor.place.lane == 4
