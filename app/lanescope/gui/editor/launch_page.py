"""The Launch page: arguments and buffers, then sizes, then the hardware and its scheduler."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QFileDialog, QFrame, QLabel, QLineEdit, QWidget

from lanescope.devices.model import device_names, load_device
from lanescope.gui.context import Context
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, Scroller, column, frame, label, link_button, tip
from lanescope.gui.widgets.flow import Flow
from lanescope.gui.widgets.labels import set_role
from lanescope.lessons.build_errors import complaint_about
from lanescope.lessons.fields import Field, Section, fields_of, with_field
from lanescope.replay.cursor import Change
from lanescope.trace.errors import InputError
from lanescope.wording.speech import spoken

_NARROW = (
    *("units", "lanes", "subgroups", "slots", "banks", "sector", "latency", "local_latency"),
    *("seed", "offset", "registers"),
)
_FROM_A_FILE = "From a file…"


class _Rule(QWidget):
    """Between two sections of fields."""

    def sizeHint(self) -> QSize:
        return QSize(theme().px(9), 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        form = self.parentWidget()
        others = (each for each in form.children() if isinstance(each, QFrame)) if form else ()
        if len({each.x() > self.x() for each in others if each.y() == self.y()}) < 2:
            return  # at either end of a row, it would part nothing
        with QPainter(self) as painter:
            painter.fillRect(self.width() // 2, 2, 1, self.height() - 2, theme().faint)


class LaunchPage(View):
    follows = Change.TRACE
    gives_answers = False

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._editor = context.editor
        self.entries: dict[str, QLineEdit | QComboBox] = {}
        self._shape: object = None  # which fields there are
        self._scroller = Scroller()
        self.verdict = label(role="small", wrap=True)
        self.verdict.setContentsMargins(8, 0, 8, 0)
        self.body.addWidget(self.verdict)
        self.body.addWidget(self._scroller, 1)
        self._titles: dict[str, QLabel] = {}
        self._key = label("? is a guess", "small")
        self._accept = link_button("Accept", self._editor.accept_guess)
        self._again = link_button("Guess again", self._editor.guess_again)
        self._again.setToolTip(tip("Works out every size and argument from what the kernel does"))
        self._dispatch = QComboBox()
        self._dispatch.setAccessibleName("Dispatch")
        self._dispatch.activated.connect(self._editor.choose_dispatch)
        for control in (self._key, self._accept, self._again, self._dispatch):
            self.controls.addWidget(control)
        self._editor.changed.connect(self.invalidate)

    def restyle(self) -> None:
        self._shape = None

    def refresh(self, change: Change) -> None:
        editor = self._editor
        if editor.launch is None:
            return
        entry = editor.hardware.entry_of(editor.launch.device_model())
        fields = [
            replace(each, text=entry, choices=(*editor.hardware.offered, _FROM_A_FILE))
            if each.key == "device"
            else each
            for each in fields_of(editor.launch, editor.index)
        ]
        self._show_fields(fields)
        self._dispatch.clear()
        numbers = range(1, len(editor.launch.dispatches) + 1)
        self._dispatch.addItems([spoken(f"Dispatch {number}") for number in numbers])
        self._dispatch.setCurrentIndex(editor.index)
        self._dispatch.setVisible(self._dispatch.count() > 1)
        comparison = "" if self.is_covered else editor.comparison
        state = "F5 runs it." if editor.is_waiting else comparison
        guess, spec = editor.guess, editor.launch.dispatches[editor.index]
        is_guess = guess is not None and guess.matters
        self._key.setVisible(is_guess)
        self._accept.setVisible(is_guess)
        self._again.setVisible(guess is not None and len(editor.launch.dispatches) == 1)
        self._again.setText("Guess again" if is_guess else "Fit to the kernel")
        guessed = guess.keys - {"device"} if guess else frozenset[str]()
        for field in fields:
            is_marked = field.key in guessed and (field.text or field.key != "local")
            self._titles[field.key].setText(field.title + " ?" * bool(is_marked))
        if error := editor.refusal or editor.error:
            state = " ".join(complaint_about(error, spec.program.name).text.split())
        self.verdict.setText(state)
        self.verdict.setVisible(bool(self.verdict.text()))
        set_role(self.verdict, "error" if error else "small")
        self.height_wanted.emit()

    def wanted_height(self, width: int) -> int:
        """There is always room for a line of verdict, so that one moves no other panel."""
        form = self._scroller.widget()
        return form.heightForWidth(width) + self.verdict.fontMetrics().height() if form else 0

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:  # from a field, so that the arrows step again
            self.window().setFocus()
        else:
            super().keyPressEvent(event)

    def _show_fields(self, fields: list[Field]) -> None:
        """The entries are made anew only if they must be, since one may have the caret."""
        if (shape := [(field.key, field.title) for field in fields]) != self._shape:
            self._shape = shape
            self._make_entries(fields)
        for field in fields:
            entry = self.entries[field.key]
            if isinstance(entry, QComboBox):
                if tuple(map(entry.itemText, range(entry.count()))) != field.choices:
                    entry.clear()
                    entry.addItems(field.choices)
                entry.setCurrentText(field.text)
            elif entry.text().strip() != (text := self._text_of(field)).strip():
                entry.setText(text)

    def _text_of(self, field: Field) -> str:
        return self._editor.typed.get(field.key, field.text)

    def _make_entries(self, fields: list[Field]) -> None:
        for old in self.entries.values():
            old.blockSignals(True)  # losing the focus would count as an edit
        if focused := next((key for key, old in self.entries.items() if old.hasFocus()), ""):
            self.window().setFocus()
        self.entries = {field.key: self._entry(field) for field in fields}
        self._titles = {field.key: label(field.title, "small") for field in fields}
        parts: list[QWidget] = []
        for section in Section:
            own = [each.key for each in fields if each.section is section]
            if parts and own:
                parts.append(_Rule())
            parts += [frame(column(self._titles[key], self.entries[key], spacing=1)) for key in own]
        self._scroller.fill(column(Flow(parts, (10, 3)), STRETCH, margin=8))
        if focused in self._editor.typed:
            self.entries[focused].setFocus()

    def _entry(self, field: Field) -> QLineEdit | QComboBox:
        entry: QLineEdit | QComboBox
        if field.choices:
            entry = QComboBox()
            entry.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            entry.textActivated.connect(partial(self._choose, field))
        else:
            typed = entry = QLineEdit(placeholderText=field.blank)
            entry.setFixedWidth(theme().px(52 if field.key in _NARROW else 88))
            entry.textEdited.connect(partial(self._editor.type_in, field.key))
            # An assistive tool sets the text without that signal.
            entry.returnPressed.connect(lambda: self._editor.type_in(field.key, typed.text()))
            entry.editingFinished.connect(self._editor.apply_typed)
        entry.setAccessibleName(spoken(field.title))
        entry.setToolTip(tip(field.title, hint=field.about))
        return entry

    def _choose(self, field: Field, text: str) -> None:
        editor = self._editor
        editor.apply_typed()
        self.invalidate()  # whatever comes of it, the list then shows the launch's
        try:
            if field.key == "device":
                self._choose_device(text)
            elif editor.launch is not None:
                launch = with_field(editor.launch, field.key, text, editor.index)
                if launch != editor.launch:
                    editor.edit(launch, field.change_to(text))
        except InputError as error:
            editor.refuse(str(error))

    def _choose_device(self, entry: str) -> None:
        editor = self._editor
        if editor.launch is None:
            return
        if entry == _FROM_A_FILE:
            path, _ = QFileDialog.getOpenFileName(
                self, "Hardware", str(editor.launch.folder), "Device file (*.toml)"
            )
            if not path:
                return
            entry = editor.hardware.offer_for_good(load_device(Path(path)))
        device = editor.hardware.offered[entry]
        if device != editor.launch.device_model() or editor.error:
            launch = replace(editor.launch, device=entry if entry in device_names() else device)
            editor.edit(launch, f"hardware {entry}")
