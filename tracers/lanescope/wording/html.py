"""A table for a notebook. Every cell is escaped: names and sources come from traces."""

from collections.abc import Sequence
from html import escape

_CELL = 'style="text-align: left; vertical-align: top"'


def table(caption: str, rows: Sequence[Sequence[str]], columns: Sequence[str] = ()) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag} {_CELL}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    head = row("th", columns) if rows and columns else ""
    body = "".join(row("td", cells) for cells in rows)
    return f"<p><b>{escape(caption)}</b></p><table>{head}{body}</table>"
