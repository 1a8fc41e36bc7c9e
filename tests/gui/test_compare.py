"""Two traces side by side."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF

from lanescope.cli.main import run_command
from lanescope.files.samples import samples
from lanescope.gui.comparison.charts import without_idle_time
from lanescope.gui.describe import command_tip
from lanescope.gui.dialogs.tolerances import TolerancesDialog
from lanescope.gui.timeline.marks import Item
from lanescope.gui.timeline.overlay import item_box
from lanescope.gui.timeline.tracks import Holds
from lanescope.session.loading import NamedTrace
from lanescope.trace.api_trace import Problem
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.lanes import CodeKind
from lanescope.trace.model import Source, Trace
from tests.gui.driving import (
    MS,
    button,
    choose_file,
    click,
    opened,
    place_of,
    press,
    queue_trace,
    turn_wheel,
    words_in,
)
from tests.replay.kernels import run
from tests.sturdy.damage_v2 import V2
from tests.support import SAMPLES


def compared(window, name):
    window.opener.open_sample(next(each for each in samples() if each.path.stem == name))
    window.context.flush()
    assert window.shows_comparison
    return window.compare_page


def test_lost_concurrency_comes_first_on_two_linked_timelines(window):
    page = compared(window, "small_kernels_out_of_order_pocl")
    assert page.compared.chosen.kind == "concurrency"
    alignment = page.compared.comparison.alignment
    pairs = list(zip(alignment.a.tolist(), alignment.b.tolist(), strict=True))
    assert page.timelines.ribbons.pairs_in_sight() == pairs

    above, below = page.timelines.canvases
    click(window, below, place_of(below, pairs[2][1]))
    assert above.marks.selected.identity == pairs[2][0]
    span = below.scale().span_ns
    turn_wheel(above, place_of(above, pairs[2][0]), 3)
    assert below.scale().span_ns < span / 2

    click(window, button(page, "Swap"))
    assert page.compared.comparison.a.name.endswith("nvidia")


def test_a_differing_element_leads_to_its_store_and_back(window):
    page = compared(window, "warp_sum_pocl")
    assert "data race" in words_in(page.explanation)
    elements = page.elements.map
    assert elements.element_at(QPointF(1, 1)) == -1
    click(window, elements, elements.cell_box(2).center().toPoint())

    cursor = window.context.cursor
    dispatch = cursor.dispatch
    assert window.shows_workspace
    assert dispatch.code.kind[dispatch.code_at(cursor.dispatch_step)] == CodeKind.STORE
    assert cursor.place.lane // dispatch.geometry.lanes_per_group == 2
    assert cursor.place.address.offset_bytes == 2 * cursor.place.address.size_bytes

    click(window, window.toolbar.buttons["compare"])
    click(window, button(page, "Show the cause"))
    assert window.context.session.finding.kind == "data-race"


def test_tolerances_change_the_verdict_and_stay_in_sight(window):
    page = compared(window, "warp_sum_pocl")
    click(window, button(page, "Tolerances"))
    dialog = window.findChild(TolerancesDialog)
    dialog.relative.setText("-1")
    dialog.go.click()
    assert "Relative: '-1'" in dialog.error.text()
    dialog.reject()

    # The same recording, with each output float moved by a few thousandths.
    a, b = (load_trace(SAMPLES / "edges_nvidia.lanescope") for _ in "ab")
    for snapshot in b.captures[0].snapshots:
        if (snapshot.before != snapshot.after).any():
            snapshot.after = (snapshot.after.view("f4") * np.float32(1.003)).view("u1")
    page.compare(NamedTrace(a, "a"), NamedTrace(b, "b"))
    window.context.flush()
    assert page.compared.comparison.first_difference is not None
    window.run("compare_tolerances")
    dialog = window.findChildren(TolerancesDialog)[-1]
    dialog.relative.setText("0.01")
    dialog.go.click()
    window.context.flush()
    click(window, button(page, "Swap"))
    assert page.compared.comparison.first_difference is None
    assert "may differ by 0.01 of their size" in words_in(page.differences)


def test_each_kernel_that_differs_leads_to_its_own_store(window):
    a, b = (load_trace(SAMPLES / "edges_nvidia.lanescope") for _ in "ab")
    for capture in b.captures[:2]:
        for snapshot in capture.snapshots:
            if (snapshot.before != snapshot.after).any():
                snapshot.after = (snapshot.after.view("f4") + np.float32(1)).view("u1")
    page = window.compare_page
    page.compare(NamedTrace(a, "a"), NamedTrace(b, "b"))
    window.context.flush()
    second = page.compared.comparison.differences[1]
    click(window, page.differences.entries[second])
    page.elements.map.setFocus()
    press(window, "Return")
    assert window.context.cursor.dispatch.command == b.captures[1].command


def test_the_older_recording_is_the_baseline_of_the_open_trace(window, tmp_path):
    for folder, epoch_ns in (("old", 1), ("new", 2)):
        (tmp_path / folder).mkdir()
        trace = replace(queue_trace([(0, 0, 1)]), epoch_ns=epoch_ns)
        save_trace(trace, tmp_path / folder / "run.lanescope")
    opened(window, tmp_path / "new" / "run.lanescope")
    choose_file(tmp_path / "old" / "run.lanescope")
    press(window, "Ctrl+D")
    comparison = window.compare_page.compared.comparison
    assert (comparison.a.name, comparison.b.name) == ("old/run", "run")


def test_the_keys_choose_an_element_and_both_drivers_values_go_along(window):
    page = compared(window, "warp_sum_pocl")
    totals = page.compared.comparison.first_difference.buffers[0]
    page.elements.map.setFocus()
    press(window, "Right", "Return")
    address = window.context.cursor.place.address
    assert address.offset_bytes == address.size_bytes
    assert f"[1] is {totals.a[1]} in A and {totals.b[1]} in B" in window.status.message.text()


def test_a_side_that_ran_nothing_says_so_and_why(window):
    failed = Trace(Source.RECORDED, problems=[Problem("The build failed")])
    page = window.compare_page
    page.compare(NamedTrace(queue_trace([(0, 0, 1)]), "a"), NamedTrace(failed, "b"))
    window.context.flush()
    assert "The build failed" in words_in(page.differences)
    assert "No timings" in words_in(page.timings)
    assert "No command ran" in page.timelines.canvases[1].chart.groups[0].title


def test_diff_opens_the_window_with_its_tolerances(window, monkeypatch):
    def run_window(files, _theme, tolerances):
        window.opener.open_all(files, tolerances)
        window.context.flush()
        return 0

    monkeypatch.setattr("lanescope.gui.main.run_window", run_window)
    pair = [str(SAMPLES / f"edges_{driver}.lanescope") for driver in ("pocl", "nvidia")]
    for tolerance, matters in ((["--rtol", "0.01"], False), (["--ulps", "0"], True)):
        run_command(["diff", *pair, *tolerance, "--window"])
        assert window.compare_page.compared.comparison.matters == matters


def test_a_large_map_of_elements_says_which_each_cell_is(window):
    source = "kernel void k(global int *a) { a[get_global_id(0)] = get_global_id(0) == ODD; }"
    buffers = {"a": {"count": 40_000}}
    a, b = (run(source, 40_000, 50, buffers=buffers, build_options=f"-DODD={n}") for n in (-1, 0))
    window.compare_page.compare(NamedTrace(a, "a"), NamedTrace(b, "b"))
    window.context.flush()
    elements = window.compare_page.elements.map
    rows = [(box, text) for box, text in elements.labels() if not text.startswith("+")]
    assert len(rows) > 2
    for box, text in rows:
        assert f"{elements.element_at(QPointF(box.right() + 5, box.center().y())):,}" == text


def test_idle_time_is_hidden_where_outputs_differ_and_tooltips_keep_the_true_times(window):
    page = compared(window, "warp_sum_pocl")
    above, trace = page.timelines.canvases[0], page.compared.comparison.a.trace
    kernel = page.compared.first.command_a

    def share_of_kernel():
        return item_box(above.frame(), Item(Holds.COMMANDS, kernel)).width() / above.scale().width

    assert share_of_kernel() > 0.5
    assert above.tip_at(QPointF(place_of(above, kernel))) == command_tip(trace, kernel)
    click(window, button(page, "Hide idle time"))
    assert share_of_kernel() < 0.01 and above.chart.trace is trace


def test_hiding_idle_time_keeps_durations_and_overlaps():
    spans = [(0, 10, 15), (1, 11, 12), (1, 14, 17), (0, 30, 31), (1, 31, 31), (0, 50, 52)]
    commands = without_idle_time(queue_trace(spans)).commands
    assert (commands.start_ns // MS).tolist() == [0, 1, 4, 7, 8, 8]
    assert (commands.end_ns // MS).tolist() == [5, 2, 7, 8, 8, 10]


def test_it_has_the_words_of_its_own_traces_and_not_of_the_one_behind_it(window):
    opened(window, V2 / "cuda.lanescope")
    page = compared(window, "warp_sum_pocl")
    assert "Work-item (0, 0, 0)" in words_in(page.explanation)
    window.show_page()
    window.context.flush()
    assert "LAUNCHES" in words_in(window.side)
