"""A saving is no more than the time that there is, and its schedule could be run."""

from itertools import product

import numpy as np
import pytest

from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.profile import profile
from lanescope.diagnose.summary import summarise
from lanescope.diagnose.what_if import what_if
from lanescope.files import open_trace
from lanescope.trace.api_trace import CallKind, CommandKind, EngineGroup, Program
from tests.diagnose.script import MS, Script, kinds, ns, only, solver
from tests.diagnose.test_any_trace import SEEDS, random_script
from tests.support import SAMPLES, shared_file


def test_hold_ups_at_one_time_are_saved_once():
    script = Script()
    slow = script.kernel(script.queue(), 1, 51, writes=["shared"])
    for i in range(4):
        queue = script.queue()
        script.kernel(queue, 51, 52, after=[slow], reads=["shared"])
        script.kernel(queue, 52, 92, writes=[f"out{i}"])
    finding = only(script.findings(), "head-of-line")
    assert what_if(script.trace(), finding).saving_ns <= finding.saving_ns <= 92 * MS


def test_building_once_does_not_shorten_what_ran_beside_the_builds():
    script = Script()
    queue = script.queue()
    for _ in range(4):
        script.call("clBuildProgram", CallKind.BUILD, script.now + 10, program=0)
        script.add(CommandKind.KERNEL, queue, script.now + 0.001, script.now + 6.001)
    trace = script.trace(programs=[Program("abc")])
    schedule = what_if(trace, only(script.findings(programs=trace.programs), "repeated-build"))
    assert schedule.rows == 1
    assert ns(11.9) < schedule.saving_ns <= ns(12)


def test_not_waiting_saves_none_of_the_builds_between_kernels():
    script = Script()
    queue = script.queue()
    for i in range(6):
        script.call("clBuildProgram", CallKind.BUILD, script.now + 50, program=0)
        script.kernel(queue, script.now + 0.01, script.now + 10, writes=[f"out{i}"])
        script.finish(queue, script.now + 10)
    trace = script.trace(programs=[Program("abc")])
    finding = only(script.findings(programs=trace.programs), "host-sync")
    assert ns(49) < what_if(trace, finding).saving_ns <= finding.saving_ns < ns(51)


def building(build_ms, kernel_ms=1, first=False, **more):
    """Four programs, each built just before its kernel, or all of them first."""
    script, free = Script(), 0
    queue, steps = script.queue(), list(product(range(4), ("build", "launch")))
    for row, step in sorted(steps, key=lambda each: each[1]) if first else steps:
        if step == "build":
            script.call("clBuildProgram", CallKind.BUILD, script.now + build_ms, program=row)
        else:
            start = max(script.now + 0.001, free)
            script.kernel(queue, start, free := start + kernel_ms, groups=999)
    script.finish(queue, free)
    return script.trace(**{"programs": [Program(str(row)) for row in range(4)]} | more)


@pytest.mark.parametrize("kernel_ms", [1, 10])
@pytest.mark.parametrize("first", [False, True])
def test_loading_binaries_saves_what_build_time_says(kernel_ms, first):
    slow, cached = building(25, kernel_ms, first), building(0, kernel_ms)
    [finding] = all_findings(slow)
    assert finding.kind == "build-time" and "clCreateProgramWithBinary" in finding.fix
    saved_ns = profile(slow).total_ns - profile(cached).total_ns
    assert finding.saving_ns == pytest.approx(saved_ns, rel=0.001)
    assert not all_findings(cached)


def test_builds_that_kernels_hide_or_that_load_binaries_are_no_finding():
    assert not all_findings(building(25, kernel_ms=30))
    binaries = [Program(str(row), is_vendor_binary=True) for row in range(4)]
    assert not all_findings(building(25, programs=binaries))


def test_builds_under_capture_promise_nothing():
    [finding] = all_findings(building(25, timing_disturbed=True))
    assert (finding.saving_ns, finding.confidence) == (None, "likely")
    assert "caches off" in finding.message


def test_one_long_build_is_a_note():
    script = Script()
    script.call("clBuildProgram", CallKind.BUILD, 2000, program=0)
    script.kernel(script.queue(), 2001, 2002, groups=999)
    [finding] = script.findings(programs=[Program("abc")])
    assert (finding.kind, finding.severity, finding.saving_ns) == ("build-time", "note", None)


def test_building_once_saves_what_repeated_build_says():
    slow, once = building(25, 10, programs=[Program("same")] * 4), building(0, 10)
    saved_ns = profile(slow).total_ns - (profile(once).total_ns + 25 * MS)
    finding = only(all_findings(slow), "repeated-build")
    assert finding.saving_ns == pytest.approx(saved_ns, rel=0.001)


def streaming(on_copy_engine, has_copy_engine=True):
    """Kernels of 10 ms on one list, and unrelated uploads of 4 ms on another."""
    script = Script("Level Zero", engines=1)
    script.devices[0].engines += [EngineGroup(1, 1, computes=False)] * has_copy_engine
    kernels, copies = script.queue(index=0), script.queue(index=0)
    script.queues[copies].engine_ordinal = int(on_copy_engine)
    for i in range(4):
        start = 1 + (10 if on_copy_engine else 14) * i
        script.kernel(kernels, start, start + 10, groups=999, writes=[f"out{i}"])
        if i < 3:
            upload = {"writes": [f"in{i}"], "size_bytes": 1 << 20}
            script.add(CommandKind.WRITE, copies, start + 10, start + 14, **upload)
    return script.trace()


def test_the_copy_engine_saves_what_copy_not_overlapped_says():
    slow, mended = streaming(False), streaming(True)
    [finding] = all_findings(slow)
    assert finding.details["on_compute_engine"] and "on the copy engine" in finding.fix
    assert finding.saving_ns == summarise(slow).span_ns - summarise(mended).span_ns
    assert not all_findings(mended)
    assert "copy-not-overlapped" not in kinds(all_findings(streaming(False, False)))


FILLS_IDLE_TIME = {"build-time", "repeated-build", "host-bound", "late-submit"}


def check_promises(trace):
    """Gives how many there are. Only overlap, or less work, can save more than a device idled."""
    promising = [each for each in all_findings(trace) if each.saving_ns]
    time = profile(trace)
    busy_ns = time.activities_ns["kernels"] + time.activities_ns["transfers"]
    for finding in promising:
        assert finding.saving_ns <= time.total_ns, (trace, finding)
        if finding.kind in FILLS_IDLE_TIME:
            assert finding.saving_ns <= time.total_ns - busy_ns, (trace, finding)
    return len(promising)


def test_no_generated_run_promises_more_than_there_is():
    runs = [random_script(np.random.default_rng(seed)).trace() for seed in SEEDS]
    runs += [solver(kernel, 1, build, steps=5) for kernel, build in product((1, 50), (0, 5, 80))]
    assert sum(map(check_promises, runs)) > 50


def test_no_sample_promises_more_than_there_is():
    assert sum(check_promises(open_trace(path)) for path in SAMPLES.glob("*.lanescope")) > 5


def test_no_other_profilers_trace_promises_more_than_there_is():
    paths = [
        each for each in shared_file("traces").rglob("*.json*") if each.name != "expected.json"
    ]
    assert sum(check_promises(open_trace(path)) for path in paths) > 5
