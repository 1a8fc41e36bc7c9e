"""Files that other profilers really wrote."""

import json

import pytest

from lanescope.files import open_trace
from lanescope.trace.api_trace import CallKind, CommandFlag, CommandKind
from lanescope.trace.check import check_trace
from tests.importers.support import call_names, figures, imported, names, problems, shape
from tests.support import lanescope_json, shared_file

DAMAGED = ("cli_abrupt_exit.json", "cli_two_process_clobber.json")


def real(name):
    trace = open_trace(shared_file(f"traces/{name}"))
    check_trace(trace)
    return trace


def test_every_expected_figure_is_met():
    expected = json.loads(shared_file("traces/expected.json").read_text())
    del expected["_definitions"]
    traces = {name: real(name) for name in expected}
    assert {name: figures(trace) for name, trace in traces.items()} == expected
    assert {name for name, trace in traces.items() if trace.problems} == set(DAMAGED)
    assert all((trace.commands.call >= 0).all() for trace in traces.values())


def test_two_processes_in_one_file_lose_one_line():
    report = lanescope_json("report", shared_file("traces/cli_two_process_clobber.json"))
    assert report["summary"]["commands"] == 12
    released = [{key: each[key] for key in ("message", "count")} for each in report["problems"]]
    assert released == [{"message": "1 line could not be read", "count": 1}]
    assert report["problems"][0]["kind"] == "unreadable-lines"


def test_an_abrupt_exit_leaves_two_outcomes_unknown():
    trace = real("cli_abrupt_exit.json")
    unknown = trace.commands.has(CommandFlag.UNKNOWN_OUTCOME)
    assert [names(trace)[row] for row in unknown.nonzero()[0]] == ["spin", "clamp_all"]
    assert [problem.count for problem in trace.problems] == [2]


def test_a_stale_stamp_is_kept_out_of_the_totals():
    trace = real("ze_tracer_stale_stamp.json")
    assert trace.commands.has(CommandFlag.SUSPECT).tolist() == [False, False, False, True]
    assert figures(trace)["kernel_time_ns"] == (37798 + 37589 + 37847) * 1000
    assert call_names(trace) == ["zeCommandQueueExecuteCommandLists"] * 4
    assert len(set(trace.commands.call)) == 4


def test_the_intercept_layer_tells_order_shapes_sizes_and_blocking():
    trace = real("cli_multi_queue.json")
    commands = trace.commands
    assert [queue.in_order for queue in trace.queues] == [True] * 4
    assert [queue.in_order for queue in real("cli_ooq.json").queues] == [False]
    assert commands.kind.tolist() == [CommandKind.WRITE] * 4 + [0] * 4 + [CommandKind.READ] * 4
    assert commands.has(CommandFlag.BLOCKING).tolist() == [True] * 4 + [False] * 4 + [True] * 4
    assert (names(trace)[7], shape(trace, 7, "global")) == ("clamp_all", (1, 1, 1))
    assert commands.size_bytes[0] == 4
    assert (trace.calls.kind == CallKind.FINISH).sum() == 4
    assert trace.devices[0].is_cpu


def test_stages_give_the_earlier_times():
    commands = real("cli_stages_12q.json").commands
    assert commands.submitted_ns[0] - commands.queued_ns[0] == 360
    assert commands.start_ns[0] - commands.submitted_ns[0] == 31991


def test_a_rewritten_staged_file_says_that_queues_may_have_merged(tmp_path):
    rewritten = json.loads(shared_file("traces/cli_stages_12q.json").read_text())
    assert "9.10 into 9.1" in problems(imported(tmp_path, rewritten))


def test_one_track_for_each_kernel_loses_the_queue():
    trace = real("cli_per_kernel.json")
    assert figures(trace)["kernels"] == 4
    assert "queue of 4 commands is not known" in problems(trace)


def test_kineto_gives_shapes_devices_and_event_edges():
    trace = real("hta_event_sync_multi_stream.json.gz")
    assert shape(trace, 1, "global") == (8 * 128, 16, 5)
    assert trace.shapes.registers[trace.commands.shape[1]] == 122
    assert (trace.devices[0].units, trace.devices[0].api) == (108, "CUDA")
    [waiter], [awaited] = trace.waits.command, trace.waits.on
    streams = [trace.queues[trace.commands.queue[row]].name for row in (waiter, awaited)]
    assert streams == ["Stream 24", "Stream 20"]
    assert trace.commands.end_ns[awaited] <= trace.commands.start_ns[waiter]


@pytest.mark.parametrize("name", ["cli_ooq.json", "kineto_2021_gpu_metrics_input.json"])
def test_cutting_a_file_anywhere_loses_only_what_follows(tmp_path, name):
    whole = shared_file(f"traces/{name}").read_bytes()
    counts = []
    for length in range(len(whole) // 4, len(whole), len(whole) // 23):
        trace = imported(tmp_path, whole[:length])
        counts.append(figures(trace)["commands"])
        assert "cut short" in problems(trace) or whole[:length].rstrip(b",\n").endswith(b"}")
    assert counts == sorted(counts)
    assert counts[-1] == figures(real(name))["commands"]
