"""Two queues update separate slices of one buffer, while its snapshots are being taken.

Which copy sees which write is a race. So the kernels are recorded on one queue, and each test then
puts them on two, with the times and snapshots of one way in which that race can go.
"""

import struct
from dataclasses import replace

import numpy as np
import pytest

from lanescope.compare.comparing import compare
from lanescope.compare.model import Options
from lanescope.diagnose.checking import outcome
from lanescope.diagnose.replaying import replay
from lanescope.replay.history import bytes_at, history
from lanescope.replay.memory import memory_at
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import find_element
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.api_trace import CommandFlag, CommandKind, Syncs, Waits
from lanescope.trace.file import load_trace
from lanescope.wording import render
from tests.oracles.drivers import environment, host_command
from tests.support import lanescope

SOURCE = """kernel void put(global int *a, int at, int value) { a[at] = value; }
kernel void fetch(global const int *a, global int *out) { out[0] = a[0] + 1; }"""
FIRST, SECOND, FETCH = 0, 1, 2
NEITHER, ONE, OTHER, BOTH = [0, 0], [5, 0], [0, 7], [5, 7]
# The first kernel's end, and the snapshots: its second, and both of the other kernel's.
RACES = {
    "copied too early": (20, ONE, NEITHER, BOTH),
    "copied too late": (20, BOTH, ONE, BOTH),
    "outlasted": (90, BOTH, NEITHER, OTHER),
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slices")
    puts = [["a", struct.pack("i", at), struct.pack("i", value)] for at, value in enumerate(BOTH)]
    dispatches = [("put", (1,), (1,), (), each) for each in puts]
    dispatches.append(("fetch", (1,), (1,), (), ["a", "out"]))
    buffers = {"a": bytes(8), "out": bytes(4)}
    plan = {"source": SOURCE, "options": "", "buffers": buffers, "dispatches": dispatches}
    path, command = folder / "run.lanescope", host_command([plan], folder)
    lanescope("record", "-o", path, "--capture", "*", "--", *command, env=environment("pocl"))
    return path


def raced(recorded, race, *, with_fetch=False, copies_ns=None):
    """All are handed over at once. Only the first is on the first queue. Unless the copies are
    said to reach `copies_ns` to either side of each kernel, they have no times, as of old."""
    trace, (end, *snapshots) = load_trace(recorded), RACES[race]
    count, kinds = len(trace.commands), np.array(trace.commands.kind)
    kinds[FETCH + with_fetch :] = CommandKind.MARKER
    start = 10 + 20 * np.arange(count)
    commands = trace.commands.replace(
        kind=kinds,
        queue=np.arange(count) > FIRST,
        call=np.full(count, -1),
        queued_ns=np.zeros(count),
        start_ns=start,
        end_ns=[end, *start[1:] + 10],
        flags=trace.commands.flags & ~np.uint16(CommandFlag.SUSPECT),
    )
    first, second = (trace.captures[each].snapshots[0] for each in (FIRST, SECOND))
    first.after, second.before, second.after = (np.array(s, "i4").view("u1") for s in snapshots)
    captures = trace.captures[: FETCH + with_fetch]
    for snapshot in (each for capture in captures for each in capture.snapshots):
        snapshot.lead_ns = snapshot.lag_ns = copies_ns
    return replace(
        trace, commands=commands, queues=trace.queues * 2, captures=captures, syncs=Syncs()
    )


def held(trace, text):
    element = find_element(trace, text)
    return element.value(bytes_at(trace, element.address))


def reason(trace, command):
    """Where it is not known which bytes each kernel writes."""
    trace = replace(trace, uses=trace.uses.replace(range_count=np.zeros(len(trace.uses))))
    return replay(trace, ReplayOptions([command])).replayed[0].verdict.message


@pytest.mark.parametrize("replayed", [[], [FIRST], [SECOND], [FIRST, SECOND]])
@pytest.mark.parametrize("race", RACES)
def test_both_slices_hold_what_their_kernel_wrote(recorded, race, replayed):
    trace = replay(raced(recorded, race), ReplayOptions(replayed)).trace
    for at, value in enumerate(BOTH):
        element = find_element(trace, f"a[{at}]")
        assert held(trace, f"a[{at}]") == origin_of_element(trace, element).value == value
        writes = history(trace, element.address)
        assert element.value(writes[-1].data) == value
        assert {each.command for each in writes[1:] if each.certain} <= {at}
    assert memory_at(trace, element.address.region).values.view("i4").tolist() == BOTH


def test_what_an_uncaptured_kernel_may_still_write_is_not_known(recorded):
    trace = raced(recorded, "outlasted")
    trace = replace(trace, captures=trace.captures[1:])
    assert held(trace, "a[0]") is None
    trace = replay(trace).trace
    assert [held(trace, "a[0]"), held(trace, "a[1]")] == [None, 7]


def test_the_other_kernel_is_the_reason_though_the_two_never_ran_at_once(recorded):
    assert "command 0 (put) could write a meanwhile" in reason(
        raced(recorded, "copied too early"), SECOND
    )
    assert "command 1 (put) could write a meanwhile" in reason(
        raced(recorded, "copied too late"), FIRST
    )


@pytest.mark.parametrize(
    ("race", "command"), [("copied too early", SECOND), ("copied too late", FIRST)]
)
def test_the_slice_that_the_other_kernel_must_write_is_left_out(recorded, race, command):
    done = replay(raced(recorded, race), ReplayOptions([command]))
    verdict = done.replayed[0].verdict
    assert verdict.agreement.name == "IDENTICAL"
    assert (verdict.coverage.compared_bytes, "wrote meanwhile" in verdict.message) == (7, True)
    last_line = render(outcome(done.trace, [], some_left_out=True)).message
    assert "checked; in 1, bytes that another command wrote were not compared" in last_line


def test_a_kernel_that_was_waited_for_is_not_the_reason(recorded):
    trace = replace(raced(recorded, "copied too early"), waits=Waits(command=[SECOND], on=[FIRST]))
    assert "different branches" in reason(trace, SECOND)


@pytest.mark.parametrize(
    ("race", "command"), [("copied too early", SECOND), ("copied too late", FIRST)]
)
def test_the_times_of_the_copies_decide_who_may_be_in_them(recorded, race, command):
    """One kernel ends 10 ns before the other starts."""
    assert "could write a meanwhile" in reason(raced(recorded, race, copies_ns=11), command)
    assert "meanwhile" not in reason(raced(recorded, race, copies_ns=9), command)


def test_a_load_from_a_stale_snapshot_is_the_reason_and_is_marked(recorded):
    trace = raced(recorded, "copied too early", with_fetch=True)
    ends = np.array(trace.commands.end_ns)
    ends[FIRST] = trace.commands.start_ns[FETCH]
    trace = replace(trace, commands=trace.commands.replace(end_ns=ends))
    trace.captures[FETCH].snapshots[0].before = np.array(OTHER, "i4").view("u1")
    assert "command 0 (put) could write a meanwhile" in reason(trace, FETCH)
    trace = replay(trace).trace
    (load, _) = origin_of_element(trace, find_element(trace, "out[0]")).sources
    assert (load.what, load.value, held(trace, "a[0]")) == ("a[0]", 0, 5)
    assert "another command" in load.note


@pytest.mark.parametrize("race", RACES)
def test_whose_write_a_snapshot_catches_is_no_difference(recorded, race):
    assert (
        compare(raced(recorded, "copied too early"), raced(recorded, race)).first_difference is None
    )


def test_a_wrong_value_in_a_kernels_own_slice_still_differs(recorded):
    good, bad = raced(recorded, "copied too early"), raced(recorded, "copied too late")
    bad.captures[SECOND].snapshots[0].after = np.array([5, 8], "i4").view("u1")
    first = compare(good, bad).first_difference
    assert (first.command_b, first.element, first.values) == (SECOND, "a[1]", (7, 8))


def test_with_no_replay_the_other_command_is_a_possible_cause(recorded):
    early, late = raced(recorded, "copied too early"), raced(recorded, "copied too late")
    first = compare(early, late, Options(replay=False)).first_difference
    assert "could write there meanwhile" in first.explanation


@pytest.mark.parametrize(("waits", "at_fault"), [(False, None), (True, "B")])
def test_no_driver_is_blamed_for_an_input_that_another_queue_could_write(recorded, waits, at_fault):
    race = "copied too late" if waits else "outlasted"
    sides = [raced(recorded, race, with_fetch=True) for _ in "AB"]
    for side in sides:
        side.waits = Waits(command=[FETCH], on=[FIRST]) if waits else Waits()
    sides[1].captures[FETCH].snapshots[1].after = np.array([1], "i4").view("u1")
    first = compare(*sides).to_json()["first_difference"]
    assert (first["element"], first["at_fault"]) == ("out[0]", at_fault)
    others = [each["command"] for each in first["causes"] if each["kind"] == "other-writer"]
    assert others == ([] if waits else [FIRST])
