"""The Cost view, the axis of time, and versions side by side."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from lanescope.devices.model import load_device
from lanescope.gui.cost.bars import Bars
from lanescope.gui.cost.listing import Listing
from lanescope.gui.cost.roofline import RooflineChart
from lanescope.gui.lane_common.states import ACTIVE_KEYS, state_tiles
from lanescope.gui.versions.lanes import LaneStrips
from lanescope.replay.lanes import LaneState, lane_state
from lanescope.replay.step_times import working_ns
from lanescope.sim.cost.model import cost_of
from tests.gui.driving import button, click, opened, press, turn_wheel, words_in
from tests.gui.lane_views.looking import go, middle, sample, view
from tests.versions import branches, launch_file


def shown(widget, kind):
    return [each for each in widget.findChildren(kind) if each.isVisible()]


def test_the_cost_view_names_the_bound_and_leads_to_the_costliest_line(window):
    cursor = opened(window, sample("matmul"))
    press(window, "C")
    page = window.workspace.views["cost"]
    limits, lines, _ = shown(page, Bars)
    assert f"matmul is bound by {limits.bars[0].title}" in words_in(page)
    assert "not checked against hardware" in words_in(page)
    assert [bar.is_chief for bar in limits.bars] == [True] + [False] * (len(limits.bars) - 1)
    assert "sum +=" in lines.bars[0].title
    click(window, lines, middle(lines.box(0)))
    dispatch = cursor.dispatch
    assert dispatch.code.line[dispatch.code_at(cursor.dispatch_step)] == page.kernel.lines[0].line

    click(window, button(window, "Roofline"))
    (chart,) = shown(page, RooflineChart)
    ((_, roofs),) = chart.points
    assert roofs.operations == 2 * 24**3 and roofs.rate <= roofs.roof
    dot = chart.position(np.log10(roofs.intensity), np.log10(roofs.rate)).toPoint()
    assert chart.grab().toImage().pixelColor(dot) == window.context.kernel_colour("matmul")


def test_waste_that_would_save_nothing_is_folded(window, tmp_path):
    (tmp_path / "k.cl").write_text("""kernel void k(global const float *in, global float *out) {
        int i = get_global_id(0);
        float x = in[i * 8];
        if (i % 2)
            for (int k = 0; k < 4; k++) x = x * x + 1;
        out[i] = x;
    }""")
    (tmp_path / "k.toml").write_text(
        'program = "k.cl"\nglobal = 1048576\nlocal = 256\ndevice = "h200"\n[buffers]\n'
        'in = { type = "float", count = 8388608, fill = 1 }\n'
        'out = { type = "float", count = 1048576 }'
    )
    opened(window, tmp_path / "k.toml")
    page = view(window, "cost")
    said = words_in(page)
    assert "this model is checked" in said and "Uncoalesced" in said and "diverge" not in said
    click(window, button(page, "Show 1 that would save nothing"))
    assert "diverge" in words_in(page)


@pytest.mark.parametrize("schedule", ["lockstep", "round-robin", "by-group"])
def test_on_the_axis_of_time_each_pixel_shows_the_step_that_it_leads_to(window, tmp_path, schedule):
    cursor = opened(window, launch_file(tmp_path, "by_lane", schedule=schedule))
    canvas, paints = view(window, "lanes").canvas, state_tiles().paints
    click(window, view(window, "lanes").axes.buttons[1])
    dispatch, lane = cursor.dispatch, cursor.lanes_in_detail[3]
    y = int(canvas.cell(1, lane).center().y())
    seen = set()
    for notches in (0, 6):
        turn_wheel(canvas, middle(canvas.area), notches)
        window.context.flush()
        image = canvas.picture.image
        for x in range(0, image.width(), 3):
            step = canvas.steps.index(canvas.area.left() + x) + 1
            state = lane_state(dispatch, step, lane)
            kind = dispatch.code.kind[dispatch.code_at(step)]
            paint = paints[ACTIVE_KEYS[kind] if state == LaneState.ACTIVE else state]
            colour = image.pixelColor(x, y - int(canvas.area.top()))
            assert colour in (paint.fill, paint.ink, paints[LaneState.OFF].fill)
            seen.add(state)
    assert {LaneState.ACTIVE, LaneState.MASKED} <= seen
    click(window, canvas, middle(canvas.area))
    assert cursor.dispatch_step == canvas.steps.index(middle(canvas.area).x()) + 1
    go(window, step=cursor.steps_in_detail[0])
    assert cursor.dispatch_step - 1 in canvas.steps.shown


def test_curing_divergence_in_the_editor_shortens_the_lanes_and_makes_a_version(window, tmp_path):
    opened(window, launch_file(tmp_path, "by_lane"))
    before = window.context.trace.dispatches[0]
    canvas = view(window, "lanes").canvas
    click(window, view(window, "lanes").axes.buttons[1])
    whole = canvas.area.width()
    view(window, "editor").area.setPlainText(branches("by_subgroup", "by_lane"))
    window.run("run")
    window.context.flush()
    after = window.context.trace.dispatches[0]
    assert after.step_count >= before.step_count
    assert canvas.area.width() / whole == pytest.approx(
        working_ns(after) / working_ns(before), 0.02
    )
    assert canvas.area.width() < 0.7 * whole

    press(window, "Ctrl+Shift+D")
    page = window.versions_page
    assert [each.name for each in page.state.shown] == ["run 1", "run 2: the kernel"]
    assert "as fast as run 1" in words_in(page) and "lanes active" in words_in(page)
    listing = shown(page, Listing)[1]
    assert ["i / 8" in listing.lines[index].text for index in listing.changed] == [True]
    press(window, "Esc")
    assert window.shows_workspace and window.context.editor.launch is not None
    press(window, "Ctrl+Shift+D")
    assert len(page.state.shown) == 2


def test_versions_are_added_named_sorted_remodelled_and_opened(window, tmp_path):
    names = ["by_subgroup", "by_lane", "by_subgroup"]
    window.opener.open_all([launch_file(tmp_path, each) for each in names])
    window.context.flush()
    page, state = window.versions_page, window.versions_page.state
    assert window.shows_versions and len({each.name for each in state.shown}) == 3
    state.remove(state.shown[2])
    click(window, button(page, "Sort"))
    name = shown(page, QLineEdit)[1]
    name.selectAll()
    QTest.keyClicks(name, "<b>cured</b>\r")
    window.context.flush()
    assert [each.name for each in state.shown] == ["by_lane", "<b>cured</b>"]

    page.device.setCurrentText("h100")
    page.device.activated.emit(page.device.currentIndex())
    window.context.flush()
    assert [(v.name, v.kernel.device) for v in state.shown][1] == ("<b>cured</b>", "h100")
    assert state.shown[1].time_ns == cost_of(state.shown[1].kernel.dispatch).time_ns

    click(window, button(page, "Lanes"))
    (strips,) = shown(page, LaneStrips)
    point = strips.box(1).topLeft() + QPointF(30, 9)
    steps, lanes, _ = strips.strip(1)
    click(window, strips, point.toPoint())
    cursor = window.context.cursor
    assert window.shows_workspace and cursor.dispatch is state.shown[1].kernel.dispatch
    assert cursor.dispatch_step == steps.index(point.x()) + 1
    assert cursor.place.lane == lanes.index(point.y())


def test_a_version_that_fails_names_its_file_and_leaves_the_others(window, tmp_path):
    page = window.versions_page
    page.add_files([launch_file(tmp_path, "by_lane")])
    window.context.flush()
    (tmp_path / "bad.toml").write_text("program = 3")
    page.add_files([tmp_path / "bad.toml"])
    window.context.flush()
    assert window.banner.text.text().count("bad.toml") == 1 and len(page.state.shown) == 1


@pytest.mark.parametrize("name", ["h100", "mine"])
def test_a_device_from_a_file_has_its_own_place_in_the_list(window, name):
    page, own = window.versions_page, replace(load_device("h100"), name=name, units=3)
    page.state.device = own
    page.state.show([])
    assert page.device.currentText() == f"{name} (from a file)"
    for index, device in ((0, None), (page.device.count() - 1, own)):
        page.device.activated.emit(index)
        window.context.flush()
        assert page.state.device == device and page.device.currentIndex() == index
