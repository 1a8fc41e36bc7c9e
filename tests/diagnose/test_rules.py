"""The rules on traces with exact times: figures, wording, and what must stay quiet."""

from dataclasses import replace

import pytest

from lanescope.diagnose.finding import Finding, Severity, in_order
from lanescope.diagnose.findings import all_findings, overlap_verdict
from lanescope.diagnose.what_if import what_if
from lanescope.evidence import Evidence
from lanescope.trace.api_trace import (
    Buffers,
    CallKind,
    CommandFlag,
    CommandKind,
    Program,
    SpecConstant,
)
from lanescope.trace.errors import Cancelled
from lanescope.trace.model import Source, Trace
from tests.diagnose.script import (
    BUFFER_BYTES,
    MS,
    Script,
    chained,
    in_turn,
    kinds,
    ns,
    one_queue,
    only,
    serialisation,
    solver,
)


def test_errors_come_first_and_then_the_largest_saving():
    made = [("note", None), ("warning", None), ("warning", 5), ("warning", 9), ("error", None)]
    findings = [
        Finding(Evidence(), Severity(severity), saving_ns=saving) for severity, saving in made
    ]
    assert in_order(findings) == findings[::-1]


def test_an_empty_trace_has_no_findings():
    for source in Source:
        assert all_findings(Trace(source)) == []


def test_progress_rises_and_can_cancel():
    shares = []
    all_findings(one_queue().trace(), shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)

    def cancel(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        all_findings(one_queue().trace(), cancel)


def test_one_cause_is_one_finding_with_a_bound_on_its_saving():
    found = one_queue(count=40).findings()
    assert (found[0].kind, found[0].confidence) == ("in-order-queue", "proven")
    assert serialisation(found) == ["in-order-queue"]
    assert (list(found[0].commands), found[0].count) == (list(range(40)), 39)
    assert found[0].saving_ns == 390 * MS
    assert only(found, "low-parallelism").severity == "note"


def test_the_saving_respects_the_size_of_the_device():
    found = one_queue(Script(units=2)).findings()
    assert found[0].saving_ns == ns(39.9 - 2 * 9.9)


def test_the_saving_respects_true_dependence():
    def two_chains(i):
        return {"reads": [f"out{i - 1}"] if i != 3 else [], "writes": [f"out{i}"]}

    found = one_queue(count=6, each=two_chains).findings()
    assert only(found, "in-order-queue").saving_ns == ns(59.9 - 3 * 9.9)


def test_a_trifle_beside_a_pipeline_is_not_worth_a_finding():
    script = Script()
    queue = script.queue()
    for i in range(20):
        script.kernel(queue, 1 + 10 * i, 10.8 + 10 * i, reads=["state", "side"], writes=["state"])
        script.kernel(queue, 10.8 + 10 * i, 10.9 + 10 * i, writes=[f"log{i}"])
    assert serialisation(script.findings()) == []


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize(
    ("each", "verdict"),
    [
        (chained, "needs what the last one wrote"),
        (lambda i: {"reads": ["x"], "writes": ["x"]}, "needs what the last one wrote"),
        (lambda i: {"writes": [f"out{i}"], "groups": 64}, "most of the device"),
        (lambda i: {"reads": [f"b{i + 1}"], "writes": [f"b{i}"]}, "reuse its buffers"),
        (lambda i: {"reads": [f"b{i + 1}"], "writes": [f"b{i}"], "groups": 64}, "most of the"),
    ],
)
def test_it_is_said_when_overlap_would_not_help(each, verdict, sync):
    trace = one_queue(each=each, sync=sync).trace()
    found = all_findings(trace)
    assert serialisation(found) == []
    assert verdict in overlap_verdict(trace, found)


@pytest.mark.parametrize(
    ("each", "words"),
    [
        (lambda i: {"writes": ["x"]}, "write the same memory (x)"),
        (lambda i: {"reads": ["x"], "writes": ["x"], "certain": False}, "does not show whether"),
        (lambda i: {"writes": [f"out{i}"], "uses_known": False}, "through pointers"),
    ],
)
def test_doubt_makes_a_finding_likely(each, words):
    finding = only(one_queue(each=each).findings(), "in-order-queue")
    assert finding.confidence == "likely"
    assert words in finding.message


@pytest.mark.parametrize(
    ("api", "word"),
    [
        ("OpenCL", "clFinish"),
        ("Level Zero", "zeCommandQueueSynchronize"),
        ("CUDA", "cudaStreamSynchronize"),
        ("HIP", "hipStreamSynchronize"),
        ("", "wait once"),
    ],
)
def test_an_import_is_likely_and_gets_its_own_apis_terms(api, word):
    script = one_queue(Script(api, source=Source.IMPORTED), each=lambda i: {}, sync=True)
    finding = only(script.findings(), "host-sync")
    assert finding.confidence == "likely"
    assert word in finding.fix
    assert "lanescope record" in finding.message


def test_a_wait_after_each_batch_is_not_the_cause():
    script = Script()
    queue = script.queue()
    for i in range(8):
        script.kernel(queue, 1 + 10 * i, 10.9 + 10 * i, writes=[f"out{i}"])
        if i % 4 == 3:
            script.finish(queue, 10.95 + 10 * i)
    assert serialisation(script.findings()) == ["in-order-queue"]


def test_a_slow_host_is_not_blamed_on_its_waits():
    script = Script()
    queue = script.queue()
    for i in range(4):
        script.now = 50 * i
        script.kernel(queue, 50 * i + 0.01, 50 * i + 10, writes=[f"out{i}"])
        script.finish(queue, 50 * i + 10)
    found = script.findings()
    assert serialisation(found) == []
    assert only(found, "host-bound").saving_ns == 120 * MS


def test_one_preemption_of_the_host_is_noise():
    script = Script()
    queue = script.queue()
    for i, start in enumerate([0, 1, 2, 10, 11]):
        script.now = start
        script.kernel(queue, start + 0.01, start + 0.99, groups=64, **chained(i))
    assert script.findings() == []


def test_a_gap_that_an_allocation_covers_names_it():
    script = Script()
    queue = script.queue()
    script.kernel(queue, 0.1, 2, groups=64)
    script.finish(queue, 2)
    script.call("clCreateBuffer", CallKind.ALLOCATE, 8)
    script.kernel(queue, 8.1, 10, groups=64)
    [finding] = script.findings()
    assert finding.kind == "host-bound"
    assert "6 ms of that time in clCreateBuffer" in finding.message
    assert finding.fix.startswith("Allocate once")


def test_a_gap_with_a_command_of_unknown_outcome_in_it_is_not_idle():
    script = Script()
    queue = script.queue()
    script.kernel(queue, 0.1, 10, groups=64)
    script.kernel(queue, None, None, groups=64, flags=CommandFlag.UNKNOWN_OUTCOME)
    script.now = 100
    script.kernel(queue, 100.1, 110, groups=64)
    assert script.findings() == []


@pytest.mark.parametrize(
    ("second", "repeated"),
    [
        (Program("abc"), True),
        (Program("other"), False),
        (Program("abc", "-DFAST"), False),
        (Program("abc", constants=[SpecConstant(0, b"\1")]), False),
    ],
)
def test_only_the_same_build_is_repeated(second, repeated):
    script = Script()
    queue = script.queue()
    for row in range(2):
        script.call("clBuildProgram", CallKind.BUILD, 50 * row + 40, program=row)
        script.kernel(queue, script.now, script.now + 10, groups=64)
        script.finish(queue, script.now + 10)
    found = script.findings(programs=[Program("abc"), second])
    assert kinds(found) == ["repeated-build" if repeated else "build-time"]


def test_repeated_builds_between_kernels_do_not_hide_the_waits():
    script = Script()
    for row in range(3):
        script.call("clBuildProgram", CallKind.BUILD, 50 * row + 40, program=row)
        script.kernel(script.queue(), script.now, script.now + 10)
        script.finish(row, script.now + 10)
    found = script.findings(programs=[Program("abc")] * 3)
    assert kinds(found) == ["repeated-build", "host-sync", "low-parallelism"]


def test_a_cpu_driver_is_not_blamed_for_a_moment_without_a_second_core():
    script = Script(units=2)
    script.devices[0].is_cpu = True
    script.kernel(script.queue(), 1, 3), script.kernel(script.queue(), 3, 5)
    assert script.findings() == []


def test_a_driver_that_overlaps_elsewhere_is_not_blamed():
    script = Script()
    queue = script.queue(in_order=False)
    assert serialisation(in_turn(script, [queue]).findings()) == ["driver-serialised"]
    script.kernel(queue, 50, 60), script.kernel(queue, 50, 60)
    assert serialisation(script.findings()) == []


def test_kernels_that_touch_at_their_edges_are_still_serial():
    script = Script()
    queue = script.queue()
    for i in range(4):
        script.kernel(queue, 1 + 10 * i, 11.1 + 10 * i, writes=[f"out{i}"])
    assert serialisation(script.findings()) == ["in-order-queue"]


def test_kernels_on_two_devices_are_not_compared():
    script = Script()
    script.devices *= 2
    in_turn(script, [script.queue(), script.queue(device=1)], count=2)
    assert serialisation(script.findings()) == []


def test_host_scope_is_proven_by_contrast():
    script = Script("Level Zero", engines=2)
    queues = [script.queue(False, 0), script.queue(False, 1)]
    in_turn(script, queues, each=lambda i: {"flags": CommandFlag.HOST_SCOPE_EVENT})
    assert only(script.findings(), "host-scope-event").confidence == "likely"
    script.kernel(queues[0], 50, 60), script.kernel(queues[1], 50, 60)
    assert only(script.findings(), "host-scope-event").confidence == "proven"


def test_a_tracers_own_events_are_named_as_a_suspect():
    script = Script("Level Zero", engines=2)
    flags = CommandFlag.HOST_SCOPE_EVENT | CommandFlag.INJECTED_EVENT
    in_turn(
        script, [script.queue(False, 0), script.queue(False, 1)], each=lambda i: {"flags": flags}
    )
    finding = only(script.findings(), "driver-serialised")
    assert finding.confidence == "likely"
    assert "The tracer gave them host-scope events" in finding.message


def test_capturing_makes_timing_findings_likely():
    finding = only(one_queue().findings(timing_disturbed=True), "in-order-queue")
    assert finding.confidence == "likely"


@pytest.mark.parametrize(("feeds_back", "reported"), [(False, True), (True, False)])
def test_one_set_of_buffers_should_be_doubled_unless_results_feed_back(feeds_back, reported):
    script = Script()
    queue = script.queue()
    for i in range(4):
        at, sized = 1 + 20 * i, {"size_bytes": 1 << 20}
        source = {"host_address": 1 << 30 if feeds_back else 1 << 31, **sized}
        script.add(CommandKind.WRITE, queue, at, at + 5, writes=["in"], **source)
        script.kernel(queue, at + 5, at + 15, groups=64, reads=["in"], writes=["out"])
        script.add(
            CommandKind.READ, queue, at + 15, at + 20, reads=["out"], host_address=1 << 30, **sized
        )
    found = script.findings()
    assert kinds(found) == ["copy-not-overlapped" if reported else "round-trip"]
    if reported:
        assert found[0].fix.startswith("Use two sets of buffers")
        assert (found[0].confidence, found[0].saving_ns) == ("likely", 30 * MS)
    else:
        assert (found[0].severity, found[0].count, found[0].saving_ns) == ("note", 3, 30 * MS)


def test_a_race_names_both_commands_and_keeps_names_as_text():
    script = Script()
    script.add(CommandKind.FILL, script.queue(), 2, 3, writes=[("x", 64, 8)])
    script.kernel(script.queue(), 1, 2, name="{first}", reads=["x"], must=True)
    finding = only(script.findings(), "unordered-access")
    assert (finding.severity, finding.confidence, finding.buffer) == ("error", "proven", "x")
    assert "the second one ran first" in finding.message
    assert "kernel {first} (#1)" in finding.fix


def test_unknown_use_is_never_an_error():
    script = Script()
    in_turn(
        script, [script.queue(), script.queue()], each=lambda i: chained(i) | {"certain": False}
    )
    finding = only(script.findings(), "unordered-access")
    assert (finding.severity, finding.confidence) == ("note", "likely")


def test_kernels_that_all_write_one_buffer_do_not_hide_the_cause():
    script = Script()
    found = in_turn(script, [script.queue(False)], each=lambda i: {"writes": ["x"]}).findings()
    assert (found[0].kind, found[0].confidence) == ("driver-serialised", "likely")
    assert only(found, "unordered-access").severity == "note"


def test_a_command_that_may_touch_anything_leaves_its_queues_kernels_in_doubt():
    script = Script()
    queue = script.queue()
    script.add(CommandKind.OTHER, queue, 0.1, 0.2, uses_known=False)
    assert only(in_turn(script, [queue]).findings(), "in-order-queue").confidence == "likely"


def pointer(slot):
    return ("pool", 4096 * slot, BUFFER_BYTES - 4096 * slot)


def test_objects_in_one_usm_allocation_are_likely_independent():
    script = Script()
    found = in_turn(
        script, [script.queue(False)], each=lambda i: {"writes": [pointer(i)]}
    ).findings()
    assert (found[0].kind, found[0].confidence) == ("driver-serialised", "likely")
    assert "unordered-access" not in kinds(found)


@pytest.mark.parametrize("slots", [range(5), range(4, -1, -1)])
def test_a_pipeline_in_one_usm_allocation_is_seen(slots):
    def each(i):
        return {"reads": [pointer(slots[i])], "writes": [pointer(slots[i + 1])]}

    assert serialisation(one_queue(each=each).findings()) == []


def test_a_launch_that_blocks_in_the_driver_is_named():
    script = Script()
    for i in range(4):
        script.kernel(script.queue(), 0.1 + 10 * i, 10 + 10 * i, queued_ns=ns(0.05 + 10 * i))
        script.now = 0.2 + 10 * i
        script.calls[-1]["end_ns"] = ns(script.now)
    finding = only(script.findings(), "driver-serialised")
    assert "clEnqueueMigrateMemObjects" in finding.fix
    assert list(finding.calls) == [1, 2, 3]


def test_a_far_upload_is_ordered_through_a_long_chain_of_events():
    script = Script()
    last = script.add(CommandKind.WRITE, script.queue(), writes=["table"])
    queue = script.queue(in_order=False)
    for _ in range(3000):
        last = script.kernel(queue, None, None, reads=["table"], after=[last])
    assert script.findings() == []
    script.kernel(queue, None, None, reads=["table"])
    assert list(only(script.findings(), "unordered-access").commands) == [0, 3001]


def test_commands_that_wait_for_each_other_do_not_hang_the_rules():
    script = Script()
    script.kernel(script.queue(), 1, 11, after=[1], writes=["x"])
    script.kernel(script.queue(), 11, 21, after=[0], reads=["x"])
    assert serialisation(script.findings()) == []


class TestFieldReports:
    def two_kernels(self, indexes, engines=2, **how):
        script = Script("Level Zero", engines)
        return in_turn(script, [script.queue(False, index) for index in indexes], 2, **how)

    def test_a_sync_after_each_submission(self):
        assert serialisation(self.two_kernels([0, 1], sync=True).findings()) == ["host-sync"]

    def test_two_queues_on_one_index(self):
        found = self.two_kernels([0, 0]).findings()
        assert serialisation(found) == ["shared-engine"]
        assert "from 0 to 1" in found[0].fix

    def test_two_indexes(self):
        script = Script("Level Zero", 2)
        for index in range(2):
            script.kernel(script.queue(False, index), 1, 11, writes=[f"out{index}"])
        assert script.findings() == []

    @pytest.mark.parametrize("sync", [False, True])
    def test_one_engine_gets_no_advice_on_indexes_and_no_promise(self, sync):
        found = self.two_kernels([0, 0], engines=1, sync=sync).findings()
        assert serialisation(found) == ["host-sync" if sync else "driver-serialised"]
        assert not any(finding.saving_ns or "index" in finding.fix for finding in found)
        assert "Fuse" in found[0].fix

    @pytest.mark.parametrize("engines", [1, 2])
    def test_an_independent_kernel_behind_a_blocked_one(self, engines):
        script = Script("Level Zero", engines)
        queue = script.queue(False, 0)
        first = script.kernel(queue, 1, 11, name="A", writes=["a"])
        script.kernel(queue, 11, 21, name="B", reads=["a"], after=[first])
        script.kernel(queue, 21, 31, name="C", writes=["c"])
        found = script.findings()
        assert serialisation(found) == ["head-of-line"]
        assert "kernel C (#2) before kernel B (#1), so that the order is #0, #2, #1" in found[0].fix
        assert found[0].saving_ns == (10 * MS if engines == 2 else None)

    def test_a_fill_longer_than_the_run_changes_no_finding(self):
        script = one_queue()
        usual = [(finding.kind, finding.saving_ns) for finding in script.findings()]
        script.add(CommandKind.FILL, 0, 0.5, 600_000, flags=CommandFlag.SUSPECT)
        assert [(finding.kind, finding.saving_ns) for finding in script.findings()] == usual

    def test_a_timer_stuck_at_zero_invents_nothing(self):
        trace = one_queue().trace()
        zeros = trace.commands.start_ns * 0
        stuck = replace(trace, commands=trace.commands.replace(start_ns=zeros, end_ns=zeros))
        assert all_findings(stuck) == []


def test_a_loop_that_comes_back_to_each_buffer_casts_no_doubt():
    found = one_queue(count=12, each=lambda i: {"writes": [f"out{i % 4}"]}).findings()
    assert only(found, "in-order-queue").confidence == "proven"


def test_a_pause_within_a_chain_is_no_saving():
    script = Script()
    queue = script.queue()
    for start, state in ((1, "a"), (211, "a"), (221, "b"), (231, "b")):
        script.kernel(queue, start, start + 10, reads=[state], writes=[state])
    finding = only(script.findings(), "in-order-queue")
    assert finding.saving_ns == what_if(script.trace(), finding).saving_ns == 20 * MS
    assert "With 2 more kernels, they form chains" in finding.message


def test_one_slow_enqueue_does_not_speak_for_many_that_block():
    script = Script()
    queue = script.queue()
    for i in range(100):
        start = 0.02 * (i + 1)
        script.add(CommandKind.WRITE, queue, start, start + 0.001, flags=CommandFlag.BLOCKING)
    script.kernel(queue, 5, 5.01)
    script.calls[-1]["end_ns"] = ns(4.9)
    assert "to enqueue" not in only(script.findings(), "tiny-commands").message


@pytest.mark.parametrize(("made_in_advance", "expected"), [(False, []), (True, ["host-sync"])])
def test_a_buffer_made_from_a_read_back_depends_on_it(made_in_advance, expected):
    script = Script()
    queue, made = script.queue(), []
    for i in range(4):
        made.append(script.call("create", CallKind.ALLOCATE))
        script.kernel(queue, 1 + 10 * i, 10.8 + 10 * i, reads=[f"b{i}"], writes=[f"b{i}"])
        back = {"host_address": 1 << 30, "size_bytes": 64, "flags": CommandFlag.BLOCKING}
        script.add(CommandKind.READ, queue, 10.8 + 10 * i, 10.9 + 10 * i, reads=[f"b{i}"], **back)
    trace = script.trace()
    calls = made[:1] * 4 if made_in_advance else made
    trace.buffers = Buffers(size_bytes=[BUFFER_BYTES] * 4, call=calls, host_address=[1 << 30] * 4)
    assert serialisation(all_findings(trace)) == expected


@pytest.mark.parametrize(("pause", "saved"), [(0.4, 0.4), (100, 0.05)], ids=["chance", "its own"])
def test_fusing_tiny_commands_also_removes_the_pauses_that_fell_among_them(pause, saved):
    script = Script()
    queue = script.queue()
    for i in range(100):
        script.now = i / 100 + (pause - 0.008 if i >= 50 else 0)
        script.add(CommandKind.FILL, queue, script.now + 0.002, script.now + 0.004)
    assert only(script.findings(), "tiny-commands").saving_ns == ns(0.99 - 0.008 + saved)


def test_copies_are_not_credited_with_the_builds_between_them():
    found = all_findings(trace := solver(2, 1, build_ms=100, steps=5))
    assert kinds(found) == ["repeated-build", "copy-not-overlapped"]
    assert what_if(trace, found[1]).saving_ns <= found[1].saving_ns
    assert found[1].saving_ns == pytest.approx(ns(4 * (2 + 1)), rel=0.01)


def test_copies_are_not_credited_with_a_drivers_compiling():
    trace = solver(2, 1, build_ms=100, compile_ms=80, steps=5)
    finding = only(all_findings(trace), "copy-not-overlapped")
    assert what_if(trace, finding).saving_ns <= finding.saving_ns < 13 * MS


def test_the_host_may_need_a_read_back_that_it_waits_for():
    finding = only(all_findings(solver(2, 1)), "copy-not-overlapped")
    assert finding.confidence == "likely"
    assert "read them less often" in finding.fix


def test_tiny_kernels_and_transfers_in_turn_should_stay_on_the_device():
    finding = only(all_findings(solver(0.002, 0.002)), "tiny-commands")
    assert finding.fix.startswith("Keep the data on the device")
    assert "of about" not in finding.message


def test_an_import_with_a_wait_after_each_queues_batch():
    script = Script(source=Source.IMPORTED)
    for i in range(4):
        queue = script.queue()
        script.kernel(queue, 1 + 50 * i, 2 + 50 * i)
        script.kernel(queue, 2 + 50 * i, 50.9 + 50 * i)
        script.finish(queue, 50.95 + 50 * i)
    assert serialisation(script.findings()) == ["host-sync"]
