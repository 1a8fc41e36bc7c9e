"""Lays a chart out, paints it, and says what lies under a point."""

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QScrollBar, QWidget

from lanescope.gui.context import Context
from lanescope.gui.describe import call_tip, command_tip
from lanescope.gui.theme import theme
from lanescope.gui.timeline.axis import Axis, Scale
from lanescope.gui.timeline.bands import Band, Bands
from lanescope.gui.timeline.colours import Colours, Emphasis
from lanescope.gui.timeline.marks import Item, Marks, item_span
from lanescope.gui.timeline.overlay import (
    paint_marks,
    paint_quiet_arrows,
)
from lanescope.gui.timeline.painting import Frame, paint_frame
from lanescope.gui.timeline.tracks import Chart, Group, Holds
from lanescope.gui.vectors import is_vector
from lanescope.gui.widgets import tip
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE

_MARGIN = 12  # on the right, for the scroll bar


class Surface(QWidget):
    """The rows are kept as a picture, so that marks move over them without a redraw."""

    def __init__(self, context: Context, axis: Axis) -> None:
        super().__init__()
        self.context, self.axis = context, axis
        self.chart: Chart | None = None
        self.marks = Marks()
        self.origin_ns = 0  # the trace's time at 0 on the axis
        self.shows_ruler = True
        self.side: int | None = None  # of a comparison
        self.described: Trace | None = None  # by tooltips, if the chart's times are not its own
        self.scroll_bar = QScrollBar(self)
        self._extra: list[Group] = []
        self._emphasis: Emphasis | None = None
        self._bands = Bands([], 0, headers=False)
        self._colours: Colours | None = None
        self._picture: QPixmap | None = None
        self._words: list[QRectF] = []  # in that picture
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        axis.moved.connect(self.redraw)
        self.scroll_bar.valueChanged.connect(self.redraw)

    def set_chart(self, chart: Chart | None) -> None:
        if chart is None or self.chart is None or chart.trace is not self.chart.trace:
            self.marks, self._emphasis, self._extra = Marks(), None, []
            self.scroll_bar.setValue(0)
        self.chart = chart
        self.restyle()

    def set_extra(self, groups: list[Group]) -> None:
        """Groups to draw under the chart's own."""
        self._extra = groups
        self._lay_out()
        if groups:
            top = next(band.top for band in self._bands.all if band.group is groups[0])
            self.scroll_bar.setValue(top - self.scroll_bar.pageStep() // 3)

    def set_emphasis(self, emphasis: Emphasis | None) -> None:
        self._emphasis = emphasis
        self.redraw()

    def restyle(self) -> None:
        self._colours = Colours(self.context, self.chart.trace) if self.chart else None
        self._lay_out()

    def redraw(self) -> None:
        self._picture = None
        self.update()

    @property
    def gutter(self) -> int:
        """The width of the titles, on the left."""
        return min(theme().px(164), self.width() // 3)

    @property
    def top(self) -> int:
        """Where the rows start, under the ruler."""
        return theme().px(20) if self.shows_ruler else 0

    def scale(self) -> Scale:
        start, width = self.axis.start_ns + self.origin_ns, self.width() - self.gutter - _MARGIN
        return Scale(start, self.axis.span_ns, self.gutter, width)

    def frame(self) -> Frame | None:
        if self.chart is None or self._colours is None:
            return None
        return Frame(
            self.chart.trace,
            self._bands,
            self.scale(),
            self._colours,
            self._emphasis,
            self.rect(),
            self.top,
            self.scroll_bar.value(),
            self.origin_ns,
            self.side,
        )

    def item_at(self, point: QPointF) -> Item | None:
        band, scale = self._band_at(point), self.scale()
        if band is None or band.track is None or band.row is None or point.x() < scale.left:
            return None
        index = band.row.nearest(scale.time(point.x()), round(3 * scale.ns_per_pixel))
        holds = Holds.CALLS if band.track.holds == Holds.CALLS else Holds.COMMANDS
        return None if index == NONE else Item(holds, int(band.row.ids[index]))

    def tip_at(self, point: QPointF) -> str:
        band, item = self._band_at(point), self.item_at(point)
        if self.chart is None or band is None or band.track is None:
            return ""
        track = band.track
        if item is not None:
            describe = call_tip if item.holds == Holds.CALLS else command_tip
            return describe(self.described or self.chart.trace, item.identity)
        if point.x() < self.gutter:
            return tip(track.title or "Queued, and not yet started", hint=track.note)
        if band.row is None and track.level is not None:
            level = track.level.at(self.scale().time(point.x()))
            return tip(f"{track.title or 'Waiting'}: {level:,}")
        return ""

    def reveal(self, item: Item, *, zoom: bool = False) -> None:
        if self.chart is None or (span := item_span(self.chart.trace, item)) is None:
            return
        start, end = (moment - self.origin_ns for moment in span)
        self.axis.reveal(start, end)
        if zoom:
            self.axis.show(start, end, margin=0.6)
        if (band := self._bands.holding(item.holds, item.identity, span[0])) is not None:
            bar = self.scroll_bar
            bar.setValue(min(max(bar.value(), band.bottom + 2 - bar.pageStep()), band.top - 2))

    def fit(self) -> None:
        """Zooms to the range, or else the selection, or else the devices' work."""
        if self.marks.time_range is not None:
            self.axis.show(*(moment - self.origin_ns for moment in self.marks.time_range))
        elif self.marks.selected is not None:
            self.reveal(self.marks.selected, zoom=True)
        elif self.chart is not None:
            self.axis.show(*(moment - self.origin_ns for moment in self.chart.first_zoom))

    def minimumSizeHint(self) -> QSize:
        return QSize(100, 30)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Scrolled to the end, where a modelled schedule is, it stays there."""
        bar = self.scroll_bar
        at_end = 0 < bar.value() == bar.maximum()
        self._lay_out()
        if at_end:
            bar.setValue(bar.maximum())

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio = self.devicePixelRatioF()
        if self._picture is None or self._picture.devicePixelRatio() != ratio:
            self._picture = QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(theme().panel)
            if (frame := self.frame()) is not None:
                with QPainter(self._picture) as painter:
                    paint_frame(painter, frame)
                    paint_quiet_arrows(painter, frame)
                self._words = frame.words
        frame = self.frame()
        with QPainter(self) as painter:
            if frame is not None and is_vector(painter):
                paint_frame(painter, frame)
                paint_quiet_arrows(painter, frame)
            else:
                painter.drawPixmap(0, 0, self._picture)
            if frame is not None:
                frame.words = self._words
                paint_marks(painter, frame, self.marks)
            else:
                painter.setPen(theme().muted)
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Not laid out yet")

    def _band_at(self, point: QPointF) -> Band | None:
        y = round(point.y()) - self.top
        return None if y < 0 else self._bands.at(y + self.scroll_bar.value())

    def _lay_out(self) -> None:
        groups = [*(self.chart.groups if self.chart else []), *self._extra]
        space = self.height() - self.top
        headers = space > theme().px(110) or any(group.folded for group in groups)
        headers |= self.side is not None  # only they say which side it is
        self._bands = Bands(groups, space, headers=headers)
        self.scroll_bar.setGeometry(self.width() - 10, self.top, 10, space)
        self.scroll_bar.setRange(0, max(self._bands.height - space, 0))
        self.scroll_bar.setPageStep(space)
        self.scroll_bar.setVisible(self._bands.height > space + 2)
        self.redraw()
