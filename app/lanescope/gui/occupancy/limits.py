"""Occupancy against group size, registers and local memory. A click tries another value."""

from functools import partial

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, Signal
from PySide6.QtWidgets import QWidget

from lanescope.devices.model import DeviceModel
from lanescope.devices.occupancy import Occupancy, occupancy
from lanescope.gui.context import Context
from lanescope.gui.legend import Key
from lanescope.gui.occupancy.plot import Plot
from lanescope.gui.simt import words
from lanescope.gui.simt.canvas import Spot
from lanescope.gui.theme import faded, theme
from lanescope.gui.widgets import row, tip
from lanescope.replay.machine import achieved_occupancy, device_of
from lanescope.trace.lanes import Dispatch
from lanescope.trace.units import counted, size

Needs = tuple[int, int, int]
"""Work-items in a group, registers for each, and bytes of local memory."""

_AXES = (("group size, items", 1), ("registers per item", 1), ("local memory, KiB", 1024))
_MOST_POINTS = 256


class Limits(QWidget):
    changed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.plots = [Plot(partial(self._spot, axis)) for axis in range(len(_AXES))]
        layout = row(spacing=0, margin=2)
        for plot, share in zip(self.plots, (13, 10, 10), strict=True):
            layout.addWidget(plot, share)
        self.setLayout(layout)
        self.dispatch: Dispatch | None = None
        self.tried: Needs | None = None

    def open(self, dispatch: Dispatch | None) -> None:
        self.tried = self.tried if dispatch is self.dispatch else None
        self.dispatch = dispatch
        if dispatch is None:
            return
        look, device, own = theme(), device_of(dispatch), _needs(dispatch)
        colour, needs = self._context.kernel_colour(dispatch.kernel), self.tried or own
        for axis, (plot, (title, unit)) in enumerate(zip(self.plots, _AXES, strict=True)):
            values = _values(device, axis, own, needs)
            shares = [
                100 * occupancy(device, *_with(needs, axis, value)).occupancy for value in values
            ]
            plot.start(title, "occupancy" * (axis == 0))
            x, y = np.repeat(values, 2)[:-1] / unit, np.repeat(shares, 2)[1:]
            plot.plotItem.plot(
                x, y, pen=pyqtgraph.mkPen(colour, width=2), fillLevel=0, brush=faded(colour, 0.14)
            )
            top = values[-1] / unit
            ticks = [
                (top * part / 4, f"{top * part / 4:.4g}" if top < 8 else f"{top * part / 4:.0f}")
                for part in (0, 2, 4)
            ]
            plot.set_axis("bottom", -top * 0.07, top * 1.12, ticks)
            plot.set_axis(
                "left", 0, 108, [(share, f"{share}%" * (axis == 0)) for share in range(0, 101, 25)]
            )
            plot.plotItem.getAxis("left").setWidth(look.px(50) if axis == 0 else 2)
            plot.dot(own[axis] / unit, 100 * occupancy(device, *own).occupancy, look.cursor)
            if self.tried:
                plot.dot(
                    needs[axis] / unit,
                    100 * occupancy(device, *needs).occupancy,
                    look.text,
                    hollow=True,
                )

    def keys(self) -> list[Key]:
        return [
            Key("this kernel", theme().cursor),
            Key(
                "◇ what if: click a plot to try a value, or this kernel's dot to go back"
                if self.tried
                else "Click a plot to try another value"
            ),
        ]

    def caption(self) -> str:
        assert self.dispatch is not None
        dispatch, needs = self.dispatch, self.tried or _needs(self.dispatch)
        estimated = " (estimated)" * (
            dispatch.registers_estimated and needs[1] == dispatch.registers
        )
        registers = counted(needs[1], "register") + estimated
        uses = f"{counted(needs[0], 'item')}, {registers} and {size(needs[2])} of local memory"
        result = _outcome(occupancy(device_of(dispatch), *needs))
        if self.tried:
            return f"What if: with {uses}, {result}."
        mean = achieved_occupancy(dispatch)
        return f"With {uses}, {result}. This launch averaged {mean:.0%} (modelled)."

    def _spot(self, axis: int, point: QPointF) -> Spot | None:
        if (dispatch := self.dispatch) is None:
            return None
        device, own = device_of(dispatch), _needs(dispatch)
        values, at = _values(device, axis, own), point.x() * _AXES[axis][1]
        near_own = abs(at - own[axis]) < values[-1] * 0.03
        value = own[axis] if near_own else min(values, key=lambda each: abs(each - at))
        needs = _with(self.tried or own, axis, value)
        rows = [
            ("Group size", f"{needs[0]:,}"),
            ("Registers", str(needs[1])),
            ("Local memory", size(needs[2])),
        ]
        title = _outcome(occupancy(device, *needs)).capitalize()
        return Spot(
            partial(tip, title, rows, "Click to try it in all three plots"),
            partial(self._try, needs),
        )

    def _try(self, needs: Needs) -> None:
        assert self.dispatch is not None
        self.tried = None if needs == _needs(self.dispatch) else needs
        self.open(self.dispatch)
        self.changed.emit()


def _needs(dispatch: Dispatch) -> Needs:
    return dispatch.geometry.group_size, dispatch.registers, dispatch.local_bytes


def _with(needs: Needs, axis: int, value: int) -> Needs:
    items, registers, local = (value if index == axis else need for index, need in enumerate(needs))
    return items, registers, local


def _values(device: DeviceModel, axis: int, *marked: Needs) -> list[int]:
    first, most, granule = (
        (1, device.max_group_size, device.subgroup_width),
        (0, device.max_registers, 1),
        (0, device.max_local_bytes, 256),
    )[axis]
    every = granule * max(most // granule // _MOST_POINTS, 1)
    return sorted({first, *range(every, most, every), most, *(needs[axis] for needs in marked)})


def _outcome(found: Occupancy) -> str:
    limit = words.limits(found.limited_by)
    held = counted(found.groups_per_unit, "work-group")
    return f"a unit holds {held}: {found.occupancy:.0%} occupancy, limited by {limit}"
