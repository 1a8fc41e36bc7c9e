"""Widgets as SVG. Shapes and words stay as they are; what a view draws as pixels is embedded."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree as ET

from PySide6.QtCore import QBuffer, QPoint, QPointF, QRect
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QTransform
from PySide6.QtWidgets import QWidget

_SVG, _XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"
_POINT = re.compile(r"([-+\d.e]+),([-+\d.e]+)")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # a trace's names may hold these


def is_vector(painter: QPainter) -> bool:
    """If so, a kept image of text or shapes will not do: they are to be drawn again."""
    return painter.paintEngine().type() == QPaintEngine.Type.SVG


def svg_of(widget: QWidget, background: QColor, code_family: str) -> bytes:
    """Each widget is drawn alone and then clipped, which Qt does not do when it writes SVG."""
    ET.register_namespace("", _SVG)
    ET.register_namespace("xlink", _XLINK)
    width, height = str(widget.width()), str(widget.height())
    root = ET.Element(f"{{{_SVG}}}svg", width=width, height=height, viewBox=f"0 0 {width} {height}")
    ET.SubElement(root, f"{{{_SVG}}}rect", width=width, height=height, fill=background.name())
    clips = ET.SubElement(root, f"{{{_SVG}}}defs")
    for number, (part, seen) in enumerate(_parts(widget, widget, widget.rect())):
        drawn = _drawn(part, f"w{number}-")
        _prune(drawn)
        if not drawn.findall(f"{{{_SVG}}}g"):
            continue
        corner = part.mapTo(widget, QPoint())
        x, y, across, down = (str(each) for each in _figures(seen.translated(-corner)))
        clip = ET.SubElement(clips, f"{{{_SVG}}}clipPath", id=f"w{number}")
        ET.SubElement(clip, f"{{{_SVG}}}rect", x=x, y=y, width=across, height=down)
        place = {
            "transform": f"translate({corner.x()} {corner.y()})",
            "clip-path": f"url(#w{number})",
        }
        ET.SubElement(root, f"{{{_SVG}}}g", place).extend(drawn)
    for element in root.iter():
        if families := element.get("font-family"):  # The reader may lack ours.
            family = families.partition(",")[0]
            usual = "Consolas, monospace" if family == code_family else "Arial, sans-serif"
            element.set("font-family", f"'{family}', {usual}")
        if element.tag == f"{{{_SVG}}}image":
            element.set("style", "image-rendering: pixelated")
    return bytes(ET.tostring(root, "utf-8", xml_declaration=True))


def _figures(box: QRect) -> tuple[int, int, int, int]:
    return box.x(), box.y(), box.width(), box.height()


def _parts(widget: QWidget, top: QWidget, within: QRect) -> Iterator[tuple[QWidget, QRect]]:
    """Those in sight, from back to front, each with what shows of it."""
    seen = within & widget.rect().translated(widget.mapTo(top, QPoint()))
    if seen.isEmpty():
        return
    yield widget, seen
    for child in widget.children():
        if isinstance(child, QWidget) and child.isVisible() and not child.isWindow():
            yield from _parts(child, top, seen)


def _drawn(widget: QWidget, id_prefix: str) -> ET.Element:
    from PySide6.QtSvg import QSvgGenerator

    buffer, generator = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setSize(widget.size())
    generator.setResolution(widget.logicalDpiY())
    with QPainter(generator) as painter:
        # A plot has a `render` of its own.
        QWidget.render(widget, painter, QPoint(), renderFlags=QWidget.RenderFlag(0))
    drawn = ET.fromstring(_NOT_XML.sub("\ufffd", bytes(buffer.data().data()).decode()))
    for element in drawn.iter():
        _unscale(element)
        for name, value in element.items():
            element.set(
                name,
                id_prefix + value if name == "id" else value.replace("url(#", f"url(#{id_prefix}"),
            )
    return drawn


def _unscale(group: ET.Element) -> None:
    """A plot's lines are in its own units, with pens that are not to be scaled. Few programs but
    browsers heed that, so their points are mapped here."""
    shapes = [each for each in group if each.get("vector-effect") == "non-scaling-stroke"]
    matrix = re.fullmatch(r"matrix\((.*)\)", group.get("transform", ""))
    if matrix is None or not shapes:
        return
    transform = QTransform(*map(float, matrix[1].split(",")))

    def mapped(point: re.Match[str]) -> str:
        place = transform.map(QPointF(float(point[1]), float(point[2])))
        return f"{place.x():.2f},{place.y():.2f}"

    del group.attrib["transform"]
    for child in group:
        points = next((name for name in ("d", "points") if name in child.attrib), None)
        if child in shapes and points:
            child.set(points, _POINT.sub(mapped, child.attrib[points]))
        else:
            child.set("transform", matrix[0])


def _prune(parent: ET.Element) -> None:
    """Qt writes a group for every change of pen, whether or not anything is drawn with it."""
    for child in list(parent):
        _prune(child)
        child.tail = None
        if not len(child) and child.tag.rpartition("}")[2] in ("g", "defs", "title", "desc"):
            parent.remove(child)
