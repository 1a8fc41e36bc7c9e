"""What the tracer records, held against the test driver's own log."""

import re
from itertools import pairwise

import numpy as np
import pytest

from lanescope.diagnose.queues.analysis import Analysis
from lanescope.trace.api_trace import Access, CallKind, CommandFlag, CommandKind, EngineGroup
from lanescope.trace.table import NONE
from tests.level_zero.support import (
    NEWEST,
    ORDINARY,
    ask,
    assert_kernels_match_the_drivers_log,
    engines,
    record,
    run,
    scenario,
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    runs = {}

    def once(name):
        if name not in runs:
            runs[name] = record(scenario(name), tmp_path_factory.mktemp(name))
        return runs[name]

    return once


def edges(done):
    return set(zip(done.trace.waits.on.tolist(), done.trace.waits.command.tolist(), strict=True))


def errors(done):
    findings = ask("report", done.path, "--json")["findings"]
    return [finding for finding in findings if finding["severity"] == "error"]


def uses(done, command):
    table = done.trace.uses
    columns = (table.buffer, table.offset_bytes, table.size_bytes, table.access)
    return list(
        zip(*(column[table.command == command].tolist() for column in columns), strict=True)
    )


@pytest.mark.parametrize("name", [name for name in ORDINARY + NEWEST if name != "graph"])
def test_every_execution_is_recorded_with_the_drivers_own_times(recorded, name):
    done = recorded(name)
    assert_kernels_match_the_drivers_log(done)
    assert len(done.kernels) == done.kernels_run
    assert done.problems == {}
    assert done.logged("misuse", "blocked") == []
    assert bool(done.logged("signalled-twice")) == (name == "reset-first")


def test_the_device_its_engines_and_each_queues_place(recorded):
    trace = recorded("copy-engine").trace
    (device,) = trace.devices
    assert (device.api, device.name) == ("Level Zero", "Lanescope test driver (PoCL)")
    assert device.engines == [EngineGroup(0, 2, True), EngineGroup(1, 1, False)]
    assert [(q.engine_ordinal, q.engine_index, q.immediate) for q in trace.queues] == [
        (1, 0, True),
        (0, 0, True),
    ]


def test_kinds_names_and_memory_of_a_pipeline(recorded):
    done = recorded("pipeline")
    work = done.rows(*(CommandKind(kind) for kind in range(CommandKind.MAP)))
    kinds = [CommandKind(kind).name for kind in done.trace.commands.kind[work]]
    assert kinds == ["WRITE", "FILL", "KERNEL", "KERNEL", "KERNEL", "COPY", "READ", "READ"]
    assert done.names(done.kernels) == ["add", "twice", "sum"]
    assert done.trace.commands.size_bytes[work].tolist() == [256, 4, 0, 0, 0, 256, 256, 4]
    assert uses(done, done.kernels[1]) == [(0, 0, 256, Access.READ), (1, 0, 256, Access.WRITE)]
    assert done.trace.shapes.local_bytes[done.trace.commands.shape[done.kernels[2]]] == 128
    assert set(work.tolist()) <= set(done.trace.syncs.command.tolist())  # the fence


def test_each_launch_has_its_arguments_without_a_capture(recorded):
    rows = ask("list", recorded("immediate").path, "--json")
    arguments = [row["arguments"] for row in rows if row["kind"] == "kernel"]
    assert arguments == [{"data": "data", "amount": amount} for amount in range(1, 6)]


def test_the_devices_version_and_extensions(recorded):
    (device,) = recorded("pipeline").trace.devices
    assert re.fullmatch(r"Level Zero 1\.\d+, SPIR-V 1\.4", device.version)
    assert "ZE_experimental_global_offset" in device.extensions


def test_a_failed_build_keeps_its_log(tmp_path):
    trace = record(scenario("refused"), tmp_path).trace
    (build, *_) = np.flatnonzero(trace.calls.status)
    assert trace.programs[trace.calls.program[build]].log == "the module is not SPIR-V"


def test_geometry_and_a_rectangle(recorded):
    done = recorded("shapes")
    shapes = done.trace.shapes
    sizes = (shapes.global_x, shapes.global_y, shapes.local_x, shapes.local_y, shapes.offset_y)
    assert [int(column[0]) for column in (shapes.dimensions, *sizes)] == [2, 8, 6, 4, 2, 2]
    (copy,) = done.rows(CommandKind.COPY)
    assert uses(done, copy) == [(0, 104, 48, Access.READ), (1, 0, 32, Access.WRITE)]


def test_a_pointer_into_the_middle_of_mapped_memory(recorded):
    done = recorded("virtual-memory")
    assert uses(done, done.kernels[0]) == [(0, 256, 4096 - 256, Access.READ | Access.WRITE)]


def test_arguments_without_sizes_are_understood(recorded):
    done = recorded("launches")
    shape = done.trace.commands.shape[done.kernels[1]]
    assert (done.trace.shapes.local_x[shape], done.trace.shapes.local_bytes[shape]) == (16, 64)
    assert [use[0] for use in uses(done, done.kernels[1])] == [0, 1]


def test_the_size_of_an_indirect_launch_is_unknown(recorded):
    assert recorded("indirect").trace.shapes.global_x.tolist() == [0]


def test_a_reused_event_links_each_wait_to_its_own_signal(recorded):
    done = recorded("pile-up")
    pairs = {(int(a), int(b)) for a, b in done.kernels.reshape(-1, 2)}
    assert {edge for edge in edges(done) if edge[0] in done.kernels} == pairs


def test_a_wait_submitted_before_its_signal_is_linked(recorded):
    done = recorded("wait-first")
    assert done.names(done.kernels) == ["add", "twice"]
    assert edges(done) == {tuple(done.kernels.tolist())}


def test_a_counter_based_event_means_its_latest_signal(recorded):
    done = recorded("counters")
    kernels = np.sort(done.kernels).tolist()
    expected = set(zip(kernels[3::4], kernels[4::4], strict=False))
    assert {edge for edge in edges(done) if edge[0] in kernels} == expected


def test_a_fence_follows_all_earlier_work_on_its_queue(recorded):
    done = recorded("later-fence")
    syncs, kernels = done.trace.syncs, np.sort(done.kernels).tolist()
    waits = [syncs.command[syncs.call == call].tolist() for call in np.unique(syncs.call)]
    assert waits == [kernels[:2], kernels[2:3], kernels[3:]]
    assert errors(done) == []


def test_intels_own_calls_are_commands_and_a_word_in_memory_orders_them(recorded):
    done = recorded("intel-calls")
    kinds = [CommandKind(kind).name for kind in done.trace.commands.kind]
    assert kinds == ["FILL", "MARKER", "BARRIER", "KERNEL", "COPY"]
    assert done.trace.commands.timed().tolist() == [True, False, False, True, True]
    assert edges(done) == {(1, 2)}
    assert done.trace.syncs.command.tolist() == [4]
    assert errors(done) == []


def test_an_offloaded_copy_is_not_placed_on_its_lists_engine(recorded):
    done = recorded("offloaded")
    assert [line["ordinal"] for line in done.logged("kernel", "copy")] == [0, 1]
    assert Analysis(done.trace).engine.tolist() == [0, NONE]


def test_in_order_lists_are_known_as_such(recorded):
    done = recorded("in-order")
    assert [queue.in_order for queue in done.trace.queues] == [True, False]
    chained = done.flagged(CommandFlag.IN_ORDER_LIST)
    assert len(chained) == 5
    assert edges(done) == set(pairwise(chained))


def test_a_synchronous_list_blocks(recorded):
    done = recorded("synchronous")
    assert done.trace.queues[0].synchronous
    assert done.flagged(CommandFlag.BLOCKING) == done.kernels.tolist()


def test_each_replay_of_a_graph_is_one_timed_command(recorded):
    done = recorded("graph")
    replays = done.rows(CommandKind.OTHER)
    assert done.names(replays) == ["zeCommandListAppendGraphExt"] * 5
    assert done.trace.commands.timed()[replays].all()
    assert len(done.kernels) == 1
    (problem,) = done.problems
    assert problem.startswith("Some launches are not seen: they are inside graphs")


def test_a_list_that_is_waited_for_gets_nothing_but_an_event(recorded, tmp_path):
    done, plain = recorded("repeat"), run(scenario("repeat"), tmp_path)

    def work(log):
        return [(line["op"], line["waits"]) for line in log if "waits" in line]

    assert work(done.log) == work(plain.log)
    assert [line["host_scope"] for line in done.logged("kernel")] == [False, True] * 5
    assert done.flagged(CommandFlag.INJECTED_EVENT) == done.kernels[0::2].tolist()
    assert done.flagged(CommandFlag.HOST_SCOPE_EVENT) == done.kernels[1::2].tolist()


def test_whatever_else_is_injected_shows_as_a_call(recorded):
    names = recorded("pile-up").trace.names
    assert sorted(name for name in names if name.startswith("lanescope: ")) == [
        "lanescope: copy an event's timestamps",
        "lanescope: save the timestamps of a list that runs again",
        "lanescope: switch on timestamps in an event pool",
    ]


def test_our_pools_go_with_the_context(recorded):
    done = recorded("pipeline")
    assert len(done.logged("pool")) == len(done.logged("pool-destroyed")) == 1


def test_the_programs_own_timing_is_the_traces(recorded):
    done = recorded("own-timing")
    ticks = int(re.search(r"own ticks: (\d+)", done.output)[1])
    commands, (kernel,) = done.trace.commands, done.kernels
    assert commands.end_ns[kernel] - commands.start_ns[kernel] == round(ticks * 1e9 / 19.2e6)


def test_our_events_do_not_serialise_where_host_scope_would(tmp_path):
    done = record(engines("two-indexes"), tmp_path, ZE_TEST_QUIRKS="host-scope-serialises")
    commands, rows = done.trace.commands, done.kernels
    assert (commands.start_ns[rows[1:]] < commands.end_ns[rows[:-1]]).any()


def test_polling_adds_one_record_and_a_timeout_orders_nothing(tmp_path):
    done = record(scenario("polling"), tmp_path)
    calls = done.trace.calls
    assert len(calls) < 20
    (wait,) = np.flatnonzero(calls.kind == CallKind.WAIT)
    assert done.trace.name(calls.name[wait]) == "zeEventQueryStatus"
    assert done.trace.syncs.call.tolist() == [wait]


def test_a_specialisation_constant_is_kept(tmp_path):
    trace = record(scenario("specialised", 9), tmp_path).trace
    (constant,) = trace.programs[trace.shapes.program[0]].constants
    assert tuple(vars(constant).values()) == (3, (9).to_bytes(4, "little"))


def test_with_the_loaders_own_handles_and_validation(tmp_path):
    """A machine with two drivers makes the loader wrap every handle."""
    layers = {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZE_ENABLE_PARAMETER_VALIDATION": 1}
    done = record(scenario("pile-up"), tmp_path, ZE_ENABLE_LOADER_INTERCEPT=1, **layers)
    assert_kernels_match_the_drivers_log(done)
