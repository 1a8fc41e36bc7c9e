"""Keeps what was drawn, since most steps change little and each call into Qt is dear."""

from collections.abc import Callable, Hashable
from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from lanescope.gui.theme import theme

_MOST = 256


class Layers:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, QImage, Any]] = {}

    def draw(
        self,
        painter: QPainter,
        name: Hashable,
        box: QRectF,
        shows: object,
        draw: Callable[[QPainter], Any],
    ) -> Any:
        """Calls `draw` only if `shows` differs from last time, and gives what it returned.

        `shows` must hold all that the drawing depends on, but for the theme and the box's size.
        """
        ratio, whole = painter.deviceTransform().m11(), box.toAlignedRect()
        key = shows, whole.size(), ratio, theme()
        kept = self._kept.get(name)
        if kept is None or kept[0] != key:
            image = QImage(whole.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
            if image.isNull():
                return None
            image.setDevicePixelRatio(ratio)
            image.fill(0)
            with QPainter(image) as inner:
                inner.translate(-whole.topLeft())
                kept = key, image, draw(inner)
            if len(self._kept) >= _MOST:
                self._kept.clear()
            self._kept[name] = kept
        painter.drawImage(whole.topLeft(), kept[1])
        return kept[2]

    def clear(self) -> None:
        self._kept.clear()
