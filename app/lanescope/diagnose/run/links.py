"""Why each kernel ran after the one before it, rather than beside it."""

from enum import IntEnum
from functools import cached_property

import numpy as np

from lanescope.diagnose.run.analysis import Analysis
from lanescope.diagnose.run.blocked import blocked_commands
from lanescope.diagnose.run.graph import Edges
from lanescope.diagnose.run.intervals import Coverage
from lanescope.diagnose.run.slicing import slices_of
from lanescope.replay.arrays import Bools, Ints
from lanescope.replay.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.run import NO_TIME, CommandFlag
from lanescope.trace.table import NONE

_PROMPT_NS = 100_000  # a kernel that starts this soon after another was waiting for it
_PROMPT_SHARE = 0.5  # or within this share of the other's time, on a busy host


class Reason(IntEnum):
    """From `IN_ORDER` on, the later kernel was with the driver in time; and from `SHARED_ENGINE`
    on, nothing ordered the two. Of those last reasons, the lower is the more particular."""

    NOT_KNOWN = 0
    OVERLAPS = 1  # one of the two ran beside some kernel
    NO_ROOM = 2
    DEPENDENT = 3
    BLOCKED = 4  # see `blocked`
    HOST_SYNC = 5
    IN_ORDER = 6
    EVENT = 7
    SHARED_ENGINE = 8
    HOST_SCOPE = 9
    DRIVER = 10


class Links:
    """Its arrays follow `Analysis.kernels`: each kernel is `later`, after `earlier`."""

    def __init__(self, run: Analysis) -> None:
        self.run = run
        kernels = run.kernels
        self.later, self.earlier = kernels.ids, np.roll(kernels.ids, 1)
        self.same_queue: Bools = run.commands.queue[self.later] == run.commands.queue[self.earlier]
        self.same_queue &= run.commands.queue[self.later] != NONE
        self.reason = np.zeros(len(kernels), np.uint8)

        # Each step decides some links and leaves the rest open. Most traces need only a few.
        self._open = ~kernels.first & (run.process[self.later] == run.process[self.earlier])
        for reason, test in (
            (Reason.OVERLAPS, self._overlaps),
            (Reason.DEPENDENT, lambda: self._joined_by(run.dependence.needs)),
            (Reason.NO_ROOM, lambda: ~self.has_room),
            (Reason.HOST_SYNC, self._host_sync),
            (Reason.NOT_KNOWN, self._submitted_late),
            (Reason.BLOCKED, lambda: np.isin(self.later, blocked_commands(run).command)),
            (Reason.IN_ORDER, lambda: run.in_order_with(self.earlier, self.later)),
            (Reason.EVENT, self._ordered),
            (Reason.NOT_KNOWN, self._held_by_something_else),
            (Reason.SHARED_ENGINE, self._shared_engine),
            (Reason.HOST_SCOPE, self._host_scope),
            (Reason.DRIVER, self._never_overlaps),
        ):
            if self._open.any():
                decided = self._open & test()
                self.reason[decided] = reason
                self._open &= ~decided
        self._drop_waits_between_batches()
        self._prefer_the_particular()

    @cached_property
    def has_room(self) -> Bools:
        share = self.run.load.share
        fit: Bools = share[self.earlier] + share[self.later] <= 1
        return fit

    @cached_property
    def host_waited(self) -> Bools:
        """Whether the host waited for the earlier kernel before it submitted the later."""
        order = self.run.order
        return order.known_ns[self.earlier] <= order.handed_ns[self.later]

    @property
    def came_late(self) -> Bools:
        """Whether nothing is to blame but that the later one's call followed the earlier's end."""
        late = self.run.order.handed_ns[self.later] >= self.run.commands.end_ns[self.earlier]
        unexplained: Bools = (self.reason == Reason.NOT_KNOWN) & ~self.run.kernels.first
        return unexplained & late

    @property
    def only_reuses_buffers(self) -> Bools:
        """Whether they are `DEPENDENT`, though neither takes any data from the other."""
        reuses: Bools = self.reason == Reason.DEPENDENT
        if reuses.any():
            reuses &= ~self._joined_by(self.run.dependence.feeds)
        return reuses

    @property
    def may_be_slices(self) -> Bools:
        """Whether they are `DEPENDENT` only through buffers of which each may use its own part."""
        found: Bools = self.reason == Reason.DEPENDENT
        dependence = self.run.dependence
        if found.any():
            moved = slices_of(self.run.trace, np.arange(len(dependence.replayed))).moved
            moved &= ~dependence.replayed
            if not moved.any():
                return np.zeros_like(found)
            apart = moved[dependence.uses.before] & moved[dependence.uses.after]
            firm = dependence.edges[~dependence.doubtful & ~apart] + dependence.through_host
            found &= ~self._joined_by(firm)
        return found

    def _overlaps(self) -> Bools:
        alone = self.run.kernels.alone
        return ~alone | ~np.roll(alone, 1)

    def _joined_by(self, edges: Edges) -> Bools:
        """Either way round, and perhaps through commands that are not kernels."""
        needed = self.run.last_before(edges, self.run.is_kernel & self.run.timed)
        either: Bools = (needed[self.later] == self.earlier) | (needed[self.earlier] == self.later)
        return either

    def _host_sync(self) -> Bools:
        """The wait is the cause only if, without it, the host would have come in time."""
        run, waited = self.run, self.host_waited.copy()
        earlier, later = self.earlier[waited], self.later[waited]
        from_ns = follow(run.commands.call[earlier], run.trace.calls.end_ns, NO_TIME)
        from_ns = np.where(from_ns == NO_TIME, run.commands.start_ns[earlier], from_ns)
        to_ns = run.order.handed_ns[later]
        own_ns = to_ns - from_ns - run.host_waiting.within(from_ns, to_ns)
        calls, builds = run.trace.calls, run.repeated_builds  # which are a finding of their own
        own_ns -= Coverage(calls.start_ns[builds], calls.end_ns[builds]).within(from_ns, to_ns)
        waited[waited] = own_ns < run.duration_of(earlier)
        return waited

    def _submitted_late(self) -> Bools:
        """A kernel whose call is not in the trace is taken to have been there if it was prompt."""
        handed_ns = self.run.order.handed_ns[self.later]
        late = handed_ns >= np.roll(self.run.kernels.end_ns, 1)
        return np.where(handed_ns == NO_TIME, ~self._prompt, late)

    @cached_property
    def _prompt(self) -> Bools:
        kernels = self.run.kernels
        limit = np.maximum(_PROMPT_NS, _PROMPT_SHARE * np.roll(kernels.duration_ns, 1))
        prompt: Bools = kernels.start_ns - kernels.idle_from_ns <= limit
        return prompt

    def _ordered(self) -> Bools:
        """By events and barriers, perhaps through commands that are not kernels."""
        run = self.run
        after = run.last_before(run.order.edges, run.is_kernel & run.timed)
        ordered: Bools = after[self.later] == self.earlier
        return ordered

    def _held_by_something_else(self) -> Bools:
        """It was not ready, or not yet with the driver, while most of the earlier one ran."""
        run, kernels = self.run, self.run.kernels
        ready_ns = np.maximum(run.end_of(run.gate[self.later]), run.order.handed_ns[self.later])
        last_chance_ns = np.roll(kernels.end_ns - kernels.duration_ns // 4, 1)
        return (ready_ns > last_chance_ns) | ~self._prompt

    def _shared_engine(self) -> Bools:
        engine = self.run.engine
        shared: Bools = (engine[self.later] == engine[self.earlier]) & (engine[self.later] != NONE)
        shared &= ~self.same_queue & (self.engine_count != 1)
        return shared & ~self._overlap_seen(engine)

    @cached_property
    def engine_count(self) -> Ints:
        """How many indexes the later kernel's ordinal has; 0 if that is not known."""
        trace = self.run.trace
        counts = [
            sum(g.count for g in trace.devices[q.device].engines if g.ordinal == q.engine_ordinal)
            for q in trace.queues
        ]
        return follow(self.run.commands.queue[self.later], np.array(counts), 0)

    def _host_scope(self) -> Bools:
        """Within one queue, or where a tracer gave such events to all, the driver is as good a
        suspect, unless other kernels clear it."""
        scoped = self.run.commands.has(CommandFlag.HOST_SCOPE_EVENT)
        here = scoped[self.earlier] | scoped[self.later]
        if (self._open & ~here).any() or (self.run.kernels.joins & scoped[self.earlier]).any():
            return np.zeros_like(here)
        own = scoped & ~self.run.commands.has(CommandFlag.INJECTED_EVENT)
        suspect = ~self.same_queue & (own[self.earlier] | own[self.later])
        blamed: Bools = here & (self.engine_count != 1)
        return blamed & (suspect | self.overlaps_without_host_scope)

    @cached_property
    def overlaps_without_host_scope(self) -> bool:
        scoped = self.run.commands.has(CommandFlag.HOST_SCOPE_EVENT)
        return bool((self.run.kernels.joins & ~scoped[self.earlier] & ~scoped[self.later]).any())

    def _never_overlaps(self) -> Bools:
        """Whether the driver never overlapped kernels placed like these. If it did, it was chance
        that kept these apart."""
        within = self._overlap_seen(self.run.commands.queue.astype(np.int64))
        kernels = self.run.kernels
        across = np.isin(kernels.device, kernels.device[kernels.joins & ~self.same_queue])
        return ~np.where(self.same_queue, within, across)

    def _overlap_seen(self, place: Ints) -> Bools:
        """Whether two kernels ever overlapped in the later one's queue, or engine."""
        later = place[self.later]
        return np.isin(later, later[self.run.kernels.joins & (later == place[self.earlier])])

    def _drop_waits_between_batches(self) -> None:
        """A wait after a batch changes nothing while the queue runs each batch one by one."""
        serial = self.same_queue & (self.reason > Reason.HOST_SYNC)
        beside = np.roll(serial, 1) | np.roll(serial, -1)
        self.reason[(self.reason == Reason.HOST_SYNC) & self.same_queue & beside] = Reason.NOT_KNOWN

    def _prefer_the_particular(self) -> None:
        """An engine or an event scope that keeps two queues apart explains each one's own kernels
        too: the driver is blamed only where nothing else is."""
        unordered = self.reason >= Reason.SHARED_ENGINE
        if unordered.any():
            stretch = np.cumsum(~unordered)
            first = np.full(stretch[-1] + 1, Reason.DRIVER, np.uint8)
            np.minimum.at(first, stretch[unordered], self.reason[unordered])
            self.reason[unordered] = first[stretch[unordered]]


@derived()
def links_of(run: Analysis) -> Links:
    return Links(run)
