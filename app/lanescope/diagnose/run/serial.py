"""What the findings about kernels that ran one by one have in common."""

from collections.abc import Mapping

import numpy as np

from lanescope.diagnose.finding import Confidence, Finding, Severity
from lanescope.diagnose.remedy import Overlap
from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.graph import pick, settle
from lanescope.diagnose.run.intervals import Moments
from lanescope.diagnose.run.links import Reason, links_of
from lanescope.diagnose.run.wording import commonest, in_its_terms
from lanescope.replay.arrays import Bools, Ints
from lanescope.trace.run import Access, CommandFlag, CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import counted, duration

LEAST_SHARE = 0.05  # of the kernels' time: a smaller gain is not worth a finding
LEAST_GAIN_NS = 100_000
_LEAST_PAUSE_NS = 1_000_000
_LEAST_KERNEL_NS = 20_000  # shorter ones end before the next could be launched beside them
_LEAST_UNSEEN_KERNEL_NS = 500_000  # where nothing is known of their size


class Serial:
    """The kernels that one reason kept apart.

    A stretch is a row of kernels joined by that reason or by true dependence. Were the reason
    gone, it would still take as long as its longest chain, and as its work spread over the device.
    """

    def __init__(self, run: Analysis, reason: Reason) -> None:
        self.run, self.links, self.reason = run, links_of(run), reason
        links, kernels = self.links, run.kernels
        self.chosen: Bools = links.reason == reason
        """Which of the links."""
        self.earlier, self.later = links.earlier[self.chosen], links.later[self.chosen]
        self.commands = kernels.ids[self.chosen | np.roll(self.chosen, -1)]
        self.matters = bool(len(self.later)) and self._long_enough()
        if not self.matters:
            return

        dependent = (links.reason == Reason.DEPENDENT) & links.has_room
        if reason != Reason.HOST_SYNC:
            dependent &= ~links.host_waited
        opens = ~(self.chosen | dependent)
        firsts = np.flatnonzero(opens)
        kept = np.logical_or.reduceat(self.chosen, firsts)
        engines = links.engine_count[self.chosen].max() if reason == Reason.SHARED_ENGINE else 0
        least_share = 1 / engines if engines else 0
        shares = run.load.least_share(kernels.ids).clip(min=least_share)
        work = np.add.reduceat(kernels.duration_ns * shares, firsts)
        in_turn_ns = np.add.reduceat(kernels.duration_ns, firsts)[kept]
        self.stretches = Overlap(
            kernels.device[firsts[kept]],
            kernels.start_ns[firsts[kept]],
            np.maximum.reduceat(kernels.end_ns, firsts)[kept],
            keeps_events=reason != Reason.EVENT,
            least_share=least_share,
        )
        least_ns = np.maximum(self._longest_chains(), work[kept].astype(np.int64))
        gain_ns = np.maximum(in_turn_ns - least_ns, 0).sum()
        self.matters = gain_ns >= max(LEAST_GAIN_NS, LEAST_SHARE * kernels.total_ns)
        spans_ns = self.stretches.to_ns - self.stretches.from_ns
        if self.matters and (pauses_ns := self._pauses(dependent)).any():
            least_ns = np.maximum(least_ns, self._longest_chains(pauses_ns))
        self.saving_ns = int(np.maximum(spans_ns - least_ns, 0).sum())
        in_stretches = np.diff(firsts, append=len(opens))[kept].sum()
        self.chained = int(in_stretches) - len(self.commands)
        """How many more kernels the stretches hold, through true dependence alone."""

    def _pauses(self, dependent: Bools) -> Ints:
        """For each command, a long idle time after the kernel that it needs, which no overlap
        removes: a driver may compile a kernel at its first launch."""
        run, work = self.run, self.run.work
        pauses_ns = np.zeros(len(run.commands), np.int64)
        idle_ns = work.start_ns - work.idle_from_ns
        pauses_ns[work.ids] = np.where(idle_ns >= _LEAST_PAUSE_NS, idle_ns, 0)
        follows = np.zeros(len(run.commands), np.bool_)
        follows[run.kernels.ids[dependent & ~self.links.host_waited]] = True
        return np.where(follows, pauses_ns, 0)

    def _long_enough(self) -> bool:
        sized = self.run.load.items[self.commands] > 0
        least_ns = np.where(sized, _LEAST_KERNEL_NS, _LEAST_UNSEEN_KERNEL_NS)
        return bool((self.run.duration_of(self.commands) >= least_ns).mean() > 0.25)

    def _longest_chains(self, pauses_ns: Ints | int = 0) -> Ints:
        run, stretches = self.run, self.stretches
        count, work = len(stretches.device), run.work
        found = Moments(np.arange(count), stretches.device, stretches.from_ns).last_until(
            work.device, work.start_ns
        )
        inside = (found != NONE) & (work.end_ns <= stretches.to_ns[found])
        ids = work.ids[inside]
        stretch = np.full(len(run.commands), NONE)
        stretch[ids] = found[inside]
        weight = np.zeros(len(run.commands), np.int64)
        weight[ids] = work.duration_ns[inside]
        weight += pauses_ns
        needs = run.dependence.needs
        needs = needs[(stretch[needs.before] == stretch[needs.after]) & (weight[needs.after] > 0)]
        ends, _ = settle(weight, needs, weight)
        longest = np.zeros(count, np.int64)
        np.maximum.at(longest, stretch[ids], ends[ids])
        return longest

    def finding(
        self, kind: str, title: str, cause: str, fixes: Mapping[str, str], doubt: str = ""
    ) -> Finding:
        """`cause` is a sentence on what kept them apart; `doubt` one on why it may not be so."""
        run, first = self.run, int(self.later[0])
        doubts = [text for text in (doubt, self._doubt_of_independence()) if text]
        names = commonest(run, run.commands.name[self.commands])
        message = (
            f"{counted(len(self.commands), 'kernel')} ({names}) ran one by one, for "
            f"{duration(run.duration_of(self.commands).sum())} in all. {cause}"
        )
        if self.chained:
            message += (
                f" With {counted(self.chained, 'more kernel')}, they form chains that could run "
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
            self.commands,
            self.saving_ns,
            len(self.later),
            remedy=self.stretches,
        )
        if (self.links.engine_count[self.chosen] == 1).all() and not run.kernels.joins.any():
            without_second_engine(finding)
        return finding

    def _room(self) -> tuple[str, bool]:
        load = self.run.load
        largest = self.commands[np.argmax(load.groups[self.commands])]
        if not load.items[largest]:
            return (
                "The trace does not give their sizes: if each fills the device, all is well.",
                False,
            )
        sized = load.group_size_known[largest]
        size = counted(load.groups[largest], "work-group")
        size = size if sized else counted(load.items[largest], "work-item")
        if not load.units[largest]:
            return f"None has more than {size}, which should leave room on the device.", False
        room = f"None has more than {size}, on a device of {counted(load.units[largest], 'unit')}."
        return room, bool(load.known[self.commands].all() and sized)

    def _doubt_of_independence(self) -> str:
        run = self.run
        if not run.recorded:
            return (
                "This trace holds no buffer uses, so one kernel may need another's result: "
                "lanescope record would prove whether it does."
            )
        shared = run.dependence.doubtful
        # Only neighbours count: a loop over several buffers comes back to each.
        before = np.full(len(run.commands), NONE)
        before[self.later] = self.earlier
        edges = run.dependence.edges
        shared = shared & (before[edges.after] == edges.before)
        if shared.any():
            buffer = run.trace.buffer_name(
                run.trace.uses.buffer[run.dependence.uses.after[shared][0]]
            )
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
        run, uses = self.run, self.run.trace.uses
        visible = pick(run.trace.buffers.host_visible, uses.buffer, 0) != 0
        writers = uses.command[visible & ((uses.access & int(Access.WRITE)) != 0)]
        if np.isin(self.earlier[self.links.host_waited[self.chosen]], writers).any():
            return True
        kind = run.commands.kind
        reads = np.flatnonzero(((kind == CommandKind.READ) | (kind == CommandKind.MAP)) & run.timed)
        moments = Moments(reads, run.device[reads], run.commands.end_ns[reads])
        read = moments.first_from(run.device[self.earlier], run.commands.end_ns[self.earlier])
        seen_ns = pick(run.order.known_ns, read)
        return bool(((read != NONE) & (seen_ns <= run.order.handed_ns[self.later])).any())


def without_second_engine(finding: Finding) -> None:
    """No layout of queues is known to help a device with one engine, so promise nothing."""
    finding.severity, finding.saving_ns, finding.remedy = Severity.NOTE, None, None
    finding.message += " The device has only one compute engine."
    finding.fix = (
        "With one compute engine, no other layout of queues or lists is likely to overlap them. "
        "Fuse the kernels into one launch with more work-groups."
    )
