"""The Host code view: the stack of whatever is selected, and on request its source."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QWidget

from lanescope.gui.context import Context
from lanescope.gui.host.source import SourceText
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import (
    STRETCH,
    Button,
    Clickable,
    Elided,
    Scroller,
    column,
    frame,
    label,
    row,
    tip,
)
from lanescope.replay.cursor import Change
from lanescope.session.host_code import StackFrame, read_source, stack_of
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short

_SIDE_BY_SIDE = 640  # from this width on


class HostView(View):
    """A trace may be a stranger's, so no file is touched until its path has been clicked."""

    follows = Change.SELECTION | Change.MEMORY
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._subject = Elided(role="small")
        self.controls.addWidget(self._subject)
        self._stack = Scroller()
        self.source = SourceText()
        self._path = label(role="small", wrap=True)
        self.ask = Button("Show this file", self._read)
        self._path.setAlignment(Qt.AlignmentFlag.AlignVCenter)
        offer = row(self._path, self.ask, spacing=10, margin=6)
        offer.setStretch(0, 1)
        self._offer = frame(offer, "well")
        self._parts = QBoxLayout(QBoxLayout.Direction.TopToBottom)
        self._parts.setContentsMargins(6, 0, 6, 2)
        self._parts.setSpacing(4)
        self._parts.addLayout(column(self._offer, self.source, spacing=4))
        self._parts.addWidget(self._stack)
        self.body.addLayout(self._parts)
        self.release()

    def release(self) -> None:
        self.context.tasks.cancel(self)
        self._stack.empty()
        self._files: dict[str, list[str] | str] = {}  # that were asked for: lines, or why not
        self.frames: list[StackFrame] = []
        self.rows: list[Clickable] = []
        self._call, self._index = NONE, 0

    def restyle(self) -> None:
        self._call = NONE
        self._subject.setMaximumWidth(theme().px(190))

    def empty(self) -> Empty | None:
        call, subject = self.context.session.host_call()
        if call != NONE and self.context.trace.calls.frame[call] != NONE:
            return None
        if subject:
            return Empty("No stack was recorded for this", icon="code-tags")
        return Empty("Choose a line, finding, command, call or buffer", icon="code-tags")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._share_space()

    def refresh(self, change: Change) -> None:
        call, subject = self.context.session.host_call()
        self._subject.setText(subject[:200])
        if call == self._call:
            return
        self._call, self.frames = call, stack_of(self.context.trace, call)
        self.rows = [self._row(index, each) for index, each in enumerate(self.frames)]
        self._stack.fill(column(*self.rows, STRETCH, spacing=0))
        self._choose(next((n for n, each in enumerate(self.frames) if each.is_own), 0))

    def _row(self, index: int, each: StackFrame) -> Clickable:
        file, line, function, module = each.line
        place = format_host(file, line, None, module)
        parts: list[QWidget] = [Elided(place[:200], "own" if each.is_own else "faint")]
        parts.append(Elided(short(function or ""), "note" if each.is_own else "faint"))
        parts += [label(f"×{each.repeats}", "faint")] if each.repeats > 1 else []
        layout = row(*parts, STRETCH, spacing=8)
        layout.setContentsMargins(6, 0, 6, 0)
        made = Clickable(layout, partial(self._choose, index))
        facts = [("File", file or ""), ("Module", module or "")]
        whose = "Your own code" if each.is_own else "A library's or a runtime's"
        made.setToolTip(tip(function or place, [fact for fact in facts if fact[1]], whose))
        return made

    def _choose(self, index: int) -> None:
        self._index = index
        for number, each in enumerate(self.rows):
            each.set_chosen(number == index)
        self._show_source()
        chosen = self.rows[index]
        QTimer.singleShot(0, chosen, lambda: self._stack.ensureWidgetVisible(chosen, 0, 30))

    def _show_source(self) -> None:
        file, number, *_ = self.frames[self._index].line
        read = self._files.get(file or "")
        if isinstance(read, list) and len(read) < (number or 0):
            read = f"{file} has no line {number}: it has changed since the run."
        if isinstance(read, list):
            self.source.show_line(file or "", read, number or 0)
        no_file = "No file is known for this frame. Build with -g to get files and lines."
        self._path.setText(read if isinstance(read, str) else file or no_file)
        self.ask.setVisible(bool(file))
        self._offer.setVisible(not isinstance(read, list))
        self.source.setVisible(isinstance(read, list))
        self._share_space()

    def _read(self) -> None:
        name = self.frames[self._index].line.file or ""

        def take(read: list[str] | str) -> None:
            self._files[name] = read
            if self.frames:
                self._choose(self._index)

        self.context.tasks.start(
            "Reading", lambda _: read_source(name), take, failed=take, key=self
        )

    def _share_space(self) -> None:
        is_wide, has_source = self.width() >= theme().px(_SIDE_BY_SIDE), not self.source.isHidden()
        ways = QBoxLayout.Direction
        self._parts.setDirection(ways.RightToLeft if is_wide else ways.TopToBottom)
        self._parts.setStretch(0, 2 if is_wide or has_source else 0)
        self._parts.setStretch(1, 1)
        if (beside := self._parts.itemAt(0)) is not None:
            beside.setAlignment(Qt.AlignmentFlag(0) if has_source else Qt.AlignmentFlag.AlignTop)
