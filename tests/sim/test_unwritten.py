"""An unwritten value is an error where it reaches a branch, an address or an output."""

import numpy as np
import pytest

from tests.sim.interpreter.support import faults, run, zeros

# Work-items from 5 on are padding: their elements of `t` are never written.
HEAD = """kernel void k(global int *o) {
int i = get_local_id(0); local int t[8], u[8]; if (i < 5) t[i] = i; barrier(CLK_LOCAL_MEM_FENCE);
int x = t[i];
"""
WAIT = "barrier(CLK_LOCAL_MEM_FENCE);"
HARMLESS = {
    "a guarded store": "x = x * 3 + 1; if (i < 5) o[i] = x;",
    "through local memory": f"u[7 - i] = x + 1; {WAIT} if (i >= 3) o[i] = u[i];",
    "through private memory": "int p[80]; p[i] = x; p[i + 1] = 2; o[i] = p[i + (i >= 5)];",
    "replaced": "if (i >= 5) x = 0; o[i] = x;",
    "overwritten in the output": "o[i] = x; o[i] = 1;",
    "passed over by select": "o[i] = select(x, 0, i >= 5);",
    "a vector's other component": "int2 v = (int2)(x, i) * 2; o[i] = v.y;",
    "a vector select": "int2 v = select((int2)(x), (int2)(0), (int2)(i) >= 5); o[i] = v.y;",
    "as a double": "double d = x; local double w[8]; w[i] = d; if (i < 5) o[i] = w[i];",
    "an unassigned variable": "int y; if (i < 5) y = 1; y += 2; if (i < 5) o[i] = y;",
    "another lane's broadcast": "o[i] = work_group_broadcast(x, 2);",
    "the lanes before, in a scan": "x = work_group_scan_inclusive_add(x); if (i < 5) o[i] = x;",
    "an atomic on scratch": "atomic_add(&u[0], x); if (i < 5) o[i] = x;",
    "a copy of the written part": "u[i] = x + 1; " + WAIT + "event_t e = "
    "async_work_group_copy(o, u, 5, 0); wait_group_events(1, &e);",
}
HARMFUL = {
    "a store": ("o[i] = x + 1;", "output"),
    "a branch": ("if (x > 0) o[0] = 1;", "branch"),
    "a switch": ("switch (x) { case 1: o[i] = 1; break; case 2: o[i] = 2; }", "branch"),
    "a loop's end": ("for (int j = 0; j < x; j++) u[i] = j;", "branch"),
    "an index": ("o[i] = o[x & 7] * 0;", "address"),
    "printed": ('printf("%d", x);', "output"),
    "through local memory": (f"u[7 - i] = x + 1; {WAIT} if (i < 5) o[i] = u[i];", "output"),
    "one byte of it": (f"u[i] = x; {WAIT} o[i] = ((local char *)u)[4 * i + 3];", "output"),
    "through a struct": (
        "struct { int a[70]; } s, r; s.a[i] = x; r = s; o[i] = r.a[i];",
        "output",
    ),
    "chosen by select": ("o[i] = select(0, x, i >= 5);", "output"),
    "choosing in select": ("o[i] = select(1, 2, x);", "output"),
    "a padding lane's broadcast": ("o[i] = work_group_broadcast(x, 6);", "output"),
    "a reduction": ("x = work_group_reduce_add(x); if (i == 0) o[0] = x;", "output"),
    "an atomic, before clean ones": ("atomic_add(o, i == 5 ? x : 1);", "output"),
    "an async copy": (
        f"u[i] = x + 1; {WAIT} event_t e = async_work_group_copy(o, u, 8, 0);"
        "wait_group_events(1, &e);",
        "output",
    ),
}
SCHEDULES = pytest.mark.parametrize("schedule", ["lockstep", "by-group", "random"])


def simulated(body, **settings):
    return run(HEAD + body + "\n}", 8, 8, zeros(8), options="-cl-std=CL2.0", **settings)


@SCHEDULES
@pytest.mark.parametrize("name", HARMLESS)
def test_a_value_that_comes_to_nothing_is_no_fault(name, schedule):
    assert faults(simulated(HARMLESS[name], schedule=schedule)) == []


@SCHEDULES
@pytest.mark.parametrize("name", HARMFUL)
def test_a_value_that_is_used_is_a_fault_at_its_load(name, schedule):
    body, use = HARMFUL[name]
    dispatch = simulated(body, schedule=schedule)
    assert faults(dispatch) == [("uninitialised-read", 3)]
    assert dispatch.faults[0].evidence.use.kind == use


def test_an_optimised_condition_passes_over_what_does_not_decide_it():
    source = (
        "kernel void k(global int *o) { int i = get_local_id(0); local int t[8];"
        "if (i < 5) t[i] = o[i]; barrier(1); int x = t[i ^ 1]; o[i] = (i < LIMIT) & (x > 0); }"
    )
    found = [run(source, 8, 8, zeros(8), options=f"-O2 -DLIMIT={n}").faults for n in (4, 6)]
    assert [len(each) for each in found] == [0, 1]


def test_each_of_many_loads_is_judged_alone():
    used = {0, 7, 8, 19}
    loads = [f"x = t[i]; if (i < {8 if n in used else 5}) o[i] += x;" for n in range(20)]
    assert [line - 4 for _, line in faults(simulated("\n".join(loads)))] == sorted(used)


def test_following_values_leaves_the_output_alone():
    out = zeros(8)
    run(HEAD + "if (i < 5) o[i] += x + 1; }", 8, 8, out)
    assert np.array_equal(out, [1, 2, 3, 4, 5, 0, 0, 0])


@SCHEDULES
def test_a_halt_is_at_the_first_load_that_matters(schedule):
    assert not simulated(HARMLESS["replaced"], halt_on_fault=True, schedule=schedule).stopped
    dispatch = simulated(
        "if (i < 5) o[i] = x;\no[i] = t[7];", halt_on_fault=True, schedule=schedule
    )
    assert faults(dispatch) == [("uninitialised-read", 5)]
    assert dispatch.stopped and dispatch.step_count == dispatch.faults[0].step


def test_a_run_that_stops_early_does_not_clear_a_load():
    dispatch = simulated("for (int j = 0; j < 1000; j++) x++; o[i] = x;", max_steps=200)
    assert [each.evidence.use for each in dispatch.faults] == [None]
