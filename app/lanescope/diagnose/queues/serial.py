"""What the findings about kernels that ran one by one have in common."""

from functools import cached_property

import numpy as np

from lanescope.diagnose import thresholds
from lanescope.diagnose.queues.analysis import Analysis
from lanescope.diagnose.queues.intervals import Moments
from lanescope.diagnose.queues.pairs import pairs_of
from lanescope.diagnose.queues.stretches import Stretches
from lanescope.evidence import Caveat, queues
from lanescope.evidence.queues import serialisation as evidence
from lanescope.trace.api_trace import CommandFlag, CommandKind
from lanescope.trace.arrays import Bools, Ints, distinct
from lanescope.trace.joins import follow
from lanescope.trace.table import NONE


class Serial:
    """One group of `KernelPairs`: each of `later` followed one of `earlier`."""

    def __init__(self, analysis: Analysis, group: Bools) -> None:
        self._analysis, self._group, pairs = analysis, group, pairs_of(analysis)
        self.earlier, self.later = pairs.earlier[group], pairs.later[group]
        self.commands = analysis.kernels.ids[group | np.roll(group, -1)]
        self.same_queue = pairs.same_queue[group]
        self.engine_count = pairs.engine_count[group]

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches(self._analysis, self._group)

    @property
    def matters(self) -> bool:
        """Whether many are long enough to be joined, and overlap would gain enough."""
        analysis = self._analysis
        sized = analysis.utilisation.items[self.commands] > 0
        least_ns = np.where(sized, thresholds.AT_ONCE_NS, thresholds.LEAST_UNSURE_NS)
        if (analysis.duration_of(self.commands) >= least_ns).mean() <= thresholds.LARGE_SHARE:
            return False
        return worth_overlapping(self.stretches.gain_ns, analysis.kernels.total_ns)

    @property
    def kernels(self) -> evidence.SerialKernels:
        analysis, utilisation = self._analysis, self._analysis.utilisation
        largest = self.commands[np.argmax(utilisation.groups[self.commands])]
        return evidence.SerialKernels(
            count=len(self.commands),
            names=analysis.commonest(analysis.commands.name[self.commands]),
            total_ns=int(analysis.duration_of(self.commands).sum()),
            chained=self.stretches.kernel_count - len(self.commands),
            first=analysis.describe(self.earlier[0]),
            second=analysis.describe(self.later[0]),
            most_work_items=int(utilisation.items[self.commands].max()),
            most_work_groups=int(
                utilisation.groups[largest] if utilisation.group_size_known[largest] else 0
            ),
            compute_units=int(utilisation.units[largest]),
            independent=self.doubt_of_independence is None,
            one_engine=has_one_engine(analysis, self.engine_count),
            keep=orders_to_keep(analysis, self.commands),
        )

    @cached_property
    def doubt_of_independence(self) -> Caveat | None:
        analysis = self._analysis
        if not analysis.trace.has_uses:
            return queues.NoBufferUses()
        # Only neighbours count: a loop over several buffers comes back to each.
        before = np.full(len(analysis.commands), NONE)
        before[self.later] = self.earlier
        edges = analysis.dependence.edges
        shared = analysis.dependence.doubtful & (before[edges.after] == edges.before)
        if shared.any():
            use = analysis.dependence.uses.after[shared][0]
            buffer = analysis.trace.buffer_name(analysis.trace.uses.buffer[use])
            if analysis.dependence.certain[shared].all():
                return evidence.SameMemoryWritten(buffer)
            return evidence.UseUnknown(buffer)
        if doubt := doubt_of_uses(analysis, self.commands):
            return doubt
        return evidence.HostSawResults() if self._host_saw_results() else None

    def _host_saw_results(self) -> bool:
        """Between two of them, through a read-back, or in memory that it shares and may change."""
        analysis, uses = self._analysis, self._analysis.trace.uses
        visible = follow(uses.buffer, analysis.trace.buffers.host_visible, 0) != 0
        users = uses.command[visible & (uses.access != 0)]
        if np.isin(self.earlier[pairs_of(analysis).host_waited[self._group]], users).any():
            return True
        kind = analysis.commands.kind
        reads = np.flatnonzero(
            ((kind == CommandKind.READ) | (kind == CommandKind.MAP)) & analysis.timed
        )
        if not len(reads):
            return False
        moments = Moments(reads, analysis.device[reads], analysis.commands.end_ns[reads])
        read = moments.first_from(
            analysis.device[self.earlier], analysis.commands.end_ns[self.earlier]
        )
        seen_ns = follow(read, analysis.order.known_ns)
        return bool(((read != NONE) & (seen_ns <= analysis.order.enqueue_ns[self.later])).any())


def doubt_of_uses(analysis: Analysis, rows: Ints) -> Caveat | None:
    """None if the dependence rests on all that these commands can touch."""
    commands = analysis.commands
    if not commands.has(CommandFlag.USES_KNOWN)[rows].all():
        return evidence.MayFollowPointers()
    if (analysis.is_kernel & ~commands.has(CommandFlag.ANALYSED))[rows].any():
        return evidence.CodeNotAnalysed()
    if analysis.dependence.may_reach_further[rows].any():
        return evidence.OneAllocation()
    # Any other command on their queues may need them, or carry data from one to the next.
    unseen = ~commands.has(CommandFlag.USES_KNOWN) | analysis.dependence.shares_host_memory
    unseen |= analysis.is_kernel & ~commands.has(CommandFlag.ANALYSED)
    beside = np.isin(commands.queue[unseen & analysis.is_work], commands.queue[rows]).any()
    return evidence.MayShareMemory() if beside else None


def orders_to_keep(analysis: Analysis, moved: Ints) -> evidence.Orders | None:
    """Commands that need not follow their neighbours may still need others, or be needed."""
    edges, is_moved = analysis.dependence.edges, np.zeros(len(analysis.commands), np.bool_)
    is_moved[moved] = True
    edges = edges[is_moved[edges.before] | is_moved[edges.after]]
    if not len(edges):
        return None
    shown = np.argmax(is_moved[edges.before] & is_moved[edges.after])
    return evidence.Orders(
        first=analysis.describe(edges.before[shown]),
        second=analysis.describe(edges.after[shown]),
        pairs=len(distinct(edges.before * len(is_moved) + edges.after)),
    )


def doubt_of_room(analysis: Analysis, one: Ints, other: Ints) -> Caveat | None:
    """Room for pairs of kernels is proven where each work-group could have a compute unit to
    itself, since no registers or local memory can then stand in the way."""
    utilisation, both = analysis.utilisation, np.append(one, other)
    if not utilisation.items[both].all():
        return queues.SizesUnknown()
    if not utilisation.units[other].all():
        return queues.ComputeUnitsUnknown()
    most = np.where(utilisation.group_size_known, utilisation.groups, utilisation.items)
    if (most[one] + most[other] <= utilisation.units[other]).all():
        return None
    return (
        queues.RoomAssumed()
        if utilisation.group_size_known[both].all()
        else queues.GroupSizeUnknown()
    )


def worth_overlapping(gain_ns: int, busy_ns: int) -> bool:
    return gain_ns >= max(thresholds.LEAST_GAIN_NS, thresholds.LEAST_GAIN_SHARE * busy_ns)


def has_one_engine(analysis: Analysis, engine_count: Ints) -> bool:
    """Whether the device says so, and was never seen to overlap kernels all the same."""
    return bool((engine_count == 1).all() and not analysis.kernels.joins.any())
