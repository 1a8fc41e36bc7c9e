"""The Memory view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QToolButton

from lanescope.gui.context import Context
from lanescope.gui.memory import colouring
from lanescope.gui.memory.canvas import MemoryCanvas
from lanescope.gui.memory.shape_menu import ShapeMenu
from lanescope.gui.memory.shapes import any_group, choices_of, chosen_layout, known_width
from lanescope.gui.memory.sheet import Content, Sheet
from lanescope.gui.memory.traffic import Traffic, traffic_at
from lanescope.gui.simt.fetch import Fetcher
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import IconButton
from lanescope.replay.address import Region, region_of
from lanescope.replay.cursor import Change
from lanescope.replay.memory_map import Measure, cells_at, final_cells, peaks_at
from lanescope.replay.recent import is_untouched
from lanescope.replay.regions import Layout, layout_of
from lanescope.trace.lanes import Space
from lanescope.trace.progress import Progress
from lanescope.trace.table import NONE

MOST_TOGETHER = 8
_MOST_LISTED = 500
_MOST_POOLED = 1 << 25  # elements; beyond this a map stays a sample
_REST_MS = 300


class MemoryView(View):
    follows = (
        Change.STEP | Change.DISPATCH | Change.LANE | Change.MEMORY | Change.STOPS | Change.HOVER
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.canvas = MemoryCanvas(context)
        self.canvas.moved.connect(self._look_again)
        self.canvas.title_clicked.connect(
            lambda region: self.show_alone(None if self._alone else region)
        )
        self.body.addWidget(self.canvas)
        self.regions, self.measures = QComboBox(), QComboBox()
        self.regions.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.regions.setMinimumContentsLength(7)
        self.regions.setAccessibleName("Which memory")
        self.regions.activated.connect(lambda: self.show_alone(self.regions.currentData()))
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
        if len(self.context.trace.buffers) or self._own_regions():
            return None
        text = "Buffers are kept by Record and by the simulator, and this kernel has none."
        return Empty("There is no memory to show", text, "memory")

    def release(self) -> None:
        self._fetcher.cancel()
        self._rest.stop()
        self.context.tasks.cancel(self)
        self.canvas.sheets, self.canvas.traffic, self.canvas.lane_spots = [], None, []
        self._alone: Region | None = None
        self._group, self._step = 0, 0
        choices = choices_of(self.context.trace)
        choices.types, choices.widths = {}, {}
        self._seen: set[int] = set()
        self._explained: object = None
        self._listed: list[Region | None] = []
        self._command = NONE
        self.canvas.layers.clear()

    def restyle(self) -> None:
        self.canvas.tiles = colouring.memory_tiles()
        self.canvas.layers.clear()
        self.canvas.lay_out()

    def show_alone(self, region: Region | None) -> None:
        """With None, all of the kernel's memory together."""
        self._alone = region and any_group(region)
        self._look_again()

    def refresh(self, change: Change) -> None:
        canvas, cursor = self.canvas, self.context.cursor
        if change and not change & ~(Change.HOVER | Change.STOPS):
            canvas.update()
            return
        if change != Change.STEP or cursor.current_command != self._command:
            self._command = cursor.current_command
            self._choose_sheets(change)
        self._fetch()
        canvas.update()

    def _choose_sheets(self, change: Change) -> None:
        cursor = self.context.cursor
        dispatch, place = cursor.dispatch, cursor.place
        own = self._own_regions()
        if dispatch is not None and change & (Change.LANE | Change.DISPATCH):
            self._group = place.lane // dispatch.geometry.lanes_per_group
        if self._alone and self._alone.buffer == NONE and self._alone not in own:
            self._alone = None
        if Change.MEMORY in change and (region := place.region) is not None:
            if region.group != NONE and region.command == cursor.current_command:
                self._group = region.group
            chosen = any_group(region)
            in_sight = not self._alone and place.address and chosen in own[:MOST_TOGETHER]
            if not in_sight and (region.buffer != NONE or chosen in own):
                self._alone = chosen
        self._list_regions(own)
        self._set_sheets([self._alone] if self._alone else own[:MOST_TOGETHER])
        if Change.MEMORY in change:
            self.canvas.reveal_selection()

    def _recolour(self) -> None:
        self._seen = set()
        self._look_again()

    def _look_again(self) -> None:
        self.invalidate(Change.SELECTION)

    def _own_regions(self) -> list[Region]:
        """A dispatch's. Without lanes: every buffer, or if they are many, the current command's."""
        trace, cursor = self.context.trace, self.context.cursor
        if (dispatch := cursor.dispatch) is not None:
            rows = enumerate(dispatch.allocations)
            found = [region_of(dispatch, row) for row, each in rows if each.space != Space.PRIVATE]
        elif len(trace.buffers) <= MOST_TOGETHER:
            found = []
        else:
            used = trace.uses.buffer[trace.uses.command == cursor.current_command]
            found = [Region(buffer) for buffer in used.tolist() if buffer != NONE]
        first = [Region(buffer) for buffer in range(min(len(trace.buffers), MOST_TOGETHER))]
        return list(dict.fromkeys(found or first))

    def _list_regions(self, own: list[Region]) -> None:
        trace, box = self.context.trace, self.regions
        others = map(Region, range(min(len(trace.buffers), _MOST_LISTED)))
        listed = [None, *dict.fromkeys([*own, *others, *filter(None, [self._alone])])]
        if listed != self._listed:
            self._listed = listed
            box.clear()
            box.addItem("All" if len(own) <= MOST_TOGETHER else f"First {MOST_TOGETHER}")
            for region in filter(None, listed):
                box.addItem(layout_of(trace, region).name[:60], region)
            box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 24)
        box.setCurrentIndex(listed.index(self._alone))

    def _set_sheets(self, regions: list[Region]) -> None:
        canvas, dispatch = self.canvas, self.context.cursor.dispatch
        widths = choices_of(self.context.trace).widths
        wanted: list[tuple[Layout, int | None]] = []
        for region in regions:
            own = replace(region, group=self._group) if region.group != NONE else region
            layout = chosen_layout(self.context.trace, own)
            wanted.append((layout, widths.get(region, known_width(layout, dispatch)) or None))
        has_lanes = dispatch is not None
        if (
            wanted == [(s.layout, s.given_width) for s in canvas.sheets]
            and has_lanes == canvas.has_lanes
        ):
            return
        old = {
            (any_group(s.layout.region), s.layout.dtype, s.given_width): s for s in canvas.sheets
        }
        canvas.sheets, canvas.has_lanes = [], has_lanes
        for layout, width in wanted:
            sheet = old.get((any_group(layout.region), layout.dtype, width)) or Sheet(layout, width)
            sheet.layout = layout
            canvas.sheets.append(sheet)
        canvas.lay_out()

    def _lanes_alike(self, layout: Layout) -> int:
        trace, dispatch = self.context.trace, self.context.cursor.dispatch
        if (dispatch := dispatch or next(iter(trace.dispatches), None)) is None:
            return 1
        geometry = dispatch.geometry
        return geometry.width if layout.space == Space.LOCAL else geometry.lanes_per_group

    def _finder(self, sheet: Sheet) -> Callable[[Progress | None], Content]:
        """Holds nothing that changes, so any thread may call it. With a progress, it pools."""
        trace, step, measure = self.context.trace, self.context.cursor.step, self.measure
        layout, block, roomy = sheet.layout, sheet.block(len(self.canvas.sheets)), sheet.is_roomy
        alike, what = self._lanes_alike(layout), (block, layout.dtype, measure)
        last = sheet.content
        if last and (last.region, last.block, last.measure, last.roomy) != (
            layout.region,
            block,
            measure,
            roomy,
        ):
            last = None

        def find(progress: Progress | None) -> Content:
            if progress is not None:
                cells = peaks_at(trace, layout.region, step, *what, progress)
            elif last and is_untouched(trace, layout.region, last.step, step):
                return last
            else:
                cells = cells_at(trace, layout.region, step, *what, unread=roomy)
            ends = colouring.range_of(measure, cells, final_cells(trace, layout.region, *what))
            keys = colouring.keys_of(cells, measure, ends, alike)
            return Content(
                layout.region, block, measure, roomy, cells, ends, keys, step, progress is not None
            )

        return find

    def _fetch(self) -> None:
        canvas, cursor = self.canvas, self.context.cursor
        dispatch, step, stepped = cursor.dispatch, cursor.step, cursor.step != self._step
        since = self._step if self.context.playing and self._step < step else step - 1
        self._step, sheets = step, [sheet for sheet in canvas.sheets if sheet.count]
        finders = [self._finder(sheet) for sheet in sheets]
        asked = cursor.dispatch_step, cursor.place.lane, canvas.traffic
        self._rest.stop()
        self.context.tasks.cancel(self)

        def work() -> tuple[list[Content], Traffic | None]:
            return [find(None) for find in finders], traffic_at(
                dispatch, *asked
            ) if dispatch else None

        def show(found: tuple[list[Content], Traffic | None]) -> None:
            contents, canvas.traffic = found
            for sheet in sheets:
                sheet.since = max(since, 0)
            self._show(sheets, contents)
            if stepped and any(each.cells.written_step.max() > max(since, 0) for each in contents):
                canvas.flash.begin()
            if self._sampled():
                self._rest.start()

        regions = tuple((any_group(s.layout.region), s.layout.dtype, s.is_roomy) for s in sheets)
        self._fetcher.get((dispatch and dispatch.command, regions, self.measure), work, show)

    def _show(self, sheets: list[Sheet], contents: list[Content]) -> None:
        for sheet, content in zip(sheets, contents, strict=True):
            if content.block.width == sheet.width and content is not sheet.content:
                sheet.content = content
                self._seen |= set(np.flatnonzero(np.bincount(content.keys.ravel())).tolist())
        if self._explained != (explained := (self.measure, self.canvas.tiles, set(self._seen))):
            self._explained = explained
            self.legend.set_keys(colouring.legend_of(*explained))
        self.canvas.update()

    def _sampled(self) -> list[Sheet]:
        return [
            sheet
            for sheet in self.canvas.sheets
            if sheet.content
            and not sheet.content.pooled
            and (sheet.content.block.rows.step > 1 or sheet.content.block.columns.step > 1)
            and len(sheet.rows.shown) * len(sheet.columns.shown) <= _MOST_POOLED
        ]

    def _hurry(self) -> None:
        if self._rest.isActive():
            self._rest.stop()
            self._find_peaks()

    def _find_peaks(self) -> None:
        """Once the cursor rests, replaces each sample by the peak of its patch."""
        if self.context.playing or not self.isVisible():
            return
        sheets = self._sampled()
        finders = [self._finder(sheet) for sheet in sheets]
        self.context.tasks.start(
            "Looking at every element",
            lambda progress: [find(progress) for find in finders],
            partial(self._show, sheets),
            key=self,
        )
