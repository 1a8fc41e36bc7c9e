"""A pyqtgraph plot in the window's colours. Import it late: pyqtgraph is slow to load."""

from collections.abc import Callable, Sequence

import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.theme import theme
from lanescope.wording.speech import spoken


class Plot(pyqtgraph.PlotWidget):  # type: ignore[misc]
    """`spot_at` is given a point in the plot's own units."""

    def __init__(self, spot_at: Callable[[QPointF], Spot | None]) -> None:
        super().__init__(enableMenu=False)
        self._spot_at = spot_at
        self.plotItem.setMouseEnabled(x=False, y=False)
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(2, 6, 14, 2)
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def start(self, across: str, up: str) -> None:
        """Empties it. The titles are ours: pyqtgraph reads them as HTML."""
        look = theme()
        self.plotItem.clear()
        self.setBackground(look.panel)
        for side, title in (("bottom", across), ("left", up)):
            axis = self.plotItem.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setZValue(-1000)
            axis.setPen(look.border)
            axis.setTextPen(look.muted)
            axis.setTickPen(look.border)
            axis.setStyle(tickFont=look.font(10), hideOverlappingLabels=False)
            axis.setLabel(
                spoken(title), **{"font-size": f"{look.px(11)}px", "color": look.muted.name()}
            )
        self.plotItem.showGrid(x=True, y=True, alpha=0.55)

    def set_axis(
        self, side: str, low: float, high: float, ticks: Sequence[tuple[float, str]]
    ) -> None:
        self.plotItem.getAxis(side).setTicks([list(ticks)])
        self.plotItem.setRange(
            **{"xRange" if side == "bottom" else "yRange": (low, high)}, padding=0
        )

    def dot(self, x: float, y: float, colour: QColor, *, hollow: bool = False) -> None:
        look = theme()
        pen = pyqtgraph.mkPen(colour if hollow else look.panel, width=1.5)
        brush = None if hollow else colour
        dot = pyqtgraph.ScatterPlotItem(
            [x],
            [y],
            symbol="d" if hollow else "o",
            size=look.px(12),
            pen=pen,
            brush=brush,
            antialias=True,
        )
        self.plotItem.addItem(dot)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            spot = self._spot_at(self._units(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), spot.tip() if spot else "", self)
            return True
        return bool(super().viewportEvent(event))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        spot = self._spot_at(self._units(event.position()))
        if event.button() == Qt.MouseButton.LeftButton and spot and spot.click:
            spot.click()

    def _units(self, point: QPointF) -> QPointF:
        found: QPointF = self.plotItem.vb.mapSceneToView(self.mapToScene(point.toPoint()))
        return found
