"""A kernel's file, opened with no launch."""

import pytest
from PySide6.QtCore import QPoint

from tests.gui.driving import button, click, opened, press, type_text, words_in
from tests.gui.lane_views.looking import view
from tests.gui.test_editor_and_lessons import measure, retype, type_into
from tests.lessons.test_guessing import TILES
from tests.support import SAMPLES

FILL = next(SAMPLES.rglob("fill_idx.spvasm")).read_text()
TWO = """kernel void ones(global int *p) { p[get_global_id(0)] = ONE; }
kernel void sums(global int *q, int n) { q[get_global_id(1) * n + get_global_id(0)] = n; }"""


def edit(window, path, text):
    path.write_text(text)
    opened(window, path)
    editor = window.workspace.views["editor"]
    assert editor.isVisible() and editor.area.toPlainText() == text
    return editor


def rerun(window):
    window.run("run")
    window.context.flush()


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("my tiles.cl", TILES.replace("[x][y];", "[x][y]").replace("= in", "= on"), {5, 7}),
        ("k.cu", "__global__ void k(int *p) {\n  p[thread] = 1;\n}", {2}),
        ("k.comp", "#version 450\nlayout(local_size_x = 8) in;\nvoid main() { x = 1; }", {3}),
        ("k.spvasm", FILL.replace("%slot %value", "%slot %valeu"), {28}),
    ],
    ids=["opencl", "cuda", "glsl", "spirv"],
)
def test_a_kernel_that_does_not_build_opens_with_errors_at_their_lines(
    window, tmp_path, name, text, lines
):
    editor = edit(window, tmp_path / name, text)
    assert editor.area.faulty_lines >= lines and min(editor.area.faulty_lines) == min(lines)
    assert editor.message.text().startswith(f"Line {min(lines)}: ")
    assert window.workspace.views["launch"].verdict.text().startswith(f"Line {min(lines)}: ")


def test_a_mended_kernel_runs_on_a_guess_which_is_told_before_its_errors(window, qtbot, tmp_path):
    editor = edit(window, tmp_path / "tiles.cl", TILES.replace("[x][y];", "[x][y]"))
    retype(qtbot, window, "[x][y]", "[x][y];")
    assert measure(window, "value", "out[1]") == 24 and measure(window, "errors") == 0
    launch = view(window, "launch")
    first = min(launch.entries.values(), key=lambda each: (each.parent().y(), each.parent().x()))
    assert first.accessibleName() == "n"

    type_into(qtbot, window, "size.out", "100")
    assert words_in(editor).index("are a guess") < words_in(editor).index("Line 7")
    assert words_in(window.side).index("are a guess") < words_in(window.side).index("out")
    click(window, button(window.workspace.panel_of("launch"), "Accept"))
    rerun(window)
    assert "guess" not in words_in(editor) and "Line 7" in words_in(editor)
    click(window, button(window.workspace.panel_of("launch"), "Fit to the kernel"))
    rerun(window)
    assert measure(window, "errors") == 0


def test_spirv_text_runs_bare_or_by_the_launch_file_beside_it(window, tmp_path):
    edit(window, tmp_path / "fill.spvasm", FILL)
    assert measure(window, "value", "buf0[63]") == 63
    launch = 'program = "fill.spvasm"\nglobal = 5\nbuffers.buf0.count = 5'
    (tmp_path / "run.toml").write_text(launch)
    editor = edit(window, tmp_path / "fill.spvasm", FILL)
    assert measure(window, "items") == 5 and "guess" not in words_in(editor)


def test_the_language_the_options_and_the_kernel_are_chosen(window, tmp_path):
    bar = edit(window, tmp_path / "two.comp", TWO).program
    bar.language.textActivated.emit("OpenCL C")
    bar.options.setFocus()
    type_text(window, "-DONE=7")
    rerun(window)
    assert measure(window, "value", "p[5]") == 7
    assert [bar.kernel.itemText(n) for n in range(bar.kernel.count())] == ["ones", "sums"]
    bar.kernel.textActivated.emit("sums")
    rerun(window)
    assert measure(window, "written", "q") == 32 * 32
    assert list(window.context.editor.launch.buffers) == ["q"]


def test_find_goes_round_the_matches_and_gives_the_keys_back(window, tmp_path):
    editor = edit(window, tmp_path / "tiles.cl", TILES)
    editor.area.setFocus()
    press(window, "Ctrl+F")
    type_text(window, "tile[")
    lines = []
    for key in ("Return", "Return", "Return", "Shift+Return"):
        press(window, key)
        lines.append(editor.area.textCursor().blockNumber() + 1)
    assert lines == [5, 7, 2, 7] and editor.finder.count.text() == "3 of 3"
    press(window, "Escape")
    assert editor.area.hasFocus() and not editor.area.extraSelections()
    assert not window.context.editor.unsaved


def test_each_dispatch_offers_the_kernels_of_its_own_program(window, tmp_path):
    (tmp_path / "a.cl").write_text("kernel void a(global int *p) { p[0] = 1; }")
    (tmp_path / "b.cl").write_text("kernel void b(global int *p) { p[0] = 2; }")
    (tmp_path / "two.toml").write_text(
        'global = 1\nbuffers.p = { type = "int", count = 1 }\n'
        '[[dispatch]]\nprogram = "a.cl"\n[[dispatch]]\nprogram = "b.cl"'
    )
    opened(window, tmp_path / "two.toml")
    box = view(window, "editor").program.kernel
    for index, name in ((1, "b"), (0, "a")):
        window.context.editor.choose_dispatch(index)
        window.context.flush()
        assert [box.itemText(n) for n in range(box.count())] == [name]


def test_text_that_qt_respells_is_not_put_in_again_at_each_change(window, tmp_path):
    (tmp_path / "k.cl").write_bytes(f"{TILES}// a\u2028b\xa0c\r\n".encode())
    opened(window, tmp_path / "k.cl")
    editor = view(window, "editor")
    editor.area.go_to_line(3)
    rerun(window)
    assert editor.area.textCursor().blockNumber() == 2
    assert not editor.area.document().isUndoAvailable()


def test_a_small_window_shows_every_row_of_the_launch_form(window, qtbot, tmp_path):
    buffers = ", ".join(f"global int *buffer{n}" for n in range(6))
    edit(window, tmp_path / "k.cl", f"kernel void k({buffers}) {{ *buffer0 = 1; }}")
    type_into(qtbot, window, "lanes", "4")
    form = window.workspace.views["launch"]
    assert form.verdict.isVisible()
    assert len({entry.mapTo(form, QPoint()).y() // 20 for entry in form.entries.values()}) > 2
    for entry in form.entries.values():
        assert entry.visibleRegion().boundingRect() == entry.rect()
