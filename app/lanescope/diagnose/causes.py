"""Why each command started when it did, and the critical path that those causes make."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from lanescope.diagnose.queues.analysis import Analysis, analysis_of
from lanescope.diagnose.queues.critical_path import critical_path
from lanescope.diagnose.queues.stalls import Stall, stalls_of
from lanescope.evidence.queues.causes import (
    AfterCommand,
    AfterEnqueue,
    Delay,
    HostCall,
    NotExplained,
    PathTimes,
)
from lanescope.trace.api_trace import NO_TIME, CommandFlag
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording import render


class WaitedFor(IntEnum):
    NOTHING = 0  # that we can see
    HOST = 1
    QUEUE = 2
    EVENT = 3
    ENGINE = 4
    DEVICE = 5


_WAITED_FOR = {
    Stall.UNKNOWN: WaitedFor.NOTHING,
    Stall.HOST: WaitedFor.HOST,
    Stall.IN_ORDER: WaitedFor.QUEUE,
    Stall.EVENT: WaitedFor.EVENT,
    Stall.DEVICE_FULL: WaitedFor.DEVICE,
    Stall.ENGINE_BUSY: WaitedFor.ENGINE,
    Stall.DRIVER: WaitedFor.NOTHING,
}


@dataclass
class Cause:
    """An arrow leads from `from_ns`, on `command` or else on `call`, to the command's start."""

    kind: WaitedFor
    evidence: NotExplained | AfterCommand | AfterEnqueue
    command: int = NONE
    call: int = NONE
    from_ns: int = NO_TIME

    @property
    def sentence(self) -> str:
        return render(self.evidence).message

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.name.lower(),
            "message": self.sentence,
            "command": None if self.command == NONE else self.command,
            "call": None if self.call == NONE else self.call,
        }


@dataclass(eq=False)
class CriticalPath:
    commands: Ints  # in the order of time
    evidence: PathTimes

    @property
    def sentence(self) -> str:
        return render(self.evidence).message


class Causes:
    def __init__(self, analysis: Analysis) -> None:
        # All columns are worked out now, so that no question keeps the window waiting.
        self._analysis, self._stalls = analysis, stalls_of(analysis)
        self._unflushed, self._holding_call = self._stalls.unflushed, self._stalls.holding_call
        self._critical_path = CriticalPath(*critical_path(self._stalls))

    def explain(self, command: int) -> Cause:
        if unexplained := self._not_explained(command):
            return Cause(WaitedFor.NOTHING, unexplained)
        analysis, stalls = self._analysis, self._stalls
        reason, delay = Stall(stalls.reason[command]), self._delay(command)
        kind = WaitedFor.NOTHING if delay else _WAITED_FOR[reason]
        start_ns, since_ns = int(analysis.commands.start_ns[command]), int(stalls.since_ns[command])
        gap_ns = max(start_ns - since_ns, 0)
        if reason == Stall.HOST:
            call = int(analysis.commands.call[command])
            function = None if call == NONE else self._function(call)
            enqueue = AfterEnqueue(function, gap_ns, delay, self._held_by(command))
            kind = WaitedFor.HOST if delay == "unflushed" else kind
            return Cause(kind, enqueue, NONE, call, since_ns)
        other, ready_ns = int(stalls.waited_for[command]), int(stalls.ready_ns[command])
        after = AfterCommand(
            command=analysis.describe(command),
            waited_for=analysis.describe(other),
            reason=reason.name.lower(),
            gap_ns=gap_ns,
            ready_for_ns=None if ready_ns == NO_TIME else start_ns - ready_ns,
            delay=delay,
            has_wait_lists=analysis.trace.has_wait_lists,
        )
        return Cause(kind, after, other, NONE, since_ns)

    def critical_path(self) -> CriticalPath:
        return self._critical_path

    def _not_explained(self, command: int) -> NotExplained | None:
        analysis = self._analysis
        if not analysis.trace.has_measured_times:
            return NotExplained("simulated")
        if self._stalls.reason[command] != Stall.UNKNOWN:
            return None
        if analysis.timed[command]:
            return NotExplained("enqueue-unknown")
        if analysis.commands.flags[command] & CommandFlag.UNKNOWN_OUTCOME:
            return NotExplained("unfinished")
        return NotExplained("untimed" if analysis.is_work[command] else "only-orders")

    def _delay(self, command: int) -> Delay | None:
        if not self._stalls.delayed[command]:
            return None
        if self._analysis.slow_enqueue[command]:
            return "slow-enqueue"
        if self._unflushed[command]:
            return "unflushed"
        return "launch" if self._analysis.is_kernel[command] else "first-use"

    def _held_by(self, command: int) -> HostCall | None:
        if (call := self._holding_call[command]) == NONE:
            return None
        analysis, calls, awaited = (
            self._analysis,
            self._analysis.trace.calls,
            self._stalls.awaited[call],
        )
        return HostCall(
            function=self._function(call),
            duration_ns=int(calls.end_ns[call]) - int(calls.start_ns[call]),
            awaited=None if awaited == NONE else analysis.describe(awaited),
            gap_ns=int(analysis.order.enqueue_ns[command]) - int(calls.end_ns[call]),
        )

    def _function(self, call: int) -> str:
        return self._analysis.trace.name(self._analysis.trace.calls.name[call])


@derived()
def causes_of(trace: Trace) -> Causes:
    """The first call does the work, in n log n time; all questions are quick after it."""
    return Causes(analysis_of(trace))
