"""Register values and origins, which come from running a work-group again."""

import random

import numpy as np
import pytest

from lanescope.files import open_trace
from lanescope.replay.origin import OriginKind, origin_of_element, origin_of_value
from lanescope.replay.regions import find_element
from lanescope.replay.values import across_lanes, values_at
from lanescope.sim.launch.simulate import simulate
from lanescope.sim.launch.toml_reader import parse_launch
from lanescope.trace.lanes import AccessKind
from tests.replay.kernels import run, zeros
from tests.support import SAMPLES, lanescope, lanescope_json

WALK = """int twice(int v) { return v + v; }
kernel void k(global int *seen) {
  int i = get_global_id(0), x = i - 5, t[4] = {0};
  for (int n = 0; n < 40 + i % 3; n++) {
    t[n & 3] += i & 1 ? twice(n) : -n;
    x = x / 2 + t[(n + i) & 3] + (n < 3 ? work_group_reduce_add(x) : sub_group_broadcast_first(n));
    seen[i] = x;
  }
}"""


def traced(source, items, group, settings="", buffers=("out",)):
    text = (
        f'program = "k.cl"\nglobal = {items}\nlocal = {group}\ndevice = "classroom"\n{settings}\n'
    )
    text += f"source = '''\n{source}'''\n[buffers]\n"
    text += "".join(f"{name} = {{ count = {items}, series = [10, 1] }}\n" for name in buffers)
    return simulate(parse_launch(text))


def variables(dispatch, step, lane):
    return {each.name: each.value for each in values_at(dispatch, step, lane).variables}


@pytest.mark.parametrize(
    "settings", ['schedule = "lockstep"', 'schedule = "random"'], ids=["lockstep", "random"]
)
def test_a_variable_holds_what_was_stored_from_it_whatever_the_order_of_asking(settings):
    trace = traced(WALK, 32, 16, settings + '\nbuild_options = "-cl-std=CL2.0"', ["seen"])
    dispatch = trace.dispatches[0]
    batches = random.Random(1).sample(
        np.flatnonzero(dispatch.batches.kind == AccessKind.WRITE).tolist(), 30
    )
    for batch in batches:
        first, step = dispatch.batches.first[batch], int(dispatch.batches.step[batch])
        lanes = dispatch.accesses.lane[first : first + dispatch.batches.count[batch]].tolist()
        stored = dispatch.batch_values(batch).view(np.int32).ravel().tolist()
        found = values_at(dispatch, step, lanes[0])
        x = next(each for each in found.variables if each.name == "x")
        assert found.line == 7
        assert [each.value for each in across_lanes(dispatch, step, x.variable, lanes)] == stored


def test_a_variable_changes_at_its_store_and_is_seen_only_in_its_scope():
    source = """kernel void k(global int *out) {
      int a = -1;
      { uint inner = 4000000000u; float2 v; v.y = 0.5f;
        a = 7; }
      out[0] = a; }"""
    dispatch = traced(source, 1, 1).dispatches[0]
    seen = [variables(dispatch, step, 0) for step in range(dispatch.step_count + 1)]
    assert list(dict.fromkeys(each.get("a") for each in seen)) == [None, -1, 7]
    assert {"out": "&out[0]", "a": 7, "inner": 4_000_000_000, "v": [None, 0.5]} in seen
    assert seen[-1] == {"out": "&out[0]", "a": 7}


def test_a_lone_work_item_is_followed_across_many_checkpoints():
    source = """kernel void k(global uint *out) { uint first = out[0], sum = 0;
      for (int n = 1; n <= 3000; n++) sum += n;
      out[0] = sum + first; }"""
    trace = traced(source, 1, 1)
    dispatch = trace.dispatches[0]
    for step in (dispatch.step_count - 40, 500, dispatch.step_count // 2):
        found = variables(dispatch, step, 0)
        assert found["sum"] in (sum(range(found["n"])), sum(range(found["n"] + 1)))
    total, first = origin_of_element(trace, find_element(trace, "out[0]")).sources
    assert (total.value, first.value, first.sources[0].note) == (4_501_500, 10, "initial data")


def leaves(origin):
    return (
        [leaf for each in origin.sources for leaf in leaves(each)] if origin.sources else [origin]
    )


def test_a_sum_leads_back_through_lanes_and_dispatches_to_every_input():
    trace = open_trace(SAMPLES / "reduction.lanescope")
    root = origin_of_element(trace, find_element(trace, "total[0]"))
    assert sorted((each.value, each.what) for each in leaves(root)) == [
        (n + 1, f"numbers[{n}]") for n in range(512)
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out[i] = i * 2;", ["GlobalInvocationId.x", "2"]),
        ("int t[3]; t[i % 3] = in[7 - i]; out[i] = t[i % 3];", ["in[4]"]),
        ("struct { int a, b; } s = {1, in[i]}, t; t = s; out[i] = t.b;", ["in[3]"]),
        ("out[i] = sub_group_shuffle_xor(in[i], 1);", ["in[2]"]),
        ("out[i] = work_group_scan_exclusive_add(in[i]);", ["in[0]", "in[1]", "in[2]"]),
        ("if (i < 2) atomic_add(out + 3, in[i]);", ["out[3]", "in[0]", "in[1]"]),
        ("out[i] = vload4(1, in).z;", ["in[6]"]),
        ("out[i] = i > 2 ? in[0] : in[1];", ["in[0]"]),
        (
            "local int t[4]; event_t e = async_work_group_strided_copy(t, in, 4, 2, 0);"
            "wait_group_events(1, &e); out[i] = t[i & 3];",
            ["in[6]"],
        ),
    ],
)
def test_an_origin_ends_at_ids_constants_and_inputs(body, expected):
    source = (
        f"kernel void k(global int *in, global int *out) {{ int i = get_global_id(0); {body} }}"
    )
    trace = traced(source, 8, 8, 'build_options = "-cl-std=CL2.0"', ["in", "out"])
    root = origin_of_element(trace, find_element(trace, "out[3]"))
    assert [each.what for each in leaves(root)] == expected


def test_the_origin_of_an_undefined_value_says_so():
    source = "kernel void k(global int *out) { int x, y = x + out[9]; out[0] = y; }"
    trace = traced(source, 1, 1)
    dispatch = trace.dispatches[0]
    y = values_at(dispatch, dispatch.step_count, 0).variables[-1]
    root = origin_of_value(trace, dispatch, dispatch.step_count, 0, y)
    assert root.how == "x + out[9]"
    assert [each.kind for each in root.sources] == [OriginKind.UNDEFINED] * 2


def test_the_commands_agree_with_who():
    sample = SAMPLES / "fill_idx.lanescope"
    write = lanescope_json("who", sample, "buf0[7]")["writes"][-1]
    tree = lanescope_json("origin", sample, "buf0[7]", "--depth", 1)
    assert all(tree[key] == write[key] for key in ("value", "global_id", "line", "step"))
    assert [(each["what"], each["from"]) for each in tree["from"]] == [("%value", [])]
    found = lanescope_json("values", sample, "--step", write["step"], "--item", "7,0,0")
    assert (found["line"], found["values"]["%idx"]) == (write["line"], 7)
    assert "not (99, 0, 0)" in lanescope("values", sample, "--item", "99", status=2).stderr


def test_a_lane_that_has_not_had_a_turn_has_no_values():
    source = "kernel void k(global int *a) { int i = get_global_id(0); a[i] = i; }"
    (dispatch,) = run(source, 16, 16, buffers=zeros(16, "a"), schedule="round-robin").dispatches
    step = int(dispatch.batches.step[0])
    (i,) = (each for each in values_at(dispatch, step, 3).variables if each.name == "i")
    ran, waiting = across_lanes(dispatch, step, i.variable, [3, 11])
    assert (ran.value, waiting) == (3, None)
