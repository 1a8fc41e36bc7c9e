"""A recorded dispatch's program, decoded again with nothing optimised away."""

from functools import cached_property

import numpy as np

from lanescope.sim.interpreter.decode.optimise import note_reads_and_writes
from lanescope.sim.interpreter.program import Exit, Role
from lanescope.sim.preparing import module_and_program
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch

MEMORY = -1
"""In place of a register: any memory."""
STORING = (Role.STORE, Role.COPY, Role.ATOMIC)


class Decoded:
    def __init__(self, dispatch: Dispatch) -> None:
        if not dispatch.module:
            raise InputError(
                f"the trace does not hold {dispatch.kernel}'s code, so it has no values"
            )
        self.dispatch = dispatch
        self.module, program = module_and_program(dispatch)
        self.program = program
        note_reads_and_writes(program, keep_all=True)

        self.segment_of = np.zeros(len(program.code), np.int32)
        """For each row of code."""
        self.first_visit_register = len(program.dtypes)
        """From here on, a register for each segment holds `Now.base` when a lane last ran it."""
        for index, segment in enumerate(program.segments):
            self.segment_of[segment.code : segment.code + segment.length] = index
            segment.writes |= {self.first_visit_register + index}
            program.dtypes.append(np.dtype(np.int64))

    @cached_property
    def writers(self) -> dict[int, list[int]]:
        """The segments in whose runs each register, or `MEMORY`, may be written."""
        found: dict[int, set[int]] = {}
        for index, segment in enumerate(self.program.segments):
            stores = [MEMORY] if any(op.role in STORING for op in segment.ops) else []
            for key in (*segment.writes, *stores):
                found.setdefault(key, set()).update(self._carriers[index])
        return {key: sorted(segments) for key, segments in found.items()}

    @cached_property
    def _carriers(self) -> list[set[int]]:
        """For each segment, those with whose runs it is carried out. One that has no steps follows
        the run that leads to it; or if it is a work-group function, precedes the next."""
        segments = self.program.segments
        found = [{index} if each.length else set() for index, each in enumerate(segments)]
        for index, segment in enumerate(segments):
            if segment.exit is Exit.COLLECTIVE:
                found[index + 1].add(index + 2)
            following = list(segment.targets) if segment.length else []
            for target in following:
                if not segments[target].length and index not in found[target]:
                    found[target].add(index)
                    following += segments[target].targets
        return found
