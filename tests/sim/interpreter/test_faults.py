import numpy as np
import pytest

from lanescope.sim.job import Buffer, Pointer
from lanescope.trace.errors import InputError
from tests.sim.interpreter.support import faults, run, zeros

HEAD = "kernel void k(global int *o, global int *other) { int i = get_global_id(0);\n"
PADDED = "typedef struct { char a; int b; } S;"

FAULTY = {
    "past the end": ("o[i + 8] = 1;", "out-of-bounds"),
    "before the start": ("o[i] = o[i - 1];", "out-of-bounds"),
    "a wrapped index": ("o[(uint)i - 1] = 1;", "out-of-bounds"),
    "null": ("o[i] = *(global int *)(size_t)(4 * i);", "out-of-bounds"),
    "into the next row": ("int t[2][2] = {0}; o[i] = t[0][i + 2];", "out-of-bounds"),
    "a vector over the end": ("vstore4((int4)1, 0, o + 6);", "out-of-bounds"),
    "misaligned": ("o[i] = *(global int *)((global char *)o + 2);", "misaligned"),
    "a private value": ("int x; if (i) x = 1; o[i] = x;", "uninitialised-read"),
    "a component": ("int2 v; v.x = 1; o[i] = v.y;", "uninitialised-read"),
    "a private array": ("int t[9]; t[i] = 1; o[i] = t[i + 1];", "uninitialised-read"),
    "local memory": ("local int t[9]; t[i] = 1; barrier(1); o[i] = t[8];", "uninitialised-read"),
    "a counter": ("local int n; o[i] = atomic_inc(&n);", "uninitialised-read"),
    "through a copy": (PADDED + "S s, t; s.a = 1; t = s; o[i] = t.b;", "uninitialised-read"),
    "an unwaited copy": ("local int t[4]; async_work_group_copy(t, o, 4, 0);", "event-misuse"),
    "no such event": ("event_t e = 0; wait_group_events(1, &e);", "event-misuse"),
}
SOUND = {
    "one past the end": "int t[4] = {1, 2, 3, 4}; int *end = &t[4]; o[i] = end[-1];",
    "padding": PADDED + "S s, t; s.a = 1; s.b = 2; t = s; o[i] = t.b;",
    "a vector in parts": "int4 v; v.x = 1; v.zw = 2; o[i] = v.x + v.w;",
    "a local vector in parts": "local int4 t[8]; t[i].y = 1; o[i] = t[i].y;",
    "three components": "local int3 t[8]; t[i].x = 1; t[i].yz = 2; int3 v = t[i]; o[i] = v.z;",
    "a guarded use": "int x; if (i & 1) x = 1; if (i & 1) o[i] = x;",
    "a first exchange": "local int n; atomic_xchg(&n, 1);",
    "a flat view": "int t[2][2] = {0}; o[i] = ((int *)t)[i % 4];",
}


@pytest.mark.parametrize("items", [1, 8])
@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_found_at_its_line_and_touches_nothing_else(name, items):
    body, kind = FAULTY[name]
    memory = zeros(24)
    dispatch = run(HEAD + body + "\n}", items, items, memory[8:16], memory[16:])
    assert faults(dispatch) == [(kind, 2)]
    assert not memory[:8].any() and not memory[16:].any()


@pytest.mark.parametrize("items", [1, 8])
@pytest.mark.parametrize("name", SOUND)
def test_sound_code_has_no_fault(name, items):
    assert not run(HEAD + SOUND[name] + "\n}", items, items, zeros(8), zeros(8)).faults


@pytest.mark.parametrize(
    ("body", "others"),
    [
        ("if (i < 3) barrier(1);", "Only 3 of a work-group's 16 work-items"),
        ("for (int j = 0; j <= i / 8; j++) barrier(1);", "the others finish without it"),
        ("if (i < 8) barrier(1);\nelse barrier(1);", "others wait at another, on line 3"),
    ],
)
def test_a_divergent_barrier_is_one_fault_and_the_run_goes_on(body, others):
    out = zeros(16)
    dispatch = run(HEAD + body + "\no[i] = 1; }", 16, 16, out, zeros(1))
    assert faults(dispatch) == [("barrier-divergence", 2)]
    assert others in dispatch.faults[0].message and out.all()


def test_faults_at_one_place_are_counted_and_good_lanes_still_store():
    out = zeros(10)
    (fault,) = run(HEAD + "o[i] = 1; }", 16, 8, out, zeros(1)).faults
    assert (fault.count, fault.lanes, fault.offset_bytes) == (6, [*range(10, 16)], 40)
    assert fault.message == "The kernel writes b0[10], but b0 has 10 elements (40 bytes)."
    assert out.all()


@pytest.mark.parametrize(
    ("kind", "body", "what"),
    [
        ("float4", "p[0] = p[2];", "reads p[2]"),
        ("Body", "p[2].mass = 1;", "writes p[2].mass"),
        ("Body", "p[-1].id = 1;", "writes p[-1].id"),
    ],
)
def test_a_fault_counts_vectors_and_structs_as_the_source_does(kind, body, what):
    source = f"""typedef struct {{ long id; float mass; }} Body;
      kernel void k(global {kind} *p) {{ {body} }}"""
    (fault,) = run(source, 1, 1, Pointer(Buffer("p", np.zeros(32, np.uint8)))).faults
    assert fault.message == f"The kernel {what}, but p has 2 elements (32 bytes)."


def test_a_run_can_halt_at_its_first_fault():
    other = zeros(8)
    dispatch = run(HEAD + "o[i] = 1;\nother[i] = 1; }", 8, 8, zeros(4), other, halt_on_fault=True)
    assert dispatch.step_count == dispatch.faults[0].step and "halted" in dispatch.stopped
    assert not other.any()


def test_the_sound_lanes_finish_the_access_at_which_a_run_halts():
    out = zeros(4)
    run(HEAD + "o[i] = 1; }", 8, 8, out, zeros(1), halt_on_fault=True)
    assert out.tolist() == [1] * 4
    loading = run(HEAD + "other[i] = o[i]; }", 8, 8, out, zeros(8), halt_on_fault=True)
    assert loading.accesses.lane.tolist() == [0, 1, 2, 3]


def test_a_read_only_buffer_is_not_written():
    data = np.zeros(32, np.uint8)
    dispatch = run(
        HEAD + "o[i] = 1; }", 8, 8, Pointer(Buffer("in", data, writable=False)), zeros(1)
    )
    assert faults(dispatch) == [("access-violation", 2)] and not data.any()


def test_what_is_undefined_in_a_buffer_carries_over_to_the_next_dispatch():
    fresh = Pointer(Buffer("fresh", np.zeros(32, np.uint8), np.zeros(32, np.bool_)))
    run(HEAD + "o[i] = 1; }", 4, 4, fresh, zeros(1))
    assert not run(HEAD + "other[i] = o[i]; }", 4, 4, fresh, zeros(8)).faults
    assert run(HEAD + "other[i] = o[i]; }", 8, 8, fresh, zeros(8)).faults[0].lanes == [4, 5, 6, 7]


def test_recursion_is_refused_with_its_line():
    source = (
        "int f(int n) {\nreturn n ? f(n - 1) : 0; }\nkernel void k(global int *o) { *o = f(3); }"
    )
    with pytest.raises(InputError, match=r"k\.cl:2: f calls itself"):
        run(source, 1, 1, zeros(1))
