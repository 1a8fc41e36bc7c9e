"""The same program or module is built again."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.host import identity
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues.lost_time import RepeatedBuild
from lanescope.wording.dialects import dialect_of_function


def find(analysis: Analysis) -> Iterator[Finding]:
    calls, trace, work = analysis.trace.calls, analysis.trace, analysis.work
    repeats = analysis.repeated_builds
    if not len(repeats):
        return
    from_ns, to_ns = calls.start_ns[repeats], calls.end_ns[repeats]
    building = IntervalSet(from_ns, to_ns)
    lost_ns, idle = building.total_ns, building.without(IntervalSet(work.start_ns, work.end_ns))
    programs = [trace.programs[row] for row in np.unique(calls.program[repeats])]
    count = len(set(map(identity, programs)))
    functions = analysis.commonest(calls.name[repeats], to_ns - from_ns + 1)
    # A build may take several calls, such as one to compile and one to link.
    again = int(np.bincount(calls.name[repeats] + 1).max())
    is_slight = idle.total_ns < thresholds.LONG_PAUSE_NS  # from a cache, or beside the kernels
    yield Finding(
        RepeatedBuild(count, again, functions, lost_ns),
        Severity.NOTE if is_slight else Severity.WARNING,
        dialect=dialect_of_function(functions.names[0]),
        saving_ns=idle.total_ns,
        count=again,
        calls=repeats,
        remedy=Cut(idle.start_ns, idle.end_ns) if idle.total_ns else None,
    )
