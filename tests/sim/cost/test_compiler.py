"""Which instructions are left, and what the caches are asked for."""

import pytest

from lanescope.sim.cost.model import cost_of
from lanescope.sim.cost.roofline import roofline
from tests.replay.kernels import run, zeros

ITEMS, SUBGROUPS = 1024, 32


def dispatch_of(body, **launch):
    head = "kernel void k(global float *a, global float *b, int n) { int i = get_global_id(0);"
    given = {"buffers": zeros(1 << 16, "a", "b"), "args": {"n": 16}, "device": "h200"} | launch
    return run(f"{head}\n{body}\n}}", ITEMS, 256, **given).dispatches[0]


def each_subgroup(body, kind, **launch):
    return cost_of(dispatch_of(body, **launch)).instructions[kind] / SUBGROUPS


@pytest.mark.parametrize("options", ["-O0", "-O2"])
@pytest.mark.parametrize(
    ("body", "kind", "count"),
    [
        ("b[i] = a[i] * a[i] + a[i];", "global", 2),
        ("float x = a[i], y = x * x; b[i] = y + 1;", "float", 1),
        ("float x = 0; for (int k = 0; k < n; k++) x += a[i] * k; b[i] = x;", "global", 2),
        ("for (int k = 0; k < n; k++) b[i + k] = a[i];", "global", 32),  # b may be a
        ("float x = 0; for (int k = 0; k < 8; k++) x += a[i + k]; b[i] = x;", "control", 0),
        ("if (i < 8) b[i] = 1;", "global", 1),  # predicated, in every subgroup
        (
            "float v[2]; for (int k = 0; k < 2; k++) v[k] = a[i + k]; b[i] = v[0] * v[1];",
            "global",
            3,
        ),
    ],
)
def test_what_a_compiler_leaves(body, kind, count, options):
    assert each_subgroup(body, kind, build_options=options) == pytest.approx(count, abs=0.1)


def test_a_division_costs_by_what_is_known_of_its_divisor():
    body = "int x = i; for (int k = 0; k < 8; k++) x = x / (%s) + i; b[i] = as_float(x);"
    counts = [each_subgroup(body % by, "integer") for by in ("8", "7", "n", "x | 1")]
    assert counts == sorted(set(counts)) and counts[-1] > 8 * 30


def test_a_private_array_is_in_memory_only_if_its_index_is_not_known():
    body = "float v[8]; for (int k = 0; k < 8; k++) v[k] = i + k; b[i] = v[%s];"
    assert [each_subgroup(body % at, "global") for at in ("3", "i & 7")] == [1, 10]


@pytest.mark.parametrize(
    ("load", "l2_kib", "dram_kib"),
    [
        ("a[i]", 4, 4),
        ("a[i] + a[i ^ 32]", 4, 4),  # L1 has what a neighbour loaded
        ("a[i] + a[i ^ 256]", 8, 4),  # and L2 what another work-group did
        ("a[16 * i]", 32, 64),  # a sector of each burst
    ],
)
def test_each_level_of_memory_moves_what_the_one_before_it_lacks(load, l2_kib, dram_kib):
    dispatch = dispatch_of(f"b[i] = {load};")
    cost, stored = cost_of(dispatch), 4 * ITEMS
    assert (cost.l2_bytes - stored, cost.dram_bytes - stored) == (l2_kib << 10, dram_kib << 10)
    assert roofline(dispatch).size_bytes == cost.dram_bytes


@pytest.mark.parametrize("schedule", ["by-group", "round-robin"])
def test_the_schedule_does_not_change_the_cost(schedule):
    body = """local float t[256]; int l = i % 256; t[l] = a[i * 3];
        for (int s = 128; s; s /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (l < s) t[l] += t[l + s]; }
        for (int k = 0; k < l % 5 + n; k++) atomic_add((global int *)b + k, t[0]);"""
    ours, usual = (cost_of(dispatch_of(body, schedule=each)) for each in (schedule, "lockstep"))
    assert ours.limits == pytest.approx(usual.limits, rel=0.02)
    assert ours.code_ns.sum() == pytest.approx(ours.time_ns - ours.limits["launch"], abs=1)
