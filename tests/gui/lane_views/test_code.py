from PySide6.QtCore import QPoint

from lanescope.gui.code.syntax import Coloured, Role
from lanescope.gui.code.wrapping import Wrapped
from lanescope.gui.lane_common import fetch
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import find_element
from lanescope.replay.values import values_at
from tests.gui.driving import button, click, drag, opened, press
from tests.gui.lane_views.looking import chips, click_element, go, middle, sample, tip_at, view
from tests.replay.kernels import run, zeros

HALVES = """kernel void halves(global int *out) {
    int idx = get_global_id(0); // <b>bold</b>
    if (idx % 2 == 0)
        out[idx] = idx * 3; // <img src=x>
}"""


def on_line(pane, line, x):
    return QPoint(x, middle(pane.line_box(line)).y())


def test_operands_follow_a_scrub_along_the_lanes(window):
    cursor = opened(window, sample("fill_idx"))
    press(window, "Left")
    code = view(window, "code")
    assert code.listing.marks.current == 28
    drag(window, code.strip, middle(code.strip.lane_box(0)), middle(code.strip.lane_box(2)))
    assert cursor.place.lane == 2
    assert chips(window) == {"buf0[2]": "unset → 2", "%slot": "&buf0[2]", "%value": "2"}
    assert code.listing.marks.chips[28] == code.strip.focus.chips
    press(window, *["Down"] * 7)
    assert chips(window)["%value"] == "9"


def test_the_gutter_counts_sets_breakpoints_and_leads_to_findings(window):
    cursor = opened(window, sample("mandelbrot"))
    go(window, step=1)
    code = view(window, "code")
    pane = code.source
    pane.reveal(12)
    assert "Run by a work-item 1,536 times" in tip_at(pane, on_line(pane, 10, 200))
    assert "Lanes active, simulated 72%" in tip_at(pane, on_line(pane, 12, 200))

    click(window, pane, on_line(pane, 12, 16))
    assert cursor.breakpoints == {Breakpoint("mandelbrot.cl", 12)}
    press(window, "F8")
    assert pane.marks.current == 12
    click(window, pane, on_line(pane, 12, 16))
    assert not cursor.breakpoints

    click(window, pane, on_line(pane, 13, 200))
    assert pane.marks.current == 13
    click(window, pane, on_line(pane, 11, pane.columns.origin - 8))
    assert window.context.session.finding.kind == "divergence"


def test_source_and_spirv_side_by_side_with_text_as_text(window):
    trace = run(HALVES, 8, 8, buffers=zeros(8, "out"))
    opened(window, trace)
    code, (dispatch,) = view(window, "code"), trace.dispatches
    click(window, button(window, "Both"))
    go(window, step=dispatch.batches.step[0], lane=4)
    assert code.source.isVisible() and code.listing.isVisible()
    assert code.source.marks.current == 4
    assert "OpStore" in dispatch.listing.split("\n")[code.listing.marks.current - 1]
    assert code.listing.marks.current in code.listing.marks.related
    assert "// <img src=x>" in tip_at(code.source, on_line(code.source, 4, 100))
    assert chips(window)["out[4]"] == "0 → 12"
    go(window, lane=5)
    assert (code.source.marks.current, code.source.marks.focus) == (4, 3)


def test_colouring_keeps_every_character_on_its_line():
    lines = ["", "/* a", "b */ kernel void f(uint4 é) {", '  printf("%d\\n", 1); @', "", "}"]
    coloured = Coloured(lines, "k.cl")
    pieces = [coloured.pieces(index) for index in range(len(lines))]
    assert ["".join(text for text, _ in line) for line in pieces] == lines
    roles = {text.strip(): role for line in pieces for text, role in line}
    assert [roles[word] for word in ("b */", "kernel", "printf")] == [
        Role.COMMENT,
        Role.KEYWORD,
        Role.CALL,
    ]


def test_the_table_gives_each_lane_what_the_api_gives(window):
    trace = sample("matmul")
    cursor, (dispatch,) = opened(window, trace), trace.dispatches
    go(window, step=330, lane=126)
    table = window.workspace.views["values"].table
    assert table.isVisible()
    names = [variable.name for variable in table.variables.rows]
    assert {126, 128} <= set(table.variables.states)  # two work-groups
    for lane in table.variables.states:
        shown = {
            name: row[lane].text for name, row in zip(names, table.variables.values, strict=True)
        }
        assert shown == {each.name: each.text for each in values_at(dispatch, 330, lane).variables}

    row = names.index("sum")
    click(window, table, middle(table.cell(row, 127)))
    assert cursor.place.lane == 127
    wanted = table.variables.values[row][127].text
    click(window, table, middle(table.cell(row, 127)))
    assert window.workspace.views["origin"].tree.topLevelItem(0).text(0) == f"sum = {wanted}"


def test_the_origin_tree_opens_into_an_earlier_dispatch_and_goes_there(window):
    trace = sample("reduction")
    cursor = opened(window, trace)
    click_element(window, "total", 0)
    tree = view(window, "origin").tree
    node, origin = tree.topLevelItem(0), origin_of_element(trace, find_element(trace, "total[0]"))
    visited = []
    while True:
        assert node.text(0) == f"{origin.what} = {origin.text}"
        if not origin.sources:
            break
        visited.append((node, origin))
        node.setExpanded(True)
        window.context.flush()
        node, origin = node.child(len(origin.sources) - 1), origin.sources[-1]
    assert (node.text(0), node.text(1)) == ("numbers[511] = 512", "initial data")

    node, origin = visited[-1]
    tree.scrollToItem(node)
    click(window, tree.viewport(), tree.visualItemRect(node).center())
    assert (cursor.step, cursor.dispatch) == (origin.step, trace.dispatches[0])
    assert cursor.dispatch.geometry.item(cursor.place.lane) == (511, 0, 0)
    assert tree.topLevelItem(0).text(0) == "total[0] = 131328"


def test_the_arrows_close_and_open_the_origin_tree_without_stepping(window):
    cursor = opened(window, sample("reduction"))
    click_element(window, "total", 0)
    tree, step = view(window, "origin").tree, cursor.step
    tree.setFocus()
    tree.setCurrentItem(root := tree.topLevelItem(0))
    for key, is_open in (("Left", False), ("Right", True)):
        press(window, key)
        assert (root.isExpanded(), cursor.step) == (is_open, step)


def test_wrapped_rows_fit_and_lose_no_character():
    lines = ["", "short", "    total = total + a[i] * b[i];", " " * 30 + "x)", "y" * 50]
    for width in range(6, 40):
        wrapped = Wrapped(lines, width)
        assert max(row.width for row in wrapped.rows) <= width
        for line, text in enumerate(lines, 1):
            rows = [wrapped.rows[index] for index in wrapped.rows_of(line)]
            assert "".join(text[r.start : r.end] for r in rows).replace(" ", "") == text.replace(
                " ", ""
            )


def test_a_long_line_takes_several_rows_and_each_of_them_leads_to_it(window):
    opened(
        window,
        run(HALVES.replace("idx * 3", " + ".join(["idx"] * 40)), 8, 8, buffers=zeros(8, "out")),
    )
    pane = view(window, "code").source
    assert pane.line_box(5).top() - pane.line_box(4).top() > 2 * pane.rows.size
    assert pane.columns.shows_all
    click(window, pane, on_line(pane, 5, 200) - QPoint(0, int(pane.rows.size)))
    assert pane.marks.current == 4


def test_finding_values_can_be_cancelled_and_begun_again(window, monkeypatch):
    source = "kernel void k(global int *a) { int n = 0; while (n < 9000) a[0] = n++; }"
    trace = run(source, 1, 1, buffers=zeros(1, "a"))
    (dispatch,), context, found = trace.dispatches, window.context, []
    opened(window, sample("fill_idx"))
    monkeypatch.setattr(fetch, "is_small", lambda trace: False)
    fetcher = fetch.Fetcher(context, "Finding values")

    def cancelled():
        context.tasks.cancel(fetcher)
        found.append(values_at(dispatch, dispatch.step_count, 0))

    fetcher.get("values", cancelled, found.append)
    for thread in list(context.tasks._threads.values()):
        thread.join(60)
    assert not found
    variables = values_at(dispatch, dispatch.step_count, 0).variables
    assert {each.name: each.value for each in variables}["n"] == 9000


def test_opencls_keywords_are_plain_names_in_cuda():
    assert Coloured(["local"], "k.cl").pieces(0) == [("local", Role.KEYWORD)]
    assert Coloured(["local"], "k.cu").pieces(0) == [("local", Role.PLAIN)]
