"""Small widgets that follow the theme, and in which text stays text."""

from collections.abc import Callable, Iterable, Sequence
from html import escape

from PySide6.QtCore import QEvent, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from lanescope.gui.theme import faded, theme

STRETCH = None
"""In `row` and `column`: space that takes what is left."""

_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_TIP_CHARACTERS = 300


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Plain text. The roles are in style.qss: muted, small, strong, heading, title, mono, …"""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(1)  # or one long word would widen all around it
        made.setAlignment(Qt.AlignmentFlag.AlignTop)
    return made


def tip(title: str, rows: Iterable[tuple[str, str]] = (), hint: str = "") -> str:
    """A tooltip. Qt reads tooltips as HTML, so every one that quotes a trace is made here."""

    def safe(text: str) -> str:
        return escape(text if len(text) <= _TIP_CHARACTERS else text[:_TIP_CHARACTERS] + "…")

    def cell(text: str) -> str:
        return (
            f"<td{' width=340' if len(text) > 60 else ' style=white-space:pre'}>{safe(text)}</td>"
        )

    muted = theme().muted.name()
    table = "".join(
        f"<tr><td style='color:{muted}; white-space:pre'>{safe(name)}  </td>{cell(value)}</tr>"
        for name, value in rows
    )
    return (
        f"<table style='font-weight:{600 if table or hint else 400}'><tr>{cell(title)}</tr></table>"
        + (f"<table>{table}</table>" if table else "")
        + (f"<table style='color:{muted}'><tr>{cell(hint)}</tr></table>" if hint else "")
    )


def row(*items: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QHBoxLayout:
    layout = QHBoxLayout()
    _fill(layout, items, spacing, margin)
    return layout


def column(*items: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QVBoxLayout:
    layout = QVBoxLayout()
    _fill(layout, items, spacing, margin)
    return layout


def _fill(
    layout: QBoxLayout, items: Iterable[QWidget | QLayout | None], spacing: int, margin: int
) -> None:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def frame(layout: QLayout, role: str = "") -> QFrame:
    """A widget around a layout. Roles: card, well."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


class Scroller(QScrollArea):
    """Scrolls up and down through a layout that can be swapped for another."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def fill(self, layout: QLayout) -> None:
        self.empty()
        self.setWidget(frame(layout))

    def empty(self) -> None:
        if (old := self.takeWidget()) is not None:
            old.setParent(self)
            old.hide()
            old.deleteLater()  # one of its buttons may be what called us


class Button(QPushButton):
    def __init__(self, text: str, clicked: Callable[[], object], *, primary: bool = False) -> None:
        super().__init__(text.replace("&", "&&"))
        self.setProperty("role", "primary" if primary else "")
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: clicked())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:  # the space bar plays
            self.click()
        else:
            super().keyPressEvent(event)


class IconButton(QToolButton):
    """A flat button with a Material Design icon, text, or both."""

    def __init__(
        self,
        icon: str,
        about: str,
        clicked: Callable[[], object] | None = None,
        *,
        text: str = "",
        checkable: bool = False,
        role: str = "",
        size: int = 16,
    ) -> None:
        super().__init__()
        self._icon, self._size, self._dressed_in = icon, size, theme()
        self.setProperty("role", role)
        self.setText(text.replace("&", "&&"))
        self.setToolTip(tip(about) if about else "")
        self.setAccessibleName(text or about)
        self.setCheckable(checkable)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if text and icon:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        if clicked is not None:
            self.clicked.connect(lambda: clicked())
        self.toggled.connect(self._dress)
        self._dress()

    def set_icon(self, icon: str) -> None:
        if icon != self._icon:
            self._icon = icon
            self._dress()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self._dressed_in is not theme():
            self._dress()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self.click()
        else:
            super().keyPressEvent(event)

    def _dress(self) -> None:
        look = self._dressed_in = theme()
        if self._icon:
            colour = look.accent if self.isChecked() else look.muted
            colour = look.on_accent if self.property("role") == "primary" else colour
            self.setIcon(look.icon(self._icon, colour))
            self.setIconSize(QSize(look.px(self._size), look.px(self._size)))


class Segments(QWidget):
    """A choice of one among a few, all in sight."""

    chosen = Signal(int)

    def __init__(self, titles: Sequence[str], role: str = "segment") -> None:
        super().__init__()
        self.buttons = [IconButton("", "", text=t, checkable=True, role=role) for t in titles]
        self._group = QButtonGroup(self)
        for index, button in enumerate(self.buttons):
            self._group.addButton(button, index)
        self._group.idClicked.connect(self.chosen)
        self.setLayout(row(*self.buttons, spacing=1))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        if titles:
            self.set_index(0)

    @property
    def index(self) -> int:
        return self._group.checkedId()

    def set_index(self, index: int) -> None:
        self.buttons[index].setChecked(True)


class Elided(QLabel):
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
            theme().icon(self.icon, _colour(self.colour)).paint(painter, self.rect())


class Clickable(QFrame):
    """A layout that acts as one button. Roles: entry, tile."""

    clicked = Signal()

    def __init__(self, layout: QLayout, clicked: Callable[[], object], role: str = "entry") -> None:
        super().__init__()
        self.setProperty("role", role)
        self.setLayout(layout)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(clicked)

    def set_chosen(self, chosen: bool) -> None:
        if bool(self.property("chosen")) != chosen:
            self.setProperty("chosen", chosen)
            self.style().polish(self)
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.rect().contains(
            event.position().toPoint()
        ):
            self.clicked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in _ENTER:
            self.clicked.emit()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self.focusNextPrevChild(event.key() == Qt.Key.Key_Down)
        else:
            super().keyPressEvent(event)


def _colour(colour: str | QColor) -> QColor:
    found: QColor = getattr(theme(), colour) if isinstance(colour, str) else colour
    return found
