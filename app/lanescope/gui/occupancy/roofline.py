"""The roofline of the current dispatch, among the trace's others on the same device."""

import math
from functools import partial

import pyqtgraph
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.occupancy.plot import Plot
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import row, tip
from lanescope.gui.widgets.legend import Key
from lanescope.sim.cost.roofline import Roofline, roofline
from lanescope.trace.lanes import Dispatch
from lanescope.trace.model import Trace
from lanescope.wording.names import short
from lanescope.wording.units import size

Points = list[tuple[Dispatch, Roofline]]
_MOST_POINTS = 24


def points_of(trace: Trace, dispatch: Dispatch) -> Points:
    """The dispatch's own comes first."""
    own = roofline(dispatch)
    others = [
        each for each in trace.dispatches if each is not dispatch and each.device == dispatch.device
    ]
    found = [
        (each, roofline(each, counts_flops=own.counts_flops)) for each in others[:_MOST_POINTS]
    ]
    return [(dispatch, own), *((each, line) for each, line in found if line.operations)]


class RooflinePlot(QWidget):
    """Both axes hold logarithms."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.plot = Plot(self._spot)
        self.setLayout(row(self.plot, margin=2))
        self.points: Points = []

    def open(self, points: Points) -> None:
        self.points = points
        if not points:
            return
        look, plot, (dispatch, own) = theme(), self.plot, points[0]
        noun, rate = _units(own)
        plot.start(f"{noun} for each byte of global memory", rate)
        positions = [_position(line) for _, line in points]
        ridge, peak, slope = (math.log10(each) for each in (own.ridge, own.peak, own.bandwidth))
        left = math.floor(min(ridge - 1, *(x for x, _ in positions)) - 0.3)
        right = math.ceil(max(ridge + 1, *(x for x, _ in positions)) + 0.3)
        low = math.floor(min(left + slope, *(y for _, y in positions)) - 0.2)
        high = peak + (peak - low) * 0.2
        pen = pyqtgraph.mkPen(look.muted, width=2)
        plot.plotItem.plot(
            [left, ridge, right],
            [left + slope, peak, peak],
            pen=pen,
            antialias=True,
            fillLevel=low,
            brush=faded(look.muted, 0.08),
        )
        plot.set_axis("bottom", left, right, _decades(left, right))
        plot.set_axis("left", low, high, _decades(low, math.floor(high)))
        plot.note(right, peak, f"compute: {own.peak:,.0f} {rate}", look.muted, (1, 1))
        middle = left + (ridge - left) * 0.75
        plot.note(middle, middle + slope, f"memory: {own.bandwidth:,.0f} GB/s", look.muted, (1, 1))
        x, y = positions[0]
        dashed = pyqtgraph.mkPen(look.faint, width=1, dash=[4, 3])
        plot.plotItem.plot([x, x], [y, math.log10(own.roof)], pen=dashed)
        for (each, _), position in reversed(list(zip(points, positions, strict=True))):
            plot.dot(
                *position, self._context.kernel_colour(each.kernel), hollow=each is not dispatch
            )
        plot.note(
            x, y, f"  {short(dispatch.kernel)[:24]}  ", look.text, (x > (left + right * 3) / 4, 0.5)
        )

    def keys(self) -> list[Key]:
        colour = self._context.kernel_colour(self.points[0][0].kernel)
        others = [Key("◇ other dispatches")] * (len(self.points) > 1)
        return [
            Key("this dispatch", colour),
            *others,
            Key("simulated counts, modelled rates"),
        ]

    def caption(self) -> str:
        line = self.points[0][1]
        noun, rate = _units(line)
        reached = f"It reaches {line.rate:,.3g} {rate}, {line.rate / line.roof:.0%} of that roof"
        if line.intensity is None:
            return f"It uses no global memory, so only compute can limit it. {reached}."
        limit = "memory" if line.is_memory_bound else "compute"
        return (
            f"{line.intensity:.3g} {noun} for each byte puts it under the {limit} roof. {reached}, "
            f"and moves {size(line.size_bytes)} at {line.used_bandwidth:,.3g} GB/s."
        )

    def _spot(self, point: QPointF) -> Spot | None:
        if not self.points:
            return None
        dispatch, line = min(
            self.points, key=lambda each: math.dist(_position(each[1]), (point.x(), point.y()))
        )
        noun, rate = _units(line)
        rows = [
            ("Work", f"{line.operations:,} {noun}"),
            ("Global memory", size(line.size_bytes)),
            ("Rate, modelled", f"{line.rate:,.3g} of at most {line.roof:,.4g} {rate}"),
        ]
        describe = partial(
            tip, f"{dispatch.kernel} (command #{dispatch.command})", rows, "Click to select it"
        )
        return Spot(describe, partial(self._context.session.select_command, dispatch.command))


def _units(line: Roofline) -> tuple[str, str]:
    return ("FLOPs", "GFLOP/s") if line.counts_flops else ("instructions", "G instr./s")


def _position(line: Roofline) -> tuple[float, float]:
    """A kernel that uses no memory is put far to the right."""
    return math.log10(line.intensity or line.ridge * 100), math.log10(line.rate)


def _decades(low: int, high: int) -> list[tuple[float, str]]:
    powers = range(low, high + 1, (high - low) // 7 + 1)
    return [(power, f"{10**power:,}" if 0 <= power < 7 else f"{10.0**power:g}") for power in powers]
