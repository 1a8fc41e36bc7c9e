"""Saves a stretch of steps as an animated GIF."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QComboBox, QProgressBar, QSpinBox, QWidget

from lanescope.gui.context import Context
from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.pictures import Still, picture_of, write_gif
from lanescope.gui.theme import theme
from lanescope.gui.widgets import Button
from lanescope.replay.cursor import Cursor

MAX_FRAMES = 200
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
        first, span = self.first.value(), self.last.value() - self.first.value()
        gaps = min(abs(span), MAX_FRAMES - 1)
        self._steps = [first + round(span * index / max(gaps, 1)) for index in range(gaps + 1)]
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
        image = picture_of(target, 2 if target.width() <= _DOUBLED_UP_TO else 1)
        if not target.isWindow():  # which has the toolbar to say where it is
            image = _captioned(image, _where(self._context.cursor))
        image.convertTo(QImage.Format.Format_RGBX8888)
        size = image.width(), image.height()
        self._stills.append(Still(size, zlib.compress(image.constBits(), 1)))
        self._progress.setValue(len(self._stills))
        if len(self._stills) < len(self._steps):
            self._timer.start()
            return
        rate_hz = _RATES_HZ[self.rate.currentIndex()]
        self._context.session.write(
            self._path, partial(write_gif, self._stills, rate_hz, self._path)
        )
        self.accept()


def _where(cursor: Cursor) -> str:
    text, dispatch = f"step {cursor.step:,} of {cursor.step_count:,}", cursor.dispatch
    if dispatch is None or not cursor.dispatch_step:
        return text
    line = dispatch.code.line[dispatch.code_at(cursor.dispatch_step)]
    return f"{text}, line {line}" if line > 0 else text


def _captioned(image: QImage, text: str) -> QImage:
    look, ratio = theme(), image.devicePixelRatio()
    size, strip = image.deviceIndependentSize(), look.px(24)
    taller = image.copy(0, 0, image.width(), image.height() + round(strip * ratio))
    box = QRectF(0, size.height(), size.width(), strip)
    with QPainter(taller) as painter:
        painter.fillRect(box, look.raised)
        painter.setPen(look.text)
        painter.setFont(look.font(12, mono=True))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
    return taller
