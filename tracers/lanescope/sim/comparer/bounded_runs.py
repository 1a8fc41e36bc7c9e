"""Runs a dispatch again with error bounds, once for each way in which its decisions may lean."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lanescope.sim.engine import Work
from lanescope.sim.engines import chosen_engine
from lanescope.sim.interpreter.decode.error_bounds import add_error_bounds, add_nudges
from lanescope.sim.interpreter.decode.optimise import optimise
from lanescope.sim.interpreter.program import Program
from lanescope.sim.job import Buffer
from lanescope.sim.preparing import decoded_again, fresh_memory
from lanescope.trace.arrays import Bytes, Ints
from lanescope.trace.lanes import Dispatch

_MIXED_RUNS = 6
_LONGEST = 4  # times the first run's steps: a loop that leans towards going on may never end


class Run(NamedTuple):
    """An allocation's bytes afterwards, and at the same places their bounds."""

    values: Bytes
    bounds: Bytes
    is_blind: bool  # its decisions leant even where their bounds tell nothing


class BoundedRuns:
    def __init__(self, dispatch: Dispatch, *, relaxed: bool) -> None:
        self._dispatch, self._relaxed = dispatch, relaxed
        self._programs: dict[bool, list[Program]] = {}  # by whether they lean blindly

    def of(self, allocation: int, groups: Ints) -> Iterator[Run]:
        """The first leans no way, and the blind ones come last."""
        shadow = allocation + len(self._dispatch.allocations)
        for turn, memory in self._ended(self._bounded(), allocation, groups):
            is_blind = turn >= len(self._programs[False])
            yield Run(memory[allocation].data, memory[shadow].data, is_blind)

    def nudged(self, allocation: int, groups: Ints) -> Iterator[Bytes]:
        """Trials with other roundings, and no bounds. The first only does without contraction."""
        program = decoded_again(self._dispatch)
        programs = _leaning(program, add_nudges(program, relaxed=self._relaxed))
        return (memory[allocation].data for _, memory in self._ended(programs, allocation, groups))

    def _ended(
        self, programs: Iterable[Program], allocation: int, groups: Ints
    ) -> Iterator[tuple[int, dict[int, Buffer]]]:
        """Each one's number, and the memory that it leaves. One that does not end is left out."""
        max_steps = None
        for turn, program in enumerate(programs):
            memory = fresh_memory(program)
            if allocation not in memory:
                return
            described = self._dispatch.changed(allocations=program.allocations)
            work = Work(program, described, memory, groups, max_steps)
            outcome = chosen_engine().summarise(work)
            if outcome.stop_reason is None:
                yield turn, memory
            elif max_steps is None:
                return
            max_steps = max_steps or _LONGEST * int(outcome.summary.groups.steps.sum()) + 10_000

    def _bounded(self) -> Iterator[Program]:
        """The blind ones are made only if the others leave a value in doubt."""
        yield from self._with_bounds(blindly=False)
        if len(self._programs[False]) > 1:
            yield from self._with_bounds(blindly=True)[1:]

    def _with_bounds(self, *, blindly: bool) -> list[Program]:
        if blindly not in self._programs:
            program, size = decoded_again(self._dispatch), self._dispatch.geometry.group_size
            leans = add_error_bounds(program, size, relaxed=self._relaxed, blindly=blindly)
            self._programs[blindly] = _leaning(program, leans)
        return self._programs[blindly]


def _leaning(program: Program, leans: list[int]) -> list[Program]:
    optimise(program)
    used = {n for segment in program.segments for op in segment.ops for n in op.inputs}
    leans = [each for each in leans if each in used]
    return [  # An engine knows a program by its list of segments.
        replace(
            program,
            segments=list(program.segments),
            constants=program.constants
            | {n: program.dtypes[n].type(way) for n, way in zip(leans, ways, strict=True)},
        )
        for ways in _ways(len(leans))
    ]


def _ways(count: int) -> list[tuple[int, ...]]:
    """None, all up and all down; then opposite ways, in blocks of 1, 2 and 4."""
    ways = [(way,) * count for way in (0, 1, -1)]
    for run in range(_MIXED_RUNS):
        ways.append(tuple((1 - 2 * ((np.arange(count) >> run // 2) + run & 1)).tolist()))
    return list(dict.fromkeys(ways))
