"""The same program or module is built again."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.remedy import Cut
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.builds import identity
from lanescope.diagnose.run.intervals import Coverage
from lanescope.diagnose.run.wording import commonest, for_api
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.wording.units import counted, duration

_WARNING_NS = 1_000_000  # a faster one was answered from a cache

_FIXES = {
    "OpenCL": "Call clBuildProgram once and keep the cl_program: clCreateKernel makes any number "
    "of kernels from it.",
    "Level Zero": "Call zeModuleCreate once and keep the module: zeKernelCreate makes any number "
    "of kernels from it.",
    "": "Build it once, and keep the result.",
}


def find(run: Analysis) -> Iterator[Finding]:
    calls, trace, work = run.trace.calls, run.trace, run.work
    repeats = run.repeated_builds
    if not len(repeats):
        return
    from_ns, to_ns = calls.start_ns[repeats], calls.end_ns[repeats]
    building = Coverage(from_ns, to_ns)
    lost_ns, idle = building.total_ns, building.without(Coverage(work.start_ns, work.end_ns))
    programs = [trace.programs[row] for row in np.unique(calls.program[repeats])]
    count = len(set(map(identity, programs)))
    where = commonest(run, calls.name[repeats], to_ns - from_ns + 1)
    # A build may take several calls, such as one to compile and one to link.
    again = int(np.bincount(calls.name[repeats] + 1).max())
    api = {"cl": "OpenCL", "ze": "Level Zero"}.get(where[:2], "")
    programs_were = "One program was" if count == 1 else f"{count:,} programs were"
    yield Finding(
        "repeated-build",
        Severity.WARNING if lost_ns >= _WARNING_NS else Severity.NOTE,
        Confidence.PROVEN,
        "The same program is built again",
        f"{programs_were} built {counted(again, 'more time')} than needed, from the same code with "
        f"the same options. Those calls ({where}) took {duration(lost_ns)}.",
        for_api(api, _FIXES) + " If a runtime builds it for you, turn on its program cache.",
        saving_ns=lost_ns,
        count=again,
        calls=repeats,
        remedy=Cut(idle.start_ns, idle.end_ns),
    )
