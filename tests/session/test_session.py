"""A trace is opened, analysed, replayed, saved and edited, and a lesson taken, with no window."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from itertools import groupby

import pytest

from lanescope.devices.model import load_device
from lanescope.diagnose.replaying import replay
from lanescope.files import open_trace
from lanescope.lessons.reading import built_in_lessons
from lanescope.session.editor import EditorSession
from lanescope.session.gathering import Source
from lanescope.session.lesson_state import LessonState
from lanescope.session.session import Session
from lanescope.session.versions import Versions
from lanescope.sim.captured.options import ReplayOptions
from tests.support import SAMPLES

FAULTY = SAMPLES / "shared_slot.lanescope"
CAPTURED = SAMPLES / "warp_sum_nvidia.lanescope"


@pytest.fixture
def session():
    made = Session()
    yield made
    made.tasks.close()


def test_it_imports_no_qt():
    code = "import sys, lanescope.session.lesson_state; sys.exit('PySide6' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_the_analysis_arrives_in_order_and_leads_to_the_error(session):
    analysis, seen = session.analysis, []
    parts = ("summary", "causes", "findings")
    analysis.changed.connect(
        lambda: seen.append([name for name in parts if getattr(analysis, name) is not None])
    )
    session.show(open_trace(FAULTY), FAULTY)
    session.tasks.wait()
    assert [each for each, _ in groupby(seen)] == [list(parts[:count]) for count in range(4)]
    assert not analysis.is_running
    assert session.finding.severity == "error" and session.cursor.step == session.finding.step


def test_a_user_who_has_moved_is_left_there(session):
    session.show(open_trace(FAULTY))
    session.go_to_step(1)
    session.tasks.wait()
    assert session.analysis.findings and session.finding is None and session.cursor.step == 1


def test_a_trace_opened_meanwhile_is_not_led_to_the_last_ones_finding(session):
    session.show(open_trace(FAULTY))
    session.open(open_trace(FAULTY), keep_place=True)
    session.tasks.wait()
    assert session.analysis.findings and session.finding is None


def test_a_stopped_analysis_says_so_and_starts_again(session):
    session.open(open_trace(FAULTY))
    session.tasks.cancel_all()
    session.tasks.deliver()
    assert session.analysis.findings is None and not session.analysis.is_running
    session.analysis.start()
    session.tasks.wait()
    assert session.analysis.findings


def test_closing_forgets_everything(session):
    session.show(open_trace(FAULTY), FAULTY)
    session.tasks.wait()
    session.close_trace()
    assert not session.is_open and not len(session.trace.commands)
    assert session.path is session.finding is session.analysis.findings is None


def test_replayed_lanes_are_unsaved_until_a_save_works(session, tmp_path):
    mine, errors = tmp_path / "mine.lanescope", []
    shutil.copy(CAPTURED, mine)
    session.failed.connect(errors.append)
    session.show(open_trace(mine), mine)
    assert not session.has_unsaved_lanes
    result = replay(session.trace, ReplayOptions())
    session.show_replayed(result.trace, {each.command for each in result.replayed})
    session.save(mine / "in a file.lanescope")
    session.tasks.wait()
    assert len(errors) == 1 and session.has_unsaved_lanes and session.path == mine
    session.save(saved := tmp_path / "saved.lanescope")
    session.tasks.wait()
    assert not session.has_unsaved_lanes and session.path == saved
    assert len(open_trace(saved).dispatches) == len(result.replayed)


def test_an_edit_runs_when_it_is_due_and_another_trace_ends_the_editing(session):
    editor, delays = EditorSession(session), []
    editor.run_due.connect(delays.append)
    editor.open(built_in_lessons()[0].steps[1].start)
    session.tasks.wait()
    editor.type_in("global", "3")
    assert editor.apply_typed() and editor.has_edits and editor.is_waiting and delays == [0]
    editor.run_if_due()
    session.tasks.wait()
    assert session.trace.dispatches[0].geometry.item_count == 3 and not editor.is_waiting
    session.open(open_trace(FAULTY))
    assert editor.launch is None and not editor.has_edits


def test_a_cancelled_run_leaves_nothing_behind(session, monkeypatch):
    editor, left = EditorSession(session), threading.Event()

    def slow_kernels(launch, index):
        assert left.wait(30)
        return ["stale"]

    monkeypatch.setattr("lanescope.session.editor.kernels_of", slow_kernels)
    editor.open(built_in_lessons()[0].steps[1].start)
    session.open(open_trace(FAULTY))
    left.set()
    session.tasks.wait()
    session.tasks.close()  # which waits for the cancelled one too
    assert editor.kernels == []


def test_a_lessons_choice_is_marked(session):
    state = LessonState(session, EditorSession(session))
    state.begin(built_in_lessons()[2])
    for answer, right in (("It doubles", False), ("It stays the same", True)):
        state.submit(answer)
        session.tasks.wait()
        assert state.marks[0].right == right


def test_versions_that_are_asked_for_meanwhile_all_arrive(session):
    versions = Versions(session.tasks, lambda version: None)
    for name in ("reduction", "fill_idx"):
        versions.add([Source(SAMPLES / f"{name}.lanescope", name)])
    session.tasks.wait()
    assert [each.name for each in versions.shown] == ["reduction", "fill_idx"]


def test_a_version_that_is_removed_while_all_are_remodelled_stays_away(session):
    versions = Versions(session.tasks, lambda version: None)
    launch = built_in_lessons()[0].steps[1].start
    versions.add([Source(launch, "a"), Source(replace(launch), "b")])
    session.tasks.wait()
    versions.model_on(load_device("h200"))
    versions.remove(versions.shown[0])
    session.tasks.wait()
    assert [(each.name, each.kernel.device) for each in versions.shown] == [("b", "h200")]
