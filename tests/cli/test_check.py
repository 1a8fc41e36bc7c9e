"""`check`, baselines and `source`, on a real driver."""

import json
from pathlib import Path

import pytest

from lanescope.diagnose.checking import outcome
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.replaying import replay
from lanescope.evidence import problems
from lanescope.trace.api_trace import Problem
from lanescope.wording import render
from tests.capture.support import DRIVER, compile_c, record
from tests.support import SAMPLES, lanescope, lanescope_json

HEAD = "kernel void k(global int *a, int n) {\nint i = get_global_id(0);\n"
SOUND = HEAD + "a[i] += i + n;\n}"
RACY = HEAD + "a[i + 1] = a[i] + 1;\n}"  # A CPU goes along the chain, and lockstep does not.
UNWRITTEN = "local int t[64];\nif (t[i] == 12345) a[127] = 0;\n}"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = Path(__file__).parent / "programs" / "launch.c"
    return compile_c(source, tmp_path_factory.mktemp("check") / "launch", "-lOpenCL")


@pytest.fixture(scope="module")
def check(program):
    def run(kernel, *options, words=(), status=0):
        command = ["check", "--driver", DRIVER, *options, "--", program, kernel, *words]
        return lanescope(*command, status=status)

    return run


def test_a_sound_program_passes_and_leaves_no_file(check, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = check(SOUND, words=[3]).stdout
    assert "the program's own words" in said and "Passed: 3 launches were checked." in said
    assert not list(tmp_path.iterdir())


def test_an_error_is_given_with_its_code_and_its_launch(check, tmp_path):
    said = " ".join(check(RACY, "-o", tmp_path / "t.lanescope", status=1).stdout.split())
    assert "Data race on a in k" in said and "Code: a[i + 1] = a[i] + 1;" in said
    assert "Launch: 64 work-items in groups of 64; a=a, n=60" in said
    assert "Failed: 1 error" in said
    (race,) = lanescope_json("report", tmp_path / "t.lanescope")["findings"][:1]
    source = lanescope("source", tmp_path / "t.lanescope", "--command", race["commands"][0]).stdout
    assert source.splitlines()[race["line"] - 1] == "a[i + 1] = a[i] + 1;"


def test_with_json_the_programs_words_go_to_stderr(check):
    done = check(SOUND, "--json")
    report = json.loads(done.stdout)
    assert "own words" in done.stderr and report["check"]["passed"]
    assert [(each["name"], each["launches"], each["share"]) for each in report["kernels"]] == [
        ("k", 1, 1)
    ]


@pytest.mark.parametrize(
    ("options", "words", "why"),
    [
        (["--budget", "1"], [], "1 launch was not checked"),
        (["--budget", "1", "--occurrence", "1"], [2], "1 launch was not checked"),
        (["--capture", "other"], [], "no launch was checked"),
        ([], [0], "no launch was checked"),
        ([], [1, 3], "the program ended with status 3"),
    ],
)
def test_what_was_not_looked_at_does_not_pass(check, options, words, why):
    assert why in check(SOUND, *options, words=words, status=1).stdout


def test_a_run_of_which_a_part_is_missing_does_not_pass(program, tmp_path):
    trace = replay(record(tmp_path, program, SOUND, capture=["*"]).trace, None).trace

    def said(evidence):
        trace.problems = [Problem.of(evidence)]
        words = render(outcome(trace, [], some_left_out=False))
        return f"{words.title}: {words.message}"

    assert said(problems.NoTimestamps()) == "Passed: 1 launch was checked."
    assert said(problems.TimedOut(3)).startswith("Failed: the program was stopped at its timeout")
    for gap in (
        problems.LogFull("No space left on device"),
        problems.ProcessesOutlived(),
        problems.TracerOutOfMemory(),
        problems.KernelsUnseen(problems.InCommandBuffers()),
    ):
        assert said(gap).startswith("Failed: the run is incomplete")


def test_memory_that_is_used_against_its_flags(program, tmp_path):
    write_only, read_only = 2, 4
    kernel = HEAD + "((global int2 *)a)[i].x = 1;\nif (i > 2) n += a[2 * i];\na[2 * i] = n;\n}"
    found = {}
    for flags in (write_only, read_only):
        run = record(tmp_path, program, kernel, 2, 0, flags, capture=["*"])
        trace = replay(run.trace, None).trace
        assert [each.verdict.outcome for each in trace.dispatches] == ["identical"] * 2
        found[flags] = [each for each in all_findings(trace) if each.severity == "error"]
    assert [(each.kind, each.line) for each in found[read_only]] == [
        ("access-violation", 3),
        ("access-violation", 5),
    ]
    (read,) = found[write_only]  # To store a part of a vector is not to read the rest.
    assert (read.line, read.count, read.work_items[0]) == (4, 122, (3, 0, 0))
    assert "reads a[6], but a is write-only" in read.message


def test_a_list_that_atomics_fill_may_come_in_any_order(program, tmp_path):
    appends = "if (i < 32) { a[1 + atomic_inc(a)] = i; a[1 + atomic_inc(a)] = -i; }\n}"
    record(tmp_path, program, HEAD + appends, driver="pocl", capture=["*"])
    replaying = ["replay", tmp_path / "run.lanescope", "-o", tmp_path / "lanes.lanescope"]
    (strict,) = lanescope_json(*replaying)
    assert strict["verdict"] == "different" and "--any-order" in strict["message"]
    assert lanescope_json(*replaying, "--any-order", "a")[0]["verdict"] != "different"


def test_what_the_user_left_out_is_counted_and_passes(check):
    assert "2 left out, as you asked" in check(SOUND, "--occurrence", "2", words=[3]).stdout


def test_a_baseline_accepts_a_race_and_the_difference_that_it_makes(check, tmp_path):
    baseline = tmp_path / "accepted.txt"
    check(RACY, "--write-baseline", baseline, status=1)
    notes = f"\ufeff# ours\r\n\r\n{baseline.read_text()}# the end".replace("\n", "\r\n")
    baseline.write_text(notes)
    report = json.loads(check("\n\n" + RACY, "--baseline", baseline, "--json").stdout)
    assert [each["accepted"] for each in report["findings"]] == [True] * len(report["findings"])

    both = RACY.removesuffix("}") + UNWRITTEN
    said = check(both, "--baseline", baseline, "--write-baseline", tmp_path / "new", status=1)
    assert "Failed: 1 error" in said.stdout and "Read of an uninitialised value" in said.stdout


def test_writing_a_baseline_keeps_what_a_person_wrote(tmp_path):
    baseline, racy = tmp_path / "accepted.txt", SAMPLES / "local_fence.lanescope"
    baseline.write_text("0123456789ab  # agreed with the vendor\n")
    for added in ("1 line", "0 lines"):
        assert added in lanescope("report", racy, "--write-baseline", baseline).stderr
    first, second = baseline.read_text().splitlines()
    assert first == "0123456789ab  # agreed with the vendor" and "data-race" in second
    lanescope("report", racy, "--fail-on", "note", status=1)
    said = lanescope("report", racy, "--fail-on", "note", "--baseline", baseline).stdout
    assert "1 accepted: 1 data-race" in said and "Fix:" not in said


def test_a_file_that_is_no_baseline_is_named_and_left_alone(tmp_path):
    (other := tmp_path / "main.c").write_text("# include\nint main;\n")
    for option in ("--baseline", "--write-baseline"):
        done = lanescope("report", SAMPLES / "fill_idx.lanescope", option, other, status=2)
        assert "main.c, line 2: 'int main;'" in done.stderr
    assert other.read_text() == "# include\nint main;\n"


def test_the_source_of_other_kinds_of_kernel():
    assert "OpStore" in lanescope("source", SAMPLES / "fill_idx.lanescope", "--command", 0).stdout
    binary = lanescope("source", SAMPLES / "ze_one_index.lanescope", "--command", 0)
    assert "churn" in binary.stdout
    transfer = SAMPLES / "small_kernels_in_order_nvidia.lanescope"
    assert "no kernel" in lanescope("source", transfer, "--command", 4, status=2).stderr
