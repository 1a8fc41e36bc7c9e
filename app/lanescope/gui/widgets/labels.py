"""Text, tooltips, badges and icons. What a trace says stays text in all of them, never HTML."""

import re
from collections.abc import Iterable
from html import escape

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QLabel,
    QSizePolicy,
    QWidget,
)

from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets.long_words import broken, broken_html
from lanescope.wording.speech import spoken

_CODE = re.compile(r"`([^`]+)`")
_TIP_CHARACTERS = 300
_TIP_WRAPS_FROM = 60  # characters


class Label(QLabel):
    """Says its text in the words that are being spoken: see `wording.speech`.

    If it wraps, it also breaks any word that is wider than itself.
    """

    _said = _whole = ""
    _whole_size: QSize | None = None  # while words are broken, or it would narrow to fit them

    def setText(self, text: str) -> None:
        self._said = text
        self._whole = text if self.textFormat() == Qt.TextFormat.RichText else spoken(text)
        self._whole_size = None
        super().setText(self._whole)
        if self.wordWrap() and self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            self._break_words()

    def text(self) -> str:
        return self._whole

    def sizeHint(self) -> QSize:
        return super().sizeHint() if self._whole_size is None else self._whole_size

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.wordWrap() and event.size().width() != event.oldSize().width():
            self._break_words()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange and self.wordWrap() and self.isVisible():
            self.setText(self._said)

    def _break_words(self) -> None:
        font, width = self.font(), self.contentsRect().width()
        metrics = QFontMetricsF(font)
        if self.textFormat() == Qt.TextFormat.RichText:
            font.setFamilies(theme().font(mono=True).families())
            shown = broken_html(self._whole, metrics, QFontMetricsF(font), width)
        else:
            shown = broken(self._whole, metrics, width)
        if shown != super().text():
            self._whole_size = None if shown == self._whole else self.sizeHint()
            super().setText(shown)

    def speak_again(self) -> None:
        if self._said:
            self.setText(self._said)


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Plain text. The roles are in style.qss: muted, small, strong, heading, title, mono, …"""
    made = Label()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(1)  # or one long word would widen all around it
        made.setAlignment(Qt.AlignmentFlag.AlignTop)
    return made


def prose(text: str, role: str = "") -> QLabel:
    """Wrapped text in which `this` is drawn as code. All else in it stays text."""
    made = label(text, role, wrap=True)
    if _CODE.search(text):
        made.setTextFormat(Qt.TextFormat.RichText)
        made.setText(prose_html(text))
    return made


def prose_html(text: str) -> str:
    look = theme()
    style = f"font-family:'{look.font(mono=True).families()[0]}'; color:{look.accent.name()}"
    html = _CODE.sub(lambda code: f'<span style="{style}">{code[1]}</span>', escape(spoken(text)))
    return html.replace("\n", "<br>")


def tip(title: str, rows: Iterable[tuple[str, str]] = (), hint: str = "") -> str:
    """A tooltip. Qt reads tooltips as HTML, so every one that quotes a trace is made here."""

    def safe(text: str) -> str:
        text = spoken(text)
        return escape(text if len(text) <= _TIP_CHARACTERS else text[:_TIP_CHARACTERS] + "…")

    def cell(text: str) -> str:
        layout = "width=340" if len(text) > _TIP_WRAPS_FROM else "style=white-space:pre"
        return f"<td {layout}>{safe(text)}</td>"

    muted = theme().muted.name()
    table = "".join(
        f"<tr><td style='color:{muted}; white-space:pre'>{safe(name)}  </td>{cell(value)}</tr>"
        for name, value in rows
    )
    weight = 600 if table or hint else 400
    html = f"<table style='font-weight:{weight}'><tr>{cell(title)}</tr></table>"
    if table:
        html += f"<table>{table}</table>"
    if hint:
        html += f"<table style='color:{muted}'><tr>{cell(hint)}</tr></table>"
    return html


def set_prose(label: QLabel, text: str) -> None:
    """Changes a label's text, in which `this` is drawn as code. With none, the label hides."""
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setText(prose_html(text.strip()))
    label.setVisible(bool(text))


def set_role(label: QLabel, role: str) -> None:
    label.setProperty("role", role)
    label.style().polish(label)


class Elided(Label):
    """One line of plain text that gives way with an ellipsis, and then has a tooltip."""

    def __init__(self, text: str = "", role: str = "", *, middle: bool = False) -> None:
        super().__init__()
        self._mode = Qt.TextElideMode.ElideMiddle if middle else Qt.TextElideMode.ElideRight
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def minimumSizeHint(self) -> QSize:
        return QSize(10, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text(), self._mode, self.width())
        self.setToolTip("" if shown == self.text() else tip(self.text()))
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, shown)


class Badge(QWidget):
    """A word on a tint. `colour` is a colour, or the name of one of the theme's."""

    def __init__(self, text: str, colour: str | QColor = "muted") -> None:
        super().__init__()
        self.text, self.colour = text, colour
        self.setAccessibleName(text)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        width = theme().metrics(11, bold=True).horizontalAdvance(self.text)
        return QSize(width + theme().px(12), theme().px(18))

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = _colour(self.colour)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(colour, 0.15))
            painter.drawRoundedRect(QRectF(self.rect()), 4, 4)
            painter.setPen(colour)
            painter.setFont(theme().font(11, bold=True))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, self.text)


class Glyph(QWidget):
    """An icon that is only looked at. `colour` is as for `Badge`."""

    def __init__(self, icon: str, colour: str | QColor = "muted", size: int = 16) -> None:
        super().__init__()
        self.icon, self.colour, self._size = icon, colour, size
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(theme().px(self._size), theme().px(self._size))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme().draw_icon(painter, self.rect(), self.icon, _colour(self.colour))


def _colour(colour: str | QColor) -> QColor:
    found: QColor = getattr(theme(), colour) if isinstance(colour, str) else colour
    return found
