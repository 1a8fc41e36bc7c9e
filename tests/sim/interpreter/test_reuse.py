"""A kernel is decoded once, into plain data, and each launch brings its own values."""

import pickle

import numpy as np
import pytest

from lanescope.sim.interpreter.decode import reuse
from tests.sim.interpreter.support import faults, run, zeros


@pytest.fixture
def decoded(monkeypatch):
    programs, decode = [], reuse.decode

    def noting(module, dispatch):
        programs.append(decode(module, dispatch))
        return programs[-1]

    reuse._kept.cache_clear()
    monkeypatch.setattr(reuse, "decode", noting)
    return programs


def test_launches_of_other_sizes_and_arguments_share_one_decoding(decoded):
    source = """typedef struct { int scale; } Options;
    kernel void k(global int *out, int add, Options options) {
        out[get_global_id(0)] = sub_group_reduce_add(1) * options.scale + add; }"""
    for items, width, add, scale in [(8, 8, 1, 10), (32, 4, 2, 100), (16, 16, 3, 1000)]:
        out = zeros(items)
        given = (out, np.int32(add), np.int32(scale))
        run(source, items, items, *given, width=width, options="-cl-std=CL2.0")
        assert out.tolist() == [width * scale + add] * items
    assert len(decoded) == 1
    assert pickle.loads(pickle.dumps(decoded[0].segments))  # which no closure allows


def test_a_later_launch_is_checked_against_its_own_buffers(decoded):
    source = "kernel void k(global int *out, long at) { out[at] = 1; }"
    assert not faults(run(source, 1, 1, zeros(8), np.int64(7), options="-O2"))
    assert faults(run(source, 1, 1, zeros(4), np.int64(7), options="-O2")) == [("out-of-bounds", 1)]
    assert len(decoded) == 1


def test_an_argument_that_picks_from_a_private_array_picks_anew():
    source = """kernel void k(global int *out, long at) {
        int table[4] = {out[0], out[1], out[2], out[3]}; out[4] = table[at]; }"""
    for at in range(4):
        out = np.arange(10, 15, dtype=np.int32)
        run(source, 1, 1, out, np.int64(at), options="-O2")
        assert out[4] == 10 + at
