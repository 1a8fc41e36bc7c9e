"""The `Engine` that runs in the compiled core."""

from collections.abc import Sequence

from lanescope.sim.core.running import Core
from lanescope.sim.core.sharing import summarised
from lanescope.sim.core.tables import record_of
from lanescope.sim.engine import Checkpoint, Outcome, Watch, Work
from lanescope.trace.lanes import Dispatch, Space
from lanescope.trace.table import NONE


class CompiledEngine:
    def summarise(self, work: Work) -> Outcome:
        return summarised(work)

    def record(self, work: Work, steps: range) -> Dispatch:
        first = max(steps.start, 1)
        with Core(work, first_logged=first, last_step=steps[-1], logs_barriers=True) as core:
            core.run()
            return record_of(core)

    def watch(self, work: Work, watched: Sequence[Watch]) -> Dispatch:
        reads = any(each.reads for each in watched)
        with Core(work, watched, watches_only=True, logs_barriers=reads) as core:
            core.run()
            return record_of(core, has_copies=reads)

    def checkpoint(self, work: Work, step: int) -> Checkpoint:
        program = work.program
        with Core(work, checkpoint=max(step, 1)) as core:
            core.run()
            return Checkpoint(
                core.state.steps,
                {register: core.register(register) for register in core.encoded.kept},
                {
                    row: core.memory(row)
                    for row, each in enumerate(program.allocations)
                    if each.space in (Space.PRIVATE, Space.LOCAL)
                },
                {
                    segment.code: visits
                    for segment, visits in zip(program.segments, core.visits, strict=True)
                    if (visits != NONE).any()
                },
            )
