"""The editor and the lessons, by mouse and keys."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox

from lanescope.cli import shot
from lanescope.gui import catalogue
from lanescope.gui.lessons import chooser
from lanescope.gui.lessons.markdown import html_of
from lanescope.gui.memory.traffic_caption import captions
from lanescope.lessons import lesson
from lanescope.lessons.measures import MEASURES, Run
from lanescope.lessons.reading import built_in_lessons, read_lesson
from lanescope.marking.markers import marker_for
from lanescope.marking.model import MarkOptions
from lanescope.replay.listing import first_step_with
from lanescope.sim.launch.reading import read_launch
from lanescope.spirv import compilers
from tests.gui import driving
from tests.gui.driving import words_in
from tests.gui.lane_views.looking import view
from tests.lessons.test_library import ANSWERS
from tests.support import SAMPLES

LEFT = Qt.MouseButton.LeftButton


def measure(window, name, argument=""):
    return MEASURES[name](Run(window.context.trace), argument)


@pytest.fixture
def editing(window, qtbot):
    qtbot.mouseClick(window.toolbar.buttons["simulate"], LEFT)
    window.context.flush()
    return window


def type_into(qtbot, window, key, text):
    window.workspace.show_view("launch")
    window.context.flush()
    entry = window.workspace.views["launch"].entries[key]
    entry.selectAll()
    qtbot.keyClicks(entry, text)
    qtbot.keyClick(entry, Qt.Key.Key_Return)
    window.run("run")
    window.context.flush()


def retype(qtbot, window, old, new):
    area = window.workspace.views["editor"].area
    area.moveCursor(area.textCursor().MoveOperation.Start)
    assert area.find(old)
    with qtbot.waitSignal(window.context.editor.ran, timeout=60_000):
        qtbot.keyClicks(area, new)
    window.context.flush()


def test_typing_runs_the_kernel_again_and_sets_it_beside_the_last_run(editing, qtbot):
    assert measure(editing, "value", "c[3]") == 3.5
    retype(qtbot, editing, "+ b[i]", "* b[i]")
    assert measure(editing, "value", "c[3]") == 1.5
    assert "other values in “c”" in editing.workspace.views["editor"].message.text()


def test_an_error_appears_at_its_line_and_the_last_run_stays(editing, qtbot):
    trace, editor = editing.context.trace, editing.workspace.views["editor"]
    retype(qtbot, editing, "b[i];", "b[j];")
    assert editor.area.faulty_lines == {7} and "must be declared" in editor.advice.text()
    assert editing.context.trace is trace
    retype(qtbot, editing, "b[j];", "b[i + 1];")
    assert editor.area.faulty_lines == {7} and measure(editing, "findings", "out-of-bounds") == 1


def test_the_controls_change_the_launch(editing, qtbot):
    type_into(qtbot, editing, "lanes", "16")
    type_into(qtbot, editing, "data.a", "10, 20, ...")
    type_into(qtbot, editing, "offset", "2")
    assert measure(editing, "lanes") == 16 and measure(editing, "written", "c") == 58
    assert measure(editing, "value", "c[2]") == 30.5
    assert len(editing.context.editor.outcomes) == 4


def test_an_absurd_work_size_gets_a_friendly_answer(editing, qtbot):
    type_into(qtbot, editing, "global", "100000x100000")
    assert "10,000,000,000 work-items" in editing.workspace.views["launch"].verdict.text()
    assert measure(editing, "items") == 64


def test_the_lane_in_focus_is_switched_off_and_on(editing, qtbot):
    editing.context.cursor.move(lane=5)
    for written in (59, 60):
        editing.setFocus()
        with qtbot.waitSignal(editing.context.editor.ran, timeout=60_000):
            qtbot.keyClick(editing, Qt.Key.Key_X)
        assert measure(editing, "written", "c") == written


def test_edits_are_not_lost_without_asking(editing, qtbot, monkeypatch, tmp_path):
    retype(qtbot, editing, "+ b[i]", "- b[i]")
    answers = iter([QMessageBox.StandardButton.Cancel, QMessageBox.StandardButton.Save])
    monkeypatch.setattr(QMessageBox, "exec", lambda *_: next(answers))
    monkeypatch.setattr(editing.saver, "ask_where", lambda *_: tmp_path / "mine.toml")
    assert not editing.close() and editing.context.editor.unsaved
    editing.opener.open(SAMPLES / "matmul.lanescope")
    editing.context.flush()
    assert editing.context.editor.launch is None
    assert b"a[i] - b[i]" in read_launch(tmp_path / "mine.toml").dispatches[0].program.content


def test_a_sample_and_a_bare_kernel_can_be_edited(window, tmp_path):
    window.opener.open(SAMPLES / "matmul.lanescope")
    window.context.flush()
    window.run("simulate")
    window.context.flush()
    assert "tile_a" in window.workspace.views["editor"].area.toPlainText()
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }"
    )
    window.opener.open(tmp_path / "k.cl")
    window.context.flush()
    assert measure(window, "value", "p[3]") == 67 and window.context.editor.launch


def answer(qtbot, window, text):
    panel = window.lesson_tabs.panel
    if panel.entry is not None:
        panel.entry.selectAll()
        qtbot.keyClicks(panel.entry, text)
    elif text:
        qtbot.mouseClick(panel.choices[text], LEFT)
    press(qtbot, window, "Find out" if "Find out" in panel.buttons else "Check")
    return window.context.lesson.marks[window.context.lesson.index].right


def press(qtbot, window, button):
    qtbot.mouseClick(window.lesson_tabs.panel.buttons[button], LEFT)
    window.context.flush()


@pytest.mark.parametrize("number", [0, 3, 8])
def test_a_lesson_is_played_through_in_the_window(window, qtbot, number):
    lesson = built_in_lessons()[number]
    qtbot.mouseClick(window.choose_lesson().entries[number], LEFT)
    window.context.flush()
    for index, (step, right) in enumerate(
        zip(lesson.steps, ANSWERS[lesson.path.stem], strict=True)
    ):
        if step.goals:
            assert not answer(qtbot, window, "")
            press(qtbot, window, "Hint")
            press(qtbot, window, "Show the solution")
        else:
            assert not answer(qtbot, window, next(iter(step.choices.keys() - {right}), "999"))
        assert answer(qtbot, window, right)
        if index + 1 < len(lesson.steps):
            press(qtbot, window, "Next")


def test_a_learners_own_solution_counts_and_is_kept(window, qtbot):
    window.opener.begin_lesson(built_in_lessons()[3])
    window.context.flush()
    window.context.lesson.go_to(2)
    window.context.flush()
    retype(qtbot, window, "data[i] =", "if (i >= n) return; data[i] =")
    assert answer(qtbot, window, "")
    press(qtbot, window, "Next")
    qtbot.mouseClick(window.lesson_tabs.panel.back, LEFT)
    window.context.flush()
    assert "return;" in window.workspace.views["editor"].area.toPlainText()


def test_the_cursor_follows_a_steps_access_through_edits_until_it_is_moved(window, qtbot):
    state, cursor = window.context.lesson, window.context.cursor
    state.begin(built_in_lessons()[5])
    window.context.flush()
    state.go_to(2)
    window.context.flush()
    first = cursor.step
    retype(qtbot, window, "x * 8 + y", "x * 4 + x * 4 + y")
    assert cursor.step == first_step_with(cursor.dispatch, "m[at] =") > first
    cursor.move(step=3)
    retype(qtbot, window, "x * 4 + x * 4", "x * 8")
    assert cursor.step == 3


def test_the_list_keeps_its_own_words_beside_a_cuda_kernel(window):
    driving.opened(window, SAMPLES / "cuda_mask.lanescope")
    assert "sixteen work-items" in words_in(window.choose_lesson())


def test_a_lesson_that_is_written_for_cuda_is_not_reworded(window, tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'title = "Search"\n[[step]]\ntitle = "One"\ntext = "Take an item from the queue."\n'
        'launch = { program = "k.cu", source = "__global__ void k() {}", groups = 1 }'
    )
    window.opener.open(path)
    window.context.flush()
    assert "an item from the queue" in words_in(window.lesson_tabs.panel)
    assert "warp" in window.action["scope"].text()


def test_progress_is_kept_without_asking_and_can_be_handed_in(window, qtbot, monkeypatch, tmp_path):
    window.context.lesson.remembers = True
    state = begin(window, 3)
    assert answer(qtbot, window, "4")
    state.go_to(2)
    window.context.flush()
    view(window, "editor")
    retype(qtbot, window, "data[i] =", "if (n > i) data[i] =")
    assert answer(qtbot, window, "")
    monkeypatch.setattr(QMessageBox, "exec", lambda *_: pytest.fail("it asked"))
    begin(window, 0)
    assert begin(window, 3).index == 1 and "2 of 4 done" in words_in(window.choose_lesson())
    state.go_to(2)
    window.context.flush()
    assert b"n > i" in window.context.editor.launch.dispatches[0].program.content

    monkeypatch.setattr(window.saver, "ask_where", lambda *_: tmp_path / "mine.toml")
    assert window.unsaved.hand_in()
    result = marker_for(state.lesson.path, MarkOptions()).mark(tmp_path / "mine.toml")
    assert (result.objection.steps, result.right, result.asked) == ((2, 4), 2, 4)


def test_progress_that_cannot_be_kept_is_asked_about_once(window, qtbot, monkeypatch, tmp_path):
    window.context.lesson.remembers = True
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    state = begin(window, 3)
    state.go_to(2)
    window.context.flush()
    view(window, "editor")
    retype(qtbot, window, "data[i] =", "if (n > i) data[i] =")
    state.go_to(3)
    window.context.flush()
    answers = iter([QMessageBox.StandardButton.Cancel, QMessageBox.StandardButton.Save])
    monkeypatch.setattr(QMessageBox, "exec", lambda *_: next(answers))
    monkeypatch.setattr(window.saver, "ask_where", lambda *asked: tmp_path / f"{asked[2]}.toml")
    assert not window.close() and window.unsaved.may_discard()
    assert "n > i" in (tmp_path / "4_guards_and_bounds_answers.toml").read_text()


def test_a_halted_run_points_out_the_work_items_at_fault(window):
    begin(window, 3).go_to(1)
    window.context.flush()
    window.context.editor.edit(replace(window.context.editor.launch, halt_on_fault=True), "halt")
    window.run("run")
    window.context.flush()
    assert window.context.cursor.place.lane == 20
    assert view(window, "memory").canvas.traffic.refused == [20, 21, 22, 23]


def test_a_broken_lesson_file_leaves_the_trace_open(editing, tmp_path):
    trace, path = editing.context.trace, tmp_path / "mine.toml"
    path.write_text(built_in_lessons()[1].path.read_text().replace("ticks <", "tiks <"))
    said = []
    editing.context.failed.connect(said.append)
    editing.opener.open(path)
    assert "step 1" in said[0] and "ticks" in said[0] and editing.context.trace is trace


def begin(window, lesson):
    window.opener.begin_lesson(built_in_lessons()[lesson] if isinstance(lesson, int) else lesson)
    window.context.flush()
    return window.context.lesson


def test_a_lesson_is_chosen_and_answered_by_keys_alone(window, qtbot):
    dialog = window.choose_lesson()
    for key in [Qt.Key.Key_Down] * 5 + [Qt.Key.Key_Return]:
        qtbot.keyClick(dialog.focusWidget(), key)
    window.context.flush()
    state = window.context.lesson
    assert state.lesson is built_in_lessons()[5]
    driving.type_text(window, "4")
    driving.press(window, "Return")
    assert state.marks[0].right
    traffic = view(window, "memory").canvas.traffic
    assert captions(traffic)[0].startswith("8 lanes load from in: 4 sectors")
    driving.press(window, "Return")
    assert state.index == 1 and window.focusWidget() is window.lesson_tabs.panel.entry


def test_an_answer_that_comes_before_the_first_run_is_set_beside_that_run(window):
    window.opener.begin_lesson(built_in_lessons()[1])
    window.context.lesson.submit("Nearly twice as long")
    window.context.flush()
    assert window.context.lesson.marks[0].right


def test_a_trace_that_will_not_open_is_not_marked_as_if_it_had(window, tmp_path):
    text = built_in_lessons()[8].path.read_text().replace("out_of_order_nvidia", "lost")
    (tmp_path / "mine.toml").write_text(text)
    state = begin(window, read_lesson(tmp_path / "mine.toml"))
    state.go_to(1)
    for _ in range(2):
        window.context.flush()
        state.submit("1")
    window.context.flush()
    assert "small_kernels_lost" in state.notice and not state.marks


def test_a_lesson_begun_while_presenting_has_its_text(window):
    window.toggle_presenting()
    begin(window, 0)
    assert window.lesson_tabs.panel.isVisible()


def test_with_no_compiler_the_list_and_the_views_say_so(window, monkeypatch):
    monkeypatch.delenv("LANESCOPE_LLVM", raising=False)
    for module in (compilers, chooser):
        monkeypatch.setattr(module, "find_opencl_compiler", lambda: None)
    dialog = window.choose_lesson()
    assert "lanescope[compiler]" in words_in(dialog)
    dialog.reject()
    begin(window, read_lesson(built_in_lessons()[1].path))
    for name in ("code", "lanes", "memory"):
        assert "needs clang" in words_in(view(window, name))


def test_restyling_under_the_caret_makes_no_run(editing, qtbot):
    type_into(qtbot, editing, "global", "32")
    editing.workspace.views["launch"].entries["global"].setFocus()
    qtbot.keyClicks(editing.focusWidget(), "0")
    editing.toggle_presenting()
    editing.context.flush()
    editor_session = editing.context.editor
    assert [each.change for each in editor_session.outcomes] == [
        "",
        "work size 32",
    ] and not editor_session.is_stale


def test_hardware_from_a_file_stays_on_offer(editing, monkeypatch, tmp_path):
    (tmp_path / "toy.toml").write_text("subgroup_width = 4")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "toy.toml"), ""))
    for name, lanes in (("From a file…", 4), ("h100", 32), ("toy", 4)):
        box = view(editing, "launch").entries["device"]
        box.textActivated.emit(box.itemText(box.findText(name)))
        editing.run("run")
        editing.context.flush()
        assert measure(editing, "lanes") == lanes


def test_a_lane_is_switched_off_in_the_dispatch_in_sight(editing):
    editor_session = editing.context.editor
    (spec,) = editor_session.launch.dispatches
    editor_session.edit(
        replace(editor_session.launch, dispatches=[replace(spec, repeat=2), spec]), "twice more"
    )
    editing.run("run")
    editing.context.flush()
    editing.context.cursor.move(step=editing.context.trace.steps.count, lane=5)
    editing.run("switch_lane")
    assert [each.items_off for each in editor_session.launch.dispatches] == [[], [(5,)]]


def test_lessons_and_shots_name_the_views_that_there_are():
    entries = (*catalogue.VIEWS, *catalogue.PAGES)
    simulated = [each for each in entries if not (each.needs_times or each.needs_stacks)]
    assert set(lesson.VIEWS) == {entry.name for entry in simulated}
    pages = {"window", "roofline", "versions", "compare"}
    assert set(shot.VIEWS) == pages | {each.name for each in entries if not each.needs_launch}


def test_a_lessons_markdown_keeps_code_and_loads_nothing():
    html = html_of("**Add** 2*i + 3*j in __shared__.\n<img src=a> ![b](/c.png) [d](file:///e)")
    assert "<strong>Add</strong> 2*i + 3*j in __shared__." in html
    assert "<img" not in html and "<a " not in html


def test_a_comment_of_several_lines_is_coloured_as_one(editing):
    area = view(editing, "editor").area
    area.setPlainText("int a; /* one\nint b;\nint c; */ int d;\n// /* no\nint e;")
    lines = map(area.document().findBlockByNumber, range(5))
    ranges = [each.layout().formats()[0] for each in lines]
    firsts = [each.format.foreground().color() for each in ranges]
    assert [each == firsts[1] for each in firsts] == [False, True, True, True, False]
