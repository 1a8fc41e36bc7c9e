"""What the dialogs have in common."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFormLayout, QLayout, QLineEdit, QWidget

from lanescope.gui.theme import theme
from lanescope.gui.widgets import STRETCH, Button, column, frame, label, row
from lanescope.trace.errors import InputError
from lanescope.wording.speech import spoken

Answer = TypeVar("Answer")


class FormDialog(QDialog):
    """A heading, labelled fields, a line for what went wrong, and buttons."""

    def __init__(self, parent: QWidget, title: str, about: str, width: int = 520) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(theme().px(width))
        self.form = QFormLayout(horizontalSpacing=14, verticalSpacing=8)
        self.form.setContentsMargins(0, 6, 0, 0)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.fields = frame(self.form)
        self.error = label(role="error", wrap=True)
        self.error.hide()
        heading = column(label(title, "title"), label(about, "muted", wrap=True), spacing=3)
        self.body = column(heading, self.fields, self.error, spacing=10, margin=20)
        self.setLayout(self.body)

    def add_field(self, title: str, field: QWidget | QLayout) -> None:
        name = label(title, "muted")
        if isinstance(field, QWidget):
            field.setAccessibleName(spoken(title))
        self.form.addRow(name, field)

    def add_text(self, title: str, example: str) -> QLineEdit:
        entry = QLineEdit(placeholderText=example)
        self.add_field(title, entry)
        return entry

    def add_buttons(self, main: Button, beside: Sequence[QWidget] = ()) -> Button:
        """Returns the button that closes the dialog."""
        cancel = Button("Cancel", self.reject)
        main.setDefault(True)
        self.body.addLayout(row(*beside, STRETCH, cancel, main, spacing=8))
        return cancel

    def add_submit(
        self, title: str, read: Callable[[], Answer], run: Callable[[Answer], None]
    ) -> Button:
        """Buttons whose main one runs what `read` gives and closes, or shows its `InputError`."""

        def submit() -> None:
            try:
                answer = read()
            except InputError as error:
                self.show_error(str(error))
            else:
                run(answer)
                self.accept()

        main = Button(title, submit, primary=True)
        self.add_buttons(main)
        return main

    def show_error(self, message: str) -> None:
        self.error.setText(message[:1200])
        self.error.setVisible(bool(message))
