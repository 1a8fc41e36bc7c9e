"""Allocations at real addresses, which may touch, under each engine."""

import struct

import numpy as np
import pytest

from lanescope.sim.job import Buffer, Pointer, RealAddress
from tests.sim.interpreter.support import run

LOW = 0x7F00_0000_1000
HIGH = 0xFFFF_8000_0000_1000  # as on an Intel GPU


@pytest.fixture(params=["lockstep", "numpy", "compiled"])
def simulate(request, monkeypatch):
    """The kernel gets `out`, pointers to `a` and `b` in a table, and a's end: b's start."""
    monkeypatch.setenv("LANESCOPE_ENGINE", request.param)

    def simulated(body, start, end=None):
        a, b = (
            Buffer(name, np.arange(first, first + 8, dtype="i4").view("u1"), address=start + at)
            for name, first, at in (("a", 10, 0), ("b", 20, 32))
        )
        table = np.frombuffer(struct.pack("2Q", start, start + 32), np.uint64).copy()
        out = np.zeros(4, np.int64)
        source = (
            "typedef struct { global int *a, *b; } Table;\n"
            "kernel void k(global long *out, global Table *t, global int *end) {\n"
            f"    local int tile[4]; int i = get_global_id(0); {body}\n}}"
        )
        schedule = "lockstep" if request.param == "lockstep" else "by-group"
        given = (out, table, end or Pointer(a, 32))
        settings = {"reached": [a, b], "schedule": schedule, "options": "-cl-std=CL2.0"}
        dispatch = run(source, 4, 4, *given, **settings)
        return out.tolist(), dispatch

    return simulated


@pytest.mark.parametrize("start", [LOW, HIGH])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out[i] = (i % 2 ? t->a : t->b)[i];", [20, 11, 22, 13]),
        ("out[i] = i < 2 ? end[-1 - i] : t->b[-1 - i];", [17, 16, 15, 14]),
        ("out[i] = (end == t->b) + 10 * (end - t->a);", [81] * 4),
        ("out[i] = vload2(i, t->b).y;", [21, 23, 25, 27]),
        ("out[i] = atomic_add(t->a + i, 5) + t->a[i];", [25, 27, 29, 31]),
        ("int *p = t->a + i; out[i] = (to_global(p) == t->a + i) + 2 * !to_local(p);", [3] * 4),
        (
            "event_t e = async_work_group_copy(tile, t->b + 2, 4, 0); wait_group_events(1, &e);"
            "out[i] = tile[i];",
            [22, 23, 24, 25],
        ),
    ],
)
def test_pointers_from_memory(simulate, start, body, expected):
    out, dispatch = simulate(body, start)
    assert out == expected and not dispatch.faults


def test_a_stored_pointer_is_the_real_one(simulate):
    out, _ = simulate("out[i] = (long)(end + i);", LOW)
    assert out == [LOW + 32 + 4 * i for i in range(4)]


def test_an_overflow_into_a_neighbour_is_out_of_bounds(simulate):
    out, dispatch = simulate("out[i] = t->a[6 + i];", LOW)
    (fault,) = dispatch.faults
    assert out == [16, 17, 0, 0] and (fault.kind, fault.count) == ("out-of-bounds", 2)
    assert (dispatch.allocations[fault.allocation].name, fault.offset_bytes) == ("a", 32)


def test_a_stray_pointer_is_reported_with_its_address(simulate):
    _, dispatch = simulate("out[i] = end[i];", LOW, RealAddress(LOW + 4096))
    assert [fault.evidence.address for fault in dispatch.faults] == [LOW + 4096]
