"""A fix is offered only where it would work, and what was not checked is said."""

from dataclasses import replace

import pytest

from lanescope.diagnose.findings import all_findings, unchecked
from lanescope.diagnose.replaying import replay
from lanescope.files import open_trace
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.errors import InputError
from tests.replay.kernels import run, zeros
from tests.support import SAMPLES


def races(body, groups=1):
    source = f"kernel void k(global int *a) {{ int i = get_global_id(0); {body} }}"
    trace = run(source, 8 * groups, 8, buffers={"a": {"count": 32, "fill": 1}})
    return [each for each in all_findings(trace) if each.kind == "data-race"]


def test_a_barrier_is_advised_where_it_ends_the_race():
    [race] = races("a[i] += a[i + 1];")
    assert "put `barrier(CLK_GLOBAL_MEM_FENCE)` before the write" in race.fix
    assert not races("int next = a[i + 1]; barrier(CLK_GLOBAL_MEM_FENCE); a[i] += next;")


@pytest.mark.parametrize(
    ("body", "groups"),
    [("a[i] += a[i + 1];", 2), ("a[i % 2]++;", 1)],
    ids=["between work-groups too", "several update one element"],
)
def test_no_barrier_is_advised_where_it_would_not_help(body, groups):
    [race] = races(body, groups)
    assert "barrier(" not in race.fix and "atomic" in race.fix


def test_what_a_replay_left_out_is_unchecked():
    captured = open_trace(SAMPLES / "edges_pocl.lanescope")
    assert unchecked(replay(captured).trace) == ""
    for options in (ReplayOptions(groups=[0]), ReplayOptions(max_steps=3)):
        assert "simulated only in part" in unchecked(replay(captured, options).trace)

    *sound, last = captured.captures
    refused = replace(captured, captures=[*sound, replace(last, refusal="it has an image")])
    assert unchecked(replay(refused).trace).endswith(f": {captured.command_name(last.command)}.")


def test_inline_assembly_is_named():
    source = 'kernel void k(global int *a) { __asm__("membar.gl;"); a[0] = 1; }'
    with pytest.raises(InputError, match="has inline assembly"):
        run(source, 1, 1, buffers=zeros(1, "a"))
