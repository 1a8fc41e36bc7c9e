"""Which work-group held each slot at each step, under the curve of the device's occupancy."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPainterPath, QPen

from lanescope.gui.context import Context
from lanescope.gui.lane_common import words
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.lane_common.painting import RIGHT, outline, write
from lanescope.gui.lane_common.span import Span
from lanescope.gui.lane_common.steps import StepsCanvas
from lanescope.gui.lane_common.tiles import GAP, Paint, Texture, Tiles, with_gaps
from lanescope.gui.theme import faded, ink_on, mix, theme
from lanescope.gui.widgets import tip
from lanescope.replay.idle import pauses_of
from lanescope.replay.machine import (
    OccupancyCurve,
    clock_at,
    in_cycles,
    occupancy_curve,
    residency_raster,
    step_at_cycle,
    theoretical_occupancy,
)
from lanescope.trace.arrays import Ints, totals
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE
from lanescope.wording.units import counted

_MOST_LABELS = 400
_LOW_CURVE = 0.2
_TOPS = [share * 10.0**-power for power in range(1, 16) for share in (1, 2, 5)]
_FREE = 2  # the key of an empty slot; a slot's work-groups take the keys 0 and 1 in turn


@dataclass(frozen=True, eq=False)
class ResidencyPicture:
    """Which work-groups are resident in the part in sight. A slot is known by its row."""

    image: QImage
    device_slots: Ints
    each: int  # of those, on a compute unit
    groups: Ints  # for each of `device_slots`, at each pixel across
    curve: OccupancyCurve
    columns: Ints  # of `curve`, at each pixel across
    waited: Ints  # cycles in which nothing ran, just before the steps at each pixel across


def residency_tiles(context: Context, dispatch: Dispatch) -> Tiles:
    look, colour = theme(), context.kernel_colour(dispatch.kernel)
    held = [Paint(mix(look.panel, colour, share)) for share in (0.85, 0.68)]
    return Tiles([*held, Paint(look.panel, Texture.DOTTED, look.border)], look.panel)


def slots_used(dispatch: Dispatch) -> tuple[int, int]:
    """How many compute units the dispatch reaches, and how many slots of each. Those have rows."""
    residency = dispatch.residency
    return int(residency.unit.max(initial=0)) + 1, int(residency.slot.max(initial=0)) + 1


def residency_picture(
    dispatch: Dispatch, steps: Span, device_slots: Span, tiles: Tiles
) -> ResidencyPicture:
    device_slot, shown = device_slots.indexes(), steps.shown
    asked, rows = np.unique(device_slot, return_inverse=True)
    each = slots_used(dispatch)[1]
    for count in (1, each):
        if device_slots.size * count >= 4:
            rows = with_gaps(rows, device_slot // count)
            break
    span = (shown.start + 1, shown.stop, steps.pixels + 2)
    seats = asked // each * dispatch.groups_per_unit + asked % each
    groups, edges = residency_raster(dispatch, *span, seats)
    columns = np.clip(edges.searchsorted(steps.indexes() + 1, "right") - 1, 0, len(edges) - 2)
    groups = groups[:, columns]
    changes = np.diff(groups, axis=1, prepend=groups[:, :1]) != 0
    keys = np.where(groups == NONE, _FREE, changes.cumsum(axis=1) % 2)
    fits_gaps = changes.sum(axis=1, keepdims=True) * 6 < len(columns)
    keys[changes & fits_gaps] = tiles.gap
    image = tiles.grid(keys, rows, np.arange(len(columns)))
    curve = occupancy_curve(dispatch, *span)
    return ResidencyPicture(image, asked, each, groups, curve, columns, _waited(dispatch, steps))


def _waited(dispatch: Dispatch, steps: Span) -> Ints:
    pauses, first = pauses_of(dispatch), steps.indexes() + 1
    pixel = np.minimum(first.searchsorted(pauses.steps), len(first) - 1)
    in_sight = (pauses.steps >= first[0]) & (pauses.steps <= steps.shown.stop)
    return totals(pixel[in_sight], pauses.ticks[in_sight], len(first))


def top_of_curve(dispatch: Dispatch) -> float:
    """The occupancy at the top of its axis: 100%, unless the curve would then be lost."""
    units, each = slots_used(dispatch)
    reached = (
        theoretical_occupancy(dispatch) * units * each / (dispatch.units * dispatch.groups_per_unit)
    )
    return 1.0 if reached >= _LOW_CURVE else min(top for top in _TOPS if top >= reached)


class ResidencyCanvas(StepsCanvas):
    """A summary's work-groups are resident together only in the model, so it is drawn by cycles."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.picture: ResidencyPicture | None = None
        self.whole: Dispatch | None = None  # `dispatch` is this, or for a summary, `in_cycles`

    @property
    def before(self) -> int:
        return super().before if self.dispatch is self.whole else 0

    @property
    def cursor_step(self) -> int:
        step = super().cursor_step
        return int(clock_at(self.whole, np.array(step))) if self.whole and step else step

    def go_to(self, step: int, *, jump: bool = False, group: int | None = None) -> None:
        """With `group`, that comes into focus."""
        cursor, whole = self.context.cursor, self.whole
        assert whole is not None
        if whole.summary:
            step = step_at_cycle(whole, step, cursor.group if group is None else group)
        step += cursor.trace.steps.before(whole.command)
        if group is None:
            self.context.session.go_to_step(step, jump=jump)
        else:
            cursor.jump(step=step, lane=group * whole.geometry.lanes_per_group)

    def margins(self) -> tuple[int, int]:
        px = theme().px
        return px(104), self.ruler + min(max(self.height() // 5, px(30)), px(80)) + 8

    def open(self, dispatch: Dispatch | None, rows: int = 1) -> None:
        self.picture, self.whole, self.unit = None, dispatch, "step"
        if dispatch and dispatch.summary:
            dispatch, self.unit = in_cycles(dispatch), "cycle"
        super().open(dispatch, rows)

    def draw(self, painter: QPainter) -> None:
        if self.dispatch is None or self.picture is None:
            return
        cursor = self.context.cursor
        lanes = cursor.place.lane, cursor.hovered_lane
        shows = self.picture, self.steps.state, self.rows.state, lanes
        draw = partial(self._draw_picture, self.dispatch, self.picture)
        self.layers.draw(painter, "picture", QRectF(self.rect()), shows, draw)
        self.draw_frame(painter)

    def _draw_picture(
        self, dispatch: Dispatch, picture: ResidencyPicture, painter: QPainter
    ) -> None:
        look, area, rows, each = theme(), self.area, self.rows, picture.each
        painter.drawImage(area.topLeft(), picture.image)
        self._draw_curve(painter, dispatch, picture)
        painter.setFont(look.font(10))
        for device_slot in rows.ticks(look.px(13), each):
            top = rows.at(device_slot)
            box = QRectF(0, top, area.left() - 6, max(rows.size, look.px(11)))
            if area.top() <= top and box.bottom() <= self.height():
                unit = device_slot // each
                write(painter, box, look.muted, f"compute unit {unit:,}", f"{unit:,}", align=RIGHT)
        self._draw_groups(painter, dispatch, picture)

    def spot_at(self, point: QPointF) -> Spot | None:
        dispatch, picture = self.dispatch, self.picture
        index, device_slot = self.steps.index(point.x()), self.rows.index(point.y())
        if dispatch is None or picture is None or index is None:
            return None
        x = min(int(point.x()) - self.steps.origin, len(picture.columns) - 1)
        step = self.before + index + 1
        go = partial(self.go_to, index + 1, jump=True)
        if device_slot is None:
            column = picture.columns[x]
            rows = [
                ("Occupancy", f"{100 * picture.curve.occupancy[column]:.3g}%"),
                ("Resident work-groups", f"{picture.curve.groups[column]:,}"),
            ]
            if waited := int(picture.waited[max(x - 2, 0) : x + 2].sum()):
                rows.append(("All waited for memory", counted(waited, "cycle")))
            return Spot(
                partial(
                    tip, f"{self.unit.capitalize()} {step:,}", rows, "Click or drag to go there"
                ),
                go,
            )
        unit, slot = divmod(device_slot, picture.each)
        row = min(
            int(picture.device_slots.searchsorted(device_slot)), len(picture.device_slots) - 1
        )
        if (group := int(picture.groups[row, x])) == NONE:
            return Spot(
                partial(tip, f"Slot {slot} of compute unit {unit} is free at {self.unit} {step:,}"),
                go,
            )
        rows = [
            ("Sits on", f"compute unit {unit}, slot {slot}"),
            *self._group_rows(self.whole or dispatch, group),
        ]
        lane = group * dispatch.geometry.lanes_per_group
        describe = partial(tip, f"Work-group {group:,}", rows, "Click to go there")
        return Spot(describe, partial(go, group=group), lane)

    def _group_rows(self, dispatch: Dispatch, group: int) -> words.Rows:
        table, before = dispatch.residency, self.context.trace.steps.before(dispatch.command)
        row = int(np.argmax(table.group == group))
        first, last = before + table.from_step[row] + 1, table.last_step[row]
        end = "the run stopped" if last == NONE else f"{before + last:,}"
        return [
            ("Id", words.coordinates([int(each) for each in dispatch.geometry.group_id(group)])),
            ("Steps", f"{first:,} to {end}"),
            ("Cycles, modelled", f"{table.start_tick[row]:,} to {table.end_tick[row]:,}"),
        ]

    def _draw_curve(self, painter: QPainter, dispatch: Dispatch, picture: ResidencyPicture) -> None:
        look, area = theme(), self.area
        box = QRectF(area.left(), self.ruler + 3, area.width(), area.top() - self.ruler - 11)
        colour = self.context.kernel_colour(dispatch.kernel)
        top = top_of_curve(dispatch)
        heights = box.bottom() - box.height() * picture.curve.occupancy[picture.columns] / top
        path = QPainterPath(box.bottomLeft())
        starts = np.flatnonzero(np.diff(heights, prepend=GAP)).tolist()
        for start, end in zip(starts, [*starts[1:], len(heights)], strict=True):
            path.lineTo(box.left() + start, heights[start])
            path.lineTo(box.left() + end, heights[start])
        path.lineTo(box.bottomRight())
        painter.fillRect(box, look.raised)
        painter.fillPath(path, faded(colour, 0.3))
        painter.strokePath(path, QPen(colour, 1))
        for x in np.flatnonzero(picture.waited).tolist():
            painter.fillRect(QRectF(box.left() + x, box.top(), 2, look.px(10)), look.warning)
        if (most := theoretical_occupancy(dispatch)) <= top:
            y = box.bottom() - box.height() * most / top
            painter.setPen(QPen(look.text, 1, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(box.left(), y), QPointF(box.right(), y))
        painter.setFont(look.font(10))
        for text, y in ((f"{100 * top:.3g}%", box.top() + 3), ("0%", box.bottom() - 3)):
            write(painter, QRectF(0, y - 7, box.left() - 6, 14), look.muted, text, align=RIGHT)

    def _draw_groups(
        self, painter: QPainter, dispatch: Dispatch, picture: ResidencyPicture
    ) -> None:
        """Names them where there is room, and outlines those of the lanes pointed out."""
        look, area, cursor, groups = theme(), self.area, self.context.cursor, picture.groups
        painter.save()
        painter.setClipRect(area.adjusted(-1, -1, 1, 1))

        def bar(row: int, first: int, end: int) -> QRectF:
            top, bottom = (self.rows.at(int(picture.device_slots[row]) + down) for down in (0, 1))
            return QRectF(area.left() + first, top, end - first, max(bottom - top - 1, 1))

        if self.rows.size >= look.px(9):
            painter.setFont(look.font(10 if self.rows.size >= look.px(13) else 8))
            ink = ink_on(mix(look.panel, self.context.kernel_colour(dispatch.kernel), 0.85))
            no_group = NONE - 1  # so that each row has an edge at both of its ends
            edges = np.argwhere(np.diff(groups, axis=1, prepend=no_group, append=no_group))
            for (row, first), (next_row, end) in pairwise(edges[:_MOST_LABELS].tolist()):
                if row == next_row and (group := groups[row, first]) != NONE:
                    write(painter, bar(row, first + 4, end), ink, f"group {group:,}", f"{group:,}")
        for lane, colour in ((cursor.place.lane, look.text), (cursor.hovered_lane, look.cursor)):
            if lane is not None:
                rows, xs = np.nonzero(groups == lane // dispatch.geometry.lanes_per_group)
                if len(rows):
                    outline(painter, bar(int(rows[0]), int(xs[0]), int(xs[-1]) + 1), colour, 1)
        painter.restore()
