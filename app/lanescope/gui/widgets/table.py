"""A sortable table over columns, which makes text only for the cells in sight."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from lanescope.gui.theme import theme
from lanescope.gui.widgets import ENTER_KEYS, tip
from lanescope.wording.speech import spoken

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole


@dataclass
class Field:
    """The first of a table takes the width that is left; later ones go as the table narrows."""

    title: str
    values: Sequence[str] | NDArray[Any]
    show: Callable[[Any], str] = str
    width: int = 70


class _Model(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.fields: Sequence[Field] = []
        self.colour: Callable[[int], QColor] | None = None
        self.order: NDArray[np.int64] = np.arange(0)
        self._sorted_by, self._arrow = -1, ""

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.fields)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        field, row = self.fields[index.column()], int(self.order[index.row()])
        if role == _Role.DisplayRole:
            return field.show(field.values[row])[:300]
        if role == _Role.ToolTipRole and not index.column():
            rest = [(other.title, other.show(other.values[row])) for other in self.fields[1:]]
            return tip(field.show(field.values[row]), rest)
        if role == _Role.DecorationRole and not index.column() and self.colour is not None:
            return theme().icon("square-rounded", self.colour(row))
        return _alignment(field) if role == _Role.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.fields):
            return None
        field = self.fields[section]
        shown: dict[int, object] = {
            _Role.DisplayRole: spoken(field.title) + self._arrow * (section == self._sorted_by),
            _Role.TextAlignmentRole: _alignment(field),
        }
        return shown.get(role)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self.beginResetModel()
        descending = order == Qt.SortOrder.DescendingOrder
        self._sorted_by, self._arrow = column, " ↓" if descending else " ↑"
        self.order = np.arange(len(self.fields[0].values) if self.fields else 0)
        if 0 <= column < len(self.fields):
            values = self.fields[column].values
            keys = values if isinstance(values, np.ndarray) else np.array(values, object)
            self.order = np.argsort(keys, kind="stable")
            self.order = self.order[:: -1 if descending else 1]
        self.endResetModel()


class RowTable(QTableView):
    """A plain table, in which a click or Enter chooses a whole row."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.horizontalHeader().setHighlightSections(False)
        self.clicked.connect(self._choose)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS and self.currentIndex().isValid():
            self._choose(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(index.row())


class Table(RowTable):
    """`chosen` gives a row as it was given, however the table is sorted."""

    def __init__(self, sorted_by: int = -1) -> None:
        super().__init__()
        self._model = _Model(self)
        self.setModel(self._model)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSortingEnabled(True)
        self.horizontalHeader().setSortIndicatorShown(False)  # the titles say it instead
        self.sortByColumn(sorted_by, Qt.SortOrder.DescendingOrder)

    def fill(self, fields: Sequence[Field], colour: Callable[[int], QColor] | None = None) -> None:
        header = self.horizontalHeader()
        self._model.beginResetModel()
        self._model.fields, self._model.colour, self._model.order = fields, colour, np.arange(0)
        self._model.endResetModel()
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.verticalHeader().setDefaultSectionSize(theme().px(23))
        if fields:
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(int(self._model.order[index.row()]))

    def _fit(self) -> None:
        used = self.viewport().width() // 8  # the first column keeps a share of any more room
        for column, field in enumerate(self._model.fields):
            used += theme().px(field.width)
            if column:
                self.setColumnHidden(column, used > self.viewport().width())
                self.setColumnWidth(column, theme().px(field.width))


def _alignment(field: Field) -> Qt.AlignmentFlag:
    is_number = isinstance(field.values, np.ndarray) and field.values.dtype != object
    side = Qt.AlignmentFlag.AlignRight if is_number else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter
