"""Why each command started when it did, and the critical path that those causes make."""

from dataclasses import dataclass
from typing import Any

from lanescope.diagnose.run.analysis import Analysis, analysis_of
from lanescope.diagnose.run.critical_path import CriticalPath, critical_path
from lanescope.diagnose.run.waiting import WaitedFor, Waiting
from lanescope.diagnose.run.wording import named, queue_name, short
from lanescope.replay.derived import derived
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import NO_TIME, CommandFlag, CommandKind
from lanescope.trace.table import NONE
from lanescope.wording.units import duration

__all__ = ["Cause", "Causes", "CriticalPath", "WaitedFor", "causes_of"]


@dataclass
class Cause:
    """An arrow leads from `from_ns`, on `command` or else on `call`, to the command's start."""

    kind: WaitedFor
    sentence: str
    command: int = NONE
    call: int = NONE
    from_ns: int = NO_TIME

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind.name.lower(),
            "message": self.sentence,
            "command": None if self.command == NONE else self.command,
            "call": None if self.call == NONE else self.call,
        }


class Causes:
    def __init__(self, run: Analysis) -> None:
        self._run, self._waiting = run, Waiting(run)
        self._critical_path = critical_path(self._waiting)

    def explain(self, command: int) -> Cause:
        run = self._run
        if run.trace.source == Source.SIMULATED:
            return Cause(WaitedFor.NOTHING, "It was simulated, so it had nothing to wait for.")
        if not run.timed[command]:
            if run.commands.flags[command] & CommandFlag.UNKNOWN_OUTCOME:
                why = "It was never seen to end"
            elif run.is_work[command]:
                why = "It has no timestamps that can be trusted"
            else:
                why = "It only orders other commands"
            return Cause(WaitedFor.NOTHING, f"{why}, so its start is not explained.")
        kind, other = WaitedFor(self._waiting.kind[command]), int(self._waiting.command[command])
        if other == NONE:
            return self._from_host(command, kind)
        from_ns = int(run.commands.end_ns[other])
        return Cause(kind, self._after_command(command, kind, other), other, NONE, from_ns)

    def _after_command(self, command: int, kind: WaitedFor, other: int) -> str:
        run = self._run
        it, start_ns = named(run, other), int(run.commands.start_ns[command])
        ready_ns = int(self._waiting.ready_ns[command])
        gap_ns = max(start_ns - int(run.commands.end_ns[other]), 0)
        then = f"It started {duration(gap_ns)} after that."
        ready = "It was ready"
        if ready_ns != NO_TIME:
            ready += f" for {duration(start_ns - ready_ns)}"
        match kind:
            case WaitedFor.QUEUE:
                return (
                    f"It waited on {queue_name(run, command)} for {it}, ahead of it, to end. {then}"
                )
            case WaitedFor.EVENT if run.commands.kind[other] == CommandKind.HOST_EVENT:
                return f"It waited for the host to set an event (#{other}). {then}"
            case WaitedFor.EVENT:
                return f"An event or a barrier held it until {it} had ended. {then}"
            case WaitedFor.ENGINE:
                return f"{ready}, but its engine was running {it}. {then}"
            case WaitedFor.DEVICE:
                return f"{ready}, but the device was full until {it} ended. {then}"
        if other == run.gate[command]:
            return f"{ready} after {it} had ended. {self._unexplained(command)}"
        unseen = "" if run.recorded else ", or an event that this trace leaves out"
        return (
            f"{ready}, and started as {it} ended. Nothing that we can see orders them: it may be "
            f"the driver{unseen}."
        )

    def _from_host(self, command: int, kind: WaitedFor) -> Cause:
        run, calls = self._run, self._run.trace.calls
        call, handed_ns = int(run.commands.call[command]), int(run.order.handed_ns[command])
        if handed_ns == NO_TIME:
            return Cause(kind, "The trace does not show when it was submitted, or what held it.")
        submitted = "submitted it" if call == NONE else f"called {self._call_name(call)}"
        delay = duration(max(int(run.commands.start_ns[command]) - handed_ns, 0))
        if kind == WaitedFor.NOTHING:
            text = f"It started {delay} after the host {submitted}. {self._unexplained(command)}"
            kind = WaitedFor.HOST if self._waiting.unflushed[command] else kind
            return Cause(kind, text, NONE, call, handed_ns)
        text = f"It waited for the host, which {submitted} {delay} before it started."
        if (holder := self._waiting.holding_call[command]) != NONE:
            if (awaited := self._waiting.awaited[holder]) != NONE:
                doing = f", waiting for {named(run, awaited)},"
            else:
                doing = f" for {duration(calls.end_ns[holder] - calls.start_ns[holder])},"
            text += (
                f" The host had been in {self._call_name(holder)}{doing} until "
                f"{duration(handed_ns - calls.end_ns[holder])} before that."
            )
        return Cause(kind, text, NONE, call, handed_ns)

    def _unexplained(self, command: int) -> str:
        if self._run.stalled[command]:
            return "The driver kept the host in that call, as when it first allocates or copies."
        if self._waiting.unflushed[command]:
            return "For most of that time it was queued but not submitted, as before a flush."
        if self._run.is_kernel[command]:
            return "Nothing that we can see held it: a driver may compile or page in at a launch."
        return "Nothing that we can see held it: a driver may allocate a buffer at its first use."

    def _call_name(self, call: int) -> str:
        return short(self._run.trace.name(self._run.trace.calls.name[call]))

    def critical_path(self) -> CriticalPath:
        return self._critical_path


@derived()
def causes_of(trace: Trace) -> Causes:
    """The first call does the work, in n log n time; all questions are quick after it."""
    return Causes(analysis_of(trace))
