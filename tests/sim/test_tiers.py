"""Which dispatches keep a summary, their budgets, and what can be done with one."""

import zipfile
from dataclasses import replace

import numpy as np
import pytest

import lanescope
from lanescope.cli.main import main
from lanescope.diagnose.findings import coverage, unchecked
from lanescope.diagnose.queues.footprints import footprints
from lanescope.diagnose.replaying import replay
from lanescope.files import open_trace
from lanescope.sim import details, engine, simulator, tiers
from lanescope.sim.batches import running
from lanescope.sim.batches.engine import NumpyEngine
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.job import DefaultBytes
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.toml_writer import save_launch
from lanescope.trace.errors import InputError
from lanescope.trace.file import save_trace
from tests.replay.kernels import run, zeros
from tests.sim.interpreter.test_stopping import WAIT_FOR_LAST
from tests.support import SAMPLES, lanescope_json

LOOP = """kernel void k(global int *a, int n) {
    int i = get_global_id(0);
    for (int k = 0; k != n; k++)
        a[i] += %s;
}"""


def looped(trips, items=64, adds="k", **launch):
    return run(LOOP % adds, items, 8, buffers=zeros(items, "a"), args={"n": trips}, **launch)


@pytest.fixture
def small_is_tiny(monkeypatch):
    monkeypatch.setattr(tiers, "SMALL_ACCESSES", 64 * 2 * 10)


@pytest.mark.parametrize("trial_items", [0, 1000])
def test_the_stated_count_decides(small_is_tiny, monkeypatch, trial_items):
    monkeypatch.setattr(tiers, "_TRIAL_ITEMS", trial_items)
    (small,), (large,) = looped(10).dispatches, looped(11).dispatches
    assert (small.schedule, small.summary, len(small.accesses)) == ("lockstep", None, 1280)
    assert (large.schedule, large.summary.final[0].view(np.int32)[5]) == ("by-group", 55)
    assert lanescope.at(looped(10)).memory("a").values[5] == 45


@pytest.mark.parametrize("asked", [{"schedule": "lockstep"}, {"max_bytes": 2 << 30}])
def test_asking_keeps_the_full_record(small_is_tiny, asked):
    assert looped(11, **asked).dispatches[0].schedule == "lockstep"


def test_a_saved_launch_keeps_what_was_asked_and_no_more(tmp_path):
    launch, path = read_launch(SAMPLES / "sources" / "matmul.toml"), tmp_path / "a.toml"
    for changes in ({}, {"schedule": "lockstep"}, {"max_bytes": 2 << 30}):
        save_launch(replace(launch, **changes), path)
        assert {key for key in ("schedule", "max_bytes") if key in path.read_text()} == {*changes}


def test_a_group_that_spins_on_a_later_one_goes_back_to_lockstep(monkeypatch):
    monkeypatch.setattr(tiers, "SMALL_ISSUED", 0)
    monkeypatch.setattr(engine, "GROUP_WORK", 20_000)
    counting = WAIT_FOR_LAST.replace("while (*flag == 0) {}", "while (*flag == 0) out[8]++;")
    for source in (WAIT_FOR_LAST, counting):
        trace = run(source, 80, 8, buffers=zeros(1, "flag") | zeros(9, "out"))
        (dispatch,) = trace.dispatches
        assert (dispatch.schedule, dispatch.faults, trace.problems) == ("lockstep", [], [])


def test_a_run_that_does_not_end_leaves_a_small_trace_with_its_loop(monkeypatch, tmp_path):
    monkeypatch.setattr(engine, "GROUP_WORK", 8 * 200_000)
    monkeypatch.setattr(tiers, "SMALL_ISSUED", 100_000)
    save_trace(looped(-1), path := tmp_path / "endless.lanescope")
    trace = open_trace(path)
    (dispatch,), (problem,) = trace.dispatches, trace.problems
    assert "default step budget" in problem.message and "line 3" in problem.message
    assert 200_000 <= dispatch.step_count < 200_020 and path.stat().st_size < 50_000
    last = simulator.detail_of_step(dispatch, dispatch.step_count)
    assert last.code.line[last.code_at(dispatch.step_count)] in (3, 4)
    assert "only in part" in unchecked(trace)


def test_a_dispatch_has_a_budget_besides_its_groups(monkeypatch):
    monkeypatch.setattr(engine, "DISPATCH_ISSUED", 1000)
    (dispatch,) = looped(10, 640, schedule="by-group").dispatches
    issued = dispatch.summary.groups.issued
    assert "default step budget" in dispatch.stopped
    assert issued[-1] == 0 and issued[:-2].sum() < 1000 <= issued.sum()


def test_endless_printing_stops(monkeypatch):
    monkeypatch.setattr(engine, "MAX_PRINTED_BYTES", 10_000)
    (dispatch,) = looped(-1, adds='printf("0123456789")', schedule="by-group").dispatches
    assert "size budget" in dispatch.stopped and len(dispatch.printed) < 200_000


def test_default_budgets_are_each_dispatchs_own(monkeypatch):
    def repeated(max_bytes):
        launch = read_launch(SAMPLES / "sources" / "matmul.toml")
        launch.dispatches[0].repeat, launch.max_bytes = 4, max_bytes
        return [(d.schedule, bool(d.stopped)) for d in lanescope.simulate(launch).dispatches]

    whole, summarised = ("lockstep", False), ("by-group", False)
    assert repeated(DefaultBytes(700_000)) == [whole, whole, summarised, summarised]
    assert repeated(700_000) == [whole, ("lockstep", True)]


def test_a_step_budget_that_lockstep_would_keep_to_is_enough(small_is_tiny):
    steps = looped(11, schedule="lockstep").steps.count
    assert not looped(11, max_steps=steps).problems
    assert looped(-1, max_steps=5000).steps.count == 5000
    assert looped(11, max_steps=steps + 3, schedule="by-group").steps.count == steps + 3


def test_numpy_says_what_it_could_not_screen(monkeypatch):
    monkeypatch.setattr(tiers, "chosen_engine", NumpyEngine)
    expected = looped(3000, 16, schedule="by-group").dispatches[0].summary
    monkeypatch.setattr(running, "PART_BYTES", 10_000)
    monkeypatch.setattr(running, "GROUP_BYTES", 100_000)
    trace = looped(3000, 16, schedule="by-group")
    summary = trace.dispatches[0].summary
    assert (expected.unscreened_groups, summary.unscreened_groups) == (0, 2)
    assert coverage(trace).too_long_to_screen == 1 and "C compiler" in unchecked(trace)
    for table in ("counters", "groups", "sites", "writers"):
        for name, column in getattr(expected, table).columns().items():
            assert np.array_equal(getattr(getattr(summary, table), name), column), name


def test_a_script_gets_the_full_tables_and_they_are_not_saved(small_is_tiny, tmp_path):
    save_trace(looped(11), first := tmp_path / "first.lanescope")
    trace = open_trace(first)
    (dispatch,) = trace.dispatches
    assert "_full_record" not in vars(dispatch)
    assert len(dispatch.accesses) == 64 * 2 * 11 and dispatch.batches.step[-1] < trace.steps.count
    assert dispatch.runs.length.sum() == dispatch.step_count
    assert dispatch.lanes_of(dispatch.run_at(dispatch.step_count)).tolist() == [*range(56, 64)]
    save_trace(trace, again := tmp_path / "again.lanescope")
    assert zipfile.ZipFile(again).namelist() == zipfile.ZipFile(first).namelist()


def test_full_tables_that_are_too_large_are_refused(small_is_tiny, monkeypatch):
    monkeypatch.setattr(details, "DEFAULT_MAX_BYTES", 1000)
    with pytest.raises(InputError, match=r"full tables of k would take about .* --max-bytes"):
        _ = looped(11).dispatches[0].accesses


def test_commands_need_no_full_tables(small_is_tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(simulator, "full_record", None)
    a, b, out = (tmp_path / f"{name}.lanescope" for name in ("a", "b", "out"))
    save_trace(looped(11), a)
    save_trace(looped(11, adds="k + (i == 43)"), b)
    save_trace(looped(11, schedule="lockstep"), out)
    (ours,), (theirs,) = (lanescope_json("list", each) for each in (a, out))
    assert (ours["lanes"]["schedule"], theirs["lanes"]["schedule"]) == ("by-group", "lockstep")
    assert (ours["duration_ns"], ours["lanes"]["issued"]) == (
        theirs["duration_ns"],
        theirs["lanes"]["issued"],
    )
    report = lanescope_json("report", a, "--require-lanes")
    assert (report["problems"], report["coverage"]["checked"]) == ([], 1)
    for words in (
        ["export", a, "-o", tmp_path / "a.json"],
        ["export", a, "-o", tmp_path / "a.csv"],
        ["export", a, "--strip", "-o", out],
        ["export", a, "--from", "0ns", "--to", "1s", "-o", out],
    ):
        assert main([str(each) for each in words]) == 0
    assert open_trace(out).dispatches[0].summary
    first = lanescope.diff(a, b).first_difference
    assert (first.index, first.writer.work_item, first.writer.line) == (43, (43, 0, 0), 4)


def test_a_replay_has_the_same_verdicts_and_footprints(monkeypatch, tmp_path):
    monkeypatch.setattr(simulator, "full_record", None)
    captured = open_trace(SAMPLES / "edges_pocl.lanescope")
    whole, summarised = (
        replay(captured, ReplayOptions(schedule=each)).trace for each in ("lockstep", "by-group")
    )
    assert [d.verdict for d in summarised.dispatches] == [d.verdict for d in whole.dispatches]
    (ours, replaced), (theirs, expected) = footprints(summarised), footprints(whole)
    assert replaced.any() and replaced.tolist() == expected.tolist()
    for column in ours.schema:
        assert getattr(ours, column).tolist() == getattr(theirs, column).tolist()
    save_trace(summarised, path := tmp_path / "a.lanescope")
    assert main(["merge", str(path), str(path), "-o", str(tmp_path / "b.lanescope")]) == 0
    merged = open_trace(tmp_path / "b.lanescope").dispatches
    assert len(merged) == 2 * len(whole.dispatches) and all(each.summary for each in merged)
