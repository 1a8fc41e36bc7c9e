"""What the gutter says of each line: how often it ran, how well, and what was found there."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.kernel.metrics import Metrics, line_metrics, listing_metrics
from lanescope.gui.lane_common.painting import RIGHT, pill, write
from lanescope.gui.lane_common.words import Rows, brief
from lanescope.gui.theme import SEVERITY_ICONS, faded, mix, theme
from lanescope.replay.counts import code_counts
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

Line = tuple[int, int]
"""A row of `Dispatch.sources`, or NONE for the listing, and a line of it."""


@dataclass(frozen=True)
class Figures:
    runs: int  # times that a work-item ran the line's busiest instruction
    metrics: Metrics

    def rows(self) -> Rows:
        metrics = self.metrics
        rows = [
            ("Run by a work-item", f"{self.runs:,} times in the whole dispatch"),
            ("Instructions issued", f"{metrics.issued:,}"),
            ("Lanes active, simulated", f"{metrics.simt_efficiency:.0%}"),
        ]
        if metrics.sectors_per_request is not None:
            rows.append(("Sectors for a request", f"{metrics.sectors_per_request:.3g}"))
        if metrics.local_requests:
            conflicts = f"{metrics.bank_conflicts:,} in {metrics.local_requests:,} requests"
            rows.append(("Bank conflicts", conflicts))
        return rows


@derived()
def figures_of(dispatch: Dispatch) -> dict[Line, Figures]:
    code = dispatch.code
    lanes: Counter[int] = Counter()
    listed = code.listing_line.tolist()
    for line, count in zip(listed, code_counts(dispatch).lanes.tolist(), strict=True):
        lanes[line] += count
    runs: Counter[Line] = Counter()
    for file, line, at in zip(code.file.tolist(), code.line.tolist(), listed, strict=True):
        runs[file, line] = max(runs[file, line], lanes[at])
    found = {line: Figures(runs[line], each) for line, each in line_metrics(dispatch).items()}
    return found | {
        (NONE, line): Figures(lanes[line], each) for line, each in listing_metrics(dispatch).items()
    }


def findings_by_line(
    trace: Trace, dispatch: Dispatch, findings: Iterable[Finding]
) -> dict[Line, list[Finding]]:
    """The gravest first. In the listing, a finding marks the instruction at its step."""
    files = {source.name: row for row, source in enumerate(dispatch.sources)}
    found: dict[Line, list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: each.severity.rank):
        if not finding.lines or dispatch.command not in finding.commands:
            continue
        lines = {(files.get(finding.file or "", NONE), line) for line in finding.lines}
        command, step = trace.steps.locate(finding.step or 0)
        if command == dispatch.command and 0 < step <= dispatch.step_count:
            lines.add((NONE, int(dispatch.code.listing_line[dispatch.code_at(step)])))
        for line in lines:
            found.setdefault(line, []).append(finding)
    return found


def draw_runs(painter: QPainter, box: QRectF, runs: int, most: int) -> None:
    """Draws how often a line ran, on a tint that is strongest at `most`."""
    look, heat = theme(), (runs / max(most, 1)) ** 0.7
    painter.setFont(look.font(10))
    pill(painter, box.adjusted(5, 1, 3, -1), faded(look.series[0], 0.04 + 0.32 * heat))
    write(painter, box, mix(look.muted, look.text, heat), brief(runs), align=RIGHT)


def draw_severity(painter: QPainter, box: QRectF, finding: Finding) -> None:
    look, severity = theme(), finding.severity.value
    box = box.adjusted(3, 2, -1, -2)
    look.draw_icon(painter, box.toRect(), SEVERITY_ICONS[severity], look.severity_colour(severity))
