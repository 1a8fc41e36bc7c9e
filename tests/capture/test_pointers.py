"""Memory behind pointers, and program-scope variables: captured, replayed and compared."""

import numpy as np
import pytest

from lanescope.compare.comparing import compare
from lanescope.diagnose.finding import Severity
from lanescope.diagnose.findings import all_findings, coverage
from lanescope.diagnose.replaying import replay
from lanescope.evidence.refusals import MemoryNotCaptured, VariableUnknown
from lanescope.replay.history import bytes_at
from lanescope.replay.origin import origin_of_element
from lanescope.replay.regions import find_element
from lanescope.sim.captured.options import ReplayOptions
from lanescope.trace.file import load_trace, save_trace
from tests.capture.support import DRIVER, needs_compiler, on_the_host, record
from tests.support import lanescope_json

UNSUPPORTED = 77  # as in programs/memory.c


@pytest.fixture
def captured(memory, tmp_path):
    def run(*words, **options):
        done = record(tmp_path, memory, *words, capture=["*"], **options)
        if done.status == UNSUPPORTED and DRIVER != "pocl":
            pytest.skip("the driver refuses what this needs")
        assert done.status == 0, done.output
        return done.trace

    return run


def outcomes(trace):
    return [
        each.verdict.agreement if each.verdict else each.stop_reason for each in trace.dispatches
    ]


def errors(trace):
    return [each for each in all_findings(trace) if each.severity == Severity.ERROR]


def buffers(capture):
    return [each.buffer for each in capture.snapshots]


def test_what_a_struct_points_to_is_captured_and_nothing_else(captured):
    trace = captured("views")
    first, second = trace.captures
    assert buffers(first)[:2] == [0, 1]  # Garbage in the second may look like more pointers.
    assert (buffers(second), second.reached) == ([1, 2], [0, 1])
    assert (second.snapshots[1].after.view("f4")[:240] == np.arange(16, 256)).all()
    assert second.snapshots[0].defined is None
    pointer = int.from_bytes(second.arguments[1].value[8:], "little")
    assert pointer == trace.buffers.address[1] + 64


@pytest.mark.parametrize("how", [[], pytest.param(["undeclared"], marks=on_the_host)])
def test_a_list_is_followed_through_its_allocations(captured, how):
    reverse, digits = captured("list", *how).captures
    assert buffers(reverse) == [0, 1, 2, 3] and reverse.reached == [1, 2, 3]
    assert digits.snapshots[digits.arguments[1].snapshot].after.view("i4")[0] == 54321


@needs_compiler
@pytest.mark.parametrize("schedule", ["lockstep", "by-group"])
@pytest.mark.parametrize("scenario", ["views", "list", "span", "lookalike", "masked declared"])
def test_the_replay_is_identical_with_no_error(captured, tmp_path, scenario, schedule):
    trace = replay(captured(*scenario.split()), ReplayOptions(schedule=schedule)).trace
    save_trace(trace, tmp_path / "lanes")
    trace = load_trace(tmp_path / "lanes")
    assert outcomes(trace) == ["identical"] * len(trace.captures) and not errors(trace)


@needs_compiler
def test_stores_through_a_struct_are_compared_and_traced(captured):
    trace = captured("views")
    lanes = replay(trace).trace
    element = find_element(lanes, "out.data[3]")
    assert element.value(bytes_at(lanes, element.address)) == 19
    assert origin_of_element(lanes, element).line == 5

    wrong = np.array(trace.captures[0].snapshots[1].after)
    wrong.view("f4")[7] = -1
    trace.captures[0].snapshots[1].after = wrong
    assert "out.data[7] is 14.0 here and -1.0" in replay(trace).replayed[0].verdict.message


@needs_compiler
def test_what_is_reached_has_the_type_of_the_pointers_to_it(captured):
    lanes = replay(captured("list")).trace
    assert lanes.dispatches
    for dispatch in lanes.dispatches:
        nodes = [each for each in dispatch.allocations if each.buffer in (1, 2, 3)]
        members = [[member.name for member in each.struct.members] for each in nodes]
        assert members == [[".next", ".value"]] * 3


@needs_compiler
@on_the_host
def test_an_overflow_through_a_struct_is_still_an_error(captured):
    (error,) = errors(replay(captured("overflow")).trace)
    assert (error.kind, error.buffer, error.count) == ("out-of-bounds", "out.data", 2)


@needs_compiler
@on_the_host
@pytest.mark.parametrize(("scenario", "line"), [("host_memory", 5), ("masked", 34)])
def test_memory_that_was_not_captured_is_no_error_and_no_match(captured, tmp_path, scenario, line):
    captured(scenario)
    (row,) = lanescope_json("replay", tmp_path / "run.lanescope", "-o", tmp_path / "lanes")
    assert row["verdict"] == "not compared" and "--groups" not in row["message"]
    assert row["evidence"]["reason"]["kind"] == "memory-not-captured"
    trace = load_trace(tmp_path / "lanes")
    assert outcomes(trace) == [MemoryNotCaptured(line)] and not errors(trace)
    assert (coverage(trace).checked, coverage(trace).in_part) == (0, 1)


@needs_compiler
@pytest.mark.parametrize("scenario", ["views", "list", "span"])
def test_two_recordings_do_not_differ_by_their_addresses(captured, scenario):
    a, b = captured(scenario), captured(scenario)
    if (a.buffers.address == b.buffers.address).all():
        pytest.skip("the driver gave both runs the same addresses")
    found = compare(a, b)
    assert found.first_difference is None and found.outputs_compared == len(a.captures)


@needs_compiler
def test_two_recordings_differ_by_what_is_behind_their_pointers(captured):
    first = compare(captured("views"), captured("views", 3)).first_difference
    assert (first.element, first.values, first.differing_input) == ("out.data[1]", (2, 3), "by")

    a, b = captured("list"), captured("list")
    nodes = b.captures[0].snapshots
    nodes[3].after = np.array(nodes[2].after)  # It now points to another node.
    nodes[3].after.view("i8")[1] = 3
    first = compare(a, b).first_difference
    assert (first.kernel, first.writer.line) == ("reverse", 11)


@needs_compiler
def test_a_variable_that_is_not_the_modules_own_is_reached_by_its_address(captured):
    """As Level Zero captures a constant, or a variable of a module that was linked."""
    trace = captured("views")
    second = trace.captures[1]
    second.snapshots[second.reached.pop()].variable = "table"
    assert outcomes(replay(trace).trace) == ["identical"] * 2


def test_memory_may_be_freed_while_an_unrelated_kernel_waits(captured):
    (capture,) = captured("freed").captures
    assert buffers(capture) == [2] and capture.snapshots[0].after.view("i4")[0] == 1


@needs_compiler
def test_a_variable_is_known_only_if_its_writers_were_replayed(captured):
    trace = captured("counter")
    assert outcomes(replay(trace).trace) == ["identical"] * 4
    later = replay(trace, ReplayOptions([1, 2, 3])).trace
    unknown = [VariableUnknown(5, "total"), "identical", VariableUnknown(7, "total")]
    assert outcomes(later) == unknown and not errors(later)
    assert outcomes(replay(captured("counter", occurrences="2")).trace) == unknown[:1]
