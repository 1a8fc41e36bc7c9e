"""Reproducers are built and run, on sound drivers and on a faulty one."""

import os
import subprocess
from dataclasses import replace

import pytest

import lanescope
from lanescope.capture.drivers import find_driver
from lanescope.cli.main import main
from lanescope.reproducer.making import ReproducerOptions, write_reproducer
from lanescope.rerunning.process import DriverProcess
from lanescope.trace.kernels import Kernel
from tests.capture.support import record
from tests.faulty.support import faulty_driver, miscompiling
from tests.level_zero import support as ze

SAME, DIFFERENT, CANNOT_RUN, NOT_COMPARED = range(4)


@pytest.fixture
def reproducer(tmp_path):
    def write(trace, command, *options):
        folder = tmp_path / f"bug{len(list(tmp_path.glob('bug*')))}"
        words = ["reproducer", trace, "--command", command, "-o", folder, *options]
        assert main(list(map(str, words))) == 0
        return folder

    return write


def run(folder, driver="pocl", ze_driver=""):
    """The program's status, and what was printed."""
    environment = os.environ | {
        "OCL_ICD_VENDORS": find_driver(str(driver)).library,
        "ZE_ENABLE_ALT_DRIVERS": ze_driver,
        "CFLAGS": "-Wall -Wextra -Werror",
        "LC_ALL": "C",
    }
    done = subprocess.run(
        ["make", "-s", "-C", folder, "run"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    print(done.stdout)
    assert (folder / "reproducer").exists()
    status = done.stdout.rpartition("Error ")[2].strip() if done.returncode else "0"
    return int(status) if status.isdecimal() else None, done.stdout


@pytest.mark.parametrize("kernel", ["count", "halves", "sums", "thirds"])
def test_it_passes_on_sound_drivers(pipeline, command_of, reproducer, ze_driver, kernel):
    folder = reproducer(pipeline, command_of[kernel])
    assert run(folder)[0] == run(folder, "oclgrind")[0] == SAME
    folder = reproducer(pipeline, command_of[kernel], "--api", "level-zero")
    assert run(folder, ze_driver=ze_driver)[0] == SAME


@pytest.mark.parametrize(("into", "status"), [("* (1.0f / 3.0f)", SAME), ("/ 3.001f", DIFFERENT)])
def test_it_allows_what_the_comparer_does(
    pipeline, command_of, reproducer, monkeypatch, into, status
):
    driver = miscompiling(monkeypatch, "/ 3.0f", into)
    assert lanescope.rerun(pipeline, driver, kernel="thirds").passed == (status == SAME)
    assert run(reproducer(pipeline, command_of["thirds"]), driver)[0] == status
    assert run(reproducer(pipeline, command_of["thirds"], "--ulps", 0), driver)[0] == DIFFERENT


def test_it_says_what_it_does_not_compare(pipeline, command_of, reproducer, tmp_path, capsys):
    (tolerances := tmp_path / "limits.toml").write_text('["thirds:out"]\nany_order = true')
    folder = reproducer(pipeline, command_of["thirds"], "--tolerances", tolerances)
    assert "It does not compare out: it may come in any order" in capsys.readouterr().out
    status, printed = run(folder)
    assert status == SAME
    assert printed.endswith("out is not compared: see README.txt\nPASS, in what was compared\n")

    words = [pipeline, "--command", command_of["thirds"], "-o", tmp_path / "none", "--ignore", "*"]
    assert main(["reproducer", *map(str, words)]) == 2
    assert "could never fail" in capsys.readouterr().err


def test_the_simulator_is_expected_in_place_of_a_faulty_recording(
    pipeline, command_of, reproducer, monkeypatch, tmp_path
):
    driver = miscompiling(monkeypatch, "whole[i] +", "(i == 7) + whole[i] +")
    lanescope.rerun(pipeline, driver, bad := tmp_path / "bad.lanescope", kernel="halves")
    assert run(reproducer(bad, command_of["halves"]), driver)[0] == SAME
    folder = reproducer(bad, command_of["halves"], "--expect", "simulator")
    status, printed = run(folder, driver)
    assert status == DIFFERENT and "[263] is 800, and should be 799" in printed
    assert run(folder)[0] == SAME


@pytest.mark.parametrize(
    ("kernel", "text", "into", "kept"),
    [
        ("sums", "= sum +", "= sum + (get_global_id(0) == 352) +", "1 of 16 work-groups: x = 11."),
        ("thirds", "/ 3.0f", "/ (i == 300 ? 4.0f : 3.0f)", "1 of 16 work-groups: x = 1, y = 2."),
    ],
)
def test_it_is_cut_down_to_the_groups_that_show_the_fault(
    pipeline, command_of, reproducer, monkeypatch, kernel, text, into, kept
):
    driver = miscompiling(monkeypatch, text, into)
    folder = reproducer(pipeline, command_of[kernel], "--driver", driver)
    assert kept in (folder / "README.txt").read_text()
    status, printed = run(folder, driver)
    assert status == DIFFERENT and "1 value differs" in printed
    assert run(folder)[0] == SAME


def test_a_crash_is_cut_down_too(pipeline, command_of, reproducer, monkeypatch):
    monkeypatch.setenv("FAULT", "crash")
    folder = reproducer(pipeline, command_of["halves"], "--driver", faulty_driver())
    assert "1 of 8 work-groups" in (folder / "README.txt").read_text()
    assert run(folder, faulty_driver())[0] != SAME


def test_a_sound_driver_leaves_it_whole(pipeline, command_of, reproducer):
    text = (reproducer(pipeline, command_of["sums"], "--driver", "pocl") / "README.txt").read_text()
    assert "shows no fault" in text and "cut down" not in text


def test_pointers_follow_their_memory(pointers, reproducer, ze_driver):
    for scenario in ("list", "views"):
        command = lanescope.open(pointers(scenario)).captures[0].command
        assert run(reproducer(pointers(scenario), command))[0] == SAME
        folder = reproducer(pointers(scenario), command, "--api", "level-zero")
        assert run(folder, ze_driver=ze_driver)[0] == SAME


def test_units_are_linked(builds, reproducer, tmp_path):
    first = "int f(int); kernel void k(global int *p) { p[get_global_id(0)] = f(N); }"
    units = (first, "-DN=2", "int f(int x) { return x * N; }", "-DN=21")
    record(tmp_path, builds, "units", " ", *units, capture=["*"])
    assert run(reproducer(tmp_path / "run.lanescope", 0))[0] == SAME


def test_level_zero_keeps_its_constants(reproducer, tmp_path, ze_driver):
    done = ze.record(ze.scenario("specialised", 1), tmp_path, {"capture": ["*"]})
    folder = reproducer(done.path, done.trace.captures[0].command)
    assert "set_constant(" in (folder / "main.c").read_text()
    assert run(folder, ze_driver=ze_driver)[0] == SAME


def test_no_text_of_a_trace_becomes_code(pipeline, command_of, tmp_path, monkeypatch):
    monkeypatch.delattr(DriverProcess, "_start")  # Nor is anything run, without a driver.
    hostile = '"); system("touch owned"); */ %n \x1b[2J\n$(shell touch owned)\n#error ../owned'
    trace, command = lanescope.open(pipeline), command_of["count"]
    forged = replace(
        trace,
        title=hostile,
        names=[name + hostile for name in trace.names],
        devices=[replace(each, name=hostile) for each in trace.devices],
        programs=[replace(each, options=hostile) for each in trace.programs],
        kernels=[
            Kernel(hostile, [replace(each, name=hostile) for each in kernel.parameters])
            for kernel in trace.kernels
        ],
    )
    plain, odd = tmp_path / "plain", tmp_path / "odd"
    write_reproducer(trace, command, plain, ReproducerOptions())
    write_reproducer(forged, command, odd, ReproducerOptions())
    assert {each.name for each in odd.rglob("*")} == {each.name for each in plain.rglob("*")}
    for name in ("main.c", "Makefile", "data.h", "opencl.h"):
        assert "owned" not in (odd / name).read_text()
    assert (odd / "options.txt").read_text() == hostile
    assert "\x1b" not in (odd / "README.txt").read_text()
    assert run(odd)[0] == CANNOT_RUN
    assert not list(tmp_path.rglob("owned"))


def test_it_overwrites_nothing(pipeline, tmp_path, capsys):
    (tmp_path / "main.c").write_text("mine")
    for target in (tmp_path, tmp_path / "main.c"):
        assert main(["reproducer", str(pipeline), "--command", "0", "-o", str(target)]) == 2
        assert "exists already" in capsys.readouterr().err
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


def test_a_command_that_is_no_launch_leaves_no_folder(pipeline, tmp_path, capsys):
    assert main(["reproducer", str(pipeline), "--command", "99", "-o", str(tmp_path / "a")]) == 2
    assert "it is not a kernel" in capsys.readouterr().err
    assert not (tmp_path / "a").exists()


def test_it_prefers_the_device_that_it_names(pipeline, command_of, reproducer, tmp_path):
    folder, vendors = reproducer(pipeline, command_of["count"]), tmp_path / "vendors"
    vendors.mkdir()
    for name in ("pocl", "oclgrind"):
        (vendors / f"{name}.icd").write_text(find_driver(name).library)
    for device in ((folder / "device-name.txt").read_text(), "Oclgrind Simulator"):
        (folder / "device-name.txt").write_text(device)
        words, environment = ["make", "-sC", folder], os.environ | {"OCL_ICD_VENDORS": str(vendors)}
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=120)
        assert f"On {device}\n" in done.stderr
