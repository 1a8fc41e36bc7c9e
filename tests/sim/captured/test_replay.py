"""Replays of a real program that was recorded on PoCL."""

import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest

from lanescope.devices.nearest import nearest_model
from lanescope.diagnose.replaying import replay
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.reasons import knows_its_group
from lanescope.sim.comparer.tolerances import Tolerance
from lanescope.sim.comparer.values import usual_ulps, value_text
from lanescope.spirv.compilers import compile_program
from lanescope.trace.api_trace import Device
from lanescope.trace.file import load_trace, save_trace
from lanescope.trace.verdict import Agreement
from tests.oracles.drivers import environment, host_command
from tests.support import SAMPLES, lanescope, lanescope_json

ITEMS = 2048
SOURCE = """\
#include "scale.h"
typedef struct { char tag; float3 place; } Point;
kernel void halves(global const float *in, global int *part, global int *none) {
  int i = get_global_id(0);
  if (i % 2 == 0 && !none) part[get_global_size(0) - 2 - i] = scaled(i);
}
kernel void waves(global const float *in, global uchar *bytes, Point p, global Point *points) {
  int i = get_global_id(0);
  ((global float *)bytes)[i] = sin(in[i]) * exp(in[i] / 9) - p.place.y;
  if (i < 2) points[i].tag = p.tag;
}
kernel void sums(global const int *part, global int *total, local int *tile) {
  tile[get_local_id(0)] = part[get_global_id(0)] & 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(total, tile[0] + 1);
}
kernel void racy(global int *part) {
  int i = get_global_id(0);
  part[i + 1] = part[i] + 1;
}
kernel void sized(global int *part) { part[get_global_id(0)] = get_local_size(0); }
kernel void append(global int *part) { part[1 + atomic_inc(part) % 64] = get_global_id(0); }
"""
POINT = struct.pack("<b15x3f4x", 7, 1, 0.5, 3)
DISPATCHES = [
    ("halves", (ITEMS,), (64,), (), ["in", "part", None]),
    ("waves", (ITEMS,), (ITEMS,), (), ["in", "bytes", POINT, "points"]),
    ("sums", (ITEMS,), (32,), (), ["part", "total", 128]),
    ("racy", (64,), (64,), (), ["own"]),
    ("append", (1,), (1,), (), ["own"]),
    ("sized", (64,), (), (), ["own"]),
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    (folder / "lib").mkdir()
    (folder / "lib/scale.h").write_text("int scaled(int x) { return x * FACTOR; }\n")
    buffers = {"in": np.linspace(-9, 9, ITEMS, dtype="f4").tobytes(), "total": bytes(4)}
    buffers |= {"part": 4 * ITEMS, "bytes": 4 * ITEMS, "points": bytes(64), "own": bytes(260)}
    options = f"-I {folder / 'lib'} -D FACTOR=3 -cl-opt-disable"
    plan = {"source": SOURCE, "options": options, "buffers": buffers, "dispatches": DISPATCHES}
    path, command = folder / "run.lanescope", host_command([plan], folder)
    lanescope("record", "-o", path, "--capture", "*", "--", *command, env=environment("pocl"))
    shutil.rmtree(folder / "lib")
    return path


@pytest.fixture
def trace(recorded):
    return load_trace(recorded)


def only(trace, name, **options):
    commands = [c.command for c in trace.captures if trace.command_name(c.command) == name]
    done = replay(trace, ReplayOptions(commands, **options))
    if not options.keys() & {"schedule", "max_steps", "max_bytes"}:  # A summary says the same.
        summarised = replay(trace, ReplayOptions(commands, schedule="by-group", **options))
        assert summarised.refusals == done.refusals
        assert [each.verdict for each in summarised.replayed] == [d.verdict for d in done.replayed]
    return done.replayed[0] if done.replayed else done.refused[commands[0]]


def tampered(trace, name, snapshot, change):
    """As if the device had written something else."""
    capture = next(c for c in trace.captures if trace.command_name(c.command) == name)
    capture.snapshots[snapshot].after = np.array(capture.snapshots[snapshot].after)
    change(capture.snapshots[snapshot].after)
    return trace


def test_the_command_adds_lanes_and_says_how_each_compares(recorded, tmp_path):
    rows = lanescope_json("replay", recorded, "-o", tmp_path / "out")
    verdicts = {row["kernel"]: row["verdict"] for row in rows}
    assert [verdicts[name] for name in ("halves", "sums")] == ["identical"] * 2
    assert verdicts["waves"] in ("identical", "within tolerance")
    listed = [row["lanes"] for row in lanescope_json("list", tmp_path / "out") if row["lanes"]]
    assert [each["matches_device"] for each in listed[:3]] == [True] * 3
    # Only the replay of `halves` can tell that the odd elements were never written.
    part = load_trace(tmp_path / "out").dispatches[2].allocations[0]
    assert part.defined.reshape(-1, 8).tolist() == [[True] * 4 + [False] * 4] * (ITEMS // 2)


def test_captures_from_a_real_nvidia_gpu():
    edges = replay(load_trace(SAMPLES / "edges_nvidia.lanescope"))
    assert len(edges.replayed) >= 3
    assert all(each.verdict.agreement != Agreement.DIFFERENT for each in edges.replayed)
    assert {each.device["name"] for each in edges.replayed} == {"h100"}


def test_a_wrong_integer_is_found_with_its_place(trace):
    verdict = only(
        tampered(trace, "halves", 1, lambda d: d.view("i4").put(2042, -1)), "halves"
    ).verdict
    assert (verdict.agreement, verdict.element, verdict.differing_elements) == (
        "different",
        2042,
        1,
    )
    assert "part[2042] is 12 here and -1 on the device" in verdict.message


@pytest.mark.parametrize(
    ("ulps", "agreement"), [(None, Agreement.DIFFERENT), (500, Agreement.WITHIN_TOLERANCE)]
)
def test_floats_behind_a_byte_pointer_are_compared_in_ulps(trace, ulps, agreement):
    tampered(trace, "waves", 1, lambda data: np.add.at(data.view("i4"), 1900, 300))
    verdict = only(trace, "waves", tolerance=Tolerance(ulps)).verdict
    assert verdict.agreement == agreement
    assert verdict.max_ulps >= 290


@pytest.mark.parametrize(("name", "snapshot", "blamed"), [("sums", 1, False), ("append", 0, True)])
def test_the_order_of_atomics_is_blamed_only_where_it_can_show(trace, name, snapshot, blamed):
    tampered(trace, name, snapshot, lambda data: data.put(3, 9))
    verdict = only(trace, name).verdict
    assert verdict.agreement == "different"
    assert ("order of its atomics" in verdict.message) == blamed


def test_a_structs_padding_is_not_compared_and_its_members_are(trace):
    tampered(trace, "waves", 2, lambda data: data.put([5, 29], 9))
    assert only(trace, "waves").verdict.agreement != "different"
    tampered(trace, "waves", 2, lambda data: data.put(32, 9))
    message = only(trace, "waves").verdict.message
    assert "1 value differs. points[1].tag is 7 here and 9 on the device." in message


def test_an_element_of_an_array_of_structs_is_a_struct(trace):
    assert only(trace, "waves", element=("points", 1)).residency.group.tolist() == [0]
    assert "points[2] is outside" in only(trace, "waves", element=("points", 2))


def test_stored_source_is_named_after_the_kernel(trace):
    dispatch = only(trace, "sums")
    assert dispatch.sources[dispatch.code.file[0]].name == "source of sums"


def test_only_a_kernel_that_reaches_a_rough_function_is_allowed_its_error():
    source = """float rough(float x) { return native_sin(x); }
      kernel void fast(global float *p) { *p = rough(*p); }
      kernel void careful(global float *p) { *p = sin(*p); }"""
    module = compile_program(source, "k.cl")
    assert [usual_ulps(module, "", name) for name in ("fast", "careful")] == [8192, 16]


def test_a_kernel_does_not_know_its_group_because_its_neighbour_does():
    source = """size_t place(void) { return get_local_id(0); }
      kernel void asks(global int *p) { *p = place(); }
      kernel void other(global int *p) { p[get_global_id(0)] = 1; }"""
    module = compile_program(source, "k.cl")
    assert [knows_its_group(module, name) for name in ("asks", "other")] == [True, False]


def test_a_race_is_given_as_the_reason(trace):
    verdict = only(tampered(trace, "racy", 0, lambda d: d.put(8, 99)), "racy").verdict
    assert "Likely reason: a data race on part at line 19" in verdict.message


def test_a_group_size_that_the_driver_chose_is_assumed_or_given(trace):
    real = int(trace.captures[-1].snapshots[0].after[0])
    verdict = only(trace, "sized", local_size=[real]).verdict
    assert verdict.agreement == "identical"
    assert f"this assumes {real}." in verdict.message
    assert "its work-group size" in only(trace, "sized", local_size=[real % 2 + 1]).verdict.message


def test_chosen_groups_or_the_one_that_wrote_an_element(trace):
    chosen = only(trace, "halves", groups=[3, 9])
    assert (chosen.residency.group.tolist(), chosen.verdict.agreement) == ([3, 9], "identical")
    assert only(trace, "halves", element=("part", 100)).residency.group.tolist() == [1946 // 64]
    assert "none of its work-groups writes part[101]" in only(
        trace, "halves", element=("part", 101)
    )
    assert only(trace, "sums", groups=[0]).verdict is None  # The others added to its one output.


def test_a_replay_past_its_budget_has_lanes_and_no_verdict(trace):
    done = replay(trace, ReplayOptions([trace.captures[0].command], max_steps=5))
    assert done.replayed[0].verdict is None
    assert len(done.trace.problems) == len(trace.problems) + 1
    assert replay(done.trace).trace.problems == trace.problems


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": '#include "own.h"', "spirv": b""}, "includes another file"),
        ({"source": "", "spirv": b"", "is_vendor_binary": True}, "vendor's binary"),
        ({"source": "kernel void halves(", "spirv": b""}, "does not compile"),
    ],
)
def test_what_cannot_be_replayed_says_why(trace, tmp_path, change, message):
    save_trace(replace(trace, programs=[replace(trace.programs[0], **change)]), tmp_path / "t")
    assert message in lanescope("replay", tmp_path / "t", "-o", tmp_path / "out", status=2).stderr


def test_source_is_compiled_where_no_spirv_was_stored_with_only_allowed_options(trace, tmp_path):
    options = f"{trace.programs[0].options} -Xclang -o {tmp_path}/written"
    trace.programs[0] = replace(trace.programs[0], spirv=b"", options=options)
    assert only(trace, "halves").verdict.agreement == "identical"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (Device("GeForce RTX 4060", "OpenCL", "NVIDIA Corporation", units=24), ("h100", 24, 32)),
        (Device("gfx1100", "OpenCL", "AMD", units=48, subgroup_width=32), ("mi250", 48, 32)),
        (Device("Arc B570", "Level Zero", units=144, subgroup_width=8), ("arc-a770", 32, 16)),
        (Device("AMD EPYC", "OpenCL", is_cpu=True, units=2), ("h100", 132, 32)),
    ],
)
def test_the_nearest_model(device, expected):
    model = nearest_model(device)
    assert (model.name, model.units, model.subgroup_width) == expected


def test_two_nans_are_told_apart_by_their_bits():
    nan = np.array([0xFFFFFFFB], "u4").view("f4")[0]
    assert (value_text(nan, True), value_text(nan, False)) == ("nan (0xfffffffb)", "nan")
