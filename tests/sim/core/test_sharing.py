"""Several processors give just what one does. Progress is reported, and can cancel."""

import threading
from dataclasses import replace

import pytest

from lanescope.sim.core import merging, sharing
from lanescope.sim.core.engine import CompiledEngine
from tests.sim.core import parity
from tests.sim.core.kernels import BARRIER, FAULTY, SOUND, work_with

APART = {
    "a sum": SOUND["a sum"],
    "unread stores": SOUND["unread stores"],
    "late faults": "b[i] = a[i > 150 ? i * 9 : i];",
    "races within groups": f"if (i > 100) t[l / 2] = l; {BARRIER} b[i - l + l / 4] = i / 200;",
    "late printing": 'b[i] = 1; if (i > 48 && l == 3) printf("%d\\n", i);',
    "copies of unwritten bytes": "if (!l) ((global Item *)b)[i / 48] = *(global Item *)fresh;",
    "half at a barrier": FAULTY["half at a barrier"][1],
}
NOT_APART = {
    "a late read of an early write": "b[i] = i < 400 ? i : b[i - 300] + 1;",
    "a late write over an early read": "b[i] = a[l]; if (i == 450) a[3] = 9;",
    "two writes to one byte": "b[i] = i; if (i == 300) ((global char *)b)[4 * 470] = 1;",
    "a counter": "b[1 + atomic_inc(b)] = i;",
    "a wait for an earlier group": """if (i == 60) b[0] = 1;
        if (i == 470) while (!((volatile global int *)b)[0]);""",
    "a wild store": "b[i] = a[i]; if (i == 470) b[-(1L << 46) + 5] = 1;",
}


def share_among(count, monkeypatch):
    monkeypatch.setattr(sharing, "processors", lambda: count)
    for name, value in (("TRIAL_S", 0), ("LEAST_SHARE_S", 1e-12), ("SHARE_S_PER_BYTE", 0)):
        monkeypatch.setattr(sharing, name, value)


def was_shared(work, monkeypatch):
    """Asserts that three processors give what one does."""
    merges, merged, outcomes = [], merging.merged, []
    monkeypatch.setattr(merging, "merged", lambda parts: merges.append(parts) or merged(parts))
    works = parity.fresh(work), parity.fresh(work)
    for count, own in zip((1, 3), works, strict=True):
        share_among(count, monkeypatch)
        outcomes.append(CompiledEngine().summarise(own))
    parity.same_memory(*works)
    parity.same_outcomes(work, *outcomes)
    for name in ("groups", "sites", "witnesses", "writers", "patches"):
        parity.same_tables(*(getattr(each.summary, name) for each in outcomes))
    return bool(merges)


@pytest.mark.parametrize("name", APART)
def test_independent_groups_are_shared_out(name, monkeypatch):
    assert was_shared(work_with(APART[name], 480), monkeypatch)


@pytest.mark.parametrize("name", NOT_APART)
def test_groups_that_meet_run_in_order(name, monkeypatch):
    assert not was_shared(work_with(NOT_APART[name], 480), monkeypatch)


@pytest.mark.parametrize("settings", [{"max_steps": 200}, {"halt_on_fault": True}])
def test_a_run_stops_where_it_would_in_order(settings, monkeypatch):
    assert not was_shared(work_with(APART["late faults"], 480, **settings), monkeypatch)


@pytest.mark.parametrize("count", [1, 3])
def test_progress_can_cancel_a_run_that_would_not_end(count, monkeypatch):
    shares, threads = [], threading.active_count()

    def progress(share):
        shares.append(share)
        if len(shares) == 2:
            raise KeyboardInterrupt

    share_among(count, monkeypatch)
    work = work_with("if (i > 48) for (int n = 0; n != -1; n += 2);", 480, max_steps=1 << 60)
    with pytest.raises(KeyboardInterrupt):
        CompiledEngine().summarise(replace(work, progress=progress))
    assert 0 < shares[0] <= shares[1] < 1
    assert threading.active_count() == threads
