"""XLA's and AMD's profilers, and files that must not open as silently empty."""

from pathlib import Path

import pytest

from lanescope.compare.comparing import compare
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.summary import summarise
from lanescope.files import open_trace
from lanescope.trace.api_trace import CallKind, CommandKind
from lanescope.trace.errors import InputError
from tests.importers.support import (
    call_names,
    event,
    figures,
    imported,
    meta,
    names,
    problems,
    shape,
)
from tests.support import shared_file

JAX = Path(__file__).parent / "files" / "jax_h100.trace.json.gz"
"""Real: four rounds of an upload of 1 MiB, `tanh(a @ b).sum(0)` and a read-back; then `zeros`."""


def kinds(trace):
    return [CommandKind(kind).name for kind in trace.commands.kind]


def found(trace):
    return [finding.kind for finding in all_findings(trace)]


def test_a_real_jax_trace():
    trace, last = open_trace(JAX), ["WRITE", "COPY", "KERNEL"]
    assert kinds(trace) == ["WRITE", "KERNEL", "KERNEL", "KERNEL", "READ"] * 4 + last
    assert call_names(trace) == names(trace)
    assert (names(trace)[1], shape(trace, 1, "global")) == ("gemm_fusion_dot", (128 * 64, 1, 1))
    row = trace.commands.shape[1]
    assert (trace.shapes.registers[row], trace.shapes.local_bytes[row]) == (184, 49152)
    assert trace.commands.end_ns[1] - trace.commands.start_ns[1] == 5888
    assert (trace.commands.size_bytes[0], len(trace.queues), problems(trace)) == (1 << 20, 4, "")


def test_xlas_other_threads_are_no_commands(tmp_path):
    trace = imported(
        tmp_path,
        [
            meta("process_name", name="/device:GPU:0"),
            meta("thread_name", tid=16, name="Stream #16(Kernel)"),
            meta("thread_name", tid=99, name="Framework Name Scope"),
            event("fusion", 10, 5, tid=16, kernel_details="regs:8 grid:16,2,1 block:512,1,1"),
            event("Memset", 20, 1, tid=16, memset_details="kind:device num_bytes:64"),
            event("jit(step)", 10, 5, tid=99),
        ],
    )
    assert (kinds(trace), len(trace.calls)) == (["KERNEL", "FILL"], 0)
    assert (shape(trace, 0, "global"), trace.commands.size_bytes[1]) == ((8192, 2, 1), 64)


def rocprof_event(name, begin_ns, length_ns, pid, tid, origin_ns, **args):
    times = {"BeginNs": begin_ns, "EndNs": begin_ns + length_ns, "pid": 77}
    texts = {key.replace("_", "-"): str(value) for key, value in (times | args).items()}
    ts, dur = (begin_ns - origin_ns) // 1000, length_ns // 1000
    return event(name, str(ts), str(dur), str(tid), str(pid)) | {"args": texts}


def rocprof_events(origin_ns):
    labels = {2: "CPU HIP API", 1: "COPY", 6: "GPU0"}
    events = [{}, *(meta("process_name", pid, name=name) for pid, name in labels.items())]
    sizes = "numBlocks({z(1)y(1)x(2}) dimBlocks({z(1)y(1)x(256}) sharedMemBytes(0)"
    for turn in range(5):
        ns, stream = 5_000_000_000_123 + turn * 2_100_000, 1 + turn % 2
        name, pid = ("spin(float*)", 6) if turn < 4 else ("CopyDeviceToHost", 1)
        text = sizes if turn < 4 else "sizeBytes(4096)"
        flow = {"cat": "DataFlow", "id": turn, "name": "dep"}
        wait = f"( stream({stream}))"
        events += [
            rocprof_event("hipLaunchKernel", ns, 8500, 2, 77, origin_ns, args=f"( {text})"),
            rocprof_event(
                "hipStreamSynchronize", ns + 9000, 2_020_000, 2, 77, origin_ns, args=wait
            ),
            rocprof_event(
                name, ns + 15_250, 2_000_500, pid, stream, origin_ns, dev_id=0, stream_id=stream
            ),
            flow | {"ph": "s", "pid": 2, "tid": 77, "ts": (ns - origin_ns) // 1000 + 4},
            flow | {"ph": "t", "pid": pid, "tid": stream, "ts": (ns + 15_250 - origin_ns) // 1000},
        ]
    return events


@pytest.mark.parametrize("origin_ns", [0, 5_000_000_000_000])
def test_rocprof(tmp_path, origin_ns):
    trace = imported(tmp_path, {"traceEvents": rocprof_events(origin_ns)})
    assert figures(trace) == {
        "commands": 5,
        "kernels": 4,
        "queues": 2,
        "kernel_time_ns": 4 * 2_000_500,
        "max_kernel_concurrency": 1,
    }
    assert (kinds(trace)[-1], trace.commands.size_bytes[-1]) == ("READ", 4096)
    assert (call_names(trace), shape(trace, 0, "global")) == (["hipLaunchKernel"] * 5, (512, 1, 1))
    assert trace.commands.start_ns[0] == 15_250
    assert (problems(trace), found(trace)) == ("", ["host-sync"])


def rocprofv3_process(pid):
    def record(number, start_ns, length_ns, **more):
        start_ns += 1_790_000_000_000_000_001
        times = {"start_timestamp": start_ns, "end_timestamp": start_ns + length_ns}
        return times | {"thread_id": pid, "correlation_id": {"internal": number}} | more

    cpu, gpu = {"handle": 10}, {"handle": 11}
    launch = {
        "agent_id": gpu,
        "queue_id": {"handle": 1},
        "kernel_id": 9,
        "workgroup_size": {"x": 64, "y": 4, "z": 1},
        "grid_size": {"x": 128, "y": 8, "z": 1},
    }
    copy = {"src_agent_id": cpu, "dst_agent_id": gpu, "bytes": 4096}
    return {
        "metadata": {"pid": pid, "node": {"hostname": "secret"}, "command": ["secret"]},
        "agents": [
            {"id": cpu, "type": 1, "name": "EPYC"},
            {"id": gpu, "type": 2, "name": "gfx90a", "cu_count": 104, "wave_front_size": 64},
        ],
        "strings": {
            "buffer_records": [{}, {"operations": ["hipMemcpy", "hipLaunchKernel"]}],
            "marker_api": [{"key": 3, "value": "frame"}],
        },
        "kernel_symbols": [{"kernel_id": 9, "kernel_name": "blur.kd"}],
        "buffer_records": {
            "hip_api": [record(1, 0, 900, kind=1), record(2, 1000 + pid, 50, kind=1, operation=1)],
            "marker_api": [record(3, 1500, 20_000)],
            "memory_copy": [record(1, 100, 700, **copy)],
            "kernel_dispatch": [record(2, 2000, 12_345, dispatch_info=launch)],
        },
    }


def test_rocprofv3(tmp_path):
    trace = imported(tmp_path, {"rocprofiler-sdk-tool": [rocprofv3_process(n) for n in (5, 6)]})
    assert kinds(trace) == ["WRITE", "WRITE", "KERNEL", "KERNEL"]
    assert (names(trace)[2], shape(trace, 2, "global")) == ("blur", (128, 8, 1))
    assert call_names(trace)[1:3] == ["hipMemcpy", "hipLaunchKernel"]
    callers = [trace.threads[trace.calls.thread[call]].process for call in trace.commands.call]
    assert callers == [trace.queues[queue].process for queue in trace.commands.queue]
    assert (trace.commands.start_ns[2], figures(trace)["kernel_time_ns"]) == (2000, 2 * 12_345)
    assert [(each.name, each.units) for each in trace.devices] == [("gfx90a", 104)]
    ranges = trace.calls.name[trace.calls.kind == CallKind.RANGE]
    assert list(map(trace.name, ranges)) == ["frame"] * 2
    assert "secret" not in repr([trace.details, trace.names, trace.title])


def test_a_damaged_rocprofv3_file_is_named(tmp_path):
    with pytest.raises(InputError, match="rocprofv3's JSON, but damaged"):
        imported(tmp_path, '{"rocprofiler-sdk-tool": [{"agents": [')


@pytest.mark.parametrize(
    ("start", "named"),
    [
        (b"NVIDIA Tegra Profiler Report 2024.5\n\0", "Nsight Systems.*nsys export"),
        (b"NVR\0\2\0\0\0", "Nsight Compute"),
        (b"SQLite format 3\0 CREATE TABLE rocpd_string", "rocpd.*--output-format json"),
        (b"SQLite format 3\0 CREATE TABLE StringIds", "Nsight Systems"),
        (b'"Kind","Agent_Id","Kernel_Name","Start_Timestamp"\n', "CSV file of rocprofv3"),
        (b"Index,KernelName,gpu-id\n", "CSV file of rocprof\\."),
        (b"\n\xb55\x12\x0e/host:metadata", "XPlane.*trace.json.gz"),
    ],
)
def test_another_format_is_refused_by_name(tmp_path, start, named):
    with pytest.raises(InputError, match=named):
        imported(tmp_path, start)


@pytest.mark.parametrize(
    "contents",
    [
        [event("main", 0, 5)],
        [meta("process_name", name="/host:CPU"), event("main", 0, 5)],
        {"rocprofiler-sdk-tool": []},
    ],
)
def test_a_trace_with_no_commands_says_so_and_compares_with_nothing(tmp_path, contents):
    trace = imported(tmp_path, contents)
    assert "has no device commands" in problems(trace)
    assert compare(trace, trace).matters


@pytest.mark.parametrize("now_us", [1_700_000_000_000_000, 5_000_000_000])
@pytest.mark.parametrize("call_us", [None, 0, "now"])
def test_kernels_stamped_0_do_not_stretch_the_run(tmp_path, now_us, call_us):
    events = [event("k", now_us + 10 * n, 5, cat="kernel") for n in range(5)]
    events += [event("k", 0, length, tid=2, cat="kernel") for length in (0, 3, now_us)]
    if call_us is not None:
        events.append(event("launch", call_us and now_us, 1, tid=9))
    trace = imported(tmp_path, events)
    assert (summarise(trace).span_ns, trace.commands.start_ns.max()) == (45_000, 40_000)
    assert "keep 3 commands out of the totals" in problems(trace)


def test_calls_that_lie_decades_apart(tmp_path):
    now_us = 1_700_000_000_000_000
    events = [
        event("launch", 1, now_us, cat="cuda_runtime"),
        event("k", now_us, 5, 2, cat="kernel"),
    ]
    assert figures(imported(tmp_path, events))["kernel_time_ns"] == 5000


def test_a_run_may_begin_at_0(tmp_path):
    events = [event("k", us, 5, cat="kernel") for us in (0, 2_000_000)]
    assert problems(imported(tmp_path, events)) == ""


@pytest.mark.parametrize("also_as_calls", [False, True])
def test_xpus_waits_are_host_calls(tmp_path, also_as_calls):
    events = []
    for n in range(8):
        us, wait = 1000 + 1100 * n, "zeCommandListHostSynchronize"
        events += [
            event("urEnqueueKernelLaunch", us, 20, 50, 50, "xpu_runtime", correlation=n),
            event("k", us + 40, 1000, 64, 0, "kernel", correlation=n),
            event(wait, us + 25, 1025, 50, -1, "xpu_sync", correlation=100 + n),
        ]
        if also_as_calls:
            events.append(event(wait, us + 25, 1025, 50, 50, "xpu_driver", correlation=100 + n))
    trace = imported(tmp_path, {"schemaVersion": 1, "traceEvents": events})
    assert (len(trace.calls), len(trace.threads), found(trace)) == (16, 1, ["host-sync"])


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("e-one-index", ["shared-engine"]), ("e-two-indexes", []), ("e-host-sync", ["host-sync"])],
)
def test_unitraces_tracks_are_engines(name, wanted):
    assert found(open_trace(shared_file(f"traces/unitrace/{name}.json"))) == wanted
