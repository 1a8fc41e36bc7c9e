"""The samples that show a fault in a kernel, each beside its repaired twin, simulated afresh."""

from functools import cache

import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.files import open_trace
from lanescope.replay.memory import memory_at
from lanescope.replay.regions import find_layout
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from tests.support import SAMPLES, lanescope_json

# The sample and its twin; the finding, its lines and words from it; the buffer of results.
STORIES = [
    ("lone_item", "grid", "low-parallelism", [3], "in 1 work-item", "variables"),
    ("redundant_store", "guarded", "redundant-store", [6], "255 only repeat", "scalar"),
    ("descriptor_slot", "zeroed", "uninitialised-read", [15], "descriptors[24]", "bytes_to_copy"),
    ("local_fence", "global", "data-race", [4, 6], "orders only local memory", "out"),
    ("across_groups", "split", "data-race", [4, 6], "different work-groups", "out"),
    ("subgroup_barrier", "widened", "data-race", [5, 7], "nothing between subgroups", "out"),
    ("full_barrier", "weakened", "barrier-too-strong", [6], "global memory", "out"),
    ("shared_slot", "barrier", "data-race", [4, 6], "No barrier for local memory", None),
    ("occupancy_cliff", "reused", "low-occupancy", [], "4,352 bytes", "out"),
]


@cache
def simulated(name):
    return simulate(read_launch(SAMPLES / f"sources/kernel_faults/{name}.toml"))


def results(name, buffer):
    trace = simulated(name)
    return memory_at(trace, find_layout(trace, buffer).region).values.tolist()


@pytest.mark.parametrize(("name", "twin", "kind", "lines", "words", "buffer"), STORIES)
def test_the_finding_is_there_before_and_gone_after(name, twin, kind, lines, words, buffer):
    for trace_of in (simulated, lambda each: open_trace(SAMPLES / f"{each}.lanescope")):
        (found,) = all_findings(trace_of(name))
        assert (found.kind, sorted(found.lines)) == (kind, lines)
        assert words in found.message
        assert all_findings(trace_of(f"{name}_{twin}")) == []
    # These races happen to give the right answer here, and are found all the same.
    assert buffer is None or results(name, buffer) == results(f"{name}_{twin}", buffer)


def test_the_reused_slot_really_gives_a_wrong_answer():
    right = [i % 32 * (i - i % 32 + 10) for i in range(64)]
    assert results("shared_slot_barrier", "out") == right != results("shared_slot", "out")


def test_the_repairs_take_less_modelled_time():
    ticks = {name: simulated(name).dispatches[0].ticks for name in ("lone_item", "lone_item_grid")}
    assert ticks["lone_item"] > 50 * ticks["lone_item_grid"]
    cliff, reused = (simulated(f"occupancy_cliff{end}").dispatches[0] for end in ("", "_reused"))
    assert (cliff.groups_per_unit, reused.groups_per_unit) == (1, 2)
    assert cliff.ticks > 1.1 * reused.ticks


def test_the_report_of_a_race():
    (found,) = lanescope_json("report", SAMPLES / "local_fence.lanescope")["findings"]
    expected = {"kind": "data-race", "severity": "error", "confidence": "proven", "commands": [0]}
    assert expected.items() < found.items()
    assert (found["line"], found["buffer"], len(found["work_items"])) == (6, "scratch", 2)
