"""Every query about a summary, against the same launch with its full tables in place of that."""

import gc
import random
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from lanescope.replay import machine
from lanescope.replay.accesses import requests_at, store_slot
from lanescope.replay.contents import Status
from lanescope.replay.counts import code_counts
from lanescope.replay.cursor import Breakpoint
from lanescope.replay.history import bytes_at, history, last_write
from lanescope.replay.lanes import (
    active_lanes,
    lane_raster,
    lane_states,
    last_step_of,
    subgroup_count,
)
from lanescope.replay.listing import codes_at, first_step_with
from lanescope.replay.memory import memory_at
from lanescope.replay.origin import origin_of_element, origin_of_value
from lanescope.replay.regions import element_at, find_element, regions_of
from lanescope.replay.stepping import Stride, step_to
from lanescope.replay.usage import Precision
from lanescope.replay.values import values_at
from lanescope.sim import details, keeping, simulator
from lanescope.sim.interpreter.reexecution import group
from lanescope.trace import summary as summaries
from tests.replay.kernels import MIXED, line_of, run, run_like_mixed, zeros

HEAD = """kernel void k(global int *data, global int *sums, global uchar *bytes) {
    int i = get_global_id(0), l = get_local_id(0); local int tile[11];
"""
KERNELS = {
    "mixed": MIXED,
    "racing": HEAD
    + """sums[1 + atomic_inc(sums) % 11] = i;
    data[i] += i < 13 ? 1 : data[i - 13];
    if (i == 47)
        bytes[3] = data[60];
    if (i > 20) ((global short *)data)[i % 9] = i; }""",
    "together": HEAD
    + """int p[3] = {l, i, 7}, x = 0;
    event_t e = async_work_group_copy(tile, data + i - l, 11, 0); wait_group_events(1, &e);
    for (int k = 0; k < 3; k++) {
        for (int n = 0; n < tile[l] % 4 && n != l; n++) x = x * 3 + (n & 1 ? p[k] : tile[n]);
        p[(k + l) % 3] = work_group_reduce_add(x);
    }
    data[i] = p[l % 3] + x; }""",
}
CASES = [
    ("mixed", "", "whole"),
    ("mixed", "", "windows"),
    ("mixed", "", "stopped"),
    ("racing", "", "whole"),
    ("racing", "", "windows"),
    ("racing", "", "few patches"),
    ("together", "", "windows"),
    ("together", "-O2", "windows"),
]


@cache
def both(kernel, options, form):
    stopping = {"max_steps": 777, "off": [[1], [12]]} if form == "stopped" else {}
    trace = run_like_mixed(KERNELS[kernel], "by-group", options, **stopping)
    return trace, replace(trace, dispatches=list(map(simulator.full_record, trace.dispatches)))


@pytest.fixture(params=CASES, ids=lambda case: " ".join(filter(None, case)))
def traces(request, monkeypatch):
    """The summary, and the oracle. No query may fall back on the full tables."""
    if request.param[2] == "windows":
        monkeypatch.setattr(simulator, "WINDOW_STEPS", 61)
        monkeypatch.setattr(group, "_RUNS_IN_WINDOW", 1)
        monkeypatch.setattr(group, "_WINDOWS_IN_LEAP", 2)
    if request.param[2] == "few patches":
        monkeypatch.setattr(summaries, "MAX_PATCHES", 3)
    found = both(*request.param)
    monkeypatch.delattr(details, "of_everything")
    return found


def some_steps(trace, count):
    edges = [int(step) for step in trace.dispatches[0].summary.steps_before[[1, -1]]]
    anywhere = random.Random(count).sample(range(trace.steps.count), count)
    return [0, 1, edges[0], edges[0] + 1, edges[1], trace.steps.count, *anywhere]


def some_addresses(trace):
    layouts = regions_of(trace, trace.dispatches[0], 2)
    return [each.address(n) for each in layouts for n in (0, 2, 3, each.element_count - 1)]


def same(traces, question, *args, **options):
    ours, expected = (question(trace, *args, **options) for trace in traces)
    assert ours == expected, (args, options)
    return ours


def test_lanes(traces):
    ours, whole = (trace.dispatches[0] for trace in traces)
    subgroups, steps = np.arange(subgroup_count(whole)), np.arange(1, whole.step_count + 1)
    rasters = [lane_raster(each, subgroups, 0, 10**9, 10**9) for each in (ours, whole)]
    assert np.array_equal(rasters[0].states, rasters[1].states)
    assert np.array_equal(codes_at(ours, steps), codes_at(whole, steps))
    coarse = lane_raster(ours, subgroups, 3, 10**9, 23)
    for (row, column), step in np.ndenumerate(coarse.steps):
        active = rasters[1].active[row]
        assert coarse.active[row, column] == active[step]
        assert bool(active[step]) == active[slice(*coarse.edges[column : column + 2])].any()

    def lanes(dispatch, step):
        counts = code_counts(dispatch, step)
        return (
            lane_states(dispatch, step, [0, 4, 7]).tolist(),
            active_lanes(dispatch, step).tolist(),
            [last_step_of(dispatch, step, lane) for lane in range(0, 72, 5)],
            (counts.issued.tolist(), counts.lanes.tolist()),
        )

    for step in some_steps(traces[0], 12):
        same((ours, whole), lanes, min(step, whole.step_count))
    assert same((ours, whole), first_step_with, "data[i")


def test_the_machine_has_the_work_groups_that_the_model_has_resident(traces):
    dispatch = traces[0].dispatches[0]
    stays = dispatch.residency
    for step in range(1, dispatch.step_count + 1, 37):
        now, cycle = machine.machine_at(dispatch, step), machine.clock_at(dispatch, np.array(step))
        resident = stays.group[(stays.start_tick < cycle) & (cycle <= stays.end_tick)]
        assert sorted(now.groups[now.groups >= 0]) == resident.tolist()
        assert dispatch.summary.group_at(step) in resident
        assert machine.occupancy_curve(dispatch, step, step, 1).groups.tolist() == [len(resident)]
        assert "modelled" in machine.explain_choice(dispatch, step, 0)
    assert (machine.machine_at(dispatch, 1).groups >= 0).sum() == min(4, len(stays))


@pytest.mark.parametrize("dtype", [None, "uint64"])
def test_memory(traces, dtype):
    def seen(trace, region, step):
        memory = memory_at(trace, region, step, dtype=dtype)
        writers, known = memory.writers, memory.status == Status.KNOWN
        groups = (
            memory.writers_to(Precision.GROUP).lane // trace.dispatches[0].geometry.lanes_per_group
        )
        columns = (memory.status, memory.values[known], memory.write_counts, memory.read_counts)
        return [each.tolist() for each in (*columns, *vars(writers).values(), groups)]

    for step in some_steps(traces[0], 7):
        for layout in regions_of(traces[0], traces[0].dispatches[0], step % 3):
            same(traces, seen, layout.region, step)


def test_writes(traces):
    def told(writes):
        return [replace(each, access=0) for each in writes]

    for address in some_addresses(traces[0]):
        ours, expected = (history(trace, address) for trace in traces)
        assert told(ours) == told(expected)
        assert ours[-2:] == expected[-2:]  # with their rows in the full table
        for step in some_steps(traces[0], 3):
            assert ours.count_through(step) == expected.count_through(step)
            same(traces, lambda trace, *where: told(history(trace, *where)), address, step)
            same(traces, last_write, address, step)
            same(traces, bytes_at, address, step)


def test_accesses(traces):
    whole = traces[1].dispatches[0]
    for batch in range(0, len(whole.batches), 5):
        step = int(whole.batches.step[batch])
        lane = int(whole.accesses.lane[whole.batches.first[batch] + whole.batches.count[batch] - 1])
        same(traces, store_slot, step, lane)
        ours, expected = (requests_at(t.dispatches[0], step, lane // 4)[-1] for t in traces)
        assert (ours.addresses, ours.first_access) == (expected.addresses, expected.first_access)
        access = ours.first_access + len(ours.lanes) - 1
        same(traces, last_write, ours.addresses[-1], step, access)
        same(traces, bytes_at, ours.addresses[-1], step, access)


def test_every_stride(traces):
    source = traces[0].dispatches[0].sources[0].text
    rare = line_of(source, "bytes[3] =") if "bytes[3] =" in source else 3
    stops = {
        "breakpoints": [Breakpoint("kernel.cl", rare)],
        "watches": [find_element(traces[0], "data[30]").address],
    }
    for step in some_steps(traces[0], 10):
        for stride in Stride:
            for back in (False, True):
                for subgroup in (None, 4):
                    same(traces, step_to, step, stride, back=back, subgroup=subgroup, **stops)


def tree(origin, depth):
    fields = origin.what, origin.kind, origin.text, origin.note, origin.step, origin.lane
    if not depth:
        return fields
    return (
        fields,
        origin.how,
        [tree(each, depth - 1) for each in origin.sources[:3] + origin.indexes],
    )


def test_values_and_their_origins(traces):
    def held(trace, step, lane):
        dispatch = trace.dispatches[0]
        found = values_at(dispatch, step, lane)
        every = [*found.variables, *found.operands, *found.on_line]
        trees = [tree(origin_of_value(trace, dispatch, step, lane, v), 2) for v in every[:6]]
        return found.code, found.step, [(each.name, each.text) for each in every], trees

    dispatch = traces[0].dispatches[0]
    for step in some_steps(traces[0], 25):
        step = min(step, dispatch.step_count)
        for lane in (dispatch.summary.group_at(step) * 12 + step % 11, 27):
            same(traces, held, step, lane)


def test_the_origins_of_elements(traces):
    def opened(trace, address):
        return tree(origin_of_element(trace, element_at(trace, address)), 6)

    for address in some_addresses(traces[0]):
        same(traces, opened, address)


def test_a_lone_work_items_late_values_come_from_a_checkpoint(monkeypatch):
    source = """kernel void k(global int *out) { int first = out[1] + 5, sum = 0;
        for (int n = 0; n < 6000; n++) sum += n;
        out[0] = sum + first; }"""
    monkeypatch.setattr(simulator, "WINDOW_STEPS", 30_000)
    monkeypatch.setattr(group, "_LONE_RUNS_IN_WINDOW", 16)
    trace, runs = run(source, 1, 1, schedule="by-group", buffers=zeros(2, "out")), []
    plain = group.Reexecution._run
    monkeypatch.setattr(
        group.Reexecution, "_run", lambda self, a, b: (runs.append(b - a), plain(self, a, b))
    )
    total, first = origin_of_element(trace, find_element(trace, "out[0]")).sources
    assert (total.value, first.value, first.step < 20) == (sum(range(6000)), 5, True)
    assert sum(runs) < 600  # of 18,000


def test_details_are_kept_within_a_bound_and_go_with_their_dispatch(monkeypatch):
    monkeypatch.setattr(keeping, "MOST_DETAILS", 2)
    (dispatch,) = run(
        HEAD + "}", 66, 11, schedule="by-group", buffers=zeros(9, "data", "sums", "bytes")
    ).dispatches
    steps = dispatch.summary.steps_before[1:].tolist()
    in_use = simulator.detail_at(dispatch, steps[0])
    details = [weakref.ref(simulator.detail_at(dispatch, step)) for step in steps]
    gc.collect()
    assert [each() is not None for each in details] == [1, 0, 0, 0, 1, 1]
    assert simulator.detail_at(dispatch, steps[0]) is in_use
    del dispatch
    gc.collect()
    assert details[-1]() is None
