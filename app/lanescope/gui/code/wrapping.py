"""Breaks lines of source into rows that fit a pane."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_HANGING = 2  # columns by which a line's later rows are indented further


class Row(NamedTuple):
    """The characters from `start` to `end` of a line, drawn from a column on."""

    line: int
    start: int
    end: int
    column: int = 0

    @property
    def width(self) -> int:
        return self.column + self.end - self.start


class Wrapped:
    """With no `width`, each line is one row."""

    def __init__(self, lines: Sequence[str], width: int | None) -> None:
        self.width = width
        self.rows: list[Row] = []
        self._first_rows = [0]
        for line, text in enumerate(lines, 1):
            self.rows += _rows_of(line, text.rstrip(), width)
            self._first_rows.append(len(self.rows))

    def rows_of(self, line: int) -> range:
        """Indexes into `rows`; none for a line that the text does not have."""
        if not 0 < line < len(self._first_rows):
            return range(0)
        return range(self._first_rows[line - 1], self._first_rows[line])


def _rows_of(line: int, text: str, width: int | None) -> Iterator[Row]:
    """Breaks at spaces where it can. A deep indent is cut to half of the width."""
    if width is None or len(text) <= width:
        yield Row(line, 0, len(text))
        return
    start = len(text) - len(text.lstrip())
    column = indent = min(start, width // 2)
    while start < len(text):
        end = start + max(width - column, 1)
        if end < len(text) and (space := text.rfind(" ", start, end + 1)) > start:
            end = space
        yield Row(line, start, min(end, len(text)), column)
        start, column = len(text) - len(text[end:].lstrip()), indent + _HANGING
