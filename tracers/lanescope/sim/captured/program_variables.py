"""What program-scope variables hold as each launch starts.

Level Zero tells where exported ones are, so those have snapshots. Others are known from their
initialisers, and from the replays of the launches that wrote them. After any other launch that may
write one, it counts as never written.
"""

from collections import defaultdict, deque
from copy import deepcopy

import numpy as np

from lanescope.sim.interpreter.decode.variables import variable_name
from lanescope.sim.job import Buffer
from lanescope.spirv.module import Module
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.captures import Capture
from lanescope.trace.derived import derived
from lanescope.trace.joins import follow
from lanescope.trace.model import Trace

_SAME_MEMORY = ("OpBitcast", "OpCopyObject", "OpPtrCastToGeneric", "OpGenericCastToPtr")
_HOST_WRITE = "clEnqueueWriteGlobalVariableINTEL"


class ProgramVariables:
    """For one program. Launches should be asked for in the order in which they ran."""

    def __init__(self, trace: Trace, program: int, module: Module) -> None:
        self._trace, self._program, self._module = trace, program, module
        self._types = {
            each.result: pointer.pointee
            for each in module.variables
            if (pointer := module.types[each.type]).storage == "CrossWorkgroup"
            and pointer.pointee
            and not module.built_in(each.result)
        }
        self._values: dict[str, Buffer] = {}
        self._to_come = self._users()
        self._turn = -1

    def __bool__(self) -> bool:
        return bool(self._types)

    def before(self, command: int) -> dict[str, Buffer]:
        """Copies, for a job. It adds those that still have their initial values."""
        if not self._types:
            return {}
        turn = self._trace.steps.turn
        if turn[command] <= self._turn:
            self._values, self._to_come, self._turn = {}, self._users(), -1
        while self._to_come and turn[self._to_come[0]] < turn[command]:
            self._forget(skipped := self._to_come.popleft())
            self._turn = int(turn[skipped])
        return deepcopy(self._values)

    def captured(self, capture: Capture, buffers: list[Buffer]) -> dict[str, Buffer]:
        """Those of a job's buffers that are snapshots of the module's own variables."""
        module, names = self._module, {}
        for each in self._types:
            exported = module.decoration(each, "LinkageAttributes") or [module.names.get(each)]
            names[exported[0]] = variable_name(module, each)
        pairs = zip(capture.snapshots, buffers, strict=True)
        return {names[s.variable]: buffer for s, buffer in pairs if s.variable in names}

    def replayed(self, command: int, values: dict[str, Buffer]) -> None:
        """Takes what a whole and faithful replay left."""
        if self._to_come and self._to_come[0] == command:
            self._values, self._turn = values, int(self._trace.steps.turn[self._to_come.popleft()])

    def _users(self) -> deque[int]:
        if not self._types:
            return deque()
        trace, commands = self._trace, self._trace.commands
        users = follow(commands.shape, trace.shapes.program) == self._program
        if _HOST_WRITE in trace.names:
            users |= commands.name == trace.names.index(_HOST_WRITE)
        return deque(sorted(np.flatnonzero(users).tolist(), key=trace.steps.turn.__getitem__))

    def _forget(self, command: int) -> None:
        written = set(self._types)
        if self._trace.commands.kind[command] == CommandKind.KERNEL:
            written &= _may_write(self._module, self._trace.command_name(command))
        for variable in written:
            name, size = variable_name(self._module, variable), self._types[variable].size
            self._values[name] = Buffer(name, np.zeros(size, np.uint8), np.zeros(size, np.bool_))


@derived()
def _may_write(module: Module, kernel: str) -> set[int]:
    """The variables that it does more with than load from. All, if it can find a pointer in one."""
    everything = {each.result for each in module.variables}
    entries = [each for each in module.entry_points if each.name == kernel]
    if not entries:
        return everything
    into: defaultdict[int, set[int]] = defaultdict(set, {each: {each} for each in everything})
    written = set()
    for each in (*module.constants, *module.code_of(entries[0])):
        used = set().union(*(into[value] for value in each.used))
        if each.op in _SAME_MEMORY or "AccessChain" in each.op:
            into[each.result] = used
        elif each.op != "OpLoad":
            written |= used
        elif used and module.types[each.type].scalar.kind in ("pointer", "struct"):
            return everything
    return written
