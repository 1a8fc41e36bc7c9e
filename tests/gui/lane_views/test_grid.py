"""The map of work-groups, and the other views in a dispatch that has only a summary."""

import threading
from functools import cache

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF

from lanescope.gui.frame import status
from lanescope.gui.memory import view as memory_view
from lanescope.gui.theme import theme
from lanescope.replay.for_views.group_map import (
    FIRST_SHADE,
    GroupMap,
    Shading,
    Sheet,
    group_figures,
)
from lanescope.replay.stepping import Stride
from lanescope.sim import details, simulator
from lanescope.trace.geometry import Geometry
from tests.gui.driving import button, click, opened, press
from tests.gui.lane_views.looking import (
    click_element,
    click_row,
    colours_in,
    go,
    middle,
    table_rows,
    tip_at,
    view,
)
from tests.replay.kernels import line_of, mixed_trace, run, zeros

SOURCE = """kernel void k(global int *out) {
    int g = get_group_id(0) + 6 * get_group_id(1), l = get_local_id(0), sum = 0;
    for (int n = 0; n < (g == 9 && l ? 1 : 3 + g); n++)
        sum += n;
    out[g == 20 && l == 5 ? 999 : g * 8 + l] = sum;
}"""


@cache
def summary():
    return run(SOURCE, [48, 4], [8, 1], schedule="by-group", buffers=zeros(192, "out"))


@pytest.fixture
def cursor(window, monkeypatch):
    monkeypatch.delattr(details, "of_everything")  # No view may ask for the full tables.
    return opened(window, summary())


def front(window):
    return window.workspace.panel_of("lanes").current


def test_it_opens_on_the_map_and_a_click_goes_down_and_up(window, cursor):
    grid = window.workspace.views["grid"]
    assert (front(window), grid.colourings.index, cursor.group) == ("grid", 2, 20)
    assert theme().error.name() in colours_in(grid.canvas, grid.canvas.cell(20))
    assert theme().error.name() not in colours_in(grid.canvas, grid.canvas.cell(19))

    click(window, button(grid.controls_widget, "Efficiency"))
    assert np.argmax(grid.canvas.map.shading.keys) == 9
    assert tip_at(grid.canvas, middle(grid.canvas.cell(9))).startswith("Work-group 9 (3, 1)")
    click(window, grid.canvas, middle(grid.canvas.cell(9)))
    lanes, steps = window.workspace.views["lanes"], cursor.dispatch.summary.steps_of(9)
    assert (front(window), cursor.place.lane, cursor.step in steps) == ("lanes", 72, True)
    assert (lanes.canvas.rows.shown, lanes.canvas.steps.total) == (range(72, 80), len(steps))
    press(window, "Backspace")
    assert front(window) == "grid"

    click(window, button(grid.controls_widget, "Errors"))
    click(window, grid.canvas, middle(grid.canvas.cell(20)))
    assert (cursor.step, cursor.place.lane) == (cursor.dispatch.faults[0].step, 165)
    click(window, lanes.up)
    assert front(window) == "grid"


def test_every_view_follows_steps_from_one_work_group_to_the_next(window, cursor):
    first = cursor.dispatch.summary.steps_of(4).start
    go(window, step=first, lane=35)
    lanes, values = view(window, "lanes"), view(window, "values")
    press(window, "Left")
    assert (cursor.place.lane, lanes.scope) == (27, "Work-group 3 (3, 0)")
    table = values.table.variables
    held = {row.name: found[27].value for row, found in zip(table.rows, table.values, strict=True)}
    assert (held["g"], held["sum"]) == (3, 15)
    for name in ("memory", "occupancy"):
        view(window, name)
        press(window, "Shift+Right", "Shift+Left", "Shift+Left")
    assert cursor.group == 3 and not window.banner.isVisible()


def test_an_elements_write_leads_into_its_work_group_and_back_through_its_loop(window, cursor):
    click_element(window, "out", 58)
    table = view(window, "writes").table
    assert table_rows(table)[-1][1:3] == ["work-item (10, 1, 0)", "45"]
    click_row(window, table, 1)
    lines = []
    for _ in range(6):
        press(window, "Shift+Left")
        lines.append(cursor.dispatch.code.line[cursor.dispatch.code_at(cursor.step)])
    assert cursor.group == 7 and lines.count(line_of(SOURCE, "sum += n")) >= 2


def test_detail_is_made_off_the_windows_thread(window, cursor, monkeypatch, qtbot):
    threads, plain = [], details.of_windows
    monkeypatch.setattr(
        details,
        "of_windows",
        lambda *args, **options: (
            threads.append(threading.current_thread()) or plain(*args, **options)
        ),
    )
    monkeypatch.setattr("lanescope.gui.lane_common.fetch._QUICK_SECONDS", 0)
    monkeypatch.setattr(simulator, "WINDOW_STEPS", 50)  # so that none is kept from another test
    for name in ("lanes", "memory", "occupancy"):
        view(window, name)
        threads.clear()
        go(window, step=cursor.step - 300)
    assert threads and threading.main_thread() not in threads
    window.player.set_stride(Stride.LINE)
    window.player.set_rate(300)
    window.player.play(back=True)
    group = cursor.group
    qtbot.waitUntil(lambda: cursor.group < group - 1, timeout=60_000)
    window.player.pause()
    assert threading.main_thread() not in threads


def test_over_time_has_a_row_for_each_slot_that_is_used(window):
    source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"
    for schedule, unit in (("lockstep", "step"), ("by-group", "cycle")):
        opened(
            window, run(source, 96, 32, device="h100", schedule=schedule, buffers=zeros(96, "a"))
        )
        occupancy = view(window, "occupancy")
        click(window, button(occupancy.controls_widget, "Over time"))
        canvas = occupancy.residency
        assert (canvas.rows.total, canvas.unit) == (3, unit)
        point = QPointF(canvas.area.center().x(), canvas.rows.at(1.5)).toPoint()
        assert tip_at(canvas, point).startswith("Work-group 1 ")
        click(window, canvas, point)
        assert window.context.cursor.group == 1
        curve = QRectF(canvas.area.left() + 20, canvas.ruler + 3, 1, canvas.area.top() / 3)
        assert len(colours_in(canvas, curve)) > 1


def test_figures_from_full_tables_are_those_of_a_summary():
    ours, expected = (group_figures(mixed_trace(s).dispatches[0]) for s in ("random", "by-group"))
    assert np.array_equal(ours, expected) and ours.issued.all()


@pytest.mark.parametrize("groups", [(3_000_000, 1, 1), (1, 700, 1), (1500, 900, 1), (37, 21, 50)])
def test_one_work_group_among_millions_shows_and_can_be_picked(groups):
    sheet = Sheet.fitting(Geometry(groups, (1, 1, 1), 1), 1.7)
    keys, odd = np.full(sheet.count, FIRST_SHADE, np.uint8), sheet.count * 5 // 7
    keys[odd] += 1
    group_map, (row, column) = GroupMap(sheet, Shading(keys, 0, 1)), sheet.cell_of(odd)
    assert np.count_nonzero(group_map.pooled(1, 1)) == sheet.count
    for down, across in ((1, 1), (8, 8), (2, 16)):
        shown = np.argwhere(group_map.pooled(down, across) > FIRST_SHADE).tolist()
        assert shown == [[row // down, column // across]]
        assert (
            group_map.group_shown(row - row % down, column - column % across, down, across) == odd
        )


def test_an_idle_window_starts_no_more_tasks(window, qtbot, monkeypatch):
    """The progress bar shows for each task, and must not make the views start theirs again."""
    source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"
    opened(window, run(source, 64, 64, buffers=zeros(1 << 20, "a")))
    memory, tasks, seen = view(window, "memory"), window.context.tasks, threading.Event()
    started, start, pool = [], tasks.start, memory_view.pooled_content_at

    def slowly(*args):
        assert seen.wait(60)
        return pool(*args)

    monkeypatch.setattr(status, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(memory_view, "pooled_content_at", slowly)
    monkeypatch.setattr(tasks, "start", lambda *a, **k: started.append(a[0]) or start(*a, **k))
    size = memory.size()
    window.context.cursor.move(step=1)
    qtbot.waitUntil(window.status.progress.isVisible, timeout=60_000)
    qtbot.wait(1)  # for the layout
    size_at_work = memory.size()
    seen.set()
    window.context.flush()
    assert (size_at_work, started) == (size, ["Looking at every element"])
    assert memory.canvas.grids[0].content.pooled and not tasks.running
