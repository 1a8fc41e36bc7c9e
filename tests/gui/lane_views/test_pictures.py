from dataclasses import replace
from threading import current_thread

import numpy as np
from PySide6.QtCore import QPoint, QRectF, QSizeF
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from lanescope import dump
from lanescope.files import open_trace
from lanescope.gui.headless import go_to
from lanescope.gui.lane_common import choices
from lanescope.gui.memory import colouring
from lanescope.gui.memory.buffer_painting import notes_on
from lanescope.gui.theme import theme
from lanescope.replay.regions import find_element, find_layout
from lanescope.session.loading import NamedTrace
from tests.gui.driving import LEFT, PLAIN, click, opened, press, turn_wheel
from tests.gui.lane_views.looking import (
    click_row,
    colours_in,
    go,
    grid,
    middle,
    table_rows,
    tip_at,
    view,
)
from tests.replay.kernels import line_of, run
from tests.support import SAMPLES

SKY = """kernel void sky(global uchar *out, int width, int height, int pitch) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width) return;
    vstore3((uchar3)(0, y / 2, 200), 0, out + y * pitch + 3 * x);
    if (x == 211 && y == 97 && WRONG)
        vstore3((uchar3)(255, 0, 0), 0, out + y * pitch + 3 * x);
}"""


LAYERS = """kernel void layers(write_only image2d_array_t volume) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    if (all(at == (int4)(31, 9, 2, 0)))
        write_imagef(volume, at, (float4)(1, 0, 0, 1));
    else
        write_imagef(volume, at, (float4)(0, at.y / 32.f, 0.7f, 1));
}"""


def sky(wrong=1, width=300, **launch):
    return run(
        SKY,
        [-(-width // 64) * 64, 160],
        [64, 4],
        device="h100",
        build_options=f"-DWRONG={wrong}",
        buffers={"out": {"count": 160 * (3 * width + 124)}},
        args={"width": width, "height": 160, "pitch": 3 * width + 124},
        **launch,
    )


def reddest(widget, area):
    """Where an eye would find the odd pixel."""
    image = widget.grab(area.toRect()).toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4).astype(int)
    redness = pixels[..., 2] - pixels[..., 0] - pixels[..., 1]
    y, x = np.unravel_index(redness.argmax(), redness.shape)
    return area.toRect().topLeft() + QPoint(x, y)


def click_the_red_pixel(window, name):
    """Finds it, zooms in on it and clicks it. Gives its tooltip."""
    canvas, picture = view(window, "memory").canvas, grid(window, name)
    QTest.mouseDClick(canvas, LEFT, PLAIN, reddest(canvas, picture.area))
    window.context.flush()
    assert picture.columns.size > 59
    point = reddest(canvas, picture.area)
    click(window, canvas, point)
    return tip_at(canvas, point)


def choose(window, title):
    menu = view(window, "memory").shape_menu
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text() == title).trigger()
    window.context.flush()


def test_a_wrong_pixel_of_a_buffer_leads_to_the_line_that_made_it(window):
    trace = sky(schedule="by-group")
    cursor = opened(window, trace)
    go(window, step=trace.steps.count)
    assert notes_on(grid(window, "out"))[0] == "300 × 160 RGB uint8, pitch 1,024 B · 0 to 255"
    assert click_the_red_pixel(window, "out").startswith("out(211, 97) R, G, B (255, 0, 0)")

    writes = window.workspace.views["writes"]
    assert [row[2] for row in table_rows(writes.table)] == ["(0, 48, 200)", "(255, 0, 0)"]
    click_row(window, writes.table, 1)
    assert view(window, "code").source.marks.current == line_of(SKY, "(255, 0, 0)")
    assert cursor.dispatch.geometry.item(cursor.place.lane) == (211, 97, 0)

    press(window, "Left")
    canvas, out = view(window, "memory").canvas, grid(window, "out")
    corner = QRectF(out.box_at(211, 97).topLeft(), QSizeF(6, 6)).translated(3, 3)
    assert colours_in(canvas, corner) == {QColor(0, 48, 200).name()}
    choose(window, "As the kernel sees it")
    canvas.zoom(0)
    window.context.flush()
    hatching = canvas.tiles.paints[colouring.NEVER_WRITTEN]
    below = out.box_at(20, 130).united(out.box_at(60, 150))
    assert colours_in(canvas, below) == {hatching.fill.name(), hatching.ink.name()}


def test_a_wrong_pixel_of_an_image_leads_to_the_line_that_made_it(window):
    images = {"volume": {"size": [48, 32, 3], "format": "BGRA UNORM_INT8"}}
    trace = run(LAYERS, [48, 32, 3], [8, 8, 1], images=images, build_options="-cl-std=CL2.0")
    cursor = opened(window, trace)
    go_to(window, "volume(0, 0, 2)")  # which is in another slice than the first
    assert click_the_red_pixel(window, "volume").startswith(
        "volume(31, 9, 2) B, G, R, A (0, 0, 255"
    )
    click_row(window, window.workspace.views["writes"].table, 0)
    assert view(window, "code").source.marks.current == line_of(LAYERS, "(1, 0, 0, 1)")
    assert cursor.dispatch.geometry.item(cursor.place.lane) == (31, 9, 2)
    assert dump(trace, "volume")[2, 9, 31].tolist() == [0, 0, 255, 255]


def test_the_user_sets_the_type_pitch_channels_and_range(window):
    trace = sky()
    opened(window, trace)
    go(window, step=trace.steps.count)
    choose(window, "Blue alone")
    assert set(grid(window, "out").picture.colours.ravel().tolist()) == {0xFFC8C8C8, 0xFF000000}

    choose(window, "Pitch, channels and range…")
    dialog = QApplication.activeModalWidget()
    dialog.channels.setCurrentText("grey")
    dialog.columns.setText("2000")
    dialog.pitch.setText("1024")
    dialog.go.click()
    assert "does not fit a pitch of 1,024" in dialog.error.text()
    dialog.pitch.setText("2048")
    dialog.ends.setText("0 to 400")
    dialog.go.click()
    window.context.flush()
    assert notes_on(grid(window, "out"))[0] == "2000 × 80 uint8, pitch 2,048 B · 0 to 400"
    opened(window, sky(wrong=0))  # as after an edit, or a replay
    assert grid(window, "out").width == 2000

    choose(window, "As the kernel sees it")
    opened(window, trace := sky())
    go_to(window, "out(211, 97)")
    window.context.flush()
    assert window.workspace.views["writes"].title.text() == "out(211, 97) = (255, 0, 0)"
    go(window, address=find_element(trace, "out[1000]").address)
    assert grid(window, "out").width == 1024 // 3  # The selection is in its padding.


def test_compare_shows_both_pictures_and_their_difference_leads_to_the_store(window, monkeypatch):
    page, threads, choices_of = window.compare_page, set(), choices.choices_of
    monkeypatch.setattr(
        choices, "choices_of", lambda trace: threads.add(current_thread()) or choices_of(trace)
    )
    page.compare(NamedTrace(sky(wrong=0), "a"), NamedTrace(sky(), "b"))
    window.context.flush()
    assert threads == {current_thread()}  # The Memory view shares those choices.
    pictures = page.elements.pictures
    a, b, difference = pictures.grids
    assert pictures.isVisible()
    assert page.elements.legend.keys[0].text == "1 pixel differs"
    assert theme().error.name() in colours_in(pictures, difference.area)

    near = middle(difference.box_at(211, 97)) + QPoint(3, -2)
    assert "out(211, 97) A (0, 48, 200) B (255, 0, 0)" in tip_at(pictures, near)
    turn_wheel(pictures, middle(difference.box_at(211, 97)), 8)
    assert "#ff0000" in colours_in(pictures, b.box_at(211, 97))
    assert "#ff0000" not in colours_in(pictures, a.box_at(211, 97))
    click(window, pictures, middle(b.box_at(211, 97)))
    assert view(window, "code").source.marks.current == line_of(SKY, "(255, 0, 0)")
    assert window.workspace.views["writes"].title.text() == "out(211, 97) = (255, 0, 0)"


def test_a_recorded_image_is_seen_as_it_ended_from_the_list_of_buffers(window):
    trace = replace(open_trace(SAMPLES / "lens.lanescope"), dispatches=[])
    assert opened(window, trace).step == 0
    click(window, window.side.entries[find_layout(trace, "seen").region])
    assert grid(window, "seen").picture.colours[27, 58] == 0xFF000000


def test_a_write_of_a_kernel_that_was_not_replayed_keeps_memory_in_sight(window, qtbot):
    trace = open_trace(SAMPLES / "lens.lanescope")
    magnify, sharpen = trace.dispatches
    between = trace.buffer_name(magnify.allocations[magnify.arguments[1].allocation].buffer)
    opened(window, replace(trace, dispatches=[sharpen]))
    go_to(window, f"{between}(58, 27)")
    click_row(window, view(window, "writes").table, 0)
    qtbot.waitUntil(lambda: len(window.context.trace.dispatches) == 2, timeout=60_000)
    cursor = window.context.cursor
    assert cursor.dispatch.geometry.item(cursor.place.lane) == (58, 27, 0)
    assert window.workspace.views["memory"].isVisible()
    assert window.workspace.views["writes"].isVisible()
