"""When snapshots are taken, how they are stored, and what the budget is spent on."""

import signal
from itertools import pairwise

import numpy as np
import pytest

from lanescope.diagnose.replaying import replay
from lanescope.evidence.refusals import NeverReadBack, OverCaptureBudget
from lanescope.replay.history import bytes_at
from lanescope.replay.regions import find_element
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.file import load_trace, save_trace
from tests.capture.support import DRIVER, needs_compiler, on_the_host, record
from tests.support import lanescope

KIB, MIB = 1 << 10, 1 << 20


def kept(trace):
    return [capture.command for capture in trace.captures if not capture.refusal]


def test_a_snapshot_says_when_it_was_taken(commands, tmp_path):
    trace = record(tmp_path, commands, "repeated", 3, capture=["*"]).trace
    times = []
    for capture in trace.captures:
        start, end = (
            each[capture.command] for each in (trace.commands.start_ns, trace.commands.end_ns)
        )
        opens = start - max(each.lead_ns for each in capture.snapshots)
        closes = end + max(each.lag_ns for each in capture.snapshots)
        assert opens < start and end < closes
        times += [opens, closes]
    slack_ns = 2 * trace.devices[0].clock_error_ns
    assert len(times) == 12 and (np.diff(times) >= -slack_ns).all()  # The queue is in order.


def test_a_buffer_that_the_host_may_not_read(memory, tmp_path):
    (capture,) = record(tmp_path, memory, "unreadable", capture=["*"]).trace.captures
    (snapshot,) = capture.snapshots
    assert (snapshot.before.view("i4") == np.arange(256)).all()
    assert (snapshot.after.view("i4") == np.arange(256) + 4).all()


def fatal_run(memory, folder, scenario, status, *options):
    path = folder / "run.lanescope"
    words = ["-o", path, "--driver", DRIVER, "--capture", "*", *options, "--", memory, scenario]
    lanescope("record", *words, status=status)
    trace = load_trace(path)
    _, fatal, behind = trace.captures
    (snapshot,) = fatal.snapshots
    assert (snapshot.before.view("i4") == np.arange(256) + 1).all() and snapshot.after is None
    assert behind.refusal_reason == NeverReadBack()
    return trace


@needs_compiler
@on_the_host
def test_a_kernel_that_crashed_is_replayed_to_its_fault(memory, tmp_path):
    trace = fatal_run(memory, tmp_path, "crash", 128 + signal.SIGSEGV)
    (dispatch,) = replay(trace, ReplayOptions([1])).replayed
    (fault,) = dispatch.faults
    assert "null pointer" in fault.message and dispatch.verdict is None


@needs_compiler
@on_the_host
def test_a_kernel_that_hung_is_replayed_into_its_loop(memory, tmp_path):
    record(tmp_path, memory, "crash")  # so that the driver has its cache, and is in time
    trace = fatal_run(memory, tmp_path, "hang", 124, "--timeout", 8)
    (dispatch,) = replay(trace, ReplayOptions([1])).replayed
    assert [fault.kind for fault in dispatch.faults] == ["deadlock"]


def test_only_what_changed_is_stored_and_much_may_wait_behind_a_user_event(memory, tmp_path):
    """The 21 launches have 336 MiB of snapshots, and each changes 64 KiB of noise."""
    trace = record(tmp_path, memory, "stirred", 8 * MIB, 16 * KIB, 20, capture=["*"]).trace
    assert kept(trace) == list(range(21))
    assert (tmp_path / "run.lanescope").stat().st_size < 24 * 64 * KIB
    snapshots = [capture.snapshots[0] for capture in trace.captures]
    for one, following in pairwise(snapshots):
        x = one.before.view("u4")[: 16 * KIB] * np.uint32(2654435761) + np.uint32(12345)
        assert (one.after.view("u4")[: 16 * KIB] == x ^ x >> 15).all()
        assert (one.after == following.before).all() and not one.after[64 * KIB :].any()


@needs_compiler
def test_a_replay_shares_the_chunks_of_its_snapshots(memory, tmp_path):
    trace = record(tmp_path, memory, "stirred", 8 * MIB, 16 * KIB, 4, capture=["*"]).trace
    save_trace(replay(trace, ReplayOptions(schedule="by-group")).trace, tmp_path / "lanes")
    assert (tmp_path / "lanes").stat().st_size < 4 * MIB
    lanes = load_trace(tmp_path / "lanes")
    element = find_element(lanes, "out[5]")
    expected = trace.captures[-1].snapshots[0].after.view("i4")[5]
    assert element.value(bytes_at(lanes, element.address)) == expected


@pytest.mark.parametrize(("chunks", "stirs"), [(4, 1), (10, 7)])
def test_every_kernel_is_captured_before_any_repeat(memory, tmp_path, chunks, stirs):
    """Each state of the buffer is a chunk of noise. The last kernel needs two, and the stirs one
    more than their number."""
    words = ["stirred", 64 * KIB, 16 * KIB, 20]
    trace = record(tmp_path, memory, *words, capture=["*"], budget_bytes=chunks * 64 * KIB).trace
    assert kept(trace) == [*range(stirs), 20]
    assert {each.refusal_reason for each in trace.captures[stirs:20]} == {OverCaptureBudget()}
    assert (tmp_path / "run.lanescope").stat().st_size < (chunks + 1) * 64 * KIB
