"""Why each command started when it did, and the critical path that those causes make."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from lanescope.diagnose.run.analysis import Analysis, analysis_of
from lanescope.diagnose.run.graph import path_to, pick
from lanescope.diagnose.run.intervals import Moments
from lanescope.diagnose.run.wording import named, queue_name, short
from lanescope.replay.arrays import Bools, Ints
from lanescope.replay.derived import derived
from lanescope.trace.model import Source, Trace
from lanescope.trace.run import NO_TIME, CommandKind
from lanescope.trace.table import NONE
from lanescope.trace.units import counted, duration

_AT_ONCE_NS = 20_000  # a shorter delay needs no cause
_LAUNCH_NS = 200_000  # a longer one is more than a launch takes
_EDGE_NS = 1_000  # by which a command may seem to start before the one that it waited for ends


class WaitedFor(IntEnum):
    NOTHING = 0  # that we can see
    HOST = 1
    QUEUE = 2
    EVENT = 3
    ENGINE = 4
    DEVICE = 5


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


@dataclass(eq=False)
class CriticalPath:
    """The chain of causes that ends in the last command: shortening others would not help."""

    commands: Ints  # in the order of time
    sentence: str


class Causes:
    """Its arrays have a value for each command."""

    def __init__(self, run: Analysis) -> None:
        self.run = run
        gate_ns, handed_ns = run.end_of(run.gate), run.order.handed_ns
        self._gated: Bools = (run.gate != NONE) & (gate_ns >= handed_ns)
        self._ready_ns = np.maximum(gate_ns, handed_ns)
        self.kind = np.zeros(len(run.commands), np.uint8)
        self.kind[handed_ns != NO_TIME] = WaitedFor.HOST
        self.kind[self._gated] = WaitedFor.EVENT
        self.kind[self._gated & run.gated_by_queue] = WaitedFor.QUEUE
        self.command = np.where(self._gated, run.gate, NONE)
        """The command that it waited for, or NONE."""
        self._held_by_host = np.zeros(len(run.commands), np.bool_)
        self._explain_delays()
        self.kind[~run.timed], self.command[~run.timed] = WaitedFor.NOTHING, NONE

    def _explain_delays(self) -> None:
        """Revises the causes of commands that were ready well before they started."""
        run, work = self.run, self.run.work
        ids = work.ids[work.start_ns - _AT_ONCE_NS > self._ready_ns[work.ids]]
        start_ns, device = run.commands.start_ns[ids], run.device[ids]
        ready_ns = np.maximum(self._ready_ns[ids], np.minimum(start_ns, 0))
        delay_ns = start_ns - ready_ns
        handed_ns = np.maximum(run.order.handed_ns[ids], np.minimum(start_ns, 0))
        unexplained = delay_ns > np.maximum(_LAUNCH_NS, (ready_ns - handed_ns) // 4)
        self.kind[ids[unexplained]] = WaitedFor.NOTHING

        submitted_ns = run.commands.submitted_ns[ids]
        held = ids[(submitted_ns > start_ns - delay_ns // 4) & unexplained]
        self._held_by_host[held] = ~run.stalled[held]

        ends = Moments(work.ids, work.device, work.end_ns)
        own_ns = run.duration_of(ids)
        freed = ends.last_until(device, start_ns + np.minimum(_EDGE_NS, own_ns - 1))
        freed_ns = run.end_of(freed)
        prompt = freed_ns >= start_ns - np.maximum(_AT_ONCE_NS, delay_ns // 4)
        found = prompt & (freed_ns > ready_ns)
        ids, freed = ids[found], freed[found]
        self.command[ids] = freed
        self._held_by_host[ids] = False
        same_engine = (run.engine[ids] == run.engine[freed]) & (run.engine[ids] != NONE)
        self.kind[ids] = np.select(
            [self._was_full(ids, freed), same_engine],
            [WaitedFor.DEVICE, WaitedFor.ENGINE],
            WaitedFor.NOTHING,
        )

    def _was_full(self, ids: Ints, freed: Ints) -> Bools:
        """Whether the kernels that ran until `freed` ended left no room for each command."""
        run, kernels = self.run, self.run.kernels
        if not len(ids):
            return np.zeros(0, np.bool_)
        at = run.work.apart(run.device[ids], run.commands.end_ns[freed] - 1)
        load = np.zeros(len(ids))
        for times_ns, sign in ((kernels.start_ns, 1), (kernels.end_ns, -1)):
            times = run.work.apart(kernels.device, times_ns)
            order = np.argsort(times, kind="stable")
            totals = np.append(0, np.cumsum(run.load.share[kernels.ids[order]]))
            load += sign * totals[times[order].searchsorted(at, "right")]
        on_cpu = np.array([*(device.is_cpu for device in run.trace.devices), False])[
            run.device[ids]
        ]
        # On a CPU a transfer needs a core too.
        needs = np.where(run.is_kernel[ids], run.load.share[ids], on_cpu * 0.01)
        full: Bools = (load > 0) & (load + needs > 1.001)
        return full

    def explain(self, command: int) -> Cause:
        run = self.run
        if run.trace.source == Source.SIMULATED:
            return Cause(WaitedFor.NOTHING, "It was simulated, so it had nothing to wait for.")
        if not run.timed[command]:
            why = "It has no timestamps that can be trusted"
            why = why if run.is_work[command] else "It only orders other commands"
            return Cause(WaitedFor.NOTHING, f"{why}, so its start is not explained.")
        kind, other = WaitedFor(self.kind[command]), int(self.command[command])
        if other == NONE:
            return self._from_host(command, kind)
        from_ns = int(run.commands.end_ns[other])
        return Cause(kind, self._after_command(command, kind, other), other, NONE, from_ns)

    def _after_command(self, command: int, kind: WaitedFor, other: int) -> str:
        run = self.run
        it, start_ns = named(run, other), int(run.commands.start_ns[command])
        gap_ns = max(start_ns - int(run.commands.end_ns[other]), 0)
        then = f"It started {duration(gap_ns)} after that."
        ready = "It was ready"
        if self._ready_ns[command] != NO_TIME:
            ready += f" for {duration(start_ns - int(self._ready_ns[command]))}"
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
        run, calls = self.run, self.run.trace.calls
        call, handed_ns = int(run.commands.call[command]), int(run.order.handed_ns[command])
        if handed_ns == NO_TIME:
            return Cause(kind, "The trace does not show when it was submitted, or what held it.")
        submitted = "submitted it" if call == NONE else f"called {self._call_name(call)}"
        delay = duration(max(int(run.commands.start_ns[command]) - handed_ns, 0))
        if kind == WaitedFor.NOTHING:
            text = f"It started {delay} after the host {submitted}. {self._unexplained(command)}"
            kind = WaitedFor.HOST if self._held_by_host[command] else kind
            return Cause(kind, text, NONE, call, handed_ns)
        text = f"It waited for the host, which {submitted} {delay} before it started."
        wait = self._last_wait[command]
        if wait != NONE:
            text += (
                f" The host had been in {self._call_name(wait)}, waiting for "
                f"{named(run, self._awaited[wait])}, until "
                f"{duration(handed_ns - calls.end_ns[wait])} before that."
            )
        return Cause(kind, text, NONE, call, handed_ns)

    def _unexplained(self, command: int) -> str:
        if self.run.stalled[command]:
            return "The driver kept the host in that call, as when it first allocates or copies."
        if self._held_by_host[command]:
            return "For most of that time it was queued but not submitted, as before a flush."
        return "Nothing that we can see held it: a driver may compile or page in at a launch."

    def _call_name(self, call: int) -> str:
        return short(self.run.trace.name(self.run.trace.calls.name[call]))

    @cached_property
    def _awaited(self) -> Ints:
        """For each call, the last to end of the commands that it waited for; or NONE."""
        run = self.run
        ids = run.work.ids[np.argsort(run.work.end_ns, kind="stable")]
        last = np.full(len(run.trace.calls) + 1, NONE)
        np.maximum.at(last, run.order.known_by[ids], np.arange(len(ids)))
        return pick(ids, last[:-1])

    @cached_property
    def _last_wait(self) -> Ints:
        """The last call in which the thread that submitted it had waited for a command."""
        run, calls = self.run, self.run.trace.calls
        waits = np.flatnonzero(self._awaited != NONE)
        moments = Moments(waits, calls.thread[waits] + 1, calls.end_ns[waits])
        return moments.last_until(pick(calls.thread, run.commands.call) + 1, run.order.handed_ns)

    def critical_path(self) -> CriticalPath:
        return self._critical_path

    @cached_property
    def _critical_path(self) -> CriticalPath:
        run, work = self.run, self.run.work
        if not len(work):
            return CriticalPath(
                work.ids, "No command has timestamps, so there is no critical path."
            )
        through_host = pick(self._awaited, self._last_wait)
        parent = np.where(self.command == NONE, through_host, self.command)
        set_by_host = (parent != NONE) & ~run.timed[parent]
        parent[set_by_host] = through_host[parent[set_by_host]]
        # Whatever the stamps say, a path must lead back in time.
        turn = np.zeros(len(parent), np.int64)
        turn[work.ids[np.argsort(work.start_ns, kind="stable")]] = np.arange(1, len(work) + 1)
        parent[pick(turn, parent, 0) >= turn] = NONE
        path = path_to(int(work.ids[np.argmax(work.end_ns)]), parent)

        start_ns, end_ns = run.commands.start_ns[path], run.commands.end_ns[path]
        gaps_ns = np.maximum(start_ns[1:] - end_ns[:-1], 0)
        on_host = (self.command[path[1:]] == NONE) | set_by_host[path[1:]]
        handed_ns = np.where(set_by_host, run.end_of(self.command), run.order.handed_ns)[path[1:]]
        host_ns = np.clip(np.where(on_host, handed_ns, end_ns[:-1]) - end_ns[:-1], 0, gaps_ns).sum()
        total_ns = end_ns[-1] - start_ns[0]
        lead = ""
        if (lead_ns := start_ns[0] - work.start_ns.min()) > total_ns / 20:
            lead = f" The {duration(lead_ns)} before it went at the host's pace."
        return CriticalPath(
            path,
            f"The critical path has {counted(len(path), 'command')} and takes "
            f"{duration(total_ns)}: {duration(total_ns - gaps_ns.sum())} running, "
            f"{duration(host_ns)} waiting for the host, and {duration(gaps_ns.sum() - host_ns)} in "
            f"the driver.{lead}",
        )


@derived()
def causes_of(trace: Trace) -> Causes:
    """The first call does the work, in n log n time; all questions are quick after it."""
    causes = Causes(analysis_of(trace))
    causes.critical_path()
    return causes
