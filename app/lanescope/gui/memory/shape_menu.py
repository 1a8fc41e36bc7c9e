"""The menu that reads a region as another type, or in rows of another length."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog, QMenu

from lanescope.gui.lane_common.elements import any_group, choices_of, element_named
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.canvas import MemoryCanvas
from lanescope.replay.address import Region

_TYPES = [f"{kind}{bits}" for kind in ("uint", "int") for bits in (8, 16, 32, 64)]
_TYPES += ["float16", "float32", "float64"]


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
            name = grid.layout.name[:40].replace("&", "&&")
            self._offer_shapes(self.addMenu(name) if len(grids) > 1 else self, grid)

    def _offer_shapes(self, menu: QMenu, grid: BufferGrid) -> None:
        region = any_group(grid.layout.region)
        chosen = choices_of(self._cursor.trace).widths.get(region)
        for title, width in (("As declared", None), ("One dimension", 0)):
            _offer(menu, title, chosen == width, partial(self._set_width, region, width))
        _offer(menu, "Rows of…", bool(chosen), partial(self._ask_width, grid))
        menu.addSeparator()
        for dtype in _TYPES:
            _offer(menu, dtype, grid.layout.dtype == dtype, partial(self._set_type, region, dtype))

    def _ask_width(self, grid: BufferGrid) -> None:
        most = min(max(grid.count, 1), 2**31 - 1)
        width, given = QInputDialog.getInt(
            self._canvas, "Row length", "Elements in a row", grid.width, 1, most
        )
        if given:
            self._set_width(any_group(grid.layout.region), width)

    def _set_width(self, region: Region, width: int | None) -> None:
        widths = choices_of(self._cursor.trace).widths
        widths.pop(region, None)
        if width is not None:
            widths[region] = width
        self.changed.emit()

    def _set_type(self, region: Region, dtype: str) -> None:
        """The selected element is chosen anew, since it has another size or meaning."""
        cursor, address = self._cursor, self._cursor.place.address
        choices_of(cursor.trace).types[region] = dtype
        if address is not None and any_group(address.region) == region:
            cursor.move(address=None)
            cursor.move(address=element_named(cursor, address).address)
        self.changed.emit()


def _offer(menu: QMenu, title: str, chosen: bool, choose: Callable[[], None]) -> None:
    action = menu.addAction(title, lambda: choose())
    action.setCheckable(True)
    action.setChecked(chosen)
