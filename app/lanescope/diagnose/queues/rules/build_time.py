"""Compiling programs takes much of the run, with nothing for the devices to do meanwhile."""

from collections.abc import Iterator

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.intervals import IntervalSet
from lanescope.diagnose.remedy import Cut
from lanescope.evidence.queues.lost_time import BuildTime, CachesSwitchedOff
from lanescope.trace.api_trace import NO_TIME, CallKind
from lanescope.trace.joins import follow
from lanescope.wording.dialects import dialect_of_function


def find(analysis: Analysis) -> Iterator[Finding]:
    """Leaves out the builds that no cache would shorten, and those of `repeated-build`."""
    trace, calls, work = analysis.trace, analysis.trace.calls, analysis.work
    returned = (calls.start_ns != NO_TIME) & (calls.end_ns != NO_TIME)
    is_binary = np.array([each.is_vendor_binary for each in trace.programs])
    compiles = returned & (calls.kind == int(CallKind.BUILD)) & (calls.status == 0)
    compiles[analysis.repeated_builds] = False
    builds = np.flatnonzero(compiles)
    builds = builds[follow(calls.program[builds], is_binary, 0) == 0]
    if not len(builds):
        return
    from_ns, to_ns = calls.start_ns[builds], calls.end_ns[builds]
    building = IntervalSet(from_ns, to_ns)
    idle = building.without(IntervalSet(work.start_ns, work.end_ns))
    first_ns = int(work.start_ns.min(initial=calls.start_ns[returned].min()))
    run_ns = int(work.end_ns.max(initial=calls.end_ns[returned].max())) - first_ns
    # A build may take several calls, such as one to compile and one to link.
    count = int(np.bincount(calls.name[builds] + 1).max())
    if count == 1 and trace.timing_disturbed:
        return
    least_ns = thresholds.PREEMPTION_NS if count > 1 else thresholds.LONE_BUILD_NS
    if idle.total_ns < max(least_ns, thresholds.LARGE_SHARE * run_ns):
        return
    functions = analysis.commonest(calls.name[builds], to_ns - from_ns + 1)
    finding = Finding(
        BuildTime(count, functions, building.total_ns, int((to_ns - from_ns).max()), run_ns),
        Severity.WARNING,
        dialect=dialect_of_function(functions.names[0]),
        saving_ns=idle.total_ns,
        count=count,
        calls=builds,
        remedy=Cut(idle.start_ns, idle.end_ns),
    )
    if trace.timing_disturbed:
        finding.caveats.append(CachesSwitchedOff())
    if trace.timing_disturbed or count == 1:  # A lone long one is often a driver's cold start.
        finding.demote_to_note()
    yield finding
