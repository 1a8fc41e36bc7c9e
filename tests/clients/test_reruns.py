"""Reruns on Intel's drivers, which have what PoCL 3.1 lacks."""

import subprocess

import lanescope
from tests.clients.test_level_zero import (
    CLIENTS,
    CURRENT_LOADER,
    INTEL_SIMULATION,
    ON_INTELS_CPU_RUNTIME,
    pytestmark,  # noqa: F401
)
from tests.level_zero.support import on_test_driver, record, scenario, with_modules
from tests.support import lanescope as command

CAPTURE = {"capture": ["*"]}


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def test_spirv_runs_on_opencl_with_its_constants(tmp_path, monkeypatch):
    trace = record(scenario("specialised", 1), tmp_path, CAPTURE).trace
    set_all(monkeypatch, CURRENT_LOADER)
    assert lanescope.rerun(trace, CLIENTS / "venv/lib/libintelocl.so").passed


def test_program_scope_variables_start_as_they_were(tmp_path, monkeypatch):
    words = with_modules("variables", "variables.cl", options="-cl-std=CL2.0")
    variables = CURRENT_LOADER | ON_INTELS_CPU_RUNTIME | on_test_driver()
    done = record(words, tmp_path, CAPTURE, **variables)
    set_all(monkeypatch, variables)
    last = done.trace.captures[-1].command
    assert lanescope.rerun(done.trace, "ze_test", commands=[last]).passed
    command("reproducer", done.path, "--command", last, "-o", tmp_path / "bug")
    subprocess.run(["make", "-C", tmp_path / "bug", "run"], check=True, timeout=120)


def test_intels_gpu_driver_accepts_every_call(tmp_path, monkeypatch):
    """It runs nothing in this mode, so the launch must not pass."""
    trace = record(scenario("shapes", 1), tmp_path, CAPTURE).trace
    set_all(monkeypatch, INTEL_SIMULATION)
    monkeypatch.chdir(tmp_path)  # The driver leaves a dump there.
    done = lanescope.rerun(trace, "ze_intel_gpu", repeats=1)
    assert done.device.vendor == "Intel" and done.device.units
    assert [each.outcome for each in done.launches] == ["different"], done.launches
