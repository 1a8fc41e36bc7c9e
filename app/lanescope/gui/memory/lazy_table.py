"""A table that asks for each row as it comes into sight, so that millions are no burden."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.gui.widgets.table import RowTable
from lanescope.wording.speech import spoken

Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_MOST_ROWS = 50_000_000  # Qt keeps a table's height, in pixels, in 32 bits


class Row(NamedTuple):
    texts: Sequence[str]
    ink: QColor
    ground: QColor | None = None


class Tinted(QStyledItemDelegate):
    """A style sheet that styles items drops their backgrounds, so this paints them."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (ground := index.data(_Role.BackgroundRole)) is not None:
            painter.fillRect(option.rect, ground)


class _Model(QAbstractTableModel):
    def __init__(self, table: QTableView, titles: Sequence[str], numbers: Collection[int]) -> None:
        super().__init__(table)
        self._titles, self._numbers = titles, numbers
        self.count = 0
        self.row = lru_cache(256)(lambda index: Row((), QColor()))

    def rowCount(self, parent: Index | None = None) -> int:
        return self.count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._titles)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> object:
        if role == _Role.DisplayRole:
            return spoken(self.row(index.row()).texts[index.column()])
        if role == _Role.ForegroundRole:
            return self.row(index.row()).ink
        if role == _Role.BackgroundRole:
            return self.row(index.row()).ground
        if role == _Role.ToolTipRole:
            rows = zip(self._titles, self.row(index.row()).texts, strict=True)
            return tip(f"{index.row() + 1:,} of {self.count:,}", rows, "Click to go there")
        return self._alignment(index.column()) if role == _Role.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> object:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == _Role.TextAlignmentRole:
            return self._alignment(section)
        return spoken(self._titles[section]) if role == _Role.DisplayRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = (
            Qt.AlignmentFlag.AlignRight if column in self._numbers else Qt.AlignmentFlag.AlignLeft
        )
        return side | Qt.AlignmentFlag.AlignVCenter


class LazyTable(RowTable):
    def __init__(self, columns: Sequence[tuple[str, int]], numbers: Collection[int] = ()) -> None:
        """Each column is a title and a width; the last takes what is left."""
        super().__init__()
        self._widths = [width for _, width in columns]
        self._model = _Model(self, [title for title, _ in columns], numbers)
        self.setModel(self._model)
        self.setItemDelegate(Tinted(self))
        self.setProperty("role", "mono")
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setStretchLastSection(True)

    def restyle(self) -> None:
        self.verticalHeader().setDefaultSectionSize(theme().px(22))
        for column, width in enumerate(self._widths[:-1]):
            self.setColumnWidth(column, theme().px(width))
        self._model.row.cache_clear()

    def fill(self, count: int, row: Callable[[int], Row]) -> None:
        self._model.beginResetModel()
        self._model.count, self._model.row = min(count, _MOST_ROWS), lru_cache(256)(row)
        self._model.endResetModel()

    def redo(self, shown: int) -> None:
        """Asks for the rows again, and scrolls to one."""
        self._model.row.cache_clear()
        if self.currentIndex().row() != shown:
            self.clearSelection()
        self.scrollTo(self._model.index(shown, 0))
        self.viewport().update()
