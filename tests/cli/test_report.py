"""`report` and `list`, as a user or a script runs them."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from lanescope.files.opening import open_trace
from lanescope.trace.api_trace import Problem
from lanescope.trace.file import save_trace
from lanescope.trace.model import Source, Trace
from tests.diagnose.script import Script, cut_short
from tests.replay.kernels import run, zeros
from tests.support import SAMPLES, lanescope, lanescope_json

SERIAL = SAMPLES / "small_kernels_in_order_nvidia.lanescope"
CAPTURED = SAMPLES / "warp_sum_nvidia.lanescope"
SIMULATED = SAMPLES / "fill_idx.lanescope"


def test_the_report_as_json():
    report = lanescope_json("report", SERIAL)
    assert {"commands": 5, "kernels": 4, "max_kernel_concurrency": 1}.items() <= report[
        "summary"
    ].items()
    first = report["findings"][0]
    assert (first["kind"], first["commands"], first["line"]) == (
        "in-order-queue",
        [0, 1, 2, 3],
        None,
    )
    assert 0 < first["saving_ns"] < report["summary"]["kernel_time_ns"]


def test_the_report_says_where_its_figures_come_from():
    text = lanescope("report", SERIAL).stdout
    assert "(measured)" in text
    assert "at most" in text and "(modelled)" in text
    assert "\x1b" not in text
    assert "(simulated)" in lanescope("report", SIMULATED).stdout


@pytest.mark.parametrize(
    ("sample", "severity", "status"),
    [
        ("init_missing_finish", "error", 1),
        ("init_missing_finish", "note", 1),
        ("init_lone_item", "error", 0),
        ("init_lone_item", "warning", 1),
        ("init_finished", "note", 0),
        ("init_finished", "fatal", 2),
    ],
)
def test_fail_on(sample, severity, status):
    lanescope("report", SAMPLES / f"{sample}.lanescope", "--fail-on", severity, status=status)


def test_the_list_as_json():
    rows = lanescope_json("list", SERIAL)
    assert [row["kind"] for row in rows] == ["kernel"] * 4 + ["read"]
    assert [row["start_ns"] for row in rows] == sorted(row["start_ns"] for row in rows)
    assert rows[0]["lanes"] is None
    lanes = lanescope_json("list", SIMULATED)[-1]["lanes"]
    assert 0 < lanes["simt_efficiency"] <= 1
    assert lanes["matches_device"] is None


def test_the_list_explains_the_critical_path():
    rows = lanescope_json("list", SERIAL, "--critical-path", "--why")
    assert [row["waited_for"]["command"] for row in rows[1:4]] == [0, 1, 2]
    assert "The critical path has 5 commands" in lanescope("list", SERIAL, "--critical-path").stdout


def test_a_traces_text_cannot_steer_the_terminal(tmp_path):
    odd = "a\x1b[2J\nb[red]{0}"
    script = Script()
    queue = script.queue()
    script.queues[0].name = script.devices[0].name = odd
    script.kernel(queue, 1, 11, name=odd), script.kernel(queue, 11, 21, name=odd)
    save_trace(script.trace(title=odd, problems=[Problem(odd)]), tmp_path / "odd")
    for words in (["report"], ["list", "--why"]):
        text = lanescope(*words, tmp_path / "odd").stdout
        assert "\x1b" not in text
        assert r"a\x1b[2J\nb[red]{0}" in text
    assert lanescope_json("list", tmp_path / "odd")[0]["name"] == odd


def test_an_empty_trace(tmp_path):
    save_trace(Trace(Source.RECORDED), tmp_path / "empty")
    assert lanescope_json("list", tmp_path / "empty") == []
    assert "No findings" in lanescope("report", tmp_path / "empty").stdout


@pytest.mark.parametrize(
    ("command", "trace", "needless"),
    [
        ("report", SIMULATED, ["lanescope.diagnose.queues", "lanescope.spirv.compilers"]),
        ("report", SAMPLES / "small_kernels_in_order_pocl.lanescope", ["lanescope.sim.cost"]),
        ("list", SIMULATED, ["lanescope.sim.cost"]),
    ],
)
def test_a_command_imports_nothing_that_it_does_not_need(command, trace, needless):
    code = (
        "import sys; from lanescope.cli.main import main; main(sys.argv[1:]); "
        f"print(set({['rich', 'PySide6', *needless]}) & set(sys.modules), file=sys.stderr)"
    )
    words = [sys.executable, "-c", code, command, trace]
    assert subprocess.run(words, capture_output=True, text=True, timeout=60).stderr == "set()\n"


def test_origin_goes_into_a_captured_kernel_or_says_how_to(tmp_path):
    captured = SAMPLES / "edges_pocl.lanescope"
    assert "[work-item (6, 16, 0), line 17" in lanescope("origin", captured, "slope[518]").stdout
    trace = open_trace(captured)
    save_trace(replace(trace, captures=trace.captures[1:]), tmp_path / "part.lanescope")
    told = lanescope("origin", tmp_path / "part.lanescope", "slope[518]").stdout
    assert "To follow it into a kernel, capture command 2 too" in told


def test_the_report_says_which_kernels_it_did_not_check():
    assert "run `lanescope replay`" in lanescope_json("report", CAPTURED)["unchecked"]
    assert lanescope_json("report", SIMULATED)["unchecked"] is None


def test_one_slip_on_several_lines_is_told_once(tmp_path):
    source = """kernel void k(global int *a) {
        local int t[3];
        a[0] = t[0];
        a[1] = t[1];
        a[2] = t[2];
    }"""
    save_trace(run(source, 1, 1, buffers=zeros(3, "a")), tmp_path / "run")
    text = lanescope("report", tmp_path / "run").stdout
    assert (text.count("error:"), "2 more like it, on lines 4 and 5" in text) == (1, True)
    assert len(lanescope_json("report", tmp_path / "run")["findings"]) == 3


def test_a_launch_file_is_sent_to_the_simulator():
    launch = SAMPLES / "sources/kernel_faults/local_fence.toml"
    assert "`lanescope sim`" in lanescope("report", launch, status=2).stderr


@pytest.mark.parametrize(("submitted_ms", "said"), [(50, True), (0.1, False)])
def test_a_long_wait_before_the_run_is_given_beside_the_run_time(tmp_path, submitted_ms, said):
    script = Script()
    script.kernel(script.queue(), submitted_ms, submitted_ms + 2, queued_ns=0)
    save_trace(script.trace(), path := tmp_path / "late.lanescope")
    report = lanescope("report", path).stdout
    assert "Run time      2 ms" in report
    assert ("Before it     50 ms" in report) == ("Before it" in report) == said


def test_what_never_ended_is_named(tmp_path):
    save_trace(cut_short(), path := tmp_path / "crash.lanescope")
    for command in ("report", "list"):
        text = " ".join(lanescope(command, path).stdout.split())
        assert "wild (#1) on Queue 0 was never seen to end, nor after it behind (#2)." in text
        assert "aside (#3) on Queue 1" in text and "clFinish never returned" in text
    unfinished = lanescope_json("report", path)["unfinished"]
    assert [each["id"] for each in unfinished["commands"] if each["first_on_queue"]] == [1, 3]
    assert [each["name"] for each in unfinished["calls"]] == ["clFinish"]
    assert [row["name"] for row in lanescope_json("list", path)] == ["sound"]
    rows = lanescope_json("list", path, "--unfinished")
    assert [(row["id"], row["start_ns"]) for row in rows] == [(1, None), (2, None), (3, None)]


@pytest.mark.parametrize(
    ("sample", "why"), [(SERIAL, "no lanes"), (CAPTURED, "not checked"), (SIMULATED, "")]
)
def test_require_lanes(sample, why):
    done = lanescope("report", sample, "--require-lanes", "--json", status=int(bool(why)))
    assert why in done.stderr and bool(done.stderr) == bool(why)
    assert "findings" in json.loads(done.stdout)
