"""The program behaves as it does untraced, and the trace holds whatever could be known."""

import signal
import sys

import pytest

from lanescope.capture.build import library
from lanescope.capture.reader.folder import read_logs
from lanescope.trace.api_trace import CallKind, CommandFlag, CommandKind
from tests.level_zero.support import (
    STRICT,
    WITH_DRIVER,
    ask,
    assert_kernels_match_the_drivers_log,
    record,
    run,
    scenario,
    with_images,
    with_modules,
)


def test_the_real_commands_from_any_folder(tmp_path):
    recorder = [sys.executable, "-m", "lanescope.cli", "record", "-o", "run.lanescope", "--"]
    done = run([WITH_DRIVER, *recorder, *scenario("pipeline")], tmp_path, driver={})
    assert done.kernels_run == 3
    assert ask("report", tmp_path / "run.lanescope", "--json")["summary"]["kernels"] == 3


def test_the_tracer_compiles_without_warnings(monkeypatch):
    monkeypatch.setenv("LANESCOPE_CFLAGS", " ".join(STRICT))
    assert library("level_zero").exists()


def test_eight_threads_and_a_child_make_one_trace(tmp_path):
    done = record(scenario("crowd", 40), tmp_path)
    assert_kernels_match_the_drivers_log(done)
    assert len(done.kernels) == done.kernels_run == 9 * 40
    assert len({queue.process for queue in done.trace.queues}) == 2
    assert len(done.trace.devices) == 1
    assert done.problems == {}


@pytest.mark.parametrize("ending", [0, signal.SIGKILL, signal.SIGSEGV, signal.SIGINT])
@pytest.mark.parametrize("name", ["abrupt", "abrupt-in-order"])
def test_what_had_finished_survives_a_bad_end(tmp_path, name, ending):
    done = record(scenario(name, int(ending)), tmp_path, status=None)
    assert done.status == (128 + ending if ending else 0)
    assert done.trace.commands.timed()[done.kernels].sum() == 2
    assert len(done.flagged(CommandFlag.UNKNOWN_OUTCOME)) == 2


def test_refused_calls_fail_the_same_way_and_leave_no_command(tmp_path):
    done = record(scenario("refused"), tmp_path)
    assert done.output == run(scenario("refused"), tmp_path).output
    assert_kernels_match_the_drivers_log(done)
    calls = done.trace.calls
    assert calls.kind[calls.status != 0].tolist() == [CallKind.BUILD, *[CallKind.ENQUEUE] * 2]


def test_a_pool_for_other_processes_is_left_alone(tmp_path):
    done = record(scenario("shareable"), tmp_path)
    assert [line["flags"] for line in done.logged("pool")] == [3]
    assert len(done.kernels) == 1
    assert any("shared between processes" in message for message in done.problems)


def test_a_thousand_queues_with_recycled_handles(tmp_path):
    done = record(scenario("short-lived", 1000), tmp_path)
    assert_kernels_match_the_drivers_log(done)
    assert len(set(done.trace.commands.queue.tolist())) == 1000
    assert len(done.logged("pool")) == 1  # our events are reused


@pytest.mark.parametrize("pattern", ["tiny-appends", "tiny-in-order", "tiny-pile-up"])
def test_none_of_many_tiny_kernels_is_dropped(tmp_path, pattern):
    done = record(scenario(pattern, 10_000), tmp_path)
    assert_kernels_match_the_drivers_log(done)
    assert len(done.kernels) == 10_001


def test_a_full_disk_does_not_stop_the_program(tmp_path):
    run(scenario("tiny-appends"), tmp_path)  # PoCL fills its own cache while it can
    limited = ["sh", "-c", 'ulimit -f 400; exec "$@"', "sh", *scenario("tiny-appends", 5000)]
    done = record(limited, tmp_path, ZE_TEST_LOG="")
    assert done.kernels_run == 5001
    assert 0 < len(done.kernels) < 5001
    assert any("lost" in message or "dropped" in message for message in done.problems), (
        done.problems
    )


def test_submissions_without_launches_are_said(tmp_path):
    done = record(scenario("no-launches"), tmp_path)
    assert any("Submissions were seen, but no launches" in message for message in done.problems)


LATE = """
import ctypes, os
loaded = open("/proc/self/maps").read()
assert "libze_loader" not in loaded and "libze_test" not in loaded
os.environ["ZE_TEST_ENGINES"] = "5"
os.environ["ZE_ENABLE_TRACING_LAYER"] = "0"
ze = ctypes.CDLL("libze_loader.so.1")
count, driver, device, context, queue = ctypes.c_uint32(1), *(ctypes.c_void_p() for _ in range(4))
desc = ctypes.create_string_buffer(64)
assert not ze.zeInit(0)
assert not ze.zeDriverGet(ctypes.byref(count), ctypes.byref(driver))
assert not ze.zeDeviceGet(driver, ctypes.byref(count), ctypes.byref(device))
assert not ze.zeContextCreate(driver, desc, ctypes.byref(context))
assert not ze.zeCommandQueueCreate(context, device, desc, ctypes.byref(queue))
"""


def test_a_program_that_opens_the_loader_late_still_chooses_its_settings(tmp_path):
    trace = record([sys.executable, "-c", LATE], tmp_path).trace
    assert trace.devices[0].engines[0].count == 5
    assert len(trace.queues) == 1


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_the_sanitizers_find_nothing(tmp_path, monkeypatch, sanitizer):
    """The scenarios that free the most and use threads, with some launches captured.

    Only this tracer is built, and it is preloaded by hand: building them all takes long.
    """
    flags = (f"-fsanitize={sanitizer}", "-fno-sanitize-recover=all")
    monkeypatch.setenv("LANESCOPE_CFLAGS", " ".join([*STRICT, "-O0", "-g", *flags]))
    variables = {
        "LD_PRELOAD": library("level_zero"),
        "LANESCOPE_LOG_DIR": tmp_path,
        "LANESCOPE_CAPTURE": "*",
        "LANESCOPE_CAPTURE_OCCURRENCES": "2-4",
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
        "TSAN_OPTIONS": "halt_on_error=1:ignore_noninstrumented_modules=1",
    }
    names = ["pipeline", "pile-up", "immediate", "wait-first", "counters", "nested", "crowd"]
    names += ["polled", "profiled"]
    runs = [run(scenario(name, 6, flags), tmp_path, **variables) for name in names]
    linked = with_modules("linked", "caller.cl", "callee.cl", flags=flags)
    pointers = with_modules("pointers", "pointers.cl", flags=flags)
    images = with_images("transfers", 4, flags)
    variables["LANESCOPE_CAPTURE_OCCURRENCES"] = ""
    runs += [run(command, tmp_path, **variables) for command in (linked, pointers, images)]
    assert not any("Sanitizer" in done.output for done in runs)
    commands = read_logs(tmp_path).commands
    timed = commands.timed() & (commands.kind == CommandKind.KERNEL)
    assert timed.sum() == sum(done.kernels_run for done in runs)
