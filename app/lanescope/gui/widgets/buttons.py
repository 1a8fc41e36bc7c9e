"""Things to press. Enter presses them all, since the space bar is taken: it plays."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QLayout,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from lanescope.gui.theme import theme
from lanescope.gui.widgets.focus import focus_next, tab_stops
from lanescope.gui.widgets.labels import tip
from lanescope.gui.widgets.layouts import row
from lanescope.wording.speech import spoken

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class Button(QPushButton):
    def __init__(self, text: str, clicked: Callable[[], object], *, primary: bool = False) -> None:
        super().__init__(spoken(text).replace("&", "&&"))
        self.setProperty("role", "primary" if primary else "")
        self.setAutoDefault(False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: clicked())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)


def link_button(text: str, clicked: Callable[[], object]) -> Button:
    """A button that looks like a link."""
    made = Button(text, clicked)
    made.setProperty("role", "link")
    return made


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
        self._icon, self._size, self._icon_theme = icon, size, theme()
        self.setProperty("role", role)
        self._about = about
        self.setText(spoken(text).replace("&", "&&"))
        self.setAccessibleName(spoken(text))
        self.speak_again()
        self.setCheckable(checkable)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if text and icon:
            self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        if clicked is not None:
            self.clicked.connect(lambda: clicked())
        self.toggled.connect(self._draw_icon)
        self._draw_icon()

    def speak_again(self) -> None:
        if self._about:
            self.setToolTip(tip(self._about))
            self.setAccessibleName(self.text() or spoken(self._about))

    def set_icon(self, icon: str) -> None:
        if icon != self._icon:
            self._icon = icon
            self._draw_icon()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self._icon_theme is not theme():
            self._draw_icon()
        super().changeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.click()
        else:
            super().keyPressEvent(event)

    def _draw_icon(self) -> None:
        look = self._icon_theme = theme()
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
        event.setAccepted(event.button() == Qt.MouseButton.LeftButton)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        inside = self.rect().contains(event.position().toPoint())
        if inside and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self.clicked.emit()
        elif event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            neighbours = list(tab_stops(self.parentWidget() or self))
            focus_next(neighbours, self, event.key() == Qt.Key.Key_Down)
        else:
            super().keyPressEvent(event)
