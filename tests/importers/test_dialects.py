"""Each dialect's own ways, in files written here from what its tool's source prints."""

import json

import pytest

from lanescope.trace.api_trace import NO_TIME, CallKind, CommandFlag, CommandKind
from tests.importers.support import (
    call_names,
    event,
    figures,
    imported,
    intercept,
    launch,
    meta,
    names,
    problems,
    shape,
)

GPU, EPOCH = 4294950911, 1_700_000_000_000_000
APPEND = "zeCommandListAppendLaunchKernel"


def flow(phase, cat, id, ts, tid=1, pid=1):
    return {"ph": phase, "pid": pid, "tid": tid, "name": "dep", "cat": cat, "ts": ts, "id": id}


def on_gpu(name, ts, dur, tid, id):
    return event(name, EPOCH + ts, dur, tid, GPU, "gpu_op", id=str(id))


UNITRACE = [
    meta("process_name", name="HOST<node>"),
    meta("process_name", GPU, name="DEVICE<node>[Intel Arc B570] 0:3:0:0 #0"),
    meta("thread_name", GPU, 10, name="Thread 1 L0 Compute Engine<0,1>"),
    meta("thread_name", GPU, 11, name="Thread 1 L0 Compute Engine<0,1>"),
    meta("thread_name", GPU, 12, name="Thread 1 L0 Copy Engine<1,0>"),
    event(APPEND, EPOCH, 5, cat="cpu_op"),
    flow("s", "Flow_H2D_1_77", 1, EPOCH),
    event(APPEND, EPOCH + 6, 2, cat="cpu_op"),
    flow("s", "Flow_H2D_2_77", 2, EPOCH + 6),
    on_gpu("add[SIMD16 {4; 2; 1} {32; 1; 1}]", 10, 20, 10, 1),
    flow("t", "Flow_H2D_1_77", 1, EPOCH + 10, 10, GPU),
    flow("s", "Flow_D2H_1_77", 1, EPOCH + 10, 10, GPU),
    on_gpu("Tile #0: wide", 25, 10, 11, 2),
    on_gpu("Tile #1: wide", 26, 14, 11, 2),
    on_gpu("zeCommandListAppendMemoryCopy(D2M)[4096]", 41, 3, 12, 3),
    on_gpu("zeCommandListAppendBarrier", 45, 1, 10, 4),
    event("zeEventHostSynchronize", EPOCH + 9, 30, cat="cpu_op"),
    flow("t", "Flow_D2H_1_77", 1, EPOCH + 9),
]
ONETRACE = [
    meta("start_time", "5", CLOCK_MONOTONIC_RAW="1", CLOCK_REALTIME="1700000000000000000"),
    event(APPEND, 1, 1, "5", "5", id="1"),
    event("clEnqueueNDRangeKernel", 3, 1, "5", "5", id="1"),
    event(APPEND, 4, 1, "5", "5", id="2"),
    event(APPEND, 5, 1, "5", "5", id="3"),
    event("zeCommandQueueExecuteCommandLists", 7, 1, "5", "5", id="2.1,3.1"),
    event("ze[SIMD32 {4; 1; 1} {8; 1; 1}]", 10, 5, "0xa0", "5", id="1.1"),
    event("cl[SIMD_ANY {32; 1; 1} {8; 1; 1}]", 10, 0, "0xb0", "5", id="1"),
    event("tiled(0T)", 20, 5, "0xc0.0", "5", id="2.1"),
    event("tiled(1T)", 21, 5, "0xc0.1", "5", id="2.1"),
    event("zeCommandListAppendMemoryCopy(M2D)[64 bytes]", 30, 1, "0xc0", "5", id="3.1"),
]
KINETO = [
    event("urEnqueueKernelLaunch", 100, 5, cat="xpu_runtime", correlation=4),
    event("gemm", 120, 9, 0, 0, "kernel", correlation=4, appended="101.5", submitted="110.25"),
    event("gemm", 130, 9, 0, 0, "kernel", correlation=5, **{"sycl queue": 64}),
    event("step", 120, 20, 0, 0, "gpu_user_annotation"),
    event("Stream Sync", 120, 20, 0, 0, "cuda_sync", stream=0, correlation=4, wait_on_stream=1),
    event("Memset", 140, 1, 0, 0, "gpu_memset", bytes=8, grid=[1, 1, 1], block=[1, 1, 1]),
]


def test_unitrace(tmp_path):
    trace = imported(tmp_path, {"traceEvents": UNITRACE})
    commands = trace.commands
    assert (trace.made_by, trace.epoch_ns, problems(trace)) == ("unitrace", EPOCH * 1000, "")
    assert [device.name for device in trace.devices] == ["Intel Arc B570"]
    assert [(q.engine_ordinal, q.engine_index) for q in trace.queues] == [(0, 1), (1, 0)]
    assert names(trace)[:2] == ["add", "wide"]
    assert commands.kind.tolist() == [0, 0, CommandKind.READ, CommandKind.BARRIER]
    assert (commands.start_ns[1], commands.end_ns[1]) == (25_000, 40_000)
    assert shape(trace, 0, "global") == (128, 2, 1)
    assert commands.size_bytes[2] == 4096
    assert commands.call.tolist() == [0, 1, -1, -1]
    assert (trace.syncs.call.tolist(), trace.syncs.command.tolist()) == ([2], [0])


def test_unitrace_killed_before_its_metadata(tmp_path):
    trace = imported(tmp_path, json.dumps({"traceEvents": UNITRACE[5:]})[:-2])
    assert (trace.made_by, figures(trace)["kernels"]) == ("unitrace", 2)
    assert "cut short" in problems(trace)


def test_onetrace_with_both_apis(tmp_path):
    trace = imported(tmp_path, ONETRACE)
    assert (trace.made_by, problems(trace)) == ("onetrace", "")
    assert names(trace) == ["ze", "cl", "tiled", "zeCommandListAppendMemoryCopy"]
    assert shape(trace, 0, "global") == shape(trace, 1, "global") == (32, 1, 1)
    executed = ["zeCommandQueueExecuteCommandLists"] * 2
    assert call_names(trace) == [APPEND, "clEnqueueNDRangeKernel", *executed]
    assert [queue.immediate for queue in trace.queues] == [True, False, False]
    assert (trace.commands.kind[3], trace.commands.size_bytes[3]) == (CommandKind.WRITE, 64)
    assert figures(trace)["kernel_time_ns"] == 11_000


def test_cl_tracer_in_stages(tmp_path):
    name = "clEnqueueReadBufferclEnqueueReadBuffer[16 bytes]"
    stages = [
        event(f"{name} ({stage})", 10 * n, 10, "7.0xa0", "5", id="7")
        for n, stage in enumerate(["Queued", "Submitted", "Executed"])
    ]
    trace = imported(tmp_path, [ONETRACE[0], *stages])
    commands = trace.commands
    assert (trace.made_by, names(trace)) == ("cl_tracer", ["clEnqueueReadBuffer"])
    times = commands.queued_ns[0], commands.submitted_ns[0], commands.start_ns[0]
    assert (times, commands.size_bytes[0]) == ((0, 10_000, 20_000), 16)


def test_kineto_on_xpu(tmp_path):
    trace = imported(tmp_path, {"traceEvents": KINETO, "baseTimeNanoseconds": EPOCH * 1000})
    assert [queue.name for queue in trace.queues] == ["Queue 0", "Queue 64"]
    assert (trace.commands.queued_ns[0], trace.commands.submitted_ns[0]) == (1500, 10250)
    assert call_names(trace) == ["urEnqueueKernelLaunch", False, False]
    assert trace.epoch_ns == (EPOCH + 100) * 1000


def test_the_intercept_layers_decorations(tmp_path):
    label = "OOQ 0x10.0.1 Intel(R) Arc(TM) (CL_DEVICE_TYPE_GPU) (F:1 I:2)"
    kernel = "clamp SIMD16 SLM=512 GWO[ 4, 8 ] GWS[ 64 x 32 ] LWS[ NULL ]"
    copy = "clEnqueueMemcpyINTEL( DtoH; 256 bytes )"
    events = [event(kernel, 0, 1, 1.1), event(copy, 2, 1, 1.1)]
    trace = imported(tmp_path, [meta("thread_name", tid=1.1, name=label), *events])
    [queue] = trace.queues
    assert (queue.in_order, queue.engine_ordinal, queue.engine_index) == (False, 1, 2)
    assert (trace.devices[0].name, names(trace)[0]) == ("Intel(R) Arc(TM)", "clamp")
    sizes = [shape(trace, 0, which) for which in ("global", "local", "offset")]
    assert sizes == [(64, 32, 1), (0, 0, 0), (4, 8, 0)]
    assert (trace.commands.kind[1], trace.commands.size_bytes[1]) == (CommandKind.READ, 256)


def test_a_launch_of_more_than_two_billion_items(tmp_path):
    trace = imported(tmp_path, intercept(event(f"k GWS[ {2**33} ] LWS[ {2**40} ]", 0, 1, 1.1)))
    assert shape(trace, 0, "global") == (2**33, 1, 1)


def test_whole_numbers_written_with_a_point(tmp_path):
    events = json.loads(json.dumps(intercept(*launch(3, 0, 10, 5))), parse_int=float)
    trace = imported(tmp_path, events)
    assert (names(trace), trace.commands.call.tolist()) == (["k"], [0])
    assert trace.queues[0].in_order


def test_ids_of_two_processes_do_not_mix(tmp_path):
    second = [each | {"pid": 2} for each in launch(0, 50, 60, 5)]
    trace = imported(tmp_path, intercept(*launch(0, 0, 10, 5), *second))
    assert (trace.commands.call.tolist(), len(trace.queues)) == ([0, 1], 2)


def test_calls_with_no_device_times_say_so(tmp_path):
    trace = imported(tmp_path, intercept(launch(0, 0, 10, 5)[0]))
    assert "no device times" in problems(trace)


@pytest.mark.parametrize("count", [2, 3000])
def test_times_since_1970_keep_their_nanoseconds(tmp_path, count):
    line = '{{"ph":"X","cat":"kernel","name":"k","ts":{}.{:03},"dur":0.007}}'
    lines = [line.format(EPOCH + 7 * n // 1000, 7 * n % 1000) for n in range(count)]
    trace = imported(tmp_path, "[" + ",".join(lines).replace(".000,", ",") + "]")
    assert trace.commands.start_ns.tolist() == list(range(0, 7 * count, 7))
    assert figures(trace)["max_kernel_concurrency"] == 1


def test_plain_chrome_json(tmp_path):
    def half(phase, ts, name=None, **more):
        return {"ph": phase, "pid": "app", "tid": "main", "ts": ts, "name": name, **more}

    events = [
        *(half("E", 0), half("B", 1, "outer"), half("B", 2, "launch"), half("E", 4), half("E", 9)),
        *(half("B", 10, "open"), half("i", 3, "mark")),
        *(half("e", 8, "load", id="0xa", cat="io"), half("b", 5, "load", id="0xa", cat="io")),
        flow("s", "x", "0x1", 3, "main", "app"),
        flow("f", "x", "0x1", 20, "", -1),
        event("k", 20, 10, "", -1, "gpu,kernel"),
        event("k", 25, 10, "", -1, "kernel"),
    ]
    trace = imported(tmp_path, events)
    calls = trace.calls
    assert list(zip(map(trace.name, calls.name), calls.start_ns, calls.end_ns, strict=True)) == [
        ("outer", 0, 8000),
        ("launch", 1000, 3000),
        ("load", 4000, 7000),
        ("open", 9000, NO_TIME),
    ]
    assert (call_names(trace), calls.kind[1]) == (["launch", False], CallKind.ENQUEUE)
    assert figures(trace)["max_kernel_concurrency"] == 2
    assert [problem.count for problem in trace.problems] == [1, 1]
    assert trace.details["Not drawn"] == "1 instant event"


def suspects(trace):
    return trace.commands.has(CommandFlag.SUSPECT).nonzero()[0].tolist()


@pytest.mark.parametrize("with_calls", [True, False])
def test_a_fill_that_outlasts_the_run_is_flagged(tmp_path, with_calls):
    events = [event("k", n * 200_000, 1000, cat="kernel") for n in range(10)]
    events.append(event("fill", 500_000, 600e6, 2, cat="gpu_memset"))
    if with_calls:
        events.append(event("clFinish", 0, 2e6, pid=9))
    trace = imported(tmp_path, events)
    assert [names(trace)[row] for row in suspects(trace)] == ["fill"]
    assert "Impossible timestamps keep 1 command" in problems(trace)


def test_a_long_kernel_that_no_one_waited_for_is_trusted(tmp_path):
    assert (
        suspects(imported(tmp_path, intercept(*launch(0, 0, 5, 9), *launch(1, 2, 20, 60e6)))) == []
    )


@pytest.mark.parametrize(("order", "expected"), [("IOQ", [0]), ("OOQ", [])])
def test_spanning_later_commands_is_impossible_only_in_order(tmp_path, order, expected):
    launches = [*launch(0, 0, 10, 9000), *launch(1, 2, 1000, 1000), *launch(2, 4, 1999, 1000)]
    assert suspects(imported(tmp_path, intercept(*launches, queues=[order]))) == expected


def test_a_drifting_clock_gives_its_error_and_no_false_concurrency(tmp_path):
    def device_time(true):
        return round(true * (1 - 100e-6) - 40, 3)

    launches = [launch(n, n * 1e5, device_time(n * 1e5 + 5), 9e4, n % 2 + 1) for n in range(1, 21)]
    trace = imported(tmp_path, intercept(*sum(launches, ()), queues=["IOQ"] * 2))
    assert (suspects(trace), figures(trace)["max_kernel_concurrency"]) == ([], 1)
    assert trace.devices[0].clock_error_ns == pytest.approx(235_000, abs=2)
    assert "out by at least 235 µs" in problems(trace)


def test_a_timer_stuck_at_zero_is_flagged(tmp_path):
    launches = [launch(n, 100 + 10 * n, 0, 0, n % 2 + 1) for n in range(4)]
    trace = imported(tmp_path, intercept(*sum(launches, ()), queues=["IOQ"] * 2))
    assert (suspects(trace), figures(trace)["max_kernel_concurrency"]) == ([0, 1, 2, 3], 0)
    assert trace.calls.start_ns[0] == 0


def test_a_thousand_queues_with_one_handle_stay_apart_on_one_device(tmp_path):
    launches = [launch(n, 10 * n, 10 * n + 2, 5, n + 1) for n in range(1000)]
    trace = imported(tmp_path, intercept(*sum(launches, ()), queues=["IOQ"] * 1000))
    assert (figures(trace)["queues"], len(trace.devices)) == (1000, 1)


def test_a_range_of_time_keeps_its_commands_and_their_calls(tmp_path):
    launches = [launch(n, n, 100 + 10 * n, 10, name=f"k{n}") for n in range(9)]
    trace = imported(tmp_path, intercept(*sum(launches, ())), time_range_ns=(125_000, 150_000))
    assert names(trace) == ["k2", "k3", "k4"]
    assert trace.calls.start_ns[trace.commands.call].tolist() == [2000, 3000, 4000]
    assert "leaves out 6 commands" in problems(trace)


def test_kinetos_annotations_are_ranges_whatever_they_are_called(tmp_path):
    named = event("cudaMalloc", 90, 50, cat="user_annotation")
    operator = event("aten::mm", 95, 20, cat="cpu_op")
    calls = imported(tmp_path, {"traceEvents": [named, operator, *KINETO]}).calls
    assert calls.kind[:3].tolist() == [CallKind.RANGE, CallKind.OTHER, CallKind.ENQUEUE]
