"""The whole run, or a range of it, in a few figures."""

from PySide6.QtWidgets import QLayout

from lanescope.diagnose.unfinished import Unfinished
from lanescope.gui.context import Context
from lanescope.gui.describe import Facts, moment, timing_word
from lanescope.gui.inspector.command import lane_parts, measured_parts
from lanescope.gui.inspector.parts import fact_grid, not_yet, page, paragraph
from lanescope.gui.widgets import STRETCH, Badge, Button, Glyph
from lanescope.trace.model import Source
from lanescope.trace.statuses import format_refusals
from lanescope.wording.units import duration, percentage


def overview_page(context: Context) -> QLayout:
    trace, summary = context.trace, context.analysis.summary
    icon, title = Glyph("chart-timeline", size=18), context.session.title
    if trace.source == Source.SIMULATED and len(trace.dispatches) == 1:
        return page(icon, title, [Badge("simulated")], *lane_parts(context, trace.dispatches[0]))
    if trace.source == Source.RERUN:  # whose gaps and totals are no program's
        about = {"made by": trace.made_by} | trace.details
        facts = [(name.capitalize(), _text(value)[:200]) for name, value in about.items()]
        measured = measured_parts(context, context.cursor.current_command)
        return page(icon, title, [Badge("times are measured")], *measured, fact_grid(facts[:12]))
    if summary is None:
        return page(icon, title, [], paragraph(not_yet(context, "Summing up…"), "muted"))
    figures = [
        ("Commands", f"{summary.commands:,}"),
        ("Kernels", f"{summary.kernels:,}"),
        ("Queues", f"{summary.queues:,}"),
        ("Run time", duration(summary.span_ns)),
        *_load(summary.busy_ns, summary.span_ns, summary.kernel_time_ns),
        ("Most at once", f"{summary.max_kernel_concurrency:,}"),
    ]
    badges = [Badge(f"times are {timing_word(trace)}")]
    if trace.timing_disturbed:
        badges.append(Badge("disturbed by capturing", "warning"))
    details = [
        (name.replace("_", " ").capitalize(), _text(value)[:200])
        for name, value in [("made by", trace.made_by), *list(trace.details.items())[:12]]
        if value and name != "folder"  # which is relative, and is there for recording again
    ]
    faults = [*Unfinished(trace).sentences(), format_refusals(trace)]
    verdict = [paragraph(text, "error") for text in faults if text]
    verdict += [paragraph(context.analysis.overlap)] if context.analysis.overlap else []
    return page(icon, title, badges, fact_grid(figures, "figure"), *verdict, fact_grid(details))


def range_page(context: Context, start_ns: int, end_ns: int) -> QLayout:
    beside = [STRETCH, Button("Clear", lambda: context.session.choose_range(None))]
    icon, title = Glyph("arrow-expand-horizontal", "accent", 18), duration(end_ns - start_ns)
    if (summary := context.session.range_summary) is None:
        return page(icon, f"A range of {title}", beside, paragraph("Summing up…", "muted"))
    figures = [
        ("Commands", f"{summary.commands:,}"),
        ("Kernels", f"{summary.kernels:,}"),
        ("Queues", f"{summary.queues:,}"),
        *_load(summary.busy_ns, end_ns - start_ns, summary.kernel_time_ns),
        ("Most at once", f"{summary.max_kernel_concurrency:,}"),
    ]
    note = (
        f"From {moment(start_ns)} to {moment(end_ns)}. A command counts for the part of it that is "
        "inside, here and wherever time is added up. F zooms to the range."
    )
    parts = fact_grid(figures, "figure"), paragraph(note, "muted")
    return page(icon, f"A range of {title}", beside, *parts)


def _load(busy_ns: int, span_ns: int, kernel_time_ns: int) -> Facts:
    return [
        ("Device busy", percentage(busy_ns / max(span_ns, 1))),
        ("Kernel time", duration(kernel_time_ns)),
    ]


def _text(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name}={each}" for name, each in value.items()]
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)
