"""What a crash or a hang left open: commands never seen to end, and calls that never returned."""

from typing import Any

import numpy as np

from lanescope.evidence.problems import NeverEnded, NeverRan
from lanescope.trace.api_trace import NO_TIME, CommandFlag, CommandKind, Problem
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.phrases import first_of

_NAMED = 6  # queues, commands on each, and calls
_LONGEST_NAME = 60


class Unfinished:
    def __init__(self, trace: Trace) -> None:
        self._trace, commands = trace, trace.commands
        rows = np.flatnonzero(commands.has(CommandFlag.UNKNOWN_OUTCOME))
        orders = np.isin(commands.kind[rows], (CommandKind.MARKER, CommandKind.BARRIER))
        self.commands: Ints = rows[~orders]
        """In the order of submission, less markers and barriers."""
        first = np.unique(commands.queue[self.commands], return_index=True)[1]
        self.firsts: Ints = self.commands[np.sort(first)]
        """The first of each queue."""
        open_ended = (trace.calls.end_ns == NO_TIME) & (trace.calls.start_ns != NO_TIME)
        self.calls: Ints = np.flatnonzero(open_ended & trace.has_every_call)
        """Only a recording's: another profiler may give a call no length."""

    def sentences(self) -> list[str]:
        """One for each queue, and one for the calls."""
        found = [self._of_queue(int(first)) for first in self.firsts[:_NAMED]]
        if len(self.firsts) > _NAMED:
            found.append(f"So it is on {len(self.firsts) - _NAMED:,} more of the queues.")
        if len(self.calls):
            names = [self._call_name(call) for call in self.calls[:_NAMED]]
            found.append(f"{first_of(names, len(self.calls))} never returned.")
        return found

    @staticmethod
    def is_told_by(problem: Problem) -> bool:
        """Whether it is the one in which a tracer or an importer counts these commands."""
        return problem.is_of(NeverEnded, NeverRan)

    def to_json(self) -> dict[str, Any]:
        commands, firsts = self._trace.commands, set(self.firsts.tolist())
        return {
            "commands": [
                {
                    "id": command,
                    "kind": CommandKind(commands.kind[command]).name.lower(),
                    "name": self._trace.command_name(command),
                    "queue": None if queue == NONE else queue,
                    "first_on_queue": command in firsts,
                }
                for command, queue in zip(
                    self.commands.tolist(), commands.queue[self.commands].tolist(), strict=True
                )
            ],
            "calls": [{"id": call, "name": self._call_name(call)} for call in self.calls.tolist()],
        }

    def _of_queue(self, first: int) -> str:
        trace = self._trace
        queue = trace.commands.queue[first]
        later = self.commands[trace.commands.queue[self.commands] == queue][1:]
        where = "" if queue == NONE else f" on {trace.queues[queue].name or f'queue {queue}'}"
        text = f"{self._named(first)}{where} was never seen to end"
        if not len(later):
            return f"{text}."
        names = [self._named(command) for command in later[:_NAMED]]
        return f"{text}, nor after it {first_of(names, len(later))}."

    def _named(self, command: int) -> str:
        return f"{self._trace.command_name(command)[:_LONGEST_NAME] or 'command'} (#{command})"

    def _call_name(self, call: int) -> str:
        return self._trace.name(self._trace.calls.name[call])
