"""Breaks the words that are wider than a label. Qt wraps only between words, and clips those."""

import re
from functools import partial
from html import escape, unescape

from PySide6.QtGui import QFontMetricsF

# Qt breaks after a slash or a hyphen by itself, unless a number follows.
_WORD = re.compile(r"(?:[^ \t\n/-]|[/-](?![^\W\d])){8,}[/-]?")
_TAG = re.compile(r"(<style>.*?</style>|<[^>]*>)")
_UP_TO_A_JOINT = re.compile(r".*[_/:,.\-(\[\N{NO-BREAK SPACE}]")


def broken(text: str, metrics: QFontMetricsF, width: float) -> str:
    return _WORD.sub(lambda word: "\n".join(_lines(word[0], metrics, width)), text)


def broken_html(html: str, metrics: QFontMetricsF, code: QFontMetricsF, width: float) -> str:
    """`code` measures the text that follows a tag for code."""

    def whole_or_broken(font: QFontMetricsF, word: re.Match[str]) -> str:
        lines = _lines(unescape(word[0]), font, width)
        return word[0] if len(lines) == 1 else "<br>".join(map(escape, lines))

    parts = _TAG.split(html)
    for at in range(0, len(parts), 2):
        is_code = at > 0 and parts[at - 1].startswith(("<code", "<span"))
        parts[at] = _WORD.sub(partial(whole_or_broken, code if is_code else metrics), parts[at])
    return "".join(parts)


def _lines(word: str, metrics: QFontMetricsF, width: float) -> list[str]:
    """A line ends at a joint, such as an underscore, if its second half has one."""
    if metrics.horizontalAdvance(word) <= width:
        return [word]
    lines, line = [], ""
    for letter in word:
        if line and metrics.horizontalAdvance(line + letter) > width:
            joint = _UP_TO_A_JOINT.match(line, len(line) // 2)
            end = joint.end() if joint else len(line)
            lines.append(line[:end])
            line = line[end:]
        line += letter
    return [*lines, line]
