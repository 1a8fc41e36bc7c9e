"""The menu that sets how a region is seen: its type, channels, rows and range."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu

from lanescope.gui.lane_common.choices import (
    Choice,
    any_group,
    choice_of,
    choices_of,
    chosen_raster,
)
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.canvas import MemoryCanvas
from lanescope.gui.memory.shape_dialog import TYPES, ShapeDialog
from lanescope.replay.pictures.detecting import images_in
from lanescope.replay.pictures.raster import Overrides
from lanescope.wording.phrases import shortened

_MOST_IMAGES = 20
_CHANNEL_NAMES = {"r": "Red", "g": "Green", "b": "Blue", "a": "Alpha"}


class ShapeMenu(QMenu):
    changed = Signal()

    def __init__(self, canvas: MemoryCanvas) -> None:
        super().__init__(canvas)
        self._canvas, self._cursor = canvas, canvas.context.cursor
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for submenu in self.findChildren(QMenu):  # which `clear` only hides
            submenu.deleteLater()
        grids = self._canvas.grids
        for grid in grids:
            name = shortened(grid.layout.name, 40).replace("&", "&&")
            self._offer_all(self.addMenu(name) if len(grids) > 1 else self, grid)

    def _offer_all(self, menu: QMenu, grid: BufferGrid) -> None:
        now = choice_of(self._cursor.trace, grid.layout.region)

        def offer(title: str, chosen: bool, choice: Choice) -> None:
            _offer(menu, title, chosen, partial(self._choose, grid, choice))

        as_found = Choice(now.found, image=now.image, plane=now.plane)
        offer("As the kernel sees it", now == as_found, as_found)
        offer("One dimension", now.is_flat, replace(now, is_flat=not now.is_flat))
        menu.addAction("Pitch, channels and range…", partial(self._ask, grid))
        placed = images_in(self._cursor.trace, grid.layout.region)
        for number, (image, start) in enumerate(placed[:_MOST_IMAGES] if len(placed) > 1 else ()):
            title = f"{image.size_text} {image.order} {image.type}, at byte {start:,}"
            offer(title, number == now.image, Choice(now.found, image=number))
        if (raster := grid.given) is not None:
            menu.addSeparator()
            if len(raster.channels) == 1 and not raster.image:
                offer("As a picture", grid.is_picture, replace(now, as_picture=not grid.is_picture))
            if not raster.image and (
                now.with_padding or raster != raster.whole(grid.layout.size_bytes)
            ):
                offer(
                    "With padding",
                    now.with_padding,
                    replace(now, with_padding=not now.with_padding),
                )
            letters = grid.picture.pixels.planes() if grid.picture else {}
            for letter in letters if len(letters) > 1 else ():
                alone = now.channel == letter
                offer(
                    f"{_CHANNEL_NAMES[letter]} alone",
                    alone,
                    replace(now, channel=letter * (not alone)),
                )
        menu.addSeparator()
        for dtype in TYPES:
            overrides = Overrides(dtype, pitch_bytes=raster.pitch_bytes if raster else None)
            offer(
                dtype,
                grid.layout.dtype == dtype,
                replace(now, overrides=overrides, ends=None, channel=""),
            )

    def _ask(self, grid: BufferGrid) -> None:
        choose = partial(self._choose, grid)
        ShapeDialog(self._canvas.window(), self._cursor.trace, grid, choose).open()

    def _choose(self, grid: BufferGrid, choice: Choice) -> None:
        cursor, region = self._cursor, any_group(grid.layout.region)
        choices_of(cursor.trace)[region], address = choice, cursor.place.address
        if address is not None and any_group(address.region) == region:
            cursor.move(address=None)  # It may have another size or meaning now.
            raster = chosen_raster(cursor.trace, region)
            if raster is None or raster.holds(address.offset_bytes):
                cursor.move(address=self._canvas.address_at(address.region, address.offset_bytes))
        self.changed.emit()


def _offer(menu: QMenu, title: str, chosen: bool, choose: Callable[[], None]) -> None:
    action = menu.addAction(title, lambda: choose())
    action.setCheckable(True)
    action.setChecked(chosen)
