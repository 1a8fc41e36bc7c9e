"""The measured faces of Occupancy, Lanes and Code, on the samples from a real GPU."""

from dataclasses import replace

from PySide6.QtCore import QPointF, Qt

from lanescope.evidence.reruns import CannotProbe
from lanescope.files.samples import samples
from lanescope.trace.measured import Measurement, ProbedRun
from tests.gui.driving import button, click, opened, words_in
from tests.support import SAMPLES


def view_of(window, sample, name):
    opened(window, SAMPLES / f"measured_{sample}.lanescope")
    window.workspace.show_view(name)
    window.context.flush()
    return window.workspace.views[name]


def test_residency_plays_to_either_end_and_steps_back_to_where_it_was(window, qtbot):
    page = view_of(window, "escape", "occupancy").measured
    chart, span_ns = page.chart, page.chart.residency.span_ns
    assert page.isVisible() and "The tail" in page.caption.text
    for control, start, end in ((page.play_on, span_ns - 200, span_ns), (page.play_back, 200, 0)):
        chart.go_to(start)
        click(window, control)
        qtbot.waitUntil(lambda: not page.direction)
        assert chart.time_ns == end
    seen, step = [], window.context.cursor.step
    for key in [Qt.Key.Key_Right] * 3 + [Qt.Key.Key_Left] * 3:
        seen.append(chart.time_ns)
        qtbot.keyClick(chart, key)
    assert seen[0] < seen[1] < seen[2] < seen[3] and seen[4:] == [seen[2], seen[1]]
    assert (chart.time_ns, window.context.cursor.step) == (0, step)


def test_the_playhead_follows_the_cursor(window):
    chart = view_of(window, "out_of_order", "occupancy").measured.chart
    window.context.session.select_command(2)
    window.context.flush()
    assert chart.residency.held_at(chart.time_ns).sum(axis=1).tolist() == [0, 0, 1, 0]


def test_each_of_four_kernels_is_drawn_on_its_own_unit(window):
    page = view_of(window, "queue_each", "occupancy").measured
    chart, image = page.chart, page.chart.grab().toImage()
    box, residency = chart.rows_box, chart.residency
    for row, unit in enumerate(residency.used_units):
        point = QPointF(box.left() + box.width() / 4, box.top() + (row + 0.5) * box.height() / 4)
        (launch,) = residency.launch[residency.unit == unit]
        assert image.pixelColor(point.toPoint()) == chart.colours()[launch]
        assert f"Compute unit {unit} holds 1 work-group" in chart.spot_at(point).tip()
    assert "shared the device" in page.caption.text


def test_lanes_and_code_have_measured_beside_simulated(window):
    window.opener.open_sample(next(e for e in samples() if e.path.stem == "measured_interleaved"))
    window.context.flush()
    lanes = window.workspace.views["lanes"]
    assert lanes.measured.isVisible()
    worst = min(lanes.measured.canvas.lines, key=lambda each: each.active)
    assert worst.simulated and "in the simulator" in words_in(lanes.measured)
    pane = window.workspace.views["code"].source
    said = pane.spot_at(pane.line_box(worst.line).center()).tip()
    assert "active, measured" in said and "active, simulated" in said
    click(window, button(lanes.header, "Simulated"))
    assert lanes.canvas.isVisible() and lanes.canvas.picture and not lanes.measured.isVisible()


def test_a_launch_that_could_not_be_probed_says_why(window):
    view = view_of(window, "escape", "occupancy")
    failed = ProbedRun(CannotProbe("the driver's binary is not PTX"))
    measurements = [Measurement(0, 1, failed, failed)]
    window.context.session.show(replace(window.context.trace, measurements=measurements))
    window.context.flush()
    assert "not PTX" in view.measured.shown_empty.text
    opened(window, SAMPLES / "reduction.lanescope")
    window.workspace.show_view("occupancy")
    window.context.flush()
    assert view.machine.isVisible() and not view.faces.isVisible()
