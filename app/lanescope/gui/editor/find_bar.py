"""Finds text in the kernel."""

from bisect import bisect_left
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QWidget

from lanescope.gui.editor.text_area import TextArea
from lanescope.gui.widgets import ENTER_KEYS, IconButton, label, row

_MOST = 5000  # matches


class FindBar(QWidget):
    """Capitals count only if the text to find has any."""

    def __init__(self, area: TextArea) -> None:
        super().__init__()
        self._area = area
        self._matches: list[QTextCursor] = []
        self.entry, self.count = QLineEdit(placeholderText="Find"), label(role="small")
        self.entry.setAccessibleName("Find in the kernel")
        self.entry.textEdited.connect(lambda: self._go(0))
        area.textChanged.connect(self._search)
        buttons = (
            IconButton(
                "chevron-up", "The match before (Shift+Enter)", partial(self._go, -1), size=14
            ),
            IconButton("chevron-down", "The next match (Enter)", partial(self._go, 1), size=14),
            IconButton("close", "Close (Esc)", self._close, size=14),
        )
        layout = row(self.entry, self.count, *buttons, spacing=4)
        layout.setContentsMargins(6, 0, 6, 4)
        self.setLayout(layout)
        self.hide()

    def begin(self) -> None:
        """With the selection, if that is within a line."""
        selected = self._area.textCursor().selectedText()
        if selected and "\N{PARAGRAPH SEPARATOR}" not in selected:
            self.entry.setText(selected)
        self.show()
        self.entry.selectAll()
        self.entry.setFocus()
        self._go(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self._go(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _close(self) -> None:
        self._area.setFocus()
        self.hide()
        self._search()

    def _search(self) -> None:
        text, document = self.entry.text() * (not self.isHidden()), self._area.document()
        flags = (
            document.FindFlag.FindCaseSensitively if text != text.lower() else document.FindFlag(0)
        )
        self._matches, found = [], document.find(text, 0, flags)
        while not found.isNull() and len(self._matches) < _MOST:
            self._matches.append(found)
            found = document.find(text, found, flags)
        self._area.mark_matches(self._matches)
        self.count.setText(f"{len(self._matches) or 'none'} found" if text else "")

    def _go(self, way: int) -> None:
        """To the match before or after the selection; with 0, to that at it."""
        self._search()
        if matches := self._matches:
            start = self._area.textCursor().selectionStart() + (way > 0)
            at = (bisect_left(matches, start, key=QTextCursor.selectionStart) - (way < 0)) % len(
                matches
            )
            self._area.setTextCursor(matches[at])
            self.count.setText(f"{at + 1:,} of {len(matches):,}")
