"""One command or one call: its figures, why it started when it did, and where it leads."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget

from lanescope.devices.occupancy import format_limits
from lanescope.diagnose import measured_words as words
from lanescope.diagnose.kernel.metrics import lane_metrics
from lanescope.diagnose.launch_occupancy import launch_occupancy
from lanescope.diagnose.measured import Figures
from lanescope.gui.context import Context
from lanescope.gui.describe import (
    call_facts,
    call_failure,
    call_title,
    command_facts,
    command_flags,
    command_kind,
    command_title,
    raw_name,
)
from lanescope.gui.inspector.parts import (
    MAX_LINKS,
    argument_parts,
    call_chip,
    command_chip,
    command_links,
    fact_grid,
    host_links,
    links,
    not_yet,
    page,
    paragraph,
    side_by_side,
    well,
)
from lanescope.gui.widgets import STRETCH, Badge, Button, Clickable, Glyph, label, link_button, row
from lanescope.lessons.devices import name_of
from lanescope.replay.address import Region
from lanescope.trace.api_trace import NO_TIME, Access, CallKind
from lanescope.trace.lanes import Dispatch
from lanescope.trace.table import NONE, search
from lanescope.trace.verdict import NOT_COMPARED, Agreement
from lanescope.wording.phrases import shortened
from lanescope.wording.units import size

VERDICT_COLOURS = {
    Agreement.IDENTICAL: "good",
    Agreement.WITHIN_TOLERANCE: "good",
    Agreement.DIFFERENT: "error",
    NOT_COMPARED: "warning",
}
_ACCESS = {
    Access.READ: "reads",
    Access.WRITE: "writes",
    Access.READ | Access.WRITE: "reads, writes",
}


def command_page(context: Context, command: int) -> QLayout:
    trace, dispatch = context.trace, context.trace.dispatch_of(command)
    beside: list[QWidget | None] = [Badge(f"{command_kind(trace, command).lower()} #{command}")]
    beside += [Badge(flag, "warning") for flag in command_flags(trace, command)]
    if dispatch is not None and dispatch.verdict is not None:
        outcome = dispatch.verdict.outcome
        beside.append(Badge(f"against the device: {outcome}", VERDICT_COLOURS[outcome]))
    wells = [part for part in (_cause(context, command), _lanes_note(context, command)) if part]
    return page(
        Glyph("square-rounded", context.command_colour(command), 16),
        command_title(trace, command),
        [*beside, STRETCH, *_buttons(context, command)],
        *host_links(context, trace.host_of_command(command)),
        *argument_parts(trace, command),
        *([side_by_side(*wells)] if wells else []),
        *measured_parts(context, command),
        fact_grid(command_facts(trace, command) + raw_name(trace.command_name(command))),
        *(lane_parts(context, dispatch) if dispatch is not None else []),
        *_neighbours(context, command),
    )


def call_page(context: Context, call: int) -> QLayout:
    trace = context.trace
    parts = [*host_links(context, trace.host_of(call)), fact_grid(call_facts(trace, call))]
    if failure := call_failure(trace, call):
        parts.insert(0, paragraph(failure, "error"))
    parts += command_links(context, "It submitted", np.flatnonzero(trace.commands.call == call))
    parts += command_links(context, "It waited for", trace.syncs.command[trace.syncs.call == call])
    name = call_title(trace, call)
    beside: list[QWidget | None] = [Badge("host call")]
    start_ns, end_ns = int(trace.calls.start_ns[call]), int(trace.calls.end_ns[call])
    if trace.calls.kind[call] == CallKind.RANGE and NO_TIME < start_ns < end_ns:
        only = Button("Only this range", lambda: context.session.choose_range((start_ns, end_ns)))
        beside = [Badge("the program's range"), STRETCH, only]
    return page(Glyph("code-parentheses", size=16), name, beside, *parts)


def lane_parts(context: Context, dispatch: Dispatch) -> list[QWidget]:
    geometry = dispatch.geometry
    facts = [
        ("Simulated on", f"{name_of(dispatch.device)}, {dispatch.schedule}"),
        ("Work-groups", f"{geometry.group_count:,}"),
        ("Work-items in each", f"{geometry.group_size:,}"),
        ("Subgroup", f"{geometry.width} lanes"),
        (
            "Groups per compute unit",
            f"{dispatch.groups_per_unit}, by {format_limits(dispatch.limited_by)}",
        ),
        ("Steps", f"{dispatch.step_count:,}"),
    ]
    counts = []
    if context.analysis.findings is not None:  # the checks have counted these by now
        figures = lane_metrics(dispatch)
        counts = [
            ("Lanes active", f"{figures.simt_efficiency:.0%}"),
            ("Sectors loaded", f"{figures.global_load_sectors:,}"),
            ("Bank conflicts", f"{figures.bank_conflicts:,}"),
        ]
    cost = link_button("What bounds its time (C)", lambda: context.focus_wanted.emit("cost"))
    parts = [fact_grid(counts + facts), cost]
    if dispatch.stopped:
        parts.append(paragraph(f"It did not run to its end: {dispatch.stopped}", "error"))
    if dispatch.printed:
        printed = label(dispatch.printed[:4000].rstrip(), "mono", wrap=True)
        printed.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        parts.append(well("It printed", "", printed))
    return parts


def _buttons(context: Context, command: int) -> list[QWidget]:
    def button(text: str, action: str, primary: bool = True) -> QWidget:
        return Button(text, lambda: context.action_wanted.emit(action), primary=primary)

    capture = context.trace.capture_of(command)
    can_replay = capture is not None and not capture.refusal
    offers = {"Rerun…": "rerun", "Choose work-groups…": "replay_with"} if can_replay else {}
    offers |= {"Rerun…": "rerun"} if context.editor.launch else {}
    options = [button(text, action, primary=False) for text, action in offers.items()]
    if context.trace.dispatch_of(command) is not None:
        return options
    if can_replay:
        return [*options, button("Replay", "replay")]
    can_record = any(device.api in ("OpenCL", "Level Zero") for device in context.trace.devices)
    if capture is None and context.session.is_kernel(command) and can_record:
        return [button("Record with capture…", "record_again", primary=False)]
    return []


def _cause(context: Context, command: int) -> QWidget | None:
    if not context.trace.has_program_times:
        return None
    if context.analysis.causes is None:
        return well("Why it started then", not_yet(context, "Working it out…"))
    cause = context.analysis.causes.explain(command)
    chips = [command_chip(context, cause.command)] if cause.command != NONE else []
    chips += [call_chip(context, cause.call)] if cause.call != NONE else []
    return well("Why it started then", cause.sentence, *([links("See", chips)] if chips else []))


def _lanes_note(context: Context, command: int) -> QWidget | None:
    """How its replay went, or why it can have none, or else what its launch alone tells."""
    dispatch, capture = context.trace.dispatch_of(command), context.trace.capture_of(command)
    if dispatch is not None:
        verdict = dispatch.verdict
        return well("Replay against the device", verdict.message) if verdict else None
    if capture is not None and capture.refusal:
        return well("It cannot be replayed", capture.refusal)
    if context.session.is_kernel(command) and (fit := launch_occupancy(context.trace, command)):
        return well("Theoretical occupancy, modelled", fit)
    return None


def measured_parts(context: Context, command: int) -> list[QWidget]:
    if (measured := context.trace.measurement_of(command)) is None:
        return []
    figures = Figures(context.trace, measured)
    said = (say(figures) for say in (words.registers, words.lanes, words.probes))
    return [well(f"Measured on the device: #{command}", words.joined(said))]


def _neighbours(context: Context, command: int) -> list[QWidget]:
    """Links to the commands and the memory that it has to do with."""
    waits, users = context.trace.waits, context.trace.uses.command
    parts = command_links(context, "Waits for", waits.on[waits.command == command])
    parts += command_links(context, "Holds back", waits.command[waits.on == command])
    if uses := range(search(users, command), search(users, command, after=True)):
        parts.append(links("Memory", [_use(context, use) for use in uses[:MAX_LINKS]], len(uses)))
    return parts


def _use(context: Context, use: int) -> QWidget:
    trace, uses = context.trace, context.trace.uses
    buffer = int(uses.buffer[use])
    access = _ACCESS.get(Access(int(uses.access[use]) & 3), "unused")
    note = f"{access}{'' if uses.certain[use] else ' at most'}, {size(int(uses.size_bytes[use]))}"
    name = trace.name(uses.parameter[use]) or trace.buffer_name(buffer)
    layout = row(
        Glyph("memory", size=13),
        label(shortened(name, 32)),
        label(note, "small"),
        spacing=4,
        margin=2,
    )
    return Clickable(layout, lambda: context.session.show_region(Region(buffer)))
