"""Sectors and bank conflicts: equal to an H200's counters, and to counting with sets."""

import random
from collections import Counter

import pytest

from lanescope.diagnose.kernel.metrics import lane_metrics, line_metrics, listing_metrics
from lanescope.replay.accesses import requests_at
from tests.replay.kernels import SCHEDULES, line_of, mixed_trace, run, zeros

# Measured with Nsight Compute: one warp loads the float at `lane * stride + offset`.
SECTORS = {(0, 0): 1, (1, 0): 4, (1, 1): 5, (2, 0): 8, (4, 0): 16, (32, 0): 32}
CONFLICTS = {0: 0, 1: 0, 2: 1, 8: 7, 32: 31, 33: 0}


def test_sectors_equal_the_measured_ones():
    source = """kernel void k(global float *a, global float *b, int stride, int offset) {
        b[get_global_id(0)] = a[get_global_id(0) * stride + offset];
    }"""
    each = [{"args": {"a": "a", "b": "b", "stride": s, "offset": o}} for s, o in SECTORS]
    trace = run(source, 32, 32, device="h100", buffers=zeros(1024, "a", "b"), dispatch=each)
    assert [lane_metrics(d).global_load_sectors for d in trace.dispatches] == [*SECTORS.values()]
    assert {lane_metrics(d).global_store_sectors for d in trace.dispatches} == {4}


def test_bank_conflicts_equal_the_measured_ones():
    source = """kernel void k(global float *b, int stride) {
        local float tile[1056];
        for (int n = get_local_id(0); n < 1056; n += 32) tile[n] = n;
        barrier(CLK_LOCAL_MEM_FENCE);
        b[get_local_id(0)] = tile[get_local_id(0) * stride];
    }"""
    each = [{"args": {"b": "b", "stride": stride}} for stride in CONFLICTS]
    trace = run(source, 32, 32, device="h100", buffers=zeros(32, "b"), dispatch=each)
    assert [lane_metrics(d).bank_conflicts for d in trace.dispatches] == [*CONFLICTS.values()]


def counted_with_sets(dispatch):
    device, found = dispatch.device, Counter()
    for step in sorted(set(dispatch.batches.step.tolist())):
        for subgroup in dispatch.masks_of(dispatch.run_at(step)).subgroup.tolist():
            for request in requests_at(dispatch, step, subgroup):
                touched = {
                    at + n for at in request.offsets.tolist() for n in range(request.size_bytes)
                }
                if request.bank_of is None:
                    sectors = len({at // device["sector_bytes"] for at in touched})
                    assert request.sectors == sectors >= request.fewest_sectors
                    found["global_store_sectors" if request.writes else "global_load_sectors"] += (
                        sectors
                    )
                    found["global_bytes"] += request.data.size
                else:
                    words = {at // device["bank_bytes"] for at in touched}
                    passes = max(Counter(word % device["banks"] for word in words).values())
                    assert request.bank_conflicts == passes + len(words) // -device["banks"]
                    found["bank_conflicts"] += request.bank_conflicts
                    found["local_requests"] += 1
    return found


@pytest.mark.parametrize("device", ["h100", {"subgroup_width": 6, "banks": 5, "sector_bytes": 24}])
def test_scattered_accesses_of_every_size(device):
    source = """kernel void k(global int *at, global float *a) {
        local float4 tile[64];
        int i = get_global_id(0), n = at[i];
        tile[n] = vload4(0, a + n) + ((global uchar *)a)[n * 3];
        if (n % 3) a[i] = ((local float *)tile)[n * 4] + ((local float2 *)tile)[n * 2].y;
        vstore3(tile[n].xyz, 0, a + 100 + (i & ~1));
    }"""
    draw = random.Random(1)
    buffers = zeros(256, "a") | {"at": {"values": [draw.randrange(64) for _ in range(100)]}}
    (dispatch,) = run(source, 100, 50, device=device, buffers=buffers).dispatches
    expected = counted_with_sets(dispatch)
    assert expected.items() < lane_metrics(dispatch).to_json().items()
    assert all(expected.values())


def test_no_figure_depends_on_the_schedule():
    first, *others = (lane_metrics(mixed_trace(each).dispatches[0]) for each in SCHEDULES[::3])
    assert others == [first]
    assert counted_with_sets(mixed_trace("random").dispatches[0]).items() < first.to_json().items()


def test_lines_add_up_to_the_dispatch_and_feed_a_roofline():
    source = """kernel void k(global float *x, global float *y) {
        int i = get_global_id(0);
        if (i % 4 == 0)
            y[i] = 2.5f * x[i] + y[i];
    }"""
    (dispatch,) = run(source, 64, 16, buffers=zeros(64, "x", "y")).dispatches
    whole, lines = lane_metrics(dispatch), line_metrics(dispatch)
    assert (whole.flops, whole.global_bytes, whole.intensity) == (32, 16 * 12, 1 / 6)
    efficiency = {line: each.simt_efficiency for (_, line), each in lines.items()}
    assert (efficiency[2], efficiency[line_of(source, "2.5f")]) == (1, 0.25)
    for parts in (lines, listing_metrics(dispatch)):
        assert sum(each.lanes for each in parts.values()) == whole.lanes < whole.lane_slots
