"""A line's share of active lanes, simulated or measured."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from lanescope.diagnose.measured import MeasuredLine
from lanescope.gui.lane_common.painting import RIGHT, write
from lanescope.gui.lane_common.words import Rows
from lanescope.gui.theme import theme

_POOR = 0.75  # a share of active lanes below this is pointed out


def draw_efficiency(painter: QPainter, box: QRectF, share: float) -> None:
    """Draws a line's share of active lanes, as 100% only if none was ever masked off."""
    look, share = theme(), round(share, 9)
    painter.setFont(look.font(10, bold=share < _POOR))
    if share >= 1:
        write(painter, box, look.faint, "100%", align=RIGHT)
    else:
        ink = look.error if share < _POOR else look.muted
        write(painter, box, ink, f"{min(share, 0.99):.0%}", align=RIGHT)


def measured_rows(line: MeasuredLine) -> Rows:
    rows = [("Executions, measured", f"{line.executions:,} by subgroups, after unrolling")]
    return rows + [("Lanes active, measured", f"{line.active:.1%}")] * bool(line.issued)
