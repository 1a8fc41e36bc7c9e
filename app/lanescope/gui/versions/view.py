"""The Versions page's one view: a column for each version, and their lanes and roofline."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QLayout, QLineEdit, QWidget

from lanescope.diagnose.cost import sentences
from lanescope.diagnose.cost.lines import LineCost
from lanescope.diagnose.cost.table import basis
from lanescope.diagnose.cost.versions import (
    Difference,
    Version,
    counters_among,
    differences,
    limits_among,
)
from lanescope.diagnose.finding import Finding
from lanescope.gui.context import Context
from lanescope.gui.cost.bars import Bar, Bars
from lanescope.gui.cost.listing import Listing, changed_lines
from lanescope.gui.cost.parts import counter_bars, finding_entry, heading, limit_bars
from lanescope.gui.cost.roofline import Point, RooflineChart
from lanescope.gui.inspector.parts import Part, paragraph
from lanescope.gui.lane_common.states import state_legend, state_tiles
from lanescope.gui.pictures import leave_out_of_pictures
from lanescope.gui.theme import theme
from lanescope.gui.versions.lanes import LaneStrips
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import (
    STRETCH,
    Glyph,
    IconButton,
    Scroller,
    Segments,
    column,
    frame,
    label,
    link_button,
    row,
    tip,
)
from lanescope.gui.widgets.legend import Legend
from lanescope.replay.cursor import Change
from lanescope.session.versions import Versions
from lanescope.wording.units import duration

EVERYTHING, FIGURES, LANES, CODE, ROOFLINE = range(5)
_UNIT = re.compile(r"(?<=\d) (?=[nµm]?s\b|[kMGT]\b|[KMGT]iB)")  # keeps to its number
_LEAST_COLUMN = 215  # pixels


class VersionsView(View):
    follows = Change(0)
    step_wanted = Signal(object, object, object)  # a version, and its own step and a lane, or None
    finding_wanted = Signal(object, object)

    def __init__(self, context: Context, state: Versions) -> None:
        super().__init__(context)
        self._state = state
        self.scroller = Scroller()
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAsNeeded)
        self.body.addWidget(self.scroller)
        self.modes = Segments(["All", "Figures", "Lanes", "Code", "Roofline"])
        self.modes.chosen.connect(lambda _: self.invalidate())
        self.controls.addWidget(self.modes)
        self._share_axis = True
        state.changed.connect(self.invalidate)

    @property
    def whole(self) -> QWidget:
        return (None if self.shown_empty else self.scroller.widget()) or self

    def empty(self) -> Empty | None:
        text = "Add launch files, or traces that have lanes or captured kernels."
        nothing = Empty("No versions yet", text, "view-column-outline", "versions_add", "Add…")
        return None if self._state.shown else nothing

    def refresh(self, change: Change) -> None:
        versions, mode = list[Version](self._state.shown), self.modes.index
        colours = [theme().series_colour(index) for index in range(len(versions))]
        layout = column(spacing=4)
        layout.setContentsMargins(14, 2, 14, 8)
        if mode in (EVERYTHING, FIGURES, CODE):
            layout.addLayout(self._heads(versions, colours, with_reasons=mode != CODE))
        sections: dict[int, Callable[[list[Version], list[QColor]], list[Part]]] = {
            FIGURES: self._figures,
            LANES: self._lanes,
            CODE: self._code,
            ROOFLINE: self._roofline,
        }
        for section, make in sections.items():
            if mode in (EVERYTHING, section):
                fills = mode in (LANES, ROOFLINE)
                layout.addLayout(column(*make(versions, colours), spacing=4), int(fills))
        layout.addWidget(label(basis(versions), "small", wrap=True))
        layout.addStretch(0 if mode in (LANES, ROOFLINE) else 1)
        scrolled = self.scroller.verticalScrollBar().value()
        self.scroller.fill(layout)
        self.scroller.verticalScrollBar().setValue(scrolled)

    def _heads(self, versions: list[Version], colours: list[QColor], with_reasons: bool) -> QLayout:
        kernels = [each.kernel for each in versions]
        longest_ns = max(each.time_ns for each in versions)
        longest_measured_ns = max((k.measured.time_ns for k in kernels if k.measured), default=0)
        heads = []
        for version, colour, difference in zip(
            versions, colours, differences(versions), strict=True
        ):
            kernel = version.kernel
            bars = _time_bars(version, colour, longest_ns, longest_measured_ns)
            parts: list[Part] = [self._name(version, colour), Bars(self.context, bars)]
            if doubts := sentences.doubts(kernel):
                parts.append(paragraph(doubts, "error"))
            parts.append(label(f"Bound by {sentences.limit_name(kernel)}", "strong", wrap=True))
            if with_reasons:
                parts += _reasons(difference)
                choose = partial(self._choose_finding, version)
                parts += [finding_entry(each, choose) for each in kernel.waste[:2]]
            heads.append(column(*parts, STRETCH, spacing=3))
        return _columns(heads)

    def _name(self, version: Version, colour: QColor) -> QLayout:
        name = QLineEdit(version.name)
        name.setProperty("role", "name")
        name.setCursorPosition(0)
        name.setToolTip(tip(version.name, hint="Type to rename it"))
        name.setAccessibleName("The version's name")
        name.editingFinished.connect(lambda: self._state.rename(version, name.text()))
        show = partial(self.step_wanted.emit, version, None, None)
        buttons = [
            IconButton("open-in-app", "Open its trace", show, size=13),
            IconButton("close", "Remove it", partial(self._state.remove, version), size=13),
        ]
        for button in buttons:
            leave_out_of_pictures(button)
        return row(Glyph("square-rounded", colour, 14), name, *buttons, spacing=1)

    def _figures(self, versions: list[Version], colours: list[QColor]) -> list[Part]:
        kernels, limits = [each.kernel for each in versions], limits_among(versions)
        full_ns, counters = max(each.time_ns for each in versions), counters_among(kernels)
        first = kernels[0]
        alike = {
            each: f"{each.title(first.dialect)} {each.show(first.counters[each.key])}"
            for each in counters
            if len(kernels) > 1 and len({each.show(k.counters[each.key]) for k in kernels}) == 1
        }
        counters = [each for each in counters if each not in alike]
        same = f"The same in all: {'; '.join(alike.values())}."
        changed = [each.counters if each else [] for each in differences(versions)]
        return [
            heading("Limits", "the time that each would take alone, and its share of the whole"),
            _columns(
                [
                    Bars(self.context, limit_bars(kernel, limits, colour, full_ns))
                    for kernel, colour in zip(kernels, colours, strict=True)
                ]
            ),
            heading("Counters", "in colour, those that set it apart from the version before"),
            _columns(
                [
                    Bars(self.context, counter_bars(kernel, counters, kernels, chief, colour))
                    for kernel, chief, colour in zip(kernels, changed, colours, strict=True)
                ]
            ),
            *([label(same, "small", wrap=True)] if alike else []),
        ]

    def _lanes(self, versions: list[Version], colours: list[QColor]) -> list[Part]:
        go = self.step_wanted.emit
        strips = LaneStrips(self.context, versions, colours, go, self._share_axis)
        legend, tiles = Legend(), state_tiles()
        keys = (key for each in versions for key in state_legend(each.kernel.dispatch, tiles))
        legend.set_keys(list({key.text: key for key in keys}.values()))
        remark = "each step is as wide as its modelled time, and the launch is left out"
        if any(each.kernel.dispatch.summary for each in versions):
            remark += "; of a large launch, one work-group is stretched over the whole"
        switch = link_button("Fit each" if self._share_axis else "One scale", self._switch_axis)
        leave_out_of_pictures(switch)
        filling = column(strips)
        filling.setStretch(0, 1)
        return [row(heading("Lanes", remark), switch), filling, legend]

    def _switch_axis(self) -> None:
        self._share_axis = not self._share_axis
        self.invalidate()

    def _code(self, versions: list[Version], colours: list[QColor]) -> list[Part]:
        longest_ns = max((line.time_ns for v in versions for line in v.kernel.lines[:1]), default=1)
        listings = [
            Listing(self.context, each.kernel, colour, partial(self._go_to_line, each), longest_ns)
            for each, colour in zip(versions, colours, strict=True)
        ]
        for before, after in pairwise(listings):
            after.changed = changed_lines(before.lines, after.lines)
        remark = "each line's share of the time; green marks what the version before lacks"
        return [heading("Code", remark), _columns([column(each, STRETCH) for each in listings])]

    def _roofline(self, versions: list[Version], colours: list[QColor]) -> list[Part]:
        points = [
            Point(each.name, each.kernel, colour, partial(self.step_wanted.emit, each, None, None))
            for each, colour in zip(versions, colours, strict=True)
        ]
        chart = RooflineChart(self.context, points)
        chart.setMinimumHeight(theme().px(280))
        return [heading("Roofline"), chart]

    def _go_to_line(self, version: Version, line: LineCost) -> None:
        self.step_wanted.emit(version, line.first_step, None)

    def _choose_finding(self, version: Version, finding: Finding) -> None:
        self.finding_wanted.emit(version, finding)


def _time_bars(
    version: Version, colour: QColor, longest_ns: float, longest_measured_ns: float
) -> list[Bar]:
    kernel, time_ns = version.kernel, version.time_ns
    title = f"modelled on {kernel.device}"
    about = tip(f"Modelled on {kernel.device}, {sentences.model_standing(kernel)}")
    bars = [Bar(title, duration(time_ns), time_ns / longest_ns, colour, about, is_chief=True)]
    if measured := kernel.measured:
        title, about = f"measured on {measured.device}", tip(sentences.measured_time(kernel))
        share = measured.time_ns / max(longest_measured_ns, 1)
        bars.append(Bar(title, duration(measured.time_ns), share, colour, about))
    return bars


def _reasons(difference: Difference | None) -> list[QWidget]:
    if difference is None:
        return []
    ratio = round(difference.speedup or 1, 2)
    role = "good" if ratio > 1 else "error"
    if ratio == 1 or difference.after.kernel.errors:
        role = "muted"
    parts: list[QWidget] = [label(sentences.verdict(difference), role, wrap=True)]
    if why := _UNIT.sub("\N{NO-BREAK SPACE}", sentences.reason(difference)):
        parts.append(label(why, "note", wrap=True))
    return parts


def _columns(cells: Sequence[Part]) -> QLayout:
    """Of equal widths, so that they line up from one section to the next."""
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    for index, cell in enumerate(cells):
        holder = frame(cell if isinstance(cell, QLayout) else column(cell))
        holder.setMinimumWidth(theme().px(_LEAST_COLUMN))
        policy = holder.sizePolicy()
        policy.setHorizontalPolicy(policy.Policy.Ignored)
        holder.setSizePolicy(policy)
        grid.addWidget(holder, 0, index)
        grid.setColumnStretch(index, 1)
    return grid
