"""Gives a view of what was simulated a second face, for what probes measured."""

from typing import ClassVar

from lanescope.gui.context import Context
from lanescope.gui.view import View
from lanescope.gui.widgets import Segments, column, frame, row
from lanescope.replay.cursor import Change

MEASURED, SIMULATED = range(2)


class TwoFaces(View):
    """Comes before the simulated view among a class's bases. Only a launch that was probed offers
    the choice."""

    make_measured: ClassVar[type[View]]

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        own = self.layout()
        assert own is not None
        self._simulated, self.measured = frame(own), self.make_measured(context)
        self.setLayout(column(self._simulated, self.measured, spacing=0))
        self.faces = Segments(["Measured", "Simulated"])
        self.faces.chosen.connect(lambda _: self._turn())
        self.header = frame(row(self.faces, self.measured.controls_widget, self.controls_widget))
        context.changed.connect(self._follow_command)
        self._turn()

    @property
    def shows_measured(self) -> bool:
        return self.offers_measured and self.faces.index == MEASURED

    @property
    def offers_measured(self) -> bool:
        return self.context.trace.measurement_of(self.context.cursor.current_command) is not None

    def flush(self) -> None:
        if not self.shows_measured:
            super().flush()

    def _follow_command(self, change: Change) -> None:
        if change & (Change.TRACE | Change.STEP):
            self._turn()

    def _turn(self) -> None:
        measured, was = self.shows_measured, not self.measured.isHidden()
        self.faces.setVisible(self.offers_measured)
        self._simulated.setVisible(not measured)
        self.controls_widget.setVisible(not measured)
        self.measured.setVisible(measured)
        self.measured.controls_widget.setVisible(measured)
        if was and not measured:
            self.invalidate()
