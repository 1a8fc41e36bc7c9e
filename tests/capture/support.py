"""Builds the test programs, and records them on a real driver."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from lanescope.capture.drivers import find_driver
from lanescope.capture.options import RecordOptions
from lanescope.capture.recording import Recording
from lanescope.capture.tracers import choose_driver
from lanescope.sim.captured.options import ReplayOptions
from lanescope.sim.captured.replaying import replay_trace
from lanescope.spirv.compilers import find_opencl_compiler
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.file import load_trace
from lanescope.trace.model import Trace
from lanescope.trace.verdict import Agreement

PROGRAMS = Path(__file__).parent / "programs"
DRIVER = os.environ.get("LANESCOPE_TEST_DRIVER", "pocl")
TIMEOUT_S = 120
WARNINGS = ["-Wall", "-Wextra", "-Werror"]

# A machine that is borrowed for its driver may lack tools. Anywhere else, that is a failure.
_BORROWED = "LANESCOPE_TEST_DRIVER" in os.environ
needs_compiler = pytest.mark.skipif(
    _BORROWED and not find_opencl_compiler(), reason="needs clang and llvm-spirv"
)
needs_oclgrind = pytest.mark.skipif(
    _BORROWED and not shutil.which("oclgrind"), reason="needs Oclgrind"
)
on_the_host = pytest.mark.skipif(DRIVER != "pocl", reason="needs a device in the host's process")
DRIVERS = [DRIVER, pytest.param("oclgrind", marks=needs_oclgrind)]


def compile_c(source, target, *flags):
    command = ["cc", *WARNINGS, "-g", str(source), "-o", str(target), *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return target


@dataclass
class Run:
    trace: Trace
    output: str
    status: int


def record(folder, *command, driver=DRIVER, **options):
    """The trace is read back from its file, so that every test checks that too."""
    words, path = [str(word) for word in command], folder / "run.lanescope"
    chosen = RecordOptions(words, path, driver, timeout_s=TIMEOUT_S, **options)
    recording = Recording(chosen, piped=True)
    try:
        output = b"".join(iter(recording.read_output, None))
        recording.finish()
    finally:
        recording.discard()
    assert not recording.timed_out, output
    return Run(load_trace(path), output.decode(), recording.status)


def untraced(folder, *command, driver=DRIVER):
    environment = dict(os.environ)
    choose_driver(environment, find_driver(driver), folder / "untraced-vendors")
    return subprocess.check_output(command, env=environment, text=True, timeout=TIMEOUT_S)


def kernels(trace):
    return np.flatnonzero(trace.commands.kind == CommandKind.KERNEL)


def kinds(trace):
    return [CommandKind(kind).name for kind in trace.commands.kind]


def uses_of(trace, command):
    """(buffer, offset, size, access) for each."""
    uses = trace.uses.take(trace.uses.command == command)
    columns = (uses.buffer, uses.offset_bytes, uses.size_bytes, uses.access)
    return [tuple(row) for row in np.column_stack(columns).tolist()]


def problems(trace):
    return " | ".join(f"{problem.message} ({problem.count})" for problem in trace.problems)


def with_lanes(trace):
    """For all that was captured. A racy kernel need not match its device."""
    replay = replay_trace(trace, ReplayOptions())
    assert replay.replayed and not replay.refusals, replay.refused
    return replay.trace


def replayed(trace):
    """With lanes for all that was captured, which must be as the device left it."""
    trace = with_lanes(trace)
    for each in trace.dispatches:
        assert each.verdict.agreement is Agreement.IDENTICAL, each.verdict.message
    return trace
