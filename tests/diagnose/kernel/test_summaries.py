"""Findings from a summary. `conftest` holds the other tests' kernels to the same."""

import pytest

from lanescope.diagnose.checking import outcome
from lanescope.diagnose.findings import coverage, unchecked
from lanescope.diagnose.kernel import witnesses
from lanescope.diagnose.kernel.findings import kernel_findings
from lanescope.diagnose.kernel.metrics import line_metrics
from lanescope.files import open_trace
from lanescope.sim import simulator
from lanescope.sim.launch.reading import read_launch
from lanescope.sim.launch.simulate import simulate
from lanescope.trace.file import save_trace
from lanescope.trace.lanes import AccessKind
from tests.diagnose.kernel.test_findings import FAULTY, WASTEFUL, found_in
from tests.diagnose.kernel.test_races import FENCE, OPEN, TAKE
from tests.diagnose.kernel.tiers import check_summaries, outline
from tests.replay.kernels import run, zeros
from tests.support import SAMPLES

LAUNCHES = sorted(  # but for those that are sized for a GPU
    each for each in (SAMPLES / "sources").rglob("*.toml") if each.parent.name != "measured"
)


@pytest.mark.parametrize("path", LAUNCHES, ids=lambda each: each.stem)
def test_a_sample_has_the_same_findings_and_metrics(path, tmp_path):
    launch = read_launch(path)
    recorded = simulate(launch)
    assert not any(each.summary for each in recorded.dispatches)
    save_trace(check_summaries(launch, recorded), tmp_path / "summary.lanescope")
    opened = open_trace(tmp_path / "summary.lanescope")
    assert all(each.summary for each in opened.dispatches) and outline(opened) == outline(recorded)
    assert [*map(line_metrics, opened.dispatches)] == [*map(line_metrics, recorded.dispatches)]


def counts(findings):
    return sorted((each.kind, each.count) for each in findings)


@pytest.mark.parametrize(
    ("body", "launch"),
    [(body, launch) for _, body, launch in WASTEFUL]
    + [(row[1], {}) for row in FAULTY]
    + [("b[i] = b[i + 1];", {})],
)
def test_counts_are_of_the_whole_dispatch(body, launch):
    summarised = found_in(body, **launch | {"schedule": "by-group"})
    assert summarised
    for ours, theirs in zip(counts(summarised), counts(found_in(body, **launch)), strict=True):
        assert ours[0] == theirs[0] and 0.7 * theirs[1] <= ours[1] <= theirs[1]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("if (i == 200) b[3] = 1; else if (i == 70) a[0] = b[3];", "data-race"),
        ("b[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); a[i] = b[i];", "barrier-too-strong"),
        ("b[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); a[i] = b[i ^ 1];", None),
        ("for (int k = 0; k < 40; k++) b[i] = k;", "unread-store"),
        (
            "for (int k = 0; k < 40; k++) a[i] += k;\n if (i % 2) for (; n; n--) b[i]++;",
            "divergence",
        ),
    ],
)
def test_long_groups_are_judged_from_parts(body, kind, monkeypatch):
    monkeypatch.setattr(witnesses, "MOST_ACCESSES", 10)
    monkeypatch.setattr(simulator, "WINDOW_STEPS", 200)
    found = found_in(body, schedule="by-group")
    assert [(each.kind, each.severity != "note") for each in found] == [(kind, True)] * bool(kind)


def locked(unlocked_group):
    """The first witness of each line is ordered by the lock."""
    locks = f"get_group_id(0) == {unlocked_group} || {TAKE}"
    source = f"""kernel void k(global int *a, global int *flag) {{
        if (get_local_id(0)) return; int i = get_global_id(0);
        for (bool done = false; !done;)
            if ({locks}) {{ {FENCE}; a[0] += i; {FENCE}; {OPEN}; done = true; }}
    }}"""
    return run(source, 64, 8, buffers=zeros(1, "a", "flag"), schedule="by-group")


def test_a_witness_that_a_lock_clears_does_not_clear_the_others(monkeypatch):
    assert [each.kind for each in kernel_findings(locked(6))].count("data-race") == 1
    assert not unchecked(locked(-1))
    monkeypatch.setattr(witnesses, "MOST_ACCESSES", 12)
    assert coverage(locked(6)).locks_not_judged == coverage(locked(6)).in_part == 1
    assert "too large to check every access" in unchecked(locked(6))


def test_a_launch_that_is_neither_judged_nor_compared_counts_once(monkeypatch):
    monkeypatch.setattr(witnesses, "MOST_ACCESSES", 12)
    counted = outcome(locked(6), [], some_left_out=False)
    assert (counted.checked, counted.unchecked) == (0, 1)


def test_a_summary_that_denies_a_store_is_outvoted_by_its_detail(tmp_path):
    source = "kernel void k(global int *a) { a[0] = 1; }"
    trace = run(source, 64, 8, buffers=zeros(1, "a"), schedule="by-group")
    summary = trace.dispatches[0].summary
    summary.sites = summary.sites.replace(kind=[AccessKind.READ])
    save_trace(trace, tmp_path / "damaged.lanescope")
    trace = open_trace(tmp_path / "damaged.lanescope")
    (found,) = [each for each in kernel_findings(trace) if each.kind == "redundant-store"]
    assert found.evidence.stores == found.evidence.repeats > 0
