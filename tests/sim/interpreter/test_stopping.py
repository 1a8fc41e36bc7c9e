"""Kernels that wait for one another, and kernels that never end."""

import pytest

from lanescope.sim.interpreter import budget
from lanescope.sim.job import SCHEDULES
from tests.sim.interpreter.support import faults, run, zeros

LOCK = """kernel void k(volatile global int *lock, global int *count) {
  while (atomic_cmpxchg(lock, 0, 1)) {}
  *count += 1;
  atomic_xchg(lock, 0);
}"""
WAIT_FOR_LAST = """kernel void k(volatile global int *flag, global int *out) {
  if (get_group_id(0) == 0) {
    while (*flag == 0) {}
    out[get_local_id(0)] = *flag;
  } else if (get_global_id(0) == get_global_size(0) - 1) *flag = 7;
}"""
GRID_BARRIER = """kernel void k(volatile global int *arrived) {
  if (get_local_id(0) == 0) {
    atomic_inc(arrived);
    while (atomic_add(arrived, 0) < get_num_groups(0)) {}
  }
  barrier(CLK_GLOBAL_MEM_FENCE);
}"""
ENDLESS = "kernel void k(global int *o) { for (uint i = 0; ; i++) o[get_global_id(0)] = i; }"


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_subgroup_that_spins_yields_to_the_others(schedule):
    out = zeros(8)
    dispatch = run(WAIT_FOR_LAST, 8 * 40, 8, zeros(1), out, schedule=schedule)
    assert out.tolist() == [7] * 8 and not dispatch.stopped


def test_a_lock_within_a_subgroup_deadlocks_unless_lanes_are_independent():
    assert faults(run(LOCK, 8, 8, zeros(1), zeros(1))) == [("deadlock", 2)]
    count = zeros(1)
    assert not run(LOCK, 40, 40, zeros(1), count, device="h100").faults
    assert count[0] == 40


@pytest.mark.parametrize("schedule", ["lockstep", "oldest-first"])
def test_a_grid_barrier_works_only_while_every_group_is_resident(schedule):
    assert not run(GRID_BARRIER, 8 * 32, 8, zeros(1), schedule=schedule).faults
    dispatch = run(GRID_BARRIER, 8 * 33, 8, zeros(1), schedule=schedule)
    assert faults(dispatch) == [("deadlock", 4)]
    assert "1 work-group cannot start" in dispatch.faults[0].message


def test_a_bounded_spin_is_no_deadlock():
    source = """kernel void k(volatile global int *o) {
      int tries = 0; while (o[0] == 0 && tries < 300) tries++; o[1] = tries; }"""
    out = zeros(2)
    assert not run(source, 8, 8, out).stopped and out[1] == 300


@pytest.mark.parametrize("schedule", ["lockstep", "round-robin"])
@pytest.mark.parametrize("steps", [1, 7, 1000])
def test_the_step_budget_is_exact(schedule, steps):
    out = zeros(16)
    dispatch = run(ENDLESS, 16, 8, out, max_steps=steps, schedule=schedule)
    assert dispatch.step_count == steps and "step budget" in dispatch.stopped
    assert (dispatch.batches.step <= steps).all()
    assert out[0] == max(len(dispatch.batches) - 1, 0)
    assert (dispatch.residency.last_step == -1).all()


def test_the_size_budget_stops_a_run():
    dispatch = run(ENDLESS, 256, 8, zeros(256), max_bytes=1 << 20)
    assert "size budget" in dispatch.stopped
    assert 1 << 19 < len(dispatch.accesses) * 12 < 1 << 21


def test_a_run_with_no_budget_given_still_stops(monkeypatch):
    monkeypatch.setattr(budget, "DEFAULT_WORK", 300_000)
    assert "default step budget" in run(ENDLESS, 1, 1, zeros(1)).stopped
