"""Views as PNG and SVG images: for slides, and for `lanescope shot`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QWidget

from lanescope.gui.theme import theme
from lanescope.gui.vectors import svg_of
from lanescope.trace.output import replacing

_LEFT_OUT = "not in pictures"


def picture_of(widget: QWidget, ratio: float = 1) -> QImage:
    """`ratio` is the image's pixels for each of the widget's."""
    image = QImage(widget.size() * ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(ratio)
    image.fill(_background(widget))
    with _without_buttons(widget):
        widget.render(image, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    return image


def picture_bytes(widget: QWidget, suffix: str, ratio: float) -> bytes:
    """An SVG for that suffix, and else a PNG."""
    if suffix.lower() != ".svg":
        return _png_bytes(picture_of(widget, ratio))
    with _without_buttons(widget):
        return svg_of(widget, _background(widget), theme().font(mono=True).families()[0])


def write_picture(widget: QWidget, path: Path, ratio: float = 1) -> None:
    write_bytes(picture_bytes(widget, path.suffix, ratio), path)


def write_bytes(data: bytes, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(data)


def leave_out_of_pictures(button: QWidget) -> None:
    """For one that lies within a view, and would mean nothing on a slide."""
    policy = button.sizePolicy()
    policy.setRetainSizeWhenHidden(True)
    button.setSizePolicy(policy)
    button.setObjectName(_LEFT_OUT)


@contextmanager
def _without_buttons(widget: QWidget) -> Iterator[None]:
    buttons = [] if widget.isWindow() else widget.findChildren(QWidget, _LEFT_OUT)
    for button in buttons:
        button.hide()
    try:
        yield
    finally:
        for button in buttons:
            button.show()


def _background(widget: QWidget) -> QColor:
    return theme().window if widget.isWindow() else theme().panel


def _png_bytes(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]  # the stubs ask for bytes, which fail
    return bytes(buffer.data().data())
