"""Every view, in every mode, on runs that are not tidy."""

import pytest
from PySide6.QtCore import QPointF

from lanescope.gui.lane_common.canvas import Canvas
from tests.gui.driving import opened, press, words_in
from tests.gui.lane_views.looking import go, sample, view
from tests.replay.kernels import run, zeros

VOLUME = """kernel void volume(global float *out) {
    int x = get_global_id(0) - 3, y = get_global_id(1), z = get_global_id(2);
    out[(z * 5 + y) * 7 + x] = 1.0f / (x - y) * (z - 1);
}"""
SPIN = "kernel void spin(global volatile int *out) { while (out[0] == 0) out[1]++; }"
FILL = "kernel void fill(global int *out) { out[get_global_id(0)] = 1; }"

RUNS = {
    "three dimensions": lambda: run(
        VOLUME, [7, 5, 3], [4, 2, 2], offset=[3, 0, 0], buffers={"out": {"count": 105}}
    ),
    "a budget": lambda: run(SPIN, 600, 8, buffers=zeros(2, "out"), max_steps=300),
    "a fault": lambda: run(FILL, 24, 8, buffers=zeros(16, "out")),
    "no steps": lambda: run(FILL, 2, 2, buffers=zeros(2, "out"), off=[0, 1]),
    "no memory": lambda: run("kernel void nothing() {}", 1, 1),
    "two dispatches": lambda: sample("reduction"),
    "a recording": lambda: sample("edges_pocl"),
}


def look_everywhere(window):
    """Paints each visible canvas, and reads the tooltips all over it. Gives how many there were."""
    window.grab()
    canvases = [each for each in window.findChildren(Canvas) if each.isVisible()]
    spots = [
        canvas.spot_at(QPointF(x, y))
        for canvas in canvases
        for x in range(3, canvas.width(), 173)
        for y in range(3, canvas.height(), 61)
    ]
    assert not window.banner.isVisible(), window.banner.text.text()
    return sum(bool(spot.tip()) for spot in spots if spot is not None)


@pytest.mark.parametrize("name", RUNS)
def test_every_view_draws_and_answers(window, name):
    window.resize(1600, 1000)
    cursor = opened(window, RUNS[name]())
    memory, occupancy = view(window, "memory"), view(window, "occupancy")
    view(window, "values")
    last = cursor.step_count
    for mode, step in enumerate((last // 2, last, 0, 1)):
        occupancy.modes.buttons[mode % 3].click()
        window.workspace.views["lanes"].axes.buttons[mode % 2].click()
        memory.measures.setCurrentIndex(mode)
        go(window, step=step)
        assert look_everywhere(window)
    window.resize(700, 420)
    occupancy.modes.buttons[0].click()
    for each in ("memory", "occupancy", "lanes"):
        view(window, each)
        look_everywhere(window)
    for mode in view(window, "cost").modes.buttons:
        mode.click()
        window.context.flush()
        look_everywhere(window)
    window.run("versions")
    window.context.flush()
    assert window.shows_versions
    look_everywhere(window)


def test_playing_halts_at_a_bad_access_and_the_code_says_why(window, qtbot):
    trace = RUNS["a fault"]()
    cursor, (fault,) = opened(window, trace), trace.dispatches[0].faults
    window.player.set_rate(300)
    press(window, "Home", "Space")
    qtbot.waitUntil(lambda: not window.context.playing)
    code = view(window, "code")
    assert cursor.step == fault.step
    assert code.source.marks.faulted
    assert fault.message in words_in(code)


def test_runs_that_stopped_or_never_began_say_so(window):
    trace = RUNS["a budget"]()
    opened(window, trace)
    press(window, "End")
    assert trace.dispatches[0].stopped in words_in(view(window, "code"))
    opened(window, RUNS["no steps"]())
    assert "fill ran no steps" in words_in(view(window, "lanes"))


def test_the_views_move_on_to_the_next_dispatch(window):
    trace = sample("reduction")
    opened(window, trace)
    lanes = view(window, "lanes")
    go(window, step=trace.steps.last(trace.dispatches[0].command), lane=500)
    assert lanes.scope.endswith("512 lanes")
    press(window, "Right")
    assert lanes.scope == "16 lanes"
    assert [s.layout.name for s in view(window, "memory").canvas.grids] == [
        "sums",
        "total",
        "partial",
    ]


def test_a_paint_between_a_new_theme_and_the_refresh_leaves_no_old_colours(window):
    window.resize(1600, 1000)
    opened(window, sample("reduction"))
    go(window, step=2007)
    canvases = [each for each in window.workspace.findChildren(Canvas) if each.isVisible()]
    window.context.set_theme("light")
    window.grab()
    window.context.flush()
    for canvas in canvases:
        kept = canvas.grab().toImage()
        canvas.layers.clear()
        assert canvas.grab().toImage() == kept, canvas
