"""On `classroom`, time is ticks that a student can count."""

import pytest

from lanescope.devices.model import device_names, device_of, load_device
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.triage import triage
from lanescope.files import open_trace
from lanescope.sim.cost.model import cost_of
from tests.release.questions import FIXTURES
from tests.replay.kernels import SCHEDULES, run, zeros

HEAD = "kernel void k(global int *a, int n) { local int t[64]; int i = get_global_id(0);\n"
WASTE = {  # with n as it wastes nothing, and as it wastes so many ticks
    "uncoalesced": ("a[i * n] = i;", 1, 4, 3 * 4),
    "bank-conflict": ("t[i % 8 * n] = i; a[i] = t[i % 8 * n];", 1, 8, 2 * 7 * 2),
    "atomic-contention": ("atomic_add(a + i / n, i);", 1, 8, 7 * 4),
}


def simulated(body, n, items=8, **launch):
    return run(f"{HEAD}{body}\n}}", items, 8, buffers=zeros(4096, "a"), args={"n": n}, **launch)


@pytest.mark.parametrize("schedule", [*SCHEDULES[:2], "by-group"])
@pytest.mark.parametrize("items", [8, 32])
@pytest.mark.parametrize("kind", WASTE)
def test_waste_costs_ticks_and_its_finding_saves_just_those(kind, items, schedule):
    body, clean, wasteful, ticks = WASTE[kind]
    before, trace = (simulated(body, n, items, schedule=schedule) for n in (clean, wasteful))
    (dispatch,) = trace.dispatches
    assert dispatch.ticks - before.dispatches[0].ticks == ticks
    assert dispatch.ticks == cost_of(dispatch).time_ns == trace.commands.end_ns[0]
    assert [each.saving_ns for each in all_findings(trace) if each.kind == kind] == [ticks]


def test_waste_that_would_save_nothing_says_so_and_is_folded():
    trace = simulated(*WASTE["uncoalesced"][::2], device="h200")
    (found,) = [each for each in all_findings(trace) if each.kind == "uncoalesced"]
    assert (found.saves_nothing, found.saving_ns) == (True, 0)
    assert "saves nothing: the kernel is bound by the launch" in found.message
    assert found in [group.first for group in triage(trace, [found], 1).slight]


def test_only_the_measured_device_says_that_it_is_checked():
    assert [name for name in device_names() if load_device(name).is_checked] == ["h200"]
    (dispatch,) = simulated("a[i] = n;", 1, device={"base": "h200", "units": 2}).dispatches
    assert not cost_of(dispatch).is_checked


@pytest.mark.parametrize(("name", "counts"), [("simulated", True), ("replayed", False)])
def test_a_first_releases_trace_gets_its_makers_costs(name, counts):
    dispatch = open_trace(FIXTURES / "v1" / f"{name}.lanescope").dispatches[0]
    assert device_of(dispatch).counts_ticks == counts
    assert (cost_of(dispatch).cycles == dispatch.ticks) == counts
