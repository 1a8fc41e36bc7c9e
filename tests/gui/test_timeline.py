"""The timeline, by mouse and keys."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtTest import QTest

from lanescope.diagnose.what_if import what_if
from lanescope.gui.timeline.build import call_kinds
from lanescope.gui.timeline.marks import Item, Link, item_span
from lanescope.gui.timeline.tracks import Holds
from lanescope.gui.widgets import Clickable
from lanescope.trace.api_trace import CallKind, Calls, CommandFlag, Problem
from tests.diagnose.script import cut_short, solver
from tests.gui.driving import (
    MS,
    button,
    centre_of,
    click,
    drag,
    opened,
    place_of,
    press,
    queue_trace,
    turn_wheel,
    type_text,
    words_in,
)
from tests.support import SAMPLES

SPANS = [(0, 0, 40), (1, 10, 30), (0, 50, 100), (1, 20, 70)]


@pytest.fixture
def timeline(window):
    opened(window, queue_trace(SPANS, ["blur", "sharpen"]))
    window.context.session.choose_finding(None)
    window.context.flush()
    return window.workspace.views["timeline"]


def titles(timeline):
    return [track.title for group in timeline.canvas.chart.groups for track in group.tracks]


def cells(table):
    model = table.model()
    return [[model.index(r, c).data() for c in range(3)] for r in range(model.rowCount())]


def test_each_of_overlapping_kernels_is_seen_in_its_colour_and_can_be_clicked(window, timeline):
    canvas, context = timeline.canvas, window.context
    image = canvas.grab().toImage()
    for command in range(len(SPANS)):
        point = place_of(canvas, command) + QPoint(20, 9)
        assert image.pixelColor(point) == context.command_colour(command)
        click(window, canvas, point)
        assert context.cursor.place.command == command
    assert context.command_colour(0) != context.command_colour(1)
    assert "50 ms, measured" in words_in(window.workspace.views["details"])
    press(window, "Alt+Left")
    assert context.cursor.place.command == 2


def test_one_short_kernel_among_thousands_is_still_drawn(window):
    spans = [(0, n, n + 1) for n in range(0, 4000, 2)] + [(0, 50_000, 50_001), (1, 0, 100_000)]
    opened(window, queue_trace(spans))
    window.context.session.choose_finding(None)
    window.context.flush()
    canvas = window.workspace.views["timeline"].canvas
    image, point = canvas.grab().toImage(), place_of(canvas, 2000)
    blues = [image.pixelColor(point + QPoint(x, 0)).blue() for x in range(-2, 3)]
    assert max(blues) > image.pixelColor(point + QPoint(-30, 0)).blue() + 60


def test_the_wheel_zooms_about_the_pointer_and_keys_and_drags_pan(window, timeline):
    canvas, axis = timeline.canvas, timeline.axis
    whole, point = axis.span_ns, place_of(canvas, 2)
    under = canvas.scale().time(point.x())
    turn_wheel(canvas, point, 5)
    assert axis.span_ns < whole / 3
    assert canvas.scale().time(point.x()) == pytest.approx(under, abs=2)
    drag(window, canvas, point, point + QPoint(100, 0))
    assert canvas.scale().time(point.x() + 100) == pytest.approx(under, abs=2)
    for key, figure, sign in [
        ("W", "span", -1),
        ("S", "span", 1),
        ("A", "start", -1),
        ("D", "start", 1),
    ]:
        before = getattr(axis, f"{figure}_ns")
        press(window, key)
        assert (getattr(axis, f"{figure}_ns") - before) * sign > 0
    press(window, "F")
    assert axis.span_ns == whole


def test_the_minimap_chooses_what_is_seen(window, timeline):
    scale = timeline.canvas.scale()
    start, end = (QPoint(scale.left + scale.width * share // 10, 8) for share in (2, 4))
    drag(window, timeline.minimap, start, end)
    assert (timeline.axis.start_ns, timeline.axis.end_ns) == pytest.approx(
        (20 * MS, 40 * MS), rel=0.02
    )


def test_search_counts_and_visits_matches_in_time_order(window, timeline):
    press(window, "Ctrl+F")
    type_text(window, "SHARP")
    assert timeline.found.text() == "2 found"
    visited = []
    for key in ("Return", "Return", "Return", "Shift+Return"):
        press(window, key)
        visited.append(window.context.cursor.place.command)
    assert visited == [1, 3, 1, 3]
    press(window, "Escape")
    assert timeline.matches is None


def test_a_range_has_statistics_for_the_parts_inside_it(window, timeline):
    scale = timeline.canvas.scale()
    start, end = (QPoint(round(scale.x(ms * MS)), 120) for ms in (35, 60))
    drag(window, timeline.canvas, start, end, Qt.KeyboardModifier.ShiftModifier)
    summary = window.context.session.range_summary
    assert (summary.kernels, summary.max_kernel_concurrency) == (3, 2)
    assert summary.kernel_time_ns == pytest.approx((5 + 10 + 25) * MS, rel=0.02)
    assert "A range of" in words_in(window.workspace.views["details"])
    rows = cells(window.workspace.views["kernels"].table)
    assert [row[:2] for row in rows] == [["sharpen", "1"], ["blur", "2"]]


def test_the_table_of_kernels_sorts_and_finds(window, timeline):
    table = window.workspace.views["kernels"].table
    assert cells(table) == [["blur", "2", "90 ms"], ["sharpen", "2", "70 ms"]]
    header = table.horizontalHeader()
    click(window, header.viewport(), QPoint(header.sectionViewportPosition(2) + 30, 8))
    assert cells(table)[0][0] == "sharpen"
    click(window, table.viewport(), QPoint(40, 10))
    assert timeline.matches.emphasis.commands.tolist() == [False, True, False, True]


def test_rows_go_by_kernel_and_fold(window, timeline):
    click(window, button(timeline.controls_widget, "Kernel"))
    assert titles(timeline)[:2] == ["blur", "sharpen"]
    click(window, timeline.canvas, QPoint(12, timeline.canvas.top + 10))
    assert titles(timeline)[0] == "All 2 kernels"


def test_rows_go_by_engine(window):
    timeline = window.workspace.views["timeline"]
    for sample, engines in (("ze_one_index", 1), ("ze_two_indexes", 2)):
        opened(window, SAMPLES / f"{sample}.lanescope")
        click(window, button(timeline.controls_widget, "Engine"))
        assert sum(title.startswith("Engine") for title in titles(timeline)) == engines


def test_a_serialised_run_opens_on_its_cause_and_a_modelled_schedule(window):
    opened(window, SAMPLES / "small_kernels_finish_each_nvidia.lanescope")
    context, timeline = window.context, window.workspace.views["timeline"]
    assert context.session.finding.kind == "host-sync"
    assert context.session.finding.fix in words_in(window.workspace.views["details"])
    modelled = timeline.canvas.frame().bands.all[-1]
    assert modelled.track.holds == Holds.MODELLED
    assert "Modelled" in modelled.group.note

    click(
        window,
        timeline.canvas,
        place_of(timeline.canvas, second := context.session.finding.commands[1]),
    )
    assert context.analysis.causes.explain(second).sentence in words_in(
        window.workspace.views["details"]
    )
    assert timeline.canvas.marks.arrows[-1].link == Link.CAUSE
    click(window, timeline.stages)
    tracks = timeline.canvas.chart.groups[-1].tracks
    assert any(track.holds == Holds.WAITING and track.rows for track in tracks)
    window.run("critical_path")
    window.context.flush()
    picked = timeline.canvas.frame().emphasis.commands.nonzero()[0]
    assert sorted(picked) == sorted(context.analysis.causes.critical_path().commands)
    press(window, "Escape")
    assert context.session.finding is None
    assert timeline.canvas.frame().bands.all[-1].track.holds != Holds.MODELLED


def test_a_finding_about_calls_alone_picks_them_out(window):
    opened(window, SAMPLES / "small_kernels_finish_each_nvidia.lanescope")
    finding = next(
        each for each in window.context.analysis.findings if each.kind == "repeated-build"
    )
    click(window, window.side.entries[finding])
    emphasis = window.workspace.views["timeline"].canvas.frame().emphasis
    assert emphasis.calls.nonzero()[0].tolist() == sorted(finding.calls)


def test_a_double_click_on_a_kernel_leads_to_its_lanes(window):
    cursor = opened(window, SAMPLES / "reduction.lanescope")
    canvas = window.workspace.timeline().canvas
    assert cursor.dispatch.command == 0
    QTest.mouseDClick(canvas, Qt.MouseButton.LeftButton, pos=place_of(canvas, 1))
    assert (cursor.dispatch.command, cursor.dispatch_step) == (1, 1)


def test_names_stay_text(window):
    name = "<b>bold</b> & <img src='/etc/hostname'>"
    opened(window, queue_trace([(0, 0, 10)], [name]))
    canvas = window.workspace.views["timeline"].canvas
    tooltip = QTextDocument()
    tooltip.setHtml(canvas.tip_at(QPointF(place_of(canvas, 0))))
    assert name in tooltip.toPlainText()
    click(window, canvas, place_of(canvas, 0))
    assert name in words_in(window.workspace.views["details"])


def test_a_failed_call_shows_its_error_by_name(window):
    trace = queue_trace([(0, 0, 10)], ["blur", "clEnqueueNDRangeKernel"])
    trace.calls = Calls(name=[1], start_ns=[0], end_ns=[5 * MS], status=[-54])
    opened(window, trace)
    canvas = window.workspace.views["timeline"].canvas
    point = centre_of(canvas, Item(Holds.CALLS, 0))
    assert "CL_INVALID_WORK_GROUP_SIZE" in canvas.tip_at(QPointF(point))
    click(window, canvas, point)
    assert "CL_INVALID_WORK_GROUP_SIZE" in words_in(window.workspace.views["details"])


def test_a_blocking_call_is_coloured_as_a_wait():
    trace = queue_trace([(0, 0, 1), (0, 2, 3)])
    trace.calls = Calls(kind=[CallKind.ENQUEUE] * 2, start_ns=[0, MS])
    trace.commands = trace.commands.replace(call=[0, 1], flags=[0, CommandFlag.BLOCKING])
    assert call_kinds(trace).tolist() == [CallKind.ENQUEUE, CallKind.WAIT]


def test_the_legend_explains_hatching_only_where_there_is_some(window):
    trace = replace(queue_trace([(0, 0, 1), (0, 2, 3)]), problems=[Problem("A line was dropped")])
    failed = replace(trace, commands=trace.commands.replace(flags=[0, CommandFlag.FAILED]))
    for each, hatched in ((trace, False), (failed, True)):
        opened(window, each)
        keys = window.workspace.views["timeline"].legend.keys
        assert any("doubtful" in key.text for key in keys) == hatched


def test_the_mouses_back_button_works_over_the_rows(window, timeline):
    for command in (0, 2):
        click(window, timeline.canvas, place_of(timeline.canvas, command))
    QTest.mouseClick(timeline.canvas, Qt.MouseButton.BackButton)
    assert window.context.cursor.place.command == 0


def test_the_last_row_stays_in_sight_as_the_window_shrinks(window):
    opened(window, queue_trace([(queue, queue, queue + 2) for queue in range(24)]))
    bar = window.workspace.views["timeline"].canvas.scroll_bar
    bar.setValue(end := bar.maximum())
    window.resize(1280, 560)
    window.context.flush()
    assert bar.value() == bar.maximum() > end > 0


def test_what_never_ended_is_in_sight_and_can_be_reached(window):
    cursor = opened(window, trace := cut_short())
    timeline = window.workspace.views["timeline"]
    for item in (Item(Holds.COMMANDS, 1), Item(Holds.CALLS, len(trace.calls) - 1)):
        start, end = item_span(trace, item)
        assert timeline.axis.start_ns < start < end - timeline.axis.span_ns / 10
        assert end < timeline.axis.end_ns
        assert timeline.canvas.item_at(QPointF(centre_of(timeline.canvas, item))) == item
    entries = [each for each in window.findChildren(Clickable) if "submitted" in words_in(each)]
    click(window, entries[0])
    assert cursor.place.command == 1
    press(window, "Ctrl+F")
    type_text(window, "aside")
    press(window, "Return")
    assert cursor.place.command == 3


def test_choosing_a_finding_brings_its_modelled_schedule_into_sight(window):
    trace = solver(1, 0.1, build_ms=20, steps=4)
    opened(window, trace)
    context, timeline = window.context, window.workspace.views["timeline"]
    finding = next(each for each in context.analysis.findings if each.kind == "repeated-build")
    context.session.choose_finding(None)
    context.flush()
    timeline.axis.show(40 * MS, 90 * MS)
    context.session.choose_finding(finding)
    context.flush()
    assert timeline.axis.start_ns < what_if(trace, finding).start_ns[2] < 30 * MS
    assert timeline.axis.end_ns > 85 * MS
