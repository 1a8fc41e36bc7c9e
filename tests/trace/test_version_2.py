"""What the frozen files of format 2, and the other files of its release, must go on giving."""

import json
import re
import zipfile

import pytest

import lanescope
from lanescope.cli.main import main
from lanescope.compare.suite import files as suite
from lanescope.devices.model import load_device
from lanescope.lessons.reading import read_lesson
from lanescope.marking.lesson_checks import check_lesson
from lanescope.marking.markers import marker_for
from lanescope.marking.model import MarkOptions
from lanescope.sim.comparer.tolerances import Tolerance, rules_from, tolerance_for
from tests.trace.test_format import V2


@pytest.fixture
def ask(capsys, monkeypatch):
    monkeypatch.chdir(V2)

    def answer(command, sort, *words):
        assert main([command, f"{sort}.lanescope", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


def test_none_names_a_folder_of_the_machine_that_made_it():
    for path in V2.glob("*.lanescope"):
        with zipfile.ZipFile(path) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
        assert not re.findall(rb"/(?:home|root|tmp|usr|work)/", content), path


@pytest.mark.parametrize(
    ("sort", "element", "value", "line", "host_line"),
    [
        ("recorded", "total[4]", 7, None, 39),  # filled, in the rectangle's gap
        ("recorded", "total[9]", 3, None, 40),  # in its second row
        ("recorded", "src(2, 1).a", 255, None, 42),
        ("recorded", "dst(7, 3).g", 125, 5, 47),
        ("replayed", "dst(7, 3).g", 125, 5, 47),
        ("replayed", "dst(3, 1).g", 10, None, 48),  # copied from src(1, 0)
        ("summary", "passed[0]", 4, 9, None),
        ("cuda", "total[0]", 2 * sum(range(31)), 14, None),
    ],
)
def test_who_wrote(ask, sort, element, value, line, host_line):
    found = ask("who", sort, element, *["--type", "int"] * ("[" in element))
    last = found["writes"][-1]
    assert (found["value"], last["line"]) == (value, line)
    assert (last["host"] and last["host"]["line"]) == host_line


def test_a_recording_still_replays():
    trace = lanescope.open(V2 / "recorded.lanescope")
    assert (len(trace.boxes), len(trace.host_data), len(trace.transfer_ends)) == (4, 2, 1)
    (dispatch,) = lanescope.replay_kernels(trace).dispatches
    assert dispatch.verdict.agreement == "identical"
    assert not lanescope.diff(trace, V2 / "replayed.lanescope", exact=True).matters


def test_a_summary_and_cuda_still_give_values(ask):
    assert ask("values", "summary", "--item", "5,3", "--step", "200")["values"]["at"] == [5, 3]
    assert "data-race" in [each["kind"] for each in ask("report", "summary")["findings"]]
    values = ask("values", "cuda", "--item", "0", "--step", "200")["values"]
    assert (values["mine"], values["n"]) == (sum(range(1, 9)), 30)
    assert lanescope.open(V2 / "cuda.lanescope").dispatches[1].language == "CUDA"


def test_what_probes_measured(ask):
    assert ask("report", "rerun")["summary"]["max_kernel_concurrency"] == 4
    first = lanescope.open(V2 / "rerun.lanescope").measurements[0]
    assert (first.duration_ns, first.together) == (9_991_104, [0, 1, 2, 3])
    assert (first.lines.line[3], first.lines.issued[3]) == (4, 78_000_000)


@pytest.mark.parametrize(
    ("launch", "sort", "buffer"), [("images", "summary", "out"), ("cuda", "cuda", "total")]
)
def test_a_launch_gives_what_it_gave(launch, sort, buffer):
    now = lanescope.dump(lanescope.simulate(V2 / f"{launch}.toml"), buffer)
    assert now.tolist() == lanescope.dump(V2 / f"{sort}.lanescope", buffer).tolist()
    assert now.any()


def test_the_device():
    device = load_device(V2 / "device.toml")
    assert (device.counts_ticks, device.launch_ns, device.l2_bytes) == (False, 2688, 31_000_000)
    assert (device.issues_per_tick, device.units) == (3.82, 4)


def test_the_baseline_still_knows_its_finding(ask):
    found = ask("report", "replayed", "--baseline", "baseline.txt", "--fail-on", "error")
    assert [each["kind"] for each in found["findings"] if each["accepted"]] == ["data-race"]


def test_the_tolerances():
    rules, usual = rules_from((), V2 / "tolerances.toml"), Tolerance(ulps=9)
    asked = [("halve", "total"), ("halve", "dst"), ("blur3", "out"), ("append", "")]
    assert [tolerance_for(rules, usual, *each) for each in asked] == [
        Tolerance(ulps=9, ignore=True),
        usual,
        Tolerance(ulps=4, atol=1e-7, rtol=1e-5),
        Tolerance(exact=True, any_order=True),
    ]


def test_the_suite_and_its_baseline(capsys):
    assert suite.read_cases(V2 / "suite.toml")["blur"] == suite.Case(
        ("./blur", "in.png"), None, ("blur*",), "1-2", any_size=True
    )
    drivers = ["--driver", "pocl", "--driver", "oclgrind", "--runs", "1"]
    words = ["suite", str(V2 / "suite.toml"), *drivers, "--baseline", str(V2 / "known.toml")]
    words += ["--tolerances", str(V2 / "tolerances.toml")]  # The recorded kernel has a race.
    assert main([*words, "--json"]) == 0
    outcomes = [each["outcome"] for each in json.loads(capsys.readouterr().out)]
    assert outcomes == ["known", "passed", "passed"]  # There is no ./blur.


def test_the_lesson_and_its_answers():
    reading, guess, goal = read_lesson(V2 / "lesson.toml").steps
    assert reading.is_reading and guess.times[0].measured_us == 3
    assert (goal.outputs, goal.may_change) == (["data"], ["local"])
    assert [each.passed for each in check_lesson(V2 / "lesson.toml")] == [True] * 6
    result = marker_for(V2 / "lesson.toml", MarkOptions()).mark(V2 / "answers.toml")
    assert (result.passed, result.right, result.asked) == (True, 2, 2)
