"""A file of the host's, with one line picked out."""

from PySide6.QtGui import (
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from lanescope.gui.code.syntax import Coloured
from lanescope.gui.theme import faded, theme


class SourceText(QPlainTextEdit):
    """It holds only the lines near the one to show, so that a long file costs nothing."""

    NEARBY = 150

    def __init__(self) -> None:
        super().__init__(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.setProperty("role", "mono")
        self.setAccessibleName("The host's source")
        self._colours = _Colours(self.document())

    def show_line(self, name: str, lines: list[str], number: int) -> None:
        first = max(number - 1 - self.NEARBY, 0)
        near = [_plain(line) for line in lines[first : number + self.NEARBY]]
        self._colours.coloured = coloured = Coloured(near, name)
        self._colours.digits = digits = len(str(first + len(near)))
        numbered = enumerate(coloured.lines, first + 1)
        self.setPlainText("\n".join(f"{n:>{digits}}  {line}" for n, line in numbered))
        mark = QTextEdit.ExtraSelection()
        mark.cursor = QTextCursor(self.document().findBlockByNumber(max(number - 1 - first, 0)))
        mark.format.setBackground(faded(theme().cursor, 0.2))
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        self.setExtraSelections([mark] if number else [])
        self.setTextCursor(mark.cursor)
        self.centerCursor()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().height() != event.oldSize().height():
            self.centerCursor()


class _Colours(QSyntaxHighlighter):
    coloured: Coloured | None = None
    digits = 0

    def highlightBlock(self, text: str) -> None:
        index, at = self.currentBlock().blockNumber(), self.digits + 2
        if self.coloured is None or index >= len(self.coloured.lines):
            return
        self.setFormat(0, at, theme().faint)
        for piece, role in self.coloured.pieces(index):
            ink, length = QTextCharFormat(), len(piece.encode("utf-16-le")) // 2
            ink.setForeground(role.colour())
            self.setFormat(at, length, ink)
            at += length


def _plain(line: str) -> str:
    return "".join(c if c.isprintable() else " " for c in line[:1000].expandtabs(4))
