"""The ways in which a host holds a device up, other than by a plain wait."""

from dataclasses import replace

import pytest

from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.trace.api_trace import CallKind, CommandFlag, CommandKind, Thread
from tests.diagnose.script import MS, Script, chained, kinds, one_queue, only, serialisation


@pytest.mark.parametrize(("late_ms", "found"), [(1, ["host-sync"]), (30, [])])
def test_a_poll_is_a_wait_unless_it_comes_long_after_the_kernel(late_ms, found):
    script = Script()
    for i in range(4):
        kernel = script.kernel(script.queue(), script.now + 0.01, script.now + 10, writes=[f"b{i}"])
        script.now += 10 + late_ms
        script.syncs.append(
            {"call": script.call("clGetEventInfo", CallKind.WAIT), "command": kernel}
        )
    assert serialisation(script.findings()) == found


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_that_take_turns_are_told_of_their_lock(threads):
    script = one_queue(sync=True)
    for row, call in enumerate(script.calls):
        call["thread"] = row // 2 % threads
    trace = replace(script.trace(), threads=[Thread("one"), Thread("other")])
    assert ("lock does" in only(all_findings(trace), "host-sync").fix) == (threads > 1)


def test_an_event_that_the_host_sets_late_is_the_hosts_pause():
    script = Script()
    queue = script.queue()
    script.kernel(queue, 1, 11, **chained(0))
    script.kernel(queue, 61.01, 71, after=[3], **chained(1))
    script.kernel(queue, 71, 81, **chained(2))
    script.now = 61
    script.add(CommandKind.HOST_EVENT, -1, 61, 61)
    finding = only(script.findings(), "host-bound")
    assert finding.saving_ns == 50 * MS
    assert "It was one pause" in finding.message
    assert finding.fix.startswith("Set the event sooner")


def test_a_run_too_short_to_blame_the_host_still_says_why_nothing_overlapped():
    script = Script()
    queue = script.queue()
    for i in range(3):
        script.now = 0.2 * i
        script.kernel(queue, script.now + 0.01, script.now + 0.02, writes=[f"b{i}"])
    assert kinds(script.findings()) == []
    assert "ended before the host submitted" in overlap_verdict(script.trace(), [])


@pytest.mark.parametrize(("second_process", "blamed"), [(1, True), (2, False)])
def test_the_gap_between_two_processes_is_no_pause(second_process, blamed):
    script = Script()
    for process in (1, second_process):
        queue = script.queue(process=process)
        script.call("clCreateBuffer", CallKind.ALLOCATE, script.now + 100)
        script.add(CommandKind.WRITE, queue, script.now + 0.01, script.now + 0.02)
        script.kernel(queue, script.now + 0.02, script.now + 10)
        script.finish(queue, script.now + 10)
    assert ("host-bound" in kinds(script.findings())) == blamed


@pytest.mark.parametrize(
    ("function", "kind", "status", "launches", "severity"),
    [
        ("clEnqueueReadBuffer", CallKind.ENQUEUE, -30, True, "error"),
        ("clEnqueueNDRangeKernel", CallKind.ENQUEUE, -52, True, "error"),
        ("clEnqueueNDRangeKernel", CallKind.ENQUEUE, -54, True, "warning"),
        ("clEnqueueNDRangeKernel", CallKind.ENQUEUE, -54, False, "error"),
        ("clBuildProgram", CallKind.BUILD, -11, True, "note"),
        ("clBuildProgram", CallKind.BUILD, -11, False, "error"),
        ("zeCommandListAppendMemoryCopy", CallKind.OTHER, 0x78000007, True, "error"),
    ],
)
def test_a_refusal_is_an_error_unless_it_may_be_a_probe(function, kind, status, launches, severity):
    script = Script()
    refused = [script.call(function, kind, status=status) for _ in range(2)]
    script.call("zeEventQueryStatus", CallKind.WAIT, status=1)
    if launches:
        script.kernel(script.queue(), 1, 2)
        script.calls[-1]["name"] = script.names["clEnqueueNDRangeKernel"]
    finding = only(script.findings(), "refused-call")
    assert (finding.severity, list(finding.calls)) == (severity, refused)


@pytest.mark.parametrize("flags", [0, CommandFlag.FAILED])
def test_a_refusal_after_a_kernel_has_failed_names_that_kernel(flags):
    """As on NVIDIA's driver, where a bad address makes the next read-back CL_OUT_OF_RESOURCES."""
    script = Script()
    script.kernel(script.queue(), 1, 2, name="blur", flags=flags)
    script.call("clEnqueueReadBuffer", CallKind.ENQUEUE, status=-5)
    assert ("blur failed" in only(script.findings(), "refused-call").message) == bool(flags)


def test_many_probes_hide_no_error_and_each_refusal_is_accepted_alone():
    script = Script()
    for status in range(-60, -30):
        script.call("clSetKernelArg", CallKind.OTHER, status=status)
    for status in (-30, -38):
        script.call("clEnqueueReadBuffer", CallKind.ENQUEUE, status=status)
    found = script.findings()
    assert [each.severity for each in found] == ["error"] * 2 + ["warning"] * 18
    assert len({each.id for each in found}) == 20
