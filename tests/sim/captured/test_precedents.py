"""A launch that follows the steps of an earlier one is recorded just as it would be alone."""

import struct

import numpy as np
import pytest

from lanescope.diagnose.replaying import replay
from lanescope.sim import precedents
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.file import load_trace
from lanescope.trace.manifest import encode
from tests.oracles.drivers import environment, host_command
from tests.support import lanescope

SOURCE = """\
typedef struct { int add, times; } Change;
kernel void k(global int *a, global int *b, global int *total, int limit, int shift, int skip,
              Change change) {
  local int tile[32];
  int i = get_global_id(0), l = get_local_id(0), own[4], sum = 0;
  if (l != skip) tile[l] = a[(i + shift) % 96];
  for (int n = 0; n < 4; n++) own[n] = n * change.times;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int n = 0; n < i % limit; n++) sum += tile[(l + n) % 32] + own[n & 3];
  switch (limit) { case 3: sum += get_group_id(0); break; case 5: sum = -sum; }
  b[i] = sum + change.add;
  if (l == 0) atomic_add(total, b[i] & 7);
}
"""
# limit, shift, skip; and whether it can follow the launch before
LAUNCHES = [
    ((3, 0, -1), False),
    ((3, 0, -1), True),
    ((3, 5, -1), True),  # other addresses
    ((3, 0, -1), True),
    ((5, 0, -1), False),  # other branches
    ((5, 0, -1), True),
    ((5, 0, 7), False),  # a read of what was never written
    ((5, 0, 7), False),
    ((5, 0, -1), False),
    ((5, 1, -1), True),
]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repeats")
    dispatches = []
    for turn, (numbers, _) in enumerate(LAUNCHES):
        values = [*(struct.pack("<i", n) for n in numbers), struct.pack("<2i", turn, turn + 2)]
        dispatches.append(("k", (96,), (32,), (), [*("ba" if turn % 2 else "ab"), "t", *values]))
    buffers = {"a": np.arange(96, dtype="i4").tobytes(), "b": 384, "t": bytes(4)}
    plan = {"source": SOURCE, "options": "", "buffers": buffers, "dispatches": dispatches}
    path, command = folder / "run.lanescope", host_command([plan], folder)
    lanescope("record", "-o", path, "--capture", "*", "--", *command, env=environment("pocl"))
    return load_trace(path)


def contents(dispatch):
    def store(each):
        return (each if isinstance(each, np.ndarray) else each.unpack()).tobytes()

    return encode(dispatch, store)


def test_following_gives_the_same_record(trace, monkeypatch):
    followed = replay(trace, ReplayOptions()).replayed
    monkeypatch.setattr(precedents.Precedent, "learn", lambda *_: False)
    alone = replay(trace, ReplayOptions()).replayed
    assert [*map(contents, followed)] == [*map(contents, alone)]
    shares = [each.runs is followed[n - 1].runs for n, each in enumerate(followed)]
    assert shares == [follows for _, follows in LAUNCHES]
    assert [bool(each.faults) for each in followed] == [n[2] >= 0 for n, _ in LAUNCHES]


def test_short_launches_report_progress_and_so_can_be_cancelled(trace):
    shares = []
    replay(trace, ReplayOptions(), shares.append)
    assert len(set(shares)) >= len(LAUNCHES) and shares == sorted(shares)
