"""Applies the kernel rules to every dispatch, and reports each source line once."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import replace

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.diagnose.kernel.rules import (
    access_patterns,
    atomic_contention,
    barrier_too_strong,
    data_race,
    divergence,
    faults,
    launch_size,
    memory_flags,
    redundant_store,
    unread_store,
)
from lanescope.diagnose.kernel.sharing import unordered_accesses
from lanescope.evidence.kernel import KernelEvidence, SeveralDispatches
from lanescope.evidence.kernel_races import DataRace
from lanescope.evidence.verdicts import UnknownMacros
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress
from lanescope.trace.repeats import outline_of

_ERROR_RULES = (faults.find, data_race.find)
RULES = (
    *_ERROR_RULES,
    memory_flags.find,
    launch_size.find_low_parallelism,
    launch_size.find_low_occupancy,
    divergence.find,
    access_patterns.find_uncoalesced,
    access_patterns.find_bank_conflicts,
    atomic_contention.find,
    redundant_store.find,
    unread_store.find,
    barrier_too_strong.find,
)


def kernel_findings(
    trace: Trace, progress: Progress = ignore_progress, unmodelled: Container[int] = ()
) -> list[Finding]:
    found: list[Finding] = []
    known: dict[Hashable, list[Finding]] = {}  # the findings that rest on no value
    for done, dispatch in enumerate(trace.dispatches):
        progress(done / len(trace.dispatches))
        shape, flags = (
            trace.commands.shape[dispatch.command],
            memory_flags.restricted(trace, dispatch),
        )
        if (launch := (outline_of(dispatch), shape, flags)) in known:
            found += [replace(each, commands=[dispatch.command]) for each in known[launch]]
            continue
        context = KernelContext(trace, dispatch)
        found += (own := [each for rule in RULES for each in rule(context)])
        if not (dispatch.summary or dispatch.barriers.has_partial or unordered_accesses(context)):
            known[launch] = own
    return _once_for_each_line(trace, _with_doubts(trace, found), unmodelled)


def dispatch_errors(trace: Trace, dispatch: Dispatch) -> list[Finding]:
    """The faults and races of one dispatch that could make its output differ between devices."""
    context = KernelContext(trace, dispatch)
    errors = [
        found
        for rule in _ERROR_RULES
        for found in rule(context)
        if found.severity == Severity.ERROR
        and not (isinstance(found.evidence, DataRace) and found.evidence.same_value)
    ]
    return _with_doubts(trace, errors)


def allocation_of(finding: Finding) -> int | None:
    """The row of `Dispatch.allocations` that a kernel finding is about, if it has one."""
    return finding.evidence.allocation if isinstance(finding.evidence, KernelEvidence) else None


def _with_doubts(trace: Trace, findings: list[Finding]) -> list[Finding]:
    """Nothing is proven of code that may not be what the device compiled."""
    for found in findings:
        program = trace.program_of(int(found.commands[0]))
        if program and program.unknown_macros:
            found.caveats = [*found.caveats, UnknownMacros(tuple(program.unknown_macros))]
    return findings


def _once_for_each_line(
    trace: Trace, findings: Iterable[Finding], unmodelled: Container[int]
) -> list[Finding]:
    """What recurs in several dispatches of a kernel is one finding, with the first's evidence."""
    alike: dict[Hashable, list[Finding]] = {}
    for found in findings:
        where = (
            found.kernel,
            trace.code_numbers[found.commands[0]],
            found.file,
            *sorted(found.lines),
        )
        key = found.kind, found.severity, found.confidence, where, allocation_of(found)
        alike.setdefault(key, []).append(found)
    return [_merged(trace, each, unmodelled) for each in alike.values()]


def _merged(trace: Trace, alike: list[Finding], unmodelled: Container[int]) -> Finding:
    first = alike[0]
    if first.severity != Severity.ERROR and any(
        each.commands[0] not in unmodelled for each in alike
    ):
        from lanescope.diagnose.kernel.savings import saving_of

        if saving := saving_of(trace, alike):
            first.saving_ns, first.caveats = saving[0], [*first.caveats, saving[1]]
    first.count = sum(each.count for each in alike)
    first.commands = list(dict.fromkeys(int(each.commands[0]) for each in alike))
    if len(first.commands) > 1:
        first.caveats.append(SeveralDispatches(dispatches=len(first.commands)))
    return first
