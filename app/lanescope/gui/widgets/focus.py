"""Moves the focus in reading order. Qt's own order is that in which widgets were made."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QFrame,
    QLineEdit,
    QScrollArea,
    QWidget,
)

_FIELDS = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit)


class _Ring(QFrame):
    """Shows that Tab has reached a canvas or a table, which do not show it themselves."""

    def __init__(self, target: QWidget) -> None:
        super().__init__(target)
        self.setProperty("role", "focus")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setGeometry(target.rect())
        target.installEventFilter(self)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.Resize):
            self.deleteLater()
        return False


def tab_stops(parent: QWidget) -> Iterator[QWidget]:
    """What Tab can reach inside a widget. Each part is gone through before the next."""
    children = [each for each in parent.children() if isinstance(each, QWidget)]
    usable = [each for each in children if each.isVisible() and each.isEnabled()]
    for child in sorted(usable, key=cmp_to_key(_reading_order)):
        if child.isWindow():
            continue
        if child.focusPolicy() & Qt.FocusPolicy.TabFocus and child.focusProxy() is None:
            yield child
        yield from tab_stops(child)


def focus_next(stops: list[QWidget], current: QWidget | None, forward: bool) -> None:
    """Goes round at the ends."""
    step = 1 if forward else -1
    index = (
        stops.index(current) + step if current is not None and current in stops else min(step, 0)
    )
    chosen = stops[index % len(stops)]
    chosen.setFocus(Qt.FocusReason.TabFocusReason)
    reveal(chosen)
    if chosen.focusPolicy() != Qt.FocusPolicy.TabFocus and not isinstance(chosen, _FIELDS):
        _Ring(chosen).show()


def reveal(widget: QWidget) -> None:
    """Scrolls whatever holds a widget until it is in sight."""
    holder = widget.parentWidget()
    while holder is not None:
        if isinstance(holder, QScrollArea):
            holder.ensureWidgetVisible(widget, 0, 8)
        holder = holder.parentWidget()


def _reading_order(one: QWidget, other: QWidget) -> int:
    a, b = one.geometry(), other.geometry()
    same_line = a.top() <= b.bottom() and b.top() <= a.bottom()
    return a.left() - b.left() if same_line else a.top() - b.top()
