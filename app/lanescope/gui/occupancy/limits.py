"""Occupancy against group size, registers and local memory. A click tries another value."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QWidget

from lanescope.devices.model import DeviceModel
from lanescope.devices.occupancy import Occupancy, format_limits, occupancy
from lanescope.gui.context import Context
from lanescope.gui.lane_common.canvas import Spot
from lanescope.gui.occupancy.plot import Plot
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import row, tip
from lanescope.gui.widgets.legend import Key
from lanescope.replay.machine import achieved_occupancy, device_of
from lanescope.trace.lanes import Dispatch
from lanescope.wording.units import counted, percentage, size

_MOST_POINTS = 256


class Needs(NamedTuple):
    """What a work-group needs. There is a plot for each field."""

    items: int
    registers: int  # for each item
    local_bytes: int

    def changed(self, axis: int, value: int) -> "Needs":
        return self._replace(**{self._fields[axis]: value})


class Axis(NamedTuple):
    title: str
    unit: int  # of its numbers, in those of `Needs`
    stretch: int  # its plot's share of the width


_AXES = (
    Axis("group size", 1, 13),
    Axis("registers per work-item", 1, 10),
    Axis("local memory, KiB", 1024, 10),
)


class Limits(QWidget):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.plots = [Plot(partial(self._spot, axis)) for axis in range(len(_AXES))]
        layout = row(spacing=0, margin=2)
        for plot, axis in zip(self.plots, _AXES, strict=True):
            layout.addWidget(plot, axis.stretch)
        self.setLayout(layout)
        self.dispatch: Dispatch | None = None
        self.tried: Needs | None = None

    def open(self, dispatch: Dispatch | None) -> None:
        self.tried = self.tried if dispatch is self.dispatch else None
        self.dispatch = dispatch
        if dispatch is not None:
            for axis in range(len(_AXES)):
                self._draw(dispatch, axis)

    def keys(self) -> list[Key]:
        hint = "Click a plot to try another value"
        if self.tried:
            hint = "◇ what if: click a plot to try a value, or this kernel's dot to go back"
        return [Key("this kernel", theme().cursor), Key(hint)]

    def caption(self) -> str:
        assert self.dispatch is not None
        dispatch, needs = self.dispatch, self.tried or _needs(self.dispatch)
        registers = counted(needs.registers, "register")
        if dispatch.registers_estimated and needs.registers == dispatch.registers:
            registers += " (estimated)"
        items, local = counted(needs.items, "work-item"), size(needs.local_bytes)
        uses = f"{items}, {registers} and {local} of local memory"
        result = _outcome(occupancy(device_of(dispatch), *needs))
        if self.tried:
            return f"What if: with {uses}, {result}."
        mean = achieved_occupancy(dispatch)
        return f"With {uses}, {result}. This launch averaged {percentage(mean)} (modelled)."

    def _draw(self, dispatch: Dispatch, axis: int) -> None:
        look, plot, (title, unit, _) = theme(), self.plots[axis], _AXES[axis]
        device, own = device_of(dispatch), _needs(dispatch)
        colour, needs = self._context.kernel_colour(dispatch.kernel), self.tried or own

        def per_cent(needs: Needs) -> float:
            return 100 * occupancy(device, *needs).occupancy

        values = _values(device, axis, own, needs)
        shares = [per_cent(needs.changed(axis, value)) for value in values]
        is_first = axis == 0  # it alone labels the axis that all share
        plot.start(title, "occupancy" if is_first else "")
        x, y = np.repeat(values, 2)[:-1] / unit, np.repeat(shares, 2)[1:]  # as stairs
        pen = pyqtgraph.mkPen(colour, width=2)
        plot.plotItem.plot(x, y, pen=pen, fillLevel=0, brush=faded(colour, 0.14))
        top = values[-1] / unit
        ticks = [(at, f"{at:.4g}" if top < 8 else f"{at:.0f}") for at in (0, top / 2, top)]
        plot.set_axis("bottom", -top * 0.07, top * 1.12, ticks)
        ticks = [(share, f"{share}%" if is_first else "") for share in range(0, 101, 25)]
        plot.set_axis("left", 0, 108, ticks)
        plot.plotItem.getAxis("left").setWidth(look.px(50) if is_first else 2)
        plot.dot(own[axis] / unit, per_cent(own), look.cursor)
        if self.tried:
            plot.dot(needs[axis] / unit, per_cent(needs), look.text, hollow=True)

    def _spot(self, axis: int, point: QPointF) -> Spot | None:
        if (dispatch := self.dispatch) is None:
            return None
        device, own = device_of(dispatch), _needs(dispatch)
        values, at = _values(device, axis, own), point.x() * _AXES[axis].unit
        near_own = abs(at - own[axis]) < values[-1] * 0.03
        value = own[axis] if near_own else min(values, key=lambda each: abs(each - at))
        needs = (self.tried or own).changed(axis, value)
        rows = [
            ("Group size", f"{needs.items:,}"),
            ("Registers", str(needs.registers)),
            ("Local memory", size(needs.local_bytes)),
        ]
        title = _outcome(occupancy(device, *needs)).capitalize()
        describe = partial(tip, title, rows, "Click to try it in all three plots")
        return Spot(describe, partial(self._try, needs))

    def _try(self, needs: Needs) -> None:
        assert self.dispatch is not None
        self.tried = None if needs == _needs(self.dispatch) else needs
        self.open(self.dispatch)
        self.changed.emit()


def _needs(dispatch: Dispatch) -> Needs:
    return Needs(dispatch.geometry.group_size, dispatch.registers, dispatch.local_bytes)


def _values(device: DeviceModel, axis: int, *marked: Needs) -> list[int]:
    """The values at which an axis is plotted: evenly spaced ones, and those of `marked`."""
    first, most, granule = (
        (1, device.max_group_size, device.subgroup_width),
        (0, device.max_registers, 1),
        (0, device.max_local_bytes, 256),
    )[axis]
    every = granule * max(most // granule // _MOST_POINTS, 1)
    return sorted({first, *range(every, most, every), most, *(needs[axis] for needs in marked)})


def _outcome(found: Occupancy) -> str:
    limit = format_limits(found.limited_by)
    held = counted(found.groups_per_unit, "work-group")
    return f"a compute unit holds {held}: {found.occupancy:.0%} occupancy, limited by {limit}"
