"""The findings on overlap agree with each command's cause, and prove only what sizes imply."""

import pytest

from lanescope.diagnose.causes import WaitedFor, causes_of
from lanescope.diagnose.findings import all_findings, coverage, overlap_verdict
from lanescope.evidence import kind_of
from lanescope.files import open_trace
from lanescope.trace.api_trace import CommandKind
from lanescope.wording.dialects import CUDA
from tests.diagnose.script import Script, in_turn, one_queue, only, serialisation
from tests.support import SAMPLES


@pytest.mark.parametrize(
    ("indexes", "how", "kind", "waited_for"),
    [
        ([0], {}, "in-order-queue", WaitedFor.QUEUE),
        ([0, 1], {"sync": True}, "host-sync", WaitedFor.HOST),
        (
            [0, 1],
            {"each": lambda i: {"after": [i - 1] * (i > 0)}},
            "false-dependency",
            WaitedFor.EVENT,
        ),
        ([0, 0, 0, 0], {}, "shared-engine", WaitedFor.ENGINE),
        ([0, 1, 2, 3], {}, "driver-serialised", WaitedFor.NOTHING),
    ],
)
def test_a_finding_is_what_its_kernels_waited_for(indexes, how, kind, waited_for):
    script = Script("Level Zero", engines=4)
    trace = in_turn(script, [script.queue(index=index) for index in indexes], **how).trace()
    assert serialisation(all_findings(trace)) == [kind]
    assert {causes_of(trace).explain(kernel).kind for kernel in (1, 2, 3)} == {waited_for}


def test_a_queue_is_not_blamed_for_kernels_that_waited_for_their_uploads():
    script = Script()
    kernels, uploads = script.queue(), script.queue()
    for i in range(4):
        upload = script.add(CommandKind.WRITE, uploads, 20 * i + 1, 20 * i + 21, writes=[f"in{i}"])
        script.kernel(kernels, 20 * i + 21, 20 * i + 31, after=[upload], reads=[f"in{i}"])
    assert serialisation(script.findings()) == []


def test_a_shared_engine_explains_each_queues_own_kernels_too():
    script = Script("Level Zero", engines=2)
    one, other = script.queue(False, 0), script.queue(False, 0)
    found = in_turn(script, [one, one, other, other]).findings()
    assert serialisation(found) == ["shared-engine"]
    assert found[0].count == 3


@pytest.mark.parametrize(
    ("units", "launch", "caveats"),
    [
        (64, {"groups": 32, "group": 32}, []),
        (64, {"groups": 33, "group": 32}, ["room-assumed"]),
        (0, {}, ["compute-units-unknown"]),
        (64, {"group": 0}, ["sizes-unknown"]),
    ],
)
def test_room_is_proven_only_if_each_group_could_have_a_compute_unit(units, launch, caveats):
    found = one_queue(Script(units=units), each=lambda i: launch).findings()
    finding = only(found, "in-order-queue")
    assert [kind_of(caveat) for caveat in finding.caveats] == caveats
    assert finding.confidence == ("likely" if caveats else "proven")


@pytest.mark.parametrize(
    ("resources", "fits"),
    [
        ({"registers": 32}, True),
        ({"registers": 255}, False),
        ({"registers": 32, "local_bytes": 200_000}, False),
    ],
)
def test_registers_and_local_memory_decide_whether_kernels_fit_together(resources, fits):
    script = one_queue(each=lambda i: {"groups": 64, "group": 256})
    script.shapes = [shape | resources for shape in script.shapes]
    found = all_findings(trace := script.trace())
    assert serialisation(found) == ["in-order-queue"] * fits
    assert ("most of the device" in overlap_verdict(trace, found)) != fits


def test_one_record_is_worded_for_any_dialect():
    finding = only(one_queue(each=lambda i: {"name": "blur"}).findings(), "in-order-queue")
    assert finding.kernel == "blur"
    assert finding.details["kernels"]["most_work_groups"] == 1
    assert "1 work-group, on a device of 64 compute units" in finding.message
    assert "1 block, on a device of 64 SMs" in finding.words(CUDA).message


def test_coverage_counts_every_launch():
    bare = coverage(one_queue().trace())
    assert (bare.checked, bare.not_captured, bare.not_simulated) == (0, 4, 0)
    whole = coverage(open_trace(SAMPLES / "matmul.lanescope"))
    assert (whole.checked, whole.in_part, whole.not_captured) == (1, 0, 0)


def test_kernels_of_two_queues_that_touch_at_their_edges_waited_for_each_other():
    script = Script()
    for i in range(4):
        script.kernel(script.queue(), 1 + 10 * i, 11.1 + 10 * i, writes=[f"out{i}"])
    assert serialisation(script.findings()) == ["driver-serialised"]
    assert causes_of(script.trace()).explain(2).command == 1
