"""The counters that explain a kernel's limits. Each is a row here, and an entry of `counters`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lanescope.devices.sites import sites_of
from lanescope.diagnose.kernel.metrics import lane_metrics
from lanescope.evidence.cost import InstructionClass, Limit
from lanescope.replay.machine import theoretical_occupancy
from lanescope.sim.cost.model import cost_of
from lanescope.trace.lanes import AccessKind, Dispatch, Space
from lanescope.wording.dialects import Dialect
from lanescope.wording.units import amount, percentage, size


class Counter(NamedTuple):
    key: str
    name: str  # with the fields of a `Dialect` in braces
    show: Callable[[float], str]
    bears_on: tuple[Limit, ...]
    more_is_better: bool = False

    def title(self, dialect: Dialect) -> str:
        return self.name.format(**dialect._asdict())


_CACHES, _ISSUE, _LATENCY = (Limit.L1, Limit.L2), (Limit.ISSUE,), (Limit.LATENCY,)
COUNTERS = (
    Counter("work_groups", "{work_group}s", amount, (Limit.GROUP_STARTS,)),
    Counter("instructions", "instructions issued", amount, _ISSUE + _LATENCY),
    Counter("integer_instructions", "integer instructions", amount, _ISSUE),
    Counter("special_instructions", "special functions", amount, _ISSUE),
    Counter("double_instructions", "doubles", amount, _ISSUE),
    Counter("simt_efficiency", "lanes active", percentage, _ISSUE, True),
    Counter("global_load_sectors", "sectors loaded", amount, (*_CACHES, Limit.DRAM)),
    Counter("global_store_sectors", "sectors stored", amount, (*_CACHES, Limit.DRAM)),
    Counter("dram_bytes", "memory traffic", size, (Limit.DRAM,)),
    Counter("local_instructions", "{local_memory} instructions", amount, (Limit.LOCAL,)),
    Counter("bank_conflicts", "bank conflicts", amount, (Limit.LOCAL,)),
    Counter("global_atomics", "global atomics", amount, (Limit.ATOMICS,)),
    Counter("occupancy", "occupancy limit", percentage, _LATENCY, True),
    Counter("busy_share", "{compute_unit}s busy", percentage, _ISSUE + _LATENCY, True),
)


def counters(dispatch: Dispatch) -> dict[str, float]:
    """Instructions are those that a compiler would leave, counted once for each subgroup."""
    metrics, cost, sites = lane_metrics(dispatch), cost_of(dispatch), sites_of(dispatch)
    is_global = np.array([each.space == Space.GLOBAL for each in dispatch.allocations], np.bool_)
    is_atomic = (sites.kind >= AccessKind.ATOMIC_READ) & (sites.kind <= AccessKind.ATOMIC_UPDATE)
    return {
        "work_groups": len(dispatch.residency),
        "instructions": sum(cost.instructions.values()),
        "integer_instructions": cost.instructions.get(InstructionClass.INTEGER, 0),
        "special_instructions": cost.instructions.get(InstructionClass.SPECIAL, 0),
        "double_instructions": cost.instructions.get(InstructionClass.DOUBLE, 0),
        "simt_efficiency": metrics.simt_efficiency,
        "global_load_sectors": metrics.global_load_sectors,
        "global_store_sectors": metrics.global_store_sectors,
        "dram_bytes": cost.dram_bytes,
        "local_instructions": cost.instructions.get(InstructionClass.LOCAL, 0),
        "bank_conflicts": metrics.bank_conflicts,
        "global_atomics": int(sites.accesses[is_atomic & is_global[sites.allocation]].sum()),
        "occupancy": theoretical_occupancy(dispatch),
        "busy_share": cost.busy_share,
    }
