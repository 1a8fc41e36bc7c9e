"""A layout that wraps its widgets as text wraps words."""

from collections.abc import Iterable

from PySide6.QtCore import QRect, QSize
from PySide6.QtWidgets import QLayout, QLayoutItem, QWidget


class Flow(QLayout):
    """With `column_width`, a grid instead: as many equal columns as are at least that wide."""

    def __init__(
        self, widgets: Iterable[QWidget], gap: tuple[int, int] = (6, 6), column_width: int = 0
    ) -> None:
        super().__init__()
        self._items: list[QLayoutItem] = []
        self._gap, self._column_width = gap, column_width
        self.setContentsMargins(0, 0, 0, 0)
        for widget in widgets:
            self.addWidget(widget)

    def addItem(self, item: QLayoutItem) -> None:
        self._items.append(item)

    def count(self) -> int:
        return len(self._items)

    def itemAt(self, index: int) -> QLayoutItem | None:
        return self._items[index] if 0 <= index < len(self._items) else None

    def takeAt(self, index: int) -> QLayoutItem | None:
        return self._items.pop(index) if 0 <= index < len(self._items) else None

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return max((box.bottom() + 1 for box in self._boxes(width)), default=0)

    def sizeHint(self) -> QSize:
        return QSize(200, self.heightForWidth(10_000))

    def minimumSize(self) -> QSize:
        return QSize(0, 0)

    def setGeometry(self, rect: QRect) -> None:
        super().setGeometry(rect)
        for item, box in zip(self._items, self._boxes(rect.width()), strict=True):
            item.setGeometry(box.translated(rect.topLeft()))

    def _width_of(self, item: QLayoutItem, space: int) -> int:
        if not self._column_width:
            return min(item.sizeHint().width(), space)
        across = self._gap[0]
        columns = max((space + across) // (self._column_width + across), 1)
        return (space + across) // columns - across

    def _boxes(self, space: int) -> list[QRect]:
        across, down = self._gap
        lines: list[list[QRect]] = [[]]
        x = 0
        for item in self._items:
            width = self._width_of(item, space)
            if x and x + width > space:
                x = 0
                lines.append([])
            wraps = item.hasHeightForWidth()
            height = item.heightForWidth(width) if wraps else item.sizeHint().height()
            lines[-1].append(QRect(x, 0, width, height))
            x += width + across
        y, boxes = 0, []
        for line in lines:
            height = max((box.height() for box in line), default=0)
            boxes += [QRect(box.x(), y, box.width(), height) for box in line]
            y += height + down
        return boxes
