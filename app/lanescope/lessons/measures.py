"""What a lesson can ask of a run: figures by name, such as `efficiency` or `value(out[3])`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.findings import all_findings
from lanescope.diagnose.kernel.metrics import Metrics, lane_metrics
from lanescope.diagnose.summary import summarise
from lanescope.replay.history import bytes_at, history
from lanescope.replay.listing import instruction
from lanescope.replay.machine import theoretical_occupancy
from lanescope.replay.memory import Memory, memory_at
from lanescope.replay.regions import find_element, find_layout
from lanescope.replay.values import values_at
from lanescope.sim import simulator
from lanescope.sim.cost.model import cost_of
from lanescope.sim.launch.model import Launch
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(eq=False)
class Run:
    """A trace, and where in it the learner is. Lane figures are those of its last dispatch."""

    trace: Trace
    step: int = 0
    lane: int = 0
    launch: Launch | None = None  # that made the trace

    @property
    def dispatch(self) -> Dispatch:
        if not self.trace.dispatches:
            raise InputError("this run has no lanes")
        return self.trace.dispatches[-1]

    @property
    def metrics(self) -> Metrics:
        return lane_metrics(self.dispatch)

    @cached_property
    def findings(self) -> list[Finding]:
        return all_findings(self.trace)

    @property
    def own_step(self) -> int:
        step = self.step - self.trace.steps.before(self.dispatch.command)
        return min(max(step, 0), self.dispatch.step_count)


def _value(run: Run, element: str) -> float:
    found = find_element(run.trace, element)
    value = found.value(bytes_at(run.trace, found.address))
    if value is None:
        raise InputError(f"{element} was never written")
    return value


def _buffer(run: Run, name: str) -> Memory:
    return memory_at(run.trace, find_layout(run.trace, name).region, run.trace.steps.count)


def _kernel_writes(run: Run, name: str) -> NDArray[Any]:
    """Counts the writes to each element of a buffer, or to the one that is named."""
    if "[" not in name:
        return _buffer(run, name).write_counts
    writes = history(run.trace, find_element(run.trace, name).address)
    return np.array([sum(write.lane != NONE for write in writes)])


def _last_writer(run: Run, element: str) -> float:
    writes = history(run.trace, find_element(run.trace, element).address)
    if not writes or (item := writes[-1].item) is None:
        raise InputError(f"no work-item wrote {element}")
    return item[0]


def _variable(run: Run, name: str) -> float:
    found = values_at(run.dispatch, run.own_step, run.lane).variables
    value = next((each.value for each in found if each.name == name), None)
    if not isinstance(value, int | float):
        raise InputError(f"{name} has no number in the work-item in focus, at this step")
    return value


def _at(run: Run, text: str) -> float:
    code = simulator.detail_at(run.dispatch, run.own_step).code_at(run.own_step)
    return code != NONE and " ".join(text.split()) in instruction(run.dispatch, code)


def _resident(run: Run, _: str) -> float:
    seats = run.dispatch.residency
    return int(
        np.count_nonzero((seats.start_tick if run.dispatch.summary else seats.from_step) == 0)
    )


def _time_ns(run: Run, _: str) -> float:
    """The modelled time. Unlike cycles, it can be compared between devices."""
    return sum(cost_of(each).time_ns for each in run.trace.dispatches)


def _span_ms(run: Run, _: str) -> float:
    commands = run.trace.commands
    kernels = commands.take(commands.timed() & (commands.kind == int(CommandKind.KERNEL)))
    return float(kernels.end_ns.max() - kernels.start_ns.min()) / 1e6 if len(kernels) else 0


Measure = Callable[[Run, str], float]
"""From a run, and the text in the brackets after its name."""

MEASURES: dict[str, Measure] = {
    "items": lambda run, _: run.dispatch.geometry.item_count,
    "groups": lambda run, _: run.dispatch.geometry.group_count,
    "units": lambda run, _: run.dispatch.units,
    "units_used": lambda run, _: len(np.unique(run.dispatch.residency.unit)),
    "lanes": lambda run, _: run.dispatch.geometry.width,
    "resident": _resident,
    "groups_per_unit": lambda run, _: run.dispatch.groups_per_unit,
    "local_bytes": lambda run, _: run.dispatch.local_bytes,
    "occupancy": lambda run, _: 100 * theoretical_occupancy(run.dispatch),
    "steps": lambda run, _: run.trace.steps.count,
    "ticks": lambda run, _: sum(each.ticks for each in run.trace.dispatches),
    "cycles": lambda run, _: sum(cost_of(each).cycles for each in run.trace.dispatches),
    "time_ns": _time_ns,
    "issued": lambda run, _: run.metrics.issued,
    "efficiency": lambda run, _: 100 * run.metrics.simt_efficiency,
    "sectors": lambda run, _: run.metrics.sectors_per_request or 0,
    "load_sectors": lambda run, _: run.metrics.global_load_sectors,
    "store_sectors": lambda run, _: run.metrics.global_store_sectors,
    "conflicts": lambda run, _: run.metrics.bank_conflicts,
    "flops": lambda run, _: run.metrics.flops,
    "bytes": lambda run, _: run.metrics.global_bytes,
    "stopped": lambda run, _: bool(run.dispatch.stopped),
    "faults": lambda run, _: sum(fault.count for fault in run.dispatch.faults),
    "errors": lambda run, _: sum(each.severity is Severity.ERROR for each in run.findings),
    "findings": lambda run, kind: sum(kind in ("", each.kind) for each in run.findings),
    "value": _value,
    "sum": lambda run, name: float(np.sum(_buffer(run, name).values, dtype=np.float64)),
    "writes": lambda run, name: int(_kernel_writes(run, name).sum()),
    "written": lambda run, name: int(np.count_nonzero(_kernel_writes(run, name))),
    "last_writer": _last_writer,
    "focus": lambda run, _: run.dispatch.geometry.item(run.lane)[0],
    "at": _at,
    "variable": _variable,
    "concurrency": lambda run, _: summarise(run.trace).max_kernel_concurrency,
    "span_ms": _span_ms,
}
