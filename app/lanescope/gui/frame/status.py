"""The status bar, and the banner in which errors stay until they are dismissed."""

import math
import time

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QStatusBar

from lanescope.gui.context import Context
from lanescope.gui.widgets import STRETCH, Elided, Glyph, IconButton, frame, label, row
from lanescope.session.tasks import Task

_QUIET_SECONDS = 0.3
_MESSAGE_MS = 10_000


class StatusBar(QStatusBar):
    """Says what was last done, or else gives a hint; and shows long work, with a way to stop it."""

    def __init__(self, context: Context) -> None:
        super().__init__(sizeGripEnabled=False)
        self._context = context
        self._shown: Task | None = None
        self.message = Elided(role="small")
        self.task = label(role="small")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(150)
        self.cancel = IconButton("close", "Cancel", self._cancel, size=10)
        self._work = frame(row(self.task, self.progress, self.cancel))
        layout = row(self.message, STRETCH, self._work)
        layout.setContentsMargins(10, 0, 6, 0)
        self.addWidget(frame(layout), 1)
        self._work.hide()
        self._timer = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._timer.timeout.connect(self._hint)
        self._quiet = QTimer(self, singleShot=True)  # until a task is slow enough to show
        self._quiet.timeout.connect(self._show_work)
        context.said.connect(self._say)
        context.tasks.changed.connect(self._show_work)
        self._hints = ""

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self._timer.start()

    def set_hints(self, hints: list[str]) -> None:
        self._hints = "      ".join([*hints, "Ctrl+K finds any command"])
        self._hint()

    def _hint(self) -> None:
        self.message.setText(self._hints)

    def _cancel(self) -> None:
        if self._shown is not None:
            self._shown.stop()

    def _show_work(self) -> None:
        running, since = self._context.tasks.running, time.monotonic() - _QUIET_SECONDS
        slow = [task for task in running if task.started <= since]
        if waits := [task.started - since for task in running if task.started > since]:
            self._quiet.start(math.ceil(1000 * min(waits)))
        else:
            self._quiet.stop()
        # Were the bar to grow with the work, the views would be resized, and start theirs again.
        self.message.setMinimumHeight(self._work.sizeHint().height())
        self._work.setVisible(bool(slow))
        self._shown = None
        if slow:
            task = self._shown = next((task for task in slow if task.share is not None), slow[0])
            self.task.setText(f"{task.label[:80]}…")
            self.progress.setRange(0, 0 if task.share is None else 1000)
            self.progress.setValue(round(1000 * (task.share or 0)))


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        close = IconButton("close", "Dismiss (Esc)", self.hide, size=14)
        layout = row(Glyph("alert-circle", "error", 18), self.text, close, spacing=10, margin=7)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.hide()

    def show_error(self, message: str) -> None:
        lines = message[:1500].splitlines()
        self.text.setText("\n".join(lines[:8] + ["…"] * (len(lines) > 8)))
        self.show()
