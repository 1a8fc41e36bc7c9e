"""What one launch of a kernel costs: the data of the Cost view, and of its twin in `report`."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np

from lanescope.devices.model import device_of
from lanescope.diagnose.cost.counters import counters
from lanescope.diagnose.cost.lines import LineCost, line_costs
from lanescope.diagnose.finding import Finding, Severity
from lanescope.diagnose.kernel.context import KernelContext
from lanescope.evidence.cost import Limit
from lanescope.evidence.kernel import KernelSaving
from lanescope.sim.cost.model import cost_of
from lanescope.sim.cost.result import Cost
from lanescope.sim.cost.roofline import Roofline, roofline
from lanescope.trace.errors import InputError
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.wording.dialects import Dialect
from lanescope.wording.names import short
from lanescope.wording.phrases import first_of

_NAMES_LISTED = 12


@dataclass(frozen=True)
class Measured:
    time_ns: int
    device: str
    is_disturbed: bool = False  # by capturing
    is_wrong: bool = False  # it was run to be timed, and its output differed


@dataclass(frozen=True, eq=False, repr=False)
class KernelCost:
    trace: Trace
    dispatch: Dispatch
    cost: Cost
    counters: dict[str, float]  # by the keys of `counters.COUNTERS`
    lines: list[LineCost]  # the costliest first
    roofline: Roofline
    measured: Measured | None
    findings: list[Finding]  # errors, then by falling saving
    dialect: Dialect

    @property
    def device(self) -> str:
        """The name of the model."""
        return device_of(self.dispatch).name

    @property
    def is_whole(self) -> bool:
        """If not, the modelled time is of a part of the launch, and compares with nothing."""
        return self.dispatch.has_every_group and not self.dispatch.stopped

    @property
    def limits(self) -> list[tuple[Limit, float]]:
        """The nanoseconds that each would take alone, the greatest first."""
        return sorted(self.cost.limits.items(), key=lambda each: -each[1])

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == Severity.ERROR]

    @property
    def waste(self) -> list[Finding]:
        """Those that would save time, or of which the model cannot say."""
        return [f for f in self.findings if f.severity != Severity.ERROR and not f.saves_nothing]

    @property
    def harmless(self) -> list[Finding]:
        return [each for each in self.findings if each.saves_nothing]

    def to_json(self) -> dict[str, Any]:
        cost, roofs, measured = self.cost, self.roofline, self.measured
        return {
            "kernel": self.dispatch.kernel,
            "command": self.dispatch.command,
            "device": self.device,
            "device_is_checked": cost.is_checked,
            "whole": self.is_whole,
            "modelled_ns": cost.time_ns,
            "measured_ns": measured and measured.time_ns,
            "measured_on": measured and measured.device,
            "bound_by": cost.bound_by.value,
            "limits_ns": {limit.value: round(ns) for limit, ns in self.limits},
            "lines": [each.to_json() for each in self.lines],
            "counters": self.counters,
            "roofline": {
                "counts": "flops" if roofs.counts_flops else "instructions",
                "intensity": roofs.intensity,
                "rate": roofs.rate,
                "roof": roofs.roof,
                "peak": roofs.peak,
                "bandwidth_gb_s": roofs.bandwidth,
            },
            "findings": [
                {"id": each.id, "kind": each.kind, "line": each.line, "saves": saved_share(each)}
                for each in self.findings
            ],
        }


def kernel_cost(trace: Trace, dispatch: Dispatch, findings: Iterable[Finding]) -> KernelCost:
    """`findings` are the trace's. It may run a few work-groups again."""
    own = (
        each
        for each in findings
        if each.kernel == dispatch.kernel and dispatch.command in np.asarray(each.commands)
    )
    return KernelCost(
        trace,
        dispatch,
        cost_of(dispatch),
        counters(dispatch),
        line_costs(dispatch),
        roofline(dispatch),
        _measured(trace, dispatch.command),
        sorted(own, key=lambda f: (f.severity != Severity.ERROR, -(saved_share(f) or 0))),
        KernelContext(trace, dispatch).dialect,
    )


def saved_share(finding: Finding) -> float | None:
    """Of its kernel's time; None if the model cannot say."""
    return next((each.share for each in finding.caveats if isinstance(each, KernelSaving)), None)


def chosen_launches(trace: Trace, commands: Iterable[int], choice: str = "*") -> list[int]:
    """Of these launches, the longest of each kernel that matches a glob; or the one '#4' names."""
    names = {command: trace.command_name(command) for command in commands}
    by_kernel: dict[tuple[str, int], list[int]] = {}  # One name may be built from several sources.
    for command, name in names.items():
        if choice in (f"#{command}", name) or fnmatchcase(name, choice) or choice == short(name):
            by_kernel.setdefault((name, int(trace.code_numbers[command])), []).append(command)
    if not names:
        raise InputError("no kernel has lanes: record with --capture '*', and replay the trace")
    if not by_kernel:
        raise InputError(f"no kernel with lanes is {choice}; there are: {names_of(trace, names)}")
    lasted_ns = np.where(trace.commands.timed(), trace.commands.end_ns - trace.commands.start_ns, 0)
    return [max(each, key=lasted_ns.__getitem__) for each in by_kernel.values()]


def names_of(trace: Trace, commands: Iterable[int]) -> str:
    names = list(dict.fromkeys(short(trace.command_name(each)) for each in commands))
    return first_of(names[:_NAMES_LISTED], len(names))


def _measured(trace: Trace, command: int) -> Measured | None:
    commands = trace.commands.take(slice(command, command + 1))
    if not trace.has_measured_times or not commands.timed()[0]:
        return None
    time_ns = int(commands.end_ns[0] - commands.start_ns[0])
    return Measured(time_ns, trace.device_of(command).name, trace.timing_disturbed)
