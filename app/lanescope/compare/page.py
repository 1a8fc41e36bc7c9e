"""Comparisons as one HTML page, with no script and nothing to fetch."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

import numpy as np

from lanescope.compare import drawing
from lanescope.compare.commands import operation_of
from lanescope.compare.model import Comparison, Difference, Side
from lanescope.compare.output_model import FirstDifference
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.model import Source
from lanescope.trace.table import NONE
from lanescope.wording.differences.timing import format_spread
from lanescope.wording.units import counted, duration

_MOST_ROWS = 25
_MOST_KERNELS = 8
_MOST_BUFFERS = 4
_MOST_ELEMENTS = 8
_MOST_SPAN_RATIO = 20  # for one scale: beyond it, the shorter run would be a sliver
_CONTEXT_LINES = 4
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def page(comparisons: Sequence[Comparison]) -> str:
    first = comparisons[0]
    return document(f"{first.a.name} against {first.b.name}", map(_article, comparisons))


def document(title: str, articles: Iterable[Iterable[str]]) -> str:
    style = files("lanescope.compare").joinpath("page.css").read_text("utf-8")
    text = (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>Lanescope: {escape(title)}</title>\n"
        f"<style>\n{style}</style></head><body>\n"
        + "".join("<article>\n" + "\n".join(each) + "\n</article>" for each in articles)
        + "</body></html>\n"
    )
    return _CONTROL.sub("\ufffd", text)


def _article(comparison: Comparison) -> Iterator[str]:
    yield '<p class="brand">Lanescope comparison</p>'
    yield f'<h1 class="{"bad" if comparison.matters else "good"}">{comparison.verdict}</h1>'
    yield f'<p class="muted">{_prose(comparison.coverage)}</p>'
    yield f'<div class="sides">{_side("a", comparison.a)}{_side("b", comparison.b)}</div>'
    if comparison.differences:
        yield "<h2>Differences</h2>"
        yield from map(card, comparison.differences)
    for first in [each.first for each in comparison.differences if each.first][:_MOST_KERNELS]:
        yield from _first_difference(first)
    yield from _timelines(comparison)
    if comparison.timings:
        yield from _timings(comparison)


def _side(letter: str, side: Side) -> str:
    summary, trace = side.summary, side.trace
    facts = {
        "Device": side.devices,
        "Driver": ", ".join(dict.fromkeys(f"{d.api} {d.driver}".strip() for d in trace.devices)),
        "Program": trace.title if trace.source != Source.IMPORTED else "",
        "Commands": f"{summary.commands:,}, with {counted(summary.kernels, 'kernel')}, on "
        f"{counted(summary.queues, 'queue')}",
        "Kernel time": f"{duration(summary.kernel_time_ns)}, at most "
        f"{summary.max_kernel_concurrency} at once",
        "Problems": ". ".join(problem.message.rstrip(".") for problem in trace.problems),
    }
    rows = "".join(f"<dt>{key}</dt><dd>{escape(text)}</dd>" for key, text in facts.items() if text)
    return f'<div class="card"><h3>{_badge(letter)}{escape(side.name)}</h3><dl>{rows}</dl></div>'


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(text))


def _badge(letter: str) -> str:
    return f'<span class="badge {letter}">{letter.upper()}</span>'


def card(difference: Difference, excuse: str = "") -> str:
    """One with an `excuse` is shown as not mattering."""
    excuse = excuse if difference.matters else "note"
    tag = f"{difference.kind.value} · {excuse}" if excuse else difference.kind.value
    style = "card difference" if excuse else "card difference matters"
    command = difference.command and f'<p class="muted">{escape(difference.command)}</p>'
    return (
        f'<div class="{style}"><h3>'
        f'{escape(difference.title)}<span class="tag">{tag}</span></h3>'
        f"<p>{_prose(difference.message)}</p>{command}</div>"
    )


def _first_difference(first: FirstDifference) -> Iterator[str]:
    yield f"<h2>Where they part: <code>{escape(first.kernel)}</code></h2>"
    yield from _source(first)
    if first.cause:
        yield f'<p class="card"><b>Fix.</b> {_prose(first.cause.fix)}</p>'
    for buffer in first.buffers[:_MOST_BUFFERS]:
        picture, size = drawing.element_map(buffer)
        yield (
            f'<div class="card"><h3><code>{escape(buffer.name)}</code><span class="tag">'
            f"{int(buffer.differs.sum()):,} of {len(buffer.differs):,} differ · {buffer.a.dtype} · "
            f"{counted(size, 'element')} a cell</span></h3>{picture}"
        )
        shown = np.flatnonzero(buffer.differs)[:_MOST_ELEMENTS].tolist()
        values = {buffer.name_of(index): buffer.values_of(index) for index in shown}
        header = [escape(name.removeprefix(buffer.name)) for name in values]
        rows = [
            [_badge(letter), *(str(pair[side]) for pair in values.values())]
            for side, letter in enumerate("ab")
        ]
        yield table("values", ["Element", *header], rows) + "</div>"


def _source(first: FirstDifference) -> Iterator[str]:
    if not first.lanes or not first.writer or not first.writer.line:
        return
    dispatch = first.lanes.dispatch
    texts = {source.name: source.text for source in dispatch.sources}
    lines = texts.get(first.writer.file or "", dispatch.listing).split("\n")
    marks = {first.writer.line: ("writes", f"writes {first.element}")}
    if first.cause and first.cause.file == first.writer.file:
        marks |= dict.fromkeys(first.cause.lines, ("cause", first.cause.kind.replace("-", " ")))
    near = {n + step for n in marks for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    shown = sorted(number for number in near if 1 <= number <= len(lines))
    rows = []
    for before, number in zip([NONE, *shown], shown, strict=False):
        style, remark = marks.get(number, ("", ""))
        if NONE < before < number - 1:
            style += " gap"
        rows.append(
            f'<div class="{style}"><i>{number}</i>'
            f"<span>{escape(lines[number - 1])}</span><em>{escape(remark)}</em></div>"
        )
    yield f'<div class="card source">{"".join(rows)}</div>'


def _timelines(comparison: Comparison) -> Iterator[str]:
    a, b, pairs = comparison.a, comparison.b, comparison.alignment
    colours: dict[str, int] = {}
    for trace in (a.trace, b.trace):
        kernels = np.flatnonzero(trace.commands.kind == CommandKind.KERNEL)
        firsts = np.sort(kernels[np.unique(trace.commands.name[kernels], return_index=True)[1]])
        for command in firsts:
            colours.setdefault(operation_of(trace, command).name, len(colours) % drawing.COLOURS)
    spans = [a.summary.span_ns, b.summary.span_ns]
    shared = max(spans) <= _MOST_SPAN_RATIO * min(spans)
    scale = "on one scale" if shared else "each on its own scale"
    yield f'<h2>Timelines<span class="tag">{scale}</span></h2>'
    for letter, side, unmatched in (("a", a, pairs.only_a), ("b", b, pairs.only_b)):
        span_ns = max(spans) if shared else side.summary.span_ns
        basis = "measured" if side.trace.has_measured_times else "modelled"
        outlined = " · outlined: no match" if len(unmatched) else ""
        yield (
            f'<div class="card"><h3>{_badge(letter)}{escape(side.devices or side.name)}<span '
            f'class="tag">{duration(side.summary.span_ns)}, {basis}{outlined}</span></h3>'
            f"{drawing.timeline(side.trace, span_ns, unmatched, colours)}</div>"
        )


def _timings(comparison: Comparison) -> Iterator[str]:
    shown = comparison.timings[:_MOST_ROWS]
    rows = []
    for timing in shown:
        style = timing.change.value if timing.change.is_clear else "muted"
        rows.append(
            [
                f'<div class="name" title="{escape(timing.name)}">{escape(timing.name)}</div>',
                f"{timing.a.samples:,} / {timing.b.samples:,}",
                format_spread(timing.a),
                format_spread(timing.b),
                drawing.spreads(timing),
                f'<span class="{style}">{timing.verdict}</span>',
            ]
        )
    some = f"the {len(shown)} longest · " if len(shown) < len(comparison.timings) else ""
    yield f'<h2>Durations<span class="tag">{some}median and spread</span></h2>'
    header = ["Command", "Samples", _badge("a"), _badge("b"), "Spread", "B is"]
    yield f'<div class="card">{table("timings", header, rows)}</div>'


def table(style: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are HTML already."""
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<table class="{style}"><tr>{head}</tr>{body}</table>'
