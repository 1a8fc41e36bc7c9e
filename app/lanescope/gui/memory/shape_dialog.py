"""Asks how a region's bytes are pixels, as the options of `lanescope dump` do."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from lanescope.gui.dialogs.form import FormDialog
from lanescope.gui.lane_common.choices import Choice, choice_of, image_in
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.replay.pictures.pixels import read_range
from lanescope.replay.pictures.raster import CHANNELS, Overrides, raster_of_image
from lanescope.trace.errors import InputError
from lanescope.trace.model import Trace
from lanescope.wording.phrases import shortened

TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
TYPES += ["float16", "float32", "float64"]


class ShapeDialog(FormDialog):
    def __init__(
        self, parent: QWidget, trace: Trace, grid: BufferGrid, choose: Callable[[Choice], None]
    ) -> None:
        self._layout, raster = grid.layout, grid.raster
        self._choice = choice = choice_of(trace, grid.layout.region)
        self._placed = image_in(trace, grid.layout.region) if raster.image else None
        about = "A field that is left empty follows from the others."
        if self._placed:
            about = f"An image of {self._placed[0].size_text}, {raster.format_text}."
        super().__init__(parent, f"How to see {shortened(grid.layout.name, 40)}", about, 400)
        if self._placed:
            self.slice = self._number("Slice or layer", 0, choice.plane[0])
            self.level = self._number("Mip level", 0, choice.plane[1])
        else:
            self.type = self._list("Type", TYPES, raster.dtype.name)
            name = next((name for name in CHANNELS if CHANNELS[name] == raster.channels), "grey")
            self.channels, given = self._list("Channels", list(CHANNELS), name), choice.overrides
            self.columns = self._number("Width, pixels", raster.width, given.width)
            self.rows = self._number("Height", raster.height, given.height)
            self.pitch = self._number("Pitch, bytes", raster.pitch_bytes, given.pitch_bytes)
            self.start = self._number("Offset, bytes", raster.start_bytes, given.start_bytes)
        self.ends = self.add_text("Range", str(grid.picture.ends) if grid.picture else "0 to 255")
        if choice.ends:
            self.ends.setText(f"{choice.ends.low} to {choice.ends.high}")
        self._shown_pitch = raster.pitch_bytes
        self.go = self.add_submit("Show", self._read, choose)

    def _list(self, title: str, choices: list[str], chosen: str) -> QComboBox:
        box = QComboBox()
        box.addItems(choices)
        box.setCurrentText(chosen)
        self.add_field(title, box)
        return box

    def _number(self, title: str, now: int, given: int | None) -> QLineEdit:
        entry = self.add_text(title, str(now))
        entry.setText(str(given or ""))
        return entry

    def _read(self) -> Choice:
        text = self.ends.text().strip()
        choice = replace(self._choice, ends=read_range(text) if text else None, is_flat=False)
        if self._placed:
            plane = _whole(self.slice, 0) or 0, _whole(self.level, 0) or 0
            raster_of_image(*self._placed, *plane)
            return replace(choice, plane=plane)
        width, pitch = _whole(self.columns, 1), _whole(self.pitch, 1)
        overrides = Overrides(
            self.type.currentText(),
            CHANNELS[self.channels.currentText()],
            width,
            _whole(self.rows, 1),
            pitch if pitch or width else self._shown_pitch,
            _whole(self.start, 0),
        )
        overrides.applied(choice.found, self._layout.dtype, self._layout.size_bytes)
        as_picture = True if choice.ends else choice.as_picture
        return replace(
            choice, overrides=overrides, with_padding=False, channel="", as_picture=as_picture
        )


def _whole(entry: QLineEdit, least: int) -> int | None:
    if not (text := entry.text().strip().replace(",", "")):
        return None
    if not (text.isascii() and text.isdigit()) or len(text) > 15 or int(text) < least:
        name = entry.accessibleName()
        raise InputError(f"{name}: {text[:20]!r} is not a whole number from {least} up.")
    return int(text)
