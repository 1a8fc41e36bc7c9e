"""What is left on the screen when the user stops a task, and how it starts again."""

import pytest

from lanescope.gui.lane_common import fetch
from lanescope.gui.timeline import view as timeline
from lanescope.gui.view import EVERYTHING
from lanescope.replay.regions import find_element
from lanescope.session.tasks import Tasks
from tests.gui.driving import button, click, opened, press, queue_trace, words_in
from tests.gui.lane_views.looking import go, sample
from tests.sturdy.damage_v2 import V2
from tests.support import SAMPLES


@pytest.fixture
def stopping(window, monkeypatch):
    """Labels. The next task of each is stopped, as by the status bar's button."""
    labels, deliver = set(), Tasks.deliver

    def stop_first(tasks):
        for task in tasks.running:
            if task.label in labels:
                labels.remove(task.label)
                task.stop()
        deliver(tasks)

    monkeypatch.setattr(Tasks, "deliver", stop_first)
    monkeypatch.setattr(fetch, "is_small", lambda _: False)
    monkeypatch.setattr(fetch, "_QUICK_SECONDS", 0)
    monkeypatch.setattr(timeline, "_AT_ONCE_ROWS", 0)
    return labels


def test_each_view_says_that_it_was_stopped_and_then_draws_what_it_would_have(window, stopping):
    labels = {
        "cost": "Modelling its time",
        "grid": "Mapping the work-groups",
        "lanes": "Reading the lanes",
        "occupancy": "Reading the machine",
        "memory": "Indexing memory",
        "values": "Finding values",
        "writes": "Indexing writes",
        "origin": "Following the value back",
        "kernels": "Adding up kernels",
        "timeline": "Laying out the timeline",
        "code": "Counting",
    }
    opened(window, trace := sample("reduction"))
    go(window, address=find_element(trace, f"{trace.buffer_name(1)}[0]").address)
    for name, label in labels.items():
        view = window.workspace.views[name]
        window.workspace.show_view(name)
        window.context.flush()
        before = view.grab().toImage()
        stopping.add(label)
        view.start_afresh()
        view.invalidate(EVERYTHING)
        window.context.flush()
        assert "Stopped" in words_in(view), name
        click(window, button(view, "Start again"))
        assert view.shown_empty is None, name
        assert view.grab().toImage() == before, name


def test_a_step_also_starts_it_again(window, stopping):
    stopping.add("Running the work-group again")
    opened(window, V2 / "summary.lanescope")
    code = window.workspace.views["code"]
    assert "Stopped" in words_in(code)
    press(window, "Left")
    assert code.shown_empty is None and code.strip.focus is not None


def test_a_run_that_was_stopped_waits_for_its_key(window, stopping):
    opened(window, next(SAMPLES.rglob("fill_idx.spvasm")))
    editor = window.context.editor
    stopping.add("Simulating")
    press(window, "F5")
    assert "F5 runs it." in words_in(window.workspace.views["editor"])
    press(window, "F5")
    assert not editor.is_stale and not editor.is_waiting


def test_figures_of_the_whole_run_never_pass_for_those_of_a_range(window, stopping):
    opened(window, queue_trace([(0, 0, 1), (0, 2, 3)]))
    session = window.context.session
    stopping.add("Ranking")
    session.choose_range((0, 1000))
    window.context.flush()
    assert session.analysis.profile is None and "Stopped" in words_in(window.side)
    stopping.add("Summing up")
    session.choose_range((0, 2000))
    window.context.flush()
    assert session.time_range is None


def test_writes_can_be_painted_while_a_new_theme_waits_for_them(window, stopping):
    opened(window, trace := sample("reduction"))
    go(window, address=find_element(trace, f"{trace.buffer_name(1)}[0]").address)
    writes = window.workspace.views["writes"]
    window.toggle_theme()
    writes.flush()
    writes.grab()
    window.context.flush()
    assert writes.table.model().index(0, 0).data()
