"""The side panel: the trace's findings, problems, dispatches and buffers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.diagnose.finding import Finding
from lanescope.diagnose.unfinished import Unfinished
from lanescope.gui.context import Context
from lanescope.gui.describe import command_title
from lanescope.gui.inspector.command import VERDICT_COLOURS
from lanescope.gui.inspector.parts import problem_entry
from lanescope.gui.theme import SEVERITY_COLOURS, SEVERITY_ICONS
from lanescope.gui.view import View
from lanescope.gui.widgets import (
    STRETCH,
    Badge,
    Clickable,
    Elided,
    Glyph,
    Scroller,
    column,
    frame,
    label,
    list_entry,
    list_heading,
    row,
)
from lanescope.gui.widgets.focus import reveal
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change
from lanescope.trace.api_trace import Problem
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE
from lanescope.wording.units import counted, duration, size

_AT_FIRST = 8  # rows in a section; each "more" adds four times as many
_MOST_ADDED = 200
_USES_SEARCHED = 100_000
Item = TypeVar("Item")
_SOURCES = {Source.RECORDED: "measured", Source.IMPORTED: "imported", Source.SIMULATED: "simulated"}


class SidePanel(View):
    follows = Change.SELECTION | Change.DISPATCH | Change.MEMORY
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scroller = Scroller()
        self.body.addWidget(self._scroller)
        self.entries: dict[Finding | Region | int, Clickable] = {}  # an int is a command
        self._limits: dict[str, int] = {}  # how many rows each section shows
        self._revealed: Finding | None = None
        self._analysing = False
        self._stale = True

    def release(self) -> None:
        self._scroller.empty()
        self.entries, self._limits, self._stale = {}, {}, True
        self._revealed = None

    def restyle(self) -> None:
        self._stale = True

    def refresh(self, change: Change) -> None:
        context, finding = self.context, self.context.session.finding
        if finding is not None and finding not in self.entries and context.analysis.findings:
            self._list_through(finding, context.analysis.findings)
        if self._stale or self._analysing != context.analysis.is_running:
            self._stale, self._analysing = False, context.analysis.is_running
            self._fill()
        dispatch, place = context.cursor.dispatch, context.cursor.place
        chosen = (finding, place.region, dispatch.command if dispatch else place.command)
        for key, entry in self.entries.items():
            entry.set_chosen(key in chosen)
        if finding is not None and finding is not self._revealed and finding in self.entries:
            QTimer.singleShot(0, self.entries[finding], partial(reveal, self.entries[finding]))
        self._revealed = finding

    def _list_through(self, finding: Finding, findings: list[Finding]) -> None:
        if finding in findings:
            self._limits["Findings"] = max(findings.index(finding) + 1, _AT_FIRST)
            self._stale = True

    def _fill(self) -> None:
        trace, findings = self.context.trace, self.context.analysis.findings or []
        scrolled, self.entries = self._scroller.verticalScrollBar().value(), {}
        replayed = {dispatch.command for dispatch in trace.dispatches}
        unreplayed = {capture.command for capture in trace.captures} - replayed
        layout = column(self._heading(), spacing=1, margin=6)
        if not findings:
            layout.addWidget(list_heading("Findings", 0))
            layout.addWidget(self._no_findings(bool(unreplayed)))
        self._section(layout, "Findings", findings, self._finding)
        if self.context.analysis.overlap:
            layout.addLayout(row(label(self.context.analysis.overlap, "note", wrap=True), margin=8))
        unfinished = Unfinished(trace)
        self._section(layout, "Problems", trace.problems, partial(self._problem, unfinished))
        firsts = unfinished.firsts.tolist()
        others = np.setdiff1d(unfinished.commands, unfinished.firsts).tolist()
        self._section(layout, "Unfinished", firsts + others, partial(self._unfinished, set(firsts)))
        self._section(layout, "Dispatches", sorted(replayed | unreplayed), self._dispatch)
        if unreplayed:
            icon, text = Glyph("replay", "accent", 14), label("Replay all", "muted")
            replay = partial(self.context.action_wanted.emit, "replay_all")
            layout.addWidget(Clickable(row(icon, text, STRETCH, margin=7), replay))
        self._section(layout, "Buffers", range(len(trace.buffers)), self._buffer)
        layout.addStretch(1)
        self._scroller.fill(layout)
        self._scroller.verticalScrollBar().setValue(scrolled)

    def _no_findings(self, can_replay: bool) -> QWidget:
        """Says why there are none, and what was not looked at."""
        if self.context.analysis.findings is None and not self._analysing:
            again = row(Glyph("refresh"), label("Stopped. Look again", "muted"), STRETCH, margin=7)
            return Clickable(again, self.context.analysis.start)
        icon = Glyph("information-outline")
        if self.context.analysis.findings is None:
            icon, text = Glyph("timer-sand"), "Looking…"
        elif can_replay:
            text = "None so far. Replay the kernels to check inside them."
        elif not self.context.trace.dispatches:
            text = "None between commands. The kernels were not checked inside."
        else:
            icon, text = Glyph("check-circle", "good"), "Nothing wrong was found."
        layout = row(icon, label(text, "muted", wrap=True), margin=7)
        layout.setAlignment(icon, Qt.AlignmentFlag.AlignTop)
        return frame(layout)

    def _heading(self) -> QLayout:
        trace = self.context.trace
        devices = ", ".join(dict.fromkeys(device.name for device in trace.devices[:8]))
        badge = Badge(_SOURCES[trace.source], "good" if trace.has_measured_times else "accent")
        title, where = (
            Elided(self.context.session.title[:200], "title"),
            Elided(devices[:200], "small"),
        )
        if trace.dispatches and trace.has_measured_times:
            badges = row(badge, Badge("lanes simulated", "accent"), STRETCH)
            return column(title, badges, where, spacing=5, margin=7)
        return column(title, row(badge, where, STRETCH), spacing=5, margin=7)

    def _section(
        self, layout: QLayout, title: str, items: Sequence[Item], make: Callable[[Item], QWidget]
    ) -> None:
        if not items:
            return
        layout.addWidget(list_heading(title, len(items)))
        limit = self._limits.get(title, _AT_FIRST)
        shown = len(items) if len(items) <= limit + 1 else limit  # a last one needs no more room
        for item in items[:shown]:
            layout.addWidget(make(item))
        if rest := len(items) - shown:
            more = min(4 * shown, _MOST_ADDED, rest)
            text = f"Show {more} more" + (f" of {rest:,}" if more < rest else "")
            show = partial(self._show_more, title, shown + more)
            layout.addWidget(Clickable(row(label(text, "small"), margin=7), show))

    def _show_more(self, section: str, limit: int) -> None:
        self._limits[section], self._stale = limit, True
        self.invalidate()

    def _entry(
        self, key: Finding | Region | int, layout: QLayout, go: Callable[[], object]
    ) -> Clickable:
        self.entries[key] = Clickable(layout, go)
        return self.entries[key]

    def _finding(self, finding: Finding) -> QWidget:
        notes = [
            finding.kind,
            f"line {finding.line}" if finding.line else "",
            f"saves ≤ {duration(finding.saving_ns)}" if finding.saving_ns else "",
        ]
        icon = Glyph(SEVERITY_ICONS[finding.severity], SEVERITY_COLOURS[finding.severity])
        unbroken = (note.replace(" ", "\N{NO-BREAK SPACE}") for note in notes if note)
        layout = list_entry(icon, finding.title, "  ·  ".join(unbroken))
        return self._entry(finding, layout, lambda: self.context.session.choose_finding(finding))

    def _problem(self, unfinished: Unfinished, problem: Problem) -> QWidget:
        if len(unfinished.firsts) and unfinished.is_told_by(problem):
            first = int(unfinished.firsts[0])
            return problem_entry(problem, lambda: self.context.session.select_command(first))
        return problem_entry(problem)

    def _unfinished(self, firsts: set[int], command: int) -> QWidget:
        context = self.context
        dot = Glyph("square-rounded", context.command_colour(command), 13)
        name = Elided(command_title(context.trace, command)[:200])
        note = label("first on its queue" if command in firsts else "", "small")
        layout = _line(dot, name, label(f"#{command}", "small"), note)
        return Clickable(layout, lambda: context.session.select_command(command))

    def _dispatch(self, command: int) -> QWidget:
        context, dispatch = self.context, self.context.trace.dispatch_of(command)
        capture = context.trace.capture_of(command)
        state = "no replay" if capture is not None and capture.refusal else "captured"
        note: QWidget = label(counted(dispatch.step_count, "step") if dispatch else state, "small")
        if dispatch is not None and dispatch.verdict is not None:
            note = Badge(dispatch.verdict.agreement, VERDICT_COLOURS[dispatch.verdict.agreement])
        dot = Glyph("square-rounded", context.command_colour(command), 13)
        name = Elided(command_title(context.trace, command)[:200])
        number = label(f"#{command}", "small")

        def go() -> None:
            context.session.select_command(command)
            context.action_wanted.emit("replay")

        return self._entry(command, _line(dot, name, number, note), go)

    def _buffer(self, buffer: int) -> QWidget:
        trace = self.context.trace
        note = label(size(int(trace.buffers.size_bytes[buffer])), "small")
        name = Elided(trace.buffer_name(buffer)[:200])
        layout = _line(Glyph("memory", size=14), name, Elided(_alias(trace, buffer), "small"), note)
        return self._entry(
            Region(buffer), layout, lambda: self.context.session.show_region(Region(buffer))
        )


def _line(icon: Glyph, name: QWidget, aside: QWidget, note: QWidget) -> QLayout:
    layout = row(icon, name, aside, STRETCH, note, spacing=7)
    layout.setContentsMargins(8, 4, 7, 4)
    return layout


def _alias(trace: Trace, buffer: int) -> str:
    """What the first kernel to take a buffer calls it, unless that is its name already."""
    uses = trace.uses.take(slice(_USES_SEARCHED))
    parameters = uses.parameter[(uses.buffer == buffer) & (uses.parameter != NONE)]
    name = trace.name(parameters[0]) if len(parameters) else ""
    return "" if name == trace.buffer_name(buffer) else name[:200]
