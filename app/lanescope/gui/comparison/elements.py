"""The elements that differ, as a map or as pictures. Each leads to the store that wrote it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from lanescope.compare.model import Comparison
from lanescope.compare.output_model import BufferDifference, FirstDifference
from lanescope.gui.comparison.element_map import ElementMap
from lanescope.gui.comparison.pictures import (
    Pictures,
    Sides,
    heat_of_difference,
    sides_of,
    values_at,
)
from lanescope.gui.comparison.state import Compared, ComparedView
from lanescope.gui.context import Context
from lanescope.gui.lane_common.choices import Choice, choice_of, choices_of, chosen_raster, uncover
from lanescope.gui.memory.buffer_grid import BufferGrid
from lanescope.gui.memory.shape_dialog import ShapeDialog
from lanescope.gui.theme import theme
from lanescope.gui.view import Empty
from lanescope.gui.widgets import IconButton
from lanescope.gui.widgets.legend import Key
from lanescope.replay.address import Region, region_of
from lanescope.replay.pictures.detecting import raster_of
from lanescope.replay.pictures.raster import Raster
from lanescope.replay.regions import layout_of
from lanescope.trace.model import Trace
from lanescope.trace.progress import watched
from lanescope.trace.table import NONE
from lanescope.wording.phrases import shortened
from lanescope.wording.units import counted


class _Place(NamedTuple):
    """Where a kernel's argument points."""

    trace: Trace
    command: int
    region: Region
    offset_bytes: int


class Pointed(NamedTuple):
    """An element, or its whole pixel."""

    name: str
    values: list[str]  # in A and in B
    span: range  # bytes from where the argument points


class Elements(ComparedView):
    pictured = Signal()  # it has begun to show pictures, which want more room, or has ceased to

    def __init__(self, context: Context, compared: Compared) -> None:
        super().__init__(context, compared)
        self._shown: FirstDifference | None = None
        self._place: _Place | None = None
        self.buffer = QComboBox()
        self.buffer.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.buffer.setAccessibleName("Buffer")
        self.buffer.activated.connect(self._show_buffer)
        self.shape = IconButton("table-cog", "Type, pitch, channels and range", self._ask, size=14)
        self.map, self.pictures = ElementMap(), Pictures(context)
        for control in (self.buffer, self.shape):
            self.controls.addWidget(control)
        for part in (self.map, self.pictures):
            part.chosen.connect(
                lambda n: compared.element_chosen.emit(self.buffer.currentIndex(), n)
            )
            self.body.addWidget(part)

    def empty(self) -> Empty | None:
        comparison = self.compared.comparison
        if comparison is not None and comparison.first_difference is not None:
            return None
        if comparison is not None and comparison.outputs_compared:
            dispatches = counted(comparison.outputs_compared, "dispatch", "dispatches")
            return Empty("The outputs agree", f"In the {dispatches} compared.", "check-circle")
        return Empty("No outputs to compare", "Record both runs with capture on.", "memory")

    def load(self, comparison: Comparison) -> None:
        self._shown = None

    def show_choice(self, comparison: Comparison) -> None:
        if (first := self.compared.first) and first is not self._shown:
            self._shown = first
            self.buffer.clear()
            self.buffer.addItems([shortened(each.name, 24) for each in first.buffers])
            self._show_buffer(0)

    def pointed(self, buffer: BufferDifference, index: int) -> Pointed:
        sides, offset = self.pictures.sides, index * buffer.a.itemsize
        if sides is None or sides.buffer is not buffer or not sides.raster.holds(offset):
            values = [str(each) for each in buffer.values_of(index)]
            return Pointed(buffer.name_of(index), values, range(offset, offset + buffer.a.itemsize))
        x, y = sides.raster.place_of(offset)
        span = range(sides.raster.offset_of(x, y), sides.raster.offset_of(x + 1, y))
        return Pointed(f"{buffer.name}({x}, {y})", values_at(sides, span.start), span)

    def _show_buffer(self, index: int) -> None:
        assert self._shown is not None and self.compared.comparison is not None
        buffer = self._shown.buffers[index]
        self.map.show_buffer(buffer)
        self._show_sides(None)
        self._place = place = _place_of(self.compared.comparison, self._shown, buffer)
        self.shape.setEnabled(place is not None)
        self.context.tasks.cancel(self)
        if place is not None:
            work = watched(partial(raster_of, place.trace, place.region, place.command))
            draw = partial(self._draw, place, buffer)
            self.context.tasks.start("Working out the output's rows", work, draw, key=self)

    def _draw(self, place: _Place, buffer: BufferDifference, found: Raster | None) -> None:
        """The choice is the Memory view's too, so it is changed only here, on the GUI thread."""
        choice = choice_of(place.trace, place.region)
        choice.found = found
        first = int(buffer.differs.argmax()) * buffer.a.itemsize
        uncover(place.trace, place.region, place.offset_bytes + first)
        if raster := _as_picture(place, buffer):
            work = watched(partial(sides_of, buffer, raster, choice.ends))
            self.context.tasks.start("Drawing the outputs", work, self._show_sides, key=self)

    def _show_sides(self, sides: Sides | None) -> None:
        assert self._shown is not None
        self.map.setVisible(sides is None)
        self.pictures.setVisible(sides is not None)
        self.pictures.sides, buffer = None, self._shown.buffers[self.buffer.currentIndex()]
        if sides is not None and (place := self._place):
            self.pictures.show_sides(sides, layout_of(place.trace, place.region))
            differing = counted(int((sides.heat != 0).sum()), "pixel differs", "pixels differ")
            keys = [
                Key(differing, heat_of_difference()),
                Key("Click one for its lanes; the wheel zooms."),
            ]
        else:
            count = int(buffer.differs.sum())
            keys = [
                Key(
                    counted(count, f"{buffer.noun} differs", f"{buffer.noun}s differ"),
                    theme().error,
                ),
                Key(counted(len(buffer.differs) - count, "agrees", "agree"), theme().border),
                Key(f"{self.map.pooled:,} to a cell" if self.map.pooled > 1 else ""),
                Key("Click one for its lanes."),
            ]
        self.legend.set_keys([key for key in keys if key.text])
        self.pictured.emit()

    def _ask(self) -> None:
        assert self._place is not None
        trace, _, region, _ = self._place

        def choose(choice: Choice) -> None:
            choices_of(trace)[region] = replace(choice, as_picture=True)
            self._show_buffer(self.buffer.currentIndex())

        grid = BufferGrid(layout_of(trace, region), chosen_raster(trace, region))
        ShapeDialog(self.window(), trace, grid, choose).open()


def _place_of(
    comparison: Comparison, first: FirstDifference, buffer: BufferDifference
) -> _Place | None:
    if buffer.any_order:
        return None
    if lanes := first.lanes:
        given = lanes.dispatch.arguments[buffer.argument]
        start = lanes.dispatch.allocations[given.allocation].start_bytes + given.offset_bytes
        return _Place(
            lanes.trace, lanes.command, region_of(lanes.dispatch, given.allocation), start
        )
    capture = comparison.b.trace.capture_of(first.command_b)
    if capture is None or buffer.argument >= len(capture.arguments):
        return None
    argument = capture.arguments[buffer.argument]
    if (
        argument.snapshot == NONE
        or (snapshot := capture.snapshots[argument.snapshot]).buffer == NONE
    ):
        return None
    start = snapshot.offset_bytes + argument.offset_bytes
    return _Place(comparison.b.trace, first.command_b, Region(snapshot.buffer), start)


def _as_picture(place: _Place, buffer: BufferDifference) -> Raster | None:
    """Its rows from where the argument points, or None unless it is a picture."""
    trace, _, region, offset = place
    choice, size = choice_of(trace, region), buffer.a.nbytes
    raster = chosen_raster(trace, region)
    if raster is None or not (choice.as_picture or raster.looks_like_picture):
        return None
    if buffer.struct and len(raster.channels) == 1 and not choice.as_picture:
        return None
    raster = replace(raster, start_bytes=raster.start_bytes - offset)
    if raster.start_bytes < 0:
        raster = replace(raster, start_bytes=raster.start_bytes % raster.pitch_bytes).whole(size)
    return raster if raster.start_bytes < size else None
