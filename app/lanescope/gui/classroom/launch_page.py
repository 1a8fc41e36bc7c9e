"""The Launch page: sizes, hardware, scheduler, arguments and buffers."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QLineEdit

from lanescope.gui.context import Context
from lanescope.gui.flow import Flow
from lanescope.gui.theme import theme
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, Elided, Scroller, column, frame, label, tip
from lanescope.lessons.fields import Field, fields_of, with_field
from lanescope.lessons.figures import did_it_help
from lanescope.replay.cursor import Change
from lanescope.trace.errors import InputError

_NARROW = ("units", "lanes", "subgroups", "slots", "seed", "offset", "registers")


class LaunchPage(View):
    follows = Change.TRACE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._bench = context.bench
        self.entries: dict[str, QLineEdit | QComboBox] = {}
        self._shape: object = None  # which fields there are
        self._shown: dict[str, str] = {}
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)
        self.verdict = Elided(role="small")
        self.verdict.setMaximumWidth(420)
        self._dispatch = QComboBox()
        self._dispatch.setAccessibleName("Dispatch")
        self._dispatch.activated.connect(self._choose_dispatch)
        self.controls.addWidget(self.verdict)
        self.controls.addWidget(self._dispatch)
        self._bench.changed.connect(self.invalidate)

    def restyle(self) -> None:
        self._shape = None

    def refresh(self, change: Change) -> None:
        bench = self._bench
        if bench.launch is None:
            return
        fields = fields_of(bench.launch, bench.index)
        shape = [(field.key, field.title, field.choices) for field in fields]
        if shape != self._shape:
            self._shape, self._shown = shape, {}
            self.entries = {field.key: self._entry(field) for field in fields}
            labelled = (
                frame(column(label(field.title, "small"), self.entries[field.key], spacing=1))
                for field in fields
            )
            self._scroller.fill(column(Flow(labelled, (8, 4)), STRETCH, margin=8))
        for field in fields:
            if self._shown.get(field.key) != field.text:
                self._shown[field.key], entry = field.text, self.entries[field.key]
                (entry.setText if isinstance(entry, QLineEdit) else entry.setCurrentText)(
                    field.text
                )

        self._dispatch.clear()
        self._dispatch.addItems([f"Dispatch {n + 1}" for n in range(len(bench.launch.dispatches))])
        self._dispatch.setCurrentIndex(bench.index)
        self._dispatch.setVisible(self._dispatch.count() > 1)
        helped = did_it_help(*bench.outcomes[-2:]) if len(bench.outcomes) > 1 else ""
        self.verdict.setText(
            bench.error.partition("\n")[0] or ("F5 runs it." if bench.is_waiting else helped)
        )
        self.verdict.setProperty("role", "error" if bench.error else "small")
        self.verdict.style().polish(self.verdict)

    def _entry(self, field: Field) -> QLineEdit | QComboBox:
        entry: QLineEdit | QComboBox
        if field.choices:
            entry = QComboBox()
            entry.addItems(field.choices)
            entry.textActivated.connect(partial(self._set, field))
        else:
            typed = entry = QLineEdit(placeholderText=field.blank)
            entry.setFixedWidth(theme().px(58 if field.key in _NARROW else 92))
            entry.editingFinished.connect(lambda: self._set(field, typed.text()))
        entry.setAccessibleName(field.title)
        entry.setToolTip(tip(field.title, hint=field.about))
        return entry

    def _set(self, field: Field, text: str) -> None:
        bench = self._bench
        if bench.launch is None or (text == self._shown.get(field.key) and not bench.error):
            return
        try:
            launch = with_field(bench.launch, field.key, text, bench.index)
        except InputError as error:
            bench.refuse(str(error))
        else:
            self._shown.pop(field.key, None)
            bench.edit(launch, f"{field.title.lower()} {text or field.blank}")

    def _choose_dispatch(self, index: int) -> None:
        self._bench.index = index
        self._bench.changed.emit()
