"""What a room sees: devices compared, a question before its answer, slides, a small screen."""

import zlib

import numpy as np
import pytest
from PIL import Image

from lanescope.gui.catalogue import Area
from lanescope.gui.gif import Still, write_gif
from lanescope.lessons.outcomes import FIGURES, judgement
from tests.gui.driving import button, click, opened, press, type_text, words_in
from tests.gui.lane_views.looking import view
from tests.support import SAMPLES

LAUNCH = """
program = "k.cl"
source = "kernel void k(global int *a) { a[get_global_id(0)] += 1; }"
global = 8
buffers.a = { count = 8, fill = 0 }
device = { base = "classroom", global_latency_ticks = 100, clock_mhz = 500 }
"""


@pytest.fixture
def editor_session(window, tmp_path):
    (tmp_path / "k.toml").write_text(LAUNCH)
    opened(window, tmp_path / "k.toml")
    return window.context.editor


def set_field(window, key, text):
    entry = view(window, "launch").entries[key]
    if key == "device":
        entry.textActivated.emit(entry.itemText(entry.findText(text)))
    else:
        entry.textEdited.emit(text)
    press(window, "F5")


def test_a_launchs_own_device_stays_on_offer(window, editor_session):
    entries = view(window, "launch").entries
    assert entries["device"].currentText() == "classroom (as opened)"
    assert "classroom (custom)" in words_in(view(window, "details"))
    for key, text, shown, latency in (
        ("device", "classroom", "classroom", 8),
        ("latency", "0", "classroom (changed)", 0),
        ("device", "classroom (as opened)", "classroom (as opened)", 100),
        ("device", "classroom (changed)", "classroom (changed)", 0),
    ):
        set_field(window, key, text)
        assert (entries["device"].currentText(), entries["latency"].text()) == (shown, str(latency))
        assert window.context.trace.dispatches[0].device["global_latency_ticks"] == latency


def test_runs_on_two_clocks_are_compared_in_time(window, editor_session):
    set_field(window, "latency", "8")
    set_field(window, "device", "classroom")
    last, this = editor_session.outcomes[-2:]
    assert last.figures["cycles"] == this.figures["cycles"]
    said = "2× faster than the last run in modelled time, at 1,000 MHz against 500"
    assert editor_session.comparison.startswith(said)
    set_field(window, "device", "classroom (as opened)")
    judged = {each.measure: judgement(each, *editor_session.outcomes[-2:]) for each in FIGURES}
    assert (judged["time_ns"], judged["cycles"]) == (-1, 0)


def begin(window, tmp_path, question):
    step = f'title = "L"\n[[step]]\ntitle = "S"\nask = "?"\n{question}\n[step.launch]{LAUNCH}'
    (tmp_path / "lesson.toml").write_text(step)
    opened(window, tmp_path / "lesson.toml")


def in_sight(window):
    return {name for name in window.workspace.views if view(window, name).content.isVisible()}


@pytest.mark.parametrize(
    ("question", "hidden"),
    [
        ('predict = "conflicts"', True),
        ('choices = { Yes = "errors == 0" }', True),
        ('predict = "before.steps"\nthen.set = { global = 4 }', True),
        ('predict = "steps"\nthen.set = { global = 4 }', False),
        ('goals = { Done = "errors == 0" }', False),
    ],
)
def test_a_run_that_holds_the_answer_is_hidden(window, tmp_path, question, hidden):
    begin(window, tmp_path, question)
    assert window.toolbar.scrubber.isVisible() != hidden and window.side.is_covered == hidden
    assert (in_sight(window) <= {"editor", "launch", "timeline"}) == hidden


@pytest.mark.parametrize("way", ["Find out", "Look at the run"])
def test_answering_or_looking_shows_the_run(window, tmp_path, way):
    begin(window, tmp_path, 'predict = "conflicts"')
    assert window.workspace.views["editor"].isVisible()
    type_text(window, "3")
    click(window, button(window.lesson_tabs.panel, way))
    assert window.workspace.views["code"].content.isVisible()
    assert "Bank conflicts" in words_in(view(window, "details"))
    window.context.lesson.start_again()
    assert "Bank conflicts" not in words_in(view(window, "details"))


def test_what_stands_still_in_a_gif_keeps_its_colour(tmp_path):
    random, stills = np.random.default_rng(1), []
    for _ in range(4):
        pixels = np.full((60, 80, 4), (238, 240, 244, 255), np.uint8)
        pixels[20:40] = 255
        pixels[40:45, :, :3] = np.arange(80)[:, None] * 3
        pixels[45:, :, :3] = random.integers(0, 256, (15, 80, 3))
        stills.append(Still((80, 60), zlib.compress(pixels.tobytes())))
    write_gif(stills, 2, tmp_path / "a.gif", lambda _: None)
    tops = []
    with Image.open(tmp_path / "a.gif") as animation:
        for index in range(4):
            animation.seek(index)
            tops.append(np.array(animation.convert("RGB"))[:45])
    assert all((top == tops[0]).all() for top in tops)
    assert tops[0][[0, 20], 0].tolist() == [[238, 240, 244], [255, 255, 255]]


def test_a_written_file_is_confirmed_while_presenting(window, tmp_path):
    for presenting in (False, True):
        window.context.session.write(tmp_path / "a.gif", lambda _: None)
        window.context.flush()
        assert ("Wrote" in words_in(window.toast)) == presenting
        press(window, "F11")


def test_on_a_small_screen_the_bottom_panel_and_spare_buttons_give_way(window):
    opened(window, SAMPLES / "matmul.lanescope")
    bottom, code = (window.workspace.panels[area] for area in (Area.INSPECTOR, Area.CODE))
    assert not bottom.is_folded
    window.context.set_theme("dark", 1.4)
    window.resize(960, 540)
    window.context.flush()
    assert code.height() > 0.85 * window.workspace.height()
    transport = window.toolbar.transport
    for box in (transport.stride, transport.scope, transport.rate):
        assert box.width() >= box.sizeHint().width()
    for shown in (True, False):
        click(window, button(bottom, "Values"))
        assert window.workspace.views["values"].isVisible() == shown
