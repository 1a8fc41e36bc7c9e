from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QLabel

from lanescope.files.samples import sample_folder, samples
from lanescope.gui.lane_common.states import Activity, state_tiles
from lanescope.gui.theme import theme
from lanescope.gui.widgets import STRETCH, column, frame, prose
from lanescope.replay.lanes import LaneState, lane_state
from tests.gui.driving import MS, opened, queue_trace
from tests.gui.lane_views.looking import go, view

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "full": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
# Ottosson's Oklab, in which 0.02 can just be seen.
CONES = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]


def distance(a, b, vision):
    def seen(colour):
        rgb = np.array(colour.getRgbF()[:3])
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return OKLAB @ np.cbrt(CONES @ np.clip(VISIONS[vision] @ linear, 0, 1))

    return np.linalg.norm(seen(a) - seen(b))


@pytest.mark.parametrize("name", ["dark", "light"])
def test_lane_states_are_told_apart_with_any_colour_vision(window, name):
    window.context.set_theme(name)
    paints = state_tiles().paints
    for a, b in combinations([*LaneState, Activity.LOAD, Activity.STORE], 2):
        if paints[a].fill == paints[b].fill == theme().panel:  # lanes that take no part
            assert paints[a].texture != paints[b].texture
            continue
        for vision in VISIONS:
            least = 0.12 if vision == "full" else 0.09
            assert distance(paints[a].fill, paints[b].fill, vision) > least, (a, b, vision)
    assert all(distance(*map(theme().side_colour, (0, 1)), each) > 0.15 for each in VISIONS)


def test_a_sample_with_no_error_opens_in_mid_run_on_a_lane_that_works(window):
    names = {"reduction", "matmul", "fill_idx", "shared_slot_barrier", "mandelbrot"}
    by_name = {each.path.stem: each for each in samples()}
    for sample in (by_name[name] for name in sorted(names)):
        cursor = opened(window, sample.path)
        assert 0 < cursor.dispatch_step < cursor.dispatch.step_count
        if sample.step is None:
            state = lane_state(cursor.dispatch, cursor.dispatch_step, cursor.place.lane)
            assert state == LaneState.ACTIVE


def test_the_source_view_keeps_to_the_names_of_the_source(window):
    opened(window, sample_folder() / "shared_slot.lanescope")
    code, names = view(window, "code"), set()
    for step in range(1, 40):
        go(window, step=step)
        beside = [chip for chips in code.source.marks.chips.values() for chip in chips]
        names |= {chip.name + chip.value for chip in (*code.strip.focus.chips, *beside)}
        assert not code.strip.focus.note.startswith("Op")
    assert any(name.startswith("x") for name in names)
    assert not any("%" in name for name in names)


def test_one_kernel_has_most_of_a_small_window(window):
    opened(window, sample_folder() / "reduction.lanescope")
    assert window.workspace.panel_of("lanes").height() > 0.6 * window.height()
    assert window.workspace.timeline().isVisible()


def test_arrows_pass_behind_names(window):
    trace = queue_trace([(0, 0, 10), (1, 0, 30), (2, 30, 40)], names=("a_long_name" * 6,))
    trace.waits = type(trace.waits)(command=[2], on=[0])
    opened(window, trace)
    canvas = window.workspace.timeline().canvas
    canvas.axis.show(0, 40 * MS)
    with_arrow = canvas.grab().toImage()
    trace.waits = type(trace.waits).empty()
    canvas.redraw()
    without = canvas.grab().toImage()
    assert with_arrow != without
    for box in canvas._words:
        assert with_arrow.copy(box.toRect()) == without.copy(box.toRect())


@pytest.mark.parametrize("text", ["{} is written", "Put `{}` first", "<b>&amp;/{}"])
def test_a_word_that_is_wider_than_its_label_is_broken_and_no_other(qtbot, text):
    word = "a_long_name_" * 5 + "x" * 60
    made = prose(text.format(word))
    qtbot.addWidget(holder := frame(column(made, STRETCH)))
    holder.setFixedSize(200, 400)
    holder.show()

    def lines():
        shown, is_rich = QTextDocument(), made.textFormat() == Qt.TextFormat.RichText
        (shown.setHtml if is_rich else shown.setPlainText)(QLabel.text(made))
        return shown.toPlainText().split("\n")

    assert "".join(lines()) == text.format(word).replace("`", "") and lines()[0].endswith("_")
    assert max(map(made.fontMetrics().horizontalAdvance, lines()[1:-1])) <= 200
    holder.setFixedSize(1500, 400)
    qtbot.waitUntil(lambda: len(lines()) == 1)
