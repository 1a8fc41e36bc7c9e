"""Which regions the Memory view shows: a kernel's together, or one alone."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox

from lanescope.gui.lane_common.choices import any_group
from lanescope.gui.lane_common.elements import chosen_layout
from lanescope.replay.address import Region, region_of
from lanescope.replay.cursor import Change, Cursor
from lanescope.trace.lanes import Space
from lanescope.trace.table import NONE
from lanescope.wording.phrases import shortened

_MOST_TOGETHER = 8
_MOST_LISTED = 500


class RegionBox(QComboBox):
    chosen = Signal()

    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self._cursor = cursor
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setAccessibleName("Which memory")
        self.activated.connect(lambda: self._choose(self.currentData()))
        self.release()

    def release(self) -> None:
        self._alone: Region | None = None  # None: all together
        self._group = 0  # whose local memory is shown
        self._listed: object = None  # the regions, and the dispatch that names them

    def toggle_alone(self, region: Region) -> None:
        self._choose(None if self._alone else any_group(region))

    def follow(self, change: Change) -> list[Region]:
        """Keeps the lane in focus and the selection in sight, and gives the regions to show."""
        cursor, own = self._cursor, current_regions(self._cursor)
        together, place = own[:_MOST_TOGETHER], cursor.place
        if cursor.dispatch is not None and change & (Change.LANE | Change.DISPATCH):
            self._group = place.lane // cursor.dispatch.geometry.lanes_per_group
        if self._alone and self._alone.buffer == NONE and self._alone not in own:
            self._alone = None
        if Change.MEMORY in change and (region := place.region) is not None:
            if region.group != NONE and region.command == cursor.current_command:
                self._group = region.group
            chosen = any_group(region)
            in_sight = not self._alone and place.address and chosen in together
            if not in_sight and (region.buffer != NONE or chosen in own):
                self._alone = chosen
        self._list(own)
        shown = [self._alone] if self._alone else together
        return [each if each.group == NONE else replace(each, group=self._group) for each in shown]

    def _choose(self, region: Region | None) -> None:
        self._alone = region
        self.chosen.emit()

    def _list(self, own: list[Region]) -> None:
        trace = self._cursor.trace
        others = map(Region, range(min(len(trace.buffers), _MOST_LISTED)))
        listed = list(dict.fromkeys([None, *own, *others, self._alone]))
        if (listed, self._cursor.dispatch) != self._listed:
            self._listed = listed, self._cursor.dispatch
            self.clear()
            self.addItem("All" if len(own) <= _MOST_TOGETHER else f"First {_MOST_TOGETHER}")
            for region in filter(None, listed):
                self.addItem(shortened(chosen_layout(self._cursor, region).name, 60), region)
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
        self.setCurrentIndex(listed.index(self._alone))


def current_regions(cursor: Cursor) -> list[Region]:
    """A dispatch's. Without lanes: every buffer, or if they are many, the current command's."""
    trace, dispatch, found = cursor.trace, cursor.dispatch, []
    if dispatch is not None:
        rows = enumerate(dispatch.allocations)
        found = [region_of(dispatch, row) for row, each in rows if each.space != Space.PRIVATE]
    elif len(trace.buffers) > _MOST_TOGETHER:
        used = trace.uses.buffer[trace.uses.command == cursor.current_command]
        found = [Region(buffer) for buffer in used.tolist() if buffer != NONE]
    first = [Region(buffer) for buffer in range(min(len(trace.buffers), _MOST_TOGETHER))]
    return list(dict.fromkeys(found or first))
