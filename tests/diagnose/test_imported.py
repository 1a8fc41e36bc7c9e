"""Other profilers' real files give the findings that their programs deserve."""

import pytest

from lanescope.diagnose.causes import causes_of
from lanescope.diagnose.findings import all_findings
from lanescope.files import open_trace
from tests.diagnose.script import kinds, only, serialisation
from tests.support import shared_file


def findings_of(name):
    return all_findings(open_trace(shared_file(f"traces/{name}")))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cli_finish_each.json", "host-sync"),
        ("cli_inorder.json", "in-order-queue"),
        ("cli_abrupt_exit.json", "in-order-queue"),
        ("cli_ooq_chain.json", "driver-serialised"),
    ],
)
def test_serial_kernels_are_explained_as_likely(name, kind):
    found = findings_of(name)
    assert serialisation(found) == [found[0].kind] == [kind]
    assert {finding.confidence for finding in found} == {"likely"}
    assert "lanescope record would prove" in found[0].message


def test_a_chain_that_the_format_leaves_out_is_named_as_a_suspect():
    assert "An event that the trace leaves out" in findings_of("cli_ooq_chain.json")[0].message


def test_an_abrupt_exit_is_not_idle_time():
    assert "host-bound" not in kinds(findings_of("cli_abrupt_exit.json"))


@pytest.mark.parametrize(
    "name",
    [
        "cli_multi_queue.json",
        "cli_2022_multi_queue.json",
        "cli_ooq.json",
        "cli_per_kernel.json",
        "cli_stages_12q.json",
        "cli_two_process_clobber.json",
    ],
)
def test_kernels_that_overlap_have_no_finding(name):
    assert findings_of(name) == []


@pytest.mark.parametrize(
    "name",
    [
        "hta_alexnet.json.gz",
        "hta_amd_mi250.json.gz",
        "hta_event_sync_multi_stream.json.gz",
        "kineto_2021_gpu_metrics_input.json",
    ],
)
def test_networks_are_not_told_to_overlap_their_layers(name):
    trace = open_trace(shared_file(f"traces/{name}"))
    assert serialisation(all_findings(trace)) == []
    path = causes_of(trace).critical_path().commands
    assert trace.commands.end_ns[path[-1]] == trace.commands.end_ns[trace.commands.ran()].max()


def test_allocations_that_stall_a_network_are_named():
    assert "cudaMalloc" in only(findings_of("hta_alexnet.json.gz"), "host-bound").message


def test_a_stale_stamp_is_no_part_of_a_saving():
    found = findings_of("ze_tracer_stale_stamp.json")
    assert "driver-serialised" in kinds(found)
    assert max(finding.saving_ns for finding in found) < 40_000_000
