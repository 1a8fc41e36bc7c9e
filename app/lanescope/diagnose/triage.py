"""Findings as a person should meet them: gathered, ranked by measured time, and folded."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.profile import TimeRange
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace


@dataclass(eq=False)
class Group:
    """Findings of one cause in one kernel. The first speaks for all."""

    findings: list[Finding]
    at_stake_ns: int  # its saving, or else all the time of its kernel or its commands

    @property
    def first(self) -> Finding:
        return self.findings[0]


@dataclass(eq=False)
class Triage:
    shown: list[Group]  # errors first, then the most time at stake
    slight: list[Group]  # that could not save a noticeable share of the time
    accepted: list[Group]

    @property
    def groups(self) -> list[Group]:
        return [*self.shown, *self.slight, *self.accepted]

    def group_of(self, finding: Finding | None) -> Group | None:
        return next((each for each in self.groups if finding in each.findings), None)


def triage(trace: Trace, findings: Iterable[Finding], whole_ns: int) -> Triage:
    """`whole_ns` is the time that the findings are weighed against."""
    alike: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(_cause(finding), []).append(finding)
    times = _Times(trace)
    groups = [Group(each, max(map(times.at_stake_ns, each))) for each in alike.values()]
    groups.sort(key=lambda each: (each.first.severity.rank, -each.at_stake_ns))
    found = Triage([], [], [])
    for group in groups:
        is_slight = trace.has_measured_times and group.first.severity != Severity.ERROR
        is_slight &= 0 < group.at_stake_ns < thresholds.SLIGHT_SHARE * whole_ns
        is_slight |= all(each.saves_nothing for each in group.findings)
        heap = (
            found.accepted if group.first.accepted else found.slight if is_slight else found.shown
        )
        heap.append(group)
    return found


def slight_launches(trace: Trace, whole_ns: int) -> set[int]:
    """Those of kernels that take so little time in all that `triage` folds their waste, whatever
    it would save."""
    if not trace.has_measured_times:
        return set()
    times, timed = _Times(trace), trace.commands.timed()
    commands = [each.command for each in trace.dispatches if timed[each.command]]
    most_ns = thresholds.SLIGHT_SHARE * whole_ns
    return {each for each in commands if 0 < times.of_kernel_ns(each) < most_ns}


def within(trace: Trace, findings: Iterable[Finding], time_range: TimeRange) -> list[Finding]:
    """Those that have a command or a call in a range of time, or have neither."""
    low_ns, high_ns = time_range
    commands, calls = (
        (table.start_ns < high_ns) & (table.end_ns > low_ns)
        for table in (trace.commands, trace.calls)
    )
    return [
        each
        for each in findings
        if commands[each.commands].any()
        or calls[each.calls].any()
        or not (len(each.commands) or len(each.calls))
    ]


def _cause(finding: Finding) -> Hashable:
    """Each error needs its own mending, so errors go together only if that is the same."""
    if not finding.lines:
        return finding
    mending = (finding.title, finding.fix) if finding.severity == Severity.ERROR else None
    return (
        finding.kernel,
        finding.kind,
        finding.severity,
        finding.confidence,
        finding.accepted,
        mending,
    )


class _Times:
    def __init__(self, trace: Trace) -> None:
        commands = trace.commands
        self._names = commands.name + 1
        ran = commands.ran() & commands.timed()
        self._lasted_ns: Ints = np.where(ran, commands.end_ns - commands.start_ns, 0)
        self._by_name_ns = np.bincount(self._names, self._lasted_ns)

    def of_kernel_ns(self, command: int) -> int:
        return int(self._by_name_ns[self._names[command]])

    def at_stake_ns(self, finding: Finding) -> int:
        if finding.saving_ns or finding.saves_nothing:
            return finding.saving_ns or 0
        if finding.kernel and len(finding.commands):  # The other launches run the same code.
            return self.of_kernel_ns(finding.commands[0])
        return int(self._lasted_ns[finding.commands].sum())
