"""Reruns on PoCL, Oclgrind, the Level Zero test driver and a faulty driver."""

from dataclasses import replace

import numpy as np
import pytest

import lanescope
from lanescope.capture.drivers import find_driver
from lanescope.cli.main import main
from lanescope.rerunning.process import DriverProcess
from lanescope.rerunning.reruns import with_outputs
from lanescope.trace.errors import InputError
from tests.capture.support import record
from tests.faulty.support import faulty_driver, miscompiling
from tests.level_zero import support as ze
from tests.support import SAMPLES, lanescope_json
from tests.support import lanescope as command

KERNELS = ["count", "halves", "sums", "thirds"]


def outcomes(trace, driver, **options):
    done = lanescope.rerun(trace, driver, **options)
    found = [each.outcome for each in done.launches]
    assert done.passed == (set(found) <= {"identical", "within tolerance"})
    print(*(each.message for each in done.launches), sep="\n")
    return found


@pytest.mark.parametrize("driver", ["pocl", "oclgrind", "level zero"])
def test_every_kind_of_argument_gives_the_recorded_output(pipeline, ze_driver, driver):
    driver = ze_driver if driver == "level zero" else driver
    rows = lanescope_json("rerun", pipeline, "--driver", driver, "--repeats", 2)
    assert [(row["kernel"], row["verdict"]) for row in rows] == [(k, "identical") for k in KERNELS]
    assert all(row["duration_ns"] > 0 and len(row["durations_ns"]) == 2 for row in rows)


def test_only_the_faulty_launch_differs_and_diff_sees_it(
    pipeline, command_of, monkeypatch, tmp_path
):
    driver = miscompiling(monkeypatch, "whole[i] +", "(i == 7) + whole[i] +")
    out = tmp_path / "out.lanescope"
    rows = lanescope_json("rerun", pipeline, "--driver", driver, "-o", out, status=1)
    assert [row["verdict"] for row in rows] == ["identical", "different", "identical", "identical"]
    assert "[263] is 800 here and 799 in the recording" in rows[1]["message"]
    first = lanescope_json("diff", pipeline, out, status=1)["first_difference"]
    assert first["kernel"] == "halves"
    assert outcomes(out, driver, commands=[command_of["halves"]]) == ["identical"]


def test_a_sound_rerun_does_not_differ_from_its_recording(pipeline, tmp_path):
    out = tmp_path / "out.lanescope"
    assert "4 of 4 launches" in command("rerun", pipeline, "--driver", "pocl", "-o", out).stdout
    assert not lanescope.diff(pipeline, out, require_outputs=True).matters


@pytest.mark.parametrize(
    ("into", "outcome"), [("* (1.0f / 3.0f)", "within tolerance"), ("/ 3.01f", "different")]
)
def test_rounding_is_allowed_and_no_more(pipeline, monkeypatch, into, outcome):
    driver = miscompiling(monkeypatch, "/ 3.0f", into)
    assert outcomes(pipeline, driver, kernel="thirds") == [outcome]


@pytest.mark.parametrize(
    ("fault", "outcome"), [("crash", "crashed"), ("hang", "timed out"), ("refuse", "not run")]
)
def test_a_failure_costs_one_launch(pipeline, monkeypatch, tmp_path, fault, outcome):
    assert outcomes(pipeline, "pocl", repeats=1)  # It fills PoCL's cache, for the short timeout.
    monkeypatch.setenv("FAULT", fault)
    monkeypatch.setenv("FAULT_KERNEL", "halves")
    out = tmp_path / "out.lanescope"
    found = outcomes(pipeline, faulty_driver(), output=out, timeout_s=8)
    assert found == ["identical", outcome, "identical", "identical"]
    assert not any(each.has_after for each in lanescope.open(out).captures[1].snapshots)
    assert outcomes(out, "pocl", kernel="halves") == ["not compared"]


def test_a_launch_that_loses_the_device_has_crashed(ze_driver, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *a) { a[1L << 40] = 1; }")
    (tmp_path / "k.toml").write_text('program = "k.cl"\nglobal = 1\nbuffers.a.count = 1')
    (launch,) = lanescope.rerun(tmp_path / "k.toml", ze_driver).launches
    assert launch.outcome == "crashed" and "failed on the device" in launch.message


def test_a_fault_in_one_repeat_is_caught(pipeline, monkeypatch):
    monkeypatch.setenv("FAULT", "last-group")
    monkeypatch.setenv("FAULT_LAUNCH", "2")
    (launch,) = lanescope.rerun(pipeline, faulty_driver(), kernel="sums").launches
    assert not launch.passed and "3 runs gave 2 different outputs" in launch.message


def test_a_driver_that_gives_no_times_is_still_judged(pipeline, ze_driver, monkeypatch):
    monkeypatch.setenv("ZE_TEST_QUIRKS", "no-stamps")
    (launch,) = lanescope.rerun(pipeline, ze_driver, kernel="sums").launches
    assert (launch.outcome, launch.duration_ns) == ("identical", None)


def test_a_failed_build_gives_the_log(pipeline, monkeypatch):
    driver = miscompiling(monkeypatch, "sum +=", "absent +=")
    (launch,) = lanescope.rerun(pipeline, driver, kernel="count").launches
    assert launch.outcome == "not run" and "absent" in launch.message


def test_what_cannot_be_simulated_is_compared_as_bytes(pipeline):
    trace = lanescope.open(pipeline)
    capture = trace.captures[0]
    programs = [replace(each, spirv=b"junk") for each in trace.programs]
    wrong = with_outputs(capture, [np.asarray(each.after) ^ 1 for each in capture.snapshots])
    (launch,) = lanescope.rerun(
        replace(trace, programs=programs, captures=[wrong]), "pocl"
    ).launches
    assert launch.outcome == "different" and "Bytes were compared" in launch.message


@pytest.mark.parametrize("scenario", ["views", "list", "span"])
def test_pointers_in_memory_and_in_values_follow_their_memory(pointers, scenario):
    assert set(outcomes(pointers(scenario), "pocl")) == {"identical"}


@pytest.mark.parametrize("scenario", ["masked", "host_memory"])
def test_memory_that_was_not_captured_is_not_blamed_on_the_driver(pointers, scenario):
    (launch,) = lanescope.rerun(pointers(scenario), "pocl").launches
    assert not launch.passed
    assert launch.outcome == "different" or "capture" in launch.message


def test_pointers_follow_to_level_zero_and_need_svm(pointers, ze_driver):
    assert set(outcomes(pointers("list"), ze_driver)) == {"identical"}
    assert "not run" in outcomes(pointers("list"), "oclgrind")


def test_linked_units_keep_their_own_options(builds, tmp_path):
    first = "int f(int); kernel void k(global int *p) { p[get_global_id(0)] = f(N); }"
    units = (first, "-DN=2", "int f(int x) { return x * N; }", "-DN=21")
    trace = record(tmp_path, builds, "units", " ", *units, capture=["*"]).trace
    assert len(trace.program_of(trace.captures[0].command).units) == 2
    assert outcomes(trace, "pocl") == ["identical"]


@pytest.mark.parametrize("scenario", ["shapes", "specialised", "no-value"])
def test_a_level_zero_trace_runs_on_level_zero(tmp_path, ze_driver, scenario):
    trace = ze.record(ze.scenario(scenario, 1), tmp_path, {"capture": ["*"]}).trace
    assert set(outcomes(trace, ze_driver)) == {"identical"}
    (launch, *_) = lanescope.rerun(trace, "oclgrind").launches
    assert launch.outcome == "not run" and "takes no SPIR-V" in launch.message


def test_a_launch_file_is_held_to_the_simulator(tmp_path, monkeypatch, ze_driver):
    (tmp_path / "step.h").write_text("#define STEP(x) ((x) + BY)\n")
    (tmp_path / "k.cl").write_text(
        '#include "step.h"\n'
        "kernel void k(global int *a) { a[get_global_id(0)] = STEP(a[get_global_id(0)]); }"
    )
    launch = tmp_path / "k.toml"
    launch.write_text(
        'program = "k.cl"\nglobal = [64]\nrepeat = 2\nbuild_options = "-O2 \'-DBY=(1 + 2)\'"\n'
        "[buffers]\na = { count = 64, fill = 1 }\n"
    )
    out = tmp_path / "out.lanescope"
    assert outcomes(launch, "pocl", output=out) == outcomes(launch, ze_driver) == ["identical"] * 2
    assert set(lanescope.open(out).captures[1].snapshots[0].after.view("i4")) == {7}
    done = command("rerun", launch, "--driver", miscompiling(monkeypatch, "+ BY", "- BY"), status=1)
    assert "a[0] is -2 here and 4 in the simulator" in done.stdout


def test_a_shader_never_passes():
    assert outcomes(SAMPLES / "sources/fill_idx.toml", "pocl") == ["not run"]


def test_a_level_zero_driver_is_found_by_its_name(ze_driver, monkeypatch):
    monkeypatch.setenv("ZE_ENABLE_ALT_DRIVERS", ze_driver)
    by_path = find_driver(ze_driver)
    assert by_path.api == "Level Zero"
    assert find_driver(by_path.name) == find_driver("ze_test") == by_path
    with pytest.raises(InputError, match=r"pocl.*and of Level Zero: ze_test"):
        find_driver("absent")


def test_a_library_that_is_no_driver_is_an_error(pipeline, tmp_path):
    (tmp_path / "libnone.so").write_text("nothing")
    done = command("rerun", pipeline, "--driver", tmp_path / "libnone.so", status=2)
    assert "cannot use the driver none" in done.stderr


def test_nothing_else_runs_a_traces_code(pipeline, tmp_path, monkeypatch):
    def refuse(self):
        raise SystemExit("a driver was started")

    monkeypatch.setattr(DriverProcess, "_start", refuse)
    path, lanes = str(pipeline), str(tmp_path / "lanes.lanescope")
    lanescope.open(path)
    for words in (["report", path], ["replay", path, "-o", lanes], ["diff", path, lanes]):
        assert main(words) == 0
    with pytest.raises(SystemExit, match="a driver was started"):
        main(["rerun", path, "--driver", "pocl"])
