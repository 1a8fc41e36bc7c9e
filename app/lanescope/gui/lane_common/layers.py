"""Keeps what was drawn, since most steps change little and each call into Qt is slow."""

from collections.abc import Callable, Hashable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter

from lanescope.gui.theme import theme
from lanescope.gui.vectors import is_vector

_MOST = 256


class Layers:
    """Transparent images, each under a name."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[object, QImage]] = {}

    def draw(
        self,
        painter: QPainter,
        name: Hashable,
        box: QRectF,
        shows: object,
        draw: Callable[[QPainter], object],
    ) -> None:
        """Paints a layer, and calls `draw` for it only if `shows` differs from last time.

        `shows` must hold all that the drawing depends on, but for the theme and the box's size.
        """
        if is_vector(painter):
            painter.save()
            painter.setClipRect(box, Qt.ClipOperation.IntersectClip)
            draw(painter)
            painter.restore()
            return
        ratio, whole = painter.deviceTransform().m11(), box.toAlignedRect()
        key = shows, whole.size(), ratio, theme()
        kept_key, image = self._kept.get(name, (None, None))
        if image is None or kept_key != key:
            image = QImage(whole.size() * ratio, QImage.Format.Format_ARGB32_Premultiplied)
            if image.isNull():
                return
            image.setDevicePixelRatio(ratio)
            image.fill(0)
            with QPainter(image) as inner:
                inner.translate(-whole.topLeft())
                draw(inner)
            if len(self._kept) >= _MOST:
                self._kept.clear()
            self._kept[name] = key, image
        painter.drawImage(whole.topLeft(), image)

    def clear(self) -> None:
        self._kept.clear()
