"""What the findings about kernels that ran one by one have in common."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lanescope.diagnose.finding import Confidence, Severity
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.intervals import Moments
from lanescope.diagnose.run.links import Reason, links_of
from lanescope.diagnose.run.stretches import Stretches
from lanescope.diagnose.run.wording import commonest, in_its_terms
from lanescope.diagnose.worded import WordedFinding as Finding
from lanescope.replay.arrays import Ints
from lanescope.trace.joins import follow
from lanescope.trace.run import Access, CommandFlag, CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, duration

_LEAST_GAIN_SHARE = 0.05
_LEAST_GAIN_NS = 100_000
_LEAST_KERNEL_NS = 20_000  # shorter ones end before the next could be launched beside them
_LEAST_UNSEEN_KERNEL_NS = 500_000  # where nothing is known of their size
_LEAST_LONG_SHARE = 0.25  # of the kernels, which must be that long


class Serial:
    """The kernels that one reason kept apart: each of `later` followed one of `earlier`."""

    def __init__(self, run: Analysis, reason: Reason) -> None:
        self._run, self._reason, links = run, reason, links_of(run)
        chosen = links.reason == reason
        self.earlier, self.later = links.earlier[chosen], links.later[chosen]
        self.commands = run.kernels.ids[chosen | np.roll(chosen, -1)]
        self.same_queue = links.same_queue[chosen]
        self._chosen = chosen

    @property
    def engine_count(self) -> Ints:
        counts: Ints = links_of(self._run).engine_count[self._chosen]
        return counts

    @cached_property
    def _stretches(self) -> Stretches:
        return Stretches(self._run, self._reason)

    @property
    def matters(self) -> bool:
        """Whether overlapping them would gain enough to be worth a finding."""
        run = self._run
        if not len(self.later):
            return False
        sized = run.load.items[self.commands] > 0
        least_ns = np.where(sized, _LEAST_KERNEL_NS, _LEAST_UNSEEN_KERNEL_NS)
        if (run.duration_of(self.commands) >= least_ns).mean() <= _LEAST_LONG_SHARE:
            return False
        return worth_overlapping(self._stretches.gain_ns, run.kernels.total_ns)

    def finding(
        self, kind: str, title: str, cause: str, fixes: Mapping[str, str], doubt: str = ""
    ) -> Finding:
        """`cause` is a sentence on what kept them apart; `doubt` one on why it may not be so."""
        run, first = self._run, int(self.later[0])
        doubts = [text for text in (doubt, self._doubt_of_independence()) if text]
        names = commonest(run, run.commands.name[self.commands])
        message = (
            f"{counted(len(self.commands), 'kernel')} ({names}) ran one by one, for "
            f"{duration(run.duration_of(self.commands).sum())} in all. {cause}"
        )
        if chained := self._stretches.kernel_count - len(self.commands):
            message += (
                f" With {counted(chained, 'more kernel')}, they form chains that could run "
                "side by side."
            )
        room, room_known = self._room()
        finding = Finding(
            kind,
            Severity.WARNING,
            Confidence.PROVEN if room_known and not doubts else Confidence.LIKELY,
            title,
            " ".join([message, room, *(doubts or ["None needs the one before it."])]),
            in_its_terms(run, first, fixes),
            commands=self.commands,
            saving_ns=self._stretches.saving_ns,
            count=len(self.later),
            remedy=self._stretches.remedy,
        )
        if has_one_engine(run, self.engine_count):
            without_second_engine(finding)
        return finding

    def _room(self) -> tuple[str, bool]:
        """A sentence on why they would fit together, and whether the trace proves it."""
        load = self._run.load
        largest = self.commands[np.argmax(load.groups[self.commands])]
        if not load.items[largest]:
            room = "The trace does not give their sizes: if each fills the device, all is well."
            return room, False
        sized = load.group_size_known[largest]
        if sized:
            size = counted(load.groups[largest], "work-group")
        else:
            size = counted(load.items[largest], "work-item")
        if not load.units[largest]:
            return f"None has more than {size}, which should leave room on the device.", False
        room = f"None has more than {size}, on a device of {counted(load.units[largest], 'unit')}."
        return room, bool(load.known[self.commands].all() and sized)

    def _doubt_of_independence(self) -> str:
        run = self._run
        if not run.recorded:
            return (
                "This trace holds no buffer uses, so one kernel may need another's result: "
                "lanescope record would prove whether it does."
            )
        # Only neighbours count: a loop over several buffers comes back to each.
        before = np.full(len(run.commands), NONE)
        before[self.later] = self.earlier
        edges = run.dependence.edges
        shared = run.dependence.doubtful & (before[edges.after] == edges.before)
        if shared.any():
            use = run.dependence.uses.after[shared][0]
            buffer = run.trace.buffer_name(run.trace.uses.buffer[use])
            if run.dependence.certain[shared].all():
                return (
                    f"They write the same memory ({buffer}) but read nothing of each other's: "
                    "check that it does not matter which writes last."
                )
            return f"They share {buffer}, and their code does not show whether they write it."
        if not run.commands.has(CommandFlag.USES_KNOWN)[self.commands].all():
            return (
                "Their arguments show no dependence, but they may reach other memory through "
                "pointers."
            )
        if run.dependence.may_reach_further[self.commands].any():
            return "They point into different parts of one allocation, and may reach each other's."
        if self._host_saw_results():
            return (
                "They share no written memory, but the host could see results between them, and "
                "may have needed those for the next."
            )
        return ""

    def _host_saw_results(self) -> bool:
        """Between two of them, in memory that it shares or through a read-back."""
        run, uses = self._run, self._run.trace.uses
        visible = follow(uses.buffer, run.trace.buffers.host_visible, 0) != 0
        writers = uses.command[visible & ((uses.access & int(Access.WRITE)) != 0)]
        if np.isin(self.earlier[links_of(run).host_waited[self._chosen]], writers).any():
            return True
        kind = run.commands.kind
        reads = np.flatnonzero(((kind == CommandKind.READ) | (kind == CommandKind.MAP)) & run.timed)
        moments = Moments(reads, run.device[reads], run.commands.end_ns[reads])
        read = moments.first_from(run.device[self.earlier], run.commands.end_ns[self.earlier])
        seen_ns = follow(read, run.order.known_ns)
        return bool(((read != NONE) & (seen_ns <= run.order.handed_ns[self.later])).any())


def worth_overlapping(gain_ns: int, busy_ns: int) -> bool:
    return gain_ns >= max(_LEAST_GAIN_NS, _LEAST_GAIN_SHARE * busy_ns)


def has_one_engine(run: Analysis, engine_count: Ints) -> bool:
    """Whether the device says so, and was never seen to overlap kernels all the same."""
    return bool((engine_count == 1).all() and not run.kernels.joins.any())


def without_second_engine(finding: Finding) -> None:
    """No layout of queues is known to help a device with one engine, so promise nothing."""
    finding.demote_to_note()
    finding.message += " The device has only one compute engine."
    finding.fix = (
        "With one compute engine, no other layout of queues or lists is likely to overlap them. "
        "Fuse the kernels into one launch with more work-groups."
    )
