"""The model beside an H200. tests/benchmarks/cost/accuracy.py does the same for every launch."""

import csv
from functools import cache

import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.sim.cost.model import cost_of
from lanescope.sim.launch.simulate import simulate
from tests.benchmarks.cost.launches import launches_of, measured_us
from tests.support import ROOT

MEASURED = measured_us("lectures")
LECTURES = {  # the slowest first, each with what bounds it
    "reduce": {
        "modulo": "issue",
        "strided": "local-memory",
        "sequential": "local-memory",
        "many_each": "latency",
    },
    "transpose": {"naive": "l2", "tiled": "local-memory", "padded": "dram"},
    "histogram": {"in_global": "atomics", "in_local": "atomics"},
    "matmul": {
        "by_column": "l1",
        "by_row": "l1",
        "tiled": "local-memory",
        "registers": "local-memory",
    },
}
SHORTER = 8  # A product sums this many times fewer terms than were measured, to save time.


@cache
def result(name):
    """Its cost, and the share of its time that each kind of finding would save."""
    launch = launches_of("lectures")[name]
    launch.device, (spec,) = "h200", launch.dispatches
    if name.startswith("matmul"):
        text = spec.program.content.decode().replace(" < n;", f" < n / {SHORTER};")
        spec.program = spec.program.edited(text)
    trace = simulate(launch)
    cost, savings = cost_of(trace.dispatches[0]), {}
    assert trace.commands.end_ns[0] - trace.commands.start_ns[0] == cost.time_ns
    for finding in reversed(all_findings(trace)):
        savings[finding.kind] = finding.saving_ns / cost.time_ns
    return cost, savings


@pytest.mark.parametrize("family", LECTURES)
def test_a_lecture_comes_out_in_the_hardwares_order_for_the_right_reasons(family):
    names = [f"{family}-{variant}" for variant in LECTURES[family]]
    costs = [result(name)[0] for name in names]
    assert [cost.bound_by for cost in costs] == list(LECTURES[family].values())
    assert names == sorted(names, key=MEASURED.get, reverse=True)
    assert costs == sorted(costs, key=lambda cost: -cost.time_ns)
    for name, cost in zip(names, costs, strict=True):
        time_us = cost.time_ns / 1000 * (SHORTER if family == "matmul" else 1)
        assert 1 / 1.5 < time_us / MEASURED[name] < 1.5, name


@pytest.mark.parametrize(
    ("kind", "wasteful", "mended"),
    [
        ("uncoalesced", "transpose-naive", "transpose-padded"),
        ("bank-conflict", "transpose-tiled", "transpose-padded"),
        ("bank-conflict", "reduce-strided", "reduce-sequential"),
        ("atomic-contention", "histogram-in_global", "histogram-in_local"),
        ("uncoalesced", "matmul-by_column", "matmul-by_row"),
    ],
)
def test_a_saving_is_near_what_the_fix_saved_on_hardware(kind, wasteful, mended):
    saved = 1 - MEASURED[mended] / MEASURED[wasteful]
    assert result(wasteful)[1][kind] == pytest.approx(saved, abs=0.12)
    assert not result(mended)[1].get(kind)


def test_the_manuals_table_is_of_todays_model():
    rows = csv.DictReader((ROOT / "docs" / "cost-model.csv").read_text().splitlines())
    listed = {row["launch"]: float(row["modelled_us"]) for row in rows}
    for name in ("reduce-modulo", "transpose-naive", "histogram-in_local"):
        assert result(name)[0].time_ns / 1000 == pytest.approx(listed[name], rel=0.05)
