"""The driver refused a build, a launch or a transfer. A program may be probing, or wrong."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.evidence import Caveat
from lanescope.evidence.queues.errors import MayBeProbing, MayBeSetAgain, Refused, RefusedCall
from lanescope.trace.api_trace import CallKind, CommandFlag, CommandKind
from lanescope.trace.arrays import Ints, stable_order
from lanescope.trace.joins import distinct_rows, follow
from lanescope.trace.model import Trace
from lanescope.trace.statuses import error_name, failed_work
from lanescope.trace.table import NONE
from lanescope.wording.dialects import dialect_of_function

_MOST_FINDINGS = 20  # the gravest: a tuner's many probes must not hide an error
# What one device refuses and another takes, so that a program may try it to find out.
_LIMITS = (
    *("OUT_OF_", "MEM_OBJECT_ALLOCATION_FAILURE", "UNSUPPORTED", "IMAGE_FORMAT_NOT_SUPPORTED"),
    *("INVALID_WORK_GROUP_SIZE", "INVALID_WORK_ITEM_SIZE", "INVALID_GROUP_SIZE_DIMENSION"),
    "INVALID_OPERATION",
)


def find(analysis: Analysis) -> Iterator[Finding]:
    calls, refused = analysis.trace.calls, failed_work(analysis.trace)
    if not len(refused):
        return
    firsts, group = distinct_rows(
        calls.name[refused], calls.status[refused], _code(analysis.trace)[calls.program[refused]]
    )
    alike = np.split(refused[stable_order(group)], np.cumsum(np.bincount(group))[:-1])
    found = (_finding(analysis, alike[index]) for index in np.argsort(firsts))
    yield from sorted(found, key=lambda each: each.severity.rank)[:_MOST_FINDINGS]


def _code(trace: Trace) -> Ints:
    """A number for each program, equal for equal code, and last one for no program."""
    numbers: dict[str, int] = {}
    found = [numbers.setdefault(each.digest, len(numbers)) for each in trace.programs]
    return np.array([*found, NONE])


def _failed_kernel(trace: Trace, call: int) -> str:
    commands, threads = trace.commands, trace.calls.thread
    processes = np.array([each.process for each in trace.threads], np.int64)
    failed = commands.has(CommandFlag.FAILED) & (commands.kind == int(CommandKind.KERNEL))
    rows = np.flatnonzero(failed & (commands.call != NONE) & (commands.call < call))
    own = follow(threads[commands.call[rows]], processes) == follow(threads[[call]], processes)
    return trace.command_name(int(rows[own][0])) if own.any() else ""


def _finding(analysis: Analysis, rows: Ints) -> Finding:
    trace, calls, first = analysis.trace, analysis.trace.calls, int(rows[0])
    function, error = trace.name(calls.name[first]), error_name(trace, first)
    launched = bool(analysis.is_kernel.any())
    log = "" if calls.program[first] == NONE else trace.programs[calls.program[first]].log.strip()
    refused: Refused = "work"
    severity, caveats = Severity.ERROR, list[Caveat]()
    if calls.kind[first] == CallKind.BUILD or function.startswith(("clCreate", "zeKernelCreate")):
        refused = "program"
        if launched and log:  # That it failed, and why, is no guess.
            severity = Severity.WARNING
        elif launched:
            severity, caveats = Severity.NOTE, [MayBeProbing(limits=False)]
    elif function.startswith("clSetKernelArg"):
        refused, severity, caveats = "argument", Severity.WARNING, [MayBeSetAgain()]
    elif error.startswith(_LIMITS) and (calls.status[calls.name == calls.name[first]] == 0).any():
        severity, caveats = Severity.WARNING, [MayBeProbing(limits=True)]
    found = RefusedCall(
        function,
        int(calls.status[first]),
        error,
        len(rows),
        refused,
        launched,
        log,
        _failed_kernel(trace, first) if refused == "work" else "",
    )
    dialect = dialect_of_function(function)
    subjects = [function, error or str(found.status)]
    return Finding(
        found, severity, caveats, dialect, count=len(rows), calls=rows, subjects=subjects
    )
