"""Above the kernel's text: which kernel runs, in which language, and with which build options."""

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from lanescope.gui.context import Context
from lanescope.gui.widgets import row, tip
from lanescope.lessons.editing import LANGUAGES, language_name, with_language
from lanescope.lessons.fields import with_dispatch

_TYPING_MS = 700


class ProgramBar(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._editor = context.editor
        self.kernel, self.language = QComboBox(), QComboBox()
        self.kernel.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.kernel.setMinimumContentsLength(6)
        self.kernel.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.kernel.textActivated.connect(self._choose_kernel)
        self.language.addItems(list(LANGUAGES))
        self.language.textActivated.connect(self._choose_language)
        self.options = QLineEdit(placeholderText="Build options, such as -DN=4")
        self.options.textEdited.connect(self._set_options)
        for widget, name, hint in (
            (self.kernel, "Kernel", "In CUDA, a template's instance can be typed: sum<float, 64>"),
            (self.language, "Language", "What the text is read as"),
            (self.options, "Build options", "Such as -DN=4, -O2 or -cl-std=CL2.0"),
        ):
            widget.setAccessibleName(name)
            widget.setToolTip(tip(name, hint=hint))
        layout = row(self.kernel, self.language, self.options, spacing=4)
        layout.setContentsMargins(6, 0, 6, 4)
        layout.setStretch(0, 2)
        layout.setStretch(2, 3)
        self.setLayout(layout)

    def refresh(self) -> None:
        editor, box = self._editor, self.kernel
        assert editor.launch is not None
        spec = editor.launch.dispatches[editor.index]
        language = language_name(spec.program)
        self.language.setCurrentText(language)
        if self.options.text() != editor.launch.build_options:
            self.options.setText(editor.launch.build_options)
        if box.isEditable() != (language == "CUDA"):
            box.setEditable(language == "CUDA")
            if entry := box.lineEdit():
                entry.returnPressed.connect(lambda: self._choose_kernel(box.currentText()))
        if box.isEditable() and box.hasFocus():
            return
        names = list(dict.fromkeys(filter(None, [*editor.kernels, spec.kernel])))
        if list(map(box.itemText, range(box.count()))) != names:
            box.clear()
            box.addItems(names)
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
        box.setCurrentIndex(names.index(spec.kernel) if spec.kernel else 0)
        box.setEnabled(bool(names) or box.isEditable())

    def _choose_kernel(self, name: str) -> None:
        editor, name = self._editor, name.strip()
        editor.apply_typed()
        if editor.launch and name != (
            editor.launch.dispatches[editor.index].kernel or next(iter(editor.kernels), "")
        ):
            editor.edit(with_dispatch(editor.launch, editor.index, kernel=name), f"kernel {name}")

    def _choose_language(self, name: str) -> None:
        editor = self._editor
        editor.apply_typed()
        if editor.launch and name != language_name(editor.launch.dispatches[editor.index].program):
            editor.edit(with_language(editor.launch, name, editor.index), f"read as {name}")

    def _set_options(self, text: str) -> None:
        if (launch := self._editor.launch) is not None:
            self._editor.edit(replace(launch, build_options=text), "the build options", _TYPING_MS)
