"""Where the time goes: by activity, by kernel, and by the user's own line."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from lanescope.diagnose.hotspots import Subject
from lanescope.diagnose.profile import ACTIVITIES, CallSite, KernelTime, Profile
from lanescope.gui.context import Context
from lanescope.gui.describe import host_facts
from lanescope.gui.inspector.parts import not_yet
from lanescope.gui.theme import faded, theme
from lanescope.gui.view import Empty, View
from lanescope.gui.widgets import (
    STRETCH,
    Clickable,
    Elided,
    IconButton,
    Scroller,
    column,
    label,
    row,
    tip,
)
from lanescope.replay.cursor import Change
from lanescope.wording.hosts import format_host
from lanescope.wording.names import short
from lanescope.wording.units import counted, duration, percentage

_MOST_ROWS = 20  # in a column
_EMPTY_WIDTH = 14
_COLUMNS = (
    ("Activities", "share of the time", 27),
    ("Kernels", "share of kernel time", 31),
    ("Your lines", "their calls, and the commands that those enqueue", 42),
)


class Bar(Clickable):
    """A row of words over a bar of its share."""

    def __init__(
        self, context: Context, subject: Subject, words: Sequence[str], time_ns: int, share: float
    ) -> None:
        self.subject, self.words, self.share = subject, words, share
        self.colour: QColor = theme().accent
        figures = label(duration(time_ns), "prose"), label(percentage(share), "small")
        for figure, width in zip(figures, (52, 32), strict=True):
            figure.setMinimumWidth(theme().px(width))
            figure.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        name = Elided(words[0][:200], "prose")
        note = (Elided if isinstance(subject, CallSite) else label)(words[1][:200], "small")
        layout = row(name, note, *figures, spacing=6)
        layout.setStretch(1, 1)
        layout.setContentsMargins(6, 0, 4, 0)
        super().__init__(layout, partial(context.session.choose_hotspot, subject))
        self.setFixedHeight(theme().px(20))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(faded(self.colour, 0.3))
            width = max((self.width() - 2) * min(self.share, 1), 2)
            painter.drawRoundedRect(QRectF(1, 1.5, width, self.height() - 3), 3, 3)


class TimeView(View):
    follows = Change.TRACE
    follows_findings = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scope = label(role="small")
        toggle = partial(context.action_wanted.emit, "steady")
        self.steady = IconButton(
            "", "", toggle, text="Steady state", checkable=True, role="segment"
        )
        self.controls.addWidget(self._scope)
        self.controls.addWidget(self.steady)
        self._lists = [Scroller() for _ in _COLUMNS]
        columns = self._columns = row(spacing=14)
        columns.setContentsMargins(8, 0, 6, 0)
        for (title, note, width), scroller in zip(_COLUMNS, self._lists, strict=True):
            heading = row(label(title.upper(), "heading"), Elided(note, "small"))
            heading.setStretch(1, 1)
            heading.setContentsMargins(7, 0, 0, 0)
            columns.addLayout(column(heading, scroller, spacing=2), width)
        self.body.addLayout(columns)
        self.release()

    def release(self) -> None:
        for scroller in self._lists:
            scroller.empty()
        self.bars: list[Bar] = []
        self._shown: Profile | None = None

    def restyle(self) -> None:
        self._shown = None

    def empty(self) -> Empty | None:
        if self.context.analysis.profile is None:
            return Empty(not_yet(self.context, "Adding up…"), icon="timer-sand")
        return None

    def refresh(self, change: Change) -> None:
        session, profile = self.context.session, self.context.analysis.profile
        if profile is not None and profile is not self._shown:
            self._shown = profile
            self._fill(profile)
        for bar in self.bars:
            bar.set_chosen(session.hotspot is not None and bar.subject == session.hotspot.subject)
        loop, extent = session.analysis.steady, "first call to last"
        if loop and session.is_steady:
            extent = loop.extent
        elif session.time_range:
            extent = "in the range"
        basis = "disturbed by capturing" if session.trace.timing_disturbed else "measured"
        self._scope.setText(f"{duration(profile.total_ns if profile else 0)}, {extent}; {basis}  ")
        self.steady.setEnabled(loop is not None)
        self.steady.setChecked(session.is_steady)
        about = "Only the main loop, less its first pass"
        self.steady.setToolTip(tip(about if loop else "No commands come round three times"))

    def _fill(self, profile: Profile) -> None:
        whole_ns, sites = max(profile.total_ns, 1), profile.call_sites
        lists = (
            [self._activity(key, ns, whole_ns) for key, ns in profile.ranked_activities],
            [self._kernel(each) for each in profile.kernels[:_MOST_ROWS]],
            [self._site(each, whole_ns) for each in sites[:_MOST_ROWS]],
        )
        self._columns.setStretch(2, _COLUMNS[2][2] if sites else _EMPTY_WIDTH)
        self.bars = [bar for bars in lists for bar in bars]
        no_lines = "No call came from your own code."
        if not len(self.context.trace.frames):
            no_lines = "This trace has no call stacks. Record keeps them."
        notes = ("", _rest(profile.kernels, "No kernel ran."), _rest(sites, no_lines))
        for scroller, bars, note in zip(self._lists, lists, notes, strict=True):
            last: list[QWidget] = [label(note, "note", wrap=True)] if note else []
            for each in last:
                each.setContentsMargins(7, 2, 0, 0)
            scroller.fill(column(*bars, *last, STRETCH, spacing=0))

    def _activity(self, key: str, time_ns: int, whole_ns: int) -> Bar:
        look = theme()
        bar = Bar(self.context, key, (ACTIVITIES[key], ""), time_ns, time_ns / whole_ns)
        colours = {"kernels": look.series[0], "building": look.series[4], "waits": look.warning}
        bar.colour = colours.get(key, look.transfer)
        return bar

    def _kernel(self, kernel: KernelTime) -> Bar:
        words = kernel.label, f"×{kernel.launches:,}"
        bar = Bar(self.context, kernel, words, kernel.time_ns, kernel.share)
        bar.colour = self.context.kernel_colour(kernel.name)
        bar.setToolTip(
            tip(
                kernel.name, host_facts(kernel.host), counted(kernel.launches, "launch", "launches")
            )
        )
        return bar

    def _site(self, site: CallSite, whole_ns: int) -> Bar:
        words = format_host(*site.host), short(site.mostly)
        bar = Bar(self.context, site, words, site.time_ns, site.time_ns / whole_ns)
        times = [("In calls", duration(site.call_ns)), ("On the device", duration(site.device_ns))]
        bar.setToolTip(tip(words[0], [*host_facts(site.host), *times, ("Mostly", site.mostly)]))
        return bar


def _rest(rows: Sequence[KernelTime | CallSite], if_none: str) -> str:
    if rest := rows[_MOST_ROWS:]:
        return f"{len(rest):,} more, in {duration(sum(each.time_ns for each in rest))}"
    return "" if rows else if_none
