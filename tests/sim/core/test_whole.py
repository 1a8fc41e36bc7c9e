"""The core's full record of one work-group is the one that numpy makes in lockstep."""

import numpy as np
import pytest

from lanescope.replay.values import values_at
from lanescope.sim import simulator
from lanescope.sim.core.whole import record_lone_group
from lanescope.sim.interpreter.run import record_whole
from lanescope.sim.preparing import work_of
from lanescope.trace.progress import ignore_progress
from tests.sim.core import parity
from tests.sim.core.kernels import FAULTY, SOUND, SPINNING, job_of
from tests.sim.interpreter.support import run


@pytest.mark.parametrize(
    ("body", "items", "settings"),
    [
        (SOUND["a sum"], 48, {}),
        (SOUND["a sum"], 110, {"only_groups": [1], "max_steps": 77}),
        (SOUND["moving shapes"], 1, {}),
        (SOUND["async copies"], 48, {}),
        (SOUND["calls"], 48, {}),
        (FAULTY["past the end"][1], 48, {"halt_on_fault": True}),
        (SPINNING["a lock"], 48, {}),
    ],
)
def test_the_records_are_the_same(body, items, settings):
    job = job_of(body, items, **settings)
    work = work_of(job, ignore_progress)
    expected = record_whole(job, parity.fresh(work), "lockstep")
    found = record_lone_group(job, parity.fresh(work))
    parity.same_records(expected, found)
    parity.same_tables(expected.residency, found.residency)
    for name in ("ticks", "printed", "stop_reason", "stopped", "schedule"):
        assert getattr(found, name) == getattr(expected, name)


def test_a_long_lone_record_is_questioned_by_way_of_the_core(monkeypatch):
    source = """kernel void k(global int *out) {
        int sum = 0; for (int n = 0; n < 9000; n++) out[n % 8] = sum += n; }"""
    dispatch = run(source, 1, 1, np.zeros(8, np.int32), schedule="lockstep")
    asked, checkpoint = [], simulator.checkpoint
    monkeypatch.setattr(simulator, "checkpoint", lambda *a: asked.append(a) or checkpoint(*a))
    found = values_at(dispatch, int(dispatch.batches.step[8000]), 0)
    values = {each.name: each.value for each in found.variables}
    assert (values["n"], values["sum"]) == (8000, sum(range(8001)))
    assert asked
