"""Inline SVG for the page: timelines, spreads and the map of differing elements."""

from html import escape

import numpy as np

from lanescope.compare.keys import groups, sort_name
from lanescope.compare.model import BufferDifference, Rows, Spread, Timing
from lanescope.files.tracks import spread
from lanescope.trace.model import Trace
from lanescope.trace.run import CommandKind
from lanescope.trace.units import duration

COLOURS = 8  # page.css has k0 to k7
_WIDTH, _LEFT, _ROW = 1000, 130, 18
_MOST_QUEUES, _MOST_LANES, _MOST_SLICES = 12, 6, 1500
_MAP_COLUMNS, _MAP_CELLS = 64, 1024


def drawn_commands(trace: Trace) -> Rows:
    return np.flatnonzero(trace.commands.ran() & trace.commands.timed())


def timeline(trace: Trace, span_ns: int, unmatched: Rows, colours: dict[str, int]) -> str:
    """A row for each queue, from the first command's start. Its size is bounded."""
    commands, rows = trace.commands, drawn_commands(trace)
    if not len(rows):
        return '<p class="muted">No command has device times.</p>'
    scale = (_WIDTH - _LEFT) / max(span_ns, 1)
    origin = int(commands.start_ns[rows].min())
    queues = list(groups(commands.queue.astype(np.int64), rows).items())
    bands = [(trace.queues[q].name if q >= 0 else "No queue", own) for q, own in queues]
    if len(bands) > _MOST_QUEUES:
        rest = bands[_MOST_QUEUES - 1 :]
        bands[_MOST_QUEUES - 1 :] = [(f"{len(rest):,} more", np.concatenate([r for _, r in rest]))]
    lonely = np.zeros(len(commands), bool)
    lonely[unmatched] = True

    parts, top = [], 0
    for name, own in bands:
        start, end = commands.start_ns[own] - origin, commands.end_ns[own] - origin
        lane = np.zeros(len(own), np.int64)
        if len(rows) <= _MOST_SLICES:
            lane = np.minimum(spread(lane, start, end, may_nest=False), _MOST_LANES - 1)
        else:  # the longest that starts in each pixel, or one with no match
            order = np.lexsort((end - start, lonely[own]))[::-1]
            kept = order[np.unique((start[order] * scale).astype(int), return_index=True)[1]]
            own, start, end, lane = own[kept], start[kept], end[kept], lane[kept]
        height = (int(lane.max()) + 1) * _ROW
        parts.append(
            f'<rect class="band" x="{_LEFT}" y="{top}" width="{_WIDTH - _LEFT}" height="{height}"/>'
            f'<text class="label" x="0" y="{top + 13}">{escape(_shortened(name, 19))}</text>'
        )
        for command, begin, length, level in zip(own, start, end - start, lane, strict=True):
            text = sort_name(trace, command)
            is_kernel = commands.kind[command] == CommandKind.KERNEL
            style = f"k{colours[text]}" if is_kernel and text in colours else "transfer"
            x, y, width = _LEFT + begin * scale, top + level * _ROW, max(length * scale - 0.7, 1.2)
            parts.append(
                f'<rect class="{style}{" lonely" * bool(lonely[command])}" x="{x:.1f}" y="{y + 1}" '
                f'width="{width:.1f}" height="{_ROW - 2}" rx="2"><title>'
                f"{escape(_shortened(text, 120))}: {duration(length)}</title></rect>"
            )
            if width > 45:
                inside = escape(_shortened(text, int(width / 7)))
                parts.append(f'<text class="inside" x="{x + 5:.1f}" y="{y + 13}">{inside}</text>')
        top += height + 4
    power = 10 ** max(len(str(span_ns)) - 2, 0)
    step = next(n * power for n in (1, 2, 5, 10, 20) if n * power * 8 > span_ns)
    for tick in range(0, max(int(span_ns * 0.98), 1), step):
        parts.append(
            f'<text class="label" x="{_LEFT + tick * scale:.1f}" y="{top + 11}" '
            f'text-anchor="middle">{duration(tick) if tick else 0}</text>'
        )
    return _svg(_WIDTH, top + 16, "Timeline", parts)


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
        tip = f"<title>{escape(buffer.name)}[{cell * size}]</title>" if differs else ""
        parts.append(
            f'<rect class="{"differs" if differs else "band"}" x="{x * 15}" y="{y * 15}" '
            f'width="13" height="13" rx="2">{tip}</rect>'
        )
    return _svg(_MAP_COLUMNS * 15, -(-len(marked) // _MAP_COLUMNS) * 15, "Elements", parts), size


def _svg(width: int, height: int, label: str, parts: list[str]) -> str:
    size = f'viewBox="0 0 {width} {height}"'
    return f'<svg {size} role="img" aria-label="{label}">{"".join(parts)}</svg>'


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
