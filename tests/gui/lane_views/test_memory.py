import numpy as np
from PySide6.QtCore import QPoint

from lanescope.gui.lane_common.elements import chosen_layout
from lanescope.gui.lane_common.states import Activity, state_tiles
from lanescope.gui.memory import colouring
from lanescope.gui.memory.traffic_caption import captions
from lanescope.gui.theme import theme
from lanescope.replay.address import Region
from lanescope.replay.contents import Status
from lanescope.replay.cursor import Cursor
from lanescope.replay.lanes import LaneState, lane_state
from lanescope.replay.memory import memory_at
from lanescope.replay.regions import find_element, find_layout
from lanescope.trace.file import load_trace
from lanescope.trace.lanes import CodeKind
from lanescope.trace.table import NONE
from tests.gui.driving import click, opened, press, turn_wheel
from tests.gui.lane_views.looking import (
    chips,
    click_element,
    click_row,
    colours_in,
    go,
    grid,
    middle,
    sample,
    table_rows,
    tip_at,
    view,
)
from tests.replay.kernels import run, zeros
from tests.sturdy.damage_v2 import V2
from tests.support import SAMPLES

STRIDED = """kernel void strided(global int *a, global int *b) {
    local int tile[64];
    int i = get_global_id(0);
    tile[i * 4] = a[i * 8];
    b[0] = i;
}"""


def colour_by(window, title):
    view(window, "memory").measures.setCurrentText(title)
    window.context.flush()


def test_an_element_of_the_product_leads_to_its_store_and_back_through_a_barrier(window):
    trace = sample("matmul")
    cursor, (dispatch,) = opened(window, trace), trace.dispatches
    a, b = (memory_at(trace, find_layout(trace, name).region).values for name in "AB")
    go(window, step=0)

    click_element(window, "C", 5 * 24 + 13)
    writes = window.workspace.views["writes"]
    assert writes.isVisible()
    ((_, who, value, line, text),) = table_rows(writes.table)
    assert (who, line, text) == ("work-item (13, 5, 0)", "23", "C[y * n + x] = sum;")
    assert np.isclose(float(value), (a.reshape(24, 24) @ b.reshape(24, 24))[5, 13], rtol=1e-5)

    click_row(window, writes.table, 0)
    code = view(window, "code")
    assert dispatch.code.kind[dispatch.code_at(cursor.step)] == CodeKind.STORE
    assert dispatch.geometry.item(cursor.place.lane) == (13, 5, 0)
    assert code.source.marks.current == 23
    assert chips(window)["C[5][13]"] == f"unset → {value}"

    press(window, "Left")
    assert grid(window, "C").content.keys[5, 13] == colouring.NEVER_WRITTEN
    press(window, "Ctrl+Left")
    assert code.source.marks.current == 21
    assert dispatch.code.kind[dispatch.code_at(cursor.step)] == CodeKind.BARRIER
    press(window, "Ctrl+Left")
    after = grid(window, "tile_b").content.cells.figure.copy()
    assert code.source.marks.current == 17
    assert (after == b.reshape(24, 24)[16:, 8:16]).all()
    press(window, "Left", "Left")
    assert code.source.marks.current == 16
    assert lane_state(dispatch, cursor.step, cursor.place.lane) == LaneState.ACTIVE
    assert (grid(window, "tile_b").content.cells.figure == b.reshape(24, 24)[8:16, 8:16]).all()


def test_cells_match_a_fresh_query_after_any_walk(window):
    """The view keeps a sheet while nothing touches its region."""
    trace = sample("reduction")
    cursor = opened(window, trace)
    memory = view(window, "memory")
    colour_by(window, "Read count")
    draw, step = np.random.default_rng(1), 1910
    for _ in range(30):
        step += int(draw.integers(-6, 14))
        go(window, step=step)
        assert memory.canvas.grids
        for each in memory.canvas.grids:
            counts = memory_at(trace, each.layout.region, cursor.step).read_counts
            assert (each.content.cells.figure.ravel()[: len(counts)] == counts).all()


def test_a_store_flashes_and_unwritten_and_unread_cells_are_marked(window):
    cursor = opened(window, sample("fill_idx"))
    canvas = view(window, "memory").canvas
    go(window, step=4)
    (buffer,) = canvas.grids
    inside = buffer.cell(9).adjusted(4, 4, -4, -4)
    hatching = canvas.tiles.paints[colouring.NEVER_WRITTEN]
    assert colours_in(canvas, inside) == {hatching.fill.name(), hatching.ink.name()}
    assert "unwritten" in tip_at(canvas, middle(inside))

    cursor.move(step=5)
    window.workspace.views["memory"].flush()
    assert canvas.flash.left > 0
    window.context.flush()
    assert theme().cursor.name() in colours_in(canvas, buffer.cell(9))
    assert buffer.content.cells.unread.all()
    assert "Reads so far none" in tip_at(canvas, middle(inside))
    assert "work-item (9, 0, 0) of fill_idx, at step 5" in tip_at(canvas, middle(inside))
    press(window, "Right")
    assert theme().cursor.name() not in colours_in(canvas, buffer.cell(9))


def test_counts_writers_sectors_and_banks(window):
    trace = run(STRIDED, 8, 8, buffers=zeros(64, "a", "b"))
    opened(window, trace)
    canvas, (load, local, store) = view(window, "memory").canvas, trace.dispatches[0].batches.step

    go(window, step=load)
    assert captions(canvas.traffic)[0] == "8 lanes load from a: 8 sectors of 32 B, where 1 would do"
    assert "Loads a[24] = 0 Sector 3" in tip_at(canvas, middle(canvas.lane_row.box(3)))
    go(window, step=local)
    assert captions(canvas.traffic)[0] == "8 lanes store to tile: 2 banks of 8, 3 conflicts"
    click(window, canvas, middle(canvas.lane_row.box(3)))
    assert window.workspace.views["writes"].title.text() == "tile[12] = 0"

    go(window, step=store)
    assert chips(window)["b[0]"] == "0 → 3 → 7"
    for title, first, second in (("Write count", 8, 0), ("Last writer", 7, -1), ("Value", 7, 0)):
        colour_by(window, title)
        assert grid(window, "b").content.cells.figure.ravel()[:2].tolist() == [first, second]
    click_element(window, "b", 0)
    rows = table_rows(window.workspace.views["writes"].table)
    assert [row[1] for row in rows] == [
        "initial data",
        *(f"work-item ({i}, 0, 0)" for i in range(8)),
    ]


def test_a_watch_stops_at_each_write(window):
    cursor = opened(window, sample("matmul"))
    go(window, step=0)
    click_element(window, "tile_a", 3)
    writes = window.workspace.views["writes"]
    click(window, writes.watch)
    for row in table_rows(writes.table):
        press(window, "F7")
        assert f"{cursor.step:,}" == row[0]
    assert writes.count.text().strip() == "3 writes"
    view(window, "memory").canvas.setFocus()
    press(window, "B")
    assert not cursor.watches


def test_one_hot_cell_among_a_million_shows_and_can_be_zoomed_to(window):
    source = "kernel void hot(global int *a) { a[777777] = 5; }"
    opened(window, run(source, 4, 4, buffers=zeros(1 << 20, "a")))
    colour_by(window, "Write count")
    canvas, cells = view(window, "memory").canvas, grid(window, "a")
    assert cells.content.pooled
    assert cells.content.cells.figure.max() == 4

    for _ in range(12):
        turn_wheel(canvas, middle(cells.cell(777777)), 2)
    window.context.flush()
    assert "a[777777] Value 5 Writes so far 4" in tip_at(canvas, middle(cells.cell(777777)))


def test_one_buffer_alone_as_another_type_and_by_keys(window):
    cursor = opened(window, SAMPLES / "matmul.lanescope")  # A trace keeps what was chosen.
    memory = view(window, "memory")
    click(window, memory.canvas, grid(window, "B").title_box.topLeft().toPoint() + QPoint(4, 8))
    assert [each.layout.name for each in memory.canvas.grids] == ["B"]
    assert grid(window, "B").width == 24

    memory.shape_menu.aboutToShow.emit()
    next(each for each in memory.shape_menu.actions() if each.text() == "uint32").trigger()
    assert grid(window, "B").content.cells.figure[0, 8] == np.float32(1).view(np.uint32)
    memory.canvas.setFocus()
    press(window, "D", "D", "Down")
    assert cursor.place.address.offset_bytes == 4 * 25
    shown = f"B[1][1] = {np.float32(3.125).view(np.uint32)}"
    assert window.workspace.views["writes"].title.text() == shown
    click(window, window.workspace.views["writes"].origin)
    assert window.workspace.views["origin"].tree.topLevelItem(0).text(0) == shown


def test_a_sheet_that_fits_has_no_scroll_bar(window):
    opened(window, sample("matmul"))
    for height in range(700, 720, 3):
        window.resize(1280, height)
        for each in view(window, "memory").canvas.grids:
            assert each.rows.shows_all and each.columns.shows_all


def test_last_writers_are_coloured_by_the_work_groups_of_their_own_dispatch(window):
    source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"
    launches = [{}, {"global": 16, "local": 16, "args": {"a": "b"}}]
    buffers = zeros(32, "a", "b")
    opened(window, run(source, 32, 8, buffers=buffers, args={"a": "a"}, dispatch=launches))
    colour_by(window, "Last writer")
    view(window, "memory").regions.toggle_alone(find_layout(window.context.trace, "a").region)
    keys = grid(window, "a").content.keys.ravel()
    assert (keys - keys[0]).tolist() == [index // 8 for index in range(32)]


def test_structs_are_shown_and_chosen_by_member(window):
    source = """typedef struct { float x, mass; int id; } Body;
    typedef struct { float x; uchar alive; } Cell;
    kernel void k(global Body *bodies, global Cell *cells) {
        int i = get_global_id(0);
        bodies[i].mass = i + 0.5f;
        bodies[i].id = -i;
        cells[i].x = 2.5f;
        cells[i].alive = 200;
    }"""
    opened(window, run(source, 8, 8, buffers={"bodies": {"count": 8}, "cells": {"count": 8}}))
    canvas, bodies = view(window, "memory").canvas, grid(window, "bodies")
    assert bodies.width % 3 == 0
    assert bodies.content.cells.figure.ravel()[10:12].tolist() == [3.5, -3]
    assert tip_at(canvas, middle(bodies.cell(11))).startswith("bodies[3].id Value -3")
    cells = grid(window, "cells")
    assert cells.content.cells.figure.ravel()[2:4].tolist() == [2.5, 200]
    assert (cells.content.cells.status == Status.KNOWN).all()  # although its padding is unwritten
    assert tip_at(canvas, middle(cells.cell(3))).startswith("cells[1].alive Value 200")
    click_element(window, "cells", 2)
    assert window.workspace.views["writes"].title.text() == "cells[1].x = 2.5"
    canvas.setFocus()
    press(window, "D")
    assert window.workspace.views["writes"].title.text() == "cells[1].alive = 200"
    go(window, address=find_element(window.context.trace, "bodies[3]").address)
    origin = view(window, "origin").tree.topLevelItem(0)
    assert origin.text(0).startswith("bodies[3] = ") and origin.childCount() == 3


def test_a_vector_takes_several_banks(window):
    source = """kernel void k(global float4 *out) {
        local float4 tile[1];
        if (get_local_id(0) == 0) tile[0] = 1;
    }"""
    trace = run(source, 8, 8, buffers={"out": {"count": 8}})
    opened(window, trace)
    go(window, step=trace.dispatches[0].batches.step[0])
    assert " 4 banks of " in captions(view(window, "memory").canvas.traffic)[0]


def test_atomics_on_one_element_are_said_to_queue(window):
    source = "kernel void k(global int *bins) { atomic_inc(bins + get_global_id(0) / 6); }"
    trace = run(source, 8, 8, buffers=zeros(2, "bins"))
    opened(window, trace)
    go(window, step=trace.dispatches[0].batches.step[0])
    caption = captions(view(window, "memory").canvas.traffic)[0]
    assert caption == "8 lanes update bins: 6 on one element, one after another"


def test_a_bad_access_is_laid_to_its_own_subgroup(window):
    source = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"
    trace = run(source, 16, 16, buffers=zeros(12, "a"))
    opened(window, trace)
    canvas = view(window, "memory").canvas
    for lane, start in ((0, "8 lanes store to a"), (8, "A bad access in this step. ")):
        go(window, step=trace.dispatches[0].faults[0].step, lane=lane)
        assert captions(canvas.traffic)[0].startswith(start)


def test_a_recorded_buffer_goes_by_the_name_that_the_kernel_gives_it(window):
    trace = run(STRIDED, 8, 8, buffers=zeros(64, "a", "b"))
    trace.buffers = trace.buffers.replace(name=np.full(2, NONE))
    opened(window, trace)
    assert trace.buffer_name(1) == "buffer1"
    click_element(window, "b", 0)
    assert window.workspace.views["writes"].title.text() == "b[0] = 7"


def test_the_lanes_give_one_kind_of_number_in_the_colour_of_their_access(window):
    source = """kernel void k(global int *a) {
        local int tile[8];
        int i = get_global_id(0);
        if (i < 4) tile[i * 2] = a[i * 8];
    }"""
    trace = run(source, 8, 8, buffers=zeros(24, "a"))
    opened(window, trace)
    canvas, (load, store) = view(window, "memory").canvas, trace.dispatches[0].batches.step
    for step, label, texts, colour in (
        (1, "lanes", [], theme().raised),
        (load, "sector", ["0", "1", "2", "×"], theme().series[2]),
        (store, "bank", ["0", "2", "4", "6"], state_tiles().paints[Activity.STORE].fill),
    ):
        go(window, step=step)
        row = canvas.lane_row
        assert row.label == label
        assert [row.formats(lane)[0] for lane in range(8)] == texts + [""] * (8 - len(texts))
        assert colour.name() in colours_in(canvas, row.box(0))


def test_the_lanes_lines_end_in_a_close_up_above_every_array(window):
    trace = run(STRIDED, 8, 8, buffers={"a": {"count": 1 << 16, "series": [0, 1]}} | zeros(8, "b"))
    opened(window, trace)
    go(window, step=trace.dispatches[0].batches.step[0])
    canvas = view(window, "memory").canvas
    cells = list(canvas.lane_row.close_up.cells.values())
    assert min(each.width() for each in cells) > 10 * grid(window, "a").columns.size
    assert max(each.bottom() for each in cells) < min(each.box.top() for each in canvas.grids)
    assert tip_at(canvas, middle(cells[3])).startswith("a[24] Value 24")
    assert theme().series[2].name() not in colours_in(
        canvas, grid(window, "b").box.adjusted(4, 0, 0, 0)
    )
    click(window, canvas, middle(cells[3]))
    assert window.workspace.views["writes"].title.text() == "a[24] = 24"


def test_a_recorded_buffer_has_the_name_that_the_kernel_in_sight_gives_it():
    trace = load_trace(V2 / "replayed.lanescope")
    trace.buffers = trace.buffers.replace(name=np.full(len(trace.buffers), len(trace.names)))
    trace.names.append("another kernel's")
    cursor, dispatch = Cursor(trace), trace.dispatches[0]
    cursor.move(step=trace.steps.last(dispatch.command))
    given = next(each for each in dispatch.allocations if each.buffer >= 0)
    assert chosen_layout(cursor, Region(given.buffer)).name == given.name
