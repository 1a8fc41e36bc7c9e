"""The Runs page: each run beside the last, the latest first."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel

from lanescope.gui.context import Context
from lanescope.gui.view import View
from lanescope.gui.widgets import STRETCH, Elided, Scroller, column, label, link_button
from lanescope.lessons.outcomes import FIGURES, Figure, Outcome, judgement
from lanescope.replay.cursor import Change


class RunsPage(View):
    follows = Change.TRACE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)
        beside = partial(context.action_wanted.emit, "versions")
        self.controls.addWidget(link_button("Side by side", beside))
        context.editor.changed.connect(self.invalidate)

    def refresh(self, change: Change) -> None:
        outcomes = self.context.editor.outcomes
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(0, 1)
        grid.addWidget(label("what changed", "small"), 0, 0)
        for at, figure in enumerate(FIGURES, 1):
            grid.addWidget(label(figure.title, "small"), 0, at, Qt.AlignmentFlag.AlignRight)
        pairs = zip([None, *outcomes], outcomes, strict=False)
        for line, (last, this) in enumerate(reversed(list(pairs)), 1):
            grid.addWidget(
                Elided(this.change or ("run again" if last else "the first run")), line, 0
            )
            for at, figure in enumerate(FIGURES, 1):
                grid.addWidget(_cell(figure, last, this), line, at, Qt.AlignmentFlag.AlignRight)
        hint = "Change the kernel or the launch, and the new run is set beside this one."
        layout = column(
            label(self.context.editor.comparison or hint, "strong", wrap=True), grid, STRETCH
        )
        layout.setContentsMargins(12, 4, 12, 6)
        self._scroller.fill(layout)


def _cell(figure: Figure, last: Outcome | None, this: Outcome) -> QLabel:
    text = figure.form(value := this.figures[figure.measure])
    if last is None or figure.form(before := last.figures[figure.measure]) == text:
        return label(text)
    role = {1: "good", -1: "error"}.get(judgement(figure, last, this), "")
    return label(f"{'▲' if value > before else '▼'} {text}", role)
