"""OpenCL with what others ship: PyOpenCL, OpenCV, and SYCL on Intel's CPU runtime."""

import os
from pathlib import Path

import pytest

from lanescope.spirv.compilers import compile_opencl
from lanescope.trace.api_trace import Access, BufferKind
from tests.capture.support import kernels, kinds, record, untraced, uses_of
from tests.support import lanescope, lanescope_json

CLIENTS = Path(os.environ.get("LANESCOPE_CLIENTS", "")).absolute()
PYTHON = CLIENTS / "venv/bin/python"
PROGRAMS = Path(__file__).parent / "programs"
INTEL_CPU = str(CLIENTS / "venv/lib/libintelocl.so")
pytestmark = pytest.mark.skipif(
    not os.environ.get("LANESCOPE_CLIENTS"), reason="needs `make test-clients`"
)


@pytest.fixture(autouse=True)
def opencv_on_the_cpu(monkeypatch):
    monkeypatch.setenv("OPENCV_OPENCL_DEVICE", ":CPU:")


def recorded_unchanged(folder, *command, driver, **options):
    run = record(folder, *command, driver=driver, **options)
    assert run.status == 0, run.output
    assert run.output.endswith(untraced(folder, *command, driver=driver))
    assert not run.trace.problems
    assert run.trace.commands.timed()[kernels(run.trace)].all()
    return run.trace


def assert_replays_match(folder, count):
    lanescope("replay", folder / "run.lanescope", "-o", folder / "replayed.lanescope")
    listed = lanescope_json("list", folder / "replayed.lanescope")
    verdicts = [row["lanes"]["matches_device"] for row in listed if row["kind"] == "kernel"]
    assert verdicts == [True] * count


@pytest.mark.parametrize("driver", ["pocl", INTEL_CPU], ids=["pocl", "intel"])
def test_pyopencl(tmp_path, driver):
    command = [PYTHON, PROGRAMS / "pyopencl_pipeline.py"]
    trace = recorded_unchanged(tmp_path, *command, driver=driver, capture=["*"])
    assert kinds(trace) == ["WRITE", "KERNEL", "KERNEL", "KERNEL", "READ"]
    assert [use[3] for use in uses_of(trace, 1)] == [Access.READ, Access.WRITE]
    assert trace.uses.certain.all()
    assert_replays_match(tmp_path, 3)


def test_opencv(tmp_path):
    command = [PYTHON, PROGRAMS / "opencv_filter.py"]
    trace = recorded_unchanged(tmp_path, *command, driver="pocl", capture=["*"])
    assert trace.command_name(kernels(trace)[-1]) == "threshold"
    assert_replays_match(tmp_path, len(kernels(trace)))


def test_two_loaders_in_one_process(tmp_path):
    trace = recorded_unchanged(tmp_path, PYTHON, PROGRAMS / "opencv_filter.py", "2", driver="pocl")
    names = [trace.command_name(kernel) for kernel in kernels(trace)]
    assert names[0] == "square" and names[-1] == "threshold"


def test_sycl_with_usm(tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(CLIENTS / "venv/lib"))
    source = (
        "kernel void add(global int *out, global int *in, int amount) {"
        "    out[get_global_id(0)] = in[get_global_id(0)] + amount;"
        "}"
    )
    (tmp_path / "add.spv").write_bytes(compile_opencl(source, "add.cl"))
    command = [PYTHON, PROGRAMS / "sycl_opencl.py", tmp_path / "add.spv"]
    trace = recorded_unchanged(tmp_path, *command, driver=INTEL_CPU, capture=["add"])
    assert [kind for kind in kinds(trace) if kind != "MARKER"] == ["WRITE", "KERNEL", "READ"]
    assert trace.buffers.kind.tolist() == [BufferKind.SHARED_POINTER] * 2
    assert uses_of(trace, kernels(trace)[0]) == [
        (1, 0, 1024, Access.WRITE),
        (0, 0, 1024, Access.READ),
    ]
    assert_replays_match(tmp_path, 1)
