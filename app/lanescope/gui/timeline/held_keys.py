"""Zooms and pans smoothly for as long as keys are held."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer

from lanescope.gui.timeline.axis import Axis

_Key = Qt.Key
GLIDES: dict[int, tuple[int, int]] = {  # zoom and pan
    _Key.Key_W: (1, 0),
    _Key.Key_Plus: (1, 0),
    _Key.Key_Equal: (1, 0),
    _Key.Key_S: (-1, 0),
    _Key.Key_Minus: (-1, 0),
    _Key.Key_A: (0, -1),
    _Key.Key_D: (0, 1),
}
_ZOOM_A_SECOND, _WIDTHS_A_SECOND = 30, 1.1
_TAP_SECONDS = 0.05  # what the briefest press counts as
_LONGEST_FRAME_SECONDS = 0.1


class Glider(QObject):
    def __init__(self, parent: QObject, axis: Axis, centre: Callable[[], float]) -> None:
        """`centre` gives the share of the width to zoom about."""
        super().__init__(parent)
        self._axis, self._centre = axis, centre
        self._held: set[int] = set()
        self._moved_at = 0.0
        self._timer = QTimer(self, interval=15, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def hold(self, key: int) -> None:
        self._held.add(key)
        self._move(_TAP_SECONDS)
        self._timer.start()

    def release(self) -> None:
        self._held.clear()
        self._timer.stop()

    def _tick(self) -> None:
        self._move(min(time.monotonic() - self._moved_at, _LONGEST_FRAME_SECONDS))

    def _move(self, seconds: float) -> None:
        self._moved_at = time.monotonic()
        for zoom, pan in (GLIDES[key] for key in self._held):
            self._axis.zoom(_ZOOM_A_SECOND ** (zoom * seconds), self._centre())
            self._axis.pan(_WIDTHS_A_SECOND * pan * seconds)
