"""Kernels under their devices' roofs. Both axes hold logarithms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.kernel import KernelCost
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.painting import CENTRE, RIGHT, write
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import tip
from lanescope.sim.cost.roofline import Roofline, roofline
from lanescope.wording.phrases import shortened
from lanescope.wording.units import amount, size

_LONGEST_NAME = 28


@dataclass(frozen=True)
class Point:
    name: str
    kernel: KernelCost
    colour: QColor
    click: Callable[[], object] | None = None


class RooflineChart(Canvas):
    """It counts floating-point operations if every kernel has some, and else instructions."""

    def __init__(self, context: Context, points: Sequence[Point]) -> None:
        super().__init__(context)
        flops = all(each.kernel.roofline.counts_flops for each in points)
        found = ((each, roofline(each.kernel.dispatch, counts_flops=flops)) for each in points)
        self.points = [(each, roofs) for each, roofs in found if roofs.operations]
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(theme().px(210))
        places = [_place(roofs) for _, roofs in self.points] or [(0.0, 0.0)]
        ridges = [math.log10(roofs.ridge) for _, roofs in self.points]
        across = [*(x for x, _ in places), *ridges]
        peak = max((math.log10(roofs.peak) for _, roofs in self.points), default=1)
        peak = max(peak, *(y for _, y in places))
        self._left, self._right = math.floor(min(across) - 0.6), math.ceil(max(across) + 0.8)
        self._low = math.floor(min(peak - 1, *(y for _, y in places)) - 0.4)
        self._high = peak + (peak - self._low) * 0.16

    @property
    def plot(self) -> QRectF:
        px = theme().px
        return QRectF(self.rect()).adjusted(px(62), px(4), -px(16), -px(36))

    def position(self, x: float, y: float) -> QPointF:
        plot = self.plot
        return QPointF(
            plot.left() + (x - self._left) / (self._right - self._left) * plot.width(),
            plot.bottom() - (y - self._low) / (self._high - self._low) * plot.height(),
        )

    def draw(self, painter: QPainter) -> None:
        if not self.points:
            return
        self._draw_axes(painter, self.points[0][1])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        devices = {
            (roofs.peak, roofs.bandwidth): (p.kernel.device, roofs) for p, roofs in self.points
        }
        look, taken = theme(), [self._dot_box(roofs) for _, roofs in self.points]
        for name, roofs in devices.values():
            taken += self._draw_roofs(painter, roofs, f"{name}: " * (len(devices) > 1))
        for point, roofs in self.points:
            centre = self._dot_box(roofs).center()
            painter.setPen(QPen(faded(point.colour, 0.6), 1, Qt.PenStyle.DashLine))
            painter.drawLine(centre, self.position(_place(roofs)[0], math.log10(roofs.roof)))
            painter.setPen(QPen(look.panel, 1.5))
            painter.setBrush(point.colour)
            painter.drawEllipse(self._dot_box(roofs))
        for point, roofs in self.points:
            self._name(painter, shortened(point.name, _LONGEST_NAME), self._dot_box(roofs), taken)

    def spot_at(self, at: QPointF) -> Spot | None:
        for point, roofs in self.points:
            if self._dot_box(roofs).adjusted(-4, -4, 4, 4).contains(at):
                work, rate = sentences.roofline_units(roofs)
                rows = [
                    ("Work", f"{amount(roofs.operations)} {work}"),
                    ("Memory traffic", size(roofs.size_bytes)),
                    ("Rate, modelled", f"{amount(roofs.rate)} of {amount(roofs.roof)} {rate}"),
                    ("Bound by", sentences.limit_name(point.kernel)),
                ]
                return Spot(partial(tip, point.name, rows), point.click)
        return None

    def _dot_box(self, roofs: Roofline) -> QRectF:
        box = QRectF(0, 0, theme().px(12), theme().px(12))
        box.moveCenter(self.position(*_place(roofs)))
        return box

    def _name(self, painter: QPainter, name: str, dot: QRectF, taken: list[QRectF]) -> None:
        """Beside its dot, or as near as there is room."""
        painter.setFont(theme().font(12))
        width, height = painter.fontMetrics().horizontalAdvance(name) + 2, theme().px(14)
        boxes = [
            QRectF(x, dot.center().y() + (rows - 0.5) * height, width, height)
            for rows in (0, 1, -1, 2, -2, 3, -3, 4)
            for x in (dot.right() + 4, dot.left() - 4 - width)
        ]
        free = (b for b in boxes if self.plot.contains(b) and not any(map(b.intersects, taken)))
        taken.append(next(free, boxes[0]))
        write(painter, taken[-1], theme().text, name)

    def _draw_axes(self, painter: QPainter, roofs: Roofline) -> None:
        look, px, plot = theme(), theme().px, self.plot
        grid = faded(look.border, 0.6)
        painter.setFont(look.font(10))
        for power in range(self._left, self._right + 1):
            x = self.position(power, 0).x()
            painter.fillRect(QRectF(round(x), plot.top(), 1, plot.height()), grid)
            cell = QRectF(x - px(30), plot.bottom() + 2, px(60), px(14))
            write(painter, cell, look.muted, _power(power), align=CENTRE)
        for power in range(self._low, math.floor(self._high) + 1):
            y = self.position(0, power).y()
            painter.fillRect(QRectF(plot.left(), round(y), plot.width(), 1), grid)
            cell = QRectF(0, y - px(7), plot.left() - 5, px(14))
            write(painter, cell, look.muted, _power(power), align=RIGHT)
        work, rate = sentences.roofline_units(roofs)
        painter.setFont(look.font(11))
        cell = QRectF(plot.left(), plot.bottom() + px(18), plot.width(), px(16))
        write(painter, cell, look.muted, f"{work} for each byte of memory traffic", align=CENTRE)
        painter.save()
        painter.translate(0, plot.bottom())
        painter.rotate(-90)
        cell = QRectF(0, 0, plot.height(), px(14))
        write(painter, cell, look.muted, f"{rate}, modelled", align=CENTRE)
        painter.restore()

    def _draw_roofs(self, painter: QPainter, roofs: Roofline, device: str) -> list[QRectF]:
        """Gives where names are not to go: on the flat roof, and on its caption."""
        look, plot = theme(), self.plot
        ridge, peak, slope = map(math.log10, (roofs.ridge, roofs.peak, roofs.bandwidth))
        start = max(self._left, self._low - slope)
        corners = [(start, start + slope), (ridge, peak), (self._right, peak)]
        foot, top, end = (self.position(*each) for each in corners)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(look.muted, 0.09))
        under = QPointF(foot.x(), plot.bottom())
        painter.drawPolygon(QPolygonF([foot, top, end, plot.bottomRight(), under]))
        painter.setPen(QPen(look.muted, 2))
        painter.drawPolyline(QPolygonF([foot, top, end]))
        painter.setFont(look.font(11))
        rate = f"{amount(roofs.peak)} {sentences.roofline_units(roofs)[1]}"
        cell = QRectF(plot.left(), end.y() - look.px(17), plot.width() - 4, look.px(15))
        write(painter, cell, look.muted, caption := f"{device}compute, {rate}", align=RIGHT)
        cell.setLeft(cell.right() - painter.fontMetrics().horizontalAdvance(caption))
        taken = [cell, QRectF(top, end).adjusted(0, -1, 0, 1)]
        rise = QLineF(foot, top)
        painter.save()
        painter.translate(foot)
        painter.rotate(-rise.angle())
        cell = QRectF(0, -look.px(22), rise.length(), look.px(15))
        rate = f"{amount(roofs.bandwidth)} GB/s"
        write(painter, cell, look.muted, f"{device}memory, {rate}", rate, align=CENTRE)
        painter.restore()
        return taken


def _place(roofs: Roofline) -> tuple[float, float]:
    """A kernel that moves no bytes is put far to the right."""
    return math.log10(roofs.intensity or roofs.ridge * 100), math.log10(roofs.rate)


def _power(power: int) -> str:
    return f"{10**power:,}" if 0 <= power < 6 else f"{10.0**power:g}"
