"""What the OpenCL layer records, and that the program cannot tell."""

import numpy as np
import pytest

from lanescope.trace.api_trace import Access, BufferKind, CallKind, CommandFlag
from tests.capture.support import (
    DRIVER,
    DRIVERS,
    PROGRAMS,
    compile_c,
    kernels,
    kinds,
    needs_compiler,
    problems,
    record,
    untraced,
    uses_of,
)

READ, WRITE = Access.READ, Access.WRITE


@pytest.mark.parametrize("driver", DRIVERS)
def test_our_times_are_the_programs_own(commands, tmp_path, monkeypatch, driver):
    if driver == "oclgrind":  # If the machine's clock were set meanwhile, a stamp would be wrong.
        clock = compile_c(PROGRAMS / "steady_clock.c", tmp_path / "clock.so", "-shared", "-fPIC")
        monkeypatch.setenv("LD_PRELOAD", str(clock))
    run = record(tmp_path, commands, "durations", driver=driver)
    own = np.array([line.split() for line in run.output.splitlines()], np.int64)
    ours, calls = run.trace.commands, run.trace.calls
    assert (ours.end_ns - ours.start_ns).tolist() == (own[:, 3] - own[:, 2]).tolist()
    assert ours.timed().all() and not run.trace.problems
    error = run.trace.devices[0].clock_error_ns + 2000
    assert (ours.queued_ns >= calls.start_ns[ours.call] - error).all()
    assert (ours.queued_ns <= calls.end_ns[ours.call] + error).all()
    assert (ours.queued_ns <= ours.submitted_ns).all()
    assert (ours.submitted_ns <= ours.start_ns).all()
    assert ours.end_ns.max() <= calls.end_ns[calls.kind == CallKind.WAIT].max() + error


def test_each_sub_device_has_its_own_description(commands, tmp_path, monkeypatch):
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "3")
    trace = record(tmp_path, commands, "sub_devices", driver="pocl").trace
    assert [trace.devices[queue.device].units for queue in trace.queues] == [3, 1, 2]


def test_clpeak_is_recorded_whole(tmp_path):
    run = record(tmp_path, "clpeak", "--kernel-latency")
    assert run.status == 0 and "Kernel launch latency" in run.output
    launches = run.trace.calls.name == run.trace.names.index("clEnqueueNDRangeKernel")
    assert run.trace.commands.timed().sum() == launches.sum() > 1000
    assert not run.trace.problems


def test_the_program_cannot_tell_that_profiling_is_on(commands, tmp_path):
    run = record(tmp_path, commands, "properties")
    assert run.output == untraced(tmp_path, commands, "properties")
    assert run.output.count("profiling -7") == 6
    assert run.trace.commands.timed()[kernels(run.trace)].all()


def test_transfers_have_their_ranges(commands, tmp_path):
    run = record(tmp_path, commands, "transfers")
    trace = run.trace
    assert run.output == "0 1234\n"
    assert " ".join(kinds(trace)) == "WRITE FILL COPY WRITE COPY READ MAP UNMAP OTHER READ"
    assert [uses_of(trace, command) for command in range(8)] == [
        [(0, 16, 512, WRITE)],
        [(0, 528, 64, WRITE)],
        [(0, 16, 128, READ), (1, 32, 128, WRITE)],
        [(1, 72, 208, WRITE)],
        [(1, 72, 208, READ), (0, 0, 64, WRITE)],
        [(1, 72, 208, READ)],
        [(1, 512, 512, READ)],
        [(1, 512, 512, WRITE)],
    ]
    assert trace.uses.certain.tolist()[4:8] == [False, False, True, False]
    assert trace.commands.size_bytes.tolist()[:8] == [512, 64, 128, 64, 64, 64, 512, 512]
    assert np.flatnonzero(trace.commands.has(CommandFlag.BLOCKING)).tolist() == [0, 5, 6, 9]
    assert trace.commands.host_address[0] == trace.commands.host_address[3] != 0
    assert trace.buffers.from_host.tolist() == [False, True]
    assert trace.calls.kind[trace.buffers.call].tolist() == [CallKind.ALLOCATE] * 2
    assert (trace.calls.kind == CallKind.RELEASE).sum() == 1
    assert "no launches" in problems(trace) and len(trace.problems) == 1


@needs_compiler
def test_launches_have_their_geometry_and_what_they_touch(commands, tmp_path):
    trace = record(tmp_path, commands, "geometry").trace
    shapes = trace.shapes.take(trace.commands.shape[:3])
    assert shapes.dimensions.tolist() == [2, 1, 1]
    assert shapes.global_x.tolist() == [16, 64, 1]
    assert shapes.local_x.tolist() == [8, 0, 1]
    assert shapes.offset_x.tolist() == [8, 0, 0]
    assert 96 <= shapes.local_bytes[0] < 128
    assert "kernel void stage" in trace.programs[shapes.program[0]].source
    assert trace.programs[0].options == "-cl-mad-enable"
    assert uses_of(trace, 0) == [(0, 0, 1024, READ | WRITE)]
    assert uses_of(trace, 1) == [(0, 512, 256, WRITE), (0, 0, 1024, READ)]
    assert [trace.name(name) for name in trace.uses.parameter[:3]] == ["data", "out", "in"]
    assert trace.uses.certain.all() and trace.commands.has(CommandFlag.USES_KNOWN).all()


@needs_compiler
def test_images(commands, tmp_path):
    trace = record(tmp_path, commands, "images").trace
    assert kinds(trace) == ["WRITE", "COPY", "KERNEL", "READ"]
    assert trace.buffers.kind.tolist() == [BufferKind.IMAGE, BufferKind.BUFFER]
    assert trace.commands.size_bytes[0] == 1024
    assert [(use[0], use[3]) for use in uses_of(trace, 2)] == [(0, READ), (1, WRITE)]


@needs_compiler
def test_svm_pointers_resolve_to_their_allocations(commands, tmp_path):
    run = record(tmp_path, commands, "svm")
    assert run.output == "-1 130\n"
    assert kinds(run.trace) == ["WRITE", "FILL", "KERNEL", "READ"]
    assert uses_of(run.trace, 2) == [(1, 512, 512, WRITE), (0, 0, 1024, READ)]
    assert run.trace.commands.has(CommandFlag.USES_KNOWN)[2]  # since it follows no pointer


def test_waits_of_commands_and_of_the_host(commands, tmp_path):
    run = record(tmp_path, commands, "ordering")
    trace, times = run.trace, run.trace.commands
    assert run.output == "11 266\n" and not trace.problems
    assert " ".join(kinds(trace)) == "KERNEL KERNEL MARKER BARRIER HOST_EVENT READ"
    edges = np.column_stack([trace.waits.command, trace.waits.on]).tolist()
    assert edges == [[0, 4], [1, 0], [2, 0], [2, 1]]
    assert times.start_ns[0] >= times.end_ns[4]
    names = [trace.name(name) for name in trace.calls.name[trace.syncs.call]]
    seen = dict(zip(names, trace.syncs.command.tolist(), strict=True))
    assert seen == {"clGetEventInfo": 0, "event callback": 1, "clWaitForEvents": 2}
    assert [queue.in_order for queue in trace.queues] == [True, False]


@pytest.mark.skipif(DRIVER != "pocl", reason="few drivers have command buffers")
def test_a_command_buffer_is_one_command(commands, tmp_path):
    run = record(tmp_path, commands, "command_buffer")
    assert run.status == 0
    assert [run.trace.command_name(0)] == ["clEnqueueCommandBufferKHR"]
    assert run.trace.commands.queue.tolist() == [0]
    assert "inside command buffers" in problems(run.trace)
    mixed = record(tmp_path, commands, "command_buffer_and_launch").trace
    assert [each.kind for each in mixed.problems] == ["kernels-unseen"]


@pytest.mark.parametrize("capture", [[], ["*"]])
def test_refused_calls_give_the_same_errors_and_no_commands(commands, tmp_path, capture):
    run = record(tmp_path, commands, "refused", capture=capture)
    assert run.output == untraced(tmp_path, commands, "refused")
    assert kinds(run.trace) == ["READ"]
    assert (run.trace.calls.status != 0).sum() == 6
    assert "clEnqueueNDRangeKernel failed with error" in problems(run.trace)


def test_kernels_on_two_queues_still_overlap(commands, tmp_path):
    trace = record(tmp_path, commands, "overlap").trace
    if trace.devices[0].units < 2:
        pytest.skip("the device has one unit")
    assert trace.commands.start_ns[2:].max() < trace.commands.end_ns[2:].min()


def test_each_build_has_its_own_options(commands, tmp_path):
    source = "kernel void seven(global int *out) { out[get_global_id(0)] = V; }"
    run = record(tmp_path, commands, "built", source, "-DV=6", "-DV=7")
    programs = run.trace.programs
    assert run.output == "7 7\n"
    assert [program.options for program in programs[1:]] == ["-DV=6", "-DV=7"]
    assert programs[0].digest != programs[1].digest == programs[2].digest
    assert run.trace.shapes.program.tolist() == [2]


def test_maps_at_one_address_are_each_unmapped_through_their_own_object(commands, tmp_path):
    trace = record(tmp_path, commands, "aliased_maps").trace
    assert trace.commands.size_bytes.tolist() == [64, 128, 64, 128]
