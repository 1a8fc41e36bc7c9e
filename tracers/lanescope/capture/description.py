"""What the recorder knows of a run and its logs do not: the command, and how things went wrong."""

import os
import shutil
import signal
from pathlib import Path

from lanescope.capture.drivers import opencl_loaders
from lanescope.capture.options import RecordOptions
from lanescope.capture.reader.log import exited_processes
from lanescope.evidence import problems
from lanescope.trace.api_trace import Problem
from lanescope.trace.model import Trace

_KERNELS_NAMED = 12

# The only variables that a trace keeps: each changes which device runs, or how it schedules.
KEPT_VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "OMP_NUM_THREADS",
    "ONEAPI_DEVICE_SELECTOR",
    "OPENCV_OPENCL_DEVICE",
    "POCL_CPU_MAX_CU_COUNT",
    "POCL_DEVICES",
    "POCL_MAX_PTHREAD_COUNT",
    "PYOPENCL_CTX",
    "SYCL_PI_LEVEL_ZERO_USE_IMMEDIATE_COMMANDLISTS",
    "UR_L0_USE_IMMEDIATE_COMMANDLISTS",
    "ZE_AFFINITY_MASK",
    "ZE_FLAT_DEVICE_HIERARCHY",
)


def describe_run(trace: Trace, options: RecordOptions, logs: Path, status: int | None) -> None:
    """Sets the trace's title and details."""
    command = [_text(word) for word in options.command]
    trace.title = " ".join([Path(command[0]).name, *command[1:]])[:200]
    trace.details |= {
        "command": command,
        # From the trace's own folder, so that it says little about this machine.
        "folder": _text(os.path.relpath(options.directory or ".", logs.parent)),
        "exit_status": status,
        "environment": {
            name: _text(os.environ[name]) for name in KEPT_VARIABLES if name in os.environ
        },
    }


def name_abrupt_children(trace: Trace, logs: Path, parent: int) -> None:
    """Only a child's parent learns whether it crashed or left by _exit, so this is no problem."""
    ended = exited_processes(logs) | {parent}
    names = {each.process: each.name.partition(" thread ")[0] for each in trace.threads}
    abrupt = {name for pid, name in names.items() if pid not in ended and not _is_running(pid)}
    trace.details["children_cut_short"] = ", ".join(sorted(abrupt))


def explain_gaps(
    trace: Trace, options: RecordOptions, logs: Path, returncode: int, missing_apis: dict[str, str]
) -> None:
    """Adds a problem for each reason why the trace may hold less than the user expects."""
    no_logs = not trace.made_by and not trace.problems  # each damaged one has left a problem
    if (number := -returncode) > 0:
        name = signal.strsignal(number) or "unknown"
        trace.problems.append(Problem.of(problems.EndedBySignal(number, name)))
    if running := sum(map(_is_running, {thread.process for thread in trace.threads})):
        trace.problems.append(Problem.of(problems.ProcessesOutlived(), running))
    if no_logs:
        trace.problems.append(Problem.of(_never_loaded(logs, missing_apis)))
    elif trace.made_by and options.capture and not trace.captures:
        trace.problems.append(Problem.of(_nothing_captured(trace, options)))


def _never_loaded(logs: Path, missing_apis: dict[str, str]) -> problems.NeverLoaded:
    loaders = opencl_loaders()
    return problems.NeverLoaded(
        untraceable=tuple(missing_apis.items()),
        loaders_lack_layers=bool(loaders) and not any(loaders.values()),
        deleted_folder="" if logs.is_dir() else logs.name,
        disk_full=logs.is_dir() and not shutil.disk_usage(logs).free,
    )


def _is_running(process: int) -> bool:
    """Whether it still writes a log: its id alone may have been reused, or be another host's."""
    try:
        return b".logs-" in Path(f"/proc/{process}/maps").read_bytes()
    except OSError:
        return False


def _text(word: str) -> str:
    """Arguments and variables need not be UTF-8."""
    return os.fsencode(word).decode(errors="replace")


def _nothing_captured(trace: Trace, options: RecordOptions) -> problems.NothingCaptured:
    kernels = sorted(
        {trace.name(name) for name in set(trace.commands.name[trace.commands.shape >= 0])}
    )
    return problems.NothingCaptured(
        tuple(options.capture),
        options.occurrences,
        tuple(kernels[:_KERNELS_NAMED]),
        more_kernels=len(kernels) > _KERNELS_NAMED,
    )
