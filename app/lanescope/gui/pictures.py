"""Views as images: for slides, and for `lanescope shot`."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from lanescope.gui.theme import theme
from lanescope.trace.output import replacing


def picture_of(widget: QWidget, ratio: float = 1) -> QImage:
    """`ratio` is the image's pixels for each of the widget's."""
    image = QImage(widget.size() * ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    image.fill(theme().window if widget.isWindow() else theme().panel)
    widget.render(image, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    return image


def png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # the stubs ask for bytes, which fail
    return bytes(buffer.data().data())


def save_picture(image: QImage, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(png_bytes(image))
