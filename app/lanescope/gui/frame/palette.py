"""The command palette: type a few letters of any command, or a place to go to."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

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
from lanescope.gui.describe import command_title
from lanescope.gui.theme import theme
from lanescope.gui.widgets import column
from lanescope.replay.regions import find_element
from lanescope.trace.errors import InputError

_NUMBER = r"\s*(\d{1,18})\s*"
_LINES = 14
_MOVES = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Choice(NamedTuple):
    title: str
    note: str
    icon: str
    run: Callable[[], object] | None  # None if it only explains


class Palette(QDialog):
    def __init__(
        self, parent: QWidget, context: Context, choices: Sequence[Choice], prompt: str
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._context, self._choices = context, choices
        self.shown: list[Choice] = []
        self.entry = QLineEdit(placeholderText=prompt)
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
        named = [c for c in self._choices if all(word in c.title.casefold() for word in words)]
        named.sort(key=lambda choice: not choice.title.casefold().startswith(text.casefold()))
        self.shown = [*destinations(self._context, text.strip()), *named]
        self._list.clear()
        for choice in self.shown:
            item = QTreeWidgetItem(self._list, [choice.title, choice.note])
            item.setIcon(0, theme().icon(choice.icon or "circle-small"))
            item.setForeground(1, theme().muted)
            item.setTextAlignment(1, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        lines = min(len(self.shown), _LINES)
        self._list.setVisible(bool(lines))
        listed = lines * self._list.sizeHintForRow(0) + 8 * bool(lines)
        self.setFixedHeight(self.entry.sizeHint().height() + 16 + listed)
        self._list.setCurrentIndex(self._list.model().index(0, 0))

    def _run(self) -> None:
        index = self._list.currentIndex().row()
        if index >= 0 and (run := self.shown[index].run) is not None:
            self.close()
            run()


def destinations(context: Context, text: str) -> Iterator[Choice]:
    """Where `120`, `2,0,0`, `#4` or `out[7]` could lead."""
    if not context.is_open:
        return
    trace, cursor = context.trace, context.cursor
    if found := re.fullmatch(f"(?:step)?{_NUMBER}", text):
        step = min(int(found[1]), cursor.step_count)
        go = partial(context.go_to_step, step, jump=True)
        yield Choice(f"Go to step {step:,}", f"of {cursor.step_count:,}", "debug-step-into", go)
    if (found := re.fullmatch(f"#{_NUMBER}", text)) and int(found[1]) < len(trace.commands):
        command = int(found[1])
        go = partial(context.select_command, command)
        yield Choice(f"Go to command #{command}", command_title(trace, command)[:40], "pound", go)
    found = re.fullmatch(rf"(?:item)?\s*\(?{_NUMBER}(?:,{_NUMBER})?(?:,{_NUMBER})?\)?", text)
    if found and cursor.dispatch is not None:
        x, y, z = (int(number or 0) for number in found.groups())
        geometry = cursor.dispatch.geometry
        if (lane := geometry.lane_of((x, y, z))) is not None:
            note = f"subgroup {lane // geometry.width}, lane {lane % geometry.width}"
            switch = partial(cursor.jump, lane=lane)
            yield Choice(f"Switch to work-item ({x}, {y}, {z})", note, "target", switch)
        elif found[2]:
            note = "the work size is {} × {} × {}".format(*geometry.global_size)
            yield Choice(f"There is no work-item ({x}, {y}, {z})", note, "alert-outline", None)
    if text.endswith("]"):
        try:
            element = find_element(trace, text)
        except InputError as error:
            yield Choice(str(error), "", "alert-outline", None)
        else:

            def show() -> None:
                cursor.jump(address=element.address)
                context.view_wanted.emit("memory")

            yield Choice(f"Show {element.name} and its writes", "", "memory", show)
