"""What a user may choose about a replay."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lanescope.devices.model import DeviceModel
from lanescope.sim.comparer.tolerances import Rule, Tolerance
from lanescope.sim.job import DEFAULT_MAX_BYTES, DEFAULT_SCHEDULE
from lanescope.trace.images import Texel


@dataclass
class ReplayOptions:
    commands: Sequence[int] | None = None  # by default every captured one
    device: DeviceModel | None = None  # by default the nearest to the real one
    schedule: str = DEFAULT_SCHEDULE
    seed: int = 0
    registers: int | None = None  # by default the driver's count, or else an estimate
    local_size: Sequence[int] = ()  # for dispatches that left it to the driver
    groups: Sequence[int] | None = None  # only these work-groups, numbered with x fastest
    element: tuple[str, int | Texel] | None = None  # only the one that wrote this; by name
    tolerance: Tolerance = field(default_factory=Tolerance)
    rules: tuple[Rule, ...] = ()  # for some kernels or parameters, in its place
    max_steps: int | None = None  # for each dispatch
    max_bytes: int = DEFAULT_MAX_BYTES  # for all together, if it is given
