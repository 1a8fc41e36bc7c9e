"""A CUDA trace is spoken of in CUDA's words, by the window and by the commands."""

import re

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QHelpEvent, QPainter, QStaticText
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QToolTip,
    QWidget,
)

from lanescope.cli.main import main, run_command
from lanescope.gui.catalogue import PAGES, VIEWS
from lanescope.gui.headless import go_to
from lanescope.gui.widgets import Segments
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from lanescope.wording.speech import Speech
from tests.cuda.support import run
from tests.gui.conftest import drafts_folder, window  # noqa: F401
from tests.gui.driving import opened
from tests.support import SAMPLES

# The listing keeps SPIR-V's own names, such as Workgroup.
OPENCL = re.compile(
    r"(?i)work.item|work.group|sub.?group|compute unit|(?<!-)\b(local|private) (memory|array)|"
    r"(?<!-)\bgroups?\b|\bunits?\b|\d items|NDRange|"
    r"get_\w+_(id|size)|CLK_|barrier\(|global id|\.coerce|_Z\d"
)
FAULTY = """
__global__ void faulty(int *out) {
    __shared__ int tile[64 * 32];
    int i = threadIdx.x;
    tile[i * 32] = i;
    if (i % 2)
        for (int k = 0; k < 9; k++)
            out[i] += tile[(63 - i) * 32] + tile[1];
    if (i < 40)
        __syncthreads();
    out[i + 1] = i;
}"""


@pytest.fixture
def drawn(monkeypatch):
    """All the text that is painted, or shown in a tooltip."""
    found = []

    def noting(function):
        def note(*given):
            found.extend(each.text() for each in given if isinstance(each, QStaticText))
            found.extend(each for each in given if isinstance(each, str))
            return function(*given)

        return note

    for name in ("drawText", "drawStaticText"):
        monkeypatch.setattr(QPainter, name, noting(getattr(QPainter, name)))
    monkeypatch.setattr(QToolTip, "showText", noting(lambda *_: None))
    return found


def held_by(widget):
    for each in (widget, *widget.findChildren(QWidget)):
        yield from (each.toolTip(), each.accessibleName(), each.accessibleDescription())
        yield from (each.property(name) for name in ("text", "placeholderText"))
        if isinstance(each, QComboBox):
            yield from map(each.itemText, range(each.count()))
        elif isinstance(each, QAbstractItemView):
            model = each.model()
            for column in range(model.columnCount(each.rootIndex())):
                yield model.headerData(column, Qt.Orientation.Horizontal, 0)
                rows = range(min(model.rowCount(each.rootIndex()), 300))
                yield from (model.data(model.index(row, column), 0) for row in rows)


def hover(view):
    for each in filter(QWidget.isVisible, view.findChildren(QWidget)):
        if each.height() > 60:
            for x, y in ((x, y) for x in (1, 3, 5, 9) for y in (1, 3, 6)):
                at = QPoint(each.width() * x // 10, each.height() * y // 10)
                QApplication.sendEvent(each, QHelpEvent(QEvent.Type.ToolTip, at, at))


def walk(shown):
    """Every view, with each of the choices in its header."""
    for entry in (*VIEWS, *PAGES):
        shown.workspace.show_view(entry.name)
        shown.context.flush()
        view = shown.workspace.views[entry.name]
        choices = [each for part in view.header.findChildren(Segments) for each in part.buttons]
        for choice in (None, *choices):
            if view.isVisible() and (choice is None or choice.isVisible()):
                if choice:
                    choice.click()
                shown.context.flush()
                view.grab()
                hover(view)
                yield from held_by(view)
    for dialog in (shown.show_palette(), shown.ask_where_to_go(), shown.show_shortcuts()):
        yield from held_by(dialog)
        dialog.close()
    shown.grab()
    yield from (each.text() for each in shown.findChildren(QAction))
    for part in (shown.toolbar, shown.side, shown.status):
        yield from held_by(part)


def foreign(texts):
    plain = {re.sub(r"<[^>]*>", " ", each) for each in texts if isinstance(each, str)}
    return sorted(each for each in plain if OPENCL.search(each))


def test_the_window_speaks_cuda_of_a_cuda_trace(window, drawn):  # noqa: F811
    opened(window, SAMPLES / "sources/cuda/cuda_mask.toml")
    go_to(window, "total[0]")
    said = list(walk(window))
    opened(window, run(FAULTY, device="classroom", grid=9))
    for finding in window.context.analysis.findings:
        window.context.session.choose_finding(finding)
        window.context.flush()
        said += held_by(window.workspace.views["details"])
    said += walk(window)
    assert not "\n".join(foreign([*said, *drawn]))
    assert all(word in str([*said, *drawn]) for word in ("thread", "Warp", "Block", "SM"))


def test_a_setting_has_it_speak_so_of_any_trace(window):  # noqa: F811
    opened(window, SAMPLES / "shared_slot.lanescope")
    assert "subgroup" in window.action["scope"].text()
    window.run("cuda_words")
    window.context.flush()
    assert "warp" in window.action["scope"].text()
    assert not [each for each in foreign(held_by(window.side)) if "work-" in each]
    window.run("cuda_words")
    assert "subgroup" in window.action["scope"].text()


def test_what_a_view_has_drawn_is_drawn_again_in_the_other_words(window):  # noqa: F811
    opened(window, SAMPLES / "reduction.lanescope")
    window.workspace.show_view("lanes")
    window.context.flush()
    canvas, pictures = window.workspace.views["lanes"].canvas, []
    for _ in range(2):
        pictures.append(canvas.grab().toImage())
        window.run("cuda_words")
        window.context.flush()
        kept = canvas.grab().toImage()
        canvas.layers.clear()
        assert kept == canvas.grab().toImage()
    assert pictures[0] != pictures[1]


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_the_commands_speak_cuda_of_a_cuda_trace(tmp_path, capsys, schedule):
    path = str(tmp_path / "faulty.lanescope")
    save_trace(run(FAULTY, grid=3, schedule=schedule), path)
    for command, *options in (
        ["report"],
        ["report", "--kernel", "faulty"],
        ["list"],
        ["who", "out[3]"],
        ["origin", "out[3]"],
        ["values", "--item", "3"],
        ["diff", str(SAMPLES / "cuda_sum.lanescope")],
        ["versions", str(SAMPLES / "cuda_sum.lanescope")],
    ):
        run_command([command, path, *options])
    said = capsys.readouterr().out
    assert not foreign(said.split("\n"))
    assert all(word in said for word in ("thread", "warp", "block", "`__syncthreads()`"))


def test_the_users_words_come_through_the_commands(tmp_path, capsys, monkeypatch):
    line = "dispatch[0] = threadIdx.x; // a work-group's  local memory" + ", and a unit" * 9
    source = f"__global__ void subgroup(int *dispatch, int queue) {{\n{line}\n}}"
    buffers = {"dispatch": {"count": 1}}
    with pytest.raises(InputError, match=r"subgroup.*queue|queue.*subgroup"):
        run(source, buffers=buffers)
    path = str(tmp_path / "two groups of.lanescope")
    save_trace(run(source, buffers=buffers, args={"queue": 1}, title="Groups"), path)
    for command, *options in (["report"], ["origin", "dispatch[0]"]):
        run_command([command, path, *options])
    said = capsys.readouterr().out
    assert said.startswith("Groups\n") and "Data race on dispatch in subgroup" in said
    assert "threadIdx.x = 63" in said
    assert said.count("// a work-g") == 2 and "// a block" not in said
    monkeypatch.setattr("sys.argv", ["lanescope", "who", path, "units"])
    assert main() == 2 and "'units'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("ours", "cudas"),
    [
        ("A compute unit holds 2 work-groups", "An SM holds 2 blocks"),
        ("Subgroups of a work-group: 3 dispatches", "Warps of a block: 3 launches"),
        ("Use `local memory`, not local memory", "Use `local memory`, not shared memory"),
        ("by-group, --groups, groups = 4, group.sync(), subgroup_width", None),
        ("unit = 3 in unit", None),
        ("it has no 'groups', nor \"a queue\"", None),
        ("A work-group's queue's size", "A block's stream's size"),
        ("It printed dispatch: twice", None),
        ("line 3: x++;\t// once a work-group", None),
        ("line 3: x++; // once a work-group", None),
    ],
)
def test_only_our_own_prose_is_reworded(ours, cudas):
    speech = Speech(is_cuda=True, quoted=["unit", "dispatch:", "  x++; // once a work-group"])
    assert speech(ours) == speech(cudas or ours) == (cudas or ours)
