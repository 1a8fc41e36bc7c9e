"""The host's call stacks, against the lines that the test programs mark with comments."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lanescope.capture.merge import merge
from lanescope.capture.options import RecordOptions
from lanescope.capture.reader import source_lines
from lanescope.capture.recording import Recording
from lanescope.files import open_trace
from lanescope.files.cropping import crop
from lanescope.files.stripping import strip
from lanescope.trace.check import check_trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE
from tests.capture.support import (
    DRIVER,
    PROGRAMS,
    TIMEOUT_S,
    compile_c,
    kernels,
    needs_compiler,
    record,
)
from tests.level_zero import support as level_zero
from tests.support import lanescope, lanescope_json

SOURCE, SCRIPT, HELPER = (PROGRAMS / each for each in ("stacks.c", "stacks.py", "stacks_helper.c"))
# LANESCOPE_TEST_PYTHONS names more of them, separated by colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("LANESCOPE_TEST_PYTHONS", "").split(":"))]


def build(folder, *flags):
    return compile_c(SOURCE, folder / "stacks", "-lOpenCL", "-pthread", *flags)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("stacks"), "-O2")


@pytest.fixture(scope="module")
def helper(tmp_path_factory):
    target = tmp_path_factory.mktemp("helper") / "helper.so"
    return compile_c(HELPER, target, "-shared", "-fPIC", "-lOpenCL")


def mark(host):
    """The comment at the end of a line."""
    if host is None or not host.line or not Path(host.file).exists():
        return None
    text = Path(host.file).read_text().splitlines()[host.line - 1]
    return text.replace("/*", "#").partition("  # " if ".py" in host.file else "# ")[2].strip(" */")


def calls_named(trace, name):
    return np.flatnonzero(trace.calls.name == trace.names.index(name)).tolist()


def marks(trace, name="clFinish"):
    """How often each stack was seen, as its marked lines of the user's own, innermost first."""
    stacks = []
    for frame, count in Counter(trace.calls.frame[calls_named(trace, name)].tolist()).items():
        own = [row for row in trace.frames.stack(frame) if trace.frames.is_own[row]]
        stacks += [" < ".join(filter(None, (mark(trace.host_line(row)) for row in own)))] * count
    return Counter(stacks)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -no-pie -fno-omit-frame-pointer"])
@pytest.mark.parametrize("with_llvm", [False, True])
def test_frames_that_are_inlined_grow_or_are_realigned(tmp_path, monkeypatch, flags, with_llvm):
    if not with_llvm:
        monkeypatch.setattr(source_lines, "shutil", SimpleNamespace(which=lambda name: None))
    trace = record(tmp_path, build(tmp_path, *flags.split()), "frames").trace
    assert marks(trace) == {
        "inlined < outer < growing < first": 20,
        "inlined < outer < growing < second": 20,
        "inlined < outer < realigned < third": 20,
    }
    assert len(trace.frames) < 40
    assert Path(trace.host_of(calls_named(trace, "clBuildProgram")[0]).file).name == "common.h"


def test_each_kind_of_call_has_its_line(tmp_path, program):
    trace = record(tmp_path, program, "kinds").trace
    assert mark(trace.host_of_buffer(0)) == "allocate"
    assert mark(trace.host_of_command(0)) == "write"
    assert marks(trace) == {"finish": 1}
    assert "refused" in marks(trace, "clCreateKernel")
    assert trace.host_of(calls_named(trace, "clBuildProgram")[0]).function == "build"


def test_a_deep_stack_keeps_its_innermost_frames(tmp_path, program):
    assert marks(record(tmp_path, program, "deep").trace) == {"inlined < outer": 1}


def test_threads(tmp_path, program):
    trace = record(tmp_path, program, "threads").trace
    assert marks(trace) == {"inlined < outer < growing < thread": 800}


def test_a_forked_child_that_is_killed(tmp_path, program):
    found = marks(record(tmp_path, program, "forked").trace)
    assert found == {"inlined < outer < both": 2, "inlined < outer < growing < child": 1}


def test_libraries_that_take_one_anothers_addresses(tmp_path, program, helper):
    copies = [shutil.copy(helper, tmp_path / f"{name}.so") for name in "abc"]
    trace = record(tmp_path, program, "plugins", "./a.so", *copies[1:], directory=tmp_path).trace
    assert marks(trace) == {"helper < plugin": 3}
    modules = [trace.host_of(call).module for call in calls_named(trace, "clFinish")]
    assert modules == list(map(str, copies))


def test_an_installed_library_is_not_the_users(tmp_path, program, helper):
    (tmp_path / "prefix/lib/pkgconfig").mkdir(parents=True)
    installed = shutil.copy(helper, tmp_path / "prefix/lib")
    assert marks(record(tmp_path, program, "plugins", installed).trace) == {"plugin": 1}
    (tmp_path / "prefix/CMakeCache.txt").touch()
    assert marks(record(tmp_path, program, "plugins", installed).trace) == {"helper < plugin": 1}


@pytest.mark.parametrize(("flag", "function"), [("-g0", "kinds"), ("-s", None)])
def test_without_debug_information(tmp_path, flag, function):
    program = build(tmp_path, flag)
    trace = record(tmp_path, program, "kinds").trace
    assert trace.host_of_command(0) == (None, None, function, str(program))


def test_a_program_that_was_built_again_gives_no_wrong_lines(tmp_path):
    program = build(tmp_path)
    recording = Recording(RecordOptions([str(program), "kinds"], tmp_path / "t.lanescope", DRIVER))
    recording.process.wait(TIMEOUT_S)
    build(tmp_path, "-O2")
    assert recording.finish().host_of_command(0) == (None, None, None, str(program))


def test_stacks_can_be_turned_off(tmp_path, program):
    trace = record(tmp_path, program, "kinds", stacks=False).trace
    assert len(trace.commands) and not len(trace.frames) and (trace.calls.frame == NONE).all()


def finding(folder, kind, name="run.lanescope"):
    return next(f for f in lanescope_json("report", folder / name)["findings"] if f["kind"] == kind)


def marked(host):
    return mark(HostLine(**host))


def test_a_wait_of_the_programs_own_blames_no_runtime(tmp_path, program):
    record(tmp_path, program, "serial")
    found = finding(tmp_path, "host-sync")
    assert marked(found["host"]) == "own wait"
    assert "runtime" not in found["fix"] and "made that call" not in found["message"]


def test_a_wait_behind_the_programs_back_names_the_runtime(tmp_path, program):
    flags = ["-shared", "-fPIC", "-g0", "-lOpenCL"]
    record(tmp_path, program, "serial", compile_c(HELPER, tmp_path / "libeager.so.1", *flags))
    found = finding(tmp_path, "host-sync")
    assert marked(found["host"]) == "runs"
    assert "libeager made that call, inside run_and_wait, behind the program" in found["message"]
    assert "If your code" not in found["fix"]


def test_a_race_blames_the_command_that_did_not_wait(tmp_path, program):
    record(tmp_path, program, "unordered")
    found = finding(tmp_path, "unordered-access")
    assert (marked(found["host"]), marked(found["buffer_host"])) == ("too soon", "shared")


@needs_compiler
def test_a_kernels_error_and_its_buffer_have_lines(tmp_path, program):
    record(tmp_path, program, "kinds", "launch", capture=["*"])
    lanes = tmp_path / "lanes.lanescope"
    lanescope("replay", tmp_path / "run.lanescope", "-o", lanes, status=None)
    found = finding(tmp_path, "out-of-bounds", lanes.name)
    assert (marked(found["host"]), marked(found["buffer_host"])) == ("launch", "allocate")
    assert [each["function"] for each in found["callers"]] == ["run_scenario", "main"]
    assert " in kinds, from " in lanescope("report", lanes).stdout
    assert [marked(row["host"]) for row in lanescope_json("list", lanes)] == ["write", "launch"]
    assert f"at stacks.c:{found['host']['line']} in kinds" in lanescope("list", lanes).stdout
    who = lanescope_json("who", lanes, "out[3]")
    assert marked(who["host"]) == "allocate"
    assert [marked(each["host"]) for each in who["writes"]] == ["write", "launch"]


def test_exports_and_merges_keep_stacks(tmp_path, program):
    trace = record(tmp_path, program, "frames").trace
    lanescope("export", tmp_path / "run.lanescope", "-o", tmp_path / "run.json")
    exported = open_trace(tmp_path / "run.json")
    assert marks(exported) == marks(trace)
    assert marks(merge([trace, exported])) == marks(trace) + marks(trace)
    last = crop(trace, int(trace.calls.start_ns[-1]), int(trace.calls.end_ns[-1]))
    assert marks(last) == {"inlined < outer < realigned < third": 1}


def test_stripping_leaves_no_name_from_a_stack(tmp_path, program):
    trace = strip(record(tmp_path, program, "frames").trace)
    check_trace(trace)
    assert not len(trace.frames) and "clFinish" in trace.names
    assert not {"stacks.c", "growing", "libc.so.6"} & {Path(name).name for name in trace.names}


def test_level_zero_has_the_lines_of_an_append_and_of_its_executions(tmp_path):
    trace = level_zero.record(level_zero.scenario("repeat"), tmp_path).trace
    assert len(kernels(trace)) > 1
    for command in kernels(trace):
        executed = trace.host_of(trace.commands.call[command])
        for host, name in ((trace.host_of_command(command), "Append"), (executed, "Execute")):
            lines = Path(host.file).read_text().splitlines()
            assert name in "".join(lines[host.line - 1 : host.line + 1])


def test_a_wheel_is_not_the_users_wherever_it_was_installed(tmp_path):
    (tmp_path / "wrapper.py").write_text(SCRIPT.read_text().replace("globals()[", "# "))
    (tmp_path / "wrapper-1.dist-info").mkdir()
    (tmp_path / "wrapper-1.dist-info" / "RECORD").write_text("wrapper.py,,\n")
    (tmp_path / "mine.py").write_text("import wrapper\nwrapper.Größe()  # mine\n")
    assert marks(record(tmp_path, sys.executable, tmp_path / "mine.py").trace) == {"mine": 1}


@pytest.mark.parametrize("python", PYTHONS)
def test_pythons_lines(tmp_path, python):
    trace = record(tmp_path, python, SCRIPT, "lines").trace
    assert marks(trace) == {
        "method < constructs < main": 100,
        "generator < iterates < main": 100,
        "main": 50,
    }
    hosts = [trace.host_of(call) for call in calls_named(trace, "clFinish")]
    assert hosts[0].function in ("Größe.__init__", "__init__")  # 3.10 has no qualified names
    assert [host.file for host in hosts[200:]] == [f"/made/{number}.py" for number in range(50)]


@pytest.mark.parametrize("python", PYTHONS)
def test_a_thread_gets_its_lines_while_another_holds_pythons_lock(tmp_path, python, helper):
    """A tracer that took the lock would never return."""
    trace = record(tmp_path, python, SCRIPT, "blocked", helper).trace
    assert marks(trace) == {"opens": 1}
    assert marks(trace, "clWaitForEvents") == {"holds < main": 1}


@pytest.mark.parametrize("python", PYTHONS)
def test_python_exits_under_its_daemon_threads(tmp_path, python, helper):
    run = record(tmp_path, python, SCRIPT, "daemons", helper)
    assert (run.status, run.output) == (0, "")
    assert "daemon" in marks(run.trace)
    assert marks(run.trace, "clFlush") == {"at exit": 1}


@pytest.mark.skipif(DRIVER != "pocl", reason="the sanitizers need address space that GPUs reserve")
def test_under_sanitizers(tmp_path, monkeypatch, helper):
    flags = "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all"
    monkeypatch.setenv("LANESCOPE_CFLAGS", flags)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:use_sigaltstack=0")
    asking = ["cc", "-print-file-name=libasan.so"]
    runtime = subprocess.check_output(asking, text=True, timeout=TIMEOUT_S).strip()
    program = build(tmp_path, *flags.split())
    python = ["env", f"LD_PRELOAD={runtime}", "PYTHONMALLOC=malloc", sys.executable, SCRIPT]
    for command in (
        [program, "frames"],
        [program, "plugins", helper, helper],
        [*python, "lines"],
        [*python, "daemons", helper],
    ):
        run = record(tmp_path, *command)
        assert (run.status, run.output) == (0, "")
        assert any(marks(run.trace))
