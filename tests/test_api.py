"""`import lanescope`."""

import doctest
import subprocess
import sys
from dataclasses import replace

import pytest

import lanescope
from tests.support import ROOT, SAMPLES, lanescope_json

CAPTURED = ROOT / "tests" / "fixtures" / "v1" / "captured.lanescope"


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_examples_of_the_python_api_run_as_written(monkeypatch):
    monkeypatch.chdir(SAMPLES)
    page = ROOT / "docs/python-api.md"
    failed, tried = doctest.testfile(str(page), module_relative=False)
    assert (failed, tried) == (0, page.read_text().count(">>> "))


def test_it_loads_lazily_and_without_qt():
    assert "numpy" not in python("import sys, lanescope; print(*sys.modules)")
    loaded = python("import sys; from lanescope import *; print(*sys.modules)")
    assert "numpy" in loaded
    assert not [name for name in loaded if "PySide" in name or "sim.interpreter" in name]
    with pytest.raises(AttributeError):
        _ = lanescope.nothing


def test_a_path_does_as_well_as_a_trace():
    path = SAMPLES / "local_fence.lanescope"
    reported = [each["message"] for each in lanescope_json("report", path)["findings"]]
    for given in (path, str(path), lanescope.open(path)):
        assert [each.message for each in lanescope.findings(given)] == reported != []
    with pytest.raises(lanescope.InputError, match="missing"):
        lanescope.findings("missing.lanescope")


def test_simulating_saves_only_when_asked(tmp_path):
    launch, saved = SAMPLES / "sources/fill_idx.toml", tmp_path / "t.lanescope"
    trace = lanescope.simulate(launch, saved, device="h100", schedule="random")
    assert isinstance(trace, lanescope.Trace)
    (dispatch,) = lanescope.open(saved).dispatches
    assert (dispatch.geometry.width, dispatch.schedule) == (32, "random")
    assert lanescope.at(trace).memory("buf0").values.tolist() == list(range(16))


def test_replaying_gives_lanes_and_verdicts():
    assert "not checked" in repr(lanescope.findings(CAPTURED))
    replayed = lanescope.replay_kernels(CAPTURED)
    assert replayed.dispatches[0].verdict.differing_elements == 4
    assert "data-race" in [each.kind for each in lanescope.findings(replayed)]
    with pytest.raises(lanescope.InputError, match="no captured kernel is called x"):
        lanescope.replay_kernels(CAPTURED, kernel="x")


def test_recording_a_real_program(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = tmp_path / "tiny kernels"
    source = ROOT / "tests/benchmarks/programs/tiny_kernels.c"
    subprocess.run(["cc", source, "-o", program, "-lOpenCL"], check=True, timeout=60)
    trace = lanescope.record([program, "3", "1"], capture="*", driver="pocl", timeout_s=100)
    assert trace.details["exit_status"] == 0
    verdicts = [each.verdict.agreement for each in lanescope.replay_kernels(trace).dispatches]
    assert verdicts == ["identical"] * len(trace.captures) != []
    assert list(tmp_path.iterdir()) == [program]


def test_steps_have_one_numbering_in_a_later_dispatch():
    path = SAMPLES / "reduction.lanescope"
    trace = lanescope.open(path)
    write = lanescope.at(trace).who("total[0]")[-1]
    assert write.step > trace.steps.before(1) > 0
    moment = lanescope.at(trace, write.step)
    seen = moment.values(write.item)
    assert (seen.step, seen.line) == (write.step, write.line)
    assert moment.origin("total[0]").step == write.step
    assert [each.label for each in moment.lanes()[:2]] == ["active", "masked off"]
    assert len(moment.previous().who("total[0]")) == len(moment.who("total[0]")) - 1
    assert moment.previous().next() == moment
    with pytest.raises(lanescope.InputError, match="there is no step"):
        lanescope.at(trace, trace.steps.count + 1)


def test_results_show_themselves_and_keep_a_strangers_text_as_text():
    trace = lanescope.open(SAMPLES / "local_fence.lanescope")
    trace = replace(trace, title="<script>")
    trace.dispatches[0].allocations[0].name = trace.dispatches[0].sources[0].name = "<script>"
    found = lanescope.findings(trace)
    for shown in (trace._repr_html_(), found._repr_html_()):
        assert "&lt;script&gt;" in shown and "<script>" not in shown
    assert "Data race on" in repr(found) and len(repr(trace)) < 100
