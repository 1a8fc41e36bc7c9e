"""`record --capture` on Level Zero programs, and their replay."""

import numpy as np
import pytest

from lanescope.trace.api_trace import CommandKind
from tests.level_zero.support import ask, assert_kernels_match_the_drivers_log, record, scenario


def captured(name, folder, glob="*", number=5, **options):
    done = record(scenario(name, number), folder, {"capture": [glob], **options})
    assert done.logged("misuse") == []
    return done


def first_values(trace):
    """The first element of each capture's first buffer, before and after."""
    snapshots = [capture.snapshots[0] for capture in trace.captures]
    return [(int(s.before.view(np.int32)[0]), int(s.after.view(np.int32)[0])) for s in snapshots]


def replayed(done):
    out = done.path.with_name("replayed.lanescope")
    ask("replay", done.path, "-o", out)
    return out, [row for row in ask("list", out, "--json") if row["kind"] == "kernel"]


def test_a_pipeline_is_recorded_replayed_and_matches_its_device(tmp_path):
    done = captured("pipeline", tmp_path)
    assert done.trace.timing_disturbed
    assert done.problems == {}
    assert_kernels_match_the_drivers_log(done)
    upload, fill = done.trace.payloads
    assert upload.data.view(np.int32).tolist() == list(range(64))
    assert (fill.size_bytes, fill.data.tolist()) == (4, [0] * 4)

    out, kernels = replayed(done)
    assert [row["lanes"]["matches_device"] for row in kernels] == [True] * 3
    history = ask("who", out, "data[9]", "--json")
    assert [(write["by"], write["value"]) for write in history["writes"]] == [
        ("host", 9),
        ("kernel", 10),
    ]


@pytest.mark.parametrize(("name", "number"), [("shapes", 0), ("launches", 0), ("specialised", 9)])
def test_structures_offsets_local_memory_and_constants_replay(tmp_path, name, number):
    _, kernels = replayed(captured(name, tmp_path, number=number))
    assert {row["lanes"]["matches_device"] for row in kernels} == {True}


@pytest.mark.parametrize("name", ["repeat", "pile-up", "reset-first"])
def test_each_execution_of_a_list_has_its_own_contents(tmp_path, name):
    steps = [(11 * i + a, 11 * i + b) for i in range(5) for a, b in ((0, 1), (1, 11))]
    assert first_values(captured(name, tmp_path).trace) == steps


def test_events_that_the_host_signals_later_do_not_deadlock_it(tmp_path):
    assert first_values(captured("counters", tmp_path).trace) == [(i, i + 1) for i in range(20)]


def test_a_kernels_input_is_copied_after_what_it_waits_for(tmp_path):
    assert first_values(captured("wait-first", tmp_path).trace) == [(4, 4), (0, 4)]


@pytest.mark.parametrize(
    ("name", "expected"), [("pile-up", [(1, 11), (22, 23)]), ("immediate", [(1, 3), (10, 15)])]
)
def test_choosing_by_occurrence(tmp_path, name, expected):
    assert first_values(captured(name, tmp_path, "add", occurrences="2,5").trace) == expected


def test_choosing_by_name(tmp_path):
    done = captured("pipeline", tmp_path, "tw*")
    assert done.names([capture.command for capture in done.trace.captures]) == ["twice"]


def test_what_does_not_fit_the_budget_is_said(tmp_path):
    done = captured("repeat", tmp_path, budget_bytes=100)
    kept = [capture for capture in done.trace.captures if not capture.refusal]
    assert 0 < len(kept) < 10
    assert done.problems == {
        "Launches of add were not captured: it did not fit the size budget": 10 - len(kept)
    }


@pytest.mark.parametrize(("name", "reason"), [("native", "vendor binary"), ("indirect", "size")])
def test_what_cannot_be_replayed_says_why(tmp_path, name, reason):
    done = captured(name, tmp_path)
    assert reason in done.trace.captures[0].refusal
    assert len(done.rows(CommandKind.KERNEL)) == done.kernels_run
