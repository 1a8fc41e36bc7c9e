"""The Edit view: the kernel's text, and under it what is wrong or whether the change helped."""

from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeyEvent, QKeySequence

from lanescope.diagnose.finding import Severity
from lanescope.gui.context import Context
from lanescope.gui.editor.find_bar import FindBar
from lanescope.gui.editor.program_bar import ProgramBar
from lanescope.gui.editor.text_area import TextArea
from lanescope.gui.view import View
from lanescope.gui.widgets import Clickable, IconButton, column, label
from lanescope.gui.widgets.labels import set_prose, set_role
from lanescope.lessons.build_errors import Complaint, complaint_about
from lanescope.lessons.editing import source_of, with_source
from lanescope.replay.cursor import Change

# How long typing must pause. A compiler is too slow to start for every half-typed line.
_SPIRV_DELAY_MS, _COMPILER_DELAY_MS = 100, 500
_GUESSED = "Its sizes and arguments, in Launch, are a guess. "
_IN_DOUBT = "The sizes and arguments are a guess, so check Launch first."


class EditorView(View):
    follows = Change.TRACE
    follows_findings = True
    gives_answers = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._editor = context.editor
        self._is_filling = False  # the text is changing, but not by the user's hand
        self._source = ""  # as last shown or typed: Qt gives some spaces and breaks back changed
        self._complaint: Complaint | None = None
        self.area = TextArea()
        self.area.textChanged.connect(self._edited)
        self.program, self.finder = ProgramBar(context), FindBar(self.area)
        self.message, self.advice = label(wrap=True), label(role="note", wrap=True)
        self.doubt = label(role="note", wrap=True)
        self._foot = Clickable(
            column(self.doubt, self.message, self.advice, spacing=2, margin=6), self._go_to_fault
        )
        self.body.addWidget(self.program)
        self.body.addWidget(self.finder)
        self.body.addWidget(self.area, 1)
        self.body.addWidget(self._foot)
        self.controls.addWidget(IconButton("magnify", "Find (Ctrl+F)", self.finder.begin))
        for icon, about, action in (
            ("play-outline", "Run (F5)", "run"),
            ("content-save-outline", "Save the kernel and its launch (Ctrl+S)", "save_launch"),
        ):
            self.controls.addWidget(
                IconButton(icon, about, partial(context.action_wanted.emit, action))
            )
        self._editor.changed.connect(self.invalidate)

    def event(self, event: QEvent) -> bool:
        """While the keyboard is here, Ctrl+F is not the timeline's."""
        if isinstance(event, QKeyEvent) and event.matches(QKeySequence.StandardKey.Find):
            if event.type() == QEvent.Type.KeyPress:
                self.finder.begin()
            event.accept()
            return True
        return super().event(event)

    def take_focus(self) -> None:
        self.flush()
        self.area.setFocus()

    def restyle(self) -> None:
        self._is_filling = True
        self.area.restyle()
        self._is_filling = False

    def refresh(self, change: Change) -> None:
        if (launch := self._editor.launch) is None:
            return
        name = launch.dispatches[self._editor.index].program.name
        text = source_of(launch, self._editor.index)
        self._is_filling = True
        if name != self.area.highlighter.file_name:
            self.area.highlighter.file_name = name
            self.area.setPlainText(text)
        elif text != self._source:
            self.area.replace_text(text)
        self._source, self._is_filling = text, False
        self.program.setVisible(self._editor.guess is not None)
        self.program.refresh()
        self._show_state(name)

    def _edited(self) -> None:
        editor = self._editor
        if editor.launch is not None and not self._is_filling:
            self._source = self.area.toPlainText()
            launch = with_source(editor.launch, self._source, editor.index)
            name = self.area.highlighter.file_name = launch.dispatches[editor.index].program.name
            delay_ms = _SPIRV_DELAY_MS if name.endswith(".spvasm") else _COMPILER_DELAY_MS
            editor.edit(launch, "the kernel", delay_ms)

    def _show_state(self, name: str) -> None:
        editor = self._editor
        errors = [
            each for each in self.context.analysis.findings or () if each.severity is Severity.ERROR
        ]
        lines, self._complaint = set[int](), None
        if editor.error:
            self._complaint = complaint_about(editor.error, name)
            lines = set(self._complaint.lines)
        elif errors and not editor.is_stale and not self.is_covered:
            self._complaint = Complaint(errors[0].title, errors[0].line, errors[0].fix)
            lines = {line for each in errors if each.file in (name, None) for line in each.lines}
        self.area.mark_lines(lines)
        is_guess = editor.guess is not None and editor.guess.matters
        is_in_doubt = is_guess and self._complaint is not None and not editor.error
        set_prose(self.doubt, _IN_DOUBT * is_in_doubt)
        if complaint := self._complaint:
            self._say(complaint.text, complaint.advice, "error")
        elif editor.is_waiting:
            self._say("F5 runs it.", "", "note")
        else:
            comparison = "" if self.is_covered else editor.comparison
            self._say(comparison or _GUESSED * is_guess + "It runs again as you type.", "", "note")

    def _say(self, message: str, advice: str, role: str) -> None:
        set_role(self.message, role)
        set_prose(self.message, message)
        set_prose(self.advice, advice)

    def _go_to_fault(self) -> None:
        if self._complaint and self._complaint.line:
            self.area.go_to_line(self._complaint.line)
            self.area.setFocus()
