"""A plain code editor: line numbers, colours, indentation, and lines marked as faulty."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
    QSyntaxHighlighter,
    QTextCursor,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from lanescope.gui.code.syntax import Coloured, Role
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import ENTER_KEYS

_INDENT = "  "
_FONT_SIZE = 12
_END_OF_LINE = QTextCursor.MoveOperation.EndOfBlock


class TextArea(QPlainTextEdit):
    """Tab indents; Escape gives the keyboard back to the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "editor")
        self.setAccessibleName("The kernel's text")
        self.faulty_lines: set[int] = set()
        self._faults: list[QTextEdit.ExtraSelection] = []
        self._matches: list[QTextEdit.ExtraSelection] = []
        self.highlighter = _Highlighter(self)
        self._numbers = _LineNumbers(self)
        self.updateRequest.connect(lambda *_: self._numbers.update())
        self.blockCountChanged.connect(self._fit_numbers)

    def restyle(self) -> None:
        self.document().setDefaultFont(theme().font(_FONT_SIZE, mono=True))
        self.setTabStopDistance(4 * theme().metrics(_FONT_SIZE, mono=True).horizontalAdvance("0"))
        self.highlighter.rehighlight()
        self._fit_numbers()

    def replace_text(self, text: str) -> None:
        """As one edit, which can be undone, and which shows the first line that changed."""
        old = self.toPlainText()
        same = next((n for n, (a, b) in enumerate(zip(old, text, strict=False)) if a != b), 0)
        cursor = self.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)
        self.go_to_line(text.count("\n", 0, same) + 1)

    def go_to_line(self, line: int) -> None:
        self.setTextCursor(QTextCursor(self.document().findBlockByNumber(line - 1)))
        self.centerCursor()

    def mark_lines(self, lines: set[int]) -> None:
        self.faulty_lines = lines
        marks = []
        for line in lines:
            if (block := self.document().findBlockByNumber(line - 1)).isValid():
                mark = QTextEdit.ExtraSelection()
                mark.cursor = QTextCursor(block)
                mark.cursor.movePosition(_END_OF_LINE, QTextCursor.MoveMode.KeepAnchor)
                mark.format.setBackground(faded(theme().error, 0.18))
                mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
                marks.append(mark)
        self._faults = marks
        self.setExtraSelections(self._faults + self._matches)
        self._numbers.update()

    def mark_matches(self, matches: list[QTextCursor]) -> None:
        self._matches = [QTextEdit.ExtraSelection() for _ in matches]
        for mark, match in zip(self._matches, matches, strict=True):
            mark.cursor = match
            mark.format.setBackground(faded(theme().cursor, 0.25))
        self.setExtraSelections(self._faults + self._matches)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if plain and event.key() == Qt.Key.Key_Tab:
            self.insertPlainText(_INDENT)
        elif event.key() in ENTER_KEYS:  # with Shift, Qt would break a line and not number it
            cursor = self.textCursor()
            before = cursor.block().text()[: cursor.positionInBlock()]
            indent = before[: len(before) - len(before.lstrip())]
            self.insertPlainText("\n" + indent + _INDENT * before.rstrip().endswith("{"))
        elif event.key() == Qt.Key.Key_Escape:
            self.window().setFocus()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_numbers()
        if self.hasFocus():  # a message below has taken some of its room
            self.ensureCursorVisible()

    def showEvent(self, event: QShowEvent) -> None:
        """Qt may have wrapped its lines for another width while it was hidden."""
        super().showEvent(event)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)

    def _fit_numbers(self) -> None:
        digits = "0" * (max(len(str(self.blockCount())), 2) + 2)
        width = theme().metrics(11, mono=True).horizontalAdvance(digits)
        if width != self.viewportMargins().left():
            self.setViewportMargins(width, 0, 0, 0)
        self._numbers.setGeometry(0, self.viewport().y(), width, self.viewport().height())


class _LineNumbers(QWidget):
    def __init__(self, area: TextArea) -> None:
        super().__init__(area)
        self._area = area

    def paintEvent(self, event: QPaintEvent) -> None:
        area, look = self._area, theme()
        block = area.firstVisibleBlock()
        with QPainter(self) as painter:
            painter.setFont(look.font(11, mono=True))
            while block.isValid():
                box = area.blockBoundingGeometry(block).translated(area.contentOffset()).toRect()
                if box.top() > self.height():
                    break
                line = block.blockNumber() + 1
                painter.setPen(look.error if line in area.faulty_lines else look.faint)
                first_row = box.height() // max(block.lineCount(), 1)
                margin = QRect(0, box.top(), self.width() - look.px(6), first_row)
                flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(margin, flags, str(line))
                block = block.next()


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, area: TextArea) -> None:
        super().__init__(area.document())
        self.file_name = ""

    def highlightBlock(self, text: str) -> None:
        """A line's state is 1 if it ends inside a block comment. The lexer keeps no state, so the
        line is given to it between two more: one opens the comment, and one shows if it is open."""
        start, spirv = 0, self.file_name.endswith(".spvasm")
        lines = ["/*" if self.previousBlockState() == 1 else "", text, "next */"]
        coloured = Coloured(lines, self.file_name, spirv=spirv)
        for piece, role in coloured.pieces(1):
            length = len(piece.encode("utf-16-le", "surrogatepass")) // 2  # as Qt counts
            self.setFormat(start, length, role.colour())
            start += length
        self.setCurrentBlockState(coloured.pieces(2) == [(lines[2], Role.COMMENT)])
