"""The command palette: type a few letters of any command, or a place to go to."""

from collections.abc import Sequence

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from lanescope.gui.context import Context
from lanescope.gui.frame.go_to import Choice, destinations, refusal
from lanescope.gui.theme import theme
from lanescope.gui.widgets import column
from lanescope.wording.speech import spoken

_LINES = 14
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Palette(QDialog):
    def __init__(
        self, parent: QWidget, context: Context, choices: Sequence[Choice], prompt: str
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._context, self._choices = context, choices
        self.shown: list[Choice] = []
        self.entry = QLineEdit(placeholderText=spoken(prompt))
        self.entry.setProperty("role", "large")
        self.entry.textChanged.connect(self._filter)
        self.entry.returnPressed.connect(self._run)
        self._list = QTreeWidget(columnCount=2)
        self._list.setHeaderHidden(True)
        self._list.setRootIsDecorated(False)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.header().setStretchLastSection(False)
        self._list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._list.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self._list.itemClicked.connect(self._run)
        self.setLayout(column(self.entry, self._list, margin=8))
        self.setFixedWidth(theme().px(580))
        self.move(parent.mapToGlobal(QPoint((parent.width() - self.width()) // 2, 70)))
        self.entry.setFocus()
        self._filter("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _MOVES:
            self._list.keyPressEvent(event)
        else:
            super().keyPressEvent(event)

    def _filter(self, text: str) -> None:
        words = text.casefold().split()
        named = [
            c for c in self._choices if all(word in spoken(c.title).casefold() for word in words)
        ]
        if words:  # the closest matches first
            named.sort(key=lambda c: (not c.title.casefold().startswith(words[0]), len(c.title)))
        self.shown = [*destinations(self._context, text.strip()), *named]
        if text.strip() and not self.shown:
            self.shown = [refusal("Nothing matches", "places look like 120, #4, 2,0,0 or out[7]")]
        self._list.clear()
        for choice in self.shown:
            item = QTreeWidgetItem(self._list, [spoken(choice.title), spoken(choice.note)])
            item.setIcon(0, theme().icon(choice.icon or "circle-small"))
            item.setForeground(1, theme().muted)
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        lines = min(len(self.shown), _LINES)
        self._list.setVisible(bool(lines))
        self._list.setFixedHeight(lines * self._list.sizeHintForRow(0) + 2)
        self.adjustSize()
        self._list.setCurrentIndex(self._list.model().index(0, 0))

    def _run(self) -> None:
        index = self._list.currentIndex().row()
        if index >= 0 and (run := self.shown[index].run) is not None:
            self.close()
            run()
