"""Inline SVG for the page: timelines, spreads and the map of differing elements."""

from collections.abc import Iterator
from html import escape

import numpy as np

from lanescope.compare.commands import groups, operation_of
from lanescope.compare.model import Timing
from lanescope.compare.output_model import BufferDifference
from lanescope.evidence.differences.timing import Spread
from lanescope.files.tracks import spread
from lanescope.trace.api_trace import CommandKind
from lanescope.trace.arrays import Ints
from lanescope.trace.model import Trace
from lanescope.trace.table import NONE
from lanescope.wording.phrases import shortened
from lanescope.wording.units import duration

COLOURS = 8  # page.css has k0 to k7
_WIDTH, _LEFT, _ROW = 1000, 130, 18  # pixels
_LETTER, _LEAST_LABELLED = 7, 45  # pixels
_MOST_QUEUES, _MOST_ROWS, _MOST_SLICES = 12, 6, 1500
_MAP_COLUMNS, _MAP_CELLS = 64, 1024


def timeline(trace: Trace, span_ns: int, unmatched: Ints, colours: dict[str, int]) -> str:
    """A band for each queue, from the first command's start. Its size is bounded."""
    commands = trace.commands
    drawn = np.flatnonzero(commands.ran() & commands.timed())
    if not len(drawn):
        return '<p class="muted">No command has device times.</p>'
    scale, origin_ns = (_WIDTH - _LEFT) / max(span_ns, 1), int(commands.start_ns[drawn].min())
    lonely = np.zeros(len(commands), bool)
    lonely[unmatched] = True

    def slice_of(command: int, y: int) -> str:
        name, start_ns = operation_of(trace, command).name, commands.start_ns[command]
        length_ns = commands.end_ns[command] - start_ns
        is_kernel = commands.kind[command] == CommandKind.KERNEL
        style = f"k{colours[name]}" if is_kernel and name in colours else "transfer"
        style += " lonely" if lonely[command] else ""
        x, width = _LEFT + (start_ns - origin_ns) * scale, max(length_ns * scale - 0.7, 1.2)
        text = (
            f'<rect class="{style}" x="{x:.1f}" y="{y + 1}" width="{width:.1f}" '
            f'height="{_ROW - 2}" rx="2"><title>{escape(shortened(name, 120))}: '
            f"{duration(length_ns)}</title></rect>"
        )
        if width > _LEAST_LABELLED:
            inside = escape(shortened(name, int(width / _LETTER)))
            text += f'<text class="inside" x="{x + 5:.1f}" y="{y + 13}">{inside}</text>'
        return text

    parts, top = [], 0
    for name, own in _bands(trace, drawn):
        start, end = commands.start_ns[own] - origin_ns, commands.end_ns[own] - origin_ns
        if len(drawn) <= _MOST_SLICES:
            row = np.minimum(spread(np.zeros_like(own), start, end, may_nest=False), _MOST_ROWS - 1)
        else:  # of those that start in a pixel, one with no match, or else the longest
            order = np.lexsort((end - start, lonely[own]))[::-1]
            own = own[order[np.unique((start[order] * scale).astype(int), return_index=True)[1]]]
            row = np.zeros_like(own)
        height = (int(row.max()) + 1) * _ROW
        parts.append(
            f'<rect class="band" x="{_LEFT}" y="{top}" width="{_WIDTH - _LEFT}" height="{height}"/>'
            f'<text class="label" x="0" y="{top + 13}">{escape(shortened(name, 19))}</text>'
        )
        parts += map(slice_of, own.tolist(), (top + row * _ROW).tolist())
        top += height + 4
    return _svg(_WIDTH, top + 16, "Timeline", [*parts, *_axis(span_ns, scale, top + 11)])


def _bands(trace: Trace, drawn: Ints) -> list[tuple[str, Ints]]:
    """Each queue's name and commands. The last band takes in the queues that are too many."""
    queues = groups(trace.commands.queue.astype(np.int64), drawn)
    bands = [("No queue" if q == NONE else trace.queues[q].name, own) for q, own in queues.items()]
    if len(bands) > _MOST_QUEUES:
        rest = [own for _, own in bands[_MOST_QUEUES - 1 :]]
        bands[_MOST_QUEUES - 1 :] = [(f"{len(rest):,} more", np.concatenate(rest))]
    return bands


def _axis(span_ns: int, scale: float, y: int) -> Iterator[str]:
    """Up to eight labels, at round times."""
    power = 10 ** max(len(str(span_ns)) - 2, 0)
    step = next(n * power for n in (1, 2, 5, 10, 20) if n * power * 8 > span_ns)
    for tick in range(0, max(int(span_ns * 0.98), 1), step):
        yield (
            f'<text class="label" x="{_LEFT + tick * scale:.1f}" y="{y}" '
            f'text-anchor="middle">{duration(tick) if tick else 0}</text>'
        )


def spreads(timing: Timing) -> str:
    """Two box plots on one scale, from 0."""
    width = 180
    reach = max(min(s.most_ns, 2 * s.high_ns) for s in (timing.a, timing.b))

    def box(one: Spread, side: str, y: int) -> str:
        least, low, median, high, most = (
            3 + (width - 6) * min(ns / max(reach, 1), 1)
            for ns in (one.least_ns, one.low_ns, one.median_ns, one.high_ns, one.most_ns)
        )
        return (
            f'<rect class="band" y="{y - 4}" width="{width}" height="8" rx="4"/>'
            f'<g class="{side}"><rect x="{least:.1f}" y="{y - 0.5}" width="{most - least:.1f}" '
            f'height="1"/><rect x="{low:.1f}" y="{y - 4}" width="{high - low:.1f}" height="8" '
            f'opacity=".4"/><circle cx="{median:.1f}" cy="{y}" r="3"/></g>'
        )

    return _svg(width, 24, "Spread", [box(timing.a, "a", 6), box(timing.b, "b", 18)])


def element_map(buffer: BufferDifference) -> tuple[str, int]:
    """A grid in which a cell is marked if any of its elements differs, and how many each holds."""
    size = -(-len(buffer.differs) // _MAP_CELLS)
    marked = np.logical_or.reduceat(buffer.differs, np.arange(0, len(buffer.differs), size))
    parts = []
    for cell, differs in enumerate(marked.tolist()):
        y, x = divmod(cell, _MAP_COLUMNS)
        tip = f"<title>{escape(buffer.name_of(cell * size))}</title>" if differs else ""
        parts.append(
            f'<rect class="{"differs" if differs else "band"}" x="{x * 15}" y="{y * 15}" '
            f'width="13" height="13" rx="2">{tip}</rect>'
        )
    return _svg(_MAP_COLUMNS * 15, -(-len(marked) // _MAP_COLUMNS) * 15, "Elements", parts), size


def _svg(width: int, height: int, label: str, parts: list[str]) -> str:
    size = f'viewBox="0 0 {width} {height}"'
    return f'<svg {size} role="img" aria-label="{label}">{"".join(parts)}</svg>'
