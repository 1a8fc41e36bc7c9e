"""The figures of a launch that was rerun with probes, beside the simulator's where it has them."""

from dataclasses import dataclass
from math import prod
from typing import Any

import msgspec

from lanescope.devices.nearest import nearest_model
from lanescope.devices.occupancy import Occupancy, occupancy
from lanescope.diagnose.kernel.metrics import Metrics, lane_metrics, line_metrics
from lanescope.replay.residency import residency_of
from lanescope.sim.captured.jobs import shown_names
from lanescope.spirv.includes import files_of
from lanescope.trace.arrays import Ints
from lanescope.trace.derived import derived
from lanescope.trace.measured import WIDTH, Measurement, ProbedRun
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE


@dataclass(frozen=True, eq=False)
class MeasuredLine:
    file: str  # as its program names it
    source: int  # the same as a row of `Dispatch.sources`, or NONE
    line: int
    executions: int
    issued: int
    by_lane: Ints
    simulated: Metrics | None

    @property
    def active(self) -> float:
        """The share of its lanes."""
        return float(self.by_lane.mean()) / self.issued if self.issued else 0.0


@derived(keep=64)
def measured_lines(trace: Trace, command: int) -> list[MeasuredLine]:
    measured, dispatch = trace.measurement_of(command), trace.dispatch_of(command)
    if measured is None:
        return []
    simulated = line_metrics(dispatch) if dispatch else {}
    sources = {each.name: row for row, each in enumerate(dispatch.sources if dispatch else ())}
    shown, table, found = shown_names(trace.command_name(command)), measured.lines, []
    columns = (each.tolist() for each in (table.file, table.line, table.executions, table.issued))
    for file, line, executions, issued, by_lane in zip(
        *columns, measured.lanes.reshape(-1, WIDTH), strict=True
    ):
        if file != NONE:
            name = measured.files[file]
            source = sources.get(shown.get(name, name), NONE)
            beside = None if source == NONE else simulated.get((source, line))
            found.append(MeasuredLine(name, source, line, executions, issued, by_lane, beside))
    return found


def source_lines(trace: Trace, command: int) -> dict[str, list[str]]:
    """The text of each file that `measured_lines` names."""
    program = trace.program_of(command)
    files = files_of([unit.source for unit in program.compiled_units]) if program else {}
    return {name: text.split("\n") for name, text in files.items()}


@dataclass(frozen=True)
class Figures:
    trace: Trace
    measured: Measurement

    @property
    def registers(self) -> int:
        return self._of_shape("registers")

    @property
    def active(self) -> float | None:
        """The share of lanes, over all the PTX instructions that were issued."""
        issued = self.measured.lines.issued.sum(dtype=float)
        return float(self.measured.lanes.sum(dtype=float) / WIDTH / issued) if issued else None

    @property
    def simulated_active(self) -> float | None:
        dispatch = self.trace.dispatch_of(self.measured.command)
        return lane_metrics(dispatch).simt_efficiency if dispatch else None

    def fit(self, registers: int) -> Occupancy | None:
        """Calculated, on the model that is nearest to the device."""
        size = prod(self._of_shape(f"local_{axis}") for axis in "xyz")
        model = nearest_model(self.trace.device_of(self.measured.command))
        local_bytes = self._of_shape("local_bytes")
        return occupancy(model, size, registers, local_bytes) if size and registers else None

    def cost(self, run: ProbedRun) -> float | None:
        """Its time with these probes, over its time with none."""
        plain_ns = self.measured.duration_ns
        return run.duration_ns / plain_ns if run.duration_ns and plain_ns else None

    def to_json(self) -> dict[str, Any]:
        measured, fit = self.measured, self.fit(self.registers)
        return {
            "command": measured.command,
            "kernel": self.trace.command_name(measured.command),
            "duration_ns": measured.duration_ns,
            "registers": self.registers or None,
            "groups": measured.group_count,
            "groups_that_fit": fit and fit.groups_per_unit,
            "residency": self._residency_json(),
            "together_failure": msgspec.to_builtins(measured.together_failure),
            "active": self.active,
            "simulated_active": self.simulated_active,
            "lines": [
                {
                    "file": each.file,
                    "line": each.line,
                    "executions": each.executions,
                    "issued": each.issued,
                    "active": each.active,
                    "simulated_active": each.simulated and each.simulated.simt_efficiency,
                }
                for each in measured_lines(self.trace, measured.command)
            ],
            "timing": self._run_json(measured.timing),
            "counting": self._run_json(measured.counting),
        }

    def _run_json(self, run: ProbedRun) -> dict[str, Any]:
        fit = self.fit(run.registers)
        extras = {"cost": self.cost(run), "groups_that_fit": fit and fit.groups_per_unit}
        return dict(msgspec.to_builtins(run), **extras)

    def _residency_json(self) -> dict[str, Any] | None:
        if (residency := residency_of(self.trace, self.measured.command)) is None:
            return None
        return {
            "commands": [each.command for each in residency.launches],
            "span_ns": residency.span_ns,
            "units": residency.units,
            "units_used": len(residency.used_units),
            "peak_groups_per_unit": residency.peak,
            "idle_share": residency.idle_share,
            "tail_ns": residency.span_ns - residency.tail_from_ns,
            "launches_at_once": residency.launches_at_once[0],
            "overlap_ns": residency.launches_at_once[1],
            "shared_units": residency.shared_units.tolist(),
        }

    def _of_shape(self, column: str) -> int:
        shape = self.trace.commands.shape[self.measured.command]
        return max(int(getattr(self.trace.shapes, column)[shape]), 0)
