"""What the inspector's pages are put together from."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

from lanescope.diagnose.arguments import NamedArguments, format_argument
from lanescope.gui.context import Context
from lanescope.gui.describe import Facts, call_title, command_title
from lanescope.gui.widgets import (
    STRETCH,
    Clickable,
    Elided,
    Glyph,
    column,
    frame,
    label,
    prose,
    row,
    tip,
)
from lanescope.gui.widgets.flow import Flow
from lanescope.trace.api_trace import Problem
from lanescope.trace.model import Trace
from lanescope.trace.stacks import HostLine
from lanescope.trace.table import NONE
from lanescope.wording.hosts import format_host
from lanescope.wording.phrases import shortened

Part = QWidget | QLayout
MAX_LINKS = 12
_MOST_ARGUMENTS = 64
_LONGEST_NAME = 32


def page(icon: Glyph, title: str, beside: Sequence[QWidget | None], *parts: Part) -> QBoxLayout:
    """A title, with badges and buttons `beside` it, over the parts."""
    heading = row(icon, Elided(title[:300], "title"), *beside)
    if STRETCH not in beside:
        heading.addStretch(1)
    return stacked(heading, *parts)


def stacked(*parts: Part) -> QBoxLayout:
    layout = column(*parts, STRETCH, spacing=8)
    layout.setContentsMargins(14, 2, 14, 8)
    return layout


def fact_grid(facts: Facts, role: str = "") -> QWidget:
    """Each value under its name, in as many lines as they need."""
    cells = (column(label(name, "small"), Elided(value, role), spacing=1) for name, value in facts)
    return frame(Flow(map(frame, cells), gap=(24, 6)))


def paragraph(text: str, role: str = "") -> QWidget:
    made = prose(text, role)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def argument_parts(trace: Trace, command: int) -> list[QWidget]:
    """A launch's arguments, or nothing if they were not recorded."""
    named = NamedArguments(trace).of(command) or {}
    shown = [
        label(f"{shortened(name, _LONGEST_NAME)}={format_argument(value)}  ", "mono")
        for name, value in islice(named.items(), _MOST_ARGUMENTS)
    ]
    return [links("Arguments", shown, len(named))] if shown else []


def not_yet(context: Context, working: str) -> str:
    """What stands in for a result of the analysis, which may have been stopped."""
    return working if context.analysis.is_running else "Stopped. The side panel can start it again."


def well(heading: str, text: str, *more: Part) -> QWidget:
    """A shaded box with a heading."""
    words = [paragraph(text, "prose")] if text else []
    layout = column(label(heading.upper(), "heading"), *words, *more, STRETCH, spacing=3)
    layout.setContentsMargins(10, 7, 10, 8)
    return frame(layout, "well")


def side_by_side(*parts: QWidget) -> QLayout:
    layout = row(spacing=8)
    for part in parts:
        layout.addWidget(part, 1)
    return layout


def links(heading: str, chips: Sequence[QWidget], total: int = 0) -> QWidget:
    more = [label(f"and {total - len(chips):,} more", "small")] if total > len(chips) else []
    return frame(Flow([label(f"{heading} ", "small"), *chips, *more], gap=(4, 2)))


def command_links(
    context: Context, heading: str, commands: NDArray[np.integer] | list[int]
) -> list[QWidget]:
    """A line of links to the first few, or nothing if there are none."""
    chips = [command_chip(context, int(command)) for command in commands[:MAX_LINKS]]
    return [links(heading, chips, len(commands))] if chips else []


def host_links(
    context: Context, host: HostLine | None, heading: str = "Your line"
) -> list[QWidget]:
    return [links(heading, host_chips(context, host))] if host else []


def host_chips(context: Context, host: HostLine | None) -> list[QWidget]:
    """A link to the stack and the source, or nothing if the line is not known."""
    if host is None:
        return []
    name = label(format_host(*host)[:120], "own")
    layout = row(Glyph("code-tags", "accent", 14), name, spacing=4, margin=2)
    chip = Clickable(layout, lambda: context.focus_wanted.emit("host"))
    chip.setToolTip(tip(host.file or host.module or "", hint="Click for its stack and source"))
    return [chip]


def command_chip(context: Context, command: int, note: str = "") -> QWidget:
    """A small link that selects it."""
    name = command_title(context.trace, command)
    dot = Glyph("square-rounded", context.command_colour(command), 12)
    layout = row(
        dot,
        label(shortened(name, _LONGEST_NAME)),
        label(note or f"#{command}", "small"),
        spacing=4,
        margin=2,
    )
    return Clickable(layout, lambda: context.session.select_command(command))


def call_chip(context: Context, call: int, note: str = "") -> QWidget:
    name = call_title(context.trace, call)
    layout = row(
        Glyph("code-parentheses", size=12),
        label(shortened(name, _LONGEST_NAME)),
        label(note, "small"),
        spacing=4,
        margin=2,
    )
    return Clickable(layout, lambda: context.cursor.jump(call=call, command=NONE))


def problem_entry(problem: Problem, go: Callable[[], object] | None = None) -> QWidget:
    text = problem.with_count
    icon = Glyph("file-alert-outline", "warning", 15)
    layout = row(icon, prose(text[:400], "small"), spacing=8, margin=7)
    layout.setAlignment(icon, Qt.AlignmentFlag.AlignTop)
    made = frame(layout) if go is None else Clickable(layout, go)
    made.setToolTip(tip(text))
    return made
