"""Applies the kernel rules to every dispatch, and reports each place once."""

from collections.abc import Hashable, Iterable

from lanescope.diagnose.finding import Severity
from lanescope.diagnose.kernel.rules import (
    bank_conflict,
    barrier_too_strong,
    data_race,
    divergence,
    faults,
    low_occupancy,
    low_parallelism,
    redundant_store,
    uncoalesced,
    unread_store,
)
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

_ERROR_RULES = (faults, data_race)
RULES = (
    *_ERROR_RULES,
    low_parallelism,
    low_occupancy,
    divergence,
    uncoalesced,
    bank_conflict,
    redundant_store,
    unread_store,
    barrier_too_strong,
)


def kernel_findings(trace: Trace, progress: Progress = ignore_progress) -> list[Finding]:
    found: list[Finding] = []
    for done, dispatch in enumerate(trace.dispatches):
        progress(done / len(trace.dispatches))
        subject = Subject(trace, dispatch)
        for rule in RULES:
            found += rule.find(subject)
    return _once_for_each_place(found)


def dispatch_errors(trace: Trace, dispatch: Dispatch) -> list[Finding]:
    """The faults and races of one dispatch that could make its output differ between devices."""
    subject = Subject(trace, dispatch)
    found = (finding for rule in _ERROR_RULES for finding in rule.find(subject))
    errors = (finding for finding in found if finding.severity == Severity.ERROR)
    return [error for error in errors if not error.details.get("same_value")]


def _once_for_each_place(findings: Iterable[Finding]) -> list[Finding]:
    """What recurs in several dispatches of a kernel is one finding, told as the first met it."""
    alike: dict[Hashable, list[Finding]] = {}
    for found in findings:
        place = found.details["kernel"], found.file, *sorted(found.lines)
        memory = found.details.get("allocation")
        key = found.kind, found.severity, found.confidence, place, memory
        alike.setdefault(key, []).append(found)
    return [_merged(each) for each in alike.values()]


def _merged(alike: list[Finding]) -> Finding:
    first = alike[0]
    first.count = sum(each.count for each in alike)
    first.commands = list(dict.fromkeys(int(each.commands[0]) for each in alike))
    if len(first.commands) > 1:
        first.message += f" The same happens in {len(first.commands):,} dispatches."
    return first
