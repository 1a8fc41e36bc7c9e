"""Runs every rule on every dispatch, and reports each place once."""

from collections.abc import Callable, Hashable, Iterator

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.kernel.bank_conflicts import find_bank_conflicts
from lanescope.diagnose.kernel.coalescing import find_uncoalesced
from lanescope.diagnose.kernel.divergence import find_divergence
from lanescope.diagnose.kernel.faults import find_faults
from lanescope.diagnose.kernel.occupancy import find_low_occupancy
from lanescope.diagnose.kernel.parallelism import find_low_parallelism
from lanescope.diagnose.kernel.races import find_races
from lanescope.diagnose.kernel.redundant_stores import find_redundant_stores
from lanescope.diagnose.kernel.strong_barriers import find_strong_barriers
from lanescope.diagnose.kernel.subject import Subject
from lanescope.diagnose.kernel.unread_stores import find_unread_stores
from lanescope.trace.model import Trace
from lanescope.trace.progress import Progress, ignore_progress

RULES: tuple[Callable[[Subject], Iterator[Finding]], ...] = (
    find_faults,
    find_races,
    find_low_parallelism,
    find_low_occupancy,
    find_divergence,
    find_uncoalesced,
    find_bank_conflicts,
    find_redundant_stores,
    find_unread_stores,
    find_strong_barriers,
)


def findings(trace: Trace, progress: Progress = ignore_progress) -> list[Finding]:
    """What recurs in several dispatches of a kernel is one finding, told as the first met it."""
    alike: dict[Hashable, list[Finding]] = {}
    for done, dispatch in enumerate(trace.dispatches):
        progress(done / len(trace.dispatches))
        subject = Subject(trace, dispatch)
        for rule in RULES:
            for found in rule(subject):
                place = (found.file, *sorted(found.lines), found.details.get("allocation"))
                key = (dispatch.kernel, found.kind, found.severity, found.confidence, *place)
                alike.setdefault(key, []).append(found)
    return [_merged(each) for each in alike.values()]


def _merged(alike: list[Finding]) -> Finding:
    first = alike[0]
    first.count = sum(each.count for each in alike)
    first.commands = list(dict.fromkeys(int(each.commands[0]) for each in alike))
    if len(first.commands) > 1:
        first.message += f" The same happens in {len(first.commands):,} dispatches."
    return first
