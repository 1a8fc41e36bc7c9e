"""Saves a stretch of steps as an animated GIF."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QProgressBar, QSpinBox, QWidget

from lanescope.gui.context import Context
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.frames import MAX_FRAMES, frame_steps, still_of
from lanescope.gui.gif import Still, write_gif
from lanescope.gui.widgets import Button

_ABOUT = f"A GIF for slides. A stretch of more than {MAX_FRAMES} steps is sampled evenly."
_DOUBLED_UP_TO = 1024  # pixels of width: a narrower view would blur on a slide
_RATES_HZ = (0.5, 1, 2, 5, 10, 25)


class AnimationDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        context: Context,
        views: dict[str, QWidget],
        ask_where: Callable[[str, str], Path | None],
    ) -> None:
        super().__init__(parent, "Save an animation", _ABOUT, width=440)
        self._context, self._ask_where, cursor = context, ask_where, context.cursor
        self._targets = {"The whole window": parent.window(), **views}
        self.view, self.rate = QComboBox(), QComboBox()
        self.view.addItems(list(self._targets))
        self.rate.addItems([f"{hz:g} a second" for hz in _RATES_HZ])
        self.rate.setCurrentIndex(_RATES_HZ.index(2))
        most = min(cursor.step_count, 2**31 - 1)
        start = cursor.step if cursor.step < most else 0
        self.first, self.last = QSpinBox(maximum=most), QSpinBox(maximum=most)
        self.first.setValue(start)
        self.last.setValue(min(start + 30, most))
        self.add_field("View", self.view)
        self.add_field("From step", self.first)
        self.add_field("To step", self.last)
        self.add_field("Frames", self.rate)
        self._progress = QProgressBar(textVisible=False)
        self.body.addWidget(self._progress)
        self.go = Button("Save…", self._go, primary=True)
        self.add_buttons(self.go)

        self._steps: list[int] = []
        self._stills: list[Still] = []
        self._path, self._step_before = Path(), cursor.step
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._take_still)

    def done(self, result: int) -> None:
        self._timer.stop()
        if self._steps:
            self._steps = []
            self._context.session.go_to_step(self._step_before)
        super().done(result)

    def _go(self) -> None:
        path = self._ask_where("Save the animation", "Animated GIF (*.gif)")
        if path is None:
            return
        self._steps = frame_steps(self.first.value(), self.last.value())
        self._path = path
        self._context.taking_picture.emit()
        self._progress.setMaximum(len(self._steps))
        self.fields.setEnabled(False)
        self.go.setEnabled(False)
        self._timer.start()

    def _take_still(self) -> None:
        self._context.session.go_to_step(self._steps[len(self._stills)])
        self._context.flush()
        if not self._steps:  # it was cancelled meanwhile
            return
        target = self._targets[self.view.currentText()]
        ratio = 2 if target.width() <= _DOUBLED_UP_TO else 1
        self._stills.append(still_of(target, ratio, self._context.cursor))
        self._progress.setValue(len(self._stills))
        if len(self._stills) < len(self._steps):
            self._timer.start()
            return
        rate_hz = _RATES_HZ[self.rate.currentIndex()]
        self._context.session.write(
            self._path, partial(write_gif, self._stills, rate_hz, self._path)
        )
        self.accept()
