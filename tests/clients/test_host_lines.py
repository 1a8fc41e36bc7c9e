"""The user's own line is found past real libraries' frames, and their own ranges are recorded."""

import subprocess

import numpy as np
import pytest

from lanescope.trace.api_trace import CallKind
from tests.capture.support import kernels, record
from tests.capture.test_stacks import mark
from tests.clients.test_level_zero import ON_INTELS_CPU_RUNTIME
from tests.clients.test_opencl import CLIENTS, INTEL_CPU, PROGRAMS, PYTHON, pytestmark
from tests.level_zero import support as level_zero

__all__ = ["pytestmark"]
SCRIPT = PROGRAMS / "host_lines.py"


def assert_lines(run):
    assert run.status == 0, run.output
    trace = run.trace
    assert {mark(trace.host_of_command(each)) for each in kernels(trace)} == {"launch"}
    work = np.flatnonzero(trace.commands.ran())
    assert mark(trace.host_of_command(work[-1])) == "download"
    builds = np.flatnonzero(trace.calls.kind == CallKind.BUILD)
    assert mark(trace.host_of(builds[-1])) == "launch"
    for buffer in range(len(trace.buffers)):
        assert "/tests/clients/" in trace.host_of_buffer(buffer).file


@pytest.mark.parametrize("library", ["pyopencl", "opencv", "tinygrad"])
def test_python_libraries(tmp_path, monkeypatch, library):
    monkeypatch.setenv("OPENCV_OPENCL_DEVICE", ":CPU:")
    assert_lines(record(tmp_path, PYTHON, SCRIPT, library))


def test_dpnp(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{CLIENTS}/venv/lib")
    run = record(tmp_path, PYTHON, SCRIPT, "dpnp", "opencl:cpu", driver=INTEL_CPU)
    assert_lines(run)
    names = {run.trace.name(name) for name in run.trace.calls.name}
    assert all(name.startswith("cl") for name in names), "a runtime's own ITT tasks are left out"


def test_dpnp_on_level_zero(tmp_path):
    libraries = f"{CLIENTS}/level-zero/lib:{CLIENTS}/venv/lib"
    command = [PYTHON, SCRIPT, "dpnp", "level_zero:gpu"]
    assert_lines(
        level_zero.record(command, tmp_path, LD_LIBRARY_PATH=libraries, **ON_INTELS_CPU_RUNTIME)
    )


@pytest.mark.parametrize(
    ("source", "library"),
    [("host_lines_clblast.c", "-lclblast"), ("host_lines_boost.cpp", "-lstdc++")],
)
def test_native_libraries(tmp_path, source, library):
    libraries = CLIENTS / "debian/usr/lib/x86_64-linux-gnu"
    flags = [f"-I{CLIENTS}/debian/usr/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    command = ["cc", "-g", "-O1", PROGRAMS / source, "-o", tmp_path / "program", *flags, library]
    subprocess.run([*command, "-lOpenCL", "-lm"], check=True, timeout=600)
    assert_lines(record(tmp_path, tmp_path / "program"))


def test_nvtx_and_itt_ranges(tmp_path):
    run = record(tmp_path, PYTHON, SCRIPT, "ranges")
    assert run.status == 0, run.output
    trace, calls = run.trace, run.trace.calls
    rows = {trace.name(name): row for row, name in enumerate(calls.name)}
    ranges = [name for name, row in rows.items() if calls.kind[row] == CallKind.RANGE]
    assert ranges == ["outer ü", "task", "pushed", "inner", "started", "overlapped"]
    ends = [rows[name] for name in ("pushed", "clEnqueueReadBuffer", "inner", "task", "outer ü")]
    assert (np.diff(calls.end_ns[ends]) > 0).all()
    assert len(set(calls.thread[ends])) == 1
    assert not trace.problems


def test_a_tool_that_the_user_named_is_not_displaced(tmp_path, monkeypatch):
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(tmp_path / "theirs.so"))
    names = record(tmp_path, PYTHON, SCRIPT, "ranges").trace.names
    assert "task" in names and "inner" not in names
