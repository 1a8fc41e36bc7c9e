"""The Memory view."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QToolButton

from lanescope.gui.context import Context
from lanescope.gui.lane_common.choices import (
    any_group,
    carry_choices,
    choice_of,
    chosen_raster,
    uncover,
)
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.elements import chosen_layout
from lanescope.gui.lane_common.empty import failed_launch
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.memory import colouring
from lanescope.gui.memory.buffer_grid import BufferGrid, raster_of_launch
from lanescope.gui.memory.canvas import MemoryCanvas
from lanescope.gui.memory.content import Content, Query, content_at, pooled_content_at
from lanescope.gui.memory.picture import Picture, Sight, picture_at
from lanescope.gui.memory.picture_painting import MARKS
from lanescope.gui.memory.region_box import RegionBox, current_regions
from lanescope.gui.memory.shape_menu import ShapeMenu
from lanescope.gui.view import Empty
from lanescope.gui.widgets import IconButton
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.memory_map import Measure
from lanescope.replay.for_views.subgroup_traffic import Traffic, traffic_at
from lanescope.replay.pictures.detecting import raster_of
from lanescope.replay.pictures.raster import Raster
from lanescope.trace.table import NONE

_MOST_POOLED = 1 << 25  # elements; beyond this a map stays a sample
_REST_MS = 300  # for which the cursor must rest before samples give way to peaks


class MemoryView(DetailView):
    follows = (
        Change.STEP | Change.DISPATCH | Change.LANE | Change.MEMORY | Change.STOPS | Change.HOVER
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.canvas = MemoryCanvas(context)
        self.canvas.moved.connect(self._look_again)
        self.body.addWidget(self.canvas)
        self.regions, self.measures = RegionBox(context.cursor), QComboBox()
        self.regions.chosen.connect(self._look_again)
        self.canvas.title_clicked.connect(self.regions.toggle_alone)
        self.measures.addItems(list(colouring.TITLES.values()))
        self.measures.setSizeAdjustPolicy(self.regions.sizeAdjustPolicy())
        self.measures.setMinimumContentsLength(6)
        self.measures.view().setMinimumWidth(self.measures.view().sizeHintForColumn(0) + 24)
        self.measures.setAccessibleName("Colour by")
        self.measures.currentIndexChanged.connect(self._recolour)
        self.shape_menu = ShapeMenu(self.canvas)
        self.shape_menu.changed.connect(self._look_again)
        shape = IconButton("table-cog", "Type, pitch, channels and range", size=14)
        shape.setMenu(self.shape_menu)
        shape.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for control in (self.regions, self.measures, shape):
            self.controls.addWidget(control)

        self._fetcher = Fetcher(context, "Indexing memory", self.show_stopped)
        self._shapes = Fetcher(context, "Working out the buffers' rows", self.show_stopped)
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._find_peaks)
        context.flushing.connect(self._hurry)
        self._trace = context.trace
        self.release()

    @property
    def measure(self) -> Measure:
        return list(Measure)[self.measures.currentIndex()]

    def empty(self) -> Empty | None:
        if len(self.context.trace.buffers) or current_regions(self.context.cursor):
            return None
        if (failure := failed_launch(self.context)) is not None:
            return failure
        text = "Buffers are kept by Record and by the simulator, and this kernel has none."
        return Empty("There is no memory to show", text, "memory")

    def release(self) -> None:
        self._fetcher.cancel()
        self._rest.stop()
        self.context.tasks.cancel(self)
        self.regions.release()
        self.canvas.grids, self.canvas.traffic = [], None
        self.canvas.layers.clear()
        self._shapes.cancel()
        carry_choices(self._trace, self.context.trace)
        self._trace = self.context.trace
        self._regions: list[Region] = []
        self._asked: object = None  # the regions, and the command, whose rasters were asked for
        self._step, self._command = 0, NONE  # at the last refresh
        self._seen: set[int] = set()  # the keys that cells have had, for the legend
        self._explained: object = None  # what the legend is of

    def restyle(self) -> None:
        self.canvas.tiles = colouring.memory_tiles()
        self.canvas.layers.clear()
        self.canvas.lay_out()

    def refresh(self, change: Change) -> None:
        canvas, cursor = self.canvas, self.context.cursor
        if change and not change & ~(Change.HOVER | Change.STOPS):
            canvas.update()
            return
        if change != Change.STEP or cursor.current_command != self._command:
            self._command = cursor.current_command
            self._regions = self.regions.follow(change)
            self._find_rasters()
            if Change.MEMORY in change and (address := cursor.place.address):
                uncover(cursor.trace, address.region, address.offset_bytes)
            self._set_grids()
            if Change.MEMORY in change:
                canvas.reveal_selection()
        self._fetch()
        canvas.update()

    def _recolour(self) -> None:
        self._seen = set()
        self._look_again()

    def _look_again(self) -> None:
        self.invalidate(Change.SELECTION)

    def _find_rasters(self) -> None:
        trace, command = self.context.trace, self._command
        regions = list(map(any_group, self._regions))
        if self._asked == (regions, command):
            return
        self._asked, is_asking = (regions, command), True

        def note(rasters: list[Raster | None]) -> None:
            address, renamed = self.context.cursor.place.address, False
            for region, raster in zip(regions, rasters, strict=True):
                choice = choice_of(trace, region)
                renamed |= bool(address and address.region == region and choice.found != raster)
                choice.found = raster
            if renamed:  # The other views name the selection by it.
                self.context.changed.emit(Change.MEMORY)
            elif not is_asking:
                self._look_again()

        def work() -> list[Raster | None]:
            """Nobody asked for this, and the trace may be a stranger's, so it starts no program."""
            return [raster_of(trace, region, command, may_compile=False) for region in regions]

        self._shapes.get(self._asked, work, note)
        is_asking = False

    def _set_grids(self) -> None:
        """A grid keeps its zoom when it only comes to show another work-group's copy."""
        canvas, dispatch = self.canvas, self.context.cursor.dispatch
        old = {_identity(grid): grid for grid in canvas.grids}
        wanted = list(map(self._grid_of, self._regions))
        # A picture alone has the lanes' room.
        has_lanes = dispatch is not None and not (len(wanted) == 1 and wanted[0].is_picture)
        shown, asked = ([(g.layout, _identity(g)) for g in each] for each in (canvas.grids, wanted))
        if asked == shown and has_lanes == canvas.has_lanes:
            return
        canvas.grids, canvas.has_lanes = [], has_lanes
        for new in wanted:
            grid = old.get(_identity(new), new)
            grid.layout = new.layout
            canvas.grids.append(grid)
        canvas.lay_out()

    def _grid_of(self, region: Region) -> BufferGrid:
        cursor = self.context.cursor
        layout, choice = chosen_layout(cursor, region), choice_of(cursor.trace, region)
        if (raster := chosen_raster(cursor.trace, region)) is None:
            return BufferGrid(
                layout, None if choice.is_flat else raster_of_launch(layout, cursor.dispatch)
            )
        if len(raster.channels) > 1 or raster.image:
            return BufferGrid(layout, raster, is_picture=True)
        is_usual = raster.looks_like_picture and not layout.struct and region.group == NONE
        return BufferGrid(
            layout, raster, is_usual if choice.as_picture is None else choice.as_picture
        )

    def _query(self, grid: BufferGrid) -> Query:
        block = grid.block(len(self.canvas.grids))
        return Query(grid.layout, block, self.measure, grid.fits_text, len(grid.raster.channels))

    def _sight(self, grid: BufferGrid) -> Sight:
        choice = choice_of(self.context.trace, grid.layout.region)
        return replace(
            grid.sight(self.devicePixelRatioF()), channel=choice.channel, ends=choice.ends
        )

    def _fetch(self) -> None:
        canvas, trace, cursor = self.canvas, self.context.trace, self.context.cursor
        dispatch, step, stepped = cursor.dispatch, cursor.step, cursor.step != self._step
        # Playing skips steps, and all that they wrote is fresh.
        since = self._step if self.context.playing and self._step < step else max(step - 1, 0)
        self._step, every = step, [grid for grid in canvas.grids if grid.count]
        if self._shapes.is_busy:  # Rather than stripes, for a moment.
            every = [grid for grid in every if grid.given or grid.content]
        framed = [grid for grid in every if grid.is_picture and self.measure == Measure.VALUE]
        grids = [grid for grid in every if grid not in framed]
        queries = [(self._query(grid), grid.content) for grid in grids]
        sights = [(grid.layout.region, self._sight(grid), step, grid.picture) for grid in framed]
        own_step, lane, last_traffic = cursor.dispatch_step, cursor.place.lane, canvas.traffic
        self._rest.stop()
        self.context.tasks.cancel(self)

        def work() -> tuple[list[Content], list[Picture], Traffic | None]:
            contents = [content_at(trace, query, step, last) for query, last in queries]
            traffic = traffic_at(dispatch, own_step, lane, last_traffic) if dispatch else None
            return contents, [picture_at(trace, *each) for each in sights], traffic

        def show(found: tuple[list[Content], list[Picture], Traffic | None]) -> None:
            contents, pictures, canvas.traffic = found
            for grid in grids:
                grid.since = since
            for grid, picture in zip(framed, pictures, strict=True):
                if picture is not grid.picture:
                    grid.content, grid.picture = None, picture
                    self._seen |= {key for mark, key in MARKS.items() if mark in picture.marks}
            self._show(grids, contents)
            if stepped and any(each.cells.written_step.max() > since for each in contents):
                canvas.flash.begin()
            if self._sampled():
                self._rest.start()

        regions = [(_identity(each), each.fits_text) for each in every]
        topic = dispatch and dispatch.command, cursor.steps_in_detail, regions, self.measure
        self._fetcher.get((topic, self._command if framed else NONE), work, show)

    def _show(self, grids: list[BufferGrid], contents: list[Content]) -> None:
        for grid, content in zip(grids, contents, strict=True):
            is_current = (
                content.query.block.width * grid.layout.dtype.itemsize == grid.raster.pitch_bytes
            )
            if is_current and content is not grid.content:
                grid.content, grid.picture = content, None
                self._seen |= set(np.flatnonzero(np.bincount(content.keys.ravel())).tolist())
        has_cells = not all(grid.picture for grid in self.canvas.grids)
        explained = self.measure, self.canvas.tiles, set(self._seen)
        if self._explained != (explained, has_cells):
            self._explained = explained, has_cells
            self.legend.set_keys(colouring.legend_of(*explained, has_cells=has_cells))
        self.canvas.update()

    def _sampled(self) -> list[BufferGrid]:
        """The grids whose cells are samples, and could be peaks."""
        return [
            grid
            for grid in self.canvas.grids
            if grid.content
            and not grid.content.pooled
            and grid.content.query.can_pool
            and len(grid.rows.shown) * len(grid.columns.shown) <= _MOST_POOLED
        ]

    def _hurry(self) -> None:
        if self._rest.isActive():
            self._rest.stop()
            self._find_peaks()

    def _find_peaks(self) -> None:
        """Once the cursor rests, replaces each sample by the peak of its patch."""
        if self.context.playing or not self.isVisible():
            return
        trace, step, grids = self.context.trace, self.context.cursor.step, self._sampled()
        queries = [self._query(grid) for grid in grids]
        self.context.tasks.start(
            "Looking at every element",
            lambda progress: [pooled_content_at(trace, each, step, progress) for each in queries],
            partial(self._show, grids),
            key=self,
        )


def _identity(grid: BufferGrid) -> object:
    return any_group(grid.layout.region), grid.layout.dtype, grid.given, grid.is_picture
