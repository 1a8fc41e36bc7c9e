from collections import Counter

import numpy as np
import pytest

from lanescope.sim.job import SCHEDULES
from lanescope.trace.lanes import CodeKind
from tests.sim.interpreter.branching import Kernel
from tests.sim.interpreter.support import run, zeros


def stores_by_mask(dispatch):
    found = Counter()
    for row, (first, length) in enumerate(
        zip(dispatch.runs.code, dispatch.runs.length, strict=True)
    ):
        masks = dispatch.masks_of(row)
        for code in first + np.flatnonzero(
            dispatch.code.kind[first : first + length] == CodeKind.STORE
        ):
            line = int(dispatch.code.line[code])
            found.update(
                zip(masks.subgroup.tolist(), [line] * len(masks), masks.mask.tolist(), strict=True)
            )
    return found


@pytest.mark.parametrize("seed", range(18))
def test_masks_equal_a_lane_by_lane_reference_under_every_schedule(seed):
    kernel, width = Kernel(seed), (1, 3, 8, 16, 32, 64)[seed % 6]
    items = 2 * width if width > 8 else 8 * width
    expected_out, expected_masks = kernel.reference(items, width)
    for schedule in ("lockstep", SCHEDULES[1 + seed // 6 % 3]):
        out = np.zeros(items, np.uint32)
        dispatch = run(kernel.source, items, 2 * width, out, width=width, schedule=schedule)
        assert out.tolist() == expected_out
        assert stores_by_mask(dispatch) == expected_masks


def test_unused_lanes_of_a_partial_subgroup_never_run():
    dispatch = run("kernel void k(global int *o) { o[get_global_id(0)] = 1; }", 22, 11, zeros(22))
    assert dispatch.masks_of(0).mask.tolist() == [0xFF, 0b111, 0xFF, 0b111]


def test_a_lane_that_is_switched_off_does_nothing_and_holds_no_barrier():
    source = "kernel void k(global int *o) { barrier(0); o[get_global_id(0)] = 1; }"
    out = zeros(8)
    dispatch = run(source, 8, 4, out, items_off=[(2, 0, 0), *((n, 0, 0) for n in range(4, 8))])
    assert out.tolist() == [1, 1, 0, 1, 0, 0, 0, 0]
    assert not dispatch.faults


def test_a_loop_with_two_ways_in_runs():
    source = """kernel void k(global int *o) {
      int i = get_global_id(0), n = 0;
      if (i & 1) goto inside;
      while (n < i) { n += 2; inside: n += 1; }
      o[i] = n; }"""
    out = zeros(8)
    run(source, 8, 8, out)
    assert out.tolist() == [0, 1, 3, 4, 6, 7, 6, 7]
