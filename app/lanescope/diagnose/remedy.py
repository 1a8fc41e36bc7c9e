"""What a finding's fix would do to the schedule. `what_if` plays it out."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(eq=False)
class Cut:
    """These stretches of time would not be spent."""

    from_ns: NDArray[np.int64]
    to_ns: NDArray[np.int64]
    shortens: bool = False  # they lie inside the finding's own commands


@dataclass(eq=False)
class Overlap:
    """In these stretches, each command would start once it had its inputs and room to run."""

    device: NDArray[np.int64]
    from_ns: NDArray[np.int64]
    to_ns: NDArray[np.int64]
    keeps_events: bool = True
    least_share: float = 0  # of the device, for a kernel: 1/2 where there are two engines
    copies_only: bool = False  # kernels stay one by one, and buffers are doubled
    pinned: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # stay put
