"""A short animation that follows a step."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context


class Fade(QTimer):
    """Repaints its widget while it runs. It ends at once where a picture is about to be taken."""

    def __init__(self, widget: QWidget, context: Context, seconds: float) -> None:
        super().__init__(widget, interval=25)
        self._widget, self._seconds, self._began = widget, seconds, 0.0
        self.timeout.connect(self._tick)
        context.flushing.connect(self._end_soon)

    @property
    def left(self) -> float:
        """Falls from 1 to 0, quickly at first."""
        share = 1 - (time.monotonic() - self._began) / self._seconds
        return max(share, 0) ** 2 if self.isActive() else 0.0

    def begin(self) -> None:
        self._began = time.monotonic()
        self.start()

    def _tick(self) -> None:
        if not self.left:
            self.stop()
        self._widget.update()

    def _end_soon(self) -> None:
        self._began = 0.0
