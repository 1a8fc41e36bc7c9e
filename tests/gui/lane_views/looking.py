"""Finds things in the lane views as a user's eye would, and points at them."""

from functools import cache

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QColor, QTextDocumentFragment
from PySide6.QtTest import QTest

from lanescope.files.opening import open_trace
from tests.gui.driving import click
from tests.support import SAMPLES


@cache
def sample(name):
    return open_trace(SAMPLES / f"{name}.lanescope")


def view(window, name):
    window.workspace.show_view(name)
    window.context.flush()
    return window.workspace.views[name]


def middle(box):
    return QPoint(int(box.center().x()), int(box.center().y()))


def tip_at(canvas, point):
    spot = canvas.spot_at(QPointF(point))
    return " ".join(QTextDocumentFragment.fromHtml(spot.tip()).toPlainText().split())


def hover(window, canvas, point):
    QTest.mouseMove(canvas, point + QPoint(1, 0))
    QTest.mouseMove(canvas, point)
    window.context.flush()


def colours_in(widget, box):
    image = widget.grab(box.toRect()).toImage()
    pixels = ((x, y) for x in range(image.width()) for y in range(image.height()))
    return {QColor(image.pixel(x, y)).name() for x, y in pixels}


def grid(window, name):
    return next(s for s in view(window, "memory").canvas.grids if s.layout.name == name)


def click_element(window, name, index):
    click(window, view(window, "memory").canvas, middle(grid(window, name).cell(index)))


def table_rows(table):
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, c).data() for c in columns] for row in range(model.rowCount())]


def click_row(window, table, row):
    index = table.model().index(row, 1)
    table.scrollTo(index)
    click(window, table.viewport(), table.visualRect(index).center())


def chips(window):
    code = view(window, "code")
    beside = [chip for chips in code.source.marks.chips.values() for chip in chips]
    return {chip.name.rstrip(":"): chip.value for chip in (*code.strip.focus.chips, *beside[::-1])}


def go(window, **move):
    window.context.cursor.move(**move)
    window.context.flush()
