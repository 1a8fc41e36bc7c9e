"""What probes measured of a launch, on the device that it was rerun on."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.saved import AnyEvidence
from lanescope.trace.table import NONE, Column, Table
from lanescope.trace.verdict import Agreement

WIDTH = 32
"""The lanes of a subgroup, on every device that has probes."""
MOST_UNITS = 1024
MOST_TOGETHER = 16


class MeasuredGroups(Table):
    """Work-groups in order, x fastest. Time 0 is the first start of all that ran together."""

    unit = Column(np.int16)
    start_ns = Column(np.int64)
    end_ns = Column(np.int64)


class MeasuredLines(Table):
    """Source lines that have instructions. The row with no file has those of no line."""

    file = Column(np.int16, into="files")
    line = Column(np.int32)
    executions = Column(np.int64)  # by subgroups, of its busiest block in each inlined copy
    issued = Column(np.int64)  # PTX instructions, counted once for each subgroup


@dataclass
class ProbedRun:
    """One kind of probe, which has runs of its own."""

    failure: AnyEvidence | None = None  # why it measured nothing
    duration_ns: int = 0  # the median, with the launch running alone
    registers: int = 0
    output: Agreement | None = None  # against the runs without probes


@dataclass(eq=False)
class Measurement:
    """The kernel's registers and work-group size are in its row of `Shapes`."""

    command: int
    duration_ns: int = 0  # alone and without probes
    timing: ProbedRun = field(default_factory=ProbedRun)
    counting: ProbedRun = field(default_factory=ProbedRun)
    group_count: int = 0  # `groups` may have only the first of them
    groups: MeasuredGroups = field(default_factory=MeasuredGroups)
    together: list[int] = field(default_factory=list)  # the commands of its joint run, if any
    together_failure: AnyEvidence | None = None  # why it had none, though it might overlap
    files: list[str] = field(default_factory=list)  # as its program's #line directives name them
    lines: MeasuredLines = field(default_factory=MeasuredLines)
    lanes: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    """For each of `lines`, `WIDTH` counts: of its `issued`, those in which each lane was active."""

    def renumbered(self, rows: NDArray[np.int64]) -> "Measurement":
        """For a trace in which each command has this row, or is gone."""
        together = [row for row in rows[self.together].tolist() if row != NONE]
        return replace(self, command=int(rows[self.command]), together=together)

    @property
    def is_sound(self) -> bool:
        """Whether every probed run took place, and none was seen to change the output."""
        runs = self.timing, self.counting
        failed = self.together_failure or any(each.failure for each in runs)
        return not failed and all(each.output is not Agreement.DIFFERENT for each in runs)
