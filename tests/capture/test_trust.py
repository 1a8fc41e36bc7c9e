"""Runs that are concurrent, cut short or badly timed, and faults that other tracers have had."""

import errno
import os
import re
import select
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from lanescope.capture.build import SOURCES, library
from lanescope.capture.drivers import opencl_loaders
from lanescope.capture.options import RecordOptions
from lanescope.capture.reader.folder import read_logs
from lanescope.capture.recording import Recording, scratch_folder
from lanescope.trace.api_trace import NO_TIME, CommandFlag
from lanescope.trace.check import check_trace
from lanescope.trace.errors import InputError
from lanescope.trace.file import load_trace
from tests.capture.support import (
    DRIVER,
    PROGRAMS,
    TIMEOUT_S,
    compile_c,
    kernels,
    problems,
    record,
    uses_of,
)
from tests.support import lanescope


def assert_three_ran_and_two_are_unknown(trace):
    assert trace.commands.timed().tolist() == [True] * 3 + [False] * 2
    assert trace.commands.has(CommandFlag.UNKNOWN_OUTCOME).tolist() == [False] * 3 + [True] * 2
    assert "outcome unknown (2)" in problems(trace)


def test_eight_threads_and_child_processes_make_one_trace(processes, tmp_path):
    run = record(tmp_path, processes, "family")
    trace, commands = run.trace, run.trace.commands
    assert run.status == 0 and not trace.problems
    assert len(commands) == commands.timed().sum() == 1 + 8 * 200 + 3
    assert len({thread.process for thread in trace.threads}) == 3
    assert len(trace.threads) == 11 and len(trace.devices) == 1
    assert (np.diff(trace.calls.start_ns[commands.call]) >= 0).all()
    assert (trace.calls.queue[commands.call] == commands.queue).all()
    assert (trace.calls.name >= 0).all()


@pytest.mark.skipif(DRIVER != "pocl", reason="few drivers can split a device")
def test_threads_that_meet_a_device_at_once_see_one_device(processes, tmp_path):
    trace = record(tmp_path, processes, "first_queues").trace
    assert np.bincount([queue.device for queue in trace.queues]).tolist() == [1] + [8] * 50


def test_a_forked_child_inherits_no_lock_that_another_thread_held(tmp_path):
    shared = SOURCES / "shared"
    flags = [f"-I{shared}", *shared.glob("*.c"), "-pthread"]
    program = compile_c(PROGRAMS / "forks.c", tmp_path / "forks", *flags)
    subprocess.run([program], env={"LANESCOPE_LOG_DIR": tmp_path}, check=True, timeout=120)


def test_ranks_make_one_trace(processes, tmp_path):
    script = 'for rank in 1 2 3; do "$0" three_kernels & done; wait'
    trace = record(tmp_path, "sh", "-c", script, processes).trace
    assert np.bincount(trace.commands.queue).tolist() == [3, 3, 3]
    assert len({queue.process for queue in trace.queues}) == 3


@pytest.mark.parametrize(
    ("how", "status"), [("exit", 7), ("_exit", 7), (signal.SIGKILL, 137), (signal.SIGSEGV, 139)]
)
def test_what_had_finished_survives_any_ending(processes, tmp_path, how, status):
    run = record(tmp_path, processes, "ends", how)
    assert run.status == status
    assert_three_ran_and_two_are_unknown(run.trace)
    assert ("ended by signal" in problems(run.trace)) == (status > 128)


@pytest.mark.skipif(DRIVER != "pocl", reason="needs a device that shares the host's memory")
def test_a_kernel_that_was_never_waited_for_survives_a_kill(processes, tmp_path):
    run = record(tmp_path, processes, "never_waits")
    assert run.status == 137 and run.trace.commands.timed().tolist() == [True] * 4


def start_hanging(processes, output, *options):
    words = ["record", "-o", output, *options, "--driver", DRIVER, "--", processes, "hangs"]
    recorder = subprocess.Popen(
        [sys.executable, "-m", "lanescope.cli", *words],
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert recorder.stdout.readline() == b"waiting\n"
    return recorder


@pytest.mark.parametrize(
    ("send", "options"), [(os.kill, []), (os.killpg, []), (os.killpg, ["--timeout", "900"])]
)
def test_ctrl_c_ends_the_program_and_keeps_the_trace(processes, tmp_path, send, options):
    with start_hanging(processes, tmp_path / "run.lanescope", *options) as recorder:
        send(recorder.pid, signal.SIGINT)
        assert recorder.wait(60) == 130
    trace = load_trace(tmp_path / "run.lanescope")
    assert_three_ran_and_two_are_unknown(trace)
    assert "never signalled (2)" in problems(trace)


def test_a_process_that_outlives_the_program_is_reported(processes, tmp_path):
    trace = record(tmp_path, "sh", "-c", '("$0" hangs &) | read line', processes).trace
    os.kill(trace.queues[0].process, signal.SIGKILL)
    assert "outlived the program" in problems(trace)


def test_the_logs_of_a_killed_recorder_can_be_made_a_trace(processes, tmp_path):
    with start_hanging(processes, tmp_path / "run.lanescope") as recorder:
        os.killpg(recorder.pid, signal.SIGKILL)
    (logs,) = tmp_path.iterdir()
    lanescope("merge", logs, "-o", tmp_path / "saved.lanescope")
    assert_three_ran_and_two_are_unknown(load_trace(tmp_path / "saved.lanescope"))


def test_stop_interrupts_and_shows_the_call_that_hung(processes, tmp_path):
    options = RecordOptions([str(processes), "hangs"], tmp_path / "run.lanescope", DRIVER)
    recording = Recording(options, piped=True)
    while b"waiting" not in recording.read_output():
        pass
    assert recording.read_output(0.5) == b""
    recording.stop()
    calls = (trace := recording.finish()).calls
    assert recording.status == 130
    assert trace.name(calls.name[-1]) == "clFinish" and calls.end_ns[-1] == NO_TIME
    assert [path.name for path in tmp_path.iterdir()] == ["run.lanescope"]


def test_stop_leaves_no_child_that_ignored_it(tmp_path):
    """A shell's background jobs ignore SIGINT. This one holds a pipe open while it lives."""
    os.mkfifo(pipe := tmp_path / "pipe")
    command = ["sh", "-c", 'sleep 900 > "$0" & wait', str(pipe)]
    recording = Recording(RecordOptions(command, str(tmp_path / "run.lanescope")), piped=True)
    with pipe.open("rb") as stream:
        recording.stop()
        recording.finish()
        assert select.select([stream], [], [], 60)[0] and stream.read() == b""


def test_damaged_logs_do_not_mean_that_the_tracer_never_loaded(commands, tmp_path):
    script = '"$0" geometry; for log in "$LANESCOPE_LOG_DIR"/*.log; do echo spoilt 1<> "$log"; done'
    trace = record(tmp_path, "sh", "-c", script, commands, capture=["*"]).trace
    assert "A log could not be read" in problems(trace) and len(trace.problems) == 1


def test_a_program_may_delete_the_logs(tmp_path):
    trace = record(tmp_path, "sh", "-c", 'rm -r "$LANESCOPE_LOG_DIR"').trace
    assert "deleted with their folder" in problems(trace)


def test_a_log_is_readable_wherever_it_is_cut(commands, tmp_path):
    options = RecordOptions([str(commands), "ordering"], tmp_path / "x", DRIVER, capture=["*"])
    recording = Recording(options)
    recording.process.wait(60)
    (log,) = recording.logs.glob("*.log")
    counts = []
    for size in range(len(log.read_bytes().rstrip(b"\0")) + 64, -1, -61):
        os.truncate(log, size)
        check_trace(trace := read_logs(recording.logs))
        counts.append(len(trace.commands))
    assert counts == sorted(counts, reverse=True) and set(counts) == set(range(7))


def test_a_full_disk_does_not_stop_the_program(processes, tmp_path):
    run = record(tmp_path, processes, "fills_the_disk")
    assert (run.status, run.output) == (0, "done\n")
    assert run.trace.commands.timed()[:3].all() and len(run.trace.commands) < 2003
    assert "The log could not grow (File too large)" in problems(run.trace)


@pytest.mark.parametrize(
    ("scenario", "is_lost"), [("fills_the_disk", True), ("three_kernels", False)]
)
def test_a_trace_that_cannot_be_saved_says_whether_records_were_lost(processes, scenario, is_lost):
    said = lanescope("record", "-o", "/dev/full", "--", processes, scenario, status=2).stderr
    shutil.rmtree(re.search(r"lanescope merge (\S+)", said)[1])
    assert ("is lost" in said) == is_lost and "The logs are kept" in said


def test_logs_outlive_a_full_temporary_folder(processes, monkeypatch):
    def fails(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("lanescope.capture.recording.read_logs", fails)
    command = [str(processes), "three_kernels"]
    with pytest.raises(InputError, match=r"No space.*logs are kept"), scratch_folder() as folder:
        Recording(RecordOptions(command, folder / "run", DRIVER, timeout_s=TIMEOUT_S)).finish()
    assert len(read_logs(next(folder.iterdir())).commands) == 3
    shutil.rmtree(folder)


def test_a_log_that_cannot_be_made_does_not_stop_the_program(commands, tmp_path):
    run = record(tmp_path, "env", f"LANESCOPE_LOG_DIR={tmp_path}/absent", commands, "ordering")
    assert (run.status, run.output) == (0, "11 266\n")
    assert "The tracer never loaded" in problems(run.trace)


def test_recycled_queue_handles_are_new_queues(processes, tmp_path):
    trace = record(tmp_path, processes, "short_lived_queues").trace
    assert trace.commands.queue.tolist() == list(range(1, 1001))
    assert trace.commands.timed().all()


def test_fifty_thousand_kernels_lose_none(commands, tmp_path):
    trace = record(tmp_path, commands, "repeated", 25_000).trace
    assert trace.commands.timed()[kernels(trace)].sum() == 50_000
    assert len(trace.shapes) == 2 and not trace.problems
    assert uses_of(trace, 49_998) == uses_of(trace, 0) != uses_of(trace, 49_999)


def test_a_loader_that_ignores_layers_is_replaced(commands, tmp_path):
    """The stand-in is the system's loader with the variable's name spoiled, found by rpath."""
    real = next(path for path, takes_layers in opencl_loaders().items() if takes_layers)
    deaf = tmp_path / "libOpenCL.so.1"
    deaf.write_bytes(real.read_bytes().replace(b"OPENCL_LAYERS", b"NOTHING_READS"))
    program = compile_c(PROGRAMS / "commands.c", tmp_path / "p", deaf, f"-Wl,-rpath,{tmp_path}")
    assert not len(record(tmp_path, "env", "-u", "LD_AUDIT", program, "ordering").trace.commands)
    run = record(tmp_path, program, "ordering")
    assert run.output == "11 266\n" and len(run.trace.commands) == 6


@pytest.fixture(scope="module")
def bad_clock(tmp_path_factory):
    target = tmp_path_factory.mktemp("layer") / "bad_clock.so"
    return compile_c(PROGRAMS / "bad_clock.c", target, "-shared", "-fPIC")


@pytest.fixture
def record_with_clock(processes, bad_clock, tmp_path, monkeypatch):
    def run(fault, scenario):
        monkeypatch.setenv("OPENCL_LAYERS", str(bad_clock))
        monkeypatch.setenv("BAD_CLOCK", fault)
        done = record(tmp_path, processes, scenario)
        assert done.status == 0
        return done.trace

    return run


def test_offset_and_drift_invent_no_overlap(record_with_clock):
    trace = record_with_clock("drift", "steady")
    commands, error = trace.commands, trace.devices[0].clock_error_ns
    assert commands.timed().all() and error < 50_000
    assert (commands.start_ns[1:] >= commands.end_ns[:-1]).all()
    assert (commands.queued_ns >= trace.calls.start_ns[commands.call] - error).all()
    assert (commands.queued_ns <= trace.calls.end_ns[commands.call] + error).all()


def test_a_stuck_timer_is_said_to_be(record_with_clock):
    trace = record_with_clock("stuck", "three_kernels")
    assert len(trace.commands) == 3 and not trace.commands.timed().any()
    assert "same timestamps" in problems(trace)


@pytest.mark.parametrize("fault", ["queued-early", "ten-minutes"])
def test_one_impossible_stamp_marks_one_command(record_with_clock, fault):
    trace = record_with_clock(fault, "three_kernels")
    assert trace.commands.has(CommandFlag.SUSPECT).tolist() == [False, True, False]
    assert "impossible timestamps" in problems(trace)
    assert trace.commands.start_ns.max() <= trace.calls.end_ns.max()


@pytest.mark.skipif(DRIVER != "pocl", reason="the sanitizers need address space that GPUs reserve")
@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_the_layer_is_clean_under_sanitizers(tmp_path, monkeypatch, sanitizer):
    flags = ["-O0", "-g", f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all"]
    monkeypatch.setenv("LANESCOPE_CFLAGS", " ".join(["-Wall -Wextra -Werror", *flags]))
    for name in ("opencl", "loader_swap"):
        library(name)
    # Drivers leak, and their own threads were not built for the thread sanitizer.
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:use_sigaltstack=0")
    monkeypatch.setenv("TSAN_OPTIONS", "ignore_noninstrumented_modules=1:detect_deadlocks=0")
    for name, scenario, capture in [
        ("processes", "threads", []),
        ("commands", "ordering", ["*"]),
        ("commands", "transfers", ["*"]),
        ("commands", "refused", ["*"]),
        ("commands", "properties", ["*"]),
        ("builds", "values 70", ["*"]),
        ("builds", "values 5000", []),
        ("builds", f"round_trip {tmp_path}/k.bin kernel/**/void/**/k(global/**/int*o){{}} -w", []),
        ("images", "transfers 0x10F2", ["*"]),
        ("images", "shift hidden", ["*"]),
        ("memory", "list", ["*"]),
        ("memory", "freed", ["*"]),
        ("memory", "unreadable", ["*"]),
    ]:
        if not (program := tmp_path / name).exists():
            compile_c(PROGRAMS / f"{name}.c", program, *flags, "-lOpenCL", "-pthread")
        run = record(tmp_path, program, *scenario.split(), capture=capture)
        assert run.status == 0 and "Sanitizer" not in run.output, run.output
        assert run.trace.commands.timed().any()


@pytest.mark.parametrize(("how", "named"), [("exit", ""), (signal.SIGKILL.value, "processes")])
def test_a_child_that_is_cut_short_is_named(processes, tmp_path, how, named):
    run = record(tmp_path, "sh", "-c", f'"$0" ends {how}; true', processes)
    assert (run.status, run.trace.details["children_cut_short"]) == (0, named)


def test_a_run_that_fails_at_once_leaves_an_earlier_trace_alone(processes, tmp_path):
    record(tmp_path, processes, "three_kernels")
    done = lanescope("record", "-o", "run.lanescope", "--", "false", status=1, cwd=tmp_path)
    assert "run.lanescope still holds the earlier run" in done.stderr
    assert len(load_trace(tmp_path / "run.lanescope").commands) == 3
    assert load_trace(tmp_path / "run-failed.lanescope").details["exit_status"] == 1
