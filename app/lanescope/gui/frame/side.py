"""The side panel: the trace's findings, problems, dispatches and buffers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QBoxLayout, QLayout, QSizePolicy, QWidget

from lanescope.diagnose.checking import mismatches
from lanescope.diagnose.finding import Finding
from lanescope.diagnose.triage import Group, Triage
from lanescope.diagnose.unfinished import Unfinished
from lanescope.evidence.problems import LaunchGuessed
from lanescope.gui.context import Context
from lanescope.gui.describe import command_title, host_facts
from lanescope.gui.frame.verdicts import group_entry, outcome_card
from lanescope.gui.inspector.command import VERDICT_COLOURS
from lanescope.gui.inspector.parts import problem_entry
from lanescope.gui.theme import theme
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
    list_heading,
    prose,
    row,
    tip,
)
from lanescope.gui.widgets.focus import reveal
from lanescope.replay.address import Region
from lanescope.replay.cursor import Change
from lanescope.trace.api_trace import Problem
from lanescope.trace.model import Source, Trace
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_place
from lanescope.wording.units import counted, size

_AT_FIRST = 8  # rows in a section; each "more" adds four times as many
_MOST_ADDED = 200
_FINDINGS = "Findings"
_USES_SEARCHED = 100_000
Item = TypeVar("Item")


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
        self._listed: tuple[Triage | None, bool] = None, False  # and whether it was analysing
        self._stale = True

    def release(self) -> None:
        self._scroller.empty()
        self.entries, self._limits, self._stale = {}, {}, True
        self._revealed, self._listed = None, (None, False)

    def restyle(self) -> None:
        self._stale = True

    def refresh(self, change: Change) -> None:
        context, triage = self.context, self.context.analysis.triage
        group = triage.group_of(context.session.finding) if triage else None
        finding = group.first if group else None
        if triage and group and finding not in self.entries:
            self._list_through(group, triage)
        if self._stale or self._listed != (triage, context.analysis.is_running):
            self._stale, self._listed = False, (triage, context.analysis.is_running)
            self._fill()
        dispatch, place = context.cursor.dispatch, context.cursor.place
        chosen = (finding, place.region, dispatch.command if dispatch else place.command)
        for key, entry in self.entries.items():
            entry.set_chosen(key in chosen)
        if finding is not None and finding is not self._revealed and finding in self.entries:
            QTimer.singleShot(0, self.entries[finding], partial(reveal, self.entries[finding]))
        self._revealed = finding

    def _list_through(self, group: Group, triage: Triage) -> None:
        for title, groups in _heaps(triage).items():
            if group in groups:
                self._limits[title] = max(groups.index(group) + 1, _AT_FIRST)
                self._stale = True

    def _fill(self) -> None:
        trace, analysis = self.context.trace, self.context.analysis
        scrolled, self.entries = self._scroller.verticalScrollBar().value(), {}
        replayed = {dispatch.command for dispatch in trace.dispatches}
        unreplayed = {capture.command for capture in trace.captures} - replayed
        layout = column(self._heading(), spacing=1, margin=6)
        if analysis.outcome is not None:
            layout.addWidget(outcome_card(trace, analysis.outcome))
        guesses = [each for each in trace.problems if each.is_of(LaunchGuessed)]
        for guess in guesses:  # before the findings that it may have caused
            layout.addWidget(problem_entry(guess, partial(self.context.view_wanted.emit, "launch")))
        if analysis.triage is None or not analysis.triage.groups:
            layout.addWidget(list_heading(_FINDINGS, 0))
            layout.addWidget(self._no_findings(bool(unreplayed)))
        for title, groups in _heaps(analysis.triage).items() if analysis.triage else ():
            self._section(layout, title, groups, self._group, folded=title != _FINDINGS)
        refusals = analysis.checked.refusals if analysis.checked else {}
        differing = list(mismatches(trace, refusals).items())
        self._section(layout, "Against the device", differing, self._mismatch)
        if self.context.analysis.overlap:
            layout.addLayout(row(label(self.context.analysis.overlap, "note", wrap=True), margin=8))
        unfinished = Unfinished(trace)
        problems = [each for each in trace.problems if each not in guesses]
        self._section(layout, "Problems", problems, partial(self._problem, unfinished))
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
        if self.context.analysis.triage is None and not self.context.analysis.is_running:
            again = row(Glyph("refresh"), label("Stopped. Look again", "muted"), STRETCH, margin=7)
            return Clickable(again, self.context.analysis.start)
        icon = Glyph("information-outline")
        if self.context.analysis.triage is None:
            icon, text = Glyph("timer-sand"), "Looking…"
        elif self.context.analysis.findings:
            text = "None in this range of time."
        elif can_replay:
            text = "None so far. Replay the kernels to check inside them."
        elif self.context.editor.launch and not self.context.trace.dispatches:
            text = "The kernel has not run yet."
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
        source = "measured" if trace.source == Source.RECORDED else trace.source.value
        badge = Badge(source, "good" if trace.has_measured_times else "accent")
        title, where = (
            Elided(self.context.session.title[:200], "title"),
            Elided(devices[:200], "small"),
        )
        if trace.dispatches and trace.has_measured_times:
            badges = row(badge, Badge("lanes simulated", "accent"), STRETCH)
            return column(title, badges, where, spacing=5, margin=7)
        return column(title, row(badge, where, STRETCH), spacing=5, margin=7)

    def _section(
        self,
        layout: QLayout,
        title: str,
        items: Sequence[Item],
        make: Callable[[Item], QWidget],
        *,
        folded: bool = False,
    ) -> None:
        if not items:
            return
        layout.addWidget(list_heading(title, len(items)))
        limit = self._limits.get(title, 0 if folded else _AT_FIRST)
        shown = len(items) if limit and len(items) <= limit + 1 else limit  # a last one fits
        for item in items[:shown]:
            layout.addWidget(make(item))
        if rest := len(items) - shown:
            more = min(4 * shown or _AT_FIRST, _MOST_ADDED, rest)
            text = f"Show {more}{' more' if shown else ''}" + (
                f" of {rest:,}" if more < rest else ""
            )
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

    def _group(self, group: Group) -> QWidget:
        choose = partial(self.context.session.choose_finding, group.first)
        in_range = self.context.session.time_range is not None
        return self._entry(group.first, group_entry(self.context.trace, group, in_range), choose)

    def _mismatch(self, mismatch: tuple[int, str]) -> QWidget:
        command, sentence = mismatch
        layout = row(prose(sentence, "small"), margin=7)
        return Clickable(layout, lambda: self.context.session.select_command(command))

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
            note = Badge(dispatch.verdict.outcome, VERDICT_COLOURS[dispatch.verdict.outcome])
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
        host = trace.host_of_buffer(buffer)
        alias = Elided(_alias(trace, buffer), "small")
        gives_way = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        alias.setSizePolicy(gives_way)
        layout: QBoxLayout = row(Glyph("memory", size=14), name, alias, note, spacing=7)
        layout.setStretch(2, 1)
        layout.setContentsMargins(8, 4, 7, 4)
        if host is not None:
            place = row(Elided(format_place(*host)[:200], "small"))
            place.setContentsMargins(theme().px(14) + 15, 0, 7, 3)
            layout.setContentsMargins(8, 3, 7, 0)
            layout = column(layout, place, spacing=0)
        entry = self._entry(
            Region(buffer), layout, lambda: self.context.session.show_region(Region(buffer))
        )
        entry.setToolTip(tip(name.text(), host_facts(host)))
        return entry


def _heaps(triage: Triage) -> dict[str, list[Group]]:
    return {
        _FINDINGS: triage.shown,
        "Too slight to matter": triage.slight,
        "Accepted": triage.accepted,
    }


def _line(icon: Glyph, name: QWidget, aside: QWidget, note: QWidget) -> QBoxLayout:
    layout = row(icon, name, aside, STRETCH, note, spacing=7)
    layout.setContentsMargins(8, 4, 7, 4)
    return layout


def _alias(trace: Trace, buffer: int) -> str:
    """What the first kernel to take a buffer calls it, unless that is its name already."""
    uses = trace.uses.take(slice(_USES_SEARCHED))
    parameters = uses.parameter[(uses.buffer == buffer) & (uses.parameter != NONE)]
    name = trace.name(parameters[0]) if len(parameters) else ""
    return "" if name == trace.buffer_name(buffer) else name[:200]
