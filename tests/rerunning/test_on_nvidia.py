"""Probes on a real GPU. LANESCOPE_TEST_DRIVER=nvidia chooses these."""

from dataclasses import replace

import numpy as np
import pytest

import lanescope
from lanescope.diagnose.measured import Figures, measured_lines
from lanescope.replay.residency import residency_of
from lanescope.rerunning.launch_files import captured_launch
from lanescope.rerunning.probes.rewriting import MOST_GROUPS
from lanescope.trace.api_trace import Program, Unit
from lanescope.trace.verdict import Agreement
from tests.capture.support import DRIVER, compile_c, record
from tests.support import ROOT, SAMPLES

pytestmark = pytest.mark.skipif(DRIVER != "nvidia", reason="only NVIDIA's driver has probes")
KERNELS = ROOT / "tests/rerunning/ptx/kernels.cl"
LANES = np.arange(32)


def launch_file(folder, kernel, size, local, args="", program=KERNELS, count=None):
    path = folder / "launch.toml"
    path.write_text(
        f'program = "{program}"\nkernel = "{kernel}"\nglobal = {size}\nlocal = {local}\n'
        f'device = "h100"\nargs = {{ {args} }}\n'
        f'[buffers]\ndata = {{ type = "float", count = {count or np.prod(size)}, fill = 1 }}\n'
    )
    return path


def probed(trace, **options):
    done = lanescope.rerun(trace, DRIVER, probe=True, **options)
    assert done.passed, done.to_json()
    for measured in done.trace.measurements:
        assert (measured.timing.failure, measured.counting.failure) == (None, None)
        assert measured.timing.output is measured.counting.output is Agreement.IDENTICAL
    return done.trace


def line_with(trace, text):
    number = next(n for n, line in enumerate(KERNELS.read_text().split("\n"), 1) if text in line)
    return next(each for each in measured_lines(trace, 0) if each.line == number)


@pytest.mark.parametrize(
    ("kernel", "args", "text", "executions", "lanes"),
    [
        ("called", "", "data[i] = 7.0f", 8, (LANES < 16) & (LANES % 2 == 1)),
        ("early", "n = 20", "data[i] = 2.0f", 1, LANES < 20),
        ("leaves", "", "3.0f + i /", 6, LANES < 8),
        ("inlined", "", "x = x * 0.5f", None, LANES % 4 == 0),
        ("halves", "part = { local = 256 }", "part[l] += ", 4 * 6, LANES < 32),
    ],
)
def test_lanes_are_those_that_the_source_implies(tmp_path, kernel, args, text, executions, lanes):
    trace = probed(launch_file(tmp_path, kernel, 256, 64, args))
    line = line_with(trace, text)
    assert (line.by_lane > 0).tolist() == lanes.tolist()
    assert executions in (None, line.executions)
    assert len(trace.measurements[0].groups) == 4
    if kernel in ("called", "early", "halves"):
        assert line.active == pytest.approx(line.simulated.simt_efficiency)
    assert trace.dispatches[0].registers == Figures(trace, trace.measurements[0]).registers > 0


def test_an_included_file_keeps_its_name(tmp_path):
    lines = measured_lines(probed(launch_file(tmp_path, "included", 64, 64)), 0)
    assert {(each.file, each.line) for each in lines} == {("a header.h", 40), ("program.cl", 103)}


def test_units_that_are_linked_and_not_optimised_keep_their_lines(tmp_path):
    trace = captured_launch(launch_file(tmp_path, "early", 64, 64, "n = 20"))
    texts = (
        "void put(global float *at);\n"
        "kernel void early(global float *data, uint n) {\n"
        "  if (get_global_id(0) < n) put(data + get_global_id(0));\n}",
        "void put(global float *at) {\n  *at = 2.0f;\n}",
    )
    linked = Program(source="\n".join(texts), units=[Unit(t, "-cl-opt-disable") for t in texts])
    lines = measured_lines(probed(replace(trace, programs=[linked], dispatches=[])), 0)
    assert [e.active for e in lines if (e.file, e.line) == ("unit2.cl", 2)] == [20 / 32]


def test_every_kind_of_argument_is_probed(pipeline):
    assert len(probed(pipeline).measurements) == 4


def test_the_slow_group_of_a_3d_grid_is_the_one_that_loops(tmp_path):
    groups = probed(launch_file(tmp_path, "cube", [6, 8, 4], [2, 2, 2])).measurements[0].groups
    assert len(groups) == 3 * 4 * 2
    assert (groups.end_ns - groups.start_ns).argmax() == 1 + 3 * (2 + 4 * 1)


def resized(tmp_path, **sizes):
    """A launch that is too large to simulate, with the output of a small one."""
    trace = captured_launch(launch_file(tmp_path, "early", [1, 1], [1, 1], "n = 1"))
    shapes = trace.shapes.replace(**{name: [size] for name, size in sizes.items()})
    return probed(replace(trace, shapes=shapes, dispatches=[]), repeats=1)


@pytest.mark.parametrize("size", [(3, 70_000), (MOST_GROUPS + 5, 1)])
def test_grids_that_the_driver_splits_or_the_log_cannot_hold(tmp_path, size):
    (measured,) = resized(tmp_path, global_x=size[0], global_y=size[1]).measurements
    assert measured.group_count == measured.lines.executions.max() == np.prod(size)
    assert len(measured.groups) == min(np.prod(size), MOST_GROUPS)


def test_the_group_size_that_the_driver_chose_is_kept(tmp_path):
    trace = resized(tmp_path, global_x=3 << 12, local_x=0, local_y=0)
    assert trace.shapes.local_x[0] * trace.measurements[0].group_count == 3 << 12


def test_a_full_device_holds_the_calculated_number_of_groups(tmp_path):
    """Its subgroups wait for loads, so that each gets to issue as soon as it is resident."""
    source = tmp_path / "spin.cl"
    source.write_text(
        "kernel void spin(global float *data, int n) {\n"
        "  float x = data[0];\n  for (int i = 0; i < n; i++) x = data[(int)x - 1];\n"
        "  if (x < 0) data[0] = x;\n}"
    )
    trace = captured_launch(launch_file(tmp_path, "spin", 256, 256, "n = 500", source, 1))
    trace = probed(replace(trace, shapes=trace.shapes.replace(global_x=[1 << 20]), dispatches=[]))
    residency, figures = residency_of(trace, 0), Figures(trace, trace.measurements[0])
    assert residency.peak == figures.fit(figures.registers).groups_per_unit
    assert len(residency.used_units) == residency.units
    assert 0.8 < residency.span_ns / figures.measured.timing.duration_ns <= 1


@pytest.mark.parametrize(
    ("form", "launches", "at_once"),
    [("queue-each", 4, 4), ("out-of-order", 4, 1), ("in-order", 1, 1), ("finish-each", 1, 1)],
)
def test_small_kernels_share_the_device_only_from_their_own_queues(
    tmp_path, form, launches, at_once
):
    program = compile_c(SAMPLES / "sources/small_kernels.c", tmp_path / "small", "-lOpenCL")
    assert record(tmp_path, program, form, "300000", capture=["*"]).status == 0
    residency = residency_of(probed(tmp_path / "run.lanescope"), 0)
    assert (len(residency.launches), residency.launches_at_once[0]) == (launches, at_once)


def test_a_bad_address_is_a_crash(tmp_path):
    (program := tmp_path / "k.cl").write_text(
        "kernel void k(global float *data) { data[1L << 40] = 1; }"
    )
    (launch,) = lanescope.rerun(launch_file(tmp_path, "k", 1, 1, program=program), DRIVER).launches
    assert launch.outcome == "crashed" and "failed on the device" in launch.message
