"""What the cost model says of a dispatch. All of it is modelled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lanescope.evidence.cost import InstructionClass, Limit

Floats = NDArray[np.float64]


class Timing(NamedTuple):
    """What `limits` and `counted` give: in ticks, and with no launch."""

    ticks: float
    limits: dict[Limit, float]
    code_limits: dict[Limit, Floats]
    instructions: dict[InstructionClass, Floats]
    l2_bytes: float
    dram_bytes: float


@dataclass(frozen=True, eq=False)
class Cost:
    """Of the work-groups that were simulated. Arrays have an element for each row of the code."""

    time_ns: int
    cycles: int  # of that time, less the launch; the dispatch's ticks where the device counts them
    limits: dict[Limit, float]  # the ns that each would take alone, of those that the device has
    code_ns: Floats  # each instruction's share of the time, less the launch
    code_limits: dict[Limit, Floats]  # each instruction's ns of the limits that it bears on
    code_instructions: Floats  # of the machine, counted once for each subgroup
    instructions: dict[InstructionClass, int]  # the same, by class
    l2_bytes: int
    dram_bytes: int
    busy_share: float  # of the compute units' time; the rest is the tail, and units with no work
    is_checked: bool  # whether the device's figures were measured, and the model held to it

    @property
    def bound_by(self) -> Limit:
        return max(self.limits, key=self.limits.__getitem__)
