"""The Memory view."""

from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QToolButton

from lanescope.gui.context import Context
from lanescope.gui.lane_common.detail_view import DetailView
from lanescope.gui.lane_common.elements import any_group, choices_of, chosen_layout
from lanescope.gui.lane_common.empty import failed_launch
from lanescope.gui.lane_common.fetch import Fetcher
from lanescope.gui.memory import colouring
from lanescope.gui.memory.buffer_grid import BufferGrid, known_width
from lanescope.gui.memory.canvas import MemoryCanvas
from lanescope.gui.memory.content import Content, Query, content_at, pooled_content_at
from lanescope.gui.memory.region_box import RegionBox, current_regions
from lanescope.gui.memory.shape_menu import ShapeMenu
from lanescope.gui.view import Empty
from lanescope.gui.widgets import IconButton
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change
from lanescope.replay.for_views.memory_map import Measure, has_summaries
from lanescope.replay.for_views.subgroup_traffic import Traffic, traffic_at
from lanescope.replay.regions import Layout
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
        self.measures.setAccessibleName("Colour by")
        self.measures.currentIndexChanged.connect(self._recolour)
        self.shape_menu = ShapeMenu(self.canvas)
        self.shape_menu.changed.connect(self._look_again)
        shape = IconButton("table-cog", "Element type and row length", size=14)
        shape.setMenu(self.shape_menu)
        shape.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        for control in (self.regions, self.measures, shape):
            self.controls.addWidget(control)

        self._fetcher = Fetcher(context, "Indexing memory")
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._find_peaks)
        context.flushing.connect(self._hurry)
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
        choices = choices_of(self.context.trace)
        choices.types, choices.widths = {}, {}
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
            self._set_grids(self.regions.follow(change))
            if Change.MEMORY in change:
                canvas.reveal_selection()
        self._fetch()
        canvas.update()

    def _recolour(self) -> None:
        self._seen = set()
        self._look_again()

    def _look_again(self) -> None:
        self.invalidate(Change.SELECTION)

    def _set_grids(self, regions: list[Region]) -> None:
        """A grid keeps its zoom when it only comes to show another work-group's copy."""
        canvas, trace, dispatch = self.canvas, self.context.trace, self.context.cursor.dispatch
        widths, has_lanes = choices_of(trace).widths, dispatch is not None
        wanted: list[tuple[Layout, int | None]] = []
        for region in regions:
            layout = chosen_layout(self.context.cursor, region)
            width = widths.get(any_group(region), known_width(layout, dispatch))
            wanted.append((layout, width or None))
        shown = [(grid.layout, grid.given_width) for grid in canvas.grids]
        if wanted == shown and has_lanes == canvas.has_lanes:
            return
        old = {_identity(grid.layout, grid.given_width): grid for grid in canvas.grids}
        canvas.grids, canvas.has_lanes = [], has_lanes
        for layout, width in wanted:
            grid = old.get(_identity(layout, width)) or BufferGrid(layout, width)
            grid.layout = layout
            canvas.grids.append(grid)
        canvas.lay_out()

    def _query(self, grid: BufferGrid) -> Query:
        block = grid.block(len(self.canvas.grids))
        return Query(
            grid.layout,
            block,
            self.measure,
            grid.fits_text,
        )

    def _fetch(self) -> None:
        canvas, trace, cursor = self.canvas, self.context.trace, self.context.cursor
        dispatch, step, stepped = cursor.dispatch, cursor.step, cursor.step != self._step
        # Playing skips steps, and all that they wrote is fresh.
        since = self._step if self.context.playing and self._step < step else max(step - 1, 0)
        self._step, grids = step, [grid for grid in canvas.grids if grid.count]
        queries = [(self._query(grid), grid.content) for grid in grids]
        own_step, lane, last_traffic = cursor.dispatch_step, cursor.place.lane, canvas.traffic
        self._rest.stop()
        self.context.tasks.cancel(self)

        def work() -> tuple[list[Content], Traffic | None]:
            contents = [content_at(trace, query, step, last) for query, last in queries]
            traffic = traffic_at(dispatch, own_step, lane, last_traffic) if dispatch else None
            return contents, traffic

        def show(found: tuple[list[Content], Traffic | None]) -> None:
            contents, canvas.traffic = found
            for grid in grids:
                grid.since = since
            self._show(grids, contents)
            if stepped and any(each.cells.written_step.max() > since for each in contents):
                canvas.flash.begin()
            if self._sampled():
                self._rest.start()

        regions = [(_identity(each.layout, None), each.fits_text) for each in grids]
        topic = dispatch and dispatch.command, cursor.steps_in_detail, regions, self.measure
        self._fetcher.get(topic, work, show)

    def _show(self, grids: list[BufferGrid], contents: list[Content]) -> None:
        for grid, content in zip(grids, contents, strict=True):
            if content.query.block.width == grid.width and content is not grid.content:
                grid.content = content
                self._seen |= set(np.flatnonzero(np.bincount(content.keys.ravel())).tolist())
        if self._explained != (explained := (self.measure, self.canvas.tiles, set(self._seen))):
            self._explained = explained
            self.legend.set_keys(
                colouring.legend_of(*explained, unread=not has_summaries(self.context.trace))
            )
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


def _identity(layout: Layout, width: int | None) -> object:
    return any_group(layout.region), layout.dtype, width
