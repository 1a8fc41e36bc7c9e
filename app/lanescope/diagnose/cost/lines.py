"""The modelled time of each line of a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lanescope.diagnose.kernel.metrics import Metrics, line_metrics, listing_metrics
from lanescope.evidence.cost import Limit
from lanescope.replay.listing import file_and_line, line_text
from lanescope.sim.cost.model import cost_of
from lanescope.trace.counts import counters_of
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE


@dataclass(frozen=True)
class LineCost:
    file: int  # a row of `Dispatch.sources`, or NONE for the listing
    file_name: str
    line: int
    text: str
    time_ns: float
    share: float  # of the kernel's time, less the launch
    limit: Limit  # that it bears on most
    metrics: Metrics
    first_step: int  # the dispatch's own

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file_name or None,
            "line": self.line,
            "text": self.text,
            "time_ns": round(self.time_ns),
            "share": self.share,
            "limit": self.limit.value,
            "simt_efficiency": self.metrics.simt_efficiency,
            "sectors_per_request": self.metrics.sectors_per_request,
            "bank_conflicts": self.metrics.bank_conflicts,
        }


@derived()
def line_costs(dispatch: Dispatch) -> list[LineCost]:
    """Of the lines that take any time, the costliest first."""
    cost, first_steps = cost_of(dispatch), counters_of(dispatch).first_step
    rows_of: dict[tuple[int, int], list[int]] = {}
    for row in np.flatnonzero(cost.code_ns * (first_steps > 0)).tolist():
        rows_of.setdefault(file_and_line(dispatch, row), []).append(row)
    whole_ns = float(cost.code_ns.sum())

    def cost_of_line(file: int, line: int, rows: list[int]) -> LineCost:
        time_ns = float(cost.code_ns[rows].sum())
        return LineCost(
            file,
            "" if file == NONE else dispatch.sources[file].name,
            line,
            line_text(dispatch, file, line),
            time_ns,
            time_ns / whole_ns,
            max(cost.code_limits, key=lambda limit: cost.code_limits[limit][rows].sum()),
            listing_metrics(dispatch)[line] if file == NONE else line_metrics(dispatch)[file, line],
            int(first_steps[rows].min()),
        )

    lines = (cost_of_line(*place, rows) for place, rows in rows_of.items())
    return sorted(lines, key=lambda each: -each.time_ns)
