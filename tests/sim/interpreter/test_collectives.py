"""Subgroup and work-group functions, against their definitions written out lane by lane."""

from math import prod

import numpy as np
import pytest

from tests.sim.interpreter.support import run

ITEMS, GROUP, WIDTH = 40, 20, 8
VALUES = np.random.default_rng(1).integers(-9, 9, ITEMS, np.int32)


def bits(team):
    return sum(1 << lane for lane, x in team.items() if x > 0)


def before(team, lane):
    return [x for other, x in team.items() if other < lane]


# Each takes the values of the team's running lanes by position, and the lane's own position.
WHOLE_TEAM = {
    "{}_reduce_add(x)": lambda team, _: sum(team.values()),
    "{}_reduce_min(x)": lambda team, _: min(team.values()),
    "(int){}_reduce_max((float)x)": lambda team, _: max(team.values()),
    "{}_scan_inclusive_add(x)": lambda team, lane: sum(before(team, lane + 1)),
    "{}_scan_exclusive_max(x)": lambda team, lane: max(before(team, lane), default=-(2**31)),
    "{}_broadcast(x, 2)": lambda team, _: team[2],
    "{}_any(x > 7)": lambda team, _: max(team.values()) > 7,
    "{}_all(x > -8)": lambda team, _: min(team.values()) > -8,
}
SOME_LANES = {
    "sub_group_elect()": lambda team, lane: lane == min(team),
    "sub_group_broadcast_first(x)": lambda team, _: team[min(team)],
    "sub_group_shuffle_xor(x, 2)": lambda team, lane: team[lane ^ 2],
    "sub_group_shuffle(x, 3)": lambda team, _: team[3],
    "sub_group_non_uniform_reduce_mul(x | 1)": lambda team, _: prod(x | 1 for x in team.values()),
    "sub_group_non_uniform_all_equal(x > 0)": lambda t, _: len({x > 0 for x in t.values()}) == 1,
    "sub_group_clustered_reduce_add(x, 4)": lambda team, lane: team[lane] + team[lane ^ 2],
    "sub_group_ballot(x > 0).x": lambda team, _: bits(team),
    "sub_group_ballot_exclusive_scan(sub_group_ballot(1))": lambda team, n: len(before(team, n)),
    "sub_group_ballot_find_msb(sub_group_ballot(1))": lambda team, _: max(team),
    "sub_group_ballot_find_lsb(sub_group_ballot(1))": lambda team, _: min(team),
    "sub_group_inverse_ballot(sub_group_ballot(x > 0))": lambda team, lane: team[lane] > 0,
    "get_sub_group_lt_mask().x": lambda _, lane: (1 << lane) - 1,
}


def check(functions, size, every, schedule):
    lines = "\n".join(f"o[{row * ITEMS} + i] = {call};" for row, call in enumerate(functions))
    source = f"""#pragma OPENCL EXTENSION cl_khr_subgroups : enable
      kernel void k(global int *in, global int *o) {{ int i = get_global_id(0), x = in[i];
      if (i % {every} == {every - 1}) {{ {lines} }} }}"""
    out = np.zeros((len(functions), ITEMS), np.int32)
    dispatch = run(source, ITEMS, GROUP, VALUES, out, options="-cl-std=CL2.0", schedule=schedule)
    assert not dispatch.faults
    for item in range(every - 1, ITEMS, every):
        lane = item % GROUP % size
        end = min(item - lane + size, item - item % GROUP + GROUP)
        team = {n - item + lane: int(VALUES[n]) for n in range(item - lane + every - 1, end, every)}
        expected = {call: int(function(team, lane)) for call, function in functions.items()}
        assert dict(zip(functions, out[:, item].tolist(), strict=True)) == expected


@pytest.mark.parametrize("schedule", ["lockstep", "random"])
@pytest.mark.parametrize(("scope", "size"), [("work_group", GROUP), ("sub_group", WIDTH)])
def test_functions_of_a_whole_team(scope, size, schedule):
    check({call.format(scope): each for call, each in WHOLE_TEAM.items()}, size, 1, schedule)


def test_functions_of_the_lanes_that_are_running():
    check(SOME_LANES, WIDTH, 2, "lockstep")


@pytest.mark.parametrize("count", [42, 43])  # 3 x 43 is also the span of the three first lanes.
def test_an_async_copy_is_recorded_under_each_groups_first_lane(count):
    source = f"""kernel void k(global int *in) {{ local int t[{count}];
      event_t e = async_work_group_copy(t, in, {count}, 0); wait_group_events(1, &e); }}"""
    dispatch = run(source, 3 * 64, 64, np.zeros(count, np.int32))
    assert dispatch.accesses.lane.tolist() == np.repeat([0, 64, 128], count).tolist() * 2


@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
def test_intels_shuffles_and_block_accesses(schedule):
    source = """kernel void k(global uint *in, global uint *out) {
        int start = get_sub_group_id() * 16;
        uint2 v = intel_sub_group_block_read2(in + start);
        uint down = intel_sub_group_shuffle_down(v.x, v.y, 3);
        uint up = intel_sub_group_shuffle_up(v.x, v.y, get_sub_group_local_id() / 2 + 2);
        intel_sub_group_block_write2(out + start, (uint2)(down, up));
    }"""
    rows, out = VALUES[:32].reshape(2, 16), np.zeros((2, 16), np.int32)
    assert not run(source, 16, 16, rows, out, options="-cl-std=CL2.0", schedule=schedule).faults
    lanes = np.arange(WIDTH)
    assert out.tolist() == rows[:, [*(lanes + 3), *(WIDTH + lanes - lanes // 2 - 2)]].tolist()
