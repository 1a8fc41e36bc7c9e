import numpy as np
import pytest

from lanescope.replay.idle import pauses_of
from lanescope.replay.machine import explain_choice
from lanescope.sim.job import LocalMemory
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import CodeKind
from tests.replay.kernels import SCHEDULES
from tests.sim.interpreter.support import run, zeros

UNEVEN = """kernel void k(global int *o, local int *t) {
  int l = get_local_id(0), n = get_local_size(0), sum = 0;
  t[l] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j <= get_group_id(0) % 5; j++) sum += t[(l + j) % n] + o[get_global_id(0)];
  o[get_global_id(0)] = sum;
}"""
TICKETS = "kernel void k(global int *o) { o[1 + get_global_id(0)] = o[0] * 0 + atomic_inc(o); }"


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_more_work_than_hardware_keeps_to_the_occupancy(schedule):
    out = zeros(16 * 21)
    dispatch = run(UNEVEN, len(out), 16, out, LocalMemory(30_000), schedule=schedule)
    assert out.tolist() == [
        sum(i // 16 * 16 + (i + j) % 16 for j in range(i // 16 % 5 + 1)) for i in range(len(out))
    ]
    assert (dispatch.groups_per_unit, dispatch.limited_by) == (2, ["local-memory"])
    seats = dispatch.residency
    assert seats.group.tolist() == list(range(21))
    for unit, slot in np.ndindex(4, 2):
        here = seats.take((seats.unit == unit) & (seats.slot == slot))
        assert len(here) and (here.from_step[1:] == here.last_step[:-1]).all()

    assert (np.diff(dispatch.runs.tick) >= 0).all()
    for row, before in enumerate(dispatch.runs.steps_before):
        groups = dispatch.lanes_of(row) // 16
        assert (np.diff(dispatch.lanes_of(row)) > 0).all()
        assert ((seats.from_step[groups] <= before) & (before < seats.last_step[groups])).all()


@pytest.mark.parametrize("schedule", SCHEDULES[1:])
def test_a_unit_issues_one_subgroup_at_a_time_and_a_load_stalls_it(schedule):
    dispatch = run(UNEVEN, 192, 32, zeros(192), LocalMemory(128), schedule=schedule)
    runs, busy_until, ready_at = dispatch.runs, {}, {}
    for row in range(len(runs)):
        end = runs.tick[row] + runs.length[row]
        loads = dispatch.code.kind[runs.code[row] + runs.length[row] - 1] == CodeKind.LOAD
        assert (runs.ready_tick[row] > end) == loads
        for subgroup in dispatch.masks_of(row).subgroup.tolist():
            unit = dispatch.residency.unit[subgroup // 4]
            assert runs.tick[row] >= max(busy_until.get(unit, 0), ready_at.get(subgroup, 0))
            busy_until[unit], ready_at[subgroup] = end, runs.ready_tick[row]


CHASE = "kernel void k(global int *o) { int i = get_global_id(0); o[i] = o[o[o[o[i]]]]; }"
EVERY_WAIT = """typedef struct { int a[3]; } S;
kernel void k(global int *o) {
  local int t[8];
  int i = get_global_id(0);
  t[i] = o[o[i]];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int j = 0; j < i % 3; j++) o[i] = t[t[j]] + o[8] * atomic_add(o + 9, t[i]);
  S s = *(global S *)o;
  o[i] = s.a[i & 1] + vload2(0, o).y;
}"""


def test_lockstep_waits_for_each_load_in_a_block():
    dispatch = run(CHASE, 8, 8, zeros(8))
    latency = dispatch.device["global_latency_ticks"]
    assert dispatch.ticks == dispatch.step_count + 4 * latency
    first = int(dispatch.batches.step[0]) + 1
    assert f"waited {latency} cycles" in explain_choice(dispatch, first)
    assert "waited" not in explain_choice(dispatch, first + 1)


@pytest.mark.parametrize("settings", [{}, {"options": "-O2"}, {"max_steps": 19}])
@pytest.mark.parametrize("source", [CHASE, EVERY_WAIT], ids=["chase", "every wait"])
def test_with_one_subgroup_every_schedule_has_the_same_ticks_and_pauses(source, settings):
    found = []
    for schedule in SCHEDULES:
        dispatch = run(source, 8, 8, zeros(16), schedule=schedule, **settings)
        found.append((dispatch.ticks, [each.tolist() for each in pauses_of(dispatch)]))
    assert found[0][0] > dispatch.step_count and found[0][1][0]
    assert found == found[:1] * 4


@pytest.mark.parametrize("schedule", SCHEDULES[1:])
def test_a_turn_lasts_for_as_long_as_the_caption_says(schedule):
    dispatch = run(EVERY_WAIT, 8, 8, zeros(16), width=2, schedule=schedule)
    runs, kinds = dispatch.runs, dispatch.code.kind
    waits = dispatch.code.wait_ticks > 0
    ends = waits | np.isin(kinds, [CodeKind.BRANCH, CodeKind.BARRIER, CodeKind.EXIT])
    for first, last in zip(runs.code, runs.code + runs.length - 1, strict=True):
        assert not ends[first:last].any() and (ends[last] or kinds[last] == CodeKind.JUMP)
    assert "A turn lasts to a load, branch, barrier or exit" in explain_choice(dispatch, 1)


def test_more_resident_subgroups_hide_latency():
    ticks = [
        run(UNEVEN, 256, 8, zeros(256), LocalMemory(size), schedule="round-robin").ticks
        for size in (65_536, 32)
    ]
    assert ticks[1] < ticks[0]


def tickets(schedule, seed=0):
    out = zeros(65)
    dispatch = run(TICKETS, 64, 64, out, schedule=schedule, seed=seed)
    atomics = np.repeat(dispatch.code.kind[dispatch.batches.code], dispatch.batches.count)
    recorded = dispatch.accesses.lane[atomics == CodeKind.ATOMIC]
    assert np.argsort(out[1:]).tolist() == recorded.tolist()
    return out.tolist()


def test_the_order_recorded_is_the_order_executed_and_a_seed_repeats_it():
    assert tickets("lockstep") == [64, *range(64)]
    assert tickets("random", 1) == tickets("random", 1) != tickets("random", 2)


def test_chosen_groups_run_alone():
    out = zeros(32)
    run("kernel void k(global int *o) { o[get_global_id(0)] = 1; }", 32, 8, out, only_groups=[3, 1])
    assert out.reshape(4, 8).sum(axis=1).tolist() == [0, 8, 0, 8]


@pytest.mark.parametrize(
    ("group", "local_bytes", "cause"),
    [(512, 4, "512 work-items; the most is 256"), (8, 70_000, "70,000 bytes of local memory")],
)
def test_a_group_that_does_not_fit_is_refused(group, local_bytes, cause):
    with pytest.raises(InputError, match=cause):
        run(UNEVEN, 512, group, zeros(512), LocalMemory(local_bytes))


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_units_that_take_different_branches_do_not_wait_for_each_other(schedule):
    def ticks(condition):
        source = f"""kernel void k(global int *o) {{ int i = get_global_id(0), x = i;
          if ({condition}) for (int n = 0; n < 9; n++) x *= 3;
          else for (int n = 0; n < 9; n++) x ^= n;
          o[i] = x; }}"""
        return run(source, 32, 16, zeros(32), schedule=schedule).ticks

    assert ticks("i < 16") == pytest.approx(ticks("i < 99"), rel=0.1)
    assert ticks("i & 1") > 1.7 * ticks("i < 16")
