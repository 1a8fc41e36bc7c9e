"""A recorded dispatch's program, decoded again with nothing optimised away."""

from functools import cached_property

import numpy as np

from lanescope.sim.interpreter.bindings import specialised
from lanescope.sim.interpreter.decode.lower import decode
from lanescope.sim.interpreter.decode.optimise import note_reads_and_writes
from lanescope.spirv.reader import read_module
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch


class Decoded:
    def __init__(self, dispatch: Dispatch) -> None:
        if not dispatch.module:
            raise InputError(
                f"the trace does not hold {dispatch.kernel}'s code, so it has no values"
            )
        sources = {source.name: source.text for source in dispatch.sources}
        module = read_module(dispatch.module, dispatch.module_name, sources)
        self.dispatch = dispatch
        self.module = specialised(module, dispatch.specialisation)
        self.program = program = decode(self.module, dispatch)
        same = np.array_equal(program.code.listing_line, dispatch.code.listing_line)
        if not same or len(program.allocations) != len(dispatch.allocations):
            raise InputError(
                f"the trace's steps do not fit its copy of {dispatch.kernel}; simulate it again "
                "to see its values"
            )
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
        """The segments that write each register."""
        found: dict[int, list[int]] = {}
        for index, segment in enumerate(self.program.segments):
            for register in segment.writes:
                found.setdefault(register, []).append(index)
        return found
