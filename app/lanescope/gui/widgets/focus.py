"""Moves the focus in reading order. Qt's own order is that in which widgets were made."""

from collections.abc import Iterator
from functools import cmp_to_key

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget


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
