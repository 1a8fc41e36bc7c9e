"""The driver refused a build, a launch or a transfer. A program may be probing, or wrong."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.wording import short
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints
from lanescope.trace.joins import distinct_rows
from lanescope.trace.run import CallKind
from lanescope.trace.statuses import error_name, failed_work, spelled_failure
from lanescope.wording.phrases import times

_MOST_FINDINGS = 20
# What one device refuses and another takes, so that a program may try it to find out.
_LIMITS = (
    *("OUT_OF_", "MEM_OBJECT_ALLOCATION_FAILURE", "UNSUPPORTED", "IMAGE_FORMAT_NOT_SUPPORTED"),
    *("INVALID_WORK_GROUP_SIZE", "INVALID_WORK_ITEM_SIZE", "INVALID_GROUP_SIZE_DIMENSION"),
    "INVALID_OPERATION",
)
_HINTS = {
    "INVALID_WORK_GROUP_SIZE": "The group size must divide the global size, and be within "
    "CL_KERNEL_WORK_GROUP_SIZE.",
    "INVALID_KERNEL_ARGS": "Set every argument before the launch.",
    "INVALID_ARG_SIZE": "Pass the size that the parameter has in the kernel.",
    "INVALID_KERNEL_NAME": "The program must define a kernel of that name, and PoCL finds none "
    "that shares a built-in function's.",
    "BUILD_PROGRAM_FAILURE": "clGetProgramBuildInfo gives the compiler's messages.",
    "MODULE_BUILD_FAILURE": "zeModuleBuildLogGetString gives the compiler's messages.",
}
_TRANSFERS = ("clEnqueueRead", "clEnqueueWrite", "clEnqueueCopy", "clEnqueueFill", "clEnqueueMap")


def find(run: Analysis) -> Iterator[Finding]:
    calls, refused = run.trace.calls, failed_work(run.trace)
    if not len(refused):
        return
    firsts, group = distinct_rows(calls.name[refused], calls.status[refused])
    for index in np.argsort(firsts)[:_MOST_FINDINGS]:
        yield _finding(run, refused[group == index])


def _finding(run: Analysis, rows: Ints) -> Finding:
    trace, first = run.trace, int(rows[0])
    function, error = trace.name(trace.calls.name[first]), error_name(trace, first)
    severity, meaning = _weighed(run, first, function, error)
    hint = _HINTS.get(error, "")
    if error == "INVALID_VALUE" and function.startswith(_TRANSFERS):
        hint = "The offset and the size must lie within the buffer."
    return Finding(
        "refused-call",
        severity,
        Confidence.PROVEN if severity == Severity.ERROR else Confidence.LIKELY,
        f"The driver refused {short(function)}",
        f"{spelled_failure(trace, first)}, {times(len(rows))}. {meaning}",
        f"Check the status that it gives. {hint}".strip(),
        count=len(rows),
        calls=rows,
        details={"function": function, "status": int(trace.calls.status[first])},
    )


def _weighed(run: Analysis, call: int, function: str, error: str) -> tuple[Severity, str]:
    calls = run.trace.calls
    if calls.kind[call] == CallKind.BUILD or function.startswith(("clCreate", "zeKernelCreate")):
        if run.is_kernel.any():
            return Severity.NOTE, "Other kernels were launched, so the program may be probing."
        return Severity.ERROR, "No kernel was launched."
    if function.startswith("clSetKernelArg"):
        return Severity.WARNING, "Unless it is set again, the argument keeps its earlier value."
    if error.startswith(_LIMITS) and (calls.status[calls.name == calls.name[call]] == 0).any():
        return Severity.WARNING, (
            "That work was never done. Others were accepted, so the program may be trying the "
            "device's limits."
        )
    return Severity.ERROR, "That work was never done."
