"""The state at a step, against a slow forward replay."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.replay import clock, machine
from lanescope.replay.contents import Status
from lanescope.replay.counts import code_counts
from lanescope.replay.cursor import Cursor
from lanescope.replay.lanes import (
    LaneState,
    lane_raster,
    lane_states,
    last_step_of,
    subgroup_count,
    subgroup_raster,
    subgroup_states,
)
from lanescope.replay.memory import Block, memory_at
from lanescope.replay.regions import regions_of
from lanescope.replay.stepping import Stride, step_to
from lanescope.trace.table import NONE
from tests.replay.kernels import SCHEDULES, SMALL_DEVICE, mixed_trace, run, zeros
from tests.replay.slow import replay_of

MOVES = st.one_of(
    st.tuples(
        st.just("stride"), st.sampled_from(Stride), st.booleans(), st.none() | st.integers(0, 5)
    ),
    st.tuples(st.just("jump"), st.floats(0, 1)),
    st.tuples(st.sampled_from(["go_back", "go_forward"])),
)


def every_subgroup(dispatch):
    return np.arange(subgroup_count(dispatch))


def check_memory(trace, region, step, dtype, elements=None):
    memory = memory_at(trace, region, step, elements, dtype)
    expected = replay_of(trace).memory(region, step, memory.dtype.itemsize)
    writers = memory.writers
    for row, element in enumerate(memory.elements):
        data, writes, reads, writer = expected[element]
        assert memory.status[row] == (Status.UNDEFINED if None in data else Status.KNOWN)
        assert None in data or memory.values[row].tobytes() == bytes(data)
        assert (memory.write_counts[row], memory.read_counts[row]) == (writes, reads)
        assert (writers.command[row], writers.lane[row], writers.step[row]) == writer


@settings(max_examples=20, deadline=None)
@given(
    st.sampled_from(SCHEDULES[:2]),
    st.lists(MOVES, min_size=1, max_size=7),
    st.sampled_from([None, "uint8", "uint16", "uint64"]),
)
def test_any_mix_of_moves_gives_the_state_of_a_forward_replay(schedule, moves, dtype):
    trace = mixed_trace(schedule)
    cursor = Cursor(trace)
    for name, *how in moves:
        if name == "stride":
            step = step_to(trace, cursor.step, how[0], back=how[1], subgroup=how[2])
            cursor.move(step=cursor.step if step is None else step)
        elif name == "jump":
            cursor.jump(step=round(how[0] * cursor.step_count))
        else:
            getattr(cursor, name)()
        frame, dispatch = replay_of(trace).frames[cursor.step], cursor.dispatch
        assert (dispatch, cursor.dispatch_step) == (frame.dispatch, frame.own_step)
        states = lane_states(dispatch, frame.own_step, every_subgroup(dispatch))
        assert states.ravel().tolist() == frame.lanes
        groups = machine.machine_at(dispatch, frame.own_step).groups
        assert {seat: g for seat, g in np.ndenumerate(groups) if g != NONE} == frame.resident
        for layout in regions_of(trace, dispatch, cursor.step % 2):
            check_memory(trace, layout.region, cursor.step, dtype)


@pytest.mark.parametrize("schedule", ["lockstep", "round-robin", "random"])
def test_a_raster_holds_every_lane_at_every_step(schedule):
    trace = mixed_trace(schedule)
    dispatch = trace.dispatches[0]
    frames = replay_of(trace).frames[: dispatch.step_count + 1]
    raster = lane_raster(dispatch, every_subgroup(dispatch), 0, 10**9, 10**9)
    assert raster.states.T.tolist() == [frame.lanes for frame in frames]
    unseen = {LaneState.OFF} | ({LaneState.STALLED} if schedule == "lockstep" else set())
    assert set(raster.states.ravel()) >= set(LaneState) - unseen - {LaneState.AT_BARRIER}
    assert schedule == "lockstep" or LaneState.AT_BARRIER in raster.states


def test_a_column_of_many_steps_shows_one_of_them_and_loses_no_activity():
    trace = mixed_trace("round-robin")
    dispatch, frames = trace.dispatches[0], replay_of(trace).frames
    subgroups = [7, 2, 16]
    raster = lane_raster(dispatch, subgroups, 5, dispatch.step_count - 3, 37)
    coarse = subgroup_raster(dispatch, subgroups, 5, dispatch.step_count - 3, 37)
    assert raster.edges[[0, -1]].tolist() == [5, dispatch.step_count - 2]
    for (row, column), state in np.ndenumerate(coarse.states):
        lanes = slice(subgroups[row] * 4, subgroups[row] * 4 + 4)
        seen = [frame.lanes[lanes] for frame in frames[slice(*raster.edges[column : column + 2])]]
        shown = raster.states[row * 4 : row * 4 + 4, column].tolist()
        assert shown == seen[raster.steps[row, column] - raster.edges[column]]
        assert raster.active[row, column] == shown.count(LaneState.ACTIVE)
        ran = any(LaneState.ACTIVE in each for each in seen)
        assert (LaneState.ACTIVE in shown) == (state == LaneState.ACTIVE) == ran


def test_a_subgroup_has_the_state_of_its_liveliest_lane():
    trace = mixed_trace("random")
    order = [
        LaneState[name]
        for name in ("ACTIVE", "STALLED", "READY", "AT_BARRIER", "NOT_RESIDENT", "FINISHED")
    ]
    for frame in replay_of(trace).frames[::7]:
        states = subgroup_states(frame.dispatch, frame.own_step, every_subgroup(frame.dispatch))
        for state, lanes in zip(states, np.reshape(frame.lanes, (-1, 4)), strict=True):
            assert state == next(each for each in order if each in lanes)


@pytest.mark.parametrize("launch", [{"off": [[1], [9]]}, {"max_steps": 30}])
def test_lanes_switched_off_and_a_run_cut_short(launch):
    source = "kernel void k(global int *a) { a[get_global_id(0)] += 1; }"
    trace = run(
        source, 40, 5, device=SMALL_DEVICE, schedule="random", buffers=zeros(40, "a"), **launch
    )
    (dispatch,) = trace.dispatches
    raster = lane_raster(dispatch, every_subgroup(dispatch), 0, dispatch.step_count, 10**6)
    assert raster.states.T.tolist() == [frame.lanes for frame in replay_of(trace).frames]
    assert (LaneState.OFF if "off" in launch else LaneState.NOT_RESIDENT) in raster.states[:, -1]


def test_a_subgroup_waits_for_memory_only_until_its_load_returns():
    source = """kernel void k(global int *out) {
        local int tile[8];
        int i = get_local_id(0), sum = i;
        tile[i] = i;
        if (i < 4)
            sum = tile[i];
        out[i] = ((sum * 3 + 1) * 5 + 2) * 7 + 3;
    }"""
    device = SMALL_DEVICE | {"units": 1}
    trace = run(source, 8, 8, device=device, schedule="oldest-first", buffers=zeros(8, "out"))
    (dispatch,) = trace.dispatches
    stalled = subgroup_raster(dispatch, [0, 1], 0, 10**6, 10**6).states == LaneState.STALLED
    assert stalled.sum(axis=1).tolist() == [machine.device_of(dispatch).local_latency_ticks, 0]


def test_a_subgroup_that_never_loads_never_waits_for_memory():
    source = "kernel void k() { for (int n = 0; n < get_global_id(0) / 4 * 3; n++); }"
    (dispatch,) = run(source, 16, 4, device=SMALL_DEVICE, schedule="round-robin").dispatches
    states = subgroup_raster(dispatch, every_subgroup(dispatch), 0, 10**6, 10**6).states
    assert LaneState.READY in states and LaneState.STALLED not in states


def test_part_of_a_large_sparse_buffer():
    source = """kernel void k(global int *a) {
        int i = get_global_id(0);
        a[i % 5000 * (i == 77 ? 20000 : 1)] += i;
    }"""
    trace = run(source, 6000, 200, device="h100", buffers=zeros(1_600_000, "a"))
    expected, counts = np.zeros((2, 1_600_000), int)
    slots = np.arange(6000) % 5000 * np.where(np.arange(6000) == 77, 20000, 1)
    expected[slots] = np.arange(6000)
    np.add.at(counts, slots, 1)
    (layout,) = regions_of(trace)
    block = Block(range(1, 10**6, 770), range(-4, 5000, 4), 1999)
    wanted = [row * 1999 + column for row in (1, 771) for column in range(0, 1999, 4)]
    assert memory_at(trace, layout.region, None, block).elements.tolist() == wanted
    for elements in (
        block,
        range(9000),
        range(0, 10**7, 70),
        range(1_539_990, 1_540_010),
        range(5, 5),
    ):
        memory = memory_at(trace, layout.region, None, elements)
        assert memory.values.tolist() == expected[memory.elements].tolist()
        assert memory.write_counts.tolist() == counts[memory.elements].tolist()


def test_a_large_window_follows_steps_and_jumps_both_ways():
    source = """kernel void k(global uint *a) {
        uint i = get_global_id(0);
        for (uint k = 0; k < 3 + i % 4; k++)
            a[(i * 7 + k * 1001) % 6007] = i << 8 | k;
    }"""
    trace = run(source, 5120, 256, buffers=zeros(6007, "a"))
    (dispatch,), (layout,) = trace.dispatches, regions_of(trace)
    stores = dispatch.batches.step.tolist()
    for step in [
        *stores[:4],
        stores[-2],
        *stores[-4:-9:-1],
        0,
        stores[5],
        stores[5] + 1,
        stores[1],
    ]:
        values, counts = np.zeros((2, 6007), np.uint32)
        for batch in np.flatnonzero(dispatch.batches.step <= step):
            rows = dispatch.batches.first[batch] + np.arange(dispatch.batches.count[batch])
            slots = dispatch.accesses.offset[rows] // 4
            values[slots] = dispatch.batch_values(batch).view(np.uint32)[:, 0]
            np.add.at(counts, slots, 1)
        for dtype in ("uint32", "uint8", "uint64"):
            memory = memory_at(trace, layout.region, step, dtype=dtype)
            assert memory.values.tobytes() == values.tobytes()[: memory.values.nbytes]
        memory = memory_at(trace, layout.region, step)
        assert np.array_equal(memory.write_counts, counts)
        assert np.array_equal(memory.writers.lane[counts > 0], values[counts > 0] >> 8)


def test_occupancy_over_time():
    trace = mixed_trace("random")
    dispatch, frames = trace.dispatches[0], replay_of(trace).frames
    for columns in (9, 10**6):
        curve = machine.occupancy_curve(dispatch, 0, dispatch.step_count, columns)
        seats, edges = machine.residency_raster(dispatch, 0, dispatch.step_count, columns)
        for column, groups in enumerate(curve.groups):
            some = frames[edges[column] : edges[column + 1]]
            assert groups == max(len(frame.resident) for frame in some)
            assert seats[:, column].tolist() == [
                some[0].resident.get(divmod(n, 2), NONE) for n in range(4)
            ]
    assert curve.occupancy.max() == machine.theoretical_occupancy(dispatch) == 2 * 3 / 32
    assert 0 < machine.achieved_occupancy(dispatch) < curve.occupancy.max()


def test_the_scheduler_explains_itself():
    dispatch = mixed_trace("round-robin").dispatches[0]
    start = machine.machine_at(dispatch, 0)
    assert (start.queued_groups, start.next_group, start.finished_groups) == (2, 4, 0)
    assert "work-group 4 takes the next free slot" in machine.explain_choice(dispatch, 0)
    assert "a compute unit holds 2 work-groups" in machine.explain_choice(dispatch, 1, 12)
    assert "Subgroup 0 ran on compute unit 0, with 5 other" in machine.explain_choice(
        dispatch, 1, 0
    )
    said = " ".join(machine.explain_choice(dispatch, step, 0) for step in range(1, 400, 3))
    assert "waits at a barrier for" in said
    assert "waits for its turn" in said


def test_counts_and_a_lanes_last_step():
    trace = mixed_trace("random")
    dispatch = trace.dispatches[0]
    issued, lanes, last = Counter(), Counter(), 0
    for frame in replay_of(trace).frames[: dispatch.step_count + 1]:
        issued[frame.code] += len({lane // 4 for lane in frame.active})
        lanes[frame.code] += len(frame.active)
        last = frame.own_step if 13 in frame.active else last
        if frame.own_step % 41 == 0 or frame.own_step == dispatch.step_count:
            counts = code_counts(dispatch, frame.own_step)
            assert counts.issued.tolist() == [issued[row] for row in range(len(dispatch.code))]
            assert counts.lanes.tolist() == [lanes[row] for row in range(len(dispatch.code))]
            assert last_step_of(dispatch, frame.own_step, 13) == last
    assert code_counts(dispatch).lanes.tolist() == counts.lanes.tolist()


@pytest.mark.parametrize("schedule", SCHEDULES[:2])
def test_time_follows_the_steps_and_leads_back_to_them(schedule):
    trace = mixed_trace(schedule)
    times = [clock.time_at(trace, step) for step in range(trace.steps.count + 1)]
    assert times == sorted(times)
    assert (times[0], times[-1]) == (0, trace.commands.end_ns[-1])
    for time in times[1::13]:
        assert abs(times[clock.step_at(trace, time)] - time) <= 1
    assert clock.step_at(trace, -1) == 0
    assert clock.step_at(trace, 10**15, 0) == trace.steps.last(0)
