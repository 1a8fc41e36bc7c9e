"""Workloads on other people's libraries are recorded, replayed and checked, with no workaround.

LANESCOPE_TEST_DRIVER=nvidia runs the OpenCL ones on that driver instead of PoCL.
"""

import os
import subprocess
from pathlib import Path

import pytest

from lanescope.trace.file import load_trace
from tests.capture.support import DRIVER, kernels
from tests.clients.known import MAY_DIFFER, TRUE_ERRORS
from tests.clients.test_level_zero import ON_INTELS_CPU_RUNTIME
from tests.level_zero.support import on_test_driver
from tests.support import lanescope, lanescope_json

CLIENTS = Path(os.environ.get("LANESCOPE_CLIENTS", "")).absolute()
WORKLOADS = Path(__file__).parent / "workloads"
TIMEOUT_S = 900
MATCHING = ("identical", "within tolerance")
pytestmark = [
    pytest.mark.skipif(not os.environ.get("LANESCOPE_CLIENTS"), reason="needs `make test-clients`"),
    pytest.mark.timeout(3 * TIMEOUT_S),
]

# Each with the fewest distinct kernels that its workload must launch.
ON_OPENCL = {
    "clblast": 35,
    "pyopencl": 120,
    "opencv": 120,
    "tinygrad": 120,
    "pyvkfft": 40,
    "pyclesperanto": 90,
    "clfft": 20,
    "boost_compute": 35,
}
COUNTS = []  # of the libraries checked so far: the kernels that match, and all
LINKED = {"clblast": ["-lclblast"], "clfft": ["-lclFFT"], "boost_compute": ["-lstdc++", "-lm"]}


def workload(library, folder):
    """The command that runs it."""
    (source,) = WORKLOADS.glob(f"with_{library}.*")
    if source.suffix == ".py":
        return [CLIENTS / "venv/bin/python", source]
    libraries = CLIENTS / "debian/usr/lib/x86_64-linux-gnu"
    flags = [f"-I{CLIENTS}/debian/usr/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    command = ["cc", source, "-o", folder / library, *flags, *LINKED[library], "-lOpenCL"]
    subprocess.run(command, check=True, timeout=TIMEOUT_S)
    return [folder / library]


def check(library, least, command, folder, record_property, options=(), **variables):
    """A kernel is a name in a program. It matches if its first two launches do."""
    recorded, replayed = folder / "run.lanescope", folder / "lanes.lanescope"
    record = ["record", "-o", recorded, "--capture", "*", "--occurrence", "1,2", *options, "--"]
    lanescope(*record, *command, env=os.environ | variables, timeout=TIMEOUT_S)
    rows = lanescope_json("replay", recorded, "-o", replayed, timeout=TIMEOUT_S)
    findings = lanescope_json("report", replayed, timeout=TIMEOUT_S)["findings"]

    trace = load_trace(recorded)
    kernel_of = {
        command: (trace.command_name(command), trace.shapes.program[trace.commands.shape[command]])
        for command in kernels(trace).tolist()
    }
    rows = {row["command"]: row for row in rows}
    wrong = [row for row in rows.values() if row["verdict"] not in MATCHING]
    refused = [row for row in wrong if row["verdict"] == "not replayed"]
    counted = set(kernel_of.values())
    matching = {kernel_of[each] for each in rows} - {kernel_of[row["command"]] for row in wrong}
    errors = {
        (each["kernel"], each["kind"])
        for each in findings
        if (each["severity"], each["confidence"]) == ("error", "proven")
    }
    device = trace.devices[trace.queues[trace.commands.queue[kernels(trace)[0]]].device]
    cells = [library, device.name, len(counted), len(matching), len(errors)]
    record_property("row", "| " + " | ".join(map(str, cells)) + " |")
    COUNTS.append((len(matching), len(counted)))

    assert len(counted) >= least
    assert not refused
    others = {name for name, _ in counted - matching} - MAY_DIFFER.get(library, {}).keys()
    assert len(others) <= 0.02 * len(counted), [(row["kernel"], row["message"]) for row in wrong]
    assert errors <= TRUE_ERRORS.get(library, {}).keys()


@pytest.mark.parametrize("library", ON_OPENCL)
def test_a_library_on_opencl(library, tmp_path, record_property):
    command, options = workload(library, tmp_path), ["--driver", DRIVER]
    check(library, ON_OPENCL[library], command, tmp_path, record_property, options)


@pytest.mark.parametrize(("filters", "least"), [("", 40), ("tonemap", 1)])
def test_ffmpeg(filters, least, tmp_path, record_property):
    """Tone mapping needs images of two channels, which PoCL lacks."""
    libraries = CLIENTS / "ffmpeg/usr/lib/x86_64-linux-gnu"
    folders = [libraries / each for each in ("", "pulseaudio", "blas", "lapack")]
    folders += [CLIENTS / "venv/lib"] if filters else []
    options = ["--driver", CLIENTS / "venv/lib/libintelocl.so" if filters else DRIVER]
    command = [*workload("ffmpeg", tmp_path), CLIENTS / "ffmpeg/usr/bin/ffmpeg", filters]
    variables = {"LD_LIBRARY_PATH": ":".join(map(str, folders))}
    if filters:  # It indexes by a buffer that it never clears, and may crash unless that holds 0.
        variables["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0:glibc.malloc.perturb=255"
    check("ffmpeg", least, command, tmp_path, record_property, options, **variables)


def test_dpnp_on_opencl(tmp_path, record_property):
    command = [*workload("dpnp", tmp_path), "opencl:cpu"]
    options = ["--driver", CLIENTS / "venv/lib/libintelocl.so"]
    libraries = f"{CLIENTS}/venv/lib"
    check("dpnp", 50, command, tmp_path, record_property, options, LD_LIBRARY_PATH=libraries)


def test_dpnp_on_level_zero(tmp_path, record_property):
    command = [*workload("dpnp", tmp_path), "level_zero:gpu"]
    variables = {"LD_LIBRARY_PATH": f"{CLIENTS}/level-zero/lib:{CLIENTS}/venv/lib"}
    variables |= ON_INTELS_CPU_RUNTIME
    check("dpnp", 50, command, tmp_path, record_property, **variables, **on_test_driver())


def test_nearly_all_kernels_match():
    if len(COUNTS) < len(ON_OPENCL):
        pytest.skip("it sums up the other tests of this file")
    matching, counted = map(sum, zip(*COUNTS, strict=True))
    assert matching >= 0.98 * counted
