"""A fused loop must leave the record that the executor's own would have."""

import re

import numpy as np
import pytest

from lanescope.sim.interpreter import budget, executor, fusing
from tests.sim.interpreter.branching import Kernel
from tests.sim.interpreter.support import run

MIXED = """kernel void k(global uint *out) {
  uint t[4] = {0}, odd = 7; float2 v = 1;
  if (get_global_id(0) == 1)
    for (int n = 0; n < 300; n++) {
      if (n == 250) continue;
      if (n % 100 == 99) odd = n; else t[n & 3] += out[n / 40];
      v = normalize(v + vload2(0, (global float *)out)); out[1] = t[1] + odd + (v.y > 0);
    }
  out[get_global_id(0)] += odd;
}"""


def record(source, items, **settings):
    out = np.arange(4, dtype=np.uint32)
    dispatch = run(source, items, items, out, **settings)
    tables = (dispatch.runs, dispatch.masks, dispatch.batches, dispatch.accesses)
    columns = [column.tolist() for table in tables for column in table.columns().values()]
    return out.tolist(), dispatch.values.tolist(), dispatch.faults, dispatch.stopped, columns


@pytest.mark.parametrize("settings", [{}, {"max_steps": 4321}, {"halt_on_fault": True}])
def test_a_fused_loop_leaves_the_same_record(monkeypatch, settings):
    cases = [(MIXED, 4), *((Kernel(seed).source, 1) for seed in range(1, 9))]
    plain = [record(*case, **settings) for case in cases]
    trips, fuse = [], executor.fuse_loop

    def counted(*given):
        loop = fuse(*given)
        return loop and loop._replace(run=lambda *a: trips.append(a) or loop.run(*a))

    monkeypatch.setattr(budget, "_WORK_BETWEEN_PAUSES", 500)
    monkeypatch.setattr(executor, "fuse_loop", counted)
    assert [record(*case, **settings) for case in cases] == plain
    assert trips


def test_the_generated_text_holds_only_our_own_words_and_integers(monkeypatch):
    texts = []

    def compiled(text, names):
        texts.append(text)
        exec(text, names)

    monkeypatch.setattr(budget, "_WORK_BETWEEN_PAUSES", 500)
    monkeypatch.setattr(fusing, "exec", compiled, raising=False)
    record(MIXED, 4)
    ours = "def run steps limit values index while and if else note now base last return"
    assert set(re.findall(r"\b(?![vf]?\d+\b)\w+|['\"]", "\n".join(texts))) == set(ours.split())
