"""`record --capture` on Level Zero programs, and their replay."""

from dataclasses import replace

import numpy as np
import pytest

from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import replay_trace
from lanescope.trace.api_trace import CommandKind
from tests.level_zero.support import (
    ask,
    assert_kernels_match_the_drivers_log,
    record,
    scenario,
    with_modules,
)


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


def test_only_changes_are_stored_and_a_new_kernel_comes_before_repeats(tmp_path):
    """Each launch changes one chunk of the sixteen in its mebibyte of noise."""
    command = with_modules("latecomer", "kernels.cl", number=40)
    done = record(command, tmp_path, {"capture": ["*"], "budget_bytes": 2 << 20})
    kept = done.names([each.command for each in done.trace.captures if not each.refusal])
    assert 10 < kept.count("slow") < 40
    assert kept[-1] == "add"
    assert done.path.stat().st_size < 2.1 * 2**20


def test_a_launch_of_unknown_size_says_why_it_cannot_be_replayed(tmp_path):
    done = captured("indirect", tmp_path)
    assert "size" in done.trace.captures[0].refusal
    assert len(done.rows(CommandKind.KERNEL)) == done.kernels_run


def verdicts(done):
    out = done.path.with_name("replayed.lanescope")
    return [row["verdict"] for row in ask("replay", done.path, "-o", out, "--json")]


def test_a_modules_own_binary_is_replayed_from_its_spirv(tmp_path):
    assert verdicts(captured("native", tmp_path)) == ["identical"]


def test_an_argument_without_a_value_is_zero(tmp_path):
    assert verdicts(captured("no-value", tmp_path)) == ["identical"]


def test_a_binary_from_an_earlier_process_is_replayed_from_its_spirv(tmp_path):
    """The tracer has no signature then, and goes by the arguments' looks."""
    program, module, *_ = scenario("pipeline")
    script = '"$0" "$1" save-native && "$0" "$1" load-native'
    done = record(["sh", "-c", script, program, module], tmp_path, {"capture": ["*"]})
    assert verdicts(done) == ["identical"] * 4


@pytest.mark.parametrize(
    ("changed", "lag_ns", "agreement"),
    [(256, 10**11, "IDENTICAL"), (256, 0, "DIFFERENT"), (255, 10**11, "DIFFERENT")],
)
def test_only_what_a_fill_wrote_beside_a_kernel_is_left_out(tmp_path, changed, lag_ns, agreement):
    trace = captured("halves", tmp_path).trace
    (snapshot,) = trace.captures[0].snapshots
    after = snapshot.after.copy()
    after[changed:] = 7
    trace.captures[0].snapshots = [replace(snapshot, after=after, lag_ns=lag_ns)]
    verdict = replay_trace(trace, ReplayOptions()).replayed[0].verdict
    assert verdict.agreement.name == agreement
    assert verdict.coverage.compared_bytes == (256 if lag_ns else 512)
    assert ("another command wrote meanwhile" in verdict.message) == bool(lag_ns)


def test_memory_behind_pointers_is_captured_and_nothing_else(tmp_path):
    done = record(
        with_modules("pointers", "pointers.cl"),
        tmp_path,
        {"capture": ["*"]},
    )
    assert done.logged("misuse", "copied-by-host") == []
    (capture,) = done.trace.captures
    assert sorted(each.size_bytes for each in capture.snapshots) == [16, 16, 256, 256, 256]
    assert verdicts(done) == ["identical"]


def test_snapshots_say_when_they_were_taken(tmp_path):
    done = captured("synchronous", tmp_path, number=1)
    (snapshot,) = done.trace.captures[0].snapshots
    before, kernel, after = done.logged("copy", "kernel")
    began, ended = done.logged("timestamp")
    assert began["start_ns"] < before["start_ns"] < after["end_ns"] < ended["start_ns"]
    assert snapshot.lead_ns == pytest.approx(kernel["start_ns"] - began["start_ns"], abs=110)
    assert snapshot.lag_ns == pytest.approx(ended["start_ns"] - kernel["end_ns"], abs=110)


def test_a_linked_module_is_replayed_with_its_library(tmp_path):
    done = record(with_modules("linked", "caller.cl", "callee.cl"), tmp_path, {"capture": ["*"]})
    assert verdicts(done) == ["identical"] * 2
    program = done.trace.programs[done.trace.shapes.program[0]]
    assert [unit.options for unit in program.units] == ["-ze-opt-level=1", "-ze-opt-level=2"]


def test_modules_that_are_linked_later_are_replayed_together(tmp_path):
    command = with_modules("linked-later", "caller.cl", "callee.cl")
    assert verdicts(record(command, tmp_path, {"capture": ["*"]})) == ["identical"]


def test_kernels_of_one_name_are_counted_by_module(tmp_path):
    command = with_modules("same-name", "kernels.cl", "specialised.spvasm")
    done = record(command, tmp_path, {"capture": ["add"], "occurrences": "2"})
    assert [each.command for each in done.trace.captures] == done.kernels[1::2].tolist()


@pytest.mark.parametrize(("name", "number"), [("hang", 0), ("hang", 1), ("crash", 0)])
def test_a_kernel_that_never_ended_has_its_inputs(tmp_path, name, number):
    command = with_modules(name, "pointers.cl", number=number)
    done = record(command, tmp_path, {"capture": ["*"]}, status=3)
    (snapshot,) = done.trace.captures[-1].snapshots
    assert (snapshot.before.view(np.int32)[5], snapshot.after) == (77, None)
    out = tmp_path / "replayed.lanescope"
    ask("replay", done.path, "-o", out)
    errors = [
        f["kind"] for f in ask("report", out, "--json")["findings"] if f["severity"] == "error"
    ]
    assert ("deadlock" if name == "hang" else "out-of-bounds") in errors
