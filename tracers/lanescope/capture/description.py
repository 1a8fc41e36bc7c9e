"""What the recorder knows of a run and its logs do not: the command, and how things went wrong."""

import os
import shutil
import signal
from pathlib import Path

from lanescope.capture.drivers import opencl_loaders
from lanescope.capture.options import RecordOptions
from lanescope.capture.reader.log import exited_processes
from lanescope.trace.model import Trace
from lanescope.trace.run import Problem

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
        reason = signal.strsignal(number) or "unknown"
        trace.problems.append(Problem(f"The program was ended by signal {number} ({reason})"))
    if running := sum(map(_is_running, {thread.process for thread in trace.threads})):
        message = "Processes outlived the program, and what they did later is missing"
        trace.problems.append(Problem(message, running))
    if no_logs:
        trace.problems.append(Problem(_why_never_loaded(logs, missing_apis)))
    elif trace.made_by and options.capture and not trace.captures:
        trace.problems.append(Problem(_why_nothing_captured(trace, options)))


def _why_never_loaded(logs: Path, missing_apis: dict[str, str]) -> str:
    causes = [f"{api} cannot be traced: {why}." for api, why in missing_apis.items()]
    loaders = opencl_loaders()
    if loaders and not any(loaders.values()):
        causes.append(
            "No OpenCL loader here takes layers (on Debian: apt install ocl-icd-libopencl1)."
        )
    if not logs.is_dir():
        causes.append(f"Its logs may also have been deleted with their folder, {logs.name}.")
    elif not shutil.disk_usage(logs).free:
        causes.append("The disk was full.")
    causes.append(
        "The program may have made no OpenCL or Level Zero call, found no driver, cleared its "
        "environment, run setuid or in a container, or used a loader that ignores layers (set "
        "LANESCOPE_OPENCL_LOADER to the path of the system's libOpenCL.so.1)."
    )
    return f"The tracer never loaded. {' '.join(causes)}"


def _is_running(process: int) -> bool:
    """Whether it still writes a log: its id alone may have been reused, or be another host's."""
    try:
        return b".logs-" in Path(f"/proc/{process}/maps").read_bytes()
    except OSError:
        return False


def _text(word: str) -> str:
    """Arguments and variables need not be UTF-8."""
    return os.fsencode(word).decode(errors="replace")


def _why_nothing_captured(trace: Trace, options: RecordOptions) -> str:
    kernels = sorted(
        {trace.name(name) for name in set(trace.commands.name[trace.commands.shape >= 0])}
    )
    wanted = " or ".join(f"'{glob}'" for glob in options.capture)
    if options.occurrences:
        wanted += f" at occurrence {options.occurrences}"
    ran = ", ".join(kernels[:12]) + (", ..." if len(kernels) > 12 else "")
    return f"Nothing was captured: no launch matches {wanted}. Kernels that ran: {ran or 'none'}"
