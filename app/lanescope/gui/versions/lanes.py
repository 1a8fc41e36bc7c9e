"""Each version's lanes, one above another, on one axis of modelled time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter

from lanescope.diagnose.cost.versions import Version
from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Canvas, Spot
from lanescope.gui.lane_common.painting import pill, write, write_elided
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.states import state_tiles
from lanescope.gui.lane_common.timed_span import TimedSpan, draw_time_ruler
from lanescope.gui.lanes.picture import Picture, picture_of
from lanescope.gui.theme import theme
from lanescope.gui.widgets import tip
from lanescope.replay.lanes import lane_state
from lanescope.replay.step_times import StepTimes, step_times, working_ns
from lanescope.trace.derived import derived
from lanescope.trace.lanes import Dispatch
from lanescope.wording.units import duration

_NAMES, _RULER, _GAP, _LEAST_HEIGHT = 150, 20, 10, 64  # pixels


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One work-group. Of a summary, its steps are stretched over the whole kernel's time."""

    group: int
    times: StepTimes


@derived()
def excerpt_of(dispatch: Dispatch) -> Excerpt | None:
    """It may run a work-group again, so ask first off the window's thread."""
    if not dispatch.step_count:
        return None
    if (summary := dispatch.summary) is None:
        group, times = int(dispatch.residency.group[0]), step_times(dispatch, 1)
    else:
        group = int(summary.groups.group[summary.groups.issued.argmax()])
        times = step_times(dispatch, summary.steps_of(group).start)
        times = StepTimes(times.steps, times.ns * working_ns(dispatch) / times.ns[-1])
    lane_state(dispatch, int(times.steps[-1]), group * dispatch.geometry.lanes_per_group)
    return Excerpt(group, times)


class LaneStrips(Canvas):
    def __init__(
        self,
        context: Context,
        versions: Sequence[Version],
        colours: Sequence[QColor],
        go: Callable[[Version, int, int], object],
        share_axis: bool,
    ) -> None:
        super().__init__(context)
        self._versions, self._colours, self._go = versions, colours, go
        longest_ns = max(working_ns(each.kernel.dispatch) for each in versions)
        self._until_ns = longest_ns if share_axis else 0
        self._tiles = state_tiles()
        self._strips: dict[int, tuple[TimedSpan, Span, Picture]] = {}
        self._laid_for = self.size()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumHeight(theme().px(_RULER + len(versions) * (_LEAST_HEIGHT + _GAP)))

    def box(self, index: int) -> QRectF:
        px = theme().px
        height = (self.height() - px(_RULER)) // len(self._versions)
        top, width = px(_RULER) + index * height, self.width() - px(_NAMES)
        return QRectF(px(_NAMES), top, width, height - px(_GAP))

    def strip(self, index: int) -> tuple[TimedSpan, Span, Picture] | None:
        dispatch, box = self._versions[index].kernel.dispatch, self.box(index)
        if (excerpt := excerpt_of(dispatch)) is None:
            return None
        if self._laid_for != self.size():
            self._laid_for, self._strips = self.size(), {}
        if index not in self._strips:
            geometry = dispatch.geometry
            fitting = max(int(box.height()) // geometry.width, 1) * geometry.width
            first = excerpt.group * geometry.lanes_per_group
            steps = TimedSpan(excerpt.times, self._until_ns)
            lanes = Span(min(geometry.lanes_per_group, fitting), first)
            steps.set_extent(box.left(), box.width(), box.width())
            # A whole number of pixels for each lane, or stripes would beat against the screen's.
            each = max(int(box.height()) // lanes.total, 1)
            lanes.set_extent(box.top(), min(each * lanes.total, box.height()), each)
            self._strips[index] = steps, lanes, picture_of(dispatch, steps, lanes, self._tiles)
        return self._strips[index]

    def draw(self, painter: QPainter) -> None:
        look, px = theme(), theme().px
        ruler = QRectF(px(_NAMES), 0, self.width() - px(_NAMES), px(_RULER))
        if self._until_ns:
            draw_time_ruler(painter, ruler, 0, self._until_ns, QRectF())
        for index, version in enumerate(self._versions):
            line = QRectF(px(10), self.box(index).top(), px(_NAMES - 18), px(16))
            pill(painter, QRectF(0, line.top(), px(4), px(46)), self._colours[index], 2)
            painter.setFont(look.font(12, bold=True))
            write_elided(painter, line, look.text, version.name)
            painter.setFont(look.font(11))
            dispatch = version.kernel.dispatch
            write(painter, line.translated(0, px(16)), look.muted, duration(version.time_ns))
            if (strip := self.strip(index)) is not None:
                _, lanes, picture = strip
                shown = f"{lanes.total:,} of {dispatch.geometry.lane_count:,} lanes"
                write(
                    painter, line.translated(0, px(31)), look.muted, shown, f"{lanes.total} lanes"
                )
                least = QRectF(self.box(index).topLeft(), QSizeF(1, lanes.pixels))
                painter.fillRect(least, self._colours[index])  # where it is under a pixel long
                painter.drawImage(self.box(index).topLeft(), picture.image)

    def spot_at(self, point: QPointF) -> Spot | None:
        for index, version in enumerate(self._versions):
            if not self.box(index).contains(point) or (strip := self.strip(index)) is None:
                continue
            step, lane = strip[0].index(point.x()), strip[1].index(point.y())
            if step is not None and lane is not None:
                describe = partial(_describe, version.kernel.dispatch, step + 1, lane)
                return Spot(describe, partial(self._go, version, step + 1, lane))
        return None


def _describe(dispatch: Dispatch, step: int, lane: int) -> str:
    rows = [("State", lane_state(dispatch, step, lane).label)]
    rows += words.code_rows(dispatch, dispatch.code_at(step))
    return tip(words.lane_title(dispatch.geometry, lane), rows, "Click to open it there")
