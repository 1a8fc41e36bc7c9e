"""The base of every view and inspector page."""

import time
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from lanescope.gui.context import Context
from lanescope.gui.widgets import STRETCH, Button, Glyph, Scroller, column, frame, label, row
from lanescope.gui.widgets.legend import Legend
from lanescope.replay.cursor import Change

FRAME_SECONDS = 1 / 60
EVERYTHING = ~Change(0)


@dataclass(frozen=True)
class Empty:
    """What a view says when it has no data: why, and how to get some."""

    title: str
    text: str = ""
    icon: str = "information-outline"
    action: str = ""  # a name from the table of actions, for the button; with none, it restarts
    button: str = ""


_FAILED = Empty("This view could not be drawn", "It will try again as you move.", "alert-outline")
_STOPPED = Empty("Stopped before it was ready", icon="stop-circle-outline", button="Start again")
_COVERED = Empty("Hidden until you answer", icon="eye-off-outline")


class View(QWidget):
    """Follows the cursor and the theme, but only while visible, and at most once a frame.

    A subclass puts its widgets in `body` and those for the panel's header in `controls`, and
    implements `refresh`.
    """

    follows: ClassVar[Change] = ~(Change.HISTORY | Change.HOVER)
    follows_findings: ClassVar[bool] = False
    gives_answers: ClassVar[bool] = True  # if not, it stays in sight while `is_covered`

    height_wanted = Signal()  # `wanted_height` may have changed

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self.body = column(spacing=0)
        self.controls = row(spacing=4)
        self.controls_widget = frame(self.controls)
        self.header: QWidget = self.controls_widget  # what its panel shows beside the tabs
        self.legend = Legend()
        content = column(self.body, self.legend, spacing=0)
        content.setStretch(0, 1)
        self.content = frame(content)
        self.shown_empty: Empty | None = None
        self.is_covered = False  # a lesson is waiting for a prediction about this run
        self._notice = Scroller()
        self.setLayout(column(self.content, self._notice, spacing=0))
        self._notice.hide()

        self._pending: Change | None = EVERYTHING
        self._restyled = self._is_stopped = False
        self._refreshed_at = 0.0
        self._timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.flush)
        context.changed.connect(self._follow)
        context.theme_changed.connect(self._follow_theme)
        context.flushing.connect(self.flush)
        context.restart_wanted.connect(self._restart)
        if self.follows_findings:
            context.analysed.connect(self.invalidate)

    def refresh(self, change: Change) -> None:
        """Draws the cursor's place. `change` is all that changed since the last call."""
        raise NotImplementedError

    def empty(self) -> Empty | None:
        """Asked before each `refresh`, which is skipped while there is nothing to show."""
        return None

    def is_ready(self) -> bool:
        """Asked before each `refresh`. A view that is not calls `flush` once it is."""
        return True

    def restyle(self) -> None:
        """Takes the theme's colours and fonts. It precedes the first `refresh` in each theme."""

    @property
    def whole(self) -> QWidget:
        """What a picture of it shows. Of a page that scrolls, that is more than is in sight."""
        return self

    def release(self) -> None:
        """Drops what it holds of the last trace. Called as another opens, visible or not."""

    def wants_front(self, change: Change) -> bool:
        """Whether this change should raise its tab, as choosing an element raises its writes."""
        return False

    def wanted_height(self, width: int) -> int:
        """Of a page that is to be seen whole, as far as the lane views can spare the room."""
        return 0

    def set_covered(self, covered: bool) -> None:
        if covered != self.is_covered:
            self.is_covered = covered
            if covered and self.gives_answers:
                self._show_empty(_COVERED)  # now, or raising its tab would give a glimpse
            self.invalidate()

    def show_stopped(self) -> None:
        """Work that it cannot be drawn without was stopped. A button or a move starts afresh."""
        self._is_stopped = True
        self.invalidate()

    def start_afresh(self) -> None:
        """Forgets what it has asked for, so that the next `refresh` asks again."""
        self.release()

    def invalidate(self, change: Change | None = None) -> None:
        """Asks for a `refresh`, say after one of its own controls was used."""
        self._pending = (self._pending or Change(0)) | (change or Change(0))
        if self.isVisible() and not self._timer.isActive():
            wait = self._refreshed_at + FRAME_SECONDS - time.monotonic()
            self._timer.start(max(round(wait * 1000), 0))

    def flush(self) -> None:
        """Brings it up to date now, if it is visible."""
        if self._pending is None or not self.isVisible():
            return
        self._timer.stop()
        self._refreshed_at = time.monotonic()
        cover = _COVERED if self.is_covered and self.gives_answers else None
        self._show_empty(self.empty() or cover or (_STOPPED if self._is_stopped else None))
        if self.shown_empty is not None or not self.is_ready():
            return  # the changes stay pending until there is data
        change, self._pending = self._pending, None
        try:
            if not self._restyled:
                self._restyled = True
                self.restyle()
                self.legend.fit()
            self.refresh(change)
        except Exception:  # what it drew before would pass for the present; the next move retries
            self._pending = change
            self._timer.stop()
            self._show_empty(_FAILED)
            raise

    def take_focus(self) -> None:
        """Gives the keyboard to the first of its widgets that takes it."""
        self.flush()
        takers = (w for w in self.findChildren(QWidget) if w.isVisible())
        next((w for w in takers if w.focusPolicy() == Qt.FocusPolicy.StrongFocus), self).setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        if self._pending is not None:
            self._timer.start(0)

    def _follow(self, change: Change) -> None:
        if Change.TRACE in change:
            self._is_stopped = False
            self.release()
        if change & self.follows & ~Change.HOVER:
            self._restart()
        if change & self.follows or Change.TRACE in change:
            self.invalidate(change)

    def _restart(self) -> None:
        if self._is_stopped:
            self._is_stopped = False
            self.start_afresh()
            self.invalidate(EVERYTHING)

    def _follow_theme(self) -> None:
        self._restyled = False
        self.invalidate(EVERYTHING & ~(Change.TRACE | Change.DISPATCH))

    def _show_empty(self, empty: Empty | None) -> None:
        if empty == self.shown_empty:
            return
        self.shown_empty = empty
        self.content.setVisible(empty is None)
        self.controls_widget.setEnabled(empty is None)
        self._notice.setVisible(empty is not None)
        if empty is None:
            return
        centre = Qt.AlignmentFlag.AlignHCenter
        lines = [label(empty.title, "strong", wrap=True), label(empty.text, "muted", wrap=True)]
        for line in lines:
            line.setAlignment(centre)
        notice = column(STRETCH, row(STRETCH, Glyph(empty.icon, "faint", 28), STRETCH), *lines)
        if empty.button:
            act = partial(self.context.action_wanted.emit, empty.action)
            button = Button(empty.button, act if empty.action else self.context.restart_wanted.emit)
            notice.addSpacing(4)
            notice.addWidget(button, alignment=centre)
        notice.addStretch(1)
        notice.setContentsMargins(24, 6, 24, 6)
        self._notice.fill(notice)
